//! What opens on top of a view. The topmost overlay gets the keys.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Margin, Position, Rect};

use super::canvas::{Canvas, cells, wrap};
use super::screens::key_hints;
use super::scroll::{Cursor, Pager};
use crate::report::{Line, Role};
use crate::tui::keys::Command;
use crate::tui::widgets::mouse::MouseAction;

const WIDEST: usize = 120;

pub struct Overlay {
    title: Line,
    lines: Vec<Line>,
    kind: Kind,
    area: Rect,
}

enum Kind {
    Text(Pager),
    /// A command for each line.
    Menu(Vec<Command>, Cursor),
    Question,
}

pub enum Reaction {
    Stay,
    Close,
    /// Close, then run this.
    Run(Command),
}

impl Overlay {
    /// Lines to read, wrapped and scrolled.
    pub fn text(title: Line, lines: Vec<Line>) -> Self {
        Self { title, lines, kind: Kind::Text(Pager::default()), area: Rect::ZERO }
    }

    /// The chosen command runs as if its key had been pressed.
    pub fn menu(title: Line, choices: Vec<(Line, Command)>, current: usize) -> Self {
        let (lines, commands) = choices.into_iter().unzip();
        let mut cursor = Cursor::default();
        cursor.index = current;
        Self { kind: Kind::Menu(commands, cursor), ..Self::text(title, lines) }
    }

    /// Yes runs [`Command::Confirm`].
    pub fn question(title: Line, lines: Vec<Line>) -> Self {
        Self { kind: Kind::Question, ..Self::text(title, lines) }
    }

    pub fn title(&self) -> &Line {
        &self.title
    }

    /// `command` is what the key means in the view underneath.
    pub fn key(&mut self, key: KeyEvent, command: Option<Command>) -> Reaction {
        match (&mut self.kind, key.code, command) {
            (Kind::Question, KeyCode::Char('y' | 'Y') | KeyCode::Enter, _) => {
                Reaction::Run(Command::Confirm)
            }
            (Kind::Question, ..)
            | (_, _, Some(Command::Back | Command::Quit))
            | (Kind::Text(_), _, Some(Command::Open)) => Reaction::Close,
            (Kind::Menu(commands, cursor), _, Some(Command::Open)) => {
                commands.get(cursor.index).map_or(Reaction::Close, |it| Reaction::Run(*it))
            }
            (_, _, Some(command @ Command::Show(_))) => Reaction::Run(command),
            (_, _, Some(command)) => self.scroll(command),
            (_, _, None) => Reaction::Stay,
        }
    }

    pub fn mouse(&mut self, action: MouseAction, at: Position) -> Reaction {
        match (action, &self.kind) {
            (MouseAction::Wheel(command), _) => self.scroll(command),
            (MouseAction::Click, _) if !self.area.contains(at) => Reaction::Close,
            (MouseAction::Click, Kind::Menu(commands, cursor)) => cursor
                .row_at(at, commands.len())
                .map_or(Reaction::Stay, |row| Reaction::Run(commands[row])),
            _ => Reaction::Stay,
        }
    }

    fn scroll(&mut self, command: Command) -> Reaction {
        match &mut self.kind {
            Kind::Text(pager) => pager.command(command),
            Kind::Menu(commands, cursor) => cursor.command(command, commands.len()),
            Kind::Question => false,
        };
        Reaction::Stay
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, screen: Rect) {
        let caption = match self.kind {
            Kind::Text(_) => key_hints(&[(Command::Back, "closes")]),
            Kind::Menu(..) => key_hints(&[(Command::Open, "chooses"), (Command::Back, "closes")]),
            Kind::Question => Line::of(Role::Accent, "y")
                .with(Role::Muted, " yes · ")
                .with(Role::Accent, "n")
                .with(Role::Muted, " no"),
        };
        self.area = self.place(screen, &caption);
        canvas.clear(self.area);
        let inner = canvas.pane(self.area, &self.title, true);
        canvas.caption_right(self.area, &caption);
        match &mut self.kind {
            Kind::Text(pager) => pager.draw_text(canvas, inner, &self.lines),
            Kind::Question => Pager::default().draw_text(canvas, inner, &self.lines),
            Kind::Menu(_, cursor) => {
                let window = cursor.window(inner, self.lines.len());
                canvas.scrollbar(inner, window.start, self.lines.len());
                for (row, index) in inner.rows().zip(window) {
                    let is_current = index == cursor.index;
                    let rest = canvas
                        .line(row, &Line::of(Role::Accent, if is_current { "▶ " } else { "  " }));
                    canvas.line(rest, &self.lines[index]);
                    if is_current {
                        canvas.highlight(row, true);
                    }
                }
            }
        }
    }

    /// Centred, and as large as the first few screens of its text need.
    fn place(&self, screen: Rect, caption: &Line) -> Rect {
        let sample = || self.lines.iter().take(4 * usize::from(screen.height));
        let widest = sample().chain([&self.title, caption]).map(Line::width).max().unwrap_or(0);
        let width = cells((widest + 5).min(WIDEST));
        // A sliver of the view at each side would look like a broken frame.
        let width = if width + 6 > screen.width { screen.width } else { width };
        let text_width = usize::from(width.saturating_sub(4));
        let height: usize = sample().map(|line| wrap(line, text_width).len()).sum();
        let room = screen.inner(Margin::new(0, u16::from(screen.height > 8)));
        room.centered(Constraint::Length(width), Constraint::Length(cells(height + 2)))
    }
}
