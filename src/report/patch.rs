//! Patches as unified diffs.

use std::fmt::Write;

use similar::TextDiff;

use super::{Line, Mask, Role};
use crate::planner::trial::{PatchedFile, Patchset};

const CONTEXT_LINES: usize = 3;

/// The exact text for `patch -p1`. `None` if it would show a secret, or bytes that are not UTF-8: a patch is whole or
/// withheld.
pub fn unified(patch: &Patchset, mask: &Mask) -> Option<String> {
    patch.files.iter().map(|it| of_file(it, mask)).collect()
}

/// Takes as much context as has nothing to hide.
fn of_file(file: &PatchedFile, mask: &Mask) -> Option<String> {
    let source = file.before.as_ref().map(|it| it.file());
    let before = source.map(|it| format!("{}{}", it.byte_order_mark(), it.text()));
    // `patch` ends a line only at a line feed, where the library would also do so at a lone carriage return.
    let old: Vec<&str> = before.iter().flat_map(|it| it.split_inclusive('\n')).collect();
    let new: Vec<&str> = file.after.split_inclusive('\n').collect();
    let diff = TextDiff::configure().newline_terminated(true).diff_slices(&old, &new);

    let mut starts = vec![0];
    for line in source.iter().flat_map(|it| it.text().split_inclusive('\n')) {
        starts.push(starts[starts.len() - 1] + line.len());
    }
    let start_of = |line: usize| starts[line.min(starts.len() - 1)];
    let can_show = |context: &usize| {
        let Some(source) = source else { return true };
        diff.grouped_ops(*context).iter().flatten().all(|op| {
            let part = start_of(op.old_range().start)..start_of(op.old_range().end);
            let is_garbled =
                source.has_invalid_utf8() && source.text()[part.clone()].contains('\u{fffd}');
            !is_garbled && !mask.hides_source(source, part)
        })
    };
    let context = (0..=CONTEXT_LINES).rev().find(can_show)?;
    let old_name = if source.is_some() { name("a", &file.path) } else { "/dev/null".into() };
    let new_name = name("b", &file.path);
    Some(diff.unified_diff().context_radius(context).header(&old_name, &new_name).to_string())
}

/// A file's name in a header, spelled as git spells it.
fn name(side: &str, path: &str) -> String {
    if !path.contains(|c: char| c.is_ascii_control() || matches!(c, '"' | '\\')) {
        return format!("{side}/{path}{}", if path.contains(' ') { "\t" } else { "" });
    }
    let mut quoted = format!("\"{side}/");
    for c in path.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            _ if c.is_ascii_control() => _ = write!(quoted, "\\{:03o}", u32::from(c)),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

/// A diff for the eye, without its carriage returns, tabs and byte order marks.
pub fn lines(diff: &str) -> Vec<Line> {
    let line = |text: &str| {
        let role = match text.as_bytes() {
            [b'-', b'-', b'-', b' ', ..] | [b'+', b'+', b'+', b' ', ..] => Role::Heading,
            [b'+', ..] => Role::Create,
            [b'-', ..] => Role::Delete,
            [b'@' | b'\\', ..] => Role::Muted,
            _ => Role::Plain,
        };
        Line::of(role, text.replace('\t', "  ").replace('\u{feff}', ""))
    };
    diff.lines().map(line).collect()
}

/// Whether [`lines`] shows the diff as it is, so that `patch` would take a copy from the screen.
pub fn is_shown_exactly(diff: &str) -> bool {
    lines(diff).iter().map(|it| format!("{it}\n")).collect::<String>() == diff
}
