//! How the test provider responds to each call.

use std::sync::OnceLock;

use planscope::base::value::{Type, Value, json};
use planscope::provider::msgpack;
use planscope::provider::wire::{self, Protocol};
use serde_json::{Value as Json, json};

use crate::schema::{THING, function, strings, thing_type};
use crate::steering::{Fault, Steering};

/// Set when the provider is configured.
static REGION: OnceLock<String> = OnceLock::new();

pub struct Call {
    pub protocol: Protocol,
    pub steering: Steering,
    /// Of the object that the call is about.
    pub id: String,
    pub fault: Option<Fault>,
}

impl Call {
    pub fn validate_provider(
        &mut self,
        request: wire::ValidateProviderRequest,
    ) -> Vec<wire::ValueResponse> {
        let region =
            text(&decode(request.config.clone(), &strings(&["region", "token"])), "region");
        let diagnostics = if self.steering.requires_region && region.is_empty() {
            error("The region is not set")
        } else {
            self.diagnostics()
        };
        vec![wire::ValueResponse { value: request.config, diagnostics }]
    }

    pub fn configure(&mut self, request: wire::ConfigRequest) -> Vec<wire::Diagnostics> {
        self.id = text(&decode(request.config, &strings(&["region", "token"])), "region");
        assert!(REGION.set(self.id.clone()).is_ok() || self.fault.is_some(), "configured twice");
        vec![wire::Diagnostics { diagnostics: self.diagnostics() }]
    }

    pub fn validate(&mut self, _: wire::ConfigRequest) -> Vec<wire::Diagnostics> {
        vec![wire::Diagnostics { diagnostics: self.diagnostics() }]
    }

    pub fn upgrade(&mut self, request: wire::UpgradeRequest) -> Vec<wire::ValueResponse> {
        let thing = self.stored(request.raw);
        let value = self.thing(&patched(&thing, &self.steering.upgraded));
        vec![wire::ValueResponse { value, diagnostics: self.diagnostics() }]
    }

    pub fn upgrade_identity(
        &mut self,
        request: wire::UpgradeRequest,
    ) -> Vec<wire::UpgradeIdentityResponse> {
        self.stored(request.raw);
        let (identity, diagnostics) = (identity(&self.id), self.diagnostics());
        vec![wire::UpgradeIdentityResponse { identity, diagnostics }]
    }

    pub fn moved(&mut self, request: wire::MoveRequest) -> Vec<wire::MoveResponse> {
        let thing = self.stored(request.raw);
        vec![wire::MoveResponse {
            state: self.thing(&patched(&thing, &json!({"value": request.from_type}))),
            diagnostics: self.diagnostics(),
            private: request.private,
            identity: identity(&self.id),
        }]
    }

    pub fn read(&mut self, request: wire::ReadRequest) -> Vec<wire::ReadResponse> {
        assert!(REGION.get().is_some(), "read before being configured");
        let current = decode(request.state, &thing_type());
        self.id = text(&current, "id");
        let remote = &self.steering.remote;
        let thing = match remote.get(&self.id).or(remote.get("*")) {
            Some(Json::Null) => Value::null(thing_type()),
            Some(changes) => patched(&current, changes),
            None => current,
        };
        vec![wire::ReadResponse {
            state: self.thing(&thing),
            diagnostics: self.diagnostics(),
            private: request.private,
            deferred: None,
            identity: if thing.is_null() { None } else { identity(&self.id) },
        }]
    }

    pub fn plan(&mut self, request: wire::PlanRequest) -> Vec<wire::PlanResponse> {
        assert!(REGION.get().is_some(), "planned before being configured");
        let prior = decode(request.prior, &thing_type());
        self.id = text(&prior, "id");
        let planned = decode(request.proposed, &thing_type()).map_children(|step, value| {
            match &**step.name().unwrap() {
                "id" if prior.is_null() => Value::unknown(Type::String),
                "password_wo" => Value::null(Type::String),
                _ => value.clone(),
            }
        });
        let zone = wire::Step { selector: Some(wire::Selector::Attribute("zone".into())) };
        vec![wire::PlanResponse {
            planned: self.thing(&planned),
            requires_replace: vec![wire::Path { steps: vec![zone] }],
            private: request.private,
            diagnostics: self.diagnostics(),
            identity: request.identity,
            ..Default::default()
        }]
    }

    pub fn import(&mut self, request: wire::ImportRequest) -> Vec<wire::ImportResponse> {
        let by_identity =
            request.identity.map(|it| text(&decode(it.data, &strings(&["id"])), "id"));
        self.id = by_identity.unwrap_or(request.id);
        let exists = self.steering.remote.get(&self.id).is_some_and(Json::is_object);
        let imported = wire::Imported {
            type_name: THING.into(),
            state: self.thing(&thing(json!({"id": self.id}))),
            private: b"imported".into(),
            identity: identity(&self.id),
        };
        let diagnostics = if exists { self.diagnostics() } else { error("No such thing") };
        vec![wire::ImportResponse { imported: vec![imported], diagnostics, deferred: None }]
    }

