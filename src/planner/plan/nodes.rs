//! The work of every node but a resource's.

mod output;
mod provider;
mod variable;

pub use output::output;
pub use provider::provider;
pub use variable::variable;

use std::collections::{BTreeMap, BTreeSet};

use super::conditions::{Failure, Stopped, Verdict};
use super::repeat::Repeats;
use super::scope::Context;
use super::walk::{Stage, Visit};
use super::{CheckStatus, Event, Expansion};
use crate::base::address::{InstanceKey, ModuleAddress, Name};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::base::value::Value;
use crate::lang::eval::evaluate;
use crate::planner::graph::NodeKind;

/// What is found on the way to a value.
#[derive(Default)]
struct Findings {
    verdict: Verdict,
    diagnostics: Diagnostics,
}

impl Findings {
    fn stop(&mut self, error: Diagnostic) -> Stopped {
        self.diagnostics.push(error);
        Stopped
    }
}

/// Gives the node a value in each instance of its module.
fn each_value(
    visit: &mut Visit<'_>,
    work: impl Fn(&Context<'_>, &mut Findings) -> Result<Value, Stopped>,
) {
    let Some(config) = &visit.part.config else { return };
    for module in visit.modules() {
        if !visit.enter(&module) {
            continue;
        }
        let mut found = Findings::default();
        let value = work(&Context::new(visit.walk, config, &module), &mut found);
        if found.verdict.status().is_some() {
            visit.record.checks.extend(found.verdict.of(visit.address_in(&module)));
        }
        let Ok(value) = value else {
            visit.fail(&module, found.diagnostics);
            continue;
        };
        visit.report(&module, found.diagnostics);
        visit.step(&module, Event::Value(value.clone()));
        visit.output.values.insert(module, value);
    }
}

pub fn local(visit: &mut Visit<'_>, name: &Name) {
    let Some(local) = visit.part.config.as_ref().and_then(|it| it.module.locals.get(name)) else {
        return;
    };
    each_value(visit, |scope, found| evaluate(&local.expr, scope).map_err(|it| found.stop(it)));
}

pub fn check(visit: &mut Visit<'_>, name: &Name) {
    let Some(config) = &visit.part.config else { return };
    let Some(check) = config.module.checks.get(name) else { return };
    let walk = visit.walk;
    let severity = walk.condition_severity().map(|_| Severity::Warning);
    let failure = Failure { summary: "Check block assertion failed", severity, place: None };
    let data = check.data.iter().map(|it| NodeKind::Resource(it.clone()));
    let data =
        data.filter_map(|kind| walk.output(walk.job.blueprint.find(&config.path, kind)?)).next();
    for module in visit.modules() {
        if !visit.enter(&module) {
            continue;
        }
        let Findings { mut verdict, mut diagnostics } = Findings::default();
        if let Some(problem) = data.and_then(|it| it.unread.get(&module)) {
            verdict.fail(problem);
        }
        let scope = Context::new(walk, config, &module);
        let result = verdict.check(&check.asserts, failure, &scope, &mut diagnostics);
        let status = verdict.status().unwrap_or(CheckStatus::Unknown);
        visit.record.checks.extend(verdict.of(visit.address_in(&module)));
        if result.is_err() {
            visit.fail(&module, diagnostics);
        } else {
            visit.report(&module, diagnostics);
            visit.step(&module, Event::Check(status));
        }
    }
}

pub fn module_call(visit: &mut Visit<'_>, name: &Name) {
    let walk = visit.walk;
    let config = visit.part.config.as_ref();
    let declared = config.and_then(|config| Some((config, config.module.calls.get(name)?)));
    let mut stored: BTreeMap<&ModuleAddress, &BTreeSet<InstanceKey>> =
        walk.job.stored.keys_of_call(&visit.key.module.child(name)).collect();
    for module in visit.modules() {
        let Some((config, call)) = declared else { break };
        let stored = stored.remove(&module);
        if !visit.enter(&module) {
            continue;
        }
        let expand = if walk.stage == Stage::Validate { Repeats::any } else { Repeats::of };
        match expand(&call.repetition, &Context::new(walk, config, &module)) {
            Ok(repeats) if !walk.quota.admits_modules(repeats.instances.len(), &call.header) => {
                return;
            }
            Ok(repeats) => {
                expanded(visit, &module, &repeats, stored.into_iter().flatten().cloned().collect());
                visit.output.calls.insert(module, repeats);
            }
            Err(error) => visit.fail(&module, error.at(&call.header)),
        }
    }
    for (module, keys) in stored {
        if !visit.is_blocked(module) {
            expanded(visit, module, &Repeats::removed(), keys.iter().cloned().collect());
        }
    }
}

/// Records what a resource or module call became.
pub fn expanded(
    visit: &mut Visit<'_>,
    module: &ModuleAddress,
    repeats: &Repeats,
    stored: Vec<InstanceKey>,
) {
    let expansion = Expansion {
        address: visit.address_in(module).into(),
        rule: repeats.rule.clone(),
        desired: repeats.keys().cloned().collect(),
        orphans: stored.iter().filter(|key| repeats.each(key).is_none()).cloned().collect(),
        stored,
        flags: visit.walk.flags(),
    };
    visit.step(module, Event::Expand(Box::new(expansion)));
}

/// It has nothing to do but hand on any failure inside the module.
pub fn module_end(visit: &mut Visit<'_>) {
    let blocked: Vec<_> = visit.modules().into_iter().filter(|it| visit.is_blocked(it)).collect();
    visit.output.failed.extend(blocked);
}
