//! `removed` blocks: which resources they name, and whether those are deleted or only forgotten.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::Arc;

use crate::address::ModulePath;
use crate::config::Config;
use crate::graph::{Blueprint, NodeId, NodeKind};
use crate::host::Flavor;
use crate::source::Span;

#[derive(Clone)]
pub struct Removal {
    pub forgets: bool,
    pub header: Span,
}

pub fn of(root: &Arc<Config>, blueprint: &Blueprint, flavor: Flavor) -> HashMap<NodeId, Removal> {
    let (graph, mut removals) = (&blueprint.graph, HashMap::new());
    // In this order, all that is inside a module follows it directly.
    let by_module = LazyCell::new(|| {
        let nodes = graph.order().iter().map(|&id| (&graph.node(id).key, id));
        let resources = nodes.filter(|(key, _)| matches!(key.kind, NodeKind::Resource(_)));
        let mut resources: Vec<_> = resources.map(|(key, id)| (&key.module, id)).collect();
        resources.sort();
        resources
    });
    for config in root.all() {
        for block in &config.module.removals {
            let module: ModulePath =
                config.path.names().iter().chain(block.module.names()).cloned().collect();
            let forgets = block.destroy.map_or(flavor == Flavor::OpenTofu, |destroy| !destroy);
            let named: Vec<NodeId> = match &block.resource {
                Some(it) => {
                    blueprint.find(&module, NodeKind::Resource(it.clone())).into_iter().collect()
                }
                None => {
                    let later = &by_module[by_module.partition_point(|it| *it.0 < module)..];
                    later.iter().take_while(|it| module.contains(it.0)).map(|it| it.1).collect()
                }
            };
            for id in named {
                removals.entry(id).or_insert(Removal { forgets, header: block.header.clone() });
            }
        }
    }
    removals
}
