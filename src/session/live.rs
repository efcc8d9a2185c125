//! A session on a real working directory.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::{OnceCell, RwLock};

use super::watch::{Disks, Watch};
use crate::base::address::{ProviderSource, Resource, ResourceMode};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::{DigestCache, Disk, Files, Flavor, Host};
use crate::base::task::blocking;
use crate::lang::config::{self, CoreVersion};
use crate::planner::plan::{
    self, BackendSummary, CallStatus, Inputs, Loader, Options, Plan, PlanRequest, Progress,
    RunContext,
};
use crate::provider::{DevOverride, Installation, Locked, Plugins, Providers};
use crate::session::recording::Capture;
use crate::session::workspace::terragrunt::{self, Unit};
use crate::session::workspace::{
    self, Invocation, Settings, StateDocument, StateReader, StateRevision, StateSource,
};

pub struct Live {
    pub settings: Settings,
    pub invocation: Invocation,
    pub watch: Watch,
    /// Filled by the first plan that needs it, and replaced on a reload. A running plan keeps the one it began with.
    loaded: Mutex<Arc<OnceCell<Loaded>>>,
    retained: Mutex<Retained>,
    parsed: Arc<config::Cache>,
    digests: Arc<DigestCache>,
    /// `archive_file` writes into the working tree. A base that has one plans while no plan of the workspace does.
    archives: RwLock<()>,
    scripts: OnceCell<Vec<(String, usize)>>,
    /// The installed tool's version. It is cached because running the tool takes longer than a whole reload.
    installed_version: Arc<OnceLock<Option<CoreVersion>>>,
}

/// The result of loading the directory once.
struct Loaded {
    ready: Result<Ready, Diagnostics>,
    notes: Vec<String>,
    disks: Arc<Disks>,
}

struct Ready {
    inputs: Arc<Inputs>,
    providers: Arc<Providers>,
    state_text: Arc<[u8]>,
    backend: BackendSummary,
}

/// What the session keeps across reloads.
struct Retained {
    workspace: String,
    /// `plantimestamp()`. It is fixed until a refresh, so that requests that include it stay cached across saves.
    now: jiff::Timestamp,
    running: Option<Running>,
    state: Option<(StateSource, StateDocument)>,
    /// The state as it was when the cached cloud reads began.
    reads_began_at: Option<StateRevision>,
    /// What Terragrunt said last, and whether no load has used that yet.
    unit: Option<(Arc<Unit>, bool)>,
}

#[derive(Clone)]
struct Running {
    providers: Arc<Providers>,
    remote_states: Arc<StateReader>,
    /// The tool, the locked versions and the overrides that the providers were started for.
    selection: (Flavor, BTreeMap<ProviderSource, String>, BTreeMap<ProviderSource, DevOverride>),
}

impl Retained {
    /// Drops the cached cloud reads if an apply has run since they began. It waits until that apply has released its
    /// lock, since it writes the state many times.
    fn replace_state(&mut self, source: StateSource, document: StateDocument) {
        let revision = source.revision(&document.state);
        match &self.reads_began_at {
            None => self.reads_began_at = Some(revision),
            Some(earlier) if *earlier == revision || source.is_locked() => {}
            Some(_) => {
                self.reads_began_at = Some(revision);
                if let Some(running) = &self.running {
                    running.clear_reads();
                }
            }
        }
        self.state = Some((source, document));
    }
}

impl Running {
    fn clear_reads(&self) {
        self.remote_states.forget();
        self.providers.clear_reads();
    }
}

/// What `init` and `workspace select` left in the directory: everything needed to read the state.
struct Setup {
    flavor: Flavor,
    workspace: String,
    source: StateSource,
    running: Running,
}

impl Live {
    pub fn new(settings: Settings, invocation: Invocation) -> Self {
        let workspace = settings.selected_workspace(&Disk::new(&settings.root)).unwrap_or_default();
        let retained = Retained {
            workspace,
            now: jiff::Timestamp::now(),
            running: None,
            state: None,
            reads_began_at: None,
            unit: settings.unit.clone().map(|unit| (unit, true)),
        };
        Self {
            settings,
            invocation,
            watch: Watch::default(),
            loaded: Mutex::default(),
            retained: Mutex::new(retained),
            parsed: Arc::default(),
            digests: Arc::default(),
            archives: RwLock::default(),
            scripts: OnceCell::new(),
            installed_version: Arc::default(),
        }
    }

