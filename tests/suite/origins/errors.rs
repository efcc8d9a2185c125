//! The values of a failed expression, and what makes a `count` or `for_each` unknown.

use planscope::planner::origins::annotate;

use super::*;

/// Each operand of the first error, as `name = value, from`.
fn operands(scenario: Scenario) -> Vec<String> {
    let mut traced = Traced::of(scenario, Mode::Normal);
    annotate(&mut traced.plan);
    let operands = traced.plan.diagnostics.iter().find(|it| it.is_error()).unwrap().operands.iter();
    operands
        .map(|it| format!("{} = {}, {}", it.name, it.value, it.from.as_deref().unwrap_or("-")))
        .collect()
}

#[test]
fn an_error_has_the_values_of_the_instance_that_failed() {
    let call = "module \"site\" {\nsource = \"./site\"\nfor_each = {\nnorth = \"small\"\nsouth = \"huge\"\n}\nsize = each.value\n}";
    let site = "variable \"size\" {}\nlocals { cores = { small = 2 } }\nresource \"test_thing\" \"a\" { value = \"${path.module}${local.cores[var.size]}\" }";
    assert_eq!(
        operands(Scenario::new(call).file("site/main.tf", site)),
        ["var.size = \"huge\", main.tf:5", "local.cores = { small = 2 }, site/main.tf:2"]
    );
}

#[test]
fn an_error_in_a_loop_has_the_values_of_the_turn_that_failed() {
    let values = "ports = [\n\"1\",\n\"x\",\n\"3\",\n]";
    for (user, name) in [
        ("locals { all = [for it in var.ports : tonumber(it)] }", "it"),
        (
            "resource \"test_thing\" \"a\" {\ndynamic \"rule\" {\nfor_each = var.ports\ncontent { port = tonumber(rule.value) }\n}\n}",
            "rule.value",
        ),
    ] {
        let scenario = Scenario::new(&format!("variable \"ports\" {{}}\n{user}"));
        let found = operands(scenario.file("terraform.tfvars", values));
        assert_eq!(found, [format!("{name} = \"x\", terraform.tfvars:3")]);
    }
}

#[test]
fn a_refused_variable_says_where_it_was_set() {
    let variable =
        "variable \"n\" {\nvalidation {\ncondition = var.n < 5\nerror_message = \"Less.\"\n}\n}";
    let scenario =
        Scenario::new("variable \"n\" {}\nmodule \"m\" {\nsource = \"./m\"\nn = var.n\n}");
    let scenario = scenario.file("m/main.tf", variable).file("terraform.tfvars", "\nn = 7");
    assert_eq!(operands(scenario), ["var.n = 7, terraform.tfvars:2"]);
}

#[test]
fn an_unknown_key_leads_to_the_resource_that_makes_it_so_and_to_no_other() {
    let things = "resource \"test_thing\" \"key\" {}\nresource \"test_thing\" \"value\" {}\nlocals { all = [{ key = test_thing.key.id, value = test_thing.value.id }] }\n";
    for (expansion, name) in [
        ("count = local.all[0].key == \"\" ? 0 : 1", "local.all[0].key"),
        ("for_each = { for it in local.all : it.key => it.value }", "local.all[0].key"),
        ("for_each = toset(local.all[*].key)", "local.all[0].key"),
    ] {
        let scenario =
            Scenario::new(&format!("{things}resource \"test_thing\" \"a\" {{\n{expansion}\n}}"));
        let expected = format!("{name} = (known after apply), test_thing.key.id (main.tf:1)");
        assert_eq!(operands(scenario), [expected], "{expansion}");
    }
}

#[test]
fn a_value_that_an_error_blocked_leads_to_the_error() {
    let config =
        "variable \"i\" { default = 4 }\nlocals {\nbad = [1][var.i]\nnext = local.bad + 1\n}";
    let text = Traced::of(Scenario::new(config), Mode::Normal).text("local.next");
    assert!(text.contains("Invalid index") && text.contains("var.i = 4"), "{text}");
    assert!(!text.contains("known after apply"), "{text}");
}
