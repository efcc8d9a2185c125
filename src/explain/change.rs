//! Why an object changes, back to the first cause.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::chain::{Chain, Sought, Tracer};
use super::parts::{self, differ_at, differing, first_name, is_unset, overlap, part, shell_word};
use super::{Case, Cause, Explanation, Fact, Finding, Focus, shift};
use crate::address::{Name, ObjectAddress};
use crate::config::IgnoreChanges;
use crate::plan::{self, Action, Instance, InstanceKind, Plan, Reason};
use crate::sameness::{fingerprint, is_blank};
use crate::source::Span;
use crate::value::{Path, Value};

const GOES_AWAY: &str = "The plan no longer lists the change.";

struct Inquiry<'a> {
    case: &'a Case<'a>,
    plan: &'a Plan,
    tracer: Option<Tracer<'a>>,
    /// The objects that the plan creates, by type.
    created: HashMap<&'a Name, Vec<&'a Instance>>,
    /// Objects whose own change is part of the answer.
    upstream: Vec<&'a Instance>,
    findings: Vec<Finding>,
}

pub fn look<'a>(case: &'a Case<'a>, out: &mut Explanation) {
    let plan = case.converging();
    let mut created: HashMap<_, Vec<_>> = HashMap::new();
    for instance in
        plan.instances.iter().filter(|it| it.action() == Action::Create && it.previous.is_none())
    {
        created.entry(&instance.address.instance.resource.type_name).or_default().push(instance);
    }
    let mut inquiry = Inquiry {
        case,
        plan,
        tracer: Tracer::of(plan),
        created,
        upstream: Vec::new(),
        findings: Vec::new(),
    };
    let shifted = shift::look(case, plan, out);
    let is_whole_plan = case.ask.focus.is_none();
    let mut told: HashSet<&ObjectAddress> = HashSet::new();
    for instance in plan.instances.iter().filter(|it| case.ask.is_about(&it.address.instance)) {
        // In a whole plan, a new block needs no explaining and a shift is told once.
        let is_plain = instance.action() == Action::Create && instance.previous.is_none();
        if !(is_whole_plan && (is_plain || shifted.contains(&instance.address))) {
            told.insert(&instance.address);
            inquiry.explain(instance, case.ask.attribute());
        }
    }
    if let Some(Focus::Output(name)) = &case.ask.focus {
        inquiry.output(name, out);
    }
    while let Some(instance) = inquiry.upstream.pop().filter(|_| !is_whole_plan) {
        if told.insert(&instance.address) {
            inquiry.explain(instance, None);
        }
    }
    out.findings.append(&mut inquiry.findings);
}

impl<'a> Inquiry<'a> {
    fn explain(&mut self, instance: &'a Instance, only: Option<&Path>) {
        match (instance.action(), instance.kind) {
            (Action::NoOp | Action::Forget, _) => {}
            (Action::Read, _) => self.deferred(instance),
            (Action::Create, _) => self.created(instance, only),
            (Action::Delete, InstanceKind::Deposed) => self.findings.push(deposed(instance)),
            (Action::Delete, _) => self.orphan(instance),
            (Action::Update, _) => self.attributes(instance, only),
            (Action::DeleteThenCreate | Action::CreateThenDelete, _) => {
                self.replaced(instance, only);
                self.attributes(instance, only);
            }
        }
    }

