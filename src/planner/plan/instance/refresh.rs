//! From the stored object to the previous run's and the prior one: upgrade, then read.

use std::sync::Arc;

use futures::StreamExt;

use super::{Asker, Run, Site};
use crate::base::address::InstanceKey;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::Flavor;
use crate::base::schema::Block;
use crate::base::value::{Value, json};
use crate::planner::graph::{Edge, NodeId};
use crate::planner::plan::conditions::Stopped;
use crate::planner::plan::imports::Imports;
use crate::planner::plan::stored::Entry;
use crate::planner::plan::walk::{Stage, Walk};
use crate::planner::plan::{Call, Flags, Pass};
use crate::provider::{Object, Query};

/// Values in it have their marks.
pub struct Refreshed {
    previous: Option<Value>,
    prior: Result<Option<Object>, Stopped>,
    calls: Vec<Call>,
    diagnostics: Diagnostics,
}

impl Run<'_> {
    /// `None` if the object is not stored, or is gone.
    pub(super) async fn refresh(&mut self, flags: Flags) -> Result<Option<Object>, Stopped> {
        let Some(entry) = self.subject.entry else { return Ok(None) };
        let asker = Asker::new(self.site, self.asker.handle, self.asker.schema, &entry.address);
        let refreshed =
            entry.refreshed.get_or_init(|| refresh(self.site, asker, entry, flags)).await;
        let earlier = self.site.walk.earlier.get(&entry.address);
        if earlier.is_none_or(|it| it.flags.is_none()) {
            self.asker.calls.extend(refreshed.calls.iter().cloned());
            self.asker.diagnostics.extend(refreshed.diagnostics.iter().cloned());
        }
        self.instance.previous.clone_from(&refreshed.previous);
        // An object that could not be read is not known to be gone.
        self.instance.prior.clone_from(&refreshed.previous);
        let prior = refreshed.prior.clone()?;
        self.instance.prior = prior.as_ref().map(|it| it.value.clone());
        self.instance.marks_drifted = self.asker.job.inputs.host.flavor == Flavor::OpenTofu
            && !flags.skip_refresh
            && prior.as_ref().is_some_and(|it| entry.lacks_marks_of(&it.value));
        self.instance.prior_identity = prior.as_ref().and_then(|it| it.identity.clone());
        Ok(prior)
    }
}

/// Reads a provider's objects as soon as it is configured. A read needs nothing from any other object, so it
/// need not wait for the walk to come to it.
pub async fn read_ahead(walk: Arc<Walk>, provider: NodeId) {
    let job = &walk.job;
    let (graph, flags) = (&job.blueprint.graph, walk.flags());
    let mut managed: Vec<NodeId> = (graph.dependents(provider))
        .filter(|(id, edge)| *edge == Edge::Provider && graph.node(*id).key.is_managed())
        .map(|(id, _)| id)
        .filter(|id| !walk.invalid.contains(id))
        .collect();
    managed.sort();
    let mut objects = Vec::new();
    for id in managed {
        let entries = graph.node(id).key.resource().map_or(&[][..], |path| job.stored.of(&path));
        let taken = entries.iter().filter(|it| walk.selection.takes(id, &it.address));
        objects.extend(taken.map(|entry| (id, entry)));
    }
    let work = (0..objects.len()).map(|index| {
        let ((id, entry), walk) = (objects[index], &*walk);
        async move {
            let part = walk.job.blueprint.part(id);
            let site =
                Site { walk, id, part, block: None, awaited: Vec::new(), imports: Imports::new() };
            if let (Some(handle), Some(schema)) = (site.handle(&InstanceKey::None), &part.schema) {
                let asker = Asker::new(&site, handle, schema, &entry.address);
                entry.refreshed.get_or_init(|| refresh(&site, asker, entry, flags)).await;
            }
        }
    });
    futures::stream::iter(work).buffer_unordered(job.options.parallelism.get()).count().await;
}

async fn refresh(site: &Site<'_>, mut asker: Asker<'_>, entry: &Entry, flags: Flags) -> Refreshed {
    let (job, marks) = (asker.job, entry.marks());
    let block = &asker.schema.block;
    let marked = |value: &Value| block.mark_sensitive(&value.with_path_marks(&marks));
    let is_forgotten = job.removals.get(&site.id).is_some_and(|it| it.forgets)
        && job.inputs.host.flavor == Flavor::Terraform;
    let skipped = match () {
        () if flags.skip_refresh => Some("skip_refresh"),
        () if is_forgotten && !flags.skip_plan_changes => Some("to be forgotten"),
        () if site.walk.stage == Stage::Run(Pass::Destroy) => Some("not targeted by the refresh"),
        () => None,
    };
    let upgraded = upgrade(&mut asker, entry).await;
    let previous = upgraded.as_ref().ok().map(|it| marked(&it.value)).filter(|it| !it.is_null());
    let prior = match (upgraded, skipped) {
        (Ok(object), None) if !object.value.is_null() => asker.read(object).await,
        (upgraded, why) => {
            why.into_iter().for_each(|why| asker.skip("ReadResource", why));
            upgraded.map(|it| Some(it).filter(|it| !it.value.is_null()))
        }
    };
    let prior = prior.map(|prior| {
        prior.map(|object| {
            let value = marked(&object.value);
            // Most objects have not drifted, and then one copy serves as both.
            let value = previous.clone().filter(|it| *it == value).unwrap_or(value);
            Object { value, ..object }
        })
    });
    Refreshed { previous, prior, calls: asker.calls, diagnostics: asker.diagnostics }
}

async fn upgrade(asker: &mut Asker<'_>, entry: &Entry) -> Result<Object, Stopped> {
    let (stored, schema) = (&entry.object, asker.schema);
    let (version, raw) = (stored.schema_version, stored.attributes.clone());
    let type_name = &entry.address.instance.resource.type_name;
    let from_type = entry.moved_from.as_ref().map(|it| it.resource.type_name.clone());
    if let Some(from_type) = from_type.filter(|it| it != type_name) {
        let (from_provider, private) = (stored.provider.source.clone(), stored.private.clone());
        let identity = stored.identity.clone();
        return asker
            .object(Query::Move { from_provider, from_type, version, raw, private, identity })
            .await;
    }
    if version > schema.version {
        let detail = format!(
            "It is stored with schema version {version}, and this provider knows only {}.",
            schema.version
        );
        let error =
            Diagnostic::error("Resource instance managed by newer provider version", detail);
        return Err(asker.stop(error.hint("Upgrade the provider with `init -upgrade`.")));
    }
    let value = asker.object(Query::Upgrade { version, raw }).await?.value;
    let identity = match (stored.identity.clone(), &schema.identity) {
        (Some((version, json)), Some(current)) if version != current.version => {
            Some(asker.object(Query::UpgradeIdentity { version, json }).await?.value)
        }
        (Some((_, text)), Some(current)) => {
            let parsed = serde_json::from_str(&text).ok();
            parsed.and_then(|parsed| json::decode(&parsed, current.block.ty()).ok())
        }
        _ => None,
    };
    Ok(Object { value, private: stored.private.clone(), identity })
}

impl Asker<'_> {
    /// `None` if the object is gone.
    pub async fn read(&mut self, current: Object) -> Result<Option<Object>, Stopped> {
        let object = self.object(Query::Read { current, meta: self.meta.clone() }).await?;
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
