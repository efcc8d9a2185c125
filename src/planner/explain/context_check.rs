//! Rules out the wrong workspace, account or region before anything is said about single objects.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use super::attributes::{attribute, is_unset, shell_word};
use super::probe::Probe;
use super::{Cause, Context, Explanation, Finding};
use crate::base::address::{
    InstanceKey, ModuleAddress, ProviderAddress, Resource, ResourceAddress, ResourceMode,
};
use crate::base::text::{first_few, plural};
use crate::base::value::{Path, Value};
use crate::planner::graph::{NodeId, NodeKind};
use crate::planner::plan::{Action, CloudLocation, Instance, Outcome, Plan};
use crate::provider::Operation;

/// Fewer objects than this may well have been deleted one by one.
const FEWEST_AT_ONCE: usize = 3;
/// The data sources that tell where a provider looks, by the provider's name. None takes an argument.
const SELF_DESCRIPTIONS: [(&str, &str); 4] = [
    ("aws", "aws_caller_identity"),
    ("aws", "aws_region"),
    ("azurerm", "azurerm_client_config"),
    ("google", "google_client_config"),
];
/// With one of these set, the user has told the provider not to ask who it is.
const DONT_ASK: [&str; 2] = ["skip_requesting_account_id", "skip_credentials_validation"];
/// The location is not worth holding up the answer for.
const PATIENCE: Duration = Duration::from_secs(10);

/// It must run after the checks that add findings, since it takes out those that the context explains.
pub async fn check(context: &Context<'_>, out: &mut Explanation) {
    if let Some(finding) = empty_workspace(context) {
        out.findings.push(finding);
        out.checked.clear();
    }
    out.locations = context.refreshed.provider_locations();
    for (provider, location) in &mut out.locations {
        *location = locate(context, provider, location.clone()).await;
    }
    for (provider, location) in out.locations.clone() {
        let read: Vec<&Instance> = (context.refreshed.instances.iter())
            .filter(|it| it.provider == provider && was_looked_for(context.refreshed, it))
            .collect();
        let lost: Vec<&Instance> = read.iter().copied().filter(|it| is_lost(it)).collect();
        if lost.len() * 2 <= read.len() {
            out.findings.extend(other_region(context, &provider, &read, &location));
            continue;
        }
        let lost = Lost { context, provider: &provider, objects: lost, read: read.len() };
        let (finding, is_elsewhere) = match lost.elsewhere(&location) {
            Some(finding) => (finding, true),
            None if lost.gone().count() >= FEWEST_AT_ONCE => (lost.at_once(&location), false),
            None => continue,
        };
        // If they may really be gone, a question about one of them still deserves its own answer.
        if is_elsewhere || context.query.focus.is_none() {
            lost.drop_consequences(&mut out.findings);
        }
        if is_elsewhere {
            // The errors are still printed with the plan's diagnostics.
            out.findings.retain(|it| !is_providers_error(context, it, &provider));
        }
        out.findings.push(finding);
        // What was ruled out in the wrong place is not ruled out.
        out.checked.clear();
    }
}

/// Whether the finding is about an error that this provider gave for an object or a data source.
fn is_providers_error(
    context: &Context<'_>,
    finding: &Finding,
    provider: &ProviderAddress,
) -> bool {
    let instance = finding.object.as_ref().and_then(|it| context.asked.instance(it));
    let mut errors = context
        .asked
        .diagnostics
        .iter()
        .filter(|it| it.is_error() && it.address == finding.address);
    finding.cause == Cause::Error
        && instance.is_some_and(|it| it.provider == *provider)
        && errors.all(|it| it.is_from_provider)
}

/// Whether the provider didn't find the object, or replaces it in the region that it is now configured with.
pub fn is_lost(instance: &Instance) -> bool {
    instance.drift() == Some(Action::Delete) || changes_region(instance)
}

fn changes_region(instance: &Instance) -> bool {
    let region = Path::attribute("region");
    instance.change.as_ref().is_some_and(|it| it.replace_paths.contains(&region))
        && is_unset(instance, &region)
}

/// Whether it was read with the provider configuration that the state names. A switch to another is a cause of its own.
fn was_looked_for(plan: &Plan, instance: &Instance) -> bool {
    let stored_at = instance.moved_from.as_ref().unwrap_or(&instance.address.instance).current();
    let stored = plan.inputs.as_ref().and_then(|it| it.state.objects.get(&stored_at));
    instance.is_managed()
        && instance.outcome == Outcome::Done
        && instance.flags.is_some_and(|it| !it.skip_refresh)
        && stored.is_some_and(|it| it.provider == instance.provider)
}