    pub fn read_data(&mut self, request: wire::ReadDataRequest) -> Vec<wire::ReadDataResponse> {
        self.id = text(&decode(request.config, &strings(&["id", "value"])), "id");
        let value = match self.id.strip_prefix('$') {
            Some(variable) => json!(std::env::var(variable).ok()),
            None => json!(self.steering.remote.get(&self.id).map(|it| &it["value"])),
        };
        // The protocol allows JSON in place of msgpack.
        let json = json!({"id": self.id, "value": value}).to_string().into();
        let state = Some(wire::Dynamic { msgpack: Vec::new(), json });
        vec![wire::ReadDataResponse { state, diagnostics: self.diagnostics(), deferred: None }]
    }

    pub fn open(&mut self, _: wire::ConfigRequest) -> Vec<wire::OpenResponse> {
        let token = Value::string(format!("token-{}", fastrand::u64(..)));
        vec![wire::OpenResponse {
            diagnostics: self.diagnostics(),
            result: encode(&Value::object([("value", token)])),
            private: b"lease".into(),
            deferred: None,
        }]
    }

    pub fn close(&mut self, request: wire::CloseRequest) -> Vec<wire::Diagnostics> {
        self.id = String::from_utf8(request.private).unwrap();
        vec![wire::Diagnostics { diagnostics: self.diagnostics() }]
    }

    pub fn functions(&mut self, _: wire::Empty) -> Vec<wire::FunctionsResponse> {
        let mut functions = function("upper");
        if REGION.get().is_some() {
            functions.extend(function("in_region"));
        }
        vec![wire::FunctionsResponse { functions, diagnostics: self.diagnostics() }]
    }

    pub fn function(&mut self, mut request: wire::FunctionRequest) -> Vec<wire::FunctionResponse> {
        self.id = decode(request.arguments.pop(), &Type::String).as_str().unwrap().into();
        let error = self.diagnostics().pop().map(|it| wire::FunctionError { text: it.summary });
        let result = match &*request.name {
            "in_region" => format!("{} in {}", self.id, REGION.get().unwrap()),
            _ => self.id.to_uppercase(),
        };
        vec![wire::FunctionResponse { result: encode(&Value::string(result)), error }]
    }

    /// It overruns the limit, as real providers do.
    pub fn list(&mut self, _: wire::ListRequest) -> Vec<wire::ListEvent> {
        let found = self.steering.remote.iter().filter(|(id, it)| *id != "*" && it.is_object());
        let event = |(id, _): (&String, _)| wire::ListEvent {
            identity: identity(id),
            display_name: id.clone(),
            diagnostics: self.diagnostics(),
        };
        found.map(event).collect()
    }

    fn stored(&mut self, raw: Option<wire::RawState>) -> Value {
        let thing = thing(serde_json::from_slice(&raw.unwrap().json).unwrap());
        self.id = text(&thing, "id");
        thing
    }

    fn thing(&self, thing: &Value) -> Option<wire::Dynamic> {
        match self.fault {
            Some(Fault::WrongType) => encode(&thing.map_children(|step, value| {
                if &**step.name().unwrap() == "value" { 7_i64.into() } else { value.clone() }
            })),
            _ => encode(thing),
        }
    }

    fn diagnostics(&self) -> Vec<wire::Diagnostic> {
        match self.fault {
            Some(Fault::Refuse) => error("No valid credentials"),
            _ => Vec::new(),
        }
    }
}

fn thing(mut attributes: Json) -> Value {
    if attributes["rule"].is_null() {
        attributes["rule"] = json!([]);
    }
    json::decode(&attributes, &thing_type()).unwrap()
}

fn patched(original: &Value, changes: &Json) -> Value {
    let mut attributes = json::encode_plain(original);
    for (name, value) in changes.as_object().into_iter().flatten() {
        attributes[name] = value.clone();
    }
    thing(attributes)
}

fn identity(id: &str) -> Option<wire::Identity> {
    Some(wire::Identity { data: encode(&Value::object([("id", id.into())])) })
}

fn error(summary: &str) -> Vec<wire::Diagnostic> {
    let (summary, detail) = (summary.into(), "The test provider refuses.".into());
    vec![wire::Diagnostic { severity: wire::ERROR, summary, detail, path: None }]
}

fn text(object: &Value, name: &str) -> String {
    object.get(name).and_then(Value::as_str).unwrap_or_default().into()
}

fn encode(value: &Value) -> Option<wire::Dynamic> {
    Some(wire::Dynamic { msgpack: msgpack::encode(value, &value.ty()).unwrap(), json: Vec::new() })
}

fn decode(value: Option<wire::Dynamic>, ty: &Type) -> Value {
    msgpack::decode(&value.unwrap().msgpack, ty).unwrap()
}
