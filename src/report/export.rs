//! The expanded graph for other tools to draw: a box for each block and instance, grouped by module instance.

use std::io::{self, Write};

use super::expanded::{Expanded, Member, Node};
use super::{Role, steps, words};
use crate::planner::graph::{Edge, NodeKind};
use crate::planner::plan::{Action, Plan};

/// A class's name, fill and outline.
const CLASSES: [(Role, &str, &str, &str); 7] = [
    (Role::Create, "create", "#dafbe1", "#1a7f37"),
    (Role::Update, "update", "#fff8c5", "#9a6700"),
    (Role::Replace, "replace", "#ffe7d1", "#bc4c00"),
    (Role::Delete, "delete", "#ffebe9", "#cf222e"),
    (Role::Read, "read", "#ddf4ff", "#0969da"),
    (Role::Warning, "forget", "#fbefff", "#8250df"),
    (Role::Error, "failed", "#ffcecb", "#82071e"),
];

pub fn dot(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    // Graphviz reads both backslash escapes and HTML entities in a label.
    let text = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    writeln!(
        out,
        "digraph plan {{\n  rankdir=LR;\n  graph [fontname=\"sans-serif\", style=rounded];"
    )?;
    writeln!(
        out,
        "  node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=\"sans-serif\"];"
    )?;
    for (depth, statement) in statements(plan) {
        write!(out, "{}", "  ".repeat(depth))?;
        match statement {
            Statement::Open(id, label) => {
                writeln!(out, "subgraph cluster_{id} {{ label=\"{}\";", text(&label))?
            }
            Statement::Close => writeln!(out, "}}")?,
            Statement::Box { id, lines, role } => {
                let label: Vec<String> = lines.iter().map(|line| text(line)).collect();
                let class = CLASSES.iter().find(|class| class.0 == role);
                let colours = class.map(|(_, _, fill, outline)| {
                    format!(", fillcolor=\"{fill}\", color=\"{outline}\"")
                });
                writeln!(
                    out,
                    "{id} [label=\"{}\"{}];",
                    label.join("\\n"),
                    colours.unwrap_or_default()
                )?;
            }
            Statement::Link(from, to, link) => {
                let style = match link {
                    Link::Needs(Edge::Reference) => "",
                    Link::Needs(Edge::DependsOn) => " [label=\"depends_on\"]",
                    Link::Needs(Edge::Provider | Edge::Structure) => " [style=dashed, color=gray]",
                    Link::Instance => " [style=dotted, arrowhead=none]",
                };
                writeln!(out, "{from} -> {to}{style};")?;
            }
        }
    }
    writeln!(out, "}}")
}

pub fn mermaid(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    // Labels pass through Mermaid's parser, Markdown and HTML, and an entity is plain text to all three.
    let text = |text: &str| -> String {
        let chars: Vec<char> = text.chars().collect();
        let inside_word = |at: usize| {
            at > 0
                && chars[at - 1].is_alphanumeric()
                && chars.get(at + 1).is_some_and(|c| c.is_alphanumeric())
        };
        let plain = |at: usize, c: char| {
            !c.is_ascii_punctuation() || matches!(c, '.' | '_' | '-') && inside_word(at)
        };
        chars
            .iter()
            .enumerate()
            .map(
                |(at, &c)| if plain(at, c) { c.to_string() } else { format!("#{};", u32::from(c)) },
            )
            .collect()
    };
    writeln!(out, "flowchart LR")?;
    for (_, name, fill, outline) in CLASSES {
        writeln!(out, "  classDef {name} fill:{fill},stroke:{outline},color:#1f2328")?;
    }
    for (depth, statement) in statements(plan) {
        write!(out, "{}", "  ".repeat(depth))?;
        match statement {
            Statement::Open(id, label) => writeln!(out, "subgraph {id}[\"{}\"]", text(&label))?,
            Statement::Close => writeln!(out, "end")?,
            Statement::Box { id, lines, role } => {
                let label: Vec<String> = lines.iter().map(|line| text(line)).collect();
                let class = CLASSES
                    .iter()
                    .find(|class| class.0 == role)
                    .map(|class| format!(":::{}", class.1));
                writeln!(out, "{id}(\"{}\"){}", label.join("<br>"), class.unwrap_or_default())?;
            }
            Statement::Link(from, to, link) => {
                let arrow = match link {
                    Link::Needs(Edge::Reference) => "-->",
                    Link::Needs(Edge::DependsOn) => "-->|depends_on|",
                    Link::Needs(Edge::Provider | Edge::Structure) => "-.->",
                    Link::Instance => "-.-",
                };
                writeln!(out, "{from} {arrow} {to}")?;
            }
        }
    }
    Ok(())
}

