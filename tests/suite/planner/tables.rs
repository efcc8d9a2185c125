//! Instances that each use one large table share the work on it, and never get each other's results.

use planscope::base::value::Value;
use planscope::base::value::json::encode_plain;
use planscope::planner::plan::{Mode, Plan};
use serde_json::json;

use crate::scenario::{Scenario, Summary};

const INSTANCES: usize = 4;
const USER: &str = "object({ team = string, size = number, role = optional(string, \"reader\") })";

/// Four instances of a module evaluate the expression. `var.index` differs between them, and so does `var.own.name`.
fn planned(expression: &str) -> Plan {
    let users =
        (0..100).map(|it| (format!("u{it}"), json!({"team": format!("t{}", it % 2), "size": it})));
    let root = format!(
        r#"
        locals {{ users = jsondecode(file("users.json")) }}
        module "m" {{
          source = "./m"
          count  = {INSTANCES}
          index  = count.index
          raw    = local.users
          users  = local.users
          own    = {{ name = "u${{count.index}}", users = local.users }}
        }}"#
    );
    let module = format!(
        r#"
        variable "index" {{}}
        variable "raw" {{}}
        variable "users" {{ type = map({USER}) }}
        variable "own" {{ type = object({{ name = string, users = map({USER}), extra = optional(number, 7) }}) }}
        resource "terraform_data" "later" {{}}
        resource "terraform_data" "it" {{ input = {expression} }}"#
    );
    Scenario::new(&root)
        .file("m/main.tf", &module)
        .file("users.json", &serde_json::Value::from_iter(users).to_string())
        .plan(Mode::Normal)
}

fn results(expression: &str) -> [Value; INSTANCES] {
    let plan = planned(expression);
    assert_eq!(plan.errors(), [""; 0], "{expression}");
    std::array::from_fn(|index| {
        let object = plan.object(&format!("module.m[{index}].terraform_data.it"));
        object.config.as_ref().unwrap().get("input").unwrap().clone()
    })
}

#[test]
fn what_is_the_same_for_each_instance_is_worked_out_once() {
    for expression in [
        "var.users",
        "var.own.users",
        r#"yamldecode(file("${path.root}/users.json"))"#,
        "range(100)",
        "{ for name, user in var.users : name => user.team }",
        "[for name in keys(var.raw) : var.own.users[name].role]",
        "var.index % 2 == 0 ? var.raw : {}",
        "var.index % 2 == 0 ? var.raw : var.users",
        "flatten([keys(var.users), values(var.users)[*].team])",
    ] {
        let [first, _, third, _] = results(expression);
        assert!(first.is_clone_of(&third), "{expression}");
    }
}

#[test]
fn instances_that_take_turns_share_too() {
    let by_team = r#"[for team in ["t${var.index % 2}"] : [for user in var.users : user.size if user.team == team]][0]"#;
    let [first, second, third, fourth] = results(by_team);
    assert!(first.is_clone_of(&third) && second.is_clone_of(&fourth));
    assert_ne!(first, second);
}

#[test]
fn what_differs_is_not_shared() {
    for (expression, want) in [
        ("[for user in var.users : user.size + var.index][0]", json!([0, 1, 2, 3])),
        ("[for user in var.users : var.own.name][0]", json!(["u0", "u1", "u2", "u3"])),
        ("length([for user in var.users : 1 if user.size < var.index])", json!([0, 1, 2, 3])),
        ("[for n in [var.index] : [for user in var.users : n][0]][0]", json!([0, 1, 2, 3])),
        ("[for user in var.users : [for user in [var.index] : user][0]][0]", json!([0, 1, 2, 3])),
        (
            r#"substr("%{ for user in var.users }${var.index}%{ endfor }", 0, 1)"#,
            json!(["0", "1", "2", "3"]),
        ),
        ("length(var.index % 2 == 0 ? var.raw : {})", json!([100, 0, 100, 0])),
        ("var.raw == [var.raw, {}][var.index % 2]", json!([true, false, true, false])),
        ("flatten([var.index, keys(var.users)])[0]", json!([0, 1, 2, 3])),
        (r#""${var.own.users[var.own.name].role}${var.own.extra}""#, json!(vec!["reader7"; 4])),
        // One has the attribute, and the other is what that attribute holds.
        (
            r#"[for it in [[{ a = 1 }, 1][var.index % 2]] : [for user in var.users : try(it.a, 0)][0]][0]"#,
            json!([1, 0, 1, 0]),
        ),
        // Equal numbers, but only the first keeps its sign in a division.
        (
            "[for zero in [[-0, 0][var.index % 2]] : [for user in var.users : 1 / zero > 0][0]][0]",
            json!([false, true, false, true]),
        ),
    ] {
        assert_eq!(json!(results(expression).map(|it| encode_plain(&it))), want, "{expression}");
    }
    let marked =
        "[for it in [[1, sensitive(1)][var.index % 2]] : [for user in var.users : it][0]][0]";
    assert_eq!(results(marked).map(|it| it.marks().sensitive), [false, true, false, true]);
}

/// The first search of a list scans it, and later ones use an index.
#[test]
fn a_list_that_is_searched_again_gives_the_same_answers() {
    let with_unknown =
        "concat(slice(keys(var.users), 0, 2), [terraform_data.later.id], keys(var.users))";
    for (expression, want) in [
        (
            "contains(keys(var.users), \"u${97 + var.index}\")".into(),
            json!([true, true, true, false]),
        ),
        (
            "contains(range(100), [5, \"5\", 5.0, 100][var.index])".into(),
            json!([true, false, true, false]),
        ),
        (
            "contains(values(var.raw), { team = \"t1\", size = var.index })".into(),
            json!([false, true, false, true]),
        ),
        ("index(concat(range(100), range(100)), var.index * 9)".into(), json!([0, 9, 18, 27])),
        (
            format!("contains({with_unknown}, [\"u0\", \"u50\", \"x\", \"u1\"][var.index])"),
            json!([true, true, null, true]),
        ),
        (
            format!("index({with_unknown}, [\"u0\", \"u50\", \"x\", \"u1\"][var.index])"),
            json!([0, null, null, 1]),
        ),
    ] {
        assert_eq!(json!(results(&expression).map(|it| encode_plain(&it))), want, "{expression}");
    }
    let secret =
        results("contains(concat([sensitive(\"s\")], keys(var.users)), \"u${var.index}\")");
    assert!(secret.iter().all(|it| it.marks().sensitive && it.as_bool() == Some(true)));
}

#[test]
fn every_instance_gets_its_own_error() {
    assert_eq!(planned("[for user in var.raw : user.missing]").errors().len(), INSTANCES);
}
