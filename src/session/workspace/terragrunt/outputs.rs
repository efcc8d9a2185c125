//! The outputs of a unit's dependencies.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::Description;
use super::description::members;
use super::stand_in::OutputsRead;
use crate::base::source::Spanned;
use crate::base::value::json::{decode, decode_plain, decode_type, encode_plain, encode_type};
use crate::base::value::{Marks, Path, Step, Type, Value, convert};
use crate::planner::plan::{Plan, UpstreamRoot};

/// The most items in a list that is a placeholder.
const LIST_ITEMS: usize = 100;

/// An object of outputs for each `dependency` block, by its label. The sensitive ones are masked.
#[derive(Clone, Default)]
pub struct Outputs(BTreeMap<String, Value>);

/// The plans of a unit's dependencies, by the label of the `dependency` block.
pub type Planned = BTreeMap<String, UpstreamRoot>;

impl Outputs {
    pub(super) fn read(description: &Description, read: Vec<OutputsRead>) -> Self {
        let output = |(name, it): (&String, &Json)| {
            let value = decode(&it["value"], &decode_type(&it["type"]).ok()?).ok()?;
            let marks = if it["sensitive"] == true { Marks::MASKED } else { Marks::NONE };
            Some((name.clone(), value.marked(marks)))
        };
        let all = description.dependencies().into_iter().filter_map(|(label, directory)| {
            let (_, printed) = read.iter().find(|(at, _)| *at == directory)?;
            Some((label, Value::object(members(printed).filter_map(output))))
        });
        Self(all.collect())
    }

    /// As the dependencies' states have them today.
    fn stored(planned: &Planned) -> Self {
        Self::of(planned, |_, plan| {
            let stored = plan.outputs.iter().filter(|it| !it.before.is_null());
            Value::object(stored.map(|it| (it.name.clone(), it.before.clone())))
        })
    }

    /// As they are planned, with unknowns.
    pub(super) fn planned(planned: &Planned) -> Self {
        Self::of(planned, |_, plan| Value::object(plan.outputs_after_apply()))
    }

    /// As they are planned. Terragrunt can't take an unknown, so each has a placeholder: today's value, or else its
    /// mock, or else any of its type.
    pub fn with_placeholders(description: &Description, planned: &Planned) -> Self {
        let stored = Self::stored(planned);
        Self::of(planned, |label, plan| {
            let mocks = decode_plain(description.mock_outputs(label)).ok();
            let examples: Vec<_> = stored.0.get(label).into_iter().chain(&mocks).collect();
            Value::object(plan.outputs_after_apply().map(|(name, value)| {
                let examples: Vec<_> = examples.iter().filter_map(|it| it.get(&name)).collect();
                let filled = with_placeholders(&value.deeply_unmarked(), &examples);
                (name, convert(&filled, &value.ty()).unwrap_or(filled).marked(value.deep_marks()))
            }))
        })
    }

    fn of(planned: &Planned, outputs: impl Fn(&str, &Plan) -> Value) -> Self {
        Self(
            planned
                .iter()
                .map(|(label, root)| (label.clone(), outputs(label, &root.plan)))
                .collect(),
        )
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// These, with the others in place of those of the same dependency.
    #[must_use]
    pub(super) fn joined(&self, others: &Self) -> Self {
        Self(self.0.clone().into_iter().chain(others.0.clone()).collect())
    }

    /// What `output -json` would print for a dependency.
    pub(super) fn as_printed(&self, label: &str) -> Option<Json> {
        let outputs = self.0.get(label)?.fields()?.iter().map(|(name, it)| {
            let (sensitive, ty) = (it.marks().masked, encode_type(&it.ty()));
            (&**name, json!({"sensitive": sensitive, "type": ty, "value": encode_plain(it)}))
        });
        Some(outputs.collect())
    }

    /// What `output -json` would print if it had a placeholder for each output that these refer to. `None` if they use
    /// no dependency's outputs.
    pub(super) fn for_references(references: impl Iterator<Item = Spanned<Path>>) -> Option<Json> {
        let mut outputs: Option<BTreeMap<_, _>> = None;
        for Spanned { value: Path(steps), .. } in references {
            let mut names = steps.iter().map(|it| it.name().map(|it| &**it));
            let Some(at) = names.position(|it| it == Some("outputs")) else { continue };
            let all = outputs.get_or_insert_default();
            if let [name, inside @ ..] = &steps[at + 1..] {
                let value = inside.iter().rfold(any_of(&Type::String), |value, step| match step {
                    Step::Index(index) => Value::tuple(vec![value; (*index).min(LIST_ITEMS) + 1]),
                    Step::Attribute(name) | Step::Key(name) => {
                        Value::object([(name.clone(), value)])
                    }
                });
                all.extend(name.name().map(|name| (name.clone(), value)));
            }
        }
        Self([(String::new(), Value::object(outputs?))].into()).as_printed("")
    }

    /// What `dependency` is in an expression.
    pub(super) fn as_variable(&self) -> Value {
        let block = |outputs: &Value| Value::object([("outputs", outputs.clone())]);
        Value::object(self.0.iter().map(|(label, outputs)| (label.as_str(), block(outputs))))
    }
}

/// The steps after `dependency`, if the path starts there.
pub(super) fn in_dependency(path: &Path) -> Option<&[Step]> {
    let (first, rest) = path.0.split_first()?;
    (&**first.name()? == "dependency").then_some(rest)
}

fn with_placeholders(value: &Value, examples: &[&Value]) -> Value {
    if value.is_wholly_known() {
        return value.clone();
    }
    if !value.is_known() {
        let example = examples.iter().find(|it| !it.is_null());
        return example.map_or_else(|| any_of(&value.ty()), |it| it.deeply_unmarked());
    }
    let parts = value.steps().map(|(step, part)| {
        let examples: Vec<_> = examples.iter().filter_map(|it| it.child(&step)).collect();
        with_placeholders(part, &examples)
    });
    match value.fields() {
        Some(fields) => Value::object(fields.keys().cloned().zip(parts)),
        None => Value::tuple(parts),
    }
}

fn any_of(ty: &Type) -> Value {
    match ty {
        Type::Bool => false.into(),
        Type::Number => 0_usize.into(),
        Type::List(element) | Type::Set(element) => Value::tuple([any_of(element)]),
        Type::Tuple(elements) => Value::tuple(elements.iter().map(any_of)),
        Type::Map(element) => Value::object([("key", any_of(element))]),
        Type::Object(object) => {
            Value::object(object.attributes.iter().map(|(name, it)| (name.clone(), any_of(it))))
        }
        _ => "known-after-apply".into(),
    }
}
