//! Finds unmanaged objects by asking providers to list the workspace's resource types and comparing with the state.

mod accounted;
mod requests;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use futures::StreamExt;

use self::accounted::{Account, Accounts, is_named_after, keys};
use self::requests::{ListRequest, Requests};
use super::attributes::{first_few, shell_word};
use super::fixes::Remedy;
use super::probe::{Probe, ProbeError};
use super::{Cause, Context, Evidence, Explanation, Finding, Focus, lookup};
use crate::base::address::{InstanceAddress, Name, ProviderAddress, ResourceMode};
use crate::base::equivalence::fingerprint;
use crate::base::text::{Quoted, plural};
use crate::base::value::{Type, Value, convert};
use crate::planner::plan::Instance;
use crate::provider::{ImportKey, Listed, Operation};

/// The most objects that one listing gives.
const MAX_OBJECTS: usize = 500;
/// The most objects that are read to see whose part they are.
const MAX_READS: usize = 200;
/// A finding for all of a type names this many, and has imports for as many as `FOLDED_IMPORTS`.
const FOLDED_NAMES: usize = 40;
const FOLDED_IMPORTS: usize = 3;

struct Stray<'a> {
    provider: &'a ProviderAddress,
    type_name: Name,
    listed: Listed,
}

/// The type and the display name of each unmanaged object, by the address in its finding.
#[derive(Default)]
pub struct Strays(HashMap<String, (Name, String)>);

/// Adds a finding for each unmanaged object of the types in question, and of their children's types.
pub async fn check(context: &Context<'_>, out: &mut Explanation) -> Strays {
    let named_type = match &context.query.focus {
        None => None,
        Some(Focus::Objects(target, _)) if context.query.observed.is_empty() => {
            target.resource().filter(|it| it.mode == ResourceMode::Managed).map(|it| &it.type_name)
        }
        Some(_) => return Strays::default(),
    };
    if !context.query.probe {
        if context.query.focus.is_none() || context.existing_objects().next().is_none() {
            out.unchecked
                .push("Objects that nothing manages: probing lists them (--probe).".into());
        }
        return Strays::default();
    }
    let instances: Vec<&Instance> = context.instances().filter(|it| it.is_managed()).collect();
    let found = list_all(context, Requests::of(context, &instances, named_type), out).await;
    let strays = unaccounted(context, found, out).await;
    report(context, strays, out)
}

/// Answers a question about a name that nothing in the state has: it may be an unmanaged object's, or a type's.
pub async fn search(context: &Context<'_>, name: &str, out: &mut Explanation) {
    let type_name = Name::from(name);
    let mut catalog = context.refreshed.scopes.iter().flat_map(|it| it.catalog().values());
    let is_type = catalog.any(|it| it.resource(ResourceMode::Managed, name).is_some());
    let instances: Vec<&Instance> =
        context.instances().filter(|it| it.is_managed() && !is_type).collect();
    let mut found =
        list_all(context, Requests::of(context, &instances, Some(&type_name)), out).await;
    if is_type {
        found = unaccounted(context, found, out).await;
    } else {
        let is_it = |held: &str| lookup::is_form_of(name, held);
        found
            .retain(|it| is_it(&it.listed.display_name) || keys(&it.listed).into_iter().any(is_it));
        if found.is_empty() {
            let error = lookup::not_found(context.asked, name);
            let is_suggested = error.hint.as_ref().is_some_and(|it| !it.contains("--probe"));
            let hint = "The probe lists only the types in this workspace. For another type: planscope why TYPE --probe";
            out.errors.push(if is_suggested { error } else { error.hint(hint) });
        }
    }
    report(context, found, out);
}

async fn list_all<'a>(
    context: &Context<'a>,
    requests: Requests<'a>,
    out: &mut Explanation,
) -> Vec<Stray<'a>> {
    let Requests { all, mut failures } = requests;
    context.progress.enter("Listing objects", 0);
    let work = (0..all.len()).map(|index| list(context, &all[index]));
    let responses: Vec<_> = futures::stream::iter(work)
        .buffered(context.asked.options.parallelism.get())
        .collect()
        .await;
    let (mut found, mut listed_types, mut seen) = (Vec::new(), BTreeSet::new(), HashSet::new());
    for (ListRequest { provider, type_name, .. }, response) in all.into_iter().zip(responses) {
        let mut fail = |why| _ = failures.entry(why).or_default().insert(type_name.clone());
        let listed = match response {
            Ok(listed) => listed,
            Err(why) => {
                fail(why);
                continue;
            }
        };
        if listed.len() >= MAX_OBJECTS {
            fail(ProbeError::Failed(format!("only the first {MAX_OBJECTS} were listed")));
        }
        let new = listed
            .into_iter()
            .filter(|it| seen.insert((type_name.clone(), fingerprint(&it.identity))));
        found.extend(new.map(|listed| Stray { provider, type_name: type_name.clone(), listed }));
        listed_types.insert(type_name);
    }
    if !listed_types.is_empty() {
        let count = plural(listed_types.len(), "type");
        out.checked.push(format!("Listed the objects of {count}: {}.", first_few(listed_types)));
    }
    for (why, types) in failures {
        let types: Vec<&str> = types.iter().map(|it| &**it).collect();
        out.unchecked.push(format!("Unmanaged objects of {}: {why}.", types.join(", ")));
    }
    found
}

