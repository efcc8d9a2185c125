//! What the user is looking at. It is an address, so it means the same in every view, mode and plan.

use std::fmt;

use crate::base::address::{ModuleAddress, Name, ObjectAddress, ResourceAddress, Target};
use crate::planner::plan::Selected;
use crate::report::compare::RowAddress;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Selection {
    Module(ModuleAddress),
    Resource(ResourceAddress),
    Object(ObjectAddress),
    /// Of the root module.
    Output(Name),
}

impl Selection {
    /// The resource or module that contains it. The cursor moves there when the selection is gone.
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

    /// The stored objects that it stands for.
    pub fn to_read(&self) -> Option<Selected> {
        match self.clone() {
            Self::Module(module) => Some(Selected::Group(Target::Module(module))),
            Self::Resource(resource) => Some(Selected::Group(Target::Resource(resource))),
            Self::Object(object) => Some(Selected::Object(object)),
            Self::Output(_) => None,
        }
    }

    /// Whether this is the row's own address, or a resource or module that contains it.
    pub fn holds(&self, subject: &RowAddress) -> bool {
        match (self, subject) {
            (Self::Module(module), RowAddress::Object(it)) => module.contains(&it.instance.module),
            (Self::Resource(ResourceAddress { module, resource }), RowAddress::Object(it)) => {
                *resource == it.instance.resource && *module == it.instance.module
            }
            (Self::Object(object), RowAddress::Object(it)) => object == it,
            (Self::Output(name), RowAddress::Output(it)) => name == it,
            (Self::Output(_), RowAddress::Object(_)) | (_, RowAddress::Output(_)) => false,
        }
    }
}

impl From<&RowAddress> for Selection {
    fn from(subject: &RowAddress) -> Self {
        match subject {
            RowAddress::Object(address) => Self::Object(address.clone()),
            RowAddress::Output(name) => Self::Output(name.clone()),
        }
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
