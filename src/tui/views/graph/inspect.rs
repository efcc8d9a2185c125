//! The values inside one module instance.

use super::model::{Id, Key, Model, ROOT, Sort};
use crate::planner::graph::NodeKind;
use crate::planner::plan::Event;
use crate::report::{Line, Role};

/// A title and a text, for the module instance that a part is or lies in.
pub fn values(model: &Model, part: Id, horizon: usize) -> (Line, Vec<Line>) {
    let module = model.outwards(part).find(|&id| model.parts[id].sort == Sort::Module);
    let name = module.map_or("the root module", |id| &model.parts[id].address);
    let mut sections = [("Variables", Vec::new()), ("Locals", Vec::new()), ("Outputs", Vec::new())];
    for &id in &model.parts[module.unwrap_or(ROOT)].children {
        let section = match model.parts[id].key {
            Key::Block(_, NodeKind::Variable(_)) => 0,
            Key::Block(_, NodeKind::Local(_)) => 1,
            Key::Block(_, NodeKind::Output(_)) => 2,
            _ => continue,
        };
        sections[section].1.push(id);
    }
    let mut lines = Vec::new();
    for (heading, mut parts) in sections.into_iter().filter(|(_, parts)| !parts.is_empty()) {
        lines.extend((!lines.is_empty()).then(Line::default));
        lines.push(Line::of(Role::Heading, heading));
        parts.sort_by_key(|&id| &model.parts[id].label);
        lines.extend(parts.into_iter().flat_map(|id| assignment(model, id, horizon)));
    }
    if lines.is_empty() {
        lines.push(Line::of(Role::Muted, "No variable, local or output was evaluated here."));
    }
    (Line::of(Role::Heading, format!("Values in {name}")), lines)
}

fn assignment(model: &Model, id: Id, horizon: usize) -> Vec<Line> {
    let part = &model.parts[id];
    let name = Line::of(Role::Name, format!("  {}", part.label));
    let value = match (model.latest(id, horizon), part.steps.first()) {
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
