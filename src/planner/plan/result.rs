//! A finished plan. Values keep their marks; what people may see of them is for `report` to decide.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{Flags, Inputs, Options, PlanningMode, RunContext, Scopes, Secrets, Trace};
use crate::base::address::{
    InstanceAddress, Name, ObjectAddress, ProviderAddress, ResourceAddress, ResourceMode,
    ResourcePath,
};
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::host::Flavor;
use crate::base::schema::Schema;
use crate::base::source::Span;
use crate::base::value::{Path, Value};
use crate::provider::ImportKey;

#[derive(Clone)]
pub struct Plan {
    pub options: Options,
    /// Filled in by the session.
    pub context: RunContext,
    /// Absent when loading failed, or when the plan was read from a file that another tool made.
    pub inputs: Option<Arc<Inputs>>,
    /// Every managed object and data source, in address order, those that `-target` left out included.
    pub instances: Vec<Instance>,
    /// The ephemeral resources, without their values, where the JSON plan lists them: under OpenTofu.
    pub opened: Vec<Instance>,
    /// The root module's, in name order.
    pub outputs: Vec<OutputChange>,
    /// The root variables as converted and marked.
    pub variables: BTreeMap<Name, Value>,
    pub checks: Vec<CheckResult>,
    /// What the changing resources and outputs refer to; drift there is worth a mention.
    pub relevant: Vec<(InstanceAddress, Path)>,
    pub diagnostics: Diagnostics,
    pub trace: Trace,
    /// Absent if no walk began, as when loading failed or the plan was read from a file.
    pub scopes: Option<Scopes>,
    /// What a person should know about where this plan came from, such as what a saved plan can't tell.
    pub notes: Vec<String>,
    pub secrets: Arc<Secrets>,
    /// It was made while its reads were still under way, and so may change: see [`super::Progress::next_draft`].
    pub is_draft: bool,
    /// Set if this is the plan of a `--base`, to the name that the user gave.
    pub base_name: Option<String>,
}

impl Plan {
    /// A plan that never started.
    pub fn failed(options: &Options, diagnostics: Diagnostics) -> Self {
        Self {
            options: options.clone(),
            context: RunContext::default(),
            inputs: None,
            instances: Vec::new(),
            opened: Vec::new(),
            outputs: Vec::new(),
            variables: BTreeMap::new(),
            checks: Vec::new(),
            relevant: Vec::new(),
            diagnostics,
            trace: Trace::default(),
            scopes: None,
            notes: Vec::new(),
            secrets: Arc::default(),
            is_draft: false,
            base_name: None,
        }
    }

    /// A plan with errors is incomplete: it holds only what did not depend on the failures.
    pub fn errored(&self) -> bool {
        has_errors(&self.diagnostics)
    }

    pub fn instance(&self, address: &ObjectAddress) -> Option<&Instance> {
        let found = self.instances.binary_search_by(|instance| instance.address.cmp(address));
        self.instances.get(found.ok()?)
    }

    /// The instances of one resource in one module instance.
    pub fn instances_of(&self, resource: &ResourceAddress) -> &[Instance] {
        let place = |it: &Instance| {
            let address = &it.address.instance;
            (&address.module, &address.resource).cmp(&(&resource.module, &resource.resource))
        };
        let first = self.instances.partition_point(|it| place(it).is_lt());
        &self.instances[first..self.instances.partition_point(|it| place(it).is_le())]
    }

    /// Whether applying would do anything: what `-detailed-exitcode` reports.
    pub fn has_changes(&self) -> bool {
        let counts_data = self.inputs.as_ref().is_none_or(|it| it.host.flavor == Flavor::Terraform);
        self.outputs.iter().any(|output| output.action != Action::NoOp)
            || self.instances.iter().any(|it| match self.options.mode.policy().planning {
                PlanningMode::RefreshOnly => {
                    (counts_data || it.is_managed()) && it.differs_from_previous()
                }
                PlanningMode::Normal | PlanningMode::Destroy => {
                    it.change.is_some()
                        && (it.action() != Action::NoOp
                            || it.moved_from.is_some()
                            || it.import.is_some())
                }
            })
    }
}

