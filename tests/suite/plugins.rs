//! The provider layer against a real plugin process, without the planner.

mod caching;
mod functions;
mod launching;
mod machine;
mod reading;
mod recording;
mod transport;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use planscope::base::address::{
    InstanceAddress, ObjectAddress, ProviderAddress, ProviderSource, ResourceMode,
};
use planscope::base::diagnostic::Diagnostic;
use planscope::base::host::Flavor;
use planscope::base::value::{Path, Type, Value, json};
use planscope::provider::{
    CallResult, Handle, ImportKey, Installation, Object, Operation, Plugins, Providers,
    RemoteStates, Request, Response,
};
use planscope::state::{RawState, State};
use serde_json::{Value as Json, json};

use crate::workspace::{Fault, PROVIDER, Workspace};

struct NoStates;

#[async_trait]
impl RemoteStates for NoStates {
    async fn read(
        &self,
        _: &InstanceAddress,
        _: &str,
        _: &Value,
        _: &str,
    ) -> Result<Option<State>, Diagnostic> {
        Ok(None)
    }
}

fn source() -> ProviderSource {
    ProviderSource::parse(PROVIDER, "").unwrap()
}

fn providers(workspace: &Workspace) -> Arc<Providers> {
    let environment = workspace.environment().into_iter();
    let installation = Installation {
        root: workspace.root(),
        data_dir: ".terraform".into(),
        flavor: Flavor::Terraform,
        core_version: "1.15.5".into(),
        cache_dir: Some(workspace.beside("cache")),
        dev_overrides: [].into(),
        start_deadline: Duration::from_secs(60),
        call_deadline: Duration::from_secs(60),
        environment: environment
            .map(|(name, it)| (name.into(), it.into_string().unwrap()))
            .collect(),
    };
    Providers::new(Plugins::new(installation), Arc::new(NoStates))
}

fn settings(region: &str, token: Value) -> Value {
    Value::object([("region", region.into()), ("token", token)])
}

async fn configure_with(providers: &Arc<Providers>, settings: Value) -> Handle {
    let address = ProviderAddress::root_default(source());
    let (handle, diagnostics) = providers.configure(&address, settings).await;
    assert_eq!(diagnostics, []);
    handle.unwrap()
}

async fn configure(providers: &Arc<Providers>) -> Handle {
    configure_with(providers, settings("north", "hunter2".into())).await
}

async fn thing(providers: &Arc<Providers>, mut attributes: Json) -> Value {
    let schemas = providers.schemas(&source()).await.unwrap();
    attributes["rule"] = json!([{"port": "80"}]);
    let schema = schemas.resource(ResourceMode::Managed, "test_thing").unwrap();
    json::decode(&attributes, schema.block.ty()).unwrap()
}

fn address(name: &str) -> ObjectAddress {
    format!("test_thing.{name}").parse::<InstanceAddress>().unwrap().current()
}

async fn call(handle: &Handle, name: &str, operation: Operation) -> CallResult {
    handle.call(Some(&address("a")), Request { name: name.into(), operation }).await
}

async fn read(providers: &Arc<Providers>, handle: &Handle, id: &str) -> CallResult {
    let current = thing(providers, json!({"id": id, "value": "stored"})).await.into();
    call(handle, "test_thing", Operation::Read { current, meta: None }).await
}

fn plan(config: Value) -> Operation {
    let prior = Value::null(config.ty()).into();
    Operation::Plan { prior, proposed: config.clone(), config, meta: None }
}

fn only(result: &CallResult) -> &Object {
    assert_eq!((&result.response.diagnostics[..], result.response.objects.len()), (&[][..], 1));
    &result.response.objects[0]
}

fn value_in(result: &CallResult) -> &str {
    only(result).value.get("value").unwrap().as_str().unwrap()
}

fn error_in(result: &CallResult) -> &Diagnostic {
    assert_eq!((&result.response.objects[..], result.response.diagnostics.len()), (&[][..], 1));
    &result.response.diagnostics[0]
}

fn identity(id: &str) -> Value {
    Value::object([("id", id.into())])
}

fn in_protocol(protocol_5: bool) -> Workspace {
    let workspace = Workspace::new("");
    workspace.steer(|it| {
        it.protocol_5 = protocol_5;
        it.upgraded = json!({"value": "upgraded"});
        it.remote = ["a", "b", "c"].map(|id| (id.into(), json!({"value": "current"}))).into();
    });
    workspace
}

