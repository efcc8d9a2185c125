//! Builds the diagnostics for parse errors. They describe the original source, not the repaired text that the HCL
//! library sees.

use std::ops::Range;
use std::sync::Arc;

use super::lower::Source;
use super::repair::{self, Context, Frame, ObjectPosition, Scan, ScanError, Start, Terminator};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::source::{SourceFile, Span};

pub(super) fn check_is_text(file: &Arc<SourceFile>) -> Result<(), Diagnostic> {
    // A comment may hold any byte, but no text file has a NUL on its first line.
    if !file.line(1).is_some_and(|line| line.contains('\0'))
        && !file.line(2).is_some_and(|line| line.starts_with('\0'))
    {
        return Ok(());
    }
    let detail = format!("{} is not UTF-8 text: it is UTF-16, or a binary file.", file.name());
    Err(Diagnostic::error("Invalid character encoding", detail)
        .at(&file.span(0..0))
        .hint("Save it as UTF-8. In Windows PowerShell, > writes UTF-16."))
}

/// Terraform lets bytes that aren't UTF-8 pass in comments and in JSON, but not in the text of a template.
pub(super) fn check_encoding(source: &Source<'_>, text: Range<usize>) -> Result<(), Diagnostic> {
    let Some(at) = source.slice(text.clone()).find('\u{fffd}') else { return Ok(()) };
    let place = source.point(text.start + at);
    if !place.file().has_invalid_utf8() || place.file().is_json() {
        return Ok(());
    }
    Err(Diagnostic::error("Invalid character encoding", "This text is not UTF-8.")
        .at(&place)
        .hint("Save the file as UTF-8."))
}

pub(super) fn merge_conflict(file: &Arc<SourceFile>) -> Option<Diagnostic> {
    let text = file.text();
    let (at, marker) = text
        .match_indices("<<<<<<<")
        .find(|&(at, _)| at == 0 || text[..at].ends_with('\n'))
        .filter(|&(at, _)| text[at..].contains("\n>>>>>>>"))?;
    let error = Diagnostic::error("Unresolved merge conflict", "The file holds conflict markers.");
    let hint = "Keep one side, and delete the <<<<<<<, ======= and >>>>>>> lines.";
    Some(error.at(&file.span(at..at + marker.len())).hint(hint))
}

/// Reports a file whose lines end in CR alone. Terraform reads it as one line, so if it starts with a comment the whole
/// file is silently ignored.
pub fn old_line_ends(file: &Arc<SourceFile>, severity: Severity) -> Option<Diagnostic> {
    let text = file.text().trim_end();
    if file.is_json() || text.contains('\n') {
        return None;
    }
    let at = text.find('\r')?;
    let detail = "The lines of this file end in CR alone, so all of it is read as one line.";
    let found = Diagnostic::new(severity, "Invalid line ends", detail).at(&file.span(at..at));
    Some(found.hint("Save it with LF or CRLF line ends."))
}

pub(super) fn too_deep(span: &Span) -> Diagnostic {
    let detail = "This has more levels of brackets, blocks, conditionals or chained steps than planscope reads.";
    Diagnostic::error("Nested too deeply", detail)
        .at(span)
        .hint("Move an inner part into a local value.")
}

/// The error that the repair scan found by itself, if any, including an unterminated string or heredoc.
pub(super) fn from_scan(source: &Source<'_>, scan: &Scan<'_>) -> Option<Diagnostic> {
    let Frame { context, start } = scan.innermost();
    let line = source.point(start).line();
    let Some((error, at)) = scan.error else {
        let detail = match context {
            Context::Text(Terminator::Marker(marker))
            | Context::Directive(_, Terminator::Marker(marker)) => {
                format!(
                    "The heredoc on line {line} needs {marker} alone on a line, and a line end after it."
                )
            }
            Context::Text(Terminator::Quote) | Context::Directive(_, Terminator::Quote) => {
                "The string has no closing quote.".to_owned()
            }
            _ => return None,
        };
        let end = source.point(source.text.len());
        return Some(Diagnostic::error("Unterminated template string", detail).at(&end));
    };
    let error = match error {
        ScanError::TooDeep => too_deep(&source.point(at)),
        ScanError::OpenComment => Diagnostic::error("Unterminated comment", "This /* has no */."),
        ScanError::LineEndInString => {
            Diagnostic::error("Invalid multi-line string", "The line ends inside a quoted string.")
                .hint("Add the closing quote. For several lines, write \\n or use a heredoc.")
        }
        ScanError::CarriageReturn => Diagnostic::error(
            "Invalid character",
            "The text holds a carriage return without a line feed.",
        )
        .hint("Remove it, or write \\r in a quoted string."),
        ScanError::UnknownDirective => Diagnostic::error(
            "Invalid template control keyword",
            "After %{ comes if, else, endif, for or endfor.",
        )
        .hint("For the text %{ itself, write %%{."),
        ScanError::StrayDirective => Diagnostic::error(
            "Unexpected template directive",
            "This does not match the innermost open if or for.",
        ),
        ScanError::OpenDirective(closer) => Diagnostic::error(
            "Unexpected end of template",
            format!("The directive on line {line} has no %{{ {closer} }}."),
        ),
    };
    Some(error.at(&source.point(at)))
}

