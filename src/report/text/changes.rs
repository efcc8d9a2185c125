//! What there is to say about a plan, for text and Markdown to lay out.

use super::rows;
use crate::planner::plan::{Action, CheckStatus, Instance, Outcome, OutputChange, Plan};
use crate::report::diff::{Differ, Difference, Leaf};
use crate::report::words::{self, Badge};
use crate::report::{Line, Mask, Role, detail};

/// The most addresses that a summary list names.
const LISTED: usize = 20;

pub struct Section<'a> {
    pub title: &'static str,
    /// Made as they are printed, so that a large plan is never held as text.
    pub entries: Box<dyn Iterator<Item = Entry> + 'a>,
}

#[derive(Default)]
pub struct Entry {
    pub heading: Line,
    pub reasons: Vec<Line>,
    pub diff: Vec<Line>,
    pub destroys: bool,
}

impl Entry {
    pub fn lines(self) -> Vec<Line> {
        let indent = if self.heading.is_empty() { 0 } else { 4 };
        let body = self.reasons.into_iter().chain(self.diff).map(|line| line.indented(indent));
        Some(self.heading).filter(|it| !it.is_empty()).into_iter().chain(body).collect()
    }
}

/// The drift, changes and outputs of a plan. A change wider than `width` takes two lines: see [`rows::lines`].
pub fn sections<'a>(plan: &'a Plan, mask: &'a Mask, width: usize) -> [Section<'a>; 3] {
    let drifted = plan.instances.iter().filter(|it| is_listed_as_drift(it, plan));
    let changed = plan.instances.iter().filter(|it| is_listed(it));
    let outputs = Some(outputs(plan, mask, width)).filter(|it| !it.diff.is_empty());
    [
        Section {
            title: "Drift found by the refresh",
            entries: Box::new(drifted.map(move |it| drift(it, mask, width))),
        },
        Section {
            title: "Planned changes",
            entries: Box::new(changed.map(move |it| change(it, mask, width))),
        },
        Section { title: "Outputs", entries: Box::new(outputs.into_iter()) },
    ]
}

pub fn is_listed_as_drift(it: &Instance, plan: &Plan) -> bool {
    matches!(Badge::of_drift(it), Some(Badge::Drifted | Badge::Gone))
        || plan.options.mode.flags().skip_plan_changes && it.moved_from.is_some()
}

pub fn is_listed(it: &Instance) -> bool {
    it.change.is_some()
        && (it.action() != Action::NoOp || it.moved_from.is_some() || it.import.is_some())
}

fn heading(sign: Line, instance: &Instance, what: Line, badges: &[Badge]) -> Line {
    let address = sign
        .with(Role::Plain, " ")
        .followed_by(Line::of(Role::Heading, instance.address.to_string()));
    let place =
        Line::of(Role::Muted, instance.span.as_ref().map(ToString::to_string).unwrap_or_default());
    Line::joined([address, what, words::badge_line(badges), place], "  ")
}

pub fn change(instance: &Instance, mask: &Mask, width: usize) -> Entry {
    let action = instance.action();
    let role = words::action_role(action);
    let Instance { prior, planned, .. } = instance;
    let before = if instance.is_managed() { prior.as_ref() } else { None };
    let after = if action == Action::Delete { None } else { planned.as_ref() };
    let mut diff = Vec::new();
    if !matches!(action, Action::NoOp | Action::Forget) {
        let versions = [before, before, after];
        let differ = detail::differ(instance, mask);
        diff = rows::of_object(differ.object(versions), width);
        let unchanged = differ.unchanged_attributes(versions);
        if unchanged > 0 {
            let count = words::plural(unchanged, "unchanged attribute");
            diff.push(Line::of(Role::Muted, format!("  ({count})")));
        }
    }
    let (sign, what) =
        (Line::of(role, words::glyph(action)), Line::of(role, words::action_name(action)));
    let mut badges = words::badges(instance);
    badges.retain(|it| *it != Badge::Normalised);
    Entry {
        heading: heading(sign, instance, what, &badges),
        reasons: words::reasons(instance, mask),
        diff,
        destroys: action.destroys(),
    }
}

