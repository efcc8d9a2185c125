//! One line typed at the console. No command is a valid expression, so none hides one.

use crate::lang::syntax::is_identifier;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statement<'a> {
    Evaluate(&'a str),
    /// `var.NAME = EXPRESSION`
    Set {
        name: &'a str,
        value: &'a str,
    },
    /// `unset var.NAME`, or `unset` for all.
    Unset(Option<&'a str>),
    /// `in ADDRESS`, or `in` for the root module.
    Enter(&'a str),
    /// `pin EXPRESSION`, or `pin` for the last one.
    Pin(Option<&'a str>),
    /// `unpin NUMBER`, or `unpin` for all.
    Unpin(Option<&'a str>),
    Help,
    Exit,
}

impl<'a> Statement<'a> {
    pub const COMMANDS: [&'static str; 6] = ["exit", "help", "in", "pin", "unpin", "unset"];

    pub fn parse(line: &'a str) -> Self {
        let line = line.trim();
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let rest = Some(rest.trim()).filter(|it| !it.is_empty());
        match (word, rest) {
            ("exit", None) => Self::Exit,
            ("help", None) => Self::Help,
            ("in", _) => Self::Enter(rest.unwrap_or_default()),
            ("pin", _) => Self::Pin(rest),
            ("unpin", _) => Self::Unpin(rest),
            ("unset", _) => Self::Unset(rest.map(|it| it.strip_prefix("var.").unwrap_or(it))),
            _ => Self::assignment(line).unwrap_or(Self::Evaluate(line)),
        }
    }

    fn assignment(line: &'a str) -> Option<Self> {
        let (name, value) = line.strip_prefix("var.")?.split_once('=')?;
        let is_assignment = is_identifier(variable_of(name.trim()))
            && !name.trim().contains(char::is_whitespace)
            && !name.ends_with(['<', '>', '!'])
            && !value.starts_with('=');
        is_assignment.then(|| Self::Set { name: name.trim(), value: value.trim() })
    }
}

/// `a` for `a`, `a.b` and `a["b"]`.
pub fn variable_of(path: &str) -> &str {
    path.split(['.', '[']).next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::Statement::{self, *};

    #[test]
    fn only_a_single_equals_sign_after_a_variable_sets_it() {
        for (line, want) in [
            ("var.n = 1", Set { name: "n", value: "1" }),
            (" var.n=var.m == 1\r", Set { name: "n", value: "var.m == 1" }),
            ("var.n == 1", Evaluate("var.n == 1")),
            ("var.n >= 1", Evaluate("var.n >= 1")),
            ("var.n ? { a = 1 } : {}", Evaluate("var.n ? { a = 1 } : {}")),
            ("var.n.a>=1", Evaluate("var.n.a>=1")),
            ("var.n[0].a = 1", Set { name: "n[0].a", value: "1" }),
            ("unset var.n", Unset(Some("n"))),
            ("pinned.a", Evaluate("pinned.a")),
            ("in", Enter("")),
        ] {
            assert_eq!(Statement::parse(line), want);
        }
    }
}
