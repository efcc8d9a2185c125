//! `provider_config`: the provider configurations of all modules, each under a key that resources refer to it by.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use super::expressions::body;
use crate::base::address::ProviderSource;
use crate::base::host::Flavor;
use crate::lang::config::{Config, ProviderName, canonical_constraint};
use crate::planner::graph::Catalog;
use crate::report::json::stream::sparse;

pub struct ProviderConfigs<'a> {
    catalog: &'a Catalog,
    flavor: Flavor,
    entries: BTreeMap<String, (&'a ProviderSource, Entry)>,
}

enum Entry {
    Listed(Json),
    /// The name stands for a configuration of an outer module, which has this key.
    From(String),
}

impl<'a> ProviderConfigs<'a> {
    pub fn of(root: &'a Config, catalog: &'a Catalog, flavor: Flavor) -> Self {
        let mut configs = Self { catalog, flavor, entries: BTreeMap::new() };
        configs.add_module(root, None);
        configs
    }

    /// The key of the configuration that a name stands for in a module.
    pub fn key_in_use(&self, config: &Config, name: &ProviderName) -> String {
        let key = key(config, name);
        match self.entries.get(&key) {
            Some((_, Entry::From(outer))) => outer.clone(),
            _ => key,
        }
    }

    pub fn into_json(self) -> Json {
        let listed = self.entries.into_iter().filter_map(|(key, (_, entry))| match entry {
            Entry::Listed(json) => Some((key, json)),
            Entry::From(_) => None,
        });
        listed.collect()
    }

    /// A name gets its entry from its `provider` block, even an empty one; else from the call's `providers`; else from
    /// the caller's name that is spelled the same; else it is listed with no more than its source.
    fn add_module(&mut self, config: &'a Config, caller: Option<&Config>) {
        let module = &config.module;
        for (name, block) in &module.provider_blocks {
            let Some(source) = source_of(config, name) else { continue };
            let schema = self.catalog.get(source).map(|it| it.provider());
            let mut entry = describe(config, &name.local, source);
            entry["alias"] = json!(name.alias);
            entry["expressions"] =
                body(&block.body, schema.as_ref().map(|it| &it.block), self.flavor);
            self.entries.insert(key(config, name), (source, Entry::Listed(sparse(entry))));
        }
        for (name, source) in required_names(config) {
            let inherits_from = if name.alias.is_none() { caller } else { None };
            let entry = inherits_from.and_then(|caller| self.outer(caller, &name, source));
            let entry =
                entry.unwrap_or_else(|| Entry::Listed(describe(config, &name.local, source)));
            self.entries.entry(key(config, &name)).or_insert((source, entry));
        }
        for (name, call) in &module.calls {
            let Some(child) = config.children.get(name) else { continue };
            for (inner, passed) in &call.providers {
                let outer = &passed.value.name;
                if let Some(source) = source_of(child, inner).or(source_of(config, outer))
                    && let Some(entry) = self.outer(config, outer, source)
                {
                    self.entries.insert(key(child, inner), (source, entry));
                }
            }
            self.add_module(child, Some(config));
        }
    }

    /// An entry that stands for the caller's configuration of this name, if that is of the same provider.
    fn outer(
        &self,
        caller: &Config,
        name: &ProviderName,
        source: &ProviderSource,
    ) -> Option<Entry> {
        let (found, _) = self.entries.get(&key(caller, name))?;
        (*found == source).then(|| Entry::From(self.key_in_use(caller, name)))
    }
}

/// The names in `required_providers` with their aliases. Then each provider in use under its own name, even if the
/// module calls it something else.
fn required_names(config: &Config) -> Vec<(ProviderName, &ProviderSource)> {
    let module = &config.module;
    let (mut names, mut sources) = (Vec::new(), BTreeSet::new());
    for (local, requirement) in module.providers.iter().filter(|(_, it)| it.declared) {
        for alias in requirement.configuration_aliases.iter().cloned().map(Some).chain([None]) {
            names.push((ProviderName { local: local.clone(), alias }, &requirement.source));
        }
        sources.insert(&requirement.source);
    }
    let used = (module.resources.values().map(|it| &it.provider.name))
        .chain(module.actions.iter().map(|it| &it.provider.name))
        .chain(module.provider_blocks.keys());
    sources.extend(used.filter_map(|name| source_of(config, name)));
    names.extend(
        sources.into_iter().map(|it| (ProviderName { local: it.name.clone(), alias: None }, it)),
    );
    names
}

fn describe(config: &Config, local: &str, source: &ProviderSource) -> Json {
    let requirements = config.module.providers.values().filter(|it| it.source == *source);
    let versions =
        canonical_constraint(requirements.flat_map(|it| &it.versions).map(|it| &*it.value));
    sparse(json!({
        "name": local,
        "full_name": source.to_string(),
        "version_constraint": (!versions.is_empty()).then_some(versions),
        "module_address": (!config.path.is_root()).then(|| config.path.to_string()),
    }))
}

fn source_of<'a>(config: &'a Config, name: &ProviderName) -> Option<&'a ProviderSource> {
    Some(&config.module.providers.get(&name.local)?.source)
}

fn key(config: &Config, name: &ProviderName) -> String {
    if config.path.is_root() { name.to_string() } else { format!("{}:{name}", config.path) }
}
