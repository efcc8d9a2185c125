//! Cached responses, and their replay from a snapshot.

use planscope::base::value::Marks;
use planscope::provider::is_not_recorded;

use super::*;

fn ephemeral(text: &str) -> Value {
    Value::string(text).marked(Marks::EPHEMERAL)
}

async fn with_password(providers: &Arc<Providers>, password: Value) -> Value {
    thing(providers, json!({"value": "new"})).await.map_children(|step, value| {
        if &**step.name().unwrap() == "password_wo" { password.clone() } else { value.clone() }
    })
}

fn replay(providers: &Providers) -> (String, Arc<Providers>) {
    let text = serde_json::to_string(&providers.snapshot()).unwrap();
    let replay = Providers::replay(serde_json::from_str(&text).unwrap()).unwrap();
    (text, replay)
}

#[tokio::test]
async fn a_request_is_sent_once_for_each_object() {
    let workspace = in_protocol(false);
    let providers = providers(&workspace);
    let handle = configure(&providers).await;
    let (first, second) =
        tokio::join!(read(&providers, &handle, "a"), read(&providers, &handle, "a"));
    let later = read(&providers, &configure(&providers).await, "a").await;
    assert!(first.cached != second.cached && later.cached);
    assert_eq!((value_in(&later), workspace.count("ReadResource")), ("current", 1));

    let current = thing(&providers, json!({"id": "a", "value": "stored"})).await.into();
    let same =
        Request { name: "test_thing".into(), operation: Operation::Read { current, meta: None } };
    assert!(!handle.call(Some(&address("twin")), same).await.cached);
}

#[tokio::test]
async fn errors_and_ephemeral_results_are_not_cached() {
    let workspace = in_protocol(false);
    workspace.fail("ReadResource", Fault::Refuse);
    let providers = providers(&workspace);
    let handle = configure(&providers).await;
    error_in(&read(&providers, &handle, "a").await);
    workspace.steer(|it| it.faults.clear());
    assert_eq!(value_in(&read(&providers, &handle, "a").await), "current");

    let config = Value::object([("value", Value::null(Type::String))]);
    let open = || call(&handle, "test_token", Operation::OpenEphemeral { config: config.clone() });
    assert_ne!(value_in(&open().await), value_in(&open().await));
}

#[tokio::test]
async fn a_cancelled_call_is_sent_again() {
    let workspace = in_protocol(false);
    workspace.fail("ReadResource", Fault::Hang);
    let providers = providers(&workspace);
    let handle = configure(&providers).await;
    let called = async {
        while workspace.count("ReadResource") == 0 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        result = read(&providers, &handle, "a") => panic!("{result:?}"),
        () = called => workspace.steer(|it| it.faults.clear()),
    }
    assert_eq!(value_in(&read(&providers, &handle, "a").await), "current");
}

#[tokio::test]
async fn an_edit_keeps_cloud_reads_and_a_refresh_does_not() {
    let workspace = in_protocol(false);
    let providers = providers(&workspace);
    let handle = configure(&providers).await;
    assert_eq!(providers.oldest_read(), None);
    read(&providers, &handle, "a").await;
    workspace.steer(|it| it.remote = [("*".into(), json!({"value": "later"}))].into());

    for _ in 0..20 {
        providers.clear_local_reads();
    }
    assert_eq!(value_in(&read(&providers, &configure(&providers).await, "a").await), "current");
    assert!(providers.oldest_read().is_some());

    providers.clear_reads();
    assert_eq!(providers.oldest_read(), None);
    assert_eq!(value_in(&read(&providers, &configure(&providers).await, "a").await), "later");
}

#[tokio::test]
async fn a_plan_that_edits_have_left_behind_is_evicted() {
    let workspace = in_protocol(false);
    let providers = providers(&workspace);
    let handle = configure(&providers).await;
    let is_cached = async |value: &str| {
        let config = thing(&providers, json!({"value": value})).await;
        call(&handle, "test_thing", plan(config)).await.cached
    };
    is_cached("old text").await;
    is_cached("in use").await;
    for _ in 0..20 {
        providers.clear_local_reads();
        assert!(is_cached("in use").await);
    }
    assert!(!is_cached("old text").await);
}

#[tokio::test]
async fn other_settings_have_other_responses_even_if_only_an_ephemeral_value_differs() {
    let workspace = in_protocol(false);
    let providers = providers(&workspace);
    for (region, token, cached) in [
        ("north", "one", false),
        ("north", "two", false),
        ("south", "two", false),
        ("north", "one", true),
    ] {
        let handle = configure_with(&providers, settings(region, ephemeral(token))).await;
        assert_eq!(read(&providers, &handle, "a").await.cached, cached, "{region} {token}");
    }
    assert_eq!(workspace.count("ConfigureProvider"), 3);
}

