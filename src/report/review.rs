//! What `review` prints: risks, then what is destroyed, then the other changes by whose they are.

mod json;
mod markdown;
mod row;
mod text;

pub(super) use self::json::document;
pub use self::json::json;
pub use self::markdown::markdown;
pub(super) use self::row::common;
pub use self::row::{Row, RowRisk};
pub use self::text::{lines, text};

use super::text::changes;
use super::words::{self, Badge, plural};
use super::{Line, Mask, Role, context, diagnostics};
use crate::planner::moved;
use crate::planner::plan::{Action, Plan};
use crate::planner::review::{Base, Review, Since};
use crate::planner::risk::Assessment;

/// A review in masked lines, which text and Markdown only lay out. It holds no plan, so several can be joined.
#[derive(Clone, Debug, Default)]
pub struct Sheet {
    /// Names the workspace and the base.
    pub title: Line,
    /// The backend, the state's serial, and each provider's account and region.
    pub context: Line,
    /// The verdict and the counts. They are in our own words alone, so Markdown sets them as prose.
    pub summary: Vec<Line>,
    /// How each root fares, if there are several.
    pub roots: Vec<Line>,
    pub rows: Vec<Row>,
    /// What the base would change and the branch doesn't.
    pub dropped: Vec<Row>,
    /// A diff of the root outputs.
    pub outputs: Vec<Line>,
    pub notes: Vec<Line>,
    pub diagnostics: Vec<Line>,
}

/// Rows under one heading.
struct Section<'a> {
    title: Line,
    rows: Vec<&'a Row>,
    /// Whether each row must say whose change it is, since the heading doesn't.
    labels_rows: bool,
}

impl Sheet {
    /// `name` says which workspace it is. The mask must know the base's plan too.
    pub fn of(
        name: Line,
        plan: &Plan,
        review: &Review,
        assessment: &Assessment,
        base: Option<&Base>,
        mask: &Mask,
    ) -> Self {
        let dropped = base.into_iter().flat_map(|base| {
            review.dropped.iter().map(|it| Row { since: None, ..Row::of(it, &base.plan, mask) })
        });
        let mut notes: Vec<Line> =
            notes(plan, assessment, base).into_iter().map(|it| Line::of(Role::Plain, it)).collect();
        notes.extend(changes::failures(plan));
        Self {
            title: Line::joined([name, base.map(base_name).unwrap_or_default()], " · "),
            context: Line::joined(context::state_and_accounts(plan), " · "),
            summary: summary(plan, review, base),
            roots: Vec::new(),
            rows: review.groups.iter().map(|it| Row::of(it, plan, mask)).collect(),
            dropped: dropped.collect(),
            outputs: changes::outputs(plan, mask, row::WIDTH).diff,
            notes,
            diagnostics: diagnostics::all(&plan.diagnostics, mask),
        }
    }

    /// Each row is in the first section that fits it. Empty sections are left out.
    fn sections(&self) -> Vec<Section<'_>> {
        let (risky, rest): (Vec<_>, Vec<_>) = self.rows.iter().partition(|it| !it.risks.is_empty());
        let (destroying, rest): (Vec<_>, Vec<_>) = rest.into_iter().partition(|it| it.destroys());
        let risks = risky.iter().map(|it| it.risks.len() * it.roots.len().max(1)).sum();
        let mixed = |role, title: &str, rows| Section {
            title: Line::of(role, title),
            rows,
            labels_rows: true,
        };
        let mut sections = vec![
            mixed(Role::Error, &plural(risks, "risk"), risky),
            mixed(Role::Replace, "Deleted or replaced", destroying),
        ];
        let is_first = sections.iter().all(|it| it.rows.is_empty());
        for (since, title) in [
            (None, if is_first { "Changes" } else { "Other changes" }),
            (Some(Since::Branch), "This branch"),
            (Some(Since::Unattributed), "Could not be attributed"),
            (Some(Since::Pending), "Pending: the base would do this too"),
            (Some(Since::Drift), "Drift: changed outside Terraform, and put back"),
        ] {
            let rows = rest.iter().copied().filter(|it| it.since == since).collect();
            sections.push(Section {
                labels_rows: since.is_none(),
                ..mixed(Role::Heading, title, rows)
            });
        }
        let title = "The base would do this, and the branch doesn't";
        sections.push(mixed(Role::Warning, title, self.dropped.iter().collect()));
        sections.retain(|it| !it.rows.is_empty());
        sections
    }
}

