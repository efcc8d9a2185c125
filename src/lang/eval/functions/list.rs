//! Functions on sequences. Those called in loops, like `element` and `length`, never walk their argument.

use std::collections::HashSet;

use super::Result;
use super::arguments::{Arguments, string_list};
use super::error::{at_call, bad_argument, check_elements, failure};
use super::signature::Returns::Computed;
use super::signature::{ANY, Function, NUMBER, Parameter};
use super::string::{count_graphemes, known_start};
use crate::base::value::{Kind, Marks, Number, Refinement, Type, Value, convert, unify};

pub fn functions() -> Vec<Function> {
    let list = || Parameter::list(Type::Dynamic);
    let marked = || ANY.with_marks();
    let candidate = || ANY.or_null().or_unknown();
    let strings = || Type::list(Type::String);
    vec![
        Function::new("length", [marked().or_unknown()], Type::Number, length),
        Function::new("coalesce", [], Type::Dynamic, coalesce).variadic(candidate()),
        Function::new("coalescelist", [], Type::Dynamic, coalesce_list).variadic(candidate()),
        Function::new("compact", [Parameter::of(strings())], strings(), compact),
        Function::new("sort", [Parameter::of(strings()).or_unknown()], strings(), sort),
        Function::new("distinct", [list()], Computed(|it| Ok(it[0].ty())), distinct),
        Function::new("concat", [], Computed(concat_type), concat).variadic(marked()),
        Function::new("flatten", [marked()], Type::Dynamic, flatten),
        Function::new("reverse", [marked()], Computed(reverse_type), reverse),
        Function::new("slice", [marked(), NUMBER, NUMBER], Computed(slice_type), slice),
        Function::new("element", [marked(), NUMBER], Computed(element_type), element)
            .may_give_null(),
        Function::new("one", [ANY], Computed(one_type), one).may_give_null(),
        Function::new(
            "chunklist",
            [list().with_marks(), NUMBER.with_marks()],
            Computed(|it| Ok(Type::list(it[0].ty()))),
            chunk,
        ),
    ]
}

/// Whether it is a known collection whose length is known too.
pub fn has_known_length(value: &Value) -> bool {
    value.length_range().is_some_and(|(fewest, most)| fewest == most)
}

/// The fewest and most elements of a collection, known or not.
pub fn length_bounds(value: &Value) -> (usize, Option<usize>) {
    match (value.length_range(), value.kind()) {
        (Some((fewest, most)), _) => (fewest, Some(most)),
        (_, Kind::Unknown(ty @ (Type::Tuple(_) | Type::Object(_)), _)) => {
            (ty.members().count(), Some(ty.members().count()))
        }
        _ => value.refinement().map_or((0, None), |it| (it.min_length, it.max_length)),
    }
}

fn length(arguments: &Arguments) -> Result {
    let value = &arguments[0];
    let (fewest, most) = match value.kind() {
        Kind::String(_) | Kind::Unknown(Type::String, _) => {
            let count = count_graphemes(known_start(value));
            (count, value.is_known().then_some(count))
        }
        Kind::Bool(_) | Kind::Number(_) | Kind::Unknown(Type::Bool | Type::Number, _) => {
            return Err(failure(arguments.mismatch(0, "a string, collection or structure")));
        }
        _ => length_bounds(value),
    };
    let bound = |count| (Number::from(count), true);
    let (lower, upper) = (Some(bound(fewest)), most.map(bound));
    let refinement = Refinement { not_null: true, lower, upper, ..Refinement::default() };
    Ok(Value::refined(Type::Number, refinement).marked(value.marks()))
}

fn coalesce(arguments: &Arguments) -> Result {
    let mixed = || failure("all arguments must have the same type");
    let ty = unify(&arguments.values.iter().map(Value::ty).collect::<Vec<_>>());
    for value in &arguments.values {
        let ty = ty.as_ref().ok_or_else(mixed)?;
        let value = convert(value, ty).map_err(|_| mixed())?;
        if !value.is_known() {
            return Ok(Value::unknown(ty.clone()));
        }
        if !value.is_null() && value.as_str() != Some("") {
            return Ok(value);
        }
    }
    Err(failure("every argument is null or an empty string"))
}

