//! The team's file, `.planscope.toml`: the findings that a team mutes, and the changes that it calls risks.

mod file;
mod pattern;
#[cfg(test)]
mod tests;

use jiff::civil::Date;

pub use pattern::Pattern;

use crate::base::address::InstanceAddress;
use crate::base::source::Span;
use crate::base::value::Path;
use crate::planner::plan::Action;

pub const FILE_NAME: &str = ".planscope.toml";

/// What all the team's files that apply to a workspace say. The default is no file.
#[derive(Clone, Debug, Default)]
pub struct Team {
    pub mutes: Vec<Mute>,
    pub risks: Vec<TeamRule>,
    pub roots: Vec<DescribedRoot>,
}

/// A `[[root]]` table.
#[derive(Clone, Debug)]
pub struct DescribedRoot {
    /// From the directory of the file.
    pub path: String,
    /// From the root's directory.
    pub var_files: Vec<String>,
    pub workspace: Option<String>,
    pub span: Span,
}

/// A `[[mute]]` table.
#[derive(Clone, Debug)]
pub struct Mute {
    pub address: Pattern,
    pub attribute: Option<Pattern>,
    pub reason: String,
    /// The last day on which it applies.
    pub until: Option<Date>,
    pub span: Span,
}

/// A `[[risk]]` table.
#[derive(Clone, Debug)]
pub struct TeamRule {
    pub rule: String,
    pub address: Pattern,
    /// If set, only a change to this attribute counts.
    pub attribute: Option<Pattern>,
    /// Never empty.
    pub actions: Vec<Action>,
    pub reason: Option<String>,
    pub span: Span,
}

impl Team {
    /// Adds what another file says.
    pub fn extend(&mut self, other: Self) {
        let Self { mutes, risks, roots } = other;
        self.roots.extend(roots);
        self.mutes.extend(mutes);
        self.risks.extend(risks);
    }

    /// The first mute that is in force on `today` for a finding about this object, or this attribute of it.
    pub fn mute_for(
        &self,
        address: &InstanceAddress,
        attribute: Option<&Path>,
        today: Date,
    ) -> Option<&Mute> {
        self.mutes.iter().find(|it| !it.has_expired(today) && it.matches(address, attribute))
    }
}

impl TeamRule {
    /// Whether this one has the other's name, and catches all that it does.
    pub fn includes(&self, other: &Self) -> bool {
        (&self.rule, &self.address) == (&other.rule, &other.address)
            && (self.attribute.is_none() || self.attribute == other.attribute)
            && other.actions.iter().all(|it| self.actions.contains(it))
    }
}

impl Mute {
    /// Whatever the date. A mute of one attribute doesn't match a finding about the whole object.
    pub fn matches(&self, address: &InstanceAddress, attribute: Option<&Path>) -> bool {
        let is_attribute = |pattern: &Pattern| attribute.is_some_and(|it| pattern.matches_path(it));
        self.address.matches_address(address) && self.attribute.as_ref().is_none_or(is_attribute)
    }

    pub fn has_expired(&self, today: Date) -> bool {
        self.until.is_some_and(|last| last < today)
    }
}