fn empty_workspace(context: &Context<'_>) -> Option<Finding> {
    let (plan, run) = (context.refreshed, &context.asked.context);
    let note = run.empty_workspace_note()?;
    let likeliest = &run.backend.as_ref()?.other_workspaces.first()?.name;
    let creates = plan.instances.iter().filter(|it| it.action() == Action::Create).count();
    let finding = Finding::new(Cause::Context, format!("This may be the wrong workspace. {note}"))
        .suspected()
        .with_text(format!(
            "With an empty state the plan creates {}, whether or not they exist, and nothing can show as drift.",
            plural(creates, "object")
        ))
        .with_fix(
            "Unless this workspace is new, select the right one. TF_WORKSPACE, if it is set, wins over this:",
            "The opening line names that workspace, with a serial.",
        );
    Some(finding.with_snippet(format!(
        "{} workspace select {}",
        context.tool(),
        shell_word(likeliest)
    )))
}

/// An object with a `region` of its own is still found after its provider's region has changed. But data sources are
/// read in the new region, and whatever is created goes there.
fn other_region(
    context: &Context<'_>,
    provider: &ProviderAddress,
    read: &[&Instance],
    here: &CloudLocation,
) -> Option<Finding> {
    let region = Path::attribute("region");
    let stored_region =
        |it: &Instance| Some(it.previous.as_ref()?.at(&region)?.as_str()?.to_owned());
    let is_optional = |it: &Instance| attribute(it, &region).is_some_and(|it| it.optional);
    let inheriting: Vec<&Instance> =
        read.iter().copied().filter(|it| is_optional(it) && is_unset(it, &region)).collect();
    let (stored, used) =
        (commonest(inheriting.iter().filter_map(|it| stored_region(it)))?, here.region.as_ref()?);
    if stored == *used {
        return None;
    }
    let lost = Lost { context, provider, objects: inheriting, read: read.len() };
    let effect = format!(
        "They are still read in {stored}, but data sources look in {used}, and an apply would put anything new there."
    );
    Some(lost.wrong("region", &stored, used, effect))
}

/// Asks the provider for what the plan doesn't show.
async fn locate(
    context: &Context<'_>,
    provider: &ProviderAddress,
    mut known: CloudLocation,
) -> CloudLocation {
    let Some(scopes) = &context.refreshed.scopes else { return known };
    let settings = scopes.provider(provider).and_then(|it| it.settings());
    let is_set = |name: &&str| settings.and_then(|it| it.get(name)?.as_bool()) == Some(true);
    for (_, type_name) in SELF_DESCRIPTIONS.iter().filter(|it| *it.0 == *provider.source.name) {
        let schema = scopes
            .catalog()
            .get(&provider.source)
            .and_then(|it| it.resource(ResourceMode::Data, type_name));
        let Some(schema) = schema else { continue };
        let is_wanted = match *type_name {
            "aws_region" => known.region.is_none(),
            _ => known.account.is_none() && !DONT_ASK.iter().any(is_set),
        };
        let resource = Resource {
            mode: ResourceMode::Data,
            type_name: (*type_name).into(),
            name: "context".into(),
        };
        let probe = Probe::new(context, provider, &resource.type_name, None);
        let (true, Ok(probe)) = (is_wanted, probe) else { continue };
        let address =
            ResourceAddress { module: ModuleAddress::root(), resource }.instance(InstanceKey::None);
        let asking = probe.call(Operation::ReadData {
            address,
            config: schema.block.empty_value(),
            meta: None,
        });
        if let Ok(Ok(response)) = tokio::time::timeout(PATIENCE, asking).await
            && let Some(object) = response.objects.first()
        {
            known = known.or(CloudLocation::named_in(&object.value));
        }
    }
    known
}

/// Most of the objects that one provider configuration read.
struct Lost<'a> {
    context: &'a Context<'a>,
    provider: &'a ProviderAddress,
    objects: Vec<&'a Instance>,
    read: usize,
}