fn coalesce_list(arguments: &Arguments) -> Result {
    for (index, value) in arguments.values.iter().take_while(|it| it.is_known()).enumerate() {
        if !matches!(value.ty(), Type::List(_) | Type::Tuple(_)) {
            return Err(failure(arguments.mismatch(index, "a list or tuple")));
        }
    }
    match arguments.values.iter().find(|it| !it.is_known() || it.children().next().is_some()) {
        Some(value) if value.is_known() => Ok(value.clone()),
        Some(_) => Ok(Value::dynamic()),
        None => Err(failure("every argument is null or empty")),
    }
}

fn compact(arguments: &Arguments) -> Result {
    if !arguments.are_wholly_known() {
        return Ok(Value::unknown(arguments[0].ty()));
    }
    let kept =
        arguments[0].children().filter(|item| item.as_str().is_some_and(|it| !it.is_empty()));
    Ok(Value::list(Type::String, kept.cloned()))
}

fn sort(arguments: &Arguments) -> Result {
    if !arguments.are_wholly_known() {
        let (min_length, max_length) = length_bounds(&arguments[0]);
        let refinement =
            Refinement { not_null: true, min_length, max_length, ..Refinement::default() };
        return Ok(Value::refined(arguments[0].ty(), refinement));
    }
    let texts: Option<Vec<&str>> = arguments[0].children().map(Value::as_str).collect();
    let mut texts = texts.ok_or_else(|| failure("the list holds a null, which has no order"))?;
    texts.sort_unstable();
    Ok(string_list(texts))
}

fn distinct(arguments: &Arguments) -> Result {
    if !arguments.are_wholly_known() {
        return Ok(Value::unknown(arguments[0].ty()));
    }
    let mut seen = HashSet::new();
    let firsts = arguments[0].children().filter(|item| seen.insert(*item));
    Ok(Value::list(arguments.element_type(0), firsts.cloned()))
}

/// The type of the lists' concatenation, if all the arguments are lists that have one in common.
fn common_list_type(arguments: &Arguments) -> Option<Type> {
    let types = arguments.values.iter().map(|value| match value.kind() {
        Kind::List(..) | Kind::Unknown(Type::List(_), _) => Some(value.ty()),
        _ => None,
    });
    unify(&types.collect::<Option<Vec<_>>>()?)
}

fn concat_type(arguments: &Arguments) -> Result<Type> {
    if let Some(ty) = common_list_type(arguments) {
        return Ok(ty);
    }
    if arguments.values.iter().any(|it| it.ty() == Type::Dynamic) {
        return Ok(Type::Dynamic);
    }
    let mut members = Vec::new();
    for (index, value) in arguments.values.iter().enumerate() {
        match value.ty() {
            Type::Tuple(types) => members.extend(types.iter().cloned()),
            Type::List(_) if value.is_known() => members.extend(value.children().map(Value::ty)),
            Type::List(_) => return Ok(Type::Dynamic),
            _ => return Err(arguments.wrong_type(index, "a list or tuple")),
        }
    }
    Ok(Type::tuple(members))
}

fn concat(arguments: &Arguments) -> Result {
    if arguments.values.is_empty() {
        return Err(failure("at least one list is required"));
    }
    let mut items = Vec::new();
    let list_type = common_list_type(arguments);
    for (index, value) in arguments.values.iter().enumerate() {
        let value = convert(value, list_type.as_ref().unwrap_or(&Type::Dynamic))
            .map_err(|error| bad_argument(index, error.to_string()))?;
        items.extend_from_slice(
            ordered(&value).ok_or_else(|| arguments.wrong_type(index, "a list or tuple"))?,
        );
        check_elements(items.len())?;
    }
    let joined = match list_type {
        Some(Type::List(element)) => {
            Value::list(items.first().map_or(element, |it| it.ty().into()), items)
        }
        _ => Value::tuple(items),
    };
    Ok(joined.marked(arguments.outer_marks()))
}

/// The items of a list or tuple.
pub fn ordered(value: &Value) -> Option<&[Value]> {
    if matches!(value.kind(), Kind::Set(..)) { None } else { value.items() }
}

/// A sequence of the same kind and marks with different items. A set becomes a list.
fn rebuilt(sequence: &Value, items: impl IntoIterator<Item = Value>) -> Value {
    match sequence.kind() {
        Kind::List(element, _) | Kind::Set(element, _) => Value::list(element.clone(), items),
        _ => Value::tuple(items),
    }
    .marked(sequence.marks())
}

