//! `module` blocks.

use std::collections::BTreeMap;

use super::reader::{BodySchema, Declaration, Reader};
use super::{ModuleCall, ProviderChoice, ProviderName};
use crate::base::address::Name;
use crate::base::host::Flavor;
use crate::base::source::Spanned;
use crate::lang::eval;
use crate::lang::syntax::{self, Content, Expr, ExprKind};

const CALL: BodySchema = BodySchema {
    arguments: &[
        "source",
        "version",
        "count",
        "for_each",
        "depends_on",
        "providers",
        "ignore_nested_deprecations",
    ],
    blocks: &[("_", 0), ("lifecycle", 0), ("locals", 0), ("provider", 1)],
    only: &[("ignore_nested_deprecations", Flavor::Terraform)],
    newer: &[],
};

/// Whether the name is reserved in `module` blocks, so that no variable may have it.
pub fn is_meta_argument(name: &str, flavor: Flavor) -> bool {
    CALL.expect(name, flavor).is_some()
}

impl ModuleCall {
    /// Whether `source` or `version` is not a constant, and so may differ between calls of the containing module.
    pub(super) fn is_variable(&self) -> bool {
        std::iter::once(&self.source_expr)
            .chain(&self.version_expr)
            .any(|it| eval::constant(it).is_err())
    }
}

impl Reader {
    /// Reads a `module` block. Its source and version are left empty, for `StaticScope::resolve` to evaluate.
    pub fn module_call(&mut self, name: Name, declaration: &Declaration) -> Option<ModuleCall> {
        let (layers, body) = self.partial_layers(declaration, &CALL);
        self.reserved(&layers, "module", &["locals", "provider"]);
        if self.flavor == Flavor::Terraform {
            self.reserved(&layers, "module", &["lifecycle"]);
        }
        self.last_flag(&layers, "ignore_nested_deprecations");
        let enabled: Vec<_> = layers.contents().map(|content| self.enabled(content)).collect();
        self.required(&declaration.base, &layers.base, "source");
        let source = layers.last("source")?;
        let providers = layers.all("providers").map(|it| self.passed_providers(it));
        Some(ModuleCall {
            name,
            providers: providers.filter(|it| !it.is_empty()).last().unwrap_or_default(),
            source: Spanned { value: String::new(), span: source.span.clone() },
            version: None,
            source_expr: source.clone(),
            version_expr: layers.last("version").cloned(),
            repetition: self.repetition(&layers, &enabled),
            depends_on: self.depends_on(&layers),
            arguments: self.arguments(&body),
            header: declaration.base.header.clone(),
            spans: declaration.spans(),
            brace: body.span,
        })
    }

    fn enabled(&mut self, content: &Content<'_>) -> Option<Expr> {
        let block = self.single(content, "lifecycle")?;
        if self.flavor != Flavor::OpenTofu {
            return None;
        }
        Some(
            self.content(&block.body, &BodySchema::of(&["enabled"]))
                .attribute("enabled")?
                .expr
                .clone(),
        )
    }

    fn passed_providers(&mut self, map: &Expr) -> BTreeMap<ProviderName, Spanned<ProviderChoice>> {
        let mut passed = BTreeMap::new();
        let ExprKind::Object(pairs) = &map.kind else {
            self.error(&map.span, "Invalid expression", "A map written out in { } is required.");
            return passed;
        };
        for (key, value) in pairs {
            // The parser treats a bare object key as a string, so parse it again as a provider reference.
            let reference = if key.span.file().is_json() {
                Some(key.clone())
            } else {
                self.ok_or_report(syntax::parse_at(key.span.text(), &key.span))
            };
            let inner = reference.and_then(|it| self.provider_choice(&it));
            let (Some(inner), Some(outer)) = (inner, self.provider_choice(value)) else { continue };
            let choice = Spanned { value: outer, span: key.span.to(&value.span) };
            if let Some(first) = passed.insert(inner.name, choice) {
                self.duplicate("Duplicate provider address", &first.span, &key.span);
            }
        }
        passed
    }
}
