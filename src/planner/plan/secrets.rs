//! Follows secrets where Terraform's marks don't go, with marks that only hide a value from people.
//!
//! Before the walk, `feeds` goes back from each sensitive argument to the variables, locals and source text that feed
//! it. During the walk, `copies` marks what a provider returns of a secret, `same_path` marks an object's earlier
//! values, and evaluation carries the marks on. After it, `stored` covers the values that no expression led to, and
//! `messages` cuts secrets out of what providers printed. None of this changes the plan.

mod copies;
mod feeds;
mod messages;
mod object;
mod same_path;
mod stored;
mod texts;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

pub use feeds::{Feeds, sounds_secret};
pub(super) use object::{Sent, mask_object, mask_stored_outputs};
pub(super) use same_path::{Source, masked_like};
pub use stored::mask_saved_plan;

use self::feeds::Described;
use self::texts::{LONG, Texts};
use super::{Event, Inputs, Plan};
use crate::base::address::{ModuleAddress, ObjectAddress, ProviderAddress};
use crate::base::schema::Block;
use crate::base::value::{Marks, Value};
use crate::planner::graph::{Catalog, ConfigGraph, NodeKey, NodeKind};

/// What stands in for a secret.
pub const HIDDEN: &str = "(sensitive)";

/// What a finished plan knows of its secrets, besides the marks on its values.
#[derive(Default)]
pub struct Secrets {
    pub feeds: Arc<Feeds>,
    /// Every value with a secret in it.
    values: Vec<Value>,
    texts: OnceLock<Texts>,
}

impl Secrets {
    /// Where the text spells a secret. It is for text that no mark can follow, such as a data file.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        self.texts().find(text).map(|(range, _)| range).collect()
    }

    /// What a provider printed, without the plan's secrets. The plan's own diagnostics have been through this.
    pub fn redact(&self, printed: &str) -> String {
        messages::without(printed, self.find(printed))
    }

    /// Marks the copies of an object's own secrets, for one that was read outside the plan.
    pub fn mask_copies(object: &Value, block: &Block) -> Value {
        let object = block.mark_sensitive(object);
        let texts = Texts::of([&object], 0);
        let search = copies::Search::new(&texts, [&copies::arguments(&object, None, Some(block))]);
        search.returned(&object, None, Some(block))
    }

    fn texts(&self) -> &Texts {
        self.texts.get_or_init(|| Texts::of(&self.values, 0))
    }
}

/// The secrets that a plan's walks have met so far.
pub(super) struct Tracker {
    feeds: Arc<Feeds>,
    /// Each configuration with a secret, write-only arguments included. Validation has no object.
    sent: Mutex<HashMap<Option<ObjectAddress>, Vec<Value>>>,
    settings: Arc<Mutex<HashMap<ProviderAddress, Arc<Settings>>>>,
    has_any: AtomicBool,
    /// Set when the plan is done.
    masked_afterwards: OnceLock<ResourceValues>,
}

/// What expressions see of some resources, in each module instance.
type ResourceValues = HashMap<(ModuleAddress, NodeKind), Value>;

/// A provider's settings, with the secret ones marked.
pub(super) struct Settings {
    value: Value,
    /// Only the long ones: a short one would turn up by chance among all that the provider returns.
    texts: Texts,
}

impl Feeds {
    pub(super) fn in_graph(inputs: &Inputs, graph: &ConfigGraph, catalog: &Catalog) -> Self {
        Self::of(inputs, &|block| match block {
            Described::Resource(config, block) => {
                let id = graph.find(&config.path, NodeKind::Resource(block.resource.clone()))?;
                graph.node_config(id).schema.clone()
            }
            Described::Provider(config, block) => Some(
                catalog.get(&config.module.providers.get(&block.name.local)?.source)?.provider(),
            ),
        })
    }
}

impl Tracker {
    pub fn new(feeds: Arc<Feeds>) -> Self {
        let (sent, settings, masked_afterwards) = Default::default();
        let has_any = AtomicBool::new(!feeds.is_empty());
        Self { feeds, sent, settings, has_any, masked_afterwards }
    }

    /// A resource's value, if secrets were found in it only once the walk was over.
    pub fn masked_afterwards(&self, module: &ModuleAddress, kind: &NodeKind) -> Option<&Value> {
        self.masked_afterwards.get()?.get(&(module.clone(), kind.clone()))
    }

