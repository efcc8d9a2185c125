//! Sends requests to providers and caches their responses. No request changes anything: there is none for apply.

mod built_in;
mod cache;
mod fingerprint;
mod handle;
pub mod msgpack;
mod opened;
mod plugin;
mod request;
mod runner;
mod snapshot;
mod stored;
mod table;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::SystemTime;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use handle::{CallResult, Handle};
pub use plugin::{
    DevOverride, Installation, Locked, Plugins, TlsIdentity, end_all_plugins, grpc,
    locked_versions, platform, wire,
};
pub use request::{ImportKey, Listed, Object, Operation, Request, Response};
pub use snapshot::Snapshot;
pub use table::SchemaTable;

use crate::base::address::{InstanceAddress, ProviderAddress, ProviderSource};
use crate::base::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::base::schema::Schemas;
use crate::base::task::joined;
use crate::base::value::Value;
use built_in::BuiltIn;
use cache::Cache;
use fingerprint::Key;
use opened::OpenedValues;
use runner::{Configured, Runner, Tasks};

/// One running provider: a plugin process, the built-in one, or a test's.
#[async_trait]
pub trait Provider: Send + Sync {
    /// Called at most once, and before any request that needs settings.
    async fn configure(&self, settings: &Value) -> Diagnostics;
    /// Failures, a dead process included, are diagnostics in the response.
    async fn call(&self, request: &Request) -> Response;
    /// A provider that has stopped running is replaced by a new one at the next request.
    fn is_running(&self) -> bool {
        true
    }
    async fn stop(&self);
}

/// Where providers come from.
#[async_trait]
pub trait Launcher: Send + Sync {
    async fn schemas(&self, source: &ProviderSource) -> Result<Arc<dyn Schemas>, Diagnostic>;
    /// Whether [`Self::schemas`] gave cached ones that the provider no longer gives. If so, it now gives the new ones.
    async fn gave_stale_schemas(&self, _source: &ProviderSource) -> Result<bool, Diagnostic> {
        Ok(false)
    }
    /// A provider that is not yet configured.
    async fn launch(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic>;
    /// What every plan should say about where its providers come from.
    fn warning(&self) -> Option<Diagnostic> {
        None
    }
    /// Ends what it has started and not handed out.
    async fn stop(&self) {}
}

/// Gives `terraform_remote_state` the state that its arguments name.
#[async_trait]
pub trait RemoteStates: Send + Sync {
    /// `reader` is the data source. `None` if the workspace has no state.
    async fn read(
        &self,
        reader: &InstanceAddress,
        backend: &str,
        config: &Value,
        workspace: &str,
    ) -> Result<Option<crate::state::State>, Diagnostic>;
}

/// Every provider of a session, behind a cache of their responses that all its plans share. The planner talks to
/// nothing else.
pub struct Providers {
    launcher: Arc<dyn Launcher>,
    built_in: Arc<BuiltIn>,
    tasks: Arc<Tasks>,
    /// The plans under way, which must close their ephemeral resources before the processes end.
    plans: TaskTracker,
    stopping: CancellationToken,
    /// What went wrong while cancelled plans cleaned up, until someone is told.
    unreported: Mutex<Diagnostics>,
    /// Responses come from a snapshot, so none is ever evicted.
    replays: bool,
    /// That snapshot is of revision 0, which holds less: see [`snapshot::REVISION`].
    replays_first_revision: bool,
    opened: Arc<OpenedValues>,
    schema_version: AtomicUsize,
    shared_permits: OnceLock<Arc<Semaphore>>,
    sources: Mutex<BTreeMap<ProviderSource, Source>>,
    configurations: Mutex<BTreeMap<ProviderAddress, Configuration>>,
}

#[derive(Clone)]
struct Source {
    runner: Arc<Runner>,
    /// The responses that need no settings: validation and functions.
    cache: Arc<Cache>,
}

/// One provider block. Plans may give it different settings: they can refer to resources, which differ between
/// modes, or to a variable that one plan overrides.
#[derive(Default)]
struct Configuration {
    /// A cache for each of the settings that it has had since the last refresh.
    caches: BTreeMap<Key, Arc<Cache>>,
    /// Each lives for as long as a plan holds a handle to it.
    processes: Vec<Weak<Configured>>,
    /// Kept between plans, since the next one most likely has the same settings.
    latest: Option<Arc<Configured>>,
}

impl Configuration {
    fn process_for(&mut self, settings: Value, runner: &Arc<Runner>) -> Arc<Configured> {
        self.processes.retain(|it| it.strong_count() > 0);
        let known = self.processes.iter().filter_map(Weak::upgrade).find(|it| it.serves(&settings));
        let process = known.unwrap_or_else(|| {
            let new = Configured::new(runner.clone(), settings);
            self.processes.push(Arc::downgrade(&new));
            new
        });
        self.latest = Some(process.clone());
        process
    }
}

impl Providers {
    /// The built-in provider is always there; `launcher` gives the others. It must be called inside a runtime, on
    /// which the providers' connections then run.
    pub fn new(launcher: Arc<dyn Launcher>, remote_states: Arc<dyn RemoteStates>) -> Arc<Self> {
        Arc::new(Self::empty(launcher, remote_states))
    }

