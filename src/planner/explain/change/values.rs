//! Why a value changes. The live value may have moved, through drift or a second owner; or the planned one, which
//! `edits` explains.

use std::collections::BTreeMap;

use super::{CONFIRM_NO_CHANGE, ChangeExplainer};
use crate::base::address::{ModuleAddress, Name};
use crate::base::equivalence::is_blank;
use crate::base::value::{Path, Value};
use crate::planner::explain::attributes::{
    self, differ_at, differing, filling_paths, first_few, first_name, is_unset, overlap, value_at,
};
use crate::planner::explain::remainder::{Remainder, without_copies};
use crate::planner::explain::spelling::{is_reordered, is_respelled};
use crate::planner::explain::{Basis, Cause, Evidence, Finding};
use crate::planner::origins::{Item, Subject};
use crate::planner::plan::{Action, Instance, OutputChange};

/// An argument with more changed parts than this is explained as a whole.
const PARTS: usize = 3;

impl<'a> ChangeExplainer<'a> {
    pub(super) fn attributes(&mut self, instance: &'a Instance, only: Option<&Path>) {
        let remainder = self.context.remainder(instance);
        let before = self.findings.len();
        self.fights(instance, &remainder, only);
        for path in self.changed_paths(&remainder, only) {
            self.attribute(&remainder, &path);
        }
        if self.findings.len() == before && instance.action() == Action::Update && only.is_none() {
            self.findings.push(self.same_meaning(instance));
        }
    }

    /// The changes that need explaining, without those that the provider derives from the others.
    fn changed_paths(&mut self, remainder: &Remainder<'_>, only: Option<&Path>) -> Vec<Path> {
        let object = &*remainder.object;
        let forcing = object.change.as_ref().map_or(&[][..], |it| &it.replace_paths);
        let mut paths = without_copies(differing(object.prior.as_ref(), object.planned.as_ref()));
        // A value can force a replacement though only its type or spelling changes.
        let unseen = forcing.iter().filter(|it| !paths.iter().any(|path| overlap(it, path)));
        paths
            .extend(unseen.filter(|it| remainder.share(it).is_none()).cloned().collect::<Vec<_>>());
        paths.retain(|path| only.is_none_or(|only| overlap(only, path)));

        let (derived, mut paths): (Vec<Path>, Vec<Path>) = paths.into_iter().partition(|it| {
            !forcing.iter().any(|own| overlap(own, it)) && self.is_derived(object, it)
        });
        let is_explained =
            object.action().is_replace() || remainder.shares.iter().any(|it| !it.rivals.is_empty());
        if paths.is_empty() && (only.is_some() || !is_explained) {
            paths = derived;
        }
        if paths.is_empty() && only.is_none() && !is_explained {
            paths.extend(remainder.refiled.clone());
        }
        let mut by_argument: BTreeMap<Option<Name>, Vec<Path>> = BTreeMap::new();
        for path in paths {
            by_argument.entry(first_name(&path).cloned()).or_default().push(path);
        }
        let merged = |paths: Vec<Path>| {
            let whole = common_start(&paths);
            let [live, planned] = [&object.prior, &object.planned].map(|it| value_at(it, &whole));
            let is_reordered = live.zip(planned).is_some_and(|(a, b)| is_reordered(&a, &b));
            if paths.len() > PARTS || is_reordered { vec![whole] } else { paths }
        };
        by_argument.into_values().flat_map(merged).collect()
    }

    /// Whether the provider changes this attribute only because another changes.
    fn is_derived(&mut self, object: &Instance, path: &Path) -> bool {
        if !is_unset(object, path) {
            return false;
        }
        let is_known = value_at(&object.planned, path).is_none_or(|it| it.is_wholly_known());
        if let Some((_, setting)) = filling_paths(path) {
            let defaults = self.provider_setting(object, &setting);
            return !is_known && defaults.is_none_or(|it| it.is_wholly_known());
        }
        // A replacement drops the defaults that the old object was given, although nobody edited them.
        if !is_known || object.action().is_replace() {
            return true;
        }
        let is_new_default = value_at(&object.prior, path).is_some_and(|it| it.is_null());
        attributes::attribute(object, path)
            .is_some_and(|it| it.computed && !(it.optional && is_new_default))
    }

