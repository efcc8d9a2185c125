//! The inputs of a plan, and the one sequence that loads them: configuration, then variables, then the state.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::prepare::Analysis;
use super::{Options, Upstream};
use crate::base::address::{InstanceAddress, Name};
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::host::{Files, Host, Overlay};
use crate::lang::config::{self, Assignment, Config, CoreVersion, Input, InputValue, LoadOptions};
use crate::state::State;

/// All that a plan depends on, apart from its options and the providers' responses.
pub struct Inputs {
    pub config: Arc<Config>,
    pub state: Arc<State>,
    pub variables: BTreeMap<Name, InputValue>,
    pub workspace: Name,
    /// What expressions see of the machine.
    pub host: Host,
    /// Warnings from loading, which every plan repeats.
    pub warnings: Diagnostics,
    loader: Loader,
    /// What the last plan of these inputs worked out before its walks, for the next.
    pub(super) analysis: Mutex<Option<Analysis>>,
    /// The options of the plans of these inputs that have finished without an error.
    pub(super) succeeded: Mutex<HashSet<Options>>,
}

/// Changes to the inputs that exist only in memory, for a plan of what would happen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Overrides {
    /// Root variables, each with its value as an HCL constant. They win over every other source.
    pub variables: BTreeMap<String, String>,
    /// New contents for files, by their path from the root module. A file need not exist yet.
    pub files: BTreeMap<PathBuf, Arc<[u8]>>,
    pub upstream: Upstream,
}

impl Overrides {
    pub fn is_empty(&self) -> bool {
        let Self { variables, files, upstream } = self;
        variables.is_empty() && files.is_empty() && upstream.is_empty()
    }
}

/// Where the configuration and the variables come from: a working directory, a recording or a test's memory.
#[derive(Clone)]
pub struct Loader {
    /// Its files are those that functions such as `file` read.
    pub host: Host,
    /// The same files, through views of their own, so that a session can tell what was read for which purpose.
    pub config_files: Arc<dyn Files>,
    pub variable_files: Arc<dyn Files>,
    /// Where `init` keeps its things: `.terraform`, or `TF_DATA_DIR`.
    pub data_dir: PathBuf,
    /// Called only if some module has a `required_version`, since it may have to run a program.
    pub core_version: Arc<dyn Fn() -> CoreVersion + Send + Sync>,
    /// False for a base, which nobody will apply, and which may pin the version that the branch upgrades from.
    pub checks_version: bool,
    /// `TF_VAR_*`, `-var` and `-var-file`, weakest first.
    pub assignments: Vec<Assignment>,
    /// A recording holds its variables' values and not their files. Only overrides apply on top of these.
    pub recorded_variables: Option<BTreeMap<Name, InputValue>>,
    pub parsed: Arc<config::Cache>,
    pub upstream: Upstream,
}

/// Inputs that lack only their state, which may take a network request to read.
pub struct Loaded {
    config: Arc<Config>,
    variables: BTreeMap<Name, InputValue>,
    warnings: Diagnostics,
    loader: Loader,
}

impl Loader {
    /// Reads everything through the host's files, with no assignments.
    pub fn new(host: Host, core_version: impl Fn() -> CoreVersion + Send + Sync + 'static) -> Self {
        Self {
            config_files: host.files.clone(),
            variable_files: host.files.clone(),
            host,
            data_dir: ".terraform".into(),
            core_version: Arc::new(core_version),
            checks_version: true,
            assignments: Vec::new(),
            recorded_variables: None,
            parsed: Arc::default(),
            upstream: Upstream::default(),
        }
    }

    /// Loads the configuration and the variables. It blocks on the disk. An error comes with every other
    /// diagnostic so far.
    pub fn load(self) -> Result<Loaded, Diagnostics> {
        Ok(self.load_with(|_, _| Ok(()))?.0)
    }

    /// Like [`Self::load`], and runs `check` on a valid configuration before any variable is read: Terraform reports
    /// a directory that needs `init` before a missing variable. `check` may add diagnostics, or end the load.
    pub fn load_with<T>(
        self,
        check: impl FnOnce(&Arc<Config>, &mut Diagnostics) -> Result<T, Diagnostic>,
    ) -> Result<(Loaded, T), Diagnostics> {
        let (config, mut diagnostics) = self.load_config();
        let Some(config) = config else { return Err(diagnostics) };
        if has_errors(&diagnostics) {
            return Err(diagnostics);
        }
        let checked = check(&config, &mut diagnostics)?;
        let variables = self.variables(&config, &mut diagnostics);
        if has_errors(&diagnostics) {
            return Err(diagnostics);
        }
        Ok((Loaded { config, variables, warnings: diagnostics, loader: self }, checked))
    }

    /// As much of the configuration as loads, whatever its errors. `None` if the root module has no files.
    pub fn config(&self) -> Option<Arc<Config>> {
        self.load_config().0
    }

