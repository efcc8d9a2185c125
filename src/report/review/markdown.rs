//! A review for a pull request.

use std::io::{self, Write};

use super::{Row, Sheet};
use crate::planner::plan::Action;
use crate::report::markdown::{Comment, code, details, fence};
use crate::report::words::{action_name, plural};
use crate::report::{Line, Role};

/// It includes the diagnostics, and fits a comment.
pub fn markdown(out: &mut dyn Write, sheet: &Sheet) -> io::Result<()> {
    let mut head =
        format!("## Review of {}\n", code(&sheet.title.clone().cut(Comment::LINE_WIDTH)));
    if !sheet.context.is_empty() {
        head += &format!("\n{}\n", code(&sheet.context.clone().cut(Comment::LINE_WIDTH)));
    }
    for (index, line) in sheet.summary.iter().enumerate() {
        head += &if index == 0 { format!("\n**{line}**\n") } else { format!("\n{line}\n") };
    }
    let mut comment =
        Comment::new(head, "`planscope review` prints every group, and `--json` every address.");

    // Room goes first to the notes and errors, then to the rows, and last to the lists of addresses.
    let sections = sheet.sections();
    let roots = comment.section("Roots".into());
    let places: Vec<_> = sections.iter().map(|it| comment.section(it.title.to_string())).collect();
    let outputs = comment.section("Outputs".into());
    let folded = comment.section(String::new());
    comment.add_last("Notes", &sheet.notes);
    comment.add_last("Diagnostics", &sheet.diagnostics);
    comment.add_lines(roots, "text", &sheet.roots, str::to_owned);
    let mut unlisted = Vec::new();
    for (section, place) in sections.iter().zip(places) {
        for row in &section.rows {
            let is_added = comment.add(place, block(row, section.labels_rows), "group");
            if is_added && !row.names_all() {
                unlisted.push(*row);
            }
        }
    }
    comment.add_lines(outputs, "diff", &sheet.outputs, str::to_owned);
    for row in unlisted {
        let members = row.addresses.iter().map(|it| Line::of(Role::Plain, it));
        let all: Vec<Line> = members.chain(row.follower_lines()).collect();
        let summary = Line::joined(
            [row.sign().with(Role::Plain, " ").followed_by(row.subject()), row.brief.clone()],
            ": ",
        );
        comment.add_lines(folded, "text", &all, |list| details(&summary, false, list));
    }
    comment.write(out)
}

/// A line that names the objects and the cause, and a diff block.
fn block(row: &Row, is_labelled: bool) -> String {
    let action = if row.action == Action::NoOp { "state only" } else { action_name(row.action) };
    let subject = match &row.addresses[..] {
        [only] => code(&Line::of(Role::Plain, only)),
        all => {
            let common = code(&Line::of(Role::Plain, row.common.trim_start_matches("of ")));
            let of = if common.is_empty() { "" } else { " of " };
            format!("{}{of}{common}", plural(all.len(), "instance"))
        }
    };
    let tag = if is_labelled { row.tag().to_string() } else { String::new() };
    let roots = if row.roots.is_empty() {
        String::new()
    } else {
        format!(" in {}", code(&row.root_names()))
    };
    let parts = [format!("**{action}** {subject}{roots}"), tag, code(&row.place())];
    let parts: Vec<_> = parts.into_iter().filter(|it| !it.is_empty()).collect();
    let body: Vec<Line> = row.body().into_iter().map(|it| it.cut(Comment::LINE_WIDTH)).collect();
    format!("\n{}\n{}", parts.join(" · "), fence("diff", &body))
}
