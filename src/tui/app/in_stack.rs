//! What the explorer does differently when it was opened from a list of roots.

use std::sync::Arc;

use super::App;
use crate::base::text::first_few;
use crate::report::{Line, Role};
use crate::session::Feed;
use crate::tui::keys::Command;
use crate::tui::widgets::screens::key_hints;

pub(super) struct InStack {
    /// `None` if no other root's plan changes what this one reads.
    feed: Option<Arc<Feed>>,
    is_left: bool,
}

impl App {
    #[must_use]
    pub fn in_stack(self, feed: Option<Arc<Feed>>) -> Self {
        Self { in_stack: Some(InStack { feed, is_left: false }), ..self }
    }

    /// Whether the user has gone back to the list.
    pub fn is_left(&self) -> bool {
        self.in_stack.as_ref().is_some_and(|it| it.is_left)
    }

    /// Goes back to the list, if there is one and the view has nothing of its own to go back from.
    pub(super) fn leave(&mut self) -> bool {
        let is_at_top = !self.view_is_live() || !self.tab().view.can_go_back();
        self.in_stack.as_mut().filter(|_| is_at_top).map(|it| it.is_left = true).is_some()
    }

    pub(super) fn toggle_own_plan(&mut self) {
        let Some(feed) = self.in_stack.as_ref().and_then(|it| it.feed.clone()) else {
            return self.say("This is the root's own plan: no other root's plan is given to it.");
        };
        feed.switch(!feed.is_on());
        self.plans.start_over();
    }

    /// Says whose outputs the plan has.
    pub(super) fn stack_line(&self) -> Option<Line> {
        let (own, keys) = ((Command::ToggleOwnPlan, "its own plan"), (Command::Back, "all roots"));
        let (what, keys) = match &self.in_stack.as_ref()?.feed {
            None => (Line::default(), vec![keys]),
            Some(feed) if feed.is_on() => {
                let what = format!("After {} is applied", first_few(feed.roots()));
                (Line::of(Role::Warning, what), vec![own, keys])
            }
            Some(feed) => {
                let what = format!("Its own plan, before {} is applied", first_few(feed.roots()));
                (Line::of(Role::Warning, what), vec![(Command::ToggleOwnPlan, "after"), keys])
            }
        };
        Some(Line::joined([what, key_hints(&keys)], " · ").indented(1))
    }
}
