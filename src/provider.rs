//! Asks providers questions and remembers their answers. There is no question that changes anything.

mod plugin;
mod question;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;

pub use plugin::{Installation, Locked, Plugins};
pub use question::{Answer, ImportKey, Listed, Object, Query, Question};

use crate::address::{InstanceAddress, Name, ObjectAddress, ProviderAddress, ProviderSource};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::schema::Schemas;
use crate::value::Value;

/// One running provider: a plugin process, the built-in one, or a test's.
#[async_trait]
pub trait Provider: Send + Sync {
    /// Called at most once, and before any question that needs settings.
    async fn configure(&self, settings: &Value) -> Diagnostics;
    /// Failures, a dead process included, are diagnostics in the answer.
    async fn ask(&self, question: &Question) -> Answer;
    async fn stop(&self);
}

/// Where providers come from.
#[async_trait]
pub trait Launcher: Send + Sync {
    async fn schemas(&self, source: &ProviderSource) -> Result<Arc<dyn Schemas>, Diagnostic>;
    /// A provider that is not yet configured.
    async fn launch(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic>;
}

/// Gives `terraform_remote_state` the state that its arguments name.
#[async_trait]
pub trait RemoteStates: Send + Sync {
    /// `None` if the workspace has no state.
    async fn read(
        &self,
        backend: &str,
        config: &Value,
        workspace: &str,
    ) -> Result<Option<crate::state::State>, Diagnostic>;
}

/// Every provider of a session, behind remembered answers. The planner talks to nothing else.
pub struct Providers {}

/// A provider to put questions to. Clones are cheap.
#[derive(Clone)]
pub struct Handle {}

#[derive(Clone, Debug)]
pub struct Reply {
    pub answer: Arc<Answer>,
    /// How long the provider took when it was really asked.
    pub took: Duration,
    pub remembered: bool,
}

#[allow(unused_variables)]
impl Providers {
    /// The built-in provider is always there; `launcher` gives the others.
    pub fn new(launcher: Arc<dyn Launcher>, remote_states: Arc<dyn RemoteStates>) -> Arc<Self> {
        todo!()
    }

    pub async fn schemas(
        self: &Arc<Self>,
        source: &ProviderSource,
    ) -> Result<Arc<dyn Schemas>, Diagnostic> {
        todo!()
    }

    /// For validation and functions. It starts no process until a question has no remembered answer.
    pub fn unconfigured(self: &Arc<Self>, source: &ProviderSource) -> Handle {
        todo!()
    }

    /// Validates the settings and configures a provider with them, unless the same ones are already in force at
    /// this address. Other settings than last time lose the address its answers. Marks on `settings` are stripped
    /// here; the ephemeral ones say what must not be kept. With errors, there is no handle.
    pub async fn configure(
        self: &Arc<Self>,
        address: &ProviderAddress,
        settings: Value,
    ) -> (Option<Handle>, Diagnostics) {
        todo!()
    }

    /// Gets these providers ready in the background. Faults are reported when a provider is needed.
    pub fn start_early(self: &Arc<Self>, sources: impl IntoIterator<Item = ProviderSource>) {
        todo!()
    }

    /// Makes the next plan read everything again.
    pub fn forget_readings(&self) {
        todo!()
    }

    /// Makes the next plan read again what is on this machine.
    pub fn forget_local_readings(&self) {
        todo!()
    }

    /// When the oldest cloud reading was taken.
    pub fn oldest_reading(&self) -> Option<SystemTime> {
        todo!()
    }

    /// The answers so far, and the schemas that were looked up.
    pub fn snapshot(&self) -> Snapshot {
        todo!()
    }

    /// Providers that answer from a snapshot and can start nothing.
    pub fn replay(snapshot: Snapshot) -> Result<Arc<Self>, Diagnostic> {
        todo!()
    }

    /// Ends every process and removes their sockets.
    pub async fn stop(&self) {
        todo!()
    }
}

#[allow(unused_variables)]
impl Handle {
    /// `about` is the object concerned; answers are never shared between two. Validation and functions, which
    /// depend on their arguments alone, pass `None`. Marks in the question are stripped here, and the ephemeral
    /// ones, like write-only attributes, say what must not be kept.
    pub async fn ask(&self, about: Option<&ObjectAddress>, question: Question) -> Reply {
        todo!()
    }
}

#[allow(dead_code)]
type Unused = (InstanceAddress, Name);

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Snapshot {}

/// Whether this is a replay's error for a question that its recording can't answer.
pub fn is_not_recorded(diagnostic: &Diagnostic) -> bool {
    diagnostic.summary == "Not recorded"
}
