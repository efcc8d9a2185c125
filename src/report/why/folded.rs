//! The findings that fold under a first cause, a line each.

use std::collections::HashMap;

use super::{LABEL, hanging, label, lead, prose};
use crate::base::text::plural;
use crate::planner::explain::{Basis, Cause, Evidence, Explanation, Finding};
use crate::report::{Line, Mask, Role};

const MAX_ROWS: usize = 12;
/// This many rows have room for their summaries too.
const ROOMY: usize = 6;

/// Each first cause with the findings that fold under it.
pub fn families(explanation: &Explanation) -> impl Iterator<Item = (&Finding, &[Finding])> {
    explanation.findings.chunk_by(|_, next| next.follows.is_some()).filter_map(<[_]>::split_first)
}

pub fn lines(first: &Finding, followers: &[Finding], mask: &Mask, width: usize) -> Vec<Line> {
    let (alike, effects): (Vec<&Finding>, Vec<&Finding>) = followers
        .iter()
        .partition(|it| it.cause == first.cause && !matches!(it.basis, Basis::Follows(..)));
    let room = width.saturating_sub(LABEL + 1);
    let sections =
        [("likewise", alike_rows(&alike, mask, room)), ("leads to", effect_rows(&effects, room))];
    let sections = sections.into_iter().filter(|it| !it.1.is_empty());
    sections.flat_map(|(title, rows)| hanging(lead(Role::Accent, title), rows)).collect()
}

/// What each is about, and its values if they fit.
fn alike_rows(findings: &[&Finding], mask: &Mask, width: usize) -> Vec<Line> {
    let row = |finding: &&Finding| {
        let subject = super::subject(finding).tinted(Role::Plain);
        let room = width.saturating_sub(subject.width() + 2);
        match brief(finding, mask, room) {
            Some(values) if values.width() <= room => {
                subject.with(Role::Plain, "  ").followed_by(values)
            }
            _ => subject,
        }
    };
    let mut rows: Vec<Line> = findings.iter().take(MAX_ROWS).map(row).collect();
    rows.extend(more(findings.len().saturating_sub(MAX_ROWS)));
    rows
}

fn brief(finding: &Finding, mask: &Mask, width: usize) -> Option<Line> {
    let value = |it: &Option<_>| match it {
        Some(value) => mask.value(value, (width / 2).saturating_sub(2).max(16)),
        None => Line::of(Role::Muted, "(not set)"),
    };
    finding.evidence.iter().find_map(|fact| match fact {
        Evidence::Edit(_, [Some(old), Some(new)])
            if old.children().chain(new.children()).next().is_some() =>
        {
            None
        }
        Evidence::Edit(_, [old, new]) => {
            Some(value(old).with(Role::Muted, " → ").followed_by(value(new)))
        }
        Evidence::Value(label @ ("live" | "unowned"), live) if finding.cause.hides() => {
            Some(Line::of(Role::Muted, format!("{label} ")).followed_by(value(live)))
        }
        _ => None,
    })
}

/// The instances of one block share a row. What destroys something comes first if not all fit.
fn effect_rows(findings: &[&Finding], width: usize) -> Vec<Line> {
    let (mut groups, mut places) = (Vec::<Vec<&Finding>>::new(), HashMap::new());
    for finding in findings {
        let block = finding
            .object
            .as_ref()
            .map(|it| it.instance.path().to_string())
            .or(finding.address.clone());
        let place =
            *places.entry((finding.cause, block, &finding.attribute)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(finding);
    }
    if groups.len() > MAX_ROWS {
        groups.sort_by_key(|it| {
            !matches!(it[0].cause, Cause::ForcesReplacement | Cause::ReplaceTriggered)
        });
    }
    let mut rows = Vec::new();
    for group in groups.iter().take(MAX_ROWS) {
        let others = if group.len() > 1 {
            format!("  and {}", plural(group.len() - 1, "more instance"))
        } else {
            String::new()
        };
        rows.push(label(group[0]).with(Role::Muted, others));
        if groups.len() <= ROOMY {
            rows.extend(prose(Line::of(Role::Plain, "  "), &remark(group[0]), width));
        }
    }
    rows.extend(more(groups.iter().skip(MAX_ROWS).map(Vec::len).sum()));
    rows
}

/// The summary and the line. A link in the chain that can be cut by itself has its fix too.
fn remark(finding: &Finding) -> String {
    let can_be_cut = finding.cause == Cause::ReplaceTriggered
        || finding.cause == Cause::DeferredRead && finding.attribute.is_none();
    let place = finding.source.as_ref().map_or(String::new(), |it| format!(" ({it})"));
    format!(
        "{}{place}. {}",
        finding.summary.trim_end_matches('.'),
        if can_be_cut { &finding.fix } else { "" }
    )
}

fn more(count: usize) -> Option<Line> {
    (count > 0).then(|| {
        Line::of(
            Role::Muted,
            format!("… {count} more: ask about one by its address, or use --json"),
        )
    })
}