pub(super) fn from_parser(
    source: &Source<'_>,
    start: Start,
    scan: &Scan<'_>,
    error: &hcl::edit::parser::Error,
) -> Diagnostic {
    let at = source.text.floor_char_boundary(error.location().offset());
    let (before, rest) = source.text.split_at(at);
    let (message, place) = (error.message(), source.point(at));
    if message.contains("nesting depth") {
        return too_deep(&place);
    }
    if message.contains("chained binary operators") {
        return Diagnostic::error("Too many operators", "planscope reads at most 128 in one chain, comparisons and those of a part in parentheses included.")
            .at(&place)
            .hint("Move a part into a local value, or use sum, alltrue or anytrue.");
    }
    if message.contains("redefined attribute") {
        let detail = format!("{:?} is already set above.", repair::word_at(rest, 0));
        return Diagnostic::error("Attribute redefined", detail)
            .at(&place)
            .hint("Remove one of the two.");
    }
    // The library reports the end of the input at its last byte.
    let is_at_end = at + 1 >= source.text.len() && !rest.starts_with([')', ']', '}']);
    if is_at_end && scan.open.len() > 1 {
        return unclosed(source, scan.innermost());
    }
    let found = rest.chars().next().unwrap_or('\n');
    let (summary, expected) = stray_character(found).unwrap_or_else(|| {
        let around = repair::scan(before, start);
        expectation(source, message, around.innermost(), found)
    });
    let found = if matches!(found, '\n' | '\r') {
        "the end of the line".to_owned()
    } else if found.is_alphanumeric() {
        format!("{:?}", repair::word_at(rest, 0))
    } else {
        format!("{found:?}")
    };
    Diagnostic::error(summary, format!("Found {found}. {expected}")).at(&place)
}

fn unclosed(source: &Source<'_>, frame: Frame<'_>) -> Diagnostic {
    let (summary, closer) = match frame.context {
        Context::Body { .. } => ("Unclosed configuration block", '}'),
        Context::Brackets(b']') => ("Unterminated tuple constructor expression", ']'),
        Context::Brackets(b')') => ("Unbalanced parentheses", ')'),
        _ if is_control(source, frame) => ("Unclosed template interpolation sequence", '}'),
        _ => ("Unterminated object constructor expression", '}'),
    };
    Diagnostic::error(summary, format!("The text ends before the {closer} that closes this."))
        .at(&source.point(frame.start))
        .hint(format!("Add the missing {closer}, here or in something nested in it."))
}

fn is_control(source: &Source<'_>, frame: Frame<'_>) -> bool {
    source.text[..frame.start].ends_with(['$', '%'])
}

fn stray_character(found: char) -> Option<(&'static str, &'static str)> {
    Some(match found {
        '\'' | '`' | '“' | '”' | '‘' | '’' => {
            ("Invalid character", "Strings take straight double quotes.")
        }
        ';' => ("Invalid character", "Arguments are separated by line ends."),
        '$' => ("Invalid character", "Outside a string, write the expression without ${ and }."),
        '\u{fffd}' => ("Invalid character encoding", "Save the file as UTF-8."),
        '\n' | '\r' | '\t' => return None,
        _ if "\\@^".contains(found)
            || !(found.is_alphanumeric() || found.is_ascii_graphic() || found == ' ') =>
        {
            ("Invalid character", "It can stand only in a string or a comment.")
        }
        _ => return None,
    })
}

fn expectation(
    source: &Source<'_>,
    message: &str,
    frame: Frame<'_>,
    found: char,
) -> (&'static str, &'static str) {
    let opens_for = || repair::word_at(source.text[frame.start + 1..].trim_start(), 0) == "for";
    if message.contains("invalid expression") {
        return ("Invalid expression", "A value should start here.");
    }
    if message.contains("traversal operator") {
        return (
            "Invalid attribute name",
            "A name should follow the dot. An index goes in brackets.",
        );
    }
    if matches!(frame.context, Context::Brackets(b']' | b'}')) && opens_for() {
        return (
            "Invalid 'for' expression",
            "The forms are [for x in list : value] and {for k, v in map : key => value}.",
        );
    }
    if message.contains("expected `:`") {
        return ("Missing false expression in conditional", "The form is condition ? a : b.");
    }
    match frame.context {
        Context::Object(ObjectPosition::Value) => {
            ("Missing attribute separator", "A comma, a line end or } should follow a value.")
        }
        Context::Object(_) => ("Missing key/value separator", "The form is key = value."),
        Context::Brackets(b']') => ("Missing item separator", "A comma or ] should come here."),
        Context::Brackets(b')') => ("Missing argument separator", "A comma or ) should come here."),
        Context::Brackets(b'}') => {
            ("Extra characters after interpolation expression", "A } should come here.")
        }
        Context::Brackets(_) => {
            ("Extra characters after expression", "Only one value can be given.")
        }
        Context::Text(_) | Context::Directive(..) => {
            ("Invalid template", "This is not a complete interpolation or directive.")
        }
        Context::Body { in_value: true, .. } if found == ',' => {
            ("Unexpected comma after argument", "Arguments are separated by line ends.")
        }
        Context::Body { in_value: true, .. } => {
            ("Missing newline after argument", "The line should end after the value.")
        }
        Context::Body { .. } => (
            "Argument or block definition required",
            "Each line should be name = value, or open a block with { on that same line.",
        ),
    }
}
