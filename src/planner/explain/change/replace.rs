//! Why an object is replaced rather than updated, and in which order.

use super::ChangeExplainer;
use crate::base::value::Path;
use crate::planner::explain::attributes::{self, differ_at, overlap, shell_word, value_at};
use crate::planner::explain::{Cause, Evidence, Finding};
use crate::planner::plan::{self, Action, Instance, Reason};

impl<'a> ChangeExplainer<'a> {
    pub(super) fn replaced(&mut self, instance: &'a Instance, only: Option<&Path>) {
        let Some(change) = &instance.change else { return };
        let stays = "The plan no longer replaces it.";
        for path in
            change.replace_paths.iter().filter(|path| only.is_none_or(|only| overlap(only, path)))
        {
            let by = if value_at(&instance.planned, path).is_some_and(|it| !it.is_wholly_known()) {
                "it is unknown until apply, which counts as a change"
            } else {
                match (
                    differ_at(&instance.previous, &instance.prior, path),
                    differ_at(&instance.previous, &instance.planned, path),
                ) {
                    (true, false) => "drift changed it",
                    (true, true) => "both drift and the configuration changed it",
                    (false, _) => "the configuration changed it",
                }
            };
            let finding = self.on(
                Cause::ForcesReplacement,
                format!("The provider can't change it in place, and {by}."),
                instance,
                path,
            );
            let values = [("live", &instance.prior), ("planned", &instance.planned)]
                .map(|(label, it)| attributes::version(label, it, instance, path));
            let fix = format!(
                "To keep the object, make the configured {path} equal the live one, or list it in ignore_changes."
            );
            self.findings.push(finding.with(values).with_fix(fix, stays));
        }
        if change.reason == Some(Reason::Requested) {
            let finding =
                Finding::new(Cause::ForcesReplacement, "-replace asks for it.").about(instance);
            self.findings.push(
                finding
                    .with_text("Its address is among the -replace flags.")
                    .with_fix("Leave the flag out.", stays),
            );
        }
        if instance.tainted {
            let finding = Finding::new(
                Cause::Tainted,
                "It is marked as tainted, so it is replaced whatever its values.",
            )
            .about(instance);
            let finding = finding.with_text("The state marks an object so when creating it fails part way, or by the taint command.");
            let command =
                format!("{} untaint {}", self.context.tool(), shell_word(&instance.address));
            self.findings
                .push(finding.with_fix("If you know it to be sound:", stays).with_snippet(command));
        }
        for cause in &change.causes {
            let finding = match cause {
                plan::Cause::Trigger { entry, by } => {
                    let source = self.plan.instance(&by.current());
                    self.upstream.extend(source);
                    let action =
                        source.map_or(Action::Update, Instance::action).names().join(" and ");
                    Finding::new(
                        Cause::ReplaceTriggered,
                        format!(
                            "replace_triggered_by fired, because the plan would {action} {by}."
                        ),
                    )
                    .about(instance)
                    .at(Some(entry))
                    .with([Evidence::Code("entry", entry.clone())])
                    .with_fix(
                        format!("Avoid the change to {by}, or narrow the entry to one attribute."),
                        stays,
                    )
                }
                plan::Cause::InheritedCreateBeforeDestroy(from) => {
                    let block = self.plan.inputs.as_ref().and_then(|it| it.config.resource(from));
                    let setting = block
                        .and_then(|it| it.lifecycle.create_before_destroy.as_ref())
                        .map(|it| &it.span);
                    Finding::new(Cause::CreateBeforeDestroy, format!("The new object is created first, a rule that it inherits from {from}."))
                        .about(instance)
                        .at(setting)
                        .with_text(format!("{from} sets create_before_destroy and depends on it. No setting of its own can refuse that."))
                        .with_fix("Make sure that two can exist at once, or drop the rule or the dependency.", "The plan deletes it before creating it.")
                }
                plan::Cause::PendingDependency(_) | plan::Cause::RemovedBlock(_) => continue,
            };
            self.findings.push(finding);
        }
    }
}
