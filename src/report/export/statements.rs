//! Chooses what an export holds, and nests it by module instance.

use std::collections::BTreeMap;

use super::boxes;
use crate::planner::graph::{Edge, NodeKind};
use crate::report::Role;
use crate::report::expanded::{Expanded, Hidden, Link, Node, Show, Shown};

/// A statement of the drawing. Ids are made up here, so users' text is only ever in labels.
pub enum Statement {
    Open(String, String),
    Close,
    Box {
        id: String,
        lines: Vec<String>,
        role: Role,
    },
    /// A dot where arrows meet: all that leaves it needs all that enters it.
    Junction(String),
    Note(String, Vec<String>),
    Arrow(String, String, Arrow),
}

pub enum Arrow {
    Needs(Edge),
    /// From a block to one of its instances.
    Instance,
}

/// For each node, how it matches an address.
pub struct Focus {
    /// The address is its own. It is then drawn, whatever it is.
    named: Vec<bool>,
    /// The same, or the address is that of a module around it.
    inside: Vec<bool>,
}

impl Focus {
    /// `None` if nothing matches.
    pub fn on(graph: &Expanded, address: &str) -> Option<Self> {
        // Each module instance's prefix, with its keys and without.
        let prefixes = graph.modules.iter().map(|it| {
            let names = it.address.steps().iter().map(|step| format!("module.{}.", step.name));
            [it.address.prefix(), names.collect()]
        });
        let prefixes: Vec<[String; 2]> = prefixes.collect();
        let (mut named, mut inside) = (Vec::new(), Vec::new());
        for node in &graph.nodes {
            let spellings =
                prefixes[node.module].each_ref().map(|it| format!("{it}{}", node.label));
            let is_named = spellings.iter().any(|it| it == address)
                || node.members.iter().any(|it| it.address.to_string() == address);
            let is_inside = prefixes[node.module].iter().any(|prefix| {
                prefix.strip_prefix(address).is_some_and(|rest| rest.starts_with(['.', '[']))
            });
            named.push(is_named);
            inside.push(is_named || is_inside);
        }
        inside.contains(&true).then_some(Self { named, inside })
    }
}

/// The whole drawing, each statement with its depth of indentation.
pub fn of(graph: &Expanded, show: Show, focus: Option<&Focus>) -> Vec<(usize, Statement)> {
    let near = focus.map(|focus| graph.around(|node| focus.inside[node]));
    let is_wanted = |(index, node): (usize, &Node)| {
        // The frames of a call's instances stand for it.
        let has_frames =
            matches!(node.kind, NodeKind::ModuleCall(_)) && node.prominent && !node.notable;
        let is_chosen = show.holds(node) || focus.is_some_and(|it| it.named[index]);
        near.as_ref().is_none_or(|near| near[index])
            && (show == Show::All || (is_chosen && !has_frames))
    };
    let wanted: Vec<bool> = graph.nodes.iter().enumerate().map(is_wanted).collect();
    let mut writer = Writer::new(graph, &wanted, show);
    let arrows: Vec<_> = if show == Show::All {
        let links = graph.edges.iter().filter(|&&(from, to, _)| wanted[from] && wanted[to]);
        links.map(arrow).collect()
    } else {
        let shown = Shown::of(wanted.clone(), graph.edges.iter().copied());
        for node in (0..wanted.len()).filter(|&node| shown.nodes[node] && !wanted[node]) {
            writer.contents[graph.nodes[node].module].junctions.push(format!("n{node}"));
        }
        writer.statements.extend(hidden_note(graph, &wanted).map(|note| (1, note)));
        writer.bundle(&shown.edges)
    };
    writer.nest(show != Show::Changes && focus.is_none());
    writer.module(0, 1);
    writer.statements.extend(arrows.into_iter().map(|statement| (1, statement)));
    writer.statements
}

fn arrow(&(from, to, edge): &Link) -> Statement {
    Statement::Arrow(format!("n{from}"), format!("n{to}"), Arrow::Needs(edge))
}

fn hidden_note(graph: &Expanded, wanted: &[bool]) -> Option<Statement> {
    let mut hidden = Hidden::default();
    for (node, _) in graph.nodes.iter().zip(wanted).filter(|(_, is_wanted)| !**is_wanted) {
        hidden.add(node);
    }
    let lines = ["Not shown:".to_owned()].into_iter().chain(hidden.phrases());
    (hidden.total() > 0).then(|| Statement::Note("hidden".to_owned(), lines.collect()))
}

