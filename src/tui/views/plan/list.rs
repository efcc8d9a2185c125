//! Draws the tree.

use ratatui::layout::Rect;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::action_filter::ActionFilter;
use super::marks::ReviewMarks;
use super::tree::Tree;
use crate::planner::plan::{Action, Instance, InstanceKind, Outcome};
use crate::report::{Line, Role, words};
use crate::tui::explanation::ExplanationTask;
use crate::tui::keys::{Command, Scope, key_of};
use crate::tui::outline::{Item, Node, Priority};
use crate::tui::theme::Ui;
use crate::tui::view::DisplayedPlan;
use crate::tui::widgets::canvas::{Canvas, below, cells, clip_middle, fit, row};
use crate::tui::widgets::screens;

const FLAG_TITLES: &str = " refresh changes ";
/// The narrowest pane that has room for the flags.
const FLAGS_FROM: u16 = 48;

pub struct List<'a> {
    pub shown: &'a DisplayedPlan,
    pub tree: &'a mut Tree,
    pub marks: &'a ReviewMarks,
    pub hidden: &'a ExplanationTask,
    pub focused: bool,
}

impl List<'_> {
    /// The height that it needs to show every row, border included.
    pub fn height(&self) -> u16 {
        cells(self.tree.rows.len().max(4) + self.no_changes_banner().len() + 3)
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let title =
            Line::of(Role::Heading, "Instances  ").followed_by(self.shown.outline.counts.line());
        let inner = canvas.pane(area, &title, self.focused);
        self.draw_captions(canvas, area);
        let banner = if inner.height > 5 { self.no_changes_banner() } else { Vec::new() };
        canvas.lines(inner, &banner);
        let inner = below(inner, cells(banner.len()));
        self.draw_heading(canvas, row(inner, 0));
        let inner = below(inner, 1);
        let window = self.tree.cursor.window(inner, self.tree.rows.len());
        canvas.scrollbar(inner, window.start, self.tree.rows.len());
        for (area, place) in inner.rows().zip(window) {
            self.draw_row(canvas, area, self.tree.rows[place], place == self.tree.cursor.index);
        }
        if self.tree.rows.is_empty() {
            let advice = "No address, action or badge fits the filter.";
            screens::empty_state(
                canvas,
                inner,
                "Nothing matches",
                advice,
                &[(Command::Back, "clears it")],
            );
        }
    }

    /// What a plan without changes says above its tree.
    fn no_changes_banner(&self) -> Vec<Line> {
        if self.shown.summary.clean.is_some() && self.shown.awaits_reads() {
            let more = Line::of(Role::Muted, "An object that is still unread may have drifted.");
            return vec![Line::of(Role::Warning, " … Nothing to change so far."), more.indented(3)];
        }
        let Some(verdict) = self.shown.clean() else { return Vec::new() };
        let why = |purpose| {
            let key = key_of(Command::Show(Scope::Why));
            Line::of(Role::Muted, "Press ")
                .with(Role::Accent, key)
                .with(Role::Muted, format!(" to {purpose}."))
        };
        let next = match (self.hidden.progress(), self.hidden.result()) {
            (Some(_), _) => Line::of(Role::Muted, "Looking for hidden differences…"),
            (None, None) => why("look for what it hides"),
            (None, Some(it)) if it.explanation.findings.is_empty() => {
                Line::of(Role::Muted, "No hidden difference found. ")
                    .followed_by(why("look further"))
            }
            (None, Some(it)) => {
                it.summary.clone().with(Role::Muted, ". ").followed_by(why("see why"))
            }
        };
        vec![Line::of(Role::Create, " ✓ ").followed_by(verdict.clone()), next.indented(3)]
    }

    fn draw_captions(&self, canvas: &mut Canvas<'_>, area: Rect) {
        match self.marks.progress() {
            (_, 0) => {}
            (done, all) if done == all => {
                canvas.caption(area, &Line::of(Role::Create, format!("✓ {done} of {all} reviewed")))
            }
            (done, all) => {
                canvas.caption(area, &Line::of(Role::Muted, format!("{done} of {all} reviewed")))
            }
        }
        if self.tree.is_filtered() {
            let leaves =
                self.shown.outline.nodes.iter().enumerate().filter(|(_, it)| !it.is_group());
            let found = leaves.clone().filter(|(index, _)| self.tree.is_admitted(*index)).count();
            canvas.caption_right(
                area,
                &Line::of(Role::Accent, format!("{found} of {} match", leaves.count())),
            );
        }
    }

    /// The count of what is destroyed stays here however the tree is scrolled, folded or filtered.
    fn draw_heading(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let space = Line::of(Role::Plain, " ");
        let mut rest = match area.width {
            FLAGS_FROM.. => canvas.line_right(area, &Line::of(Role::Muted, FLAG_TITLES)),
            _ => area,
        };
        let counts = &self.shown.outline.counts;
        if let count @ 1.. = counts.delete + counts.replace {
            rest = canvas.line(rest, &space);
            rest = canvas.label(rest, &format!(" DESTROYS {count} "), Ui::Alert);
        }
        if self.tree.action_filter != ActionFilter::Everything {
            rest = canvas.line(rest, &space);
            canvas.label(rest, &format!(" only {} ", self.tree.action_filter.name()), Ui::Mode);
        }
    }

    fn draw_row(&self, canvas: &mut Canvas<'_>, area: Rect, index: usize, is_current: bool) {
        let node = &self.shown.outline.nodes[index];
        let is_done = self.marks.is_done(node.subtree.clone());
        let (sign_role, sign) = match node.item {
            Item::Group | Item::Rest => {
                (Role::Muted, if self.tree.is_open(index) { "▾" } else { "▸" })
            }
            _ => (words::action_role(node.action), words::glyph(node.action)),
        };
        let lead = Line::of(Role::Accent, if is_current { "▶" } else { " " })
            .with(Role::Create, if is_done { "✓" } else { " " })
            .with(Role::Plain, "  ".repeat(node.depth.min(usize::from(area.width / 6))))
            .with(sign_role, format!("{sign} "));
        let rest = canvas.line(area, &lead);
        let rest = match (node.item, area.width) {
            (Item::Group | Item::Rest, _) => {
                let counts = Line::of(Role::Plain, " ").followed_by(group_summary(node));
                canvas.line_right(rest, &counts.with(Role::Plain, " "))
            }
            (Item::Instance(place), FLAGS_FROM..) => canvas
                .line_right(rest, &flag_columns(self.shown, &self.shown.plan.instances[place])),
            _ => Rect { width: rest.width.saturating_sub(1), ..rest },
        };
        let badge = screens::badge_room(&node.badges);
        let room = usize::from(rest.width);
        let label = Line::of(label_role(node, is_done), &node.label);
        let label = clip_middle(&label, room.saturating_sub(badge).max(room / 2));
        let after = canvas.line(rest, &label);
        let notes = self.notes(node, usize::from(after.width.saturating_sub(2)));
        if after.width > 4 {
            canvas.line(after, &Line::of(Role::Plain, "  ").followed_by(notes));
        }
        if is_current {
            canvas.highlight(area, self.focused);
        }
        self.mark_matches(canvas, rest, &label.to_string());
    }

    /// The text after a row's label: as many badges as fit, then a remark if that fits too.
    fn notes(&self, node: &Node, room: usize) -> Line {
        let Item::Instance(place) = node.item else { return node.note.clone() };
        let badges = screens::badges(&node.badges, room);
        let instance = &self.shown.plan.instances[place];
        let remark = match (
            instance.kind,
            instance.outcome,
            [&instance.previous, &instance.prior, &instance.planned],
        ) {
            (InstanceKind::Orphan(why), ..) => why.to_string(),
            (_, Outcome::Done, [None, None, None]) => "not in the state".to_owned(),
            _ => return badges,
        };
        let explained = Line::joined([badges.clone(), Line::of(Role::Muted, remark)], " · ");
        if explained.width() <= room { explained } else { badges }
    }

    fn mark_matches(&self, canvas: &mut Canvas<'_>, area: Rect, label: &str) {
        let Some(filter) = &self.tree.filter else { return };
        let (found, mut x) = (filter.positions(label), area.x);
        for (position, letter) in (0..).zip(label.graphemes(true)) {
            let width = cells(letter.width());
            if found.contains(&position) {
                canvas.paint(Rect { x, width, ..area }.intersection(area), Ui::Match);
            }
            x = x.saturating_add(width);
        }
    }
}

