//! Sees into an argument that is unknown only because it names a new object.
//!
//! One unknown ARN makes all of `jsonencode(…)` unknown. Here the expression is evaluated again, with a placeholder
//! string for each unknown string attribute of a resource. That works through any function, template or module.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use super::documents;
use crate::base::address::{InstanceAddress, InstanceKey, ModuleAddress, Name, Resource};
use crate::base::diagnostic::Diagnostic;
use crate::base::equivalence::differing;
use crate::base::host::Host;
use crate::base::value::{Marks, Step, Type, Value};
use crate::lang::config::{Config, Repetition};
use crate::lang::eval::{ProviderFunction, Reference, Referent, Scope, decode, evaluate};
use crate::lang::syntax::Expr;
use crate::planner::graph::named_output;
use crate::planner::plan::{Action, Instance, Plan};

/// A placeholder is its number between these, which Unicode keeps for a program's own use.
const OPEN: char = '\u{fdd0}';
const CLOSE: char = '\u{fdd1}';
/// How many names deep an unknown is followed.
const DEPTH: usize = 48;
/// How the names of attributes that identify an object end.
const IDENTIFYING: [&str; 10] =
    ["id", "arn", "name", "bucket", "email", "member", "self_link", "url", "hex", "number"];

pub struct Foresight<'a> {
    plan: &'a Plan,
    placeholders: RefCell<Vec<Placeholder>>,
    values: RefCell<HashMap<ValueKey, Value>>,
    /// The values of `for_each`, by module instance and the expression's address.
    collections: RefCell<HashMap<(ModuleAddress, usize), Option<Value>>>,
    depth: Cell<usize>,
}

struct Placeholder {
    /// `aws_dynamodb_table.ledger.arn`
    name: String,
    /// What identified the same object before the plan.
    earlier: Option<String>,
}

/// A module instance, a name in it and, for a module call, the one output that was asked for.
type ValueKey = (ModuleAddress, Referent, Option<Name>);
/// One instance of a block with `count` or `for_each`.
type Each<'e> = Option<(&'e Repetition, &'e InstanceKey)>;

/// Whether the value is known and holds no placeholder.
pub fn is_certain(value: &Value) -> bool {
    value.is_known() && !value.as_str().is_some_and(|it| it.contains(OPEN))
}

