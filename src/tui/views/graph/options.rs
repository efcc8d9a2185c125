//! The user's filters and folds. They are stored by address, so they carry over to the next plan.

use std::collections::HashMap;

use super::model::{EdgeDirection, Id, Key, Link, Model, ROOT};
use crate::planner::graph::{Edge, NodeKind};
use crate::tui::widgets::filter::Filter;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ViewOptions {
    pub query: String,
    pub changes_only: bool,
    /// Keeps this, what it needs and what needs it, however far away.
    pub focus: Option<Key>,
    /// The fold of every element that `folds` doesn't name.
    pub fold: Fold,
    pub folds: HashMap<Key, Fold>,
    /// Drawn however large the elements around it are, unless one of them is shut.
    pub revealed: Option<Key>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fold {
    /// A small module is open and a large one shut; a long list shows a few rows.
    #[default]
    BySize,
    Open,
    Shut,
}

impl ViewOptions {
    pub fn fold_all(&mut self, fold: Fold) {
        self.fold = fold;
        self.folds.clear();
    }

    pub fn fold_of(&self, key: &Key) -> Fold {
        self.folds.get(key).copied().unwrap_or(self.fold)
    }

    /// Lifts the folds that would hide `key`.
    pub fn unfold_around(&mut self, key: &Key) {
        for around in std::iter::successors(key.parent(), Key::parent) {
            if self.fold_of(&around) == Fold::Shut {
                self.folds.insert(around, Fold::BySize);
            }
        }
    }

    /// The elements in focus. Empty if there is no focus.
    pub fn focused(&self, model: &Model) -> std::ops::Range<Id> {
        let element = self.focus.as_ref().map(|key| model.block_of(model.nearest(key)));
        element.map_or(0..0, |id| model.elements[id].subtree.clone())
    }

    /// For each element, whether it or a descendant passes the filters.
    pub fn kept(&self, model: &Model) -> Vec<bool> {
        let mut tests = Vec::new();
        if self.focus.is_some() {
            tests.push(self.around_focus(model));
        }
        if self.changes_only {
            tests.push(changes(model));
        }
        if !self.query.is_empty() {
            let addresses: Vec<_> = model.elements.iter().map(|it| it.address.clone()).collect();
            tests.push(Filter::apply(&self.query, &addresses).1);
        }
        let passes = |id: Id| id == ROOT || tests.iter().all(|test| test[id]);
        let mut kept: Vec<bool> = (0..model.elements.len()).map(passes).collect();
        for (id, element) in model.elements.iter().enumerate().rev() {
            kept[element.parent] |= kept[id];
        }
        kept
    }

    fn around_focus(&self, model: &Model) -> Vec<bool> {
        let focused = self.focused(model);
        let is_focused = |node: usize| focused.contains(&model.node_elements[node]);
        let mut elements: Vec<_> =
            (0..model.elements.len()).map(|id| focused.contains(&id)).collect();
        for towards in [EdgeDirection::Dependencies, EdgeDirection::Dependents] {
            let follows =
                |link: &Link| link.edge != Edge::Provider || is_focused(towards.ends(link).0);
            for node in reach(model, towards, is_focused, follows) {
                elements[model.node_elements[node]] = true;
            }
        }
        (0..elements.len()).map(|id| elements[model.block_of(id)]).collect()
    }
}

/// What is notable, and the variables, locals and outputs through which one such element refers to another.
fn changes(model: &Model) -> Vec<bool> {
    let element = |node: usize| &model.elements[model.node_elements[node]];
    let is_value = |node: usize| {
        use NodeKind::{Local, Output, Variable};
        matches!(element(node).key, Key::Block(_, Variable(_) | Local(_) | Output(_)))
    };
    let [before, after] = [EdgeDirection::Dependencies, EdgeDirection::Dependents].map(|towards| {
        let follows = |link: &Link| link.edge == Edge::Reference && is_value(towards.ends(link).1);
        reach(model, towards, |node| element(node).notable, follows)
    });
    let mut elements: Vec<bool> = model.elements.iter().map(|it| it.notable).collect();
    for node in before.into_iter().filter(|node| after.binary_search(node).is_ok()) {
        elements[model.node_elements[node]] = true;
    }
    elements
}

/// The nodes that links lead to from the starting ones, in order, those included.
fn reach(
    model: &Model,
    towards: EdgeDirection,
    starts: impl Fn(usize) -> bool,
    follows: impl Fn(&Link) -> bool,
) -> Vec<usize> {
    let count = model.node_elements.len();
    let mut next = vec![Vec::new(); count];
    for (near, far) in model.links.iter().filter(|it| follows(it)).map(|it| towards.ends(it)) {
        next[near].push(far);
    }
    let mut seen: Vec<bool> = (0..count).map(starts).collect();
    let mut waiting: Vec<usize> = (0..count).filter(|&node| seen[node]).collect();
    while let Some(node) = waiting.pop() {
        for &far in &next[node] {
            if !seen[far] {
                seen[far] = true;
                waiting.push(far);
            }
        }
    }
    (0..count).filter(|&node| seen[node]).collect()
}
