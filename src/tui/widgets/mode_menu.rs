//! The menu that picks a planning mode.

use super::overlay::Overlay;
use crate::planner::plan::Mode;
use crate::report::{Line, Role};
use crate::tui::keys::Command;

/// A menu of every mode with the cursor on `current`. `choose` gives the command that each entry runs.
pub fn mode_menu(title: &str, current: Mode, choose: impl Fn(Mode) -> Command) -> Overlay {
    let current = Mode::ALL.iter().position(|mode| *mode == current).unwrap_or(0);
    Overlay::menu(Line::of(Role::Heading, title), mode_choices(choose), current)
}

/// An entry for each mode, in the order of [`Mode::ALL`].
pub fn mode_choices(choose: impl Fn(Mode) -> Command) -> Vec<(Line, Command)> {
    let choices = Mode::ALL.map(|mode| {
        let purpose = match mode {
            Mode::Normal => "read the cloud, then plan changes",
            Mode::RefreshOnly => "read the cloud and plan no change",
            Mode::NoRefresh => "plan changes from the stored state",
            Mode::Destroy => "read the cloud, then plan to destroy all",
            Mode::DestroyNoRefresh => "plan to destroy all in the stored state",
        };
        (Line::of(Role::Plain, format!("{mode:<20}")).with(Role::Muted, purpose), choose(mode))
    });
    choices.into()
}
