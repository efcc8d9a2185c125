//! The part that is asked for, and the branch that is taken.

use planscope::base::value::{Path, Value};
use planscope::planner::origins::{Item, Role};

use super::*;

/// Every string is on a line of its own, and no two are alike.
const DATA: &str = r#"locals {
  list = [
    "l0",
    "l1",
    "l2",
  ]
  other = [
    "z0",
    "a1",
  ]
  map = {
    a = "ma"
    b = "mb"
  }
  people = {
    ann = {
      team = "red"
      pets = [
        "cat",
        "dog",
      ]
    }
    bob = {
      team = "blue"
      pets = [
        "eel",
      ]
    }
  }
}
"#;

fn strings(value: &Value, path: &Path, found: &mut Vec<(Path, String)>) {
    found.extend(value.as_str().map(|it| (path.clone(), it.to_owned())));
    for (step, child) in value.steps() {
        strings(child, &path.join(step), found);
    }
}

#[test]
fn every_string_that_is_only_moved_leads_to_the_line_that_spells_it() {
    let expressions = [
        "concat(local.list, local.other)",
        "concat([local.other, local.list]...)",
        "slice(local.list, 1, 3)",
        "reverse(local.list)",
        "sort(local.other)",
        "toset(concat(local.other, local.list))",
        "tolist(toset(local.other))",
        "distinct(concat(local.list, local.other, local.list))",
        "compact(concat([\"\"], local.list))",
        "setunion(local.other, local.list)",
        "setsubtract(local.list, [local.list[0]])",
        "setproduct(local.other, local.list)",
        "flatten([local.other, [[local.list]], []])",
        "values(local.map)",
        "zipmap(local.other, values(local.map))",
        "merge(local.map, { a = local.list[2] }, null)",
        "merge([for name, it in local.people : { (name) = it.team }]...)",
        "tomap(local.map)",
        "[element(local.list, 4), lookup(local.map, \"b\", 0), lookup(local.map, \"x\", local.other[0])]",
        "[try(local.map.x, local.map.b), coalesce(\"\", null, local.list[1]), one([local.other[1]])]",
        "coalescelist([], local.other)",
        "values(local.people)[*].pets[*]",
        "local.people.ann[*].team",
        "length(local.list) > 5 ? local.list : local.other",
        "true ? local.other : toset(local.list)",
        "[for it in local.list : it if it != \"l0\"]",
        "{ for name, it in local.people : it.team => it.pets }",
        "{ for it in concat(local.list, local.other) : substr(it, 1, 1) => it... }",
        "flatten([for it in local.people : [for pet in it.pets : { pet = pet, team = it.team }]])",
        "[for it in toset(local.other) : { key = it }]",
        "\"${local.people[keys(local.people)[1]].pets[0]}\"",
    ];
    let locals = expressions.iter().enumerate().map(|(index, it)| format!("e{index} = {it}\n"));
    let config = format!("locals {{\n{}}}\n", locals.collect::<String>());
    let traced = traced(Scenario::new(&config).file("data.tf", DATA));
    let tracer = Tracer::of(&traced.plan).unwrap();
    for (index, expression) in expressions.iter().enumerate() {
        let subject =
            |path| Subject::new(Default::default(), Item::Local(format!("e{index}").into()), path);
        let (whole, mut found) = (tracer.origins(&subject(Path::default())).unwrap(), Vec::new());
        strings(whole.root().value.as_ref().unwrap(), &Path::default(), &mut found);
        assert!(!found.is_empty(), "{expression}");
        for (path, text) in found {
            let origins = tracer.origins(&subject(path)).unwrap();
            let entries = origins.entries().into_iter().filter(|it| it.role == Role::Source);
            let lines: Vec<_> = entries.map(|it| traced.line(it.origin.place().unwrap())).collect();
            let is_right = lines.len() == 1 && lines[0].contains(&format!("\"{text}\""));
            assert!(is_right, "{expression}: {lines:?}\n{}", traced.show(&origins));
        }
    }
}

const INPUTS: &str = r#"variable "on" { default = true } # on
variable "off" { default = false } # off
variable "size" { default = 2 } # size
variable "name" { default = "web" } # name
variable "zones" { default = ["a", "b", "c"] } # zones
"#;

fn local(expression: &str) -> Traced {
    traced(Scenario::new(&format!("locals {{\nx = {expression} # own\n}}\n{INPUTS}")))
}

#[test]
fn a_condition_counts_as_an_origin_only_where_it_chose_a_constant() {
    local("var.on ? var.size : var.name").enters("local.x", &["size"]);
    local("var.off ? var.size : 0").enters("local.x", &["own", "off"]);
    local("var.on && var.off ? var.size : 0").enters("local.x", &["own", "off"]);
    local("\"%{if var.off}${var.size}%{else}${var.name}%{endif}\"").enters("local.x", &["name"]);
    assert!(local("var.on ? var.size : 0").text("local.x").contains("var.on = true"));
}

#[test]
fn a_function_that_hides_the_path_gives_its_arguments() {
    local("split(var.name, join(\"\", var.zones))").enters("local.x[0]", &["name", "zones", "own"]);
    local("max(var.size, length(var.zones))").enters("local.x", &["zones"]);
}

#[test]
fn a_length_does_not_depend_on_the_elements() {
    let expression = "length([for it in slice(var.zones, 0, var.size) : \"${var.name}-${it}\"])";
    local(expression).enters("local.x", &["size", "own"]);
}

#[test]
fn values_that_are_used_many_times_are_followed_once() {
    let doubling = (0..60).map(|it| {
        format!("n{} = local.n{it} + local.m{it}\nm{0} = local.m{it} - local.n{it}\n", it + 1)
    });
    let config = format!("locals {{\nn0 = 0 # n\nm0 = 0 # m\n{}}}\n", doubling.collect::<String>());
    let traced = traced(Scenario::new(&config));
    assert_eq!(traced.enters("local.n60", &["n", "m"]).origins("local.n60").all().len(), 121);
    assert!(traced.text("local.n60").lines().count() < 50);
}

#[test]
fn an_answer_is_cut_short_and_goes_on_from_any_value_in_it() {
    let chain = (0..600).map(|it| format!("n{} = local.n{it} + 1\n", it + 1));
    let traced = traced(Scenario::new(&format!(
        "locals {{\nn0 = 0 # first\n{}}}\n",
        chain.collect::<String>()
    )));
    let origins = traced.origins("local.n600");
    let cut = origins.all().into_iter().find(|it| it.origin.is_cut).unwrap();
    assert_eq!(traced.entered(&traced.origins(&cut.origin.hop.name))[0], "first");
}
