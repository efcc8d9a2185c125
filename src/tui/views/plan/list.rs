//! Draws the list's pane: its title, heading and captions around the rows.

use std::collections::HashSet;

use ratatui::layout::Rect;

use super::action_filter::ActionFilter;
use super::listing::Listing;
use super::marks::ReviewMarks;
use super::rows::{FLAGS_FROM, Rows, flag_titles};
use super::tree::Tree;
use crate::planner::plan::Action;
use crate::report::words::plural;
use crate::report::{Line, Role};
use crate::tui::explanation::ExplanationTask;
use crate::tui::keys::{Command, Scope, key_of};
use crate::tui::theme::Ui;
use crate::tui::widgets::canvas::{Canvas, below, cells, row};
use crate::tui::widgets::screens::{self, key_hints};

pub struct List<'a> {
    pub listing: &'a Listing,
    pub tree: &'a mut Tree,
    pub marks: &'a ReviewMarks,
    pub hidden: &'a ExplanationTask,
    pub focused: bool,
}

impl List<'_> {
    /// The height that it needs to show every row, border included.
    pub fn height(&self) -> u16 {
        cells(self.tree.rows.len().max(4) + self.banner().len() + 3)
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let inner = canvas.pane(area, &self.title(), self.focused);
        self.draw_captions(canvas, area);
        let banner = if inner.height > 5 { self.banner() } else { Vec::new() };
        canvas.lines(inner, &banner);
        let inner = below(inner, cells(banner.len()));
        self.draw_heading(canvas, row(inner, 0));
        let inner = below(inner, 1);
        let window = self.tree.cursor.window(inner, self.tree.rows.len());
        canvas.scrollbar(inner, window.start, self.tree.rows.len());
        let Self { listing, marks, focused, .. } = *self;
        Rows { listing, tree: self.tree, marks, focused }.draw(canvas, inner, window);
        if self.tree.rows.is_empty() {
            let (heading, advice) = match (self.tree.action_filter, self.tree.query.trim()) {
                (ActionFilter::Unreviewed, "") => ("Nothing is left", "Every change is reviewed."),
                _ => ("Nothing matches", "No address, attribute or value fits the filter."),
            };
            screens::empty_state(canvas, inner, heading, advice, &[(Command::Back, "clears it")]);
        }
    }

    fn title(&self) -> Line {
        if let Some(causes) = &self.listing.causes {
            return Line::of(Role::Heading, "By cause  ").followed_by(causes.title.clone());
        }
        let shown = &self.listing.shown;
        let outputs = match shown.plan.outputs.iter().filter(|it| it.action != Action::NoOp).count()
        {
            0 => Line::default(),
            count => Line::of(Role::Plain, plural(count, "output")),
        };
        Line::of(Role::Heading, "Instances  ")
            .followed_by(Line::joined([shown.outline.counts.line(), outputs], " · "))
            .with(Role::Warning, if shown.awaits_reads() { " so far" } else { "" })
    }

    /// What stands above the rows.
    fn banner(&self) -> Vec<Line> {
        let mut lines = self.no_changes_banner();
        if self.listing.causes.is_some() {
            let caveats = self.listing.shown.risks.caveats().into_iter();
            lines.extend(caveats.map(|it| Line::of(Role::Warning, it).indented(2)));
        }
        lines
    }

    /// What a plan without changes says above its tree.
    fn no_changes_banner(&self) -> Vec<Line> {
        let shown = &self.listing.shown;
        if shown.summary.clean.is_some() && shown.awaits_reads() {
            let more = Line::of(Role::Muted, "An object that is still unread may have drifted.");
            return vec![Line::of(Role::Warning, " … Nothing to change so far."), more.indented(3)];
        }
        let Some(verdict) = shown.clean() else { return Vec::new() };
        let why = |purpose| {
            let key = key_of(Command::Show(Scope::Why));
            Line::of(Role::Muted, "Press ")
                .with(Role::Accent, key)
                .with(Role::Muted, format!(" to {purpose}."))
        };
        let next = match (self.hidden.progress(), self.hidden.result()) {
            (Some(_), _) => Line::of(Role::Muted, "Looking for hidden differences…"),
            (None, None) => why("look for what it hides"),
            (None, Some(it))
                if it.explanation.findings.is_empty() && !it.explanation.is_partial =>
            {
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
        let caption = if self.tree.is_filtered() {
            // By cause, one object may have several rows.
            let nodes = self.listing.outline().nodes.iter().enumerate();
            let found = nodes.filter(|(index, it)| !it.is_group() && self.tree.is_admitted(*index));
            let found: HashSet<_> = found.map(|(_, it)| it.item).collect();
            let plan = &self.listing.shown.plan;
            Line::of(
                Role::Accent,
                format!("{} of {} match", found.len(), plan.instances.len() + plan.outputs.len()),
            )
        } else {
            match self.listing.causes {
                Some(_) => key_hints(&[(Command::ToggleCauses, "shows the tree")]),
                None if self.marks.progress().1 > 1 => {
                    key_hints(&[(Command::ToggleCauses, "groups by cause")])
                }
                None => Line::default(),
            }
        };
        canvas.caption_right(area, &caption);
    }

    /// The counts of risks and of what is destroyed stay here however the list is scrolled, folded or filtered.
    fn draw_heading(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let shown = &self.listing.shown;
        let (counts, is_tree) = (&shown.outline.counts, self.listing.causes.is_none());
        let mut labels = Vec::new();
        if let count @ 1.. = counts.delete + counts.replace {
            labels.push((format!(" DESTROYS {count} "), Ui::Alert));
        }
        if let count @ 1.. = shown.risks.risks.len()
            && is_tree
        {
            labels.push((format!(" RISKS {count} "), Ui::Alert));
        }
        if self.tree.action_filter != ActionFilter::Everything {
            labels.push((format!(" only {} ", self.tree.action_filter.name()), Ui::Mode));
        }
        let mut rest = area;
        for (text, part) in labels {
            rest = canvas.line(rest, &Line::of(Role::Plain, " "));
            rest = canvas.label(rest, &text, part);
        }
        if is_tree && area.width >= FLAGS_FROM {
            canvas.line_right(rest, &flag_titles(rest.width.into()));
        }
    }
}
