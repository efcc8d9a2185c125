//! Type unification, and convertibility between types. Nothing here looks at values.

use std::collections::HashSet;
use std::mem::discriminant;

use super::{Fields, Type};

/// Finds the type that all of these convert to, as Terraform does for the arms of a conditional or the elements of a
/// list (case `lang-conditionals`).
///
/// Of several candidates it prefers the one that loses least, such as string over number. It gives `None` if there is
/// none, or if `types` is empty. The result may contain `any`. Converting a particular value to it can still fail.
pub fn unify(types: &[Type]) -> Option<Type> {
    unify_all(types)
}

fn unify_all<'a>(types: impl IntoIterator<Item = &'a Type>) -> Option<Type> {
    let mut seen = HashSet::new();
    let mut types: Vec<&Type> = types.into_iter().filter(|ty| seen.insert(*ty)).collect();
    if let [only] = types[..] {
        return Some(only.clone());
    }
    let first = *types.iter().find(|ty| ***ty != Type::Dynamic)?;
    let has_untyped = seen.contains(&Type::Dynamic);
    let all =
        |test: &dyn Fn(&Type) -> bool| types.iter().all(|ty| **ty == Type::Dynamic || test(ty));
    if !first.is_primitive() && all(&|ty| discriminant(ty) == discriminant(first)) {
        return if has_untyped { Some(Type::Dynamic) } else { unify_same_kind(first, &types) };
    }
    let mixed = if has_untyped {
        None
    } else if all(&|ty| matches!(ty, Type::List(_) | Type::Tuple(_))) {
        unify_mixed(&types, Type::list)
    } else if all(&|ty| matches!(ty, Type::Map(_) | Type::Object(_))) {
        unify_mixed(&types, Type::map)
    } else {
        None
    };
    if mixed.is_some() {
        return mixed;
    }
    let any = |test: fn(&Type) -> bool| types.iter().any(|ty| test(ty));
    if any(|ty| matches!(ty, Type::Tuple(_))) && any(|ty| matches!(ty, Type::Object(_))) {
        return None;
    }
    types.sort_by_cached_key(|ty| preference(ty));
    types.iter().find(|to| types.iter().all(|from| converts(from, to))).map(|ty| (*ty).clone())
}

/// Tuples or objects of one shape unify member by member; otherwise they become a list or a map.
fn unify_same_kind(first: &Type, types: &[&Type]) -> Option<Type> {
    match first {
        Type::Tuple(elements) if types.iter().all(|ty| ty.members().count() == elements.len()) => {
            let mut columns = vec![Vec::new(); elements.len()];
            for ty in types {
                for (column, member) in columns.iter_mut().zip(ty.members()) {
                    column.push(member);
                }
            }
            columns.into_iter().map(unify_all).collect::<Option<Vec<_>>>().map(Type::tuple)
        }
        Type::Object(object) if types.iter().all(|ty| has_names(ty, &object.attributes)) => {
            let attributes = object.attributes.keys().map(|name| {
                Some((name.clone(), unify_all(types.iter().filter_map(|ty| ty.member(name)))?))
            });
            attributes.collect::<Option<_>>().map(Type::object_of)
        }
        Type::Map(_) | Type::Object(_) => collection(types, Type::map),
        Type::Set(_) => collection(types, Type::set),
        _ => collection(types, Type::list),
    }
}

fn has_names(ty: &Type, wanted: &Fields<Type>) -> bool {
    ty.attributes().is_some_and(|attributes| attributes.keys().eq(wanted.keys()))
}

fn collection(types: &[&Type], make: fn(Type) -> Type) -> Option<Type> {
    let whole = make(unify_all(types.iter().flat_map(|ty| ty.members()))?);
    types.iter().all(|ty| converts(ty, &whole)).then_some(whole)
}

/// Unifies lists with tuples, or maps with objects, by first turning the tuples or objects into one collection type.
fn unify_mixed(types: &[&Type], make: fn(Type) -> Type) -> Option<Type> {
    let (collections, structures): (Vec<&Type>, Vec<&Type>) =
        types.iter().partition(|ty| ty.element().is_some());
    let merged = collection(&structures, make)?;
    unify_all(collections.into_iter().chain([&merged]))
}

/// The order in which candidate types are tried: those that lose the least information sort first.
fn preference(ty: &Type) -> Vec<u8> {
    let own = match ty {
        Type::String | Type::List(_) | Type::Map(_) => 0,
        Type::Bool | Type::Number | Type::Tuple(_) | Type::Object(_) => 1,
        Type::Set(_) => 2,
        Type::Dynamic => 3,
    };
    [own].into_iter().chain(ty.members().flat_map(preference)).collect()
}

/// Whether some value of one type converts to the other.
pub fn converts(from: &Type, to: &Type) -> bool {
    if from.is_primitive() && to.is_primitive() {
        return from == to || *from == Type::String || *to == Type::String;
    }
    match (from, to) {
        (Type::Dynamic, _) | (_, Type::Dynamic) => true,
        (Type::List(from) | Type::Set(from), Type::List(to) | Type::Set(to))
        | (Type::Map(from), Type::Map(to)) => converts(from, to),
        (Type::Tuple(elements), Type::List(to) | Type::Set(to)) if **to == Type::Dynamic => {
            let untyped = |ty: &Type| *ty == Type::Dynamic;
            elements.iter().all(untyped)
                || unify_all(elements.iter()).is_some_and(|it| !untyped(&it))
        }
        (Type::Object(object), Type::Map(to)) if **to == Type::Dynamic => {
            object.attributes.is_empty() || unify_all(from.members()).is_some()
        }
        (Type::Tuple(_), Type::List(to) | Type::Set(to)) | (Type::Object(_), Type::Map(to)) => {
            from.members().all(|member| converts(member, to))
        }
        (Type::Tuple(from), Type::Tuple(to)) => {
            from.len() == to.len() && from.iter().zip(to.iter()).all(|(a, b)| converts(a, b))
        }
        (Type::Map(element), Type::Object(to)) => to
            .attributes
            .iter()
            .all(|(name, ty)| to.optional.contains(name) || converts(element, ty)),
        (Type::Object(_), Type::Object(to)) => to.attributes.iter().all(|(name, ty)| {
            from.member(name).map_or(to.optional.contains(name), |from| converts(from, ty))
        }),
        _ => false,
    }
}
