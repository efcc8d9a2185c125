//! A provider in this process.

mod groups;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use planscope::base::address::{InstanceAddress, ProviderSource, ResourceMode};
use planscope::base::diagnostic::{Diagnostic, Diagnostics};
use planscope::base::schema::{Attribute, Block, NestedBlock, Nesting, Schema, Schemas};
use planscope::base::value::{Fields, Path, Type, Value, convert, json};
use planscope::provider::{
    ImportKey, Launcher, Listed, Operation, Provider, Providers, RemoteStates, Request, Response,
    SchemaTable,
};
use planscope::state::{RawState, State};
use serde_json::Value as Json;
use tokio::sync::{Barrier, watch};

/// `test_thing` has the strings `id` (computed), `value`, `zone` (forces replacement), `secret` (sensitive),
/// `token` (write-only) and `size` (optional and computed), the map `tags`, and a set of `rule` blocks with `port`
/// and a computed `arn`. `data.test_lookup` gives its `key` back as `result`. The value "refused" fails a plan or lookup,
/// and "quoted" fails a plan with a message that quotes the arguments. The provider has `region` and `login` (sensitive).
/// With the region "unreachable", configuring the provider never ends. [`groups::schemas`] has the other types.
#[derive(Default)]
pub struct Fake {
    drift: Mutex<BTreeMap<String, Json>>,
    /// Whether the objects that have drifted are the only ones there are.
    pub has_no_others: AtomicBool,
    /// Attributes that every upgrade sets.
    pub upgrade: Mutex<Json>,
    /// What every `terraform_remote_state` finds: the outputs of a state file.
    pub remote_outputs: Mutex<Json>,
    calls: Mutex<Vec<String>>,
    group: OnceLock<Barrier>,
    /// While reads are held, the ids of the objects that are answered all the same.
    answered: watch::Sender<Option<BTreeSet<String>>>,
    reading: AtomicUsize,
    most_reading: AtomicUsize,
}

impl Fake {
    pub fn drift(&self, id: &str, attributes: Json) {
        self.drift.lock().insert(id.into(), attributes);
    }

    /// How many calls so far start with this text: `ReadResource`, `ReadResource ID`.
    pub fn count(&self, call: &str) -> usize {
        self.calls.lock().iter().filter(|it| it.starts_with(call)).count()
    }

    /// Every call so far, oldest first.
    pub fn calls(&self) -> Vec<String> {
        self.calls.lock().clone()
    }

    /// Each read waits until this many are under way.
    pub fn answer_reads_in_groups(&self, size: usize) {
        self.group.set(Barrier::new(size)).unwrap();
    }

    /// From now on, the read of an object waits until it is answered.
    pub fn hold_reads(&self) {
        self.answered.send_replace(Some(BTreeSet::new()));
    }

    pub fn answer_read(&self, id: &str) {
        self.answered.send_modify(|ids| ids.iter_mut().for_each(|it| _ = it.insert(id.into())));
    }

    pub fn answer_all_reads(&self) {
        self.answered.send_replace(None);
    }

    pub fn most_reads_at_once(&self) -> usize {
        self.most_reading.load(Ordering::SeqCst)
    }

    async fn wait_for_group(&self) {
        let Some(group) = self.group.get() else { return };
        let now = self.reading.fetch_add(1, Ordering::SeqCst) + 1;
        self.most_reading.fetch_max(now, Ordering::SeqCst);
        tokio::time::timeout(Duration::from_secs(60), group.wait()).await.expect("reads overlap");
        self.reading.fetch_sub(1, Ordering::SeqCst);
    }

    fn read(&self, current: &Value) -> Value {
        match self.drift.lock().get(id_of(current)) {
            Some(Json::Null) => Value::null(current.ty()),
            Some(changes) => changed(current, changes),
            None if self.has_no_others.load(Ordering::Relaxed) => Value::null(current.ty()),
            None => current.clone(),
        }
    }
}

pub fn providers(fake: &Arc<Fake>) -> Arc<Providers> {
    let installed = Arc::new(Installed(fake.clone()));
    Providers::new(installed.clone(), installed)
}

fn optional() -> Attribute {
    Attribute { optional: true, ..Attribute::of(Type::String) }
}

fn computed() -> Attribute {
    Attribute { computed: true, ..Attribute::of(Type::String) }
}

fn flat<const N: usize>(attributes: [(&str, Attribute); N]) -> Block {
    Block::new(attributes.into_iter().collect(), Fields::default())
}

fn thing() -> Block {
    let attributes = [
        ("id", computed()),
        ("value", optional()),
        ("zone", optional()),
        ("secret", Attribute { sensitive: true, ..optional() }),
        ("token", Attribute { write_only: true, ..optional() }),
        ("size", Attribute { computed: true, ..optional() }),
        ("tags", Attribute { ty: Type::map(Type::String), ..optional() }),
    ];
    let block = flat([("port", optional()), ("arn", computed())]);
    let rule = NestedBlock { nesting: Nesting::Set, block, min_items: 0, max_items: 0 };
    Block::new(attributes.into_iter().collect(), [("rule", rule)].into_iter().collect())
}

fn id_of(object: &Value) -> &str {
    object.get("id").and_then(Value::as_str).unwrap_or_default()
}

