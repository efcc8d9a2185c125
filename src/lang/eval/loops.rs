//! `for`, in expressions and templates.

use std::collections::BTreeMap;

use super::Referent;
use super::access::type_name;
use super::evaluator::{Evaluator, redact};
use super::uses::{LoopBody, free_references};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::Quoted;
use crate::base::value::{Kind, Marks, Name, Step, Type, Value};
use crate::lang::syntax::{Expr, For};

/// The names of a loop's key and value.
pub type LoopNames<'a> = (Option<&'a Name>, &'a Name);

/// The result of a `for` expression so far.
struct ForResult {
    items: Vec<Value>,
    groups: BTreeMap<Name, Vec<Value>>,
    marks: Marks,
    is_known: bool,
}

impl Evaluator<'_> {
    pub fn for_expression(&mut self, it: &For, whole: &Expr) -> Value {
        let Some(collection) = self.iterable(&it.collection) else { return Value::dynamic() };
        if collection.children().next().is_none() {
            self.check_block_symbols(whole);
        }
        let (site, body) = ((it.id, &it.collection.span), LoopBody::Expression(it));
        self.shared_loop(site, &collection, body, |evaluator| evaluator.for_over(it, &collection))
    }

    fn for_over(&mut self, it: &For, collection: &Value) -> Value {
        let names = (it.key_name.as_ref(), &it.value_name);
        let mut marks = collection.marks();
        if matches!(collection.kind(), Kind::Unknown(Type::Dynamic, _)) {
            return Value::dynamic();
        }
        // Terraform first evaluates the `if` clause with unknown loop variables, so one that can never be a bool fails
        // even for an empty collection (case `lang-edge-cases`).
        if let Some(condition) = &it.condition {
            let trial = self.attempt(|evaluator| {
                let unknowns = (Value::dynamic(), Value::dynamic());
                evaluator.with_entry(names, unknowns, |it| it.filter(condition))
            });
            if trial.error.is_some() {
                self.accept(trial);
                return Value::dynamic();
            }
            if !collection.is_known() {
                marks |= trial.value.marks();
            }
        }
        let is_known = collection.is_known();
        let mut all = ForResult { items: Vec::new(), groups: BTreeMap::new(), marks, is_known };
        self.repeat(names, collection, &it.collection, |evaluator| {
            evaluator.add_element(it, &mut all)
        });
        if !all.is_known {
            return Value::dynamic().marked(all.marks);
        }
        let groups = all.groups.into_iter();
        let result = match it.key {
            None => Value::tuple(all.items),
            Some(_) if it.groups => {
                Value::object(groups.map(|(key, group)| (key, Value::tuple(group))))
            }
            Some(_) => Value::object(groups.filter_map(|(key, mut one)| Some((key, one.pop()?)))),
        };
        result.marked(all.marks)
    }

    /// `count`, `each` and `self` are errors outside their blocks even in a loop that never runs (case
    /// `err-count-in-empty-loop`). The graph checks all other references.
    fn check_block_symbols(&mut self, expr: &Expr) {
        use Referent::{CountIndex, EachKey, EachValue, SelfObject};
        let Some(host) = self.scope.host() else { return };
        let bound = self.bound.iter().map(|(name, _)| name.clone()).collect();
        for reference in free_references(expr, bound, host.flavor) {
            if matches!(reference.referent, CountIndex | EachKey | EachValue | SelfObject)
                && let Err(error) = self.scope.lookup(&reference)
            {
                self.abort(error, &reference.span);
            }
        }
    }

    fn add_element(&mut self, it: &For, all: &mut ForResult) {
        if let Some(condition) = &it.condition {
            let include = self.filter(condition);
            all.marks |= include.marks();
            all.is_known &= include.is_known();
            if include.as_bool() != Some(true) {
                return;
            }
        }
        self.count_elements(1, &it.value.span);
        let Some(key_expr) = &it.key else { return all.items.push(self.value(&it.value)) };
        let Some(key) = self.key(key_expr, "Invalid object key", &mut all.marks) else {
            all.is_known = false;
            return;
        };
        let value = self.value(&it.value);
        let group = all.groups.entry(key.clone()).or_default();
        if it.groups || group.is_empty() {
            return group.push(value);
        }
        let detail = format!("Two elements give the key {}.", Quoted(&key));
        let mut error = Diagnostic::error("Duplicate object key", detail)
            .hint("To group the values of each key, put ... after the value.");
        redact(&mut error, all.marks);
        self.fail(error, &key_expr.span);
    }

    fn filter(&mut self, condition: &Expr) -> Value {
        let value = self.value(condition);
        let wording = ("Invalid 'for' condition", "condition");
        self.require(&value, &Type::Bool, wording, &condition.span).unwrap_or_else(Value::dynamic)
    }

    /// A loop's collection, which may be unknown.
    pub fn iterable(&mut self, expr: &Expr) -> Option<Value> {
        let value = self.value(expr);
        let Some(reason) = not_iterable_reason(&value) else { return Some(value) };
        let summary = if value.is_null() {
            "Iteration over null value"
        } else {
            "Iteration over non-iterable value"
        };
        self.fail(Diagnostic::error(summary, reason), &expr.span);
        None
    }

    /// Runs the body with the names bound to each entry in turn.
    pub fn repeat(
        &mut self,
        names: LoopNames<'_>,
        collection: &Value,
        source: &Expr,
        mut body: impl FnMut(&mut Self),
    ) {
        self.redacting_errors(collection.marks(), |evaluator| {
            for entry in entries(collection) {
                if !evaluator.count_steps(1, &source.span) {
                    break;
                }
                evaluator.with_entry(names, entry, &mut body);
            }
            Value::dynamic()
        });
    }

    fn with_entry<T>(
        &mut self,
        (key_name, value_name): LoopNames<'_>,
        (key, value): (Value, Value),
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.bound.len();
        self.bound.extend(key_name.map(|name| (name.clone(), key)));
        self.bound.push((value_name.clone(), value));
        let result = body(self);
        self.bound.truncate(outer);
        result
    }
}

/// Why a loop cannot go over this value, if it cannot.
pub fn not_iterable_reason(value: &Value) -> Option<String> {
    let what = match value.kind() {
        Kind::Null(_) => "null".into(),
        Kind::Bool(_) | Kind::Number(_) | Kind::String(_) => format!("a {}", type_name(value)),
        Kind::Unknown(ty, _) if ty.is_primitive() => format!("a {ty}"),
        _ => return None,
    };
    Some(format!("This value is {what}, but a list, set, map, tuple or object is required."))
}

/// The keys and values of a known collection. A set's elements are their own keys.
pub fn entries(collection: &Value) -> impl Iterator<Item = (Value, Value)> {
    let is_set = matches!(collection.kind(), Kind::Set(..));
    collection.steps().map(move |(step, value)| {
        if is_set {
            return (value.clone(), value.clone());
        }
        let key = match step {
            Step::Index(index) => index.into(),
            Step::Attribute(name) | Step::Key(name) => Value::string(name),
        };
        (key, value.clone())
    })
}
