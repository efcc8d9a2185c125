mod numbers;
mod round_trips;

use serde_json::json;

use super::json::{decode, decode_plain, decode_type, encode};
use super::*;

fn plain(json: serde_json::Value) -> Value {
    decode_plain(&json).unwrap()
}

#[test]
fn a_set_is_in_terraform_s_order() {
    for (items, wanted) in [
        (json!(["b", null, "B", "a", "b"]), r#"["B", "a", "b", null]"#),
        (json!([10, 9, -1, 9.0, 0.5]), "[-1, 0.5, 9, 10]"),
        (json!([true, false]), "[false, true]"),
        (json!([{"port": 80}, {"port": 443}]), "[{ port = 443 }, { port = 80 }]"),
    ] {
        assert_eq!(convert(&plain(items), &Type::set(Type::Dynamic)).unwrap().to_string(), wanted);
    }
}

#[test]
fn unknown_elements_leave_the_length_of_a_set_open() {
    let unknown = Value::unknown(Type::String);
    let set = Value::set(Type::String, [unknown.clone(), unknown, "a".into()]);
    assert_eq!(set.length_range(), Some((1, 3)));
    assert!(!convert(&set, &Type::list(Type::String)).unwrap().is_known());
}

#[test]
fn types_unify_to_the_one_that_loses_least() {
    for (types, wanted) in [
        (json!(["number", "string", "bool"]), json!("string")),
        (json!(["number", "bool"]), json!(null)),
        (json!([["set", "number"], ["list", "string"]]), json!(["list", "string"])),
        (json!([["tuple", ["number"]], ["tuple", []]]), json!(["list", "number"])),
        (json!([["object", {"a": "bool"}], ["map", "string"]]), json!(["map", "string"])),
        (json!([["object", {}], ["tuple", []]]), json!(null)),
    ] {
        let read = types.as_array().unwrap().iter().map(|it| decode_type(it).unwrap());
        assert_eq!(unify(&read.collect::<Vec<_>>()), decode_type(&wanted).ok(), "{types}");
    }
}

#[test]
fn marks_come_off_and_go_back_by_path() {
    let secret = Value::from("secret").marked(Marks::SENSITIVE);
    let tags = Value::map(Type::String, [("a", secret), ("b", "open".into())]);
    let value =
        Value::object([("all", Value::tuple([tags.clone(), tags.marked(Marks::EPHEMERAL)]))]);
    let paths: Vec<String> = value.path_marks().iter().map(|(path, _)| path.to_string()).collect();
    assert_eq!(paths, [r#"all[0]["a"]"#, "all[1]", r#"all[1]["a"]"#]);
    assert_eq!(value.deeply_unmarked().deep_marks(), Marks::NONE);
    assert_eq!(value.deeply_unmarked().with_path_marks(&value.path_marks()), value);
    assert_eq!(
        value.to_string(),
        r#"{ all = [{ a = (sensitive value), b = "open" }, (ephemeral value)] }"#
    );
}

#[test]
fn a_mark_inside_a_set_covers_the_set() {
    let set = Value::set(Type::String, ["a".into()]);
    let marked = set.with_path_marks(&[(Path(vec![Step::Index(0)]), Marks::SENSITIVE)]);
    assert_eq!(marked, set.marked(Marks::SENSITIVE));
}

#[test]
fn json_that_does_not_fit_is_refused_with_its_path() {
    let ty = Type::object([("ports", Type::list(Type::Number)), ("extra", Type::Dynamic)]);
    for (json, wanted) in [
        (json!({"ports": [1, "x"]}), "ports[1]: a number is required"),
        (json!({"ports": {}}), "ports: list of number required"),
        (json!({"other": 1}), r#"unsupported attribute "other""#),
        (json!({"extra": 1}), r#"extra: an object with "type" and "value" is required"#),
    ] {
        assert_eq!(decode(&json, &ty).unwrap_err().to_string(), wanted);
    }
    let deep = (0..=crate::base::limits::NESTING)
        .fold(json!(1), |inner, _| serde_json::Value::Array(vec![inner]));
    assert!(decode_plain(&deep).unwrap_err().message.contains("levels deep"));
}

#[test]
fn json_holds_no_unknown_or_infinity() {
    for value in [Value::unknown(Type::Number), Number::parse("Inf").unwrap().into()] {
        let error = encode(&Value::tuple([value]), &Type::Dynamic).unwrap_err();
        assert_eq!(error.path.to_string(), "[0]");
    }
}
