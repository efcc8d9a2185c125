//! Finds unmanaged objects by asking providers to list the workspace's resource types and comparing with the state.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use futures::StreamExt;

use super::attributes::first_few;
use super::probe::{Probe, ProbeError};
use super::unmanaged::import_block;
use super::{Cause, Context, Evidence, Explanation, Finding, Focus};
use crate::base::address::{InstanceAddress, Name, ProviderAddress};
use crate::base::equivalence::fingerprint;
use crate::base::host::Flavor;
use crate::base::text::{Quoted, plural};
use crate::base::value::Value;
use crate::planner::plan::Instance;
use crate::provider::{Listed, Operation};

/// The most objects that are listed for one type.
const MAX_OBJECTS: usize = 500;

pub async fn check(context: &Context<'_>, out: &mut Explanation) {
    let mut kinds: BTreeMap<&Name, (BTreeSet<&ProviderAddress>, Vec<&Instance>)> = BTreeMap::new();
    for instance in context
        .refreshed
        .instances
        .iter()
        .filter(|it| it.is_managed() && !it.provider.source.is_built_in())
    {
        let (providers, instances) =
            kinds.entry(&instance.address.instance.resource.type_name).or_default();
        providers.insert(&instance.provider);
        instances.push(instance);
    }
    // Listing can't explain an object that is already in the state, so a query about one skips it.
    match &context.query.focus {
        None => {}
        Some(Focus::Objects(target, _)) if context.existing_objects().next().is_none() => {
            kinds.retain(|name, _| target.resource().is_some_and(|it| it.type_name == **name));
        }
        Some(_) => return,
    }
    if !context.query.probe {
        return out
            .unchecked
            .push("Objects that nothing manages: probing lists them (--probe).".into());
    }
    let requests: Vec<_> = kinds
        .iter()
        .flat_map(|(name, (providers, _))| providers.iter().map(move |it| (*name, *it)))
        .collect();
    context.progress.enter("Listing objects", 0);
    let work = (0..requests.len()).map(|index| list(context, requests[index].1, requests[index].0));
    let responses: Vec<_> = futures::stream::iter(work)
        .buffered(context.asked.options.parallelism.get())
        .collect()
        .await;

    let (mut listed_types, mut seen, mut taken) = (BTreeSet::new(), HashSet::new(), HashSet::new());
    let mut failures: BTreeMap<ProbeError, BTreeSet<&Name>> = BTreeMap::new();
    for ((type_name, provider), response) in requests.into_iter().zip(responses) {
        let listed = match response {
            Ok(listed) => listed,
            Err(why) => {
                failures.entry(why).or_default().insert(type_name);
                continue;
            }
        };
        listed_types.insert(type_name);
        if listed.len() >= MAX_OBJECTS {
            out.unchecked.push(format!("Objects of {type_name} beyond the first {MAX_OBJECTS}."));
        }
        let managed = kinds.get(type_name).map_or(&[][..], |it| &it.1);
        let identities: HashSet<u64> =
            managed.iter().filter_map(|it| it.prior_identity.as_ref()).map(fingerprint).collect();
        for object in listed.iter().take(MAX_OBJECTS) {
            let identity_hash = fingerprint(&object.identity);
            let is_managed = identities.contains(&identity_hash)
                || managed.iter().any(|it| it.prior_identity.is_none() && resembles(it, object));
            if !is_managed && seen.insert((type_name, identity_hash)) {
                let address = free_address(context, type_name, object, &mut taken);
                out.findings.push(finding(context, address, provider, object));
            }
        }
    }
    if !listed_types.is_empty() {
        out.checked.push(format!(
            "Listed the objects of {}: {}.",
            plural(listed_types.len(), "type"),
            first_few(listed_types)
        ));
    }
    for (why, types) in failures {
        let types: Vec<&str> = types.into_iter().map(|it| &**it).collect();
        out.unchecked.push(format!("Unmanaged objects of {}: {why}.", types.join(", ")));
    }
}

async fn list(
    context: &Context<'_>,
    provider: &ProviderAddress,
    type_name: &Name,
) -> Result<Vec<Listed>, ProbeError> {
    let cannot = |why: &str| ProbeError::Failed(why.into());
    let providers = context.providers.ok_or_else(|| cannot("there are no providers to ask"))?;
    let schemas =
        providers.schemas(&provider.source).await.map_err(|error| cannot(&error.summary))?;
    let schema = schemas.list(type_name).ok_or_else(|| {
        if providers.may_lack_list_schemas() {
            cannot("they can't be listed, or this probe was not recorded")
        } else {
            cannot("the provider can't list them")
        }
    })?;
    if schema.block.attributes.values().any(|it| it.required) {
        return Err(cannot("they can't be listed without arguments"));
    }
    let operation = Operation::List { config: schema.block.empty_value(), limit: MAX_OBJECTS };
    Ok(Probe::new(context, provider, type_name, None)?.call(operation).await?.listed.clone())
}

/// Whether a listed object is this instance, which was stored without an identity: the identity's fields equal the
/// attributes of the same names, or the display name is its id.
fn resembles(instance: &Instance, listed: &Listed) -> bool {
    let Some(object) = &instance.prior else { return false };
    let fields = listed
        .identity
        .fields()
        .into_iter()
        .flat_map(|it| it.iter())
        .filter(|(_, it)| !it.is_null());
    let mut shared =
        fields.filter_map(|(name, it)| Some(object.get(name)?.surely_equals(it))).peekable();
    shared.peek().is_some() && shared.all(|agrees| agrees)
        || object.get("id").and_then(Value::as_str) == Some(&listed.display_name)
}

/// An address for the object that neither the plan nor an earlier finding has.
fn free_address(
    context: &Context<'_>,
    type_name: &Name,
    listed: &Listed,
    taken: &mut HashSet<String>,
) -> String {
    let words =
        listed.display_name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let name = words.collect::<Vec<_>>().join("_").to_lowercase();
    let start = if name.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "found_" };
    let is_planned = |address: &str| {
        address.parse().is_ok_and(|it: InstanceAddress| {
            !context.refreshed.instances_of(&it.resource_address()).is_empty()
        })
    };
    let (mut address, mut number) = (format!("{type_name}.{start}{name}"), 1);
    while is_planned(&address) || !taken.insert(address.clone()) {
        number += 1;
        address = format!("{type_name}.{start}{name}_{number}");
    }
    address
}

fn finding(
    context: &Context<'_>,
    address: String,
    provider: &ProviderAddress,
    listed: &Listed,
) -> Finding {
    let set = listed
        .identity
        .fields()
        .into_iter()
        .flat_map(|it| it.cloned())
        .filter(|(_, it)| !it.is_null());
    let identity = Value::object(set);
    let snippet = match context.asked.inputs.as_ref().map(|it| it.host.flavor) {
        Some(Flavor::OpenTofu) => import_block(&address, "id", Quoted(&listed.display_name)),
        _ => import_block(&address, "identity", &identity),
    };
    let through = provider.alias.as_ref().map(|alias| {
        Evidence::Text(format!(
            "It was found through the provider's alias {alias}, which the import must name."
        ))
    });
    Finding::new(
        Cause::Unmanaged,
        format!("{} exists, and nothing in this state manages it.", Quoted(&listed.display_name)),
    )
    .named(address)
    .with([Evidence::Value("identity", Some(identity))])
    .with(through)
    .with_text("Another workspace may own it: check before you import or delete it.")
    .with_fix(
        "If it belongs here, declare a block for it and import it:",
        "`planscope why --probe` no longer lists it.",
    )
    .with_snippet(snippet)
}
