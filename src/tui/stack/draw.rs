//! Draws the list of roots, each with its counts and risks, and the review of the selected one.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};

use super::{Digest, StackApp};
use crate::report::{Line, Mask, Role, diagnostics, review};
use crate::session::stack::{RootState, Stack};
use crate::tui::keys::{Command, key_of};
use crate::tui::theme::{Theme, Ui};
use crate::tui::widgets::canvas::{Canvas, below, cells, clip_middle, wrap};
use crate::tui::widgets::screens::{key_hints, progress_text};

/// The most different risks that the list has under one root.
const RISKS: usize = 3;

const KEYS: [(Command, &str); 9] = [
    (Command::Open, "open the root"),
    (Command::Back, "in a root: back to this list"),
    (Command::Down, "next root"),
    (Command::Up, "previous root"),
    (Command::NextPane, "scroll the review, or the list"),
    (Command::ToggleOwnPlan, "own plans, as Terraform would make them today"),
    (Command::ReadAgain, "find and plan the roots again"),
    (Command::Problems, "errors, warnings and notes"),
    (Command::Quit, "quit"),
];

pub(super) fn help() -> Vec<Line> {
    let line =
        |(command, does)| Line::of(Role::Accent, key_of(command)).padded(8).with(Role::Plain, does);
    KEYS.map(line).into()
}