    /// The parts of this object that another resource sets, and that the plan takes away.
    fn fights(&mut self, instance: &'a Instance, remainder: &Remainder<'a>, only: Option<&Path>) {
        let fought = remainder.shares.iter().filter(|it| !it.rivals.is_empty());
        for path in without_copies(fought.map(|it| Path::attribute(it.attribute.clone())).collect())
        {
            let Some(share) =
                remainder.share(&path).filter(|_| only.is_none_or(|it| overlap(it, &path)))
            else {
                continue;
            };
            let (going, staying): (Vec<&Instance>, Vec<&Instance>) =
                share.rivals.iter().partition(|it| it.action() == Action::Delete);
            let finding = match going.first() {
                Some(owner) if staying.is_empty() => {
                    self.upstream.push(owner);
                    let summary = format!(
                        "The plan removes what {} set, and destroys that too.",
                        owner.address
                    );
                    self.on(Cause::ConfigChanged, summary, instance, &path)
                        .resting_on(Basis::follows(owner, &Path::default()))
                }
                _ => self.fight(instance, &path, &staying),
            };
            self.findings.push(finding.with([attributes::edit(
                instance,
                &instance.prior,
                &instance.planned,
                &path,
            )]));
        }
    }

    fn fight(&self, instance: &Instance, path: &Path, rivals: &[&Instance]) -> Finding {
        let (own, others) = (&instance.address, first_few(rivals.iter().map(|it| &it.address)));
        let summary =
            format!("Both {own} and {others} set it, so each apply undoes the other's work.");
        let headers = rivals.iter().take(PARTS).filter_map(|it| it.span.clone());
        let finding = self
            .on(Cause::TwoOwners, summary, instance, path)
            .with(headers.map(|it| Evidence::Code("also set by", it)));
        let fix = format!(
            "Give it one owner. Don't apply as it is: that takes away what {others} set, until the next apply."
        );
        let origins = rivals.iter().filter_map(|it| it.span.as_ref()).map(Into::into).collect();
        Finding {
            origins,
            ..finding.with_fix(fix, "Two plans in a row, with an apply between, are clean.")
        }
    }

    fn attribute(&mut self, remainder: &Remainder<'_>, path: &Path) {
        let object = &*remainder.object;
        if value_at(&object.planned, path).is_some_and(|it| !it.is_wholly_known()) {
            return self.unknown(object, path);
        }
        let has_drifted =
            object.previous.is_some() && differ_at(&object.previous, &object.prior, path);
        if has_drifted {
            let finding = self.drift(object, path).with([
                attributes::version("stored", &object.previous, object, path),
                attributes::edit(object, &object.prior, &object.planned, path),
            ]);
            self.findings.push(finding);
        }
        if !has_drifted || differ_at(&object.previous, &object.planned, path) {
            let finding = self.edit(remainder, path);
            self.findings.push(finding);
        }
    }

    /// Why the live value is not the stored one.
    fn drift(&mut self, object: &Instance, path: &Path) -> Finding {
        let rivals = self.context.owners.overwriting(object, path);
        if !rivals.is_empty() {
            return self.fight(object, path, &rivals);
        }
        if let Some(finding) =
            self.read_elsewhere(object, "The read gives another value than the state has.")
        {
            return finding.on(path);
        }
        let [stored, live] = [&object.previous, &object.prior].map(|it| value_at(it, path));
        let finding = if stored.zip(live).is_some_and(|(stored, live)| is_respelled(&stored, &live))
        {
            let summary = "The read gives it back in another case, order or spacing. That is usually the cloud's doing, and nobody's edit.";
            let fix = "Configure it as the read spells it. If the cloud respells it, an apply won't end the change.";
            self.on(Cause::Drift, summary, object, path)
                .suspected()
                .with_fix(fix, CONFIRM_NO_CHANGE)
        } else {
            let summary = "It was changed outside Terraform, and the plan overwrites that.";
            let fix = "Apply to put it back. To keep the live value, configure it, or list the attribute in ignore_changes.";
            self.on(Cause::Drift, summary, object, path).with_fix(fix, CONFIRM_NO_CHANGE)
        };
        finding.resting_on(Basis::alike(object, path))
    }

