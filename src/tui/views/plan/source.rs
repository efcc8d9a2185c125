//! A block's source, with its overrides merged in and the file and line of each setting.

use std::sync::Arc;

use crate::base::address::{ModuleAddress, Resource, ResourceMode, ResourcePath};
use crate::base::source::Span;
use crate::base::text::Quoted;
use crate::lang::config::{Config, ModuleCall, Output, Repetition, ResourceBlock, Setting};
use crate::lang::eval::Reference;
use crate::report::{Line, Mask, Role, hcl};
use crate::tui::outline::{Item, Node};
use crate::tui::selection::Selection;
use crate::tui::view::DisplayedPlan;

/// A line of source, and where it was written.
pub struct SourceLine {
    /// `main.tf:14`. Empty for a generated line, such as a closing brace.
    pub origin: Line,
    pub text: Line,
}

/// The header of the node's block.
pub fn place(shown: &DisplayedPlan, node: &Node) -> Option<Span> {
    match (node.item, &node.subject) {
        (Item::Instance(index), _) => shown.plan.instances[index].span.clone(),
        (Item::Output(index), _) => shown.plan.outputs[index].span.clone(),
        (_, Selection::Module(module)) => Some(call(shown, module)?.header.clone()),
        (_, Selection::Resource(resource)) => Some(block(shown, &resource.path())?.header.clone()),
        _ => None,
    }
}

/// The source of the node's block, masked. If there is none, the error is a sentence that says why.
pub fn lines(shown: &DisplayedPlan, node: &Node) -> Result<Vec<SourceLine>, &'static str> {
    let root = config(shown).ok_or("This plan came without its configuration.")?;
    let home = place(shown, node).map(|it| it.file().name().to_owned()).unwrap_or_default();
    let mut out = Listing { mask: &shown.mask, home, depth: 0, lines: Vec::new() };
    let found = match &node.subject {
        Selection::Module(module) => call(shown, module).map(|it| out.call(it)),
        Selection::Resource(it) => block(shown, &it.path()).map(|it| out.resource(it)),
        Selection::Object(it) => block(shown, &it.instance.path()).map(|it| out.resource(it)),
        Selection::Output(name) => root.module.outputs.get(name).map(|it| out.output(it)),
    };
    found.map(|()| out.lines).ok_or("Its block is gone from the configuration.")
}

fn config(shown: &DisplayedPlan) -> Option<&Arc<Config>> {
    Some(&shown.plan.inputs.as_ref()?.config)
}

fn block<'a>(shown: &'a DisplayedPlan, path: &ResourcePath) -> Option<&'a Arc<ResourceBlock>> {
    config(shown)?.resource(path)
}

fn call<'a>(shown: &'a DisplayedPlan, module: &ModuleAddress) -> Option<&'a Arc<ModuleCall>> {
    let (parent, step) = module.split_last()?;
    config(shown)?.descendant(&parent.path())?.module.calls.get(&step.name)
}

/// A block without overrides is listed as written. One with them is written out from what the planner was given.
struct Listing<'a> {
    mask: &'a Mask,
    /// The file of the base block. Lines from override files are highlighted.
    home: String,
    depth: usize,
    lines: Vec<SourceLine>,
}

