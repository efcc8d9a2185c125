//! Stored attributes, before a provider sees them.

use serde_json::Value as Json;

use crate::base::schema::Schema;
use crate::base::value::Type;
use crate::state::RawState;

/// A provider may remove an attribute without raising its schema's version, and then expects not to see it.
/// Across versions the upgrade needs everything.
pub fn for_upgrade(raw: &RawState, version: i64, schema: &Schema) -> RawState {
    if let RawState::Json(text) = raw
        && version == schema.version
        && let Ok(mut json) = serde_json::from_str(text)
        && without_removed_attributes(&mut json, schema.block.ty())
    {
        return RawState::Json(json.to_string().into());
    }
    raw.clone()
}

/// Drops the attributes, at any depth, that the type does not have, and says whether there were any.
pub fn without_removed_attributes(json: &mut Json, ty: &Type) -> bool {
    let mut removed = false;
    match (json, ty) {
        (Json::Array(items), Type::List(element) | Type::Set(element)) => {
            for item in items {
                removed |= without_removed_attributes(item, element);
            }
        }
        (Json::Object(entries), Type::Map(element)) => {
            for entry in entries.values_mut() {
                removed |= without_removed_attributes(entry, element);
            }
        }
        (Json::Object(members), Type::Object(object)) => {
            for (name, member) in members.iter_mut() {
                removed |= match object.attributes.get(name) {
                    Some(ty) => without_removed_attributes(member, ty),
                    None => true,
                };
            }
            members.retain(|name, _| object.attributes.get(name).is_some());
        }
        _ => {}
    }
    removed
}