#[tokio::test]
async fn both_protocols_describe_their_attributes() {
    for protocol_5 in [true, false] {
        let workspace = in_protocol(protocol_5);
        let schemas = providers(&workspace).schemas(&source()).await.unwrap();
        let schema = schemas.resource(ResourceMode::Managed, "test_thing").unwrap();
        let attribute = |name| schema.block.attributes.get(name).unwrap();
        assert!(attribute("password_wo").write_only && !attribute("value").write_only);
        assert!(attribute("secret").sensitive && attribute("id").computed);
        assert_eq!(attribute("options").ty, Type::object([("mode", Type::String)]));
        assert_eq!(attribute("options").nested.is_none(), protocol_5);
        assert_eq!(schema.identity.as_ref().unwrap().block.ty(), &identity("a").ty());
    }
}

#[tokio::test]
async fn both_protocols_upgrade_move_read_and_plan() {
    for protocol_5 in [true, false] {
        let workspace = in_protocol(protocol_5);
        let providers = providers(&workspace);
        let handle = configure(&providers).await;
        let call = async |operation| call(&handle, "test_thing", operation).await;

        let raw = RawState::Json(r#"{"id":"a","since_removed":1}"#.into());
        assert_eq!(value_in(&call(Operation::Upgrade { version: 0, raw }).await), "upgraded");
        let json: Arc<str> = r#"{"id":"a"}"#.into();
        let upgraded = call(Operation::UpgradeIdentity { version: 0, json: json.clone() }).await;
        assert_eq!(only(&upgraded).value, identity("a"));

        let moved = call(Operation::Move {
            from_provider: source(),
            from_type: "test_old".into(),
            version: 0,
            raw: RawState::Json(json),
            private: b"kept".as_slice().into(),
            identity: None,
        })
        .await;
        assert_eq!(value_in(&moved), "test_old");

        let read = call(Operation::Read { current: only(&moved).clone(), meta: None }).await;
        assert_eq!((value_in(&read), &*only(&read).private), ("current", &b"kept"[..]));
        assert_eq!(only(&read).identity, Some(identity("a")));

        let planned = call(plan(thing(&providers, json!({"value": "new"})).await)).await;
        assert_eq!(only(&planned).value.get("id"), Some(&Value::unknown(Type::String)));
        assert_eq!(planned.response.requires_replace, [Path::attribute("zone")]);

        // Only a provider that asks for it hears of a destroy.
        let (prior, null) = (only(&read).clone(), Value::null(Type::Dynamic));
        let destroy = Operation::Plan { prior, proposed: null.clone(), config: null, meta: None };
        assert!(only(&call(destroy).await).value.is_null());
        assert_eq!(workspace.count("PlanResourceChange a"), usize::from(!protocol_5));
    }
}

#[tokio::test]
async fn both_protocols_import_and_list() {
    for protocol_5 in [true, false] {
        let workspace = in_protocol(protocol_5);
        let handle = configure(&providers(&workspace)).await;
        let call = async |operation| call(&handle, "test_thing", operation).await;
        for key in [ImportKey::Id("b".into()), ImportKey::Identity(identity("b"))] {
            assert_eq!(
                only(&call(Operation::Import(key)).await).value.get("id"),
                Some(&"b".into())
            );
        }
        let missing = call(Operation::Import(ImportKey::Id("z".into()))).await;
        assert_eq!(error_in(&missing).summary, "No such thing");

        let listed = call(Operation::List { config: Value::object::<&str>([]), limit: 2 }).await;
        let identities: Vec<_> =
            listed.response.listed.iter().map(|it| it.identity.clone()).collect();
        assert_eq!(identities, [identity("a"), identity("b")]);
    }
}

#[tokio::test]
async fn both_protocols_serve_data_ephemerals_and_functions() {
    for protocol_5 in [true, false] {
        let workspace = in_protocol(protocol_5);
        let handle = configure(&providers(&workspace)).await;
        let config = Value::object([("id", "a".into()), ("value", Value::null(Type::String))]);
        let validate = Operation::Validate { mode: ResourceMode::Data, config: config.clone() };
        assert_eq!(*call(&handle, "test_lookup", validate).await.response, Response::default());
        let address = "data.test_lookup.a".parse().unwrap();
        let data =
            call(&handle, "test_lookup", Operation::ReadData { address, config, meta: None }).await;
        assert_eq!(value_in(&data), "current");

        let config = Value::object([("value", Value::null(Type::String))]);
        let opened = call(&handle, "test_token", Operation::OpenEphemeral { config }).await;
        let private = only(&opened).private.clone();
        call(&handle, "test_token", Operation::CloseEphemeral { private }).await;
        assert_eq!(workspace.count("CloseEphemeralResource lease"), 1);

        workspace.fail("CallFunction bad", Fault::Refuse);
        let with = |text: &str| Operation::CallFunction { arguments: vec![text.into()] };
        assert_eq!(only(&call(&handle, "upper", with("é")).await).value, "É".into());
        let refused = call(&handle, "upper", with("bad")).await;
        assert_eq!(error_in(&refused).detail, "No valid credentials");
    }
}
