use std::sync::Arc;

use super::unify::{converts, unify};
use super::{Fields, Kind, Number, ObjectType, PathError, Refinement, Step, Type, Value};
use crate::base::text::Quoted;

/// Converts a value to a type by Terraform's implicit conversion rules, including the conversions that can fail, such
/// as string to number.
///
/// The result conforms to `to`. Each `any` in `to` is resolved from the value, missing optional attributes become null,
/// and attributes that `to` lacks are dropped. Marks are kept. A null or unknown converts whenever its type could.
///
/// An error never quotes the value, and its path stops at the first marked value, so it can't reveal a sensitive key.
pub fn convert(value: &Value, to: &Type) -> Result<Value, PathError> {
    if value.conforms_to(to) {
        return Ok(value.clone());
    }
    match change(value, to) {
        Ok(changed) => Ok(changed.marked(value.marks())),
        Err(error) if value.marks().is_empty() => Err(error),
        Err(error) => Err(PathError::new(error.message)),
    }
}

fn change(value: &Value, to: &Type) -> Result<Value, PathError> {
    let mismatch = || PathError::new(format!("{to} required, but have {}", value.ty()));
    match (&value.kind, to) {
        (Kind::Null(from) | Kind::Unknown(from, _), _) if !converts(from, to) => Err(mismatch()),
        (Kind::Null(from), _) => Ok(Value::null(resolve(to, from))),
        (Kind::Unknown(from, _), _) => {
            Ok(Value::refined(resolve(to, from), converted_refinement(value, from, to)))
        }
        (Kind::Bool(_) | Kind::Number(_), Type::String) => {
            Ok(Value::string(value.clone().unmarked().to_string()))
        }
        (Kind::String(text), Type::Number) => Number::parse(text)
            .map(Value::from)
            .ok_or_else(|| PathError::new("a number is required")),
        (Kind::String(text), Type::Bool) => match &**text {
            "true" | "1" => Ok(true.into()),
            "false" | "0" => Ok(false.into()),
            _ => Err(PathError::new("a bool is required: \"true\" or \"false\", in lower case")),
        },
        (Kind::Set(from, _), Type::List(element)) if value.has_unknown_length() => {
            let unknown = Value::unknown(Type::list(resolve(element, from)));
            if converts(from, element) { Ok(unknown) } else { Err(mismatch()) }
        }
        (Kind::List(..) | Kind::Set(..) | Kind::Tuple(_), Type::List(element)) => {
            elements(value, element).map(|(element, items)| Value::list(element, items))
        }
        (Kind::List(..) | Kind::Set(..) | Kind::Tuple(_), Type::Set(element)) => {
            check_same_types(value, element)?;
            elements(value, element).map(|(element, items)| Value::set(element, items))
        }
        (Kind::Map(_, fields) | Kind::Object(fields), Type::Map(element)) => {
            let (element, items) = elements(value, element)?;
            Ok(Value::map(element, fields.keys().cloned().zip(items)))
        }
        (Kind::Tuple(items), Type::Tuple(types)) if items.len() != types.len() => {
            Err(PathError::new(format!("a tuple of length {} is required", types.len())))
        }
        (Kind::Tuple(_), Type::Tuple(types)) => {
            let items = value.steps().zip(types.iter()).map(|(child, ty)| convert_child(child, ty));
            items.collect::<Result<Vec<_>, _>>().map(Value::tuple)
        }
        (Kind::Map(_, fields) | Kind::Object(fields), Type::Object(object)) => {
            attributes(fields, object)
        }
        _ => Err(mismatch()),
    }
}

fn convert_child((step, child): (Step, &Value), to: &Type) -> Result<Value, PathError> {
    convert(child, to).map_err(|error| error.inside(step))
}

/// Fails if the elements of a would-be set differ in type. For a list Terraform unifies an `any` nested inside the
/// element type, but for a set it doesn't (case `lang-edge-cases`).
fn check_same_types(value: &Value, wanted: &Type) -> Result<(), PathError> {
    if *wanted == Type::Dynamic || !wanted.has_dynamic() {
        return Ok(());
    }
    let mut types = value.children().filter_map(|it| Some(convert(it, wanted).ok()?.ty()));
    let is_uneven = types.next().is_some_and(|first| types.any(|ty| ty != first));
    if is_uneven { Err(mixed()) } else { Ok(()) }
}

fn mixed() -> PathError {
    PathError::new("all elements must have the same type")
}

