use std::fmt;

use super::{InstanceKey, ModuleAddress, ModulePath, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ResourceMode {
    Data,
    Ephemeral,
    Managed,
}

impl ResourceMode {
    /// The word in state and plan JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Ephemeral => "ephemeral",
            Self::Managed => "managed",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Managed, Self::Data, Self::Ephemeral].into_iter().find(|mode| mode.name() == name)
    }
}

/// A resource as its own module names it: `data.aws_region.this`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Resource {
    pub mode: ResourceMode,
    pub type_name: Name,
    pub name: Name,
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.mode != ResourceMode::Managed {
            write!(f, "{}.", self.mode.name())?;
        }
        write!(f, "{}.{}", self.type_name, self.name)
    }
}

/// A resource block, before any expansion: `module.a.aws_vpc.this`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourcePath {
    pub module: ModulePath,
    pub resource: Resource,
}

impl fmt::Display for ResourcePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.module.prefix(), self.resource)
    }
}

/// A resource in one module instance, with all its instances: `module.a[0].aws_vpc.this`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceAddress {
    pub module: ModuleAddress,
    pub resource: Resource,
}

impl ResourceAddress {
    pub fn instance(&self, key: InstanceKey) -> InstanceAddress {
        InstanceAddress { module: self.module.clone(), resource: self.resource.clone(), key }
    }

    pub fn path(&self) -> ResourcePath {
        ResourcePath { module: self.module.path(), resource: self.resource.clone() }
    }
}

impl fmt::Display for ResourceAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.module.prefix(), self.resource)
    }
}

/// `module.a[0].aws_subnet.this["b"]`
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstanceAddress {
    pub module: ModuleAddress,
    pub resource: Resource,
    pub key: InstanceKey,
}

impl InstanceAddress {
    pub fn resource_address(&self) -> ResourceAddress {
        ResourceAddress { module: self.module.clone(), resource: self.resource.clone() }
    }

    pub fn path(&self) -> ResourcePath {
        ResourcePath { module: self.module.path(), resource: self.resource.clone() }
    }

    pub fn current(&self) -> ObjectAddress {
        ObjectAddress { instance: self.clone(), deposed: None }
    }
}

impl fmt::Display for InstanceAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.module.prefix(), self.resource, self.key)
    }
}

/// An instance's current object, or a deposed one: an old object that a `create_before_destroy` replacement failed to
/// destroy.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectAddress {
    pub instance: InstanceAddress,
    pub deposed: Option<Name>,
}

impl fmt::Display for ObjectAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.deposed {
            Some(key) => write!(f, "{} (deposed {key})", self.instance),
            None => self.instance.fmt(f),
        }
    }
}

/// An address in `-target`, or in `from` or `to` of a `moved` block. If the last step has no key, it means all
/// instances.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Target {
    Module(ModuleAddress),
    Resource(ResourceAddress),
    /// Always has a key.
    Instance(InstanceAddress),
}

impl Target {
    pub fn module(&self) -> &ModuleAddress {
        match self {
            Self::Module(module) => module,
            Self::Resource(resource) => &resource.module,
            Self::Instance(instance) => &instance.module,
        }
    }

    pub fn resource(&self) -> Option<&Resource> {
        match self {
            Self::Module(_) => None,
            Self::Resource(resource) => Some(&resource.resource),
            Self::Instance(instance) => Some(&instance.resource),
        }
    }

    pub fn contains(&self, address: &InstanceAddress) -> bool {
        match self {
            Self::Instance(instance) => instance == address,
            Self::Resource(it) => it.module == address.module && it.resource == address.resource,
            Self::Module(module) => {
                let Some((last, parents)) = module.steps().split_last() else { return true };
                let steps = address.module.steps();
                steps.starts_with(parents)
                    && steps.get(parents.len()).is_some_and(|step| {
                        step.name == last.name
                            && (last.key == InstanceKey::None || last.key == step.key)
                    })
            }
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(module) => module.fmt(f),
            Self::Resource(resource) => resource.fmt(f),
            Self::Instance(instance) => instance.fmt(f),
        }
    }
}
