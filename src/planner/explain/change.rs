//! Why an object changes, back to the first cause.

mod deferred;
mod replace;
mod upstream;
mod values;

use std::collections::HashSet;

use super::attributes::{self, value_at};
use super::{Cause, Context, Evidence, Explanation, Finding, Focus};
use crate::base::address::{ModuleAddress, ObjectAddress};
use crate::base::value::Path;
use crate::lang::config::{IgnoreChanges, ModuleCall};
use crate::planner::graph::NodeKind;
use crate::planner::origins::{Origins, Tracer};
use crate::planner::plan::{self, Action, Instance, InstanceKind, Plan};

const CONFIRM_NO_CHANGE: &str = "The plan no longer lists the change.";

struct ChangeExplainer<'a> {
    context: &'a Context<'a>,
    plan: &'a Plan,
    tracer: Option<Tracer<'a>>,
    /// Objects that cause a change already explained. Their own changes are explained next.
    upstream: Vec<&'a Instance>,
    findings: Vec<Finding>,
}

pub fn check<'a>(context: &'a Context<'a>, out: &mut Explanation) {
    let plan = context.converging();
    let mut explainer = ChangeExplainer {
        context,
        plan,
        tracer: Tracer::of(plan),
        upstream: Vec::new(),
        findings: Vec::new(),
    };
    let is_whole_plan = context.query.focus.is_none();
    let mut explained: HashSet<&ObjectAddress> = HashSet::new();
    for instance in plan.instances.iter().filter(|it| context.query.is_about(&it.address.instance))
    {
        // When the query is about the whole plan, skip plain creates.
        let is_plain = instance.action() == Action::Create && instance.previous.is_none();
        if !(is_whole_plan && is_plain) {
            explained.insert(&instance.address);
            explainer.explain(instance, context.query.attribute());
        }
    }
    if let Some(Focus::Output(name)) = &context.query.focus {
        explainer.output(name, out);
    }
    if !is_whole_plan {
        while let Some(instance) = explainer.upstream.pop() {
            if explained.insert(&instance.address) {
                explainer.explain(instance, None);
            }
        }
    }
    out.findings.append(&mut explainer.findings);
}

impl<'a> ChangeExplainer<'a> {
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
            .at(attributes::setting(self.context.block(instance), path))
    }

    fn created(&mut self, instance: &'a Instance, only: Option<&Path>) {
        if let Some(path) = only.filter(|path| {
            value_at(&instance.planned, path).is_some_and(|it| !it.is_wholly_known())
        }) {
            self.unknown(instance, path);
        }
        if instance.previous.is_none() {
            let finding = Finding::new(
                Cause::ConfigChanged,
                "The configuration asks for it, and the state doesn't have it.",
            );
            let finding = finding.about(instance).with_text("The plan creates it.");
            return self.findings.push(finding.with_fix(
                "If it should not exist, take it out of the configuration.",
                CONFIRM_NO_CHANGE,
            ));
        }
        // ignore_changes never prevents a create (case `report-ignore-all-recreated`).
        let ignoring = match self.context.block(instance).map(|it| &it.lifecycle.ignore_changes) {
            Some(IgnoreChanges::All(span)) => Some(span),
            Some(IgnoreChanges::Paths(paths)) => paths.first().map(|it| &it.span),
            Some(IgnoreChanges::Nothing) | None => None,
        };
        let finding = Finding::new(Cause::Drift, "The provider reports it as gone, so it is created again.")
            .about(instance)
            .with_text("It was deleted outside Terraform, or changed so much that the provider no longer knows it.")
            .with(ignoring.map(|at| Evidence::Text(format!("ignore_changes ({}:{}) stops only updates, never a create.", at.file().name(), at.line()))));
        self.findings.push(finding.with_fix(
            "Apply to create it again. If it should stay as it is now, take out its block.",
            CONFIRM_NO_CHANGE,
        ));
    }

    /// The `module` block that makes this module instance.
    fn module_call(&self, module: &ModuleAddress) -> Option<&'a ModuleCall> {
        let (caller, step) = module.split_last()?;
        let caller = self.plan.inputs.as_ref()?.config.descendant(&caller.path())?;
        Some(caller.module.calls.get(&step.name)?)
    }

    /// The origins of the `count` or `for_each` that no longer has an orphan's key.
    fn keys_of(&self, instance: &Instance, reason: plan::OrphanReason) -> Option<Origins> {
        let (tracer, address) = (self.tracer.as_ref()?, &instance.address.instance);
        let subject = match reason {
            plan::OrphanReason::ModuleInstanceRemoved => tracer.missing_module(&address.module),
            _ => tracer.expansion(&address.module, &NodeKind::Resource(address.resource.clone())),
        };
        tracer.sources(&subject?)
    }

    fn orphan(&mut self, instance: &'a Instance) {
        let InstanceKind::Orphan(reason) = instance.kind else { return };
        let address = &instance.address.instance;
        let repetition = if reason == plan::OrphanReason::ModuleInstanceRemoved {
            self.module_call(&address.module).map(|it| &it.repetition)
        } else {
            self.context.block(instance).map(|it| &it.repetition)
        };
        let rule = repetition.and_then(|it| it.expr()).map(|it| &it.span);
        let finding = Finding::new(Cause::Orphan, format!("It is destroyed because {reason}."))
            .about(instance)
            .at(rule)
            .with(rule.map(|it| Evidence::Code("keys from", it.clone())))
            .with_origins(self.keys_of(instance, reason), false)
            .with_text("The state holds it, and the configuration no longer asks for it.");
        // A removed block takes no keys.
        let fix = match reason {
            plan::OrphanReason::ResourceRemoved | plan::OrphanReason::ModuleCallRemoved => {
                "To keep it, ask for it again. To keep it unmanaged, have Terraform forget it."
                    .into()
            }
            _ => format!(
                "To keep it, ask for it again. To keep it unmanaged: {} state rm {}",
                self.context.tool(),
                attributes::shell_word(instance.stored_address())
            ),
        };
        self.findings.push(finding.with_fix(fix, "The plan no longer destroys it."));
    }
}

fn deposed(instance: &Instance) -> Finding {
    Finding::new(
        Cause::CreateBeforeDestroy,
        "It is the old object of a replacement that created first and never finished.",
    )
    .about(instance)
    .with_text(format!("The state holds it as {}.", instance.address))
    .with_fix("Apply to finish the replacement.", CONFIRM_NO_CHANGE)
}
