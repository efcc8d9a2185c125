//! What holds for every function.

use super::testing::{World, check};
use super::{find, names};
use crate::base::host::Flavor;
use crate::base::value::Marks;

#[test]
fn each_flavor_has_its_own_functions() {
    // The evaluator has the other three of Terraform's 119.
    assert_eq!(names(Flavor::Terraform).len(), 116);
    let mut extras = names(Flavor::OpenTofu);
    extras.retain(|name| find(name, Flavor::Terraform).is_none());
    assert_eq!(extras, ["base64gunzip", "cidrcontains", "urldecode"]);
}

#[test]
fn the_call_path_checks_converts_and_marks() {
    check(
        r#"
        upper() => ! Not enough function arguments: upper failed: it takes 1 argument, but has 0
        trim("a", "b", "c") => ! Too many function arguments
        upper(null) => ! must not be null
        upper(["a"]) => ! string required
        [upper(true), core::abs("-1")] => ["TRUE", 1]
        upper(var.any) => ? string
        upper(var.string) == null => false
        issensitive(replace(var.string, sensitive("a"), "b")) => true
        join(",", ["a", sensitive("b")]) => sensitive("a,b")
        ephemeralasnull(upper(var.ephemeral)) => tostring(null)
        provider::terraform::decode_tfvars(var.string) => ? any type
        provider::terraform::decode_tfvars(sensitive("a = hunter2")) => ! reason is left out
        "#,
    );
}

#[test]
fn an_error_is_where_terraform_puts_it() {
    let world = World::of(Flavor::Terraform, &[]);
    let line = |text| world.evaluate(text).err().and_then(|it| Some(it.span.as_ref()?.line()));
    let calls = ["trim(\n1,\nnull\n)", "trim(\n1\n)", "upper(\n1,\n2\n)", "element(\n[],\n0\n)"];
    assert_eq!(calls.map(line), [3, 3, 3, 1].map(Some));
    let calls = ["indent(\n-1,\n1\n)", "lookup(\n{},\n1\n)", "lookup(\ntomap({}),\n1\n)"];
    assert_eq!(calls.map(line), [1, 2, 1].map(Some));
}

#[test]
fn a_huge_result_is_refused_even_inside_try() {
    check(
        r#"
        try(setproduct(range(1000), range(1000), range(1000), range(1000)), 1) => ! more than
        try(format("%99999999999999999999999d", 1), 1) => ! more than
        try(format("%.9999999999f", 1), 1) => ! more than
        try(indent(1e12, "a\nb"), 1) => ! more than
        try(indent(1e6, format("%s", replace(format("%1000s", ""), " ", "\n"))), 1) => ! more than
        try(replace(format("%100000s", ""), "", format("%100000s", "")), 1) => ! more than
        try(join(format("%1000000s", ""), range(1000)), 1) => ! more than
        try(parseint(format("%0100000d", 1), 10), 1) => ! more than
        try(jsondecode(replace(replace(format("%0300d%300s", 0, ""), "0", "["), " ", "]")), 1) => ! levels
        try(yamldecode(replace(format("%300s", ""), " ", "- ")), 1) => ! levels
        try(yamldecode(join("\n", ["- &0 a"], [for n in range(40) : "- &${n + 1} [*${n}, *${n}]"])), 1) => ! elements
        try(yamldecode(join("\n", ["- &0 a"], [for n in range(300) : "- &${n + 1} [*${n}]"])), 1) => ! levels
        "#,
    );
}

#[test]
fn a_value_cannot_deepen_by_calls_alone() {
    let (world, calls) = (World::of(Flavor::Terraform, &[]), "chunklist(".repeat(10));
    let text = format!(
        "{calls}jsondecode(\"{}{}\"){}",
        "[".repeat(250),
        "]".repeat(250),
        ", 1)".repeat(10)
    );
    assert_eq!(
        world.evaluate(&text).err().map(|it| it.summary.clone()).as_deref(),
        Some("Expression too large")
    );
}

#[test]
fn no_arguments_cause_a_panic_or_show_a_secret() {
    let world = World::of(Flavor::OpenTofu, &[]);
    let samples = r#"[
        "hunter2", "/(hunter2/", "%hunter2", "$${hunter2}", "!hunter2 x", "hunter2,hunter2",
        "2024-02-29T00:00:00Z", "10.0.0.0/8", "", 0, -1, 0.5, 1e30, 1 / 0, null, [], [null],
        ["hunter2", [1]], toset(["hunter2", var.string]), { "hunter2 " = null }, var.any, var.map,
    ]"#;
    let samples = world.evaluate(samples).expect("the samples are valid");
    let samples: Vec<_> =
        samples.children().map(|it| it.clone().marked(Marks::SENSITIVE)).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let span = crate::base::source::SourceFile::new("", "").span(0..0);
    for name in names(Flavor::OpenTofu) {
        let function = find(name, Flavor::OpenTofu).expect("it is listed");
        for count in (0..4).cycle().take(1200) {
            let arguments = (0..count).filter_map(|_| random.choice(&samples).cloned()).collect();
            if let Err(error) = function.call(arguments, &world, &span) {
                assert!(!error.message.contains("hunter2"), "{name}: {}", error.message);
            }
        }
    }
}