pub fn drift(instance: &Instance, mask: &Mask, width: usize) -> Entry {
    let Instance { previous, prior, .. } = instance;
    let (sign, mut diff) = (instance.drift().map_or(" ", words::glyph), Vec::new());
    if let (Some(previous), Some(prior)) = (previous, prior) {
        let leaves = Differ::new(mask).object([Some(previous), Some(previous), Some(prior)]);
        let (real, noise): (Vec<_>, Vec<_>) =
            leaves.into_iter().partition(|it| it.change == Difference::Real);
        diff = rows::lines(&real, width);
        let labels = Line::joined(
            noise.iter().take(LISTED).map(|it| it.full_label().tinted(Role::Muted)),
            ", ",
        );
        if !noise.is_empty() {
            diff.push(
                Line::of(Role::Muted, "  (noise in ")
                    .followed_by(labels)
                    .followed_by(more(noise.len()))
                    .with(Role::Muted, ")"),
            );
        }
    }
    // An object that also has a planned change gets its reasons there.
    let reasons = if is_listed(instance) { Vec::new() } else { words::reasons(instance, mask) };
    let heading =
        heading(Line::of(Role::Drift, sign), instance, Line::default(), &words::badges(instance));
    Entry { heading, reasons, diff, destroys: false }
}

pub fn outputs(plan: &Plan, mask: &Mask, width: usize) -> Entry {
    let leaves = |output: &OutputChange| {
        let versions = detail::output_versions(output);
        let leaves = Differ::new(mask).named(&output.name, versions);
        if !leaves.is_empty() {
            return leaves;
        }
        let note = Line::of(Role::Muted, "only its sensitivity or type changes");
        let whole = Differ { unchanged: true, ..Differ::new(mask) }.named(&output.name, versions);
        whole
            .into_iter()
            .map(|leaf| Leaf { action: output.action, note: note.clone(), ..leaf })
            .collect()
    };
    let changed = plan.outputs.iter().filter(|it| it.action != Action::NoOp);
    Entry {
        diff: rows::lines(&changed.flat_map(leaves).collect::<Vec<_>>(), width),
        ..Entry::default()
    }
}

/// What else a reader should know before the verdict.
pub fn remarks(plan: &Plan) -> Vec<Line> {
    let notes = plan.notes.iter().map(|note| Line::of(Role::Warning, note));
    let lead = "The refresh found only noise, such as null becoming {}";
    let noise = list(plan, Role::Muted, lead, |it| Badge::of_drift(it) == Some(Badge::Normalised));
    notes.chain(noise).chain(failures(plan)).collect()
}

/// The objects that were not planned, and the checks that failed.
pub fn failures(plan: &Plan) -> Vec<Line> {
    let mut lines = list(plan, Role::Error, "Failed", |it| it.outcome == Outcome::Failed);
    let lead = "Not planned, because something that they depend on failed";
    lines.extend(list(plan, Role::Error, lead, |it| it.outcome == Outcome::Blocked));
    let failed = plan.checks.iter().filter(|it| it.status == CheckStatus::Fail);
    lines.extend(failed.map(|it| Line::of(Role::Warning, format!("Check failed: {}", it.address))));
    lines
}

/// The first addresses that pass the test, under a lead that counts them all.
fn list(plan: &Plan, role: Role, lead: &str, test: impl Fn(&Instance) -> bool) -> Vec<Line> {
    let found: Vec<_> = plan.instances.iter().filter(|it| test(it)).collect();
    if found.is_empty() {
        return Vec::new();
    }
    let named = found.iter().take(LISTED);
    let mut lines = vec![Line::of(role, format!("{lead} ({}):", found.len()))];
    lines.extend(named.map(|it| Line::of(Role::Muted, it.address.to_string()).indented(2)));
    lines.extend(Some(more(found.len())).filter(|it| !it.is_empty()).map(|it| it.indented(1)));
    lines
}

/// The objects that the plan destroys. They are repeated under the verdict, so that they can't scroll out of sight.
pub fn destroyed(plan: &Plan) -> Vec<Line> {
    let found: Vec<_> = plan.instances.iter().filter(|it| it.action().destroys()).collect();
    let named = found.iter().take(LISTED).map(|it| {
        words::action_line(Some(it.action()))
            .padded(10)
            .followed_by(Line::of(Role::Plain, it.address.to_string()))
    });
    named.chain(Some(more(found.len())).filter(|it| !it.is_empty())).collect()
}

fn more(count: usize) -> Line {
    let left = count.saturating_sub(LISTED);
    Line::of(Role::Muted, if left > 0 { format!(" and {left} more") } else { String::new() })
}
