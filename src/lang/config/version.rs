//! Version constraints: `>= 1.4, != 1.5.0`, `~> 6.0`.

use std::cmp::Ordering;

use super::CoreVersion;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Spanned;

/// Whether a provider version meets a constraint such as `~> 6.0, != 6.1.0`.
pub fn version_satisfies(version: &str, constraint: &str) -> Result<bool, Diagnostic> {
    let (version, Constraint(terms)) = (Version::read(version)?, Constraint::parse(constraint)?);
    // A prerelease matches only if the constraint has an exact `=` term.
    let is_named = terms.iter().any(|(operator, _)| *operator == "=");
    Ok((version.prerelease.is_empty() || is_named)
        && terms.iter().all(|term| version.meets(term, 1)))
}

/// Whether an installed module meets its call's `version`.
pub fn module_satisfies(version: &str, constraint: &str) -> Result<bool, Diagnostic> {
    let version = Version::read(version)?;
    Ok(Constraint::parse(constraint)?.0.iter().all(|term| version.meets(term, 0)))
}

/// Provider constraints as the lock file and the JSON plan spell them: each term once, with three numbers, in the order
/// of their versions (case `json-configuration`).
pub fn canonical_constraint<'a>(constraints: impl Iterator<Item = &'a str>) -> String {
    let rank = |(operator, bound): &(&str, Version<'_>)| {
        let order = [">", ">=", "=", "~>", "<=", "<", "!="];
        (order.iter().position(|it| it == operator), bound.numbers.len() < 3)
    };
    let parsed = constraints.filter_map(|it| Constraint::parse(it).ok());
    let mut terms: Vec<_> = parsed.flat_map(|it| it.0).collect();
    terms.sort_by(|a, b| a.1.compare(&b.1).then_with(|| rank(a).cmp(&rank(b))));
    let spell = |(operator, bound): (&str, Version<'_>)| {
        let mut text = if operator == "=" { String::new() } else { format!("{operator} ") };
        let length = if operator == "~>" && bound.numbers.len() < 3 { 2 } else { 3 };
        let numbers: Vec<_> = (0..length).map(|index| bound.number(index).to_string()).collect();
        text.push_str(&numbers.join("."));
        if bound.prerelease.is_empty() { text } else { format!("{text}-{}", bound.prerelease) }
    };
    let mut spelled: Vec<String> = terms.into_iter().map(spell).collect();
    spelled.dedup();
    spelled.join(", ")
}

/// The error for a `required_version` that the version in use doesn't meet.
pub fn unmet(required: &Spanned<String>, core: &CoreVersion) -> Option<Diagnostic> {
    let Constraint(terms) = Constraint::parse(&required.value).ok()?;
    if terms.iter().any(|(_, bound)| !bound.prerelease.is_empty()) {
        let detail = "required_version can't name a prerelease.";
        return Some(
            Diagnostic::error("Invalid required_version constraint", detail).at(&required.span),
        );
    }
    // A prerelease of Terraform counts as the release that it leads to.
    let version = Version::read(&core.version).map(|it| Version { prerelease: "", ..it });
    if version.is_ok_and(|version| terms.iter().all(|term| version.meets(term, 0))) {
        return None;
    }
    let detail = format!(
        "This module requires {:?}, and the version in use is {}. The version comes from {}.",
        required.value, core.version, core.origin
    );
    let hint =
        "Use a version that meets it, name one with --core-version, or change the constraint.";
    Some(
        Diagnostic::error("Unsupported Terraform Core version", detail)
            .at(&required.span)
            .hint(hint),
    )
}

pub struct Constraint<'a>(Vec<(&'static str, Version<'a>)>);

impl<'a> Constraint<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Diagnostic> {
        let term = |term: &'a str| {
            let term = term.trim();
            let written = ["!=", ">=", "<=", "~>", ">", "<", "="]
                .into_iter()
                .find_map(|operator| Some((operator, term.strip_prefix(operator)?)));
            let (operator, version) = written.unwrap_or(("=", term));
            Some((operator, Version::parse(version.trim_start())?))
        };
        text.split(',').map(term).collect::<Option<_>>().map(Self).ok_or_else(|| {
            Diagnostic::error("Invalid version constraint", format!("{text:?} is not a constraint."))
                .hint(r#"Write versions after =, !=, >, >=, <, <= or ~>, with commas between: ">= 1.4, < 2.0"."#)
        })
    }
}

struct Version<'a> {
    /// As many as were written.
    numbers: Vec<u64>,
    prerelease: &'a str,
}

impl<'a> Version<'a> {
    fn read(text: &'a str) -> Result<Self, Diagnostic> {
        Self::parse(text).ok_or_else(|| {
            Diagnostic::error("Invalid version", format!("{text:?} is not a version."))
        })
    }

    fn parse(text: &'a str) -> Option<Self> {
        if !text.chars().all(|c| c.is_ascii_alphanumeric() || ".-+~".contains(c)) {
            return None;
        }
        let text = text.strip_prefix('v').unwrap_or(text).split('+').next()?;
        let (numbers, prerelease) = text.split_once('-').unwrap_or((text, ""));
        let numbers = numbers.split('.').map(|it| it.parse().ok()).collect::<Option<_>>()?;
        Some(Self { numbers, prerelease })
    }

    fn number(&self, index: usize) -> u64 {
        self.numbers.get(index).copied().unwrap_or(0)
    }

    fn compare(&self, other: &Self) -> Ordering {
        let length = self.numbers.len().max(other.numbers.len());
        let key = |it: &Self| {
            let numbers: Vec<u64> = (0..length).map(|index| it.number(index)).collect();
            let words =
                it.prerelease.split('.').map(|word| word.parse::<u64>().or(Err(word.to_owned())));
            (numbers, it.prerelease.is_empty(), words.collect::<Vec<_>>())
        };
        key(self).cmp(&key(other))
    }

    /// Whether the version meets one term. `~>` pins every number written except the last, and at least `least_pinned` of
    /// them. So `~> 2` allows Terraform 3, but not version 3 of a provider.
    fn meets(&self, (operator, bound): &(&str, Version<'a>), least_pinned: usize) -> bool {
        let order = self.compare(bound);
        match *operator {
            "!=" => order.is_ne(),
            ">" => order.is_gt(),
            ">=" => order.is_ge(),
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            "~>" => {
                let pinned = (bound.numbers.len() - 1).max(least_pinned);
                order.is_ge() && (0..pinned).all(|index| self.number(index) == bound.number(index))
            }
            _ => order.is_eq(),
        }
    }
}
