//! Addresses and attributes as the team's file names them.

use std::fmt;

use crate::base::address::InstanceAddress;
use crate::base::text::matches_wildcards;
use crate::base::value::{Path, Step};

/// Text in which `*` stands for any text. Every other character, brackets included, stands for itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern(String);

impl Pattern {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// Whether it matches all of the text.
    pub fn matches(&self, text: &str) -> bool {
        matches_wildcards(&self.0, text)
    }

    /// As with `-target`, keys may be left out, and a module's own address stands for all that is in it.
    pub fn matches_address(&self, address: &InstanceAddress) -> bool {
        let (full, block) = (address.to_string(), address.path().to_string());
        let is_module_of = |text: &str| {
            let rest = text.strip_prefix(&self.0);
            self.0.starts_with("module.") && rest.is_some_and(|it| it.starts_with(['.', '[']))
        };
        [&full, &block].into_iter().any(|it| self.matches(it) || is_module_of(it))
            || self.matches(&address.resource_address().to_string())
            || self.matches(&format!("{block}{}", address.key))
    }

    /// Whether it names the attribute or one that holds it. A key may follow a dot, and an index may be left out.
    pub fn matches_path(&self, path: &Path) -> bool {
        (1..=path.0.len()).any(|length| {
            let start = Path(path.0[..length].to_vec());
            let names: Vec<&str> = start.0.iter().filter_map(Step::name).map(|it| &**it).collect();
            self.matches(&start.to_string()) || self.matches(&names.join("."))
        })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
