use super::*;

#[track_caller]
fn groups(scenario: Scenario) -> Vec<String> {
    described(&reviewed(&planned(&scenario), None).groups)
}

#[test]
fn an_instance_with_two_causes_is_in_two_groups_and_the_rare_one_is_first() {
    let main = with_cost_tag(SERVICES).replace("days = {}", "days = { b = \"1\" }");
    assert_eq!(
        groups(services(&main)),
        ["update log[b] [value] main.tf:2", "update log[a] log[b] log[c] [tags[cost]] main.tf:5"]
    );
}

#[test]
fn the_same_attribute_from_two_lines_is_two_groups() {
    let main = SERVICES.replace("days = {}", "days = {\n a = \"1\"\n b = \"1\"\n}");
    assert_eq!(
        groups(services(&main)),
        ["update log[a] [value] main.tf:3", "update log[b] [value] main.tf:4"]
    );
}

#[test]
fn a_part_of_a_text_that_stays_the_same_is_not_the_cause() {
    let main = r#"locals {
  names = {
    a = "orders"
    b = "billing"
  }
  prefix = "prod"
}
resource "test_thing" "queue" {
  for_each = local.names
  value    = "${local.prefix}-${each.value}"
}"#;
    let scenario = Scenario::new(main)
        .stored("test_thing.queue[\"a\"]", json!({"value": "dev-orders"}))
        .stored("test_thing.queue[\"b\"]", json!({"value": "dev-billing"}));
    assert_eq!(groups(scenario), ["update queue[a] queue[b] [value] main.tf:6"]);
}

#[test]
fn a_tag_that_is_taken_away_is_one_group() {
    let main = SERVICES.replace("team = \"shop\"", "");
    assert_eq!(groups(services(&main)), ["update log[a] log[b] log[c] [tags[team]] main.tf:3"]);
}

#[test]
fn a_chain_of_unknowns_folds_under_the_replacement_that_starts_it() {
    let main = r#"resource "test_thing" "db" { zone = "b" }
resource "test_thing" "app" { zone = test_thing.db.id }
data "test_lookup" "name" { key = test_thing.app.id }
resource "test_thing" "dns" {
  value = data.test_lookup.name.result
  tags  = { owner = "me" }
}"#;
    let scenario = Scenario::new(main)
        .stored("test_thing.db", json!({"id": "d", "zone": "a"}))
        .stored("test_thing.app", json!({"id": "p", "zone": "d"}))
        .stored("test_thing.dns", json!({"value": "p"}));
    let review = reviewed(&planned(&scenario), None);
    assert_eq!(
        described(&review.groups),
        [
            "delete+create db [zone] main.tf:1 then data.test_lookup.name app dns",
            "update dns [tags[owner]] main.tf:6"
        ]
    );
    assert!(review.groups[0].followers[1].action.is_replace());
}

#[test]
fn what_a_new_object_lacks_is_not_an_edit_but_its_tags_are() {
    let main = "resource \"test_thing\" \"db\" {\n zone = \"b\"\n tags = { a = \"1\" }\n}";
    let scenario =
        Scenario::new(main).stored("test_thing.db", json!({"zone": "a", "size": "large"}));
    assert_eq!(
        groups(scenario),
        ["delete+create db [zone] main.tf:2", "update db [tags[a]] main.tf:3"]
    );
}

#[test]
fn all_that_a_key_adds_or_takes_away_is_one_group() {
    let main = r#"locals {
  services = {
    kept = {}
    new  = {}
  }
}
module "service" {
  source   = "./service"
  for_each = local.services
}"#;
    let module = "resource \"test_thing\" \"a\" {}\nresource \"test_thing\" \"b\" {}";
    let mut scenario = Scenario::new(main).file("service/main.tf", module);
    for (key, name) in [("kept", "a"), ("kept", "b"), ("old", "a"), ("old", "b")] {
        scenario =
            scenario.stored(&format!("module.service[\"{key}\"].test_thing.{name}"), json!({}));
    }
    assert_eq!(
        groups(scenario),
        [
            "delete module.service[old].a module.service[old].b [] main.tf:2",
            "create module.service[new].a module.service[new].b [] main.tf:4"
        ]
    );
}

#[test]
fn every_kind_of_change_is_in_some_group() {
    let main = r#"resource "test_thing" "tainted" {}
resource "test_thing" "new" {}
resource "test_thing" "gone" {}
resource "test_thing" "renamed" {}
moved {
  from = test_thing.old
  to   = test_thing.renamed
}
removed {
  from = test_thing.forgotten
  lifecycle { destroy = false }
}"#;
    let scenario = Scenario::new(main)
        .stored_with("test_thing.tainted", json!({}), json!({"status": "tainted"}))
        .stored("test_thing.gone", json!({}))
        .drifted("test_thing.gone", json!(null))
        .stored("test_thing.old", json!({}))
        .stored("test_thing.forgotten", json!({}))
        .stored("test_thing.orphan", json!({}));
    assert_eq!(
        groups(scenario),
        [
            "delete orphan []",
            "delete+create tainted []",
            "forget forgotten [] main.tf:9",
            "create gone [] main.tf:3",
            "create new [] main.tf:2",
            "no-op renamed []"
        ]
    );
}