#[tokio::test]
async fn a_new_token_from_the_same_ephemeral_resource_reads_nothing_again() {
    let workspace = in_protocol(false);
    let providers = providers(&workspace);
    for (resource, issuer, prefix, cached) in [
        ("a", "east", "", false),
        ("a", "east", "", true),
        ("a", "east", "Bearer ", false),
        ("a", "east", "Bearer ", true),
        ("b", "east", "", false),
        ("a", "west", "", false),
    ] {
        let issuer = configure_with(&providers, settings(issuer, "".into())).await;
        let config = Value::object([("value", Value::null(Type::String))]);
        let open =
            Request { name: "test_token".into(), operation: Operation::OpenEphemeral { config } };
        let opened = issuer.call(Some(&address(resource)), open).await;
        let token = ephemeral(&format!("{prefix}{}", value_in(&opened)));
        let handle = configure_with(&providers, settings("north", token)).await;
        assert_eq!(read(&providers, &handle, "a").await.cached, cached, "{resource} {prefix}");
    }
}

#[tokio::test]
async fn a_changed_write_only_value_is_validated_and_planned_again() {
    let workspace = in_protocol(false);
    let providers = providers(&workspace);
    let handle = configure(&providers).await;
    for (password, cached) in [
        (Value::null(Type::String), false),
        ("one".into(), false),
        (ephemeral("two"), false),
        (ephemeral("two"), true),
    ] {
        let config = with_password(&providers, password).await;
        assert_eq!(call(&handle, "test_thing", plan(config.clone())).await.cached, cached);
        let validate = Operation::Validate { mode: ResourceMode::Managed, config };
        assert_eq!(call(&handle, "test_thing", validate).await.cached, cached);
    }
}

#[tokio::test]
async fn a_snapshot_is_the_same_whatever_the_secrets_were_and_replays_without_them() {
    let workspace = in_protocol(false);
    let plan_with = async |providers: &Arc<Providers>, secret: Value| {
        let handle = configure_with(providers, settings("north", secret.clone())).await;
        only(&call(&handle, "test_thing", plan(with_password(providers, secret).await)).await);
    };
    let mut texts = Vec::new();
    let timing = regex::Regex::new(r#""microseconds":\d+"#).unwrap();
    for secret in ["one", "two"] {
        let live = providers(&workspace);
        plan_with(&live, ephemeral(secret)).await;
        let (text, replay) = replay(&live);
        plan_with(&replay, Value::unknown(Type::String).marked(Marks::EPHEMERAL)).await;
        texts.push(timing.replace_all(&text, "").into_owned());
    }
    assert_eq!(texts[0], texts[1]);
}

#[tokio::test]
async fn a_replay_gives_the_same_responses_and_starts_nothing() {
    let workspace = in_protocol(false);
    let live = providers(&workspace);
    let requests = [
        ("test_thing", plan(thing(&live, json!({"tags": {"a": "b"}})).await)),
        ("test_thing", Operation::Import(ImportKey::Id("a".into()))),
        ("test_thing", Operation::UpgradeIdentity { version: 0, json: r#"{"id":"a"}"#.into() }),
        ("test_thing", Operation::List { config: Value::object::<&str>([]), limit: 9 }),
        ("upper", Operation::CallFunction { arguments: vec!["a".into()] }),
    ];
    let responses = async |providers: &Arc<Providers>| {
        let handle = configure(providers).await;
        let mut responses = vec![read(providers, &handle, "a").await.response];
        for (name, operation) in requests.clone() {
            responses.push(call(&handle, name, operation).await.response);
        }
        let schemas = providers.schemas(&source()).await.unwrap();
        (
            responses,
            schemas.resource(ResourceMode::Managed, "test_thing"),
            schemas.function("upper"),
        )
    };
    let expected = responses(&live).await;
    let ((text, replay), calls) = (replay(&live), workspace.calls());
    replay.clear_reads();
    assert_eq!(responses(&replay).await, expected);
    assert!(!text.contains("test_lookup") && replay.oldest_read().is_some());

    let unrecorded = read(&replay, &configure(&replay).await, "b").await;
    assert!(is_not_recorded(error_in(&unrecorded)));
    let default = ProviderAddress::root_default(source());
    let (_, errors) = replay.configure(&default, settings("south", "".into())).await;
    assert!(is_not_recorded(&errors[0]));
    assert_eq!(workspace.calls(), calls);
}

#[tokio::test]
async fn a_snapshot_holds_no_credentials_and_nothing_ephemeral() {
    let workspace = in_protocol(false);
    workspace.steer(|it| it.remote = [("*".into(), json!({"password_wo": "hunter2"}))].into());
    let providers = providers(&workspace);
    let handle = configure(&providers).await;
    read(&providers, &handle, "a").await;
    let config = Value::object([("value", Value::null(Type::String))]);
    call(&handle, "test_token", Operation::OpenEphemeral { config }).await;
    call(&handle, "upper", Operation::CallFunction { arguments: vec![ephemeral("hunter2")] }).await;
    let operation = Operation::ValidateProvider { config: settings("north", "hunter2".into()) };
    call(&handle, "", operation).await;

    let text = replay(&providers).0.to_lowercase();
    assert!(text.contains("stored") && !text.contains("msgpack"), "{text}");
    assert!(!text.contains("hunter2") && !text.contains("token-"), "{text}");
}