    pub async fn plan(self: &Arc<Self>, request: &PlanRequest, progress: &Arc<Progress>) -> Plan {
        // Asking the installed tool for its version takes about as long as a small plan, so both run at once.
        let (mut plan, (flavor, core)) =
            tokio::join!(self.load_and_plan(request, progress), self.tool());
        let written_by = plan.inputs.as_ref().and_then(|it| it.state.written_by.as_deref());
        plan.notes.extend(workspace::release_note(flavor, &core, written_by));
        plan.context.tool = Some(format!("{} {}", flavor.program(), core.version));
        plan
    }

    async fn load_and_plan(
        self: &Arc<Self>,
        request: &PlanRequest,
        progress: &Arc<Progress>,
    ) -> Plan {
        let cell = self.loaded.lock().clone();
        let loaded = cell.get_or_init(|| self.load(progress)).await;
        let planning = (self.watch.planning(), self.archives.read().await);
        let mut plan = match &loaded.ready {
            Ok(Ready { inputs, providers, .. }) => {
                plan::run(inputs, providers, request, progress).await
            }
            Err(diagnostics) => Plan::failed(&request.options, diagnostics.clone()),
        };
        drop(planning);
        plan.context = RunContext {
            directory: Some(self.settings.directory().into()),
            workspace: Some(self.workspace()).filter(|it| !it.is_empty()),
            backend: loaded.ready.as_ref().ok().map(|it| it.backend.clone()),
            tool: None,
        };
        plan.notes.extend_from_slice(&loaded.notes);
        plan
    }

    /// The workspace's inputs, loaded if they are not yet. `None` if that fails, which its plan reports.
    pub async fn inputs(self: &Arc<Self>, progress: &Progress) -> Option<Arc<Inputs>> {
        let cell = self.loaded.lock().clone();
        Some(cell.get_or_init(|| self.load(progress)).await.ready.as_ref().ok()?.inputs.clone())
    }

    /// What Terragrunt said at the latest load.
    pub fn unit(&self) -> Option<Arc<Unit>> {
        self.retained.lock().unit.clone().map(|(unit, _)| unit)
    }

    /// Plans other inputs with the workspace's providers, and so with their cached responses.
    pub async fn plan_inputs(
        self: &Arc<Self>,
        inputs: &Arc<Inputs>,
        options: &Options,
        progress: &Arc<Progress>,
    ) -> Plan {
        let Some(providers) = self.providers() else {
            return Plan::failed(options, Diagnostic::cancelled().into());
        };
        let _planning = self.watch.planning();
        let is_archive =
            |it: &Resource| it.mode == ResourceMode::Data && &*it.type_name == "archive_file";
        let has_archives =
            inputs.config.all().iter().any(|it| it.module.resources.keys().any(is_archive));
        let alone = if has_archives { Some(self.archives.write().await) } else { None };
        let request = options.clone().into();
        let plan = plan::run(inputs, &providers, &request, progress).await;

        // An archive that it wrote must not be left for an apply to find, so the workspace's own are written again.
        let archives = plan.instances.iter().filter(|it| is_archive(&it.address.instance.resource));
        let has_written = archives.flat_map(|it| &it.calls).any(|call| {
            call.name == "ReadDataSource"
                && matches!(call.status, CallStatus::Made { cached: false, .. })
        });
        if has_written && let Some(own) = self.inputs(progress).await {
            providers.clear_local_reads();
            plan::run(&own, &providers, &request, &Arc::default()).await;
        }
        drop(alone);
        plan
    }

    pub async fn capture(self: &Arc<Self>) -> Result<Capture, Diagnostics> {
        let (cell, progress) = (self.loaded.lock().clone(), Progress::default());
        let Loaded { ready, notes, disks } = cell.get_or_init(|| self.load(&progress)).await;
        let Ready { inputs, providers, state_text, backend } =
            ready.as_ref().map_err(Clone::clone)?;
        let files = disks.snapshot().map_err(|error| {
            Diagnostic::error("Unreadable file", format!("A file can't be recorded: {error}."))
        })?;
        Ok(Capture {
            settings: self.settings.clone(),
            invocation: self.invocation_with_scripts().await,
            core_version: self.core_version().await,
            inputs: inputs.clone(),
            files,
            state: state_text.clone(),
            backend: backend.clone(),
            responses: providers.snapshot(),
            provider_versions: self.provider_versions(),
            notes: notes.clone(),
        })
    }

