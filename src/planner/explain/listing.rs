//! `unmanaged`, by listing: objects of the workspace's types that its state doesn't hold.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use futures::StreamExt;

use super::parts::some_of;
use super::probe::{Probe, Unanswered};
use super::unmanaged::import_block;
use super::{Case, Cause, Explanation, Fact, Finding, Focus};
use crate::base::address::{InstanceAddress, Name, ProviderAddress};
use crate::base::equivalence::fingerprint;
use crate::base::host::Flavor;
use crate::base::text::{Quoted, plural};
use crate::base::value::Value;
use crate::planner::plan::Instance;
use crate::provider::{Listed, Operation};

/// Objects of one type.
const MOST: usize = 500;

pub async fn look(case: &Case<'_>, out: &mut Explanation) {
    let mut kinds: BTreeMap<&Name, (BTreeSet<&ProviderAddress>, Vec<&Instance>)> = BTreeMap::new();
    for instance in case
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
    // Other objects say nothing of one that is in the state.
    match &case.ask.focus {
        None => {}
        Some(Focus::Objects(target, _)) if case.living().next().is_none() => {
            kinds.retain(|name, _| target.resource().is_some_and(|it| it.type_name == **name));
        }
        Some(_) => return,
    }
    if !case.ask.probe {
        return out
            .unchecked
            .push("Objects that nothing manages: probing lists them (--probe).".into());
    }
    let asks: Vec<_> = kinds
        .iter()
        .flat_map(|(name, (providers, _))| providers.iter().map(move |it| (*name, *it)))
        .collect();
    case.progress.enter("Listing objects", 0);
    let work = (0..asks.len()).map(|index| list(case, asks[index].1, asks[index].0));
    let answers: Vec<_> =
        futures::stream::iter(work).buffered(case.asked.options.parallelism.get()).collect().await;

    let (mut listed_types, mut seen, mut taken) = (BTreeSet::new(), HashSet::new(), HashSet::new());
    let mut failures: BTreeMap<Unanswered, BTreeSet<&Name>> = BTreeMap::new();
    for ((type_name, provider), response) in asks.into_iter().zip(answers) {
        let Ok(listed) = response.map_err(|why| failures.entry(why).or_default().insert(type_name))
        else {
            continue;
        };
        listed_types.insert(type_name);
        if listed.len() >= MOST {
            out.unchecked.push(format!("Objects of {type_name} beyond the first {MOST}."));
        }
        let managed = kinds.get(type_name).map_or(&[][..], |it| &it.1);
        let identities: HashSet<u64> =
            managed.iter().filter_map(|it| it.prior_identity.as_ref()).map(fingerprint).collect();
        for object in listed.iter().take(MOST) {
            let print = fingerprint(&object.identity);
            let is_managed = identities.contains(&print)
                || managed.iter().any(|it| it.prior_identity.is_none() && resembles(it, object));
            if !is_managed && seen.insert((type_name, print)) {
                let address = free_address(case, type_name, object, &mut taken);
                out.findings.push(finding(case, address, provider, object));
            }
        }
    }
    if !listed_types.is_empty() {
        out.checked.push(format!(
            "Listed the objects of {}: {}.",
            plural(listed_types.len(), "type"),
            some_of(listed_types)
        ));
    }
    for (why, types) in failures {
        let types: Vec<&str> = types.into_iter().map(|it| &**it).collect();
        out.unchecked.push(format!("Unmanaged objects of {}: {why}.", types.join(", ")));
    }
}

async fn list(
    case: &Case<'_>,
    provider: &ProviderAddress,
    type_name: &Name,
) -> Result<Vec<Listed>, Unanswered> {
    let cannot = |why: &str| Unanswered::Failed(why.into());
    let providers = case.providers.ok_or_else(|| cannot("there are no providers to ask"))?;
    let schemas =
        providers.schemas(&provider.source).await.map_err(|error| cannot(&error.summary))?;
    let schema = schemas.list(type_name).ok_or_else(|| match providers.replays() {
        true => cannot("they can't be listed, or this probe was not recorded"),
        false => cannot("the provider can't list them"),
    })?;
    if schema.block.attributes.values().any(|it| it.required) {
        return Err(cannot("they can't be listed without arguments"));
    }
    let operation = Operation::List { config: schema.block.empty_value(), limit: MOST };
    Ok(Probe::new(case, provider, type_name, None)?.ask(operation).await?.listed.clone())
}

/// For an object stored without an identity: every part of the identity that it has as an attribute agrees.
fn resembles(instance: &Instance, listed: &Listed) -> bool {
    let Some(object) = &instance.prior else { return false };
    let parts = listed
        .identity
        .fields()
        .into_iter()
        .flat_map(|it| it.iter())
        .filter(|(_, it)| !it.is_null());
    let mut shared =
        parts.filter_map(|(name, it)| Some(object.get(name)?.surely_equals(it))).peekable();
    shared.peek().is_some() && shared.all(|agrees| agrees)
        || object.get("id").and_then(Value::as_str) == Some(&listed.display_name)
}

/// An address for the object that neither the plan nor an earlier finding has.
fn free_address(
    case: &Case<'_>,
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
            !case.refreshed.instances_of(&it.resource_address()).is_empty()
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
    case: &Case<'_>,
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
    let snippet = match case.asked.inputs.as_ref().map(|it| it.host.flavor) {
        Some(Flavor::OpenTofu) => import_block(&address, "id", Quoted(&listed.display_name)),
        _ => import_block(&address, "identity", &identity),
    };
    let through = provider.alias.as_ref().map(|alias| {
        Fact::Text(format!(
            "It was found through the provider's alias {alias}, which the import must name."
        ))
    });
    Finding::new(
        Cause::Unmanaged,
        format!("{} exists, and nothing in this state manages it.", Quoted(&listed.display_name)),
    )
    .named(address)
    .with([Fact::Value("identity", Some(identity))])
    .with(through)
    .saying("Another workspace may own it: check before you import or delete it.")
    .fixed_by(
        "If it belongs here, declare a block for it and import it:",
        "`planscope why --probe` no longer lists it.",
    )
    .pasting(snippet)
}
