use serde_json::json;

use super::*;
use crate::base::value::{Path, Step, Type};
use crate::report::detail::{Detail, DetailOptions, Drift};
use crate::report::words::{Badge, badges};

fn diff(before: Json, after: Json) -> Vec<String> {
    printed(&update(value(before), value(after)))
}

fn rule(name: &str, port: usize) -> Value {
    value(json!({ "description": name, "port": port, "protocol": "tcp", "cidrs": ["10.0.0.0/8"] }))
}

fn set(items: impl IntoIterator<Item = Value>) -> Value {
    Value::set(Type::Dynamic, items)
}

/// Each row's label, cells and drift.
fn rows(versions: [Json; 3]) -> Vec<(String, Drift)> {
    let instance = instance(Action::Update, versions.map(|it| Some(value(it))));
    let detail = Detail::of_instance(&instance, &mask_of(&instance), &DetailOptions::default());
    let row = |row: &crate::report::detail::Row| {
        (format!("{}: {}", row.label, plain(&row.cells).join("|")), row.drift)
    };
    detail.rows.iter().map(row).collect()
}

#[test]
fn an_edited_rule_in_a_set_is_one_field() {
    let before = set([rule("web", 80), rule("ssh", 22), rule("db", 5432)]);
    let after = set([rule("web", 8080), rule("ssh", 22), rule("db", 5432)]);
    assert_eq!(
        printed(&update(before, after)),
        [r#"~ x[2].port = 80 → 8080  # in description = "web""#]
    );
}

#[test]
fn an_insertion_does_not_shift_the_rest_of_a_list() {
    assert_eq!(diff(json!(["a", "b", "c"]), json!(["new", "a", "b", "c"])), [r#"+ x[0] = "new""#]);
    assert_eq!(diff(json!(["a", "b", "c"]), json!(["a", "c"])), [r#"- x[1] = "b""#]);
    assert_eq!(diff(json!(["a", "b", "c"]), json!(["a", "z", "c"])), [r#"~ x[1] = "b" → "z""#]);
}

#[test]
fn reordering_a_list_is_a_change() {
    let reordered = r#"~ x = ["a", "b"] → ["b", "a"]  # the order changes"#;
    assert_eq!(diff(json!(["a", "b"]), json!(["b", "a"])), [reordered]);
    let found = diff(json!(["a", "b", "c"]), json!(["c", "new", "a", "b"]));
    assert!(found[0].ends_with("# the order changes"), "{found:?}");
    assert_eq!(found[1..], [r#"+ x[1] = "new""#]);
}

#[test]
fn unrelated_elements_of_a_set_are_not_paired() {
    let [before, after] =
        [json!({ "a": 1, "b": 2 }), json!({ "a": 3, "b": 4 })].map(|it| set([value(it)]));
    assert_eq!(
        printed(&update(before, after)),
        ["- x[0] = { a = 1, b = 2 }", "+ x[0] = { a = 3, b = 4 }"]
    );
}

#[test]
fn thousands_of_edited_elements_each_find_their_partner() {
    let rules = |offset: usize| set((0..3000).map(|n| rule(&format!("rule {n}"), n + offset)));
    let lines = printed(&update(rules(0), rules(100_000)));
    assert_eq!(lines.len(), 3000);
    assert!(lines.iter().all(|line| line.starts_with("~ x[") && line.contains("].port")));
}

#[test]
fn json_is_compared_by_structure() {
    let before = r#"{"Statement":[{"Effect":"Allow","Action":["s3:Get"]}],"Version":"2012"}"#;
    let after = "{\n \"Version\": \"2012\",\n \"Statement\": [{\"Action\": [\"s3:Get\"], \"Effect\": \"Deny\"}]\n}";
    assert_eq!(
        diff(json!(before), json!(after)),
        [r#"~ x » Statement[0].Effect = "Allow" → "Deny""#]
    );
}

#[test]
fn respelled_json_is_still_shown() {
    let lines = diff(json!(r#"{"a":1}"#), json!(r#"{ "a": 1 }"#));
    assert_eq!(lines, ["~ x  # only the formatting differs"]);
}

#[test]
fn null_and_empty_differ_inside_json() {
    assert_eq!(diff(json!(r#"{"a":null}"#), json!(r#"{"a":[]}"#)), ["+ x » a = []"]);
    assert_eq!(
        rows([
            json!({ "p": r#"{"a":null}"# }),
            json!({ "p": r#"{"a":[]}"# }),
            json!({ "p": r#"{"a":[]}"# })
        ])[0]
            .1,
        Drift::Real
    );
}

#[test]
fn yaml_in_a_growing_list_is_one_line() {
    let release = |tag: &str| format!("image:\n  name: shop\n  tag: {tag}\nreplicas: 3\n");
    let lines = diff(json!([release("1.4.0")]), json!([release("1.5.0"), "debug: false\n"]));
    assert_eq!(
        lines,
        [r#"~ x[0] » image.tag = "1.4.0" → "1.5.0""#, r#"+ x[1]             = "debug: false\n""#]
    );
}

#[test]
fn an_edit_that_yaml_would_hide_is_not_lost() {
    assert_eq!(
        diff(json!("a: 1.1\nb: 2\n"), json!("a: 1.10\nb: 2\n")),
        [r#"~ x » a = 1.1 → "1.10""#]
    );
    let lines = diff(json!("# old\na: 1\n"), json!("# new\na: 2\n"));
    assert_eq!(lines, ["~ x:", "-   1 │ # old", "+   1 │ # new", "-   2 │ a: 1", "+   2 │ a: 2"]);
}

#[test]
fn long_text_is_compared_by_line() {
    let script = |port: &str| format!("#!/bin/sh\nset -e\nserve --port {port}\necho done\n");
    let lines = diff(json!(script("80")), json!(script("443")));
    assert_eq!(lines, ["~ x:", "-   3 │ serve --port 80", "+   3 │ serve --port 443"]);
}

#[test]
fn a_changed_line_end_is_named() {
    let lines = diff(json!("one two\nthree\n"), json!("one two\nthree"));
    assert_eq!(lines[0], "~ x:  # only the line's end differs");
}

#[test]
fn a_long_line_keeps_only_what_is_near_the_change() {
    let text = |middle: &str| json!(format!("{}{middle}{}", "é".repeat(500), "z".repeat(500)));
    let near = |middle: &str| format!("…{}{middle}{}…", "é".repeat(20), "z".repeat(20));
    assert_eq!(
        diff(text("OLD"), text("NEW")),
        [format!("~ x = {} → {}", near("OLD"), near("NEW"))]
    );
}

#[test]
fn a_change_of_type_shows_both_values() {
    assert_eq!(diff(json!([1]), json!({ "a": 1 })), ["~ x = [1] → { a = 1 }"]);
    assert_eq!(diff(json!(1), json!("1")), [r#"~ x = 1 → "1""#]);
    assert_eq!(diff(json!(null), json!({})), ["+ x = {}"]);
}

#[test]
fn noise_stands_apart_from_real_drift() {
    let refreshed = json!({ "size": 2, "tags": {} });
    let found = rows([json!({ "size": 1, "tags": null }), refreshed.clone(), refreshed]);
    assert_eq!(
        found,
        [("size: 1|2|2".into(), Drift::Real), ("tags: null|{}|{}".into(), Drift::Noise)]
    );

    let badge = |before, after| {
        badges(&instance(Action::NoOp, [Some(value(before)), Some(value(after)), None]))
    };
    assert_eq!(badge(json!({ "tags": null }), json!({ "tags": {} })), [Badge::Normalised]);
    assert_eq!(badge(json!({ "tags": {} }), json!({ "tags": { "a": "" } })), [Badge::Drifted]);
}

#[test]
fn an_element_that_drifted_away_and_is_put_back_is_one_row() {
    let found =
        rows([json!({ "x": ["a", "b"] }), json!({ "x": ["b"] }), json!({ "x": ["a", "b"] })]);
    assert_eq!(found, [(r#"x[0]: "a"||"a""#.into(), Drift::Real)]);
}

#[test]
fn only_the_attribute_that_forces_replacement_says_so() {
    let before = Some(value(json!({ "disk": [{ "size": 1, "zone": "a" }], "name": "n" })));
    let after = Some(value(json!({ "disk": [{ "size": 2, "zone": "b" }], "name": "n" })));
    let mut replaced = instance(Action::DeleteThenCreate, [before.clone(), before, after]);
    let path = Path::attribute("disk").join(Step::Index(0)).join(Step::Attribute("zone".into()));
    replaced.change.as_mut().expect("a change").replace_paths.push(path);
    let expected = [
        r#"~ disk[0].zone = "a" → "b"  # forces replacement"#,
        "~ disk[0].size = 1 → 2",
        "(1 unchanged attribute)",
    ];
    assert_eq!(printed(&replaced), expected);
}

#[test]
fn a_created_object_lists_only_what_is_set() {
    let planned = Value::object([
        ("id", Value::dynamic()),
        ("name", "n".into()),
        ("unset", Value::null(Type::String)),
    ]);
    let lines = printed(&instance(Action::Create, [None, None, Some(planned)]));
    assert_eq!(lines, ["+ id   = (known after apply)", r#"+ name = "n""#]);
}

#[test]
fn attributes_that_only_await_the_apply_share_a_line() {
    let unknown = ["arn", "id", "owner"].map(|name| (name, Value::dynamic()));
    let planned = Value::object(unknown.into_iter().chain([("name", "n".into())]));
    let lines = printed(&instance(Action::Create, [None, None, Some(planned)]));
    assert_eq!(lines, [r#"+ name = "n""#, "+ known after apply: arn, id, owner"]);
}

#[test]
fn a_list_that_shrinks_and_changes_keeps_its_places() {
    assert_eq!(
        diff(json!(["old", "old"]), json!(["new"])),
        [r#"~ x[0] = "old" → "new""#, r#"- x[1] = "old""#]
    );
}

#[test]
fn different_strings_are_not_paired_by_their_places() {
    assert_eq!(
        diff(json!(["db:Get", "db:Put"]), json!(["db:*"])),
        [r#"- x[0] = "db:Get""#, r#"- x[1] = "db:Put""#, r#"+ x[0] = "db:*""#]
    );
}

#[test]
fn tags_all_folds_under_tags_unless_it_says_more() {
    let before = json!({"tags": {"a": "1"}, "tags_all": {"a": "1", "default": "x"}});
    let after = json!({"tags": {"a": "2"}, "tags_all": {"a": "2", "default": "y"}});
    let found = rows([before.clone(), before, after]);
    let labels: Vec<_> = found.iter().filter_map(|it| it.0.split(':').next()).collect();
    assert_eq!(labels, ["tags.a", "tags_all.default"]);
}

#[test]
fn a_replacement_hides_empty_values_that_only_become_null() {
    let before = value(json!({"a": "", "b": [], "c": false, "d": 0, "e": "set", "f": true}));
    let after = value(json!({"a": null, "b": null, "c": null, "d": null, "e": null, "f": null}));
    let labels = |action, unchanged| {
        let it =
            instance(action, [Some(before.clone()), Some(before.clone()), Some(after.clone())]);
        let show = DetailOptions { unchanged, ..DetailOptions::default() };
        let rows = Detail::of_instance(&it, &mask_of(&it), &show).rows;
        rows.iter().map(|it| it.label.to_string()).collect::<String>()
    };
    assert_eq!(labels(Action::DeleteThenCreate, false), "ef");
    assert_eq!(labels(Action::DeleteThenCreate, true), "abcdef");
    assert_eq!(labels(Action::Update, false), "abcdef");
}

fn random(rng: &mut fastrand::Rng, depth: usize) -> Json {
    match rng.usize(..if depth == 0 { 4 } else { 8 }) {
        0 => Json::Null,
        1 => json!(rng.u8(..3)),
        2 => json!(["", "a", "b", "a: 1\n", "a:  1\n", "x\ny\n", "x\nz"][rng.usize(..7)]),
        3 => json!(rng.bool()),
        4 => json!(random(rng, depth - 1).to_string()),
        5 => (0..rng.usize(..4)).map(|_| random(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..4))
            .map(|_| (["a", "b", "c"][rng.usize(..3)], random(rng, depth - 1)))
            .collect(),
    }
}

#[test]
fn a_diff_is_empty_only_if_nothing_differs() {
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..3000 {
        let versions: [Json; 3] = std::array::from_fn(|_| json!({ "x": random(&mut rng, 3) }));
        let values = versions.clone().map(value);
        let it = instance(Action::Update, values.clone().map(Some));
        let rows = Detail::of_instance(&it, &Mask::revealing(), &DetailOptions::default()).rows;
        assert_eq!(
            rows.iter().any(|it| it.action != Action::NoOp),
            values[1] != values[2],
            "{versions:?}"
        );
        assert!(values[0] == values[1] || !rows.is_empty(), "{versions:?}");
        let paths: std::collections::HashSet<_> = rows.iter().map(|it| &it.path).collect();
        assert_eq!(paths.len(), rows.len(), "{versions:?}");
    }
}
