//! A block's source, with the file and line of each setting.

use std::sync::Arc;

use crate::address::{ModuleAddress, ResourcePath};
use crate::config::{Config, ModuleCall, ResourceBlock};
use crate::report::{Line, Mask, Role, hcl};
use crate::source::Span;
use crate::tui::outline::{Item, Node};
use crate::tui::selection::Selection;
use crate::tui::view::Shown;

/// The header of the node's block.
pub fn place(shown: &Shown, node: &Node) -> Option<Span> {
    match (node.item, &node.subject) {
        (Item::Instance(index), _) => shown.plan.instances[index].span.clone(),
        (Item::Output(index), _) => shown.plan.outputs[index].span.clone(),
        (_, Selection::Module(module)) => Some(call(shown, module)?.header.clone()),
        (_, Selection::Resource(resource)) => Some(block(shown, &resource.path())?.header.clone()),
        _ => None,
    }
}

pub fn lines(shown: &Shown, node: &Node) -> Vec<Line> {
    let spans = match &node.subject {
        Selection::Module(module) => call(shown, module).map(|it| it.spans.clone()),
        Selection::Resource(it) => block(shown, &it.path()).map(|it| it.spans.clone()),
        Selection::Object(it) => block(shown, &it.instance.path()).map(|it| it.spans.clone()),
        Selection::Output(_) => place(shown, node).map(|it| vec![it]),
    };
    spans.iter().flatten().flat_map(|span| numbered(span, &shown.mask)).collect()
}

fn numbered(span: &Span, mask: &Mask) -> Vec<Line> {
    let lines = hcl::lines(span, mask).into_iter().zip(span.line()..);
    lines
        .map(|(line, number)| {
            Line::of(Role::Muted, format!("{}:{number} ", span.file().name())).followed_by(line)
        })
        .collect()
}

fn config(shown: &Shown) -> Option<&Arc<Config>> {
    Some(&shown.plan.inputs.as_ref()?.config)
}

fn block<'a>(shown: &'a Shown, path: &ResourcePath) -> Option<&'a Arc<ResourceBlock>> {
    config(shown)?.resource(path)
}

fn call<'a>(shown: &'a Shown, module: &ModuleAddress) -> Option<&'a Arc<ModuleCall>> {
    let (parent, step) = module.split_last()?;
    config(shown)?.descendant(&parent.path())?.module.calls.get(&step.name)
}