    fn follow(&mut self, instance: &'a Instance, path: &Path, sought: Sought) -> Chain<'a> {
        let chain = self
            .tracer
            .as_ref()
            .map(|it| it.of_attribute(instance, path, sought))
            .unwrap_or_default();
        self.upstream.extend(chain.origin);
        chain
    }

    fn on(
        &self,
        cause: Cause,
        summary: impl Into<String>,
        instance: &Instance,
        path: &Path,
    ) -> Finding {
        Finding::new(cause, summary)
            .about(instance)
            .on(path)
            .at(parts::setting(self.case.block(instance), path))
    }

    /// One finding for each argument, on the smallest part that holds all of its changes.
    fn attributes(&mut self, instance: &'a Instance, only: Option<&Path>) {
        let mut paths = differing(instance.prior.as_ref(), instance.planned.as_ref());
        paths.retain(|path| only.is_none_or(|only| overlap(only, path)));
        // What the provider derives only follows from the rest.
        let is_derived = |path: &Path| {
            let is_unknown = part(&instance.planned, path).is_some_and(|it| !it.is_wholly_known());
            is_unset(instance, path)
                && (is_unknown || parts::attribute(instance, path).is_some_and(|it| it.computed))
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
                finding.about(instance).saying("The live and planned values mean the same.");
            self.findings.push(finding.fixed_by("Apply it; it is harmless.", GOES_AWAY));
        }
        by_argument.values().for_each(|path| self.attribute(instance, path));
    }

    fn attribute(&mut self, instance: &'a Instance, path: &Path) {
        let versions = [
            ("stored", &instance.previous),
            ("live", &instance.prior),
            ("planned", &instance.planned),
        ];
        let values = versions.map(|(label, it)| parts::version(label, it, instance, path));
        if part(&instance.planned, path).is_some_and(|it| !it.is_wholly_known()) {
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
            self.findings.push(finding.with(values.clone()).fixed_by(fix, GOES_AWAY));
        }
        if !has_drifted || differ_at(&instance.previous, &instance.planned, path) {
            let chain = self.follow(instance, path, Sought::Change);
            let summary = match chain.origin {
                Some(origin) => {
                    format!("Its value comes from {}, which has changed.", origin.address)
                }
                None if is_unset(instance, path) => {
                    "The configuration doesn't set it, so the provider plans its default.".into()
                }
                None => "The configuration asks for another value than the last apply left.".into(),
            };
            let finding = self.on(Cause::ConfigChanged, summary, instance, path).with(values);
            let code = parts::setting(self.case.block(instance), path)
                .map(|it| Fact::Code("set by", it.clone()));
            let fix = "If that is not meant, undo the edit, or check the variables that this plan was given.";
            self.findings.push(finding.with(code).with(chain.facts()).fixed_by(fix, GOES_AWAY));
        }
    }

    fn unknown(&mut self, instance: &'a Instance, path: &Path) {
        let chain = self.follow(instance, path, Sought::Unknown);
        let (summary, fix) = beginning(&chain, is_unset(instance, path), self.tracer.is_some());
        let finding = self.on(Cause::UnknownValue, summary, instance, path);
        let values = [("live", &instance.prior), ("planned", &instance.planned)]
            .map(|(label, it)| parts::version(label, it, instance, path));
        self.findings.push(
            finding.with(values).with(chain.facts()).fixed_by(fix, "The plan shows its value."),
        );
    }

    fn replaced(&mut self, instance: &'a Instance, only: Option<&Path>) {
        let Some(change) = &instance.change else { return };
        let stays = "The plan no longer replaces it.";
        for path in
            change.replace_paths.iter().filter(|path| only.is_none_or(|only| overlap(only, path)))
        {
            let by = match (
                differ_at(&instance.previous, &instance.prior, path),
                differ_at(&instance.previous, &instance.planned, path),
            ) {
                _ if part(&instance.planned, path).is_some_and(|it| !it.is_wholly_known()) => {
                    "it is unknown until apply, which counts as a change"
                }
                (true, false) => "drift changed it",
                (true, true) => "both drift and the configuration changed it",
                (false, _) => "the configuration changed it",
            };
            let finding = self.on(
                Cause::ForcesReplacement,
                format!("The provider can't change it in place, and {by}."),
                instance,
                path,
            );
            let values = [("live", &instance.prior), ("planned", &instance.planned)]
                .map(|(label, it)| parts::version(label, it, instance, path));
            let fix = format!(
                "To keep the object, make the configured {path} equal the live one, or list it in ignore_changes."
            );
            self.findings.push(finding.with(values).fixed_by(fix, stays));
        }
        if change.reason == Some(Reason::Requested) {
            let finding =
                Finding::new(Cause::ForcesReplacement, "-replace asks for it.").about(instance);
            self.findings.push(
                finding
                    .saying("Its address is among the -replace flags.")
                    .fixed_by("Leave the flag out.", stays),
            );
        }
        if instance.tainted {
            let finding = Finding::new(
                Cause::Tainted,
                "It is marked as tainted, so it is replaced whatever its values.",
            )
            .about(instance);
            let finding = finding.saying("The state marks an object so when creating it fails part way, or by the taint command.");
            let command = format!("{} untaint {}", self.case.tool(), shell_word(&instance.address));
            self.findings
                .push(finding.fixed_by("If you know it to be sound:", stays).pasting(command));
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
                    .with([Fact::Code("entry", entry.clone())])
                    .fixed_by(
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
                        .saying(format!("{from} sets create_before_destroy and depends on it. No setting of its own can refuse that."))
                        .fixed_by("Make sure that two can exist at once, or drop the rule or the dependency.", "The plan deletes it before creating it.")
                }
                plan::Cause::PendingDependency(_) | plan::Cause::RemovedBlock(_) => continue,
            };
            self.findings.push(finding);
        }
    }

