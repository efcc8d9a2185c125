//! Plans of one session: other modes, other variables and other files, all from one read of the cloud.

use planscope::base::address::ProviderAddress;
use planscope::planner::plan::{Mode, Options, Overrides, Plan, PlanRequest};
use planscope::provider::{Operation, Request};
use serde_json::json;

use crate::scenario::{Scenario, Summary};

const SIZED: &str = r#"
variable "size" { default = "small" }
resource "test_thing" "a" { value = var.size }
"#;

fn sized() -> Scenario {
    Scenario::new(SIZED).stored("test_thing.a", json!({"value": "small"}))
}

fn overridden(scenario: &Scenario, variables: &[(&str, &str)], files: &[(&str, &str)]) -> Plan {
    let overrides = Overrides {
        variables: variables.iter().map(|&(name, text)| (name.into(), text.into())).collect(),
        files: files.iter().map(|&(path, text)| (path.into(), text.as_bytes().into())).collect(),
        ..Overrides::default()
    };
    scenario.plan_request(&PlanRequest { overrides, options: Options::new(Mode::Normal) })
}

#[test]
fn an_overridden_variable_wins_over_files_and_reads_nothing_again() {
    let scenario = sized().file("terraform.tfvars", "size = \"small\"");
    assert_eq!(scenario.plan(Mode::Normal).changes(), ["test_thing.a: no-op"]);
    assert_eq!(
        overridden(&scenario, &[("size", r#""big""#)], &[]).changes(),
        ["test_thing.a: update"]
    );
    assert_eq!(scenario.plan(Mode::Normal).changes(), ["test_thing.a: no-op"]);
    assert_eq!(scenario.cloud.count("ReadResource"), 1);

    let misspelt = overridden(&scenario, &[("sise", r#""big""#)], &[]);
    assert_eq!(misspelt.errors(), ["Value for undeclared variable"]);
}

#[test]
fn overridden_files_replace_add_and_are_seen_by_functions() {
    let files = [
        ("./main.tf", "module \"m\" { source = \"./m\" }"),
        ("m/main.tf", "resource \"test_thing\" \"a\" { value = file(\"size\") }"),
        ("moved.tf", "moved {\n from = test_thing.a\n to = module.m.test_thing.a\n}"),
        ("size", "small"),
    ];
    let plan = overridden(&sized(), &[], &files);
    assert_eq!(plan.changes(), ["module.m.test_thing.a: no-op"], "{:?}", plan.errors());
}

/// The provider's region is "new" in a normal plan, and "old" in a refresh-only one.
fn settings_that_differ_between_modes() -> Scenario {
    let main_tf = r#"
        resource "terraform_data" "region" { input = "new" }
        provider "test" { region = terraform_data.region.input }
        resource "test_thing" "a" {}
    "#;
    let input = json!({"value": "old", "type": "string"});
    Scenario::new(main_tf)
        .stored("terraform_data.region", json!({"input": input, "output": input}))
        .stored("test_thing.a", json!({}))
}

#[test]
fn a_save_reads_nothing_again_where_a_providers_settings_differ_between_modes() {
    let scenario = settings_that_differ_between_modes();
    for _ in 0..20 {
        for mode in [Mode::Normal, Mode::RefreshOnly] {
            assert_eq!(scenario.plan(mode).errors(), [""; 0]);
        }
        scenario.providers.clear_local_reads();
    }
    assert_eq!(scenario.cloud.count("Configure"), 2);
    assert_eq!(scenario.cloud.count("ReadResource"), 2);
}

#[test]
fn each_plan_keeps_the_provider_that_it_configured() {
    let scenario = settings_that_differ_between_modes();
    let plans = [scenario.plan(Mode::Normal), scenario.plan(Mode::RefreshOnly)];
    let address: ProviderAddress = plans[0].object("test_thing.a").provider.clone();
    let is_cached = |plan: &Plan| {
        let handle = plan.scopes.as_ref().unwrap().provider(&address).unwrap();
        let operation = Operation::Import(planscope::provider::ImportKey::Id("b".into()));
        let request = Request { name: "test_thing".into(), operation };
        scenario.runtime.block_on(handle.call(None, request)).cached
    };
    assert_eq!([0, 1, 0, 1].map(|it| is_cached(&plans[it])), [false, false, true, true]);
}
