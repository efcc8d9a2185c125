//! `planned_values` and `prior_state`: objects in a tree of modules.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use serde_json::{Map, Value as Json, json};

use super::changes::is_sensitive;
use super::stream::{Object, sparse};
use super::values::{key, known, sensitivity};
use crate::base::address::ModuleAddress;
use crate::base::value::Value;
use crate::base::value::json::{encode_plain, encode_type};
use crate::planner::plan::{Action, Instance, OutputChange, Plan};

/// Writes `planned_values`. Terraform builds it from the planned changes, not from the planned state. So it has no
/// objects in refresh-only or destroy mode (case `core-drift`), lacks those that `-target` leaves out
/// (case `life-target`), and lists a forgotten object without values (case `life-removed`).
pub fn write_planned(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let listed = plan.instances.iter().filter(|it| {
        it.change.is_some()
            && it.address.deposed.is_none()
            && match it.action() {
                Action::Delete => false,
                Action::Forget => true,
                _ => it.planned.is_some(),
            }
    });
    let mut listed: Vec<_> = listed.chain(&plan.opened).collect();
    listed.sort_by_cached_key(|it| it.address.to_string());
    let outputs = plan.outputs.iter().filter(|it| it.action != Action::Delete);
    let outputs = outputs.map(|it| output(it, &it.after)).collect();
    write_values(out, &outputs, &Tree::of(listed.into_iter()), &|instance| {
        let value =
            if instance.action() == Action::Forget { None } else { instance.planned.as_ref() };
        object(instance, value, instance.planned_identity.as_ref())
    })
}

pub fn has_prior(plan: &Plan) -> bool {
    plan.instances.iter().any(|it| it.prior.is_some())
        || plan.outputs.iter().any(|it| prior_output(it).is_some())
}

pub fn write_prior(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let outputs = plan.outputs.iter().filter_map(|it| Some(output(it, prior_output(it)?)));
    let tree = Tree::of(plan.instances.iter().filter(|it| it.prior.is_some()));
    let mut state = Object::begin(out)?;
    state.field("format_version", "1.0")?;
    state.field("terraform_version", super::release(plan))?;
    write_values(state.key("values")?, &outputs.collect(), &tree, &|it| prior_object(it, plan))?;
    state.end()
}

/// Terraform writes an output's new value to the prior state too, once it is known.
fn prior_output(output: &OutputChange) -> Option<&Value> {
    let settled = output.action != Action::Delete && output.after.is_wholly_known();
    Some(if settled { &output.after } else { &output.before }).filter(|it| !it.is_null())
}

fn prior_object(instance: &Instance, plan: &Plan) -> Json {
    let mut object = object(instance, instance.prior.as_ref(), instance.prior_identity.as_ref());
    if let Some(prior) = instance.prior.as_ref().filter(|it| !it.is_wholly_known()) {
        // A state has no unknowns: it stores them as nulls.
        object["values"] = encode_plain(prior);
    }
    let stored = plan.inputs.as_ref().and_then(|it| it.state.objects.get(&instance.address));
    if let Some(stored) = stored.filter(|it| !it.dependencies.is_empty()) {
        object["depends_on"] = stored.dependencies.iter().map(ToString::to_string).collect();
    }
    if instance.tainted {
        object["tainted"] = true.into();
    }
    if let Some(key) = &instance.address.deposed {
        object["deposed_key"] = json!(key);
    }
    object
}

fn object(instance: &Instance, value: Option<&Value>, identity: Option<&Value>) -> Json {
    let address = &instance.address.instance;
    let mut object = sparse(json!({
        "address": address.to_string(),
        "mode": address.resource.mode.name(),
        "type": address.resource.type_name,
        "name": address.resource.name,
        "index": key(&address.key),
        "provider_name": instance.provider.source.to_string(),
        "schema_version": instance.schema.as_ref().map_or(0, |schema| schema.version),
    }));
    if let Some(value) = value.filter(|it| it.children().any(Value::is_known)) {
        object["values"] = known(value);
    }
    object["sensitive_values"] = sensitivity(instance, value);
    if let Some(identity) = identity.filter(|it| value.is_some() && !it.is_null()) {
        let schema = instance.schema.as_ref().and_then(|schema| schema.identity.as_ref());
        object["identity_schema_version"] = schema.map_or(0, |it| it.version).into();
        object["identity"] = known(identity);
    }
    object
}

fn output(output: &OutputChange, value: &Value) -> (String, Json) {
    let mut entry = json!({ "sensitive": is_sensitive(output) });
    if value.is_wholly_known() {
        entry["type"] = encode_type(&value.ty());
        entry["value"] = known(value);
    }
    (output.name.to_string(), entry)
}

type Describe<'a> = &'a dyn Fn(&Instance) -> Json;

fn write_values(
    out: &mut dyn Write,
    outputs: &Map<String, Json>,
    tree: &Tree<'_>,
    describe: Describe<'_>,
) -> io::Result<()> {
    let mut values = Object::begin(out)?;
    if !outputs.is_empty() {
        values.field("outputs", outputs)?;
    }
    tree.write(values.key("root_module")?, &ModuleAddress::root(), describe)?;
    values.end()
}

#[derive(Default)]
struct Tree<'a> {
    instances: BTreeMap<&'a ModuleAddress, Vec<&'a Instance>>,
    children: BTreeMap<ModuleAddress, BTreeSet<ModuleAddress>>,
}

impl<'a> Tree<'a> {
    fn of(instances: impl Iterator<Item = &'a Instance>) -> Self {
        let mut tree = Self::default();
        for instance in instances {
            tree.instances.entry(&instance.address.instance.module).or_default().push(instance);
        }
        for &module in tree.instances.keys() {
            let mut child = module.clone();
            while let Some((parent, _)) = child.split_last() {
                tree.children.entry(parent.clone()).or_default().insert(child);
                child = parent;
            }
        }
        tree
    }

    fn write(
        &self,
        out: &mut dyn Write,
        address: &ModuleAddress,
        describe: Describe<'_>,
    ) -> io::Result<()> {
        let mut module = Object::begin(out)?;
        let instances = self.instances.get(address).into_iter().flatten();
        module.list("resources", instances.map(|it| describe(it)))?;
        if !address.is_root() {
            module.field("address", &address.to_string())?;
        }
        let children = self.children.get(address).into_iter().flatten();
        module.list_with("child_modules", children, |out, it| self.write(out, it, describe))?;
        module.end()
    }
}
