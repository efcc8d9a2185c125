//! Serves each request from the cache, or else from the provider.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::cache::{Cache, RequestInfo};
use super::fingerprint::Key;
use super::opened::OpenedValues;
use super::runner::{Configured, Runner};
use super::snapshot::recordable;
use super::{
    Operation, Request, Response, fingerprint, from_provider, not_recorded, reads_this_machine,
};
use crate::base::address::ObjectAddress;
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::schema::Schemas;
use crate::base::value::Value;

/// A provider to send requests to. Clones are cheap.
#[derive(Clone)]
pub struct Handle {
    pub(super) runner: Arc<Runner>,
    pub(super) configured: Option<Arc<Configured>>,
    /// That of its settings, if it has any.
    pub(super) settings_key: Option<Key>,
    pub(super) cache: Arc<Cache>,
    /// The responses that the provider gave without settings.
    pub(super) unconfigured_cache: Arc<Cache>,
    pub(super) opened: Arc<OpenedValues>,
    pub(super) replays: bool,
}

#[derive(Clone, Debug)]
pub struct CallResult {
    pub response: Arc<Response>,
    /// How long the provider took when it was really called.
    pub took: Duration,
    pub cached: bool,
}

impl Handle {
    /// Gives the cached response to an equal request, or else calls the provider, starting it if need be. It never
    /// fails: a provider's error, crash or timeout is a diagnostic in the response, and is not cached. A replay calls
    /// nothing, and gives a [`super::is_not_recorded`] error for what its recording lacks. Dropping the future cancels
    /// the call, unless another caller waits for the same response.
    ///
    /// `about` is the object concerned; two objects never share a response. Validation and functions, which depend on
    /// their arguments alone, pass `None`. The request must keep its marks: they say which parts are ephemeral, and are
    /// stripped before the provider sees it.
    pub async fn call(&self, about: Option<&ObjectAddress>, request: Request) -> CallResult {
        // Apart from reading a state, the built-in provider is faster than the cache.
        if self.runner.source.is_built_in()
            && !matches!(request.operation, Operation::ReadData { .. })
        {
            return self.call_provider(request).await;
        }
        let schemas = match self.runner.schemas().await {
            Ok(schemas) => schemas,
            Err(error) => return CallResult::failed(error.into()),
        };
        let key = self.key(about, &request, &*schemas);
        // A block whose arguments are constants has been validated with these very ones before anything was configured.
        if matches!(request.operation, Operation::Validate { .. })
            && let Some(result) = key.and_then(|key| self.unconfigured_cache.get(key))
        {
            return result;
        }
        if self.replays {
            return self.replay(key, &request);
        }
        let Some(key) = key else { return self.call_provider(request).await };
        let result = match request.operation {
            Operation::OpenEphemeral { .. } => self.open(key, request).await,
            // These responses are made from their arguments, and so would hold the secret.
            Operation::CallFunction { .. } | Operation::ReadData { .. } if key.has_secrets() => {
                self.call_provider(request).await
            }
            _ => {
                let info = RequestInfo::of(&request);
                let call = || {
                    let handle = self.clone();
                    async move { handle.call_provider(request).await }
                };
                self.cache.get_or_call(key, info, call).await
            }
        };
        if has_errors(&result.response.diagnostics) {
            let may_quote_secret = |it: &Diagnostic| {
                key.has_secrets()
                    || self.configured.as_ref().is_some_and(|own| own.is_quoted_in(it))
            };
            let response =
                Arc::new(recordable(&result.response.diagnostics, may_quote_secret).into());
            self.cache.add_failure(key, CallResult { response, ..result.clone() });
        }
        result
    }

    fn key(
        &self,
        about: Option<&ObjectAddress>,
        request: &Request,
        schemas: &dyn Schemas,
    ) -> Option<Key> {
        let Operation::OpenEphemeral { config } = &request.operation else {
            return fingerprint::of_request(about, request, schemas);
        };
        // One ephemeral resource may be opened with the token of another.
        let operation = Operation::OpenEphemeral { config: self.opened.by_origin(config) };
        fingerprint::of_request(about, &Request { name: request.name.clone(), operation }, schemas)
    }

    fn replay(&self, key: Option<Key>, request: &Request) -> CallResult {
        key.and_then(|key| self.cache.get(key.fingerprint.into())).unwrap_or_else(|| {
            let call = request.operation.rpc_name();
            CallResult::failed(
                not_recorded(format!("an answer to {call} for {}", request.name)).into(),
            )
        })
    }

    /// Never cached, since each plan closes what it opens.
    async fn open(&self, key: Key, request: Request) -> CallResult {
        let result = self.call_provider(request).await;
        // A token in a local file is whatever that file says after the latest edit.
        if let Some(object) = result.response.objects.first()
            && !reads_this_machine(&self.runner.source)
        {
            self.opened.add((self.settings_key, key), &object.value);
        }
        result
    }

    /// What it is configured with, marks included.
    pub fn settings(&self) -> Option<&Value> {
        Some(&self.configured.as_ref()?.settings)
    }

    /// When the oldest cloud read in this provider's cache was made. Reads of local files don't count.
    pub fn oldest_read(&self) -> Option<SystemTime> {
        if self.reads_cloud() { self.cache.oldest_read() } else { None }
    }

    /// Whether it may read anything but this machine's files.
    pub fn reads_cloud(&self) -> bool {
        !reads_this_machine(&self.runner.source)
    }

    async fn call_provider(&self, mut request: Request) -> CallResult {
        let started = match &self.configured {
            Some(configured) => configured.started(),
            None => self.runner.started(),
        };
        let provider = match started.await {
            Ok(started) => started.provider,
            Err(errors) => return CallResult::failed(errors),
        };
        for value in request.operation.values_mut() {
            *value = value.deeply_unmarked();
        }
        let start = Instant::now();
        let mut response = provider.call(&request).await;
        from_provider(&mut response.diagnostics);
        let response = Arc::new(response);
        CallResult { response, took: start.elapsed(), cached: false }
    }
}

impl CallResult {
    pub fn failed(errors: Diagnostics) -> Self {
        Self { response: Arc::new(errors.into()), took: Duration::ZERO, cached: false }
    }
}
