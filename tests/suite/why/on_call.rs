//! Questions by name, the context, mutes, a base, and the quiet probe.

use std::sync::Arc;

use planscope::base::source::SourceFile;
use planscope::planner::team::Team;
use serde_json::json;

use super::*;

fn typed(text: &str) -> WhyRun {
    about("").with(|it| it.query = Query::parse(text).unwrap())
}

fn error_of(answer: &Explained) -> String {
    let error = &answer.explanation.errors[0];
    format!("{} {}", error.detail, error.hint.as_deref().unwrap_or_default())
}

const ARN: &str = "arn:aws:logs:us-east-1:111111111111:log-group:api";

/// `b` uses `a`, and `c` only has a value that looks like it.
fn linked() -> Scenario {
    let a = thing("a", "value = \"api.shop.example\"; secret = \"hunter2-hunter2\"");
    let others = thing("b", "value = test_thing.a.id") + &thing("c", "value = \"api-2\"");
    Scenario::new(&(a + &others + "output \"b\" { value = test_thing.b.id }"))
        .stored(
            "test_thing.a",
            json!({"id": ARN, "value": "api.shop.example", "secret": "hunter2-hunter2"}),
        )
        .stored("test_thing.b", json!({"id": "i-0a1b2c3d4e", "value": ARN}))
        .stored("test_thing.c", json!({"value": "api-2"}))
        .stored_output("b", json!("i-0a1b2c3d4e"))
}

#[test]
fn an_object_is_found_by_each_form_that_an_alert_gives() {
    let scenario = linked();
    for (text, address) in [
        ("api.shop.example", "a"),
        ("API.shop.example.", "a"),
        (ARN, "a"),
        (&format!("{ARN}:*"), "a"),
        ("i-0a1b2c3d4e", "b"),
        ("arn:aws:ec2:us-east-1:111111111111:instance/i-0a1b2c3d4e", "b"),
    ] {
        assert_eq!(
            typed(text).of(&scenario).labels(),
            [format!("● object  test_thing.{address}")],
            "{text}"
        );
    }
}

#[test]
fn the_answer_has_what_changed_and_what_depends_on_it() {
    let answer = typed(ARN).of(&linked().drifted(ARN, json!({"value": "by hand"})));
    assert_eq!(answer.labels(), ["● object  test_thing.a", "● drift  test_thing.a.value"]);
    answer.has(0, "summary", "differs from the state in value, and the plan updates it");
    answer.has(0, "evidence", "test_thing.b, in value");
    assert!(!answer.json()["findings"].to_string().contains("test_thing.c"));
}

#[test]
fn a_near_miss_gets_a_suggestion_and_a_secret_never_does() {
    let scenario = linked();
    for (text, suggestion) in [
        ("api.shop.exmple", "\"api.shop.example\" (test_thing.a)"),
        ("test_thing.a.valeu", "Did you mean \"value\"?"),
        ("test_thing.a.rule[0].prot", "Did you mean \"port\"?"),
        (&ARN.replace("111111111111", "222222222222"), ARN),
    ] {
        let error = error_of(&typed(text).of(&scenario));
        assert!(error.contains(suggestion), "{text}: {error}");
    }
    for guess in ["hunter2-hunter2", "hunter2-hunter", "hunter2"] {
        assert!(!error_of(&typed(guess).of(&scenario)).contains("test_thing"), "{guess}");
    }
}

/// Four objects, of which the first few are gone.
fn with_gone(count: usize) -> Scenario {
    (0..4).fold(Scenario::new(&thing("a", "count = 4")), |scenario, index| {
        let address = format!("test_thing.a[{index}]");
        let scenario = scenario.stored(&address, json!({}));
        if index < count { scenario.drifted(&address, Json::Null) } else { scenario }
    })
}

#[test]
fn most_objects_gone_is_one_finding_and_ticks_nothing_off() {
    let answer = about("").of(&with_gone(3));
    assert_eq!(answer.labels(), ["? context  the whole plan"]);
    answer.has(0, "summary", "3 of the 4 objects");
    assert!(answer.explanation.checked.is_empty() && answer.explanation.has_drift);
    assert!(!about("").of(&with_gone(2)).labels().concat().contains("context"));
    let asked = about("test_thing.a[0]").of(&with_gone(3)).labels();
    assert_eq!(asked, ["? context  the whole plan", "● drift  test_thing.a[0]"]);
}