    fn created(&mut self, instance: &'a Instance, only: Option<&Path>) {
        if let Some(path) = only
            .filter(|path| part(&instance.planned, path).is_some_and(|it| !it.is_wholly_known()))
        {
            self.unknown(instance, path);
        }
        if instance.previous.is_none() {
            let finding = Finding::new(
                Cause::ConfigChanged,
                "The configuration asks for it, and the state doesn't have it.",
            );
            let finding = finding.about(instance).saying("The plan creates it.");
            return self.findings.push(
                finding.fixed_by(
                    "If it should not exist, take it out of the configuration.",
                    GOES_AWAY,
                ),
            );
        }
        let ignoring = match self.case.block(instance).map(|it| &it.lifecycle.ignore_changes) {
            Some(IgnoreChanges::All(span)) => Some(span),
            Some(IgnoreChanges::Paths(paths)) => paths.first().map(|it| &it.span),
            Some(IgnoreChanges::Nothing) | None => None,
        };
        let finding = Finding::new(Cause::Drift, "The provider reports it as gone, so it is created again.")
            .about(instance)
            .saying("It was deleted outside Terraform, or changed so much that the provider no longer knows it.")
            .with(ignoring.map(|at| Fact::Text(format!("ignore_changes ({}:{}) stops only updates, never a create.", at.file().name(), at.line()))));
        self.findings.push(finding.fixed_by(
            "Apply to create it again. If it should stay as it is now, take out its block.",
            GOES_AWAY,
        ));
    }

    fn orphan(&mut self, instance: &'a Instance) {
        let InstanceKind::Orphan(reason) = instance.kind else { return };
        let address = &instance.address.instance;
        let block = self.case.block(instance);
        let rule = block
            .and_then(|it| it.repetition.expr())
            .map(|it| &it.span)
            .filter(|_| reason != plan::OrphanReason::ModuleInstanceRemoved);
        let call = self.plan.inputs.as_ref().and_then(|inputs| {
            let (caller, step) = address
                .module
                .split_last()
                .filter(|_| reason == plan::OrphanReason::ModuleInstanceRemoved)?;
            Some(
                &inputs
                    .config
                    .descendant(&caller.path())?
                    .module
                    .calls
                    .get(&step.name)?
                    .repetition
                    .expr()?
                    .span,
            )
        });
        let finding = Finding::new(Cause::Orphan, format!("It is destroyed because {reason}."))
            .about(instance)
            .at(rule.or(call))
            .with(rule.or(call).map(|it| Fact::Code("instances from", it.clone())))
            .saying("The state holds it, and the configuration no longer asks for it.");
        let stays = "The plan no longer destroys it.";
        let candidates =
            self.created.get(&address.resource.type_name).map_or(&[][..], Vec::as_slice);
        self.findings.push(match candidates.iter().take(1000).find(|it| is_configured_as(it, instance)) {
            Some(twin) => (finding.saying(format!("{} is created with the same settings.", twin.address)))
                .fixed_by("If it was only renamed, say so:", stays)
                .pasting(shift::moved_block(address, &twin.address)),
            None => finding.fixed_by("To keep it, ask for it again. To keep it unmanaged, use a removed block with destroy = false.", stays),
        });
    }

