//! Findings for people and programs.

mod folded;
mod head;

use std::collections::HashSet;
use std::io::{self, Write};

use serde_json::json;

pub use self::folded::families;
pub use self::head::{context_parts, summary};
use super::diff::Differ;
use super::markdown::{code, fenced};
use super::origins::{self, Room};
use super::text::{Style, rows, write_lines};
use super::{Line, Mask, Role, context, hcl, patch, words};
use crate::planner::explain::{
    Cause, Confidence, Evidence, Explanation, Finding, Offer, SourceLocation,
};
use crate::planner::plan::Plan;

/// A value that needs more is cut; the plan's own views have it whole.
const MAX_VALUE_LINES: usize = 24;
const LABEL: usize = 11;
const WIDEST_TREE: usize = 140;

pub fn mask(plan: &Plan, explanation: &Explanation) -> Mask {
    Mask::of(explanation.plans.iter().map(|it| &**it).chain([plan]))
}

/// The cause and what it is about. A finding that is only suspected has a `?` before it.
pub fn label(finding: &Finding) -> Line {
    aligned_label(finding, 0)
}

/// For a list, with the cause's name in a column of this width.
pub fn aligned_label(finding: &Finding, column: usize) -> Line {
    let role = match finding.cause {
        cause if cause.hides() => Role::Drift,
        Cause::Error | Cause::Context => Role::Error,
        Cause::Origin | Cause::Object => Role::Accent,
        Cause::ChangedSince => Role::Drift,
        Cause::Orphan => Role::Orphan,
        Cause::Overridden | Cause::Dropped | Cause::TwoOwners => Role::Warning,
        Cause::ForcesReplacement | Cause::ReplaceTriggered | Cause::Tainted | Cause::IndexShift => {
            Role::Replace
        }
        _ => Role::Update,
    };
    let glyph = if finding.confidence == Confidence::Confirmed { "● " } else { "? " };
    Line::of(role, glyph)
        .followed_by(Line::of(role, finding.cause.name()).padded(column))
        .with(Role::Plain, "  ")
        .followed_by(subject(finding))
}

fn subject(finding: &Finding) -> Line {
    match (&finding.address, &finding.attribute, &finding.source) {
        (Some(address), Some(path), _) => Line::of(Role::Heading, format!("{address}.{path}")),
        (Some(address), None, _) => Line::of(Role::Heading, address),
        (None, _, Some(place)) => Line::of(Role::Heading, place.filename.clone()),
        (None, _, None) => Line::of(Role::Heading, "the whole plan"),
    }
}

/// A finding's summary and evidence, those that fold under it, and its fix. Prose is wrapped at `width`; a snippet is
/// not, so that it can be pasted.
pub fn body(finding: &Finding, followers: &[Finding], mask: &Mask, width: usize) -> Vec<Line> {
    described(finding, followers, mask, width, true)
}

fn described(
    finding: &Finding,
    followers: &[Finding],
    mask: &Mask,
    width: usize,
    shows_diff: bool,
) -> Vec<Line> {
    let confidence = finding.confidence.name();
    let place = finding.source.as_ref().map_or(String::new(), |it| format!(" · {it}"));
    let mut lines = prose(Line::default(), &finding.summary, width);
    lines.extend([Line::of(Role::Muted, format!("{confidence}{place}")), Line::default()]);
    lines.extend(evidence(finding, mask, width));
    if !followers.is_empty() {
        lines.extend(lines.last().is_some_and(|it| !it.is_empty()).then(Line::default));
        lines.extend(folded::lines(finding, followers, mask, width));
    }
    lines.pop_if(|it| it.is_empty());
    if !finding.fix.is_empty() {
        lines.push(Line::default());
    }
    lines.extend(prose(lead(Role::Accent, "fix"), &finding.fix, width));
    let diff = diff(finding, mask);
    if !is_snippet_in_patch(finding, diff.as_deref()) {
        lines.extend(snippet(finding).into_iter().map(|line| line.indented(LABEL + 1)));
    }
    lines.extend(prose(lead(Role::Accent, "patch"), &caption(finding, diff.as_deref()), width));
    if shows_diff {
        let diff = diff.iter().flat_map(|it| patch::lines(it));
        lines.extend(diff.map(|line| line.indented(LABEL + 1)));
    }
    lines.extend(prose(lead(Role::Accent, "confirm"), &finding.confirm, width));
    lines
}

/// Warnings, what was checked, and what could not be.
pub fn footer(explanation: &Explanation, width: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    for (title, glyph, role, notes) in notes(explanation) {
        if !notes.is_empty() {
            if !lines.is_empty() {
                lines.push(Line::default());
            }
            lines.push(Line::of(Role::Heading, title));
            lines.extend(notes.iter().flat_map(|note| prose(Line::of(role, glyph), note, width)));
        }
    }
    lines
}

