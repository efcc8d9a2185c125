//! What the mouse did, as views and overlays receive it.

use crate::tui::keys::Command;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MouseAction {
    Click,
    /// The pointer moved with the button held.
    Drag,
    /// The wheel, as [`Command::Up`], `Down`, `Left` or `Right`.
    Wheel(Command),
}
