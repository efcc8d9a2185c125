//! Compares a part of one object with another object, whose attributes have other names and another shape. Both are
//! reduced to their leaves: the strings, numbers and flags in them, each under the name of its attribute.

use std::collections::{HashMap, HashSet};

use super::{held, names, type_of};
use crate::base::equivalence::{embedded, is_blank};
use crate::base::value::{Kind, Name, Value};
use crate::planner::plan::Instance;

/// An object's own tags are no part of another object.
const OWN: [&str; 6] =
    ["tags", "tags_all", "labels", "effective_labels", "terraform_labels", "timeouts"];
/// A rule's protocol is given by name or by number, and read back as either.
const PROTOCOLS: [(&str, &str); 5] =
    [("all", "-1"), ("icmp", "1"), ("tcp", "6"), ("udp", "17"), ("icmpv6", "58")];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Leaf {
    pub name: Name,
    /// `None` for what stands for "not set": null, empty, false, 0 or -1.
    pub text: Option<String>,
    is_number: bool,
}

/// All that an instance holds, live or stored.
#[derive(Default)]
pub struct Leaves {
    by_name: HashMap<Name, HashSet<String>>,
    texts: HashSet<String>,
    type_words: Vec<String>,
    /// The flags that it has, and leaves off.
    off: HashSet<Name>,
}

impl Leaves {
    pub fn of(instance: &Instance) -> Self {
        let mut all =
            Self { type_words: names::words(type_of(instance)).collect(), ..Self::default() };
        for object in held(instance) {
            let fields = object.fields().into_iter().flat_map(|it| it.iter());
            all.off
                .extend(fields.filter(|it| it.1.as_bool() == Some(false)).map(|it| it.0.clone()));
            for Leaf { name, text, .. } in leaves(&"".into(), object) {
                all.texts.extend(text.clone());
                if let Some(text) = text {
                    all.by_name.entry(name).or_default().insert(text);
                }
            }
        }
        all
    }

    /// Whether it has the leaf: under the same name if it uses that name, and otherwise under any.
    pub fn has(&self, leaf: &Leaf) -> bool {
        match (&leaf.text, self.by_name.get(&leaf.name)) {
            (Some(text), Some(same_name)) => same_name.contains(text),
            // `enabled = true` is `status = "Enabled"` elsewhere.
            (Some(text), None) if text == "true" => self.texts.contains(&*leaf.name),
            (Some(text), None) => self.texts.contains(text),
            // Port 0 is not port 22, except in a rule for all protocols, whose ports the cloud drops.
            (None, Some(_)) => !leaf.is_number || self.texts.contains("-1"),
            (None, None) => true,
        }
    }

    pub fn uses_name(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// Under how many names it holds this text.
    pub fn mentions(&self, text: &str) -> usize {
        let text = text.to_lowercase();
        self.by_name.values().filter(|it| it.contains(&text)).count()
    }

    /// Whether it is one entry of a map, as a tag resource is.
    pub fn is_entry(&self, key: &str, value: &Value) -> bool {
        let has =
            |name: &str, text: &str| self.by_name.get(name).is_some_and(|it| it.contains(text));
        let value = leaves(&"value".into(), value);
        has("key", &key.to_lowercase())
            && value.iter().all(|it| it.text.as_ref().is_none_or(|it| has("value", it)))
    }

    /// Whether its type, a value or a flag says that it is for this attribute: `type = "ingress"`, `egress = true`.
    pub fn names(&self, attribute: &str) -> bool {
        let is_type =
            |noun: String| self.type_words.iter().skip(1).rev().take(2).any(|it| *it == noun);
        names::noun(attribute).is_some_and(is_type)
            || self.texts.contains(attribute)
            || self.by_name.get(attribute).is_some_and(|it| it.contains("true"))
    }

    /// Whether it has a flag for this attribute, and leaves that off.
    pub fn denies(&self, attribute: &str) -> bool {
        self.off.contains(attribute)
    }
}

/// Whether a value holds anything but what stands for "not set".
pub fn is_significant(value: &Value) -> bool {
    !value.is_wholly_known() || leaves(&"".into(), value).iter().any(|it| it.text.is_some())
}

pub fn leaves(name: &Name, value: &Value) -> Vec<Leaf> {
    let mut found = Vec::new();
    gather(name, value, &mut found);
    found
}

fn gather(name: &Name, value: &Value, found: &mut Vec<Leaf>) {
    let text = match value.kind() {
        _ if is_blank(value) => None,
        Kind::Map(_, fields) | Kind::Object(fields) => {
            let shared = fields.iter().filter(|it| !OWN.contains(&&**it.0));
            return shared.for_each(|(name, it)| gather(name, it, found));
        }
        Kind::List(_, items) | Kind::Set(_, items) | Kind::Tuple(items) => {
            return items.iter().for_each(|it| gather(name, it, found));
        }
        Kind::Null(_) | Kind::Unknown(..) | Kind::Bool(false) => None,
        Kind::Bool(true) => Some("true".into()),
        Kind::Number(number) => Some(number.to_string()).filter(|it| it != "0" && it != "-1"),
        Kind::String(text) => Some(canonical(name, text)),
    };
    found.push(Leaf { name: name.clone(), text, is_number: value.as_number().is_some() });
}

fn canonical(name: &str, text: &str) -> String {
    if let Some(document) = embedded::json(text) {
        return canonical_json(&document);
    }
    let text = text.to_lowercase();
    let number = PROTOCOLS.iter().find(|it| name.ends_with("protocol") && it.0 == text);
    number.map_or(text, |it| it.1.into())
}

/// A cloud reorders the lists in a policy, and writes a list of one as its element.
fn canonical_json(value: &Value) -> String {
    if let Some(fields) = value.fields() {
        let set = fields.iter().filter(|it| !is_blank(it.1));
        let entries: String =
            set.map(|(name, it)| format!("{name}={};", canonical_json(it))).collect();
        return format!("{{{entries}}}");
    }
    let Some(items) = value.items() else {
        return value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    };
    let mut items: Vec<String> = items.iter().map(canonical_json).collect();
    items.sort();
    items.join("\u{0}")
}
