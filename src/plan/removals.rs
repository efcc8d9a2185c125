//! `removed` blocks: which resources they name, and whether those are deleted or only forgotten.

use std::collections::HashMap;
use std::sync::Arc;

use crate::address::ModulePath;
use crate::config::Config;
use crate::graph::{Graph, NodeId};
use crate::host::Flavor;
use crate::source::Span;

#[derive(Clone)]
pub struct Removal {
    pub forgets: bool,
    pub header: Span,
}

pub fn of(root: &Arc<Config>, graph: &Graph, flavor: Flavor) -> HashMap<NodeId, Removal> {
    let mut removals = HashMap::new();
    for config in root.all() {
        for block in &config.module.removals {
            let module: ModulePath =
                config.path.names().iter().chain(block.module.names()).cloned().collect();
            let forgets = block.destroy.map_or(flavor == Flavor::OpenTofu, |destroy| !destroy);
            for &id in graph.order() {
                let is_named =
                    graph.node(id).key.resource().is_some_and(|path| match &block.resource {
                        Some(resource) => path.module == module && path.resource == *resource,
                        None => module.contains(&path.module),
                    });
                if is_named {
                    removals.entry(id).or_insert(Removal { forgets, header: block.header.clone() });
                }
            }
        }
    }
    removals
}
