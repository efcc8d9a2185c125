//! Advice whose effect is in the cloud. It says what it would undo, and is withdrawn where it would do harm.

use super::{Prover, harm};
use crate::base::address::InstanceKey;
use crate::base::value::{Path, Value};
use crate::planner::explain::attributes::{first_few, marks_at, shell_word};
use crate::planner::explain::{Cause, Confidence, Context, Evidence, Finding, SourceLocation};
use crate::planner::plan::{Action, Instance, sounds_secret};
use crate::planner::trial::{self, Experiment, Goal, Objection};

pub fn revise(context: &Context<'_>, finding: &mut Finding) {
    let Some(instance) = context.subject(finding) else { return };
    let is_secret = finding.attribute.as_ref().is_some_and(|it| may_be_rotation(instance, it));
    let advice = match finding.cause {
        Cause::Drift if is_secret && instance.action() != Action::NoOp => {
            "If the secret was rotated, don't apply yet: that would put the old one back in use. Give the configuration the new secret first.".into()
        }
        Cause::Drift if instance.action().is_replace() => {
            "Don't apply yet: the plan replaces this object, and what it holds is lost. To keep it, make its block say all that the live object has.".into()
        }
        Cause::IgnoreChanges if is_secret && finding.confidence == Confidence::Confirmed => {
            "If the secret is rotated outside Terraform, keep the entry: without it, an apply would put the configured secret back in use.".into()
        }
        _ => return,
    };
    (finding.fix, finding.snippet) = (advice, None);
}

/// Whether undoing a change at this path could put an old secret back in use.
pub fn may_be_rotation(instance: &Instance, path: &Path) -> bool {
    let stores_secret = instance.address.instance.resource.type_name.split('_').any(sounds_secret)
        && instance
            .prior
            .iter()
            .flat_map(Value::children)
            .any(|it| it.is_hidden() && !it.is_null());
    let is_label = path.0.first().and_then(|it| it.name()).is_some_and(|it| it.starts_with("tags"));
    !marks_at(instance, path).is_empty() || stores_secret && !is_label
}

pub fn is_gone(instance: &Instance) -> bool {
    instance.previous.is_some() && instance.action() == Action::Create
}

/// Other findings about such an object point at the expression that misses it, and not at its block.
pub fn is_about_gone_object(finding: &Finding, instance: &Instance) -> bool {
    finding.cause == Cause::Drift
        && finding.attribute.is_none()
        && is_gone(instance)
        && finding.source == instance.span.as_ref().map(SourceLocation::from)
}

/// Taking out a block would destroy the block's other instances too.
pub fn when_gone(context: &Context<'_>, instance: &Instance) -> String {
    let address = &instance.address.instance;
    let in_repeated_module = address.module.steps().iter().any(|it| it.key != InstanceKey::None);
    let to_drop = match &address.key {
        _ if in_repeated_module => "have its module leave it out for this instance only",
        InstanceKey::Key(_) => "take its key out of for_each",
        InstanceKey::Index(_) => "drop it from what count counts, which shifts any later index",
        InstanceKey::None => "take out its block",
    };
    let mut advice = format!(
        "Apply to create it again, without the data that it held. If it should stay gone, {to_drop}."
    );
    let mut imports = context.refreshed.inputs.iter().flat_map(|it| &it.config.module.imports);
    if imports.any(|it| it.resource == address.path()) {
        advice += " An import block does nothing for it while the state holds the old object.";
    }
    if !context.query.probe && context.query.id.is_none() {
        let command = format!("planscope why --probe {}", shell_word(address));
        advice += &format!(" If someone may have made it again by hand, look first: {command}");
    }
    advice
}

/// Tries the `-replace` that a read gap suggests, and withdraws it if it would fail or take other objects along.
pub async fn try_replacing(prover: &mut Prover<'_>, finding: &mut Finding) {
    let before = prover.context.refreshed;
    let Some(object) = finding.object.clone() else { return };
    if finding.cause != Cause::ReadGap || finding.snippet.is_none() {
        return;
    }
    let experiment = Experiment { replaced: vec![object.instance.clone()], ..Default::default() };
    if prover.is_spent() && !prover.trials.contains_key(&experiment) {
        finding.snippet = None;
        finding.fix =
            "Correct the object by hand. Ask about it to see what a replacement would do.".into();
        return;
    }
    let Some(after) = prover.run(&experiment).await else { return };
    let mut others = trial::destroyed_besides(before, &after);
    others.retain(|it| *it != object);
    let harm = match trial::judge(before, &after, &Goal::Succeeds) {
        Err(objection @ Objection::Fails(_)) => harm(&objection),
        _ => (!others.is_empty()).then(|| format!("also destroy {}", first_few(&others))),
    };
    match harm {
        Some(harm) => {
            finding.snippet = None;
            finding.fix =
                format!("Correct the object by hand. With -replace, the plan would {harm}.");
        }
        None => {
            let tally = trial::Tally::of(&after);
            finding
                .evidence
                .push(Evidence::Text(format!("Tried: with -replace, the plan is {tally}.")));
        }
    }
}
