use std::fmt;

use super::{Name, Value};
use crate::base::text::Quoted;

/// A path into a value: `tags["Owner"]`, `ingress[0].port`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Path(pub Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Step {
    Attribute(Name),
    Key(Name),
    Index(usize),
}

impl Step {
    pub fn name(&self) -> Option<&Name> {
        match self {
            Self::Attribute(name) | Self::Key(name) => Some(name),
            Self::Index(_) => None,
        }
    }

    /// Like `==`, except that `.name` matches `["name"]`.
    pub fn matches(&self, other: &Step) -> bool {
        self == other || self.name().is_some_and(|name| other.name() == Some(name))
    }
}

impl Path {
    pub fn attribute(name: impl Into<Name>) -> Self {
        Self(vec![Step::Attribute(name.into())])
    }

    #[must_use]
    pub fn join(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    /// Whether `other` is this path or below it.
    pub fn contains(&self, other: &Path) -> bool {
        self.0.len() <= other.0.len() && self.0.iter().zip(&other.0).all(|(a, b)| a.matches(b))
    }
}

impl Value {
    /// The child at a step, without this value's own marks.
    pub fn child(&self, step: &Step) -> Option<&Value> {
        match step {
            Step::Attribute(name) | Step::Key(name) => self.get(name),
            Step::Index(index) => self.items()?.get(*index),
        }
    }

    /// The part at a path, with the marks of the values around it. Inside an unknown, everything is unknown.
    pub fn part(&self, path: &Path) -> Option<Value> {
        path.0.iter().try_fold(self.clone(), |value, step| {
            let child =
                if value.is_known() { value.child(step)?.clone() } else { Value::dynamic() };
            Some(child.marked(value.marks()))
        })
    }

    /// The part at a path, without the marks of the values around it.
    pub fn at(&self, path: &Path) -> Option<&Value> {
        path.0.iter().try_fold(self, Value::child)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(depth, step)| match step {
            Step::Attribute(name) => write!(f, "{}{name}", if depth == 0 { "" } else { "." }),
            Step::Key(key) => write!(f, "[{}]", Quoted(key)),
            Step::Index(index) => write!(f, "[{index}]"),
        })
    }
}

/// What is wrong with a value, and where in it. The caller adds the span.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathError {
    pub path: Path,
    pub message: String,
}

impl PathError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { path: Path::default(), message: message.into() }
    }

    /// Prepends a step to the path, as the error is passed up to the containing value.
    #[must_use]
    pub fn inside(mut self, step: Step) -> Self {
        self.path.0.insert(0, step);
        self
    }
}

impl fmt::Display for PathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.0.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for PathError {}
