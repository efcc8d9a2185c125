//! What `why` finds. Values keep their marks, and text is masked by whoever shows it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use super::Basis;
use super::fixes::{Offer, Proposal, Remedy};
use crate::base::address::{ObjectAddress, ProviderAddress};
use crate::base::diagnostic::Diagnostics;
use crate::base::source::Span;
use crate::base::value::{Path, Value};
use crate::planner::origins::Origins;
pub use crate::planner::origins::Place as SourceLocation;
use crate::planner::plan::{CloudLocation, Instance, Plan};
use crate::planner::team::Mute;
use crate::planner::trial::{Goal, Patch};

#[derive(Clone, Default)]
pub struct Explanation {
    /// Each first cause, the gravest first, and after it the findings that fold under it.
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
    /// Why the question has no answer, as when it names nothing in the plan.
    pub errors: Diagnostics,
    /// Possible causes that were checked and ruled out.
    pub checked: Vec<String>,
    /// Possible causes that could not be checked, and why.
    pub unchecked: Vec<String>,
    /// The extra plans made while explaining. Their secrets must be masked too.
    pub plans: Vec<Arc<Plan>>,
    /// Whether the findings explain why the plan failed.
    pub explains_failure: bool,
    /// The account and region of each provider, where they could be found.
    pub locations: BTreeMap<ProviderAddress, CloudLocation>,
    /// What `.planscope.toml` keeps out of `findings`.
    pub muted: Vec<(Finding, Mute)>,
    /// Whether a finding is about something that changed outside Terraform.
    pub has_drift: bool,
    /// Whether something in question was not read, so that finding nothing doesn't show that nothing is wrong.
    pub is_partial: bool,
}

impl Explanation {
    /// How many differences the plan is known to hide.
    pub fn hidden(&self) -> usize {
        let is_hidden = |it: &&Finding| it.cause.hides() && it.confidence == Confidence::Confirmed;
        self.findings.iter().filter(is_hidden).count()
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub cause: Cause,
    pub confidence: Confidence,
    /// `None` for what concerns the whole plan.
    pub address: Option<String>,
    /// The plan's object at that address, if it has one.
    pub object: Option<ObjectAddress>,
    pub attribute: Option<Path>,
    pub source: Option<SourceLocation>,
    /// The lines where the value entered, the closest first.
    pub origins: Vec<SourceLocation>,
    pub summary: String,
    pub evidence: Vec<Evidence>,
    pub fix: String,
    /// Configuration or a command for the fix, ready to paste.
    pub snippet: Option<String>,
    /// How to tell that the fix worked.
    pub confirm: String,
    pub patch: Option<Offer>,
    /// The fixes that are still to be tried, the best first.
    pub(super) remedies: Vec<Remedy>,
    pub basis: Basis,
    /// The place among the findings of the first cause that this one folds under.
    pub follows: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cause {
    /// The wrong workspace, account or region.
    Context,
    /// The object that has the id, ARN or name in question.
    Object,
    /// An error, with the values that its expression had.
    Error,
    RefreshSkipped,
    IgnoreChanges,
    Unmanaged,
    ReadGap,
    Unconfigured,
    /// A value that another file replaces.
    Overridden,
    /// An attribute that a type conversion drops.
    Dropped,
    /// Two resources set one thing.
    TwoOwners,
    DestroyMode,
    IndexShift,
    /// A targeted destroy takes it along.
    DependsOnTarget,
    ForcesReplacement,
    ReplaceTriggered,
    Tainted,
    Orphan,
    UnknownValue,
    DeferredRead,
    Drift,
    /// A provider configuration that was switched or is unknown, or a setting such as `default_tags`.
    ProviderConfig,
    /// A default for an attribute that the state has no value for.
    ProviderDefault,
    LineEnds,
    Conversion,
    /// A function such as `plantimestamp()`, whose result is known and new in every plan.
    ChangingFunction,
    FileChanged,
    DataChanged,
    ConfigChanged,
    Import,
    Moved,
    CreateBeforeDestroy,
    /// A difference from an earlier recording that has no other cause.
    ChangedSince,
    /// Where the value in question comes from, whether or not it changes.
    Origin,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::Context => "context",
            Self::Object => "object",
            Self::ChangedSince => "changed_since",
            Self::Error => "error",
            Self::Origin => "origin",
            Self::RefreshSkipped => "refresh_skipped",
            Self::IgnoreChanges => "ignore_changes",
            Self::Unmanaged => "unmanaged",
            Self::ReadGap => "read_gap",
            Self::Unconfigured => "unconfigured",
            Self::DestroyMode => "destroy_mode",
            Self::IndexShift => "index_shift",
            Self::DependsOnTarget => "depends_on_target",
            Self::ForcesReplacement => "forces_replacement",
            Self::ReplaceTriggered => "replace_triggered",
            Self::Tainted => "tainted",
            Self::Orphan => "orphan",
            Self::UnknownValue => "unknown_value",
            Self::DeferredRead => "deferred_read",
            Self::Overridden => "overridden",
            Self::Dropped => "dropped",
            Self::TwoOwners => "two_owners",
            Self::ProviderConfig => "provider_config",
            Self::ProviderDefault => "provider_default",
            Self::LineEnds => "line_ends",
            Self::Conversion => "conversion",
            Self::ChangingFunction => "changing_function",
            Self::FileChanged => "file_changed",
            Self::DataChanged => "data_changed",
            Self::Import => "import",
            Self::Moved => "moved",
            Self::Drift => "drift",
            Self::ConfigChanged => "config_changed",
            Self::CreateBeforeDestroy => "create_before_destroy",
        }
    }

