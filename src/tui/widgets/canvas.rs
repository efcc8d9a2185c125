//! Draws styled lines, panes and notices. All of it clips, so no size is too small.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Clear, Paragraph, Widget};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::report::{Line, Role, Segment};
use crate::tui::theme::{Theme, Ui};

/// The most of one line that is wrapped: many screens' worth, yet quick to lay out.
const WRAPPED_CELLS: usize = 20_000;

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: &'a Theme,
}

impl Canvas<'_> {
    /// Writes on the first row of `area`, ends with `…` if it doesn't fit, and gives the rest of the row.
    pub fn line(&mut self, area: Rect, line: &Line) -> Rect {
        let area = area.intersection(self.buffer.area);
        if area.is_empty() {
            return area;
        }
        let mut x = area.x;
        for segment in &clip(line, area.width.into()).0 {
            let room = usize::from(area.right() - x);
            let style = self.theme.style(segment.role());
            x = self.buffer.set_stringn(x, area.y, segment.text(), room, style).0;
        }
        Rect { x, width: area.right() - x, height: 1, ..area }
    }

    /// Writes at the right end of the first row, and gives what is left of it.
    pub fn line_right(&mut self, area: Rect, line: &Line) -> Rect {
        let width = area.width.saturating_sub(cells(line.width()));
        self.line(Rect { x: area.x + width, width: area.width - width, ..area }, line);
        Rect { width, ..area }
    }

    /// Writes text in the style of a part of the screen, and gives the rest of the row.
    pub fn label(&mut self, area: Rect, text: &str, part: Ui) -> Rect {
        let rest = self.line(area, &Line::of(Role::Plain, text));
        self.paint(Rect { width: area.width.saturating_sub(rest.width), ..row(area, 0) }, part);
        rest
    }

    /// Draws a line that is being typed, scrolled to its cursor, and gives the cursor's place.
    pub fn text_field(&mut self, area: Rect, input: &tui_input::Input) -> Option<Position> {
        let scroll = input.visual_scroll(area.width.saturating_sub(2).into());
        let text = Paragraph::new(Line::of(Role::Plain, input.value()).to_string());
        text.scroll((0, cells(scroll))).render(area, self.buffer);
        let x = area.x.saturating_add(cells(input.visual_cursor().saturating_sub(scroll)));
        Some(Position::new(x, area.y)).filter(|at| area.contains(*at))
    }

    /// One a row, as many as fit.
    pub fn lines<'l>(&mut self, area: Rect, lines: impl IntoIterator<Item = &'l Line>) {
        for (row, line) in area.rows().zip(lines) {
            self.line(row, line);
        }
    }

    /// Lays a style over what is there.
    pub fn paint(&mut self, area: Rect, part: Ui) {
        self.buffer.set_style(area, self.theme.ui(part));
    }

    pub fn clear(&mut self, area: Rect) {
        // A wide character just outside would cover the area's first cell.
        if area.x > 0 {
            for y in area.top()..area.bottom() {
                if let Some(cell) =
                    self.buffer.cell_mut((area.x - 1, y)).filter(|it| it.symbol().width() > 1)
                {
                    cell.set_symbol(" ");
                }
            }
        }
        Clear.render(area.intersection(self.buffer.area), self.buffer);
        self.paint(area, Ui::Background);
    }

    /// Marks the row under the cursor. Call it after writing the row.
    pub fn highlight(&mut self, row: Rect, focused: bool) {
        let style = self.theme.ui(if focused { Ui::Selected } else { Ui::SelectedDim });
        if style.add_modifier.contains(ratatui::style::Modifier::REVERSED) {
            // In reverse video each text colour would become a different background, so clear the colours first.
            self.buffer.set_style(row, Style::reset());
        }
        self.buffer.set_style(row, style);
    }

    /// Draws a rounded frame with a title, and gives its inside.
    pub fn pane(&mut self, area: Rect, title: &Line, focused: bool) -> Rect {
        let style = self.theme.ui(if focused { Ui::FocusedBorder } else { Ui::Border });
        Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(style)
            .render(area, self.buffer);
        self.on_border(row(area, 0), title, false);
        area.inner(Margin::new(1, 1))
    }

    /// A pane named by an address, whose two ends say more than its middle.
    pub fn detail_pane(&mut self, area: Rect, title: &Line, focused: bool) -> Rect {
        self.pane(area, &clip_middle(title, area.width.saturating_sub(4).into()), focused)
    }

    /// Writes on the bottom edge of the pane at `area`.
    pub fn caption(&mut self, area: Rect, caption: &Line) {
        self.on_border(row(area, area.height.saturating_sub(1)), caption, false);
    }

    /// The same at the right end.
    pub fn caption_right(&mut self, area: Rect, caption: &Line) {
        self.on_border(row(area, area.height.saturating_sub(1)), caption, true);
    }

    fn on_border(&mut self, edge: Rect, text: &Line, at_right: bool) {
        let edge = edge.inner(Margin::new(1, 0));
        if text.0.is_empty() || edge.width < 3 {
            return;
        }
        let text = clip(text, usize::from(edge.width - 2));
        let width = cells(text.width() + 2).min(edge.width);
        let place = Rect { x: if at_right { edge.right() - width } else { edge.x }, width, ..edge };
        self.clear(place);
        self.line(place.inner(Margin::new(1, 0)), &text);
    }

    /// Draws a scrollbar on the right border of the pane whose inside is `inner`. `top` is the first visible row of
    /// `total`.
    pub fn scrollbar(&mut self, inner: Rect, top: usize, total: usize) {
        let height = usize::from(inner.height);
        if total <= height || inner.is_empty() {
            return;
        }
        let length = (height * height / total).max(1);
        let start = (top.min(total - height) * (height - length)).div_ceil(total - height);
        for y in start..start + length {
            if let Some(cell) = self.buffer.cell_mut((inner.right(), inner.y + cells(y))) {
                cell.set_symbol("┃");
            }
        }
    }

    /// Centres a few lines, for a screen with nothing else to show.
    pub fn notice(&mut self, area: Rect, lines: &[Line]) {
        let lines = wrap_all(lines, usize::from(area.width.saturating_sub(2)).min(76));
        let middle = area.centered_vertically(Constraint::Length(cells(lines.len())));
        for (row, line) in middle.rows().zip(&lines) {
            self.line(row.centered_horizontally(Constraint::Length(cells(line.width()))), line);
        }
    }
}

