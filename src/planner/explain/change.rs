//! Why an object changes, back to the first cause.

mod created;
mod deferred;
mod edits;
mod replace;
mod upstream;
mod values;

use std::collections::HashSet;

use super::attributes;
use super::providers::Settings;
use super::{Basis, Cause, Context, Evidence, Explanation, Finding, Focus};
use crate::base::address::{ModuleAddress, ObjectAddress};
use crate::base::text::plural;
use crate::base::value::Path;
use crate::lang::config::ModuleCall;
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
    /// The module instances that hold a stored object, at any depth.
    stored_modules: HashSet<ModuleAddress>,
    /// The new blocks and modules whose `count` or `for_each` has been followed.
    followed: HashSet<String>,
    settings: Settings,
    findings: Vec<Finding>,
}

pub fn check<'a>(context: &'a Context<'a>, out: &mut Explanation) {
    let plan = context.converging();
    let mut explainer = ChangeExplainer {
        context,
        plan,
        tracer: Tracer::of(plan),
        upstream: Vec::new(),
        stored_modules: stored_modules(plan),
        followed: HashSet::new(),
        settings: Settings::default(),
        findings: Vec::new(),
    };
    let is_whole_plan = context.query.focus.is_none();
    let mut explained: HashSet<&ObjectAddress> = HashSet::new();
    for instance in plan.instances.iter().filter(|it| context.query.is_about(&it.address.instance))
    {
        explained.insert(&instance.address);
        explainer.explain(instance, context.query.attribute());
    }
    let outputs = plan.outputs.iter();
    match &context.query.focus {
        None => outputs.filter(|it| it.action != Action::NoOp).for_each(|it| explainer.output(it)),
        Some(Focus::Output(name)) => match outputs.into_iter().find(|it| it.name == *name) {
            None => out.warnings.push(format!("The plan has no root output named {name}.")),
            Some(it) if it.action != Action::NoOp => explainer.output(it),
            Some(_) if plan.errored() => {}
            Some(_) => {
                out.checked.push(format!("output.{name} has the value that the state holds."))
            }
        },
        Some(_) => {}
    }
    if !is_whole_plan {
        while let Some(instance) = explainer.upstream.pop() {
            if explained.insert(&instance.address) {
                explainer.explain(instance, None);
            }
        }
    }
    out.findings.append(&mut explainer.findings);
    out.findings.extend(destroy_mode(context));
}

impl<'a> ChangeExplainer<'a> {
    fn explain(&mut self, instance: &'a Instance, only: Option<&Path>) {
        self.imported_or_moved(instance);
        match (instance.action(), instance.kind) {
            (Action::NoOp, InstanceKind::Orphan(_)) if instance.drift() == Some(Action::Delete) => {
                self.findings.push(gone_orphan(instance));
            }
            (Action::NoOp | Action::Forget, _) => {}
            (Action::Read, _) => self.deferred(instance),
            (Action::Create, _) => self.created(instance, only),
            (Action::Delete, InstanceKind::Deposed) => self.findings.push(deposed(instance)),
            (Action::Delete, _) => self.orphan(instance),
            (Action::Update, _) => self.attributes(instance, only),
            (Action::DeleteThenCreate | Action::CreateThenDelete, _) => {
                self.attributes(instance, only);
                self.replaced(instance, only);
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

    /// What went from the configuration with an orphan: its outermost missing module, or else its block. Removed
    /// blocks of one type in one module count as one, so that a clear-out is told once for each type.
    fn dropped_with(&self, instance: &Instance, reason: plan::OrphanReason) -> String {
        let address = &instance.address.instance;
        let steps = address.module.steps();
        let mut modules = (1..=steps.len()).map(|depth| steps[..depth].iter().cloned().collect());
        let is_missing = |module: &ModuleAddress| {
            self.plan.scopes.as_ref().is_none_or(|it| it.in_module(module, |_| ()).is_err())
        };
        let module = match reason {
            plan::OrphanReason::ModuleCallRemoved | plan::OrphanReason::ModuleInstanceRemoved => {
                modules.find(is_missing)
            }
            plan::OrphanReason::ResourceRemoved => {
                return format!("{}{}", address.module.path().prefix(), address.resource.type_name);
            }
            _ => None,
        };
        module.map_or_else(|| address.path().to_string(), |it| it.to_string())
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
            .resting_on(Basis::Alike(self.dropped_with(instance, reason)))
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

fn stored_modules(plan: &Plan) -> HashSet<ModuleAddress> {
    let mut all = HashSet::new();
    for instance in plan.instances.iter().filter(|it| it.is_managed() && it.previous.is_some()) {
        let mut module = instance.address.instance.module.clone();
        while let Some((caller, _)) = module.split_last()
            && all.insert(module)
        {
            module = caller;
        }
    }
    all
}

/// One finding for all that `-destroy` is asked to delete.
fn destroy_mode(context: &Context<'_>) -> Option<Finding> {
    let options = &context.asked.options;
    let is_named = |it: &&Instance| {
        let address = &it.address.instance;
        it.action() == Action::Delete
            && context.query.is_about(address)
            && (options.targets.is_empty() || options.targets.iter().any(|it| it.contains(address)))
    };
    let count = context.asked.instances.iter().filter(is_named).count();
    if count == 0 || !options.mode.policy().destroys() {
        return None;
    }
    let summary = format!(
        "-destroy asks for {} to be deleted, whatever the configuration says.",
        plural(count, "object")
    );
    let finding = Finding::new(Cause::DestroyMode, summary)
        .with_text("Any other finding about a change is of a normal plan.");
    Some(finding.with_fix("If that is not meant, plan without -destroy.", CONFIRM_NO_CHANGE))
}

fn gone_orphan(instance: &Instance) -> Finding {
    let summary = "It is gone already, and the configuration no longer asks for it. It only leaves the state.";
    Finding::new(Cause::Drift, summary)
        .about(instance)
        .resting_on(Basis::alike(instance, &Path::default()))
}

fn deposed(instance: &Instance) -> Finding {
    Finding::new(
        Cause::CreateBeforeDestroy,
        "It is the old object of a replacement that created first and never finished.",
    )
    .about(instance)
    .with_text(format!("The state holds it as {}.", instance.address))
    .with_fix("Apply to finish the replacement, which destroys this old object.", CONFIRM_NO_CHANGE)
}
