//! The user's filters and folds. They are stored by address, so they carry over to the next plan.

use std::collections::HashMap;

use super::model::{Id, Key, Model};

/// How many hidden blocks stay in the picture for having been selected.
const TRAIL: usize = 6;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ViewOptions {
    /// The columns of the window.
    pub width: usize,
    pub query: String,
    pub changes_only: bool,
    /// Whether values, providers and blocks with no instances are drawn.
    pub everything: bool,
    /// Those of them that are drawn because they were selected, the latest last.
    pub trail: Vec<Key>,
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

    pub fn add_to_trail(&mut self, key: &Key) {
        if !self.trail.contains(key) {
            self.trail.drain(..self.trail.len().saturating_sub(TRAIL - 1));
            self.trail.push(key.clone());
        }
    }

    /// The elements in focus. Empty if there is no focus.
    pub fn focused(&self, model: &Model) -> std::ops::Range<Id> {
        let element = self.focus.as_ref().map(|key| model.block_of(model.nearest(key)));
        element.map_or(0..0, |id| model.elements[id].subtree.clone())
    }
}
