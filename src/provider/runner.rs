//! Starts a provider's processes when they are needed, and replaces those that die.

use std::sync::{Arc, Weak};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, join_all};
use parking_lot::Mutex;
use tokio::sync::RwLock;
use tokio::task::JoinError;
use tokio_util::sync::CancellationToken;

use super::snapshot::TrackedSchemas;
use super::{Launcher, Operation, Provider, Request};
use crate::base::address::ProviderSource;
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::schema::Schemas;
use crate::base::value::Value;

/// A crash fails the calls in flight, and the provider is restarted for the rest, this many times in one plan.
const RESTARTS: usize = 3;

/// Work that goes on when a plan is cancelled, because the next plan needs it too.
type Attempt<T, E> = Shared<BoxFuture<'static, Result<T, E>>>;

/// One provider. Requests that need no settings go to its newest process, so usually it has just one.
pub struct Runner {
    pub source: ProviderSource,
    launcher: Arc<dyn Launcher>,
    tasks: Arc<Tasks>,
    schemas: Mutex<Option<Attempt<Arc<TrackedSchemas>, Diagnostic>>>,
    schemas_are_stale: Mutex<Option<Attempt<bool, Diagnostic>>>,
    newest: Mutex<Newest>,
}

#[derive(Default)]
struct Newest {
    slot: Slot,
    /// A process takes settings only once.
    has_settings: bool,
}

#[derive(Clone)]
pub struct Started {
    pub provider: Arc<dyn Provider>,
    pub warnings: Diagnostics,
}

impl Runner {
    pub fn new(
        source: ProviderSource,
        launcher: Arc<dyn Launcher>,
        tasks: Arc<Tasks>,
    ) -> Arc<Self> {
        let (schemas, schemas_are_stale, newest) = Default::default();
        Arc::new(Self { source, launcher, tasks, schemas, schemas_are_stale, newest })
    }

    pub async fn schemas(&self) -> Result<Arc<dyn Schemas>, Diagnostic> {
        let load = || {
            let (launcher, source) = (self.launcher.clone(), self.source.clone());
            self.tasks
                .spawn(async move { launcher.schemas(&source).await.map(TrackedSchemas::new) })
        };
        let loading = self.schemas.lock().get_or_insert_with(load).clone();
        Ok(loading.await?)
    }

    /// Whether the schemas in use came from a cache, and the provider now gives others. It is asked only once.
    pub async fn has_stale_schemas(&self) -> bool {
        // A provider that can't start would only make the error wait for a second deadline.
        if !matches!(self.loaded_schemas(), Some(Ok(_))) || self.newest.lock().slot.has_failed() {
            return false;
        }
        let compare = || {
            let (launcher, source) = (self.launcher.clone(), self.source.clone());
            self.tasks.spawn(async move { launcher.gave_stale_schemas(&source).await })
        };
        let comparing = self.schemas_are_stale.lock().get_or_insert_with(compare).clone();
        comparing.await.unwrap_or(false)
    }

    /// `None` until loading has ended.
    pub fn loaded_schemas(&self) -> Option<Result<Arc<TrackedSchemas>, Diagnostic>> {
        self.schemas.lock().as_ref()?.peek().cloned()
    }

    pub fn started(&self) -> Attempt<Started, Diagnostics> {
        self.newest_process(&mut self.newest.lock())
    }

    /// Lets what has failed be tried again.
    pub fn clear_errors(&self) {
        self.schemas.lock().take_if(|it| matches!(it.peek(), Some(Err(_))));
        self.newest.lock().slot.clear_errors();
    }

    /// A process that nobody has configured, and that nobody but the caller will.
    fn claim(&self) -> Attempt<Started, Diagnostics> {
        let mut newest = self.newest.lock();
        if newest.has_settings {
            newest.slot = Slot::default();
        }
        let process = self.newest_process(&mut newest);
        newest.has_settings = true;
        process
    }

    fn newest_process(&self, newest: &mut Newest) -> Attempt<Started, Diagnostics> {
        newest.slot.drop_if_crashed();
        if newest.slot.attempt.is_none() {
            newest.has_settings = false;
        }
        let launch = || {
            let (launcher, source) = (self.launcher.clone(), self.source.clone());
            let tasks = self.tasks.clone();
            self.tasks.spawn(async move {
                let provider = launcher.launch(&source).await?;
                tasks.launched.lock().push(Arc::downgrade(&provider));
                Ok(Started { provider, warnings: Diagnostics::new() })
            })
        };
        newest.slot.attempt.get_or_insert_with(launch).clone()
    }
}

