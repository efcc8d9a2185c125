//! Starting, restarting and stopping plugins, and the caches that make starting quick.

use std::fs;

use super::*;

async fn start_and_stop(workspace: &Workspace) {
    let providers = providers(workspace);
    providers.start_early([source()]);
    let validate = Operation::Validate {
        mode: ResourceMode::Managed,
        config: thing(&providers, json!({})).await,
    };
    call(&providers.unconfigured(&source()), "test_thing", validate).await;
    let handle = configure(&providers).await;
    assert_eq!(value_in(&read(&providers, &handle, "a").await), "current");
    providers.stop().await;
    assert!(workspace.running().is_empty());
}

#[tokio::test]
async fn one_process_serves_a_run_and_its_schema_serves_the_next() {
    let workspace = in_protocol(false);
    start_and_stop(&workspace).await;
    start_and_stop(&workspace).await;
    assert_eq!((workspace.count("Start"), workspace.count("GetProviderSchema")), (2, 1));
}

#[tokio::test]
async fn an_older_provider_gets_its_schema_call_in_every_process() {
    let workspace = in_protocol(true);
    start_and_stop(&workspace).await;
    start_and_stop(&workspace).await;
    assert_eq!((workspace.count("Start"), workspace.count("GetProviderSchema")), (2, 2));
}

#[tokio::test]
async fn a_damaged_cache_is_written_again() {
    let workspace = in_protocol(false);
    start_and_stop(&workspace).await;
    for file in fs::read_dir(workspace.beside("cache/schemas")).unwrap() {
        let path = file.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(path, bytes).unwrap();
    }
    start_and_stop(&workspace).await;
    start_and_stop(&workspace).await;
    assert_eq!(workspace.count("GetProviderSchema"), 2);
}

#[tokio::test]
async fn a_cache_that_cannot_be_written_is_done_without() {
    let workspace = in_protocol(false);
    fs::write(workspace.beside("cache"), "not a folder").unwrap();
    start_and_stop(&workspace).await;
}

#[tokio::test]
async fn a_package_may_be_a_link_into_a_plugin_cache() {
    let workspace = in_protocol(false);
    fs::rename(workspace.package(), workspace.beside("plugin-cache")).unwrap();
    std::os::unix::fs::symlink(workspace.beside("plugin-cache"), workspace.package()).unwrap();
    start_and_stop(&workspace).await;
}

#[tokio::test]
async fn a_package_that_changes_is_refused_whatever_is_cached() {
    let workspace = in_protocol(false);
    start_and_stop(&workspace).await;
    fs::write(workspace.package().join("extra"), "").unwrap();
    let error = providers(&workspace).schemas(&source()).await.err().unwrap();
    assert!(error.detail.contains("matches none of the checksums"), "{error}");
    assert_eq!(workspace.count("Start"), 1);
}

#[tokio::test]
async fn a_provider_installed_later_is_found_after_a_reload() {
    let workspace = in_protocol(false);
    let providers = providers(&workspace);
    fs::rename(workspace.package(), workspace.beside("away")).unwrap();
    let error = providers.schemas(&source()).await.err().unwrap();
    assert_eq!(error.hint.as_deref(), Some("Run `terraform init`."));
    fs::rename(workspace.beside("away"), workspace.package()).unwrap();
    providers.clear_local_reads();
    assert!(providers.schemas(&source()).await.is_ok());
}

#[tokio::test]
async fn each_configuration_has_a_process_of_its_own() {
    let workspace = in_protocol(false);
    let providers = providers(&workspace);
    configure(&providers).await;
    let alias =
        ProviderAddress { alias: Some("b".into()), ..ProviderAddress::root_default(source()) };
    let (_, diagnostics) = providers.configure(&alias, settings("south", "".into())).await;
    assert_eq!((diagnostics, workspace.running().len()), (vec![], 2));
    drop(providers);
    crate::workspace::wait_until("both have ended", || workspace.running().is_empty());
}

#[tokio::test]
async fn a_crash_costs_one_call_until_it_keeps_happening() {
    let workspace = in_protocol(false);
    workspace.fail("ReadResource a", Fault::Crash);
    let providers = providers(&workspace);
    let handle = configure(&providers).await;
    assert!(error_in(&read(&providers, &handle, "a").await).detail.contains("out of cheese"));
    assert_eq!(value_in(&read(&providers, &handle, "b").await), "current");
    for _ in 0..10 {
        error_in(&read(&providers, &handle, "a").await);
    }
    assert_eq!(workspace.count("Start"), 4);
    // The next plan may try again.
    let handle = configure(&providers).await;
    assert_eq!(value_in(&read(&providers, &handle, "c").await), "current");
}

#[tokio::test(flavor = "multi_thread")]
async fn stopping_ends_a_provider_that_is_still_starting() {
    for call in ["Start", "GetProviderSchema"] {
        let workspace = in_protocol(false);
        workspace.fail(call, Fault::Hang);
        let providers = providers(&workspace);
        providers.start_early([source()]);
        crate::workspace::wait_until("it hangs", || workspace.count(call) == 1);
        providers.stop().await;
        assert!(workspace.running().is_empty());
    }
}
