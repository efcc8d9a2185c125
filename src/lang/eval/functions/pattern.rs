//! Regular expressions in RE2 syntax, which Terraform uses (case `fn-regex`).

mod syntax;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use regex::{Captures, Regex, RegexBuilder};

use super::Result;
use super::arguments::Arguments;
use super::error::{bad_argument, beyond_limit, check_bytes, check_elements, failure};
use super::signature::Returns::Computed;
use super::signature::{Function, STRING};
use crate::base::value::{Type, Value};

/// Compiling costs far more than matching, and a pattern is often used once for each instance.
const REMEMBERED_PATTERNS: usize = 256;
const COMPILED_BYTES: usize = 64 << 20;

pub fn functions() -> Vec<Function> {
    let list_type = Computed(|it| match_type(it).map(Type::list));
    vec![
        Function::new("regex", [STRING, STRING], Computed(match_type), first_match),
        Function::new("regexall", [STRING, STRING], list_type, all_matches),
    ]
}

struct Pattern {
    regex: Regex,
    /// The name of each capturing group, in order. They are kept here because RE2, unlike the `regex` crate, lets names
    /// repeat or start with a digit.
    names: Vec<Option<String>>,
}

impl Pattern {
    fn compile(arguments: &Arguments, source: &str) -> Result<Arc<Self>> {
        static COMPILED: LazyLock<Mutex<HashMap<String, Arc<Pattern>>>> =
            LazyLock::new(Mutex::default);
        if let Some(pattern) = COMPILED.lock().get(source) {
            return Ok(pattern.clone());
        }
        let invalid = |problem| {
            let source = arguments.quote(source);
            failure(format!("{source} is not a valid regular expression: {problem}"))
        };
        let (translated, names) = syntax::translate(source).map_err(invalid)?;
        let built = RegexBuilder::new(&translated).size_limit(COMPILED_BYTES).build();
        let regex = built.map_err(|error| match error {
            regex::Error::CompiledTooBig(_) => beyond_limit("the regular expression is too large"),
            _ => invalid("it names an unknown class, or is nested too deeply"),
        })?;
        let pattern = Arc::new(Self { regex, names });
        let mut compiled = COMPILED.lock();
        if compiled.len() == REMEMBERED_PATTERNS {
            compiled.clear();
        }
        compiled.insert(source.to_owned(), pattern.clone());
        Ok(pattern)
    }

    /// Compiles the first argument. Its groups must be all named, for an object result, or all unnamed, for a tuple.
    fn for_matching(arguments: &Arguments) -> Result<Arc<Self>> {
        let pattern =
            Self::compile(arguments, arguments.text(0)).map_err(|it| it.at_argument(0))?;
        if pattern.names.windows(2).any(|pair| pair[0].is_some() != pair[1].is_some()) {
            return Err(bad_argument(0, "either every capturing group has a name, or none has"));
        }
        Ok(pattern)
    }

    /// The whole match, or a tuple or object of its groups.
    fn shape(&self, group: impl Fn(usize) -> Value) -> Value {
        match self.names.first() {
            None => group(0),
            Some(None) => Value::tuple((1..=self.names.len()).map(group)),
            Some(Some(_)) => {
                Value::object(self.names.iter().flatten().map(String::as_str).zip((1..).map(group)))
            }
        }
    }

    fn ty(&self) -> Type {
        self.shape(|_| Value::null(Type::String)).ty()
    }

    fn value(&self, found: &Captures) -> Value {
        self.shape(|index| {
            found.get(index).map_or(Value::null(Type::String), |it| it.as_str().into())
        })
    }

    /// The text of a group that a replacement names or numbers.
    fn group<'a>(&self, found: &Captures<'a>, name: &str) -> &'a str {
        let has_leading_zero = name != "0" && name.starts_with('0');
        let number = if has_leading_zero { None } else { name.parse().ok() };
        let mut named = (1..).zip(&self.names).filter(|(_, it)| it.as_deref() == Some(name));
        let group = match number {
            Some(number) => found.get(number),
            None => named.find_map(|(number, _)| found.get(number)),
        };
        group.map_or("", |group| group.as_str())
    }
}

fn match_type(arguments: &Arguments) -> Result<Type> {
    if arguments[0].is_known() {
        Ok(Pattern::for_matching(arguments)?.ty())
    } else {
        Ok(Type::Dynamic)
    }
}

