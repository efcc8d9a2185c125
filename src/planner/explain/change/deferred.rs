//! Why a data source is read only during apply.

use super::ChangeExplainer;
use crate::base::source::Span;
use crate::base::value::{Path, Value};
use crate::planner::explain::{Basis, Cause, Evidence, Finding};
use crate::planner::origins::Subject;
use crate::planner::plan::{self, Instance, Reason};

impl<'a> ChangeExplainer<'a> {
    pub(super) fn deferred(&mut self, instance: &'a Instance) {
        let Some(change) = &instance.change else { return };
        if change.reason == Some(Reason::CheckNested) {
            return self.findings.push(self.in_check(instance));
        }
        let confirm = "The plan reads it at once, and has no entry for it.";
        let waits_for = change.causes.iter().find_map(|cause| match cause {
            plan::Cause::PendingDependency(address) => self.plan.instance(&address.current()),
            _ => None,
        });
        let arguments = instance.config.iter().flat_map(Value::steps);
        let unknown = arguments
            .filter(|(_, it)| !it.is_wholly_known())
            .map(|(step, _)| Path(vec![step]))
            .next();
        let finding = match (unknown, waits_for) {
            (Some(path), _) => {
                let upstream =
                    self.follow_unknown(Subject::attribute(&instance.address.instance, &path));
                let (summary, fix) = upstream.unknown_start();
                let finding = self.on(
                    Cause::DeferredRead,
                    "It is read during apply, as an argument is not known yet.",
                    instance,
                    &path,
                );
                finding
                    .with_text(summary)
                    .resting_on(upstream.basis())
                    .with_origins(upstream.origins, false)
                    .with_fix(fix, confirm)
            }
            (None, Some(pending)) => {
                self.upstream.push(pending);
                let entry = self.depends_on(instance);
                Finding::new(Cause::DeferredRead, format!("It is read during apply, because it depends on {}, which changes.", pending.address))
                    .about(instance)
                    .at(entry)
                    .resting_on(Basis::follows(pending, &Path::default()))
                    .with(entry.map(|it| Evidence::Code("depends_on", it.clone())))
                    .with_text("Until then all that it gives is unknown.")
                    .with_fix("Replace depends_on with a reference to the value that is needed, or apply that change first.", confirm)
            }
            (None, None) => Finding::new(Cause::DeferredRead, "It is read during apply.")
                .about(instance)
                .with_text(format!(
                    "The plan's reason: {}.",
                    change.reason.map_or("none", Reason::name)
                ))
                .with_fix("Ask in the workspace to see what it waits for.", confirm),
        };
        self.findings.push(finding);
    }

    fn in_check(&self, instance: &Instance) -> Finding {
        let check = self.context.block(instance).and_then(|it| it.check.as_ref());
        let check = check.map_or("a check block".into(), |it| format!("check.{it}"));
        let summary = format!(
            "It is inside {check}, so it is read now and again after each apply. Nothing has changed."
        );
        Finding::new(Cause::DeferredRead, summary).about(instance).with_fix(
            "Nothing is wrong. To have no entry for it, move the data block out of the check; a failed read then fails the plan.",
            "The plan has no entry for it.",
        )
    }

    /// The nearest `depends_on` that applies to a data source: its own, or that of a module call around it.
    fn depends_on(&self, instance: &Instance) -> Option<&'a Span> {
        let mut config = &self.plan.inputs.as_ref()?.config;
        let mut nearest = None;
        for step in instance.address.instance.module.steps() {
            nearest = config.module.calls.get(&step.name)?.depends_on.first().or(nearest);
            config = config.children.get(&step.name)?;
        }
        Some(&self.context.block(instance)?.depends_on.first().or(nearest)?.span)
    }
}
