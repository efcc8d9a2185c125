//! Finds what feeds a sensitive or write-only argument, by going back from it through the configuration.
//!
//! It follows the part that is used: `password = local.login.password` leads to that member of the local, and to the
//! variable that the member is set from. Conditions and keys only choose a value, so they are not followed.

mod expr;
mod parts;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use self::expr::{Reach, Search};
use self::parts::Parts;
use crate::base::address::{ModulePath, Name, Resource, ResourceMode};
use crate::base::schema::Schema;
use crate::base::source::{SourceFile, Span};
use crate::base::value::Value;
use crate::lang::config::{Config, ProviderBlock, Repetition, ResourceBlock};
use crate::lang::eval::ResultCache;
use crate::lang::syntax::{Expr, parse_file};
use crate::planner::graph::{NodeKey, NodeKind};
use crate::planner::plan::Inputs;

#[derive(Default)]
pub struct Feeds {
    /// The parts of variables, locals, outputs and data sources.
    parts: HashMap<NodeKey, Parts>,
    /// The literal text in configuration files.
    literals: HashSet<Span>,
    /// The files that set root variables, whatever their extension.
    variable_files: HashSet<String>,
    /// The last large value of each node, before and after it was marked, for the other instances of its module.
    last_marked: Mutex<HashMap<NodeKey, (Value, Value)>>,
}

/// A block whose schema is wanted.
pub enum Described<'a> {
    Resource(&'a Config, &'a ResourceBlock),
    Provider(&'a Config, &'a ProviderBlock),
}

impl Feeds {
    pub(in crate::planner::plan) fn of(
        inputs: &Inputs,
        schema_of: &dyn Fn(Described<'_>) -> Option<Arc<Schema>>,
    ) -> Self {
        let files = inputs.variables.values().filter_map(|it| it.span.as_ref());
        let variable_files = files.map(|it| it.file().name().to_owned()).collect();
        let mut feeds = Self { variable_files, ..Self::default() };
        for reach in [Reach::Ingredients, Reach::Aliases] {
            let (parts, pending, literals) = Default::default();
            let mut pass = Pass { root: &inputs.config, reach, parts, pending, literals };
            for config in inputs.config.all() {
                pass.start_in(config, schema_of);
            }
            while let Some((node, parts)) = pass.pending.pop_last() {
                pass.follow(&node, &parts);
            }
            feeds.literals.extend(pass.literals);
            for (node, parts) in pass.parts {
                feeds.parts.entry(node).or_default().add(&parts);
            }
        }
        feeds
    }

    pub(super) fn is_empty(&self) -> bool {
        self.literals.is_empty() && self.parts.values().all(Parts::is_empty)
    }

    /// Marks the parts of a node's value that feed a sensitive argument.
    pub fn mark(&self, node: &NodeKey, value: Value) -> Value {
        let Some(parts) = self.parts.get(node) else { return value };
        // Terraform's own mark says more.
        if value.marks().masked {
            return value;
        }
        if !ResultCache::is_large(&value) {
            return parts.mark(&value);
        }
        if let Some((before, after)) = self.last_marked.lock().get(node)
            && (value.is_clone_of(before) || value.is_clone_of(after))
        {
            return after.clone();
        }
        let marked = parts.mark(&value);
        self.last_marked.lock().insert(node.clone(), (value, marked.clone()));
        marked
    }

    /// The text in configuration files that is a secret, or a piece of one.
    pub fn literals(&self) -> impl Iterator<Item = &Span> {
        self.literals.iter()
    }

    pub fn sets_variables(&self, file: &SourceFile) -> bool {
        self.variable_files.contains(file.name())
    }

    /// The secret text in any variable file, also one whose values another overrides. `None` if it doesn't parse.
    pub fn literals_of_variable_file(&self, file: &Arc<SourceFile>) -> Option<Vec<Span>> {
        let (body, mut search) = (parse_file(file).ok()?, Search::new(Reach::Ingredients));
        for given in body.loose_content().attributes {
            let node = NodeKey {
                module: ModulePath::root(),
                kind: NodeKind::Variable(given.name.clone()),
            };
            if let Some(parts) = self.parts.get(&node) {
                search.expr(&*given.expr.literally().ok()?, parts);
            }
        }
        Some(search.literals)
    }
}

struct Pass<'a> {
    root: &'a Arc<Config>,
    reach: Reach,
    parts: HashMap<NodeKey, Parts>,
    /// The parts that have not been followed yet.
    pending: BTreeMap<NodeKey, Parts>,
    literals: Vec<Span>,
}

