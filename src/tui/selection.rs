//! What the user is looking at. It is an address, so it means the same in every view, mode and plan.

use std::fmt;

use crate::address::{ModuleAddress, Name, ObjectAddress, ResourceAddress};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Selection {
    Module(ModuleAddress),
    Resource(ResourceAddress),
    Object(ObjectAddress),
    /// Of the root module.
    Output(Name),
}

impl Selection {
    /// What holds it: the place to go when it is gone.
    pub fn parent(&self) -> Option<Self> {
        let module = match self {
            Self::Object(object) => {
                return Some(Self::Resource(object.instance.resource_address()));
            }
            Self::Resource(resource) => resource.module.clone(),
            Self::Module(module) => module.split_last()?.0,
            Self::Output(_) => return None,
        };
        (!module.is_root()).then_some(Self::Module(module))
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(module) => module.fmt(f),
            Self::Resource(resource) => resource.fmt(f),
            Self::Object(object) => object.fmt(f),
            Self::Output(name) => write!(f, "output.{name}"),
        }
    }
}
