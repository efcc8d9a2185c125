//! The planned outputs of other roots, which a plan takes in place of those that their states hold today.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

use super::{Action, Plan};
use crate::base::address::Name;
use crate::base::value::{Fields, Marks, Path, Value};
use crate::lang::config::StateRead;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Upstream {
    /// The root whose state a `terraform_remote_state` with these arguments reads.
    pub states: BTreeMap<StateRead, UpstreamRoot>,
    /// The inputs of a Terragrunt unit that will differ from today's, by name.
    pub inputs: BTreeMap<String, CarriedInput>,
}

/// Another root and its plan. Two are equal only if they share the very same plan.
#[derive(Clone)]
pub struct UpstreamRoot {
    /// What people call it.
    pub name: String,
    /// Its directory, from that of the root that reads it.
    pub directory: PathBuf,
    pub plan: Arc<Plan>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CarriedInput {
    pub value: Value,
    /// The outputs that it is made from. A path starts with the output's name, or is empty for all of them.
    pub sources: Vec<(UpstreamRoot, Path)>,
}

impl Upstream {
    pub fn is_empty(&self) -> bool {
        self.states.is_empty() && self.inputs.is_empty()
    }

    /// The root that a `terraform_remote_state` with these evaluated arguments reads, if it is one of these.
    pub fn read_by(&self, arguments: &Value) -> Option<&UpstreamRoot> {
        self.states.get(&StateRead::of(arguments)?)
    }
}

impl UpstreamRoot {
    /// What a `terraform_remote_state` with these arguments will read once this root is applied.
    pub(super) fn as_remote_state(&self, arguments: &Value) -> Value {
        let defaults = arguments.get("defaults").and_then(Value::fields);
        let defaults = defaults.into_iter().flat_map(Fields::cloned);
        let outputs = Value::object(defaults.chain(self.plan.outputs_after_apply()));
        arguments.map_children(|step, argument| match step.name() {
            Some(name) if &**name == "outputs" => outputs.clone(),
            _ => argument.clone(),
        })
    }
}

impl Plan {
    /// The outputs as other roots will find them. A state holds no null ones. Terraform and Terragrunt both drop an
    /// output's sensitivity on the way, so that is only masked.
    pub fn outputs_after_apply(&self) -> impl Iterator<Item = (Name, Value)> {
        let kept = self.outputs.iter().filter(|it| !it.after.is_null());
        kept.map(|it| (it.name.clone(), it.after.map_marks(&|_| Marks::MASKED)))
    }

    pub fn changes_outputs(&self) -> bool {
        self.outputs.iter().any(|it| it.action != Action::NoOp)
    }

    /// The states that its `terraform_remote_state` instances name.
    pub fn state_reads(&self) -> impl Iterator<Item = StateRead> {
        let readers = self.instances.iter().filter(|it| it.is_remote_state());
        readers.filter_map(|it| StateRead::of(it.config.as_ref()?))
    }
}

impl PartialEq for UpstreamRoot {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.plan, &other.plan)
    }
}

impl Eq for UpstreamRoot {}

impl Hash for UpstreamRoot {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.plan).hash(state);
    }
}

impl fmt::Debug for UpstreamRoot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// For a state, which can hold no unknown.
pub(super) fn with_null_for_unknown(value: &Value) -> Value {
    if !value.is_known() {
        return Value::null(value.ty()).marked(value.marks());
    }
    if value.is_wholly_known() {
        return value.clone();
    }
    value.map_children(|_, child| with_null_for_unknown(child))
}