    /// A draft borrows the plan's providers, but sends them configurations of its own, which the plan must not see.
    pub fn for_draft(&self) -> Self {
        let (feeds, settings) = (self.feeds.clone(), self.settings.clone());
        let (sent, masked_afterwards) = Default::default();
        Self { feeds, sent, settings, has_any: self.has_any().into(), masked_afterwards }
    }

    /// Adds what only the plan has sent. A draft has the plan's diagnostics about that, which may quote it.
    pub fn adopt_sent(&self, plan: &Self) {
        let mut sent = self.sent.lock();
        for (object, configs) in plan.sent.lock().iter() {
            sent.entry(object.clone()).or_insert_with(|| configs.clone());
        }
    }

    /// Marks the parts of a node's value that feed a sensitive argument.
    pub fn mark(&self, node: &NodeKey, value: Value) -> Value {
        let value = self.feeds.mark(node, value);
        if !self.has_any() && value.holds_secret() {
            self.has_any.store(true, Ordering::Relaxed);
        }
        value
    }

    /// Whether the configuration, or any value so far, holds a secret.
    pub fn has_any(&self) -> bool {
        self.has_any.load(Ordering::Relaxed)
    }

    /// Notes a configuration that is about to go to a provider.
    pub fn send(&self, object: Option<&ObjectAddress>, config: &Value, block: &Block) {
        let config = with_secret_arguments(config, block);
        if config.holds_secret() {
            self.sent.lock().entry(object.cloned()).or_default().push(config);
        }
    }

    pub fn sent(&self, object: &ObjectAddress) -> Vec<Value> {
        self.sent.lock().get(&Some(object.clone())).cloned().unwrap_or_default()
    }

    /// Notes a provider's settings. Their names count too, since the AWS provider doesn't call its keys sensitive.
    pub fn configure(&self, provider: &ProviderAddress, settings: &Value, block: &Block) {
        let value = with_secret_arguments(settings, block).map_children(|step, setting| {
            let is_secret = step.name().is_some_and(|name| sounds_secret(name));
            setting.clone().marked(if is_secret { Marks::MASKED } else { Marks::NONE })
        });
        let texts = Texts::of([&value], LONG);
        self.settings.lock().insert(provider.clone(), Arc::new(Settings { value, texts }));
    }

    pub fn settings(&self, provider: &ProviderAddress) -> Option<Arc<Settings>> {
        self.settings.lock().get(provider).cloned()
    }
}

fn with_secret_arguments(config: &Value, block: &Block) -> Value {
    let mask = |value: &Value| value.clone().marked(Marks::MASKED);
    block.map_attributes(&config.without_private(), |it| it.sensitive || it.write_only, mask)
}

/// Does what has to wait for the whole plan, and leaves the plan its [`Secrets`].
pub(super) fn conclude(plan: &mut Plan) {
    let Some(context) = plan.scopes.as_ref().map(|it| it.context().clone()) else {
        let feeds = plan.inputs.as_ref().map(|it| Feeds::of(it, &|_| None));
        plan.secrets =
            Arc::new(Secrets { feeds: feeds.unwrap_or_default().into(), ..<_>::default() });
        return;
    };
    let tracker = &context.secrets;
    let masked = stored::mask(plan, &context.stored);
    tracker.masked_afterwards.get_or_init(|| masked);

    let objects = plan.instances.iter().flat_map(|it| [&it.previous, &it.prior, &it.planned]);
    let named = plan.trace.steps.iter().filter_map(|step| match &step.event {
        Event::Value(value) => Some(value),
        _ => None,
    });
    let all = objects.flatten().chain(named).chain(context.inputs.state.outputs.values());
    let mut values: Vec<Value> = all.filter(|it| it.holds_secret()).cloned().collect();
    // Every instance of a module may hold the same table.
    values.dedup_by(|a, b| a.is_clone_of(b));
    values.extend(tracker.sent.lock().values().flatten().cloned());
    values.extend(tracker.settings.lock().values().map(|it| it.value.clone()));
    let secrets = Secrets { feeds: tracker.feeds.clone(), values, texts: OnceLock::new() };
    messages::redact(plan, &secrets, tracker);
    plan.secrets = Arc::new(secrets);
}
