//! `why` on a workspace, a recording and a saved plan.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::sandbox::Sandbox;

fn causes(answer: &Json) -> BTreeSet<&str> {
    answer["findings"].as_array().unwrap().iter().map(|it| it["cause"].as_str().unwrap()).collect()
}

#[test]
fn the_demo_shows_every_cause() {
    let answer = Sandbox::empty().run("why --from demo --probe --json").ok().json();
    let every = "refresh_skipped ignore_changes unmanaged read_gap unconfigured config_changed drift \
                 forces_replacement unknown_value deferred_read orphan index_shift replace_triggered \
                 tainted create_before_destroy";
    assert_eq!(causes(&answer), every.split(' ').collect());
    let findings = answer["findings"].as_array().unwrap();
    let about = |cause: &str| {
        let of_cause = findings.iter().filter(|it| it["cause"] == cause);
        of_cause.map(|it| format!("{} {}", it["address"], it["attribute"])).collect::<BTreeSet<_>>()
    };
    assert_eq!(about("unmanaged").len(), 3, "two objects of one name get two addresses");
    assert_eq!(about("config_changed").len(), 4, "a replacement's lost defaults are no edits");
}

#[test]
fn a_probe_that_was_not_recorded_is_said_to_be_so() {
    let ran = Sandbox::empty().run("why --from demo aws_sns_topic.other --id other").ok();
    ran.prints("never declared").prints("this probe was not recorded");
}

#[test]
fn a_script_that_skips_the_refresh_is_found_and_recorded() {
    let sandbox = Sandbox::with_orphan().file("plan.sh", "set -e\nterraform plan -refresh=false\n");
    sandbox.run("record r.json").ok();
    let live = sandbox.run("why --json").ok().json();
    assert_eq!(
        live["findings"][0]["source"],
        serde_json::json!({"filename": "plan.sh", "line": 2})
    );
    std::fs::remove_file(sandbox.path("plan.sh")).unwrap();
    assert_eq!(sandbox.run("why --json --from r.json").ok().json(), live);
}

#[test]
fn a_saved_plan_explains_its_changes_and_says_what_it_cannot() {
    let sandbox = Sandbox::with_orphan();
    let plan = sandbox.plan("").to_string();
    let answer = sandbox.file("plan.json", plan).run("why --json --from plan.json").ok().json();
    assert!(causes(&answer).contains("orphan"), "{answer}");
    assert!(answer["unchecked"].to_string().contains("ignore_changes"), "{answer}");
}

#[test]
fn a_plan_that_fails_is_a_failure_and_not_nothing_found() {
    let sandbox = Sandbox::empty().file("main.tf", "output {");
    assert_eq!(sandbox.run("why --json").fails_with("main.tf").json()["errored"], true);
    assert!(!sandbox.run("why").fails_with("main.tf").stdout.contains("Checked"));
    sandbox.run("why --id x").fails_with("ADDRESS");
}