/// A statement of the drawing. Ids are made up here, so users' text is only ever in labels.
enum Statement {
    Open(String, String),
    Close,
    Box { id: String, lines: Vec<String>, role: Role },
    Link(String, String, Link),
}

enum Link {
    Needs(Edge),
    /// From a block to one of its instances.
    Instance,
}

/// The whole drawing as statements, each with its depth of indentation.
fn statements(plan: &Plan) -> Vec<(usize, Statement)> {
    let graph = Expanded::of(plan);
    let mut contents = vec![Contents::default(); graph.modules.len()];
    for (index, node) in graph.nodes.iter().enumerate() {
        contents[node.module].nodes.push(index);
    }
    for (index, module) in graph.modules.iter().enumerate() {
        if let Some(parent) = module.parent {
            contents[parent].modules.push(index);
        }
    }
    let mut statements = Vec::new();
    module(&graph, &contents, 0, 1, &mut statements);
    let links = graph.edges.iter().map(|&(from, to, edge)| {
        Statement::Link(format!("n{from}"), format!("n{to}"), Link::Needs(edge))
    });
    statements.extend(links.map(|link| (1, link)));
    statements
}

#[derive(Clone, Default)]
struct Contents {
    nodes: Vec<usize>,
    modules: Vec<usize>,
}

fn module(
    graph: &Expanded,
    contents: &[Contents],
    index: usize,
    depth: usize,
    statements: &mut Vec<(usize, Statement)>,
) {
    for &node in &contents[index].nodes {
        statements.extend(
            boxes(format!("n{node}"), &graph.nodes[node])
                .into_iter()
                .map(|statement| (depth, statement)),
        );
    }
    for &child in &contents[index].modules {
        let it = &graph.modules[child];
        let label = format!("{}{}", it.label, if it.orphan { " ORPHAN" } else { "" });
        statements.push((depth, Statement::Open(format!("m{child}"), label)));
        module(graph, contents, child, depth + 1, statements);
        statements.push((depth, Statement::Close));
    }
}

fn boxes(id: String, node: &Node) -> Vec<Statement> {
    let (state, role) = if node.failed {
        ("failed", Role::Error)
    } else if node.blocked {
        ("blocked", Role::Error)
    } else if node.changes && matches!(node.kind, NodeKind::Output(_)) {
        ("changes", Role::Update)
    } else {
        ("", Role::Plain)
    };
    if let [only] = &node.members[..]
        && only.label.is_empty()
    {
        return vec![member(id, node, only)];
    }
    let lines = [&node.label, &node.repetition, state].into_iter().filter(|it| !it.is_empty());
    let mut statements =
        vec![Statement::Box { id: id.clone(), lines: lines.map(str::to_owned).collect(), role }];
    for (index, it) in node.members.iter().enumerate() {
        let own = format!("{id}_{index}");
        statements.extend([
            member(own.clone(), node, it),
            Statement::Link(id.clone(), own, Link::Instance),
        ]);
    }
    statements
}

fn member(id: String, node: &Node, member: &Member) -> Statement {
    let outcome = steps::outcome(
        &member.address,
        member.kind,
        member.action,
        member.in_planned_state,
        member.failed,
    );
    let lines = vec![
        format!("{}{}", node.label, member.label),
        outcome.to_string(),
        steps::flags(member.flags).to_string(),
    ];
    let role = if member.failed {
        Role::Error
    } else {
        words::action_role(member.action.unwrap_or(Action::NoOp))
    };
    Statement::Box { id, lines, role }
}
