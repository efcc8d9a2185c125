//! One source of plans, kept open: a workspace, a recording or a saved plan. It owns the providers and their answers.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use crate::plan::{Mode, Options, Plan, Progress};

pub struct Session {}

#[allow(unused_variables)]
impl Session {
    /// Loads what is not yet loaded, then plans. Calls may overlap, and dropping the future cancels it.
    pub async fn plan(&self, options: &Options, progress: &Arc<Progress>) -> Plan {
        todo!()
    }

    /// Known at once, without loading anything.
    pub fn describe(&self) -> Description {
        todo!()
    }

    /// When the oldest cloud reading in use was taken.
    pub fn read_at(&self) -> Option<SystemTime> {
        todo!()
    }

    /// Makes the next plan read configuration, variables, local state and local files again.
    pub fn reload(&self) {
        todo!()
    }

    /// Makes the next plan read everything again, the cloud and remote state too.
    pub fn refresh(&self) {
        todo!()
    }

    /// Resolves once a file that the last load read, or would now read, has changed and the saving has settled.
    /// Never, for a source that can't change. It is safe to drop and call again.
    pub async fn changed(&self) {
        todo!()
    }

    /// Ends the providers. Call it on every way out.
    pub async fn close(&self) {
        todo!()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// For a header: `shop/prod`, or a file's name.
    pub title: String,
    /// The Terraform workspace: `default`.
    pub workspace: String,
    pub kind: SourceKind,
    /// Where source files can be opened in an editor.
    pub directory: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    Workspace,
    Recording,
    /// It holds this one mode.
    SavedPlan(Mode),
}
