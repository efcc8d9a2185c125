use planscope::planner::plan::{Mode, Plan};
use planscope::report::{Mask, json as print};
use serde_json::Value as Json;

use super::*;

fn document(plan: &Plan) -> Json {
    serde_json::from_str(&written(|out| print::plan(out, plan))).expect("the output is JSON")
}

fn count(list: &Json) -> usize {
    list.as_array().map_or(0, Vec::len)
}

#[test]
fn each_mode_lists_what_terraform_lists() {
    let scenario = shrinking();
    for (mode, expected) in [
        (Mode::Normal, [2, 2, 2, 1]),
        (Mode::RefreshOnly, [0, 2, 2, 0]),
        (Mode::NoRefresh, [2, 0, 2, 1]),
        (Mode::Destroy, [2, 0, 2, 0]),
    ] {
        let it = document(&scenario.plan(mode));
        let lists = [
            &it["resource_changes"],
            &it["resource_drift"],
            &it["prior_state"]["values"]["root_module"]["resources"],
            &it["planned_values"]["root_module"]["resources"],
        ];
        assert_eq!(lists.map(count), expected, "{mode}");
    }
}

#[test]
fn a_change_is_split_into_values_unknowns_and_marks() {
    let it = document(
        &Scenario::new(r#"resource "test_thing" "a" { secret = "in the clear" }"#)
            .plan(Mode::Normal),
    );
    let change = &it["resource_changes"][0]["change"];
    assert_eq!(change["after"]["secret"], "in the clear");
    assert_eq!(change["after"].get("id"), None);
    assert_eq!(change["after_unknown"], json!({ "id": true, "size": true, "rule": [] }));
    assert_eq!(change["after_sensitive"], json!({ "secret": true, "rule": [] }));
}

#[test]
fn a_write_only_literal_is_only_in_the_configuration() {
    let mut it = document(
        &Scenario::new(r#"resource "test_thing" "a" { token = "only for the provider" }"#)
            .plan(Mode::Normal),
    );
    assert_eq!(
        it["configuration"].take()["root_module"]["resources"][0]["expressions"],
        json!({ "token": { "constant_value": "only for the provider" } })
    );
    assert!(!it.to_string().contains("only for the provider"));
}

#[test]
fn a_failure_has_its_place() {
    let it = document(&Scenario::new("\noutput \"a\" { value = var.missing }").plan(Mode::Normal));
    assert_eq!(it["errored"], true);
    let range = &it["diagnostics"][0]["range"];
    assert_eq!((&range["filename"], &range["start"]["line"]), (&json!("main.tf"), &json!(2)));
}

#[test]
fn the_trace_names_the_orphan_and_its_flags() {
    let plan = shrinking().plan(Mode::RefreshOnly);
    let text = written(|out| print::trace(out, &plan, &Mask::of([&plan])));
    let events: Vec<Json> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let expand = events.iter().find(|it| it["event"] == "expand").unwrap();
    assert_eq!(
        [&expand["desired"], &expand["orphans"]],
        [&json!(["test_thing.a[0]"]), &json!(["test_thing.a[1]"])]
    );
    let orphan = events.iter().find(|it| it["kind"] == "orphan").unwrap();
    let fields = ["address", "skip_refresh", "skip_plan_changes", "in_planned_state", "actions"]
        .map(|name| &orphan[name]);
    assert_eq!(json!(fields), json!(["test_thing.a[1]", false, true, true, []]));
}
