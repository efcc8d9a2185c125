//! Values and types in JSON, as state, plans and providers write them.

use serde_json::{Map, Value as Json, json};

use super::{Fields, Kind, Name, Number, ObjectType, PathError, Step, Type, Value, convert};
use crate::base::limits;
use crate::base::text::Quoted;

type Result<T> = std::result::Result<T, PathError>;

/// Reads a value of a known type. Where the type is dynamic, the JSON is `{"type", "value"}`.
pub fn decode(json: &Json, ty: &Type) -> Result<Value> {
    check_depth(json, limits::NESTING)?;
    typed(json, ty)
}

/// Reads JSON that has no type: arrays become tuples and objects become objects.
pub fn decode_plain(json: &Json) -> Result<Value> {
    check_depth(json, limits::NESTING)?;
    plain(json)
}

/// `"string"`, `["list", "number"]`.
pub fn decode_type(json: &Json) -> Result<Type> {
    // Each level of an object or tuple type takes two of JSON.
    check_depth(json, 2 * limits::NESTING)?;
    read_type(json).ok_or_else(|| PathError::new("this does not describe a type"))
}

fn check_depth(json: &Json, room: usize) -> Result<()> {
    let check = |child| match room.checked_sub(1) {
        Some(room) => check_depth(child, room),
        None => Err(PathError::new(format!("nested more than {} levels deep", limits::NESTING))),
    };
    match json {
        Json::Array(items) => items.iter().try_for_each(check),
        Json::Object(members) => members.values().try_for_each(check),
        _ => Ok(()),
    }
}

fn typed(json: &Json, ty: &Type) -> Result<Value> {
    match (json, ty) {
        (Json::Null, _) => Ok(Value::null(ty.without_optional())),
        (_, Type::Dynamic) => match (json.get("value"), json.get("type").and_then(read_type)) {
            (Some(value), Some(ty)) => typed(value, &ty),
            _ => Err(PathError::new("an object with \"type\" and \"value\" is required")),
        },
        (Json::Number(number), Type::String) => Ok(Value::string(number.as_str())),
        (Json::Bool(_) | Json::Number(_) | Json::String(_), _) => convert(&plain(json)?, ty),
        (Json::Array(items), Type::List(element) | Type::Set(element)) => {
            let items = read_items(items, |_, item| typed(item, element))?;
            if element.has_dynamic() {
                convert(&Value::tuple(items), ty)
            } else if matches!(ty, Type::List(_)) {
                Ok(Value::list(element.without_optional(), items))
            } else {
                Ok(Value::set(element.without_optional(), items))
            }
        }
        (Json::Array(items), Type::Tuple(types)) if items.len() == types.len() => {
            read_items(items, |index, item| typed(item, &types[index])).map(Value::tuple)
        }
        (Json::Object(members), Type::Map(element)) => {
            let entries = read_members(members, Step::Key, |member| typed(member, element))?;
            if element.has_dynamic() {
                return convert(&Value::object(entries), ty);
            }
            Ok(Value::map(element.without_optional(), entries))
        }
        (Json::Object(members), Type::Object(object)) => typed_object(members, &object.attributes),
        _ => Err(PathError::new(format!("{ty} required"))),
    }
}

/// Missing attributes are null.
fn typed_object(members: &Map<String, Json>, types: &Fields<Type>) -> Result<Value> {
    if let Some(extra) = members.keys().find(|name| !types.contains(name)) {
        return Err(PathError::new(format!("unsupported attribute {}", Quoted(extra))));
    }
    let attributes = types.iter().map(|(name, ty)| {
        let value = typed(members.get(&**name).unwrap_or(&Json::Null), ty);
        Ok((name.clone(), value.map_err(|error| error.inside(Step::Attribute(name.clone())))?))
    });
    attributes.collect::<Result<Vec<_>>>().map(Value::object)
}

fn plain(json: &Json) -> Result<Value> {
    match json {
        Json::Null => Ok(Value::null(Type::Dynamic)),
        Json::Bool(truth) => Ok((*truth).into()),
        Json::Number(number) => Number::parse(number.as_str())
            .map(Value::from)
            .ok_or_else(|| PathError::new("the number is too large or too small")),
        Json::String(text) => Ok(Value::string(text)),
        Json::Array(items) => read_items(items, |_, item| plain(item)).map(Value::tuple),
        Json::Object(members) => read_members(members, Step::Attribute, plain).map(Value::object),
    }
}

fn read_items(items: &[Json], read: impl Fn(usize, &Json) -> Result<Value>) -> Result<Vec<Value>> {
    let read = |(index, item)| read(index, item).map_err(|error| error.inside(Step::Index(index)));
    items.iter().enumerate().map(read).collect()
}

