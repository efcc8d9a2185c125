//! Errors and warnings for people.

use std::collections::HashMap;
use std::path::Path;

use super::{Line, Mask, Role, hcl};
use crate::base::diagnostic::{Diagnostic, Operand, Severity};
use crate::base::host::{clean, with_forward_slashes};
use crate::base::source::Span;

const EXCERPT_LINES: usize = 6;
/// In a longer source line, as in minified JSON, only the text around the error is shown.
const EXCERPT_WIDTH: usize = 160;
const LEAD_BYTES: usize = 60;
const OPERAND_WIDTH: usize = 60;
const NAMED_INSTANCES: usize = 3;

/// Severity and summary, file and line, the masked source excerpt, the detail and the next step. Not wrapped.
pub fn lines(diagnostic: &Diagnostic, mask: &Mask) -> Vec<Line> {
    render(diagnostic, diagnostic.address.as_deref().as_slice(), "", mask)
}

/// Renders diagnostics with errors first and a blank line between them. Those that differ only in their instance are
/// shown once, with the instances listed.
pub fn all(diagnostics: &[Diagnostic], mask: &Mask) -> Vec<Line> {
    all_in("", diagnostics, mask)
}

/// The same for a root module in this directory, with which the names of its files then start.
pub fn all_in(directory: &str, diagnostics: &[Diagnostic], mask: &Mask) -> Vec<Line> {
    let mut groups: Vec<(&Diagnostic, Vec<&str>)> = Vec::new();
    let mut places = HashMap::new();
    for it in diagnostics {
        let key = (it.severity, &it.summary, &it.detail, &it.hint, &it.span);
        let place = *places.entry(key).or_insert_with(|| {
            groups.push((it, Vec::new()));
            groups.len() - 1
        });
        groups[place].1.extend(it.address.as_deref());
    }
    groups.sort_by_key(|(diagnostic, _)| diagnostic.severity);
    let rendered = groups.into_iter().map(|(diagnostic, mut addresses)| {
        addresses.dedup();
        render(diagnostic, &addresses, directory, mask)
    });
    rendered.collect::<Vec<_>>().join(&Line::default())
}

/// `Error: Invalid index (main.tf:4)`
pub fn headline(diagnostic: &Diagnostic) -> Line {
    let place = diagnostic.span.as_ref().map(|span| format!(" ({span})"));
    title(diagnostic).with(Role::Muted, place.unwrap_or_default())
}

/// A file's name from another directory, given the way from that to the file's root module.
pub(super) fn name_from(directory: &str, filename: &str) -> String {
    if directory.is_empty() {
        return filename.into();
    }
    with_forward_slashes(&clean(&Path::new(directory).join(filename)))
}

fn title(diagnostic: &Diagnostic) -> Line {
    let word = if diagnostic.is_error() { "Error: " } else { "Warning: " };
    Line::of(role(diagnostic), word)
        .followed_by(Line::joined(message(Role::Heading, &diagnostic.summary), " "))
}

fn role(diagnostic: &Diagnostic) -> Role {
    match diagnostic.severity {
        Severity::Error => Role::Error,
        Severity::Warning => Role::Warning,
    }
}

fn render(diagnostic: &Diagnostic, addresses: &[&str], directory: &str, mask: &Mask) -> Vec<Line> {
    let mut body = Vec::new();
    if !addresses.is_empty() {
        let named = addresses.iter().take(NAMED_INSTANCES).map(|it| Line::of(Role::Name, *it));
        let more = addresses.len().saturating_sub(NAMED_INSTANCES);
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        body.push(
            Line::of(Role::Muted, "in ")
                .followed_by(Line::joined(named, ", "))
                .with(Role::Muted, more),
        );
    }
    if let Some(span) = &diagnostic.span {
        let place = format!("{}:{}", name_from(directory, span.file().name()), span.line());
        body.push(Line::of(Role::Muted, "at ").with(Role::Accent, place));
        body.extend(excerpt(span, role(diagnostic), mask));
    }
    if addresses.len() > 1 && !diagnostic.operands.is_empty() {
        body.push(Line::of(Role::Muted, "in the first of those,"));
    }
    body.extend(diagnostic.operands.iter().map(|it| operand(it, mask)));
    body.extend(message(Role::Plain, &diagnostic.detail));
    let hint = diagnostic.hint.iter().flat_map(|hint| message(Role::Plain, hint));
    let leads = std::iter::once("Next: ").chain(std::iter::repeat("      "));
    body.extend(leads.zip(hint).map(|(lead, line)| Line::of(Role::Accent, lead).followed_by(line)));
    let body = body.into_iter().map(|line| if line.is_empty() { line } else { line.indented(2) });
    std::iter::once(title(diagnostic)).chain(body).collect()
}

/// `with var.size = "huge", from main.tf:3`
fn operand(Operand { name, value, from }: &Operand, mask: &Mask) -> Line {
    let from = from.as_ref().map(|it| format!(", from {it}")).unwrap_or_default();
    Line::of(Role::Muted, "with ")
        .with(Role::Name, name)
        .with(Role::Muted, " = ")
        .followed_by(mask.value(value, OPERAND_WIDTH))
        .with(Role::Muted, from)
}

fn message(role: Role, text: &str) -> Vec<Line> {
    let text = text.trim().replace('\t', "    ");
    text.lines().map(|line| Line::of(role, line.trim_end())).collect()
}

fn excerpt(span: &Span, role: Role, mask: &Mask) -> Vec<Line> {
    let (first, whole, range) = (span.line(), hcl::whole_lines(span), span.range());
    let is_far = range.start - whole.start > EXCERPT_WIDTH - LEAD_BYTES;
    let start = if is_far {
        span.file().text().floor_char_boundary(range.start - LEAD_BYTES)
    } else {
        whole.start
    };
    let lead = Line::of(Role::Muted, if is_far { "…" } else { "" });
    let source = hcl::exact(span, start..whole.end, mask);
    let count = source.len();
    let digits = (first + count.min(EXCERPT_LINES) - 1).to_string().len();
    let gutter = |label: &str| Line::of(Role::Muted, format!("  {label:>digits$} │ "));
    let mut lines = Vec::new();
    for (index, line) in source.into_iter().take(EXCERPT_LINES).enumerate() {
        let line = if index == 0 { lead.clone().followed_by(line) } else { line };
        lines.push(gutter(&(first + index).to_string()).followed_by(line.cut(EXCERPT_WIDTH)));
    }
    if count > EXCERPT_LINES {
        lines.push(gutter("…"));
    } else if count == 1 {
        let width_to =
            |end: usize| hcl::exact(span, start..end, mask).first().map_or(0, Line::width);
        let (before, through) = (width_to(range.start), width_to(range.end));
        let carets = "^".repeat(through.min(EXCERPT_WIDTH).saturating_sub(before).max(1));
        lines.push(gutter("").followed_by(Line::of(role, carets).indented(lead.width() + before)));
    }
    lines
}
