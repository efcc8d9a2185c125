use std::collections::BTreeMap;

use super::Result;
use super::arguments::{Arguments, string_list};
use super::error::{bad_argument, check_elements, failure};
use super::list::ordered;
use super::signature::Returns::Computed;
use super::signature::{ANY, Function, Parameter, STRING};
use crate::base::value::{Kind, Marks, Name, Type, Value, convert};

pub fn functions() -> Vec<Function> {
    let marked = || ANY.with_marks();
    let lists = || Type::map(Type::list(Type::String));
    let keys_list = Parameter::list(Type::String).with_marks();
    let key = STRING.with_marks().or_unknown();
    vec![
        Function::new("keys", [marked().or_unknown()], Type::Dynamic, keys),
        Function::new("values", [marked()], Computed(values_type), values),
        Function::new("lookup", [marked().or_typed_unknown(), key], Type::Dynamic, lookup)
            .variadic(marked().or_null().or_unknown())
            .may_give_null(),
        Function::new("merge", [], Computed(merge_type), merge).variadic(marked().or_null()),
        Function::new("transpose", [Parameter::of(lists())], lists(), transpose),
        Function::new("zipmap", [keys_list, marked()], Computed(zip_type), zip),
    ]
}

fn keys(arguments: &Arguments) -> Result {
    let keys = match arguments[0].kind() {
        Kind::Map(_, fields) => string_list(fields.keys()),
        Kind::Object(fields) => Value::tuple(fields.keys().map(Value::string)),
        Kind::Unknown(Type::Object(object), _) => {
            Value::tuple(object.attributes.keys().map(Value::string))
        }
        Kind::Unknown(Type::Map(_), _) => Value::unknown(Type::list(Type::String)),
        Kind::Unknown(Type::Dynamic, _) => return Ok(Value::dynamic()),
        _ => return Err(arguments.wrong_type(0, "a map or object")),
    };
    Ok(keys.marked(arguments.outer_marks()))
}

fn values_type(arguments: &Arguments) -> Result<Type> {
    match arguments[0].ty() {
        Type::Map(element) => Ok(Type::List(element)),
        Type::Object(object) => Ok(Type::tuple(object.attributes.values().cloned())),
        Type::Dynamic => Ok(Type::Dynamic),
        _ => Err(failure(arguments.mismatch(0, "a map or object"))),
    }
}

fn values(arguments: &Arguments) -> Result {
    let values = match arguments[0].kind() {
        Kind::Map(element, fields) => Value::list(element.clone(), fields.values().cloned()),
        Kind::Object(fields) => Value::tuple(fields.values().cloned()),
        _ => return Err(failure(arguments.mismatch(0, "a map or object"))),
    };
    Ok(values.marked(arguments.outer_marks()))
}

fn lookup(arguments: &Arguments) -> Result {
    let (map, key, default) = match &arguments.values[..] {
        [map, key] => (map, key, None),
        [map, key, default] => (map, key, Some(default)),
        _ => return Err(failure("it takes two or three arguments")),
    };
    let element = match map.kind() {
        Kind::Map(element, _) | Kind::Unknown(Type::Map(element), _) => element,
        Kind::Object(_) | Kind::Unknown(Type::Object(_), _) => &Type::Dynamic,
        _ => return Err(arguments.wrong_type(0, "a map or object")),
    };
    let default = default.map(|it| convert(it, element)).transpose().map_err(|_| {
        bad_argument(2, format!("the default must have the type of the map's elements: {element}"))
    })?;
    let missing = |name| {
        let error = failure(format!("there is no key {}, and no default", arguments.quote(name)));
        let is_object = matches!(map.kind(), Kind::Object(_) | Kind::Unknown(Type::Object(_), _));
        if is_object { error.at_argument(0) } else { error }
    };
    let found = match (map.kind(), key.as_str()) {
        (Kind::Unknown(ty, _), Some(name)) => {
            let ty = ty.member(name).cloned().or(default.map(|it| it.ty()));
            Value::unknown(ty.ok_or_else(|| missing(name))?)
        }
        (_, Some(name)) => map.get(name).cloned().or(default).ok_or_else(|| missing(name))?,
        (_, None) => Value::unknown(element.clone()),
    };
    Ok(found.marked(map.marks() | key.marks()))
}

/// The arguments' type, if they all have the same one.
fn only_type(arguments: &Arguments) -> Option<Type> {
    let mut types = arguments.values.iter().map(Value::ty);
    types.next().filter(|first| types.all(|ty| ty == *first))
}

fn merge_type(arguments: &Arguments) -> Result<Type> {
    let (mut attributes, mut are_known) = (Vec::new(), true);
    for (index, value) in arguments.values.iter().enumerate() {
        match value.ty() {
            Type::Dynamic => return Ok(Type::Dynamic),
            Type::Object(_) | Type::Map(_) if value.is_null() => {}
            Type::Object(object) => attributes.extend(object.attributes.cloned()),
            Type::Map(element) => {
                are_known &= value.is_known();
                let keys = value.fields().into_iter().flat_map(|fields| fields.keys());
                attributes.extend(keys.map(|key| (key.clone(), (*element).clone())));
            }
            _ => return Err(failure(arguments.mismatch(index, "a map or object"))),
        }
    }
    let merged = are_known.then(|| Type::object(attributes));
    Ok(only_type(arguments).or(merged).unwrap_or(Type::Dynamic))
}