    fn empty(launcher: Arc<dyn Launcher>, remote_states: Arc<dyn RemoteStates>) -> Self {
        Self {
            launcher,
            built_in: Arc::new(BuiltIn::new(remote_states)),
            tasks: Arc::new(Tasks::new(tokio::runtime::Handle::current())),
            plans: TaskTracker::new(),
            stopping: CancellationToken::new(),
            unreported: Mutex::default(),
            replays: false,
            replays_first_revision: false,
            opened: Arc::default(),
            schema_version: AtomicUsize::new(0),
            shared_permits: OnceLock::new(),
            sources: Mutex::default(),
            configurations: Mutex::default(),
        }
    }

    pub async fn schemas(
        self: &Arc<Self>,
        source: &ProviderSource,
    ) -> Result<Arc<dyn Schemas>, Diagnostic> {
        self.source(source).runner.schemas().await
    }

    /// Makes each call need one of these besides a permit of its plan. Other sessions take from them too.
    pub fn share_permits(&self, permits: Arc<Semaphore>) {
        _ = self.shared_permits.set(permits);
    }

    pub fn shared_permits(&self) -> Option<Arc<Semaphore>> {
        self.shared_permits.get().cloned()
    }

    /// What every plan should say about where these providers come from.
    pub fn warning(&self) -> Option<Diagnostic> {
        self.launcher.warning()
    }

    /// Goes up whenever [`Self::confirm_schemas`] finds some to be stale.
    pub fn schema_version(&self) -> usize {
        self.schema_version.load(Ordering::SeqCst)
    }

    /// Calls each provider whose schemas came from the disk cache for its own, and starts afresh with any that differ.
    /// They can: an argument that has a default in the environment is required only while that variable is unset.
    pub async fn confirm_schemas(&self) {
        let runners: Vec<_> = self.sources.lock().values().map(|it| it.runner.clone()).collect();
        let verdicts = futures::future::join_all(runners.iter().map(|it| it.has_stale_schemas()));
        for (runner, is_stale) in runners.iter().zip(verdicts.await) {
            let mut sources = self.sources.lock();
            let current = sources.get(&runner.source);
            if is_stale && current.is_some_and(|it| Arc::ptr_eq(&it.runner, runner)) {
                sources.remove(&runner.source);
                self.configurations.lock().retain(|address, _| address.source != runner.source);
                self.schema_version.fetch_add(1, Ordering::SeqCst);
            }
        }
    }

