//! Helpers for an object's attributes: which differ, what each version holds at a path, and where the configuration
//! sets it.

use std::fmt::Display;

use super::Evidence;
pub use crate::base::equivalence::differing;
use crate::base::equivalence::is_blank;
use crate::base::schema::Attribute;
use crate::base::source::Span;
pub use crate::base::text::first_few;
use crate::base::value::{Marks, Name, Path, Step, Value};
use crate::lang::config::{IgnoreChanges, ResourceBlock};
pub use crate::planner::origins::filling_paths;
use crate::planner::plan::Instance;

/// What the refresh changed.
pub fn drifted(instance: &Instance) -> Vec<Path> {
    match (&instance.previous, &instance.prior) {
        (Some(previous), Some(prior)) if previous != prior => {
            differing(Some(previous), Some(prior))
        }
        _ => Vec::new(),
    }
}

pub fn differ_at(a: &Option<Value>, b: &Option<Value>, path: &Path) -> bool {
    !differing(value_at(a, path).as_ref(), value_at(b, path).as_ref()).is_empty()
}

pub fn value_at(object: &Option<Value>, path: &Path) -> Option<Value> {
    object.as_ref()?.part(path)
}

/// The marks at a path in any version of the object: what is sensitive in one version is hidden in all.
pub fn marks_at(instance: &Instance, path: &Path) -> Marks {
    let versions = [&instance.previous, &instance.prior, &instance.planned, &instance.config];
    versions
        .into_iter()
        .filter_map(|it| value_at(it, path))
        .fold(Marks::NONE, |all, it| all | it.marks())
}

pub fn version(
    label: &'static str,
    object: &Option<Value>,
    instance: &Instance,
    path: &Path,
) -> Evidence {
    let value = value_at(object, path).filter(|it| !it.is_null());
    Evidence::Value(label, value.map(|it| it.marked(marks_at(instance, path))))
}

/// The configured, stored and live values. A saved plan has no configured ones.
pub fn versions(instance: &Instance, path: &Path) -> Vec<Evidence> {
    let all = [
        ("configured", &instance.config),
        ("stored", &instance.previous),
        ("live", &instance.prior),
    ];
    all.into_iter()
        .filter(|it| it.1.is_some())
        .map(|(label, it)| version(label, it, instance, path))
        .collect()
}

/// Evidence of the change at `path` between two versions of the object.
pub fn edit(
    instance: &Instance,
    from: &Option<Value>,
    to: &Option<Value>,
    path: &Path,
) -> Evidence {
    let marks = marks_at(instance, path);
    Evidence::Edit(path.clone(), [from, to].map(|it| value_at(it, path).map(|it| it.marked(marks))))
}

pub fn overlap(a: &Path, b: &Path) -> bool {
    a.contains(b) || b.contains(a)
}

pub fn first_name(path: &Path) -> Option<&Name> {
    path.0.first()?.name()
}

/// The schema of the innermost attribute along the path.
pub fn attribute<'a>(instance: &'a Instance, path: &Path) -> Option<&'a Attribute> {
    let (mut block, mut found) = (&instance.schema.as_ref()?.block, None);
    for step in &path.0 {
        let Step::Attribute(name) = step else { continue };
        found = block.attributes.get(name).or(found);
        let Some(nested) = block.nested(name) else { break };
        block = &nested.block;
    }
    found
}

/// Whether no configuration could set it.
pub fn is_computed_only(instance: &Instance, path: &Path) -> bool {
    attribute(instance, path).is_some_and(|it| !it.optional && !it.required)
}

/// Whether the configuration leaves this path unset. It is false when the configuration is not known, as in a saved
/// plan.
pub fn is_unset(instance: &Instance, path: &Path) -> bool {
    let says_nothing =
        |it: Value| it.is_null() || attribute(instance, path).is_none() && is_blank(&it);
    instance.config.is_some() && value_at(&instance.config, path).is_none_or(says_nothing)
}

/// Whether the block's `ignore_changes` covers this path, or a part of it.
pub fn ignores(block: &ResourceBlock, path: &Path) -> bool {
    match &block.lifecycle.ignore_changes {
        IgnoreChanges::Nothing => false,
        IgnoreChanges::All(_) => true,
        IgnoreChanges::Paths(entries) => entries.iter().any(|it| overlap(&it.value, path)),
    }
}

/// Where the block sets the argument, or first writes the nested block, that the path starts with.
pub fn setting<'a>(block: Option<&'a ResourceBlock>, path: &Path) -> Option<&'a Span> {
    let name = first_name(path)?;
    block?.settings.iter().find(|it| it.name == *name && !it.in_lifecycle).map(|it| &it.span)
}

/// As one word of a POSIX shell. Addresses and paths spell out control characters, so nothing is unquotable.
pub fn shell_word(text: impl Display) -> String {
    shlex::try_quote(&text.to_string()).map(Into::into).unwrap_or_default()
}
