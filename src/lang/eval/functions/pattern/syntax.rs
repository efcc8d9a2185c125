//! Rewrites a pattern in RE2's syntax for the `regex` crate, and refuses what RE2 refuses.
//!
//! The two look alike, but RE2's `\d`, `\s`, `\w` and `\b` are ASCII, its classes do not nest,
//! a `{` that starts no count is text, and it has `\Q` and octal escapes.

type Result<T = ()> = std::result::Result<T, &'static str>;

/// RE2's limit on a repetition count. Nested counts multiply.
const REPEATS: usize = 1000;
const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];

/// The pattern with its groups unnamed, and their names.
pub fn translate(source: &str) -> Result<(String, Vec<Option<String>>)> {
    let mut it = Translator {
        rest: source,
        written: String::new(),
        names: Vec::new(),
        operand: None,
        heaviest: 1,
        open_groups: Vec::new(),
    };
    while let Some(c) = it.next() {
        it.piece(c)?;
    }
    if it.open_groups.is_empty() { Ok((it.written, it.names)) } else { Err("a ( is not closed") }
}

struct Translator<'a> {
    rest: &'a str,
    written: String,
    names: Vec<Option<String>>,
    /// `None` if a repetition operator can't come next. Otherwise the largest repetition count within the last operand.
    operand: Option<usize>,
    /// The largest repetition count within the current group.
    heaviest: usize,
    /// The same for each enclosing group.
    open_groups: Vec<usize>,
}

enum Escape {
    Character(char),
    Class(String),
}