fn label_role(node: &Node, is_done: bool) -> Role {
    if is_done {
        return Role::Muted;
    }
    match (node.item, node.priority) {
        (_, Priority::Quiet) => Role::Muted,
        (Item::Group, _) => Role::Heading,
        (Item::Instance(_), _) if node.action.destroys() => words::action_role(node.action),
        _ => Role::Plain,
    }
}

fn group_summary(node: &Node) -> Line {
    let counts = &node.counts;
    let actions = counts.actions();
    if counts.failed > 0 {
        Line::of(Role::Error, format!("{} not planned ", counts.failed)).followed_by(actions)
    } else if actions.width() > 0 {
        actions
    } else if counts.drifted > 0 {
        Line::of(Role::Drift, format!("{} drifted", counts.drifted))
    } else if counts.unchanged > 0 {
        Line::of(words::action_role(Action::NoOp), format!("{} unchanged", counts.unchanged))
    } else {
        Line::default()
    }
}

fn flag_columns(shown: &DisplayedPlan, instance: &Instance) -> Line {
    let flags = instance.flags;
    let column = |skipped| match skipped {
        Some(true) => Line::of(Role::Warning, "skipped "),
        Some(false) => Line::of(Role::Muted, "   on   "),
        None => Line::of(Role::Muted, "   ·    "),
    };
    let refresh = if shown.is_unread(instance) {
        Line::of(Role::Warning, " unread ")
    } else {
        column(flags.map(|it| it.skip_refresh))
    };
    let both = refresh.followed_by(column(flags.map(|it| it.skip_plan_changes)));
    fit(&Line::of(Role::Plain, " ").followed_by(both), FLAG_TITLES.len())
}