fn flatten(arguments: &Arguments) -> Result {
    struct Flat {
        leaves: Vec<Value>,
        marks: Marks,
        is_known: bool,
    }
    fn add(flat: &mut Flat, value: &Value) -> Result<()> {
        match value.kind() {
            Kind::Unknown(Type::Dynamic, _) => flat.is_known = false,
            Kind::Unknown(Type::List(_) | Type::Set(_) | Type::Tuple(_), _)
            | Kind::List(..)
            | Kind::Set(..)
            | Kind::Tuple(_) => {
                flat.marks |= value.marks();
                flat.is_known &= has_known_length(value);
                value.children().try_for_each(|child| add(flat, child))?;
            }
            _ => flat.leaves.push(value.clone()),
        }
        check_elements(flat.leaves.len())
    }
    arguments.items(0).map_err(at_call)?;
    let mut flat = Flat { leaves: Vec::new(), marks: Marks::NONE, is_known: true };
    add(&mut flat, &arguments[0])?;
    Ok(if flat.is_known { Value::tuple(flat.leaves) } else { Value::dynamic() }.marked(flat.marks))
}

fn reverse_type(arguments: &Arguments) -> Result<Type> {
    match arguments[0].ty() {
        Type::Tuple(types) => Ok(Type::tuple(types.iter().rev().cloned())),
        Type::List(element) | Type::Set(element) => Ok(Type::List(element)),
        Type::Dynamic => Ok(Type::Dynamic),
        _ => Err(arguments.wrong_type(0, "a list, set or tuple")),
    }
}

fn reverse(arguments: &Arguments) -> Result {
    Ok(rebuilt(&arguments[0], arguments.items(0)?.iter().rev().cloned()))
}

fn slice_type(arguments: &Arguments) -> Result<Type> {
    if arguments[0].ty() == Type::Dynamic {
        return Ok(Type::Dynamic);
    }
    let length = arguments[0].items().map_or(usize::MAX, <[_]>::len);
    let known = [1, 2].into_iter().filter(|index| arguments[*index].is_known());
    let positions = known.map(|index| position(arguments, index, length));
    if !positions.collect::<Result<Vec<_>>>()?.is_sorted() {
        return Err(bad_argument(1, "the start must not be after the end"));
    }
    match arguments[0].ty() {
        Type::Tuple(types) if arguments[1].is_known() && arguments[2].is_known() => {
            sliced(arguments, &types).map(Type::tuple)
        }
        Type::Tuple(_) => Ok(Type::Dynamic),
        list @ Type::List(_) => Ok(list),
        _ => Err(arguments.wrong_type(0, "a list or tuple")),
    }
}

fn slice(arguments: &Arguments) -> Result {
    let items = ordered(&arguments[0]).ok_or_else(|| arguments.wrong_type(0, "a list or tuple"))?;
    Ok(rebuilt(&arguments[0], sliced(arguments, items)?))
}

fn sliced<T: Clone>(arguments: &Arguments, items: &[T]) -> Result<Vec<T>> {
    let part =
        items.get(position(arguments, 1, items.len())?..position(arguments, 2, items.len())?);
    part.map(<[T]>::to_vec).ok_or_else(|| bad_argument(1, "the start must not be after the end"))
}

fn position(arguments: &Arguments, index: usize, length: usize) -> Result<usize> {
    let position = arguments.count(index)?;
    if position > length {
        return Err(bad_argument(index, "this index is past the end of the list"));
    }
    Ok(position)
}

fn element_type(arguments: &Arguments) -> Result<Type> {
    match arguments[0].ty() {
        Type::Tuple(types) if arguments[1].is_known() => wrapped(arguments, &types),
        Type::Tuple(_) | Type::Dynamic => Ok(Type::Dynamic),
        Type::List(element) => Ok((*element).clone()),
        _ => Err(failure(arguments.mismatch(0, "a list or tuple"))),
    }
}

fn element(arguments: &Arguments) -> Result {
    let list = &arguments[0];
    let items = ordered(list).ok_or_else(|| failure(arguments.mismatch(0, "a list or tuple")))?;
    Ok(wrapped(arguments, items)?.marked(list.marks()))
}

fn wrapped<T: Clone>(arguments: &Arguments, items: &[T]) -> Result<T> {
    let index = arguments.integer(1).map_err(at_call)?;
    let item = index.checked_rem_euclid(items.len() as i64).and_then(|it| items.get(it as usize));
    item.cloned().ok_or_else(|| failure("an empty list has no element"))
}

