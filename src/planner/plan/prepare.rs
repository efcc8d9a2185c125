//! All that comes before a walk: schemas, moves and the graph.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tokio::sync::Semaphore;

use super::moves::Moves;
use super::walk::Job;
use super::{Inputs, Options, Progress, changes, imports, removals, selection};
use crate::base::address::ProviderSource;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::Flavor;
use crate::planner::graph::{self, Catalog};
use crate::provider::Providers;
use crate::state::State;

/// Errors that leave something to plan go to `diagnostics`.
pub async fn job(
    inputs: &Arc<Inputs>,
    providers: &Arc<Providers>,
    options: &Options,
    progress: &Arc<Progress>,
    moves: &Moves<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Job, Diagnostic> {
    let (root, flavor) = (&inputs.config, inputs.host.flavor);
    let required: BTreeSet<&ProviderSource> = root
        .all()
        .into_iter()
        .flat_map(|it| it.module.providers.values())
        .map(|it| &it.source)
        .collect();
    let state = rehomed(&inputs.state, &required, flavor);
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

    progress.enter("Starting providers", 0);
    let mut loading = Vec::new();
    for source in &sources {
        loading.push(providers.schemas(source));
    }
    let mut catalog = Catalog::new();
    for (source, schemas) in sources.into_iter().zip(futures::future::join_all(loading).await) {
        match schemas {
            Ok(schemas) => drop(catalog.insert(source.clone(), schemas)),
            Err(error) => diagnostics.push(error),
        }
    }

    let (blueprint, faults) = graph::build(root, stored_providers(), &catalog, flavor)?;
    diagnostics.extend(faults);
    let mut job = Job {
        inputs: inputs.clone(),
        providers: providers.clone(),
        options: options.clone(),
        progress: progress.clone(),
        create_first: HashMap::new(),
        removals: removals::of(root, &blueprint, flavor),
        imports: imports::by_resource(root),
        permits: Semaphore::new(options.parallelism.get().min(Semaphore::MAX_PERMITS)),
        catalog,
        blueprint,
        stored,
    };
    job.create_first = changes::create_first(&job);
    selection::missed_moves(&job).map_or(Ok(job), Err)
}

/// OpenTofu takes a provider that Terraform stored for its own registry's, unless the configuration names it so.
fn rehomed(state: &Arc<State>, required: &BTreeSet<&ProviderSource>, flavor: Flavor) -> Arc<State> {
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
