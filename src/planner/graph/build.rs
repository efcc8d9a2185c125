//! Makes a node of every block, and of every resource that only the state has, and joins them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use petgraph::graph::DiGraph;

use super::providers::{function_provider, source_of};
use super::references::{deprecation, resolve};
use super::{
    Binding, Catalog, ConfigGraph, Edge, Graph, Link, Node, NodeConfig, NodeId, NodeKey, NodeKind,
    order,
};
use crate::base::address::{
    ModulePath, Name, ProviderAddress, Resource, ResourceMode, ResourcePath,
};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::Flavor;
use crate::base::source::Span;
use crate::base::text::Quoted;
use crate::lang::config::{Condition, Config, Import, ImportBy, ResourceBlock};
use crate::lang::eval::{Constants, Reference, Referent, Uses, decode, suggest};
use crate::lang::syntax::Expr;

/// Builds the graph. `stored` gives the provider that the state names for each of its resources.
///
/// It fails only on a cycle. An error in a block is kept in that node's [`NodeConfig::errors`], and the diagnostics
/// that are returned belong to no node.
pub fn build<'a>(
    root: &Arc<Config>,
    stored: impl IntoIterator<Item = (&'a ResourcePath, &'a ProviderAddress)>,
    catalog: &Catalog,
    flavor: Flavor,
) -> Result<(ConfigGraph, Diagnostics), Diagnostic> {
    let mut builder = Builder {
        root,
        catalog,
        flavor,
        nodes: DiGraph::new(),
        ids: HashMap::new(),
        node_configs: Vec::new(),
        needs: Vec::new(),
        diagnostics: Vec::new(),
        function_calls: Vec::new(),
        dormant_errors: HashMap::new(),
    };
    for config in root.all() {
        builder.module(config);
    }
    for import in &root.module.imports {
        builder.import(import);
    }
    for (path, provider) in stored {
        if root.resource(path).is_none() {
            builder.orphan(path, provider);
        }
    }
    builder.link_function_providers();
    let Builder { mut nodes, ids, mut node_configs, needs, diagnostics, dormant_errors, .. } =
        builder;
    for (id, needs) in nodes.node_indices().zip(needs) {
        for (needed, edge) in needs {
            nodes.add_edge(needed, id, edge);
        }
    }
    node_configs.iter_mut().for_each(|it| it.links.shrink_to_fit());
    node_configs.shrink_to_fit();
    nodes.shrink_to_fit();
    let order = order::sort(&nodes)?;
    Ok((
        ConfigGraph {
            graph: Arc::new(Graph { edges: nodes, order }),
            ids,
            node_configs,
            dormant_errors,
        },
        diagnostics,
    ))
}

struct Builder<'a> {
    root: &'a Arc<Config>,
    catalog: &'a Catalog,
    flavor: Flavor,
    nodes: DiGraph<Node, Edge>,
    ids: HashMap<NodeKey, NodeId>,
    node_configs: Vec<NodeConfig>,
    needs: Vec<BTreeMap<NodeId, Edge>>,
    diagnostics: Diagnostics,
    /// Under OpenTofu, each node that calls a provider's function, with that provider.
    function_calls: Vec<(NodeId, ProviderAddress)>,
    dormant_errors: HashMap<ModulePath, Diagnostics>,
}

/// The node and the module that a reference is written in.
#[derive(Clone, Copy)]
struct Origin<'a> {
    id: NodeId,
    config: &'a Config,
    check: Option<&'a Name>,
    may_name_itself: bool,
}

impl<'a> Origin<'a> {
    fn new(id: NodeId, config: &'a Config) -> Self {
        Self { id, config, check: None, may_name_itself: false }
    }
}