    fn load_config(&self) -> (Option<Arc<Config>>, Diagnostics) {
        let options = LoadOptions {
            host: &Host { files: self.config_files.clone(), ..self.host.clone() },
            data_dir: self.data_dir.clone(),
            core_version: &*self.core_version,
            checks_version: self.checks_version,
            assignments: &self.assignments,
        };
        config::reload(&options, &self.parsed)
    }

    fn variables(
        &self,
        config: &Config,
        diagnostics: &mut Diagnostics,
    ) -> BTreeMap<Name, InputValue> {
        let host = Host { files: self.variable_files.clone(), ..self.host.clone() };
        let (values, found) = match &self.recorded_variables {
            Some(known) => config::with_overrides(&config.module, known, &self.assignments, &host),
            None => config::root_values(&config.module, &self.assignments, &host),
        };
        diagnostics.extend(found);
        values
    }

    /// With other roots' planned outputs, and the Terragrunt inputs that follow from them.
    #[must_use]
    pub fn with_upstream(self, upstream: &Upstream) -> Self {
        if upstream.is_empty() {
            return self;
        }
        Self {
            assignments: with_inputs(&self.assignments, upstream),
            upstream: upstream.clone(),
            ..self
        }
    }

    fn overridden(&self, Overrides { variables, files, upstream }: &Overrides) -> Self {
        let overlay = |below: &Arc<dyn Files>| Arc::new(Overlay::new(below.clone(), files));
        let set = variables
            .iter()
            .map(|(name, text)| Assignment::Override { name: name.clone(), text: text.clone() });
        Self {
            host: Host { files: overlay(&self.host.files), ..self.host.clone() },
            config_files: overlay(&self.config_files),
            variable_files: overlay(&self.variable_files),
            assignments: self.assignments.iter().cloned().chain(set).collect(),
            ..self.clone()
        }
        .with_upstream(upstream)
    }
}

/// The assignments, with the inputs that will change in place of today's.
fn with_inputs(assignments: &[Assignment], upstream: &Upstream) -> Vec<Assignment> {
    let mut all = assignments.to_vec();
    for (name, carried) in &upstream.inputs {
        let value = carried.value.clone();
        let today = all.iter_mut().find_map(|it| match it {
            Assignment::Input(input) if input.name == *name => Some(input),
            _ => None,
        });
        match today {
            Some(input) => input.value = value,
            // It goes first, since Terragrunt leaves a `TF_VAR_name` that is already set.
            None => {
                all.insert(0, Assignment::Input(Input { name: name.clone(), value, lines: None }))
            }
        }
    }
    all
}

impl Loaded {
    /// Inputs that share the state and the cached reads of `own`. They take its `provider_meta` too, which is part of
    /// every read, though it only tells a provider which version of a module is asking.
    pub fn beside(self, own: &Inputs) -> Arc<Inputs> {
        let config = self.config.with_provider_metas_of(Some(&own.config));
        Self { config, ..self }.with_state(own.state.clone(), own.workspace.clone())
    }

    pub fn with_state(self, state: Arc<State>, workspace: Name) -> Arc<Inputs> {
        let Self { config, variables, warnings, loader } = self;
        let host = loader.host.clone();
        let (analysis, succeeded) = Default::default();
        Arc::new(Inputs {
            config,
            state,
            variables,
            workspace,
            host,
            warnings,
            loader,
            analysis,
            succeeded,
        })
    }
}

impl Inputs {
    /// Whether these inputs have been planned with these options, and no error came of it.
    pub fn have_succeeded_with(&self, options: &Options) -> bool {
        self.succeeded.lock().contains(options)
    }

    /// What other roots' plans give this one.
    pub fn upstream(&self) -> &Upstream {
        &self.loader.upstream
    }

    /// What loaded these, from which a loader for other files can be made.
    pub fn loader(&self) -> &Loader {
        &self.loader
    }

    /// These inputs with a state that lacks the instances' objects.
    pub fn without_objects(&self, instances: &[InstanceAddress]) -> Arc<Self> {
        let mut state = State::clone(&self.state);
        for address in instances {
            state.objects.remove(&address.current());
        }
        let loaded = Loaded {
            config: self.config.clone(),
            variables: self.variables.clone(),
            warnings: self.warnings.clone(),
            loader: self.loader.clone(),
        };
        loaded.with_state(state.into(), self.workspace.clone())
    }

    /// These inputs with the overrides on top, against the same state. It blocks on the disk.
    pub fn overridden(&self, overrides: &Overrides) -> Result<Arc<Self>, Diagnostics> {
        let loaded = self.loader.overridden(overrides).load()?;
        Ok(loaded.with_state(self.state.clone(), self.workspace.clone()))
    }
}
