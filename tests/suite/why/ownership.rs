//! What other resources own is no finding, what none owns is one, and what two own is a fight.

use planscope::planner::explain;
use planscope::planner::plan::Mode;
use serde_json::{Value as Json, json};

use super::{NONE, about, thing};
use crate::scenario::Scenario;

const GROUP: &str = "sg-0123456789ab";

/// A group with this body, stored with these attributes.
fn group(body: &str, mut stored: Json) -> Scenario {
    (stored["id"], stored["tier"]) = (GROUP.into(), "basic".into());
    for name in ["ingress", "egress", "policy", "zones", "tags"] {
        stored.as_object_mut().unwrap().entry(name).or_insert(Json::Null);
    }
    Scenario::new(&thing("g", body).replace("test_thing", "test_group"))
        .stored("test_group.g", stored)
}

/// Adds a resource that is configured as it is stored.
fn with(scenario: Scenario, address: &str, attributes: Json) -> Scenario {
    let (type_name, name) = address.split_once('.').unwrap();
    let mut arguments = attributes.clone();
    arguments.as_object_mut().unwrap().remove("id");
    let file = json!({"resource": {type_name: {name: arguments}}});
    scenario.file(&format!("{address}.tf.json"), &file.to_string()).stored(address, attributes)
}

fn rule(scenario: Scenario, name: &str, direction: &str, port: u16, source: &str) -> Scenario {
    let attributes = json!({"group_id": GROUP, "type": direction, "port": port, "source": source});
    with(scenario, &format!("test_group_rule.{name}"), attributes)
}

fn ingress(port: u16, sources: &[&str]) -> Json {
    json!({"ingress": [{"port": port, "sources": sources}]})
}

#[test]
fn rules_that_the_cloud_merged_each_have_their_owner() {
    let live = |sources| {
        let scenario = rule(group("", json!({})), "a", "ingress", 443, "10.1.0.0/16");
        rule(scenario, "b", "ingress", 443, "10.2.0.0/16").drifted(GROUP, ingress(443, sources))
    };
    let untouched = live(&["10.1.0.0/16", "10.2.0.0/16"]);
    assert_eq!(about("").of(&untouched).labels(), NONE);
    assert!(explain::drift(&untouched.plan(Mode::Normal)).is_empty());
    let skipping = about("").with(|it| it.options.mode = Mode::NoRefresh);
    assert_eq!(skipping.of(&untouched).labels(), NONE);

    let opened = live(&["10.1.0.0/16", "0.0.0.0/0", "10.2.0.0/16"]);
    let answer = about("").of(&opened);
    assert_eq!(answer.labels(), ["● unconfigured  test_group.g.ingress"]);
    answer.has(0, "evidence", "sources = [\"0.0.0.0/0\"]");
    answer.has(0, "evidence", "test_group_rule.a, test_group_rule.b");
    answer.has(0, "evidence", GROUP);
    answer.has(0, "fix", "Don't configure ingress");
    assert_eq!(explain::drift(&opened.plan(Mode::Normal)).len(), 1);
}

#[test]
fn a_rule_owns_nothing_in_another_direction_on_another_port_or_in_its_source() {
    let others = [
        json!({"group_id": GROUP, "type": "egress", "port": 22, "source": "any"}),
        json!({"group_id": GROUP, "type": "ingress", "port": 80, "source": "any"}),
        json!({"group_id": "sg-9999999999ab", "source_group_id": GROUP, "type": "ingress", "port": 22, "source": "any"}),
    ];
    for other in others {
        let scenario = with(group("", json!({})), "test_group_rule.r", other.clone());
        let answer = about("").of(&scenario.drifted(GROUP, ingress(22, &["any"])));
        assert_eq!(answer.labels(), ["● unconfigured  test_group.g.ingress"], "{other}");
    }
}

#[test]
fn an_element_without_an_owner_is_found_after_an_apply_has_stored_it() {
    let answer = about("").of(&group("", ingress(22, &["any"])));
    assert_eq!(answer.labels(), ["● unconfigured  test_group.g.ingress"]);
    answer.has(0, "summary", "An apply has stored it");
    answer.has(0, "patch", "ingress = []");
    answer.has(0, "proved", "true");
    assert_eq!(answer.explanation.hidden(), 1);

    let owned = rule(group("", ingress(22, &["any"])), "r", "ingress", 22, "any");
    assert_eq!(about("").of(&owned).labels(), NONE);
    // No type adds to `zones`, so what it holds may be the cloud's default.
    assert_eq!(about("").of(&group("", json!({"zones": ["a"]}))).labels(), NONE);
}

