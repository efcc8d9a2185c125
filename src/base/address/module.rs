use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use super::{InstanceKey, Name};

/// A module as the configuration has it, before expansion: `module.a.module.b`. The root is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModulePath(Arc<[Name]>);

impl ModulePath {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> &[Name] {
        &self.0
    }

    #[must_use]
    pub fn child(&self, name: &Name) -> Self {
        self.0.iter().chain([name]).cloned().collect()
    }

    /// The calling module and the name of the call.
    pub fn split_last(&self) -> Option<(Self, &Name)> {
        let (last, parent) = self.0.split_last()?;
        Some((Self(parent.into()), last))
    }

    /// Whether `other` is this module or inside it.
    pub fn contains(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }

    /// The prefix for addresses inside this module: `module.a.`, or an empty string for the root.
    pub fn prefix(&self) -> String {
        if self.is_root() { String::new() } else { format!("{self}.") }
    }
}

impl FromIterator<Name> for ModulePath {
    fn from_iter<I: IntoIterator<Item = Name>>(names: I) -> Self {
        Self(names.into_iter().collect())
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = |depth| if depth == 0 { "" } else { "." };
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(depth, name)| write!(f, "{}module.{name}", dot(depth)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModuleStep {
    pub name: Name,
    pub key: InstanceKey,
}

/// One instance of a module: `module.a["x"].module.b[0]`. The root is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModuleAddress(Arc<[ModuleStep]>);

impl ModuleAddress {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn steps(&self) -> &[ModuleStep] {
        &self.0
    }

    #[must_use]
    pub fn child(&self, name: &Name, key: InstanceKey) -> Self {
        self.0.iter().cloned().chain([ModuleStep { name: name.clone(), key }]).collect()
    }

    pub fn split_last(&self) -> Option<(Self, &ModuleStep)> {
        let (last, parent) = self.0.split_last()?;
        Some((Self(parent.into()), last))
    }

    pub fn path(&self) -> ModulePath {
        self.0.iter().map(|step| step.name.clone()).collect()
    }

    /// Whether `other` is this instance or inside it.
    pub fn contains(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }

    /// The prefix for addresses inside this instance: `module.a[0].`, or an empty string for the root.
    pub fn prefix(&self) -> String {
        if self.is_root() { String::new() } else { format!("{self}.") }
    }
}

impl FromIterator<ModuleStep> for ModuleAddress {
    fn from_iter<I: IntoIterator<Item = ModuleStep>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

/// Shallow modules come first, as in Terraform's plans.
impl Ord for ModuleAddress {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0.len(), &self.0).cmp(&(other.0.len(), &other.0))
    }
}

impl PartialOrd for ModuleAddress {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for ModuleAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, ModuleStep { name, key }) in self.0.iter().enumerate() {
            write!(f, "{}module.{name}{key}", if depth == 0 { "" } else { "." })?;
        }
        Ok(())
    }
}
