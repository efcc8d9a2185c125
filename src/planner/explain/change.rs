//! Why an object changes, back to the first cause.

mod deferred;
mod replace;
mod values;

use std::collections::{HashMap, HashSet};

use super::chain::{Chain, Sought, Tracer};
use super::parts::{self, part};
use super::{Case, Cause, Explanation, Fact, Finding, Focus, shift};
use crate::base::address::{Name, ObjectAddress};
use crate::base::equivalence::{fingerprint, is_blank};
use crate::base::value::{Path, Value};
use crate::lang::config::IgnoreChanges;
use crate::planner::plan::{self, Action, Instance, InstanceKind, Plan};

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
            .with(rule.or(call).map(|it| Fact::Code("keys from", it.clone())))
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
