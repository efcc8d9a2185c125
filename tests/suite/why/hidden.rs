//! The causes of a clean plan.

use std::sync::atomic::Ordering;

use planscope::lang::config::CoreVersion;
use planscope::planner::plan::Mode;
use planscope::report::text::Style;
use planscope::report::why;
use serde_json::json;

use super::{NONE, about, thing};
use crate::scenario::Scenario;

fn one(body: &str, stored: serde_json::Value) -> Scenario {
    Scenario::new(&thing("a", body)).stored("test_thing.a", stored)
}

#[test]
fn a_plan_that_hides_nothing_says_what_was_and_was_not_checked() {
    let answer = about("")
        .of(&one("value = 1", json!({"value": "1"})).drifted("test_thing.a", json!({"size": ""})));
    assert_eq!(answer.labels(), NONE);
    assert_eq!((answer.explanation.checked.len(), answer.explanation.unchecked.len()), (3, 2));
}

#[test]
fn a_skipped_refresh_is_blamed_only_for_drift_that_there_is() {
    let skipping = about("").with(|it| {
        it.options.mode = Mode::NoRefresh;
        it.environment.refresh_skipped_by = Some("TF_CLI_ARGS_plan".into());
    });
    let scenario = || one("value = 1", json!({"value": "1"}));
    assert_eq!(skipping.of(&scenario()).labels(), NONE);

    let drifted = scenario().drifted("test_thing.a", json!({"value": "2"}));
    let answer = skipping.of(&drifted);
    assert_eq!(answer.labels(), ["● refresh_skipped  test_thing.a.value"]);
    answer.has(0, "evidence", "live        \"2\"");
    answer.has(0, "fix", "TF_CLI_ARGS_plan");

    let in_ci =
        about("").with(|it| it.environment.scripts_skipping_refresh = vec![("ci.yml".into(), 7)]);
    let answer = in_ci.of(&drifted);
    assert_eq!(answer.labels(), ["? refresh_skipped  ci.yml", "● drift  test_thing.a.value"]);
    answer.has(0, "evidence", "misses the drift of test_thing.a");
}

#[test]
fn ignore_changes_is_blamed_for_exactly_what_it_suppresses() {
    let body = "value = 1; zone = 1; tags = { a = 1, b = 1 }; lifecycle { ignore_changes = [value, zone, tags[\"a\"]] }";
    let scenario = || one(body, json!({"value": "1", "zone": "1", "tags": {"a": "1", "b": "1"}}));
    assert_eq!(about("").of(&scenario()).labels(), NONE);

    let drifted =
        scenario().drifted("test_thing.a", json!({"zone": "2", "tags": {"a": "2", "b": "1"}}));
    let answer = about("").of(&drifted);
    assert_eq!(
        answer.labels(),
        ["● ignore_changes  test_thing.a.tags[\"a\"]", "● ignore_changes  test_thing.a.zone"]
    );
    answer.has(1, "evidence", "REPLACED");
    assert_eq!(answer.explanation.hidden(), 2);
    assert_eq!(about("test_thing.a.tags.a").of(&drifted).explanation.hidden(), 1);
    assert_eq!(about("test_thing.a.value").of(&drifted).labels(), ["● origin  test_thing.a.value"]);
    assert_eq!(drifted.cloud.count("ReadResource"), 1);
}

#[test]
fn all_in_an_override_gets_its_file_the_narrowest_list_and_a_warning_for_old_versions() {
    let scenario = one("value = 1; zone = 1", json!({"value": "1", "zone": "1"}))
        .file("override.tf", &thing("a", "lifecycle { ignore_changes = all }"))
        .drifted("test_thing.a", json!({"value": "2"}));
    let on = |version: &str| {
        let core = CoreVersion { version: version.into(), origin: "the test".into() };
        about("").with(|it| it.environment.core_version = Some(core)).of(&scenario)
    };
    let answer = on("1.0.10");
    assert_eq!(answer.labels(), ["● ignore_changes  test_thing.a.value"]);
    assert_eq!(
        answer.json()["findings"][0]["source"],
        json!({"filename": "override.tf", "line": 2})
    );
    answer.has(0, "fix", "ignore_changes = [value]");
    assert!(matches!(&answer.explanation.warnings[..], [only] if only.contains("before 1.0.11")));
    assert_eq!(on("1.0.11").explanation.warnings, NONE);
}

#[test]
fn entries_that_match_nothing_are_pointed_out() {
    let body = "tags = { Owner = 1 }; lifecycle { ignore_changes = [tags.Owner, tags[\"owner\"], tags[\"Owner\"], value] }";
    let answer = about("").of(&one(body, json!({"tags": {"Owner": "1"}})));
    assert_eq!(
        answer.labels(),
        [
            "? ignore_changes  test_thing.a.tags.Owner",
            "? ignore_changes  test_thing.a.tags[\"owner\"]"
        ]
    );
    answer.has(0, "fix", "tags[\"Owner\"]");
}

#[test]
fn the_ways_of_not_being_in_the_state_are_told_apart() {
    let removed = "removed {\n from = test_thing.old\n lifecycle { destroy = false }\n}\n";
    let config = thing("server", "") + &thing("new", "") + &thing("none", "count = 0") + removed;
    let scenario = Scenario::new(&config).stored("test_thing.server", json!({}));
    for (address, summary) in [
        ("test_thing.sevrer", "never declared"),
        ("test_thing.new", "not yet created"),
        ("test_thing.none[0]", "no such instance"),
        ("test_thing.old", "forgotten"),
    ] {
        let answer = about(address).of(&scenario);
        assert_eq!(answer.labels()[0], format!("● unmanaged  {address}"));
        answer.has(0, "summary", summary);
    }
    about("test_thing.sevrer").of(&scenario).has(0, "evidence", "Did you mean test_thing.server?");
    for address in ["test_thing.server", "test_thing.new"] {
        let targeted =
            about(address).with(|it| it.options.targets = vec!["test_thing.none".parse().unwrap()]);
        targeted.of(&scenario).has(0, "summary", "-target");
    }
    assert_eq!(about("test_thing.server").of(&scenario).labels(), NONE);
}

