//! Checks the provider configurations that modules pass to each other (case `err-passed-provider-inherited`).

use std::collections::BTreeSet;
use std::sync::Arc;

use super::provider::implied_source;
use super::reader::Reader;
use super::{Config, Module, ModuleCall, ProviderName};
use crate::base::address::{ProviderAddress, ProviderSource};
use crate::base::diagnostic::{Diagnostic, has_errors};
use crate::base::host::Flavor;
use crate::base::source::Span;

/// The configurations that a module expects its caller to pass.
fn expected_aliases(module: &Module) -> impl Iterator<Item = ProviderName> {
    let names = module.providers.iter().flat_map(|(local, requirement)| {
        let aliases = requirement.configuration_aliases.iter();
        aliases.map(|alias| ProviderName { local: local.clone(), alias: Some(alias.clone()) })
    });
    names.filter(|name| !configures(module, name))
}

fn configures(module: &Module, name: &ProviderName) -> bool {
    module.provider_blocks.get(name).is_some_and(|block| !block.is_empty)
}

/// Whether `required_providers` has this name, or this alias in `configuration_aliases`.
fn declares(module: &Module, name: &ProviderName) -> bool {
    module.providers.get(&name.local).is_some_and(|it| {
        it.declared && name.alias.iter().all(|alias| it.configuration_aliases.contains(alias))
    })
}

impl Reader {
    pub fn check_provider_passing(&mut self, root: &Arc<Config>) {
        self.check_module(root, None);
        if !has_errors(&self.diagnostics) {
            self.check_root_aliases(&root.module);
            self.check_passed_exist(root, None);
        }
    }

    /// `repeated` is the nearest `count`, `for_each` or `depends_on` among the calls that lead here.
    fn check_module(&mut self, config: &Arc<Config>, repeated: Option<&Span>) {
        let module = &config.module;
        if let Some(span) = repeated
            && let Some(block) = module.provider_blocks.values().find(|block| !block.is_empty)
        {
            let detail =
                format!("{} configures a provider of its own, at {}.", config.path, block.header);
            let error = Diagnostic::error(
                "Module is incompatible with count, for_each, and depends_on",
                detail,
            );
            let hint = "Configure the provider in the root module, and pass it with providers.";
            self.diagnostics.push(error.at(span).hint(hint));
        }
        for (name, call) in &module.calls {
            let Some(child) = config.children.get(name) else { continue };
            self.check_passed_providers(call, module, &child.module);
            self.warn_of_undeclared(call, module, &child.module);
            self.warn_of_empty_blocks(&child.module);
            let own = call
                .repetition
                .expr()
                .map(|it| &it.span)
                .or(call.depends_on.first().map(|it| &it.span));
            self.check_module(child, own.or(repeated));
        }
    }

    /// Nothing can pass a configuration to the root, so it must have all that it expects.
    fn check_root_aliases(&mut self, root: &Module) {
        let is_missing = |name: &ProviderName| !root.provider_blocks.contains_key(name);
        for name in
            expected_aliases(root).filter(|it| self.flavor == Flavor::Terraform && is_missing(it))
        {
            let detail = format!(
                "The root module lists {name} in configuration_aliases, and has no such provider block."
            );
            let error = Diagnostic::error("Undefined provider configuration", detail);
            self.diagnostics
                .push(error.hint("Add the block, or plan from the module that calls this one."));
        }
    }

    /// A module can pass on only a configuration that it has a block for or was itself passed, not one that it inherits.
    /// The root also has an empty one for each of its `required_providers`.
    fn check_passed_exist(&mut self, config: &Config, caller: Option<&ModuleCall>) {
        let module = &config.module;
        for (name, call) in &module.calls {
            for passed in call.providers.values() {
                let name = &passed.value.name;
                let Some(source) = self.source_in(module, name) else { continue };
                let is_same = |other: &ProviderName| {
                    other.alias == name.alias
                        && self.source_in(module, other).as_ref() == Some(&source)
                };
                let is_given = match caller {
                    Some(caller) => caller.providers.keys().any(is_same),
                    None => name.alias.is_none() && declares(module, name),
                };
                if is_given || module.provider_blocks.keys().any(is_same) {
                    continue;
                }
                let (module, alias) = (config.path.clone(), name.alias.clone());
                let address =
                    ProviderAddress { module, alias, ..ProviderAddress::root_default(source) };
                let detail = format!("This module has no configuration {name} to pass.");
                let hint = match caller {
                    Some(caller) => {
                        format!("Pass it in the providers argument at {}.", caller.header)
                    }
                    None => "Add a provider block for it.".into(),
                };
                let error = Diagnostic::error(format!("missing provider {address}"), detail);
                self.diagnostics.push(error.at(&passed.span).hint(hint));
            }
            if let Some(child) = config.children.get(name) {
                self.check_passed_exist(child, Some(call));
            }
        }
    }

    fn warn_of_undeclared(&mut self, call: &ModuleCall, caller: &Module, child: &Module) {
        for (inner, passed) in &call.providers {
            let outer = &passed.value.name;
            let caller_lacks =
                outer.alias.is_none() && !declares(caller, outer) && !configures(caller, outer);
            let child_lacks = !declares(child, inner) && !child.provider_blocks.contains_key(inner);
            let detail = match (child_lacks, caller_lacks) {
                (true, _) => format!("The called module doesn't declare {inner}."),
                (_, true) => format!("This module doesn't declare {outer}."),
                _ => continue,
            };
            let warning = Diagnostic::warning("Reference to undefined provider", detail);
            self.diagnostics.push(warning.at(&passed.span).hint("Add it to required_providers."));
        }
    }

    /// One warning for each local name, at its first empty block (case `life-provider-empty-blocks`).
    fn warn_of_empty_blocks(&mut self, child: &Module) {
        let mut seen = BTreeSet::new();
        for block in child.provider_blocks.values() {
            if block.is_empty && seen.insert(&block.name.local) {
                let detail =
                    "A called module needs no empty block in order to be passed a provider.";
                let warning = Diagnostic::warning("Redundant empty provider block", detail);
                let hint = "Declare the provider in required_providers, and delete the block.";
                self.diagnostics.push(warning.at(&block.header).hint(hint));
            }
        }
    }

    fn check_passed_providers(&mut self, call: &ModuleCall, caller: &Module, child: &Module) {
        for name in expected_aliases(child).filter(|name| !call.providers.contains_key(name)) {
            let detail = format!("The module expects a configuration named {name}.");
            let error = Diagnostic::error("Missing required provider configuration", detail)
                .at(&call.header);
            self.diagnostics.push(error.hint(format!("Pass one: providers = {{ {name} = … }}.")));
        }
        for (name, passed) in &call.providers {
            if configures(child, name) {
                let detail =
                    format!("The module configures {name} itself, so it can't be given one.");
                self.error(&passed.span, "Cannot override provider configuration", detail);
            }
            let outer = &passed.value.name;
            if let (Some(wanted), Some(given)) =
                (self.source_in(child, name), self.source_in(caller, outer))
                && wanted != given
            {
                let detail =
                    format!("In the module {name} is {wanted}, but here {outer} is {given}.");
                let error = Diagnostic::error("Provider type mismatch", detail).at(&passed.span);
                self.diagnostics
                    .push(error.hint("Give both the same source in required_providers."));
            }
        }
    }

    fn source_in(&self, module: &Module, name: &ProviderName) -> Option<ProviderSource> {
        let known = module.providers.get(&name.local).map(|it| it.source.clone());
        known.or_else(|| implied_source(&name.local, self.flavor).ok())
    }
}
