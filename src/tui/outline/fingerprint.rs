//! Numbers that stand for a change. Review marks are stored as these, so they must be the same in every release: the
//! fixture `reviewed-v1.json` holds some.

use sha2::{Digest, Sha256};

use crate::base::equivalence::same;
use crate::base::value::{Kind, Path, Value};
use crate::planner::plan::{Action, Instance, OutputChange};
use crate::report::words::Badge;

/// It leaves out the attributes that stay, so that one which the cloud keeps changing doesn't clear a mark.
pub fn of_object(object: &Instance, badges: &[Badge]) -> u64 {
    let mut digest = Writer::default();
    digest.text(&object.address.to_string());
    digest.text(&object.action().names().join(" "));
    digest.text(&object.moved_from.as_ref().map(ToString::to_string).unwrap_or_default());
    for badge in badges.iter().filter(|it| **it != Badge::Normalised) {
        digest.text(&format!("{badge:?}"));
    }
    let (before, after) = match object.action() {
        Action::NoOp => (object.previous.as_ref(), object.prior.as_ref()),
        _ => (object.prior.as_ref(), object.planned.as_ref()),
    };
    for (own, other) in [(before, after), (after, before)] {
        digest.text("side");
        for (step, value) in own.into_iter().flat_map(Value::steps) {
            let name = step.name().map_or("", |it| it);
            if name == "id"
                || !other.and_then(|it| it.child(&step)).is_some_and(|it| same(it, value))
            {
                digest.text(name);
                digest.value(value);
            }
        }
    }
    digest.finish()
}

pub fn of_output(output: &OutputChange) -> u64 {
    let mut digest = Writer::default();
    digest.text(&output.name);
    digest.text(&output.action.names().join(" "));
    digest.value(&output.before);
    digest.value(&output.after);
    digest.finish()
}

/// For the part of an object's change that one cause accounts for.
pub fn of_share(action: Action, attributes: &[Path]) -> u64 {
    let mut digest = Writer::default();
    digest.text(&action.names().join(" "));
    for path in attributes {
        digest.text(&path.to_string());
    }
    digest.finish()
}

#[derive(Default)]
struct Writer(Sha256);

impl Writer {
    fn text(&mut self, text: &str) {
        self.0.update((text.len() as u64).to_be_bytes());
        self.0.update(text);
    }

    fn value(&mut self, value: &Value) {
        match value.kind() {
            Kind::Null(_) => self.0.update("-"),
            Kind::Unknown(..) => self.0.update("?"),
            Kind::Bool(truth) => self.0.update(if *truth { "T" } else { "F" }),
            Kind::Number(number) => self.0.update(format!("#{number};")),
            Kind::String(text) => self.text(text),
            Kind::List(..) | Kind::Set(..) | Kind::Tuple(_) | Kind::Map(..) | Kind::Object(_) => {
                self.0.update("[");
                for (step, child) in value.steps() {
                    self.text(step.name().map_or("", |it| it));
                    self.value(child);
                }
                self.0.update("]");
            }
        }
    }

    fn finish(self) -> u64 {
        self.0.finalize().iter().take(8).fold(0, |number, byte| number << 8 | u64::from(*byte))
    }
}
