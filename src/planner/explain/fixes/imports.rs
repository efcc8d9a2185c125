//! Imports, written for the user's version of the tool. An unmanaged object that a block describes is imported there.

use std::collections::HashMap;
use std::fmt::Display;

use super::advice::{is_about_gone_object, is_gone};
use super::{Offer, Proposal, Prover, Remedy, harm};
use crate::base::address::{InstanceAddress, Name, ProviderAddress, ResourceMode};
use crate::base::host::Flavor;
use crate::base::text::Quoted;
use crate::base::value::Value;
use crate::planner::explain::attributes::{first_few, shell_word, version};
use crate::planner::explain::probe::Probe;
use crate::planner::explain::{Cause, Confidence, Context, Evidence, Explanation, Finding};
use crate::planner::moved::{Resemblance, resemblance};
use crate::planner::plan::{Action, Instance};
use crate::planner::trial::{Experiment, Goal, Objection, Patch, literal};
use crate::provider::{ImportKey, Listed};

/// How many listed objects of one type are read, to learn an id or to compare them with a block.
const MOST_READS: usize = 30;
const CONFIRM: &str = "The plan imports it, and creates nothing in its place.";

/// An unmanaged object that has been read.
struct Stray {
    /// The place of its finding.
    finding: usize,
    type_name: Name,
    provider: ProviderAddress,
    key: ImportKey,
    live: Value,
}

pub async fn check(prover: &mut Prover<'_>, out: &mut Explanation) {
    let context = prover.context;
    let created: Vec<&Instance> =
        context.instances().filter(|it| it.action() == Action::Create).collect();
    let mut imported = Vec::new();
    if let ([instance], Some(id)) = (created.as_slice(), &context.query.id) {
        let key = ImportKey::Id(id.as_str().into());
        let type_name = &instance.address.instance.resource.type_name;
        let live = read(context, &instance.provider, type_name, &key).await;
        match live {
            Some(live) if !is_managed(context, type_name, &live) => {
                import_into(prover, finding_for(out, instance), instance, &key).await;
                imported.push(&instance.address);
            }
            _ if is_gone(instance) => {
                out.warnings.push(format!("No unmanaged object has the id {}.", Quoted(id)));
            }
            _ => {}
        }
    }
    let strays = describe_strays(context, &created, out).await;
    let mut placed = Vec::new();
    for (stray, instance, how) in matches(&strays, &created) {
        let finding = finding_for(out, instance);
        if finding.patch.is_some() {
            continue;
        }
        let shared = if how == Resemblance::Name { "name" } else { "settings" };
        finding.summary = if is_gone(instance) {
            format!(
                "It is gone, and an unmanaged object has its {shared}: it seems to have been made again by hand."
            )
        } else {
            format!("The plan creates it, but an unmanaged object has its {shared} already.")
        };
        let text = "Creating it would fail, or make a second one. Another workspace may own that object: check before you import it.";
        finding.evidence.push(Evidence::Text(text.into()));
        import_into(prover, finding, instance, &stray.key).await;
        if how == Resemblance::Settings {
            finding.confidence = Confidence::Suspected;
        }
        placed.push(stray.finding);
        imported.push(&instance.address);
    }
    placed.sort_unstable();
    for index in placed.into_iter().rev() {
        out.findings.remove(index);
    }
    // For an object to import, "take it out of the configuration" is no advice.
    out.findings.retain(|it| {
        let is_imported = it.object.as_ref().is_some_and(|it| imported.contains(&it));
        !(is_imported && it.cause == Cause::ConfigChanged && it.attribute.is_none())
    });
}

/// Gives each listed object's finding its import, and returns those objects that were read.
async fn describe_strays(
    context: &Context<'_>,
    created: &[&Instance],
    out: &mut Explanation,
) -> Vec<Stray> {
    let (mut strays, mut reads) = (Vec::new(), HashMap::<Name, usize>::new());
    let mut findings: Vec<_> = out.findings.iter_mut().enumerate().collect();
    findings.sort_by_cached_key(|(_, finding)| match finding.remedies.first() {
        Some(Remedy::Import { listed, .. }) => !is_named_like_one_of(listed, created),
        _ => true,
    });
    for (index, finding) in findings {
        let Some(Remedy::Import { provider, listed }) = finding.remedies.first().cloned() else {
            continue;
        };
        let address = finding.address.as_ref().and_then(|it| it.parse::<InstanceAddress>().ok());
        let Some(address) = address else { continue };
        let type_name = address.resource.type_name.clone();
        let is_wanted =
            created.iter().any(|it| it.address.instance.resource.type_name == type_name);
        let mut key = takes_identity(context).then(|| identity_of(&listed));
        let count = reads.entry(type_name.clone()).or_default();
        if (is_wanted || key.is_none()) && *count < MOST_READS {
            *count += 1;
            if let Some((found, live)) = identify(context, &provider, &type_name, &listed).await {
                key = Some(found.clone());
                let provider = provider.clone();
                strays.push(Stray { finding: index, type_name, provider, key: found, live });
            }
        }
        finding.snippet = key.and_then(|it| snippet(context, &address, Some(&provider), &it));
        if finding.snippet.is_none() {
            finding.fix = "If it belongs here, declare a block for it, and import it by the id that the provider's documentation describes.".into();
        }
    }
    strays
}

