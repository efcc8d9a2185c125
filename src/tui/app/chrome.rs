//! Draws all that surrounds a view: header, problems, footer and overlays.

use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use unicode_width::UnicodeWidthStr;

use super::App;
use crate::planner::plan::Mode;
use crate::report::words::plural;
use crate::report::{Line, Role};
use crate::session::SourceKind;
use crate::tui::keys::{self, Binding, Command, key_of};
use crate::tui::theme::{Theme, Ui};
use crate::tui::widgets::canvas::{Canvas, below, cells, clip, row, wrap};
use crate::tui::widgets::screens::{self, key_hints};

/// The room that the header keeps for the source's name beside that of a base.
const LEAST_NAME: usize = 12;

impl App {
    /// Draws the whole screen, at any size, and records which areas are clickable.
    pub fn draw(&mut self, frame: &mut Frame<'_>, theme: &Theme) {
        let screen = frame.area();
        let [header, body, footer] = screen.layout(&Layout::vertical([
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(1),
        ]));
        let canvas = &mut Canvas { buffer: frame.buffer_mut(), theme };
        self.buttons.clear();
        canvas.paint(screen, Ui::Background);
        canvas.paint(header, Ui::Bar);
        canvas.paint(footer, Ui::Bar);
        self.draw_header(canvas, header);
        let stack_line = self.stack_line();
        canvas.lines(body, &stack_line);
        let body = below(body, u16::from(stack_line.is_some()));
        let view_height = body.height - self.console.height(body.height);
        self.draw_body(canvas, Rect { height: view_height, ..body });
        if let Some(origins) = &mut self.origins {
            origins.draw(canvas, Rect { height: view_height, ..body });
        }
        let in_console = self.console.draw(canvas, below(body, view_height));
        let cursor = self.draw_footer(canvas, footer).or(in_console);
        for overlay in &mut self.overlays {
            overlay.draw(canvas, screen);
        }
        if let Some(cursor) = cursor {
            frame.set_cursor_position(cursor);
        }
    }

    /// Draws the header. On a narrow screen the source's name is shortened first, then the names of the inactive tabs.
    fn draw_header(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let mode = format!(" mode {} ", self.mode.name().to_uppercase());
        let warning = if self.watch_failed { "· NOT WATCHING " } else { "" };
        let status = Line::of(Role::Error, warning).followed_by(self.status());
        let set = self.set_variables();
        let right = cells(set.width() + mode.len() + status.width());
        let tabs_width = |names: &[String]| cells(names.iter().map(String::len).sum());
        let mut tabs = self.tab_names(true);
        // The base is always named, since it decides what the labels on screen mean.
        let base = self.base_label();
        let reserved = if base.is_empty() { 0 } else { cells(base.width() + LEAST_NAME) };
        if tabs_width(&tabs) + right + reserved > area.width {
            tabs = self.tab_names(false);
        }
        let room = area.width.saturating_sub(tabs_width(&tabs) + right);
        let mut rest = canvas.line(area, &self.source_name(room.into(), base));
        for (index, name) in tabs.iter().enumerate() {
            let after = if index == self.current {
                canvas.label(rest, name, Ui::Tab)
            } else {
                canvas.line(rest, &Line::of(Role::Muted, name))
            };
            self.button(rest, after, Command::Show(self.tabs[index].view.scope()));
            rest = after;
        }
        let width = right.min(rest.width);
        let start = Rect { x: rest.right() - width, width, ..rest };
        let place = canvas.label(start, &set, Ui::Alert);
        self.button(start, place, Command::Console);
        let after = match self.mode {
            Mode::Normal => canvas.line(place, &Line::of(Role::Heading, mode)),
            Mode::RefreshOnly | Mode::NoRefresh => canvas.label(place, &mode, Ui::Mode),
            Mode::Destroy | Mode::DestroyNoRefresh => canvas.label(place, &mode, Ui::Alert),
        };
        self.button(place, after, Command::PickMode);
        canvas.line(after, &status);
    }

    /// Says that the plan is not that of the files as they are. Values are left out, since one may be a secret.
    fn set_variables(&self) -> String {
        let mut names = self.console.interpreter.variables.keys();
        match (names.next(), names.len()) {
            (None, _) => String::new(),
            (Some(name), 0) => {
                format!(" {} set ", Line::of(Role::Plain, format!("var.{name}")).cut(20))
            }
            (Some(_), more) => format!(" {} variables set ", more + 1),
        }
    }

    fn tab_names(&self, in_full: bool) -> Vec<String> {
        let scopes = self.tabs.iter().map(|tab| tab.view.scope()).enumerate();
        let names = scopes.map(|(index, scope)| match key_of(Command::Show(scope)) {
            key if in_full || index == self.current => format!(" {key} {} ", scope.name()),
            key => format!(" {key} "),
        });
        names.collect()
    }

