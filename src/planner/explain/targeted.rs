//! Explains why a targeted destroy deletes more than its targets.

use std::collections::{BTreeMap, BTreeSet};

use super::attributes::first_few;
use super::{Cause, Context, Explanation, Finding};
use crate::base::address::{InstanceKey, ResourcePath};
use crate::base::text::plural;
use crate::planner::plan::{Action, Instance, Plan};

pub fn check(context: &Context<'_>, out: &mut Explanation) {
    let (plan, targets) = (context.asked, &context.asked.options.targets);
    if !plan.options.mode.policy().destroys() || targets.is_empty() {
        return;
    }
    let deleted = plan.instances.iter().filter(|it| it.action() == Action::Delete);
    let (named, others): (Vec<&Instance>, Vec<_>) =
        deleted.partition(|it| targets.iter().any(|target| target.contains(&it.address.instance)));
    let named_blocks: BTreeSet<_> = named.iter().map(|it| it.address.instance.path()).collect();
    let mut blocks: BTreeMap<ResourcePath, Vec<&Instance>> = BTreeMap::new();
    for instance in others {
        blocks.entry(instance.address.instance.path()).or_default().push(instance);
    }
    let names_one_of_many = named.iter().any(|it| {
        let siblings = plan.instances_of(&it.address.instance.resource_address());
        it.address.instance.key != InstanceKey::None
            && siblings.iter().any(|it| it.action() != Action::Delete)
    });
    let (note, fix) = if names_one_of_many {
        (
            "Dependencies join whole blocks and not instances, so every instance goes, whichever one it uses.",
            "Don't apply this. To destroy one instance with only what belongs to it, take it out of its count or for_each, and make a normal plan.",
        )
    } else {
        (
            "A destroy takes along all that depends on its targets.",
            "To keep it, end its dependency and apply that first. Or take the target's block out, and make a normal plan.",
        )
    };
    for instances in blocks.values() {
        let mut asked = instances.iter().filter(|it| context.query.is_about(&it.address.instance));
        let Some(instance) = asked.next() else { continue };
        let needs = dependencies(plan, instance);
        let target = needs.iter().find(|it| named_blocks.contains(it));
        let summary = match (target, needs.iter().find(|it| blocks.contains_key(it))) {
            (Some(target), _) => {
                format!("It is destroyed too, because it depends on {target}, which -target names.")
            }
            (None, Some(other)) => format!(
                "It is destroyed too, because it depends on {other}, which goes with the targets."
            ),
            (None, None) => "It is destroyed too, because it depends on a target.".into(),
        };
        let all = first_few(instances.iter().map(|it| &it.address));
        out.findings.push(
            Finding::new(Cause::DependsOnTarget, summary)
                .about(instance)
                .with_text(format!("{} of this block: {all}.", plural(instances.len(), "object")))
                .with_text(note)
                .with_fix(fix, "The plan destroys only what you meant."),
        );
    }
}

/// The blocks that an object depends on, in the state or in the configuration.
fn dependencies(plan: &Plan, instance: &Instance) -> BTreeSet<ResourcePath> {
    let (graph, own) = (&plan.trace.graph, instance.address.instance.path());
    let stored =
        plan.inputs.as_ref().and_then(|it| it.state.objects.get(&instance.stored_object()));
    let node =
        graph.order().iter().find(|id| graph.node(**id).key.resource().as_ref() == Some(&own));
    let configured = graph.with_ancestors(node.copied()).into_iter();
    let configured = configured.filter_map(|id| graph.node(id).key.resource());
    let all = stored.into_iter().flat_map(|it| it.dependencies.iter().cloned()).chain(configured);
    all.filter(|it| *it != own).collect()
}
