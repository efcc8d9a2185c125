//! Refreshes a stored object: upgrading it gives the previous run's state, and reading it gives the prior state.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{InstanceContext, ProviderClient, ResourceContext};
use crate::base::address::{Name, ObjectAddress, ProviderSource};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::Flavor;
use crate::base::schema::Block;
use crate::base::value::{Value, json};
use crate::planner::graph::NodeId;
use crate::planner::plan::conditions::Stopped;
use crate::planner::plan::context::PlanContext;
use crate::planner::plan::policy::Reads;
use crate::planner::plan::read_tally::FinishedRead;
use crate::planner::plan::stored::StateEntry;
use crate::planner::plan::walk::Walk;
use crate::planner::plan::{Call, CallStatus};
use crate::provider::{Object, Operation};

/// The result of refreshing one stored object. Its values have their marks.
pub struct Refreshed {
    previous: Option<Value>,
    prior: Result<Option<Object>, Stopped>,
    read_was_skipped: bool,
    is_unread: bool,
    calls: Vec<Call>,
    diagnostics: Diagnostics,
}

impl InstanceContext<'_> {
    /// `None` if the object is not stored, or is gone.
    pub(super) async fn refresh(&mut self) -> Result<Option<Object>, Stopped> {
        let Some(entry) = self.object.entry else { return Ok(None) };
        let client = ProviderClient::new(
            self.resource,
            self.client.handle,
            self.client.schema,
            &entry.address,
        );
        // What a draft makes of an unread object is its own, so that the plan still reads the object.
        let is_own = self.client.context.is_draft && !entry.is_refreshed();
        let cell = if is_own { Arc::default() } else { entry.refreshed() };
        let refreshed = cell.get_or_init(|| refresh(self.resource, client, entry)).await;
        self.instance.is_unread = refreshed.is_unread;
        let earlier = self.resource.walk.earlier.get(&entry.address);
        if earlier.is_none_or(|it| it.flags.is_none()) {
            self.client.calls.extend(refreshed.calls.iter().cloned());
            self.client.diagnostics.extend(refreshed.diagnostics.iter().cloned());
        }
        if let Some(flags) = &mut self.instance.flags {
            flags.skip_refresh = refreshed.read_was_skipped;
        }
        self.instance.previous.clone_from(&refreshed.previous);
        // An object that could not be read is not known to be gone.
        self.instance.prior.clone_from(&refreshed.previous);
        let prior = refreshed.prior.clone()?;
        self.instance.prior = prior.as_ref().map(|it| it.value.clone());
        self.instance.marks_drifted = self.client.context.inputs.host.flavor == Flavor::OpenTofu
            && !self.resource.walk.policy.flags.skip_refresh
            && prior.as_ref().is_some_and(|it| entry.lacks_marks_of(&it.value));
        self.instance.prior_identity = prior.as_ref().and_then(|it| it.identity.clone());
        Ok(prior)
    }
}

/// How many stored objects the walk will read, if nothing fails.
pub fn count_reads(walk: &Walk) -> usize {
    let PlanContext { graph, stored, .. } = &*walk.context;
    let counts = stored.resources.iter().filter_map(|(path, entries)| {
        let id = graph.find_resource(path)?;
        let is_read = |it: &&StateEntry| {
            walk.targeting.takes(id, &it.address) && reason_to_skip(walk, id, it).is_none()
        };
        let is_planned = graph.node(id).key.is_managed() && !walk.invalid.contains(&id);
        is_planned.then(|| entries.iter().filter(is_read).count())
    });
    counts.sum()
}

/// Why the object is not read, if the policy, a `removed` block or the question says so.
fn reason_to_skip(walk: &Walk, id: NodeId, entry: &StateEntry) -> Option<&'static str> {
    let context = &walk.context;
    let is_forgotten = context.removals.get(&id).is_some_and(|it| it.forgets)
        && context.inputs.host.flavor == Flavor::Terraform;
    match walk.policy.reads {
        Reads::None(why) => Some(why),
        Reads::UnlessForgotten if is_forgotten => Some("to be forgotten"),
        _ if context
            .options
            .leaves_unread(&entry.address.instance, &entry.object.provider.source) =>
        {
            Some("the question doesn't need it")
        }
        Reads::UnlessForgotten | Reads::All => None,
    }
}

