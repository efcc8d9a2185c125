//! `lifecycle`, data reads and marks.

use planscope::planner::plan::{Cause, Mode, Options};
use serde_json::json;

use crate::scenario::{Scenario, Summary, attribute};

#[test]
fn an_override_keeps_ignore_changes_all_and_ignoring_stops_only_updates() {
    let scenario = Scenario::new(
        r#"
        resource "test_thing" "a" {
          for_each = toset(["kept", "new"])
          value    = "after"
          lifecycle { create_before_destroy = true }
        }"#,
    )
    .file(
        "a_override.tf",
        "resource \"test_thing\" \"a\" {\n lifecycle { ignore_changes = all }\n}",
    )
    .file(
        "override.tf.json",
        r#"{"resource": {"test_thing": {"a": {"lifecycle": {"prevent_destroy": false}}}}}"#,
    )
    .stored("test_thing.a[\"kept\"]", json!({"value": "before"}))
    .stored("test_thing.a[\"old\"]", json!({"value": "before"}));
    let expected = [
        "test_thing.a[\"kept\"]: no-op",
        "test_thing.a[\"new\"]: create",
        "test_thing.a[\"old\"]: delete (delete_because_each_key)",
    ];
    assert_eq!(scenario.plan(Mode::Normal).changes(), expected);

    let replace = vec!["test_thing.a[\"kept\"]".parse().unwrap()];
    let plan = scenario.plan_with(&Options { replace, ..Options::new(Mode::Normal) });
    assert_eq!(plan.changes()[0], "test_thing.a[\"kept\"]: create+delete (replace_by_request)");
    assert_eq!(attribute(&plan.instances[0].planned, "value"), "after");
}

#[test]
fn an_ignored_key_keeps_its_prior_entry_or_absence() {
    let plan = Scenario::new(
        r#"
        resource "test_thing" "a" {
          tags = { changed = "new", added = "new", other = "new", dotted = "new" }
          lifecycle {
            ignore_changes = [tags["changed"], tags["added"], tags["dropped"], tags.dotted]
          }
        }"#,
    )
    .stored("test_thing.a", json!({"tags": {"changed": "old", "dropped": "old", "other": "old"}}))
    .plan(Mode::Normal);
    assert_eq!(
        attribute(&plan.object("test_thing.a").planned, "tags"),
        json!({"changed": "old", "dotted": "new", "dropped": "old", "other": "new"})
    );
}

#[test]
fn set_elements_keep_what_the_provider_computed() {
    let plan = Scenario::new(
        "resource \"test_thing\" \"a\" {\n rule { port = 80 }\n rule { port = 8443 }\n}",
    )
    .stored(
        "test_thing.a",
        json!({"size": "big", "rule": [{"port": "80", "arn": "x"}, {"port": "443", "arn": "y"}]}),
    )
    .plan(Mode::Normal);
    let planned = &plan.object("test_thing.a").planned;
    let mut rules = attribute(planned, "rule").as_array().unwrap().clone();
    rules.sort_by_key(|it| it["port"].to_string());
    assert_eq!(rules, [json!({"arn": "x", "port": "80"}), json!({"arn": null, "port": "8443"})]);
    assert_eq!(attribute(planned, "size"), "big");
}

#[test]
fn replacements_give_their_strongest_reason_and_inherit_creating_first() {
    let plan = Scenario::new(
        r#"
        resource "test_thing" "base" { zone = "new" }
        locals { base = test_thing.base.zone }
        resource "test_thing" "middle" {
          value = local.base
          lifecycle {
            create_before_destroy = true
            replace_triggered_by  = [test_thing.base.zone]
          }
        }
        resource "test_thing" "top" {
          zone       = "new"
          depends_on = [test_thing.middle]
        }
        resource "test_thing" "unmoved" {
          lifecycle { replace_triggered_by = [test_thing.base.value] }
        }"#,
    )
    .stored("test_thing.base", json!({"zone": "old"}))
    .stored_with("test_thing.middle", json!({}), json!({"status": "tainted"}))
    .stored_with("test_thing.top", json!({}), json!({"status": "tainted"}))
    .stored("test_thing.unmoved", json!({}))
    .plan(Mode::Normal);
    let expected = [
        "test_thing.base: create+delete (replace_because_cannot_update)",
        "test_thing.middle: create+delete (replace_by_triggers)",
        "test_thing.top: delete+create (replace_because_tainted)",
        "test_thing.unmoved: no-op",
    ];
    assert_eq!(plan.changes(), expected);
    let causes = &plan.object("test_thing.base").change.as_ref().unwrap().causes;
    let middle = plan.object("test_thing.middle").address.instance.path();
    assert_eq!(causes, &[Cause::InheritedCreateBeforeDestroy(middle)]);
}

#[test]
fn a_read_waits_for_unknowns_and_direct_dependencies_only() {
    let scenario = Scenario::new(
        r#"
        resource "test_thing" "a" { value = "known" }
        locals { value = test_thing.a.value }
        data "test_lookup" "direct" { key = test_thing.a.value }
        data "test_lookup" "indirect" { key = local.value }
        data "test_lookup" "unknown" { key = test_thing.a.id }"#,
    );
    let plan = scenario.plan(Mode::NoRefresh);
    let expected = [
        "data.test_lookup.direct: read (read_because_dependency_pending)",
        "data.test_lookup.unknown: read (read_because_config_unknown)",
        "test_thing.a: create",
    ];
    assert_eq!(plan.changes(), expected);
    assert_eq!(attribute(&plan.object("data.test_lookup.indirect").prior, "result"), "known");
    assert_eq!(scenario.cloud.count("ReadDataSource"), 1);
}

#[test]
fn a_change_of_marks_alone_is_an_update() {
    let plan = |sensitive: bool| {
        Scenario::new("resource \"test_thing\" \"a\" {\n value = var.v\n secret = \"s\"\n}")
            .file(
                "v.tf",
                &format!("variable \"v\" {{\n default = \"v\"\n sensitive = {sensitive}\n}}"),
            )
            .stored("test_thing.a", json!({"value": "v", "secret": "s"}))
            .plan(Mode::Normal)
    };
    assert_eq!(plan(false).changes(), ["test_thing.a: no-op"]);
    assert_eq!(plan(true).changes(), ["test_thing.a: update"]);
}

#[test]
fn an_ephemeral_value_reaches_only_write_only_arguments() {
    let scenario = |argument| {
        Scenario::new(&format!(
            "ephemeral \"test_lookup\" \"e\" {{ key = \"k\" }}\n\
             resource \"test_thing\" \"a\" {{ {argument} = ephemeral.test_lookup.e.result }}"
        ))
    };
    let allowed = scenario("token");
    let plan = allowed.plan(Mode::Normal);
    let object = plan.object("test_thing.a");
    assert_eq!(
        [&object.planned, &object.config].map(|it| attribute(it, "token")),
        [json!(null), json!(null)]
    );
    assert_eq!(["Open", "Close"].map(|call| allowed.cloud.count(call)), [1, 1]);
    assert_eq!(
        scenario("value").plan(Mode::Normal).errors(),
        ["main.tf:2: Invalid use of ephemeral value"]
    );
}
