//! The one table of keys. Dispatch, the footer and the help all read it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::planner::plan::Mode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Show(Scope),
    ToggleRefreshOnly,
    PickMode,
    SetMode(Mode),
    ReadAgain,
    Filter,
    Explain,
    Origins,
    Console,
    Back,
    Edit,
    Copy,
    Problems,
    SlowCalls,
    Help,
    ToggleOwnPlan,
    Suspend,
    Quit,

    Up,
    Down,
    Left,
    Right,
    HalfPageUp,
    HalfPageDown,
    PageUp,
    PageDown,
    Top,
    Bottom,
    Open,
    NextPane,
    FoldAll,
    UnfoldAll,
    ToggleUnchanged,
    /// An entry of the menu that the view opened.
    Choose(usize),
    /// Yes to the question that the view asked.
    Confirm,
    /// The time that the view asked for has passed.
    Tick,

    PickActionFilter,
    ToggleSource,
    ToggleReviewed,
    NextUnreviewed,
    ToggleUnreviewed,
    ToggleCauses,
    Reveal,
    Moves,

    ToggleDifferences,
    PickOtherMode,

    Probe,
    GiveId,
    GiveObserved,

    StepForward,
    StepBack,
    StepInto,
    StepBackInto,
    RunForward,
    RunBack,
    PickStop,
    RunTo(Stop),
    NextExpansion,
    PreviousExpansion,
    FirstStep,
    LastStep,
    Play,
    GoToStep,
    FollowDependency,
    FollowDependent,
    Focus,
    ToggleChangesOnly,
    ToggleHidden,
    Inspect,
    PanLeft,
    PanDown,
    PanUp,
    PanRight,
}

/// What a run through the walk stops at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stop {
    #[default]
    Any,
    Change,
    Orphan,
    Failure,
}

/// Where a key works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Everywhere,
    Plan,
    Compare,
    Graph,
    Why,
    /// The list of roots, and any view that was opened from it.
    Roots,
}

impl Scope {
    pub fn name(self) -> &'static str {
        match self {
            Self::Everywhere => "Everywhere",
            Self::Plan => "Plan",
            Self::Compare => "Compare",
            Self::Graph => "Graph",
            Self::Why => "Why",
            Self::Roots => "Roots",
        }
    }
}

pub struct Binding {
    /// As [`key_name`] spells them, with spaces between.
    pub keys: &'static str,
    pub command: Command,
    pub help: &'static str,
    /// Its label in the footer. Empty if the footer doesn't show it.
    pub hint: &'static str,
}

const fn bind(
    keys: &'static str,
    command: Command,
    help: &'static str,
    hint: &'static str,
) -> Binding {
    Binding { keys, command, help, hint }
}

pub struct Group {
    pub title: &'static str,
    pub scope: Scope,
    pub bindings: &'static [Binding],
}

