//! Finds the provider configuration that a resource or a function uses.

use std::sync::Arc;

use crate::base::address::{
    InstanceKey, ModulePath, Name, ProviderAddress, ProviderSource, ResourcePath,
};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::Quoted;
use crate::lang::config::{Config, ProviderBlock, ProviderChoice, ProviderName};
use crate::lang::syntax::Expr;

#[derive(Clone, Debug)]
pub struct Binding {
    /// Without a key.
    pub address: ProviderAddress,
    pub key: Option<Box<KeyChoice>>,
}

/// Which instance of a provider with OpenTofu's `for_each`.
#[derive(Clone, Debug)]
pub struct KeyChoice {
    pub expr: Expr,
    /// The module whose call holds the expression; `None` if the resource does.
    pub passed_to: Option<ModulePath>,
}

impl Binding {
    /// Follows `providers` maps and inheritance upwards. Configurations match by source, whatever their local names.
    pub fn of_block(
        root: &Arc<Config>,
        path: &ResourcePath,
        choice: &ProviderChoice,
    ) -> Result<Self, Diagnostic> {
        let unknown =
            || Diagnostic::error("Invalid provider", format!("{path} names no provider."));
        let hint = "Declare it in a provider block, or pass it in the module call's providers.";
        let binding = Self::follow(root, &path.module, choice).ok_or_else(unknown)?;
        binding.present(root, path).map_err(|error| error.hint(hint))
    }

    /// For OpenTofu's `provider::NAME::ALIAS::FUNCTION`: the module's own block or what its call passes. Nothing is
    /// inherited, and for any other name the root's default serves (case `tofu-provider-functions`).
    pub fn of_function(root: &Arc<Config>, config: &Config, name: &ProviderName) -> Option<Self> {
        let source = source_of(config, &name.local)?;
        let caller = config.path.split_last();
        let call =
            caller.and_then(|(caller, call)| root.descendant(&caller)?.module.calls.get(call));
        let is_passed = call.is_some_and(|it| it.providers.keys().any(|inner| inner == name));
        if is_passed || block_in(config, source, name.alias.as_ref()).is_some() {
            Self::follow(root, &config.path, &ProviderChoice { name: name.clone(), key: None })
        } else {
            Some(Self { address: ProviderAddress::root_default(source.clone()), key: None })
        }
    }

    fn follow(root: &Arc<Config>, module: &ModulePath, choice: &ProviderChoice) -> Option<Self> {
        let mut config = root.descendant(module)?;
        let mut source = source_of(config, &choice.name.local)?;
        let mut alias = choice.name.alias.as_ref();
        let mut key = choice.key.clone().map(|expr| Box::new(KeyChoice { expr, passed_to: None }));
        while let Some((caller, name)) = config.path.split_last() {
            let caller = root.descendant(&caller)?;
            let passed = caller.module.calls.get(name).and_then(|call| {
                call.providers.iter().find_map(|(inner, outer)| {
                    let given = source_of(caller, &outer.value.name.local)?;
                    let taken = source_of(config, &inner.local).unwrap_or(given);
                    (taken == source && inner.alias.as_ref() == alias)
                        .then_some((given, &outer.value))
                })
            });
            let declared = block_in(config, source, alias);
            match passed {
                Some((given, outer)) if declared.is_none_or(|block| block.is_empty) => {
                    (source, alias) = (given, outer.name.alias.as_ref());
                    let passed_to = Some(config.path.clone());
                    key = key
                        .or(outer.key.clone().map(|expr| Box::new(KeyChoice { expr, passed_to })));
                }
                None if declared.is_none() && alias.is_none() => {}
                _ => break,
            }
            config = caller;
        }
        let address = ProviderAddress {
            module: config.path.clone(),
            source: source.clone(),
            alias: alias.cloned(),
            key: InstanceKey::None,
        };
        Some(Self { address, key })
    }

    /// For a resource without a block: exactly the configuration that the state names, with no inheritance (case
    /// `err-provider-config-removed`).
    pub fn of_stored(
        root: &Arc<Config>,
        path: &ResourcePath,
        stored: &ProviderAddress,
    ) -> Result<Self, Diagnostic> {
        let address = ProviderAddress { key: InstanceKey::None, ..stored.clone() };
        let hint = "Put the provider block back until its objects are destroyed.";
        Self { address, key: None }.present(root, path).map_err(|error| error.hint(hint))
    }

    fn present(self, root: &Arc<Config>, path: &ResourcePath) -> Result<Self, Diagnostic> {
        let address = &self.address;
        let is_implied = address.module.is_root() && address.alias.is_none();
        if is_implied || Self::block(root, address).is_some() {
            return Ok(self);
        }
        let detail = format!("{path} needs {address}, which the configuration doesn't have.");
        Err(Diagnostic::error("Provider configuration not present", detail))
    }

    pub fn block<'a>(
        root: &'a Arc<Config>,
        address: &ProviderAddress,
    ) -> Option<&'a Arc<ProviderBlock>> {
        block_in(root.descendant(&address.module)?, &address.source, address.alias.as_ref())
    }
}

/// The provider in a function's name under OpenTofu, given as `NAME` or `NAME::ALIAS`.
pub fn function_provider(config: &Config, text: &str) -> Result<ProviderName, Diagnostic> {
    let name = match text.split("::").collect::<Vec<_>>()[..] {
        [local] => ProviderName { local: local.into(), alias: None },
        [local, alias] => ProviderName { local: local.into(), alias: Some(alias.into()) },
        _ => {
            let detail = "Its name is provider::NAME::FUNCTION or provider::NAME::ALIAS::FUNCTION.";
            return Err(Diagnostic::error("Unable to parse provider function", detail));
        }
    };
    if !config.module.providers.get(&name.local).is_some_and(|it| it.declared) {
        let detail = format!("This module requires no provider named {}.", Quoted(&name.local));
        return Err(Diagnostic::error("Unknown function provider", detail)
            .hint("Add it to required_providers."));
    }
    Ok(name)
}

pub fn source_of<'a>(config: &'a Config, local: &str) -> Option<&'a ProviderSource> {
    config.module.providers.get(local).map(|it| &it.source)
}

fn block_in<'a>(
    config: &'a Config,
    source: &ProviderSource,
    alias: Option<&Name>,
) -> Option<&'a Arc<ProviderBlock>> {
    config.module.provider_blocks.values().find(|block| {
        block.name.alias.as_ref() == alias && source_of(config, &block.name.local) == Some(source)
    })
}
