//! One secret marks a whole set of blocks.

use super::*;

fn rules(ports: &[&str]) -> Scenario {
    let blocks: String = ports.iter().map(|port| format!("  rule {{ port = {port} }}\n")).collect();
    let config = format!("resource \"test_thing\" \"a\" {{\n{blocks}}}");
    let stored = ["hunter-old", "443"].map(|port| json!({ "port": port, "arn": null }));
    with_secret(r#""hunter-new""#, &config).stored_with(
        "test_thing.a",
        json!({ "rule": stored }),
        sensitive_at("rule"),
    )
}

#[test]
fn the_elements_that_do_not_derive_from_it_are_shown() {
    let scenario = rules(&["var.word", "443", "2222"]);
    Forms::of(&scenario).hide("hunter").show("text markdown why explorer", r#""2222""#);
    let json = json_plan(&scenario.plan(Mode::Normal));
    assert_eq!(json["resource_changes"][0]["change"]["after_sensitive"]["rule"], true);
}

#[test]
fn an_element_that_may_have_been_the_secret_stays_hidden() {
    Forms::of(&rules(&["443", "2222"])).hide("hunter").show("text", r#""2222""#);
}

#[test]
fn a_set_that_is_hidden_whole_says_how_many_elements_change() {
    let gone = rules(&[]).file("main.tf", "");
    Forms::of(&gone)
        .hide("hunter")
        .show("text markdown", "0 elements added, 2 removed, 0 unchanged");
}

#[test]
fn a_set_that_is_declared_sensitive_is_hidden_whole() {
    let config = r#"
locals {
  some = toset([var.word, "plain"])
  all  = sensitive(toset([var.word, "hunter-too"]))
}"#;
    Forms::of(&with_secret(r#""hunter-two""#, config))
        .hide("hunter")
        .show("trace", r#"local.some = [(sensitive), "plain"]"#);
}