impl Lost<'_> {
    fn gone(&self) -> impl Iterator<Item = &&Instance> {
        self.objects.iter().filter(|it| it.prior.is_none())
    }

    /// The finding, if the state has them in another account or region than the provider looks in.
    fn elsewhere(&self, here: &CloudLocation) -> Option<Finding> {
        let accounts =
            self.gone().filter_map(|it| CloudLocation::of_object(it.previous.as_ref()?).account);
        // An object with a `region` of its own is read there, so the provider's region can't make it go missing.
        let regions = self.objects.iter().filter_map(|it| {
            let stored = it.previous.as_ref()?;
            let has_own = stored.get("region").and_then(Value::as_str).is_some();
            (changes_region(it) || !has_own).then(|| CloudLocation::of_object(stored).region)?
        });
        let both = [
            ("account", commonest(accounts), &here.account),
            ("region", commonest(regions), &here.region),
        ];
        let (what, stored, used) = both.into_iter().find_map(|(what, stored, used)| {
            let (stored, used) = (stored?, used.as_ref()?);
            (stored != *used).then_some((what, stored, used))
        })?;
        let effect = match self.gone().count() == self.objects.len() {
            true => format!(
                "An apply would create them again in {used}, and leave those in {stored} unmanaged."
            ),
            false => format!("An apply would destroy them in {stored}, and create them in {used}."),
        };
        Some(self.wrong(what, &stored, used, effect))
    }

    /// `what` is `account` or `region`.
    fn wrong(&self, what: &str, stored: &str, used: &str, effect: String) -> Finding {
        let summary = format!(
            "This looks like the wrong {what}: the state's objects are in {stored}, and {} uses {used}.",
            self.provider_name()
        );
        let source = match what {
            "account" => {
                "the credentials (AWS_PROFILE, a role, or their like) or the provider block"
            }
            _ => "the region in the provider block, the environment (AWS_REGION) or the profile",
        };
        self.finding(summary).with_text(effect).with_fix(
            format!("Unless you mean to move, don't apply, not even with -refresh-only. Correct {source}."),
            format!("The opening lines say {stored}."),
        )
    }

    fn at_once(&self, here: &CloudLocation) -> Finding {
        let summary = format!(
            "{} of the {} of {} are gone at once. It may be looking in the wrong place.",
            self.gone().count(),
            plural(self.read, "object"),
            self.provider_name()
        );
        let stored = commonest(
            self.gone().filter_map(|it| CloudLocation::of_object(it.previous.as_ref()?).account),
        );
        let same_account = match &here.account {
            Some(account) if stored.as_ref() == Some(account) => {
                format!("The account, {account}, is the one in the state. That leaves another endpoint, an old copy of the state, or a real deletion.")
            }
            _ => "The cause may be another account, region, endpoint or machine, an old copy of the state, or a real deletion.".into(),
        };
        self.finding(summary).suspected().with_text(same_account).with_fix(
            "Look for one of them yourself before you apply. If they exist, an apply would make each a second time. If they don't, it creates them again, empty.",
            "`planscope why` no longer says that they are gone.",
        )
    }

    fn finding(&self, summary: String) -> Finding {
        let graph = &self.context.refreshed.trace.graph;
        let block = NodeKind::provider(self.provider);
        let node = graph.order().iter().map(|id| graph.node(*id)).find(|it| it.key.kind == block);
        let addresses = first_few(self.objects.iter().map(|it| &it.address));
        Finding::new(Cause::Context, summary).at(node.and_then(|it| it.span.as_ref())).with_text(
            format!(
                "It concerns {} of {}: {addresses}.",
                self.objects.len(),
                plural(self.read, "object")
            ),
        )
    }

    fn provider_name(&self) -> String {
        format!("{}{}", self.provider.module.prefix(), NodeKind::provider(self.provider))
    }

    /// Takes out the findings about these objects, and about the unknown values that they pass on.
    fn drop_consequences(&self, findings: &mut Vec<Finding>) {
        let graph = &self.context.refreshed.trace.graph;
        let objects: HashSet<_> = self.objects.iter().map(|it| &it.address).collect();
        let blocks: HashSet<_> = objects.iter().map(|it| it.instance.path()).collect();
        let block_of = |id: &NodeId| graph.node(*id).key.resource();
        let starts =
            graph.order().iter().filter(|id| block_of(id).is_some_and(|it| blocks.contains(&it)));
        let downstream: HashSet<_> =
            graph.with_descendants(starts.copied()).iter().filter_map(block_of).collect();
        findings.retain(|finding| {
            let Some(object) = &finding.object else { return true };
            match finding.cause {
                cause if cause.is_always_shown() => true,
                Cause::UnknownValue
                | Cause::DeferredRead
                | Cause::ForcesReplacement
                | Cause::ReplaceTriggered => !downstream.contains(&object.instance.path()),
                _ => !objects.contains(object),
            }
        });
    }
}

/// The text that more than half of them are.
fn commonest(texts: impl Iterator<Item = String>) -> Option<String> {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    texts.for_each(|it| *counts.entry(it).or_default() += 1);
    let total: usize = counts.values().sum();
    counts.into_iter().find(|(_, count)| count * 2 > total).map(|(text, _)| text)
}
