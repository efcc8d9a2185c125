//! What all the walks of one plan share.

use std::collections::HashMap;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::drafts::Drafting;
use super::ephemerals::Ephemerals;
use super::permits::Permits;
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
    pub graph: Arc<ConfigGraph>,
    pub stored: Arc<Stored>,
    /// For each resource that is replaced by creating first, the block that sets `create_before_destroy`.
    pub create_before_destroy: HashMap<NodeId, ResourcePath>,
    pub removals: HashMap<NodeId, Removal>,
    pub imports: HashMap<ResourcePath, Vec<Arc<Import>>>,
    /// One for each provider call that `-parallelism` allows at once.
    pub permits: Permits,
    pub(super) secrets: Tracker,
    /// Present in a plan that may make drafts, and in its drafts.
    pub drafting: Option<Arc<Drafting>>,
    pub is_draft: bool,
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
        if let Some(drafting) = &self.drafting
            && request.operation.is_read()
        {
            return Box::pin(drafting.read_once(to, about, request)).await;
        }
        let _permit = self.permits.for_call().await;
        to.call(about, request).await
    }

    /// A draft shares the stored objects, and so sees each read. It has permits of its own for the calls that read
    /// nothing, since slow reads hold all of the plan's.
    pub(super) fn for_draft(&self, services: Services) -> Self {
        Self {
            inputs: self.inputs.clone(),
            options: self.options.clone(),
            catalog: self.catalog.clone(),
            graph: self.graph.clone(),
            stored: self.stored.clone(),
            create_before_destroy: self.create_before_destroy.clone(),
            removals: self.removals.clone(),
            imports: self.imports.clone(),
            permits: Permits::new(self.options.parallelism, &services),
            secrets: self.secrets.for_draft(),
            drafting: self.drafting.clone(),
            is_draft: true,
            services,
        }
    }
}
