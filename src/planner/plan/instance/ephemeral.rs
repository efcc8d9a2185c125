//! Opens an ephemeral resource. The plan closes it when the walk ends.

use super::managed::sensitive_paths;
use super::{Declared, InstanceContext};
use crate::base::source::Span;
use crate::base::value::{Marks, Value};
use crate::planner::plan::conditions::Stopped;
use crate::provider::is_not_recorded;

impl InstanceContext<'_> {
    /// With an unknown argument it can't be opened before apply, and its value is unknown.
    pub(super) async fn open(&mut self, declared: Declared<'_>) -> Result<(), Stopped> {
        self.preconditions(declared)?;
        let config = self.evaluated(declared)?;
        let block = &self.client.schema.block;
        let mut value = Value::unknown(block.ty().clone());
        if config.is_wholly_known() {
            match self.validate_and_open(&config, &declared.block.header).await {
                Ok(opened) => value = opened.with_path_marks(&sensitive_paths(&config)),
                // A recording never holds an ephemeral value, so there it stays unknown.
                Err(Stopped) if self.client.diagnostics.iter().any(is_not_recorded) => {
                    self.client.diagnostics.retain(|it| !is_not_recorded(it));
                }
                Err(Stopped) => return Err(Stopped),
            }
        }
        self.instance.planned = Some(block.mark_sensitive(&value).marked(Marks::EPHEMERAL));
        self.postconditions(declared)
    }

    async fn validate_and_open(&mut self, config: &Value, header: &Span) -> Result<Value, Stopped> {
        self.request_validation(config).await?;
        let (context, client) = (self.client.context, &mut self.client);
        let _permit = context.permits.for_call().await;
        let ephemerals = &context.services.ephemerals;
        let result = ephemerals.open(client.handle, client.address, header, config.clone()).await;
        let response = client.note("OpenEphemeralResource", result)?;
        Ok(client.only(&response)?.value)
    }
}
