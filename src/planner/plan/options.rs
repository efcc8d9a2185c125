//! What a plan is asked to do. It is decided once, and has no default to fall back on by mistake.

use std::collections::BTreeSet;
use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use super::Overrides;
use crate::base::address::{InstanceAddress, Target};

/// What identifies a plan among those of one session: how its inputs differ from the session's own, and its options.
/// Equal requests give equal plans, until the session reloads or refreshes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PlanRequest {
    pub overrides: Overrides,
    pub options: Options,
}

/// A plan of the inputs as they are.
impl From<Options> for PlanRequest {
    fn from(options: Options) -> Self {
        Self { overrides: Overrides::default(), options }
    }
}

impl PlanRequest {
    #[must_use]
    pub fn in_mode(&self, mode: Mode) -> Self {
        Self { overrides: self.overrides.clone(), options: self.options.in_mode(mode) }
    }
}

/// The flags of `terraform plan`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub mode: Mode,
    pub targets: Vec<Target>,
    /// OpenTofu's `-exclude`.
    pub excludes: Vec<Target>,
    pub replace: Vec<InstanceAddress>,
    pub parallelism: NonZeroUsize,
    /// Also asks what each object's plan would be without its `ignore_changes`. The plan itself stays the same.
    pub plans_unignored: bool,
    /// If set, only these are read, and the other objects and data sources are taken as the state has them. The plan
    /// is then right only about these, and only if all that they depend on is among them.
    pub reads_only: Option<Arc<BTreeSet<InstanceAddress>>>,
}

impl Options {
    pub const PARALLELISM: NonZeroUsize = NonZeroUsize::new(10).expect("ten is not zero");

    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            targets: Vec::new(),
            excludes: Vec::new(),
            replace: Vec::new(),
            parallelism: Self::PARALLELISM,
            plans_unignored: false,
            reads_only: None,
        }
    }

    /// Whether `-target` or `-exclude` leaves part of the configuration out.
    pub fn is_targeted(&self) -> bool {
        !self.targets.is_empty() || !self.excludes.is_empty()
    }

    /// The same options in another mode, without `-replace` where that mode refuses it.
    #[must_use]
    pub fn in_mode(&self, mode: Mode) -> Self {
        let replace = if mode.policy().accepts_replace { self.replace.clone() } else { Vec::new() };
        Self { mode, replace, ..self.clone() }
    }
}

/// Every legal combination of `-refresh-only`, `-refresh=false` and `-destroy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Mode {
    Normal,
    RefreshOnly,
    NoRefresh,
    Destroy,
    DestroyNoRefresh,
}

impl Mode {
    pub const PRESETS: [Self; 4] =
        [Self::Normal, Self::RefreshOnly, Self::NoRefresh, Self::Destroy];
    pub const ALL: [Self; 5] =
        [Self::Normal, Self::RefreshOnly, Self::NoRefresh, Self::Destroy, Self::DestroyNoRefresh];

    pub fn name(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::RefreshOnly => "refresh-only",
            Self::NoRefresh => "no-refresh",
            Self::Destroy => "destroy",
            Self::DestroyNoRefresh => "destroy-no-refresh",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mode| mode.name() == name)
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
