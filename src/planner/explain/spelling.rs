//! Changes that nobody would call an edit: the same text with other line ends, and the same value in another type.

use std::io::Read;

use base64::Engine;

use super::Cause;
use super::origin::starts;
use crate::base::equivalence::{fingerprint, same};
use crate::base::limits::FILE_BYTES;
use crate::base::source::Span;
use crate::base::value::{Kind, Number, Type, Value, convert};
use crate::planner::origins::{Origin, Origins, Source};

pub const FIX_LINE_ENDS: &str = "Save the file with the line ends that it had. A line such as `* text=auto eol=lf` in .gitattributes keeps a checkout from changing them.";

/// The cause, summary and fix, if that is all that differs.
pub fn explain(
    before: &Value,
    after: &Value,
    origins: Option<&Origins>,
) -> Option<(Cause, String, &'static str)> {
    if let Some(change) = line_ends(before, after) {
        let entries = origins.into_iter().flat_map(Origins::entries).map(|it| it.origin);
        let (files, lines): (Vec<&Origin>, Vec<&Origin>) =
            entries.partition(|it| it.source == Source::File);
        let has_lines =
            |it: &&Origin| it.expression.as_ref().is_some_and(|it| it.text().contains('\n'));
        let from = if files.is_empty() {
            starts(lines.into_iter().filter(has_lines))
        } else {
            starts(files)
        };
        let from = if from.is_empty() { from } else { format!(" The text comes from {from}.") };
        return Some((Cause::LineEnds, format!("Only {change}.{from}"), FIX_LINE_ENDS));
    }
    let (summary, fix) = conversion(before, after, origins)?;
    Some((Cause::Conversion, summary, fix))
}

/// Whether two values differ only as a cloud respells what it is given: in case, outer spaces, a final dot, or order.
pub fn is_respelled(a: &Value, b: &Value) -> bool {
    let bare = |text: &str| text.trim().trim_end_matches(['.', '/']).to_lowercase();
    a.as_str().zip(b.as_str()).is_some_and(|(a, b)| bare(a) == bare(b)) || is_reordered(a, b)
}

/// Completes "Only …".
fn line_ends(before: &Value, after: &Value) -> Option<&'static str> {
    let (before, after) = (before.as_str()?, after.as_str()?);
    let (before, after) =
        decoded(before).zip(decoded(after)).unwrap_or_else(|| (before.into(), after.into()));
    let (old, new) = (before.replace("\r\n", "\n"), after.replace("\r\n", "\n"));
    if before == after {
        None
    } else if old == new {
        Some(if after.len() > before.len() {
            "its line ends change, from LF to CRLF"
        } else {
            "its line ends change, from CRLF to LF"
        })
    } else if old.trim_end_matches('\n') == new.trim_end_matches('\n') {
        Some("the line end after its last line changes")
    } else if old.trim_start_matches('\u{feff}') == new.trim_start_matches('\u{feff}') {
        Some("the byte order mark at its start changes")
    } else {
        None
    }
}

/// The text that `base64encode` or `base64gzip` was given.
pub fn decoded(text: &str) -> Option<String> {
    let bytes = base64::engine::general_purpose::STANDARD.decode(text).ok()?;
    let mut unpacked = String::new();
    match flate2::read::GzDecoder::new(&bytes[..]).take(FILE_BYTES).read_to_string(&mut unpacked) {
        Ok(_) => Some(unpacked),
        Err(_) => String::from_utf8(bytes).ok(),
    }
}

fn conversion(
    before: &Value,
    after: &Value,
    origins: Option<&Origins>,
) -> Option<(String, &'static str)> {
    if before.is_null() || after.is_null() {
        return None;
    }
    let (old, new) = (before.ty(), after.ty());
    if old != new
        && (same(before, after) || convert(before, &new).is_ok_and(|it| same(&it, after)))
        && fits_both_ways(before, after)
    {
        let fix = "Convert it back with tostring, tonumber, tolist or toset, or look for a variable's type or a conditional that converts it.";
        // An object's type spells out its keys, which may be secret.
        let [old, new] =
            [old, new].map(|it| it.to_string().split(' ').next().unwrap_or_default().to_owned());
        let summary = if old == new {
            format!("Only the types inside this {old} change.")
        } else {
            format!("Only its type changes, from {old} to {new}.")
        };
        return Some((summary, fix));
    }
    let all = origins.into_iter().flat_map(Origins::all).map(|it| it.origin).collect::<Vec<_>>();
    let number = |value: &Value| Number::parse(value.as_str()?);
    if number(before)
        .zip(number(after))
        .is_some_and(|(old, new)| old == new && after.as_str() == Some(&new.to_string()))
        && all.iter().any(|it| is_unquoted(it))
    {
        let summary = "It is the same number, and loses its zeros because it is converted from a number to a string.";
        return Some((
            summary.into(),
            "Put it in quotes, and give each variable on its way the type string.",
        ));
    }
    let is_a_set = |it: &&Origin| {
        it.value.as_ref().is_some_and(|it| matches!(it.kind(), Kind::Set(..)))
            || it.expression.as_ref().is_some_and(is_in_toset)
    };
    if is_reordered(before, after) && all.iter().any(is_a_set) {
        return Some((
            "Only the order of its elements changes: they pass through a set, which sorts them."
                .into(),
            "To keep the order, use a list all the way.",
        ));
    }
    None
}

/// Origins pass through a conversion, so the call may be around the expression that they show.
fn is_in_toset(expression: &Span) -> bool {
    let line = expression.file().line(expression.line()).unwrap_or_default();
    [line, expression.text()].iter().any(|it| it.contains("toset("))
}

/// Converting an object drops attributes, and that is more than a change of type.
fn fits_both_ways(before: &Value, after: &Value) -> bool {
    before.children().count() == after.children().count()
}

/// Whether the value may be a number here. A variable file's value is shown after conversion, so it always may.
fn is_unquoted(origin: &Origin) -> bool {
    matches!(origin.source, Source::Given(_) | Source::Default | Source::DataFile)
        || origin.value.as_ref().is_some_and(|it| it.ty() == Type::Number)
        || origin.expression.as_ref().is_some_and(|it| Number::parse(it.text()).is_some())
}

pub fn is_reordered(a: &Value, b: &Value) -> bool {
    let sorted = |value: &Value| {
        let mut prints: Vec<u64> = value.items()?.iter().map(fingerprint).collect();
        prints.sort_unstable();
        Some(prints)
    };
    sorted(a).zip(sorted(b)).is_some_and(|(a, b)| a == b)
}