fn notes(explanation: &Explanation) -> [(&'static str, &'static str, Role, Vec<String>); 4] {
    [
        ("Warnings", "! ", Role::Warning, explanation.warnings.clone()),
        ("Muted", "- ", Role::Muted, head::muted_notes(explanation)),
        ("Checked", "✓ ", Role::Create, explanation.checked.clone()),
        ("Not checked", "- ", Role::Muted, explanation.unchecked.clone()),
    ]
}

fn lead(role: Role, label: &str) -> Line {
    Line::of(role, label).padded(LABEL).with(Role::Plain, " ")
}

/// Puts `lead` before the first line, and indents the others to match.
fn hanging(lead: Line, lines: impl IntoIterator<Item = Line>) -> Vec<Line> {
    let (indent, mut lead) = (lead.width(), Some(lead));
    lines
        .into_iter()
        .map(|line| lead.take().unwrap_or_else(|| Line::default().padded(indent)).followed_by(line))
        .collect()
}

fn prose(lead: Line, text: &str, width: usize) -> Vec<Line> {
    let room = width.saturating_sub(lead.width()).max(20);
    let mut lines: Vec<Line> = Vec::new();
    for word in text.split_whitespace().map(|word| Line::of(Role::Plain, word)) {
        match lines.pop_if(|line| line.width() + word.width() < room) {
            Some(line) => lines.push(line.with(Role::Plain, " ").followed_by(word)),
            None => lines.push(word),
        }
    }
    hanging(lead, lines)
}

fn evidence(finding: &Finding, mask: &Mask, width: usize) -> Vec<Line> {
    let lines_of = |fact: &Evidence| match fact {
        Evidence::Text(text) => prose(Line::default(), text, width),
        Evidence::Value(label, None) => {
            vec![lead(Role::Muted, label).with(Role::Muted, "(not set)")]
        }
        Evidence::Value(label, Some(value)) => {
            let (lead, whole) = (lead(Role::Muted, label), mask.value(value, usize::MAX));
            let lines = if lead.width() + whole.width() <= width {
                vec![whole]
            } else {
                mask.value_lines(value)
            };
            hanging(lead, shortened(lines))
        }
        Evidence::Edit(path, [live, planned]) => {
            let name = path.to_string();
            let leaves = Differ::new(mask).named(&name, [live, live, planned].map(Option::as_ref));
            hanging(
                lead(Role::Muted, "the plan"),
                shortened(rows::lines(&leaves, width.saturating_sub(LABEL + 1))),
            )
        }
        Evidence::Origins { origins, is_subject } => {
            let room = if *is_subject { Room::FULL } else { Room::BRIEF };
            origins::lines(origins, room, *is_subject, mask, width.min(WIDEST_TREE))
        }
        Evidence::Code(label, span) => {
            let (lead, place) =
                (lead(Role::Muted, label), format!("  {}:{}", span.file().name(), span.line()));
            let room = width.saturating_sub(lead.width() + place.len()).clamp(30, 200);
            vec![lead.followed_by(hcl::inline(span, mask).cut(room)).with(Role::Muted, place)]
        }
    };
    finding.evidence.iter().flat_map(lines_of).collect()
}

fn shortened(mut lines: Vec<Line>) -> Vec<Line> {
    if lines.len() > MAX_VALUE_LINES {
        let more = lines.split_off(MAX_VALUE_LINES).len();
        lines.push(Line::of(Role::Muted, format!("… {} more", words::plural(more, "line"))));
    }
    lines
}

/// The configuration or command to paste. It is never masked, since a finding puts no marked value in it.
pub fn snippet(finding: &Finding) -> Vec<Line> {
    finding
        .snippet
        .iter()
        .flat_map(|it| it.lines())
        .map(|line| Line::of(Role::String, line))
        .collect()
}

/// The finding's patch, unless it has none or the mask withholds it.
pub fn diff(finding: &Finding, mask: &Mask) -> Option<String> {
    patch::unified(&finding.patch.as_ref()?.patch, mask)
}

/// What the patch does, and what the plan then is. Empty if there is no patch.
fn caption(finding: &Finding, diff: Option<&str>) -> String {
    let Some(Offer { caption, patch, outcome }) = &finding.patch else { return String::new() };
    let mut text = format!("{}. ", caption.trim_end_matches([':', '.']));
    text += &match outcome {
        Some(tally) => format!("Tried: the plan is then {tally}."),
        None => "NOT TRIED: the recording lacks what that plan needs.".into(),
    };
    let Some(diff) = diff else {
        return text
            + " The patch is withheld: a line that it changes holds a secret, or is not UTF-8.";
    };
    if patch.directory != "." {
        let directory = &patch.directory;
        text += &format!(" It edits files that other workspaces may use: patch -p1 -d {directory}");
    }
    if !patch::is_shown_exactly(diff) {
        text += " Only --json and the explorer's copy keep its tabs and line ends.";
    }
    text
}

