//! The proposed new state: the configuration, with the prior values of what the provider computes.
//!
//! Providers plan from this value, so it must be the one that Terraform core would send. This reproduces core's rules
//! as observed in its plans:
//!
//! - An attribute that is computed and left null takes its prior value. Any other takes the configured one.
//! - Nested objects pair with prior ones by index in a list and by key in a map. In a set, each pairs with the first
//!   unused prior element that differs only in computed attributes left null. An unpaired one stays as configured.

use std::collections::{HashMap, VecDeque};

use crate::base::schema::{Attribute, Block, NestedBlock, Nesting};
use crate::base::value::{Kind, Value};

/// Values have no marks. With an unknown `prior`, all that is computed becomes unknown.
pub fn new_state(block: &Block, prior: &Value, config: &Value) -> Value {
    config.map_children(|step, configured| {
        let Some(name) = step.name() else { return configured.clone() };
        let earlier = prior.get(name).cloned().unwrap_or_else(|| {
            let ty = block.ty().member(name).cloned().unwrap_or_else(|| configured.ty());
            if prior.is_known() { Value::null(ty) } else { Value::unknown(ty) }
        });
        match (block.attributes.get(name), block.nested(name)) {
            (Some(attribute), _) if attribute.computed && configured.is_null() => {
                if was_configured(attribute, &earlier) { configured.clone() } else { earlier }
            }
            (_, Some(nested)) => new_nested(nested, &earlier, configured),
            (_, None) => configured.clone(),
        }
    })
}

/// Whether the prior value of an optional, computed attribute came from the configuration: it holds something that the
/// provider doesn't compute. Leaving such an attribute out then removes it.
fn was_configured(attribute: &Attribute, prior: &Value) -> bool {
    fn holds_given(nested: &NestedBlock, value: &Value) -> bool {
        objects(nested, value).into_iter().any(|object| {
            nested.block.attributes.iter().any(|(name, attribute)| {
                object.get(name).is_some_and(|member| {
                    !member.is_null() && !attribute.computed
                        || attribute.nested.as_ref().is_some_and(|it| holds_given(it, member))
                })
            })
        })
    }
    attribute.optional && attribute.nested.as_ref().is_some_and(|it| holds_given(it, prior))
}

fn objects<'a>(nested: &NestedBlock, value: &'a Value) -> Vec<&'a Value> {
    match nested.nesting {
        Nesting::Single | Nesting::Group => vec![value],
        Nesting::List | Nesting::Map | Nesting::Set => value.children().collect(),
    }
}

fn new_nested(nested: &NestedBlock, prior: &Value, config: &Value) -> Value {
    let block = &nested.block;
    match nested.nesting {
        Nesting::Single | Nesting::Group => new_state(block, prior, config),
        Nesting::List | Nesting::Map if !prior.is_known() => {
            config.map_children(|_, object| new_state(block, prior, object))
        }
        Nesting::List | Nesting::Map => config.map_children(|step, object| {
            prior.child(&step).map_or(object.clone(), |earlier| new_state(block, earlier, object))
        }),
        Nesting::Set if !block.any_attribute(|it| it.computed) => config.clone(),
        Nesting::Set => {
            let mut unused: HashMap<Vec<Option<&Value>>, VecDeque<&Value>> = HashMap::new();
            for earlier in prior.children() {
                unused.entry(given_parts(block, earlier)).or_default().push_back(earlier);
            }
            let partners: Vec<Option<&Value>> = (config.children())
                .map(|object| {
                    let alike = unused.get_mut(&given_parts(block, object))?;
                    alike.remove(alike.iter().position(|it| could_come_from(block, it, object))?)
                })
                .collect();
            let mut partners = partners.into_iter();
            config.map_children(|_, object| match partners.next().flatten() {
                Some(earlier) => new_state(block, earlier, object),
                None => object.clone(),
            })
        }
    }
}

/// The attributes that only the configuration sets. Two set elements can pair only if these are equal, so grouping by
/// them spares comparing every pair.
fn given_parts<'a>(block: &Block, object: &'a Value) -> Vec<Option<&'a Value>> {
    let given = block.attributes.iter().filter(|(_, it)| !it.computed && it.nested.is_none());
    given.map(|(name, _)| object.get(name).filter(|it| !it.is_null())).collect()
}

/// Whether the two differ only in computed attributes that the configuration leaves null.
fn could_come_from(block: &Block, prior: &Value, config: &Value) -> bool {
    let (Some(members), Some(_)) = (prior.fields(), config.fields()) else {
        return prior == config;
    };
    members.iter().all(|(name, earlier)| {
        let Some(configured) = config.get(name) else { return false };
        let is_left =
            configured.is_null() && block.attributes.get(name).is_some_and(|it| it.computed);
        is_left
            || earlier == configured
            || earlier.is_null() && configured.is_null()
            || block.nested(name).is_some_and(|nested| match (nested.nesting, earlier.kind()) {
                (Nesting::Single | Nesting::Group, _) => {
                    could_come_from(&nested.block, earlier, configured)
                }
                (Nesting::Set, _) | (_, Kind::Null(_)) => false,
                (Nesting::List | Nesting::Map, _) => earlier.steps().all(|(step, object)| {
                    configured
                        .child(&step)
                        .is_some_and(|it| could_come_from(&nested.block, object, it))
                }),
            })
    })
}