/// Converts a container's children to one type. Returns that type, with `any` resolved, and the children.
fn elements(value: &Value, wanted: &Arc<Type>) -> Result<(Arc<Type>, Vec<Value>), PathError> {
    if let Kind::List(from, _) | Kind::Set(from, _) | Kind::Map(from, _) = &value.kind {
        if from.conforms_to(wanted) {
            return Ok((from.clone(), value.children().cloned().collect()));
        }
        if value.children().next().is_none() && !converts(from, wanted) {
            return Err(PathError::new(format!("elements must be {wanted}, but are {from}")));
        }
    }
    let items = value.steps().map(|child| convert_child(child, wanted));
    let items = items.collect::<Result<Vec<_>, _>>()?;
    if items.is_empty() || !wanted.has_dynamic() {
        return Ok((wanted.without_optional().into(), items));
    }
    let types: Vec<Type> = items.iter().map(Value::ty).collect();
    let mut common = unify(&types).ok_or_else(mixed)?;
    if let (Type::Dynamic, Some(typed)) = (&common, types.iter().find(|it| **it != Type::Dynamic)) {
        // Next to structural elements, Terraform accepts an untyped null in a map, but not in a list or set
        // (case `lang-edge-cases`).
        if value.items().is_some() || types.iter().any(|it| it != typed && *it != Type::Dynamic) {
            return Err(mixed());
        }
        common = typed.clone();
    }
    let items = value.steps().zip(&items).map(|((step, _), it)| convert_child((step, it), &common));
    let items = items.collect::<Result<Vec<_>, _>>()?;
    if !common.has_dynamic() {
        return Ok((common.into(), items));
    }
    // A second pass gives an empty collection of `any` the element type of its neighbours (case `lang-empty-of-any`).
    let types: Vec<Type> = items.iter().map(Value::ty).collect();
    let common = unify(&types).ok_or_else(mixed)?;
    let items = items.iter().map(|it| convert(it, &common)).collect::<Result<Vec<_>, _>>()?;
    let element = items.first().map_or(common, Value::ty);
    if items.iter().all(|it| it.ty() == element) {
        Ok((element.into(), items))
    } else {
        Err(mixed())
    }
}

/// Converts a map or object to an object type, dropping attributes that the type lacks.
fn attributes(fields: &Fields<Value>, object: &ObjectType) -> Result<Value, PathError> {
    let converted = object.attributes.iter().map(|(name, ty)| {
        let value = match fields.get(name) {
            Some(value) => convert_child((Step::Attribute(name.clone()), value), ty)?,
            None if object.optional.contains(name) => Value::null(ty.without_optional()),
            None => return Err(PathError::new(format!("attribute {} is required", Quoted(name)))),
        };
        Ok((name.clone(), value))
    });
    converted.collect::<Result<Vec<_>, _>>().map(Value::object)
}

/// The type that a null or unknown ends up with: the wanted one, with `any` filled in from the type it had.
fn resolve(wanted: &Type, from: &Type) -> Type {
    if !wanted.has_dynamic() {
        return wanted.without_optional();
    }
    let element = |wanted: &Type| {
        let members: Vec<Type> = from.members().cloned().collect();
        resolve(wanted, &unify(&members).unwrap_or(Type::Dynamic))
    };
    match (wanted, from) {
        (Type::Dynamic, _) => from.clone(),
        (Type::List(wanted), _) => Type::list(element(wanted)),
        (Type::Set(wanted), _) => Type::set(element(wanted)),
        (Type::Map(wanted), _) => Type::map(element(wanted)),
        (Type::Tuple(wanted), Type::Tuple(from)) => {
            Type::tuple(wanted.iter().zip(from.iter()).map(|(wanted, from)| resolve(wanted, from)))
        }
        (Type::Object(object), _) => Type::object_of(
            object
                .attributes
                .map(|name, wanted| resolve(wanted, from.member(name).unwrap_or(&Type::Dynamic))),
        ),
        _ => wanted.without_optional(),
    }
}

/// The part of an unknown's refinement that still holds after conversion.
fn converted_refinement(value: &Value, from: &Type, to: &Type) -> Refinement {
    let known = value.refinement().cloned().unwrap_or_default();
    let (min_length, max_length) = if to.element().is_none() {
        (0, None)
    } else if matches!(from, Type::Tuple(_) | Type::Object(_)) {
        (from.members().count(), Some(from.members().count()))
    } else {
        (known.min_length, known.max_length)
    };
    let min_length = if matches!(to, Type::Set(_)) { min_length.min(1) } else { min_length };
    Refinement { not_null: known.not_null, min_length, max_length, ..Refinement::default() }
}
