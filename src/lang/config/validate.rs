//! Checks that need more than one module: arguments, passed providers, and the targets of imports.

use std::sync::Arc;

use super::provider::implied_source;
use super::reader::Reader;
use super::{Config, Import, Module, ModuleCall, ProviderName};
use crate::base::address::ProviderSource;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::Flavor;
use crate::base::source::Span;
use crate::lang::eval;

pub fn check_arguments(call: &ModuleCall, child: &Module) -> Diagnostics {
    let mut diagnostics = Diagnostics::new();
    for (name, argument) in &call.arguments {
        let found = match child.variables.get(name).map(|it| &it.deprecated) {
            Some(None) => continue,
            Some(Some(message)) => Diagnostic::warning("Deprecated variable got a value", message),
            None => {
                let detail = format!("The module has no variable named {name:?}.");
                eval::suggest(
                    Diagnostic::error("Unsupported argument", detail),
                    name,
                    child.variables.keys(),
                )
            }
        };
        diagnostics.push(found.at(&argument.span));
    }
    for (name, variable) in &child.variables {
        if variable.default.is_none() && !call.arguments.contains_key(name) {
            let detail = format!(
                "The module's variable {name:?}, declared at {}, has no default.",
                variable.header
            );
            let error = Diagnostic::error("Missing required argument", detail).at(&call.brace);
            diagnostics.push(error.hint(format!("Set {name} in this block.")));
        }
    }
    diagnostics
}

/// Checks imports and provider passing across the tree, which must have loaded without errors.
pub fn check_tree(root: &Arc<Config>, flavor: Flavor) -> Diagnostics {
    let mut reader = Reader::new(flavor);
    reader.check_imports(root);
    reader.check_module(root, None);
    if reader.diagnostics.is_empty() {
        reader.check_root_providers(&root.module);
    }
    reader.diagnostics
}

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

impl Reader {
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
            let own = call
                .repetition
                .expr()
                .map(|it| &it.span)
                .or(call.depends_on.first().map(|it| &it.span));
            self.check_module(child, own.or(repeated));
        }
    }

    /// Nothing can pass a configuration to the root, so it must have all that it expects or passes on.
    fn check_root_providers(&mut self, root: &Module) {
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
        for passed in root.calls.values().flat_map(|call| call.providers.values()) {
            let name = &passed.value.name;
            let is_declared = root.providers.get(&name.local).is_some_and(|it| it.declared);
            if is_missing(name) && (name.alias.is_some() || !is_declared) {
                let error = Diagnostic::error(
                    "Missing provider",
                    format!("The root module has no {name} to pass."),
                );
                self.diagnostics.push(error.at(&passed.span).hint("Add a provider block for it."));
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

    fn check_imports(&mut self, root: &Arc<Config>) {
        for import in &root.module.imports {
            let Some(block) = root.resource(&import.resource) else {
                // Terraform reports this only in a mode that imports (case `err-import-no-block`), so the planner
                // checks it.
                if self.flavor == Flavor::OpenTofu {
                    self.diagnostics.push(import.lacks_block().at(&import.header));
                }
                continue;
            };
            let is_written = block.settings.iter().any(|it| &*it.name == "provider");
            if let (Some(chosen), Some(span)) = (&import.provider, &import.provider_span)
                && (chosen.name != block.provider.name || !is_written)
            {
                let detail =
                    format!("The resource block must also say provider = {}.", chosen.name);
                self.error(span, "Invalid import provider argument", detail);
            }
        }
    }
}

impl Import {
    /// The error for an import whose target has no resource block. The caller adds the span.
    pub fn lacks_block(&self) -> Diagnostic {
        let detail = format!("No resource block declares {}.", self.resource);
        Diagnostic::error("Configuration for import target does not exist", detail)
            .hint("Add the resource block, or correct the address.")
    }
}
