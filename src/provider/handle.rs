//! Serves each request from the cache, or else from the provider.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::cache::{Cache, RequestInfo};
use super::runner::{Configured, Runner};
use super::{Operation, Request, Response, fingerprint, not_recorded, reads_this_machine};
use crate::base::address::ObjectAddress;
use crate::base::diagnostic::Diagnostics;

/// A provider to send requests to. Clones are cheap.
#[derive(Clone)]
pub struct Handle {
    pub(super) runner: Arc<Runner>,
    pub(super) configured: Option<Arc<Configured>>,
    pub(super) cache: Arc<Cache>,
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
        let key = match self.runner.schemas().await {
            Ok(schemas) => fingerprint::of_request(about, &request, &*schemas),
            Err(error) => return CallResult::failed(error.into()),
        };
        if self.replays {
            return key.and_then(|key| self.cache.get(key.fingerprint)).unwrap_or_else(|| {
                let what =
                    format!("an answer to {} for {}", request.operation.rpc_name(), request.name);
                CallResult::failed(not_recorded(what).into())
            });
        }
        let Some(key) = key else { return self.call_provider(request).await };
        let info = RequestInfo::of(&request, key.leaves_out_secrets);
        let is_validation = matches!(
            request.operation,
            Operation::Validate { .. } | Operation::ValidateProvider { .. }
        );
        if is_validation && key.leaves_out_secrets {
            // Validation may be about the very secret that the key leaves out, so this is stored only for recordings.
            let result = self.call_provider(request).await;
            self.cache.insert(key.fingerprint, info, &result);
            return result;
        }
        let call = || {
            let handle = self.clone();
            async move { handle.call_provider(request).await }
        };
        self.cache.get_or_call(key.fingerprint, info, call).await
    }

    /// When the oldest cloud read in this provider's cache was made. Reads of local files don't count.
    pub fn oldest_read(&self) -> Option<SystemTime> {
        if reads_this_machine(&self.runner.source) { None } else { self.cache.oldest_read() }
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
        let response = Arc::new(provider.call(&request).await);
        CallResult { response, took: start.elapsed(), cached: false }
    }
}

impl CallResult {
    pub fn failed(errors: Diagnostics) -> Self {
        Self { response: Arc::new(errors.into()), took: Duration::ZERO, cached: false }
    }
}
