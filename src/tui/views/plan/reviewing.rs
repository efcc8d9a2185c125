//! The Plan view's keys for working through a plan: marks, the next change, and filters.

use std::path::PathBuf;

use super::action_filter::ActionFilter;
use super::listing::Listing;
use super::{PlanView, Prompt};
use crate::report::{Line, Role};
use crate::tui::keys::Command;
use crate::tui::marks_file::{self, Marks};
use crate::tui::view::Context;
use crate::tui::widgets::canvas::fit;
use crate::tui::widgets::overlay::Overlay;
use crate::tui::work::Effect;

/// A workspace's file of marks, and what it held. `None` if there is nowhere to keep them.
pub type Stored = Option<(PathBuf, Result<Marks, String>)>;

impl PlanView {
    /// Reads the marks that earlier runs left, and saves those that have changed.
    pub(super) fn keep_marks(&mut self, listing: &Listing, context: &mut Context<'_>) {
        let workspace = listing
            .shown
            .plan
            .inputs
            .as_ref()
            .map(|it| it.workspace.to_string())
            .unwrap_or_default();
        let (source, name) = (context.plans.source(), workspace.clone());
        let read =
            move || source.marks_file(&name).map(|file| (file.clone(), marks_file::read(&file)));
        if self.stored.want(workspace.clone(), context.effects, read) {
            match self.stored.get() {
                Some(Some((_, Ok(marks)))) => self.marks.restore(marks.clone()),
                Some(Some((_, Err(why)))) => context.message = Some(Line::of(Role::Warning, why)),
                _ => {}
            }
            self.marks.follow(listing);
            self.stale |= self.tree.action_filter == ActionFilter::Unreviewed;
        }
        if self.stored.key() != Some(&workspace) {
            return;
        }
        let edits = self.marks.take_unsaved();
        if let Some(Some((file, Ok(_)))) = self.stored.get()
            && !edits.is_empty()
        {
            let file = file.clone();
            context.effects.push(Effect::Write(Box::new(move || marks_file::save(&file, &edits))));
        }
    }

    pub(super) fn toggle_reviewed(&mut self, listing: &Listing, context: &mut Context<'_>) {
        let subtree = self.node().map(|it| it.subtree.clone());
        // Rows that the filter hides are not marked, since the user has not seen them.
        let seen: Vec<usize> =
            subtree.into_iter().flatten().filter(|&it| self.tree.is_admitted(it)).collect();
        if !self.marks.toggle(listing, &seen) {
            context.message = Some(Line::of(Role::Warning, "There is no change here to review."));
        } else if self.tree.action_filter == ActionFilter::Unreviewed {
            self.next_unreviewed(listing, context);
            self.stale = true;
        }
    }

    pub(super) fn next_unreviewed(&mut self, listing: &Listing, context: &mut Context<'_>) {
        let outline = listing.outline();
        let after = match self.tree.node() {
            Some(it) if outline.nodes[it].cause.is_some() && !self.tree.is_open(it) => {
                outline.nodes[it].subtree.end
            }
            Some(it) => it + 1,
            None => 0,
        };
        let mut around = (after..outline.nodes.len()).chain(0..after);
        let (done, all) = self.marks.progress();
        let (role, sentence) =
            match around.find(|&it| self.marks.is_open(it) && self.tree.is_admitted(it)) {
                Some(node) => return self.tree.choose(outline, node),
                None if all == 0 => (Role::Muted, "There is no change to review.".to_owned()),
                None if done == all => (Role::Create, "✓ Every change is reviewed.".to_owned()),
                None => (Role::Warning, format!("The filter hides {} unreviewed.", all - done)),
            };
        context.message = Some(Line::of(role, sentence));
    }

    pub(super) fn set_action_filter(&mut self, action_filter: ActionFilter) {
        if let Some(listing) = &self.listing
            && action_filter != self.tree.action_filter
        {
            self.tree.keep_choice(listing.outline());
            (self.tree.action_filter, self.stale) = (action_filter, true);
        }
    }

    pub(super) fn offer_action_filters(&mut self, listing: &Listing, context: &mut Context<'_>) {
        let offered = ActionFilter::offered(listing.outline(), &self.marks);
        let choices = offered.iter().enumerate().map(|(index, (action_filter, count))| {
            (
                fit(&action_filter.name(), 16).with(Role::Muted, format!("{count:>6}")),
                Command::Choose(index),
            )
        });
        let current =
            offered.iter().position(|(it, _)| *it == self.tree.action_filter).unwrap_or(0);
        context.overlay =
            Some(Overlay::menu(Line::of(Role::Heading, "Show only"), choices.collect(), current));
        self.prompt = Some(Prompt::ActionFilter(
            offered.into_iter().map(|(action_filter, _)| action_filter).collect(),
        ));
    }
}
