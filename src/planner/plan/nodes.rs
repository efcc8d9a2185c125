//! The work of every node but a resource's.

mod output;
mod provider;
mod variable;

pub use output::output;
pub use provider::provider;
pub use variable::variable;

use std::collections::{BTreeMap, BTreeSet};

use super::conditions::{CheckResults, Failure, Stopped};
use super::expansion::Expansion;
use super::node_context::NodeContext;
use super::scope::ModuleScope;
use super::{CheckStatus, Event, ExpansionStep};
use crate::base::address::{InstanceKey, ModuleAddress, Name};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::base::value::Value;
use crate::lang::eval::evaluate;
use crate::planner::graph::NodeKind;

/// The condition results and diagnostics from evaluating one value.
#[derive(Default)]
struct Evaluation {
    checks: CheckResults,
    diagnostics: Diagnostics,
}

impl Evaluation {
    fn stop(&mut self, error: Diagnostic) -> Stopped {
        self.diagnostics.push(error);
        Stopped
    }
}

/// Gives the node a value in each instance of its module.
fn each_value(
    node: &mut NodeContext<'_>,
    work: impl Fn(&ModuleScope<'_>, &mut Evaluation) -> Result<Value, Stopped>,
) {
    let Some(config) = &node.node_config.config else { return };
    for module in node.modules() {
        if node.walk.must_stop() {
            return;
        }
        if !node.enter(&module) {
            continue;
        }
        let mut found = Evaluation::default();
        let value = work(&ModuleScope::new(node.walk, config, &module), &mut found);
        if found.checks.status().is_some() {
            node.record.checks.extend(found.checks.of(node.address_in(&module)));
        }
        let Ok(value) = value else {
            node.fail(&module, found.diagnostics);
            continue;
        };
        node.report(&module, found.diagnostics);
        let value = node.walk.context.secrets.mark(node.key, value);
        node.step(&module, Event::Value(value.clone()));
        node.output.values.insert(module, value);
    }
}

pub fn local(node: &mut NodeContext<'_>, name: &Name) {
    let Some(local) = node.node_config.config.as_ref().and_then(|it| it.module.locals.get(name))
    else {
        return;
    };
    each_value(node, |scope, found| evaluate(&local.expr, scope).map_err(|it| found.stop(it)));
}

pub fn check(node: &mut NodeContext<'_>, name: &Name) {
    let Some(config) = &node.node_config.config else { return };
    let Some(check) = config.module.checks.get(name) else { return };
    let walk = node.walk;
    let severity = if walk.policy.only_validates { None } else { Some(Severity::Warning) };
    let failure = Failure { summary: "Check block assertion failed", severity, place: None };
    let data = check.data.iter().map(|it| NodeKind::Resource(it.clone()));
    let data =
        data.filter_map(|kind| walk.output(walk.context.graph.find(&config.path, kind)?)).next();
    for module in node.modules() {
        if !node.enter(&module) {
            continue;
        }
        let Evaluation { mut checks, mut diagnostics } = Evaluation::default();
        // If its data source can't be read, a check fails without its assertions (case `life-check-blocks`).
        let result = if let Some(problem) = data.and_then(|it| it.unread.get(&module)) {
            checks.fail(problem);
            Ok(())
        } else {
            let scope = ModuleScope::new(walk, config, &module);
            checks.check(&check.asserts, failure, &scope, &mut diagnostics)
        };
        if !walk.policy.only_validates {
            let (summary, detail) = (
                "Check block assertion known after apply",
                "It depends on a value that isn't known yet.",
            );
            diagnostics.extend(
                checks.unknown.iter().map(|it| Diagnostic::warning(summary, detail).at(it)),
            );
        }
        let status = checks.status().unwrap_or(CheckStatus::Unknown);
        node.record.checks.extend(checks.of(node.address_in(&module)));
        if result.is_err() {
            node.fail(&module, diagnostics);
        } else {
            node.report(&module, diagnostics);
            node.step(&module, Event::Check(status));
        }
    }
}

pub fn module_call(node: &mut NodeContext<'_>, name: &Name) {
    let walk = node.walk;
    let config = node.node_config.config.as_ref();
    let declared = config.and_then(|config| Some((config, config.module.calls.get(name)?)));
    let mut stored: BTreeMap<&ModuleAddress, &BTreeSet<InstanceKey>> =
        walk.context.stored.keys_of_call(&node.key.module.child(name)).collect();
    for module in node.modules() {
        let Some((config, call)) = declared else { break };
        let stored = stored.remove(&module);
        if !node.enter(&module) {
            continue;
        }
        let expand = if walk.policy.only_validates { Expansion::any } else { Expansion::of };
        match expand(&call.repetition, &ModuleScope::new(walk, config, &module)) {
            Ok(expansion)
                if !walk.quota.admits_modules(expansion.instances.len(), &call.header) =>
            {
                return;
            }
            Ok(expansion) => {
                expanded(
                    node,
                    &module,
                    &expansion,
                    stored.into_iter().flatten().cloned().collect(),
                );
                node.output.calls.insert(module, expansion);
            }
            Err(error) => node.fail(&module, error.at(&call.header)),
        }
    }
    for (module, keys) in stored {
        if !node.is_blocked(module) {
            expanded(node, module, &Expansion::removed(), keys.iter().cloned().collect());
        }
    }
}

/// Records what a resource or module call became.
pub fn expanded(
    node: &mut NodeContext<'_>,
    module: &ModuleAddress,
    expansion: &Expansion,
    mut stored: Vec<InstanceKey>,
) {
    stored.shrink_to_fit();
    let expansion = ExpansionStep {
        address: node.address_in(module).into(),
        rule: expansion.rule.clone(),
        desired: expansion.keys().cloned().collect(),
        orphans: stored.iter().filter(|key| expansion.each(key).is_none()).cloned().collect(),
        stored,
        flags: node.walk.policy.flags,
    };
    node.step(module, Event::Expand(Box::new(expansion)));
}

/// Passes any failure inside the module on to what depends on the module as a whole.
pub fn module_end(node: &mut NodeContext<'_>) {
    let blocked: Vec<_> = node.modules().into_iter().filter(|it| node.is_blocked(it)).collect();
    node.output.failed.extend(blocked);
}
