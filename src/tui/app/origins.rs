//! Opens the origins, and gives them the keys that are theirs while they are open.

use crossterm::event::{KeyCode, KeyEvent};

use super::App;
use crate::tui::keys::Command;
use crate::tui::origins::{OriginsPane, Topic};
use crate::tui::selection::Selection;

impl App {
    /// Like `e`, it is about the error while one is on screen.
    pub(super) fn open_origins(&mut self) {
        let Some(planned) = self.planned() else {
            return self.say("The plan is not finished yet.");
        };
        let has_values = planned.latest.plan.diagnostics.iter().any(|it| !it.operands.is_empty());
        let is_error = !self.view_is_live() || self.problem_pane().is_some() && has_values;
        match if is_error { Some(Topic::Error) } else { self.tab().view.topic() } {
            Some(topic) => self.origins = Some(OriginsPane::new(topic)),
            None => self.say("Select a value, a resource or a module first."),
        }
    }

    pub(super) fn sync_origins(&mut self) {
        let (Some(planned), Some(pane)) = (self.planned().cloned(), &mut self.origins) else {
            return;
        };
        let shown = if pane.is_about_error() { &planned.latest } else { planned.shown() };
        pane.sync(shown, &mut self.effects);
    }

    /// `command` is what the key means in the view underneath.
    pub(super) fn origins_key(&mut self, key: KeyEvent, command: Option<Command>) {
        let Some(pane) = &mut self.origins else { return };
        match command {
            None if key.code == KeyCode::Backspace => pane.go_back(),
            None => {}
            Some(Command::Back | Command::Quit | Command::Origins) => self.origins = None,
            Some(command @ (Command::Show(_) | Command::Explain)) => {
                self.origins = None;
                self.run(command);
            }
            Some(
                command @ (Command::Edit
                | Command::Copy
                | Command::Console
                | Command::Problems
                | Command::ToggleRefreshOnly
                | Command::PickMode
                | Command::ReadAgain),
            ) => self.run(command),
            Some(command) => {
                if let Some(sentence) = pane.command(command) {
                    self.say(sentence);
                }
            }
        }
    }

    /// The instance or module in which the expression under the origins' cursor is evaluated.
    pub(super) fn origins_selection(&self) -> Option<Selection> {
        let subject = self.origins.as_ref()?.subject()?;
        Some(match subject.instance() {
            Some(address) => Selection::Object(address.current()),
            None => Selection::Module(subject.module.clone()),
        })
    }
}