    /// An error, the context and the plain answer to a question are never muted or left out.
    pub fn is_always_shown(self) -> bool {
        matches!(self, Self::Context | Self::Object | Self::Error | Self::Origin)
    }

    /// Whether this cause keeps an edit from reaching the plan.
    pub fn voids_an_edit(self) -> bool {
        matches!(self, Self::Overridden | Self::Dropped)
    }

    /// Whether this cause explains something that the plan does.
    pub fn is_of_a_change(self) -> bool {
        (Self::TwoOwners..=Self::CreateBeforeDestroy).contains(&self)
    }

    /// Whether this cause hides a difference from the plan.
    pub fn hides(self) -> bool {
        (Self::RefreshSkipped..=Self::Unconfigured).contains(&self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    Confirmed,
    Suspected,
}

impl Confidence {
    pub fn name(self) -> &'static str {
        match self {
            Self::Confirmed => "confirmed",
            Self::Suspected => "suspected",
        }
    }
}

#[derive(Clone, Debug)]
pub enum Evidence {
    Text(String),
    /// `None` is a value that is not set.
    Value(&'static str, Option<Value>),
    /// The planned change at a path: the live value, then the planned one.
    Edit(Path, [Option<Value>; 2]),
    /// A piece of the configuration.
    Code(&'static str, Span),
    /// Where a value comes from. Unless it is the finding's subject, only its closest inputs are shown.
    Origins {
        origins: Arc<Origins>,
        is_subject: bool,
    },
}

impl Finding {
    pub(super) fn new(cause: Cause, summary: impl Into<String>) -> Self {
        Self {
            cause,
            confidence: Confidence::Confirmed,
            address: None,
            object: None,
            attribute: None,
            source: None,
            origins: Vec::new(),
            summary: summary.into(),
            evidence: Vec::new(),
            fix: String::new(),
            snippet: None,
            confirm: String::new(),
            patch: None,
            remedies: Vec::new(),
            basis: Basis::Own,
            follows: None,
        }
    }

    pub(super) fn about(self, instance: &Instance) -> Self {
        let (address, object) = (instance.address.instance.to_string(), instance.address.clone());
        Self { address: Some(address), object: Some(object), ..self }.at(instance.span.as_ref())
    }

    pub(super) fn named(self, address: impl Display) -> Self {
        Self { address: Some(address.to_string()), ..self }
    }

    pub(super) fn on(self, attribute: &Path) -> Self {
        Self { attribute: Some(attribute.clone()), ..self }
    }

    /// Sets the source location. `None` keeps the one that the finding has.
    pub(super) fn at(self, span: Option<&Span>) -> Self {
        Self { source: span.map(SourceLocation::from).or(self.source), ..self }
    }

    pub(super) fn resting_on(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    pub(super) fn suspected(self) -> Self {
        Self { confidence: Confidence::Suspected, ..self }
    }

    pub(super) fn with(mut self, facts: impl IntoIterator<Item = Evidence>) -> Self {
        self.evidence.extend(facts);
        self
    }

    pub(super) fn with_origins(
        mut self,
        origins: impl Into<Option<Origins>>,
        is_subject: bool,
    ) -> Self {
        let Some(origins) = origins.into() else { return self };
        self.origins = origins.places();
        self.with([Evidence::Origins { origins: origins.into(), is_subject }])
    }

    pub(super) fn with_text(self, text: impl Into<String>) -> Self {
        self.with([Evidence::Text(text.into())])
    }

    pub(super) fn with_fix(self, fix: impl Into<String>, confirm: impl Into<String>) -> Self {
        Self { fix: fix.into(), confirm: confirm.into(), ..self }
    }

    /// Proposes a patch, with a sentence that says what it does. It is offered if a trial plan meets the goal.
    pub fn with_patch(self, caption: impl Into<String>, patch: Patch, goal: Goal) -> Self {
        self.with_remedy(Remedy::Patch(Proposal::new(caption, patch, goal)))
    }

    pub(super) fn with_remedy(mut self, remedy: Remedy) -> Self {
        self.remedies.push(remedy);
        self
    }

    pub(super) fn with_snippet(self, snippet: impl Into<String>) -> Self {
        Self { snippet: Some(snippet.into()), ..self }
    }
}
