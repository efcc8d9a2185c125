//! Masks one version of a value where another version has a secret.

use std::collections::{HashMap, HashSet};

use crate::base::equivalence::{fingerprint, is_blank};
use crate::base::value::{Kind, Marks, Name, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// It tells which elements of a sensitive set are the secret ones. The plan and the state mark only the whole set.
    Config,
    Version,
}

/// `target`, masked at each path where `source` has a secret.
pub fn masked_like(target: &Value, source: &Value, kind: Source) -> Value {
    let may_open_set = kind == Source::Config && !target.deep_marks().is_empty();
    if source.is_hidden() {
        return target.clone().marked(Marks::MASKED);
    }
    if source.deep_marks().is_empty() && !may_open_set {
        return target.clone();
    }
    match (target.kind(), source.kind()) {
        (Kind::Set(element, _), Kind::Set(..)) => {
            let marks = target.marks();
            let is_opened = kind == Source::Config && marks.masked;
            // The set had a secret that the configuration no longer has, so there is no telling where it was.
            let hides_rest = is_opened && !source.holds_secret();
            let elements = Elements::of(source, kind, hides_rest);
            let set = Value::set(element.clone(), target.children().map(|it| elements.mask(it)));
            set.marked(Marks { masked: marks.masked && !is_opened, ..marks })
        }
        (Kind::List(..) | Kind::Tuple(_), Kind::List(..) | Kind::Tuple(_))
        | (Kind::Map(..) | Kind::Object(_), Kind::Map(..) | Kind::Object(_)) => target
            .map_children(|step, child| match source.child(&step) {
                Some(other) => masked_like(child, other, kind),
                None => child.clone(),
            }),
        // The two differ in shape, so any part of this one may be the secret.
        _ if source.holds_secret() && !is_blank(target) => target.clone().marked(Marks::MASKED),
        _ => target.clone(),
    }
}

/// The elements of a set have no paths, so they are matched by value: whole, or else attribute by attribute.
struct Elements {
    whole: HashMap<u64, Value>,
    /// A primitive element counts as one attribute without a name.
    attributes: HashMap<(Option<Name>, u64), Value>,
    /// The attributes that hold a secret in some element.
    secret: HashSet<Option<Name>>,
    kind: Source,
    /// Whether to mask every value that no element has.
    hides_rest: bool,
}

impl Elements {
    fn of(set: &Value, kind: Source, hides_rest: bool) -> Self {
        let (whole, attributes, secret) = Default::default();
        let mut elements = Self { whole, attributes, secret, kind, hides_rest };
        for element in set.children() {
            elements.whole.insert(fingerprint(element), element.clone());
            match element.fields() {
                Some(fields) => {
                    for (name, value) in fields.iter() {
                        elements.add(Some(name.clone()), value.clone().marked(element.marks()));
                    }
                }
                None => elements.add(None, element.clone()),
            }
        }
        elements
    }

    fn add(&mut self, name: Option<Name>, value: Value) {
        let key = (name.clone(), fingerprint(&value));
        if value.holds_secret() {
            self.secret.insert(name);
            self.attributes.insert(key, value);
        } else {
            self.attributes.entry(key).or_insert(value);
        }
    }

    fn mask(&self, element: &Value) -> Value {
        match self.whole.get(&fingerprint(element)) {
            Some(same) => masked_like(element, same, self.kind),
            None if element.fields().is_some() => {
                element.map_children(|step, it| self.mask_attribute(step.name().cloned(), it))
            }
            None => self.mask_attribute(None, element),
        }
    }

    fn mask_attribute(&self, name: Option<Name>, value: &Value) -> Value {
        if is_blank(value) {
            return value.clone();
        }
        let may_be_secret = self.hides_rest || self.secret.contains(&name);
        match self.attributes.get(&(name, fingerprint(value))) {
            Some(same) => masked_like(value, same, self.kind),
            None if may_be_secret => value.clone().marked(Marks::MASKED),
            None => value.clone(),
        }
    }
}
