//! Which objects must be read before a line can be carried out.

use std::collections::BTreeSet;

use super::{Console, Statement, parse, readiness};
use crate::base::address::{InstanceAddress, InstanceKey, ModuleAddress, ResourceAddress, Target};
use crate::planner::graph::NodeKind;
use crate::planner::plan::{Needed, Plan, ScopeAddress};

/// What the line's expression depends on, and what gives its scope its keys. `scope` is an address as it was typed.
pub fn needed(plan: &Plan, scope: &str, statement: Statement<'_>) -> BTreeSet<InstanceAddress> {
    let mut needed = Needed::new(plan);
    let scope = match (if let Statement::Enter(other) = statement { other } else { scope })
        .trim()
        .parse()
    {
        Ok(Target::Module(module)) => ScopeAddress::Module(module),
        Ok(Target::Resource(it)) => ScopeAddress::Instance(it.instance(InstanceKey::None)),
        Ok(Target::Instance(it)) => ScopeAddress::Instance(it),
        Err(_) => ScopeAddress::Module(ModuleAddress::root()),
    };
    let module = scope.module();
    if let Some((caller, call)) = module.split_last() {
        needed.add_inputs(&caller, NodeKind::ModuleCall(call.name.clone()));
    }
    if let ScopeAddress::Instance(it) = &scope {
        needed.add_inputs(module, NodeKind::Resource(it.resource.clone()));
    }
    let (Statement::Evaluate(text) | Statement::Set { value: text, .. }) = statement else {
        return needed.finish();
    };
    let Ok(expr) = parse(text) else { return needed.finish() };
    for source in readiness::sources(&Console { plan, scope: &scope, step: None }, &expr) {
        // The output of a called module is in that module, in the instance that the key names.
        let within = match source.node.module.split_last() {
            Some((_, call)) if source.node.module != module.path() => {
                let keys = plan
                    .scopes
                    .as_ref()
                    .and_then(|it| it.module_keys(module, call))
                    .unwrap_or_default();
                module.child(
                    call,
                    source.key.clone().filter(|it| keys.contains(it)).unwrap_or(InstanceKey::None),
                )
            }
            _ => module.clone(),
        };
        let named = match (&source.node.kind, source.key) {
            (NodeKind::Resource(resource), Some(key)) => Some(
                ResourceAddress { module: within.clone(), resource: resource.clone() }
                    .instance(key),
            ),
            _ => None,
        };
        // `a.b["0"]` may mean an index, and `a.b["id"]` an attribute.
        match named.filter(|it| plan.instance(&it.current()).is_some()) {
            Some(instance) => needed.add_instance(&instance),
            None => needed.add_block(&within, source.node.kind),
        }
    }
    needed.finish()
}
