//! The other side of a review.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::base::address::{ModulePath, ProviderSource};
use crate::planner::plan::Plan;
use crate::planner::team::TeamRule;

/// The plan of a git revision, a recording or a saved plan, with what limits the comparison.
#[derive(Clone)]
pub struct Base {
    /// As the user wrote it: `main`, `before.json`.
    pub name: String,
    /// It is empty, and has no errors, if the base has no configuration in this directory.
    pub plan: Plan,
    /// The revision's abbreviated commit.
    pub commit: Option<String>,
    /// How many of the revision's commits the branch lacks.
    pub behind: usize,
    /// Its plan was made from another state and refresh, so only its planned values can be compared.
    pub has_own_refresh: bool,
    /// The files that differ from the revision's, from the root module.
    pub changed_files: Vec<PathBuf>,
    /// The team's rules that the revision has and the branch doesn't. They still count, so that a branch can't pass by
    /// deleting the rule that it breaks.
    pub lost_rules: Vec<TeamRule>,
    pub versions: Vec<VersionChange>,
    /// The module calls that were planned with the branch's version, since the base's could not be fetched.
    pub unfetched: Vec<ModulePath>,
    /// The providers of which the base locks another version. It is planned with the installed one all the same.
    pub other_providers: BTreeSet<ProviderSource>,
    /// What a person should know about how it was planned.
    pub notes: Vec<String>,
}

/// A module or a provider whose version differs between the base and the branch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VersionChange {
    /// `module.network.module.vpc`, `provider hashicorp/aws`.
    pub subject: String,
    pub from: String,
    pub to: String,
}

impl Base {
    /// One that was planned on the same refresh, and of which nothing else is known.
    pub fn new(name: impl Into<String>, plan: Plan) -> Self {
        Self {
            name: name.into(),
            plan,
            commit: None,
            behind: 0,
            has_own_refresh: false,
            changed_files: Vec::new(),
            lost_rules: Vec::new(),
            versions: Vec::new(),
            unfetched: Vec::new(),
            other_providers: BTreeSet::new(),
            notes: Vec::new(),
        }
    }
}
