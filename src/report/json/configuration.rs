//! `configuration`: the blocks after overrides are merged (cases `json-configuration` and `tofu-json-configuration`).

mod expressions;
mod providers;

use serde_json::{Value as Json, json};

use self::expressions::{body, expression, spelling};
use self::providers::ProviderConfigs;
use super::stream::sparse;
use crate::base::address::{Resource, ResourceMode};
use crate::base::host::Flavor;
use crate::base::value::Type;
use crate::base::value::json::{encode_plain, encode_type};
use crate::lang::config::{
    ActionBlock, Config, ModuleCall, Output, Repetition, ResourceBlock, Variable,
};
use crate::lang::eval::Reference;
use crate::planner::graph::Catalog;

pub fn document(root: &Config, catalog: &Catalog, flavor: Flavor) -> Json {
    let providers = ProviderConfigs::of(root, catalog, flavor);
    let module = Writer { catalog, flavor, providers: &providers }.module(root);
    let mut document = sparse(json!({ "provider_config": providers.into_json() }));
    document["root_module"] = module;
    document
}

struct Writer<'a> {
    catalog: &'a Catalog,
    flavor: Flavor,
    providers: &'a ProviderConfigs<'a>,
}

impl Writer<'_> {
    fn module(&self, config: &Config) -> Json {
        let module = &config.module;
        let outputs = module.outputs.iter().map(|(name, it)| (&**name, self.output(it)));
        let variables = module.variables.iter().map(|(name, it)| (&**name, self.variable(it)));
        let calls = module.calls.iter().map(|(name, it)| (&**name, self.call(config, it)));
        let mut resources: Vec<_> = module.resources.values().collect();
        if self.flavor == Flavor::Terraform {
            resources.retain(|it| it.resource.mode != ResourceMode::Ephemeral);
        }
        let modes = [ResourceMode::Managed, ResourceMode::Data, ResourceMode::Ephemeral];
        resources.sort_by_cached_key(|it| {
            (modes.iter().position(|mode| *mode == it.resource.mode), it.resource.to_string())
        });
        // Assigned one by one, because `json!` would copy each subtree.
        let mut entry = json!({});
        entry["outputs"] = outputs.collect();
        entry["resources"] = resources.iter().map(|it| self.resource(config, it)).collect();
        entry["module_calls"] = calls.collect();
        entry["variables"] = variables.collect();
        entry["actions"] = module.actions.iter().map(|it| self.action(config, it)).collect();
        sparse(entry)
    }

    fn resource(&self, config: &Config, block: &ResourceBlock) -> Json {
        let Resource { mode, type_name, name } = &block.resource;
        let requirement = config.module.providers.get(&block.provider.name.local);
        let schema =
            requirement.and_then(|it| self.catalog.get(&it.source)?.resource(*mode, type_name));
        let provisioners = block.provisioners.iter().map(|it| {
            sparse(json!({ "type": it.kind, "expressions": body(&it.body, None, self.flavor) }))
        });
        let entry = json!({
            "address": block.resource.to_string(),
            "mode": mode.name(),
            "type": type_name,
            "name": name,
            "provider_config_key": self.providers.key_in_use(config, &block.provider.name),
            "provisioners": provisioners.collect::<Json>(),
            "expressions": body(&block.body, schema.as_ref().map(|it| &it.block), self.flavor),
            "schema_version": schema.map_or(0, |it| it.version),
        });
        self.with_meta_arguments(entry, &block.repetition, &block.depends_on)
    }

    fn action(&self, config: &Config, action: &ActionBlock) -> Json {
        let entry = json!({
            "address": format!("action.{}.{}", action.type_name, action.name),
            "type": action.type_name,
            "name": action.name,
            "provider_config_key": self.providers.key_in_use(config, &action.provider.name),
        });
        self.with_meta_arguments(entry, &action.repetition, &[])
    }

    fn call(&self, caller: &Config, call: &ModuleCall) -> Json {
        let arguments = call.arguments.iter();
        let arguments = arguments.map(|(name, it)| (&**name, expression(&it.expr, self.flavor)));
        let mut entry = json!({
            "source": call.source.value,
            "expressions": arguments.collect::<Json>(),
            "version_constraint": call.version.as_ref().map(|it| &it.value),
        });
        entry = self.with_meta_arguments(entry, &call.repetition, &call.depends_on);
        if let Some(child) = caller.children.get(&call.name) {
            entry["module"] = self.module(child);
        }
        entry
    }

    fn output(&self, output: &Output) -> Json {
        let mut entry = json!({
            "sensitive": output.sensitive.then_some(true),
            "description": text(output.description.as_ref()),
        });
        if self.flavor == Flavor::OpenTofu {
            entry["ephemeral"] = output.ephemeral.then_some(true).into();
            entry["deprecated"] = text(output.deprecated.as_ref().map(|it| &it.value)).into();
        }
        entry = self.with_meta_arguments(entry, &Repetition::Single, &output.depends_on);
        entry["expression"] = expression(&output.value, self.flavor);
        entry
    }

    fn variable(&self, variable: &Variable) -> Json {
        let mut entry = json!({
            "description": text(variable.description.as_ref()),
            "sensitive": variable.sensitive.then_some(true),
        });
        if self.flavor == Flavor::OpenTofu {
            let ty = variable.constraint.as_ref().map(|it| &it.ty);
            entry["type"] = ty.filter(|it| **it != Type::Dynamic).map(encode_type).into();
            entry["required"] = variable.default.is_none().then_some(true).into();
            entry["ephemeral"] = variable.ephemeral.then_some(true).into();
            entry["deprecated"] = text(variable.deprecated.as_ref()).into();
        }
        entry = sparse(entry);
        if let Some(default) = &variable.default {
            entry["default"] = encode_plain(default);
        }
        entry
    }

    fn with_meta_arguments(
        &self,
        mut entry: Json,
        repetition: &Repetition,
        depends_on: &[Reference],
    ) -> Json {
        match repetition {
            Repetition::Single | Repetition::Enabled(_) => {}
            Repetition::Count(expr) => entry["count_expression"] = expression(expr, self.flavor),
            Repetition::ForEach(expr) => {
                entry["for_each_expression"] = expression(expr, self.flavor)
            }
        }
        entry["depends_on"] = depends_on.iter().map(|it| spelling(it, &it.rest.0)).collect();
        sparse(entry)
    }
}

/// Empty text is left out.
fn text(text: Option<&String>) -> Option<&str> {
    text.map(String::as_str).filter(|it| !it.is_empty())
}
