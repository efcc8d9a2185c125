//! Functions that look for something among a sequence's elements.

use std::collections::{HashMap, HashSet};

use super::Result;
use super::arguments::Arguments;
use super::error::{at_call, failure};
use super::list::ordered;
use super::signature::Returns::Computed;
use super::signature::{ANY, Function, Parameter};
use crate::base::value::{Type, Value, convert, unify};
use crate::lang::eval::ResultCache;

pub fn functions() -> Vec<Function> {
    let sought = ANY.refusing_null_with(
"this argument must not be null: searching for null is new in Terraform 1.16 and OpenTofu 1.13, and planscope follows earlier releases");
    let list = || Parameter::list(Type::Dynamic);
    vec![
        Function::new("alltrue", [Parameter::list(Type::Bool)], Type::Bool, |it| {
            // The first element that is not true decides, so an unknown hides a later false (case `fn-unknown`).
            let other = it[0].children().find(|item| item.as_bool() != Some(true));
            Ok(Value::maybe(other.map_or(Some(true), |item| item.is_known().then_some(false))))
        }),
        Function::new("anytrue", [Parameter::list(Type::Bool)], Type::Bool, |it| {
            let is_found = it[0].children().any(|item| item.as_bool() == Some(true));
            Ok(Value::maybe((is_found || it.are_wholly_known()).then_some(is_found)))
        }),
        Function::new(
            "contains",
            [ANY, sought],
            Computed(|it| Ok(it.if_typed(Type::Bool))),
            contains,
        ),
        Function::new("index", [ANY, ANY], Computed(|it| Ok(it.if_typed(Type::Number))), index),
        Function::new(
            "matchkeys",
            [list(), list(), list()],
            Computed(|it| key_type(it).map(|_| it[0].ty())),
            match_keys,
        ),
    ]
}

fn equal(a: &Value, b: &Value) -> Option<bool> {
    match (a.as_str(), b.as_str()) {
        (Some(a), Some(b)) => Some(a == b),
        _ => a.equals(b).as_bool(),
    }
}

/// An index of a sequence, so that a search needn't compare every element.
pub struct Positions {
    /// Where each wholly known element first is.
    known: HashMap<Value, usize>,
    /// Where the elements are that have unknowns in them.
    others: Vec<usize>,
}

impl Positions {
    pub fn of(sequence: &Value) -> Self {
        let (mut known, mut others) = (HashMap::new(), Vec::new());
        for (position, item) in sequence.children().enumerate() {
            if item.is_wholly_known() {
                known.entry(item.clone()).or_insert(position);
            } else {
                others.push(position);
            }
        }
        Self { known, others }
    }
}

/// What a search for the second argument finds in the first.
struct Found {
    /// The position of the first element that equals it.
    equal: Option<usize>,
    /// That of the first element that may turn out to equal it. One that comes after `equal` may be left out.
    undecided: Option<usize>,
}

fn search(arguments: &Arguments, items: &[Value]) -> Found {
    let (sequence, sought) = (&arguments[0], &arguments[1]);
    if ResultCache::is_large(sequence)
        && sought.is_wholly_known()
        && let Some(cache) = arguments.scope.result_cache()
        && let Some(positions) = cache.positions(arguments.span, sequence)
    {
        let mut others = positions.others.iter().copied();
        return Found {
            equal: positions.known.get(sought).copied(),
            undecided: others.find(|&position| equal(sought, &items[position]).is_none()),
        };
    }
    let mut undecided = None;
    for (position, item) in items.iter().enumerate() {
        match equal(sought, item) {
            Some(true) => return Found { equal: Some(position), undecided },
            Some(false) => {}
            None => undecided = undecided.or(Some(position)),
        }
    }
    Found { equal: None, undecided }
}

fn contains(arguments: &Arguments) -> Result {
    Ok(Value::maybe(match search(arguments, arguments.items(0).map_err(at_call)?) {
        Found { equal: Some(_), .. } => Some(true),
        Found { undecided: Some(_), .. } => None,
        _ => Some(false),
    }))
}

fn index(arguments: &Arguments) -> Result {
    let items =
        ordered(&arguments[0]).ok_or_else(|| failure(arguments.mismatch(0, "a list or tuple")))?;
    let Found { equal, undecided } = search(arguments, items);
    match equal {
        Some(position) if undecided.is_none_or(|it| it > position) => Ok(position.into()),
        _ if undecided.is_some() => Ok(Value::unknown(Type::Number)),
        _ => Err(failure("the list does not hold that value")),
    }
}

fn key_type(arguments: &Arguments) -> Result<Type> {
    unify(&[arguments[1].ty(), arguments[2].ty()])
        .ok_or_else(|| failure("the keys and those sought must have the same type"))
}

fn match_keys(arguments: &Arguments) -> Result {
    let ty = key_type(arguments)?;
    let unified = |index| convert(&arguments[index], &ty).map_err(|it| failure(it.to_string()));
    let (values, keys, sought) = (&arguments[0], unified(1)?, unified(2)?);
    if values.length_range() != keys.length_range() {
        return Err(failure("there must be as many keys as values"));
    }
    let nothing = Value::list(arguments.element_type(0), []);
    if sought.children().next().is_none() {
        return Ok(nothing);
    }
    if !values.is_wholly_known() || !keys.is_wholly_known() {
        return Ok(Value::unknown(values.ty()));
    }
    let known: HashSet<&Value> = sought.children().take_while(|it| it.is_wholly_known()).collect();
    // If a search reaches an unknown, Terraform returns an empty list rather than an unknown (case `fn-edge-cases`).
    if !sought.is_wholly_known() && !keys.children().all(|key| known.contains(key)) {
        return Ok(nothing);
    }
    let found = values.children().zip(keys.children()).filter(|(_, key)| known.contains(key));
    Ok(Value::list(arguments.element_type(0), found.map(|(value, _)| value.clone())))
}

#[cfg(test)]
mod tests {
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn known_elements() {
        check(
            r#"
            [alltrue([]), alltrue([true, null]), anytrue([null, "true"])] => [true, false, true]
            [contains([1], "1"), contains(toset([[1]]), [1.0])] => [false, true]
            index([1, "1", "1"], "1") => 1
            matchkeys(["a", "b", "c"], [1, 2, 1], ["1"]) => tolist(["a", "c"])
            contains(["a", sensitive("b")], "a") => sensitive(true)
            contains(["a"], null) => ! must not be null
            index(["a"], "b") => ! does not hold
            index(toset(["a"]), "a") => ! a list or tuple
            matchkeys(["a"], [1, 2], [1]) => ! as many keys
            "#,
        );
    }

    #[test]
    fn unknown_elements() {
        check(
            r#"
            [alltrue([false, var.bool]), anytrue([var.bool, true])] => [false, true]
            alltrue([var.bool, false]) => ? bool
            [contains([var.string, "a"], "a"), index(["a", var.string], "a")] => [true, 0]
            [for it in ["a", "b", "c"] : contains(toset(["c", null, "a"]), it)] => [true, false, true]
            contains(toset([var.string, "b"]), "a") => ? bool
            contains([var.string], "a") => ? bool
            contains(["a"], var.any) => ? any type
            index([var.string, "a"], "a") => ? number
            matchkeys([var.string], ["a"], ["a"]) => ? list of string
            "#,
        );
    }
}
