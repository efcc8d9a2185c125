//! `terraform_remote_state`: the outputs of another workspace.

use std::sync::Arc;

use super::{blame, computed, member, optional, with_member};
use crate::base::address::InstanceAddress;
use crate::base::diagnostic::Diagnostic;
use crate::base::schema::{Attribute, Schema};
use crate::base::value::{Fields, Marks, Type, Value};
use crate::provider::RemoteStates;

pub fn schema() -> Arc<Schema> {
    super::schema([
        ("backend", Attribute { required: true, ..Attribute::of(Type::String) }),
        ("config", optional(Type::Dynamic)),
        ("defaults", optional(Type::Dynamic)),
        ("outputs", computed(Type::Dynamic)),
        ("workspace", optional(Type::String)),
    ])
}

pub fn validate(config: &Value) -> Result<(), Diagnostic> {
    let summaries =
        [("config", "Invalid backend configuration"), ("defaults", "Invalid default values")];
    for (name, summary) in summaries {
        let ty = member(config, name).ty();
        if !matches!(ty, Type::Dynamic | Type::Object(_) | Type::Map(_)) {
            return Err(blame(name, summary, format!("{name} must be an object, not a {ty}.")));
        }
    }
    Ok(())
}

pub async fn read(
    address: &InstanceAddress,
    config: &Value,
    states: &dyn RemoteStates,
) -> Result<Value, Diagnostic> {
    let backend = config.get("backend").and_then(Value::as_str).unwrap_or_default();
    let workspace = config.get("workspace").and_then(Value::as_str).unwrap_or("default");
    let Some(state) = states.read(address, backend, &member(config, "config"), workspace).await?
    else {
        let detail = format!("The {backend} backend holds no state for workspace {workspace:?}.");
        return Err(blame("workspace", "Unable to find remote state", detail));
    };
    let defaults =
        config.get("defaults").and_then(Value::fields).into_iter().flat_map(Fields::cloned);
    // Terraform drops an output's sensitivity here, so the plan must too.
    let masked = |it: &Value| it.map_marks(&|_| Marks::MASKED);
    let outputs = state.outputs.iter().map(|(name, it)| (name.clone(), masked(it)));
    Ok(with_member(config, "outputs", Value::object(defaults.chain(outputs))))
}
