//! `ignore_changes`: puts prior values in the place of configured ones.

use crate::base::schema::Block;
use crate::base::value::{Kind, Name, Step, Type, Value};
use crate::lang::config::IgnoreChanges;

/// The configuration that the provider is given.
pub fn in_config(rules: &IgnoreChanges, block: &Block, prior: &Value, config: &Value) -> Value {
    match rules {
        IgnoreChanges::All(_) => {
            block.map_attributes(prior, |it| it.computed && !it.optional, |it| Value::null(it.ty()))
        }
        IgnoreChanges::Nothing | IgnoreChanges::Paths(_) => in_plan(rules, prior, config),
    }
}

/// The legacy SDK may plan what was not configured, so its plans are held to the rules as well.
pub fn in_plan(rules: &IgnoreChanges, prior: &Value, planned: &Value) -> Value {
    match rules {
        IgnoreChanges::Nothing => planned.clone(),
        IgnoreChanges::All(_) => prior.clone(),
        IgnoreChanges::Paths(paths) => {
            paths.iter().fold(planned.clone(), |value, path| restore(prior, &value, &path.value.0))
        }
    }
}

/// Gives `value` with the prior value at `path`. A path that either side lacks has no effect.
fn restore(prior: &Value, value: &Value, path: &[Step]) -> Value {
    let (step, rest) = match path {
        [] => return restore_last(prior, value, None),
        [Step::Key(key)] => return restore_last(prior, value, Some(key)),
        [step, rest @ ..] => (step, rest),
    };
    let follows = |value: &Value| {
        matches!(
            (value.kind(), step),
            (Kind::Object(_), Step::Attribute(_))
                | (Kind::Map(..), Step::Key(_))
                | (Kind::List(..) | Kind::Tuple(_), Step::Index(_))
        )
    };
    if !follows(prior) || !follows(value) {
        return value.clone();
    }
    let Some(earlier) = prior.child(step) else { return value.clone() };
    value.map_children(
        |at, child| if at == *step { restore(earlier, child, rest) } else { child.clone() },
    )
}

/// The last step of a path. `key` restores one entry of a map, also one that the configuration adds or drops (case
/// `core-ignore-changes-map-key`). Without a key, or on anything but a map, the whole prior value is restored.
fn restore_last(prior: &Value, value: &Value, key: Option<&Name>) -> Value {
    match (value.ty(), key) {
        (Type::Map(_), _) if !value.is_known() => value.clone(),
        (Type::Map(element), Some(key)) => {
            let others =
                value.fields().into_iter().flat_map(|it| it.cloned()).filter(|it| it.0 != *key);
            let kept = prior.get(key).filter(|it| it.conforms_to(&element));
            let entries: Vec<_> = others.chain(kept.map(|it| (key.clone(), it.clone()))).collect();
            if entries.is_empty() && value.is_null() {
                return value.clone();
            }
            Value::map(element, entries).marked(value.marks())
        }
        _ => prior.clone(),
    }
}
