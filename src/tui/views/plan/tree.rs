//! Which rows of an outline are on screen, and which is selected.

use std::collections::HashMap;

use super::action_filter::ActionFilter;
use super::marks::ReviewMarks;
use super::search::{self, Index};
use crate::tui::keys::Command;
use crate::tui::outline::{Node, Outline, Priority};
use crate::tui::selection::Selection;
use crate::tui::widgets::filter::Filter;
use crate::tui::widgets::scroll::Cursor;

#[derive(Default)]
pub struct Tree {
    /// The visible nodes, in order.
    pub rows: Vec<usize>,
    pub cursor: Cursor,
    pub query: String,
    pub action_filter: ActionFilter,
    /// One for each word of the query that is looked for in addresses.
    pub filters: Vec<Filter>,
    /// What the user chose. It outlives a plan or filter that lacks it, so the cursor returns when it does.
    pub chosen: Option<Selection>,
    /// Which of the rows with that subject it was.
    chosen_key: Option<u64>,
    /// By node: whether the filters let it through, and whether it is unfolded.
    admitted: Vec<bool>,
    open: Vec<bool>,
    /// Folds that the user made, by the row's key. They outlive the plan.
    folds: HashMap<u64, bool>,
    all_open: Option<bool>,
}

impl Tree {
    pub fn node(&self) -> Option<usize> {
        self.rows.get(self.cursor.index).copied()
    }

    pub fn is_open(&self, node: usize) -> bool {
        self.open[node]
    }

    pub fn is_admitted(&self, node: usize) -> bool {
        self.admitted[node]
    }

    pub fn is_filtered(&self) -> bool {
        !self.query.trim().is_empty() || self.action_filter != ActionFilter::Everything
    }

    /// Recomputes the visible rows and the cursor. Call it when the plan, a filter or the selection changes.
    pub fn rebuild(&mut self, outline: &Outline, index: Option<&Index>, marks: &ReviewMarks) {
        self.admit(outline, index, marks);
        // A filter unfolds what it finds, but only a search unfolds a cause. With no filter, a module or resource starts
        // unfolded if it has something to review.
        let is_open = |node: &Node| match node.cause {
            _ if !node.is_group() => true,
            Some(_) if self.query.split_whitespace().any(|it| !it.starts_with('!')) => true,
            None if self.is_filtered() => true,
            cause => {
                let chosen = self.folds.get(&node.key).copied().or(self.all_open);
                chosen.unwrap_or(cause.is_none() && node.priority != Priority::Quiet)
            }
        };
        self.open = outline.nodes.iter().map(is_open).collect();
        let same_row =
            self.chosen_key.and_then(|key| outline.nodes.iter().position(|it| it.key == key));
        let chosen = same_row.or_else(|| outline.nearest(self.chosen.as_ref()?));
        let first_leaf = || {
            (0..outline.nodes.len()).find(|&it| {
                let node = &outline.nodes[it];
                self.admitted[it] && (!node.is_group() || node.cause.is_some() && !self.open[it])
            })
        };
        let has_changes = outline.nodes.first().is_some_and(|it| it.priority != Priority::Quiet);
        let start = || if has_changes || self.is_filtered() { first_leaf() } else { None };
        match chosen.filter(|&it| self.admitted[it]).or_else(start) {
            Some(node) => self.show(outline, node),
            None => self.list(outline, 0),
        }
    }

    fn admit(&mut self, outline: &Outline, index: Option<&Index>, marks: &ReviewMarks) {
        let (matches, filters) = search::apply(&self.query, outline, index);
        self.admitted = vec![false; outline.nodes.len()];
        for (index, node) in outline.nodes.iter().enumerate().rev() {
            self.admitted[index] |= !node.is_group()
                && matches[index]
                && self.action_filter.admits(outline, index, marks);
            if let Some(parent) = node.parent
                && self.admitted[index]
            {
                self.admitted[parent] = true;
            }
        }
        self.filters = filters;
    }

    /// Unfolds down to a node and puts the cursor on it.
    fn show(&mut self, outline: &Outline, node: usize) {
        for it in outline.ancestors(node) {
            self.open[it] = true;
        }
        self.list(outline, node);
    }

    /// Lists the visible nodes, with the cursor on `selected` or the fold that hides it.
    fn list(&mut self, outline: &Outline, selected: usize) {
        self.rows.clear();
        let mut next = 0;
        while let Some(node) = outline.nodes.get(next) {
            if self.admitted[next] {
                self.rows.push(next);
            }
            next = if self.admitted[next] && self.open[next] { next + 1 } else { node.subtree.end };
        }
        self.cursor.index = self.rows.partition_point(|&it| it <= selected).saturating_sub(1);
    }

    /// A cause that is folded stands for its rows, since one key reviews them all.
    pub fn choose(&mut self, outline: &Outline, node: usize) {
        let cause = outline.nodes[node]
            .parent
            .filter(|&it| outline.nodes[it].cause.is_some() && !self.open[it]);
        self.show(outline, cause.unwrap_or(node));
        self.keep_choice(outline);
    }

    /// Remembers the row under the cursor as the selection, to restore after a new plan or filter.
    pub fn keep_choice(&mut self, outline: &Outline) {
        if let Some(node) = self.node() {
            self.chosen = Some(outline.nodes[node].subject.clone());
            self.chosen_key = Some(outline.nodes[node].key);
        }
    }

    /// Takes effect at the next rebuild. `None` goes to the first change.
    pub fn select(&mut self, selection: Option<Selection>) {
        (self.chosen, self.chosen_key) = (selection, None);
    }

    pub fn command(&mut self, command: Command, outline: &Outline) {
        let Some(index) = self.node() else { return };
        let node = &outline.nodes[index];
        match command {
            Command::Open if node.is_group() => self.fold(outline, index, !self.open[index]),
            Command::Left if node.is_group() && self.open[index] => {
                self.fold(outline, index, false)
            }
            Command::Left => self.list(outline, node.parent.unwrap_or(index)),
            Command::Right if !self.open[index] => self.fold(outline, index, true),
            Command::Right => _ = self.cursor.command(Command::Down, self.rows.len()),
            Command::FoldAll | Command::UnfoldAll => {
                let open = command == Command::UnfoldAll;
                self.folds.clear();
                self.all_open = Some(open);
                self.open.fill(open);
                self.list(outline, index);
            }
            _ => {
                let has_moved = self.cursor.command(command, self.rows.len());
                if !has_moved {
                    return;
                }
            }
        }
        self.keep_choice(outline);
    }

    fn fold(&mut self, outline: &Outline, node: usize, open: bool) {
        self.open[node] = open;
        self.folds.insert(outline.nodes[node].key, open);
        self.list(outline, node);
    }
}
