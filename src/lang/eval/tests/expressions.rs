use super::*;
use crate::base::limits;
use crate::lang::eval::evaluate_template;
use crate::lang::syntax::parse_template;

#[track_caller]
fn check(rows: &[(&str, &str)]) {
    check_with(rows, run);
}

#[test]
fn operators_convert_their_operands() {
    check(&[
        (r#""1" + "2" * 3"#, "7"),
        ("0.1 + 0.2", "0.3"),
        ("[-7 % 3, 7.5 % 2, 5 % 0]", "[-1, 1.5, 5]"),
        (r#"["10" > "9", 1 <= 1, 1 >= 2, !"false"]"#, "[true, true, false, true]"),
        ("0 / 0", "error: Operation failed"),
        ("true + 1", "error: Invalid operand"),
        ("null + 1", "error: Invalid operand"),
        (r#""a" < "b""#, "error: Invalid operand"),
        ("[var.number * 0, -var.any, var.number < 1]", "[?number, ?number, ?bool]"),
    ]);
}

#[test]
fn either_side_can_decide_and_and_or() {
    check(&[
        ("false && [][0]", "false"),
        ("[][0] || true", "true"),
        ("true && [][0]", "error: Invalid index"),
        ("[var.bool && false, var.bool || true, var.bool && true]", "[false, true, ?bool]"),
        (r#"false && "maybe""#, "error: Invalid operand"),
        ("false && var.secret_truth", "!false"),
    ]);
}

#[test]
fn equality_never_converts() {
    check(&[
        (r#"[1 == 1.0, 1 == "1", [] == {}, null == null]"#, "[true, false, false, true]"),
        ("[1] == convert([1], list(number))", "false"),
        ("convert(null, string) == convert(null, number)", "true"),
        (r#""e\u0301" == "\u00e9""#, "true"),
        (
            "[var.string == var.string, var.string == 1, [var.string] == []]",
            "[?bool, false, false]",
        ),
        (r#"[var.secret] == ["x"]"#, "!false"),
    ]);
}

#[test]
fn a_conditional_has_the_type_that_both_arms_share() {
    check(&[
        (r#"true ? 1 : "a""#, r#""1""#),
        ("true ? [1] : []", "list[1]"),
        (r#"true ? { a = 1 } : { b = "x" }"#, r#"map{a = "1"}"#),
        (r#"true ? { a = 1 } : { a = "x" }"#, r#"{a = "1"}"#),
        ("true ? 1 : [][0]", "1"),
        ("false ? 1 : [][0]", "error: Invalid index"),
        ("true ? 1 : false", "error: Inconsistent conditional result types"),
        ("true ? { a = 1, b = [1] } : {}", "error: Inconsistent conditional result types"),
        (
            "true ? [[1], []] : convert([], list(any))",
            "error: Inconsistent conditional result types",
        ),
        ("null ? 1 : 2", "error: Null condition"),
        ("1 ? 1 : 2", "error: Incorrect condition type"),
        (r#"true ? "a" : var.secret"#, r#"!"a""#),
    ]);
}

#[test]
fn what_is_known_of_an_unknown_can_settle_a_result() {
    check(&[
        ("[var.bool ? 1 : 1, var.bool ? 1 : 2]", "[1, ?number]"),
        ("(var.bool ? 1 : 2) < 3", "true"),
        (r#"[var.string != null, "a${var.string}" != null]"#, "[?bool, true]"),
        (r#"["a-${var.string}" == "b-c", "a-${var.string}" == "a-c"]"#, "[false, ?bool]"),
        // An accent could follow, and turn the e into é.
        (r#""e${var.string}" == "é""#, "?bool"),
    ]);
}

#[test]
fn attributes_and_indexes() {
    check(&[
        (r#"[["a", "b"]["1"], { "1" = "x" }[1], { a = { b = 2 } }.a.b]"#, r#"["b", "x", 2]"#),
        ("[var.list[0], var.object.port, var.any.a[0]]", "[?string, ?number, ?any type]"),
        ("var.object.host", "error: Unsupported attribute"),
        ("convert({}, map(string)).a", "error: Missing map element"),
        ("[1][0.5]", "error: Invalid index"),
        ("[1][-1]", "error: Invalid index"),
        ("convert([1], set(number))[0]", "error: Invalid index"),
        ("(null).a", "error: Attempt to get attribute from null value"),
        ("var.secret_rows[0].hunter2", "!1"),
        ("{ hunter2 = 1 }[var.secret]", "1"),
        ("convert({ hunter2 = 1 }, map(number))[var.secret]", "!1"),
    ]);
}

#[test]
fn splats() {
    check(&[
        ("[{ a = [1] }, { a = [2] }][*].a[0]", "[1, 2]"),
        ("[{ a = [1] }, { a = [2] }].*.a[0]", "[1]"),
        (r#"[null[*], "a"[*]]"#, r#"[[], ["a"]]"#),
        ("convert([2, 1], set(number))[*]", "list[1, 2]"),
        ("convert(null, list(string))[*]", "error: Splat of null value"),
        ("[var.list[*], var.string[*]]", "[?list of string, ?any type]"),
        ("var.secret_rows[*].hunter2", "![1]"),
    ]);
}

#[test]
fn for_expressions() {
    check(&[
        ("[for k, v in { b = 1, a = 2 } : k]", r#"["a", "b"]"#),
        ("[for k, v in convert([10, 9], set(number)) : k]", "[9, 10]"),
        ("[for v in [null, { a = 1 }] : v.a if v != null]", "[1]"),
        ("[for x in [[1, 2]] : [for x in x : x * 2]]", "[[2, 4]]"),
        ("{ for v in [1, 2, 3] : v % 2 => v... }", "{0 = [2], 1 = [1, 3]}"),
        ("{ for v in [1, 1] : v => v }", "error: Duplicate object key"),
        ("{ for v in [null] : v => 1 }", "error: Invalid object key"),
        ("[for v in null : v]", "error: Iteration over null value"),
        ("[for v in var.string : v]", "error: Iteration over non-iterable value"),
        ("[for v in [] : v if null]", "error: Invalid 'for' condition"),
        ("[[for v in var.list : 1], [for v in [1] : v if var.bool]]", "[?any type, ?any type]"),
        ("[for v in var.list : v if var.secret_truth]", "!?any type"),
        ("[for v in [var.string] : v]", "[?string]"),
        ("[for v in [1] : v if var.secret_truth]", "![1]"),
    ]);
}

#[test]
fn templates() {
    check(&[
        (r#"["${1}", "${1}${true}", "${1e21}x"]"#, r#"[1, "1true", "1000000000000000000000x"]"#),
        (r#""%{for i, v in ["a", "b"]}%{if i > 0},%{endif}${v}%{endfor}""#, r#""a,b""#),
        (r#""%{if false}${[][0]}%{endif}""#, r#""""#),
        (r#""a${null}""#, "error: Invalid template interpolation value"),
        (r#""a${[]}""#, "error: Invalid template interpolation value"),
        (r#""%{for v in var.list}x%{endfor}""#, "?string"),
        (r#""${var.secret}:${var.string}""#, "!?string"),
    ]);
}

#[test]
fn try_and_can_catch_only_errors_of_evaluation() {
    check(&[
        ("[try([][0], {}.a, 3), can([][0]), try(null, 1)]", "[3, false, null]"),
        ("[try([var.string], 2), can(var.string), can(var.string.a)]", "[?any type, ?bool, false]"),
        ("try([][0])", "error: Error in function call"),
        ("try(var.missing, 1)", "error: Undeclared"),
        ("true ? 1 : var.missing", "error: Undeclared"),
        ("[can(index(var.any, null)), can(index(var.list, null))]", "[?bool, false]"),
        ("can(var.secret)", "true"),
    ]);
}

#[test]
fn convert_treats_marks_and_unknowns_as_any_function_does() {
    check(&[
        ("convert([1, var.secret], list(string))", r#"!list["1", "hunter2"]"#),
        ("convert(var.bool, list(string))", "?list of string"),
    ]);
}

#[test]
fn a_constant_has_no_references_or_calls() {
    let rows = [
        ("[for v in [1] : v + 1]", "[2]"),
        ("var.a", "error: Variables not allowed"),
        ("word", "error: Variables not allowed"),
        ("try(1)", "error: Function calls not allowed"),
    ];
    check_with(&rows, |text| constant(&expr(text)));
}

#[test]
fn a_template_file_sees_only_its_own_variables() {
    let rows = [
        ("%{for v in [name]}<${v}>%{endfor}", r#""<web>""#),
        ("%{if false}${nmae}%{endif}", "error: Unknown variable"),
        ("${var.secret}", "error: Unknown variable"),
    ];
    check_with(&rows, |text| {
        let template = parse_template(&SourceFile::new("test.tftpl", text))?;
        evaluate_template(&template, &[("name".into(), "web".into())], &Variables::new())
    });
}

#[test]
fn an_error_points_at_the_step_that_failed() {
    let error = run("[\n{\nname = 1\n}.nmae,\n]").unwrap_err();
    assert_eq!(error.span.as_ref().map(|it| (it.line(), it.text())), Some((4, ".nmae")));
    assert_eq!(error.hint.as_deref(), Some(r#"Did you mean "name"?"#));
}

#[test]
fn no_error_quotes_a_secret() {
    for text in [
        "var.secret + 1",
        "{ a = 1 }[var.secret]",
        "var.secret_rows[0].hunter",
        "var.secret_rows[*].hunter",
        "[for v in var.secrets : {}[v]]",
        "{ for v in var.secrets : v => 1 }",
        "{ for v in [1, 2] : var.secret => 1 }",
        r#""%{for v in var.secrets}${{}[v]}%{endfor}""#,
        "convert(var.secret_rows, list(map(bool)))",
        "try([for v in var.secrets : {}[v]])",
    ] {
        let error = run(text).unwrap_err();
        assert!(!format!("{error:?}").contains(SECRET), "{text} gave {error:?}");
    }
}

#[test]
fn a_value_that_grows_by_mistake_is_refused_even_inside_try() {
    let mut scope = Variables::new();
    let nest = |value, _| Value::tuple([value]);
    scope.values.insert("deep", (0..limits::NESTING).fold(Value::from(true), nest));
    scope.values.insert("long", Value::string("x".repeat(1 << 20)));
    scope.values.insert("many", Value::tuple((0..1000usize).map(Value::from)));
    let rows = [
        ("[var.deep]", "error: Expression too large"),
        (r#"try("%{for i in var.many}${var.long}%{endfor}", 1)"#, "error: Expression too large"),
        ("[for i in var.many : try(var.long) == 1]", "error: Expression too large"),
    ];
    check_with(&rows, |text| evaluate(&expr(text), &scope));
}
