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
    assert_eq!(about("unmanaged").len(), 1, "the cloud's default groups are left out");
    assert_eq!(about("config_changed").len(), 6, "a replacement's lost defaults are no edits");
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

#[test]
fn every_format_says_where_it_looked() {
    let sandbox = Sandbox::with_orphan();
    for command in [
        "why",
        "why --format markdown",
        "plan",
        "plan --format markdown",
        "compare",
        "trace",
        "review",
        "review --format markdown",
    ] {
        sandbox
            .run(command)
            .ok()
            .prints("default")
            .prints("backend local terraform.tfstate · serial 1");
    }
    let context = &sandbox.run("why --json").ok().json()["context"];
    assert_eq!((&context["workspace"], &context["backend"]), (&"default".into(), &"local".into()));
    assert_eq!(context["state_serial"], 1);
}

#[test]
fn an_empty_workspace_beside_a_full_one_is_the_first_finding_also_in_a_recording() {
    let sandbox = Sandbox::with_orphan().env("TF_WORKSPACE", "staging");
    sandbox.run("record r.json").ok();
    assert!(!sandbox.read("r.json").contains("id-0"), "the other state stays out");
    for command in ["why --json", "why --json --from r.json"] {
        let first = &sandbox.run(command).ok().json()["findings"][0];
        assert_eq!(first["cause"], "context");
        assert!(first["summary"].to_string().contains(r#"but \"default\" has 2"#), "{first}");
    }
    let alone = Sandbox::empty().file("main.tf", super::sandbox::CONFIG);
    assert!(!causes(&alone.run("why --json").ok().json()).contains("context"));
}

#[test]
fn a_muted_finding_is_counted_and_can_be_shown() {
    let mute = "[[mute]]\naddress = 'terraform_data.item[0]'\nreason = 'ticket 12'\n";
    let sandbox = Sandbox::with_orphan().file(".planscope.toml", mute);
    let quiet = sandbox.run("why").ok().prints("1 muted").prints("ticket 12 (.planscope.toml:");
    let label = "config_changed  terraform_data.item[0]";
    assert!(!quiet.stdout.contains(label), "{quiet:#?}");
    sandbox.run("why --show-muted").ok().prints(label).prints("Muted by");
}

#[test]
fn fail_on_exits_with_3_unless_the_plan_failed() {
    let sandbox = Sandbox::with_orphan();
    assert_eq!(sandbox.run("why --fail-on destroy").code, Some(3));
    sandbox.run("why --fail-on drift,hidden").ok();
    let broken = sandbox.file("more.tf", "output \"o\" { value = [][0] }");
    assert_eq!(broken.run("why --fail-on destroy").code, Some(1));
}

#[test]
fn from_twice_points_to_base_and_a_missing_base_is_an_error() {
    let sandbox = Sandbox::with_orphan();
    sandbox.run("why --from a.json -from=b.json").fails_with("--base");
    sandbox.run("why --base yesterday.json").fails_with("planscope record");
}
