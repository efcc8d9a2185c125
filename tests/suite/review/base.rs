use super::*;

/// `world` puts a configuration into the same state and cloud for both sides.
#[track_caller]
fn against(world: impl Fn(&str) -> Scenario, base: &str, branch: &str) -> Review {
    reviewed(&planned(&world(branch)), Some(&Base::new("main", planned(&world(base)))))
}

#[test]
fn each_attribute_is_the_branchs_pending_or_drift() {
    let base = SERVICES.replace("days = {}", "days = { a = \"731\" }");
    let world = |main: &str| services(main).drifted("b", json!({"value": "9"}));
    let review = against(world, &base, &with_cost_tag(&base));
    assert_eq!(
        described(&review.groups),
        [
            "branch update log[a] log[b] log[c] [tags[cost]] main.tf:5",
            "pending update log[a] [value] main.tf:2",
            "drift update log[b] [value] main.tf:10"
        ]
    );
    assert_eq!(described(&review.dropped), [""; 0]);
}

#[test]
fn an_object_that_is_gone_is_drift_and_still_gets_the_branchs_tag() {
    let world = |main: &str| services(main).drifted("c", json!(null));
    assert_eq!(
        described(&against(world, SERVICES, &with_cost_tag(SERVICES)).groups),
        [
            "branch update log[a] log[b] log[c] [tags[cost]] main.tf:5",
            "drift create log[c] [] main.tf:8"
        ]
    );
}

#[test]
fn what_only_the_base_would_change_is_listed_unless_the_branch_sets_it_too() {
    let base = SERVICES.replace("days = {}", "days = { a = \"731\", b = \"731\" }")
        + "resource \"test_thing\" \"new\" {}";
    let review = against(services, &base, &SERVICES.replace("days = {}", "days = { b = \"7\" }"));
    assert_eq!(described(&review.groups), ["branch update log[b] [value] main.tf:2"]);
    assert_eq!(
        described(&review.dropped),
        ["branch update log[a] [value] main.tf:2", "branch create new [] main.tf:12"]
    );
}

#[test]
fn the_edited_line_is_the_cause_even_if_it_only_chooses() {
    let base = r#"locals {
  small = "1"
  large = "9"
  is_large = false
}
resource "test_thing" "a" { value = local.is_large ? local.large : local.small }"#;
    let world = |main: &str| Scenario::new(main).stored("test_thing.a", json!({"value": "1"}));
    let branch = base.replace("false", "true").replace("small = ", "small    = ");
    assert_eq!(
        described(&against(world, base, &branch).groups),
        ["branch update a [value] main.tf:4"]
    );
}

#[test]
fn an_edit_behind_an_unknown_is_the_branchs() {
    let base = r#"resource "test_thing" "db" { zone = "b" }
resource "test_thing" "policy" { value = "read ${test_thing.db.id}" }"#;
    let world = |main: &str| {
        let scenario = Scenario::new(main).stored("test_thing.db", json!({"id": "d", "zone": "a"}));
        scenario.stored("test_thing.policy", json!({"value": "read d"}))
    };
    assert_eq!(
        described(&against(world, base, base).groups),
        ["pending delete+create db [zone] main.tf:1 then policy"]
    );
    assert_eq!(
        described(&against(world, base, &base.replace("read", "write")).groups),
        ["branch update policy [value] main.tf:2", "pending delete+create db [zone] main.tf:1"]
    );
}

#[test]
fn a_pending_change_stays_pending_when_the_branch_moves_its_object() {
    let base = "resource \"test_thing\" \"old\" { value = \"2\" }";
    let branch =
        base.replace("old", "new") + "\nmoved {\n from = test_thing.old\n to = test_thing.new\n}";
    let world = |main: &str| Scenario::new(main).stored("test_thing.old", json!({"value": "1"}));
    let review = against(world, base, &branch);
    assert_eq!(
        described(&review.groups),
        ["branch no-op new []", "pending update new [value] main.tf:1"]
    );
    assert_eq!(described(&review.dropped), [""; 0]);
}

#[test]
fn a_base_takes_the_branchs_provider_meta_so_that_it_asks_the_same_reads() {
    let config = |module: &str| {
        let scenario = Scenario::new("module \"m\" { source = \"./m\" }").file("m/main.tf", module);
        scenario.inputs().unwrap()
    };
    let meta = "terraform {\n provider_meta \"test\" { version = 2 }\n}";
    for (base, branch, want) in [("", meta, 1), (meta, "", 0)] {
        let inputs = config(base).loader().clone().load().unwrap().beside(&config(branch));
        assert_eq!(inputs.config.children["m"].module.provider_metas.len(), want);
    }
}

#[test]
fn nothing_is_attributed_to_a_base_that_failed() {
    let base = Base::new("main", services("resource {").plan(Mode::Normal));
    assert_eq!(
        described(&reviewed(&planned(&services(&with_cost_tag(SERVICES))), Some(&base)).groups),
        ["unattributed update log[a] log[b] log[c] [tags[cost]] main.tf:5"]
    );
}