/// Such an object is read first, since only so many are read.
fn is_named_like_one_of(listed: &Listed, created: &[&Instance]) -> bool {
    let words: Vec<&str> = listed.display_name.split([' ', '(', ')']).collect();
    let arguments = created.iter().flat_map(|it| &it.config).flat_map(Value::children);
    let mut texts = arguments.flat_map(|it| it.children().chain([it])).filter_map(Value::as_str);
    texts.any(|it| !it.is_empty() && (it == listed.display_name || words.contains(&it)))
}

/// The pairs in which each is the other's best match, with no tie.
fn matches<'a, 'b>(
    strays: &'a [Stray],
    created: &[&'b Instance],
) -> Vec<(&'a Stray, &'b Instance, Resemblance)> {
    let mut all = Vec::new();
    for stray in strays {
        for &instance in created {
            if instance.address.instance.resource.type_name == stray.type_name
                && instance.provider == stray.provider
            {
                all.extend(resemblance(&stray.live, instance).map(|it| (stray, instance, it)));
            }
        }
    }
    let is_best = |(stray, instance, how): &(&Stray, &Instance, Resemblance)| {
        let rivals = all
            .iter()
            .filter(|it| it.0.finding == stray.finding || it.1.address == instance.address);
        rivals.filter(|it| it.2 >= *how).count() == 1
    };
    all.iter().copied().filter(is_best).collect()
}

/// The finding that says that the plan creates this instance. One is added if there is none.
fn finding_for<'a>(out: &'a mut Explanation, instance: &Instance) -> &'a mut Finding {
    let is_it = |it: &Finding| {
        it.object.as_ref() == Some(&instance.address)
            && (it.cause == Cause::Unmanaged || is_about_gone_object(it, instance))
    };
    let index = out.findings.iter().position(is_it).unwrap_or_else(|| {
        let summary = "The plan creates it, but the object exists already.";
        out.findings.push(Finding::new(Cause::Unmanaged, summary).about(instance));
        out.findings.len() - 1
    });
    &mut out.findings[index]
}

/// An import does nothing for an address that the state holds, even if its object is gone, so that entry must go first.
async fn import_into(
    prover: &mut Prover<'_>,
    finding: &mut Finding,
    instance: &Instance,
    key: &ImportKey,
) {
    let (context, address) = (prover.context, &instance.address.instance);
    let (Some(inputs), Some(text)) = (&context.refreshed.inputs, block(address, None, key)) else {
        return;
    };
    let patch = Patch::default().add_to(inputs, "imports.tf", &text);
    let forgotten = Vec::from_iter(is_gone(instance).then(|| instance.stored_address().clone()));
    let removal =
        (forgotten.first()).map(|it| format!("{} state rm {}", context.tool(), shell_word(it)));
    let experiment = Experiment { patch: patch.clone(), forgotten, ..Experiment::default() };
    let goal = Goal::Imports(instance.address.clone());
    let proposal = Proposal { caption: String::new(), experiment, goal, otherwise: None };
    finding.confirm = CONFIRM.into();
    let outcome = match prover.judge(&proposal).await {
        Ok(outcome) => outcome,
        Err(objection) => {
            let trial = prover.run(&proposal.experiment).await;
            let imported = trial.as_ref().and_then(|it| it.instance(&instance.address));
            let change = imported.and_then(|it| it.change.as_ref());
            let forcing = change.map_or(&[][..], |it| &it.replace_paths);
            if let (Some(imported), [path]) = (imported, forcing) {
                finding.evidence.push(version("live", &imported.prior, imported, path));
            }
            finding.snippet = None;
            finding.fix = match objection {
                Objection::Destroys(_) if !forcing.is_empty() => format!(
                    "Make the configured {} equal the object's, and then ask this again for the steps that import it. As it is, the import would be followed by a replacement.",
                    first_few(forcing)
                ),
                _ => format!(
                    "It can't be imported as it is: the plan would {}.",
                    harm(&objection).unwrap_or("not import it".into())
                ),
            };
            return;
        }
    };
    finding.fix = match removal {
        Some(_) => format!(
            "Don't create it again: import the new object as {address}. First drop the old one from the state, which destroys nothing:"
        ),
        None => format!("Import it as {address}:"),
    };
    if takes_blocks(context) {
        let caption =
            if removal.is_some() { "After that command, import it." } else { "Import it." };
        finding.snippet = removal.or(Some(text));
        finding.patch = patch.to_patchset(inputs).map(|patch| Offer {
            caption: caption.into(),
            patch,
            outcome,
        });
    } else {
        let commands: Vec<_> =
            removal.into_iter().chain(snippet(context, address, None, key)).collect();
        finding.snippet = Some(commands.join("\n"));
        let tried =
            outcome.map(|it| Evidence::Text(format!("Tried: with the import, the plan is {it}.")));
        finding.evidence.extend(tried);
    }
}

