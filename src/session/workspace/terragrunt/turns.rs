//! Keeps runs of Terragrunt apart where they would get in each other's way.
//!
//! To read the outputs of a dependency that has no `remote_state` block, Terragrunt writes that unit's copy again and runs
//! the tool there. Two processes that do so at once can find the copy half written.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use tokio::sync::{Mutex, MutexGuard};

use crate::base::host::read_bounded;
use crate::base::limits;

/// The default lets all run at once.
#[derive(Clone, Default)]
pub struct Turns(Option<Arc<Mutex<()>>>);

impl Turns {
    /// One at a time, unless each unit has a `remote_state` block in an `.hcl` file in its directory or above it. It
    /// goes by the text, since asking Terragrunt is already a run.
    pub fn among(units: &[&Path]) -> Self {
        let directories: BTreeSet<_> = units.iter().flat_map(|it| it.ancestors()).collect();
        let with_block: Vec<_> =
            directories.into_iter().filter(|it| has_remote_state(it)).collect();
        let are_apart = units.iter().all(|unit| with_block.iter().any(|it| unit.starts_with(it)));
        Self((!are_apart).then(Arc::default))
    }

    pub(super) async fn take(&self) -> Option<MutexGuard<'_, ()>> {
        Some(self.0.as_ref()?.lock().await)
    }
}

fn has_remote_state(directory: &Path) -> bool {
    let files = std::fs::read_dir(directory).into_iter().flatten().flatten().map(|it| it.path());
    files.filter(|it| it.extension().is_some_and(|it| it == "hcl") && it.is_file()).any(|file| {
        let bytes = read_bounded(&file, limits::FILE_BYTES).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let starts_block =
            |line: &str| line.trim_start_matches('\u{feff}').starts_with("remote_state");
        text.lines().any(starts_block) && !text.contains("disable_dependency_optimization")
    })
}