/// Upgrades the object, and reads it unless there is a reason not to. A draft leaves the read to its plan.
pub(super) async fn refresh(
    resource: &ResourceContext<'_>,
    mut client: ProviderClient<'_>,
    entry: &StateEntry,
) -> Refreshed {
    let (walk, context, marks) = (resource.walk, client.context, entry.marks());
    let deposed = &entry.address.deposed;
    client.stored_at = entry
        .moved_from
        .clone()
        .map(|instance| ObjectAddress { instance, deposed: deposed.clone() });
    let block = &client.schema.block;
    let marked = |value: &Value| block.mark_sensitive(&value.with_path_marks(&marks));
    let mut skipped = reason_to_skip(walk, resource.id, entry);
    // A destroy walk reads nothing itself, but the walk before it has.
    let is_unread = context.is_draft
        && (skipped.is_none() || walk.earlier.get(&entry.address).is_some_and(|it| it.is_unread));
    if is_unread {
        skipped = Some("not read yet");
    }
    client.permit = Some(context.permits.for_refresh(&entry.address).await);
    let provider = resource.node_config.provider.as_ref().map(|it| &it.address.source);
    let provider = provider.unwrap_or(&entry.object.provider.source);
    let upgraded = match type_to_convert(entry, provider, context.inputs.host.flavor) {
        Some(from_type) => convert(&mut client, entry, from_type, provider).await,
        None => upgrade(&mut client, entry).await,
    };
    let previous = upgraded.as_ref().ok().map(|it| marked(&it.value)).filter(|it| !it.is_null());
    let stored = upgraded.map(|it| Some(it).filter(|it| !it.value.is_null()));
    let mut prior = match skipped {
        None => counted_read(&mut client, stored).await,
        Some(why) => {
            client.skip("ReadResource", why);
            stored
        }
    };
    if is_unread
        && let (Ok(object), Some(previous), Some(drafting)) =
            (&mut prior, &previous, &context.drafting)
        && let Some(earlier) = drafting.earlier.reading(&entry.address, previous)
    {
        *object =
            object.take().zip(earlier.clone()).map(|(object, value)| Object { value, ..object });
    }
    let prior = prior.map(|prior| {
        prior.map(|object| {
            let value = marked(&object.value);
            // Most objects have not drifted, and then one copy serves as both.
            let value = previous.clone().filter(|it| *it == value).unwrap_or(value);
            Object { value, ..object }
        })
    });
    Refreshed {
        previous,
        prior,
        read_was_skipped: skipped.is_some(),
        is_unread,
        calls: client.calls,
        diagnostics: client.diagnostics,
    }
}

/// Reads the upgraded object, if there is one, and counts it as read in the plan's progress either way.
async fn counted_read(
    client: &mut ProviderClient<'_>,
    upgraded: Result<Option<Object>, Stopped>,
) -> Result<Option<Object>, Stopped> {
    let progress = &client.context.services.progress;
    let (upgrades, began) = (client.calls.len(), Instant::now());
    progress.start_read();
    let prior = match upgraded {
        Ok(Some(object)) => client.read(object).await,
        nothing => nothing,
    };
    let (upgrades, reads) = client.calls.split_at(upgrades);
    let is_new = |call: &Call| matches!(call.status, CallStatus::Made { cached: false, .. });
    let rank = progress.read_order().now().rank(client.address);
    progress.finish_read(FinishedRead {
        rank,
        upgrading: time_in(upgrades),
        // A remembered response says how long it took at first.
        reading: time_in(reads).min(began.elapsed()),
        reached_cloud: client.handle.reads_cloud() && reads.iter().any(is_new),
    });
    prior
}

