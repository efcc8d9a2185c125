use planscope::planner::plan::{Mode, Plan};
use planscope::report::expanded::{Expanded, Show};
use planscope::report::export::Drawing;
use planscope::report::{Mask, markdown};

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
    let plan = written(|out| {
        markdown::plan(out, &plans[0], &Default::default(), &Default::default(), &mask)
    });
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
    let dot = written(|out| Drawing::of(&plan, Show::All).dot(out));
    assert!(dot.contains(r#"label="test_thing.a[\"</code>|\\\"]&amp;amp;\"]\n+ create"#), "{dot}");
    let mermaid = written(|out| Drawing::of(&plan, Show::All).mermaid(out));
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

const LAYERS: &str = r#"variable "extra" { default = false }
locals { key = test_thing.key.id }
resource "test_thing" "key" {}
resource "test_thing" "store" {
  count = 2
  value = local.key
}
resource "test_thing" "user" { value = "${test_thing.store[0].id}${local.key}" }
resource "test_thing" "unused" { count = var.extra ? 1 : 0 }
resource "test_thing" "steady" { value = "same" }
"#;

fn layers() -> Plan {
    Scenario::new(LAYERS)
        .stored("test_thing.steady", json!({"value": "same"}))
        .stored("test_thing.store[2]", json!({"value": "old"}))
        .plan(Mode::Normal)
}

/// The arrows of a drawing, between the first lines of their boxes' labels.
fn arrows(drawing: &Drawing) -> Vec<String> {
    let dot = written(|out| drawing.dot(out));
    let name = |id: &str| {
        let label = dot.split_once(&format!(" {id} [label=\""));
        label.and_then(|it| it.1.split(['\\', '"']).next()).unwrap_or("junction").to_owned()
    };
    let ends = dot.lines().filter_map(|line| line.trim().trim_end_matches(';').split_once(" -> "));
    ends.map(|(from, to)| format!("{} → {}", name(from), name(to.split(' ').next().unwrap())))
        .collect()
}

#[test]
fn resources_are_joined_through_values_and_the_rest_is_counted() {
    let drawing = Drawing::of(&layers(), Show::Resources);
    assert_eq!(
        arrows(&drawing),
        ["test_thing.key → test_thing.store", "test_thing.store → test_thing.user"]
    );
    let dot = written(|out| drawing.dot(out));
    assert!(dot.contains(r"count 1→2\n[0] [1] + create\n[2] ORPHAN, - delete"), "{dot}");
    assert!(dot.contains(r"1 variable\l1 local\l1 empty block\l"), "{dot}");
    assert!(dot.contains("test_thing.steady") && !dot.contains("unused"), "{dot}");

    let changes = written(|out| Drawing::of(&layers(), Show::Changes).dot(out));
    assert!(changes.contains("test_thing.user") && !changes.contains("steady"), "{changes}");
}

#[test]
fn a_focus_keeps_what_is_upstream_and_downstream() {
    let focused = |plan: &Plan, show, address| {
        Drawing::focused(plan, show, address).map(|it| written(|out| it.dot(out)))
    };
    let plan = layers();
    for address in ["test_thing.store", "test_thing.store[1]", "local.key"] {
        let dot = focused(&plan, Show::Resources, address).unwrap();
        assert!(dot.contains("thing.key") && dot.contains("user") && !dot.contains("steady"));
        assert_eq!(dot.contains("local.key"), address == "local.key");
    }
    assert!(focused(&plan, Show::All, "test_thing.store").unwrap().contains("local.key"));
    for missing in ["test_thing.stor", "test_thing.store[7]", "", "module.none"] {
        assert!(focused(&plan, Show::All, missing).is_err(), "{missing}");
    }
    let modules = chained(2);
    for (address, frames) in [("module.b[1]", 3), ("module.b", 4), ("module.b.output.x", 4)] {
        let dot = focused(&modules, Show::All, address).unwrap();
        assert_eq!(dot.matches("subgraph").count(), frames, "{address}");
    }
}

#[test]
fn arrows_from_many_to_many_meet_in_one_junction() {
    let config = "module \"a\" {\n source = \"./m\"\n count = 40\n x = \"x\"\n}\n\
                  module \"b\" {\n source = \"./m\"\n count = 40\n x = module.a[count.index].x\n}";
    let module = "variable \"x\" {}\nresource \"test_thing\" \"r\" { value = var.x }\n\
                  output \"x\" { value = test_thing.r.value }";
    let plan = Scenario::new(config).file("m/main.tf", module).plan(Mode::Normal);
    let drawing = Drawing::of(&plan, Show::Resources);
    let arrows = arrows(&drawing);
    assert!(arrows.len() == 80 && arrows.iter().all(|it| it.contains("junction")), "{arrows:?}");
    assert!(drawing.mermaid_warning().is_none());
}
