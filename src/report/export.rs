//! The expanded graph for other tools to draw, grouped by module instance.

mod boxes;
mod statements;

use std::io::{self, Write};

use self::statements::{Arrow, Statement};
use super::Role;
use super::expanded::{Expanded, Show};
use crate::base::diagnostic::Diagnostic;
use crate::planner::graph::Edge;
use crate::planner::plan::Plan;

/// The defaults of Mermaid's `maxEdges` and `maxTextSize`, which a diagram can't change.
const MERMAID_EDGES: usize = 500;
const MERMAID_CHARACTERS: usize = 50_000;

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

/// What an export holds, in no format yet.
pub struct Drawing {
    /// Each with its depth of indentation.
    statements: Vec<(usize, Statement)>,
    show: Show,
}

impl Drawing {
    pub fn of(plan: &Plan, show: Show) -> Self {
        Self { statements: statements::of(&Expanded::of(plan), show, None), show }
    }

    /// Only the blocks at or inside `address`, all that they need and all that needs them. Instance keys may be left
    /// out of the address.
    pub fn focused(plan: &Plan, show: Show, address: &str) -> Result<Self, Diagnostic> {
        let graph = Expanded::of(plan);
        let focus = statements::Focus::on(&graph, address).ok_or_else(|| {
            Diagnostic::error("No such address", format!("The graph has nothing at {address}."))
                .hint("`planscope trace` lists all that it has.")
        })?;
        Ok(Self { statements: statements::of(&graph, show, Some(&focus)), show })
    }

    pub fn dot(&self, out: &mut dyn Write) -> io::Result<()> {
        // Graphviz reads both backslash escapes and HTML entities in a label.
        let text =
            |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        writeln!(
            out,
            "digraph plan {{\n  rankdir=LR;\n  graph [fontname=\"sans-serif\", style=rounded];"
        )?;
        writeln!(
            out,
            "  node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=\"sans-serif\"];"
        )?;
        for (depth, statement) in &self.statements {
            write!(out, "{}", "  ".repeat(*depth))?;
            match statement {
                Statement::Open(id, label) => {
                    writeln!(out, "subgraph cluster_{id} {{ label=\"{}\";", text(label))?
                }
                Statement::Close => writeln!(out, "}}")?,
                Statement::Junction(id) => {
                    writeln!(out, "{id} [shape=point, width=0.12, fillcolor=black];")?
                }
                Statement::Note(id, lines) => {
                    let label: String = lines.iter().map(|line| text(line) + "\\l").collect();
                    writeln!(
                        out,
                        "{id} [shape=plaintext, style=\"\", fontcolor=gray40, label=\"{label}\"];"
                    )?;
                }
                Statement::Box { id, lines, role } => {
                    let label: Vec<String> = lines.iter().map(|line| text(line)).collect();
                    let class = CLASSES.iter().find(|class| class.0 == *role);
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
                Statement::Arrow(from, to, arrow) => {
                    let style = match arrow {
                        Arrow::Needs(Edge::Reference) => "",
                        Arrow::Needs(Edge::DependsOn) => " [label=\"depends_on\"]",
                        Arrow::Needs(Edge::Provider | Edge::Structure) => {
                            " [style=dashed, color=gray]"
                        }
                        Arrow::Instance => " [style=dotted, arrowhead=none]",
                    };
                    writeln!(out, "{from} -> {to}{style};")?;
                }
            }
        }
        writeln!(out, "}}")
    }

    pub fn mermaid(&self, out: &mut dyn Write) -> io::Result<()> {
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
                    |(at, &c)| {
                        if plain(at, c) { c.to_string() } else { format!("#{};", u32::from(c)) }
                    },
                )
                .collect()
        };
        writeln!(out, "flowchart LR")?;
        for (_, name, fill, outline) in CLASSES {
            writeln!(out, "  classDef {name} fill:{fill},stroke:{outline},color:#1f2328")?;
        }
        for (depth, statement) in &self.statements {
            write!(out, "{}", "  ".repeat(*depth))?;
            match statement {
                Statement::Open(id, label) => writeln!(out, "subgraph {id}[\"{}\"]", text(label))?,
                Statement::Close => writeln!(out, "end")?,
                Statement::Junction(id) => writeln!(out, "{id}((\" \"))")?,
                Statement::Note(id, lines) => {
                    let label: Vec<String> = lines.iter().map(|line| text(line)).collect();
                    let indent = "  ".repeat(*depth);
                    writeln!(
                        out,
                        "{id}[\"{}\"]\n{indent}style {id} fill:none,stroke:none",
                        label.join("<br>")
                    )?;
                }
                Statement::Box { id, lines, role } => {
                    let label: Vec<String> = lines.iter().map(|line| text(line)).collect();
                    let class = CLASSES
                        .iter()
                        .find(|class| class.0 == *role)
                        .map(|class| format!(":::{}", class.1));
                    writeln!(out, "{id}(\"{}\"){}", label.join("<br>"), class.unwrap_or_default())?;
                }
                Statement::Arrow(from, to, arrow) => {
                    let arrow = match arrow {
                        Arrow::Needs(Edge::Reference) => "-->",
                        Arrow::Needs(Edge::DependsOn) => "-->|depends_on|",
                        Arrow::Needs(Edge::Provider | Edge::Structure) => "-.->",
                        Arrow::Instance => "-.-",
                    };
                    writeln!(out, "{from} {arrow} {to}")?;
                }
            }
        }
        Ok(())
    }

    /// A warning, if Mermaid would refuse the diagram for its size.
    pub fn mermaid_warning(&self) -> Option<Diagnostic> {
        let edges =
            self.statements.iter().filter(|(_, it)| matches!(it, Statement::Arrow(..))).count();
        let (size, unit, limit) = if edges > MERMAID_EDGES {
            (edges, "edges", MERMAID_EDGES)
        } else {
            let mut text = Vec::new();
            self.mermaid(&mut text).ok()?;
            (
                String::from_utf8_lossy(&text).encode_utf16().count(),
                "characters",
                MERMAID_CHARACTERS,
            )
        };
        let flags = match self.show {
            Show::All => "--show resources, --show changes or --focus ADDRESS",
            Show::Resources => "--show changes or --focus ADDRESS",
            Show::Changes => "--focus ADDRESS",
        };
        (size > limit).then(|| {
            let detail = format!("This graph has {size} {unit}, and Mermaid's limit is {limit}.");
            Diagnostic::warning("Too large for Mermaid", detail)
                .hint(format!("Draw less with {flags}, or use --format dot."))
        })
    }
}
