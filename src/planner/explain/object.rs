//! The first finding of a question by id, ARN or name: which object that is, what the plan does to it, and what
//! depends on it.

use std::collections::{BTreeSet, HashSet};

use super::attributes::{drifted, first_name, is_computed_only, overlap, version};
use super::lookup::{self, Holder};
use super::{Cause, Context, Evidence, Explanation, Finding};
use crate::base::address::ResourcePath;
use crate::base::text::{first_few, plural};
use crate::base::value::Path;
use crate::planner::graph::{Edge, Graph, NodeId, NodeKind};
use crate::planner::plan::{Action, Instance, Outcome, Plan};

/// More dependents than this are only counted.
const LISTED: usize = 12;
const SHOWN_CHANGES: usize = 4;

pub fn check(context: &Context<'_>, out: &mut Explanation) {
    let Some(name) = context.query.name.as_deref() else {
        return out.findings.extend(changed_status(context));
    };
    for Holder { instance, path, value, .. } in lookup::holders(context.asked, name) {
        let instance = context.refreshed.instance(&instance.address).unwrap_or(instance);
        let summary = format!("Found by its {path}. {}", status(context, instance));
        let is_as_typed = value.as_str() == Some(name);
        let finding = Finding::new(Cause::Object, summary)
            .about(instance)
            .with((!is_as_typed).then_some(Evidence::Value("holds", Some(value))))
            .with(provider_set_changes(context, instance));
        out.findings.push(
            finding.with(dependents(context.refreshed, instance).into_iter().map(Evidence::Text)),
        );
    }
}

/// Of the objects that an address names, those whose provider reports another status than the state has.
fn changed_status(context: &Context<'_>) -> Vec<Finding> {
    if context.query.focus.is_none() || context.environment.base.is_some() {
        return Vec::new();
    }
    let finding = |instance| {
        let changes = provider_set_changes(context, instance);
        let is_asked =
            drifted(instance).iter().any(|it| is_status(it) && context.query.touches(it));
        (is_asked && !changes.is_empty()).then(|| {
            Finding::new(Cause::Object, status(context, instance)).about(instance).with(changes)
        })
    };
    context.existing_objects().filter_map(finding).collect()
}

/// `instance_state`, `status`
pub fn is_status(path: &Path) -> bool {
    first_name(path)
        .and_then(|it| it.rsplit('_').next())
        .is_some_and(|it| matches!(it, "state" | "status"))
}

/// A stopped machine differs only in what the provider sets, and no other finding is about that.
fn provider_set_changes<'a>(context: &Context<'a>, instance: &'a Instance) -> Vec<Evidence> {
    let mut paths = context.remainder(instance).drifted();
    let is_all = paths.iter().all(|it| is_computed_only(instance, it));
    paths.retain(|it| is_all || is_status(it) && is_computed_only(instance, it));
    paths.sort_by_key(|it| !is_status(it));
    let change = |path: &Path| {
        let versions = [("stored", &instance.previous), ("live", &instance.prior)];
        [Evidence::Text(format!("{path}:"))]
            .into_iter()
            .chain(versions.map(|(label, it)| version(label, it, instance, path)))
    };
    paths.iter().take(SHOWN_CHANGES).flat_map(change).collect()
}

/// What the refresh found and what the plan does. The findings that follow give the causes.
fn status<'a>(context: &Context<'a>, instance: &'a Instance) -> String {
    let was_read =
        instance.outcome == Outcome::Done && instance.flags.is_some_and(|it| !it.skip_refresh);
    let paths = context.remainder(instance).drifted();
    let found = match (&instance.previous, &instance.prior) {
        _ if instance.outcome != Outcome::Done => {
            return "The plan could not read or plan it.".into();
        }
        (None, None) => "It doesn't exist yet".into(),
        (None, Some(_)) => "The state doesn't hold it yet".into(),
        _ if !was_read => "It was not read".into(),
        (Some(_), None) => "The provider doesn't find it".into(),
        _ if paths.is_empty() && !drifted(instance).is_empty() => {
            "Nothing of its own differs from the state".into()
        }
        _ if paths.is_empty() => "It is as the state has it".into(),
        _ => format!("It differs from the state in {}", first_few(paths)),
    };
    let planned = match instance.action() {
        Action::NoOp => "leaves it alone",
        Action::Create => "creates it",
        Action::Read => "reads it during the apply",
        Action::Update => "updates it",
        Action::DeleteThenCreate | Action::CreateThenDelete => "replaces it",
        Action::Delete => "destroys it",
        Action::Forget => "forgets it",
    };
    format!("{found}, and the plan {planned}.")
}

/// The other instances that hold the object's id, ARN or name, each with the attribute that does.
fn holding_its_names<'a>(plan: &'a Plan, object: &Instance) -> Vec<(&'a Instance, Path)> {
    let mut names = HashSet::new();
    lookup::for_each_text(object, &mut |path, text, _| {
        if path.0.len() == 1 && lookup::is_identifying(path) && !text.is_empty() {
            names.insert(text.to_owned());
        }
    });
    let arns: Vec<_> =
        names.iter().filter(|it| it.starts_with("arn:")).map(|it| format!("\"{it}\"")).collect();
    let refers = |other: &'a Instance| {
        let (mut found, mut best) = (None, (true, true));
        lookup::for_each_text(other, &mut |path, text, _| {
            // An ARN may also be inside a policy.
            let holds = names.contains(text) || arns.iter().any(|it| text.contains(it));
            // An argument that is just the name says most, and the other object's own id least.
            let rank = (!names.contains(text), path.0 == Path::attribute("id").0);
            if holds && (found.is_none() || rank < best) {
                best = rank;
                found = Some(path.clone());
            }
        });
        Some((other, found?))
    };
    plan.instances.iter().filter(|it| it.address != object.address).filter_map(refers).collect()
}

