use planscope::planner::plan::{Mode, Plan};
use planscope::report::expanded::Expanded;
use planscope::report::{Mask, export, markdown};

use super::*;

/// Its key and value are markup in every format.
fn awkward() -> Scenario {
    Scenario::new(
        r#"resource "test_thing" "a" {
  for_each = toset(["</code>|\"]&amp;"])
  value    = "```\n@all"
}"#,
    )
}

/// `b` takes its input from `a`, instance by instance.
fn chained(count: usize) -> Plan {
    let config = format!(
        "module \"a\" {{\n source = \"./m\"\n count = {count}\n x = \"x\"\n}}\n\
         module \"b\" {{\n source = \"./m\"\n count = {count}\n x = module.a[count.index].x\n}}"
    );
    let module = "variable \"x\" {}\noutput \"x\" { value = var.x }";
    Scenario::new(&config).file("m/main.tf", module).plan(Mode::Normal)
}

#[test]
fn markdown_keeps_users_text_as_text() {
    let plans = [Mode::Normal, Mode::RefreshOnly].map(|mode| awkward().plan(mode));
    let mask = Mask::of(&plans);
    let plan = written(|out| markdown::plan(out, &plans[0], &mask));
    assert!(
        plan.contains("[\"&#60;/code&#62;|\\\"]&#38;amp;\"]") && plan.contains("\n````diff\n"),
        "{plan}"
    );
    let table = written(|out| markdown::compare(out, &plans.each_ref(), &mask));
    let rows: Vec<_> = table.lines().filter(|line| line.starts_with('|')).collect();
    assert!(rows.len() == 3 && rows.iter().all(|row| row.matches('|').count() == 4), "{table}");
    assert!(!table.contains("@all"), "{table}");
}

#[test]
fn dot_and_mermaid_keep_users_text_inside_labels() {
    let plan = awkward().plan(Mode::Normal);
    let dot = written(|out| export::dot(out, &plan));
    assert!(dot.contains(r#"label="test_thing.a[\"</code>|\\\"]&amp;amp;\"]\n+ create"#), "{dot}");
    let mermaid = written(|out| export::mermaid(out, &plan));
    assert!(
        mermaid.contains(
            "test_thing.a#91;#34;#60;#47;code#62;#124;#92;#34;#93;#38;amp#59;#34;#93;<br>"
        ),
        "{mermaid}"
    );
}

#[test]
fn an_edge_inside_a_module_stays_in_its_instance() {
    let graph = Expanded::of(&chained(2));
    let name = |node: usize| {
        format!("{} {}", graph.modules[graph.nodes[node].module].label, graph.nodes[node].label)
    };
    let sources = |of: &str| -> Vec<String> {
        graph
            .edges
            .iter()
            .filter(|(_, to, _)| name(*to) == of)
            .map(|(from, ..)| name(*from))
            .collect()
    };
    assert_eq!(sources("module.a[1] output.x"), [" module.a", "module.a[1] var.x"]);
    assert!(sources("module.b[1] var.x").contains(&"module.a[1] output.x".to_owned()));
    assert!(graph.edges.iter().all(|(from, to, _)| from < to));
}

#[test]
fn edges_between_large_modules_grow_with_their_size() {
    let graph = Expanded::of(&chained(300));
    assert_eq!(graph.nodes.len(), 2 + 4 * 300);
    assert!(graph.edges.len() < 10 * 300, "{}", graph.edges.len());
}

#[test]
fn both_walks_of_a_destroy_share_a_member() {
    let graph = Expanded::of(&shrinking().plan(Mode::Destroy));
    let node = graph.nodes.iter().find(|it| it.label == "test_thing.a").unwrap();
    let members: Vec<_> = node
        .members
        .iter()
        .map(|it| (&it.label[..], it.steps.len(), it.in_planned_state))
        .collect();
    assert_eq!(
        (&node.repetition[..], members),
        ("count 2→1", vec![("[0]", 2, false), ("[1]", 2, false)])
    );
}
