//! What keeps large plans fast, shown by counting and never by a clock. tests/benchmark has the times.

use planscope::base::value::Value;
use planscope::planner::plan::{Mode, Options, Plan};
use serde_json::json;

use crate::scenario::{Scenario, Summary};

/// Two instances of `b` evaluate the expression, beside a hundred of `a`.
fn evaluated_twice(expression: &str) -> [Value; 2] {
    let plan: Plan = Scenario::new(&format!(
        r#"
        resource "terraform_data" "a" {{
          count = 100
          input = ["even${{count.index}}", "odd${{count.index}}"]
        }}
        resource "terraform_data" "b" {{
          count = 2
          input = {expression}
        }}"#
    ))
    .plan(Mode::Normal);
    ["terraform_data.b[0]", "terraform_data.b[1]"]
        .map(|it| plan.object(it).config.as_ref().unwrap().get("input").unwrap().clone())
}

#[test]
fn instances_share_one_splat_and_one_call_over_a_large_value() {
    for expression in ["terraform_data.a[*].input[1]", "toset(flatten(terraform_data.a[*].input))"]
    {
        let [first, second] = evaluated_twice(expression);
        assert!(first.is_clone_of(&second), "{expression}");
    }
}

#[test]
fn what_differs_between_instances_is_not_shared() {
    for (expression, want) in [
        ("(terraform_data.a[*].input[count.index])[7]", ["even7", "odd7"]),
        ("element(terraform_data.a[*].input[0], count.index)", ["even0", "even1"]),
        ("(slice(terraform_data.a, count.index, 99)[*].input[0])[0]", ["even0", "even1"]),
    ] {
        assert_eq!(evaluated_twice(expression), want.map(Value::from), "{expression}");
    }
    let marked = "length([terraform_data.a, sensitive(terraform_data.a)][count.index][*].id)";
    assert_eq!(evaluated_twice(marked).map(|it| it.marks().sensitive), [false, true]);
}

#[test]
fn no_validation_is_sent_twice() {
    let scenario = Scenario::new(
        r#"
        resource "test_thing" "constant" { value = "a" }
        resource "test_thing" "alike" {
          count = 3
          value = "b${count.index % 2}"
        }"#,
    );
    assert_eq!(scenario.plan(Mode::Normal).errors(), [""; 0]);
    // "a", "b" and an unknown, "b0" and "b1".
    assert_eq!(scenario.cloud.count("ValidateResourceConfig"), 4);
}

#[test]
fn reads_along_a_chain_of_references_overlap_up_to_the_limit() {
    let block = |index: usize| match index.checked_sub(1) {
        Some(before) => {
            format!("resource \"test_thing\" \"r{index}\" {{ value = test_thing.r{before}.id }}\n")
        }
        None => "resource \"test_thing\" \"r0\" {}\n".into(),
    };
    let mut scenario = Scenario::new(&(0..12).map(block).collect::<String>());
    for index in 0..12 {
        scenario = scenario.stored(&format!("test_thing.r{index}"), json!({}));
    }
    scenario.cloud.answer_reads_in_groups(4);
    let options = Options { parallelism: 4.try_into().unwrap(), ..Options::new(Mode::Normal) };
    assert_eq!(scenario.plan_with(&options).errors(), [""; 0]);
    assert_eq!(scenario.cloud.most_reads_at_once(), 4);
    assert_eq!(scenario.cloud.count("ReadResource"), 12);
}

#[test]
fn reads_wait_for_the_data_sources_before_them_and_then_overlap() {
    let scenario = Scenario::new(
        r#"
        data "test_lookup" "address" { key = "host" }
        data "test_lookup" "login" { key = data.test_lookup.address.result }
        ephemeral "test_lookup" "tunnel" { key = data.test_lookup.login.result }
        resource "test_thing" "first" { depends_on = [ephemeral.test_lookup.tunnel] }
        module "m" {
          source     = "./m"
          depends_on = [test_thing.first]
        }"#,
    )
    .file("m/main.tf", r#"resource "test_thing" "second" {}"#)
    .stored("test_thing.first", json!({}))
    .stored("module.m.test_thing.second", json!({}));
    scenario.cloud.answer_reads_in_groups(2);
    assert_eq!(scenario.plan(Mode::Normal).errors(), [""; 0]);
    let calls = scenario.cloud.calls();
    let names = calls.iter().filter_map(|it| it.split(' ').next());
    let reads: Vec<_> =
        names.filter(|it| it.starts_with("Read") || it.starts_with("Open")).collect();
    let (data, object) = ("ReadDataSource", "ReadResource");
    assert_eq!(reads, [data, data, "OpenEphemeralResource", object, object]);
}

#[test]
fn nothing_is_read_behind_a_data_source_that_fails() {
    let scenario = Scenario::new(
        r#"
        data "test_lookup" "tunnel" { key = "refused" }
        resource "test_thing" "behind" { depends_on = [data.test_lookup.tunnel] }"#,
    )
    .stored("test_thing.behind", json!({}));
    assert_eq!(scenario.plan(Mode::Normal).errors(), ["main.tf:2: Refused"]);
    assert_eq!(scenario.cloud.count("ReadResource"), 0);
}
