//! Draws the origins: the tree, and under it all that the selected row had no room for.

use ratatui::layout::{Constraint, Margin, Rect};

use super::OriginsPane;
use crate::planner::origins::Origin;
use crate::report::origins::{self, Layout};
use crate::report::{Line, Mask, Role, hcl};
use crate::tui::keys::Command;
use crate::tui::widgets::canvas::{Canvas, below, cells, clip, clip_middle, hanging, row, wrap};
use crate::tui::widgets::screens::key_hints;

const WIDEST: u16 = 160;
/// Rows under the tree, the rule included, on a screen that has room for them.
const DETAIL: u16 = 7;
/// From this width on, a path keeps more of its folders.
const WIDE: usize = 130;

impl OriginsPane {
    /// It hangs from the top of `body`, so that unfolding moves no row above the cursor.
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, body: Rect) {
        let has_detail = body.height >= 2 * DETAIL + 2 && !self.rows.is_empty();
        let detail = if has_detail { DETAIL } else { 0 };
        let height = cells(self.rows.len().max(1) + 2).saturating_add(detail).min(body.height);
        // A sliver of the view at each side would look like a broken frame.
        let width = if body.width > WIDEST + 6 { WIDEST } else { body.width };
        self.area = Rect { height, ..body }.centered_horizontally(Constraint::Length(width));
        canvas.clear(self.area);
        let inner = canvas.pane(self.area, &self.title(usize::from(width.saturating_sub(4))), true);
        canvas.caption(self.area, &self.caption());
        let tree = Rect { height: inner.height.saturating_sub(detail), ..inner };
        let text = tree.inner(Margin::new(1, 0));
        let Some(answer) = self.answer() else {
            canvas.line(text, &Line::of(Role::Muted, "Following…"));
            return;
        };
        if let Err(why) = &answer.origins {
            canvas.line(text, &Line::of(Role::Warning, why));
            return;
        }
        let shown = answer.shown.clone();
        let window = self.cursor.window(tree, self.rows.len());
        let (Some(origins), mask) = (self.origins(), &shown.mask) else { return };
        let width = usize::from(text.width);
        let folders = if width >= WIDE { 2 } else { 1 };
        let layout = Layout::new(origins, &self.rows[window.clone()], mask, width, folders);
        canvas.scrollbar(tree, window.start, self.rows.len());
        for (place, index) in tree.rows().zip(window) {
            canvas.line(place.inner(Margin::new(1, 0)), &layout.line(&self.rows[index]));
            if index == self.cursor.index {
                canvas.highlight(place, true);
            }
        }
        if let Some(origin) = self.selected() {
            let area = below(inner, tree.height).inner(Margin::new(1, 0));
            canvas.line(row(area, 0), &Line::of(Role::Muted, "─".repeat(width)));
            canvas.lines(below(area, 1), &details(origin, mask, width));
        }
    }

    /// The value is kept whole if it is short, and the address loses its middle.
    fn title(&self, room: usize) -> Line {
        let lead = Line::of(Role::Accent, "Origins  ");
        let Some((answer, origins)) = self.answer().zip(self.origins()) else { return lead };
        let (root, mask, room) =
            (origins.root(), &answer.shown.mask, room.saturating_sub(lead.width()));
        let name = Line::of(Role::Heading, &root.hop.name);
        let is_whole_object = root.source == crate::planner::origins::Source::Object;
        let value = match &root.value {
            Some(value) if !is_whole_object => {
                let width = room.saturating_sub(name.width() + 3).max(room / 3);
                Line::of(Role::Muted, " = ").followed_by(mask.value(value, width))
            }
            _ => Line::default(),
        };
        lead.followed_by(clip_middle(&name, room.saturating_sub(value.width()))).followed_by(value)
    }

    fn caption(&self) -> Line {
        let keys = [
            (Command::Open, "follows"),
            (Command::Right, "unfolds"),
            (Command::Edit, "edits"),
            (Command::Console, "console"),
            (Command::Back, "closes"),
        ];
        let back = Line::of(Role::Accent, "bksp").with(Role::Muted, " back");
        Line::joined(
            [key_hints(&keys), if self.trail.is_empty() { Line::default() } else { back }],
            " · ",
        )
    }
}

/// The value, each name that it is copied through, and its expression. Each gets two lines at most.
fn details(origin: &Origin, mask: &Mask, width: usize) -> Vec<Line> {
    let hops = origin.hops().filter_map(|hop| {
        let place = Line::of(Role::Muted, format!(" {}", hop.place.as_ref()?));
        Some(Line::of(Role::Plain, &hop.name).followed_by(place))
    });
    let way = if origin.copies.is_empty() {
        origins::place(origin, usize::MAX)
    } else {
        Line::joined(hops, " ← ")
    };
    let source =
        origin.expression.as_ref().filter(|_| !origin.is_secret).map(|it| hcl::inline(it, mask));
    let parts = [
        ("value  ", origin.value.as_ref().map(|it| mask.value(it, 2 * width)).unwrap_or_default()),
        ("is     ", source.unwrap_or_else(|| origins::how(origin, mask))),
        ("at     ", way),
    ];
    let parts = parts.into_iter().filter(|it| !it.1.is_empty());
    let lines = parts.flat_map(|(label, text)| {
        let (lead, room) = (Line::of(Role::Muted, label), width.saturating_sub(label.len()));
        let mut lines = hanging(&lead, &text, width);
        if wrap(&text, room).len() > 2 {
            lines.truncate(2);
            lines[1] = clip(&lines[1], width.saturating_sub(2)).with(Role::Muted, " …");
        }
        lines
    });
    lines.collect()
}
