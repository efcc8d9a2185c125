//! Draws the list's rows.

use std::ops::Range;

use ratatui::layout::Rect;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::brief;
use super::cause_row::Columns;
use super::listing::Listing;
use super::marks::ReviewMarks;
use super::tree::Tree;
use crate::planner::plan::{Action, Instance, InstanceKind, Outcome};
use crate::report::{Line, Role, words};
use crate::tui::outline::{Item, Node, Priority};
use crate::tui::theme::Ui;
use crate::tui::view::DisplayedPlan;
use crate::tui::widgets::canvas::{Canvas, cells};
use crate::tui::widgets::{address, screens};

/// The narrowest pane that has room for the flags.
pub const FLAGS_FROM: u16 = 32;
/// The cursor, the mark, and a fold and an action with a space after each.
const CAUSE_LEAD: usize = 6;
/// A label is cut to leave this much for what changes, if it can keep as much itself.
const NOTE_CELLS: usize = 22;

pub struct Rows<'a> {
    pub listing: &'a Listing,
    pub tree: &'a Tree,
    pub marks: &'a ReviewMarks,
    pub focused: bool,
}

impl Rows<'_> {
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, window: Range<usize>) {
        let nodes = &self.listing.outline().nodes;
        let in_sight = self.tree.rows[window.clone()].iter().map(|&it| &nodes[it]);
        let causes = in_sight
            .filter(|it| it.depth == 0)
            .filter_map(|it| Some((it, self.listing.cause(it)?)));
        let columns = Columns::of(causes, usize::from(area.width).saturating_sub(CAUSE_LEAD + 1));
        for (area, place) in area.rows().zip(window) {
            let (index, is_current) = (self.tree.rows[place], place == self.tree.cursor.index);
            let node = &nodes[index];
            let is_done = self.marks.is_done(node.subtree.clone());
            let rest = canvas.line(area, &self.lead(index, is_current, is_done, area.width));
            let label = match self.listing.cause(node) {
                Some(cause) if node.depth == 0 => {
                    let line = columns.line(node, cause, label_role(node, is_done));
                    canvas.line(rest, &line);
                    line.0.first().map(|it| it.text().to_owned()).unwrap_or_default()
                }
                _ => self.draw_body(canvas, rest, node, is_done, area.width),
            };
            if is_current {
                canvas.highlight(area, self.focused);
            }
            self.mark_matches(canvas, rest, &label);
        }
    }

    fn lead(&self, index: usize, is_current: bool, is_done: bool, width: u16) -> Line {
        let node = &self.listing.outline().nodes[index];
        let mark = match node.priority {
            _ if is_done => Line::of(Role::Create, "✓"),
            Priority::Risky => Line::of(Role::Error, "!"),
            _ => Line::of(Role::Plain, " "),
        };
        let fold = Line::of(Role::Muted, if self.tree.is_open(index) { "▾ " } else { "▸ " });
        let action =
            Line::of(words::action_role(node.action), format!("{} ", words::glyph(node.action)));
        let signs = match (self.listing.causes.is_some(), node.is_group()) {
            (true, true) => fold.followed_by(action),
            (true, false) => action.indented(2),
            (false, true) => fold,
            (false, false) => action,
        };
        Line::of(Role::Accent, if is_current { "▶" } else { " " })
            .followed_by(mark)
            .followed_by(signs.indented(2 * node.depth.min(usize::from(width / 6))))
    }

    /// Draws all that follows the lead, and gives the label as it was drawn.
    fn draw_body(
        &self,
        canvas: &mut Canvas<'_>,
        area: Rect,
        node: &Node,
        is_done: bool,
        width: u16,
    ) -> String {
        let shown = &self.listing.shown;
        let instance = match node.item {
            Item::Instance(place) => Some(&shown.plan.instances[place]),
            Item::Group | Item::Rest | Item::Output(_) => None,
        };
        let right = match instance {
            Some(it) if width >= FLAGS_FROM && self.listing.causes.is_none() => flags(shown, it),
            None if node.is_group() => self.group_summary(node).indented(1).with(Role::Plain, " "),
            _ => Line::of(Role::Plain, " "),
        };
        let rest = canvas.line_right(area, &right);
        let brief = instance
            .map(|it| &**node.brief.get_or_init(|| brief::of(shown, it, &node.attributes).into()));
        let room = usize::from(rest.width);
        let changes = brief
            .map_or(0, |it| it.attributes.first().map_or(0, |it| it.width() + 3).min(NOTE_CELLS));
        let wanted = screens::badge_room(&node.badges) + changes;
        let label = address::cut(&node.label, room.saturating_sub(wanted).max(room / 2));
        let mut after = canvas.line(rest, &Line::of(label_role(node, is_done), &label));
        if after.width <= 4 {
            return label;
        }
        let room = usize::from(after.width - 2);
        let Some((instance, brief)) = instance.zip(brief) else {
            canvas.line(after, &node.note.clone().indented(2));
            return label;
        };
        let mut notes = Line::joined([screens::badges(&node.badges, room), node.note.clone()], " ");
        let left = |notes: &Line| {
            room.saturating_sub(if notes.is_empty() { 0 } else { notes.width() + 3 })
        };
        let more = match remark(instance) {
            Some(remark) if remark.width() <= left(&notes) => Line::of(Role::Muted, remark),
            None if left(&notes) >= 4 => brief::line(brief, left(&notes)),
            _ => Line::default(),
        };
        notes = Line::joined([notes, if is_done { more.tinted(Role::Muted) } else { more }], " · ");
        if brief.name.width() + 2 <= room.saturating_sub(notes.width()) {
            after = canvas.line_right(after, &brief.name);
        }
        canvas.line(after, &notes.indented(2));
        label
    }

    fn group_summary(&self, node: &Node) -> Line {
        let counts = &node.counts;
        let actions = counts.actions();
        if counts.failed > 0 {
            let failed = Line::of(Role::Error, format!("{} not planned ", counts.failed));
            return failed.followed_by(actions);
        }
        if actions.width() > 0 {
            return actions;
        }
        let unread = self.unread_in(node);
        if unread > 0 {
            Line::of(Role::Warning, format!("{unread} unread"))
        } else if counts.drifted > 0 {
            Line::of(Role::Drift, format!("{} drifted", counts.drifted))
        } else if counts.unchanged > 0 {
            Line::of(words::action_role(Action::NoOp), format!("{} unchanged", counts.unchanged))
        } else {
            Line::default()
        }
    }

    /// How many of the objects below this row are still to be read.
    fn unread_in(&self, node: &Node) -> usize {
        let shown = &self.listing.shown;
        if !shown.awaits_reads() {
            return 0;
        }
        let is_unread = |it: &&Node| match it.item {
            Item::Instance(place) => shown.is_unread(&shown.plan.instances[place]),
            Item::Group | Item::Rest | Item::Output(_) => false,
        };
        self.listing.outline().nodes[node.subtree.clone()].iter().filter(is_unread).count()
    }

    fn mark_matches(&self, canvas: &mut Canvas<'_>, area: Rect, label: &str) {
        let found: Vec<u32> = self.tree.filters.iter().flat_map(|it| it.positions(label)).collect();
        let mut x = area.x;
        for (position, letter) in (0..).zip(label.graphemes(true)) {
            let width = cells(letter.width());
            if found.contains(&position) {
                canvas.paint(Rect { x, width, ..area }.intersection(area), Ui::Match);
            }
            x = x.saturating_add(width);
        }
    }
}