impl Pass<'_> {
    fn start_in(
        &mut self,
        config: &Config,
        schema_of: &dyn Fn(Described<'_>) -> Option<Arc<Schema>>,
    ) {
        let (module, mut search) = (&config.module, Search::new(self.reach));
        for block in module.resources.values() {
            let schema = schema_of(Described::Resource(config, block));
            let schema = schema.as_ref().map(|it| &it.block);
            search.repeated("each", for_each(&block.repetition), |search| {
                search.body(&block.body, schema, false);
                for body in block.provisioning_bodies() {
                    search.body(body, None, true);
                }
            });
            for setting in block.settings.iter().filter(|it| !it.replaces.is_empty()) {
                let described = schema.and_then(|it| it.attributes.get(&setting.name));
                if described.is_some_and(|it| it.sensitive || it.write_only) {
                    self.literals.extend(setting.replaces.iter().map(after_name));
                }
            }
        }
        for block in module.provider_blocks.values() {
            let schema = schema_of(Described::Provider(config, block));
            search.repeated("each", block.for_each.as_ref(), |search| {
                search.body(&block.body, schema.as_ref().map(|it| &it.block), true);
            });
        }
        if let Some(backend) = &module.backend {
            search.body(&backend.body, None, true);
        }
        if self.reach == Reach::Aliases {
            // Any expression may call `sensitive`.
            let arguments = module.calls.values().flat_map(|it| it.arguments.values());
            let named = arguments.chain(module.locals.values().map(|it| &**it)).map(|it| &it.expr);
            for expr in named.chain(module.outputs.values().map(|it| &it.value)) {
                search.expr(expr, &Parts::default());
            }
            for variable in module.variables.values().filter(|it| it.sensitive || it.ephemeral) {
                self.want(&config.path, NodeKind::Variable(variable.name.clone()), &Parts::whole());
            }
            for output in module.outputs.values().filter(|it| it.sensitive || it.ephemeral) {
                self.want(&config.path, NodeKind::Output(output.name.clone()), &Parts::whole());
            }
        }
        self.take(config, search);
    }

    fn want(&mut self, module: &ModulePath, kind: NodeKind, parts: &Parts) {
        let node = NodeKey { module: module.clone(), kind };
        let all = self.parts.entry(node.clone()).or_default();
        if all.add(parts) {
            self.pending.insert(node, all.clone());
        }
    }

    fn follow(&mut self, node: &NodeKey, parts: &Parts) -> Option<()> {
        let (root, mut search) = (self.root, Search::new(self.reach));
        let mut config = root.descendant(&node.module)?;
        match &node.kind {
            NodeKind::Local(name) => search.expr(&config.module.locals.get(name)?.expr, parts),
            NodeKind::Output(name) => search.expr(&config.module.outputs.get(name)?.value, parts),
            NodeKind::Variable(name) => {
                for default in &config.module.variables.get(name)?.written_defaults {
                    search.expr(&*default.literally().ok()?, parts);
                }
                if let Some((call, caller)) = node.module.names().split_last() {
                    config = root.descendant(&caller.iter().cloned().collect())?;
                    let call = config.module.calls.get(call)?;
                    search.repeated("each", for_each(&call.repetition), |search| {
                        if let Some(argument) = call.arguments.get(name) {
                            search.expr(&argument.expr, parts);
                        }
                    });
                }
            }
            _ => {}
        }
        self.take(config, search);
        Some(())
    }

    /// Takes what a search found in a module. A managed resource is not followed: Terraform prints its attributes.
    fn take(&mut self, config: &Config, search: Search) {
        self.literals.extend(search.literals);
        for (root, parts) in &search.references {
            for name in parts.keys() {
                let parts = parts.inside(&Some(name.clone()));
                match &**root {
                    "var" => self.want(&config.path, NodeKind::Variable(name.clone()), &parts),
                    "local" => self.want(&config.path, NodeKind::Local(name.clone()), &parts),
                    "module" => self.want_outputs(config, name, &parts),
                    "data" => self.want_data(config, name, &parts),
                    _ => {}
                }
            }
        }
    }

    fn want_outputs(&mut self, config: &Config, name: &Name, parts: &Parts) {
        let Some((call, child)) = config.module.calls.get(name).zip(config.children.get(name))
        else {
            return;
        };
        let parts = of_instance(&call.repetition, parts);
        for output in child.module.outputs.keys() {
            self.want(
                &child.path,
                NodeKind::Output(output.clone()),
                &parts.inside(&Some(output.clone())),
            );
        }
    }

    fn want_data(&mut self, config: &Config, type_name: &Name, parts: &Parts) {
        for name in parts.keys() {
            let resource = Resource {
                mode: ResourceMode::Data,
                type_name: type_name.clone(),
                name: name.clone(),
            };
            if let Some(block) = config.module.resources.get(&resource) {
                let parts = of_instance(&block.repetition, &parts.inside(&Some(name.clone())));
                self.want(&config.path, NodeKind::Resource(resource), &parts);
            }
        }
    }
}

fn for_each(repetition: &Repetition) -> Option<&Expr> {
    if let Repetition::ForEach(expr) = repetition { Some(expr) } else { None }
}

/// From the parts of a block's value to those of any one instance.
fn of_instance(repetition: &Repetition, parts: &Parts) -> Parts {
    match repetition {
        Repetition::Single | Repetition::Enabled(_) => parts.clone(),
        Repetition::Count(_) | Repetition::ForEach(_) => parts.inside(&None),
    }
}

/// The value in `name = value`.
fn after_name(setting: &Span) -> Span {
    let value = setting.text().split_once(['=', ':']).map_or("", |(_, value)| value.trim_start());
    setting.file().span(setting.range().end - value.len()..setting.range().end)
}

/// Guesses from its name whether an argument is sensitive, for where no schema can be trusted to say.
pub fn sounds_secret(name: &str) -> bool {
    const ENDINGS: [&str; 9] = [
        "password",
        "passphrase",
        "secret",
        "token",
        "secret_key",
        "private_key",
        "api_key",
        "client_key",
        "_wo",
    ];
    let name = name.to_ascii_lowercase();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}