/// What is drawn directly inside one module instance.
#[derive(Clone, Default)]
struct Contents {
    nodes: Vec<usize>,
    junctions: Vec<String>,
    /// The last first.
    modules: Vec<usize>,
}

impl Contents {
    fn is_empty(&self) -> bool {
        self.nodes.is_empty() && self.junctions.is_empty() && self.modules.is_empty()
    }
}

struct Writer<'a> {
    graph: &'a Expanded,
    show: Show,
    contents: Vec<Contents>,
    statements: Vec<(usize, Statement)>,
}

impl<'a> Writer<'a> {
    fn new(graph: &'a Expanded, wanted: &[bool], show: Show) -> Self {
        let mut contents = vec![Contents::default(); graph.modules.len()];
        for (index, node) in graph.nodes.iter().enumerate().filter(|(index, _)| wanted[*index]) {
            contents[node.module].nodes.push(index);
        }
        Self { graph, show, contents, statements: Vec::new() }
    }

    /// The arrows for these links, which are in the order of their targets. Boxes that all need the same ones get them
    /// through one junction, where that halves the arrows.
    fn bundle(&mut self, links: &[Link]) -> Vec<Statement> {
        let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for arriving in links.chunk_by(|a, b| a.1 == b.1) {
            let sources: Vec<_> = arriving.iter().map(|&(from, _, edge)| (from, edge)).collect();
            groups.entry(sources).or_default().push(arriving[0].1);
        }
        let mut arrows = Vec::new();
        for (index, (sources, targets)) in groups.into_iter().enumerate() {
            if sources.len() * targets.len() < 2 * (sources.len() + targets.len()) {
                for to in targets {
                    arrows.extend(sources.iter().map(|&(from, edge)| arrow(&(from, to, edge))));
                }
                continue;
            }
            let (id, module) = (format!("j{index}"), self.module_around(&targets));
            for (from, edge) in sources {
                arrows.push(Statement::Arrow(format!("n{from}"), id.clone(), Arrow::Needs(edge)));
            }
            for to in targets {
                let arrow = Arrow::Needs(Edge::Reference);
                arrows.push(Statement::Arrow(id.clone(), format!("n{to}"), arrow));
            }
            self.contents[module].junctions.push(id);
        }
        arrows
    }

    /// The innermost module instance that holds all these nodes.
    fn module_around(&self, nodes: &[usize]) -> usize {
        let common = |mut one: usize, mut other: usize| {
            // A parent comes before its children.
            while one != other {
                (one, other) =
                    (one.min(other), self.graph.modules[one.max(other)].parent.unwrap_or(0));
            }
            one
        };
        nodes.iter().map(|&node| self.graph.nodes[node].module).reduce(common).unwrap_or(0)
    }

    fn nest(&mut self, keeps_empty_modules: bool) {
        for (index, module) in self.graph.modules.iter().enumerate().rev() {
            if let Some(parent) = module.parent
                && (keeps_empty_modules || !self.contents[index].is_empty())
            {
                self.contents[parent].modules.push(index);
            }
        }
    }

    fn module(&mut self, index: usize, depth: usize) {
        let contents = std::mem::take(&mut self.contents[index]);
        if contents.is_empty() && index > 0 && self.show != Show::All {
            let note = Statement::Note(format!("e{index}"), vec!["no resources".to_owned()]);
            self.statements.push((depth, note));
        }
        for node in contents.nodes {
            let (id, node) = (format!("n{node}"), &self.graph.nodes[node]);
            let boxes = match self.show {
                Show::All => boxes::in_full(id, node),
                Show::Resources | Show::Changes => vec![boxes::in_brief(id, node)],
            };
            self.statements.extend(boxes.into_iter().map(|statement| (depth, statement)));
        }
        self.statements
            .extend(contents.junctions.into_iter().map(|id| (depth, Statement::Junction(id))));
        for child in contents.modules.into_iter().rev() {
            let it = &self.graph.modules[child];
            let label = format!("{}{}", it.label, if it.orphan { " ORPHAN" } else { "" });
            self.statements.push((depth, Statement::Open(format!("m{child}"), label)));
            self.module(child, depth + 1);
            self.statements.push((depth, Statement::Close));
        }
    }
}