/// Sentences on what uses the object: the instances that hold one of its names, then the other blocks that refer to its
/// block, then all that follows from those.
fn dependents(plan: &Plan, object: &Instance) -> Vec<String> {
    let (graph, address) = (&plan.trace.graph, &object.address.instance);
    let block_of = |id: NodeId| graph.node(id).key.resource();
    let start = graph.order().iter().copied().find(|id| block_of(*id) == Some(address.path()));
    let (direct, further) = downstream(graph, start);
    let downstream_blocks: HashSet<ResourcePath> =
        direct.iter().chain(&further).filter_map(|id| block_of(*id)).collect();

    // A name that is only spelled the same is no reference, but an ARN or a generated id is.
    let unique = ["arn", "id"].map(|it| {
        object.prior.as_ref().or(object.previous.as_ref()).and_then(|value| value.get(it)?.as_str())
    });
    let own_name = object.prior.as_ref().and_then(|it| it.get("name")?.as_str());
    let is_reference = |(other, path): &(&Instance, Path)| {
        let held =
            other.prior.as_ref().or(other.planned.as_ref()).and_then(|it| it.at(path)?.as_str());
        let block = other.address.instance.path();
        let is_unique = held.is_some_and(|held| {
            unique.iter().flatten().any(|it| held.contains(it) && Some(*it) != own_name)
        });
        // A second resource for the same object, or one with the same name, doesn't use this one.
        let is_twin =
            block.resource.type_name == address.resource.type_name && lookup::is_identifying(path);
        block != address.path()
            && !is_twin
            && (downstream_blocks.contains(&block)
                || is_unique && !overlap(path, &Path::attribute("id")))
    };
    let users: Vec<_> = holding_its_names(plan, object).into_iter().filter(is_reference).collect();
    let named: HashSet<_> = users.iter().map(|(it, _)| it.address.instance.path()).collect();

    // Instances of one module don't usually use each other.
    let is_near = |other: &&Instance| {
        let pairs = address.module.steps().iter().zip(other.address.instance.module.steps());
        pairs.take_while(|(a, b)| a.name == b.name).all(|(a, b)| a.key == b.key)
    };
    let names_of = |nodes: &BTreeSet<NodeId>| {
        let blocks: HashSet<_> =
            nodes.iter().filter_map(|id| block_of(*id)).filter(|it| !named.contains(it)).collect();
        let instances = plan
            .instances
            .iter()
            .filter(is_near)
            .filter(|it| blocks.contains(&it.address.instance.path()));
        let outputs = nodes
            .iter()
            .filter(|id| block_of(**id).is_none())
            .map(|id| graph.node(*id).key.to_string());
        instances.map(|it| it.address.to_string()).chain(outputs).collect::<Vec<_>>()
    };
    let (others, further) = (names_of(&direct), names_of(&further));

    let mut sentences = Vec::new();
    if !users.is_empty() {
        sentences.push(format!("Used by {}:", plural(users.len(), "object")));
        sentences.extend(
            users.iter().take(LISTED).map(|(it, path)| format!("- {}, in {path}", it.address)),
        );
        sentences
            .extend((users.len() > LISTED).then(|| format!("- and {} more", users.len() - LISTED)));
    }
    if !others.is_empty() {
        let has_keys = plan.instances_of(&address.resource_address()).len() > 1;
        let what = if has_keys { "its block, perhaps on another instance" } else { "it" };
        sentences.push(format!("These depend on {what}: {}.", first_few(others)));
    }
    if !further.is_empty() {
        sentences.push(format!("Further downstream: {}.", first_few(further)));
    }
    if sentences.is_empty() {
        sentences.push("Nothing in this workspace depends on it.".into());
    }
    sentences
}

/// The resource blocks and root outputs that use a block through values alone, and those that in turn use them.
fn downstream(graph: &Graph, start: Option<NodeId>) -> (BTreeSet<NodeId>, BTreeSet<NodeId>) {
    let (mut seen, mut levels) = (HashSet::new(), Vec::new());
    let mut next = Vec::from_iter(start);
    while !next.is_empty() {
        let mut level = BTreeSet::new();
        while let Some(id) = next.pop() {
            // What uses a whole module waits for all that is in it, but gets only its outputs.
            let is_output = matches!(graph.node(id).key.kind, NodeKind::Output(_));
            for (dependent, edge) in graph.dependents(id) {
                let key = &graph.node(dependent).key;
                let only_waits = matches!(key.kind, NodeKind::ModuleEnd(_)) && !is_output;
                if edge == Edge::Provider || only_waits || !seen.insert(dependent) {
                    continue;
                }
                match &key.kind {
                    NodeKind::Resource(_) => _ = level.insert(dependent),
                    NodeKind::Output(_) if key.module.is_root() => _ = level.insert(dependent),
                    _ => next.push(dependent),
                }
            }
        }
        next.extend(&level);
        levels.push(level);
    }
    let mut levels = levels.into_iter();
    (levels.next().unwrap_or_default(), levels.flatten().collect())
}
