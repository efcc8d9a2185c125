//! What opens on top of a view.

use super::keys::Command;
use crate::report::Line;

pub enum Overlay {
    Text { title: Line, lines: Vec<Line> },
    Menu { title: Line, choices: Vec<(Line, Command)>, current: usize },
}

impl Overlay {
    /// Lines to read, wrapped and scrolled.
    pub fn text(title: Line, lines: Vec<Line>) -> Self {
        Self::Text { title, lines }
    }

    /// The chosen command runs as if its key had been pressed.
    pub fn menu(title: Line, choices: Vec<(Line, Command)>, current: usize) -> Self {
        Self::Menu { title, choices, current }
    }
}