fn changed(object: &Value, changes: &Json) -> Value {
    object.map_children(|step, old| match changes.get(&**step.name().unwrap()) {
        Some(new) => convert(&json::decode_plain(new).unwrap(), &old.ty()).unwrap(),
        None => old.clone(),
    })
}

fn plan(prior: &Value, proposed: &Value) -> Response {
    let is_new = prior.is_null();
    let planned = proposed.map_children(|step, value| match &**step.name().unwrap() {
        "id" | "size" if is_new && value.is_null() => Value::unknown(Type::String),
        _ => value.clone(),
    });
    Response { requires_replace: vec![Path::attribute("zone")], ..Response::default() }
        .with(planned)
}

#[async_trait]
impl Provider for Fake {
    async fn configure(&self, settings: &Value) -> Diagnostics {
        self.calls.lock().push(format!("Configure {}", settings.get("region").unwrap()));
        if settings.get("region").and_then(Value::as_str) == Some("unreachable") {
            std::future::pending::<()>().await;
        }
        Vec::new()
    }

    async fn call(&self, Request { operation, name }: &Request) -> Response {
        let id = match operation {
            Operation::Read { current: object, .. } | Operation::Plan { prior: object, .. } => {
                id_of(&object.value)
            }
            _ => "",
        };
        self.calls.lock().push(format!("{} {id}", operation.rpc_name()));
        let response = |value: Value| Response::default().with(value);
        match operation {
            Operation::Plan { config, .. } | Operation::ReadData { config, .. }
                if config.children().any(|it| it.as_str() == Some("refused")) =>
            {
                let diagnostics = Diagnostic::error("Refused", "The cloud said no.").into();
                Response { diagnostics, ..Response::default() }
            }
            Operation::Plan { config, .. }
                if config.children().any(|it| it.as_str() == Some("quoted")) =>
            {
                let given: Vec<_> = config.children().filter_map(Value::as_str).collect();
                let diagnostics =
                    Diagnostic::error("Refused", format!("Got {}.", given.join(" "))).into();
                Response { diagnostics, ..Response::default() }
            }
            Operation::Upgrade { raw: RawState::Json(text), .. } => {
                let own = groups::schemas().into_iter().find(|it| it.0 == *name);
                let block = own.map_or_else(thing, |it| it.1.block.clone());
                let stored = changed(&block.empty_value(), &serde_json::from_str(text).unwrap());
                response(changed(&stored, &self.upgrade.lock()))
            }
            Operation::Read { current, .. } => {
                self.wait_for_group().await;
                let mut answered = self.answered.subscribe();
                answered
                    .wait_for(|it| it.as_ref().is_none_or(|ids| ids.contains(id)))
                    .await
                    .unwrap();
                response(self.read(&current.value))
            }
            Operation::Plan { prior, proposed, config, .. } => {
                plan(&prior.value, &groups::with_default_tier(proposed, config))
            }
            Operation::Import(ImportKey::Id(id)) => {
                response(changed(&thing().empty_value(), &serde_json::json!({"id": id})))
            }
            Operation::ReadData { config, .. } | Operation::OpenEphemeral { config } => {
                response(config.map_children(|_, _| config.get("key").unwrap().clone()))
            }
            Operation::List { .. } => {
                let listed = |id: &String| Listed {
                    display_name: id.clone(),
                    identity: Value::object([("id", Value::string(id))]),
                };
                Response {
                    listed: self.drift.lock().keys().map(listed).collect(),
                    ..Response::default()
                }
            }
            _ => Response::default(),
        }
    }

    async fn stop(&self) {}
}

struct Installed(Arc<Fake>);

#[async_trait]
impl Launcher for Installed {
    async fn schemas(&self, _: &ProviderSource) -> Result<Arc<dyn Schemas>, Diagnostic> {
        let schema = |block| Arc::new(Schema { version: 0, block, identity: None });
        let lookup = schema(flat([("key", optional()), ("result", computed())]));
        let resources = [
            (
                ResourceMode::Managed,
                groups::schemas()
                    .into_iter()
                    .chain([("test_thing".into(), schema(thing()))])
                    .collect(),
            ),
            (ResourceMode::Data, [("test_lookup".into(), lookup.clone())].into()),
            (ResourceMode::Ephemeral, [("test_lookup".into(), lookup)].into()),
        ];
        let provider = Some(schema(flat([
            ("region", optional()),
            ("login", Attribute { sensitive: true, ..optional() }),
        ])));
        Ok(Arc::new(SchemaTable {
            provider,
            lists: [("test_thing".into(), schema(flat([])))].into(),
            resources: resources.into(),
            ..SchemaTable::default()
        }))
    }

    async fn launch(&self, _: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic> {
        Ok(self.0.clone())
    }
}

#[async_trait]
impl RemoteStates for Installed {
    async fn read(
        &self,
        _: &InstanceAddress,
        _: &str,
        _: &Value,
        _: &str,
    ) -> Result<Option<State>, Diagnostic> {
        let outputs = self.0.remote_outputs.lock().clone();
        if outputs.is_null() {
            return Ok(None);
        }
        let state =
            serde_json::json!({"version": 4, "serial": 1, "lineage": "other", "outputs": outputs});
        State::parse("other", state.to_string().as_bytes()).map(Some)
    }
}
