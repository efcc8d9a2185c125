//! The moved blocks that are found, and those that must not be.

use planscope::planner::moved::{self, Doubt, Refactoring};
use planscope::planner::plan::Mode;
use planscope::planner::trial::Tally;
use serde_json::json;

use crate::scenario::Scenario;
use crate::why::thing;

const NOTHING: &str = "0 to add, 0 to change, 0 to destroy";

fn find(scenario: &Scenario) -> Refactoring {
    let (plan, progress) = (scenario.plan(Mode::Normal), Default::default());
    scenario.runtime.block_on(moved::find(&plan, Some(&scenario.providers), &progress)).unwrap()
}

/// The blocks as `from > to`, and what a plan does with them in a file of its own.
#[track_caller]
fn check(scenario: Scenario, blocks: &[&str], left: &str) -> Refactoring {
    let found = find(&scenario);
    let spelled: Vec<_> =
        found.blocks.iter().map(|it| format!("{} > {}", it.from, it.to)).collect();
    assert_eq!(spelled, blocks);
    let plan = scenario.file("moves.tf", &moved::hcl(&found.blocks)).plan(Mode::Normal);
    assert_eq!(Tally::of(&plan).to_string(), left);
    found
}

fn module(name: &str, more: &str) -> String {
    format!("module \"{name}\" {{\nsource = \"./m\"\n{more}\n}}\n")
}

/// Its two routes differ only in a value that a rename makes unknown.
fn network(call: &str, stored_at: &str) -> Scenario {
    let inside = thing("nat", "value = \"nat\"")
        + &thing("internet", "value = \"internet\"")
        + &thing("private", "value = \"all\"; zone = test_thing.nat.id")
        + &thing("public", "value = \"all\"; zone = test_thing.internet.id");
    let at = |name: &str| format!("{stored_at}.test_thing.{name}");
    Scenario::new(call)
        .file("m/main.tf", &inside)
        .stored(&at("nat"), json!({"id": "nat-1", "value": "nat"}))
        .stored(&at("internet"), json!({"id": "igw-1", "value": "internet"}))
        .stored(&at("private"), json!({"value": "all", "zone": "nat-1"}))
        .stored(&at("public"), json!({"value": "all", "zone": "igw-1"}))
}

#[test]
fn a_module_gets_one_block_and_no_object_is_read_twice() {
    let scenario = network(&module("vpc", ""), "module.network");
    let cloud = scenario.cloud.clone();
    check(scenario, &["module.network > module.vpc"], NOTHING);
    assert_eq!(cloud.count("ReadResource"), 4);
}

#[test]
fn a_module_that_gains_count_or_for_each_moves_to_its_instance() {
    check(network(&module("a", "count = 1"), "module.a"), &["module.a > module.a[0]"], NOTHING);
    let keyed = module("a", "for_each = { x = 1 }");
    check(network(&keyed, "module.a[0]"), &["module.a[0] > module.a[\"x\"]"], NOTHING);
}

#[test]
fn count_to_for_each_goes_by_the_values_and_not_by_the_order() {
    let scenario =
        Scenario::new(&thing("q", "for_each = toset([\"a\", \"東 \\\"京\"]); zone = each.key"))
            .stored("test_thing.q[0]", json!({"zone": "東 \"京"}))
            .stored("test_thing.q[1]", json!({"zone": "a"}))
            .stored("test_thing.q[2]", json!({"zone": "dropped"}));
    let blocks =
        ["test_thing.q[0] > test_thing.q[\"東 \\\"京\"]", "test_thing.q[1] > test_thing.q[\"a\"]"];
    check(scenario, &blocks, "0 to add, 0 to change, 1 to destroy");
}

fn twins(dependants: &str) -> Scenario {
    Scenario::new(&(thing("a", "") + &thing("z", "") + dependants))
        .stored("test_thing.p", json!({"id": "id-of-p"}))
        .stored("test_thing.q", json!({"id": "id-of-q"}))
}

#[test]
fn twins_are_told_apart_by_their_dependants_even_through_a_hash() {
    let blocks = ["test_thing.p > test_thing.z", "test_thing.q > test_thing.a"];
    let plain = twins(&thing("reader", "zone = \"of-${test_thing.a.id}\""));
    check(plain.stored("test_thing.reader", json!({"zone": "of-id-of-q"})), &blocks, NOTHING);
    let hidden = twins(&thing("reader", "zone = strrev(test_thing.a.id)"));
    check(hidden.stored("test_thing.reader", json!({"zone": "q-fo-di"})), &blocks, NOTHING);
}

#[test]
fn twins_are_told_apart_by_dependants_that_are_renamed_with_them() {
    let users = thing("one", "zone = \"blue-${test_thing.a.id}\"")
        + &thing("two", "zone = \"green-${test_thing.z.id}\"");
    let scenario = twins(&users)
        .stored("test_thing.blue", json!({"zone": "blue-id-of-q"}))
        .stored("test_thing.green", json!({"zone": "green-id-of-p"}));
    let blocks = [
        "test_thing.blue > test_thing.one",
        "test_thing.green > test_thing.two",
        "test_thing.p > test_thing.z",
        "test_thing.q > test_thing.a",
    ];
    check(scenario, &blocks, NOTHING);
}

#[test]
fn twins_that_nothing_tells_apart_are_left_to_the_user() {
    let found = check(twins(""), &[], "2 to add, 0 to change, 2 to destroy");
    assert!(matches!(found.doubts[..], [Doubt::Twins { .. }]), "{:?}", found.doubts);
}

#[test]
fn a_chain_goes_on_from_the_users_own_block() {
    let earlier = "moved {\nfrom = test_thing.first\nto = test_thing.second\n}\n";
    let scenario = Scenario::new(&(thing("third", "value = \"kept\"") + earlier))
        .stored("test_thing.first", json!({"value": "kept"}));
    check(scenario, &["test_thing.second > test_thing.third"], NOTHING);
}

#[test]
fn an_edit_is_kept_unless_it_replaces_the_object() {
    let renamed = |edit: &str| {
        Scenario::new(&thing("new", &format!("tags = {{ name = \"orders\" }}; {edit}"))).stored(
            "test_thing.old",
            json!({"tags": {"name": "orders"}, "value": "1", "zone": "1"}),
        )
    };
    let moved = ["test_thing.old > test_thing.new"];
    check(renamed("value = 2; zone = 1"), &moved, "0 to add, 1 to change, 0 to destroy");
    let found = check(renamed("value = 1; zone = 2"), &[], "1 to add, 0 to change, 1 to destroy");
    assert!(found.doubts[0].to_string().ends_with("replaced all the same, for zone."));
}

#[test]
fn another_object_of_the_same_kind_is_no_rename() {
    let scenario = Scenario::new(&thing("new", "value = \"large\"; tags = { name = \"search\" }"))
        .stored("test_thing.old", json!({"value": "large", "tags": {"name": "orders"}}));
    assert!(moved::likely(&scenario.plan(Mode::Normal)).is_empty());
    check(scenario, &[], "1 to add, 0 to change, 1 to destroy");

    let keyed =
        Scenario::new(&thing("team", "for_each = { north = 1, west = 1 }; value = \"same\""))
            .stored("test_thing.team[\"south\"]", json!({"value": "same"}))
            .stored("test_thing.team[\"north\"]", json!({"value": "same"}));
    check(keyed, &[], "1 to add, 0 to change, 1 to destroy");
}
