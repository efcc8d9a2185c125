//! A failure names its cause and costs only what depends on it.

use planscope::planner::plan::{Mode, Outcome};
use serde_json::json;

use crate::scenario::{Scenario, Summary};

#[test]
fn one_failure_blocks_only_its_dependents_in_its_module_instance() {
    let plan = Scenario::new(
        r#"
        module "m" {
          source   = "./m"
          for_each = toset(["fine", "refused"])
          value    = each.key
        }
        resource "test_thing" "apart" {}
        resource "test_thing" "after" { value = module.m["fine"].id }"#,
    )
    .file(
        "m/main.tf",
        r#"variable "value" {}
        resource "test_thing" "first" { value = var.value }
        resource "test_thing" "second" { value = test_thing.first.id }
        output "id" { value = test_thing.second.id }"#,
    )
    .stored("module.m[\"refused\"].test_thing.second", json!({}))
    .plan(Mode::Normal);
    assert_eq!(plan.errors(), ["m/main.tf:2: Refused"]);
    let expected = [
        "test_thing.apart: create",
        "module.m[\"fine\"].test_thing.first: create",
        "module.m[\"fine\"].test_thing.second: create",
    ];
    assert_eq!(plan.changes(), expected);
    assert_eq!(plan.object("module.m[\"refused\"].test_thing.first").outcome, Outcome::Failed);
    assert_eq!(plan.object("module.m[\"refused\"].test_thing.second").outcome, Outcome::Blocked);
}

#[test]
fn objects_under_a_failed_expansion_are_not_taken_for_orphans() {
    let plan = Scenario::new(
        "resource \"test_thing\" \"a\" {}\nmodule \"m\" {\n source = \"./m\"\n count = test_thing.a.id\n}",
    )
    .file("m/main.tf", "resource \"test_thing\" \"b\" {}")
    .stored("module.m[0].test_thing.b", json!({}))
    .plan(Mode::Normal);
    assert_eq!(plan.errors(), ["main.tf:4: Invalid count argument"]);
    assert_eq!(plan.changes(), ["test_thing.a: create"]);
    assert_eq!(plan.object("module.m[0].test_thing.b").outcome, Outcome::Blocked);
}

#[test]
fn mistakes_are_found_where_count_is_zero_and_the_rest_is_planned() {
    for (value, error) in [
        ("var.typo", "Reference to undeclared input variable"),
        ("test_thing.typo.id", "Reference to undeclared resource"),
        ("test_thing.one.typo", "Unsupported attribute"),
        ("test_thing.one.rule[0]", "Cannot index a set value"),
        ("test_thing.one[0].id", "Unexpected resource instance key"),
        ("test_thing.none.id", "Missing resource instance key"),
        ("each.key", "Reference to \"each\" in context without for_each"),
        ("[]", "Incorrect attribute value type"),
    ] {
        let config =
            format!("resource \"test_thing\" \"none\" {{\n count = 0\n value = {value}\n}}");
        let plan = Scenario::new(&config)
            .file("one.tf", "resource \"test_thing\" \"one\" {}")
            .plan(Mode::Normal);
        assert_eq!(plan.errors(), [format!("main.tf:3: {error}")]);
        assert_eq!(plan.changes(), ["test_thing.one: create"]);
    }
}

#[test]
fn a_block_may_name_itself_only_while_it_has_no_instance() {
    let errors = |count| {
        let config = format!(
            "resource \"test_thing\" \"a\" {{\n count = {count}\n value = test_thing.a[0].id\n}}"
        );
        Scenario::new(&config).plan(Mode::Normal).errors()
    };
    assert_eq!((errors(0), errors(1)), (vec![], vec!["main.tf:3: Self-referential block".into()]));
}

#[test]
fn a_cycle_is_told_as_a_path() {
    let config = "locals {\n a = local.b\n b = local.c\n c = test_thing.d.id\n}\n\
                  resource \"test_thing\" \"d\" { value = local.b }";
    let plan = Scenario::new(config).plan(Mode::Normal);
    assert_eq!(plan.errors(), ["main.tf:3: Cycle"]);
    assert!(plan.diagnostics[0].detail.ends_with("local.b → local.c → test_thing.d → local.b."));
}

#[test]
fn too_many_instances_are_refused_before_they_are_made() {
    let plan =
        Scenario::new("resource \"test_thing\" \"a\" { count = 4000000000 }").plan(Mode::Normal);
    assert_eq!(plan.errors(), ["main.tf:1: Invalid count argument"]);
    assert!(plan.diagnostics[0].detail.contains("limit"));
}

#[test]
fn a_failed_condition_is_a_warning_in_refresh_only_and_keeps_its_secret() {
    let scenario = Scenario::new(
        r#"resource "test_thing" "a" {
          secret = "hunter2"
          lifecycle {
            postcondition {
              condition     = self.secret == "other"
              error_message = "It is ${self.secret}."
            }
          }
        }"#,
    )
    .stored("test_thing.a", json!({"secret": "hunter2"}));
    assert_eq!(scenario.plan(Mode::Normal).errors(), ["main.tf:5: Resource postcondition failed"]);
    let plan = scenario.plan(Mode::RefreshOnly);
    assert_eq!((plan.errored(), plan.diagnostics.len()), (false, 1));
    assert!(!plan.diagnostics[0].detail.contains("hunter2"));
}

#[test]
fn a_validation_error_does_not_wait_for_a_provider_that_never_gets_configured() {
    let plan = Scenario::new(
        r#"provider "test" { region = "unreachable" }
        resource "test_thing" "fine" {}
        resource "terraform_data" "apart" {}
        output "wrong" { value = var.typo }"#,
    )
    .stored("test_thing.fine", json!({}))
    .plan(Mode::Normal);
    assert_eq!(plan.errors(), ["main.tf:4: Reference to undeclared input variable"]);
    assert_eq!(plan.diagnostics[1].summary, "Provider is slow to configure");
    assert_eq!(plan.object("test_thing.fine").outcome, Outcome::Blocked);
    assert_eq!(plan.changes(), ["terraform_data.apart: create"]);
}
