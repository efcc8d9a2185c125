//! Marks the copies of secrets in what a provider returns.

use std::collections::HashSet;

use super::texts::{SecretId, Texts};
use crate::base::schema::{Block, Nesting};
use crate::base::value::{Marks, Name, Value};

/// Providers give these names to a copy that is meant to be shown, as in `aws_ssm_parameter.insecure_value`.
const PUBLIC_PREFIXES: [&str; 2] = ["insecure_", "nonsensitive_"];

pub struct Search<'a> {
    texts: &'a Texts,
    /// Secrets that an ordinary argument spells too, so that the provider may have had the text from there.
    ordinary: HashSet<SecretId>,
}

impl<'a> Search<'a> {
    pub fn new<'v>(texts: &'a Texts, arguments: impl IntoIterator<Item = &'v Value>) -> Self {
        let mut ordinary = HashSet::new();
        for value in arguments {
            shown_secrets(texts, None, value, &mut ordinary);
        }
        Self { texts, ordinary }
    }

    /// Marks the copies in those attributes of an object that the provider decides.
    pub fn returned(&self, object: &Value, config: Option<&Value>, block: Option<&Block>) -> Value {
        map_attributes(object, config, block, &mut |name, value, is_argument| {
            if is_argument || PUBLIC_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
                value.clone()
            } else {
                self.marked(None, value)
            }
        })
    }

    /// Marks the copies anywhere in a value. `key` is its name in its map or object.
    pub fn marked(&self, key: Option<&Name>, value: &Value) -> Value {
        if value.marks().masked {
            value.clone()
        } else if self.texts.held_by(key, value).iter().any(|it| !self.ordinary.contains(it)) {
            value.clone().marked(Marks::MASKED)
        } else {
            value.map_children(|step, child| self.marked(step.name(), child))
        }
    }
}

/// The secrets whose text is in the unmarked parts of a value.
pub fn shown_secrets(
    texts: &Texts,
    key: Option<&Name>,
    value: &Value,
    found: &mut HashSet<SecretId>,
) {
    if !value.is_hidden() {
        found.extend(texts.held_by(key, value));
        for (step, child) in value.steps() {
            shown_secrets(texts, step.name(), child, found);
        }
    }
}

/// The attributes of an object that its author decides.
pub fn arguments(object: &Value, config: Option<&Value>, block: Option<&Block>) -> Value {
    let mut found = Vec::new();
    map_attributes(object, config, block, &mut |_, value, is_argument| {
        if is_argument {
            found.push(value.clone());
        }
        value.clone()
    });
    Value::tuple(found)
}

/// Changes each attribute, in nested blocks too, and says whether it is an argument. It is if the configuration sets
/// it or, where there is no configuration, if the schema says that the provider can't.
fn map_attributes(
    object: &Value,
    config: Option<&Value>,
    block: Option<&Block>,
    change: &mut dyn FnMut(&Name, &Value, bool) -> Value,
) -> Value {
    object.map_children(|step, member| {
        let Some(name) = step.name() else { return member.clone() };
        let written = config.and_then(|it| it.get(name));
        let is_argument = match (written, block) {
            (Some(written), _) => !written.is_null(),
            (None, Some(block)) => block.attributes.get(name).is_none_or(|it| !it.computed),
            (None, None) => false,
        };
        let nested = match block.and_then(|it| it.nested(name)) {
            Some(nested) if is_argument && !member.is_hidden() => nested,
            _ => return change(name, member, is_argument),
        };
        let inner = Some(&nested.block);
        match nested.nesting {
            Nesting::Single | Nesting::Group => map_attributes(member, written, inner, change),
            Nesting::Set => member.map_children(|_, it| map_attributes(it, None, inner, change)),
            Nesting::List | Nesting::Map => member.map_children(|step, it| {
                map_attributes(it, written.and_then(|all| all.child(&step)), inner, change)
            }),
        }
    })
}
