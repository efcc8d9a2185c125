//! Edits that the plan doesn't show.

use serde_json::json;

use super::{NONE, about, thing};
use crate::scenario::Scenario;

#[test]
fn a_value_that_loses_is_reported_if_it_differs_and_feeds_the_question() {
    let scenario = |lost: &str| {
        Scenario::new(
            &(thing("a", "value = var.v") + &thing("b", "") + "variable \"v\" { type = string }"),
        )
        .file("terraform.tfvars", &format!("\nv = {lost}"))
        .file("z.auto.tfvars", "v = \"1\"")
        .stored("test_thing.a", json!({"value": "1"}))
        .stored("test_thing.b", json!({}))
    };
    let answer = about("").of(&scenario("2"));
    assert_eq!(answer.labels(), ["● overridden  var.v"]);
    answer.has(0, "summary", "terraform.tfvars:2 has no effect: z.auto.tfvars:1");
    assert_eq!(answer.explanation.hidden(), 0);
    assert_eq!(about("test_thing.a").of(&scenario("2")).labels().len(), 1);
    assert_eq!(about("test_thing.b").of(&scenario("2")).labels(), NONE);
    assert_eq!(about("").of(&scenario("1")).labels(), NONE);
}

#[test]
fn a_secret_that_loses_stays_secret() {
    let scenario = Scenario::new("variable \"v\" { sensitive = true }")
        .file("terraform.tfvars", "v = \"hunter2\"")
        .file("z.auto.tfvars", "v = \"swordfish\"");
    let answer = about("").of(&scenario);
    assert_eq!(answer.labels(), ["● overridden  var.v"]);
    let all = answer.json().to_string();
    assert!(!all.contains("hunter2") && !all.contains("swordfish"), "{all}");
}

#[test]
fn an_override_file_is_named_for_arguments_and_locals() {
    let scenario = Scenario::new(&(thing("a", "value = 2; zone = local.z") + "locals { z = 2 }"))
        .file("override.tf", &(thing("a", "value = 1") + "locals { z = 1 }"))
        .stored("test_thing.a", json!({"value": "1", "zone": "1"}));
    let answer = about("").of(&scenario);
    assert_eq!(answer.labels(), ["● overridden  local.z", "● overridden  test_thing.a.value"]);
    answer.has(1, "summary", "main.tf:2 sets has no effect: the override in override.tf:2");
}

fn calling(settings: &str) -> Scenario {
    let variable = "variable \"s\" { type = map(object({ size = string, retention_days = optional(number, 7) })) }";
    let call = format!("module \"m\" {{\n source = \"./m\"\n s = {{\n a = {settings}\n }}\n}}\n");
    Scenario::new(&(call + "locals {\n wide = { size = 1, owner = 2 }\n slip = { size = 1, retentionDays = 2 }\n}")).file("m/main.tf", variable)
}

#[test]
fn a_dropped_attribute_is_reported_unless_it_is_part_of_a_wider_object() {
    for (settings, line, words) in [
        ("{ size = 1, retension_days = 2 }", 4, "Did you mean retention_days?"),
        ("{ size = 1, retention = 2 }", 4, "Did you mean retention_days?"),
        ("{ size = 1, keep = 2 }", 4, "not given: retention_days"),
        ("local.slip", 9, "Did you mean retention_days?"),
    ] {
        let answer = about("").of(&calling(settings));
        assert_eq!(answer.labels(), ["● dropped  module.m.var.s"], "{settings}");
        assert_eq!(answer.json()["findings"][0]["source"]["line"], line, "{settings}");
        answer.has(0, "evidence", words);
    }
    about("").of(&calling("local.slip")).has(
        0,
        "patch",
        "+ slip = { size = 1, retention_days = 2 }",
    );
    for settings in ["local.wide", "{ size = 1, retention_days = 2 }"] {
        assert_eq!(about("").of(&calling(settings)).labels(), NONE, "{settings}");
    }
}

#[test]
fn an_entry_that_covers_more_or_less_than_it_seems_to_says_so() {
    let ignoring = |entry: &str| {
        let body = format!("tags = {{ Owner = 2 }}; lifecycle {{ ignore_changes = [{entry}] }}");
        let stored = json!({"tags": {"Owner": "1"}});
        Scenario::new(&thing("a", &body)).stored("test_thing.a", stored)
    };
    let listed = |entry: &str| {
        let block = format!(
            "resource \"terraform_data\" \"a\" {{\n input = [2, 2]\n lifecycle {{ ignore_changes = [{entry}] }}\n}}"
        );
        let stored = json!({"input": {"value": [1, 1], "type": ["tuple", ["number", "number"]]}});
        about("").of(&Scenario::new(&block).stored("terraform_data.a", stored))
    };
    listed("input[\"name\"]").has(1, "evidence", "covers all of input");
    let narrower = listed("input[0]");
    assert_eq!(
        narrower.labels(),
        [
            "● ignore_changes  terraform_data.a.input[0]",
            "● config_changed  terraform_data.a.input[1]"
        ]
    );
    narrower.has(1, "evidence", "covers only that position");
    for (entry, words) in
        [("tags[\"owner\"]", "keys must match in case"), ("tags.Owner", "Write tags[\"Owner\"].")]
    {
        let answer = about("test_thing.a.tags").of(&ignoring(entry));
        let change = answer.labels().iter().position(|it| it.contains("config_changed")).unwrap();
        answer.has(change, "evidence", words);
    }
}