fn one_type(arguments: &Arguments) -> Result<Type> {
    match arguments[0].ty() {
        Type::Tuple(types) => Ok(at_most_one(&types)?.unwrap_or(Type::Dynamic)),
        Type::List(_) | Type::Set(_) | Type::Dynamic => Ok(arguments.element_type(0)),
        _ => Err(arguments.wrong_type(0, "a list, set or tuple")),
    }
}

fn one(arguments: &Arguments) -> Result {
    let items = arguments.items(0)?;
    if !has_known_length(&arguments[0]) {
        return Ok(Value::unknown(arguments.element_type(0)));
    }
    Ok(at_most_one(items)?.unwrap_or_else(|| Value::null(arguments.element_type(0))))
}

fn at_most_one<T: Clone>(items: &[T]) -> Result<Option<T>> {
    match items {
        [] | [_] => Ok(items.first().cloned()),
        _ => Err(bad_argument(0, "there must be no element or one, but there are more")),
    }
}

fn chunk(arguments: &Arguments) -> Result {
    let size = arguments.count(1).map_err(at_call)?;
    let size = if size == 0 { usize::MAX } else { size };
    let list = arguments[0].clone().unmarked();
    let chunks = arguments.items(0)?.chunks(size).map(|chunk| rebuilt(&list, chunk.to_vec()));
    Ok(Value::list(list.ty(), chunks).marked(arguments.outer_marks()))
}

#[cfg(test)]
mod tests {
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn lists_stay_lists_and_tuples_tuples() {
        check(
            r#"
            concat(tolist([1]), tolist(["a"])) => tolist(["1", "a"])
            concat(tolist([1]), tolist([true]), ["a"]) => [1, true, "a"]
            [reverse([1, "a"]), reverse(toset([1, 2]))] => [["a", 1], tolist([2, 1])]
            [slice([1, "a", 2], 1, 2), slice(tolist([1, 2]), 0, 1)] => [["a"], tolist([1])]
            flatten([[1, [toset(["b", "a"])]], null, { a = [] }]) => [1, "a", "b", null, { a = [] }]
            chunklist([1, 2, 3], 2) => tolist([tolist([1, 2]), tolist([3])])
            chunklist([1, 2], 0) => tolist([tolist([1, 2])])
            distinct([2, "1", 1, 2]) => tolist(["2", "1"])
            sort([10, 9, "B", "a"]) => tolist(["10", "9", "B", "a"])
            compact(["a", "", null, 0]) => tolist(["a", "0"])
            [coalesce("", null, 1, "a"), coalescelist([], [null])] => ["1", [null]]
            [element([1, 2, 3], -4), one([]), one(toset([1, 1])), length({ a = 1 })] => [3, null, 1, 1]
            "#,
        );
    }

    #[test]
    fn refusals() {
        check(
            r#"
            concat(toset([1]), [2]) => ! a list or tuple is required
            coalesce(1, true) => ! the same type
            coalesce("", null) => ! every argument
            coalescelist([1], null) => ! but have null
            element([], 0) => ! empty list
            slice([1], 0, 2) => ! past the end
            slice([1], var.number, 2) => ! past the end
            slice([1, 2], 2, 1) => ! after the end
            one([1, 2]) => ! there are more
            sort(["a", null]) => ! holds a null
            length(1) => ! but have number
            "#,
        );
    }

    #[test]
    fn unknowns() {
        check(
            r#"
            [length([var.any]), length(toset([var.string])), coalesce("a", var.any)] => [1, 1, "a"]
            length(toset(["a", var.string])) > 0 => true
            sort(["a", var.string]) => tolist([var.string, var.string])
            flatten([[var.string]]) => [var.string]
            flatten([var.list]) => ? any type
            concat(var.list, tolist([1])) => ? list of string
            concat(var.list, ["a"]) => ? any type
            distinct(["a", var.string]) => ? list of string
            element(var.list, 0) == null => ? bool
            one(toset(["a", var.string])) => ? string
            coalescelist([], var.list, ["a"]) => ? any type
            "#,
        );
    }

    #[test]
    fn marks_on_elements_stay_there() {
        check(
            r#"
            [element([1, sensitive(2)], 0), length([sensitive(1)])] => [1, 1]
            [element(sensitive([1]), 0), length(sensitive([]))] => [sensitive(1), sensitive(0)]
            concat([sensitive(1)], [2]) => [sensitive(1), 2]
            flatten([[sensitive(1)], 2]) => [sensitive(1), 2]
            flatten([sensitive([1]), 2]) => sensitive([1, 2])
            coalesce(1, sensitive(2)) => sensitive(1)
            "#,
        );
    }
}
