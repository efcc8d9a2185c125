//! What to ask the providers to list. A type that can only be listed under a parent is listed once for each parent that
//! this state knows.

use std::collections::{BTreeMap, BTreeSet};

use super::super::Context;
use super::super::probe::ProbeError;
use crate::base::address::{Name, ProviderAddress, ResourceMode};
use crate::base::schema::{Block, Schemas};
use crate::base::value::{Type, Value};
use crate::planner::plan::Instance;

/// The most parents whose children of one type are listed.
const MOST_PARENTS: usize = 50;
/// What these list is content or history, which is never all managed.
const NOT_INFRASTRUCTURE: [&str; 2] = ["aws_s3_object", "aws_secretsmanager_secret_version"];

/// The values of a list's required arguments, in the order of their names.
type Arguments = Vec<String>;

pub struct ListRequest<'a> {
    pub provider: &'a ProviderAddress,
    pub type_name: Name,
    pub config: Value,
}

#[derive(Default)]
pub struct Requests<'a> {
    pub all: Vec<ListRequest<'a>>,
    /// The types that can't be listed, or not wholly, by the reason.
    pub failures: BTreeMap<ProbeError, BTreeSet<Name>>,
}

impl<'a> Requests<'a> {
    /// For the types of these instances and `also`, and for the types of the instances' children.
    pub fn of(context: &Context<'a>, instances: &[&'a Instance], also: Option<&Name>) -> Self {
        let mut requests = Self::default();
        let all = || context.refreshed.instances.iter().filter(|it| it.is_managed());
        let providers: BTreeSet<_> =
            all().map(|it| &it.provider).filter(|it| !it.source.is_built_in()).collect();
        for provider in providers {
            let own: Vec<&Instance> =
                instances.iter().copied().filter(|it| it.provider == *provider).collect();
            let mut types: BTreeSet<Name> = own.iter().map(|it| type_of(it).clone()).collect();
            let scopes = context.refreshed.scopes.as_ref().filter(|_| context.providers.is_some());
            let Some(schemas) = scopes.and_then(|it| it.catalog().get(&provider.source)) else {
                types.into_iter().for_each(|it| requests.fail(it, "there are no providers to ask"));
                continue;
            };
            types.extend(
                also.filter(|it| schemas.resource(ResourceMode::Managed, it).is_some()).cloned(),
            );
            let neighbours: Vec<&Instance> = all().filter(|it| it.provider == *provider).collect();
            for type_name in &types {
                // Without an instance to go by, the object may be under any parent.
                let is_placed = own.iter().any(|it| type_of(it) == type_name && it.prior.is_some());
                let known =
                    if is_placed && context.query.focus.is_some() { &own } else { &neighbours };
                requests.add(context, provider, &**schemas, type_name, known);
            }
            let services: BTreeSet<&str> = own.iter().map(|it| service(type_of(it))).collect();
            for child in schemas.resource_types(ResourceMode::Managed) {
                let takes_parent = || {
                    schemas
                        .list(&child)
                        .is_some_and(|it| !parents(&child, &it.block, &own).is_empty())
                };
                if services.contains(service(&child)) && !types.contains(&child) && takes_parent() {
                    requests.add(context, provider, &**schemas, &child, &own);
                }
            }
        }
        requests
    }

    fn add(
        &mut self,
        context: &Context<'_>,
        provider: &'a ProviderAddress,
        schemas: &dyn Schemas,
        type_name: &Name,
        known: &[&Instance],
    ) {
        if NOT_INFRASTRUCTURE.contains(&&**type_name) {
            return;
        }
        let Some(schema) = schemas.list(type_name) else {
            let why = match context.providers.is_some_and(|it| it.may_lack_list_schemas()) {
                true => "they can't be listed, or this probe was not recorded",
                false => "the provider can't list them",
            };
            return self.fail(type_name.clone(), why);
        };
        let block = &schema.block;
        let names = required(block);
        let mut all = parents(type_name, block, known);
        all.extend(
            known
                .iter()
                .filter(|it| type_of(it) == type_name)
                .filter_map(|it| own_arguments(it, &names)),
        );
        if names.is_empty() {
            all.insert(Vec::new());
        }
        if all.is_empty() {
            self.fail(
                type_name.clone(),
                "they can only be listed under a parent, and none is known here",
            );
        } else if all.len() > MOST_PARENTS {
            self.fail(
                type_name.clone(),
                &format!("only those of the first {MOST_PARENTS} parents were listed"),
            );
        }
        for arguments in all.into_iter().take(MOST_PARENTS) {
            let config = block.empty_value().map_children(|step, unset| {
                let place = names.iter().position(|it| Some(*it) == step.name());
                place.map_or_else(|| unset.clone(), |it| Value::string(&arguments[it]))
            });
            self.all.push(ListRequest { provider, type_name: type_name.clone(), config });
        }
    }

    fn fail(&mut self, type_name: Name, why: &str) {
        self.failures.entry(ProbeError::Failed(why.into())).or_default().insert(type_name);
    }
}

pub fn type_of(instance: &Instance) -> &Name {
    &instance.address.instance.resource.type_name
}

/// `route53` of `aws_route53_record`.
fn service(type_name: &str) -> &str {
    type_name.split('_').nth(1).unwrap_or(type_name)
}

fn required(block: &Block) -> Vec<&Name> {
    block.attributes.iter().filter(|(_, it)| it.required).map(|(name, _)| name).collect()
}

/// The arguments under which this instance would be listed. `role_name` may be its `role`.
fn own_arguments(instance: &Instance, names: &[&Name]) -> Option<Arguments> {
    let object = instance.prior.as_ref().or(instance.planned.as_ref())?;
    names.iter().map(|name| text_in(object, &[name, name.trim_end_matches("_name")])).collect()
}

/// The objects that a list's only required argument names by its own name: for `route_table_id`, the id of each
/// `…_route_table`.
fn parents(child: &str, block: &Block, known: &[&Instance]) -> BTreeSet<Arguments> {
    let [argument] = required(block)[..] else { return BTreeSet::new() };
    if block.attributes.get(argument).is_none_or(|it| it.ty != Type::String) {
        return BTreeSet::new();
    }
    let split = argument.rsplit_once('_').filter(|(_, it)| ["id", "arn", "name"].contains(it));
    let (kind, attribute) = split.unwrap_or((argument, "name"));
    let is_parent = |instance: &&&Instance| {
        let name = type_of(instance).replacen("_default_", "_", 1);
        name.strip_suffix(kind).is_some_and(|it| it.ends_with('_'))
            && service(&name) == service(child)
    };
    let key = |instance: &&Instance| {
        Some(vec![text_in(instance.prior.as_ref()?, &[argument, attribute])?])
    };
    known.iter().filter(is_parent).filter_map(key).collect()
}

/// The first of these attributes that holds a text, unless that is a secret.
fn text_in(object: &Value, names: &[&str]) -> Option<String> {
    let values = names.iter().filter_map(|name| object.get(name)).filter(|it| !it.is_hidden());
    values.filter_map(Value::as_str).find(|it| !it.is_empty()).map(String::from)
}