fn remark(instance: &Instance) -> Option<String> {
    match (
        instance.kind,
        instance.outcome,
        [&instance.previous, &instance.prior, &instance.planned],
    ) {
        (InstanceKind::Orphan(why), ..) => Some(why.to_string()),
        (_, Outcome::Done, [None, None, None]) => Some("not in the state".to_owned()),
        _ => None,
    }
}

fn label_role(node: &Node, is_done: bool) -> Role {
    match (node.item, node.priority) {
        _ if is_done => Role::Muted,
        (_, Priority::Quiet) => Role::Muted,
        (Item::Instance(_) | Item::Group, _) if node.action.destroys() => {
            words::action_role(node.action)
        }
        (Item::Group, _) => Role::Heading,
        _ => Role::Plain,
    }
}

/// The heading of the two flags, after as much of their legend as fits.
pub fn flag_titles(width: usize) -> Line {
    let titles = Line::of(Role::Heading, "R C ");
    let names = Line::of(Role::Heading, "R")
        .with(Role::Muted, "efresh, ")
        .with(Role::Heading, "C")
        .with(Role::Muted, "hanges");
    let signs =
        Line::of(Role::Muted, "● on ").with(Role::Warning, "○").with(Role::Muted, " skipped");
    let legends = [Line::joined([names.clone(), signs], ": "), names];
    let forms = legends.map(|it| it.with(Role::Plain, "  ").followed_by(titles.clone()));
    forms.into_iter().find(|it| it.width() < width).unwrap_or(titles)
}

/// Whether the instance was refreshed, and whether its changes were planned.
fn flags(shown: &DisplayedPlan, instance: &Instance) -> Line {
    let cell = |skipped| match skipped {
        Some(true) => Line::of(Role::Warning, "○ "),
        Some(false) => Line::of(Role::Muted, "● "),
        None => Line::of(Role::Muted, "· "),
    };
    let refresh = if shown.is_unread(instance) {
        Line::of(Role::Warning, "unread ")
    } else {
        cell(instance.flags.map(|it| it.skip_refresh))
    };
    refresh.indented(2).followed_by(cell(instance.flags.map(|it| it.skip_plan_changes)))
}
