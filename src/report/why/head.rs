//! What comes before the findings: where `why` looked, and a summary. Also what was muted.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::{Value as Json, json};

use super::{families, subject};
use crate::base::text::{first_few, plural};
use crate::planner::explain::{Cause, Explanation, Finding};
use crate::planner::plan::Plan;
use crate::report::context::{self, Locations};
use crate::report::markdown::{code, where_it_looked};
use crate::report::{Line, Role};

/// The ticket's opening table has room for this many findings.
const MOST_ROWS: usize = 20;
const WIDEST_SUMMARY: usize = 160;

/// `2 differences hidden · 1 suspected · 3 causes of change · 1 muted`
pub fn summary(explanation: &Explanation) -> Line {
    if let Some(error) = explanation.errors.first() {
        return Line::of(Role::Error, &error.summary);
    }
    let hidden = explanation.hidden();
    let count =
        |test: fn(Cause) -> bool| explanation.findings.iter().filter(|it| test(it.cause)).count();
    let (errors, traced) = (count(|it| it == Cause::Error), count(|it| it == Cause::Origin));
    let (objects, since) = (count(|it| it == Cause::Object), count(|it| it == Cause::ChangedSince));
    let suspected = count(Cause::hides) - hidden;
    let changes = families(explanation).filter(|it| it.0.cause.is_of_a_change()).count();
    let void = count(Cause::voids_an_edit);
    let muted = explanation.muted.len();
    let parts = [
        (count(|it| it == Cause::Context), Role::Error, "Check the context first".into()),
        (objects, Role::Plain, format!("{} found", plural(objects, "object"))),
        (errors, Role::Error, format!("{} traced", plural(errors, "error"))),
        (hidden, Role::Drift, format!("{} hidden", plural(hidden, "difference"))),
        (suspected, Role::Warning, format!("{suspected} suspected")),
        (void, Role::Warning, format!("{} without effect", plural(void, "value"))),
        (changes, Role::Plain, format!("{} of change", plural(changes, "cause"))),
        (since, Role::Drift, format!("{} since the recording", plural(since, "change"))),
        (traced, Role::Plain, format!("{} traced", plural(traced, "value"))),
        (muted, Role::Muted, format!("{muted} muted")),
    ];
    let line = Line::joined(
        parts.into_iter().filter(|it| it.0 > 0).map(|(_, role, text)| Line::of(role, text)),
        " · ",
    );
    match (line.is_empty(), explanation.is_partial) {
        (true, false) => Line::of(Role::Plain, "Nothing found"),
        (true, true) => Line::of(Role::Warning, "No answer: see what was not checked"),
        (false, _) => line,
    }
}

/// The providers may have told `why` more than the plan shows.
pub(super) fn locations(plan: &Plan, explanation: &Explanation) -> Locations {
    if explanation.locations.is_empty() {
        plan.provider_locations()
    } else {
        explanation.locations.clone()
    }
}

pub fn context_parts(plan: &Plan, explanation: &Explanation) -> Vec<Line> {
    context::parts(plan, &locations(plan, explanation))
}

pub(super) fn context_lines(plan: &Plan, explanation: &Explanation, width: usize) -> Vec<Line> {
    context::wrapped(context_parts(plan, explanation), width)
}

/// The opening of the ticket: all that someone who reads no further should know.
pub(super) fn markdown(
    out: &mut dyn Write,
    plan: &Plan,
    explanation: &Explanation,
) -> io::Result<()> {
    let mode = plan.options.mode;
    let findings: Vec<_> = families(explanation).map(|it| it.0).collect();
    writeln!(
        out,
        "## Why, in mode {mode}\n\n**{}** {}.",
        context::verdict(plan),
        summary(explanation)
    )?;
    where_it_looked(out, &Line::joined(context_parts(plan, explanation), " · "))?;
    if findings.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n| | Cause | About | Summary |\n| --- | --- | --- | --- |")?;
    for (number, finding) in (1..).zip(&findings).take(MOST_ROWS) {
        let (cause, confidence) = (finding.cause.name(), finding.confidence.name());
        let summary = code(&Line::of(Role::Plain, &finding.summary).cut(WIDEST_SUMMARY));
        writeln!(
            out,
            "| {number} | `{cause}`, {confidence} | {} | {summary} |",
            code(&subject(finding))
        )?;
    }
    if findings.len() > MOST_ROWS {
        writeln!(out, "\n{} more follow below.", findings.len() - MOST_ROWS)?;
    }
    Ok(())
}

/// A sentence for each mute that applied.
pub(super) fn muted_notes(explanation: &Explanation) -> Vec<String> {
    let mut by_mute: BTreeMap<_, Vec<&Finding>> = BTreeMap::new();
    for (finding, mute) in &explanation.muted {
        by_mute.entry((mute.span.to_string(), &mute.reason, mute.until)).or_default().push(finding);
    }
    let note =
        |((place, reason, until), findings): ((String, &String, Option<_>), Vec<&Finding>)| {
            let until =
                until.map_or(String::new(), |it: jiff::civil::Date| format!(", until {it}"));
            format!("{}: {reason} ({place}{until})", first_few(findings.into_iter().map(subject)))
        };
    by_mute.into_iter().map(note).collect()
}

pub(super) fn muted_json(explanation: &Explanation) -> Json {
    let entries = explanation.muted.iter().map(|(finding, mute)| {
        json!({
            "cause": finding.cause.name(),
            "address": finding.address,
            "attribute": finding.attribute.as_ref().map(ToString::to_string),
            "summary": finding.summary,
            "reason": mute.reason,
            "until": mute.until.map(|it| it.to_string()),
        })
    });
    entries.collect()
}
