//! What origins can be asked about.

use std::fmt;
use std::str::FromStr;

use crate::base::address::{
    InstanceAddress, InstanceKey, ModuleAddress, ModuleStep, Name, ProviderAddress, Resource,
    ResourceAddress, ResourceMode,
};
use crate::base::host::Flavor;
use crate::base::source::SourceFile;
use crate::base::value::{Kind, Marks, Path, Step, Value};
use crate::lang::eval::Reference;
use crate::lang::syntax::parse_expression;
use crate::planner::graph::NodeKind;

/// A part of a named value in one module instance.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub module: ModuleAddress,
    pub item: Item,
    pub want: Want,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Variable(Name),
    Local(Name),
    Output(Name),
    /// An instance as expressions see it, with what its provider and the state add.
    Object(Resource, InstanceKey),
    /// An instance as its block configures it.
    Arguments(Resource, InstanceKey),
    /// A resource's `count`, `for_each` or `enabled`, with that word as it was asked for.
    Expansion(Resource, &'static str),
    /// The same of a module call. The subject's module is the caller.
    CallExpansion(Name, &'static str),
    /// A module instance, with its key and arguments. The subject's module is the caller.
    Call(Name, InstanceKey),
    /// A provider's settings.
    Provider(ProviderAddress),
}

/// Which part of a value is followed, and what about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Want {
    pub path: Path,
    pub aspect: Aspect,
    /// Leaves out all that is known.
    pub only_unknown: bool,
    /// The marks of a value that this one goes into, which Terraform adds only later on.
    pub(super) marks: Marks,
    /// Set if the value is text that is decoded, and then a part of the result is wanted.
    pub(super) decoded: Option<(Format, Path)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aspect {
    Value,
    /// Which keys a collection has, or how long it is, whatever they hold.
    Keys,
    /// The path's last key itself, as `each.key` gives it.
    Key,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Format {
    Json,
    Yaml,
}

pub(super) const EXPANSIONS: [&str; 3] = ["count", "for_each", "enabled"];

impl Subject {
    pub fn new(module: ModuleAddress, item: Item, path: Path) -> Self {
        Self { module, item, want: Want::new(path) }
    }

    /// An empty path is the whole object.
    pub fn attribute(address: &InstanceAddress, path: &Path) -> Self {
        let item = Item::Object(address.resource.clone(), address.key.clone());
        Self::new(address.module.clone(), item, path.clone())
    }

    /// A provider's setting. An empty path is all of them.
    pub fn setting(provider: &ProviderAddress, path: &Path) -> Self {
        // A module with a provider block has one instance, without a key.
        let step = |name: &Name| ModuleStep { name: name.clone(), key: InstanceKey::None };
        let module = provider.module.names().iter().map(step).collect();
        Self::new(module, Item::Provider(provider.clone()), path.clone())
    }

    #[must_use]
    pub fn only_unknown(mut self) -> Self {
        self.want.only_unknown = true;
        self
    }

    /// The instance, if this is a part of one.
    pub fn instance(&self) -> Option<InstanceAddress> {
        let (Item::Object(resource, key) | Item::Arguments(resource, key)) = &self.item else {
            return None;
        };
        let address = ResourceAddress { module: self.module.clone(), resource: resource.clone() };
        Some(address.instance(key.clone()))
    }
}

impl Item {
    pub fn node_kind(&self) -> NodeKind {
        match self {
            Self::Variable(name) => NodeKind::Variable(name.clone()),
            Self::Local(name) => NodeKind::Local(name.clone()),
            Self::Output(name) => NodeKind::Output(name.clone()),
            Self::Object(it, _) | Self::Arguments(it, _) | Self::Expansion(it, _) => {
                NodeKind::Resource(it.clone())
            }
            Self::CallExpansion(name, _) | Self::Call(name, _) => {
                NodeKind::ModuleCall(name.clone())
            }
            Self::Provider(address) => NodeKind::provider(address),
        }
    }
}

impl Want {
    pub fn new(path: Path) -> Self {
        Self { path, aspect: Aspect::Value, only_unknown: false, marks: Marks::NONE, decoded: None }
    }

    pub(super) fn steps(&self) -> &[Step] {
        &self.path.0
    }

    /// The same about another path.
    pub(super) fn at(&self, path: impl IntoIterator<Item = Step>) -> Self {
        Self { path: Path(path.into_iter().collect()), ..self.clone() }
    }

    /// The same part, in a value that holds this one at `above`.
    pub(super) fn under(&self, above: &[Step]) -> Self {
        self.at(above.iter().chain(self.steps()).cloned())
    }

    /// The same part, once the path's first steps are taken.
    pub(super) fn after(&self, taken: usize) -> Self {
        self.at(self.steps().iter().skip(taken).cloned())
    }

    /// All of another value.
    pub(super) fn whole(&self) -> Self {
        Self { only_unknown: self.only_unknown, marks: self.marks, ..Self::new(Path::default()) }
    }

    /// The keys of another value.
    pub(super) fn keys(&self) -> Self {
        Self { aspect: Aspect::Keys, ..self.whole() }
    }

    pub(super) fn marked(&self, marks: Marks) -> Self {
        Self { marks: self.marks | marks, ..self.clone() }
    }

    /// Whether it is the first step's key that is wanted, and not what is there.
    pub(super) fn is_own_key(&self) -> bool {
        self.aspect == Aspect::Key && self.steps().len() == 1
    }

    /// Whether only the keys of the value itself are wanted.
    pub(super) fn is_own_keys(&self) -> bool {
        self.is_own_key() || self.aspect == Aspect::Keys && self.steps().is_empty()
    }

    /// The wanted part of a value.
    pub(super) fn part_of(&self, whole: &Value) -> Option<Value> {
        let part = whole.part(&self.path)?;
        let key = self.steps().last().and_then(Step::name);
        let part = match key {
            Some(key) if self.aspect == Aspect::Key => {
                let above = Path(self.steps()[..self.steps().len() - 1].to_vec());
                Value::string(key).marked(whole.part(&above)?.marks())
            }
            _ => part,
        };
        Some(part.marked(self.marks))
    }

    /// Whether what is wanted of this value is known.
    pub(super) fn is_known_in(&self, whole: &Value) -> bool {
        self.part_of(whole).is_none_or(|part| {
            let is_own_key = matches!(part.kind(), Kind::Set(..));
            let needs_all = self.aspect == Aspect::Value || is_own_key;
            if needs_all { part.is_wholly_known() } else { part.is_known() }
        })
    }

    /// `base`, followed by the path. The keys of a secret are secret too, so they are left out.
    pub(super) fn name(&self, base: impl fmt::Display, whole: Option<&Value>) -> String {
        let is_key = self.aspect == Aspect::Key;
        let (mut name, mut value) = (base.to_string(), whole);
        let mut is_secret = !self.marks.is_empty();
        for step in &self.steps()[..self.steps().len().saturating_sub(usize::from(is_key))] {
            is_secret |= value.is_some_and(|it| !it.marks().is_empty());
            value = value.and_then(|it| it.child(step));
            if matches!(step, Step::Attribute(_)) && !name.is_empty() {
                name.push('.');
            }
            if matches!(step, Step::Key(_)) && is_secret {
                name += "[…]";
            } else {
                name += &Path(vec![step.clone()]).to_string();
            }
        }
        if is_key { format!("a key of {name}") } else { name }
    }
}

/// As its own module would write it.
impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(resource, key) | Self::Arguments(resource, key) => {
                write!(f, "{resource}{key}")
            }
            Self::Expansion(_, word) | Self::CallExpansion(_, word) => {
                write!(f, "{}.{word}", self.node_kind())
            }
            Self::Call(name, key) => write!(f, "module.{name}{key}"),
            _ => self.node_kind().fmt(f),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.want.name(format!("{}{}", self.module.prefix(), self.item), None))
    }
}

