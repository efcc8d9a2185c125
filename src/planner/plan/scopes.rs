//! What a plan's walk evaluated, kept so that more can be evaluated afterwards.

use std::sync::Arc;
use std::time::SystemTime;

use super::context::PlanContext;
use super::expansion::Expansion;
use super::scope::ModuleScope;
use super::walk::Walk;
use crate::base::address::{
    InstanceAddress, InstanceKey, ModuleAddress, Name, ProviderAddress, ResourceMode,
};
use crate::base::diagnostic::Diagnostic;
use crate::base::schema::Schema;
use crate::base::value::{Step, Value};
use crate::lang::config::Config;
use crate::lang::eval::{Referent, Scope, Uses, evaluate};
use crate::lang::syntax::Expr;
use crate::planner::graph::{Catalog, NodeKind, resolve};
use crate::provider::Handle;

/// The values and the providers of one plan, also of one that failed: there, a value that failed or was blocked is
/// unknown. For a destroy plan they are those of the refresh before it, if it had one. Clones are cheap.
#[derive(Clone)]
pub struct Scopes {
    walk: Arc<Walk>,
}

/// Where an expression is evaluated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ScopeAddress {
    Module(ModuleAddress),
    /// As in its module, with `count`, `each` and `self` besides.
    Instance(InstanceAddress),
}

impl ScopeAddress {
    pub fn module(&self) -> &ModuleAddress {
        match self {
            Self::Module(module) => module,
            Self::Instance(instance) => &instance.module,
        }
    }
}

/// The root module is empty.
impl std::fmt::Display for ScopeAddress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Module(module) => module.fmt(f),
            Self::Instance(instance) => instance.fmt(f),
        }
    }
}

impl Scopes {
    pub(super) fn new(walk: &Arc<Walk>) -> Self {
        Self { walk: walk.clone() }
    }

    /// The schemas of every provider that the configuration or the state needs.
    pub fn catalog(&self) -> &Catalog {
        &self.walk.context.catalog
    }

    pub(super) fn context(&self) -> &Arc<PlanContext> {
        &self.walk.context
    }

    /// The value keeps its marks. It reads nothing from the cloud, but blocks while a provider's function runs.
    pub fn evaluate(&self, expr: &Expr, within: &ScopeAddress) -> Result<Value, Diagnostic> {
        let module = within.module();
        let config = self.config_of(module)?;
        self.check_references(expr, config)?;
        let scope = ModuleScope::new(&self.walk, config, module);
        let ScopeAddress::Instance(address) = within else { return evaluate(expr, &scope) };

        let block = config.module.resources.get(&address.resource);
        let block = block.ok_or_else(|| no_such("resource instance", address))?;
        let expansion = Expansion::of(&block.repetition, &scope)?;
        let each = expansion.each(&address.key);
        let each = each.ok_or_else(|| no_such("resource instance", address))?;
        let object =
            instance_in(scope.value_of(NodeKind::Resource(address.resource.clone())), address);
        evaluate(
            expr,
            &ModuleScope { each, self_value: Some((&Referent::SelfObject, &object)), ..scope },
        )
    }

    /// Lends what expressions see in a module instance, which has no `count`, `each` or `self`.
    pub fn in_module<T>(
        &self,
        module: &ModuleAddress,
        look: impl FnOnce(&dyn Scope) -> T,
    ) -> Result<T, Diagnostic> {
        Ok(look(&ModuleScope::new(&self.walk, self.config_of(module)?, module)))
    }

    /// The value of a variable, local, output or resource. `None` if it failed, was blocked or was left out.
    pub fn value(&self, module: &ModuleAddress, kind: NodeKind) -> Option<&Value> {
        let id = self.walk.context.graph.find(&module.path(), kind)?;
        self.walk.output(id)?.values.get(module)
    }

    /// The keys of a module call's instances, in order. `None` if it was not expanded.
    pub fn module_keys(&self, caller: &ModuleAddress, call: &Name) -> Option<Vec<InstanceKey>> {
        let id =
            self.walk.context.graph.find(&caller.path(), NodeKind::ModuleCall(call.clone()))?;
        Some(self.walk.output(id)?.calls.get(caller)?.keys().cloned().collect())
    }

    /// The schema of a resource or a provider configuration.
    pub fn schema(&self, module: &ModuleAddress, kind: NodeKind) -> Option<&Arc<Schema>> {
        let graph = &self.walk.context.graph;
        graph.node_config(graph.find(&module.path(), kind)?).schema.as_ref()
    }

    /// The provider at this address, with the settings that this plan gave it.
    pub fn provider(&self, address: &ProviderAddress) -> Option<&Handle> {
        let id = self.walk.context.graph.find(&address.module, NodeKind::provider(address))?;
        self.walk.output(id)?.handles.get(&address.key)
    }

    /// When the oldest of the cloud reads that this plan's providers hold was made.
    pub fn oldest_read(&self) -> Option<SystemTime> {
        let outputs = self.walk.context.graph.order().iter().filter_map(|id| self.walk.output(*id));
        outputs.flat_map(|it| it.handles.values()).filter_map(Handle::oldest_read).min()
    }

    fn config_of(&self, module: &ModuleAddress) -> Result<&Arc<Config>, Diagnostic> {
        let exists =
            module.is_root() || ModuleScope::in_caller(&self.walk, module, |_| Some(())).is_some();
        match self.walk.context.inputs.config.descendant(&module.path()) {
            Some(config) if exists => Ok(config),
            _ => Err(no_such("module instance", module)),
        }
    }

    /// Building the graph does this for the configuration's own expressions. Without it, a misspelt name is unknown.
    fn check_references(&self, expr: &Expr, config: &Config) -> Result<(), Diagnostic> {
        let context = &self.walk.context;
        let mut uses = Uses::new(context.inputs.host.flavor);
        uses.add_expr(expr);
        for reference in &uses.references {
            // A check block's own data source can be seen from anywhere here.
            let check = match &reference.referent {
                Referent::Resource(it) if it.mode == ResourceMode::Data => {
                    config.module.resources.get(it).and_then(|block| block.check.as_ref())
                }
                _ => None,
            };
            resolve(config, &context.catalog, check, reference)
                .map_err(|error| error.at(&reference.span))?;
        }
        uses.diagnostics.into_iter().find(Diagnostic::is_error).map_or(Ok(()), Err)
    }
}

/// One instance's part of its resource's value; unknown if it has none.
fn instance_in(resource: Value, address: &InstanceAddress) -> Value {
    let part = match &address.key {
        InstanceKey::None => return resource,
        InstanceKey::Index(index) => resource.child(&Step::Index(*index)),
        InstanceKey::Key(key) => resource.get(key),
    };
    part.cloned().unwrap_or_else(Value::dynamic)
}

fn no_such(what: &str, address: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("No such {what}"), format!("This plan has no {what} {address}."))
}