fn merge(arguments: &Arguments) -> Result {
    let (mut entries, mut marks) = (Vec::new(), Marks::NONE);
    // After an untyped null, Terraform stops checking types, and accepts any null or empty sequence
    // (case `fn-edge-cases`).
    let mut is_lenient = false;
    for (index, value) in arguments.values.iter().enumerate() {
        match value.kind() {
            Kind::Map(_, fields) | Kind::Object(fields) => {
                marks |= value.marks();
                entries.extend(fields.cloned());
                check_elements(entries.len())?;
            }
            Kind::Null(Type::Dynamic) => is_lenient = true,
            Kind::Null(Type::Map(_) | Type::Object(_)) => {}
            _ if is_lenient && (value.is_null() || value.items() == Some(&[])) => {}
            _ => return Err(failure(arguments.mismatch(index, "a map or object"))),
        }
    }
    let has_object = arguments.values.iter().any(|it| matches!(it.kind(), Kind::Object(_)));
    let merged = match if has_object { None } else { only_type(arguments) } {
        Some(Type::Map(element)) => Value::map(element, entries),
        Some(Type::Object(object)) if !object.attributes.is_empty() => {
            return Err(failure("every argument is a null object"));
        }
        _ => Value::object(entries),
    };
    Ok(merged.marked(marks))
}

fn transpose(arguments: &Arguments) -> Result {
    if !arguments.are_wholly_known() {
        return Ok(Value::unknown(arguments[0].ty()));
    }
    let null = || failure("the map must hold no null, and neither may its lists");
    let mut holders: BTreeMap<&str, Vec<&Name>> = BTreeMap::new();
    for (key, list) in arguments.fields(0)?.iter() {
        for item in list.items().ok_or_else(null)? {
            holders.entry(item.as_str().ok_or_else(null)?).or_default().push(key);
        }
    }
    let entries = holders.into_iter().map(|(text, keys)| (text, string_list(keys)));
    Ok(Value::map(Type::list(Type::String), entries))
}

fn zip_type(arguments: &Arguments) -> Result<Type> {
    match arguments[1].ty() {
        Type::List(element) => Ok(Type::Map(element)),
        Type::Tuple(types) if arguments[0].is_wholly_known() => {
            zip_entries(&arguments[0], &types).map(Type::object)
        }
        Type::Tuple(_) | Type::Dynamic => Ok(Type::Dynamic),
        _ => Err(failure(arguments.mismatch(1, "a list or tuple of values"))),
    }
}

fn zip(arguments: &Arguments) -> Result {
    let (keys, values) = (&arguments[0], &arguments[1]);
    let items = if keys.is_wholly_known() { ordered(values) } else { None };
    let Some(items) = items else {
        return Ok(Value::unknown(zip_type(arguments)?).marked(arguments.outer_marks()));
    };
    let zipped = match values.kind() {
        Kind::List(element, _) => Value::map(element.clone(), zip_entries(keys, items)?),
        _ => Value::object(zip_entries(keys, items)?),
    };
    Ok(zipped.marked(keys.deep_marks() | values.marks()))
}

fn zip_entries<'a, T: Clone>(keys: &'a Value, items: &[T]) -> Result<Vec<(&'a str, T)>> {
    if keys.children().count() != items.len() {
        return Err(failure("there must be as many keys as values"));
    }
    let entries = keys.children().zip(items).map(|(key, item)| Some((key.as_str()?, item.clone())));
    entries.collect::<Option<_>>().ok_or_else(|| failure("a key must not be null"))
}

#[cfg(test)]
mod tests {
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn maps_stay_maps_and_objects_objects() {
        check(
            r#"
            [keys({ b = 1, B = 2 }), values(tomap({ b = 1, a = 2 }))] => [["B", "b"], tolist([2, 1])]
            [lookup({ a = null }, "a", 1), lookup(tomap({ a = "x" }), "b", 5)] => [null, "5"]
            merge(tomap({ a = 1 }), tomap({ a = 2, b = 3 })) => tomap({ a = 2, b = 3 })
            merge(tomap({ a = 1 }), null, { b = "x" }) => { a = 1, b = "x" }
            merge() => {}
            zipmap(["a", "a", 1], [1, 2, "x"]) => { a = 2, "1" = "x" }
            zipmap(["a"], tolist([1])) => tomap({ a = 1 })
            transpose({ a = [1, 2], b = [2] }) => tomap({ 1 = tolist(["a"]), 2 = tolist(["a", "b"]) })
            "#,
        );
    }

    #[test]
    fn refusals() {
        check(
            r#"
            lookup({ a = 1 }, "b") => ! no key "b"
            lookup(tomap({ a = 1 }), "a", "x") => ! the default must have
            merge([{ a = 1 }]) => ! but have tuple
            zipmap(["a"], [1, 2]) => ! as many keys
            zipmap(["a"], toset([1])) => ! a list or tuple
            transpose({ a = [null] }) => ! no null
            "#,
        );
    }

    #[test]
    fn unknowns_and_marks() {
        check(
            r#"
            lookup({ a = 1, b = var.any }, "a", var.any) => 1
            lookup(tomap({ a = 1 }), var.string, 2) => ? number
            keys(var.bool ? { a = 1 } : { a = 2 }) => ["a"]
            merge(var.map, tomap({ a = "x" })) => ? map of string
            merge(var.map, { a = "x" }) => ? any type
            zipmap([var.string], tolist([1])) => ? map of number
            [keys({ a = sensitive(1) }), lookup({ a = 1 }, "a", sensitive(2))] => [["a"], 1]
            lookup(sensitive({}), "a", 1) => sensitive(1)
            merge({ a = sensitive(1) }, { b = 2 }) => { a = sensitive(1), b = 2 }
            zipmap([sensitive("a")], [1]) => sensitive({ a = 1 })
            "#,
        );
    }
}
