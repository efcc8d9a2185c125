//! Reads beyond the plan's own. They are few, each has a deadline, and none can change anything.

use std::sync::Arc;
use std::time::Duration;

use super::Context;
use crate::base::address::{Name, ObjectAddress, ProviderAddress};
use crate::base::schema::Schema;
use crate::base::value::Value;
use crate::planner::plan::Secrets;
use crate::provider::{Handle, ImportKey, Object, Operation, Request, Response, is_not_recorded};

const DEADLINE: Duration = Duration::from_secs(60);

/// Asks one provider about one type. An error is a sentence that says why there is no answer.
pub struct Probe {
    handle: Handle,
    type_name: Name,
    about: Option<ObjectAddress>,
    secrets: Arc<Secrets>,
}

impl Probe {
    pub fn new(
        context: &Context<'_>,
        provider: &ProviderAddress,
        type_name: &Name,
        about: Option<&ObjectAddress>,
    ) -> Result<Self, ProbeError> {
        let handle =
            context.refreshed.scopes.as_ref().and_then(|it| it.provider(provider)).cloned();
        let handle = handle.ok_or_else(|| {
            ProbeError::Failed(format!("{provider} is not configured in this plan"))
        })?;
        Ok(Self {
            handle,
            type_name: type_name.clone(),
            about: about.cloned(),
            secrets: context.refreshed.secrets.clone(),
        })
    }

    pub async fn call(&self, operation: Operation) -> Result<Arc<Response>, ProbeError> {
        let asking = self
            .handle
            .call(self.about.as_ref(), Request { name: self.type_name.clone(), operation });
        let late = |_| ProbeError::Failed(format!("no answer came in {} s", DEADLINE.as_secs()));
        let response = tokio::time::timeout(DEADLINE, asking).await.map_err(late)?.response;
        match response.diagnostics.iter().find(|it| it.is_error()) {
            Some(error) if is_not_recorded(error) => Err(ProbeError::NotRecorded),
            Some(error) => Err(ProbeError::Failed(
                self.secrets.redact(&format!("{}: {}", error.summary, error.detail)),
            )),
            None => Ok(response),
        }
    }

    /// `None` if the provider finds no such object.
    pub async fn read(&self, current: Object) -> Result<Option<Object>, ProbeError> {
        let response = self.call(Operation::Read { current, meta: None }).await?;
        Ok(response.objects.first().filter(|it| !it.value.is_null()).cloned())
    }

    /// The object as the provider finds it with no state to start from.
    pub async fn import(
        &self,
        key: ImportKey,
        schema: &Schema,
    ) -> Result<Option<Value>, ProbeError> {
        let response = self.call(Operation::Import(key)).await?;
        let Some(stub) = response.objects.first().filter(|it| !it.value.is_null()) else {
            return Ok(None);
        };
        Ok(self.read(stub.clone()).await?.map(|it| Secrets::mask_copies(&it.value, &schema.block)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum ProbeError {
    #[error("this probe was not recorded")]
    NotRecorded,
    #[error("{}", .0.trim_end_matches(['.', ' ', ':']))]
    Failed(String),
}
