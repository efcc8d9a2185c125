//! `configuration`: the blocks as written, with each expression as a constant or as what it refers to.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Map, Value as Json, json};

use super::stream::sparse;
use crate::base::address::{ProviderSource, Resource, ResourceMode};
use crate::base::schema::{self, Nesting, Schema};
use crate::base::value::json::encode_plain;
use crate::base::value::{Name, Path, Step};
use crate::lang::config::{
    Config, ModuleCall, Output, ProviderName, Repetition, ResourceBlock, Variable,
};
use crate::lang::eval::{Reference, Referent, Uses};
use crate::lang::syntax::{Body, Expected, Expr, ExprKind};
use crate::planner::plan::Plan;

pub fn document(root: &Config, plan: &Plan) -> Json {
    let schemas = plan.instances.iter().filter_map(|it| {
        let Resource { mode, type_name, .. } = &it.address.instance.resource;
        Some(((&it.provider.source, *mode, type_name), it.schema.as_deref()?))
    });
    let mut writer = Writer { schemas: schemas.collect(), providers: Map::new() };
    let module = writer.module(root, Keys::default());
    let mut document = sparse(json!({ "provider_config": writer.providers }));
    document["root_module"] = module;
    document
}

struct Writer<'a> {
    schemas: HashMap<(&'a ProviderSource, ResourceMode, &'a Name), &'a Schema>,
    providers: Map<String, Json>,
}

/// For one module, the key in `provider_config` that each provider and alias resolves to.
type Keys<'a> = BTreeMap<(&'a ProviderSource, Option<&'a Name>), String>;

fn provider<'a>(
    config: &'a Config,
    name: &'a ProviderName,
) -> Option<(&'a ProviderSource, Option<&'a Name>)> {
    Some((&config.module.providers.get(&name.local)?.source, name.alias.as_ref()))
}

impl<'a> Writer<'a> {
    fn module(&mut self, config: &'a Config, mut keys: Keys<'a>) -> Json {
        let module = &config.module;
        for block in module.provider_blocks.values() {
            let Some(provider) = provider(config, &block.name) else { continue };
            if !(block.is_empty && keys.contains_key(&provider)) {
                keys.insert(provider, self.add_provider(config, &block.name, Some(&block.body)));
            }
        }
        for (local, requirement) in &module.providers {
            let name = ProviderName { local: local.clone(), alias: None };
            keys.entry((&requirement.source, None))
                .or_insert_with(|| self.add_provider(config, &name, None));
        }
        let outputs = module.outputs.iter().map(|(name, it)| (name.to_string(), output(it)));
        let variables = module.variables.iter().map(|(name, it)| (name.to_string(), variable(it)));
        let mut resources: Vec<_> = module.resources.values().collect();
        resources.sort_by_key(|it| it.resource.mode != ResourceMode::Managed);
        let resources: Json = resources.iter().map(|it| self.resource(config, it, &keys)).collect();
        let calls = module.calls.iter();
        let calls = calls.map(|(name, call)| (name.to_string(), self.call(config, call, &keys)));
        let mut entry = json!({ "outputs": outputs.collect::<Json>(), "resources": resources });
        entry["module_calls"] = calls.collect();
        entry["variables"] = variables.collect();
        sparse(entry)
    }

    fn add_provider(
        &mut self,
        config: &Config,
        name: &ProviderName,
        body: Option<&Body>,
    ) -> String {
        let module = (!config.path.is_root()).then(|| config.path.to_string());
        let prefix = module.as_ref().map(|it| format!("{it}:")).unwrap_or_default();
        let suffix = name.alias.as_ref().map(|it| format!(".{it}")).unwrap_or_default();
        let key = format!("{prefix}{}{suffix}", name.local);
        let requirement = config.module.providers.get(&name.local);
        let versions = requirement.iter().flat_map(|it| &it.versions).map(|it| it.value.as_str());
        let versions = versions.collect::<Vec<_>>().join(", ");
        let entry = json!({
            "name": name.local,
            "full_name": requirement.map(|it| it.source.to_string()),
            "alias": name.alias,
            "version_constraint": (!versions.is_empty()).then_some(versions),
            "module_address": module,
            "expressions": body.map(|body| expressions(body, None)),
        });
        self.providers.insert(key.clone(), sparse(entry));
        key
    }

    fn resource(&self, config: &Config, block: &ResourceBlock, keys: &Keys<'_>) -> Json {
        let Resource { mode, type_name, name } = &block.resource;
        let provider = provider(config, &block.provider.name);
        let schema = provider.and_then(|(source, _)| self.schemas.get(&(source, *mode, type_name)));
        let entry = json!({
            "address": block.resource.to_string(),
            "mode": mode.name(),
            "type": type_name,
            "name": name,
            "provider_config_key": provider.and_then(|it| keys.get(&it).cloned()),
            "expressions": expressions(&block.body, schema.map(|it| &it.block)),
            "schema_version": schema.map_or(0, |it| it.version),
        });
        with_meta_arguments(entry, &block.repetition, &block.depends_on)
    }