/// One object's way through the plan.
#[derive(Clone, Debug)]
pub struct Instance {
    pub address: ObjectAddress,
    pub provider: ProviderAddress,
    pub kind: InstanceKind,
    pub outcome: Outcome,
    /// The flags it ran with, written by the code that acted on them: `skip_refresh` is set wherever the read of a
    /// stored object was skipped, whatever the mode. `None` if it never ran.
    pub flags: Option<Flags>,
    /// The previous run's state: stored, then upgraded. `None` in all three means "not in that state".
    pub previous: Option<Value>,
    /// After refresh, import or data read.
    pub prior: Option<Value>,
    /// What expressions see. In refresh-only this is every object that still exists.
    pub planned: Option<Value>,
    /// For a replacement, what the provider planned for the old object before it was asked about a new one. It tells
    /// an edit from what merely differs on a new object. It has no marks, so it must never be shown.
    pub planned_in_place: Option<Value>,
    /// The evaluated configuration, before `ignore_changes`, with write-only attributes nulled.
    pub config: Option<Value>,
    /// For a saved plan, which has no `config`: the arguments that its block sets.
    pub written_arguments: Vec<Name>,
    pub prior_identity: Option<Value>,
    pub planned_identity: Option<Value>,
    /// Its entry in `resource_changes`: from `prior` to `planned`.
    pub change: Option<Change>,
    /// Only with [`Options::plans_unignored`], and where `ignore_changes` altered the configuration.
    pub unignored: Option<Box<Unignored>>,
    pub tainted: bool,
    /// Only in a draft: the object is still to be read, and `prior` is what was last known of it.
    pub is_unread: bool,
    /// The refresh added marks that the state lacked, which OpenTofu counts as drift.
    pub marks_drifted: bool,
    /// It is gone, but Terraform would leave that out of `resource_drift`.
    pub drift_is_unlisted: bool,
    pub dependencies: RecordedDependencies,
    pub moved_from: Option<InstanceAddress>,
    pub import: Option<ImportKey>,
    pub schema: Option<Arc<Schema>>,
    /// The block's header, while the block exists.
    pub span: Option<Span>,
    /// In the order they were made or skipped.
    pub calls: Vec<Call>,
}

impl Instance {
    /// One that is in no state, and of which nothing else is known yet.
    pub fn new(address: ObjectAddress, provider: ProviderAddress, kind: InstanceKind) -> Self {
        Self {
            address,
            provider,
            kind,
            outcome: Outcome::Done,
            flags: None,
            previous: None,
            prior: None,
            planned: None,
            planned_in_place: None,
            config: None,
            written_arguments: Vec::new(),
            prior_identity: None,
            planned_identity: None,
            marks_drifted: false,
            drift_is_unlisted: false,
            dependencies: RecordedDependencies::Stored,
            change: None,
            unignored: None,
            tainted: false,
            is_unread: false,
            moved_from: None,
            import: None,
            schema: None,
            span: None,
            calls: Vec::new(),
        }
    }

    pub fn action(&self) -> Action {
        self.change.as_ref().map_or(Action::NoOp, |change| change.action)
    }

    /// Its address in the state, before any move.
    pub fn stored_address(&self) -> &InstanceAddress {
        self.moved_from.as_ref().unwrap_or(&self.address.instance)
    }

    /// The same with its deposed key. It names one object in all plans of a state.
    pub fn stored_object(&self) -> ObjectAddress {
        ObjectAddress { instance: self.stored_address().clone(), ..self.address.clone() }
    }

    pub fn is_managed(&self) -> bool {
        self.address.instance.resource.mode == ResourceMode::Managed
    }

    pub fn is_ephemeral(&self) -> bool {
        self.address.instance.resource.mode == ResourceMode::Ephemeral
    }

    /// `Update` or `Delete` if the refresh found a current, managed object changed or gone.
    pub fn drift(&self) -> Option<Action> {
        if !self.is_managed() || self.address.deposed.is_some() {
            return None;
        }
        match (self.previous.as_ref()?, &self.prior) {
            (_, None) => Some(Action::Delete),
            (previous, Some(prior)) => {
                (self.marks_drifted || !same(previous, prior)).then_some(Action::Update)
            }
        }
    }

    /// The drift that Terraform's own plan has.
    pub fn listed_drift(&self) -> Option<Action> {
        if self.drift_is_unlisted { None } else { self.drift() }
    }

    fn differs_from_previous(&self) -> bool {
        match (&self.previous, &self.prior) {
            (Some(previous), Some(prior)) => !same(previous, prior),
            (previous, prior) => previous.is_some() != prior.is_some(),
        }
    }
}

fn same(previous: &Value, prior: &Value) -> bool {
    previous == prior || previous.deeply_unmarked() == prior.deeply_unmarked()
}

/// Which dependencies the prior state records for an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordedDependencies {
    Stored,
    /// A refresh adds the configuration's to the stored ones (case `err-apply-cycle-reversed`).
    Both,
    /// For an object with no change, the configuration's replace them (case `life-reversed-dependency-unchanged`).
    Configured,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstanceKind {
    Desired,
    Orphan(OrphanReason),
    Deposed,
}

impl InstanceKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Desired => "desired",
            Self::Orphan(_) => "orphan",
            Self::Deposed => "deposed",
        }
    }
}

/// Why the configuration no longer asks for an instance that the state holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OrphanReason {
    /// Its index is not below this count.
    CountIndex {
        count: usize,
    },
    EachKey,
    /// The block switched between `count`, `for_each` and neither.
    WrongRepetition,
    /// OpenTofu's `enabled = false`.
    Disabled,
    ResourceRemoved,
    ModuleCallRemoved,
    /// The module call is there, but not with this key.
    ModuleInstanceRemoved,
    /// A `moved` block sent it to an address that has no block.
    NoMoveTarget,
}

