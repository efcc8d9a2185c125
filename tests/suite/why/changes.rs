//! The causes of a change. Each list of labels is whole, so it also says which causes don't apply.

use planscope::lang::config::CoreVersion;
use planscope::planner::plan::Mode;
use serde_json::json;

use super::{about, thing};
use crate::scenario::Scenario;

#[test]
fn a_replacement_says_whether_the_configuration_or_drift_forced_it() {
    let scenario =
        |zone| Scenario::new(&thing("a", zone)).stored("test_thing.a", json!({"zone": "1"}));
    let edited = about("test_thing.a").of(&scenario("zone = 2"));
    assert_eq!(
        edited.labels(),
        ["● config_changed  test_thing.a.zone", "● forces_replacement  test_thing.a.zone"]
    );
    edited.has(1, "summary", "the configuration changed it");
    edited.has(0, "source", "\"line\":2");

    let drifted = about("test_thing.a")
        .of(&scenario("zone = 1").drifted("test_thing.a", json!({"zone": "2"})));
    assert_eq!(
        drifted.labels(),
        ["● drift  test_thing.a.zone", "● forces_replacement  test_thing.a.zone"]
    );
    drifted.has(1, "summary", "drift changed it");

    assert_eq!(
        about("").of(&scenario("zone = 1; value = 2")).labels(),
        ["● config_changed  test_thing.a.value"]
    );
}

#[test]
fn an_unknown_is_followed_through_locals_modules_and_a_deferred_read_to_the_edit() {
    let call = "module \"m\" {\n source = \"./m\"\n depends_on = [test_thing.policy]\n}\nlocals { zone = module.m.zone }\n";
    let scenario = Scenario::new(&(call.to_owned() + &thing("policy", "value = 2") + &thing("a", "zone = local.zone")))
        .file("m/main.tf", "data \"test_lookup\" \"z\" { key = 1 }\noutput \"zone\" { value = data.test_lookup.z.result }")
        .stored("test_thing.policy", json!({"value": "1"}))
        .stored("test_thing.a", json!({"zone": "1"}));
    let answer = about("test_thing.a").of(&scenario);
    let expected = [
        "● config_changed  test_thing.policy.value",
        "● deferred_read  module.m.data.test_lookup.z",
        "● unknown_value  test_thing.a.zone",
        "● forces_replacement  test_thing.a.zone",
    ];
    assert_eq!(answer.labels(), expected);
    answer.has(2, "evidence", "└─ local.zone = (known after apply)  ← data.test_lookup.z.result");
    answer.has(2, "evidence", "via module.m.zone");
    assert_eq!(
        answer.json()["findings"][2]["origins"],
        json!([{"filename": "m/main.tf", "line": 1}])
    );
    assert_eq!(answer.json()["findings"][1]["source"], json!({"filename": "main.tf", "line": 3}));
    assert_eq!(about("test_thing.policy").of(&scenario).labels(), expected[..1]);
}

fn counted(names: &str) -> Scenario {
    let config = format!("locals {{ names = {names} }}\n")
        + &thing("q", "count = length(local.names); zone = local.names[count.index]");
    (0..).zip(["a", "b", "c"]).fold(Scenario::new(&config), |it, (index, zone)| {
        it.stored(&format!("test_thing.q[{index}]"), json!({"zone": zone}))
    })
}