/// A view's own keys come first, and so win over the general ones.
#[rustfmt::skip]
pub const GROUPS: &[Group] = &[
    Group { title: "Review", scope: Scope::Plan, bindings: &[
        bind("space", Command::ToggleReviewed, "mark as reviewed, or unmark", "reviewed"),
        bind("n", Command::NextUnreviewed, "next unreviewed change", "next"),
        bind("c", Command::ToggleCauses, "by cause, or the tree", "cause"),
        bind("U", Command::ToggleUnreviewed, "unreviewed only, or all", ""),
        bind("f", Command::PickActionFilter, "filter by action or badge", "only"),
        bind("v", Command::ToggleSource, "merged source, or values", "source"),
        bind("u", Command::ToggleUnchanged, "unchanged attributes", ""),
        bind("s", Command::Reveal, "reveal a sensitive value", ""),
        bind("R", Command::Moves, "moved blocks for renames", ""),
    ] },
    Group { title: "Compare", scope: Scope::Compare, bindings: &[
        bind("d", Command::ToggleDifferences, "differences only, or all", "differences"),
        bind("M", Command::PickOtherMode, "pick the other side's mode", "other side"),
        bind("u", Command::ToggleUnchanged, "attributes that are the same", ""),
    ] },
    Group { title: "Walk", scope: Scope::Graph, bindings: &[
        bind("]", Command::StepForward, "step forward", "step"),
        bind("[", Command::StepBack, "step back", "back"),
        bind(")", Command::StepInto, "step forward, hidden steps too", ""),
        bind("(", Command::StepBackInto, "step back, hidden steps too", ""),
        bind("n", Command::RunForward, "next change, orphan or failure", "next change"),
        bind("N", Command::RunBack, "the previous one", ""),
        bind("R", Command::PickStop, "pick which of them to run to", ""),
        bind("}", Command::NextExpansion, "next expansion", "expansion"),
        bind("{", Command::PreviousExpansion, "previous expansion", ""),
        bind("0", Command::FirstStep, "first step", ""),
        bind("$", Command::LastStep, "last step", ""),
        bind("space", Command::Play, "play or pause", "play"),
        bind("t", Command::GoToStep, "go to the selection's step", ""),
    ] },
    Group { title: "Graph", scope: Scope::Graph, bindings: &[
        bind("<", Command::FollowDependency, "follow an edge to a dependency", ""),
        bind(">", Command::FollowDependent, "follow an edge to a dependent", ""),
        bind("f", Command::Focus, "focus on the selection's edges", "focus"),
        bind("c", Command::ToggleChangesOnly, "changes only, or all", "changes"),
        bind("v", Command::ToggleHidden, "draw values and empty blocks", ""),
        bind("i", Command::Inspect, "list the module's values", "values"),
        bind("H", Command::PanLeft, "pan left", ""),
        bind("J", Command::PanDown, "pan down", ""),
        bind("K", Command::PanUp, "pan up", ""),
        bind("L", Command::PanRight, "pan right", ""),
    ] },
    Group { title: "Why", scope: Scope::Why, bindings: &[
        bind("p", Command::Probe, "probe: read more from the cloud", "probe"),
        bind("i", Command::GiveId, "give the real object's id", ""),
        bind("v", Command::GiveObserved, "give the value that you see", ""),
    ] },
    Group { title: "Roots", scope: Scope::Roots, bindings: &[
        bind("O", Command::ToggleOwnPlan, "own plan, or with outputs flowing", ""),
    ] },
    Group { title: "Move", scope: Scope::Everywhere, bindings: &[
        bind("j down", Command::Down, "down", ""),
        bind("k up", Command::Up, "up", ""),
        bind("h left", Command::Left, "left, or fold", ""),
        bind("l right", Command::Right, "right, or unfold", ""),
        bind("ctrl-d", Command::HalfPageDown, "half a page down", ""),
        bind("ctrl-u", Command::HalfPageUp, "half a page up", ""),
        bind("pgdn", Command::PageDown, "a page down", ""),
        bind("pgup", Command::PageUp, "a page up", ""),
        bind("g home", Command::Top, "first", ""),
        bind("G end", Command::Bottom, "last", ""),
        bind("enter", Command::Open, "open or fold", ""),
        bind("-", Command::FoldAll, "fold all", ""),
        bind("+ =", Command::UnfoldAll, "unfold all", ""),
        bind("tab", Command::NextPane, "next pane", "pane"),
        bind("esc", Command::Back, "back; clear the filter", ""),
    ] },
    Group { title: "Everywhere", scope: Scope::Everywhere, bindings: &[
        bind("1", Command::Show(Scope::Plan), "Plan view", ""),
        bind("2", Command::Show(Scope::Compare), "Compare view", ""),
        bind("3", Command::Show(Scope::Graph), "Graph view", ""),
        bind("4", Command::Show(Scope::Why), "Why view", ""),
        bind("r", Command::ToggleRefreshOnly, "toggle refresh-only", "refresh-only"),
        bind("m", Command::PickMode, "pick any mode", "mode"),
        bind("/", Command::Filter, "filter; in Plan, !word excludes", "filter"),
        bind("w", Command::Explain, "why, for the selection", "why"),
        bind("o", Command::Origins, "origins: where it comes from", "origins"),
        bind(":", Command::Console, "console: try an expression", ""),
        bind("e", Command::Edit, "open the editor at the line", "edit"),
        bind("y", Command::Copy, "copy", "copy"),
        bind("ctrl-r", Command::ReadAgain, "read the cloud again", ""),
        bind("!", Command::Problems, "errors, warnings and notes", ""),
        bind("T", Command::SlowCalls, "slowest provider calls", ""),
        bind("ctrl-z", Command::Suspend, "suspend", ""),
        bind("?", Command::Help, "this help", "help"),
        bind("q ctrl-c", Command::Quit, "quit", "quit"),
    ] },
];

pub fn groups(scope: Scope) -> impl Iterator<Item = &'static Group> {
    GROUPS.iter().filter(move |group| group.scope == scope || group.scope == Scope::Everywhere)
}

pub fn bindings(scope: Scope) -> impl Iterator<Item = &'static Binding> {
    groups(scope).flat_map(|group| group.bindings)
}

pub fn command(key: KeyEvent, scope: Scope) -> Option<Command> {
    let name = key_name(key)?;
    bindings(scope).find(|it| it.keys.split(' ').any(|key| key == name)).map(|it| it.command)
}

/// The first key of a command, for a sentence that mentions it.
pub fn key_of(command: Command) -> &'static str {
    let binding = GROUPS.iter().flat_map(|group| group.bindings).find(|it| it.command == command);
    binding.and_then(|it| it.keys.split(' ').next()).unwrap_or_default()
}

fn key_name(key: KeyEvent) -> Option<String> {
    let name = match key.code {
        KeyCode::Char(' ') => "space",
        KeyCode::Char(letter) => {
            return match key.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT) {
                KeyModifiers::CONTROL => Some(format!("ctrl-{letter}")),
                KeyModifiers::ALT => None,
                // Windows reports AltGr, which many layouts need for brackets, as both.
                _ => Some(letter.to_string()),
            };
        }
        KeyCode::Up => "up",
        KeyCode::Down => "down",
        KeyCode::Left => "left",
        KeyCode::Right => "right",
        KeyCode::PageUp => "pgup",
        KeyCode::PageDown => "pgdn",
        KeyCode::Home => "home",
        KeyCode::End => "end",
        KeyCode::Enter => "enter",
        KeyCode::Tab | KeyCode::BackTab => "tab",
        KeyCode::Esc => "esc",
        _ => return None,
    };
    Some(name.to_owned())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_key_has_two_meanings_in_one_view() {
        for scope in GROUPS.iter().map(|group| group.scope) {
            let mut seen = HashSet::new();
            for key in bindings(scope).flat_map(|it| it.keys.split(' ')) {
                assert!(seen.insert(key), "{key} in {scope:?}");
            }
        }
    }

    #[test]
    fn the_manual_has_every_key() {
        let manual = include_str!("../../docs/explorer.md");
        let all = [Scope::Plan, Scope::Compare, Scope::Why].into_iter().flat_map(bindings);
        for key in all.flat_map(|it| it.keys.split(' ')) {
            assert!(manual.contains(&format!("`{key}`")), "{key}");
        }
    }
}