fn read_members(
    members: &Map<String, Json>,
    step: fn(Name) -> Step,
    read: impl Fn(&Json) -> Result<Value>,
) -> Result<Vec<(Name, Value)>> {
    let entries = members.iter().map(|(key, member)| {
        let key = Name::from(key.as_str());
        Ok((key.clone(), read(member).map_err(|error| error.inside(step(key)))?))
    });
    entries.collect()
}

fn read_type(json: &Json) -> Option<Type> {
    let (kind, details) = match json {
        Json::Array(parts) => parts.split_first()?,
        _ => (json, &[][..]),
    };
    Some(match (kind.as_str()?, details) {
        ("dynamic", []) => Type::Dynamic,
        ("bool", []) => Type::Bool,
        ("number", []) => Type::Number,
        ("string", []) => Type::String,
        ("list", [element]) => Type::list(read_type(element)?),
        ("set", [element]) => Type::set(read_type(element)?),
        ("map", [element]) => Type::map(read_type(element)?),
        ("tuple", [Json::Array(elements)]) => {
            Type::tuple(elements.iter().map(read_type).collect::<Option<Vec<_>>>()?)
        }
        ("object", [Json::Object(members), optional @ ..]) => {
            let attributes = members.iter().map(|(name, it)| Some((name.as_str(), read_type(it)?)));
            let optional = optional.iter().filter_map(Json::as_array).flatten();
            let optional = optional.map(|name| name.as_str().map(Name::from));
            let (attributes, optional) =
                (attributes.collect::<Option<_>>()?, optional.collect::<Option<_>>()?);
            Type::Object(ObjectType { attributes, optional }.into())
        }
        _ => return None,
    })
}

/// The reverse of [`decode`]. Marks are ignored and an unknown is an error.
pub fn encode(value: &Value, ty: &Type) -> Result<Json> {
    write_typed(&convert(value, ty)?, ty)
}

fn write_typed(value: &Value, ty: &Type) -> Result<Json> {
    let children = value.steps().map(|(step, child)| {
        let ty = match (&step, ty) {
            (Step::Index(index), Type::Tuple(types)) => types.get(*index),
            _ => ty.member(step.name().map_or("", |name| name)),
        };
        write_typed(child, ty.unwrap_or(&Type::Dynamic)).map_err(|error| error.inside(step))
    });
    match (&value.kind, ty) {
        (Kind::Unknown(..), _) => Err(PathError::new("the value is not known yet")),
        (Kind::Null(Type::Dynamic), _) => Ok(Json::Null),
        (_, Type::Dynamic) => {
            let ty = value.ty();
            let members = [("value", write_typed(value, &ty)?), ("type", encode_type(&ty))];
            Ok(members.into_iter().collect())
        }
        (Kind::Number(number), _) if number.is_infinite() => {
            Err(PathError::new("JSON cannot hold an infinity"))
        }
        (Kind::List(..) | Kind::Set(..) | Kind::Tuple(_), _) => children.collect(),
        (Kind::Map(_, fields) | Kind::Object(fields), _) => {
            fields.keys().zip(children).map(|(key, child)| Ok((&**key, child?))).collect()
        }
        _ => Ok(encode_plain(value)),
    }
}

/// Writes a value without its type. Marks are ignored, an unknown becomes null, and an infinity a string.
pub fn encode_plain(value: &Value) -> Json {
    match &value.kind {
        Kind::Null(_) | Kind::Unknown(..) => Json::Null,
        Kind::Bool(truth) => Json::Bool(*truth),
        Kind::Number(number) => {
            let text = number.to_string();
            text.parse().map_or(Json::String(text), Json::Number)
        }
        Kind::String(text) => Json::from(&**text),
        Kind::List(_, items) | Kind::Set(_, items) | Kind::Tuple(items) => {
            items.iter().map(encode_plain).collect()
        }
        Kind::Map(_, fields) | Kind::Object(fields) => {
            fields.iter().map(|(key, field)| (&**key, encode_plain(field))).collect()
        }
    }
}

pub fn encode_type(ty: &Type) -> Json {
    let pair = |kind: &str, details: Json| vec![kind.into(), details];
    Json::Array(match ty {
        Type::Dynamic => return "dynamic".into(),
        Type::Bool | Type::Number | Type::String => return ty.to_string().into(),
        Type::List(element) => pair("list", encode_type(element)),
        Type::Set(element) => pair("set", encode_type(element)),
        Type::Map(element) => pair("map", encode_type(element)),
        Type::Tuple(elements) => pair("tuple", elements.iter().map(encode_type).collect()),
        Type::Object(object) => {
            let attributes = object.attributes.iter().map(|(name, ty)| (&**name, encode_type(ty)));
            let mut parts = pair("object", attributes.collect());
            if !object.optional.is_empty() {
                parts.push(json!(object.optional));
            }
            parts
        }
    })
}
