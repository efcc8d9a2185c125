//! All that comes before a walk: schemas, moves and the graph.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::context::{PlanContext, Services};
use super::drafts::Drafting;
use super::moves::Moves;
use super::permits::Permits;
use super::secrets::{Feeds, Tracker};
use super::{Inputs, Options, changes, imports, removals, targeting, warnings};
use crate::base::address::ProviderSource;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::Flavor;
use crate::planner::graph::{self, Catalog, ConfigGraph};
use crate::state::State;

/// What follows from the inputs and the schemas alone, and so is the same in every mode.
#[derive(Clone)]
pub struct Analysis {
    catalog: Catalog,
    graph: Arc<ConfigGraph>,
    /// Those that belong to no node.
    errors: Diagnostics,
    feeds: Arc<Feeds>,
}

impl Analysis {
    fn is_for(&self, catalog: &Catalog) -> bool {
        let is_known =
            |(source, schemas)| self.catalog.get(source).is_some_and(|it| Arc::ptr_eq(it, schemas));
        catalog.len() == self.catalog.len() && catalog.iter().all(is_known)
    }
}

/// Loads the schemas, applies the moves to the state and builds the graph. The error is one that leaves nothing to
/// plan, such as a cycle; all others go to `diagnostics`.
pub async fn context(
    inputs: &Arc<Inputs>,
    options: &Options,
    services: &Services,
    moves: &Moves<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<PlanContext, Diagnostic> {
    let (root, flavor) = (&inputs.config, inputs.host.flavor);
    diagnostics.extend(warnings::before_planning(options));
    let required: BTreeSet<&ProviderSource> = root
        .all()
        .into_iter()
        .flat_map(|it| it.module.providers.values())
        .map(|it| &it.source)
        .collect();
    let state = migrate_providers(&inputs.state, &required, flavor);
    let stored = moves.apply(&state, flavor, diagnostics);
    let stored_providers = || {
        stored
            .resources
            .iter()
            .filter_map(|(path, entries)| Some((path, &entries.first()?.object.provider)))
    };
    let of_orphans = stored_providers().filter(|(path, _)| root.resource(path).is_none());
    let sources: BTreeSet<_> =
        required.into_iter().chain(of_orphans.map(|(_, it)| &it.source)).collect();

    services.progress.enter("Starting providers", 0);
    let mut loading = Vec::new();
    for source in &sources {
        loading.push(services.providers.schemas(source));
    }
    let mut catalog = Catalog::new();
    for (source, schemas) in sources.into_iter().zip(futures::future::join_all(loading).await) {
        match schemas {
            Ok(schemas) => _ = catalog.insert(source.clone(), schemas),
            Err(error) => diagnostics.push(error),
        }
    }

    let Analysis { graph, errors, feeds, .. } = {
        // Held while it is worked out, so that plans that start together share it too.
        let mut last = inputs.analysis.lock();
        match last.as_ref().filter(|it| it.is_for(&catalog)) {
            Some(analysis) => analysis.clone(),
            None => {
                let (graph, errors) = graph::build(root, stored_providers(), &catalog, flavor)?;
                let feeds = Arc::new(Feeds::in_graph(inputs, &graph, &catalog));
                let (catalog, graph) = (catalog.clone(), Arc::new(graph));
                last.insert(Analysis { catalog, graph, errors, feeds }).clone()
            }
        }
    };
    diagnostics.extend(errors);
    let permits = Permits::new(options.parallelism, services);
    let earlier = services.progress.earlier_drift_if_drafting();
    let mut context = PlanContext {
        drafting: earlier.map(|it| Arc::new(Drafting::new(&graph, it, permits.clone()))),
        is_draft: false,
        secrets: Tracker::new(feeds),
        inputs: inputs.clone(),
        options: options.clone(),
        services: services.clone(),
        create_before_destroy: HashMap::new(),
        removals: removals::of(root, &graph, flavor),
        imports: imports::by_resource(root),
        permits,
        catalog,
        graph,
        stored: Arc::new(stored),
    };
    context.create_before_destroy = changes::create_before_destroy(&context);
    targeting::missed_moves(&context).map_or(Ok(context), Err)
}

/// OpenTofu reads a stored `registry.terraform.io` provider as the one of the same name in its own registry, unless
/// the configuration requires it from Terraform's.
fn migrate_providers(
    state: &Arc<State>,
    required: &BTreeSet<&ProviderSource>,
    flavor: Flavor,
) -> Arc<State> {
    let mut state = state.clone();
    if flavor == Flavor::OpenTofu {
        for object in Arc::make_mut(&mut state).objects.values_mut() {
            let source = &object.provider.source;
            if *source.host == *Flavor::Terraform.registry() && !required.contains(source) {
                Arc::make_mut(object).provider.source.host = flavor.registry().into();
            }
        }
    }
    state
}