    fn source_name(&self, room: usize, base: Line) -> Line {
        let room = room.saturating_sub(base.width());
        let source = &self.description;
        let title = Line::of(Role::Heading, format!(" {}", source.title));
        let workspace = Line::of(Role::Muted, format!(" · {}", self.workspace()));
        let both = title.clone().followed_by(workspace);
        let full = Line::of(Role::Accent, " planscope ").followed_by(both.clone());
        // If only one name fits, show the workspace's, unless that is `default`.
        let least = match self.workspace() {
            name if source.kind == SourceKind::Workspace && name != "default" => {
                Line::of(Role::Heading, format!(" {name}"))
            }
            _ => title,
        };
        let fitting = [full, both]
            .into_iter()
            .find(|it| it.width() + 2 <= room && !self.workspace().is_empty());
        // With room for only a few letters, show no name at all.
        let name = fitting.unwrap_or_else(|| clip(&least, if room < 7 { 0 } else { room - 1 }));
        let gap = room.saturating_sub(name.width()).min(3);
        name.followed_by(base).with(Role::Plain, " ".repeat(gap))
    }

    fn status(&self) -> Line {
        if let Some(progress) = self.plans.awaited() {
            return Line::of(Role::Warning, format!("· {} ", screens::progress_text(&progress)));
        }
        let age = self.reading_age().map(|age| age_in_words(age).0);
        let text = match (self.description.kind, age) {
            (SourceKind::Workspace, Some(age)) => format!("read {age}"),
            (SourceKind::Workspace, None) => "nothing read".to_owned(),
            (SourceKind::Recording, Some(age)) => format!("recorded {age}"),
            (SourceKind::Recording, None) => "recording".to_owned(),
            (SourceKind::SavedPlan(_), Some(age)) => format!("saved {age}"),
            (SourceKind::SavedPlan(_), None) => "saved plan".to_owned(),
        };
        Line::of(Role::Muted, format!("· {text} "))
    }

    fn draw_body(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let Some(planned) = self.planned().cloned() else {
            let progress = self.plans.progress(self.mode).unwrap_or_default();
            return screens::loading(canvas, area, self.mode, &progress);
        };
        if self.view_is_live() {
            let used = self.draw_problems(canvas, area);
            self.buttons.push((Rect { height: used, ..area }, Command::Problems));
            let mut rest = below(area, used);
            if let Some(hint) = self.rename_hint() {
                canvas.line(row(rest, 0), &hint);
                self.buttons.push((row(rest, 0), Command::Moves));
                rest = below(rest, 1);
            }
            return self.tabs[self.current].view.draw(canvas, rest);
        }
        let summary = &planned.latest.summary;
        let title = format!("The plan failed with {}", plural(summary.errors, "error"));
        let inner = canvas.pane(area, &Line::of(Role::Error, title), true);
        self.failure.draw_text(canvas, below(inner, 1), &summary.problems);
        let next: &[_] = match self.description.kind {
            SourceKind::Workspace => &[
                (Command::Edit, "edits, and saving plans again"),
                (Command::ReadAgain, "retries"),
                (Command::PickMode, "tries another mode"),
            ],
            SourceKind::Recording => &[(Command::PickMode, "tries another mode")],
            SourceKind::SavedPlan(_) => &[(Command::Quit, "quits")],
        };
        canvas.caption(area, &key_hints(next));
    }

    /// Draws errors in a pane until the user dismisses it. After that, and for warnings, it draws one line. Returns the
    /// number of rows used.
    fn draw_problems(&self, canvas: &mut Canvas<'_>, area: Rect) -> u16 {
        let Some(planned) = self.planned().filter(|it| !self.view_shows_errors_of(it)) else {
            return 0;
        };
        let summary = &planned.latest.summary;
        let Some(headline) = &summary.headline else { return 0 };
        let alert = match planned.last_good {
            Some(_) => " SHOWING THE LAST GOOD PLAN ",
            None if summary.errors > 0 && planned.latest.plan.is_draft => " SO FAR ",
            None if summary.errors > 0 => " INCOMPLETE PLAN ",
            None => "",
        };
        if self.problem_pane().is_none() || area.height < 15 {
            let rest = canvas.label(row(area, 0), alert, Ui::Alert).inner(Margin::new(1, 0));
            let more = Line::of(Role::Plain, " ")
                .followed_by(key_hints(&[(Command::Problems, "shows all")]));
            let rest = canvas.line_right(rest, &more);
            canvas.line(rest, headline);
            return 1;
        }
        let most = usize::from(area.height / 3);
        let width = usize::from(area.width.saturating_sub(4));
        let filled = summary.problems.iter().filter(|line| line.width() > 0);
        let lines: Vec<Line> = filled.flat_map(|line| wrap(line, width)).take(most).collect();
        let pane = Rect { height: cells(lines.len() + 2), ..area };
        let inner = canvas.pane(pane, &Line::default(), false);
        let rest = canvas.label(row(pane, 0).inner(Margin::new(1, 0)), alert, Ui::Alert);
        canvas.line(rest, &Line::of(Role::Error, format!(" {} ", plural(summary.errors, "error"))));
        canvas.lines(inner.inner(Margin::new(1, 0)), &lines);
        let next = [
            (Command::Problems, "shows all"),
            (Command::Edit, "edits"),
            (Command::Back, "puts this away"),
        ];
        canvas.caption(pane, &key_hints(&next));
        pane.height
    }