impl Translator<'_> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, start: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(start) else { return false };
        self.rest = rest;
        true
    }

    fn until(&mut self, end: &str) -> Option<String> {
        let (taken, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(taken.to_owned())
    }

    fn atom(&mut self, text: &str) {
        self.written += text;
        self.operand = Some(1);
    }

    fn piece(&mut self, c: char) -> Result {
        match c {
            '(' => self.open_group()?,
            ')' => {
                let outer = self.open_groups.pop().ok_or("a ) closes nothing")?;
                self.written.push(')');
                self.operand = Some(self.heaviest);
                self.heaviest = self.heaviest.max(outer);
            }
            '|' => {
                self.written.push('|');
                self.operand = None;
            }
            '*' | '+' | '?' => self.repeat(&c.to_string(), 1)?,
            '{' => self.count()?,
            '[' => self.class()?,
            '.' | '^' | '$' => self.atom(&c.to_string()),
            '\\' => self.escaped_piece()?,
            _ => self.atom(&literal(c)),
        }
        Ok(())
    }

    fn open_group(&mut self) -> Result {
        self.operand = None;
        if self.eat("?P<") || self.eat("?<") {
            let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let name = self.until(">").filter(|it| !it.is_empty() && it.chars().all(is_word));
            self.names.push(Some(name.ok_or("a group has no valid name, or looks behind")?));
            self.written.push('(');
        } else if self.eat("?") {
            let flags = self.flags()?;
            if self.eat(")") {
                if !flags.is_empty() {
                    self.written += &format!("(?{flags})");
                }
                return Ok(());
            }
            self.next()
                .filter(|c| *c == ':')
                .ok_or("only the flags i, m, s and U may follow (?")?;
            self.written += &format!("(?{flags}:");
        } else {
            self.names.push(None);
            self.written.push('(');
        }
        self.open_groups.push(std::mem::replace(&mut self.heaviest, 1));
        Ok(())
    }

    /// Flags to set and to clear, each at most once.
    fn flags(&mut self) -> Result<String> {
        let end = self.rest.find(|c| !"imsU-".contains(c)).unwrap_or(self.rest.len());
        let given;
        (given, self.rest) = self.rest.split_at(end);
        let (set, cleared) = given.split_once('-').unwrap_or((given, ""));
        if given.ends_with('-') || cleared.contains('-') {
            return Err("a - among flags must be followed by flags alone");
        }
        let on: String =
            "imsU".chars().filter(|c| set.contains(*c) && !cleared.contains(*c)).collect();
        let off: String = "imsU".chars().filter(|c| cleared.contains(*c)).collect();
        Ok(if off.is_empty() { on } else { format!("{on}-{off}") })
    }

    fn repeat(&mut self, operator: &str, times: usize) -> Result {
        let inner = self.operand.take().ok_or("a repetition has nothing to repeat")?;
        self.heaviest = self.heaviest.max(inner.saturating_mul(times));
        if self.heaviest > REPEATS {
            return Err("it repeats something more than 1000 times");
        }
        self.written += operator;
        if self.eat("?") {
            self.written.push('?');
        }
        Ok(())
    }

    /// After a `{`.
    fn count(&mut self) -> Result {
        let number = |text: &str| {
            let is_plain = text == "0" || text.starts_with(|c| matches!(c, '1'..='9'));
            (is_plain && !text.contains(',')).then(|| text.parse().unwrap_or(usize::MAX))
        };
        let end = self.rest.find(|c| !matches!(c, '0'..='9' | ',')).unwrap_or(self.rest.len());
        let (count, after) = self.rest.split_at(end);
        let (least, most) = count.split_once(',').unwrap_or((count, ""));
        let most = if most.is_empty() { least } else { most };
        match (number(least), number(most), after.strip_prefix('}')) {
            (Some(least), Some(most), Some(_)) if least > most => Err("a count runs backwards"),
            (Some(_), Some(most), Some(after)) => {
                self.rest = after;
                self.repeat(&format!("{{{count}}}"), most)
            }
            _ => {
                self.atom(&literal('{'));
                Ok(())
            }
        }
    }

    /// After a `\` outside a class.
    fn escaped_piece(&mut self) -> Result {
        let assertions = [("A", r"\A"), ("z", r"\z"), ("b", r"(?-u:\b)"), ("B", r"(?-u:\B)")];
        if let Some((_, assertion)) = assertions.iter().find(|(letter, _)| self.eat(letter)) {
            self.atom(assertion);
        } else if self.eat("Q") {
            let text = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest).into());
            for c in text.chars() {
                self.atom(&literal(c));
            }
        } else {
            match self.escape()? {
                Escape::Character(c) => self.atom(&literal(c)),
                Escape::Class(class) => self.atom(&class),
            }
        }
        Ok(())
    }

    fn escape(&mut self) -> Result<Escape> {
        const UNKNOWN: &str = "it has an unknown escape or a backreference";
        let c = self.next().ok_or("it ends with a backslash")?;
        let class = |members: &str| {
            Ok(Escape::Class(format!(
                "[{}{members}]",
                if c.is_ascii_uppercase() { "^" } else { "" }
            )))
        };
        let octal_digits =
            self.rest.bytes().take(2).take_while(|it| matches!(it, b'0'..=b'7')).count();
        Ok(Escape::Character(match c {
            'd' | 'D' => return class("0-9"),
            's' | 'S' => return class(r"\t\n\f\r "),
            'w' | 'W' => return class("0-9A-Za-z_"),
            'p' | 'P' => return self.unicode_class(c == 'P').map(Escape::Class),
            'a' => '\x07',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            '0'..='7' if c == '0' || octal_digits > 0 => {
                let more: String = (0..octal_digits).filter_map(|_| self.next()).collect();
                coded(&format!("{c}{more}"), 8).ok_or(UNKNOWN)?
            }
            'x' if self.eat("{") => self.until("}").and_then(|it| coded(&it, 16)).ok_or(UNKNOWN)?,
            'x' => {
                let digits: Option<String> = [self.next(), self.next()].into_iter().collect();
                digits.and_then(|it| coded(&it, 16)).ok_or(UNKNOWN)?
            }
            _ if c.is_ascii() && !c.is_ascii_alphanumeric() => c,
            _ => return Err(UNKNOWN),
        }))
    }

    /// After `\p`. RE2 knows general categories and scripts, but no other property.
    fn unicode_class(&mut self, is_negated: bool) -> Result<String> {
        let name = if self.eat("{") { self.until("}") } else { self.next().map(String::from) };
        let name = name.ok_or("a Unicode class has no name")?;
        let is_negated = is_negated != name.starts_with('^');
        let name = name.strip_prefix('^').unwrap_or(&name);
        if !name.chars().all(|c| c.is_ascii_alphabetic() || matches!(c, '_' | '-' | ' ')) {
            return Err("it names an unknown class");
        }
        let is_script = regex::Regex::new(&format!(r"\p{{sc={name}}}")).is_ok();
        let (letter, kind) =
            (if is_negated { 'P' } else { 'p' }, if is_script { "sc" } else { "gc" });
        Ok(format!(r"\{letter}{{{kind}={name}}}"))
    }

    /// After a `[`.
    fn class(&mut self) -> Result {
        let negation = if self.eat("^") { "^" } else { "" };
        // The first member may be a bracket.
        let mut members = self.member()?;
        while !self.eat("]") {
            members += &self.member()?;
        }
        self.atom(&format!("[{negation}{members}]"));
        Ok(())
    }

    fn member(&mut self) -> Result<String> {
        if let Some((name, rest)) = self.rest.strip_prefix("[:").and_then(|it| it.split_once(":]"))
        {
            self.rest = rest;
            let is_known = POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name));
            return is_known.then(|| format!("[:{name}:]")).ok_or("it names an unknown class");
        }
        let first = match self.range_end()? {
            Escape::Class(class) => return Ok(class),
            Escape::Character(first) => first,
        };
        if self.rest.starts_with("-]") || !self.eat("-") {
            return Ok(literal(first));
        }
        match self.range_end()? {
            Escape::Character(last) if first <= last => {
                Ok(format!("{}-{}", literal(first), literal(last)))
            }
            _ => Err("a range in a class runs backwards, or ends in a class"),
        }
    }

    fn range_end(&mut self) -> Result<Escape> {
        match self.next().ok_or("a [ is not closed")? {
            '\\' => self.escape(),
            c => Ok(Escape::Character(c)),
        }
    }
}

fn literal(c: char) -> String {
    if c.is_ascii_alphanumeric() { c.into() } else { format!(r"\x{{{:x}}}", u32::from(c)) }
}

fn coded(digits: &str, base: u32) -> Option<char> {
    if digits.starts_with('+') {
        return None;
    }
    char::from_u32(u32::from_str_radix(digits, base).ok()?)
}
