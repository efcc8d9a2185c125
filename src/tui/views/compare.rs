//! The Compare view: the planned states of two modes, or of a mode and the base, and below them the attributes of the selected row.

mod attributes;
mod pair;
mod rows;

use std::sync::Arc;

use ratatui::layout::{Constraint, Layout, Position, Rect};

use self::attributes::Attributes;
use self::pair::Pair;
use self::rows::Rows;
use crate::planner::explain::SourceLocation;
use crate::planner::plan::{Mode, Snapshot};
use crate::report::compare::SideName;
use crate::report::{Line, Role};
use crate::tui::keys::{Command, Scope};
use crate::tui::selection::Selection;
use crate::tui::view::{Context, DisplayedPlan, View};
use crate::tui::widgets::canvas::{Canvas, cells};
use crate::tui::widgets::filter::Filter;
use crate::tui::widgets::mode_menu::mode_choices;
use crate::tui::widgets::mouse::MouseAction;
use crate::tui::widgets::overlay::Overlay;
use crate::tui::widgets::screens;
use crate::tui::widgets::scroll::{Cursor, Pager};
use crate::tui::work::{Derived, discard};

const TITLE: &str = "Compare planned state";

#[derive(Default)]
pub struct CompareView {
    /// The mode that the user picked for the other side.
    picked: Option<Mode>,
    /// The header's mode and the other side.
    sides: Option<(Mode, SideName)>,
    progress: Snapshot,
    making: Derived<[u64; 2], Arc<Pair>>,
    pair: Option<Arc<Pair>>,
    /// The rows of `pair` that the filters let through.
    rows: Vec<usize>,
    /// Whether `rows` must be rebuilt, because the filters or the selection changed.
    stale: bool,
    cursor: Cursor,
    chosen: Option<Selection>,
    query: String,
    differences_only: bool,
    show_same: bool,
    attributes: Derived<([u64; 2], usize, bool), Attributes>,
    pager: Pager,
    in_attributes: bool,
    attributes_area: Rect,
}

impl View for CompareView {
    fn scope(&self) -> Scope {
        Scope::Compare
    }

    fn sync(&mut self, context: &mut Context<'_>) {
        self.follow_plans(context);
        let Some(pair) = self.pair.clone() else { return };
        if std::mem::take(&mut self.stale) {
            self.list(&pair);
        }
        if let Some(row) = self.row() {
            let (key, show_same) = ((pair.key(), row, self.show_same), self.show_same);
            if self
                .attributes
                .want(key, context.effects, move || Attributes::of(&pair, row, show_same))
            {
                self.pager = Pager::default();
            }
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let Some((current, other)) = &self.sides else { return };
        let Some(pair) = self.pair.as_ref().filter(|it| it.names() == in_order(*current, other))
        else {
            let inner = canvas.pane(area, &Line::of(Role::Heading, TITLE), true);
            return match other {
                SideName::Mode(mode) => screens::loading(canvas, inner, *mode, &self.progress),
                SideName::Base(_) => {
                    screens::waiting(canvas, inner, "Planning the base", &Snapshot::default())
                }
            };
        };
        let attributes = if self.row().is_some() { self.attributes.get() } else { None };
        let (rows, differences_only, focused) =
            (&self.rows, self.differences_only, !self.in_attributes);
        let mut table = Rows { pair, rows, cursor: &mut self.cursor, differences_only, focused };
        let most = match (area.height, self.in_attributes) {
            (..14, true) => 0,
            (..14, false) => area.height,
            (_, true) => 5,
            (height, false) => cells(usize::from(height) * 3 / 5),
        };
        let [upper, lower] = area.layout(&Layout::vertical([
            Constraint::Length(table.height().min(most)),
            Constraint::Fill(1),
        ]));
        table.draw(canvas, upper);
        self.attributes_area = lower;
        match attributes {
            Some(it) => it.draw(canvas, lower, &mut self.pager, self.in_attributes),
            None => {
                let inner = canvas.pane(lower, &Line::default(), self.in_attributes);
                self.pager.draw_text(canvas, inner, &pair.problems);
            }
        }
    }

    fn command(&mut self, command: Command, context: &mut Context<'_>) {
        match command {
            Command::NextPane | Command::Open => self.in_attributes = !self.in_attributes,
            Command::Right => self.in_attributes = true,
            Command::Left | Command::Back if self.in_attributes => self.in_attributes = false,
            Command::Back => (self.differences_only, self.stale) = (false, true),
            Command::ToggleDifferences => {
                (self.differences_only, self.stale) = (!self.differences_only, true)
            }
            Command::ToggleUnchanged => self.show_same = !self.show_same,
            Command::PickOtherMode => context.overlay = self.menu(context.plans.base_name()),
            Command::Choose(index) => {
                let mode = Mode::ALL.get(index).copied();
                if mode == Some(context.shown.plan.options.mode) {
                    context.message =
                        Some(Line::of(Role::Warning, "That mode is already on one side."));
                } else {
                    // The entry after the modes is the base, which is also the side that nobody has to pick.
                    self.picked = mode;
                }
            }
            _ => {
                if self.in_attributes {
                    self.pager.command(command);
                } else {
                    self.move_cursor(command);
                }
            }
        }
    }

    fn mouse(&mut self, action: MouseAction, at: Position, _: &mut Context<'_>) {
        match (action, self.attributes_area.contains(at)) {
            (MouseAction::Wheel(command), true) => _ = self.pager.command(command),
            (MouseAction::Wheel(command), false) => self.move_cursor(command),
            (MouseAction::Click, is_below) => {
                self.in_attributes = is_below;
                if let Some(row) = self.cursor.row_at(at, self.rows.len()) {
                    self.cursor.index = row;
                    self.chosen = self.selected();
                }
            }
            (MouseAction::Drag, _) => {}
        }
    }

    fn filter(&mut self, query: &str) {
        if query.is_empty() && !self.stale {
            self.chosen = self.selected().or(self.chosen.take());
        }
        self.query = query.to_owned();
        (self.stale, self.in_attributes) = (true, false);
    }

    fn selection(&self) -> Option<Selection> {
        // A module or resource has no row here, and stays selected until the user moves.
        let is_filtered = self.differences_only || !self.query.is_empty();
        if is_filtered { self.selected() } else { self.chosen.clone().or_else(|| self.selected()) }
    }

    fn select(&mut self, selection: &Selection) {
        self.chosen = Some(selection.clone());
        self.stale = true;
    }

    fn can_go_back(&self) -> bool {
        self.in_attributes || self.differences_only
    }

    fn place(&self) -> Option<SourceLocation> {
        self.pair.as_ref()?.place(self.row()?).as_ref().map(SourceLocation::from)
    }

    fn copy(&self) -> Option<String> {
        let row = self.row()?;
        if self.in_attributes {
            Some(self.attributes.get()?.text())
        } else {
            Some(self.pair.as_ref()?.addresses[row].clone())
        }
    }

    fn shows_errors(&self) -> bool {
        true
    }

    fn problems(&self) -> Option<Vec<Line>> {
        Some(self.pair.as_ref()?.problems.clone()).filter(|it| !it.is_empty())
    }
}

impl CompareView {
    fn menu(&self, base: Option<String>) -> Option<Overlay> {
        let (current, other) = self.sides.as_ref()?;
        let place = |mode| Mode::ALL.iter().position(|it| *it == mode).unwrap_or(0);
        let mut choices = mode_choices(|mode| Command::Choose(place(mode)));
        let what = if base.is_some() { "what" } else { "which mode" };
        choices.extend(base.map(|name| {
            let label = Line::of(Role::Plain, format!("base {name} ")).padded(20);
            (label.with(Role::Muted, "the base, in this mode"), Command::Choose(Mode::ALL.len()))
        }));
        let chosen = if let SideName::Mode(mode) = other { place(*mode) } else { Mode::ALL.len() };
        Some(Overlay::menu(
            Line::of(Role::Heading, format!("Compare {current} with {what}?")),
            choices,
            chosen,
        ))
    }