impl<'a> Foresight<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let (placeholders, values, collections, depth) = Default::default();
        Self { plan, placeholders, values, collections, depth }
    }

    /// The planned object, with placeholders in the arguments that were unknown. What can't be worked out stays unknown.
    pub fn planned(&self, instance: &Instance) -> Option<Value> {
        let planned = instance.planned.as_ref()?;
        let waiting = match &instance.config {
            Some(config) if !config.is_wholly_known() => {
                self.arguments(instance).map(|it| (config, it))
            }
            _ => None,
        };
        let Some((config, arguments)) = waiting else { return Some(planned.clone()) };
        Some(planned.map_children(|step, old| {
            match (config.child(&step), arguments.child(&step)) {
                (Some(written), Some(new))
                    if !written.is_wholly_known() && !old.is_wholly_known() =>
                {
                    let is_secret = old.deep_marks().masked || written.deep_marks().masked;
                    new.without_private().marked(if is_secret {
                        Marks::MASKED
                    } else {
                        Marks::NONE
                    })
                }
                _ => old.clone(),
            }
        }))
    }

    /// The text for people, with `${aws_dynamodb_table.ledger.arn}` for each placeholder.
    pub fn named(&self, text: &str) -> String {
        self.replace(text, |it| format!("${{{}}}", it.name))
    }

    /// The text to compare with what was there before. A replaced object counts as the one that it replaces, so that
    /// following it is not taken for a new grant.
    pub fn earlier(&self, text: &str) -> String {
        self.replace(text, |it| it.earlier.clone().unwrap_or_else(|| format!("${{{}}}", it.name)))
    }

    fn replace(&self, text: &str, with: impl Fn(&Placeholder) -> String) -> String {
        let placeholders = self.placeholders.borrow();
        let mut pieces = text.split(OPEN);
        let mut replaced = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (number, rest) = piece.split_once(CLOSE).unwrap_or(("", piece));
            let found = number.parse().ok().and_then(|it: usize| placeholders.get(it));
            replaced += &found.map_or_else(|| "${…}".to_owned(), &with);
            replaced += rest;
        }
        replaced
    }

    fn arguments(&self, instance: &Instance) -> Option<Value> {
        let InstanceAddress { module, resource, key } = &instance.address.instance;
        let block = self.config(module)?.module.resources.get(resource)?;
        let schema = &instance.schema.as_ref()?.block;
        self.within(module, Some((&block.repetition, key)), |it| {
            decode(&block.body, schema, it).ok()
        })
    }

    fn config(&self, module: &ModuleAddress) -> Option<&'a Config> {
        Some(self.plan.inputs.as_ref()?.config.descendant(&module.path())?)
    }

    fn evaluate(&self, expr: &Expr, module: &ModuleAddress, each: Each<'_>) -> Option<Value> {
        self.within(module, each, |scope| evaluate(expr, scope).ok())
    }

    fn within(
        &self,
        module: &ModuleAddress,
        each: Each<'_>,
        look: impl FnOnce(&dyn Scope) -> Option<Value>,
    ) -> Option<Value> {
        let (scopes, depth) = (self.plan.scopes.as_ref()?, self.depth.get());
        if depth >= DEPTH {
            return None;
        }
        self.depth.set(depth + 1);
        let found =
            scopes.in_module(module, |plain| look(&Ahead { foresight: self, module, each, plain }));
        self.depth.set(depth);
        found.ok()?
    }

    /// A name's value with placeholders. `plain` is what the plan has for it.
    fn value_of(&self, module: &ModuleAddress, reference: &Reference, plain: Value) -> Value {
        let Some(config) = self.config(module) else { return plain };
        let output = match &reference.referent {
            Referent::ModuleCall(call) => named_output(config, call, reference).cloned(),
            _ => None,
        };
        let key = (module.clone(), reference.referent.clone(), output);
        if let Some(known) = self.values.borrow().get(&key) {
            return known.clone();
        }
        let found = match &reference.referent {
            Referent::Local(name) => {
                config.module.locals.get(name).and_then(|it| self.evaluate(&it.expr, module, None))
            }
            Referent::Variable(name) => self.variable(module, config, name),
            Referent::ModuleCall(call) => self.outputs(module, config, call, &plain),
            Referent::Resource(resource) => self.instances(module, config, resource, &plain),
            _ => None,
        };
        let value = found.map(|it| it.marked(plain.marks())).unwrap_or(plain);
        self.values.borrow_mut().insert(key, value.clone());
        value
    }

    fn variable(&self, module: &ModuleAddress, config: &Config, name: &Name) -> Option<Value> {
        let (caller, step) = module.split_last()?;
        let call = self.config(&caller)?.module.calls.get(&step.name)?;
        let each = Some((&call.repetition, &step.key));
        let given = self.evaluate(&call.arguments.get(name)?.expr, &caller, each)?;
        match &config.module.variables.get(name)?.constraint {
            Some(constraint) => constraint.apply(&given).ok(),
            None => Some(given),
        }
    }

    fn outputs(
        &self,
        module: &ModuleAddress,
        config: &Config,
        call: &Name,
        plain: &Value,
    ) -> Option<Value> {
        let declared = &config.children.get(call)?.module.outputs;
        each_instance(&config.module.calls.get(call)?.repetition, plain, |key, outputs| {
            let called = module.child(call, key);
            outputs.map_children(|step, old| {
                let output = step.name().and_then(|it| declared.get(it));
                let new = match output {
                    Some(it) if !old.is_wholly_known() => self.evaluate(&it.value, &called, None),
                    _ => None,
                };
                new.map_or_else(|| old.clone(), |it| it.marked(old.marks()))
            })
        })
    }

    fn instances(
        &self,
        module: &ModuleAddress,
        config: &Config,
        resource: &Resource,
        plain: &Value,
    ) -> Option<Value> {
        each_instance(&config.module.resources.get(resource)?.repetition, plain, |key, object| {
            let address =
                InstanceAddress { module: module.clone(), resource: resource.clone(), key };
            let Some(instance) = self.plan.instance(&address.current()) else {
                return object.clone();
            };
            object.map_children(|step, old| match step.name() {
                Some(name) if !old.is_known() && old.conforms_to(&Type::String) => {
                    self.attribute(instance, name).marked(old.marks())
                }
                _ => old.clone(),
            })
        })
    }

    /// What stands for an unknown string attribute.
    fn attribute(&self, instance: &Instance, attribute: &str) -> Value {
        if let Some(render) = documents::renderer(&instance.address.instance.resource, attribute) {
            let document = self.arguments(instance).and_then(|it| {
                let marks =
                    if it.without_private().holds_secret() { Marks::MASKED } else { Marks::NONE };
                Some(Value::string(render(&it)?.to_string()).marked(marks))
            });
            return document.unwrap_or_else(|| Value::unknown(Type::String));
        }
        let is_identifier = IDENTIFYING.iter().any(|it| attribute.ends_with(it));
        let earlier = if is_identifier { predecessor(instance) } else { None };
        let mut placeholders = self.placeholders.borrow_mut();
        placeholders.push(Placeholder {
            name: format!("{}.{attribute}", instance.address),
            earlier: earlier.and_then(|it| it.get(attribute)?.as_str()).map(str::to_owned),
        });
        Value::string(format!("{OPEN}{}{CLOSE}", placeholders.len() - 1))
    }

    fn each_value(&self, module: &ModuleAddress, expr: &Expr, key: &str) -> Option<Value> {
        let place = (module.clone(), std::ptr::from_ref(expr).addr());
        let known = self.collections.borrow().get(&place).cloned();
        let collection = known.unwrap_or_else(|| self.evaluate(expr, module, None));
        self.collections.borrow_mut().insert(place, collection.clone());
        let collection = collection?;
        let value = if collection.items().is_some() {
            Value::string(key)
        } else {
            collection.get(key)?.clone()
        };
        Some(value.marked(collection.marks()))
    }
}

