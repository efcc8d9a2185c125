//! Masks the stored values that no expression of this plan leads to.
//!
//! The state keeps Terraform's marks but not ours. So where an object once took a provider's copy of a secret and
//! its block no longer says so, the copy is sought by its text, in the objects that the state says depend on it.

use std::collections::HashMap;

use super::copies::Search;
use super::same_path::{Source, masked_like};
use super::texts::{MIDDLING, Texts};
use super::{ResourceValues, Sent, mask_object, mask_stored_outputs};
use crate::base::address::{InstanceAddress, InstanceKey, ResourcePath};
use crate::base::equivalence::same;
use crate::base::value::{Marks, Step, Value};
use crate::planner::graph::NodeKind;
use crate::planner::plan::stored::Stored;
use crate::planner::plan::{Event, Instance, Plan, Scopes};

/// Returns the values of the resources that expressions saw with fewer masks.
pub fn mask(plan: &mut Plan, stored: &Stored) -> ResourceValues {
    let is_unplanned =
        |it: &Instance| it.config.is_none() && (it.flags.is_none() || !it.is_managed());
    for instance in plan.instances.iter_mut().filter(|it| is_unplanned(it)) {
        mask_object(instance, Sent::default());
        if instance.is_remote_state() {
            for version in versions(instance) {
                *version = mask_stored_outputs(version, None, Marks::PRIVATE);
            }
        }
    }

    mask_earlier_outputs(plan);

    let copies = copies_by_resource(plan);
    let mut resources = ResourceValues::new();
    if copies.is_empty() {
        return resources;
    }
    let texts: HashMap<_, _> =
        copies.iter().map(|(path, all)| (path, Texts::of(all, MIDDLING))).collect();
    for entry in stored.entries() {
        let found = plan.instances.binary_search_by(|it| it.address.cmp(&entry.address));
        let Some(instance) = found.ok().and_then(|index| plan.instances.get_mut(index)) else {
            continue;
        };
        let config = instance.config.clone();
        for texts in entry.object.dependencies.iter().filter_map(|path| texts.get(path)) {
            let search = Search::new(texts, []);
            for version in versions(instance) {
                *version = unless_written(version, config.as_ref(), &search);
            }
            if let Some(scopes) = &plan.scopes {
                mask_in_resource(instance, scopes, &mut resources);
            }
        }
    }
    // The state doesn't say what an output depends on.
    let all = Texts::of(copies.values().flatten(), MIDDLING);
    let search = Search::new(&all, []);
    for output in &mut plan.outputs {
        output.before = unless_written(&output.before, Some(&output.after), &search);
    }
    resources
}

/// Carries an instance's masks over to its part of its resource's value.
fn mask_in_resource(instance: &Instance, scopes: &Scopes, resources: &mut ResourceValues) {
    let InstanceAddress { module, resource, key } = &instance.address.instance;
    let kind = NodeKind::Resource(resource.clone());
    let Some((seen, planned)) = scopes.value(module, kind.clone()).zip(instance.planned.as_ref())
    else {
        return;
    };
    let masked = |part: &Value| masked_like(part, planned, Source::Version);
    let value = resources.entry((module.clone(), kind)).or_insert_with(|| seen.clone());
    *value = match key {
        InstanceKey::None => masked(value),
        _ => value.map_children(|step, part| {
            let is_own = match key {
                InstanceKey::Index(index) => step == Step::Index(*index),
                _ => step.name().is_some_and(|name| *key == InstanceKey::Key(name.clone())),
            };
            if is_own { masked(part) } else { part.clone() }
        }),
    };
}

/// Masks each root output's stored value where today's has a secret. A destroy has today's only in its trace.
fn mask_earlier_outputs(plan: &mut Plan) {
    for step in plan.trace.steps.iter().filter(|it| it.module.is_root()) {
        if let Event::Value(today) = &step.event
            && today.deep_marks().masked
            && let NodeKind::Output(name) = &plan.trace.graph.node(step.node).key.kind
            && let Ok(index) = plan.outputs.binary_search_by(|it| it.name.cmp(name))
        {
            let before = &mut plan.outputs[index].before;
            *before = masked_like(before, &today.without_private(), Source::Version);
        }
    }
}

/// A plan that was read from a file has no expressions to follow, so every copy is sought in all of it.
pub fn mask_saved_plan(plan: &mut Plan) {
    for instance in &mut plan.instances {
        mask_object(instance, Sent::default());
    }
    let all = Texts::of(copies_by_resource(plan).values().flatten(), MIDDLING);
    if all.is_empty() {
        return;
    }
    let search = Search::new(&all, []);
    let outputs = plan.outputs.iter_mut().flat_map(|it| [&mut it.before, &mut it.after]);
    let named = plan.trace.steps.iter_mut().filter_map(|step| match &mut step.event {
        Event::Value(value) => Some(value),
        _ => None,
    });
    for value in plan.instances.iter_mut().flat_map(versions).chain(outputs).chain(named) {
        *value = search.marked(None, value);
    }
}

fn versions(instance: &mut Instance) -> impl Iterator<Item = &mut Value> {
    [&mut instance.previous, &mut instance.prior, &mut instance.planned].into_iter().flatten()
}

/// The secrets that Terraform doesn't mark, which are the only ones that reach the state unmarked.
fn copies_by_resource(plan: &Plan) -> HashMap<ResourcePath, Vec<Value>> {
    fn gather(value: &Value, found: &mut Vec<Value>) {
        if value.marks().sensitive || !value.holds_secret() {
            return;
        }
        if value.marks().masked {
            return found.push(value.clone());
        }
        for child in value.children() {
            gather(child, found);
        }
    }
    let mut copies: HashMap<_, Vec<Value>> = HashMap::new();
    for instance in &plan.instances {
        let mut found = Vec::new();
        for version in
            [&instance.previous, &instance.prior, &instance.planned].into_iter().flatten()
        {
            gather(version, &mut found);
        }
        if !found.is_empty() {
            copies.entry(instance.address.instance.path()).or_default().append(&mut found);
        }
    }
    copies
}

/// Marks the copies in the parts of a value that differ from what the configuration gives today.
fn unless_written(value: &Value, written: Option<&Value>, search: &Search<'_>) -> Value {
    match written {
        Some(written) if same(value, written) => masked_like(value, written, Source::Version),
        Some(written) if value.fields().is_some() && written.fields().is_some() => {
            value.map_children(|step, child| unless_written(child, written.child(&step), search))
        }
        _ => search.marked(None, value),
    }
}
