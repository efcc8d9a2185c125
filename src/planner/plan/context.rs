//! What all the walks of one plan share.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::ephemerals::Ephemerals;
use super::removals::Removal;
use super::secrets::Tracker;
use super::stored::Stored;
use super::{Inputs, Options, Progress};
use crate::base::address::{ObjectAddress, ResourcePath};
use crate::lang::config::Import;
use crate::planner::graph::{Catalog, ConfigGraph, NodeId};
use crate::provider::{CallResult, Handle, Providers, Request};

pub struct PlanContext {
    pub inputs: Arc<Inputs>,
    pub options: Options,
    pub services: Services,
    pub catalog: Catalog,
    pub graph: ConfigGraph,
    pub stored: Stored,
    /// For each resource that is replaced by creating first, the block that sets `create_before_destroy`.
    pub create_before_destroy: HashMap<NodeId, ResourcePath>,
    pub removals: HashMap<NodeId, Removal>,
    pub imports: HashMap<ResourcePath, Vec<Arc<Import>>>,
    /// One for each provider call that `-parallelism` allows at once.
    pub permits: Arc<Semaphore>,
    pub(super) secrets: Tracker,
}

/// A plan's ties to the outside: whom it calls, whom it tells, and who can stop it.
#[derive(Clone)]
pub struct Services {
    pub providers: Arc<Providers>,
    pub progress: Arc<Progress>,
    pub ephemerals: Arc<Ephemerals>,
    pub cancel: CancellationToken,
}

impl PlanContext {
    /// Calls a provider within the limit of `-parallelism`.
    pub async fn call(
        &self,
        to: &Handle,
        about: Option<&ObjectAddress>,
        request: Request,
    ) -> CallResult {
        let _permit = self.permits.acquire().await;
        to.call(about, request).await
    }
}