    fn call(&mut self, caller: &'a Config, call: &'a ModuleCall, keys: &Keys<'a>) -> Json {
        let arguments = call.arguments.iter();
        let arguments = arguments.map(|(name, it)| (name.to_string(), expression(&it.expr)));
        let mut entry = json!({
            "source": call.source.value,
            "expressions": arguments.collect::<Json>(),
            "version_constraint": call.version.as_ref().map(|it| &it.value),
        });
        entry = with_meta_arguments(entry, &call.repetition, &call.depends_on);
        if let Some(child) = caller.children.get(&call.name) {
            let mut inherited = keys.clone();
            inherited.retain(|(_, alias), _| alias.is_none());
            inherited.extend(call.providers.iter().filter_map(|(inner, outer)| {
                let key = keys.get(&provider(caller, &outer.value.name)?)?;
                Some((provider(child, inner)?, key.clone()))
            }));
            entry["module"] = self.module(child, inherited);
        }
        entry
    }
}

fn with_meta_arguments(mut entry: Json, repetition: &Repetition, depends_on: &[Reference]) -> Json {
    match repetition {
        Repetition::Single => {}
        Repetition::Count(expr) => entry["count_expression"] = expression(expr),
        Repetition::ForEach(expr) => entry["for_each_expression"] = expression(expr),
        Repetition::Enabled(expr) => entry["enabled_expression"] = expression(expr),
    }
    entry["depends_on"] = depends_on.iter().map(|it| spelling(it, &it.rest.0)).collect();
    sparse(entry)
}

fn output(output: &Output) -> Json {
    let mut entry = sparse(json!({
        "sensitive": output.sensitive.then_some(true),
        "description": output.description,
    }));
    entry = with_meta_arguments(entry, &Repetition::Single, &output.depends_on);
    entry["expression"] = expression(&output.value);
    entry
}

fn variable(variable: &Variable) -> Json {
    let mut entry = sparse(json!({
        "description": variable.description,
        "sensitive": variable.sensitive.then_some(true),
    }));
    if let Some(default) = variable.default.as_ref()
        && !variable.ephemeral
    {
        entry["default"] = encode_plain(default);
    }
    entry
}

/// `dynamic` blocks are left out, as in Terraform's. A write-only argument is listed without its constant.
fn expressions(body: &Body, schema: Option<&schema::Block>) -> Json {
    let content = match schema {
        Some(schema) => body.content(|name| {
            Some(match schema.blocks.get(name) {
                Some(it) => Expected::Block { labels: usize::from(it.nesting == Nesting::Map) },
                None if name == "dynamic" => Expected::Block { labels: 1 },
                None => Expected::Either,
            })
        }),
        None => body.loose_content(),
    };
    let mut entries = json!({});
    for attribute in content.attributes {
        let mut entry = expression(&attribute.expr);
        let described = schema.and_then(|it| it.attributes.get(&attribute.name));
        let write_only = described.map_or(attribute.name.ends_with("_wo"), |it| it.write_only);
        if write_only && entry.get("constant_value").is_some() {
            entry = json!({});
        }
        entries[&*attribute.name] = entry;
    }
    for block in content.blocks.iter().filter(|it| &*it.kind != "dynamic") {
        let nested = schema.and_then(|it| it.blocks.get(&block.kind));
        let inner = expressions(&block.body, nested.map(|it| &it.block));
        match (nested.map(|it| it.nesting), block.labels.first(), &mut entries[&*block.kind]) {
            (Some(Nesting::Single | Nesting::Group), _, slot) => *slot = inner,
            (_, Some(label), slot @ (Json::Null | Json::Object(_))) => slot[&*label.value] = inner,
            (_, _, Json::Array(earlier)) => earlier.push(inner),
            (_, _, slot) => *slot = Json::Array(vec![inner]),
        }
    }
    entries
}

fn expression(expr: &Expr) -> Json {
    if let Some(constant) = constant(expr) {
        return json!({ "constant_value": constant });
    }
    let mut uses = Uses::default();
    uses.add_expr(expr);
    sparse(json!({ "references": uses.references.iter().flat_map(spellings).collect::<Json>() }))
}

fn constant(expr: &Expr) -> Option<Json> {
    match &expr.kind {
        ExprKind::Literal(value) => Some(encode_plain(value)),
        ExprKind::Wrapped(inner) => constant(inner),
        ExprKind::Tuple(items) => items.iter().map(constant).collect(),
        ExprKind::Object(members) => members
            .iter()
            .map(|(key, value)| Some((constant(key)?.as_str()?.to_owned(), constant(value)?)))
            .collect(),
        _ => None,
    }
}

/// The reference and each of its prefixes, as Terraform lists them: `a.b.c[0]`, `a.b.c`, `a.b`.
fn spellings(reference: &Reference) -> impl Iterator<Item = String> {
    let steps = &reference.rest.0;
    let is_call = matches!(reference.referent, Referent::ModuleCall(_));
    // For `module.a[0].b`, Terraform stops at `module.a[0]` and doesn't list `module.a`.
    let shortest =
        usize::from(is_call && !matches!(steps.first(), None | Some(Step::Attribute(_))));
    (shortest..=steps.len()).rev().map(move |length| spelling(reference, &steps[..length]))
}

fn spelling(reference: &Reference, steps: &[Step]) -> String {
    let dot = if matches!(steps.first(), Some(Step::Attribute(_))) { "." } else { "" };
    format!("{}{dot}{}", reference.referent, Path(steps.to_vec()))
}
