//! Loads the tree of modules, merging override files into ordinary ones. Every setting keeps its source span.

mod action;
mod call;
mod declarations;
mod encryption;
mod files;
mod inputs;
mod installed;
mod lifecycle;
mod merged;
mod model;
mod module;
mod named_values;
mod passed_providers;
mod provider;
mod provisioner;
mod reader;
mod refactoring;
mod remote_state;
mod resource;
mod settings;
mod static_scope;
#[cfg(test)]
mod tests;
mod traversal;
mod tree;
mod validate;
mod version;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use encryption::Encryption;
pub use files::Cache;
pub use inputs::{root_values, with_overrides};
pub use installed::{InstalledModule, is_local_source};
pub use model::*;
pub use remote_state::{StateRead, state_reads};
pub use version::{canonical_constraint, version_satisfies};

use crate::base::address::{ModulePath, Name, ResourcePath};
use crate::base::diagnostic::Diagnostics;
use crate::base::host::Host;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::lang::eval::Lines;

/// A node of the module tree: the root or one module call, with its children. Calls of the same directory share its
/// [`Module`].
#[derive(Debug)]
pub struct Config {
    pub path: ModulePath,
    /// `path.module`: relative to the root, with `/`.
    pub directory: String,
    pub module: Arc<Module>,
    pub children: BTreeMap<Name, Arc<Config>>,
}

impl Config {
    pub fn descendant<'a>(self: &'a Arc<Self>, path: &ModulePath) -> Option<&'a Arc<Config>> {
        path.names().iter().try_fold(self, |config, name| config.children.get(name))
    }

    /// This module and all below it, parents first.
    pub fn all(self: &Arc<Self>) -> Vec<&Arc<Config>> {
        std::iter::once(self).chain(self.children.values().flat_map(Config::all)).collect()
    }

    /// The same tree, with each module's `provider_meta` taken from the module at its path in `other`.
    pub fn with_provider_metas_of(&self, other: Option<&Self>) -> Arc<Self> {
        let provider_metas = other.map(|it| it.module.provider_metas.clone()).unwrap_or_default();
        let module = if provider_metas.is_empty() && self.module.provider_metas.is_empty() {
            self.module.clone()
        } else {
            Arc::new(Module { provider_metas, ..Module::clone(&self.module) })
        };
        let children = self.children.iter().map(|(name, child)| {
            let theirs = other.and_then(|it| it.children.get(name));
            (name.clone(), child.with_provider_metas_of(theirs.map(Arc::as_ref)))
        });
        let (path, directory) = (self.path.clone(), self.directory.clone());
        Arc::new(Self { path, directory, module, children: children.collect() })
    }

    pub fn resource<'a>(
        self: &'a Arc<Self>,
        path: &ResourcePath,
    ) -> Option<&'a Arc<ResourceBlock>> {
        self.descendant(&path.module)?.module.resources.get(&path.resource)
    }
}

pub struct LoadOptions<'a> {
    pub host: &'a Host,
    /// The directory that `init` writes to: `.terraform`, or `TF_DATA_DIR`.
    pub data_dir: PathBuf,
    /// Asked only if the result depends on it, as with a `required_version`, since it may have to run a program.
    pub core_version: &'a dyn Fn() -> CoreVersion,
    /// Whether an unmet `required_version` is an error.
    pub checks_version: bool,
    /// For module sources that use variables.
    pub assignments: &'a [Assignment],
}

/// The version of Terraform or OpenTofu that `required_version` is checked against.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct CoreVersion {
    pub version: String,
    /// Completes "The version comes from …".
    pub origin: String,
}

/// Loads the root module and every module that it calls, reading files only through the host.
///
/// Returns as much of the configuration as could be read, with the diagnostics in source order. The configuration is
/// `None` only if the root directory is unreadable or has no configuration files. If there are errors it may be
/// incomplete, and must not be planned.
///
/// An unmet `required_version` is reported alone, since other errors may only be its symptoms
/// (case `core-version-syntax`). Resource and provider bodies stay undecoded, because that takes the provider's schema.
pub fn load(options: &LoadOptions<'_>) -> (Option<Arc<Config>>, Diagnostics) {
    reload(options, &Cache::default())
}

/// Like [`load`], but parses only the files that differ from those in the cache.
pub fn reload(options: &LoadOptions<'_>, cache: &Cache) -> (Option<Arc<Config>>, Diagnostics) {
    tree::load(options, cache)
}

/// A value for a root variable from outside the configuration.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assignment {
    /// `TF_VAR_name`
    Environment { name: String, text: String },
    /// `-var`
    Flag { name: String, text: String },
    /// A value set at the console. The text is an HCL constant, whatever the variable's type.
    Override { name: String, text: String },
    /// `-var-file`
    File(PathBuf),
    #[serde(skip)]
    Input(Input),
}

/// One of a Terragrunt unit's `inputs`. Terragrunt passes it as `TF_VAR_name`, or in a variable file if it is null.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub name: String,
    /// A string is read as the text of `TF_VAR_name` is. What comes from another root's plan may be unknown.
    pub value: Value,
    pub lines: Option<Lines>,
}

impl Input {
    /// The [`InputValue::origin`] of each.
    pub const ORIGIN: &str = "Terragrunt's inputs";
}

/// A root variable's value as given, before conversion, defaults and marks.
#[derive(Clone, Debug)]
pub struct InputValue {
    pub value: Value,
    /// Completes "set by …": `terraform.tfvars`, `-var`, `TF_VAR_region`.
    pub origin: String,
    pub span: Option<Span>,
    /// Where its parts are written, if a file sets it. A recording keeps this, and not the span.
    pub lines: Option<Arc<Lines>>,
    /// The values that lost to this one, strongest first.
    pub overridden: Vec<OverriddenValue>,
}

/// A value for a root variable that a stronger source replaced.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct OverriddenValue {
    pub origin: String,
    pub lines: Option<Lines>,
    /// `None` if it is invalid, and in a recording, which holds only the values that a plan used.
    #[serde(skip)]
    pub value: Option<Value>,
}
