//! The values inside one module instance.

use super::model::{Id, Model, ROOT};
use crate::planner::graph::NodeKind;
use crate::planner::plan::Event;
use crate::report::{Line, Role};
use crate::tui::widgets::canvas::plain_text;

const HEADINGS: [&str; 4] = ["Variables", "Locals", "Outputs", "Blocks with no instances"];

#[derive(Clone, PartialEq)]
pub struct Inspection {
    pub module: Id,
    pub up_to_step: usize,
    /// Each of its words must be in an entry's name or masked value, in either case.
    pub query: String,
}

pub struct Values {
    pub title: Line,
    pub lines: Vec<Line>,
}

impl Values {
    pub fn of(model: &Model, Inspection { module, up_to_step, query }: &Inspection) -> Self {
        let mut sections = HEADINGS.map(|_| Vec::new());
        for &id in &model.elements[*module].children {
            let Some(node) = model.node(id) else { continue };
            let section = match node.kind {
                NodeKind::Variable(_) => 0,
                NodeKind::Local(_) => 1,
                NodeKind::Output(_) => 2,
                NodeKind::Resource(_) | NodeKind::ModuleCall(_) if !node.prominent => 3,
                _ => continue,
            };
            sections[section].push(id);
        }
        let (query, total) = (query.to_lowercase(), sections.iter().map(Vec::len).sum::<usize>());
        let matches = |entry: &Vec<Line>| {
            let text = plain_text(entry).to_lowercase();
            query.split_whitespace().all(|word| text.contains(word))
        };
        let (mut lines, mut found) = (Vec::new(), 0);
        for (heading, mut elements) in HEADINGS.into_iter().zip(sections) {
            elements.sort_by_key(|&id| &model.elements[id].label);
            let entries = elements.into_iter().map(|id| entry(model, id, *up_to_step));
            let entries: Vec<_> = entries.filter(matches).collect();
            if !entries.is_empty() {
                found += entries.len();
                lines.push(Line::of(Role::Heading, heading));
                lines.extend(entries.into_iter().flatten());
            }
        }
        if total == 0 {
            lines.push(Line::of(Role::Muted, "No variable, local or output was evaluated here."));
        } else if found == 0 {
            lines.push(Line::of(Role::Muted, "No name or value matches."));
        }
        let name =
            if *module == ROOT { "the root module" } else { &model.elements[*module].address };
        let count =
            if query.is_empty() { total.to_string() } else { format!("{found} of {total}") };
        let title = Line::of(Role::Heading, format!("Values in {name}"));
        Self { title: title.with(Role::Muted, format!(" · {count}")), lines }
    }
}

fn entry(model: &Model, id: Id, up_to_step: usize) -> Vec<Line> {
    let element = &model.elements[id];
    let name = Line::of(Role::Name, format!("  {}", element.label));
    let value = match (model.latest(id, up_to_step), element.steps.first()) {
        (Some(Event::Value(value)), _) => value,
        (Some(Event::Expand(_)), _) => {
            return vec![name.with(Role::Muted, format!("  {}", element.repetition))];
        }
        (Some(_), _) => return vec![name.with(Role::Error, "  has no value, because of an error")],
        (None, Some(step)) => {
            return vec![name.with(Role::Muted, format!("  gets its value at step {}", step + 1))];
        }
        (None, None) => return vec![name.with(Role::Muted, "  is not evaluated")],
    };
    let mut start = Some(name.with(Role::Muted, " = "));
    let mut indented =
        |line| start.take().unwrap_or_else(|| Line::of(Role::Plain, "  ")).followed_by(line);
    model.shown.mask.value_lines(value).into_iter().map(&mut indented).collect()
}
