//! Draws the console, or just its pins while it is closed.

use ratatui::layout::{Margin, Position, Rect};

use super::ConsolePane;
use crate::report::{Line, Role};
use crate::tui::keys::Command;
use crate::tui::widgets::canvas::{Canvas, below, cells, clip_middle, row, wrap_all};
use crate::tui::widgets::screens::key_hints;

impl ConsolePane {
    /// How many of the body's rows it takes.
    pub fn height(&self, body: u16) -> u16 {
        let pins = cells(self.pins().len());
        if self.is_open {
            ((body * 2 / 5).clamp(8, 20) + pins).min(body)
        } else if pins > 0 {
            (pins + 2).min(body / 2)
        } else {
            0
        }
    }

    /// Gives the place of the text cursor, while there is one.
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect) -> Option<Position> {
        if area.is_empty() {
            return None;
        }
        let inner = canvas.pane(area, &self.title(area.width), self.is_open);
        let text = inner.inner(Margin::new(1, 0));
        canvas.lines(text, &self.pin_lines(text.width.into()));
        if !self.is_open {
            canvas.caption_right(area, &key_hints(&[(Command::Console, "console")]));
            return None;
        }
        let rest = below(inner, cells(self.pins().len()));
        let history = Rect { height: rest.height.saturating_sub(1), ..rest };
        self.draw_transcript(canvas, history);
        canvas.caption(area, &self.editor.offered());
        let field =
            canvas.line(row(text, text.height.saturating_sub(1)), &Line::of(Role::Accent, "› "));
        canvas.text_field(field, &self.editor.input)
    }

    /// Lines are wrapped as they come into sight, so `scroll` counts whole lines of the transcript.
    fn draw_transcript(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let text = area.inner(Margin::new(1, 0));
        let wrapped = |lines: &[Line]| wrap_all(lines, text.width.into());
        // Scrolling ends where the last lines just fit, which is fewer than there are rows if some of them wrap.
        let (mut rows, mut fitting) = (0, 0);
        for line in self.transcript.iter().rev() {
            rows += wrapped(std::slice::from_ref(line)).len();
            if rows > area.height.into() && fitting > 0 {
                break;
            }
            fitting += 1;
        }
        let total = self.transcript.len();
        let window = self.scroll.window(Rect { height: cells(fitting), ..area }, total);
        let end = total.min(window.start + usize::from(area.height));
        canvas.lines(text, &wrapped(&self.transcript[window.start..end]));
        canvas.scrollbar(
            area,
            window.start,
            total + usize::from(area.height).saturating_sub(fitting),
        );
    }

    fn title(&self, width: u16) -> Line {
        let when = if self.waiting.is_empty() {
            self.step.map_or(String::new(), |step| format!(" · as of step {}", step + 1))
        } else {
            " · working…".to_owned()
        };
        if !self.is_open {
            return Line::of(Role::Heading, "Pinned").with(Role::Muted, when);
        }
        let scope = match self.interpreter.scope.to_string() {
            root if root.is_empty() => Line::of(Role::Muted, "root module"),
            address => Line::of(Role::Name, address),
        };
        let room = usize::from(width).saturating_sub(when.len() + 14);
        Line::of(Role::Heading, "Console  ")
            .followed_by(clip_middle(&scope, room))
            .with(Role::Muted, when)
    }

    /// `1 local.zones = ["a", "b"]`, with the pin's scope at the right if it is not the root.
    fn pin_lines(&self, width: usize) -> Vec<Line> {
        // Values of other pins than today's would land on the wrong rows.
        let is_current = self.pinned.key().is_some_and(|(_, _, pins)| pins == self.pins());
        let values = if is_current { self.pinned.get() } else { None };
        let lines = self.pins().iter().enumerate().map(|(index, pin)| {
            let value = values.and_then(|it| it.get(index)).cloned();
            let line = Line::of(Role::Muted, format!("{} ", index + 1))
                .followed_by(Line::of(Role::Name, &pin.expression).cut(width / 2))
                .with(Role::Muted, " = ")
                .followed_by(value.unwrap_or_else(|| Line::of(Role::Muted, "…")));
            let scope = Line::of(Role::Muted, pin.scope.to_string());
            let scope = clip_middle(&scope, width.saturating_sub(line.width() + 2).max(width / 4));
            let room = width.saturating_sub(scope.width());
            line.cut(room.saturating_sub(usize::from(!scope.is_empty())))
                .padded(room)
                .followed_by(scope)
        });
        lines.collect()
    }
}