#[test]
fn a_misspelt_key_gets_a_suggestion_and_a_missing_index_does_not() {
    let config = thing("named", "for_each = { orders = 1 }") + &thing("counted", "count = 1");
    let scenario = Scenario::new(&config);
    let answer = about("test_thing.named[\"ordrs\"]").of(&scenario);
    answer.has(0, "evidence", "Did you mean test_thing.named[\"orders\"]?");
    let text = about("test_thing.counted[1]").of(&scenario).text();
    assert!(text.contains("no such instance") && !text.contains("Did you mean"), "{text}");
}

fn cloud() -> Scenario {
    let scenario = one("value = 1; zone = \"z\"", json!({"id": "ours", "value": "1", "zone": "z"}))
        .drifted("ours", json!({"value": "1"}))
        .drifted("hot \"fix\"", json!({"value": "by hand", "secret": "hunter2"}));
    scenario.cloud.has_no_others.store(true, Ordering::Relaxed);
    scenario
}

#[test]
fn an_id_reads_the_object_and_gives_an_import_block() {
    let by_id =
        |id: &str| about("test_thing.b").with(|it| it.query.id = Some(id.into())).of(&cloud());
    let answer = by_id("hot \"fix\"");
    answer.has(0, "evidence", "by hand");
    answer.has(0, "fix", "import {\n  to = test_thing.b\n  id = \"hot \\\"fix\\\"\"\n}");
    assert!(!answer.json().to_string().contains("hunter2"));
    by_id("ours").has(0, "evidence", "managed here, as test_thing.a");
    assert_eq!(by_id("nothing").labels(), ["? unmanaged  test_thing.b"]);
}

#[test]
fn probes_run_only_when_asked_and_find_strays_and_unread_attributes() {
    let scenario = cloud();
    assert_eq!(about("").of(&scenario).labels(), NONE);
    assert_eq!(["Read", "Import", "List"].map(|call| scenario.cloud.count(call)), [1, 0, 0]);

    let answer = about("").with(|it| it.query.probe = true).of(&scenario);
    assert_eq!(
        answer.labels(),
        ["● unmanaged  test_thing.hot_fix", "? read_gap  test_thing.a.zone"]
    );
    answer.has(0, "evidence", "Another workspace may own it");
    answer.has(1, "fix", "terraform apply -replace=test_thing.a");
}

#[test]
fn an_object_that_lives_only_in_the_state_has_no_read_gap() {
    let answer =
        about("").with(|it| it.query.probe = true).of(&one("zone = \"z\"", json!({"zone": "z"})));
    assert_eq!(answer.labels(), NONE);
}

#[test]
fn an_observation_confirms_a_read_gap_unless_it_agrees_or_the_attribute_is_read() {
    let observing = |text: &str| {
        let question = about("test_thing.a").with(|it| {
            (it.query.probe, it.query.observed) = (true, vec![text.parse().unwrap()]);
        });
        question.of(&cloud())
    };
    assert_eq!(observing("zone=elsewhere").labels(), ["● read_gap  test_thing.a.zone"]);
    assert_eq!(observing("zone=z").labels(), NONE);
    let answer = observing("value=2");
    assert_eq!(answer.labels(), ["? read_gap  test_thing.a.zone"]);
    assert!(answer.explanation.warnings[0].contains("does read"));
}

#[test]
fn drift_is_unconfigured_only_where_the_plan_leaves_it() {
    let drifted = |body| {
        one(body, json!({"size": "small"})).drifted("test_thing.a", json!({"size": "large"}))
    };
    assert_eq!(about("").of(&drifted("")).labels(), ["● unconfigured  test_thing.a.size"]);
    assert_eq!(about("").of(&drifted("size = \"small\"")).labels(), ["● drift  test_thing.a.size"]);
    let absorbed = one("", json!({"size": "large"}));
    assert_eq!(about("").of(&absorbed).labels(), NONE);
    assert_eq!(
        about("test_thing.a.size").of(&absorbed).labels(),
        ["? unconfigured  test_thing.a.size", "● origin  test_thing.a.size"]
    );
}

#[test]
fn no_format_shows_a_secret_or_a_control_character() {
    let body =
        "secret = \"hunter2\"; value = \"```\"; zone = \"z\"; lifecycle { ignore_changes = all }";
    let live = json!({"secret": "swordfish", "value": "\u{1b}[2J", "zone": "z-swordfish"});
    let scenario = one(body, json!({"secret": "hunter2", "value": "```", "zone": "z"}))
        .drifted("test_thing.a", live);
    let answer = about("").of(&scenario);
    assert_eq!(answer.labels().len(), 3);
    let (plan, explanation) = (&answer.plan, &answer.explanation);
    let (mask, mut bytes) = (why::mask(plan, explanation), Vec::new());
    why::text(&mut bytes, plan, explanation, &mask, Style { colour: false, width: 80 }).unwrap();
    why::markdown(&mut bytes, plan, explanation, &mask).unwrap();
    let all = String::from_utf8(bytes).unwrap() + &answer.json().to_string();
    assert!(all.contains("(sensitive)") && all.contains("````text"), "{all}");
    assert!(
        !all.contains("hunter2") && !all.contains("swordfish") && !all.contains('\u{1b}'),
        "{all}"
    );
}
