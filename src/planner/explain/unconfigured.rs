//! Finds drift that the plan accepts because the configuration leaves the attribute unset.

use super::attributes::{
    self, differ_at, drifted, first_few, is_computed_only, is_unset, overlap, value_at,
};
use super::{Cause, Context, Explanation, Finding, read_gap};
use crate::base::equivalence::{fingerprint, is_blank};
use crate::base::value::Path;
use crate::planner::plan::Instance;

pub fn check(context: &Context<'_>, out: &mut Explanation) {
    if context.asked.inputs.is_none() {
        return out
            .unchecked
            .push("Drift in unset attributes: a saved plan lacks the configured values.".into());
    }
    let (mut found, mut computed) = (Vec::new(), Vec::new());
    for instance in
        context.existing_objects().filter(|it| it.config.is_some() && !it.action().is_replace())
    {
        let drift = drifted(instance);
        let is_left = |path: &&Path| {
            is_unset(instance, path) && !differ_at(&instance.prior, &instance.planned, path)
        };
        let (left, handled): (Vec<&Path>, Vec<&Path>) = drift.iter().partition(is_left);
        let change = |path: &Path| {
            [&instance.previous, &instance.prior]
                .map(|it| value_at(it, path).as_ref().map(fingerprint))
        };
        let is_ignored = |path: &Path| {
            let here = out.findings.iter().filter(|it| {
                it.cause == Cause::IgnoreChanges && it.object.as_ref() == Some(&instance.address)
            });
            here.filter_map(|it| it.attribute.as_ref()).any(|it| overlap(it, path))
        };
        let (ignored, left): (Vec<&Path>, Vec<&Path>) =
            left.into_iter().partition(|it| is_ignored(it));
        for path in left.into_iter().filter(|path| context.query.touches(path)) {
            // Providers repeat some attributes in others, as AWS does with tags in tags_all.
            let is_echo = handled.iter().chain(&ignored).any(|other| change(other) == change(path));
            match context.query.attribute() {
                None if is_echo => {}
                None if is_computed_only(instance, path) => {
                    computed.push(format!("{}.{path}", instance.address))
                }
                _ => found.push(finding(
                    context,
                    instance,
                    path,
                    "It was changed outside Terraform, and the configuration leaves it unset.",
                )),
            }
        }
        // After an apply has stored a drifted value it no longer shows as drift, so it is reported only if the user
        // names or observes the attribute.
        let observed = context
            .query
            .observed
            .iter()
            .filter(|it| read_gap::agrees(it, instance))
            .map(|it| (&it.attribute, true));
        let named = if context.query.observed.is_empty() {
            context.query.attribute().map(|path| (path, false))
        } else {
            None
        };
        for (path, is_seen) in observed.chain(named) {
            let has_value = value_at(&instance.prior, path).is_some_and(|it| !is_blank(&it));
            let is_new = !drift.iter().any(|it| overlap(it, path)) && !is_ignored(path);
            if has_value && is_new && is_left(&path) && !is_computed_only(instance, path) {
                let finding = finding(
                    context,
                    instance,
                    path,
                    "The configuration leaves it unset, so any live value is accepted.",
                );
                found.push(if is_seen { finding } else { finding.suspected() });
            }
        }
    }
    if found.is_empty() {
        out.checked.push(
            "Nothing that the configuration could set, and leaves unset, has drifted.".into(),
        );
    }
    if !computed.is_empty() {
        out.checked.push(format!(
            "These changed, but only their providers set them: {}.",
            first_few(computed)
        ));
    }
    out.findings.append(&mut found);
}

fn finding(context: &Context<'_>, instance: &Instance, path: &Path, summary: &str) -> Finding {
    let name = attributes::first_name(path).map_or("it", |name| name);
    let fix = if is_computed_only(instance, path) {
        format!(
            "No configuration can set {name}. To be told when it changes, add a postcondition on self.{name}."
        )
    } else {
        format!(
            "Set {name} in the block, to what it should be. If other resources manage it in parts, import the new part as one."
        )
    };
    Finding::new(Cause::Unconfigured, summary)
        .about(instance)
        .on(path)
        .at(attributes::setting(context.block(instance), path))
        .with(attributes::versions(instance, path))
        .with_fix(fix, format!("The plan changes {name} when the live value differs."))
}
