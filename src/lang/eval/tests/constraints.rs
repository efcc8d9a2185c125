use super::*;
use crate::lang::eval::TypeConstraint;

/// An input is `VALUE as TYPE`.
#[track_caller]
fn check(rows: &[(&str, &str)]) {
    check_with(rows, |text| {
        let (value, ty) = text.split_once(" as ").unwrap();
        let converted = TypeConstraint::parse(&expr(ty))?.apply(&run(value)?);
        converted.map_err(|error| Diagnostic::error(error.to_string(), ""))
    });
}

#[test]
fn values_convert_to_their_constraint() {
    check(&[
        (r#"[1.50, "1e2", "false"] as tuple([string, number, bool])"#, r#"["1.5", 100, false]"#),
        (r#"["10", 9, 9.0] as set(number)"#, "set[9, 10]"),
        ("{ a = 1, dropped = 2 } as object({ a = string })", r#"{a = "1"}"#),
        ("[var.any, null] as list(string)", "list[?string, null]"),
        ("var.list as set(number)", "?set of number"),
        (r#"[var.secret, "a"] as list(string)"#, r#"list[!"hunter2", "a"]"#),
        (r#"[var.secret, "a"] as set(string)"#, r#"!set["a", "hunter2"]"#),
        (r#"{ a = [1, "x"] } as map(list(number))"#, "error: a[1]: a number is required"),
        ("{} as object({ a = string })", r#"error: attribute "a" is required"#),
        ("var.list as string", "error: string required, but have list of string"),
    ]);
}

#[test]
fn any_becomes_the_type_that_the_elements_share() {
    check(&[
        (r#"[1, "a", true] as list(any)"#, r#"list["1", "a", "true"]"#),
        (r#"[{ a = 1 }, { b = "x" }] as list"#, r#"list[map{a = "1"}, map{b = "x"}]"#),
        (
            r#"{ x = [], y = [1], z = ["a"] } as map(list(any))"#,
            r#"map{x = list[], y = list["1"], z = list["a"]}"#,
        ),
        ("[convert([], list(any)), convert([1], set(any))] as list(any)", "list[list[], list[1]]"),
        (r#"[1, "a"] as any"#, r#"[1, "a"]"#),
        (
            r#"[{ a = 1 }, { a = "x" }] as set(map(any))"#,
            "error: all elements must have the same type",
        ),
        ("[1, true] as list(any)", "error: all elements must have the same type"),
    ]);
}

#[test]
fn defaults_apply_from_the_outside_in() {
    check(&[
        ("{} as object({ a = optional(string) })", "{a = null}"),
        (r#"{ a = null } as object({ a = optional(number, "1") })"#, "{a = 1}"),
        (
            "convert([{}], list(any)) as tuple([object({ a = optional(number, 1) })])",
            "error: tuple required, but have list of object",
        ),
        ("null as object({ a = optional(number, 1) })", "null"),
        (
            "{} as object({ a = optional(object({ b = optional(number, 1) }), {}) })",
            "{a = {b = 1}}",
        ),
        ("{} as object({ a = optional(object({ b = optional(number, 1) })) })", "{a = null}"),
        ("[{}, { a = 1 }] as set(object({ a = optional(number, 1) }))", "set[{a = 1}]"),
        (
            "{ x = {}, y = null } as map(object({ a = optional(number, 1) }))",
            "map{x = {a = 1}, y = null}",
        ),
    ]);
}

#[test]
fn a_malformed_type_is_refused() {
    check(&[
        (r#"1 as "string""#, "error: Invalid quoted type constraints"),
        ("1 as strnig", "error: Invalid type specification"),
        ("1 as set", "error: Invalid type specification"),
        ("1 as list(list)", "error: Invalid type specification"),
        ("1 as list(optional(string))", "error: Invalid type specification"),
        (r#"1 as object({ "a" = string })"#, "error: Invalid type specification"),
        (
            "1 as object({ a = optional(number, []) })",
            "error: Invalid default value for optional attribute",
        ),
    ]);
}
