//! The real loader and planner on files in memory, with a fake provider.

mod fake;

use std::sync::{Arc, LazyLock};

use planscope::base::diagnostic::Diagnostics;
use planscope::base::host::{Flavor, Host};
use planscope::base::value::Value;
use planscope::base::value::json::encode_plain;
use planscope::lang::config::CoreVersion;
use planscope::planner::plan::{self, Inputs, Instance, Loader, Mode, Options, Plan, PlanRequest};
use planscope::provider::Providers;
use planscope::state::State;
use serde_json::{Value as Json, json};
use tokio::runtime::{Builder, Runtime};

pub use fake::Fake;

/// One for all scenarios, since providers run on it and a test may keep them after their scenario is gone.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(2).thread_stack_size(planscope::base::limits::STACK_BYTES);
    builder.enable_all().build().unwrap()
});

pub struct Scenario {
    files: Vec<(String, String)>,
    resources: Vec<Json>,
    outputs: serde_json::Map<String, Json>,
    pub flavor: Flavor,
    /// What the provider finds, and what it was asked.
    pub cloud: Arc<Fake>,
    /// Shared by all plans of the scenario, so answers are remembered between them.
    pub providers: Arc<Providers>,
    pub runtime: &'static Runtime,
}

impl Scenario {
    /// See [`Fake`] for the resources that `main.tf` can use beside the built-in ones.
    pub fn new(main_tf: &str) -> Self {
        let cloud = Arc::new(Fake::default());
        let runtime = &*RUNTIME;
        let providers = runtime.block_on(async { fake::providers(&cloud) });
        Self {
            files: vec![("main.tf".into(), main_tf.into())],
            resources: Vec::new(),
            outputs: serde_json::Map::new(),
            flavor: Flavor::Terraform,
            providers,
            cloud,
            runtime,
        }
    }

    pub fn file(mut self, name: &str, text: &str) -> Self {
        self.files.retain(|(other, _)| other != name);
        self.files.push((name.into(), text.into()));
        self
    }

    /// Puts an object in the state. Its `id` is its address, unless the attributes give one.
    pub fn stored(self, address: &str, attributes: Json) -> Self {
        self.stored_with(address, attributes, json!({}))
    }

    /// `more` is other fields of the state's instance: `{"status": "tainted"}`, `{"deposed": "0000abcd"}`.
    pub fn stored_with(mut self, address: &str, mut attributes: Json, mut more: Json) -> Self {
        let parsed: planscope::base::address::InstanceAddress = address.parse().unwrap();
        attributes.as_object_mut().unwrap().entry("id").or_insert(address.into());
        let instance = more.as_object_mut().unwrap();
        instance.insert("attributes".into(), attributes);
        instance.entry("schema_version").or_insert(0.into());
        instance.extend(parsed.key.to_value().map(|key| ("index_key".into(), encode_plain(&key))));
        let resource = &parsed.resource;
        if &*resource.type_name == "test_thing" {
            // As Terraform does, the state records what the schema marks.
            let paths = instance.entry("sensitive_attributes").or_insert(json!([]));
            paths.as_array_mut().unwrap().push(json!([{"type": "get_attr", "value": "secret"}]));
        }
        let provider = match resource.type_name.starts_with("terraform_") {
            true => "terraform.io/builtin/terraform",
            false => "registry.terraform.io/hashicorp/test",
        };
        let mut entry = json!({
            "module": parsed.module.to_string(),
            "mode": resource.mode.name(),
            "type": resource.type_name,
            "name": resource.name,
            "provider": format!("provider[\"{provider}\"]"),
        });
        let is_same =
            |other: &&mut Json| entry.as_object().unwrap().iter().all(|(k, v)| other[k] == *v);
        match self.resources.iter_mut().rev().find(is_same) {
            Some(known) => known["instances"].as_array_mut().unwrap().push(more),
            None => {
                entry["instances"] = json!([more]);
                self.resources.push(entry);
            }
        }
        self
    }

    pub fn stored_output(mut self, name: &str, value: Json) -> Self {
        let ty = planscope::base::value::json::decode_plain(&value).unwrap().ty();
        let ty = planscope::base::value::json::encode_type(&ty);
        self.outputs.insert(name.into(), json!({"value": value, "type": ty}));
        self
    }

    /// Changes these attributes of the object with this id in the cloud. With null, the object is gone.
    pub fn drifted(self, id: &str, attributes: Json) -> Self {
        self.cloud.drift(id, attributes);
        self
    }

    pub fn plan(&self, mode: Mode) -> Plan {
        self.plan_with(&Options::new(mode))
    }

    pub fn plan_with(&self, options: &Options) -> Plan {
        self.plan_request(&options.clone().into())
    }

    pub fn plan_request(&self, request: &PlanRequest) -> Plan {
        match self.inputs() {
            Ok(inputs) => {
                self.runtime.block_on(plan::run(&inputs, &self.providers, request, &Arc::default()))
            }
            Err(diagnostics) => Plan::failed(&request.options, diagnostics),
        }
    }

    pub fn inputs(&self) -> Result<Arc<Inputs>, Diagnostics> {
        let files = self.files.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        let host = Host { flavor: self.flavor, ..Host::in_memory(files) };
        let core_version = || CoreVersion { version: "1.15.5".into(), origin: "the test".into() };
        let state = json!({
            "version": 4, "terraform_version": "1.15.5", "serial": 1, "lineage": "test",
            "outputs": self.outputs, "resources": self.resources,
        });
        let state = Arc::new(State::parse("state", state.to_string().as_bytes()).unwrap());
        Ok(Loader::new(host, core_version).load()?.with_state(state, "default".into()))
    }
}

/// Short ways to say what a plan holds.
pub trait Summary {
    /// `test_thing.a[0]: delete (delete_because_count_index)`, for every entry in `resource_changes`.
    fn changes(&self) -> Vec<String>;
    /// `main.tf:3: Invalid index`.
    fn errors(&self) -> Vec<String>;
    fn object(&self, address: &str) -> &Instance;
    /// The planned value, with unknowns as null.
    fn output(&self, name: &str) -> Json;
}

impl Summary for Plan {
    fn changes(&self) -> Vec<String> {
        let describe = |it: &Instance| {
            let change = it.change.as_ref()?;
            let reason = change.reason.map_or(String::new(), |it| format!(" ({})", it.name()));
            Some(format!("{}: {}{reason}", it.address, change.action.names().join("+")))
        };
        self.instances.iter().filter_map(describe).collect()
    }

    fn errors(&self) -> Vec<String> {
        let errors = self.diagnostics.iter().filter(|it| it.is_error());
        let place = |span: &planscope::base::source::Span| {
            format!("{}:{}: ", span.file().name(), span.line())
        };
        errors.map(|it| it.span.as_ref().map(place).unwrap_or_default() + &it.summary).collect()
    }

    #[track_caller]
    fn object(&self, address: &str) -> &Instance {
        let found = self.instances.iter().find(|it| it.address.to_string() == address);
        found.unwrap_or_else(|| panic!("no {address}; errors: {:?}", self.errors()))
    }

    #[track_caller]
    fn output(&self, name: &str) -> Json {
        let found = self.outputs.iter().find(|it| &*it.name == name);
        encode_plain(
            &found.unwrap_or_else(|| panic!("no {name}; errors: {:?}", self.errors())).after,
        )
    }
}

/// One attribute of an object that may be absent, with unknowns as null.
pub fn attribute(object: &Option<Value>, name: &str) -> Json {
    object.as_ref().and_then(|it| it.get(name)).map_or(Json::Null, encode_plain)
}