    /// For validation and functions. It starts no process until a request misses the cache.
    pub fn unconfigured(&self, source: &ProviderSource) -> Handle {
        let Source { runner, cache } = self.source(source);
        let (opened, replays) = (self.opened.clone(), self.replays);
        let unconfigured_cache = cache.clone();
        Handle {
            runner,
            configured: None,
            settings_key: None,
            cache,
            unconfigured_cache,
            opened,
            replays,
        }
    }

    /// Gives a handle to the provider at `address` with these settings, and the provider's diagnostics about them.
    /// There is a handle exactly when none of those is an error.
    ///
    /// Settings that are new at this address are validated and sent to a process of their own, since a process can be
    /// configured only once. Settings that have worked before start nothing until a request misses the cache. Handles
    /// with different settings share no responses. A failure is not cached, so the next call tries again.
    ///
    /// `settings` must keep its marks: they say which parts are ephemeral, and are stripped before the provider sees it.
    pub async fn configure(
        self: &Arc<Self>,
        address: &ProviderAddress,
        settings: Value,
    ) -> (Option<Handle>, Diagnostics) {
        match self.configured(address, settings).await {
            Ok((handle, warnings)) => (Some(handle), warnings),
            Err(errors) => (None, errors),
        }
    }

    async fn configured(
        &self,
        address: &ProviderAddress,
        settings: Value,
    ) -> Result<(Handle, Diagnostics), Diagnostics> {
        let unconfigured = self.unconfigured(&address.source);
        let runner = &unconfigured.runner;
        let schemas = runner.schemas().await?;
        let mut key = fingerprint::of_settings(&self.opened.by_origin(&settings), &*schemas);
        if self.replays {
            key = key.fingerprint.into();
        }
        let (configured, cache) = {
            let mut configurations = self.configurations.lock();
            let configuration = configurations.entry(address.clone()).or_default();
            let configured = configuration.process_for(settings, runner);
            (configured, configuration.caches.entry(key).or_default().clone())
        };
        configured.clear_errors();
        // Settings that have worked before need a process only when a request misses the cache.
        let warnings = match cache.settings_warnings.get() {
            Some(warnings) => warnings,
            None => {
                let warnings = self.try_settings(&configured, key, &cache).await?;
                cache.settings_warnings.get_or_init(|| warnings)
            }
        };
        let (warnings, configured) = (warnings.clone(), Some(configured));
        Ok((Handle { configured, settings_key: Some(key), cache, ..unconfigured }, warnings))
    }

    /// Gives the provider's warnings about settings that it accepts.
    async fn try_settings(
        &self,
        configured: &Configured,
        key: Key,
        cache: &Cache,
    ) -> Result<Diagnostics, Diagnostics> {
        if self.replays {
            let recorded = cache.settings_errors.lock().clone();
            if !recorded.is_empty() {
                return Err(recorded);
            }
        }
        let outcome = configured.started().await.map(|it| it.warnings);
        if let Err(errors) = &outcome {
            *cache.settings_errors.lock() = snapshot::recordable(errors, |_| key.has_secrets());
        }
        outcome
    }

    /// Whether a type may be one that can be listed although it has no schema for that, as in an older recording.
    pub fn may_lack_list_schemas(&self) -> bool {
        self.replays_first_revision
    }

    /// Gets these providers ready in the background. Errors are reported when a provider is needed.
    pub fn start_early(self: &Arc<Self>, sources: impl IntoIterator<Item = ProviderSource>) {
        for source in sources {
            let runner = self.source(&source).runner;
            tokio::spawn(async move {
                if runner.schemas().await.is_ok() {
                    _ = runner.started().await;
                }
            });
        }
    }

    /// Makes the next plan read everything again, through new processes: providers keep caches of their own.
    pub fn clear_reads(&self) {
        if self.replays {
            return;
        }
        for Source { runner, cache } in self.sources.lock().values() {
            runner.clear_errors();
            cache.clear();
        }
        // Plans that hold a handle keep their process and its cache.
        self.configurations.lock().clear();
        self.opened.clear();
    }

