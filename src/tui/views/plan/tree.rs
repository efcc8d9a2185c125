//! Which rows of an outline are on screen, and which is selected.

use std::collections::HashMap;

use super::action_filter::ActionFilter;
use crate::tui::keys::Command;
use crate::tui::outline::{Item, Node, Outline, Priority};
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
    pub filter: Option<Filter>,
    /// What the user chose. It outlives a plan or filter that lacks it, so the cursor returns when it does.
    pub chosen: Option<Selection>,
    /// Whether the cursor is on the fold of `chosen`'s unchanged rows, and not on `chosen` itself.
    is_on_rest: bool,
    /// By node: whether the filters let it through, and whether it is unfolded.
    admitted: Vec<bool>,
    open: Vec<bool>,
    /// Folds that the user made, which outlive the plan: of a group, or with `true` of its unchanged rows.
    folds: HashMap<(Selection, bool), bool>,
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
    pub fn rebuild(&mut self, outline: &Outline) {
        self.admit(outline);
        // With a filter, everything is unfolded. Otherwise, by default, only groups with something to review are.
        let all_open = if self.is_filtered() { Some(true) } else { self.all_open };
        let by_default =
            outline.nodes.iter().map(|it| all_open.unwrap_or(it.priority != Priority::Quiet));
        self.open = by_default.collect();
        if !self.is_filtered() {
            for ((subject, is_rest), &open) in &self.folds {
                let group = outline.find(subject);
                if let Some(node) =
                    if *is_rest { group.and_then(|it| outline.rest_of(it)) } else { group }
                {
                    self.open[node] = open;
                }
            }
        }
        let chosen = self.chosen.as_ref().and_then(|it| outline.nearest(it));
        let rest = if self.is_on_rest { chosen.and_then(|it| outline.rest_of(it)) } else { None };
        let chosen = rest.filter(|&it| self.admitted[it]).or(chosen);
        let first_leaf = || {
            (0..outline.nodes.len()).find(|&it| self.admitted[it] && !outline.nodes[it].is_group())
        };
        let has_changes = outline.nodes.first().is_some_and(|it| it.priority != Priority::Quiet);
        let start = || if has_changes || self.is_filtered() { first_leaf() } else { None };
        match chosen.filter(|&it| self.admitted[it]).or_else(start) {
            Some(node) => self.show(outline, node),
            None => self.list(outline, 0),
        }
    }

    fn admit(&mut self, outline: &Outline) {
        let found =
            (!self.query.trim().is_empty()).then(|| Filter::apply(&self.query, &outline.addresses));
        self.admitted = vec![false; outline.nodes.len()];
        for (index, node) in outline.nodes.iter().enumerate().rev() {
            let matches = found.as_ref().is_none_or(|(_, matches)| matches[index]);
            self.admitted[index] |= !node.is_group() && matches && self.action_filter.admits(node);
            if let Some(parent) = node.parent
                && self.admitted[index]
            {
                self.admitted[parent] = true;
            }
        }
        self.filter = found.map(|(filter, _)| filter);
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

    pub fn choose(&mut self, outline: &Outline, node: usize) {
        self.show(outline, node);
        self.keep_choice(outline);
    }

    /// Remembers the row under the cursor as the selection, to restore after a new plan or filter.
    pub fn keep_choice(&mut self, outline: &Outline) {
        if let Some(node) = self.node() {
            self.chosen = Some(outline.nodes[node].subject.clone());
            self.is_on_rest = outline.nodes[node].item == Item::Rest;
        }
    }

    /// Takes effect at the next rebuild.
    pub fn select(&mut self, selection: Selection) {
        (self.chosen, self.is_on_rest) = (Some(selection), false);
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
        let Node { item, subject, .. } = &outline.nodes[node];
        if matches!(item, Item::Group | Item::Rest) {
            self.folds.insert((subject.clone(), *item == Item::Rest), open);
        }
        self.list(outline, node);
    }
}
