//! The overlay with the `moved` blocks that the plan on screen needs, and the hint that leads to it.

use std::sync::Arc;

use super::App;
use crate::base::task::blocking;
use crate::planner::moved;
use crate::planner::plan::PlanningMode;
use crate::report::words::plural;
use crate::report::{self, Line, Role};
use crate::tui::keys::{Command, Scope};
use crate::tui::widgets::overlay::Overlay;
use crate::tui::widgets::screens::key_hints;
use crate::tui::work::Effect;

pub(super) struct Moves {
    lines: Vec<Line>,
    hcl: String,
}

impl App {
    pub(super) fn open_moves(&mut self) {
        let Some(planned) = self.planned() else {
            return self.say("The plan is not finished yet.");
        };
        if !matches!(self.mode.policy().planning, PlanningMode::Normal) {
            return self.say("Moves are found in a normal plan. Switch the mode first.");
        }
        let lines = self.moves_of(planned.shown().id).map_or_else(trying, |it| it.lines.clone());
        self.overlays.push(Overlay::text(title(), lines));
    }

    /// Closing the overlay cancels the trials, and a new plan starts them again.
    pub(super) fn sync_moves(&mut self) {
        let place = self.overlays.iter().position(|it| *it.title() == title());
        let (Some(place), Some(shown)) = (place, self.planned().map(|it| it.shown().clone()))
        else {
            return self.moves.cancel();
        };
        let (source, id, was_pending) = (self.plans.source(), shown.id, self.moves.is_pending());
        let has_arrived = self.moves.want_async(id, &mut self.effects, async move {
            let found = source.moves(&shown.plan, &Arc::default()).await;
            blocking(move || match found {
                Ok(found) => {
                    let mut lines = report::moved::summary(&shown.plan, &found);
                    lines.extend(report::moved::left(&shown.plan, &found));
                    if !found.blocks.is_empty() {
                        let copy =
                            key_hints(&[(Command::Copy, "copies these, for the root module:")]);
                        lines.extend([Line::default(), copy, Line::default()]);
                        lines.extend(report::moved::blocks(&found));
                    }
                    Moves { lines, hcl: moved::hcl(&found.blocks) }
                }
                Err(untried) => Moves {
                    lines: vec![Line::of(Role::Warning, untried.to_string())],
                    hcl: String::new(),
                },
            })
            .await
        });
        if has_arrived || self.moves.is_pending() != was_pending {
            let lines = self.moves_of(id).map_or_else(trying, |it| it.lines.clone());
            self.overlays[place] = Overlay::text(title(), lines);
        }
    }

    pub(super) fn shows_moves(&self) -> bool {
        self.overlays.last().is_some_and(|it| *it.title() == title())
    }

    pub(super) fn copy_moves(&mut self) {
        let moves = self.planned().and_then(|it| self.moves_of(it.shown().id));
        let Some(hcl) = moves.map(|it| it.hcl.clone()).filter(|it| !it.is_empty()) else {
            return self.say("Nothing to copy.");
        };
        self.message = Some(Line::of(Role::Create, "Copied the moved blocks."));
        self.effects.push(Effect::Copy(hcl));
    }

    /// The row above the Plan view, while some of its deletes look like renames.
    pub(super) fn rename_hint(&self) -> Option<Line> {
        let count = self.planned()?.shown().summary.renames.len();
        let looks = if count == 1 { "looks like a rename" } else { "look like renames" };
        (count > 0 && self.tab().view.scope() == Scope::Plan).then(|| {
            Line::of(Role::Warning, format!(" {} {looks}. ", plural(count, "delete")))
                .followed_by(key_hints(&[(Command::Moves, "finds and tries the moved blocks")]))
        })
    }

    fn moves_of(&self, plan: u64) -> Option<&Moves> {
        if self.moves.key() == Some(&plan) { self.moves.get() } else { None }
    }
}

fn title() -> Line {
    Line::of(Role::Heading, "Moves")
}

fn trying() -> Vec<Line> {
    vec![Line::of(Role::Muted, "Trying moves in a plan…")]
}
