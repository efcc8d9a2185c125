//! The `terraform` block.

use std::collections::BTreeMap;

use super::reader::{BodySchema, Reader, constant};
use super::version::Constraint;
use super::{Backend, Module};
use crate::base::address::Name;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::source::{Span, Spanned};
use crate::base::value::{Type, convert};
use crate::lang::syntax::{Block, Content, Expr};

const TERRAFORM: BodySchema = BodySchema {
    arguments: &["required_version", "experiments", "language"],
    blocks: &[
        ("backend", 1),
        ("cloud", 0),
        ("required_providers", 0),
        ("provider_meta", 1),
        ("encryption", 0),
    ],
    only: &[("encryption", Flavor::OpenTofu)],
    newer: &[],
};

/// Collects a module's `terraform` blocks. In `module`, only the fields that they set are filled in.
#[derive(Default)]
pub struct Settings {
    pub module: Module,
    required_providers: Option<Span>,
    provider_metas: BTreeMap<Name, Span>,
}

impl Settings {
    pub fn add_file(&mut self, reader: &mut Reader, blocks: &[Block], is_override: bool) {
        let contents: Vec<_> =
            blocks.iter().map(|it| reader.content(&it.body, &TERRAFORM)).collect();
        let required = contents.iter().filter_map(|it| it.attribute("required_version"));
        self.require(reader, required.map(|it| &it.expr), is_override);
        for content in &contents {
            check_edition(reader, content);
        }

        let blocks = || contents.iter().flat_map(|content| &content.blocks);
        if is_override && blocks().any(|block| matches!(&*block.kind, "backend" | "cloud")) {
            self.module.backend = None;
        }
        for block in blocks() {
            match &*block.kind {
                "required_providers" => self.add_providers(reader, block, is_override),
                "provider_meta" => self.add_provider_meta(reader, block, is_override),
                "encryption" => self.module.encryption.push(block.body.clone()),
                _ => self.add_backend(reader, block),
            }
        }
    }

    /// One file's `required_version` arguments. Those of an override file replace all earlier ones.
    pub fn require<'a>(
        &mut self,
        reader: &mut Reader,
        exprs: impl Iterator<Item = &'a Expr>,
        is_override: bool,
    ) {
        let mut exprs = exprs.peekable();
        if is_override && exprs.peek().is_some() {
            self.module.required_versions.clear();
        }
        self.module.required_versions.extend(exprs.filter_map(|it| reader.version_constraint(it)));
    }

    fn add_providers(&mut self, reader: &mut Reader, block: &Block, is_override: bool) {
        if !is_override && let Some(first) = self.required_providers.replace(block.header.clone()) {
            return reader.duplicate(
                "Duplicate required providers configuration",
                &first,
                &block.header,
            );
        }
        for (name, attribute) in reader.arguments(&block.body) {
            self.module.providers.extend(reader.requirement(&attribute).map(|it| (name, it)));
        }
    }

    fn add_provider_meta(&mut self, reader: &mut Reader, block: &Block, is_override: bool) {
        let name = reader.label(block, 0, "provider local name");
        for argument in block.body.loose_content().attributes {
            reader.ok_or_report(constant(&argument.expr));
        }
        match self.provider_metas.insert(name.clone(), block.header.clone()) {
            Some(first) if !is_override => {
                reader.duplicate("Duplicate provider_meta block", &first, &block.header);
            }
            _ => {
                self.module.provider_metas.insert(name, block.body.clone());
            }
        }
    }

    fn add_backend(&mut self, reader: &mut Reader, block: &Block) {
        let kind = block.labels.first().map_or(&block.kind, |label| &label.value).clone();
        let backend = Backend { kind, body: block.body.clone(), header: block.header.clone() };
        let Some(first) = &self.module.backend else {
            self.module.backend = Some(backend);
            return;
        };
        let (plain, cloud) = match (&*first.kind == "cloud", &*backend.kind == "cloud") {
            (false, true) => (first, &backend),
            (true, false) => (&backend, first),
            _ => {
                let summary = format!("Duplicate '{}' configuration block", block.kind);
                return reader.duplicate(summary, &first.header, &block.header);
            }
        };
        reader.error(
            &plain.header,
            "Conflicting 'cloud' and 'backend' configuration blocks are present",
            format!("The state can be in only one place, and {} has a cloud block.", cloud.header),
        );
    }
}

fn check_edition(reader: &mut Reader, content: &Content<'_>) {
    if let Some(experiments) = content.attribute("experiments") {
        let detail = "Only alpha releases of Terraform have experiments, and planscope has none.";
        reader.error(&experiments.span, "Module uses experimental features", detail);
    }
    if let Some(language) = content.attribute("language")
        && language.expr.keyword().as_deref() != Some("TF2021")
    {
        reader.error(
            &language.expr.span,
            "Unsupported language edition",
            "The only edition is TF2021.",
        );
    }
}

impl Reader {
    /// Reads a version constraint. Gives `None` after an error, and for null, which means no constraint.
    pub fn version_constraint(&mut self, expr: &Expr) -> Option<Spanned<String>> {
        let value = self.ok_or_report(constant(expr)).filter(|value| !value.is_null())?;
        let text = convert(&value, &Type::String).ok().and_then(|it| it.as_str().map(String::from));
        let checked = text
            .ok_or_else(|| Diagnostic::error("Invalid version constraint", "A string is required."))
            .and_then(|text| {
                Constraint::parse(&text)?;
                Ok(text)
            });
        let value = self.ok_or_report(checked.map_err(|error| error.at(&expr.span)))?;
        Some(Spanned { value, span: expr.span.clone() })
    }
}