impl FromStr for Subject {
    type Err = String;

    /// `module.a["x"].local.settings.days`. It goes by spelling alone: [`super::Tracer::resolve`] does the rest.
    fn from_str(text: &str) -> Result<Self, String> {
        let subject = steps(text).and_then(|it| from_steps(&it.0));
        subject.ok_or_else(|| "write an attribute, variable, local or output: local.name".into())
    }
}

/// The names and keys in a text such as `a.b["c"]`.
pub(super) fn steps(text: &str) -> Option<Path> {
    let expr = parse_expression(&SourceFile::new("", format!("self.{text}"))).ok()?;
    Some(Reference::from_expr(&expr, Flavor::Terraform).ok()?.rest)
}

/// Takes the module steps from the front, while something follows them.
pub(super) fn split_module(mut steps: &[Step]) -> (ModuleAddress, &[Step]) {
    let mut module = ModuleAddress::root();
    while let [Step::Attribute(word), Step::Attribute(name), rest @ ..] = steps
        && &**word == "module"
        && let (key, rest @ [_, ..]) = split_key(rest)
    {
        (module, steps) = (module.child(name, key), rest);
    }
    (module, steps)
}

pub(super) fn split_key(steps: &[Step]) -> (InstanceKey, &[Step]) {
    match steps {
        [Step::Index(index), rest @ ..] => (InstanceKey::Index(*index), rest),
        [Step::Key(key), rest @ ..] => (InstanceKey::Key(key.clone()), rest),
        _ => (InstanceKey::None, steps),
    }
}

fn from_steps(steps: &[Step]) -> Option<Subject> {
    use Step::Attribute;
    let (module, steps) = split_module(steps);
    let subject = |item, rest: &[Step]| Subject::new(module.clone(), item, Path(rest.to_vec()));
    let expansion = |word: &Name| EXPANSIONS.into_iter().take(2).find(|it| *it == &**word);
    let [Attribute(first), after_first @ ..] = steps else { return None };
    let [Attribute(name), rest @ ..] = after_first else {
        let (caller, call) = module.split_last()?;
        return Some(match expansion(first) {
            Some(word) => {
                let item = Item::CallExpansion(call.name.clone(), word);
                Subject::new(caller, item, Path(after_first.to_vec()))
            }
            None => subject(Item::Output(first.clone()), after_first),
        });
    };
    let (mode, type_name, name, rest) = match (&**first, rest) {
        ("var", _) => return Some(subject(Item::Variable(name.clone()), rest)),
        ("local", _) => return Some(subject(Item::Local(name.clone()), rest)),
        ("output", _) => return Some(subject(Item::Output(name.clone()), rest)),
        ("data", [Attribute(own), rest @ ..]) => (ResourceMode::Data, name, own, rest),
        ("ephemeral", [Attribute(own), rest @ ..]) => (ResourceMode::Ephemeral, name, own, rest),
        ("module" | "data" | "ephemeral", _) => return None,
        _ => (ResourceMode::Managed, first, name, rest),
    };
    let resource = Resource { mode, type_name: type_name.clone(), name: name.clone() };
    let (key, rest) = split_key(rest);
    if let [Attribute(word), rest @ ..] = rest
        && let Some(word) = expansion(word)
    {
        return Some(subject(Item::Expansion(resource, word), rest));
    }
    Some(subject(Item::Object(resource, key), rest))
}
