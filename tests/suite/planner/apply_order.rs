//! Plans that Terraform refuses because no order could apply them.

use planscope::planner::plan::Mode;
use serde_json::json;

use crate::scenario::{Scenario, Summary};

#[test]
fn an_orphan_that_must_go_last_blocks_the_replacement_of_what_it_needed() {
    let plan = |create_before_destroy: bool| {
        let orphan = json!({"dependencies": ["test_thing.a"], "create_before_destroy": create_before_destroy});
        Scenario::new(r#"resource "test_thing" "a" {}"#)
            .stored_with("test_thing.a", json!({}), json!({"status": "tainted"}))
            .stored_with("test_thing.b", json!({}), orphan)
            .plan(Mode::Normal)
    };
    assert_eq!(plan(false).errors(), [""; 0]);
    let refused = plan(true);
    assert_eq!(refused.errors(), ["Cycle"]);
    let path = "test_thing.a → test_thing.a (destroy) → test_thing.b (destroy) → test_thing.a.";
    assert!(refused.diagnostics[0].detail.ends_with(path), "{}", refused.diagnostics[0].detail);
    assert_eq!(refused.changes(), plan(false).changes());
}

#[test]
fn a_dependency_turned_round_is_a_cycle_only_once_a_refresh_records_it() {
    let scenario = Scenario::new(
        r#"
        resource "test_thing" "a" { value = test_thing.b.id }
        resource "test_thing" "b" {}"#,
    )
    .stored_with("test_thing.a", json!({}), json!({"status": "tainted"}))
    .stored_with(
        "test_thing.b",
        json!({}),
        json!({"status": "tainted", "dependencies": ["test_thing.a"]}),
    );
    let modes = [Mode::Normal, Mode::RefreshOnly, Mode::NoRefresh, Mode::Destroy];
    assert_eq!(modes.map(|mode| scenario.plan(mode).errored()), [true, false, false, true]);
}

#[test]
fn a_cycle_through_a_provider_names_it() {
    let plan = Scenario::new(
        r#"
        provider "test" { region = terraform_data.region.input }
        resource "terraform_data" "region" { input = "north" }"#,
    )
    .stored_with("terraform_data.region", json!({}), json!({"dependencies": ["test_thing.old"]}))
    .stored("test_thing.old", json!({}))
    .plan(Mode::Normal);
    assert_eq!(plan.errors(), ["Cycle"]);
    let path =
        "terraform_data.region → test_thing.old (destroy) → provider.test → terraform_data.region.";
    assert!(plan.diagnostics[0].detail.ends_with(path), "{}", plan.diagnostics[0].detail);
}
