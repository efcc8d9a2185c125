//! Why a value changes: drift, the configuration, or something that is not known yet.

use std::collections::BTreeMap;

use super::{CONFIRM_NO_CHANGE, ChangeExplainer};
use crate::base::address::{ModuleAddress, Name};
use crate::base::value::Path;
use crate::planner::explain::attributes::{
    self, differ_at, differing, first_name, is_unset, overlap, value_at,
};
use crate::planner::explain::{Cause, Evidence, Explanation, Finding};
use crate::planner::origins::{Item, Subject};
use crate::planner::plan::{Action, Instance};

impl<'a> ChangeExplainer<'a> {
    /// Adds a finding for each changed argument, at the deepest path that holds all of that argument's changes.
    pub(super) fn attributes(&mut self, instance: &'a Instance, only: Option<&Path>) {
        let mut paths = differing(instance.prior.as_ref(), instance.planned.as_ref());
        paths.retain(|path| only.is_none_or(|only| overlap(only, path)));
        let forcing = instance.change.iter().flat_map(|it| &it.replace_paths);
        // Attributes that the provider computes change as a result of the others, so they are reported only if nothing
        // else changes.
        let is_derived = |path: &Path| {
            let is_unknown =
                value_at(&instance.planned, path).is_some_and(|it| !it.is_wholly_known());
            let is_computed = attributes::attribute(instance, path).is_some_and(|it| it.computed);
            // A replacement drops the defaults that the old object was given, although nobody edited them.
            let is_lost =
                instance.action().is_replace() && !forcing.clone().any(|it| overlap(it, path));
            is_unset(instance, path) && (is_unknown || is_computed || is_lost)
        };
        if !paths.iter().all(is_derived) || instance.action().is_replace() && only.is_none() {
            paths.retain(|path| !is_derived(path));
        }
        let mut by_argument: BTreeMap<Name, Path> = BTreeMap::new();
        for path in paths {
            let Some(name) = first_name(&path).cloned() else { continue };
            let shared = by_argument.entry(name).or_insert_with(|| path.clone());
            let length = shared.0.iter().zip(&path.0).take_while(|(a, b)| a == b).count();
            shared.0.truncate(length);
        }
        if by_argument.is_empty() && instance.action() == Action::Update && only.is_none() {
            let finding = Finding::new(
                Cause::ConfigChanged,
                "No value really changes: only which are sensitive, or how one is spelled.",
            );
            let finding =
                finding.about(instance).with_text("The live and planned values mean the same.");
            self.findings.push(finding.with_fix("Apply it; it is harmless.", CONFIRM_NO_CHANGE));
        }
        for path in by_argument.values() {
            self.attribute(instance, path);
        }
    }

    fn attribute(&mut self, instance: &'a Instance, path: &Path) {
        let values = [attributes::edit(instance, &instance.prior, &instance.planned, path)];
        if value_at(&instance.planned, path).is_some_and(|it| !it.is_wholly_known()) {
            return self.unknown(instance, path);
        }
        let has_drifted =
            instance.previous.is_some() && differ_at(&instance.previous, &instance.prior, path);
        if has_drifted {
            let finding = self.on(
                Cause::Drift,
                "It was changed outside Terraform, and the plan overwrites that.",
                instance,
                path,
            );
            let fix = "Apply to put it back. To keep the live value, configure it, or list the attribute in ignore_changes.";
            self.findings.push(
                finding
                    .with([attributes::version("stored", &instance.previous, instance, path)])
                    .with(values.clone())
                    .with_fix(fix, CONFIRM_NO_CHANGE),
            );
        }
        if !has_drifted || differ_at(&instance.previous, &instance.planned, path) {
            let upstream =
                self.follow_change(&Subject::attribute(&instance.address.instance, path));
            let summary = match upstream.object {
                Some(origin) => {
                    format!("Its value comes from {}, which has changed.", origin.address)
                }
                None if is_unset(instance, path)
                    && upstream.origins.as_ref().is_none_or(|it| it.root().is_entry()) =>
                {
                    "The configuration doesn't set it, so the provider plans its default.".into()
                }
                None => "The configuration asks for another value than the last apply left.".into(),
            };
            let finding = self.on(Cause::ConfigChanged, summary, instance, path).with(values);
            let code = attributes::setting(self.context.block(instance), path)
                .map(|it| Evidence::Code("set by", it.clone()));
            let fix = "If that is not meant, undo the edit, or check the variables that this plan was given.";
            self.findings.push(
                finding
                    .with(code)
                    .with_origins(upstream.origins, false)
                    .with_fix(fix, CONFIRM_NO_CHANGE),
            );
        }
    }

    pub(super) fn unknown(&mut self, instance: &'a Instance, path: &Path) {
        let upstream = self.follow_unknown(Subject::attribute(&instance.address.instance, path));
        let (summary, fix) = upstream.unknown_start();
        let finding = self.on(Cause::UnknownValue, summary, instance, path);
        let values = [("live", &instance.prior), ("planned", &instance.planned)]
            .map(|(label, it)| attributes::version(label, it, instance, path));
        self.findings.push(
            finding
                .with(values)
                .with_origins(upstream.origins, false)
                .with_fix(fix, "The plan shows its value."),
        );
    }

    pub(super) fn output(&mut self, name: &Name, out: &mut Explanation) {
        let Some(output) = self.plan.outputs.iter().find(|it| it.name == *name) else {
            return out.warnings.push(format!("The plan has no root output named {name}."));
        };
        if output.action == Action::NoOp {
            return out.checked.push(format!("output.{name} has the value that the state holds."));
        }
        let subject =
            Subject::new(ModuleAddress::root(), Item::Output(name.clone()), Path::default());
        let is_known = output.after.is_wholly_known();
        let upstream =
            if is_known { self.follow_change(&subject) } else { self.follow_unknown(subject) };
        let (cause, (summary, fix)) = match upstream.object {
            _ if !is_known => (Cause::UnknownValue, upstream.unknown_start()),
            Some(origin) => {
                let cause = if origin.action() == Action::NoOp {
                    Cause::Drift
                } else {
                    Cause::ConfigChanged
                };
                (
                    cause,
                    (
                        format!("Its value comes from {}, which has changed.", origin.address),
                        "Apply to store the new value.".into(),
                    ),
                )
            }
            None => (
                Cause::ConfigChanged,
                (
                    "The configuration gives it another value.".into(),
                    "Apply to store the new value.".into(),
                ),
            ),
        };
        let values = [("stored", &output.before), ("planned", &output.after)]
            .map(|(label, it)| Evidence::Value(label, Some(it.clone())));
        let finding =
            Finding::new(cause, summary).named(format!("output.{name}")).at(output.span.as_ref());
        self.findings.push(
            finding
                .with(values)
                .with_origins(upstream.origins, false)
                .with_fix(fix, CONFIRM_NO_CHANGE),
        );
    }
}
