//! Changes that are neither a hand edit nor an edit of the block.

use planscope::planner::explain;
use planscope::planner::plan::Mode;
use serde_json::{Value as Json, json};

use super::{NONE, about, thing};
use crate::scenario::Scenario;

fn value(expression: &str, stored: &str) -> Scenario {
    Scenario::new(&thing("a", &format!("value = {expression}")))
        .stored("test_thing.a", json!({"value": stored}))
}

#[test]
fn an_attribute_that_the_state_lacks_is_no_drift_and_one_that_is_null_there_is_in_doubt() {
    let reading = |stored| {
        Scenario::new(&thing("a", ""))
            .stored("test_thing.a", stored)
            .drifted("test_thing.a", json!({"size": "large"}))
    };
    let answer = about("").of(&reading(json!({})));
    assert_eq!(answer.labels(), NONE);
    assert!(answer.json()["checked"].to_string().contains("test_thing.size"));
    assert!(explain::drift(&answer.plan).is_empty());
    assert_eq!(
        about("").of(&reading(json!({"size": null}))).labels(),
        ["? unconfigured  test_thing.a.size"]
    );
}

#[test]
fn a_default_is_the_providers_doing_only_if_the_state_had_no_value() {
    let answer = |stored| {
        about("")
            .of(&Scenario::new("resource \"test_group\" \"g\" {}").stored("test_group.g", stored))
    };
    answer(json!({})).has(0, "summary", "had no such attribute");
    answer(json!({"tier": null})).has(0, "summary", "after an import");
    assert_eq!(answer(json!({})).labels(), ["● provider_default  test_group.g.tier"]);
    let unset = answer(json!({"tier": "gold"}));
    assert_eq!(unset.labels(), ["● config_changed  test_group.g.tier"]);
    unset.has(0, "summary", "An argument was removed, or the provider's default has changed");
}

#[test]
fn an_object_that_is_read_elsewhere_was_not_deleted() {
    let answer = |providers: &str, body| {
        let scenario =
            Scenario::new(&(thing("a", body) + providers)).stored("test_thing.a", json!({}));
        about("test_thing.a").of(&scenario.drifted("test_thing.a", Json::Null))
    };
    let aliased = |region| {
        format!(
            "provider \"test\" {{ region = \"a\" }}\nprovider \"test\" {{\n alias = \"b\"\n region = \"{region}\"\n}}\n"
        )
    };
    let switched = answer(&aliased("b"), "provider = test.b");
    assert_eq!(switched.labels(), ["● provider_config  test_thing.a"]);
    switched.has(0, "summary", "read through test.b");

    let waiting =
        "resource \"terraform_data\" \"c\" {}\nprovider \"test\" { region = terraform_data.c.id }";
    let unknown = answer(waiting, "");
    assert_eq!(unknown.labels(), ["? provider_config  test_thing.a"]);
    unknown.has(0, "summary", "terraform_data.c.id");
    assert_eq!(answer(&aliased("b"), "").labels(), ["● drift  test_thing.a"]);
}

#[test]
fn an_import_that_differs_from_its_block_has_not_drifted() {
    let import = "import {\n to = test_thing.a\n id = \"real\"\n}\n";
    let scenario =
        Scenario::new(&(thing("a", "zone = 1") + import)).drifted("real", json!({"zone": "2"}));
    let expected = [
        "● import  test_thing.a",
        "● import  test_thing.a.zone",
        "● forces_replacement  test_thing.a.zone",
    ];
    assert_eq!(about("").of(&scenario).labels(), expected);
}

#[test]
fn a_data_source_is_the_cause_only_if_it_was_asked_the_same() {
    let answer = |key: &str| {
        let scenario = value("data.test_lookup.l.result", "old")
            .file("d.tf", "data \"test_lookup\" \"l\" { key = \"new\" }");
        about("").of(&scenario.stored("data.test_lookup.l", json!({"key": key, "result": "old"})))
    };
    assert_eq!(answer("new").labels(), ["● data_changed  test_thing.a.value"]);
    answer("new").has(0, "evidence", "key = \"new\"");
    assert_eq!(answer("old").labels(), ["● config_changed  test_thing.a.value"]);
    assert_eq!(
        answer("old").json()["findings"][0]["origins"],
        json!([{"filename": "d.tf", "line": 1}])
    );
}