    fn deferred(&mut self, instance: &'a Instance) {
        let Some(change) =
            instance.change.as_ref().filter(|it| it.reason != Some(Reason::CheckNested))
        else {
            return;
        };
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
                let chain = self.follow(instance, &path, Sought::Unknown);
                let (summary, fix) = beginning(&chain, false, true);
                let finding = self.on(
                    Cause::DeferredRead,
                    "It is read during apply, as an argument is not known yet.",
                    instance,
                    &path,
                );
                finding.saying(summary).with(chain.facts()).fixed_by(fix, confirm)
            }
            (None, Some(pending)) => {
                self.upstream.push(pending);
                let (entry, whose) = self.depends_on(instance).unzip();
                Finding::new(Cause::DeferredRead, format!("It is read during apply, because it depends on {}, which changes.", pending.address))
                    .about(instance)
                    .at(entry)
                    .with(whose.zip(entry).map(|(whose, entry)| Fact::Code(whose, entry.clone())))
                    .saying("Until then all that it gives is unknown.")
                    .fixed_by("Replace depends_on with a reference to the value that is needed, or apply that change first.", confirm)
            }
            (None, None) => Finding::new(Cause::DeferredRead, "It is read during apply.")
                .about(instance)
                .saying(format!(
                    "The plan's reason: {}.",
                    change.reason.map_or("none", Reason::name)
                ))
                .fixed_by("Ask in the workspace to see what it waits for.", confirm),
        };
        self.findings.push(finding);
    }

    /// The nearest `depends_on` over a data source: its own, or a module call's.
    fn depends_on(&self, instance: &Instance) -> Option<(&'a Span, &'static str)> {
        let root = &self.plan.inputs.as_ref()?.config;
        let own = self.case.block(instance)?.depends_on.first().map(|it| (&it.span, "depends_on"));
        let mut calls = std::iter::successors(
            instance.address.instance.module.path().split_last().map(|(a, b)| (a, b.clone())),
            |(caller, _)| caller.split_last().map(|(a, b)| (a, b.clone())),
        );
        own.or_else(|| {
            calls.find_map(|(caller, name)| {
                Some((
                    &root.descendant(&caller)?.module.calls.get(&name)?.depends_on.first()?.span,
                    "module's depends_on",
                ))
            })
        })
    }

    fn output(&mut self, name: &Name, out: &mut Explanation) {
        let Some(output) = self.plan.outputs.iter().find(|it| it.name == *name) else {
            return out.warnings.push(format!("The plan has no root output named {name}."));
        };
        if output.action == Action::NoOp {
            return out.checked.push(format!("output.{name} has the value that the state holds."));
        }
        let sought = if output.after.is_wholly_known() { Sought::Change } else { Sought::Unknown };
        let chain = self.tracer.as_ref().map(|it| it.of_output(name, sought)).unwrap_or_default();
        self.upstream.extend(chain.origin);
        let (cause, (summary, fix)) = match (sought, chain.origin) {
            (Sought::Unknown, _) => {
                (Cause::UnknownValue, beginning(&chain, false, self.tracer.is_some()))
            }
            (Sought::Change, Some(origin)) => {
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
            (Sought::Change, None) => (
                Cause::ConfigChanged,
                (
                    "The configuration gives it another value.".into(),
                    "Apply to store the new value.".into(),
                ),
            ),
        };
        let values = [("stored", &output.before), ("planned", &output.after)]
            .map(|(label, it)| Fact::Value(label, Some(it.clone())));
        let finding =
            Finding::new(cause, summary).named(format!("output.{name}")).at(output.span.as_ref());
        self.findings.push(finding.with(values).with(chain.facts()).fixed_by(fix, GOES_AWAY));
    }
}

/// Where a "known after apply" began, and what to do about it.
fn beginning(chain: &Chain<'_>, is_computed: bool, can_follow: bool) -> (String, String) {
    let (start, fix) = match chain.origin {
        Some(it) if it.action() == Action::Read => (
            format!("at {}, whose read is put off until apply", it.address),
            format!("Let {} be read while planning.", it.address),
        ),
        Some(it) => {
            let action = it.action().names().join(" and ");
            (
                format!("at {}, which the plan would {action}", it.address),
                format!("Apply {} first, or use a value of it that is configured.", it.address),
            )
        }
        None if !can_follow => {
            ("somewhere that a saved plan doesn't show".into(), "Ask in the workspace.".into())
        }
        None if is_computed => (
            "here: the provider computes it".into(),
            "Nothing is wrong; it is set during apply.".into(),
        ),
        None => (
            "at a function such as timestamp() or uuid()".into(),
            "Use a value that stays the same between plans.".into(),
        ),
    };
    (format!("It is known only after apply. That begins {start}."), fix)
}

fn deposed(instance: &Instance) -> Finding {
    Finding::new(
        Cause::CreateBeforeDestroy,
        "It is the old object of a replacement that created first and never finished.",
    )
    .about(instance)
    .saying(format!("The state holds it as {}.", instance.address))
    .fixed_by("Apply to finish the replacement.", GOES_AWAY)
}

/// Whether a new instance's block sets something, and all that it sets is what the old object has.
fn is_configured_as(new: &Instance, old: &Instance) -> bool {
    let set = new
        .config
        .iter()
        .flat_map(Value::steps)
        .filter(|(_, it)| !is_blank(it) && it.is_wholly_known());
    let mut agreements = set
        .map(|(step, it)| {
            old.prior
                .as_ref()
                .and_then(|old| old.child(&step))
                .is_some_and(|old| fingerprint(old) == fingerprint(it))
        })
        .peekable();
    agreements.peek().is_some() && agreements.all(|agrees| agrees)
}
