//! Finds what a rule's path names in an object. A path has no indexes: it goes into every element of a list or set.

use super::rules::{Patterns, Target};
use crate::base::equivalence::is_blank;
use crate::base::value::{Kind, Marks, Path, Step, Value};

/// How a rule's patterns spell an unknown value.
const UNKNOWN: &str = "(unknown)";
/// The attributes that tell a block from its siblings.
const NAMES: [&str; 3] = ["id", "rule_name", "name"];

/// One value that is set, or an unknown that hides any number of them.
#[derive(Clone)]
pub struct Part {
    /// It stops at a set.
    pub path: Path,
    /// The name of the block that it is in, if that has one.
    pub block: Option<String>,
    /// Masked if anything around it is hidden.
    pub value: Value,
    is_in_set: bool,
}

type Condition<'a> = (&'a str, &'a Patterns);

/// The parts that a check is about, in the blocks for which its `when` holds.
pub fn checked(object: Option<&Value>, target: Target) -> Vec<Part> {
    let conditions: Vec<Condition<'_>> =
        target.check.when.iter().map(|(path, patterns)| (path.as_str(), patterns)).collect();
    let mut found = Vec::new();
    if let Some(object) = object {
        Part::top(object).gather(target.path, &conditions, &mut found);
    }
    found
}

impl Part {
    pub fn top(object: &Value) -> Self {
        Self { path: Path::default(), block: None, value: object.clone(), is_in_set: false }
    }

    /// The parts at a path from this one.
    pub fn at(&self, path: &str) -> Vec<Self> {
        let mut found = Vec::new();
        self.gather(path, &[], &mut found);
        found
    }

    pub fn at_any(&self, paths: &[String]) -> Vec<Self> {
        paths.iter().flat_map(|path| self.at(path)).collect()
    }

    /// As patterns see it. It may be a secret: ask [`Self::is_secret`] before showing it.
    pub fn text(&self) -> String {
        match self.value.kind() {
            Kind::Unknown(..) => UNKNOWN.into(),
            Kind::String(text) => text.to_string(),
            Kind::Bool(truth) => truth.to_string(),
            Kind::Number(number) => number.to_string(),
            _ => "{}".into(),
        }
    }

    pub fn is_secret(&self) -> bool {
        self.value.is_hidden()
    }

    fn gather(&self, path: &str, conditions: &[Condition<'_>], found: &mut Vec<Self>) {
        if !self.value.is_known() {
            return found.push(self.clone());
        }
        if self.value.items().is_some() {
            for (step, item) in self.value.steps() {
                let name = NAMES.iter().find_map(|it| item.get(it)?.as_str()).map(str::to_owned);
                let element = Self { block: name.or(self.block.clone()), ..self.child(step, item) };
                element.gather(path, conditions, found);
            }
            return;
        }
        let (name, rest) = path.split_once('.').unwrap_or((path, ""));
        // A condition that lies along the path is tested further in, so that it is about the same block.
        let mut further = Vec::new();
        for &(path, patterns) in conditions {
            match path.split_once('.') {
                Some((first, rest)) if first == name => further.push((rest, patterns)),
                _ if self.satisfies(path, patterns) => {}
                _ => return,
            }
        }
        if path.is_empty() {
            if !is_blank(&self.value) {
                found.push(self.clone());
            }
        } else if let Some(child) = self.value.get(name) {
            self.child(Step::Attribute(name.into()), child).gather(rest, &further, found);
        }
    }

    fn satisfies(&self, path: &str, patterns: &Patterns) -> bool {
        match &self.at(path)[..] {
            [] => patterns.matches(""),
            parts => parts.iter().any(|it| patterns.matches(&it.text())),
        }
    }

    fn child(&self, step: Step, value: &Value) -> Self {
        let is_in_set = self.is_in_set || matches!(self.value.kind(), Kind::Set(..));
        let marks = if self.is_secret() { Marks::MASKED } else { Marks::NONE };
        Self {
            path: if is_in_set { self.path.clone() } else { self.path.join(step) },
            block: self.block.clone(),
            value: value.clone().marked(marks),
            is_in_set,
        }
    }
}
