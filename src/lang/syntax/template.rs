//! The text of quoted strings, heredocs and template files: escapes, strip markers and indentation.
//!
//! Markers and indentation reach across directives, so a template is first laid out flat, then nested.

use std::ops::Range;

use hcl::edit::template::{Directive, Element, Strip, Template};

use super::lower::{Source, range_of};
use super::{Expr, ExprKind, TemplatePart, parse_error};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Name, Value};

enum Piece {
    /// At most one line.
    Text(String),
    Interpolation(Expr),
    If(Expr),
    For(Option<Name>, Name, Expr),
    /// `else`, `endif` or `endfor`. Every `If` has two of these.
    End,
}

struct Layout<'a> {
    source: &'a Source<'a>,
    /// The text between the quotes or markers.
    content: Range<usize>,
    is_quoted: bool,
    depth: usize,
    pieces: Vec<Piece>,
    strips_next: bool,
}

impl Source<'_> {
    /// A quoted string or a heredoc; `template` is `None` if it holds only text.
    pub(super) fn string(
        &self,
        template: Option<&Template>,
        range: Range<usize>,
        depth: usize,
    ) -> Result<ExprKind, Diagnostic> {
        let written = self.slice(range.clone());
        let is_quoted = written.starts_with('"');
        let after = |line_end: Option<usize>| range.start + line_end.unwrap_or(0) + 1;
        let content = if is_quoted {
            inside_quotes(range.clone())
        } else {
            after(written.find('\n'))..after(written.rfind('\n'))
        };
        let mut layout = Layout::new(self, content, is_quoted, depth);
        match template {
            Some(template) => layout.add_template(template)?,
            None => layout.add_text(range)?,
        }
        if written.starts_with("<<-") {
            dedent(&mut layout.pieces);
        }
        Ok(layout.finish())
    }

    pub(super) fn bare_template(&self, template: &Template) -> Result<ExprKind, Diagnostic> {
        let start = self.text.len() - self.text.trim_start_matches('\u{feff}').len();
        let mut layout = Layout::new(self, start..self.text.len(), false, 0);
        layout.add_template(template)?;
        Ok(layout.finish())
    }

    pub(super) fn quoted_text(&self, range: Range<usize>) -> Result<String, Diagnostic> {
        self.unescape(inside_quotes(range))
    }

    fn unescape(&self, range: Range<usize>) -> Result<String, Diagnostic> {
        let mut rest = self.slice(range.clone());
        let mut text = String::with_capacity(rest.len());
        while let Some((plain, escape)) = rest.split_once('\\') {
            text += &unescape_markers(plain);
            let Some((character, length)) = escaped_character(escape) else {
                let detail = r#"A backslash takes n, r, t, ", \, uNNNN or UNNNNNNNN."#;
                return Err(Diagnostic::error("Invalid escape sequence", detail)
                    .at(&self.point(range.end - escape.len() - 1))
                    .hint(r"For a backslash itself, as in a regular expression or a Windows path, write \\."));
            };
            text.push(character);
            rest = &escape[length..];
        }
        Ok(text + &unescape_markers(rest))
    }
}

fn inside_quotes(range: Range<usize>) -> Range<usize> {
    range.start + 1..range.end.saturating_sub(1)
}

fn unescape_markers(text: &str) -> String {
    if text.contains('{') {
        text.replace("$${", "${").replace("%%{", "%{")
    } else {
        text.to_owned()
    }
}

/// The character that the text after a backslash stands for, and how many bytes name it.
fn escaped_character(escape: &str) -> Option<(char, usize)> {
    let code = |length: usize| {
        let digits = escape.get(1..length).filter(|digits| !digits.starts_with('+'))?;
        Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, length))
    };
    match escape.chars().next()? {
        'n' => Some(('\n', 1)),
        'r' => Some(('\r', 1)),
        't' => Some(('\t', 1)),
        same @ ('"' | '\\') => Some((same, 1)),
        'u' => code(5),
        'U' => code(9),
        _ => None,
    }
}

impl<'a> Layout<'a> {
    fn new(source: &'a Source<'a>, content: Range<usize>, is_quoted: bool, depth: usize) -> Self {
        Self { source, content, is_quoted, depth, pieces: Vec::new(), strips_next: false }
    }