#[test]
fn a_mute_counts_until_its_last_day_has_passed() {
    let run = |until: &str| {
        let text = format!(
            "[[mute]]\naddress = 'test_thing.*'\nattribute = 'value'\nreason = 'ticket 12'\nuntil = {until}"
        );
        let team = Team::parse(&SourceFile::new(".planscope.toml", text)).unwrap();
        about("")
            .with(|it| it.environment.team = team)
            .of(&linked().drifted(ARN, json!({"value": "x"})))
    };
    let muted = run("2999-01-01");
    assert_eq!((muted.labels().len(), muted.explanation.has_drift), (0, false));
    assert_eq!(why::summary(&muted.explanation).to_string(), "1 muted");
    assert_eq!(muted.json()["muted"][0]["reason"], "ticket 12");
    let expired = run("2001-01-01");
    assert_eq!((expired.labels().len(), expired.explanation.has_drift), (1, true));
    assert!(expired.explanation.warnings[0].contains("expired after 2001-01-01"));
}

#[test]
fn a_base_shows_what_is_new_even_after_an_apply_has_stored_it() {
    let day = |size: &str, secret: &str| {
        Scenario::new(&(thing("a", "") + &thing("old", "value = \"v\"")))
            .stored("test_thing.a", json!({"size": size, "secret": secret}))
            .stored("test_thing.old", json!({"value": "v"}))
            .drifted("test_thing.old", json!({"value": "drifted long ago"}))
    };
    let since = |then: Scenario, now: Scenario| {
        about("").with(|it| it.environment.base = Some(Arc::new(then.plan(Mode::Normal)))).of(&now)
    };
    let answer = since(day("small", ""), day("huge", ""));
    assert_eq!(answer.labels(), ["● changed_since  test_thing.a.size"]);
    answer.has(0, "evidence", "then        \"small\"\nnow         \"huge\"");
    assert!(answer.explanation.has_drift);

    let quiet = since(day("small", ""), day("small", ""));
    assert_eq!((quiet.labels().len(), quiet.explanation.has_drift), (0, false));
    let rotated =
        since(day("small", "first-secret"), day("small", "second-secret")).json().to_string();
    assert!(rotated.contains("Since the recording") && !rotated.contains("-secret"), "{rotated}");
}

#[test]
fn a_probe_folds_strays_by_type_and_finds_one_by_its_name() {
    let scenario = ["w", "x", "y", "Y"].iter().fold(linked(), |it, id| it.drifted(id, json!({})));
    let unmanaged = |text| {
        let labels = typed(text).of(&scenario).labels();
        labels.into_iter().filter(|it| it.contains("unmanaged")).collect::<Vec<_>>()
    };
    assert_eq!(unmanaged("--probe"), ["● unmanaged  test_thing"]);
    assert_eq!(unmanaged("test_thing.a --probe"), ["● unmanaged  test_thing"]);
    let each = ["y", "w", "x", "y_2"].map(|it| format!("● unmanaged  test_thing.{it}"));
    assert_eq!(unmanaged("test_thing --probe"), each);
    assert_eq!(unmanaged("x --probe"), ["● unmanaged  test_thing.x"]);
    assert!(error_of(&typed("nowhere --probe").of(&scenario)).contains("only the types"));
}

#[test]
fn an_object_that_left_the_state_is_not_said_to_be_deleted() {
    let block = thing("a", "");
    let then = Scenario::new(&block).stored("test_thing.a", json!({})).plan(Mode::Normal);
    let answer =
        about("").with(|it| it.environment.base = Some(Arc::new(then))).of(&Scenario::new(&block));
    answer.has(0, "evidence", "destroyed or forgotten");
    assert!(!answer.explanation.has_drift);
}

#[test]
fn drift_that_forces_a_replacement_is_not_to_be_applied_away() {
    let scenario = Scenario::new(&thing("a", "zone = \"a\""))
        .stored("test_thing.a", json!({"zone": "a"}))
        .drifted("test_thing.a", json!({"zone": "b"}));
    about("").of(&scenario).has(0, "fix", "the plan replaces this object");
}
