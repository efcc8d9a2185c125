//! Which objects must be read to answer a question about one subject.

use std::collections::BTreeSet;

use super::ownership::Owners;
use super::{Focus, Query, context_check, lookup};
use crate::base::address::{InstanceAddress, ModuleAddress, Target};
use crate::planner::graph::NodeKind;
use crate::planner::origins::Item;
use crate::planner::plan::{Action, Instance, Needed, Plan};

/// The subject and what it depends on; and, since a part of an object may be another resource's work, what refers to
/// the subject or to anything upstream that has changed. `None` if only reading everything gives a sure answer.
pub fn needed(plan: &Plan, query: &Query) -> Option<BTreeSet<InstanceAddress>> {
    // A name that the state lacks may be one that an object has only in the cloud.
    let query = match lookup::resolve(plan, query) {
        Ok(query) => query,
        Err(_) if query.focus.as_ref().is_some_and(|it| lookup::is_in(plan, it)) => {
            return Some(BTreeSet::new());
        }
        Err(_) => return None,
    };
    let mut needed = Needed::new(plan);
    match query.focus.as_ref()? {
        Focus::Output(name) => {
            needed.add_block(&ModuleAddress::root(), NodeKind::Output(name.clone()))
        }
        Focus::Value(subject) => match &subject.item {
            Item::Expansion(..) => needed.add_inputs(&subject.module, subject.item.node_kind()),
            item => needed.add_block(&subject.module, item.node_kind()),
        },
        Focus::Objects(..) => {}
    }
    for target in query.targets() {
        match (&target, target.module().split_last()) {
            (Target::Module(_), Some((caller, call))) => {
                needed.add_inputs(&caller, NodeKind::ModuleCall(call.name.clone()));
            }
            _ => {
                let resource = target.resource()?;
                needed.add_inputs(target.module(), NodeKind::Resource(resource.clone()));
                // A part of a module's output is spelled like a resource.
                needed.add_inputs(target.module(), NodeKind::Output(resource.type_name.clone()));
            }
        }
    }
    let subjects: Vec<&Instance> =
        plan.instances.iter().filter(|it| query.is_about(&it.address.instance)).collect();
    subjects.iter().for_each(|it| needed.add_instance(&it.address.instance));

    let is_changed = |it: &Instance| it.drift().is_some() || it.action() != Action::NoOp;
    let in_question: Vec<&Instance> = (plan.instances.iter())
        .filter(|it| needed.found().contains(&it.address.instance))
        .filter(|it| it.is_managed() && (is_changed(it) || query.is_about(&it.address.instance)))
        .collect();
    // One missing object may be one of many, and that would be another story.
    if in_question.iter().any(|it| context_check::is_lost(it)) {
        return None;
    }
    let owners = Owners::of(plan);
    for instance in in_question {
        for other in
            owners.referring_to(instance).into_iter().chain(owners.twins_and_wholes(instance))
        {
            needed.add_instance(&other.address.instance);
        }
    }
    Some(needed.finish())
}