fn first_match(arguments: &Arguments) -> Result {
    let pattern = Pattern::for_matching(arguments)?;
    let found = pattern.regex.captures(arguments.text(1));
    Ok(pattern.value(&found.ok_or_else(|| failure("the pattern matches no part of the string"))?))
}

fn all_matches(arguments: &Arguments) -> Result {
    let pattern = Pattern::for_matching(arguments)?;
    let mut matches = Vec::new();
    for found in pattern.regex.captures_iter(arguments.text(1)) {
        matches.push(pattern.value(&found));
        check_elements(matches.len() * pattern.names.len().max(1))?;
    }
    Ok(Value::list(pattern.ty(), matches))
}

pub fn replace(arguments: &Arguments, source: &str, text: &str, replacement: &str) -> Result {
    let pattern = Pattern::compile(arguments, source)?;
    let (mut replaced, mut end) = (String::new(), 0);
    for found in pattern.regex.captures_iter(text) {
        let whole = found.get_match();
        replaced += &text[end..whole.start()];
        end = whole.end();
        let mut rest = replacement;
        while let Some((before, after)) = rest.split_once('$') {
            replaced += before;
            let piece;
            (piece, rest) = match reference(after) {
                Some((name, after)) => (pattern.group(&found, name), after),
                None => ("$", after.strip_prefix('$').unwrap_or(after)),
            };
            replaced += piece;
            check_bytes(replaced.len())?;
        }
        replaced += rest;
        check_bytes(replaced.len())?;
    }
    Ok(Value::string(replaced + &text[end..]))
}

/// The `name` or `{name}` that the text starts with, and what follows it.
fn reference(text: &str) -> Option<(&str, &str)> {
    let braced = text.strip_prefix('{');
    let text = braced.unwrap_or(text);
    let end = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
    let (name, rest) = text.split_at(end);
    let rest = if braced.is_some() { rest.strip_prefix('}')? } else { rest };
    (!name.is_empty()).then_some((name, rest))
}

#[cfg(test)]
mod tests {
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn groups_decide_the_shape() {
        check(
            r#"
            regex("[a-z]+", "53abc9") => "abc"
            regex("(a)(?:c)?(b)?", "a") => ["a", tostring(null)]
            regex("(?P<1>a)(?<n>x)?(?<n>b)", "ab") => { 1 = "a", n = "b" }
            regexall("a*", "baac") => tolist(["", "aa", ""])
            regex("(a)", var.string) => ? tuple
            regexall(var.string, "a") => ? list of any type
            regex("(a)(?P<n>b)", "ab") => ! has a name
            regex("x", "a") => ! matches no part
            "#,
        );
    }

    #[test]
    fn the_dialect_is_terraforms() {
        check(
            r#"
            [regex("\\w+", "héllo"), regex("\\pL+", "hé"), regex("\\P{^Greek}", "aγ")] => ["h", "hé", "γ"]
            [regex("\\bl.", "élx"), regex("[\\S]\\s", "a\u00a0 ")] => ["lx", "\u00a0 "]
            [regex("[\\w-.]+", "a-.,"), regex("[[a&&b~~]+", "[&~"), regex("[]-]+", "]-")] => ["a-.", "[&~", "]-"]
            [regex("a{b}{,2}", "a{b}{,2}"), regex("\\Qa.\\E+", "a..")] => ["a{b}{,2}", "a.."]
            regex("\\<\\141\\x62\\x{63}\\_", "<abc_") => "<abc_"
            [regex("(?iU)A+", "aa"), regex("(?s:.)[[:^alpha:]]", "\n1")] => ["a", "\n1"]
            [for it in ["a**", "a{2}{3}", "{1}", "(a{500}){3}", "a{2,1}", "(?x)a", "(?=a)", "\\1", "\\u0061", "[z-a]", "[a", "(", ")", "\\p{Nope}"] : it if can(regexall(it, ""))] => []
            "#,
        );
    }

    #[test]
    fn replacements() {
        check(
            r#"
            replace("a-b", "/(\\w)-(\\w)/", "$2-$1") => "b-a"
            replace("ab", "/(?P<n>a)/", "$${n}x$nx$$$0$01 $") => "ax$a $b"
            replace("baac", "/a*/", "-") => "-b-c-"
            replace("a", "/[/", "") => ! not a valid regular expression
            "#,
        );
    }
}