    /// The other side's plan, once there is one.
    fn other_plan(
        &mut self,
        other: &SideName,
        context: &mut Context<'_>,
    ) -> Option<Arc<DisplayedPlan>> {
        let current = context.shown.plan.options.mode;
        let &SideName::Mode(other) = other else {
            return Some(context.plans.base(current)?.shown.clone());
        };
        let planned = context.plans.want(other, context.effects);
        self.progress = context.plans.progress(other).unwrap_or_default();
        // If the other mode's plan failed, use its last good plan only when this side shows an old plan too.
        let is_old = context.plans.get(current).is_some_and(|it| it.last_good.is_some());
        planned.map(|it| if is_old { it.shown().clone() } else { it.latest })
    }

    fn follow_plans(&mut self, context: &mut Context<'_>) {
        let shown = context.shown.clone();
        let current = shown.plan.options.mode;
        let usual = if current == Mode::RefreshOnly { Mode::Normal } else { Mode::RefreshOnly };
        let picked = self.picked.filter(|it| *it != current).map(SideName::Mode);
        let other = picked
            .or(context.plans.base_name().map(SideName::Base))
            .unwrap_or(SideName::Mode(usual));
        self.sides = Some((current, other.clone()));
        let Some(second) = self.other_plan(&other, context) else { return };
        let sides = if SideName::Mode(current) < other { [shown, second] } else { [second, shown] };
        let key = sides.each_ref().map(|it| it.id);
        if self.making.want(key, context.effects, || Arc::new(Pair::of(sides))) {
            discard(std::mem::replace(&mut self.pair, self.making.get().cloned()), context.effects);
            self.stale = true;
        }
    }

    fn list(&mut self, pair: &Pair) {
        let matches =
            (!self.query.trim().is_empty()).then(|| Filter::apply(&self.query, &pair.addresses).1);
        let all = &pair.comparison.rows;
        let admitted = |&row: &usize| {
            !(self.differences_only && row >= pair.differences)
                && matches.as_ref().is_none_or(|it| it[row])
        };
        self.rows = (0..all.len()).filter(admitted).collect();
        let mut around = std::iter::successors(self.chosen.clone(), Selection::parent);
        let found =
            around.find_map(|it| self.rows.iter().position(|&row| it.holds(&all[row].subject)));
        self.cursor.index = found.unwrap_or(0);
    }

    fn move_cursor(&mut self, command: Command) {
        if self.cursor.command(command, self.rows.len()) {
            self.chosen = self.selected().or(self.chosen.take());
        }
    }

    fn row(&self) -> Option<usize> {
        self.rows.get(self.cursor.index).copied()
    }

    fn selected(&self) -> Option<Selection> {
        Some(Selection::from(&self.pair.as_ref()?.comparison.rows[self.row()?].subject))
    }
}

/// Orders the sides, so that the columns don't swap when the user switches from one mode to the other.
fn in_order(current: Mode, other: &SideName) -> [SideName; 2] {
    let mut sides = [SideName::Mode(current), other.clone()];
    sides.sort();
    sides
}