    fn add_template(&mut self, template: &Template) -> Result<(), Diagnostic> {
        self.depth += 1;
        for element in template.iter() {
            match element {
                Element::Literal(_) => self.add_text(range_of(element))?,
                Element::Interpolation(it) => {
                    let expr = self.source.expr(&it.expr, self.depth)?;
                    self.add_control(Piece::Interpolation(expr), it.strip);
                }
                Element::Directive(directive) => self.add_directive(directive)?,
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn add_directive(&mut self, directive: &Directive) -> Result<(), Diagnostic> {
        match directive {
            Directive::If(it) => {
                let condition = self.source.expr(&it.if_expr.cond_expr, self.depth)?;
                self.add_control(Piece::If(condition), it.if_expr.strip);
                self.add_template(&it.if_expr.template)?;
                if let Some(otherwise) = &it.else_expr {
                    self.add_control(Piece::End, otherwise.strip);
                    self.add_template(&otherwise.template)?;
                }
                self.add_control(Piece::End, it.endif_expr.strip);
                if it.else_expr.is_none() {
                    self.pieces.push(Piece::End);
                }
            }
            Directive::For(it) => {
                let head = &it.for_expr;
                let key = head.key_var.as_ref().map(|name| name.as_str().into());
                let collection = self.source.expr(&head.collection_expr, self.depth)?;
                self.add_control(
                    Piece::For(key, head.value_var.as_str().into(), collection),
                    head.strip,
                );
                self.add_template(&head.template)?;
                self.add_control(Piece::End, it.endfor_expr.strip);
            }
        }
        Ok(())
    }

    fn add_text(&mut self, range: Range<usize>) -> Result<(), Diagnostic> {
        let range = range.start.max(self.content.start)..range.end.min(self.content.end);
        parse_error::check_encoding(self.source, range.clone())?;
        let first = self.pieces.len();
        if self.is_quoted {
            self.pieces.push(Piece::Text(self.source.unescape(range)?));
        } else {
            let lines = self.source.slice(range).split_inclusive('\n');
            self.pieces.extend(lines.map(|line| Piece::Text(unescape_markers(line))));
        }
        if std::mem::take(&mut self.strips_next)
            && let Some(Piece::Text(text)) = self.pieces.get_mut(first)
        {
            *text = text.trim_start().to_owned();
        }
        Ok(())
    }

    fn add_control(&mut self, piece: Piece, strip: Strip) {
        if strip.strip_start()
            && let Some(Piece::Text(text)) = self.pieces.last_mut()
        {
            text.truncate(text.trim_end().len());
        }
        self.pieces.push(piece);
        self.strips_next = strip.strip_end();
    }

    fn finish(self) -> ExprKind {
        let is_alone = self.pieces.len() == 1;
        match <[TemplatePart; 1]>::try_from(nest(&mut self.pieces.into_iter())) {
            Ok([TemplatePart::Text(text)]) => ExprKind::Literal(Value::string(text)),
            Ok([TemplatePart::Interpolation(expr)]) if is_alone => ExprKind::Wrapped(expr.into()),
            Ok(part) => ExprKind::Template(part.into()),
            Err(parts) if parts.is_empty() => ExprKind::Literal(Value::string("")),
            Err(parts) => ExprKind::Template(parts),
        }
    }
}

/// For `<<-`: removes the smallest indentation from every line. Blank lines are ignored and left as they are
/// (case `lang-heredocs`).
fn dedent(pieces: &mut [Piece]) {
    let mut least = usize::MAX;
    let mut lines = Vec::new();
    let mut starts_line = true;
    for piece in pieces {
        let Piece::Text(text) = piece else {
            if std::mem::take(&mut starts_line) {
                least = 0;
            }
            continue;
        };
        let ends_line = text.ends_with('\n');
        if starts_line && !(ends_line && text.trim().is_empty()) {
            least = least.min(text.chars().take_while(|c| c.is_whitespace()).count());
            lines.push(text);
        }
        starts_line = ends_line;
    }
    for text in lines {
        let indent: usize = text.chars().take(least).map(char::len_utf8).sum();
        text.replace_range(..indent, "");
    }
}

/// The parts up to the next unmatched [`Piece::End`].
fn nest(pieces: &mut impl Iterator<Item = Piece>) -> Vec<TemplatePart> {
    let mut parts = Vec::new();
    while let Some(piece) = pieces.next() {
        match piece {
            Piece::Text(text) => {
                if let Some(TemplatePart::Text(earlier)) = parts.last_mut() {
                    earlier.push_str(&text);
                } else if !text.is_empty() {
                    parts.push(TemplatePart::Text(text));
                }
            }
            Piece::Interpolation(expr) => parts.push(TemplatePart::Interpolation(expr)),
            Piece::If(condition) => {
                parts.push(TemplatePart::If {
                    condition,
                    then: nest(pieces),
                    otherwise: nest(pieces),
                });
            }
            Piece::For(key_name, value_name, collection) => {
                parts.push(TemplatePart::For {
                    id: super::LoopId::next(),
                    key_name,
                    value_name,
                    collection,
                    body: nest(pieces),
                });
            }
            Piece::End => break,
        }
    }
    parts
}
