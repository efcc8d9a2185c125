//! What an `ignore_changes` entry really covers, which may be more or less than it seems to.

use crate::base::value::{Kind, Path, Step, Type, Value};
use crate::lang::config::{IgnoreChanges, ResourceBlock};
use crate::planner::explain::SourceLocation;
use crate::planner::explain::attributes::{filling_paths, first_name, overlap};
use crate::planner::plan::Instance;

pub enum Reach {
    /// The entry's own path, or a shorter one.
    Covers(Path),
    Nothing {
        reason: &'static str,
        fix: String,
        /// The entry that was meant, if that is clear.
        meant: Option<Path>,
    },
}

/// It follows the steps as the planner does when it puts the prior values back.
pub fn reach(entry: &Path, instance: &Instance) -> Reach {
    let Some(mut value) = instance.prior.as_ref() else { return Reach::Covers(entry.clone()) };
    for (depth, step) in entry.0.iter().enumerate() {
        let above = || Path(entry.0[..depth].to_vec());
        let nothing = |reason, fix| Reach::Nothing { reason, fix, meant: None };
        let respelled = |reason, step: Step| {
            let mut path = entry.clone();
            path.0[depth] = step;
            Reach::Nothing { reason, fix: format!("Write {path}."), meant: Some(path) }
        };
        match (shape(value), step) {
            (Shape::Map, Step::Attribute(key)) => {
                return respelled(
                    "A map's key must be in brackets; after a dot it has no effect.",
                    Step::Key(key.clone()),
                );
            }
            (Shape::Map, _) => {}
            // A last key on anything but a map is passed over, and all that it was to select from is ignored.
            (_, Step::Key(_)) if depth + 1 == entry.0.len() && !value.is_null() => {
                return Reach::Covers(above());
            }
            (Shape::Set, _) => {
                return nothing(
                    "The elements of a set have no positions or names to select them by.",
                    format!("Write {} to ignore all of it.", above()),
                );
            }
            (Shape::List, Step::Attribute(_) | Step::Key(_)) => {
                return nothing(
                    "A list's element is selected by its position.",
                    format!("Write {}[0] and so on, for each position.", above()),
                );
            }
            (Shape::Object, Step::Key(name)) => {
                return respelled(
                    "An object's attribute must follow a dot; in brackets it has no effect.",
                    Step::Attribute(name.clone()),
                );
            }
            _ => {}
        }
        let Some(child) = value.child(step) else { break };
        value = child;
    }
    Reach::Covers(entry.clone())
}

/// Of a value that changes though an entry looks as if it covered it: why it doesn't.
pub fn missed_by(block: &ResourceBlock, instance: &Instance, path: &Path) -> Option<String> {
    let IgnoreChanges::Paths(entries) = &block.lifecycle.ignore_changes else { return None };
    let argument = filling_paths(path).map(|it| it.0);
    let without_positions = |path: &Path| {
        let names = path.0.iter().filter_map(Step::name);
        Path(names.map(|it| Step::Attribute(it.to_lowercase().into())).collect())
    };
    let changed = without_positions(argument.as_ref().unwrap_or(path));
    let entry = entries.iter().find(|it| overlap(&without_positions(&it.value), &changed))?;
    let why = match reach(&entry.value, instance) {
        Reach::Nothing { reason, fix, .. } => format!("which covers nothing. {reason} {fix}"),
        Reach::Covers(own)
            if overlap(&own, path) && instance.action().is_replace() && own.contains(path) =>
        {
            "but a replacement is made from the configuration as it is written.".into()
        }
        Reach::Covers(own) if own.contains(path) => {
            "but that can't keep what the live object lacks, or what is not known yet.".into()
        }
        Reach::Covers(_) if argument.is_some() => {
            format!("which doesn't cover {}.", first_name(path)?)
        }
        Reach::Covers(own) if path.contains(&own) => {
            format!("which covers only that part of {path}.")
        }
        Reach::Covers(own) if own.0.iter().any(|it| matches!(it, Step::Index(_))) => {
            format!(
                "which covers only that position, and not {path}. Each position needs an entry of its own."
            )
        }
        Reach::Covers(_) => format!("which is not {path}: keys must match in case."),
    };
    Some(format!(
        "ignore_changes ({}) has {}, {why}",
        SourceLocation::from(&entry.span),
        entry.value
    ))
}

enum Shape {
    Map,
    Set,
    List,
    Object,
    Other,
}

fn shape(value: &Value) -> Shape {
    match value.kind() {
        Kind::Map(..) | Kind::Null(Type::Map(_)) => Shape::Map,
        Kind::Set(..) => Shape::Set,
        Kind::List(..) | Kind::Tuple(_) => Shape::List,
        Kind::Object(_) => Shape::Object,
        _ => Shape::Other,
    }
}
