//! Plans and comparisons for a pull request. They include the diagnostics.
//!
//! Whatever comes from a configuration, a state or a provider is set as code, where it can't link, mention or format.

use std::io::{self, Write};

use super::compare::{self as comparing, Comparison};
use super::text::changes::{self, Entry};
use super::{Line, Mask, Role, diagnostics, words};
use crate::planner::plan::Plan;

/// A diff block colours `-` and `+` lines only, so every edit takes two.
const TWO_LINES: usize = 0;

pub fn plan(out: &mut dyn Write, plan: &Plan, mask: &Mask) -> io::Result<()> {
    writeln!(out, "## Plan in mode {}\n\n**{}**", plan.options.mode, words::verdict(plan))?;
    let destroyed = changes::destroyed(plan);
    if !destroyed.is_empty() {
        writeln!(out, "\n> [!CAUTION]\n> This plan destroys objects.")?;
        fenced(out, "text", &destroyed)?;
    }
    for section in changes::sections(plan, mask, TWO_LINES) {
        for (index, it) in section.entries.enumerate() {
            if index == 0 {
                writeln!(out, "\n### {}", section.title)?;
            }
            entry(out, it)?;
        }
    }
    titled(out, "Notes", &changes::remarks(plan))?;
    titled(out, "Diagnostics", &diagnostics::all(&plan.diagnostics, mask))
}

/// Writes one change as a `<details>` block, which starts open only if the change destroys something.
fn entry(out: &mut dyn Write, Entry { heading, reasons, diff, destroys }: Entry) -> io::Result<()> {
    if heading.is_empty() {
        return fenced(out, "diff", &diff);
    }
    let open = if destroys { " open" } else { "" };
    let heading = escaped(heading.to_string().trim(), |c| matches!(c, '&' | '<' | '>'));
    writeln!(out, "\n<details{open}><summary><code>{heading}</code></summary>")?;
    let reasons = reasons.into_iter().map(|line| Line::of(Role::Muted, "# ").followed_by(line));
    fenced(out, "diff", &reasons.chain(diff).collect::<Vec<_>>())?;
    writeln!(out, "\n</details>")
}

pub fn compare(out: &mut dyn Write, plans: &[&Plan], mask: &Mask) -> io::Result<()> {
    writeln!(out, "## Compare planned state\n")?;
    for plan in plans {
        writeln!(out, "- **{}**: {}", plan.options.mode, words::verdict(plan))?;
    }
    if let Some((&first, others)) = plans.split_first() {
        others.iter().try_for_each(|&other| table(out, [first, other], mask))?;
    }
    plans.iter().try_for_each(|plan| {
        titled(
            out,
            &format!("Diagnostics of {}", plan.options.mode),
            &diagnostics::all(&plan.diagnostics, mask),
        )
    })
}

fn table(out: &mut dyn Write, plans: [&Plan; 2], mask: &Mask) -> io::Result<()> {
    let comparison = Comparison::of(plans, mask);
    let [left, right] = plans.map(|plan| plan.options.mode);
    writeln!(out, "\n### {left} beside {right}")?;
    if comparison.differences() > 0 {
        writeln!(out, "\n| Address | {left} | {right} |\n| --- | --- | --- |")?;
    }
    for row in comparison.rows.iter().filter(|row| !row.same) {
        let attributes = comparing::differing(plans, row, mask);
        let [left, right] = row.cells.each_ref().map(|cell| {
            let summary = if attributes.is_empty() { code(&cell.summary) } else { String::new() };
            spaced(cell.status.to_string(), summary)
        });
        let label = spaced(code(&row.label), words::badge_line(&row.badges).to_string());
        writeln!(out, "| {label} | {left} | {right} |")?;
        for it in &attributes {
            writeln!(
                out,
                "| ↳ {} | {} | {} |",
                code(&it.label),
                code(&it.cells[0]),
                code(&it.cells[1])
            )?;
        }
    }
    writeln!(out, "\n{}", comparing::totals_line(&comparison))
}

fn spaced(first: String, second: String) -> String {
    format!("{first} {second}").trim().to_owned()
}

fn titled(out: &mut dyn Write, title: &str, lines: &[Line]) -> io::Result<()> {
    if !lines.is_empty() {
        writeln!(out, "\n### {title}")?;
    }
    fenced(out, "text", lines)
}

/// The fence is longer than any run of backticks inside it.
pub(super) fn fenced(out: &mut dyn Write, language: &str, lines: &[Line]) -> io::Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    writeln!(out, "\n{fence}{language}\n{text}{fence}")
}

/// Formats text as code for a table cell, where even a backtick span doesn't protect a `|`.
pub(super) fn code(line: &Line) -> String {
    let text = line.to_string();
    if text.trim().is_empty() {
        String::new()
    } else if text.contains(['`', '|']) {
        format!("<code>{}</code>", escaped(&text, |c| c.is_ascii_punctuation()))
    } else {
        format!("`{text}`")
    }
}

fn escaped(text: &str, is_special: fn(char) -> bool) -> String {
    text.chars()
        .map(|c| if is_special(c) { format!("&#{};", u32::from(c)) } else { c.to_string() })
        .collect()
}