#[test]
fn a_shift_is_told_once_and_its_moves_work() {
    let answer = about("").of(&counted(r#"["a", "c"]"#));
    assert_eq!(answer.labels(), ["● index_shift  test_thing.q[1]"]);
    let moves = answer.explanation.findings[0].snippet.clone().unwrap();
    let fixed = thing("q", "for_each = { a = 1, c = 1 }; zone = each.key") + &moves;
    let plan = counted("[]").file("main.tf", &fixed).plan(Mode::Normal);
    let expected = [
        "test_thing.q[1]: delete (delete_because_wrong_repetition)",
        "test_thing.q[\"a\"]: no-op",
        "test_thing.q[\"c\"]: no-op",
    ];
    assert_eq!(crate::scenario::Summary::changes(&plan), expected);
}

#[test]
fn dropping_the_last_name_is_an_orphan_and_editing_one_is_no_shift() {
    let answer = about("").of(&counted(r#"["a", "b"]"#));
    assert_eq!(answer.labels(), ["● orphan  test_thing.q[2]"]);
    answer.has(0, "summary", "count is now 2");
    let edited = about("").of(&counted(r#"["a", "x", "c"]"#)).labels();
    assert_eq!(
        edited,
        ["● config_changed  test_thing.q[1].zone", "● forces_replacement  test_thing.q[1].zone"]
    );
}

#[test]
fn a_renamed_block_is_offered_its_move() {
    let scenario =
        Scenario::new(&thing("new", "value = 1")).stored("test_thing.old", json!({"value": "1"}));
    about("").of(&scenario).has(0, "fix", "from = test_thing.old\n  to   = test_thing.new");
}

#[test]
fn triggers_taint_and_inherited_creating_first_name_their_source() {
    let lifecycle =
        "lifecycle {; create_before_destroy = true; replace_triggered_by = [test_thing.base]; }";
    let scenario = |status| {
        Scenario::new(&(thing("base", "") + &thing("top", lifecycle)))
            .stored_with("test_thing.base", json!({}), status)
            .stored("test_thing.top", json!({}))
    };
    let answer = about("test_thing.top").of(&scenario(json!({"status": "tainted"})));
    let expected = [
        "● tainted  test_thing.base",
        "● replace_triggered  test_thing.top",
        "● create_before_destroy  test_thing.base",
    ];
    assert_eq!(answer.labels(), expected);
    answer.has(2, "summary", "inherits from test_thing.top");
    assert_eq!(about("test_thing.top").of(&scenario(json!({}))).labels(), [""; 0]);
}

#[test]
fn an_object_that_is_gone_is_drift_whatever_it_ignores() {
    let scenario = Scenario::new(&thing("a", "lifecycle { ignore_changes = all }"))
        .stored("test_thing.a", json!({}))
        .drifted("test_thing.a", json!(null));
    let answer = about("").of(&scenario);
    assert_eq!(answer.labels(), ["● drift  test_thing.a"]);
    answer.has(0, "evidence", "never a create");
}

#[test]
fn a_refresh_only_failure_is_laid_to_the_orphan_it_meets_and_no_other() {
    let output = "output \"o\" { value = [for index, _ in test_thing.q : local.names[index]] }";
    let scenario =
        counted(r#"["a", "b"]"#).file("o.tf", output).stored("test_thing.apart", json!({}));
    let question = about("").with(|it| {
        it.options.mode = Mode::RefreshOnly;
        it.environment.core_version =
            Some(CoreVersion { version: "1.0.7".into(), origin: "a test".into() });
    });
    let answer = question.of(&scenario);
    let blamed = answer
        .explanation
        .findings
        .iter()
        .filter(|it| it.summary.starts_with("Refresh-only fails"));
    assert_eq!(
        blamed.map(|it| it.address.clone().unwrap()).collect::<Vec<_>>(),
        ["test_thing.q[2]"]
    );
    assert!(
        answer.explanation.explains_failure
            && answer.explanation.warnings[0].contains("before 1.0.8")
    );
    assert!(!question.of(&counted(r#"["a", "b"]"#)).explanation.explains_failure);
}

#[test]
fn a_fallback_is_not_credited_to_the_value_that_it_replaces() {
    let scenario = Scenario::new("variable \"e\" {}\nlocals { c = coalesce(var.e, \"fallback\") }")
        .file("terraform.tfvars", "e = \"\"");
    let said = "It is written at main.tf:2, and chosen by terraform.tfvars:1.";
    about("local.c").of(&scenario).has(0, "summary", said);
}
