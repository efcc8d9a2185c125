//! `terraform_data`: a resource that exists only in state.

use std::sync::Arc;

use super::{blame, computed, member, optional, with_member};
use crate::base::address::ProviderSource;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::schema::Schema;
use crate::base::value::{Path, Type, Value, json};
use crate::provider::{ImportKey, Response, stored};
use crate::state::RawState;

const TRIGGERS: &str = "triggers_replace";

pub fn schema() -> Arc<Schema> {
    super::schema([
        ("id", computed(Type::String)),
        ("input", optional(Type::Dynamic)),
        ("output", computed(Type::Dynamic)),
        (TRIGGERS, optional(Type::Dynamic)),
    ])
}

pub fn validate(config: &Value) -> Result<(), Diagnostic> {
    match ["id", "output"].into_iter().find(|name| !member(config, name).is_null()) {
        Some(name) => {
            let summary = format!("\"{name}\" attribute is read-only");
            Err(blame(name, &summary, "The provider decides its value.")
                .hint("Remove this argument."))
        }
        None => Ok(()),
    }
}

pub fn upgrade(raw: &RawState, schema: &Schema) -> Result<Value, Diagnostic> {
    decode(raw, schema.block.ty())
}

pub fn plan(prior: &Value, proposed: &Value) -> Response {
    if proposed.is_null() {
        return Response::default().with(proposed.clone());
    }
    let differs = |name| prior.get(name) != proposed.get(name);
    let input = member(proposed, "input");
    let mut response = Response::default();
    let planned = if prior.is_null() || differs(TRIGGERS) {
        if !prior.is_null() {
            response.requires_replace.push(Path::attribute(TRIGGERS));
        }
        let output =
            if input.is_null() { Value::null(Type::Dynamic) } else { Value::unknown(input.ty()) };
        let renamed = with_member(proposed, "id", Value::unknown(Type::String).not_null());
        with_member(&renamed, "output", output)
    } else if differs("input") {
        with_member(proposed, "output", Value::unknown(input.ty()))
    } else {
        proposed.clone()
    };
    response.with(planned)
}

pub fn import(key: &ImportKey) -> Result<Value, Diagnostic> {
    let ImportKey::Id(id) = key else {
        let detail = "terraform_data has no identity, and is imported by id.";
        return Err(Diagnostic::error("Unsupported by the provider", detail));
    };
    Ok(object(Value::string(id), Value::null(Type::Dynamic)))
}

pub fn moved(from: &ProviderSource, from_type: &str, raw: &RawState) -> Result<Value, Diagnostic> {
    let is_null_provider = (&*from.namespace, &*from.name) == ("hashicorp", "null");
    if !is_null_provider || from_type != "null_resource" {
        let what = if is_null_provider { "resource type" } else { "provider" };
        let detail = format!("Only a null_resource can become a terraform_data, not {from_type}.");
        return Err(Diagnostic::error(
            format!("Unsupported source {what} for move operation"),
            detail,
        ));
    }
    let ty = Type::object([("id", Type::String), ("triggers", Type::map(Type::String))]);
    let old = decode(raw, &ty)?;
    // An object, as `{ ... }` in the configuration is, so that the move alone replaces nothing.
    let triggers = old.get("triggers").and_then(Value::fields).map(|it| Value::object(it.cloned()));
    Ok(object(member(&old, "id"), triggers.unwrap_or(Value::null(Type::Dynamic))))
}

fn object(id: Value, triggers: Value) -> Value {
    let null = || Value::null(Type::Dynamic);
    Value::object([("id", id), ("input", null()), ("output", null()), (TRIGGERS, triggers)])
}

fn decode(raw: &RawState, ty: &Type) -> Result<Value, Diagnostic> {
    let invalid = |fault: String| {
        let detail = format!("The stored attributes can't be read: {fault}.");
        Diagnostic::error("Invalid resource state", detail)
    };
    let RawState::Json(text) = raw else {
        return Err(invalid("they are in the form used before Terraform 0.12".into()));
    };
    let mut document = serde_json::from_str(text).map_err(|error| invalid(error.to_string()))?;
    if serde_json::Value::get(&document, "store").is_some_and(|it| !it.is_null()) {
        let error = Diagnostic::error("Unsupported state feature", "");
        return Err(error.newer_feature(Flavor::Terraform, "The store of a terraform_data"));
    }
    stored::without_removed_attributes(&mut document, ty);
    json::decode(&document, ty).map_err(|error| invalid(error.to_string()))
}