/// `count is now 1`
impl fmt::Display for OrphanReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::CountIndex { count } => return write!(f, "count is now {count}"),
            Self::EachKey => "its key is no longer in for_each",
            Self::WrongRepetition => "the block switched to or from count or for_each",
            Self::Disabled => "enabled is now false",
            Self::ResourceRemoved => "its block is gone from the configuration",
            Self::ModuleCallRemoved => "its module call is gone from the configuration",
            Self::ModuleInstanceRemoved => "its module instance is no longer asked for",
            Self::NoMoveTarget => "it was moved to an address that has no block",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// It has an error in the plan's diagnostics, under its address.
    Failed,
    /// Something it depends on failed.
    Blocked,
    /// `-target` or `-exclude` left it out.
    Untargeted,
}

/// What the provider makes of the configuration as written.
#[derive(Clone, Debug)]
pub enum Unignored {
    Planned { value: Value, replace_paths: Vec<Path> },
    Refused(Diagnostic),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub action: Action,
    pub reason: Option<Reason>,
    pub replace_paths: Vec<Path>,
    /// What the reason rests on, noted when it was decided.
    pub causes: Vec<Cause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Action {
    NoOp,
    Create,
    Read,
    Update,
    DeleteThenCreate,
    CreateThenDelete,
    Delete,
    Forget,
}

impl Action {
    /// `actions` in the JSON plan.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::NoOp => &["no-op"],
            Self::Create => &["create"],
            Self::Read => &["read"],
            Self::Update => &["update"],
            Self::DeleteThenCreate => &["delete", "create"],
            Self::CreateThenDelete => &["create", "delete"],
            Self::Delete => &["delete"],
            Self::Forget => &["forget"],
        }
    }

    pub fn is_replace(self) -> bool {
        matches!(self, Self::DeleteThenCreate | Self::CreateThenDelete)
    }

    pub fn destroys(self) -> bool {
        self.is_replace() || self == Self::Delete
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Triggered,
    Tainted,
    Requested,
    CannotUpdate,
    Orphan(OrphanReason),
    ConfigUnknown,
    DependencyPending,
    CheckNested,
}

impl Reason {
    /// `action_reason` in the JSON plan.
    pub fn name(self) -> &'static str {
        match self {
            Self::Triggered => "replace_by_triggers",
            Self::Tainted => "replace_because_tainted",
            Self::Requested => "replace_by_request",
            Self::CannotUpdate => "replace_because_cannot_update",
            Self::Orphan(OrphanReason::CountIndex { .. }) => "delete_because_count_index",
            Self::Orphan(OrphanReason::EachKey) => "delete_because_each_key",
            Self::Orphan(OrphanReason::WrongRepetition) => "delete_because_wrong_repetition",
            Self::Orphan(OrphanReason::Disabled) => "delete_because_enabled_false",
            Self::Orphan(OrphanReason::ResourceRemoved | OrphanReason::ModuleCallRemoved) => {
                "delete_because_no_resource_config"
            }
            Self::Orphan(OrphanReason::ModuleInstanceRemoved) => "delete_because_no_module",
            Self::Orphan(OrphanReason::NoMoveTarget) => "delete_because_no_move_target",
            Self::ConfigUnknown => "read_because_config_unknown",
            Self::DependencyPending => "read_because_dependency_pending",
            Self::CheckNested => "read_because_check_nested",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// This entry of `replace_triggered_by` fired, on a change to this instance.
    Trigger { entry: Span, by: InstanceAddress },
    /// The read waits for this instance's change.
    PendingDependency(InstanceAddress),
    /// The replacement creates first because this block, which depends on it, does.
    InheritedCreateBeforeDestroy(ResourcePath),
    /// This `removed` block names it.
    RemovedBlock(Span),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// The protocol's name: `ReadResource`.
    pub name: &'static str,
    pub status: CallStatus,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallStatus {
    /// Both fields vary between runs, so the printed trace leaves them out.
    Made { took: Duration, cached: bool },
    /// Why not: `skip_refresh`.
    Skipped(&'static str),
}

#[derive(Clone, Debug)]
pub struct OutputChange {
    pub name: Name,
    pub action: Action,
    /// Null when there is none. Both are marked as a whole if either side is sensitive.
    pub before: Value,
    pub after: Value,
    pub span: Option<Span>,
}

/// The conditions of one resource, output, variable or `check` block.
#[derive(Clone, Debug)]
pub struct CheckResult {
    /// `resource`, `output_value`, `var` or `check`.
    pub kind: &'static str,
    /// Before expansion: `module.a.check.health`.
    pub address: String,
    pub status: CheckStatus,
    pub instances: Vec<CheckInstance>,
}

#[derive(Clone, Debug)]
pub struct CheckInstance {
    pub address: String,
    pub status: CheckStatus,
    pub problems: Vec<String>,
}

/// In order of weight: the worst of several stands for them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckStatus {
    Pass,
    Unknown,
    Fail,
    Error,
}