    pub(super) fn unknown(&mut self, object: &Instance, path: &Path) {
        let upstream = self.follow_unknown(Subject::attribute(&object.address.instance, path));
        let (summary, fix) = upstream.unknown_start();
        let values = [("live", &object.prior), ("planned", &object.planned)]
            .map(|(label, it)| attributes::version(label, it, object, path));
        let finding = self
            .on(Cause::UnknownValue, summary, object, path)
            .with(values)
            .resting_on(upstream.basis());
        self.findings.push(
            finding
                .with_origins(upstream.origins, false)
                .with_fix(fix, "The plan shows its value."),
        );
    }

    /// An update in which no value means anything new.
    fn same_meaning(&self, instance: &Instance) -> Finding {
        let (live, planned) = (instance.prior.as_ref(), instance.planned.as_ref());
        let pairs = live.into_iter().flat_map(Value::steps);
        let mut pairs =
            pairs.filter_map(|(step, it)| Some((it, planned?.child(&step)?, Path(vec![step]))));
        let (summary, path) = match pairs.find(|(a, b, _)| a != b) {
            Some((a, b, path)) if a.deeply_unmarked() == b.deeply_unmarked() => {
                ("No value changes: only whether it is sensitive.", path)
            }
            Some((a, b, path)) if is_blank(a) && is_blank(b) => {
                ("It only goes from one way of being empty to another.", path)
            }
            Some((.., path)) => ("No value really changes: only how it is spelled.", path),
            None => (
                "No value changes: the state must only record which are sensitive.",
                Path::default(),
            ),
        };
        let finding = Finding::new(Cause::ConfigChanged, summary).about(instance);
        let finding = if path.0.is_empty() { finding } else { finding.on(&path) };
        finding
            .resting_on(Basis::Shared(format!("{summary} {path}")))
            .with_fix("Apply it; it is harmless.", CONFIRM_NO_CHANGE)
    }

    pub(super) fn output(&mut self, output: &OutputChange) {
        let subject =
            Subject::new(ModuleAddress::root(), Item::Output(output.name.clone()), Path::default());
        let store = "Apply to store it.".to_owned();
        let (cause, (summary, fix), basis, origins) = if output.action == Action::Delete {
            let summary =
                "The state has this output, and the configuration no longer gives it a value.";
            (
                Cause::ConfigChanged,
                (summary.into(), "Apply to drop it.".into()),
                Basis::Alike("dropped outputs".into()),
                None,
            )
        } else if !output.after.is_wholly_known() {
            let upstream = self.follow_unknown(subject);
            (Cause::UnknownValue, upstream.unknown_start(), upstream.basis(), upstream.origins)
        } else {
            let upstream = self.follow_change(&subject);
            let (cause, summary) =
                upstream.changed_source().unwrap_or_else(|| match output.action {
                    Action::Create => {
                        (Cause::ConfigChanged, "The state doesn't have this output yet.".into())
                    }
                    _ => (Cause::ConfigChanged, "The configuration gives it another value.".into()),
                });
            let basis = upstream.basis_of_edit(Some(&output.before), Some(&output.after));
            (cause, (summary, store), basis, upstream.origins)
        };
        let values = [("stored", &output.before), ("planned", &output.after)]
            .map(|(label, it)| Evidence::Value(label, Some(it.clone()).filter(|it| !it.is_null())));
        let finding = Finding::new(cause, summary)
            .named(format!("output.{}", output.name))
            .at(output.span.as_ref());
        self.findings.push(
            finding
                .with(values)
                .with_origins(origins, false)
                .resting_on(basis)
                .with_fix(fix, CONFIRM_NO_CHANGE),
        );
    }
}

fn common_start(paths: &[Path]) -> Path {
    let mut shared = paths.first().cloned().unwrap_or_default();
    for path in paths {
        let length = shared.0.iter().zip(&path.0).take_while(|(a, b)| a == b).count();
        shared.0.truncate(length);
    }
    shared
}
