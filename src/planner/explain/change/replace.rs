//! Why an object is replaced rather than updated, and in which order.

use super::ChangeExplainer;
use crate::base::value::Path;
use crate::planner::explain::attributes::{self, overlap, shell_word};
use crate::planner::explain::{Basis, Cause, Evidence, Finding};
use crate::planner::plan::{self, Action, Instance, Reason};

impl<'a> ChangeExplainer<'a> {
    pub(super) fn replaced(&mut self, instance: &'a Instance, only: Option<&Path>) {
        let Some(change) = &instance.change else { return };
        let stays = "The plan no longer replaces it.";
        for path in
            change.replace_paths.iter().filter(|path| only.is_none_or(|only| overlap(only, path)))
        {
            let own = self
                .findings
                .iter()
                .rev()
                .take_while(|it| it.object.as_ref() == Some(&instance.address));
            let own = own.filter(|it| it.attribute.as_ref().is_some_and(|it| overlap(it, path)));
            let mut causes: Vec<Cause> =
                own.map(|it| it.cause).filter(|it| *it != Cause::ForcesReplacement).collect();
            causes.sort();
            causes.dedup();
            let summary =
                format!("The provider can't change it in place, and {}.", changed_by(&causes));
            let finding = self
                .on(Cause::ForcesReplacement, summary, instance, path)
                .resting_on(Basis::follows(instance, path));
            let values = [("live", &instance.prior), ("planned", &instance.planned)]
                .map(|(label, it)| attributes::version(label, it, instance, path));
            // For any other cause, the fix is that cause's.
            let is_edited =
                causes.iter().all(|it| matches!(it, Cause::Drift | Cause::ConfigChanged));
            let fix = format!(
                "To keep the object, make the configured {path} equal the live one, or list it in ignore_changes."
            );
            let finding = finding.with(values);
            self.findings.push(if is_edited { finding.with_fix(fix, stays) } else { finding });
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
                    .resting_on(Basis::Follows(by.current(), Path::default()))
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
                        .resting_on(Basis::follows(instance, &Path::default()))
                        .with_text(format!("{from} sets create_before_destroy and depends on it. No setting of its own can refuse that."))
                        .with_fix("Make sure that two can exist at once, or drop the rule or the dependency.", "The plan deletes it before creating it.")
                }
                plan::Cause::PendingDependency(_) | plan::Cause::RemovedBlock(_) => continue,
            };
            self.findings.push(finding);
        }
    }
}

/// Completes "The provider can't change it in place, and …", from the causes of the value's change.
fn changed_by(causes: &[Cause]) -> &'static str {
    match causes {
        [Cause::UnknownValue, ..] => "it is unknown until apply, which counts as a change",
        [Cause::Drift] => "drift changed it",
        [Cause::Drift, Cause::ConfigChanged] => "both drift and the configuration changed it",
        [Cause::ConfigChanged] => "the configuration changed it",
        [Cause::ProviderDefault] => "its default is not what the state has",
        [Cause::ProviderConfig] => "the provider's configuration changed it",
        [Cause::FileChanged] => "it comes from a file that differs",
        [Cause::DataChanged] => "a data source changed it",
        [Cause::Import] => "the object that is imported has another value",
        [Cause::LineEnds | Cause::Conversion] => "any difference counts",
        _ => "it changes",
    }
}
