use parking_lot::Mutex;
use serde_json::json;

use super::*;
use crate::base::address::{InstanceAddress, ProviderAddress};
use crate::base::host::Flavor;
use crate::base::value::{Marks, json};
use crate::provider::{Installation, Plugins, Providers};
use crate::state::{RawState, State};

/// The default workspace has a state with this one output.
struct Output(Mutex<&'static str>);

#[async_trait]
impl RemoteStates for Output {
    async fn read(
        &self,
        _: &InstanceAddress,
        _: &str,
        _: &Value,
        name: &str,
    ) -> Result<Option<State>, Diagnostic> {
        let outputs = [("a".into(), Value::string(*self.0.lock()).marked(Marks::SENSITIVE))].into();
        Ok((name == "default").then(|| State { outputs, ..State::default() }))
    }
}

fn plain(document: serde_json::Value) -> Value {
    json::decode_plain(&document).unwrap()
}

fn stored(input: &str, triggers: &str) -> Value {
    plain(json!({"id": "1", "input": input, "output": "old", "triggers_replace": triggers}))
}

fn unknowns(response: &Response) -> Vec<&str> {
    let fields = response.objects[0].value.fields().unwrap().iter();
    fields.filter(|(_, value)| !value.is_known()).map(|(name, _)| &**name).collect()
}

#[test]
fn input_updates_and_triggers_replace() {
    let prior = stored("old", "old");
    let cases = [
        (&Value::null(Type::Dynamic), stored("new", "new"), &["id", "output"][..], false),
        (&prior, stored("old", "old"), &[], false),
        (&prior, stored("new", "old"), &["output"], false),
        (&prior, stored("old", "new"), &["id", "output"], true),
    ];
    for (prior, proposed, unknown, replaces) in cases {
        let response = data::plan(prior, &proposed);
        assert_eq!(
            (&unknowns(&response)[..], !response.requires_replace.is_empty()),
            (unknown, replaces)
        );
    }
}

#[test]
fn only_a_null_resource_can_move_in() {
    let null = ProviderSource::parse("hashicorp/null", "registry.terraform.io").unwrap();
    let raw = RawState::Json(r#"{"id":"7","triggers":{"a":"b"}}"#.into());
    let moved = json!({"id": "7", "input": null, "output": null, "triggers_replace": {"a": "b"}});
    assert_eq!(data::moved(&null, "null_resource", &raw), Ok(plain(moved)));
    assert!(data::moved(&null, "null_data_source", &raw).is_err());
}

#[tokio::test]
async fn a_remote_state_is_kept_until_the_next_edit() {
    let output = Arc::new(Output(Mutex::new("first")));
    let installation = Installation::new("/".into(), "none".into(), Flavor::Terraform).unwrap();
    let providers = Providers::new(Plugins::new(installation), output.clone());
    let address = ProviderAddress::root_default(ProviderSource::built_in());
    let handle = providers.configure(&address, plain(json!({}))).await.0.unwrap();
    let read = async |workspace: Option<&str>| {
        let config = plain(json!({
            "backend": "local",
            "config": null,
            "defaults": {"a": "unused", "b": "default"},
            "outputs": null,
            "workspace": workspace,
        }));
        let address = "data.terraform_remote_state.a".parse().unwrap();
        let operation = Operation::ReadData { address, config, meta: None };
        handle.call(None, Request { name: REMOTE_STATE.into(), operation }).await.response
    };
    let outputs = async || member(&read(None).await.objects[0].value, "outputs");

    assert_eq!(outputs().await, plain(json!({"a": "first", "b": "default"})));
    *output.0.lock() = "second";
    assert_eq!(outputs().await, plain(json!({"a": "first", "b": "default"})));
    providers.clear_local_reads();
    assert_eq!(outputs().await, plain(json!({"a": "second", "b": "default"})));
    assert_eq!(providers.oldest_read(), None);
    assert_eq!(read(Some("other")).await.diagnostics[0].summary, "Unable to find remote state");
}
