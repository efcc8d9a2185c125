//! A value as the JSON plan splits it: what is known, where it is unknown, and where it is sensitive.

use serde_json::Value as Json;

use crate::base::address::InstanceKey;
use crate::base::value::json::encode_plain;
use crate::base::value::{Kind, Path, Step, Type, Value};
use crate::planner::plan::Instance;

/// The known part of a value. An unknown member is left out, and an unknown element becomes null so that the others
/// keep their indices (case `core-unknown-flow`).
pub fn known(value: &Value) -> Json {
    if let Some(fields) = value.fields() {
        let known_fields = fields.iter().filter(|(_, member)| member.is_known());
        return known_fields.map(|(name, member)| (name.to_string(), known(member))).collect();
    }
    value.items().map_or_else(|| encode_plain(value), |items| items.iter().map(known).collect())
}

pub fn unknowns(value: &Value) -> Json {
    if value.is_known() { mirror(value, unknowns) } else { true.into() }
}

/// The marks of one of an instance's values, with those that its schema implies.
pub fn sensitivity(instance: &Instance, value: Option<&Value>) -> Json {
    match (value, &instance.schema) {
        (Some(value), Some(schema)) => marks(&schema.block.mark_sensitive(value)),
        (Some(value), None) => marks(value),
        (None, _) => false.into(),
    }
}

fn marks(value: &Value) -> Json {
    if value.marks().sensitive {
        return true.into();
    }
    match value.kind() {
        Kind::Unknown(Type::List(_) | Type::Set(_) | Type::Tuple(_), _) => Json::Array(Vec::new()),
        Kind::Unknown(Type::Map(_) | Type::Object(_), _) => Json::Object(Default::default()),
        _ => mirror(value, marks),
    }
}

/// The value's shape with a flag for each child. Objects leave out their false members.
fn mirror(value: &Value, flag: fn(&Value) -> Json) -> Json {
    if let Some(fields) = value.fields() {
        let flags = fields.iter().map(|(name, member)| (name, flag(member)));
        let raised = flags.filter(|(_, flag)| *flag != false);
        return raised.map(|(name, flag)| (name.to_string(), flag)).collect();
    }
    value.items().map_or(false.into(), |items| items.iter().map(flag).collect())
}

pub fn path(path: &Path) -> Json {
    let step = |step: &Step| match step {
        Step::Attribute(name) | Step::Key(name) => Json::from(&**name),
        Step::Index(index) => Json::from(*index),
    };
    path.0.iter().map(step).collect()
}

pub fn key(key: &InstanceKey) -> Json {
    key.to_value().as_ref().map_or(Json::Null, encode_plain)
}
