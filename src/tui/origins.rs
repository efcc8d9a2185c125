//! The overlay that `o` opens: where the selection's value comes from.

mod draw;
mod topic;

use std::collections::HashSet;
use std::sync::Arc;

use ratatui::layout::{Position, Rect};

pub use self::topic::{Topic, graph_nodes};
use super::keys::Command;
use super::view::DisplayedPlan;
use super::widgets::canvas::plain_text;
use super::widgets::mouse::MouseAction;
use super::widgets::scroll::Cursor;
use super::work::{Derived, Effect};
use crate::planner::origins::{Origin, OriginId, Origins, Place, Subject};
use crate::report::origins::{self, Fold, Room, Row};

/// What is open at first fits a small screen.
const ROOM: Room = Room { sources: 40, choices: 6, inputs: usize::MAX };
const COPIED_WIDTH: usize = 120;

pub struct OriginsPane {
    topic: Topic,
    /// The topics that were followed to get here, each with the row that was left.
    trail: Vec<(Topic, usize)>,
    task: Derived<(u64, Topic), Answer>,
    open: HashSet<OriginId>,
    rows: Vec<Row>,
    cursor: Cursor,
    area: Rect,
}

struct Answer {
    shown: Arc<DisplayedPlan>,
    /// The error is a sentence that says why there are none.
    origins: Result<Origins, String>,
}

impl OriginsPane {
    pub fn new(topic: Topic) -> Self {
        let (trail, task, open, rows, cursor, area) = Default::default();
        Self { topic, trail, task, open, rows, cursor, area }
    }

    /// Whether it is about the latest plan's error, which the last good plan doesn't have.
    pub fn is_about_error(&self) -> bool {
        *self.trail.first().map_or(&self.topic, |it| &it.0) == Topic::Error
    }

    /// Follows the topic again whenever the plan is another.
    pub fn sync(&mut self, shown: &Arc<DisplayedPlan>, effects: &mut Vec<Effect>) {
        let (key, topic, shown) =
            ((shown.id, self.topic.clone()), self.topic.clone(), shown.clone());
        let job = move || Answer { origins: topic.origins(&shown.plan), shown };
        if self.task.want(key, effects, job) {
            let origins = self.task.get().and_then(|it| it.origins.as_ref().ok());
            self.open = origins.map(|it| origins::opened(it, ROOM)).unwrap_or_default();
        }
        self.list();
    }

    /// Gives a sentence for the footer if the command can't be carried out.
    pub fn command(&mut self, command: Command) -> Option<&'static str> {
        if self.cursor.command(command, self.rows.len()) {
            return None;
        }
        let Some(Row { id, depth, fold, .. }) = self.rows.get(self.cursor.index).cloned() else {
            if command == Command::Left {
                self.go_back();
            }
            return None;
        };
        match (command, fold) {
            (Command::Open, _) => return self.follow(),
            (Command::Right, Fold::Closed) => _ = self.open.insert(id),
            (Command::Left, _) if depth == 0 => self.go_back(),
            (Command::Left, Fold::Open) => _ = self.open.remove(&id),
            (Command::Left, _) => {
                let parent = self.rows[..self.cursor.index].iter().rposition(|it| it.depth < depth);
                self.cursor.index = parent.unwrap_or(0);
            }
            (Command::FoldAll, _) => (self.open, self.cursor.index) = ([Origins::ROOT].into(), 0),
            (Command::UnfoldAll, _) => self.open = origins::opened(self.origins()?, Room::ALL),
            _ => {}
        }
        self.list();
        None
    }

    /// Whether the overlay stays open.
    pub fn mouse(&mut self, action: MouseAction, at: Position) -> bool {
        match (action, self.cursor.row_at(at, self.rows.len())) {
            (MouseAction::Wheel(command @ (Command::Up | Command::Down)), _) => {
                _ = self.command(command)
            }
            (MouseAction::Click, Some(row)) => {
                self.cursor.index = row;
                self.command(Command::Right);
            }
            (MouseAction::Click, None) => return self.area.contains(at),
            _ => {}
        }
        true
    }

    /// Returns to the topic that the last `enter` left.
    pub fn go_back(&mut self) {
        if let Some(earlier) = self.trail.pop() {
            (self.topic, self.cursor.index) = earlier;
        }
    }

    /// Where `e` opens the editor.
    pub fn place(&self) -> Option<Place> {
        self.selected()?.hops().rev().find_map(|it| it.place.clone())
    }

    /// The nearest value to the cursor that has an address, for the console's scope.
    pub fn subject(&self) -> Option<&Subject> {
        let (origins, mut depth) = (self.origins()?, usize::MAX);
        let above = self.rows.iter().take(self.cursor.index + 1).rev();
        let mut ancestors = above.filter(|row| {
            let is_ancestor = row.depth < depth;
            depth = depth.min(row.depth);
            is_ancestor
        });
        ancestors.find_map(|row| origins[row.id].hops().rev().find_map(|it| it.subject.as_ref()))
    }

    pub fn copy(&self) -> Option<String> {
        let mask = &self.answer()?.shown.mask;
        Some(plain_text(&origins::lines(self.origins()?, Room::FULL, true, mask, COPIED_WIDTH)))
    }

    /// Makes the selected value the subject. One without an address can only be unfolded.
    fn follow(&mut self) -> Option<&'static str> {
        let row = self.rows.get(self.cursor.index)?.clone();
        let subject = self.selected()?.hops().find_map(|it| it.subject.clone());
        match subject {
            Some(subject) if row.id != Origins::ROOT => {
                let left = std::mem::replace(&mut self.topic, Topic::Subject(subject));
                self.trail.push((left, std::mem::take(&mut self.cursor.index)));
            }
            _ if row.fold == Fold::Closed => return self.command(Command::Right),
            _ if row.fold == Fold::Open => return self.command(Command::Down),
            _ => return Some("There is nothing further to follow."),
        }
        None
    }

    fn list(&mut self) {
        self.rows =
            self.origins().map(|it| origins::rows(it, &self.open, ROOM.inputs)).unwrap_or_default();
    }

    /// The answer stays on screen while a new plan's is worked out, but not while another topic's is.
    fn answer(&self) -> Option<&Answer> {
        if self.task.key()?.1 == self.topic { self.task.get() } else { None }
    }

    fn origins(&self) -> Option<&Origins> {
        self.answer()?.origins.as_ref().ok()
    }

    fn selected(&self) -> Option<&Origin> {
        Some(&self.origins()?[self.rows.get(self.cursor.index)?.id])
    }
}
