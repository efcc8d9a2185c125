//! Reads one line on the terminal's own screen, for `planscope console`.

use std::io::{self, stderr};

use crossterm::event::{Event, EventStream, KeyCode, KeyEventKind, KeyModifiers};
use crossterm::style::Print;
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute};
use futures::StreamExt;
use unicode_width::UnicodeWidthChar;

use super::LineEditor;
use crate::planner::console::Completion;
use crate::report::{Line, Role};
use crate::tui::widgets::canvas::{cells, clip};

const PROMPT: &str = "> ";

/// Gives the terminal back however the reading ends.
struct RawMode;

impl Drop for RawMode {
    fn drop(&mut self) {
        _ = execute!(stderr(), cursor::MoveToColumn(0), Clear(ClearType::CurrentLine));
        _ = terminal::disable_raw_mode();
    }
}

/// `None` at the end: ctrl-d or ctrl-c on an empty line. The line is erased, for the caller to echo as it sees fit.
pub async fn read_line(
    editor: &mut LineEditor,
    complete: impl Fn(&str) -> Completion,
) -> io::Result<Option<String>> {
    terminal::enable_raw_mode()?;
    let (_raw, mut events) = (RawMode, EventStream::new());
    loop {
        draw(editor)?;
        let key = match events.next().await.transpose()? {
            Some(Event::Key(key)) if key.kind != KeyEventKind::Release => key,
            Some(_) => continue,
            None => return Ok(None),
        };
        let with_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match (key.code, with_control) {
            (KeyCode::Char('c' | 'd'), true) if editor.input.value().is_empty() => return Ok(None),
            (KeyCode::Char('c'), true) => editor.input.reset(),
            _ => {
                if let Some(line) = editor.key(key, &complete) {
                    return Ok(Some(line));
                }
            }
        }
    }
}

/// One row: the part of the line around the cursor, then any completions.
fn draw(editor: &LineEditor) -> io::Result<()> {
    let columns = terminal::size().ok().map(|it| it.0).filter(|it| *it > 0).unwrap_or(80);
    let room = usize::from(columns).saturating_sub(PROMPT.len() + 1);
    let scroll = editor.input.visual_scroll(room);
    let mut passed = 0;
    let visible = editor.input.value().chars().skip_while(|letter| {
        let is_before = passed < scroll;
        passed += letter.width().unwrap_or(0);
        is_before
    });
    let line =
        Line::joined([Line::of(Role::Plain, String::from_iter(visible)), editor.offered()], "    ");
    let column = cells(PROMPT.len() + editor.input.visual_cursor().saturating_sub(scroll));
    execute!(
        stderr(),
        cursor::MoveToColumn(0),
        Print(format!("{PROMPT}{}", clip(&line, room))),
        Clear(ClearType::UntilNewLine),
        cursor::MoveToColumn(column),
    )
}