    /// The invocation, with the `-refresh=false` flags in the repository's scripts. Those are searched for only once.
    pub async fn invocation_with_scripts(&self) -> Invocation {
        let root = self.settings.directory().to_owned();
        let search = || blocking(move || workspace::scripts_skipping_refresh(&root));
        let scripts_skipping_refresh = self.scripts.get_or_init(search).await.clone();
        Invocation { scripts_skipping_refresh, ..self.invocation.clone() }
    }

    pub fn workspace(&self) -> String {
        self.retained.lock().workspace.clone()
    }

    pub fn providers(&self) -> Option<Arc<Providers>> {
        Some(self.retained.lock().running.as_ref()?.providers.clone())
    }

    pub fn provider_versions(&self) -> BTreeMap<ProviderSource, String> {
        self.retained.lock().running.as_ref().map(|it| it.selection.1.clone()).unwrap_or_default()
    }

    pub async fn core_version(self: &Arc<Self>) -> CoreVersion {
        self.tool().await.1
    }

    /// The tool that the user would run here, and its version.
    async fn tool(self: &Arc<Self>) -> (Flavor, CoreVersion) {
        let live = self.clone();
        blocking(move || {
            let disk = Disk::new(&live.settings.root);
            let flavor = workspace::detect_flavor(&live.settings, &disk);
            (flavor, find_core_version(&live.settings, flavor, &live.installed_version))
        })
        .await
    }

    pub fn reload(&self) {
        *self.loaded.lock() = Arc::default();
        self.watch.follow(None);
        if let Some(providers) = self.providers() {
            providers.clear_local_reads();
        }
    }

    pub fn refresh(&self) {
        let mut retained = self.retained.lock();
        retained.now = jiff::Timestamp::now();
        retained.state.take_if(|(source, _)| !matches!(source, StateSource::File(_)));
        retained.reads_began_at = None;
        if let Some(running) = &retained.running {
            running.clear_reads();
        }
        drop(retained);
        self.reload();
    }

    pub async fn close(&self) {
        self.watch.stop();
        if let Some(providers) = self.providers() {
            providers.stop().await;
        }
    }

    async fn load(self: &Arc<Self>, progress: &Progress) -> Loaded {
        progress.enter("Loading the configuration", 0);
        let disks = Arc::new(Disks::new(&self.settings.root, &self.digests));
        let asked = self.ask_terragrunt(&disks.setup, progress).await;
        self.watch.follow(Some(&disks));
        let (live, read) = (self.clone(), disks.clone());
        let (local, notes) = blocking(move || {
            let mut notes = Vec::new();
            (live.load_local(&read, &mut notes), notes)
        })
        .await;
        self.watch.check_again();
        progress.enter("Reading the state", 0);
        let ready =
            async { self.add_state(asked.map_err(Diagnostics::from).and(local)?, &disks).await }
                .await;
        Loaded { ready, notes, disks }
    }

    /// Has Terragrunt bring its copy of a unit up to date. After a failure the old copy is still loaded, so that its
    /// originals are watched.
    async fn ask_terragrunt(&self, watched: &Disk, progress: &Progress) -> Result<(), Diagnostic> {
        let latest = self
            .retained
            .lock()
            .unit
            .as_mut()
            .map(|(unit, is_new)| (unit.clone(), std::mem::take(is_new)));
        let Some((unit, is_new)) = latest else { return Ok(()) };
        unit.watch(watched);
        if !is_new {
            progress.enter("Asking Terragrunt", 0);
            let unit = unit.reopen().await?;
            unit.watch(watched);
            self.retained.lock().unit = Some((unit.into(), false));
        }
        Ok(())
    }

