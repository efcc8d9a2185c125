//! What the user's options leave of a model.

use std::collections::HashMap;

use super::model::{Id, Model, ROOT};
use super::options::ViewOptions;
use crate::planner::graph::{Edge, NodeKind};
use crate::report::expanded::{EdgeDirection, Hidden, Link, Show, Shown};
use crate::tui::widgets::filter::Filter;

pub struct Filtered {
    /// For each element, whether it is in the picture, even if a fold then covers it.
    pub kept: Vec<bool>,
    /// The same, with those that pass the filters but are hidden until they are asked for.
    pub passes: Vec<bool>,
    /// Of those hidden, in all and directly inside each module instance.
    pub hidden: Hidden,
    pub hidden_in: HashMap<Id, Hidden>,
    pub shown: Shown,
}

impl Filtered {
    pub fn of(model: &Model, options: &ViewOptions) -> Self {
        let mut passes = passing(model, options);
        let mut kept = unhidden(model, options, &passes);
        keep_ancestors(model, &mut kept);
        let shown = shown(model, options, &kept);
        for node in (0..shown.nodes.len()).filter(|&node| shown.nodes[node]) {
            kept[model.node_elements[node]] = true;
        }
        keep_ancestors(model, &mut kept);

        let (mut hidden, mut hidden_in) = (Hidden::default(), HashMap::<Id, Hidden>::new());
        for (id, element) in model.elements.iter().enumerate() {
            if kept[id] {
                passes[id] = true;
            } else if passes[id]
                && let Some(node) = model.node(id)
            {
                hidden.add(node);
                hidden_in.entry(element.parent).or_default().add(node);
            }
        }
        Self { kept, passes, hidden, hidden_in, shown }
    }

    /// What an element needs, or what needs it, outside itself: first what is in the picture, at the end of any path
    /// through what is not, then the first steps of those paths.
    pub fn neighbours(&self, model: &Model, id: Id, towards: EdgeDirection) -> Vec<Id> {
        let inside = &model.elements[model.block_of(id)].subtree;
        let links = self.shown.needs.iter().chain(&model.expanded.edges);
        let crossing = links.filter(|link| link.2 != Edge::Structure).filter_map(|link| {
            let (near, far) = towards.ends(link);
            let (near, far) = (model.node_elements[near], model.node_elements[far]);
            (inside.contains(&near) && !inside.contains(&far)).then_some(far)
        });
        let mut found: Vec<Id> = crossing.collect();
        found.sort_unstable_by_key(|&far| (is_provider(model, far), !self.kept[far], far));
        found.dedup();
        found
    }
}

/// For each element, whether it passes the focus, the search and "changes only".
fn passing(model: &Model, options: &ViewOptions) -> Vec<bool> {
    let mark = |elements: &mut Vec<bool>, nodes: Vec<bool>| {
        for (&element, is_marked) in model.node_elements.iter().zip(nodes) {
            elements[element] |= is_marked;
        }
    };
    let all = 0..model.elements.len();
    let mut tests: Vec<Vec<bool>> = Vec::new();
    if options.focus.is_some() {
        let focused = options.focused(model);
        let mut near = all.clone().map(|id| focused.contains(&id)).collect();
        mark(&mut near, model.expanded.around(|node| focused.contains(&model.node_elements[node])));
        tests.push(all.clone().map(|id| near[model.block_of(id)]).collect());
    }
    if options.changes_only {
        let mut changes = model.elements.iter().map(|it| it.notable).collect();
        mark(&mut changes, model.expanded.between_notable());
        tests.push(changes);
    }
    if !options.query.is_empty() {
        let addresses: Vec<_> = model.elements.iter().map(|it| it.address.clone()).collect();
        tests.push(Filter::apply(&options.query, &addresses).1);
    }
    all.map(|id| id == ROOT || tests.iter().all(|test| test[id])).collect()
}

/// Of the elements that pass, the prominent ones and those that were asked for. If none is prominent, all of them.
fn unhidden(model: &Model, options: &ViewOptions, passes: &[bool]) -> Vec<bool> {
    let show = if options.changes_only { Show::Changes } else { Show::Resources };
    let is_prominent = |id| model.node(id).is_none_or(|node| node.prominent || show.holds(node));
    let mut kept: Vec<bool> = (0..passes.len()).map(|id| passes[id] && is_prominent(id)).collect();
    if options.everything || !kept[ROOT + 1..].contains(&true) {
        return passes.to_vec();
    }
    for id in options.trail.iter().chain(&options.focus).filter_map(|key| model.get(key)) {
        kept[id] = passes[id];
    }
    kept
}

fn keep_ancestors(model: &Model, kept: &mut [bool]) {
    for (id, element) in model.elements.iter().enumerate().rev() {
        kept[element.parent] |= kept[id];
    }
}

fn shown(model: &Model, options: &ViewOptions, kept: &[bool]) -> Shown {
    let nodes = model.expanded.nodes.iter().zip(&model.node_elements);
    let wanted = nodes.map(|(node, &id)| kept[id] && !matches!(node.kind, NodeKind::ModuleEnd(_)));
    let focused = options.focused(model);
    // Nearly every resource has an edge from one provider, and these would bury the rest.
    let is_drawn = |&(from, to, edge): &Link| {
        let (from, to) = (model.node_elements[from], model.node_elements[to]);
        edge != Edge::Provider || !kept[from] || focused.contains(&from) || focused.contains(&to)
    };
    Shown::of(wanted.collect(), model.expanded.edges.iter().copied().filter(is_drawn))
}

fn is_provider(model: &Model, id: Id) -> bool {
    model.node(id).is_some_and(|node| matches!(node.kind, NodeKind::Provider(_)))
}