/// A provider with one set of settings.
pub struct Configured {
    runner: Arc<Runner>,
    /// With their marks.
    pub settings: Value,
    slot: Mutex<Slot>,
}

impl Configured {
    pub fn new(runner: Arc<Runner>, settings: Value) -> Arc<Self> {
        Arc::new(Self { runner, settings, slot: Mutex::default() })
    }

    pub fn serves(&self, settings: &Value) -> bool {
        self.settings.deeply_unmarked() == settings.deeply_unmarked()
    }

    /// Whether the diagnostic holds a line of an ephemeral value in the settings.
    pub fn is_quoted_in(&self, diagnostic: &Diagnostic) -> bool {
        fn is_in(text: &str, value: &Value, is_inside_ephemeral: bool) -> bool {
            let is_ephemeral = is_inside_ephemeral || value.marks().ephemeral;
            let mut lines = value.as_str().unwrap_or_default().lines();
            is_ephemeral && lines.any(|line| !line.is_empty() && text.contains(line))
                || value.children().any(|child| is_in(text, child, is_ephemeral))
        }
        is_in(&diagnostic.to_string(), &self.settings, false)
    }

    pub fn clear_errors(&self) {
        self.slot.lock().clear_errors();
    }

    pub fn started(&self) -> Attempt<Started, Diagnostics> {
        let mut slot = self.slot.lock();
        slot.drop_if_crashed();
        let start = || {
            self.runner.tasks.spawn(configure(self.runner.claim(), self.settings.deeply_unmarked()))
        };
        slot.attempt.get_or_insert_with(start).clone()
    }
}

async fn configure(
    process: Attempt<Started, Diagnostics>,
    settings: Value,
) -> Result<Started, Diagnostics> {
    let provider = process.await?.provider;
    let operation = Operation::ValidateProvider { config: settings.clone() };
    let mut diagnostics = provider.call(&Request { name: "".into(), operation }).await.diagnostics;
    if !has_errors(&diagnostics) {
        diagnostics.extend(provider.configure(&settings).await);
    }
    super::from_provider(&mut diagnostics);
    if has_errors(&diagnostics) {
        return Err(diagnostics);
    }
    Ok(Started { provider, warnings: diagnostics })
}

/// Holds a process, or the reason why there is none.
#[derive(Default)]
struct Slot {
    attempt: Option<Attempt<Started, Diagnostics>>,
    restarts: usize,
}

impl Slot {
    fn drop_if_crashed(&mut self) {
        let outcome = self.attempt.as_ref().and_then(Shared::peek);
        if self.restarts < RESTARTS && matches!(outcome, Some(Ok(it)) if !it.provider.is_running())
        {
            self.restarts += 1;
            self.attempt = None;
        }
    }

    fn clear_errors(&mut self) {
        if self.has_failed() {
            self.attempt = None;
        }
        self.restarts = 0;
    }

    fn has_failed(&self) -> bool {
        matches!(self.attempt.as_ref().and_then(Shared::peek), Some(Err(_)))
    }
}

/// All that has been started, so that all of it can be stopped.
pub struct Tasks {
    pub runtime: tokio::runtime::Handle,
    stopped: CancellationToken,
    /// Each task holds a read lock, so taking the write lock waits for them all.
    busy: RwLock<()>,
    launched: Mutex<Vec<Weak<dyn Provider>>>,
}

impl Tasks {
    pub fn new(runtime: tokio::runtime::Handle) -> Self {
        let (stopped, busy, launched) = Default::default();
        Self { runtime, stopped, busy, launched }
    }

    fn spawn<T, E>(
        self: &Arc<Self>,
        work: impl Future<Output = Result<T, E>> + Send + 'static,
    ) -> Attempt<T, E>
    where
        T: Clone + Send + 'static,
        E: Clone + Send + From<Diagnostic> + 'static,
    {
        let tasks = self.clone();
        let task = self.runtime.spawn(async move {
            let _busy = tasks.busy.read().await;
            tasks.stopped.run_until_cancelled(work).await
        });
        let outcome = async {
            match task.await.map_err(JoinError::try_into_panic) {
                Ok(Some(outcome)) => outcome,
                Err(Ok(panic)) => std::panic::resume_unwind(panic),
                Ok(None) | Err(Err(_)) => Err(Diagnostic::cancelled().into()),
            }
        };
        outcome.boxed().shared()
    }

    pub async fn stop(&self) {
        self.stopped.cancel();
        let _idle = self.busy.write().await;
        let running: Vec<_> = self.launched.lock().iter().filter_map(Weak::upgrade).collect();
        join_all(running.iter().map(|provider| provider.stop())).await;
    }
}
