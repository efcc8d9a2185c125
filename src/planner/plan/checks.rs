//! The plan's `checks`: the status of each block that has conditions, and of each of its instances.

use super::walk::Walk;
use super::{CheckInstance, CheckResult, CheckStatus};
use crate::base::address::ResourceMode;
use crate::base::host::Flavor;
use crate::lang::config::Config;
use crate::planner::graph::{NodeId, NodeKind};

/// The result for one node from what a walk found in its instances. `None` if it has no conditions.
pub fn result(walk: &Walk, node: NodeId, mut instances: Vec<CheckInstance>) -> Option<CheckResult> {
    let context = &walk.context;
    let key = &context.graph.node(node).key;
    let kind = kind(context.graph.node_config(node).config.as_ref()?, &key.kind)?;
    let is_ephemeral =
        matches!(&key.kind, NodeKind::Resource(it) if it.mode == ResourceMode::Ephemeral);
    if is_ephemeral && context.inputs.host.flavor == Flavor::OpenTofu {
        return None;
    }
    let is_walked = walk.targeting.evaluates(node);
    if !walk.policy.reports_checks {
        instances.clear();
        // A destroy plan visits the root's outputs, without testing their conditions (case `life-conditions-hold`).
        if matches!(key.kind, NodeKind::Output(_))
            && key.module.is_root()
            && context.options.targets.is_empty()
        {
            let (address, status) = (key.to_string(), CheckStatus::Unknown);
            instances.push(CheckInstance { address, status, problems: Vec::new() });
        }
    }
    instances.sort_by(|a, b| a.address.cmp(&b.address));
    // A block that expands to no instance passes (case `life-conditions-mixed`).
    let of_none = if walk.policy.reports_checks && is_walked {
        CheckStatus::Pass
    } else {
        CheckStatus::Unknown
    };
    let status = instances.iter().map(|it| it.status).max().unwrap_or(of_none);
    Some(CheckResult { kind, address: key.to_string(), status, instances })
}

/// The JSON plan's word for the node, if it has conditions.
fn kind(config: &Config, kind: &NodeKind) -> Option<&'static str> {
    let module = &config.module;
    let (word, conditions) = match kind {
        NodeKind::Variable(name) => ("var", module.variables.get(name)?.validations.len()),
        NodeKind::Output(name) => ("output_value", module.outputs.get(name)?.preconditions.len()),
        NodeKind::Check(name) => ("check", module.checks.get(name)?.asserts.len()),
        NodeKind::Resource(resource) => {
            let lifecycle = &module.resources.get(resource)?.lifecycle;
            ("resource", lifecycle.preconditions.len() + lifecycle.postconditions.len())
        }
        _ => return None,
    };
    (conditions > 0).then_some(word)
}