impl Builder<'_> {
    /// The node of this key, made on first mention and placed inside its module's call.
    fn node(&mut self, module: &ModulePath, kind: NodeKind) -> NodeId {
        let key = NodeKey { module: module.clone(), kind };
        if let Some(&id) = self.ids.get(&key) {
            return id;
        }
        let id = self.nodes.add_node(Node { key: key.clone(), span: None });
        let config = self.root.descendant(module).cloned();
        let is_declared = config.is_some();
        self.ids.insert(key, id);
        self.node_configs.push(NodeConfig { config, ..NodeConfig::default() });
        self.needs.push(BTreeMap::new());
        if let Some((caller, name)) = module.split_last() {
            let call = self.node(&caller, NodeKind::ModuleCall(name.clone()));
            self.node_configs[id.index()].call = Some(call);
            self.need(id, call, Edge::Structure);
            if is_declared {
                let end = self.node(&caller, NodeKind::ModuleEnd(name.clone()));
                self.need(end, id, Edge::Structure);
            }
        }
        id
    }

    fn block<'c>(&mut self, config: &'c Config, kind: NodeKind, span: &Span) -> Origin<'c> {
        let id = self.node(&config.path, kind);
        self.nodes[id].span = Some(span.clone());
        Origin::new(id, config)
    }

    fn need(&mut self, id: NodeId, needed: NodeId, edge: Edge) {
        let known = self.needs[id.index()].entry(needed).or_insert(edge);
        *known = edge.min(*known);
    }

    fn add_error(&mut self, id: NodeId, error: Diagnostic) {
        self.node_configs[id.index()].errors.push(error);
    }

    fn module(&mut self, config: &Config) {
        let module = &config.module;
        for (name, variable) in &module.variables {
            let at = self.block(config, NodeKind::Variable(name.clone()), &variable.header);
            self.exprs(Origin { may_name_itself: true, ..at }, exprs_of(&variable.validations));
        }
        for (name, local) in &module.locals {
            let at = self.block(config, NodeKind::Local(name.clone()), &local.span);
            self.exprs(at, [&local.expr]);
        }
        for (name, output) in &module.outputs {
            let at = self.block(config, NodeKind::Output(name.clone()), &output.header);
            self.exprs(at, exprs_of(&output.preconditions).chain([&output.value]));
            self.depends_on(at, &output.depends_on);
        }
        for (name, check) in &module.checks {
            let at = self.block(config, NodeKind::Check(name.clone()), &check.header);
            self.exprs(Origin { check: Some(name), ..at }, exprs_of(&check.asserts));
            if let Some(data) = &check.data {
                let data = self.node(&config.path, NodeKind::Resource(data.clone()));
                self.need(at.id, data, Edge::Reference);
            }
        }
        for (name, call) in &module.calls {
            let at = self.block(config, NodeKind::ModuleCall(name.clone()), &call.header);
            let keys = call.providers.values().filter_map(|it| it.value.key.as_ref());
            self.exprs(at, keys.chain(call.repetition.expr()));
            self.depends_on(at, &call.depends_on);
            let end = self.block(config, NodeKind::ModuleEnd(name.clone()), &call.header);
            self.need(end.id, at.id, Edge::Structure);
            for (variable, argument) in &call.arguments {
                let id = self.node(&config.path.child(name), NodeKind::Variable(variable.clone()));
                self.exprs(Origin::new(id, config), [&argument.expr]);
            }
        }
        for block in module.resources.values() {
            self.resource(config, block);
        }
        self.actions(config);
    }

    fn resource(&mut self, config: &Config, block: &ResourceBlock) {
        let at = self.block(config, NodeKind::Resource(block.resource.clone()), &block.header);
        let at = Origin { check: block.check.as_ref(), ..at };
        let path = ResourcePath { module: config.path.clone(), resource: block.resource.clone() };
        let binding = Binding::of_block(self.root, &path, &block.provider);
        self.bind(at.id, &block.resource, binding, Some(&block.header));
        self.provider_meta(at, &block.provider.name.local);

        let lifecycle = &block.lifecycle;
        let conditions =
            exprs_of(&lifecycle.preconditions).chain(exprs_of(&lifecycle.postconditions));
        self.exprs(at, conditions.chain(&block.provider.key).chain(block.repetition.expr()));
        self.triggers(at, &lifecycle.replace_triggered_by);
        let mut uses = Uses::new(self.flavor);
        uses.add_body(
            &block.body,
            self.node_configs[at.id.index()].schema.as_ref().map(|it| &it.block),
        );
        let itself = Referent::Resource(block.resource.clone());
        let to_itself = uses.references.iter().find(|it| it.referent == itself);
        self.node_configs[at.id.index()].self_reference = to_itself.map(|it| it.span.clone());
        self.uses(Origin { may_name_itself: true, ..at }, uses);
        self.depends_on(at, &block.depends_on);

        let mut uses = Uses::new(self.flavor);
        for body in block.provisioning_bodies() {
            uses.add_body(body, None);
        }
        // Only a provisioner evaluates the shared connection (case `lang-unused-connection`).
        for attribute in block.connection.iter().flat_map(|it| it.loose_content().attributes) {
            uses.optional_arguments.push(attribute.expr.span.clone());
        }
        for condition in lifecycle.action_triggers.iter().filter_map(|it| it.condition.as_ref()) {
            uses.add_expr(condition);
        }
        self.uses(Origin { may_name_itself: true, ..at }, uses);
    }

    /// Adds the edges of `replace_triggered_by`. A wrong entry is reported only when an instance is planned (case
    /// `err-trigger-undeclared`).
    fn triggers(&mut self, at: Origin<'_>, entries: &[Expr]) {
        let mut uses = Uses::new(self.flavor);
        for expr in entries {
            uses.add_expr(expr);
        }
        for mut reference in uses.references {
            if matches!(&reference.referent, Referent::Resource(it) if at.config.module.resources.contains_key(it))
            {
                reference.rest.0.clear();
                self.link(at, reference, Edge::Reference);
            }
        }
    }

    fn orphan(&mut self, path: &ResourcePath, stored: &ProviderAddress) {
        let id = self.node(&path.module, NodeKind::Resource(path.resource.clone()));
        // A data source is dropped without asking its provider.
        if path.resource.mode == ResourceMode::Managed {
            self.bind(id, &path.resource, Binding::of_stored(self.root, path, stored), None);
        } else {
            let schemas = self.catalog.get(&stored.source);
            self.node_configs[id.index()].schema =
                schemas.and_then(|it| it.resource(path.resource.mode, &path.resource.type_name));
        }
    }

    fn bind(
        &mut self,
        id: NodeId,
        resource: &Resource,
        binding: Result<Binding, Diagnostic>,
        header: Option<&Span>,
    ) {
        let binding = match binding {
            Ok(binding) => binding,
            Err(error) => return self.add_error(id, error),
        };
        let provider = self.provider(&binding.address);
        self.need(id, provider, Edge::Provider);
        if let Some(schemas) = self.catalog.get(&binding.address.source) {
            let Resource { mode, type_name, .. } = resource;
            self.node_configs[id.index()].schema = schemas.resource(*mode, type_name);
            if self.node_configs[id.index()].schema.is_none() {
                let what = match mode {
                    ResourceMode::Managed => "resource type",
                    ResourceMode::Data => "data source",
                    ResourceMode::Ephemeral => "ephemeral resource",
                };
                let source = &binding.address.source;
                let detail = format!("The provider {source} has no {what} {}.", Quoted(type_name));
                let mut error = Diagnostic::error(format!("Invalid {what}"), detail)
                    .hint("Check the name, and the provider's version.");
                error.span = header.cloned();
                self.add_error(id, suggest(error, type_name, schemas.resource_types(*mode)));
            }
        }
        self.node_configs[id.index()].provider = Some(binding);
    }

    /// Only providers that something uses get a node, so the others are never configured.
    fn provider(&mut self, address: &ProviderAddress) -> NodeId {
        let count = self.node_configs.len();
        let id = self.node(&address.module, NodeKind::provider(address));
        if id.index() < count {
            return id;
        }
        let schema = self.catalog.get(&address.source).map(|it| it.provider());
        let root = self.root;
        if let (Some(block), Some(config)) =
            (Binding::block(root, address), root.descendant(&address.module))
        {
            self.nodes[id].span = Some(block.header.clone());
            let mut uses = Uses::new(self.flavor);
            uses.add_body(&block.body, schema.as_ref().map(|it| &it.block));
            if let Some(expr) = &block.for_each {
                uses.add_expr(expr);
            }
            self.uses(Origin::new(id, config), uses);
        }
        self.node_configs[id.index()].schema = schema;
        id
    }

    fn provider_meta(&mut self, at: Origin<'_>, local: &Name) {
        let schemas = source_of(at.config, local).and_then(|it| self.catalog.get(it));
        let (Some(body), Some(schemas)) = (at.config.module.provider_metas.get(local), schemas)
        else {
            return;
        };
        let node_config = &mut self.node_configs[at.id.index()];
        match schemas.provider_meta().map(|schema| decode(body, &schema.block, &Constants)) {
            Some(Ok(meta)) => node_config.meta = Some(meta),
            Some(Err(errors)) => node_config.errors.extend(errors),
            None => {
                let detail = format!("The provider {} takes no provider_meta.", Quoted(local));
                node_config
                    .errors
                    .push(Diagnostic::error("Invalid provider_meta", detail).at(&body.span));
            }
        }
    }

    fn import(&mut self, import: &Import) {
        if self.root.resource(&import.resource).is_none() {
            return;
        }
        let ResourcePath { module, resource } = &import.resource;
        let id = self.node(module, NodeKind::Resource(resource.clone()));
        let (ImportBy::Id(by) | ImportBy::Identity(by)) = &import.by;
        let exprs = import.keys.iter().flatten().chain(&import.for_each).chain([by]);
        self.exprs(Origin::new(id, self.root), exprs);
    }

    /// Actions never run, so they order nothing; their references are only checked.
    fn actions(&mut self, config: &Config) {
        for action in &config.module.actions {
            let schemas =
                source_of(config, &action.provider.name.local).and_then(|it| self.catalog.get(it));
            let schema = schemas.and_then(|it| it.action(&action.type_name));
            if schemas.is_some() && schema.is_none() {
                let detail = format!("The provider has no action {}.", Quoted(&action.type_name));
                self.diagnostics
                    .push(Diagnostic::error("Invalid action type", detail).at(&action.header));
            }
            let mut uses = Uses::new(self.flavor);
            if let Some(expr) = action.repetition.expr() {
                uses.add_expr(expr);
            }
            if let Some(body) = &action.config {
                uses.add_body(body, schema.as_ref().map(|it| &it.block));
            }
            let errors = uses.references.iter().filter_map(|reference| {
                Some(resolve(config, self.catalog, None, reference).err()?.at(&reference.span))
            });
            self.diagnostics.extend(errors.chain(uses.diagnostics.iter().cloned()));
        }
    }

    fn exprs<'e>(&mut self, at: Origin<'_>, exprs: impl IntoIterator<Item = &'e Expr>) {
        let mut uses = Uses::new(self.flavor);
        for expr in exprs {
            uses.add_expr(expr);
        }
        self.uses(at, uses);
    }

    fn uses(&mut self, at: Origin<'_>, uses: Uses) {
        self.node_configs[at.id.index()].errors.extend(uses.diagnostics);
        for reference in uses.references {
            self.link(at, reference, Edge::Reference);
        }
        let is_optional = |span: &Span| uses.optional_arguments.iter().any(|it| it.contains(span));
        let errors = &mut self.node_configs[at.id.index()].errors;
        for error in errors.extract_if(.., |it| it.span.as_ref().is_some_and(is_optional)) {
            self.dormant_errors.entry(at.config.path.clone()).or_default().push(error);
        }
        if self.flavor == Flavor::OpenTofu {
            for provider in uses.providers {
                match function_provider(at.config, &provider.value) {
                    Ok(name) => {
                        let binding = Binding::of_function(self.root, at.config, &name);
                        self.function_calls.extend(binding.map(|it| (at.id, it.address)));
                    }
                    Err(error) => self.add_error(at.id, error.at(&provider.span)),
                }
            }
        }
    }

    /// OpenTofu calls a function on the configured provider, so the caller waits for that. A provider that has no
    /// block is configured only if a resource uses it, which is why this comes last (case `tofu-provider-functions`).
    fn link_function_providers(&mut self) {
        while let Some((caller, address)) = self.function_calls.pop() {
            let key =
                NodeKey { module: address.module.clone(), kind: NodeKind::provider(&address) };
            if self.ids.contains_key(&key) || Binding::block(self.root, &address).is_some() {
                let provider = self.provider(&address);
                self.needs[caller.index()].entry(provider).or_insert(Edge::Reference);
            }
        }
    }

    fn depends_on(&mut self, at: Origin<'_>, references: &[Reference]) {
        for reference in references {
            // `depends_on` waits for the whole resource, so an instance key in it is not checked.
            let mut whole = reference.clone();
            if matches!(whole.referent, Referent::Resource(_)) {
                whole.rest.0.clear();
            }
            self.link(Origin { may_name_itself: true, ..at }, whole, Edge::DependsOn);
        }
    }

    fn link(&mut self, at: Origin<'_>, reference: Reference, edge: Edge) {
        let target = match resolve(at.config, self.catalog, at.check, &reference) {
            Ok(Some(key)) => self.node(&key.module, key.kind),
            Ok(None) => return,
            Err(error) => {
                // A wrong attribute of a declared resource is a dependency all the same (case `err-dynamic-cycle`).
                if let Referent::Resource(resource) = &reference.referent
                    && at.config.module.resources.contains_key(resource)
                {
                    let target = self.node(&at.config.path, NodeKind::Resource(resource.clone()));
                    if target != at.id {
                        self.need(at.id, target, edge);
                    }
                }
                return self.add_error(at.id, error.at(&reference.span));
            }
        };
        self.diagnostics.extend(deprecation(self.root, &self.nodes[target].key, &reference));
        if target != at.id {
            self.need(at.id, target, edge);
            self.node_configs[at.id.index()].links.push(Link { target, edge, reference });
        } else if !at.may_name_itself {
            let summary = match reference.referent {
                Referent::Local(_) => "Self-referencing local value",
                _ => "Self-referential block",
            };
            let detail = format!("{} may not refer to itself.", reference.referent);
            self.add_error(at.id, Diagnostic::error(summary, detail).at(&reference.span));
        }
    }
}

fn exprs_of(conditions: &[Condition]) -> impl Iterator<Item = &Expr> {
    conditions.iter().flat_map(|it| [&it.condition, &it.error_message])
}