/// `base main (1a2b3c4)`
pub fn base_name(base: &Base) -> Line {
    let commit = base.commit.as_ref().filter(|it| !base.name.starts_with(*it));
    Line::of(Role::Muted, "base ")
        .with(Role::Plain, &base.name)
        .with(Role::Muted, commit.map(|it| format!(" ({it})")).unwrap_or_default())
}

/// `this branch 92 · pending 1 · drift 3`: the objects that have a change with each label.
pub fn counts(review: &Review) -> Line {
    let all = [Since::Branch, Since::Unattributed, Since::Pending, Since::Drift];
    let counts = all.map(|since| (since, review.count(since)));
    let shown = counts.into_iter().filter(|(since, count)| *count > 0 || *since == Since::Branch);
    Line::joined(
        shown.map(|(since, count)| label(since).with(Role::Plain, format!(" {count}"))),
        " · ",
    )
}

pub fn label(since: Since) -> Line {
    match since {
        Since::Branch => Line::of(Role::Accent, "this branch"),
        Since::Unattributed => Line::of(Role::Warning, "not attributed"),
        Since::Pending => Line::of(Role::Warning, "pending"),
        Since::Drift => Line::of(Role::Drift, "drift"),
    }
}

/// The sentence for a branch that is behind its base.
pub fn behind(base: &Base) -> Option<String> {
    (base.behind > 0).then(|| {
        let commits = plural(base.behind, "commit");
        format!("The branch is {commits} behind its base. Applying it undoes what came later, so merge or rebase first.")
    })
}

/// The gravest thing to know about the base, in a few words.
pub fn base_warning(base: &Base) -> Option<String> {
    if base.plan.errored() || !base.unfetched.is_empty() {
        return Some("The base could not be planned in full.".into());
    }
    (base.behind > 0)
        .then(|| format!("The branch is {} behind its base.", plural(base.behind, "commit")))
}

/// What limits the comparison with the base, and the versions that differ, a sentence each.
pub fn base_notes(base: &Base) -> Vec<String> {
    let versions =
        base.versions.iter().map(|it| format!("{}: {} → {}", it.subject, it.from, it.to));
    let mut notes: Vec<String> = versions.chain(base.notes.iter().cloned()).collect();
    if let Some(error) = base.plan.diagnostics.iter().find(|it| it.is_error()) {
        let error = diagnostics::headline(error);
        notes.push(format!(
            "The base's plan failed, so not every change can be attributed. {error}"
        ));
    }
    notes
}

fn summary(plan: &Plan, review: &Review, base: Option<&Base>) -> Vec<Line> {
    let mut lines = vec![words::verdict(plan)];
    if base.is_some() && !review.groups.is_empty() {
        lines.push(Line::of(Role::Muted, "Objects changed by: ").followed_by(counts(review)));
    }
    if let count @ 1.. = moved::likely(plan).len() {
        let objects = plural(count, "deleted object");
        let text =
            format!("{objects} may only be renamed: `planscope moved` tries the moved blocks.");
        lines.push(Line::of(Role::Accent, text));
    }
    lines.extend(base.and_then(behind).map(|it| Line::of(Role::Warning, it)));
    lines
}

fn notes(plan: &Plan, assessment: &Assessment, base: Option<&Base>) -> Vec<String> {
    let mut notes = base
        .filter(|_| plan.inputs.is_some() || !plan.errored())
        .map(base_notes)
        .unwrap_or_default();
    let left_drifted = plan.instances.iter().filter(|it| {
        it.action() == Action::NoOp
            && matches!(Badge::of_drift(it), Some(Badge::Drifted | Badge::Gone))
    });
    if let count @ 1.. = left_drifted.count() {
        let objects = plural(count, "object");
        notes.push(format!(
            "The refresh also changed {objects} that the plan leaves alone: see `planscope why`."
        ));
    }
    notes.extend(assessment.caveats());
    notes.extend_from_slice(&plan.notes);
    notes
}
