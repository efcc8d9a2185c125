//! The values inside one module instance.

use super::model::{ElementKind, Id, Key, Model, ROOT};
use crate::planner::graph::NodeKind;
use crate::planner::plan::Event;
use crate::report::{Line, Role};

/// A title and a text, for the module instance that an element is or lies in.
pub fn values(model: &Model, element: Id, up_to_step: usize) -> (Line, Vec<Line>) {
    let module =
        model.with_ancestors(element).find(|&id| model.elements[id].kind == ElementKind::Module);
    let name = module.map_or("the root module", |id| &model.elements[id].address);
    let mut sections = [("Variables", Vec::new()), ("Locals", Vec::new()), ("Outputs", Vec::new())];
    for &id in &model.elements[module.unwrap_or(ROOT)].children {
        let section = match model.elements[id].key {
            Key::Block(_, NodeKind::Variable(_)) => 0,
            Key::Block(_, NodeKind::Local(_)) => 1,
            Key::Block(_, NodeKind::Output(_)) => 2,
            _ => continue,
        };
        sections[section].1.push(id);
    }
    let mut lines = Vec::new();
    for (heading, mut elements) in sections.into_iter().filter(|(_, elements)| !elements.is_empty())
    {
        if !lines.is_empty() {
            lines.push(Line::default());
        }
        lines.push(Line::of(Role::Heading, heading));
        elements.sort_by_key(|&id| &model.elements[id].label);
        lines.extend(elements.into_iter().flat_map(|id| assignment(model, id, up_to_step)));
    }
    if lines.is_empty() {
        lines.push(Line::of(Role::Muted, "No variable, local or output was evaluated here."));
    }
    (Line::of(Role::Heading, format!("Values in {name}")), lines)
}

fn assignment(model: &Model, id: Id, up_to_step: usize) -> Vec<Line> {
    let element = &model.elements[id];
    let name = Line::of(Role::Name, format!("  {}", element.label));
    let value = match (model.latest(id, up_to_step), element.steps.first()) {
        (Some(Event::Value(value)), _) => value,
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
