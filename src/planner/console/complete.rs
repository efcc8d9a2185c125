//! Completes the name, key or function before the cursor.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Console, Evaluated, Statement};
use crate::base::address::{InstanceKey, ResourceMode};
use crate::base::text::Quoted;
use crate::base::value::Kind;
use crate::lang::config::Module;
use crate::lang::eval::functions;
use crate::lang::syntax::is_identifier;
use crate::planner::graph::NodeKind;
use crate::planner::plan::{Event, Plan, ScopeAddress};

/// A traversal at the end of the text: all its whole steps, then the step that is being typed.
static TRAVERSAL: LazyLock<Regex> = LazyLock::new(|| {
    let whole = r#"[\pL_][\w-]*(?:\.[\w-]+|\[\d+\]|\["(?:[^"\\]|\\.)*"\])*?"#;
    let last = r#"\.[\w-]*|\[\d*|\["(?:[^"\\]|\\.)*"#;
    Regex::new(&format!("({whole})({last})?$")).expect("the pattern is valid")
});

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Completion {
    /// The byte at which the text to replace starts. It ends at the cursor.
    pub start: usize,
    /// In order.
    pub candidates: Vec<String>,
}

impl Console<'_> {
    /// `typed` is the line up to the cursor. The keys of a secret are never offered.
    pub fn complete(&self, typed: &str) -> Completion {
        if let Some(address) = typed.strip_prefix("in ") {
            let candidates = addresses(self.plan).into_iter().filter(|it| it.starts_with(address));
            return Completion { start: "in ".len(), candidates: candidates.collect() };
        }
        let Some(found) = TRAVERSAL.captures(typed) else { return Completion::default() };
        let (start, all) = match found.get(2) {
            Some(last) => {
                (last.start(), self.steps_after(&found[1], last.as_str().starts_with('[')))
            }
            None => (typed.len() - found[1].len(), self.first_words(found[1].len() == typed.len())),
        };
        let partial = &typed[start..];
        // After a dot, a key that is no identifier is offered in brackets.
        let in_brackets = partial.strip_prefix('.').map(|name| format!("[\"{name}"));
        let fits = |it: &String| {
            it.starts_with(partial)
                || in_brackets.as_ref().is_some_and(|key| it.starts_with(key) || partial == ".")
        };
        Completion { start, candidates: all.into_iter().filter(fits).collect() }
    }

    fn module(&self) -> Option<&Module> {
        let root = &self.plan.inputs.as_ref()?.config;
        Some(&root.descendant(&self.scope.module().path())?.module)
    }

    /// The names that the language and the module declare, such as `path.root` and `var.size`.
    fn declared(&self) -> Vec<String> {
        let mut names: Vec<String> =
            ["path.cwd", "path.module", "path.root", "terraform.workspace"]
                .map(String::from)
                .into();
        if let ScopeAddress::Instance(instance) = self.scope {
            names.push("self".into());
            match instance.key {
                InstanceKey::None => {}
                InstanceKey::Index(_) => names.push("count.index".into()),
                InstanceKey::Key(_) => names.extend(["each.key".into(), "each.value".into()]),
            }
        }
        let Some(module) = self.module() else { return names };
        names.extend(module.variables.keys().map(|it| format!("var.{it}")));
        names.extend(module.locals.keys().map(|it| format!("local.{it}")));
        names.extend(module.calls.keys().map(|it| format!("module.{it}")));
        names.extend(module.resources.keys().map(ToString::to_string));
        names
    }

    fn first_words(&self, starts_the_line: bool) -> BTreeSet<String> {
        let first = |name: String| name.split_inclusive('.').next().unwrap_or_default().to_owned();
        let mut words: BTreeSet<String> = self.declared().into_iter().map(first).collect();
        if let Some(inputs) = &self.plan.inputs {
            let functions = functions::names(inputs.host.flavor).into_iter();
            words.extend(functions.chain(["can", "try", "type"]).map(|it| format!("{it}(")));
        }
        if starts_the_line {
            words.extend(Statement::COMMANDS.map(String::from));
        }
        words
    }

    /// The steps that can follow a traversal: `.name`, `["key"]` or `[0]`.
    fn steps_after(&self, base: &str, wants_brackets: bool) -> BTreeSet<String> {
        let prefix = format!("{base}.");
        let next = |name: &String| {
            Some(format!(".{}", name.strip_prefix(&prefix)?.split_inclusive('.').next()?))
        };
        let declared: BTreeSet<String> = self.declared().iter().filter_map(next).collect();
        if !declared.is_empty() {
            return declared;
        }
        let value = match self.evaluate(base) {
            Ok(Evaluated::Value(value)) if value.marks().is_empty() => value,
            _ => return BTreeSet::new(),
        };
        let Some(fields) = value.fields() else {
            let is_set = matches!(value.kind(), Kind::Set(..));
            let length = if is_set { 0 } else { value.items().map_or(0, <[_]>::len) };
            return (0..length).map(|index| format!("[{index}]")).collect();
        };
        let step = |key: &str| {
            if is_identifier(key) && !wants_brackets {
                format!(".{key}")
            } else {
                format!("[{}]", Quoted(key))
            }
        };
        fields.keys().map(|key| step(key)).collect()
    }
}

/// Every module instance and resource instance that the configuration asks for.
pub fn addresses(plan: &Plan) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for step in &plan.trace.steps {
        let Event::Expand(expansion) = &step.event else { continue };
        let kind = &plan.trace.graph.node(step.node).key.kind;
        if !matches!(kind, NodeKind::Resource(it) if it.mode == ResourceMode::Ephemeral) {
            all.extend(expansion.desired.iter().map(|key| format!("{}{key}", expansion.address)));
        }
    }
    all
}
