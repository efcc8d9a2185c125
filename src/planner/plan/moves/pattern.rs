//! One end of a move, seen from the root: the addresses that it stands for.

use super::index::Word;
use crate::base::address::{
    InstanceAddress, InstanceKey, ModuleAddress, ModulePath, ModuleStep, Name, Resource, Target,
};

/// `None` stands for every key.
type Key = Option<InstanceKey>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    modules: Vec<(Name, Key)>,
    resource: Option<(Resource, Key)>,
    /// How many steps lead to the module that declares the move.
    declared_at: usize,
}

impl Pattern {
    /// If neither end of a move has a key, it takes all instances; otherwise no key means the instance without one.
    pub fn pair(module: &ModulePath, from: &Target, to: &Target) -> (Self, Self) {
        let whole = last_key(from) == InstanceKey::None && last_key(to) == InstanceKey::None;
        (Self::new(module, from, whole), Self::new(module, to, whole))
    }

    fn new(module: &ModulePath, target: &Target, whole: bool) -> Self {
        let outer = module.names().iter().map(|name| (name.clone(), None));
        let inner =
            target.module().steps().iter().map(|it| (it.name.clone(), Some(it.key.clone())));
        let mut modules: Vec<(Name, Key)> = outer.chain(inner).collect();
        let key = (!whole).then(|| last_key(target));
        if let (Target::Module(_), Some(last)) = (target, modules.last_mut()) {
            last.1.clone_from(&key);
        }
        let resource = target.resource().map(|resource| (resource.clone(), key));
        Self { modules, resource, declared_at: module.names().len() }
    }

    pub fn words(&self) -> Vec<Word> {
        let calls = self.modules.iter().map(|(name, key)| (Word::Call(name.clone()), key));
        let resource = self.resource.iter().map(|(it, key)| (Word::Resource(it.clone()), key));
        calls.chain(resource).flat_map(|(name, key)| [name, Word::Key(key.clone())]).collect()
    }

    pub fn matches(&self, address: &InstanceAddress) -> bool {
        let steps = address.module.steps();
        let is_at_end = match &self.resource {
            Some((resource, key)) => {
                steps.len() == self.modules.len()
                    && *resource == address.resource
                    && allows(key, &address.key)
            }
            None => steps.len() >= self.modules.len(),
        };
        is_at_end && self.leads_to(steps)
    }

    pub fn is_resource(&self) -> bool {
        self.resource.is_some()
    }

    /// Whether it matches this very module instance.
    pub fn is_module(&self, module: &ModuleAddress) -> bool {
        self.resource.is_none()
            && module.steps().len() == self.modules.len()
            && self.leads_to(module.steps())
    }

    fn leads_to(&self, steps: &[ModuleStep]) -> bool {
        self.modules
            .iter()
            .zip(steps)
            .all(|((name, key), it)| *name == it.name && allows(key, &it.key))
    }

    /// Whether it takes a resource or call with all its instances.
    pub fn is_whole(&self) -> bool {
        let last = self.resource.as_ref().map(|it| &it.1).or(self.modules.last().map(|it| &it.1));
        last.is_some_and(Option::is_none)
    }

    /// Where an address that matches this end goes.
    pub fn carry(&self, address: &InstanceAddress, to: &Self) -> InstanceAddress {
        let steps = address.module.steps();
        let (matched, below) = steps.split_at(self.modules.len().min(steps.len()));
        let kept_key = matched.last().map_or(InstanceKey::None, |it| it.key.clone());
        let moved = to.modules.iter().skip(to.declared_at).map(|(name, key)| ModuleStep {
            name: name.clone(),
            key: key.clone().unwrap_or_else(|| kept_key.clone()),
        });
        let outer = steps.iter().take(self.declared_at).cloned();
        let module = outer.chain(moved).chain(below.iter().cloned()).collect();
        let (resource, key) = to.resource.clone().unwrap_or((address.resource.clone(), None));
        InstanceAddress { module, resource, key: key.unwrap_or_else(|| address.key.clone()) }
    }

    /// What must be free for an object to arrive at this address: its module instance, resource or instance.
    pub fn unit(&self, address: &InstanceAddress) -> Target {
        match &self.resource {
            None => Target::Module(address.module.clone()),
            Some((_, None)) => Target::Resource(address.resource_address()),
            Some(_) => Target::Instance(address.clone()),
        }
    }

    /// Whether it names this resource block itself, in any instance.
    pub fn names(&self, address: &InstanceAddress) -> bool {
        self.resource.as_ref().is_some_and(|(resource, _)| *resource == address.resource)
            && address.module.steps().len() == self.modules.len()
            && self.leads_to(address.module.steps())
    }

    /// Whether it names this module call itself, in any instance.
    pub fn names_call(&self, steps: &[ModuleStep]) -> bool {
        self.resource.is_none()
            && self.modules.iter().map(|it| &it.0).eq(steps.iter().map(|it| &it.name))
    }

    /// Whether the two can stand for the same thing.
    pub fn overlaps(&self, other: &Self) -> bool {
        let ends_agree = match (&self.resource, &other.resource) {
            (Some(a), Some(b)) => a.0 == b.0 && agree(&a.1, &b.1),
            (a, b) => a.is_none() && b.is_none(),
        };
        ends_agree && self.modules.len() == other.modules.len() && self.starts_like(other)
    }

    pub fn is_inside(&self, other: &Self) -> bool {
        let depth = self.modules.len() + usize::from(self.resource.is_some());
        other.resource.is_none() && depth > other.modules.len() && self.starts_like(other)
    }

    /// Whether the two are the same module call, with other keys.
    pub fn only_rekeys(&self, other: &Self) -> bool {
        self.resource.is_none()
            && self.modules.iter().map(|it| &it.0).eq(other.modules.iter().map(|it| &it.0))
    }

    fn starts_like(&self, other: &Self) -> bool {
        self.modules.iter().zip(&other.modules).all(|(a, b)| a.0 == b.0 && agree(&a.1, &b.1))
    }
}

fn last_key(target: &Target) -> InstanceKey {
    match target {
        Target::Module(module) => {
            module.steps().last().map_or(InstanceKey::None, |step| step.key.clone())
        }
        Target::Resource(_) => InstanceKey::None,
        Target::Instance(instance) => instance.key.clone(),
    }
}

fn allows(wanted: &Key, key: &InstanceKey) -> bool {
    wanted.as_ref().is_none_or(|wanted| wanted == key)
}

fn agree(a: &Key, b: &Key) -> bool {
    b.as_ref().is_none_or(|b| allows(a, b))
}
