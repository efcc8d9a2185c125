//! Names the backend for a person, and finds the workspaces beside an empty one.

use super::backend::{LocalBackend, StateSource, list_workspaces, read_state_file};
use super::{DEFAULT_WORKSPACE, Settings};
use crate::base::address::ResourceMode;
use crate::base::host::{Disk, Files, Flavor};
use crate::planner::plan::{BackendSummary, OtherWorkspace};
use crate::state::State;

/// The settings that say where a backend keeps the state, outermost first. None of them can hold a credential, as a
/// URL or a connection string can.
const LOCATION_SETTINGS: [&str; 10] = [
    "organization",
    "storage_account_name",
    "container_name",
    "bucket",
    "namespace",
    "schema_name",
    "prefix",
    "key",
    "path",
    "secret_suffix",
];

impl StateSource {
    /// `state` is what was read from this source. The other workspaces are only a hint, so a failure to list or read
    /// them is no error.
    pub async fn summary(
        &self,
        state: &State,
        workspace: &str,
        settings: &Settings,
        flavor: Flavor,
    ) -> BackendSummary {
        let looks_around = managed_objects(state) == 0 && settings.state.is_none();
        let (kind, location, mut others) = match self {
            Self::File(file) | Self::Encrypted(file) => {
                let others = looks_around.then(|| local_workspaces(&file.backend, settings));
                ("local".into(), file.name.clone(), others.unwrap_or_default())
            }
            Self::Remote { record, .. } => {
                let parts =
                    LOCATION_SETTINGS.iter().filter_map(|name| record.config[name].as_str());
                let location = parts.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("/");
                let mut names = Vec::new();
                // The http backend has no workspaces.
                if looks_around
                    && record.kind != "http"
                    && let Ok(tool) = settings.tool(flavor)
                {
                    names = list_workspaces(&tool, settings).await.unwrap_or_default();
                }
                let others = names.into_iter().map(|name| OtherWorkspace { name, objects: None });
                (record.kind.clone(), location, others.collect())
            }
        };
        others.retain(|it| it.name != workspace && it.objects != Some(0));
        others.sort_by_key(|it| std::cmp::Reverse(it.objects));
        let location = (!location.is_empty()).then_some(location);
        BackendSummary { kind, location, other_workspaces: others }
    }
}

/// It reads through a disk of its own, so that no other workspace's state is watched or recorded.
fn local_workspaces(backend: &LocalBackend, settings: &Settings) -> Vec<OtherWorkspace> {
    let disk = Disk::new(&settings.root);
    let named = disk.list(&backend.workspace_dir()).unwrap_or_default();
    let names = named.into_iter().map(|it| it.name).chain([DEFAULT_WORKSPACE.into()]);
    let count = |name: String| {
        let bytes = read_state_file(&disk, &backend.state_path(&name)).ok()?;
        let objects = State::parse(&name, &bytes).ok().as_ref().map(managed_objects);
        Some(OtherWorkspace { name, objects })
    };
    names.filter_map(count).collect()
}

fn managed_objects(state: &State) -> usize {
    state.objects.keys().filter(|it| it.instance.resource.mode == ResourceMode::Managed).count()
}