#[test]
fn a_stored_policy_without_an_owner_is_suspected_unless_it_is_the_default() {
    let labels =
        |policy: Json| about("").of(&group("", json!({"policy": policy.to_string()}))).labels();
    assert_eq!(labels(json!({"Statement": "*"})), ["? unconfigured  test_group.g.policy"]);
    assert_eq!(labels(json!({"Id": "__default_policy_ID", "Statement": "*"})), NONE);
}

#[test]
fn the_last_block_is_said_to_have_been_removed() {
    let body = "dynamic \"ingress\" {; for_each = []; content {; port = 22; sources = []; }; }";
    let answer = about("").of(&group(body, ingress(22, &["any"])));
    answer.has(0, "summary", "come to none");
    answer.has(0, "source", "\"line\":2");
}

#[test]
fn a_rule_that_an_apply_destroyed_is_no_drift_of_its_group() {
    let stale = group("", ingress(22, &["any"])).drifted(GROUP, json!({"ingress": []}));
    assert_eq!(about("").of(&stale).labels(), NONE);
}

#[test]
fn a_fight_names_both_sides_whichever_applied_last() {
    let inline = "ingress = [{ port = 443, sources = [\"a\"] }]";
    let both =
        json!({"ingress": [{"port": 443, "sources": ["a"]}, {"port": 9100, "sources": ["b"]}]});
    let scenario = |body: &str| rule(group(body, ingress(443, &["a"])), "r", "ingress", 9100, "b");
    let answer = about("").of(&scenario(inline).drifted(GROUP, both.clone()));
    assert_eq!(answer.labels(), ["● two_owners  test_group.g.ingress"]);
    answer.has(0, "summary", "test_group.g and test_group_rule.r");

    let removed = about("").of(&scenario(inline).drifted("test_group_rule.r", Json::Null));
    assert_eq!(removed.labels(), ["? two_owners  test_group_rule.r"]);
    removed.has(0, "summary", "test_group.g.ingress");

    let settled = scenario(&format!("{inline}; lifecycle {{ ignore_changes = [ingress] }}"));
    assert_eq!(about("").of(&settled.drifted(GROUP, both)).labels(), NONE);
}

#[test]
fn a_tag_resource_owns_its_entry_and_a_user_of_the_object_owns_none() {
    let tag = json!({"resource_id": GROUP, "key": "cluster", "value": "shared"});
    let scenario = with(group("", json!({})), "test_tag.t", tag);
    let answer = about("")
        .of(&scenario.drifted(GROUP, json!({"tags": {"cluster": "shared", "by": "hand"}})));
    assert_eq!(
        answer.labels(),
        ["● two_owners  test_group.g.tags", "● drift  test_group.g.tags[\"by\"]"]
    );

    let user =
        with(group("", json!({})), "test_thing.u", json!({"zone": GROUP, "tags": {"env": "prod"}}));
    let answer = about("").of(&user.drifted(GROUP, json!({"tags": {"env": "prod"}})));
    assert_eq!(answer.labels(), ["● drift  test_group.g.tags[\"env\"]"]);
}

#[test]
fn a_resource_that_stands_for_an_attribute_owns_all_of_it() {
    let scenario = |body, stored: &str| {
        let policy = json!({"id": GROUP, "group_id": GROUP, "policy": "theirs"});
        with(group(body, json!({"policy": stored})), "test_group_policy.p", policy)
    };
    let live = |policy: &str| json!({"policy": policy});
    assert_eq!(about("").of(&scenario("", "").drifted(GROUP, live("theirs"))).labels(), NONE);
    let by_hand = about("").of(&scenario("", "theirs").drifted(GROUP, live("by hand")));
    assert_eq!(by_hand.labels(), ["● drift  test_group_policy.p.policy"]);
    for (applied_last, loser) in [("theirs", "test_group.g"), ("ours", "test_group_policy.p")] {
        let answer =
            about("").of(&scenario("policy = \"ours\"", "ours").drifted(GROUP, live(applied_last)));
        assert_eq!(answer.labels(), [format!("● two_owners  {loser}.policy")]);
    }
}

#[test]
fn two_resources_for_one_object_fight() {
    let scenario = Scenario::new(&(thing("a", "value = 1") + &thing("b", "value = 2")))
        .stored("test_thing.a", json!({"id": "one", "value": "1"}))
        .stored("test_thing.b", json!({"id": "one", "value": "2"}));
    let answer = about("").of(&scenario.drifted("one", json!({"value": "2"})));
    assert_eq!(answer.labels(), ["● two_owners  test_thing.a.value"]);
    answer.has(0, "summary", "test_thing.b");
}
