//! `removed` blocks: which resources they name, and whether those are deleted or only forgotten.

use std::collections::HashMap;
use std::sync::Arc;

use crate::address::{ModulePath, ResourcePath};
use crate::config::{Config, Removed};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::graph::{Graph, NodeId};
use crate::host::Flavor;
use crate::source::Span;

#[derive(Clone)]
pub struct Removal {
    pub forgets: bool,
    pub header: Span,
}

pub fn of(
    root: &Arc<Config>,
    graph: &Graph,
    flavor: Flavor,
    diagnostics: &mut Diagnostics,
) -> HashMap<NodeId, Removal> {
    let mut removals = HashMap::new();
    for config in root.all() {
        for block in &config.module.removals {
            let module: ModulePath =
                config.path.names().iter().chain(block.module.names()).cloned().collect();
            if let Some((what, name, header)) = still_declared(root, &module, block) {
                let detail = format!("The block at {} says that {name} is gone.", block.header);
                let error = Diagnostic::error(format!("Removed {what} still exists"), detail);
                diagnostics.push(error.hint("Delete one of the two blocks.").at(header));
                continue;
            }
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

fn still_declared<'a>(
    root: &'a Arc<Config>,
    module: &ModulePath,
    block: &Removed,
) -> Option<(&'static str, String, &'a Span)> {
    if let Some(resource) = block.resource.clone() {
        let path = ResourcePath { module: module.clone(), resource };
        return Some(("resource", path.to_string(), &root.resource(&path)?.header));
    }
    let (caller, name) = module.split_last()?;
    Some(("module", module.to_string(), &root.descendant(&caller)?.module.calls.get(name)?.header))
}
