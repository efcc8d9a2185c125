use std::fmt;

use super::{InstanceKey, ModulePath, Name};

/// A provider's source address: `registry.terraform.io/hashicorp/aws`. Every part is lower case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProviderSource {
    pub host: Name,
    pub namespace: Name,
    pub name: Name,
}

impl ProviderSource {
    /// The provider of `terraform_data` and `terraform_remote_state`.
    pub fn built_in() -> Self {
        Self { host: "terraform.io".into(), namespace: "builtin".into(), name: "terraform".into() }
    }

    pub fn is_built_in(&self) -> bool {
        (&*self.host, &*self.namespace) == ("terraform.io", "builtin")
    }
}

impl fmt::Display for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.namespace, self.name)
    }
}

/// The address of a provider configuration: `module.a.provider["registry.terraform.io/hashicorp/aws"].west`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProviderAddress {
    pub module: ModulePath,
    pub source: ProviderSource,
    pub alias: Option<Name>,
    /// Set only under OpenTofu's provider `for_each`.
    pub key: InstanceKey,
}

impl ProviderAddress {
    /// The root module's configuration without an alias, which exists even if no block declares it.
    pub fn root_default(source: ProviderSource) -> Self {
        Self { module: ModulePath::root(), source, alias: None, key: InstanceKey::None }
    }
}

impl fmt::Display for ProviderAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}provider[\"{}\"]", self.module.prefix(), self.source)?;
        if let Some(alias) = &self.alias {
            write!(f, ".{alias}")?;
        }
        self.key.fmt(f)
    }
}