fn is_snippet_in_patch(finding: &Finding, diff: Option<&str>) -> bool {
    let (Some(snippet), Some(diff)) = (&finding.snippet, diff) else { return false };
    let added: HashSet<&str> = diff.lines().filter_map(|it| it.strip_prefix('+')).collect();
    snippet.lines().all(|it| added.contains(it))
}

pub fn text(
    out: &mut dyn Write,
    plan: &Plan,
    explanation: &Explanation,
    mask: &Mask,
    style: Style,
) -> io::Result<()> {
    let width = style.width.min(110);
    let mut lines = head::context_lines(plan, explanation, width);
    lines.extend([
        context::verdict(plan),
        summary(explanation).with(Role::Plain, "."),
        Line::default(),
    ]);
    for (finding, followers) in families(explanation) {
        lines.push(label(finding));
        lines.extend(
            body(finding, followers, mask, width.saturating_sub(2))
                .into_iter()
                .map(|line| line.indented(2)),
        );
        lines.push(Line::default());
    }
    lines.extend(footer(explanation, width));
    write_lines(out, &lines, style.colour)
}

/// Whatever comes from a configuration, a state or a provider is set as code, where it can't link or mention.
pub fn markdown(
    out: &mut dyn Write,
    plan: &Plan,
    explanation: &Explanation,
    mask: &Mask,
) -> io::Result<()> {
    const WIDTH: usize = 100;
    head::markdown(out, plan, explanation)?;
    for (number, (finding, followers)) in (1..).zip(families(explanation)) {
        writeln!(out, "\n### {number}. `{}`: {}", finding.cause.name(), code(&subject(finding)))?;
        let (mut prose_only, diff) = (finding.clone(), diff(finding, mask));
        prose_only.snippet = None;
        fenced(out, "text", &described(&prose_only, followers, mask, WIDTH, false))?;
        if !is_snippet_in_patch(finding, diff.as_deref()) {
            fenced(out, "", &snippet(finding))?;
        }
        fenced(out, "diff", &patch::lines(&diff.unwrap_or_default()))?;
    }
    for (title, glyph, role, notes) in notes(explanation).into_iter().filter(|it| !it.3.is_empty())
    {
        writeln!(out, "\n### {title}")?;
        let lines: Vec<Line> =
            notes.iter().flat_map(|note| prose(Line::of(role, glyph), note, WIDTH)).collect();
        fenced(out, "text", &lines)?;
    }
    Ok(())
}

/// Masked, unlike the JSON plan. A failed plan adds its `errored` and `diagnostics`.
pub fn json(
    out: &mut dyn Write,
    plan: &Plan,
    explanation: &Explanation,
    mask: &Mask,
) -> io::Result<()> {
    let joined =
        |lines: Vec<Line>| lines.iter().map(Line::to_string).collect::<Vec<_>>().join("\n");
    let place = |it: &SourceLocation| json!({"filename": it.filename, "line": it.line});
    let findings = explanation.findings.iter().map(|it| {
        let diff = diff(it, mask);
        let caption = prose(Line::default(), &caption(it, diff.as_deref()), usize::MAX);
        let fix = std::iter::once(Line::of(Role::Plain, &it.fix)).chain(snippet(it)).chain(caption);
        let offer = it.patch.as_ref().filter(|_| diff.is_some());
        json!({
            "cause": it.cause.name(),
            "address": it.address,
            "attribute": it.attribute.as_ref().map(ToString::to_string),
            "confidence": it.confidence.name(),
            "source": it.source.as_ref().map(place),
            "origins": it.origins.iter().map(place).collect::<Vec<_>>(),
            "follows": it.follows,
            "summary": it.summary,
            "evidence": joined(evidence(it, mask, usize::MAX)),
            "fix": joined(fix.collect()),
            "confirm": it.confirm,
            "patch": diff,
            "patch_directory": offer.map(|it| &it.patch.directory),
            "proved": offer.is_some_and(|it| it.outcome.is_some()),
        })
    });

    let mut document = json!({
        "context": context::json(plan, &head::locations(plan, explanation)),
        "muted": head::muted_json(explanation),
        "findings": findings.collect::<Vec<_>>(),
        "warnings": explanation.warnings,
        "checked": explanation.checked,
        "unchecked": explanation.unchecked,
        "errored": plan.errored(),
    });
    if plan.errored() {
        document["diagnostics"] = plan.diagnostics.iter().map(super::json::diagnostic).collect();
    }
    super::json::write(out, &document)?;
    writeln!(out)
}