    /// Makes the next plan read again what is on this machine.
    pub fn clear_local_reads(&self) {
        if self.replays {
            return;
        }
        let evict_unused = |source: &ProviderSource, cache: &Cache| {
            if reads_this_machine(source) { cache.clear() } else { cache.evict_unused() }
        };
        for (source, Source { runner, cache }) in self.sources.lock().iter() {
            runner.clear_errors();
            evict_unused(source, cache);
        }
        for (address, configuration) in self.configurations.lock().iter() {
            for cache in configuration.caches.values() {
                evict_unused(&address.source, cache);
            }
        }
    }

    /// When the oldest cached cloud read was made.
    pub fn oldest_read(&self) -> Option<SystemTime> {
        let configurations = self.configurations.lock();
        let remote = configurations.iter().filter(|(at, _)| !reads_this_machine(&at.source));
        remote.flat_map(|(_, it)| it.caches.values()).filter_map(|it| it.oldest_read()).min()
    }

    /// The runtime that the providers' connections run on.
    pub fn runtime(&self) -> &tokio::runtime::Handle {
        &self.tasks.runtime
    }

    /// Cancelled as soon as [`Self::stop`] is called.
    pub fn stopping(&self) -> &CancellationToken {
        &self.stopping
    }

    /// Starts work that goes on if the returned future is dropped, and that [`Self::stop`] waits for. It must end
    /// soon after [`Self::stopping`] is cancelled.
    pub fn spawn_plan<T, F>(&self, work: F) -> impl Future<Output = T> + use<T, F>
    where
        T: Send + 'static,
        F: Future<Output = T> + Send + 'static,
    {
        joined(self.plans.spawn_on(work, self.runtime()))
    }

    /// Keeps the diagnostics of a plan that nobody waits for, for the next plan or the exit to show.
    pub fn report_later(&self, diagnostics: Diagnostics) {
        self.unreported.lock().extend(diagnostics);
    }

    pub fn take_unreported(&self) -> Diagnostics {
        std::mem::take(&mut *self.unreported.lock())
    }

    /// Cancels the plans under way and lets them close what they opened. Then it sends each provider StopProvider,
    /// ends its process and removes its socket. Nothing starts afterwards.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.plans.close();
        self.plans.wait().await;
        self.tasks.stop().await;
        self.launcher.stop().await;
    }

    fn source(&self, source: &ProviderSource) -> Source {
        let new = || {
            let launcher =
                if source.is_built_in() { self.built_in.clone() } else { self.launcher.clone() };
            let runner = Runner::new(source.clone(), launcher, self.tasks.clone());
            Source { runner, cache: Arc::default() }
        };
        self.sources.lock().entry(source.clone()).or_insert_with(new).clone()
    }
}

/// Whether all that a provider reads is files, which cost nothing to read again.
pub fn reads_this_machine(source: &ProviderSource) -> bool {
    let is_official = matches!(&*source.namespace, "hashicorp" | "opentofu");
    source.is_built_in() || is_official && matches!(&*source.name, "local" | "archive")
}

/// Whether this is a replay's error for a request that its recording has no response to.
pub fn is_not_recorded(diagnostic: &Diagnostic) -> bool {
    diagnostic.code == Code::NotRecorded
}

fn from_provider(diagnostics: &mut [Diagnostic]) {
    diagnostics.iter_mut().for_each(|it| it.is_from_provider = true);
}

fn not_recorded(what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("Not recorded", format!("The recording does not hold {what}."))
        .code(Code::NotRecorded)
        .hint("Run this in the workspace, or record it again there.")
}

/// The detail is the provider's own text, for the evaluator to place at the call.
fn function_error(text: String) -> Diagnostic {
    Diagnostic::error("Error in function call", text)
}