/// The object that this one replaces, or what a data source read last time if it asks the same again.
fn predecessor(instance: &Instance) -> Option<&Value> {
    if instance.action().is_replace() {
        return instance.prior.as_ref();
    }
    let (previous, config) = (instance.previous.as_ref()?, instance.config.as_ref()?);
    let is_unset = |path| config.at(&path).is_none_or(Value::is_null);
    let asks_the_same = differing(Some(previous), Some(config)).into_iter().all(is_unset);
    (instance.action() == Action::Read && asks_the_same).then_some(previous)
}

/// The value of a resource or module call, with each instance changed.
fn each_instance(
    repetition: &Repetition,
    value: &Value,
    change: impl Fn(InstanceKey, &Value) -> Value,
) -> Option<Value> {
    if !repetition.has_keys() {
        return Some(change(InstanceKey::None, value));
    }
    let changed = value.steps().map(|(step, instance)| match step {
        Step::Index(index) => (Name::default(), change(InstanceKey::Index(index), instance)),
        Step::Attribute(key) | Step::Key(key) => {
            (key.clone(), change(InstanceKey::Key(key), instance))
        }
    });
    if value.items().is_some() {
        return Some(Value::tuple(changed.map(|(_, instance)| instance)));
    }
    value.fields().is_some().then(|| Value::object(changed))
}

/// A module's scope, in which names give placeholders in place of unknowns.
struct Ahead<'s, 'a> {
    foresight: &'s Foresight<'a>,
    module: &'s ModuleAddress,
    each: Each<'s>,
    plain: &'s dyn Scope,
}

impl Scope for Ahead<'_, '_> {
    fn lookup(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        let Self { foresight, module, each, plain } = *self;
        let found = match (&reference.referent, each) {
            (Referent::CountIndex | Referent::EachKey, Some((_, key))) => key.to_value(),
            (Referent::EachValue, Some((Repetition::ForEach(expr), InstanceKey::Key(key)))) => {
                foresight.each_value(module, expr, key)
            }
            _ => match plain.lookup(reference)? {
                value if value.is_wholly_known() => Some(value),
                value => Some(foresight.value_of(module, reference, value)),
            },
        };
        Ok(found.unwrap_or_else(Value::dynamic))
    }

    fn host(&self) -> Option<&Host> {
        self.plain.host()
    }

    fn provider_function(
        &self,
        provider: &str,
        function: &str,
    ) -> Result<ProviderFunction<'_>, Diagnostic> {
        self.plain.provider_function(provider, function)
    }

    fn is_cancelled(&self) -> bool {
        self.plain.is_cancelled()
    }
}
