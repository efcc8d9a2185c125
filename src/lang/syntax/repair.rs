//! Rewrites source, byte for byte, into the part of the language that the HCL library reads correctly.
//!
//! | Source | Becomes | Because the library |
//! | --- | --- | --- |
//! | comments, a byte order mark | spaces | trips on a lone CR, and on the mark |
//! | line ends inside brackets | spaces | refuses them in `for` and after `!` |
//! | `{a = 1⏎b = 2}` | `[a , 1,b , 2]` | refuses repeated keys, in quadratic time |
//! | heredocs, and the text of templates | quoted strings of spaces | gets escapes, indentation and empty heredocs wrong |
//! | numbers | zeros | holds them as `f64` |
//!
//! Offsets don't change, so lowering can read the blanked text from the original source (case `files-parser-gaps`).

use std::ops::Range;

use crate::base::limits::NESTING;

/// Written over invalid source. No token starts with this byte, so the library reports an error exactly there.
const INVALID: u8 = b';';

const CONTINUES: [char; 15] =
    ['.', '[', '(', '+', '-', '*', '/', '%', '?', '<', '>', '=', '!', '&', '|'];

pub(super) struct Scan<'a> {
    text: &'a str,
    at: usize,
    pub repaired: Vec<u8>,
    /// The brackets, blocks and templates still open where the scan stopped, outermost first. Never empty.
    pub open: Vec<Frame<'a>>,
    /// The arguments of top-level blocks: for each, the offset of its block and its own range.
    pub statements: Vec<(usize, Range<usize>)>,
    /// Where top-level statements end.
    pub ends: Vec<usize>,
    /// What stopped the scan early, and where.
    pub error: Option<(ScanError, usize)>,
}

#[derive(Clone, Copy)]
pub(super) enum Start {
    Body,
    Expression,
    Template,
}

