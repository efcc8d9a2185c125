//! Resources: arguments, nested blocks, and what the provider and the state add.

use planscope::planner::origins::Source;
use serde_json::json;

use super::*;

const MAIN: &str = r#"locals {
  ports = {
    web = 80 # web port
    tls = 443 # tls port
  }
}
resource "test_thing" "a" { # a
  value = "new" # a's value
  zone  = "configured"
  rule {
    port = 5 # fixed port
  }
  dynamic "rule" {
    for_each = local.ports
    iterator = it
    content { port = it.value }
  }
  lifecycle { ignore_changes = [zone] } # ignored
}
resource "test_thing" "b" { # b
  for_each = toset([
    "y", # y
    "x", # x
  ])
  value = test_thing.a.value
  zone  = each.key
}
data "test_lookup" "c" { key = "k" } # c
locals {
  ids  = [for it in test_thing.b : it.id]
  read = data.test_lookup.c.result
  when = "${test_thing.a.id}-${timestamp()}" # when
}
"#;

fn scenario() -> Scenario {
    Scenario::new(MAIN)
        .stored("test_thing.a", json!({"value": "old", "zone": "kept", "size": "1"}))
        .drifted("test_thing.a", json!({"size": "2"}))
}

#[test]
fn an_argument_leads_through_resources_and_keys() {
    traced(scenario())
        .enters("test_thing.b[\"x\"].value", &["a's value"])
        .enters("test_thing.b[\"x\"].zone", &["x"])
        .enters("test_thing.b[\"y\"].zone", &["y"]);
}

#[test]
fn an_element_of_a_set_of_blocks_leads_to_the_block_that_made_it() {
    let traced = traced(scenario());
    let rules = traced.plan.object("test_thing.a").planned.as_ref().unwrap().get("rule").unwrap();
    assert_eq!(rules.children().count(), 3);
    for (index, rule) in rules.children().enumerate() {
        let line = match rule.get("port").unwrap().as_str().unwrap() {
            "5" => "fixed port",
            "80" => "web port",
            _ => "tls port",
        };
        traced.enters(&format!("test_thing.a.rule[{index}].port"), &[line]);
    }
}

#[test]
fn what_no_argument_gives_says_who_did() {
    let traced = traced(scenario());
    for (subject, source, line) in [
        ("test_thing.a.id", Source::State, "a"),
        ("test_thing.a.size", Source::Refresh, "a"),
        ("test_thing.a.zone", Source::Ignored, "ignored"),
        ("local.ids[0]", Source::Unknown, "b"),
        ("local.read", Source::Read, "c"),
    ] {
        let origins = traced.enters(subject, &[line]).origins(subject);
        assert_eq!(origins.entries()[0].origin.source, source, "{subject}");
    }
    let origins = traced.origins("local.when");
    let starts: Vec<_> = origins.unknowns().iter().map(|it| it.describe_start().unwrap()).collect();
    assert_eq!(starts, ["timestamp() (main.tf:32)"]);
}

#[test]
fn in_refresh_only_a_changed_argument_is_not_the_origin() {
    Traced::of(scenario(), Mode::RefreshOnly).enters("test_thing.a.value", &["a"]);
}

#[test]
fn the_graph_s_nodes_are_those_on_the_way() {
    let nodes = traced(scenario()).origins("test_thing.b[\"x\"].value").graph_nodes();
    let names: Vec<_> = nodes.iter().map(|it| it.1.to_string()).collect();
    assert_eq!(names, ["test_thing.a", "test_thing.b"]);
}