fn time_in(calls: &[Call]) -> Duration {
    let times = calls.iter().map(|call| match call.status {
        CallStatus::Made { took, .. } => took,
        CallStatus::Skipped(_) => Duration::ZERO,
    });
    times.sum()
}

/// The object's old type, if a move has made it one that its new provider must convert.
///
/// Terraform also converts an object that moves to the same type of another provider (case
/// `err-moved-between-providers`), unless only its module moves (case `life-moved-with-provider-changed`). OpenTofu
/// doesn't (case `tofu-moved-between-providers`).
fn type_to_convert(entry: &StateEntry, provider: &ProviderSource, flavor: Flavor) -> Option<Name> {
    let from_type = &entry.moved_from.as_ref()?.resource.type_name;
    let changes_type = *from_type != entry.address.instance.resource.type_name;
    let changes_provider = entry.moved_by_itself && *provider != entry.object.provider.source;
    (changes_type || changes_provider && flavor == Flavor::Terraform).then(|| from_type.clone())
}

async fn convert(
    client: &mut ProviderClient<'_>,
    entry: &StateEntry,
    from_type: Name,
    provider: &ProviderSource,
) -> Result<Object, Stopped> {
    let (stored, schemas) = (&entry.object, client.context.catalog.get(provider));
    if schemas.is_some_and(|it| !it.capabilities().move_resource_state) {
        let detail = format!(
            "The provider {provider} can't take over a {from_type} of {}.",
            stored.provider.source
        );
        let error = Diagnostic::error("Unsupported `moved` across resource types", detail);
        return Err(client.stop(error.hint("Use a removed block and an import block instead.")));
    }
    let operation = Operation::Move {
        from_provider: stored.provider.source.clone(),
        from_type,
        version: stored.schema_version,
        raw: stored.attributes.clone(),
        private: stored.private.clone(),
        identity: stored.identity.clone(),
    };
    client.object(operation).await
}

async fn upgrade(client: &mut ProviderClient<'_>, entry: &StateEntry) -> Result<Object, Stopped> {
    let (stored, schema) = (&entry.object, client.schema);
    let (version, raw) = (stored.schema_version, stored.attributes.clone());
    if version > schema.version {
        let detail = format!(
            "It is stored with schema version {version}, and this provider knows only {}.",
            schema.version
        );
        let error =
            Diagnostic::error("Resource instance managed by newer provider version", detail);
        return Err(client.stop(error.hint("Upgrade the provider with `init -upgrade`.")));
    }
    let value = client.object(Operation::Upgrade { version, raw }).await?.value;
    let identity = match (stored.identity.clone(), &schema.identity) {
        (Some((version, json)), Some(current)) if version != current.version => {
            Some(client.object(Operation::UpgradeIdentity { version, json }).await?.value)
        }
        (Some((_, text)), Some(current)) => {
            let parsed = serde_json::from_str(&text).ok();
            parsed.and_then(|parsed| json::decode(&parsed, current.block.ty()).ok())
        }
        _ => None,
    };
    Ok(Object { value, private: stored.private.clone(), identity })
}

impl ProviderClient<'_> {
    /// `None` if the object is gone.
    pub async fn read(&mut self, current: Object) -> Result<Option<Object>, Stopped> {
        let object = self.object(Operation::Read { current, meta: self.meta.clone() }).await?;
        if !object.value.is_wholly_known() {
            return Err(self.blame("invalid object", "A read gave unknown values."));
        }
        let value = with_empty_blocks(&self.schema.block, &object.value);
        Ok((!value.is_null()).then(|| Object { value, ..object }))
    }
}

/// The legacy SDK gives null where a configuration would have no blocks.
fn with_empty_blocks(block: &Block, value: &Value) -> Value {
    if block.blocks.is_empty() {
        return value.clone();
    }
    value.map_children(|step, member| match step.name().and_then(|name| block.blocks.get(name)) {
        Some(nested) if member.is_null() => nested.empty_value(),
        Some(nested) => nested.map_objects(member, |it| with_empty_blocks(&nested.block, it)),
        None => member.clone(),
    })
}
