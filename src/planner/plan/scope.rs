//! What an expression sees from inside one module instance.

use std::sync::Arc;

use super::expansion::{Each, gather};
use super::provider_functions;
use super::walk::Walk;
use crate::base::address::{ModuleAddress, Name};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Host;
use crate::base::value::{Marks, Type, Value};
use crate::lang::config::{Config, Repetition};
use crate::lang::eval::{PathKind, ProviderFunction, Reference, Referent, ResultCache, Scope};
use crate::planner::graph::{NodeKind, named_output};

#[derive(Clone, Copy)]
pub struct ModuleScope<'a> {
    pub walk: &'a Walk,
    pub config: &'a Arc<Config>,
    pub module: &'a ModuleAddress,
    pub each: &'a Each,
    /// A value that no finished node holds yet: `self`, or the variable being validated.
    pub self_value: Option<(&'a Referent, &'a Value)>,
}

impl<'a> ModuleScope<'a> {
    pub fn new(walk: &'a Walk, config: &'a Arc<Config>, module: &'a ModuleAddress) -> Self {
        Self { walk, config, module, each: &Each::None, self_value: None }
    }

    /// Looks from where the call of a module instance stands, with that instance's `count` or `each`.
    pub fn in_caller<T>(
        walk: &Walk,
        module: &ModuleAddress,
        look: impl FnOnce(&ModuleScope<'_>) -> Option<T>,
    ) -> Option<T> {
        let (caller, step) = module.split_last()?;
        let config = walk.context.inputs.config.descendant(&caller.path())?;
        let call =
            walk.context.graph.find(&config.path, NodeKind::ModuleCall(step.name.clone()))?;
        let each = walk.output(call)?.calls.get(&caller)?.each(&step.key)?;
        look(&ModuleScope { each, ..ModuleScope::new(walk, config, &caller) })
    }

    /// What was left out or pruned has no value, and so is unknown.
    pub fn value_of(&self, kind: NodeKind) -> Value {
        if let Some(value) = self.walk.context.secrets.masked_afterwards(self.module, &kind) {
            return value.clone();
        }
        let node = self.walk.context.graph.find(&self.config.path, kind);
        let value = node.and_then(|id| self.walk.output(id)?.values.get(self.module));
        value.cloned().unwrap_or_else(Value::dynamic)
    }

    /// Holds just the output that the reference names, if it names one: the others may not be ready.
    fn module_value(&self, name: &Name, reference: &Reference) -> Option<Value> {
        let (walk, child) = (self.walk, self.config.children.get(name)?);
        let repetition = &self.config.module.calls.get(name)?.repetition;
        let only = named_output(self.config, name, reference);
        let names: Vec<&Name> =
            only.map_or_else(|| child.module.outputs.keys().collect(), |name| vec![name]);
        if walk.policy.only_validates {
            let ty = Type::object(names.into_iter().map(|name| (name.clone(), Type::Dynamic)));
            // Really a tuple or an object, but this lets a wrong output's name show now.
            return Some(Value::unknown(match repetition {
                Repetition::Single | Repetition::Enabled(_) => ty,
                Repetition::Count(_) => Type::list(ty),
                Repetition::ForEach(_) => Type::map(ty),
            }));
        }
        let call =
            walk.context.graph.find(&self.config.path, NodeKind::ModuleCall(name.clone()))?;
        let key = (call, self.module.clone(), only.cloned());
        if let Some(value) = walk.module_values.lock().get(&key) {
            return Some(value.clone());
        }
        let instances = walk.output(call)?.calls.get(self.module)?.keys().map(|key| {
            let module = self.module.child(name, key.clone());
            let inside = ModuleScope::new(walk, child, &module);
            let output = |name: &&Name| {
                ((*name).clone(), inside.value_of(NodeKind::Output((*name).clone())))
            };
            (key.clone(), Value::object(names.iter().map(output)))
        });
        let value = gather(repetition, instances, &Value::null(Type::Dynamic));
        walk.module_values.lock().insert(key, value.clone());
        Some(value)
    }
}

impl Scope for ModuleScope<'_> {
    fn lookup(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        let inputs = &self.walk.context.inputs;
        let out_of_place = |summary: &str, detail: &str| Err(Diagnostic::error(summary, detail));
        if let Some((_, value)) =
            self.self_value.filter(|(referent, _)| **referent == reference.referent)
        {
            return Ok(value.clone());
        }
        Ok(match (&reference.referent, self.each) {
            (Referent::Variable(name), _) => self.value_of(NodeKind::Variable(name.clone())),
            (Referent::Local(name), _) => self.value_of(NodeKind::Local(name.clone())),
            (Referent::Resource(it), _) => self.value_of(NodeKind::Resource(it.clone())),
            (Referent::ModuleCall(name), _) => {
                self.module_value(name, reference).unwrap_or_else(Value::dynamic)
            }
            (Referent::CountIndex, Each::Index(value))
            | (Referent::EachKey, Each::Entry { key: value, .. })
            | (Referent::EachValue, Each::Entry { value, .. }) => value.clone(),
            (Referent::CountIndex, _) => {
                return out_of_place(
                    "Reference to \"count\" in non-counted context",
                    "count.index can be used only inside a block that sets count.",
                );
            }
            (Referent::EachKey | Referent::EachValue, _) => {
                return out_of_place(
                    "Reference to \"each\" in context without for_each",
                    "each can be used only inside a block that sets for_each.",
                );
            }
            (Referent::SelfObject, _) => {
                return out_of_place(
                    "Invalid \"self\" reference",
                    "self can be used only in postconditions, provisioners and connections.",
                );
            }
            (Referent::Path(PathKind::Module), _) => Value::string(&self.config.directory),
            (Referent::Path(PathKind::Root), _) => Value::string(&inputs.config.directory),
            (Referent::Path(PathKind::Cwd), _) => Value::string(
                inputs.host.cwd.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            ),
            (Referent::Workspace, _) => Value::string(&inputs.workspace),
            (Referent::Applying, _) => Value::from(false).marked(Marks::EPHEMERAL),
        })
    }

    fn host(&self) -> Option<&Host> {
        Some(&self.walk.context.inputs.host)
    }

    fn dormant_errors(&self) -> &[Diagnostic] {
        self.walk.context.graph.dormant_errors(&self.config.path)
    }

    fn result_cache(&self) -> Option<&ResultCache> {
        Some(&self.walk.result_cache)
    }

    fn is_cancelled(&self) -> bool {
        self.walk.context.services.cancel.is_cancelled()
    }

    fn provider_function(
        &self,
        provider: &str,
        function: &str,
    ) -> Result<ProviderFunction<'_>, Diagnostic> {
        provider_functions::find(self, provider, function)
    }
}