#[test]
fn a_template_is_the_cause_only_if_its_variables_are_not() {
    let answer = |role: &str, template| {
        let call = format!("templatefile(\"t\", {{ role = \"{role}\" }})");
        about("").of(&value(&call, "run web\nport 1\n").file("t", template)).labels()
    };
    assert_eq!(answer("web", "run ${role}\nport 2\n"), ["● file_changed  test_thing.a.value"]);
    assert_eq!(answer("web", "run ${role}\n"), ["? file_changed  test_thing.a.value"]);
    assert_eq!(answer("api", "run ${role}\nport 1\n"), ["● config_changed  test_thing.a.value"]);
}

#[test]
fn line_ends_are_found_in_text_in_base64_and_behind_a_hash() {
    const LF: &str = "dd8c6a395b5dd36c56d23275028f526c";
    const CRLF: &str = "59b0d7772f0561efb95518f3cb8abc60";
    for (expression, stored, file, words) in [
        ("file(\"f\")", "a\nb\n", "a\r\nb\r\n", "from LF to CRLF. The text comes from f."),
        ("file(\"f\")", "a\nb", "a\nb\n", "after its last line"),
        ("filebase64(\"f\")", "YQ0KYg0K", "a\nb\n", "from CRLF to LF"),
        ("filemd5(\"f\")", LF, "a\r\nb\r\n", "f now has CRLF"),
        ("md5(file(\"f\"))", CRLF, "a\nb\n", "f now has LF"),
    ] {
        let answer = about("").of(&value(expression, stored).file("f", file));
        assert_eq!(answer.labels(), ["● line_ends  test_thing.a.value"], "{expression}");
        answer.has(0, "summary", words);
    }
    let edited = value("filemd5(\"f\")", LF).file("f", "a\r\nc\r\n");
    assert_eq!(about("").of(&edited).labels(), ["● file_changed  test_thing.a.value"]);
}

#[test]
fn a_conversion_is_told_from_an_edit() {
    assert_eq!(about("").of(&value("1.10", "1.10")).labels(), ["● conversion  test_thing.a.value"]);
    assert_eq!(
        about("").of(&value("\"1.1\"", "1.10")).labels(),
        ["● config_changed  test_thing.a.value"]
    );
    let typed = |input: &str, stored| {
        let scenario = Scenario::new(&format!(
            "resource \"terraform_data\" \"a\" {{ triggers_replace = {input} }}"
        ));
        about("").of(&scenario.stored("terraform_data.a", json!({"triggers_replace": stored})))
    };
    typed("\"1\"", json!({"value": 1, "type": "number"})).has(
        0,
        "summary",
        "from number to string",
    );
    let list = json!({"value": ["b", "a"], "type": ["list", "string"]});
    typed("[\"b\", \"a\"]", list.clone()).has(0, "summary", "from list to tuple");
    typed("tolist(toset([\"b\", \"a\"]))", list).has(0, "summary", "pass through a set");
}

#[test]
fn a_function_that_never_settles_is_named_with_its_own_remedy() {
    for (function, cause, remedy) in [
        ("timestamp()", "unknown_value", "time_static"),
        ("uuid()", "unknown_value", "random_uuid"),
        ("plantimestamp()", "changing_function", "time_static"),
    ] {
        let answer = about("").of(&value(function, "then"));
        assert_eq!(answer.labels(), [format!("● {cause}  test_thing.a.value")]);
        answer.has(0, "summary", function);
        answer.has(0, "fix", remedy);
    }
}

#[test]
fn a_value_that_the_cloud_respells_is_not_confirmed_as_an_edit() {
    let scenario = value("\"Example.com\"", "Example.com")
        .drifted("test_thing.a", json!({"value": "example.com."}));
    assert_eq!(about("").of(&scenario).labels(), ["? drift  test_thing.a.value"]);
    assert_eq!(explain::drift(&scenario.plan(Mode::Normal)).len(), 1);
}