#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    pub context: Context<'a>,
    pub start: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Context<'a> {
    Body {
        statement: Option<usize>,
        in_value: bool,
    },
    Object(ObjectPosition),
    /// Inside brackets, where line ends are ignored. Holds the closing byte.
    Brackets(u8),
    Text(Terminator<'a>),
    /// The text between `%{if}` or `%{for}` and the keyword that closes it.
    Directive(&'static str, Terminator<'a>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ObjectPosition {
    BeforeKey,
    Key { open_conditionals: usize },
    Value,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Terminator<'a> {
    Quote,
    Marker(&'a str),
    Input,
}

#[derive(Clone, Copy)]
pub(super) enum ScanError {
    TooDeep,
    OpenComment,
    LineEndInString,
    CarriageReturn,
    UnknownDirective,
    StrayDirective,
    OpenDirective(&'static str),
}

pub(super) fn scan(text: &str, start: Start) -> Scan<'_> {
    let context = match start {
        Start::Body => Context::Body { statement: None, in_value: false },
        Start::Expression => Context::Brackets(INVALID),
        Start::Template => Context::Text(Terminator::Input),
    };
    let open = vec![Frame { context, start: 0 }];
    let (statements, ends) = Default::default();
    let mut scan = Scan { text, at: 0, repaired: text.into(), open, statements, ends, error: None };
    if text.starts_with('\u{feff}') {
        scan.fill(3, b' ');
    }
    scan.error = scan.run().err().map(|error| (error, scan.at));
    scan
}

/// The name that starts at an offset, or nothing.
pub(super) fn word_at(text: &str, at: usize) -> &str {
    let rest = text.get(at..).unwrap_or_default();
    let ends = |c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_' && c != '-';
    rest.split(ends).next().unwrap_or_default()
}

/// The length of the space or comment that the text starts with. An unclosed comment has none.
fn blank_length(rest: &str) -> Option<usize> {
    match rest.as_bytes() {
        [b' ' | b'\t', ..] | [b'\r', b'\n', ..] => Some(1),
        [b'#', ..] | [b'/', b'/', ..] => Some(rest.find('\n').unwrap_or(rest.len())),
        [b'/', b'*', ..] => rest[2..].find("*/").map(|end| end + 4),
        _ => None,
    }
}

fn first_word(mut rest: &str) -> &str {
    while let Some(length) = blank_length(rest).or(rest.starts_with('\n').then_some(1)) {
        rest = &rest[length..];
    }
    word_at(rest, 0)
}

fn number_length(rest: &[u8]) -> usize {
    let digits =
        |from: usize| from + rest[from..].iter().take_while(|c| c.is_ascii_digit()).count();
    let mut end = digits(0);
    if let [b'.', b'0'..=b'9', ..] | [b'.', b'e' | b'E', b'0'..=b'9' | b'+' | b'-', ..] =
        rest[end..]
    {
        end = digits(end + 1);
    }
    match rest[end..] {
        [b'e' | b'E', b'0'..=b'9', ..] => digits(end + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits(end + 2),
        _ => end,
    }
}

impl<'a> Scan<'a> {
    pub fn innermost(&self) -> Frame<'a> {
        self.open[self.open.len() - 1]
    }

    fn run(&mut self) -> Result<(), ScanError> {
        while self.at < self.text.len() {
            if self.open.len() > NESTING {
                return Err(ScanError::TooDeep);
            }
            match self.innermost().context {
                Context::Text(terminator) | Context::Directive(_, terminator) => {
                    self.template(terminator)?
                }
                _ => self.code()?,
            }
        }
        match self.innermost().context {
            Context::Directive(closer, Terminator::Input) => Err(ScanError::OpenDirective(closer)),
            _ => Ok(()),
        }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn fill(&mut self, length: usize, byte: u8) {
        self.repaired[self.at..self.at + length].fill(byte);
        self.at += length;
    }

    fn set(&mut self, context: Context<'a>) {
        let last = self.open.len() - 1;
        self.open[last].context = context;
    }

    fn enter(&mut self, context: Context<'a>, written: u8) {
        self.open.push(Frame { context, start: self.at });
        self.fill(1, written);
    }

    fn code(&mut self) -> Result<(), ScanError> {
        let rest = self.rest();
        match (blank_length(rest), rest.as_bytes()) {
            (Some(length), _) => self.fill(length, b' '),
            (None, [b'/', b'*', ..]) => return Err(ScanError::OpenComment),
            (None, [b'\n', ..]) => self.line_end(),
            (None, &[closer @ (b')' | b']' | b'}'), ..]) => self.close(closer),
            _ => self.token(),
        }
        Ok(())
    }

    fn line_end(&mut self) {
        match self.innermost().context {
            Context::Body { .. } => {
                self.end_statement();
                self.at += 1;
                if self.open.len() == 1 {
                    self.ends.push(self.at);
                }
            }
            Context::Object(ObjectPosition::Key { .. } | ObjectPosition::Value) => self.end_item(),
            _ => self.fill(1, b' '),
        }
    }

    fn end_statement(&mut self) {
        if let [outer, inner] = self.open[..]
            && let Context::Body { statement: Some(block), .. } = outer.context
            && let Context::Body { statement: Some(start), in_value: true } = inner.context
        {
            self.statements.push((block, start..self.at));
        }
        self.set(Context::Body { statement: None, in_value: false });
    }

    fn end_item(&mut self) {
        let is_whole = self.innermost().context == Context::Object(ObjectPosition::Value);
        self.set(Context::Object(ObjectPosition::BeforeKey));
        self.fill(1, if is_whole { b',' } else { INVALID });
    }

    fn close(&mut self, closer: u8) {
        if self.open.len() == 1 {
            return self.fill(1, INVALID);
        }
        let written = match (self.innermost().context, closer) {
            (Context::Body { .. }, b'}') => {
                self.end_statement();
                closer
            }
            (Context::Object(ObjectPosition::Key { .. }), b'}') => INVALID,
            (Context::Object(_), b'}') => b']',
            (Context::Brackets(wanted), _) if wanted == closer => closer,
            _ => return self.fill(1, INVALID),
        };
        self.open.pop();
        self.fill(1, written);
    }

    fn token(&mut self) {
        match self.innermost().context {
            // After a closing bracket, the library would read on across the line end.
            Context::Body { statement: None, .. } if self.rest().starts_with(CONTINUES) => {
                return self.fill(1, INVALID);
            }
            Context::Body { statement: None, in_value } => {
                self.set(Context::Body { statement: Some(self.at), in_value });
            }
            Context::Object(ObjectPosition::BeforeKey) => {
                self.set(Context::Object(ObjectPosition::Key { open_conditionals: 0 }));
            }
            _ => {}
        }
        let rest = self.rest();
        match rest.as_bytes() {
            [b'"', ..] => self.enter(Context::Text(Terminator::Quote), b'"'),
            [b'(', ..] => self.enter(Context::Brackets(b')'), b'('),
            [b'[', ..] => self.enter(Context::Brackets(b']'), b'['),
            [b'{', ..] => self.brace(),
            [b'<', b'<', ..] => self.heredoc(),
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>', ..] | [b':', b':', ..] => {
                self.at += 2;
            }
            &[mark @ (b'=' | b':' | b'?' | b','), ..] => self.separator(mark),
            // The library refuses an index with a leading zero.
            [b'.', index @ ..] => {
                self.at += 1;
                let digits = index.iter().take_while(|c| c.is_ascii_digit()).count();
                // Terraform reads `a.0.1` as one index, a fraction, and refuses it.
                let is_fraction = digits > 0 && matches!(index[digits..], [b'.', b'0'..=b'9', ..]);
                self.fill(digits, if is_fraction { INVALID } else { b'1' });
            }
            number @ [b'0'..=b'9', ..] => self.fill(number_length(number), b'0'),
            [b'-', ..] => self.at += 1,
            _ => self.at += word_at(rest, 0).len().max(1),
        }
    }

    fn brace(&mut self) {
        if matches!(self.innermost().context, Context::Body { in_value: false, .. }) {
            self.enter(Context::Body { statement: None, in_value: false }, b'{');
        } else if first_word(&self.rest()[1..]) == "for" {
            self.enter(Context::Brackets(b'}'), b'{');
        } else {
            self.enter(Context::Object(ObjectPosition::BeforeKey), b'[');
        }
    }

    fn separator(&mut self, mark: u8) {
        let key = |open_conditionals| Context::Object(ObjectPosition::Key { open_conditionals });
        match (self.innermost().context, mark) {
            (Context::Body { statement, .. }, b'=') => {
                self.set(Context::Body { statement, in_value: true });
            }
            (Context::Object(_), b',') => return self.end_item(),
            (Context::Object(ObjectPosition::Key { open_conditionals: open }), _) => match mark {
                b'?' => self.set(key(open + 1)),
                b':' if open > 0 => self.set(key(open - 1)),
                _ => {
                    self.set(Context::Object(ObjectPosition::Value));
                    return self.fill(1, b',');
                }
            },
            _ => {}
        }
        self.at += 1;
    }

    fn heredoc(&mut self) {
        let rest = self.rest();
        let opener = if rest.starts_with("<<-") { 3 } else { 2 };
        let marker = word_at(rest, opener);
        let after = &rest[opener + marker.len()..];
        if !super::is_identifier(marker) || !(after.starts_with('\n') || after.starts_with("\r\n"))
        {
            return self.fill(2, INVALID);
        }
        self.enter(Context::Text(Terminator::Marker(marker)), b'"');
        self.fill(opener + marker.len() - 1, b' ');
    }

    fn template(&mut self, terminator: Terminator<'a>) -> Result<(), ScanError> {
        let rest = self.rest();
        match (rest.as_bytes(), terminator) {
            ([b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..], _) => self.fill(3, b' '),
            ([b'$', b'{', ..], _) => self.control(),
            ([b'%', b'{', ..], _) => self.directive(terminator)?,
            ([b'\\', b'\\' | b'"', ..], Terminator::Quote) => self.fill(2, b' '),
            ([b'"', ..], Terminator::Quote) => self.end_template(1)?,
            ([b'\n', ..], Terminator::Quote) => return Err(ScanError::LineEndInString),
            ([b'\r', next, ..], Terminator::Quote | Terminator::Marker(_)) if *next != b'\n' => {
                return Err(ScanError::CarriageReturn);
            }
            ([b'\n', ..], Terminator::Marker(marker)) => {
                self.fill(1, b' ');
                if let Some((line, _)) = self.rest().split_once('\n')
                    && line.trim() == marker
                {
                    self.end_template(line.trim_end().len())?;
                }
            }
            (bytes, _) => {
                let plain = bytes[1..].iter().take_while(|c| !b"$%\\\"\r\n".contains(c)).count();
                self.fill(1 + plain, b' ');
            }
        }
        Ok(())
    }

    fn control(&mut self) {
        self.at += 1;
        self.enter(Context::Brackets(b'}'), b'{');
    }

    fn directive(&mut self, terminator: Terminator<'a>) -> Result<(), ScanError> {
        let head = &self.rest()[2..];
        let start = self.at;
        let opened = |closer| Frame { context: Context::Directive(closer, terminator), start };
        match (first_word(head.strip_prefix('~').unwrap_or(head)), self.innermost().context) {
            ("if", _) => self.open.push(opened("endif")),
            ("for", _) => self.open.push(opened("endfor")),
            ("else", Context::Directive("endif", _)) => {}
            (word, Context::Directive(closer, _)) if word == closer => {
                self.open.pop();
            }
            ("else" | "endif" | "endfor", _) => return Err(ScanError::StrayDirective),
            _ => return Err(ScanError::UnknownDirective),
        }
        self.control();
        Ok(())
    }

    fn end_template(&mut self, length: usize) -> Result<(), ScanError> {
        if let Context::Directive(closer, _) = self.innermost().context {
            return Err(ScanError::OpenDirective(closer));
        }
        self.open.pop();
        self.fill(length - 1, b' ');
        self.fill(1, b'"');
        Ok(())
    }
}