    /// Loads everything that is on this machine. That leaves the state, which may take a network request.
    fn load_local(
        &self,
        disks: &Disks,
        notes: &mut Vec<String>,
    ) -> Result<(plan::Loaded, Setup), Diagnostics> {
        let Settings { root, cwd, home, data_dir, assignments, .. } = &self.settings;
        let flavor = workspace::detect_flavor(&self.settings, &*disks.setup);
        let workspace = self.settings.selected_workspace(&*disks.setup);
        self.retained.lock().workspace = workspace.clone().unwrap_or_default();
        let started = self.start_providers(flavor, &disks.setup);
        let unit = self.unit();
        let files = |disk: &Arc<Disk>| match &unit {
            Some(unit) => unit.files(disk.clone(), &disks.setup),
            None => disk.clone(),
        };
        notes.extend(terragrunt::copy_note(self.settings.directory()));
        let host = Host {
            files: files(&disks.functions),
            root: root.clone(),
            cwd: cwd.clone(),
            home: home.clone(),
            now: self.retained.lock().now,
            flavor,
        };
        // The inputs keep the loader, and the session keeps the inputs, so the loader must not hold the session.
        let (settings, installed) = (self.settings.clone(), self.installed_version.clone());
        let loader = Loader {
            config_files: files(&disks.configuration),
            variable_files: files(&disks.variables),
            data_dir: data_dir.clone(),
            assignments: unit
                .as_ref()
                .map_or_else(|| assignments.clone(), |it| it.assignments(assignments)),
            parsed: self.parsed.clone(),
            ..Loader::new(host, move || find_core_version(&settings, flavor, &installed))
        };
        loader.load_with(|config, diagnostics| {
            notes.extend(workspace::remote_variables_note(&config.module));
            let (running, locked) = started?;
            diagnostics.extend(running.providers.warning());
            let workspace = workspace?;
            let source = StateSource::locate(
                &self.settings,
                &config.module,
                flavor,
                &workspace,
                &disks.setup,
            )?;
            diagnostics.extend(source.flag_warning(&self.settings));
            diagnostics.extend(source.lock_warning());
            diagnostics.extend(workspace::check_locked_versions(config, &locked, flavor));
            Ok(Setup { flavor, workspace, source, running })
        })
    }

    async fn add_state(
        &self,
        (loaded, setup): (plan::Loaded, Setup),
        disks: &Disks,
    ) -> Result<Ready, Diagnostics> {
        let Setup { flavor, workspace, source, running } = setup;
        let unchanged = self.retained.lock().state.clone().filter(|(known, _)| *known == source);
        let document = match unchanged {
            Some((_, document)) => document,
            None => source.read(&self.settings, flavor, &workspace).await?,
        };
        self.retained.lock().replace_state(source, document.clone());
        let StateDocument { state, bytes: state_text, backend } = document;
        let inputs = loaded.with_state(state, workspace.into());
        running.remote_states.follow(inputs.clone(), disks.setup.clone());
        Ok(Ready { inputs, providers: running.providers, state_text, backend })
    }

    /// Starts the locked providers, or reuses the running ones if the lock file still selects the same versions and no
    /// overridden provider has been built again.
    fn start_providers(
        &self,
        flavor: Flavor,
        disk: &Arc<Disk>,
    ) -> Result<(Running, BTreeMap<ProviderSource, Locked>), Diagnostic> {
        let Settings { root, data_dir, .. } = &self.settings;
        // The plugin launcher reads these without the disk. Accessing them here gets them watched.
        let _ = (disk.read(".terraform.lock.hcl".as_ref()), disk.kind(&data_dir.join("providers")));
        let mut installation = Installation::new(root.clone(), data_dir.clone(), flavor)?;
        installation
            .environment
            .extend(self.settings.unit.iter().flat_map(|it| it.environment().clone()));
        let plugins = Plugins::new(installation);
        let locked = plugins.locked()?;
        let versions = locked.iter().map(|(source, it)| (source.clone(), it.version.clone()));
        let selection = (flavor, versions.collect(), plugins.dev_overrides().clone());

        let mut retained = self.retained.lock();
        if let Some(outdated) = retained.running.take_if(|it| it.selection != selection) {
            tokio::spawn(async move { outdated.providers.stop().await });
        }
        let running = retained.running.get_or_insert_with(|| {
            let remote_states =
                Arc::new(StateReader::new(self.settings.clone(), flavor, disk.clone()));
            let providers = Providers::new(plugins, remote_states.clone());
            if let Some(shared) = &self.settings.shared {
                providers.share_permits(shared.permits.clone());
            }
            providers.start_early(locked.keys().cloned());
            Running { providers, remote_states, selection }
        });
        Ok((running.clone(), locked))
    }
}

/// It reads through a disk of its own, since watching the version files would mean watching every parent directory.
fn find_core_version(
    settings: &Settings,
    flavor: Flavor,
    installed: &OnceLock<Option<CoreVersion>>,
) -> CoreVersion {
    workspace::core_version(settings, flavor, &Disk::new(&settings.root), installed)
}
