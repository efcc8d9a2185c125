//! What can be learnt of a root without planning it: its state, the states that it reads, and its files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::{Flags, Place};
use crate::base::address::Name;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::{Disk, Host};
use crate::base::task::blocking;
use crate::lang::config::{self, Assignment, Config, InputValue, LoadOptions, StateRead};
use crate::session::workspace::terragrunt::{self, Description, Turns};
use crate::session::workspace::{self, DEFAULT_WORKSPACE, Settings, Shared, StateId, resolved};

/// Every path in it is absolute, without links.
#[derive(Default)]
pub struct Survey {
    pub unit: Option<Arc<Description>>,
    /// Why it can't be opened. The errors of its configuration are left for its plan to report.
    pub error: Option<Diagnostic>,
    pub state: Option<StateId>,
    /// Whether it has a local state, or `init` has set up a backend.
    pub has_state: bool,
    pub reads: BTreeMap<StateRead, StateId>,
    /// It may read other states too, which only its plan can tell.
    pub has_unknown_reads: bool,
    /// Its own directory and those of its modules.
    pub modules: BTreeSet<PathBuf>,
    /// Its variable files, and the files that Terragrunt reads for it.
    pub files: Vec<PathBuf>,
    /// The variables that it declares, if its root module could be read.
    pub variables: Option<BTreeSet<Name>>,
    pub provider_configurations: usize,
}

impl Survey {
    pub async fn of(
        place: Place,
        flags: Arc<dyn Flags>,
        shared: Arc<Shared>,
        turns: Turns,
    ) -> Self {
        let mut survey = Self { modules: [place.directory.clone()].into(), ..Self::default() };
        if terragrunt::is_unit(&place.directory) {
            match Description::read(&place.directory, turns).await {
                Ok(description) => survey.unit = Some(description.into()),
                Err(error) => {
                    survey.modules.extend(
                        Description::written_source(&place.directory).map(|it| resolved(&it)),
                    );
                    return Self { error: Some(error), ..survey };
                }
            }
        }
        blocking(move || {
            match flags.for_root(&place, None, None) {
                Ok((settings, ..)) => survey.add(Settings { shared: Some(shared), ..settings }),
                Err(error) => survey.error = Some(error),
            }
            survey
        })
        .await
    }

    fn add(&mut self, settings: Settings) {
        let files = settings.assignments.iter().filter_map(|it| match it {
            Assignment::File(path) => Some(resolved(&settings.root.join(path))),
            _ => None,
        });
        self.files.extend(files);
        match self.unit.clone() {
            Some(unit) => self.add_unit(&unit, settings),
            None => self.add_root_module(&settings),
        }
    }

    fn add_root_module(&mut self, settings: &Settings) {
        let (config, host) = load(settings);
        self.state = StateId::of_workspace(settings, config.as_ref().map(|it| &*it.module));
        let kept = [
            "terraform.tfstate".into(),
            "terraform.tfstate.d".into(),
            settings.data_dir.join("terraform.tfstate"),
        ];
        self.has_state = kept.iter().any(|it: &PathBuf| settings.root.join(it).exists());
        let Some(config) = config else { return };
        self.add_modules(&config, &settings.root);
        let (variables, _) = config::root_values(&config.module, &settings.assignments, &host);
        let workspace = settings.selected_workspace(&*host.files).unwrap_or_default();
        for read in config::state_reads(&config, &variables, &workspace, &host) {
            match read {
                Some(read) => {
                    self.reads.extend(StateId::of_read(&read, &settings.root).map(|id| (read, id)))
                }
                None => self.has_unknown_reads = true,
            }
        }
    }

    /// Its inputs and generated files are known only once Terragrunt has run, so its module is read as it is written.
    fn add_unit(&mut self, unit: &Description, settings: Settings) {
        self.files.extend(unit.files().chain(unit.variable_files()).map(|it| resolved(&it)));
        let workspace = settings.workspace.as_deref().unwrap_or(DEFAULT_WORKSPACE);
        self.state = unit
            .backend()
            .and_then(|(kind, config)| StateId::new(kind, config, workspace, &unit.directory));
        self.has_unknown_reads = unit.generates("terraform_remote_state");
        let source = unit.source().unwrap_or_else(|| unit.directory.clone());
        self.modules.insert(resolved(&source));
        for root in BTreeSet::from([source, unit.directory.clone()]) {
            let settings = Settings { root, ..settings.clone() };
            if let (Some(config), host) = load(&settings) {
                self.add_modules(&config, &settings.root);
                let none = BTreeMap::<Name, InputValue>::new();
                self.has_unknown_reads |=
                    !config::state_reads(&config, &none, workspace, &host).is_empty();
            }
        }
    }

    fn add_modules(&mut self, config: &Arc<Config>, root: &Path) {
        self.variables.get_or_insert_default().extend(config.module.variables.keys().cloned());
        let all = config.all();
        self.modules.extend(all.iter().map(|it| resolved(&root.join(&it.directory))));
        let required = all.iter().flat_map(|it| it.module.providers.values());
        let sources: BTreeSet<_> =
            required.map(|it| &it.source).filter(|it| !it.is_built_in()).collect();
        let blocks = all.iter().flat_map(|it| it.module.provider_blocks.values());
        self.provider_configurations +=
            sources.len() + blocks.filter(|it| it.name.alias.is_some()).count();
    }
}

/// As much of the configuration as can be read.
fn load(settings: &Settings) -> (Option<Arc<Config>>, Host) {
    let disk = Arc::new(Disk::new(&settings.root));
    let flavor = workspace::detect_flavor(settings, &*disk);
    let Settings { root, cwd, home, data_dir, assignments, .. } = settings.clone();
    let host = Host { files: disk.clone(), root, cwd, home, now: jiff::Timestamp::now(), flavor };
    let core_version = || workspace::core_version(settings, flavor, &*disk, &OnceLock::new());
    let options = LoadOptions {
        checks_version: true,
        host: &host,
        data_dir,
        core_version: &core_version,
        assignments: &assignments,
    };
    (config::load(&options).0, host)
}
