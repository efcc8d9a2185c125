//! Sorts a module's top-level blocks by what they declare, and pairs each override with its base.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::reader::{BodySchema, Declaration, Reader};
use super::{Check, Overridden, ProviderName};
use crate::base::address::{Name, Resource, ResourceMode};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::source::Span;
use crate::lang::syntax::{Attribute, Block, Body};

const FILE: BodySchema = BodySchema {
    arguments: &[],
    blocks: &[
        ("terraform", 0),
        ("required_providers", 0),
        ("provider", 1),
        ("variable", 1),
        ("locals", 0),
        ("output", 1),
        ("module", 1),
        ("resource", 2),
        ("data", 2),
        ("ephemeral", 2),
        ("action", 2),
        ("check", 1),
        ("moved", 0),
        ("import", 0),
        ("removed", 0),
    ],
    only: &[("action", Flavor::Terraform)],
    newer: &[("language", Flavor::OpenTofu)],
};

const CHECK: BodySchema =
    BodySchema { arguments: &[], blocks: &[("data", 2), ("assert", 0)], only: &[], newer: &[] };

#[derive(Default)]
pub struct Declarations {
    pub providers: BTreeMap<ProviderName, Declaration>,
    pub variables: BTreeMap<Name, Declaration>,
    pub locals: BTreeMap<Name, Arc<Attribute>>,
    pub outputs: BTreeMap<Name, Declaration>,
    pub calls: BTreeMap<Name, Declaration>,
    pub resources: BTreeMap<Resource, Declaration>,
    pub actions: BTreeMap<(Name, Name), Declaration>,
    pub checks: BTreeMap<Name, Arc<Check>>,
    /// `moved`, `import` and `removed`, in order.
    pub refactorings: Vec<Block>,
    pub overridden: Vec<Overridden>,
}

impl Declarations {
    /// Adds a file's top-level blocks, except for its `terraform` blocks, which are returned.
    pub fn add_file(&mut self, reader: &mut Reader, body: &Body, is_override: bool) -> Vec<Block> {
        let mut settings = Vec::new();
        for block in reader.content(body, &FILE).blocks {
            match &*block.kind {
                "terraform" => settings.push(block.into_owned()),
                _ => self.add(&mut FileContext { reader, is_override }, block.into_owned()),
            }
        }
        settings
    }

    fn add(&mut self, file: &mut FileContext<'_>, block: Block) {
        let reader = &mut *file.reader;
        match &*block.kind {
            "provider" => {
                let name = reader.provider_block_name(&block);
                // The default configuration exists without a block, so it can always be overridden.
                file.is_override &= name.alias.is_some() || self.providers.contains_key(&name);
                file.declare(&mut self.providers, name, block);
            }
            "variable" => {
                let name = reader.label(&block, 0, "variable name");
                file.declare(&mut self.variables, name, block);
            }
            "output" => {
                let name = reader.label(&block, 0, "output name");
                file.declare(&mut self.outputs, name, block);
            }
            "module" => {
                let name = reader.label(&block, 0, "module instance name");
                file.declare(&mut self.calls, name, block);
            }
            "resource" | "data" | "ephemeral" => {
                self.add_resource(file, block);
            }
            "action" => {
                let key = (
                    reader.label(&block, 0, "action type name"),
                    reader.label(&block, 1, "action name"),
                );
                file.declare(&mut self.actions, key, block);
            }
            "locals" => self.add_locals(file, &block),
            "required_providers" => {
                let detail = "required_providers belongs inside a terraform block.";
                reader.error(&block.header, "Invalid required_providers block", detail);
            }
            // Terraform silently ignores a `removed` block in an override file (see
            // `src/lang/config/tests/verdicts.txt`).
            "removed" if file.is_override && reader.flavor == Flavor::Terraform => {}
            _ if file.is_override => reader.refuse_override(&block),
            "check" => self.add_check(file, &block),
            _ => self.refactorings.push(block),
        }
    }

    fn add_resource(&mut self, file: &mut FileContext<'_>, block: Block) -> Resource {
        let mode = ResourceMode::from_name(&block.kind).unwrap_or(ResourceMode::Managed);
        let type_name = file.reader.label(&block, 0, "resource type name");
        let name = file.reader.label(&block, 1, "resource name");
        let resource = Resource { mode, type_name, name };
        file.declare(&mut self.resources, resource.clone(), block);
        resource
    }

    fn add_locals(&mut self, file: &mut FileContext<'_>, block: &Block) {
        for (name, local) in file.reader.arguments(&block.body) {
            match (self.locals.get(&name), file.is_override) {
                (Some(first), false) => {
                    file.reader.duplicate(
                        "Duplicate local value definition",
                        &first.span,
                        &local.span,
                    );
                }
                (None, true) => file.missing_base("base local value definition to", &local.span),
                _ => {
                    let (within, by) = (format!("local.{name}"), local.span.clone());
                    let earlier = self.locals.insert(name, local.into());
                    self.overridden.extend(earlier.map(|it| Overridden {
                        within,
                        earlier: it.span.clone(),
                        by,
                    }));
                }
            }
        }
    }

    fn add_check(&mut self, file: &mut FileContext<'_>, block: &Block) {
        let reader = &mut *file.reader;
        let name = reader.label(block, 0, "check block name");
        let content = reader.content(&block.body, &CHECK);
        let asserts = reader.conditions(&content, "assert");
        if content.blocks_of("assert").next().is_none() {
            reader.error(&block.header, "Zero assert blocks", "A check needs an assert block.");
        }
        if let Some(first) = self.checks.get(&name) {
            let summary = format!("Duplicate check {name:?} configuration");
            return reader.duplicate(summary, &first.header, &block.header);
        }
        let data = reader.single(&content, "data").map(|it| self.add_resource(file, it.clone()));
        let check = Check { name: name.clone(), data, asserts, header: block.header.clone() };
        self.checks.insert(name, check.into());
    }
}

struct FileContext<'a> {
    reader: &'a mut Reader,
    is_override: bool,
}

impl FileContext<'_> {
    fn declare<K: Ord>(
        &mut self,
        declarations: &mut BTreeMap<K, Declaration>,
        key: K,
        block: Block,
    ) {
        match (declarations.get_mut(&key), self.is_override) {
            (None, false) => {
                declarations.insert(key, Declaration { base: block, overrides: Vec::new() });
            }
            (Some(declaration), true) => declaration.overrides.push(block),
            (Some(declaration), false) => {
                let summary = format!("Duplicate {}", nouns(&block).0);
                self.reader.duplicate(summary, &declaration.base.header, &block.header);
            }
            (None, true) => self.missing_base(nouns(&block).1, &block.header),
        }
    }

    fn missing_base(&mut self, words: &str, span: &Span) {
        let detail = "An override file can change only what an ordinary file declares.";
        let error = Diagnostic::error(format!("Missing {words} override"), detail).at(span);
        self.reader
            .diagnostics
            .push(error.hint("Check the name, or move this to an ordinary file."));
    }
}

/// The words for this kind of block in Terraform's "Duplicate …" and "Missing … override" errors.
fn nouns(block: &Block) -> (String, &'static str) {
    let type_name = block.labels.first().map_or("", |label| &label.value);
    let typed = || format!("{} {type_name:?} configuration", block.kind);
    match &*block.kind {
        "provider" => ("provider configuration".into(), "base provider configuration for"),
        "variable" => ("variable declaration".into(), "base variable declaration to"),
        "output" => ("output definition".into(), "base output definition to"),
        "module" => ("module call".into(), "module call to"),
        "data" => (typed(), "data resource to"),
        _ => (typed(), "resource to"),
    }
}