async fn list(context: &Context<'_>, request: &ListRequest<'_>) -> Result<Vec<Listed>, ProbeError> {
    let operation = Operation::List { config: request.config.clone(), limit: MAX_OBJECTS };
    let probe = Probe::new(context, request.provider, &request.type_name, None)?;
    Ok(probe.call(operation).await?.listed.clone())
}

/// Takes out the objects that need no finding, and says which they were.
async fn unaccounted<'a>(
    context: &Context<'a>,
    found: Vec<Stray<'a>>,
    out: &mut Explanation,
) -> Vec<Stray<'a>> {
    let accounts = Accounts::of(context.refreshed);
    let mut verdicts: Vec<_> =
        found.iter().map(|it| accounts.of_listed(&it.type_name, &it.listed)).collect();
    let main_tables = main_route_tables(context, &found).await;
    let open: Vec<usize> = (0..found.len()).filter(|it| verdicts[*it].is_none()).collect();
    let parts: Vec<usize> = open
        .iter()
        .copied()
        .filter(|it| accounts.may_be_a_part(&found[*it].type_name))
        .take(MAX_READS)
        .collect();
    let work = (0..parts.len()).map(|index| read_part(context, &accounts, &found[parts[index]]));
    let read: Vec<_> = futures::stream::iter(work)
        .buffered(context.asked.options.parallelism.get())
        .collect()
        .await;
    parts.into_iter().zip(read).for_each(|(index, verdict)| verdicts[index] = verdict);

    let mut types_by_keys: HashMap<Vec<&str>, Vec<&Name>> = HashMap::new();
    for stray in &found {
        types_by_keys.entry(keys(&stray.listed)).or_default().push(&stray.type_name);
    }
    for index in open {
        let Stray { type_name, listed, .. } = &found[index];
        if main_tables.contains(&fingerprint(&listed.identity)) {
            verdicts[index] = Some(Account::MadeByTheCloud);
        } else if types_by_keys[&keys(listed)].iter().any(|it| is_named_after(type_name, it)) {
            // A topic's policy is listed as an object of its own, and the topic's finding stands for both.
            verdicts[index] = Some(Account::Managed);
        }
    }
    for (account, what) in [
        (Account::ManagedOtherwise, "this state manages them by another type"),
        (Account::OnlyRead, "this configuration only reads them"),
        (Account::MadeByTheCloud, "the cloud makes them by itself"),
    ] {
        let left_out = found.iter().zip(&verdicts).filter(|(_, it)| **it == Some(account));
        let names = first_few(
            left_out.map(|(it, _)| format!("{} {}", it.type_name, Quoted(&it.listed.display_name))),
        );
        out.checked.extend((!names.is_empty()).then(|| format!("Left out, as {what}: {names}.")));
    }
    found.into_iter().zip(verdicts).filter(|(_, it)| it.is_none()).map(|(it, _)| it).collect()
}

async fn read_part(
    context: &Context<'_>,
    accounts: &Accounts<'_>,
    stray: &Stray<'_>,
) -> Option<Account> {
    let schemas = context.refreshed.scopes.as_ref()?.catalog().get(&stray.provider.source)?;
    let schema = schemas.resource(ResourceMode::Managed, &stray.type_name)?;
    let probe = Probe::new(context, stray.provider, &stray.type_name, None).ok()?;
    let object =
        probe.import(ImportKey::Identity(stray.listed.identity.clone()), &schema).await.ok()??;
    accounts.of_part(&stray.type_name, &object, &schema)
}