impl Listing<'_> {
    fn resource(&mut self, block: &ResourceBlock) {
        if let [whole] = block.spans.as_slice() {
            return self.as_written(whole);
        }
        let Resource { mode, type_name, name } = &block.resource;
        let kind = if *mode == ResourceMode::Managed { "resource" } else { mode.name() };
        let (lifecycle, own): (Vec<_>, Vec<_>) =
            block.settings.iter().partition(|it| it.in_lifecycle);
        self.block(kind, &[type_name, name], Some(&block.header), |out| {
            for it in own.iter() {
                out.merged(it);
            }
            if !lifecycle.is_empty() {
                out.block("lifecycle", &[], None, |out| {
                    for it in lifecycle.iter() {
                        out.merged(it);
                    }
                });
            }
        });
    }

    fn merged(&mut self, Setting { span, replaces, .. }: &Setting) {
        if !replaces.is_empty() {
            let places: Vec<_> =
                replaces.iter().map(|it| self.origin(it, it.line()).to_string()).collect();
            self.push(
                None,
                Line::of(Role::Comment, format!("# in place of {}", places.join(", "))),
            );
        }
        if is_on_one_line(span) {
            self.push(Some(span), hcl::inline(span, self.mask))
        } else {
            self.as_written(span)
        }
    }

    fn call(&mut self, call: &ModuleCall) {
        if let [whole] = call.spans.as_slice() {
            return self.as_written(whole);
        }
        self.block("module", &[&call.name], Some(&call.header), |out| {
            let version = call.version.iter().map(|it| ("version", it));
            for (name, it) in [("source", &call.source)].into_iter().chain(version) {
                out.setting(
                    name,
                    Line::of(Role::String, Quoted(&it.value).to_string()),
                    Some(&it.span),
                );
            }
            out.repetition(&call.repetition);
            for (inner, outer) in &call.providers {
                let alias = inner.alias.as_ref().map(|it| format!(".{it}")).unwrap_or_default();
                out.argument(&format!("providers[{}{alias}]", inner.local), &outer.span);
            }
            for it in call.arguments.values() {
                out.argument(&it.name, &it.expr.span);
            }
            out.depends_on(&call.depends_on);
        });
    }

    fn output(&mut self, output: &Output) {
        self.block("output", &[&output.name], Some(&output.header), |out| {
            out.argument("value", &output.value.span);
            if output.sensitive {
                out.setting("sensitive", Line::of(Role::Keyword, "true"), None);
            }
            out.depends_on(&output.depends_on);
            for it in &output.preconditions {
                out.block("precondition", &[], Some(&it.header), |out| {
                    out.argument("condition", &it.condition.span);
                    out.argument("error_message", &it.error_message.span);
                });
            }
        });
    }

    fn repetition(&mut self, repetition: &Repetition) {
        match repetition {
            Repetition::Count(expr) => self.argument("count", &expr.span),
            Repetition::ForEach(expr) => self.argument("for_each", &expr.span),
            Repetition::Single | Repetition::Enabled(_) => {}
        }
    }

    fn depends_on(&mut self, references: &[Reference]) {
        let Some(first) = references.first() else { return };
        let items =
            Line::joined(references.iter().map(|it| hcl::inline(&it.span, self.mask)), ", ");
        let list = Line::of(Role::Plain, "[").followed_by(items).with(Role::Plain, "]");
        self.setting("depends_on", list, Some(&first.span));
    }

    fn block(
        &mut self,
        kind: &str,
        labels: &[&str],
        at: Option<&Span>,
        inside: impl FnOnce(&mut Self),
    ) {
        let header = labels.iter().fold(Line::of(Role::Keyword, kind), |line, it| {
            line.with(Role::String, format!(" \"{it}\""))
        });
        self.push(at, header.with(Role::Plain, " {"));
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.push(None, Line::of(Role::Plain, "}"));
    }

    fn argument(&mut self, name: &str, value: &Span) {
        if is_on_one_line(value) {
            self.setting(name, hcl::inline(value, self.mask), Some(value))
        } else {
            self.as_written(value)
        }
    }

    fn setting(&mut self, name: &str, value: Line, at: Option<&Span>) {
        self.push(at, Line::of(Role::Name, name).with(Role::Plain, " = ").followed_by(value));
    }

    fn push(&mut self, at: Option<&Span>, text: Line) {
        let origin = at.map(|it| self.origin(it, it.line())).unwrap_or_default();
        self.lines.push(SourceLine { origin, text: text.indented(2 * self.depth) });
    }

    fn as_written(&mut self, span: &Span) {
        for (text, number) in hcl::lines(span, self.mask).into_iter().zip(span.line()..) {
            self.lines.push(SourceLine { origin: self.origin(span, number), text });
        }
    }

    /// All of a block's files are in one directory, which the pane's caption names.
    fn origin(&self, span: &Span, line: usize) -> Line {
        let file = span.file().name();
        let role = if file == self.home { Role::Muted } else { Role::Warning };
        Line::of(role, format!("{}:{line}", file.rsplit('/').next().unwrap_or(file)))
    }
}

fn is_on_one_line(span: &Span) -> bool {
    !span.text().contains('\n')
}