impl StackApp {
    pub(super) fn draw_list(&mut self, frame: &mut Frame<'_>, theme: &Theme) {
        let screen = frame.area();
        let rows = [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)];
        let [header, body, footer] = screen.layout(&Layout::vertical(rows));
        let canvas = &mut Canvas { buffer: frame.buffer_mut(), theme };
        canvas.paint(screen, Ui::Background);
        canvas.paint(header, Ui::Bar);
        canvas.paint(footer, Ui::Bar);
        self.draw_header(canvas, header);
        match self.run.found.get().cloned() {
            None => canvas.notice(body, &[Line::of(Role::Heading, "Finding the roots…")]),
            Some(Err(error)) => {
                let inner = canvas.pane(body, &Line::of(Role::Error, "No roots to plan"), true);
                self.detail.draw_text(canvas, inner, &diagnostics::lines(&error, &Mask::of([])));
            }
            Some(Ok(stack)) => self.draw_roots(canvas, body, &stack),
        }
        self.draw_footer(canvas, footer.inner(Margin::new(1, 0)));
        if let Some(overlay) = &mut self.overlay {
            overlay.draw(canvas, screen);
        }
    }

    fn draw_header(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let states = &self.run.states;
        let planned = states.iter().filter(|it| matches!(it, RootState::Planned(_))).count();
        let reached = states.iter().filter(|it| !matches!(it, RootState::Unreached)).count();
        let status = match self.age() {
            Some((age, _)) => Line::of(Role::Muted, format!("· planned {age} ")),
            None if reached > 0 => {
                Line::of(Role::Warning, format!("· Planning {planned}/{reached} "))
            }
            None => Line::default(),
        };
        let own = if self.request.own_plans { " OWN PLANS " } else { "" };
        let mode = format!(" mode {} ", self.request.options.mode.name().to_uppercase());
        let right = Line::of(Role::Warning, own).with(Role::Heading, mode).followed_by(status);
        let base = self.request.base.as_ref().map(|it| format!(" · base {it}")).unwrap_or_default();
        let name = Line::of(Role::Accent, " planscope  ")
            .with(Role::Heading, &self.title)
            .with(Role::Muted, base);
        let rest = canvas.line_right(area, &right);
        canvas.line(rest, &name);
    }

    fn draw_roots(&mut self, canvas: &mut Canvas<'_>, area: Rect, stack: &Stack) {
        let widest = stack.roots.iter().map(|it| Line::of(Role::Plain, &it.name).width()).max();
        let width = widest.unwrap_or(0).min(usize::from(area.width / 2));
        let mut rows = Vec::new();
        self.row_roots.clear();
        for (index, root) in stack.roots.iter().enumerate() {
            let sign = Line::of(Role::Accent, if index == self.selected { "▶ " } else { "  " });
            let name = clip_middle(&Line::of(Role::Heading, &root.name), width).padded(width + 2);
            rows.push(sign.followed_by(name).followed_by(self.status(index)));
            rows.extend(self.digest(index).into_iter().flat_map(risks).map(|it| it.indented(4)));
            self.row_roots.resize(rows.len(), index);
        }
        let verdict =
            self.run.planned.get().map(|(verdict, _)| verdict.clone()).unwrap_or_default();
        let (name, room) =
            (Line::of(Role::Heading, "Roots"), usize::from(area.width.saturating_sub(4)));
        let mut title = Line::joined([name.clone(), verdict.clone()], "  ");
        let mut banner = Vec::new();
        // The verdict ends with what is deleted and what failed, so it is never cut.
        if title.width() > room {
            (title, banner) = (name, wrap(&verdict.indented(1), room));
        }
        let most = if self.in_detail { area.height / 4 } else { area.height / 2 + 2 };
        let height = cells(rows.len() + 2).min(most).saturating_add(cells(banner.len()));
        let heights = [Constraint::Length(height), Constraint::Fill(1)];
        let [list, detail] = area.layout(&Layout::vertical(heights));

        let inner = canvas.pane(list, &title, !self.in_detail);
        canvas.lines(inner, &banner);
        let inner = below(inner, cells(banner.len()));
        self.cursor.index = self.row_roots.iter().position(|it| *it == self.selected).unwrap_or(0);
        let window = self.cursor.window(inner, rows.len());
        canvas.scrollbar(inner, window.start, rows.len());
        for (place, row) in inner.rows().zip(window) {
            canvas.line(place, &rows[row]);
            if row == self.cursor.index {
                canvas.highlight(place, !self.in_detail);
            }
        }
        if !stack.notes.is_empty() {
            canvas.caption(list, &key_hints(&[(Command::Problems, "says what is left out")]));
        }

        let name = stack.roots.get(self.selected).map_or("", |it| &it.name);
        let inner = canvas.detail_pane(detail, &Line::of(Role::Heading, name), self.in_detail);
        let lines = match self.digest(self.selected) {
            Some(Digest { sheet, .. }) => [
                review::lines(sheet, inner.width.saturating_sub(2).into()),
                sheet.diagnostics.clone(),
            ]
            .concat(),
            None => vec![self.status(self.selected)],
        };
        self.detail_area = detail;
        self.detail.draw_text(canvas, inner, &lines);
    }

    /// `None` while the root is planned again, too.
    fn digest(&self, index: usize) -> Option<&Digest> {
        let is_planned = matches!(self.run.states.get(index), Some(RootState::Planned(_)));
        self.run.digests.get(index).filter(|it| is_planned && !it.is_pending())?.get()
    }

    fn status(&self, index: usize) -> Line {
        match (self.digest(index), self.run.states.get(index)) {
            (Some(digest), _) => digest.status.clone(),
            (_, Some(RootState::Unreached)) => {
                Line::of(Role::Muted, "not reached by the changed files")
            }
            (_, Some(RootState::Planning(progress))) => {
                Line::of(Role::Warning, progress_text(&progress.snapshot()))
            }
            _ => Line::of(Role::Muted, "waiting"),
        }
    }

    fn draw_footer(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let toggled = if self.request.own_plans { "outputs flow" } else { "own plans" };
        let keys = [
            (Command::Open, "opens"),
            (Command::NextPane, "pane"),
            (Command::ToggleOwnPlan, toggled),
            (Command::ReadAgain, "plans again"),
        ];
        let opening = self
            .wants_open
            .then(|| Line::of(Role::Warning, "Opening it as soon as it is planned…"));
        let rest = canvas
            .line_right(area, &key_hints(&[(Command::Help, "help"), (Command::Quit, "quit")]));
        canvas.line(rest, &self.message.clone().or(opening).unwrap_or_else(|| key_hints(&keys)));
    }
}

/// The first line of each different risk.
fn risks(digest: &Digest) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    for line in digest.sheet.rows.iter().flat_map(|it| &it.risks).filter_map(|it| it.lines.first())
    {
        if lines.len() < RISKS && !lines.contains(line) {
            lines.push(line.clone());
        }
    }
    lines
}
