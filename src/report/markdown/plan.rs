//! A plan for a pull request: risks and destroys, then a folded row for each change.

use std::io::{self, Write};

use super::comment::SectionId;
use super::{Comment, code, details, fence};
use crate::base::equivalence::differing;
use crate::base::value::{Path, Value};
use crate::planner::origins::filled_from;
use crate::planner::plan::{Action, Instance, Plan};
use crate::planner::risk::Assessment;
use crate::report::text::changes::{self, Entry};
use crate::report::words::plural;
use crate::report::{Line, Mask, Role, context, diagnostics, words};

/// A diff block colours `-` and `+` lines only, so every edit takes two.
const TWO_LINES: usize = 0;
/// How many attributes a folded row names.
const NAMED_ATTRIBUTES: usize = 4;
/// What one change may take once it is known that not all fit.
const SHORT_ENTRY_BYTES: usize = 2_000;
const ADVICE: &str = "`planscope review` groups the changes, and `planscope plan` prints them all.";

/// `name` says which workspace it is.
pub fn plan(
    out: &mut dyn Write,
    plan: &Plan,
    name: &Line,
    assessment: &Assessment,
    mask: &Mask,
) -> io::Result<()> {
    let whole = comment(plan, name, assessment, mask, usize::MAX);
    if whole.is_whole() {
        return whole.write(out);
    }
    comment(plan, name, assessment, mask, SHORT_ENTRY_BYTES).write(out)
}

fn comment(
    plan: &Plan,
    name: &Line,
    assessment: &Assessment,
    mask: &Mask,
    entry_bytes: usize,
) -> Comment {
    let name =
        Line::joined([name.clone()].into_iter().chain(context::state_and_accounts(plan)), " · ");
    let (mode, name) = (plan.options.mode, code(&name.cut(Comment::LINE_WIDTH)));
    let head = format!("## Plan in mode {mode}\n\n{name}\n\n**{}**\n", words::verdict(plan));
    let mut comment = Comment::new(head, ADVICE);
    let top = comment.section(String::new());
    let caution = |text: String| move |list: &str| format!("\n> [!CAUTION]\n> {text}\n{list}");
    let risks = plural(assessment.risks.len(), "risk");
    comment.add_lines(
        top,
        "diff",
        &risk_lines(assessment),
        caution(format!("This plan has {risks}.")),
    );
    comment.add_lines(
        top,
        "text",
        &changes::destroyed(plan),
        caution("This plan destroys objects.".into()),
    );

    let [planned, drift, outputs] = ["Planned changes", "Drift found by the refresh", "Outputs"]
        .map(|it| comment.section(it.into()));
    let mut notes = changes::remarks(plan);
    notes.extend(assessment.caveats().into_iter().map(|it| Line::of(Role::Plain, it)));
    comment.add_last("Notes", &notes);
    comment.add_last("Diagnostics", &diagnostics::all(&plan.diagnostics, mask));
    comment.add_lines(
        outputs,
        "diff",
        &changes::outputs(plan, mask, TWO_LINES).diff,
        str::to_owned,
    );

    let mut changed: Vec<_> = plan.instances.iter().filter(|it| changes::is_listed(it)).collect();
    changed.sort_by_cached_key(|it| {
        (assessment.of(&it.address).next().is_none(), !it.action().destroys())
    });
    for it in changed {
        let is_edit = it.action() == Action::Update || it.action().is_replace();
        let names =
            if is_edit { attribute_names(it, &it.prior, &it.planned) } else { Line::default() };
        add(
            &mut comment,
            planned,
            changes::change(it, mask, TWO_LINES),
            names,
            entry_bytes,
            "change",
        );
    }
    for it in plan.instances.iter().filter(|it| changes::is_listed_as_drift(it, plan)) {
        let names = attribute_names(it, &it.previous, &it.prior);
        add(
            &mut comment,
            drift,
            changes::drift(it, mask, TWO_LINES),
            names,
            entry_bytes,
            "drifted object",
        );
    }
    comment
}

/// Adds one change as a `<details>` block, which starts open only if the change destroys something.
fn add(
    comment: &mut Comment,
    section: SectionId,
    Entry { heading, reasons, diff, destroys }: Entry,
    names: Line,
    bytes: usize,
    noun: &'static str,
) {
    let reasons = reasons.into_iter().map(|line| Line::of(Role::Muted, "# ").followed_by(line));
    let all: Vec<Line> = reasons.chain(diff).collect();
    let mut shown = Comment::first_lines(&all, bytes);
    let left_out = all.len() - shown.len();
    if left_out > 0 {
        shown.push(Line::of(Role::Muted, format!("# and {}", plural(left_out, "more line"))));
    }
    let block = details(&Line::joined([heading, names], "  "), destroys, &fence("diff", &shown));
    if comment.add(section, block, noun) {
        comment.leave_out(left_out, "line");
    }
}

fn risk_lines(assessment: &Assessment) -> Vec<Line> {
    let lines = assessment.risks.iter().map(|it| {
        Line::of(Role::Error, format!("! {}: {} {}", it.rule.label(), it.address, it.summary))
    });
    lines.collect()
}

/// `(hash_key, tags["Owner"])`. Those that force replacement come first. Those that the provider works out are named
/// only if there are no others.
fn attribute_names(instance: &Instance, before: &Option<Value>, after: &Option<Value>) -> Line {
    let (Some(before), Some(after)) = (before, after) else { return Line::default() };
    let mut paths = differing(Some(before), Some(after));
    let forces = |path: &Path| {
        let mut forcing = instance.change.iter().flat_map(|it| &it.replace_paths);
        forcing.any(|it| it.contains(path) || path.contains(it))
    };
    let is_written = |path: &Path| {
        let is_filled = path.0.first().and_then(|it| filled_from(it.name()?)).is_some();
        forces(path) || !is_filled && after.part(path).is_none_or(|it| it.is_known())
    };
    if paths.iter().any(is_written) {
        paths.retain(is_written);
    }
    paths.sort_by_key(|it| !forces(it));
    let mut names: Vec<String> = paths.iter().take(NAMED_ATTRIBUTES).map(Path::to_string).collect();
    if paths.len() > NAMED_ATTRIBUTES {
        names.push(format!("{} more", paths.len() - NAMED_ATTRIBUTES));
    }
    if names.is_empty() {
        return Line::default();
    }
    Line::of(Role::Plain, format!("({})", names.join(", "))).cut(Comment::LINE_WIDTH)
}