/// A width or height, saturated.
pub fn cells(count: usize) -> u16 {
    u16::try_from(count).unwrap_or(u16::MAX)
}

/// One row of an area; empty past its end.
pub fn row(area: Rect, index: u16) -> Rect {
    Rect { y: area.y + index.min(area.height), height: u16::from(index < area.height), ..area }
}

/// An area without its first rows.
pub fn below(area: Rect, rows: u16) -> Rect {
    let rows = rows.min(area.height);
    Rect { y: area.y + rows, height: area.height - rows, ..area }
}

/// At most `width` cells, ending in `…` if anything was cut. It looks at no more text than it keeps.
pub fn clip(line: &Line, width: usize) -> Line {
    // Fast path: a character never takes more cells than it has bytes.
    if line.0.iter().map(|segment| segment.text().len()).sum::<usize>() <= width {
        return line.clone();
    }
    let mut used = 0;
    if graphemes(line).all(|(_, text)| {
        used += text.width();
        used <= width
    }) {
        return line.clone();
    }
    let mut used = 0;
    let kept = graphemes(line).take_while(|(_, text)| {
        used += text.width();
        used < width
    });
    if width == 0 { Line::default() } else { join(kept).with(Role::Muted, "…") }
}

/// The same with the cut in the middle, since addresses differ most at their end.
pub fn clip_middle(line: &Line, width: usize) -> Line {
    if width < 8 || line.width() <= width {
        return clip(line, width);
    }
    let head = clip(line, width / 3 + 1);
    let mut used = head.width();
    let mut tail: Vec<_> = (graphemes(line).rev())
        .take_while(|(_, text)| {
            used += text.width();
            used <= width
        })
        .collect();
    tail.reverse();
    head.followed_by(join(tail.into_iter()))
}

/// The same for `name = value` or `name old → new`: the name is cut first, so that its values stay in sight.
pub fn clip_name(line: &Line, width: usize) -> Line {
    const LEAST_NAME: usize = 10;
    let ends_name = |it: &Segment| matches!(it.text(), " = " | " " | " + " | " - ");
    let Some(end) = line.0.iter().position(ends_name) else { return clip(line, width) };
    let (name, rest) = line.0.split_at(end);
    let values = rest.iter().take_while(|it| !it.text().starts_with(", "));
    let (values, rest) = (Line(values.cloned().collect()), Line(rest.to_vec()));
    // One cell is for the sign that more follows.
    let room = width.saturating_sub(values.width() + usize::from(rest.width() > values.width()));
    clip(&clip_middle(&Line(name.to_vec()), room.max(LEAST_NAME)).followed_by(rest), width)
}

/// Divides `room` among columns. Narrow columns get all that they want, and the others share the rest equally.
pub fn share<const N: usize>(wanted: [usize; N], mut room: usize) -> [usize; N] {
    let mut order: [usize; N] = std::array::from_fn(|index| index);
    order.sort_by_key(|&index| wanted[index]);
    let mut given = [0; N];
    for (served, index) in order.into_iter().enumerate() {
        given[index] = wanted[index].min(room / (N - served));
        room -= given[index];
    }
    given
}

