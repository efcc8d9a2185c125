//! Finds drift that `-refresh=false` hides, and the variables and scripts that pass the flag.

use super::attributes::{first_few, is_computed_only, versions};
use super::{Basis, Cause, Context, Explanation, Finding, SourceLocation};
use crate::base::value::Path;
use crate::planner::plan::{Action, Instance, Outcome};

const CONFIRM: &str = "A plan without the flag shows the drift.";

pub fn check(context: &Context<'_>, out: &mut Explanation) {
    let environment = context.environment;
    let is_skipped = context.asked.options.mode.flags().skip_refresh;
    let found: Vec<(&Instance, Option<Path>)> =
        context.instances().flat_map(|it| drift_of(context, it)).collect();
    let by = environment.refresh_skipped_by.as_deref().unwrap_or("the mode that was picked");
    if context.asked.inputs.is_none() {
        out.unchecked.push("Whether the refresh was skipped: a saved plan doesn't say.".into());
    } else if !is_skipped {
        out.checked.push("The refresh was not skipped.".into());
    } else if context.providers.is_none() {
        out.unchecked.push("What a refresh would have found: the recording lacks it.".into());
    } else if found.is_empty()
        && context.instances().any(|it| matches!(it.outcome, Outcome::Failed | Outcome::Blocked))
    {
        out.unchecked.push(format!("What the refresh that {by} skips would find: it fails."));
    } else if found.is_empty() {
        out.checked.push(format!("The refresh was skipped by {by}, but a refresh finds no drift."));
    }
    if is_skipped {
        for (instance, path) in &found {
            let finding = match path {
                Some(path) => Finding::new(
                    Cause::RefreshSkipped,
                    "It has drifted, and the plan did not look.",
                )
                .on(path)
                .with(versions(instance, path)),
                None => {
                    Finding::new(Cause::RefreshSkipped, "It is gone, and the plan did not look.")
                }
            };
            let outcome = match instance.action() {
                Action::NoOp => "still changes nothing here".into(),
                action => format!("would {} it", action.names().join(" and ")),
            };
            out.findings.push(
                (finding.about(instance))
                    .resting_on(Basis::Alike(by.into()))
                    .with_text(format!(
                        "-refresh=false comes from {by}. With a refresh, the plan {outcome}."
                    ))
                    .with_fix(format!("Take -refresh=false out of {by}."), CONFIRM),
            );
        }
    }

    let mut hidden: Vec<_> = found.iter().map(|(it, _)| &it.address).collect();
    hidden.dedup();
    let elsewhere = |summary: String, place: &str| {
        let effect = if hidden.is_empty() && context.refreshed.errored() {
            "Whether it hides anything is not known, since the plan fails.".into()
        } else if hidden.is_empty() {
            "A refresh finds no drift now, so it hides nothing yet.".into()
        } else {
            format!("A plan made that way misses the drift of {}.", first_few(&hidden))
        };
        let finding = Finding::new(Cause::RefreshSkipped, summary).suspected().with_text(effect);
        finding.with_fix(format!("Take -refresh=false out of {place}."), CONFIRM)
    };
    // For a query about one address, mention the flag's other uses only if that address has drifted.
    if context.query.focus.is_some() && hidden.is_empty() {
        return;
    }
    for name in
        environment.variables_skipping_refresh.iter().filter(|name| !is_skipped || *name != by)
    {
        out.findings.push(elsewhere(format!("{name} has -refresh=false."), name));
    }
    for (filename, line) in environment.scripts_skipping_refresh.iter().cloned() {
        let finding = elsewhere("A script or CI job plans with -refresh=false.".into(), &filename);
        out.findings.push(Finding { source: Some(SourceLocation { filename, line }), ..finding });
    }
}

/// The drifted paths of an instance, or one `None` if the object is gone. Computed-only attributes are listed only if
/// nothing else drifted.
fn drift_of<'a>(
    context: &Context<'a>,
    instance: &'a Instance,
) -> Vec<(&'a Instance, Option<Path>)> {
    let mut paths = match instance.drift() {
        None => return Vec::new(),
        Some(Action::Delete) => return vec![(instance, None)],
        Some(_) => context.remainder(instance).drifted(),
    };
    paths.retain(|path| context.query.touches(path));
    if !paths.iter().all(|path| is_computed_only(instance, path)) {
        paths.retain(|path| !is_computed_only(instance, path));
    }
    paths.into_iter().map(|path| (instance, Some(path))).collect()
}
