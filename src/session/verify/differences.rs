//! Where two plans disagree. Both must have been read from JSON, so that neither has types.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::value::{Marks, Path, Step, Value};
use crate::planner::plan::{Action, CheckStatus, Instance, Plan};
use crate::provider::ImportKey;

/// Values keep their marks, and `path` never leads into a sensitive one.
#[derive(Debug)]
pub struct Difference {
    /// An object, an output or a check.
    pub subject: String,
    /// `action`, `planned`, `refreshed` and so on.
    pub aspect: &'static str,
    pub path: Path,
    /// In the order of the plans. `None` where one has nothing.
    pub values: [Option<Value>; 2],
}

type Facts = BTreeMap<(String, &'static str), Value>;

/// Every difference between two plans in their objects, outputs and failed checks, ordered by address. Empty if they
/// agree.
pub fn differences(plans: [&Plan; 2]) -> Vec<Difference> {
    let facts = plans.map(facts);
    let mut found = Vec::new();
    for key @ (subject, aspect) in facts.iter().flat_map(Facts::keys).collect::<BTreeSet<_>>() {
        let mut differs = |path, values| {
            found.push(Difference { subject: subject.clone(), aspect, path, values });
        };
        compare(Path::default(), facts.each_ref().map(|it| it.get(key)), &mut differs);
        // `compare` ignores marks, so equal values that are marked differently are reported here.
        if let ([Some(a), Some(b)], "planned") = (facts.each_ref().map(|it| it.get(key)), *aspect)
            && a.deeply_unmarked() == b.deeply_unmarked()
            && a != b
        {
            let values = [a, b].map(|it| Some(texts(outermost_marks(it, [a, b]))));
            let (subject, path) = (subject.clone(), Path::default());
            found.push(Difference { subject, aspect: "sensitive paths", path, values });
        }
    }
    found
}

fn facts(plan: &Plan) -> Facts {
    let mut facts = Facts::new();
    for it in &plan.instances {
        let known = object_facts(it).into_iter().filter_map(|(aspect, it)| Some((aspect, it?)));
        facts.extend(known.map(|(aspect, value)| ((it.address.to_string(), aspect), value)));
    }
    for it in &plan.outputs {
        let subject = || format!("output.{}", it.name);
        facts.insert((subject(), "action"), action(it.action));
        facts.insert((subject(), "previous"), it.before.clone());
        facts.insert((subject(), "planned"), it.after.clone());
    }
    for it in plan.checks.iter().filter(|it| it.status == CheckStatus::Fail) {
        facts.insert((it.address.clone(), "check"), "fail".into());
    }
    facts
}

fn object_facts(it: &Instance) -> [(&'static str, Option<Value>); 9] {
    let change = it.change.as_ref();
    let import = |key: &ImportKey| match key {
        ImportKey::Id(id) => Value::string(id),
        ImportKey::Identity(identity) => identity.clone(),
    };
    let replace_paths = change.map(|it| it.replace_paths.iter().cloned().collect::<BTreeSet<_>>());
    [
        ("action", change.map(|it| action(it.action))),
        ("reason", change.and_then(|it| it.reason).map(|it| it.name().into())),
        ("forces replacement", replace_paths.filter(|it| !it.is_empty()).map(texts)),
        ("moved from", it.moved_from.as_ref().map(|it| Value::string(it.to_string()))),
        ("import", it.import.as_ref().map(import)),
        ("tainted", it.tainted.then(|| true.into())),
        ("before drift", if it.listed_drift().is_some() { it.previous.clone() } else { None }),
        ("refreshed", it.prior.clone()),
        ("planned", if change.is_some() { it.planned.clone() } else { None }),
    ]
}

fn action(action: Action) -> Value {
    Value::string(action.names().join(", then "))
}

fn texts(paths: BTreeSet<Path>) -> Value {
    Value::tuple(paths.iter().map(|it| Value::string(it.to_string())))
}

/// The marked paths of a value, each shortened to the outermost point that either plan marks, so that no key inside a
/// secret shows.
fn outermost_marks(value: &Value, both: [&Value; 2]) -> BTreeSet<Path> {
    let is_secret =
        |path: &Path| both.iter().any(|it| it.at(path).is_some_and(|it| it.marks().sensitive));
    let cut = |(path, _): (Path, Marks)| {
        (0..=path.0.len()).map(|length| Path(path.0[..length].to_vec())).find(is_secret)
    };
    value.path_marks().into_iter().filter_map(cut).collect()
}

fn compare(
    path: Path,
    values: [Option<&Value>; 2],
    differs: &mut impl FnMut(Path, [Option<Value>; 2]),
) {
    let is_container = |it: &Value| it.marks().is_empty() && it.children().next().is_some();
    match values {
        [Some(a), Some(b)] if a == b || a.deeply_unmarked() == b.deeply_unmarked() => {}
        [Some(a), Some(b)]
            if is_container(a) && is_container(b) && a.items().is_some() == b.items().is_some() =>
        {
            let steps: BTreeSet<Step> = a.steps().chain(b.steps()).map(|(step, _)| step).collect();
            for step in steps {
                compare(path.join(step.clone()), [a.child(&step), b.child(&step)], differs);
            }
        }
        _ => {
            let marks = values.iter().flatten().fold(Marks::NONE, |all, it| all | it.marks());
            differs(path, values.map(|it| Some(it?.clone().marked(marks))));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::session::saved_plan::SavedPlan;

    fn listed(changes: [Json; 2]) -> Vec<String> {
        let plans = changes.map(|change| {
            let entry = json!({"address": "a_b.c", "provider_name": "x/a", "change": change});
            let text = json!({"resource_changes": [entry]}).to_string();
            SavedPlan::parse("test", text.as_bytes(), None).unwrap().into_plan()
        });
        let line = |it: Difference| {
            let is_secret = it.values.iter().flatten().all(|it| it.marks().sensitive);
            format!("{} {}{}", it.aspect, it.path, if is_secret { " secret" } else { "" })
        };
        differences(plans.each_ref()).into_iter().map(line).collect()
    }

    #[test]
    fn a_difference_is_named_at_its_leaf_but_never_inside_a_secret() {
        let change = |port: u8, key: &str, sensitive: Json| {
            let after = json!({"rules": [{"port": port}], "tokens": {key: 1}});
            json!({"actions": ["create"], "after": after, "after_sensitive": sensitive})
        };
        let hidden = || json!({"tokens": true});
        assert_eq!(listed([change(1, "k", hidden()), change(1, "k", hidden())]), [""; 0]);
        assert_eq!(
            listed([change(1, "k", hidden()), change(2, "other", json!({}))]),
            ["planned rules[0].port", "planned tokens secret"]
        );
        assert_eq!(
            listed([change(1, "k", hidden()), change(1, "k", json!({}))]),
            ["sensitive paths "]
        );
    }

    #[test]
    fn an_unknown_differs_from_a_null() {
        let unknown =
            json!({"actions": ["create"], "after": {"a": 1}, "after_unknown": {"id": true}});
        let null = json!({"actions": ["update"], "after": {"a": 1, "id": null}});
        assert_eq!(listed([unknown, null]), ["action ", "planned id"]);
    }
}