/// `text` wrapped to the right of `lead`.
pub fn hanging(lead: &Line, text: &Line, width: usize) -> Vec<Line> {
    let blank = Line::of(Role::Plain, " ".repeat(lead.width()));
    let leads = std::iter::once(lead).chain(std::iter::repeat(&blank));
    let lines = wrap(text, width.saturating_sub(lead.width()));
    leads.zip(lines).map(|(lead, line)| lead.clone().followed_by(line)).collect()
}

/// Exactly `width` cells.
pub fn fit(line: &Line, width: usize) -> Line {
    clip(line, width).padded(width)
}

/// Breaks at spaces where it can, or else before a dot. Continuations keep the line's indentation.
pub fn wrap(line: &Line, width: usize) -> Vec<Line> {
    if line.width() <= width || width < 2 {
        return vec![line.clone()];
    }
    let line = &clip(line, WRAPPED_CELLS);
    let all: Vec<_> = graphemes(line).collect();
    let indent = all.iter().take_while(|(_, text)| *text == " ").count().min(width / 2);
    let (mut lines, mut rest) = (Vec::new(), all.as_slice());
    while !rest.is_empty() {
        let margin = if lines.is_empty() { 0 } else { indent };
        let mut used = margin;
        let fitting = rest.iter().take_while(|(_, text)| {
            used += text.width();
            used <= width
        });
        let fitting = fitting.count().max(1);
        let last = |sign: &str| {
            let at = rest.get(..=fitting)?.iter().rposition(|(_, it)| *it == sign);
            at.filter(|&at| at > fitting / 2)
        };
        let space = last(" ");
        // A long address has no space, and reads best with its names whole.
        let (head, tail) = rest.split_at(space.or_else(|| last(".")).unwrap_or(fitting));
        lines.push(
            Line::of(Role::Plain, " ".repeat(margin)).followed_by(join(head.iter().copied())),
        );
        rest = &tail[usize::from(space.is_some())..];
    }
    lines
}

pub fn wrap_all(lines: &[Line], width: usize) -> Vec<Line> {
    lines.iter().flat_map(|line| wrap(line, width)).collect()
}

/// For the clipboard.
pub fn plain_text(lines: &[Line]) -> String {
    lines.iter().map(Line::to_string).collect::<Vec<_>>().join("\n")
}

/// The same for HCL, which ends with a newline so that it can be pasted above another block.
pub fn file_text(lines: &[Line]) -> String {
    plain_text(lines) + "\n"
}

fn graphemes(line: &Line) -> impl DoubleEndedIterator<Item = (Role, &str)> {
    line.0.iter().flat_map(|it| it.text().graphemes(true).map(|text| (it.role(), text)))
}

fn join<'a>(graphemes: impl Iterator<Item = (Role, &'a str)>) -> Line {
    let mut runs: Vec<(Role, String)> = Vec::new();
    for (role, text) in graphemes {
        match runs.last_mut() {
            Some((last, run)) if *last == role => run.push_str(text),
            _ => runs.push((role, text.to_owned())),
        }
    }
    runs.into_iter().fold(Line::default(), |line, (role, text)| line.with(role, text))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(text: &str) -> Line {
        Line::of(Role::Plain, text)
    }

    #[test]
    fn cuts_count_cells_and_never_split_a_character() {
        assert_eq!(clip(&plain("日本語の名前"), 6).to_string(), "日本…");
        assert_eq!(fit(&plain("日本語の名前"), 6).to_string(), "日本… ");
        assert_eq!(clip(&plain("日本語"), 6).to_string(), "日本語");
        assert_eq!(clip(&plain("abc"), 0).to_string(), "");
        assert_eq!(
            clip_middle(&plain("module.network.aws_vpc.this[0]"), 15).to_string(),
            "modul…c.this[0]"
        );
    }

    #[test]
    fn wrapping_keeps_every_word_and_the_indentation() {
        let wrapped = |text, width| plain_text(&wrap(&plain(text), width));
        assert_eq!(wrapped("  one two three four", 10), "  one two\n  three\n  four");
        assert_eq!(wrapped("module.network.aws_vpc.this", 18), "module.network\n.aws_vpc.this");
        assert_eq!(wrapped("日本語の名前", 5), "日本\n語の\n名前");
        assert_eq!(plain_text(&hanging(&plain("a: "), &plain("123456"), 7)), "a: 1234\n   56");
    }

    #[test]
    fn a_wide_character_is_not_left_reaching_into_a_cleared_area() {
        let buffer = &mut Buffer::with_lines(["a東京"]);
        Canvas { buffer, theme: &Theme::default() }.clear(Rect::new(2, 0, 3, 1));
        assert_eq!(*buffer, Buffer::with_lines(["a    "]));
    }

    #[test]
    fn narrow_columns_are_served_in_full() {
        assert_eq!(share([50, 4, 30], 44), [20, 4, 20]);
        assert_eq!(share([5, 4, 3], 44), [5, 4, 3]);
    }
}
