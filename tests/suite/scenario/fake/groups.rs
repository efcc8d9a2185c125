//! Types of which one is set in parts by the others, as a security group is by its rules.

use std::sync::Arc;

use planscope::base::schema::{Attribute, Schema};
use planscope::base::value::{Name, Type, Value};

use super::{computed, flat, optional};

/// - `test_group` has `name`, `tags`, and the optional and computed `policy`, `zones`, `ingress` and `egress`. The last
///   two are sets of `{ port, sources }`. It plans its `tier` as "basic" if that is not set.
/// - `test_group_rule` has `group_id`, `type`, `port`, `source` and `source_group_id`.
/// - `test_group_policy` has `group_id` and `policy`, and its group's id.
/// - `test_tag` has `resource_id`, `key` and `value`.
pub fn schemas() -> Vec<(Name, Arc<Schema>)> {
    let of = |ty| Attribute { ty, ..optional() };
    let left = |ty| Attribute { computed: true, ..of(ty) };
    let required = || Attribute { required: true, ..Attribute::of(Type::String) };
    let rules = || {
        left(Type::set(Type::object([
            ("port", Type::Number),
            ("sources", Type::list(Type::String)),
        ])))
    };
    let group = flat([
        ("id", computed()),
        ("name", optional()),
        ("tier", left(Type::String)),
        ("tags", of(Type::map(Type::String))),
        ("policy", left(Type::String)),
        ("zones", left(Type::set(Type::String))),
        ("ingress", rules()),
        ("egress", rules()),
    ]);
    let rule = flat([
        ("id", computed()),
        ("group_id", required()),
        ("type", optional()),
        ("port", of(Type::Number)),
        ("source", optional()),
        ("source_group_id", optional()),
    ]);
    let policy = flat([("id", computed()), ("group_id", required()), ("policy", optional())]);
    let tag = flat([
        ("id", computed()),
        ("resource_id", required()),
        ("key", optional()),
        ("value", optional()),
    ]);
    let all = [
        ("test_group", group),
        ("test_group_rule", rule),
        ("test_group_policy", policy),
        ("test_tag", tag),
    ];
    all.into_iter()
        .map(|(name, block)| (name.into(), Arc::new(Schema { version: 0, block, identity: None })))
        .collect()
}

pub fn with_default_tier(proposed: &Value, config: &Value) -> Value {
    proposed.map_children(|step, value| match step.name() {
        Some(name) if &**name == "tier" && config.get(name).is_some_and(Value::is_null) => {
            "basic".into()
        }
        _ => value.clone(),
    })
}
