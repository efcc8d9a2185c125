//! Finds a part of a value in the value that it was converted from. Conversion sorts sets, fills in attributes and
//! changes the types of primitives, so the same path may not lead to the same part.

use super::{Aspect, Want};
use crate::base::equivalence::same;
use crate::base::value::{Kind, Step, Type, Value, convert};

/// The elements of a larger set are not paired with their sources to see whether the whole fits.
const PAIRED: usize = 64;

/// Whether `result` can be `source` after a conversion or a provider's planning, which may fill in what it leaves null.
pub fn fits(result: &Value, source: &Value) -> bool {
    if source.is_null() { result.is_null() } else { completes(result, source) }
}

fn completes(result: &Value, source: &Value) -> bool {
    if source.is_null() || result.is_clone_of(source) {
        return true;
    }
    if let (Some(fields), Some(_)) = (result.fields(), source.fields()) {
        let is_map = matches!(result.kind(), Kind::Map(..));
        let mut pairs = fields.iter().map(|(name, it)| (it, source.get(name)));
        return pairs.all(|(it, from)| from.map_or(!is_map, |from| completes(it, from)));
    }
    if let (Some(items), Some(from)) = (result.items(), source.items()) {
        if is_set(result) || is_set(source) {
            let has_source = |it| from.iter().any(|from| completes(it, from));
            return items.len() <= from.len()
                && (from.len() > PAIRED || items.iter().all(has_source));
        }
        return items.len() == from.len() && items.iter().zip(from).all(|(a, b)| completes(a, b));
    }
    match (result.kind(), source.kind()) {
        (Kind::Unknown(..), _) => !source.is_wholly_known(),
        (Kind::String(a), Kind::String(b)) => a == b,
        (Kind::Number(_), _) => converts_to(source, &Type::Number, result),
        (Kind::Bool(_), _) => converts_to(source, &Type::Bool, result),
        (Kind::String(_), _) => converts_to(source, &Type::String, result),
        _ => false,
    }
}

fn converts_to(source: &Value, ty: &Type, result: &Value) -> bool {
    convert(source, ty).is_ok_and(|it| it.kind() == result.kind())
}

pub fn is_set(value: &Value) -> bool {
    matches!(value.kind(), Kind::Set(..))
}

/// Which of the candidates became this element. `None` if none did, or if that can't be told.
pub fn pick<'v>(element: &Value, candidates: impl Iterator<Item = &'v Value>) -> Option<usize> {
    let fitting: Vec<_> = candidates.enumerate().filter(|(_, it)| fits(element, it)).collect();
    let (first, rest) = fitting.split_first()?;
    // Equal candidates all became this element, unless they are unknown: then each became one of its own.
    if rest.iter().all(|it| same(it.1, first.1) && it.1.is_wholly_known()) {
        return Some(first.0);
    }
    let mut exact = fitting.iter().filter(|it| same(element, it.1));
    let found = exact.next()?;
    (element.is_wholly_known() || exact.next().is_none()).then_some(found.0)
}

/// The longest start of a path in `result` that has a counterpart in `source`, as a path in `source`.
pub fn align(result: &Value, source: &Value, path: &[Step]) -> Vec<Step> {
    let (mut result, mut source, mut found) = (result, source, Vec::new());
    for (depth, step) in path.iter().enumerate() {
        if !source.is_known() {
            found.extend_from_slice(&path[depth..]);
            break;
        }
        let Some(part) = result.child(step) else { break };
        let step = if (is_set(result) || is_set(source)) && !result.is_clone_of(source) {
            let Some(index) = pick(part, source.children()) else { break };
            Step::Index(index)
        } else {
            step.clone()
        };
        let Some(from) = source.child(&step) else { break };
        found.push(step);
        (result, source) = (part, from);
    }
    found
}

/// What to want of `source`, and whether that is the very part and not something around it.
pub fn aligned(want: &Want, result: &Value, source: &Value) -> (Want, bool) {
    let path = align(result, source, want.steps());
    if path.len() < want.steps().len() {
        return (want.whole().at(path), false);
    }
    let mut found = want.at(path);
    // A set's elements are its keys.
    if want.aspect == Aspect::Keys && result.at(&want.path).is_some_and(is_set) {
        found.aspect = Aspect::Value;
    }
    (found, true)
}
