//! Two plans, made ready to be seen side by side.

use std::sync::Arc;

use crate::base::source::Span;
use crate::planner::plan::{Outcome, Plan};
use crate::report::compare::{Comparison, Row, RowAddress, SideName};
use crate::report::words::Badge;
use crate::report::{Line, Mask, Role, diagnostics};
use crate::tui::selection::Selection;
use crate::tui::view::DisplayedPlan;
use crate::tui::widgets::screens;

pub struct Pair {
    sides: [Arc<DisplayedPlan>; 2],
    /// Built from both plans, so that what is secret in one is hidden in the other too.
    pub mask: Mask,
    /// With the differences first, and among them the orphans.
    pub comparison: Comparison,
    /// The rows that come first. Those after them, up to `differences + uncompared`, were not planned on one side.
    pub differences: usize,
    pub uncompared: usize,
    /// The address of each row.
    pub addresses: Vec<String>,
    /// The width that each column needs to show everything: the address with its badges, then each side.
    pub natural: [usize; 3],
    /// Each side's errors in full, under its mode's name.
    pub problems: Vec<Line>,
}

impl Pair {
    /// Where a cell's summary starts.
    pub const STATUS_CELLS: usize = 11;

    pub fn of(sides: [Arc<DisplayedPlan>; 2]) -> Self {
        let plans = sides.each_ref().map(|it| &it.plan);
        let mask = Mask::of(plans);
        let mut comparison = Comparison::of(plans, &mask);
        let errored = plans.map(Plan::errored);
        let is_uncompared = |row: &Row| {
            !row.same
                && [0, 1]
                    .into_iter()
                    .any(|side| errored[side] && !has_reached(plans[side], &row.subject))
        };
        comparison.rows.sort_by_cached_key(|row| {
            (row.same, is_uncompared(row), !row.badges.contains(&Badge::Orphan))
        });
        let uncompared = comparison.rows.iter().filter(|it| is_uncompared(it)).count();
        let mut natural = [0; 3];
        for row in &comparison.rows {
            let badges = screens::badges(&row.badges, usize::MAX).width() + 1;
            natural[0] = natural[0].max(row.label.width() + 1 + badges);
            for (widest, cell) in natural[1..].iter_mut().zip(&row.cells) {
                *widest = (*widest).max(Self::STATUS_CELLS + cell.summary.width());
            }
        }
        let errors = comparison.sides.each_ref().map(|it| diagnostics::all(&it.errors, &mask));
        let failed = comparison.sides.iter().zip(&errors).filter(|(_, lines)| !lines.is_empty());
        let problems = failed.flat_map(|(side, lines)| {
            let heading = match &side.name {
                SideName::Mode(mode) => Line::of(Role::Heading, format!("In {mode} mode")),
                SideName::Base(name) => Line::of(Role::Heading, format!("In the base, {name}")),
            };
            [heading].into_iter().chain(lines.iter().cloned()).chain([Line::default()])
        });
        Self {
            problems: problems.collect(),
            addresses: comparison
                .rows
                .iter()
                .map(|it| Selection::from(&it.subject).to_string())
                .collect(),
            differences: comparison.differences() - uncompared,
            uncompared,
            sides,
            mask,
            comparison,
            natural,
        }
    }

    pub fn key(&self) -> [u64; 2] {
        self.sides.each_ref().map(|it| it.id)
    }

    pub fn plans(&self) -> [&Plan; 2] {
        self.sides.each_ref().map(|it| &it.plan)
    }

    pub fn names(&self) -> [SideName; 2] {
        self.plans().map(SideName::of)
    }

    pub fn place(&self, row: usize) -> Option<Span> {
        self.plans().into_iter().find_map(|plan| match &self.comparison.rows[row].subject {
            RowAddress::Object(address) => plan.instance(address)?.span.clone(),
            RowAddress::Output(name) => {
                plan.outputs.iter().find(|it| it.name == *name)?.span.clone()
            }
        })
    }
}

/// Whether a plan that failed came to a result for this, be that its own error.
fn has_reached(plan: &Plan, subject: &RowAddress) -> bool {
    match subject {
        RowAddress::Object(address) => {
            plan.instance(address).is_some_and(|it| it.outcome != Outcome::Blocked)
        }
        RowAddress::Output(name) => plan.outputs.iter().any(|it| it.name == *name),
    }
}
