//! Plans and comparisons for a pull request. They include the diagnostics.
//!
//! Whatever comes from a configuration, a state or a provider is set as code, where it can't link, mention or format.

mod comment;
mod plan;

use std::io::{self, Write};

pub use self::comment::Comment;
pub use self::plan::plan;
use super::compare::{self as comparing, Comparison, SideName};
use super::{Line, Mask, Role, context, diagnostics, words};
use crate::planner::plan::Plan;

pub fn compare(out: &mut dyn Write, plans: &[&Plan], mask: &Mask) -> io::Result<()> {
    writeln!(out, "## Compare planned state\n")?;
    for plan in plans {
        let name = plan.base_name.iter().map(|it| code(&Line::of(Role::Plain, it))).collect();
        let name = spaced(format!("**{}**", SideName::of(plan).word()), name);
        writeln!(out, "- {name}: {}", words::verdict(plan))?;
    }
    if let Some((&first, others)) = plans.split_first() {
        where_it_looked(out, &context::line(first))?;
        others.iter().try_for_each(|&other| table(out, [first, other], mask))?;
    }
    plans.iter().try_for_each(|plan| {
        titled(
            out,
            &format!("Diagnostics of {}", SideName::of(plan).word()),
            &diagnostics::all(&plan.diagnostics, mask),
        )
    })
}

fn table(out: &mut dyn Write, plans: [&Plan; 2], mask: &Mask) -> io::Result<()> {
    let comparison = Comparison::of(plans, mask);
    let [left, right] = plans.map(|plan| SideName::of(plan).word());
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

pub(super) fn where_it_looked(out: &mut dyn Write, context: &Line) -> io::Result<()> {
    if context.is_empty() { Ok(()) } else { writeln!(out, "\n{}", code(context)) }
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

pub(super) fn fenced(out: &mut dyn Write, language: &str, lines: &[Line]) -> io::Result<()> {
    out.write_all(fence(language, lines).as_bytes())
}

/// A block of code after a blank line, or nothing. The fence is longer than any run of backticks inside it.
pub(super) fn fence(language: &str, lines: &[Line]) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("\n{fence}{language}\n{text}{fence}\n")
}

/// A block that folds `body` under its summary.
pub(super) fn details(summary: &Line, is_open: bool, body: &str) -> String {
    let open = if is_open { " open" } else { "" };
    let summary = escaped(summary.to_string().trim(), |c| matches!(c, '&' | '<' | '>'));
    format!("\n<details{open}><summary><code>{summary}</code></summary>\n{body}\n</details>\n")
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
