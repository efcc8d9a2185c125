//! What a view implements, and what it is given.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use ratatui::layout::{Position, Rect};

use super::keys::{Command, Scope};
use super::origins::Topic;
use super::outline::Outline;
use super::plans::Plans;
use super::selection::Selection;
use super::summary::Summary;
use super::work::Effect;
use crate::planner::explain::SourceLocation;
use crate::planner::plan::{Instance, Plan};
use crate::planner::risk::{self, Assessment};
use crate::planner::team::Team;
use crate::report::{Line, Mask};
use crate::tui::widgets::canvas::Canvas;
use crate::tui::widgets::mouse::MouseAction;
use crate::tui::widgets::overlay::Overlay;

/// How often progress is drawn while the screen waits for a plan.
pub(super) const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// One tab of the explorer. No method does I/O or slow work: that goes through [`super::work::Derived`].
pub trait View {
    /// Names the tab and picks its keys.
    fn scope(&self) -> Scope;

    /// Called on the visible view after every event, before it is drawn: the place to ask for background work
    /// and to take in what has finished.
    fn sync(&mut self, context: &mut Context<'_>);

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect);

    /// Any command that the explorer doesn't handle itself.
    fn command(&mut self, command: Command, context: &mut Context<'_>);

    fn mouse(&mut self, action: MouseAction, at: Position, context: &mut Context<'_>);

    /// The text after `/`, on every edit. Empty when the filter is cleared.
    fn filter(&mut self, query: &str);

    /// Called when enter ends the text after `/`.
    fn submit(&mut self) {}

    /// The text that the `/` prompt opens with for this command, if the command opens it.
    fn prompt_for(&self, _: Command) -> Option<String> {
        None
    }

    /// Called when the user leaves the view, to carry its selection to the next. `None` keeps the previous selection.
    fn selection(&self) -> Option<Selection>;

    /// Called when the user enters the view, possibly before it has anything to show.
    fn select(&mut self, selection: &Selection);

    /// What `o` gives the origins of.
    fn topic(&self) -> Option<Topic> {
        self.selection().map(Topic::from)
    }

    /// Where `e` opens the editor.
    fn place(&self) -> Option<SourceLocation>;

    /// What `y` copies, with secrets masked.
    fn copy(&self) -> Option<String> {
        self.selection().map(|selection| selection.to_string())
    }

    /// Whether [`Command::Back`] would change anything in it.
    fn can_go_back(&self) -> bool;

    /// Whether the view shows a plan's errors itself. If not, they are drawn above it or in its place.
    fn shows_errors(&self) -> bool {
        false
    }

    /// Whether the view is given drafts while a plan is being read. If not, it has only finished plans.
    fn shows_drafts(&self) -> bool {
        false
    }

    /// What `!` shows in place of the plan's own errors and warnings.
    fn problems(&self) -> Option<Vec<Line>> {
        None
    }

    /// The step of the trace that the view stands at, unless it shows the finished plan.
    fn step(&self) -> Option<usize> {
        None
    }

    /// While this is `Some`, the view gets [`Command::Tick`] that often.
    fn tick(&self) -> Option<Duration> {
        None
    }
}

pub struct Context<'a> {
    /// The plan on screen. Views are not called until there is one.
    pub shown: &'a Arc<DisplayedPlan>,
    /// For a view that needs another mode's plan too.
    pub plans: &'a mut Plans,
    pub effects: &'a mut Vec<Effect>,
    /// Set it to open an overlay.
    pub overlay: Option<Overlay>,
    /// Set it to say something in the footer until the next key.
    pub message: Option<Line>,
    /// Set it to run a command as if its key had been pressed.
    pub next: Option<Command>,
}

/// A plan with what the views need to draw it: its mask, outline and summary.
pub struct DisplayedPlan {
    /// Unique within the process, so it serves as the cache key for anything computed from the plan.
    pub id: u64,
    pub plan: Plan,
    pub mask: Mask,
    pub(super) risks: Assessment,
    /// Made with the plan, so that the tree changes in the same frame as the mode's name.
    pub(super) outline: Outline,
    pub(super) summary: Summary,
    /// Set once the cloud is being read again, for the plan that will replace this one.
    has_old_reads: AtomicBool,
}

impl DisplayedPlan {
    /// This is linear in the plan's size, so call it in the background.
    pub fn new(plan: Plan, mask: Mask) -> Self {
        Self::judged(plan, mask, &Team::default())
    }

    /// The same, with a team's own risks too.
    pub fn judged(plan: Plan, mask: Mask, team: &Team) -> Self {
        let risks = risk::assess(&plan, team);
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let (outline, summary) = (Outline::of(&plan, &mask, &risks), Summary::of(&plan, &mask));
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        Self { id, plan, mask, risks, outline, summary, has_old_reads: AtomicBool::new(false) }
    }

    /// Whether a read that is still to come may change the plan. It must then never be called clean.
    pub fn awaits_reads(&self) -> bool {
        self.plan.is_draft || self.has_old_reads.load(Ordering::Relaxed)
    }

    /// Whether that goes for the read of this object.
    pub fn is_unread(&self, instance: &Instance) -> bool {
        let was_read = instance.is_managed()
            && instance.previous.is_some()
            && instance.flags.is_some_and(|it| !it.skip_refresh);
        instance.is_unread || was_read && self.has_old_reads.load(Ordering::Relaxed)
    }

    /// The verdict, if the plan is whole, has been read and changes nothing.
    pub fn clean(&self) -> Option<&Line> {
        if self.awaits_reads() { None } else { self.summary.clean.as_ref() }
    }

    pub(super) fn outdate_reads(&self) {
        self.has_old_reads.store(true, Ordering::Relaxed);
    }
}