/// An `import` block, or the command for a tool that has none. `provider` is for an address that has no block yet.
pub fn snippet(
    context: &Context<'_>,
    to: &InstanceAddress,
    provider: Option<&ProviderAddress>,
    key: &ImportKey,
) -> Option<String> {
    if takes_blocks(context) {
        let provider = provider.and_then(|it| provider_name(context, it));
        return block(to, provider.as_deref(), key);
    }
    let ImportKey::Id(id) = key else { return None };
    Some(format!("{} import {} {}", context.tool(), shell_word(to), shell_word(id)))
}

fn block(to: impl Display, provider: Option<&str>, key: &ImportKey) -> Option<String> {
    let key = match key {
        ImportKey::Id(id) => ("id", Quoted(id).to_string()),
        ImportKey::Identity(identity) => {
            let fields = identity.fields()?.cloned().filter(|(_, it)| !it.is_null());
            ("identity", literal(&Value::object(fields))?)
        }
    };
    let mut arguments = vec![("to", to.to_string()), key];
    arguments.extend(provider.map(|it| ("provider", it.into())));
    let width = arguments.iter().map(|it| it.0.len()).max()?;
    let lines = arguments.iter().map(|(name, value)| format!("  {name:width$} = {value}\n"));
    Some(format!("import {{\n{}}}", lines.collect::<String>()))
}

/// `aws.west`, if the provider is an aliased one of the root module.
fn provider_name(context: &Context<'_>, provider: &ProviderAddress) -> Option<String> {
    let mut required = context.refreshed.inputs.as_ref()?.config.module.providers.iter();
    let (local, _) = required.find(|(_, it)| it.source == provider.source)?;
    let alias = provider.alias.as_ref()?;
    provider.module.is_root().then(|| format!("{local}.{alias}{}", provider.key))
}

fn takes_blocks(context: &Context<'_>) -> bool {
    !context.is_before("1.5.0")
}

fn takes_identity(context: &Context<'_>) -> bool {
    let flavor = context.refreshed.inputs.as_ref().map(|it| it.host.flavor);
    flavor != Some(Flavor::OpenTofu) && !context.is_before("1.12.0")
}

fn identity_of(listed: &Listed) -> ImportKey {
    ImportKey::Identity(listed.identity.clone())
}

/// Reads a listed object, and finds a key that the user's tool takes and that the provider is seen to import it by.
async fn identify(
    context: &Context<'_>,
    provider: &ProviderAddress,
    type_name: &Name,
    listed: &Listed,
) -> Option<(ImportKey, Value)> {
    let by_identity = read(context, provider, type_name, &identity_of(listed)).await;
    if takes_identity(context) && by_identity.is_some() {
        return Some((identity_of(listed), by_identity?));
    }
    let holders = by_identity.iter().chain([&listed.identity]);
    let ids = holders.filter_map(|it| it.get("id")).filter(|it| it.marks().is_empty());
    let mut ids: Vec<&str> = ids.filter_map(Value::as_str).collect();
    ids.push(&listed.display_name);
    ids.dedup();
    for id in ids {
        let key = ImportKey::Id(id.into());
        let live = read(context, provider, type_name, &key).await;
        // A display name may be another object's id.
        let is_same =
            |it: &Value| by_identity.as_ref().is_none_or(|own| own.get("id") == it.get("id"));
        if let Some(live) = live.filter(is_same) {
            return Some((key, live));
        }
    }
    None
}

async fn read(
    context: &Context<'_>,
    provider: &ProviderAddress,
    type_name: &Name,
    key: &ImportKey,
) -> Option<Value> {
    let schemas = context.providers?.schemas(&provider.source).await.ok()?;
    let schema = schemas.resource(ResourceMode::Managed, type_name)?;
    Probe::new(context, provider, type_name, None).ok()?.import(key.clone(), &schema).await.ok()?
}

fn is_managed(context: &Context<'_>, type_name: &Name, live: &Value) -> bool {
    context.refreshed.instances.iter().any(|it| {
        let id = it.prior.as_ref().and_then(|it| it.get("id"));
        it.is_managed()
            && it.address.instance.resource.type_name == *type_name
            && id.zip(live.get("id")).is_some_and(|(a, b)| a.surely_equals(b))
    })
}