    /// Gives the place of the text cursor, while there is one.
    fn draw_footer(&mut self, canvas: &mut Canvas<'_>, area: Rect) -> Option<Position> {
        let area = area.inner(Margin::new(1, 0));
        let query = &self.tab().query;
        if self.typing {
            let field = canvas.label(area, "/", Ui::Key);
            let keys = key_hints(&[(Command::Open, "keeps"), (Command::Back, "clears")]);
            let field = canvas.line_right(field, &keys);
            return canvas.text_field(field, query);
        }
        if self.console.is_open {
            let keys =
                [("tab", "completes"), ("↑↓", "history"), ("pgup", "scrolls"), ("esc", "closes")];
            let hints = keys.map(|(key, does)| {
                Line::of(Role::Accent, key).with(Role::Muted, format!(" {does}"))
            });
            canvas.line(area, &Line::joined(hints, " · "));
            return None;
        }
        match (&self.message, query.value()) {
            (Some(message), _) => _ = canvas.line(area, message),
            (None, "") => self.draw_hints(canvas, area),
            (None, query) => {
                let rest = canvas.label(area, &format!(" /{query} "), Ui::Mode);
                let clear = Line::of(Role::Plain, " ")
                    .followed_by(key_hints(&[(Command::Back, "clears  ")]));
                let rest = canvas.line(rest, &clear);
                self.draw_hints(canvas, rest);
            }
        }
        None
    }

    /// As many hints as fit. The toggle comes first; help and quit keep their place at the right.
    fn draw_hints(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let (scope, is_live) = (self.tab().view.scope(), self.view_is_live());
        let hinted = keys::bindings(if is_live { scope } else { keys::Scope::Everywhere });
        let (last, mut first): (Vec<&Binding>, Vec<_>) = hinted
            .filter(|it| !it.hint.is_empty())
            .partition(|it| matches!(it.command, Command::Help | Command::Quit));
        first.sort_by_key(|it| {
            !matches!(
                it.command,
                Command::ToggleRefreshOnly | Command::Filter | Command::Explain | Command::Origins
            )
        });
        let width: usize = last.iter().map(|it| key_of(it.command).len() + it.hint.len() + 3).sum();
        let width = cells(width - 2).min(area.width);
        let left = Rect { width: (area.width - width).saturating_sub(2), ..area };
        let right = Rect { x: area.right() - width, width, ..area };
        for (mut rest, bindings) in [(left, first), (right, last)] {
            for binding in bindings {
                let key = key_of(binding.command);
                let hint = match binding.command {
                    Command::ToggleRefreshOnly => self.toggled_mode().name(),
                    _ => binding.hint,
                };
                if key.len() + 1 + hint.len() > rest.width.into() {
                    break;
                }
                let after = canvas.label(rest, key, Ui::Key);
                let after = canvas.line(after, &Line::of(Role::Muted, format!(" {hint}")));
                self.button(rest, after, binding.command);
                let gap = after.width.min(2);
                rest = Rect { x: after.x + gap, width: after.width - gap, ..after };
            }
        }
    }

    /// Makes a piece of text clickable. `before` and `after` are the free part of its row before and after it was
    /// drawn.
    fn button(&mut self, before: Rect, after: Rect, command: Command) {
        let width = before.width.saturating_sub(after.width);
        self.buttons.push((Rect { width, ..before }, command));
    }
}

/// An age in words, and how long until those words change. The smallest unit is a minute, so that an idle explorer
/// rarely wakes.
pub fn age_in_words(age: Duration) -> (String, Duration) {
    let seconds = age.as_secs();
    let (unit, name) = match seconds {
        ..7_200 => (60, "min"),
        7_200..172_800 => (3_600, "h"),
        _ => (86_400, "days"),
    };
    let words = match seconds / unit {
        0 => "<1 min ago".to_owned(),
        count => format!("{count} {name} ago"),
    };
    (words, Duration::from_secs(unit - seconds % unit))
}
