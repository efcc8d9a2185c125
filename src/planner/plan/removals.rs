//! `removed` blocks: which resources they name, and whether those are deleted or only forgotten.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::Arc;

use crate::base::address::ResourcePath;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::Flavor;
use crate::base::source::Span;
use crate::lang::config::{Config, Removed};
use crate::planner::graph::{ConfigGraph, NodeId, NodeKind};

#[derive(Clone)]
pub struct Removal {
    pub forgets: bool,
    pub header: Span,
}

pub fn of(root: &Arc<Config>, graph: &ConfigGraph, flavor: Flavor) -> HashMap<NodeId, Removal> {
    let mut removals = HashMap::new();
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
            let module = block.module_from(&config.path);
            let forgets = block.destroy.map_or(flavor == Flavor::OpenTofu, |destroy| !destroy);
            let named: Vec<NodeId> = match &block.resource {
                Some(it) => {
                    graph.find(&module, NodeKind::Resource(it.clone())).into_iter().collect()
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

/// What a `removed` block names must be gone from the configuration.
pub fn still_declared(root: &Arc<Config>, flavor: Flavor) -> Diagnostics {
    let error_of = |config: &Config, block: &Removed| {
        let module = block.module_from(&config.path);
        let (what, header) = if let Some(resource) = block.resource.clone() {
            ("resource", &root.resource(&ResourcePath { module, resource })?.header)
        } else {
            let (caller, name) = module.split_last()?;
            ("module", &root.descendant(&caller)?.module.calls.get(name)?.header)
        };
        let detail =
            format!("{header} declares a {what} that the block at {} removes.", block.header);
        let (summary, blamed) = match flavor {
            Flavor::Terraform => (format!("Removed {what} still exists"), header),
            Flavor::OpenTofu => (format!("Removed {what} block still exists"), &block.header),
        };
        Some(Diagnostic::error(summary, detail).at(blamed).hint("Delete one of the two blocks."))
    };
    let blocks = root
        .all()
        .into_iter()
        .flat_map(|config| config.module.removals.iter().map(move |it| (config, it)));
    blocks.filter_map(|(config, block)| error_of(config, block)).collect()
}