/// The identities of the route tables that AWS makes with each network. Only a filter tells them from the others.
async fn main_route_tables(context: &Context<'_>, found: &[Stray<'_>]) -> HashSet<u64> {
    let type_name = Name::from("aws_route_table");
    let providers: BTreeSet<_> =
        found.iter().filter(|it| it.type_name == type_name).map(|it| it.provider).collect();
    let mut identities = HashSet::new();
    for provider in providers {
        let schemas =
            context.refreshed.scopes.as_ref().and_then(|it| it.catalog().get(&provider.source));
        let Some(schema) = schemas.and_then(|it| it.list(&type_name)) else { continue };
        let config = schema.block.empty_value().map_children(|step, unset| {
            let values = Value::list(Type::String, [Value::string("true")]);
            let filter =
                Value::object([("name", Value::string("association.main")), ("values", values)]);
            let is_filter = step.name().is_some_and(|it| &**it == "filter");
            let filters = is_filter.then(|| convert(&Value::tuple([filter]), &unset.ty()).ok());
            filters.flatten().unwrap_or_else(|| unset.clone())
        });
        if config != schema.block.empty_value() {
            let listed =
                list(context, &ListRequest { provider, type_name: type_name.clone(), config })
                    .await;
            identities
                .extend(listed.unwrap_or_default().iter().map(|it| fingerprint(&it.identity)));
        }
    }
    identities
}

fn report(context: &Context<'_>, strays: Vec<Stray<'_>>, out: &mut Explanation) -> Strays {
    let (mut taken, mut reported) = (HashSet::new(), Strays::default());
    for Stray { provider, type_name, listed } in strays {
        let address = free_address(context, &type_name, &listed, &mut taken);
        out.findings.push(finding(address.clone(), provider, &listed));
        reported.0.insert(address, (type_name, listed.display_name));
    }
    reported
}

impl Strays {
    /// Makes one finding of those for each type. It runs last, so that mutes and imports have seen each object.
    pub fn fold(&self, out: &mut Explanation) {
        let stray = |finding: &Finding| {
            self.0
                .get(finding.address.as_ref()?)
                .filter(|_| finding.cause == Cause::Unmanaged && finding.object.is_none())
        };
        let mut by_type: BTreeMap<&Name, Vec<(&str, Option<String>)>> = BTreeMap::new();
        for (finding, (type_name, name)) in
            out.findings.iter().filter_map(|it| Some((it, stray(it)?)))
        {
            by_type.entry(type_name).or_default().push((name, finding.snippet.clone()));
        }
        by_type.retain(|_, all| all.len() > 1);
        let folded: HashSet<&Name> = by_type.keys().copied().collect();
        out.findings.retain_mut(|finding| {
            let Some((type_name, _)) = stray(finding).filter(|it| folded.contains(&it.0)) else {
                return true;
            };
            let Some(all) = by_type.remove(type_name) else { return false };
            *finding = for_type(type_name, all);
            true
        });
    }
}

fn for_type(type_name: &Name, mut all: Vec<(&str, Option<String>)>) -> Finding {
    all.sort();
    let mut names: Vec<String> =
        all.iter().take(FOLDED_NAMES).map(|(name, _)| Quoted(name).to_string()).collect();
    names.extend(
        (all.len() > FOLDED_NAMES).then(|| format!("and {} more", all.len() - FOLDED_NAMES)),
    );
    let summary = format!(
        "{} of this type exist that nothing in this state manages.",
        plural(all.len(), "object")
    );
    let finding = Finding::new(Cause::Unmanaged, summary)
        .named(type_name)
        .with_text(names.join(", "))
        .with_text("Other workspaces may own them: check before you import or delete one.");
    let confirm = "`planscope why --probe` no longer lists them.";
    let imports: Option<Vec<String>> = all.iter().map(|(_, it)| it.clone()).collect();
    match imports.filter(|it| it.len() <= FOLDED_IMPORTS) {
        Some(imports) => finding
            .with_fix("For each that belongs here, declare a block and import it:", confirm)
            .with_snippet(imports.join("\n")),
        None => finding
            .with_fix(
                "Mute those that are not yours. For the import of each, ask about the type:",
                confirm,
            )
            .with_snippet(format!("planscope why {} --probe", shell_word(type_name))),
    }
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

fn finding(address: String, provider: &ProviderAddress, listed: &Listed) -> Finding {
    let set = listed
        .identity
        .fields()
        .into_iter()
        .flat_map(|it| it.cloned())
        .filter(|(_, it)| !it.is_null());
    let identity = Value::object(set);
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
    .with_remedy(Remedy::Import { provider: provider.clone(), listed: listed.clone() })
}
