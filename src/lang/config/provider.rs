//! Provider requirements, `provider` blocks, and the arguments that choose a configuration.

use super::reader::{BodySchema, Declaration, Layers, NAME_RULE, Reader, constant};
use super::traversal::{self, Traverser};
use super::{Module, ProviderBlock, ProviderChoice, ProviderName, ProviderRequirement};
use crate::base::address::{Name, ProviderSource};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::source::{Span, Spanned};
use crate::lang::syntax::{self, Attribute, Block, Expr, ExprKind};

const PROVIDER: BodySchema = BodySchema {
    arguments: &["alias", "version", "for_each", "count", "depends_on", "source"],
    blocks: &[("_", 0), ("lifecycle", 0), ("locals", 0)],
    only: &[],
    newer: &[],
};

/// The provider that a local name means when `required_providers` gives it no source.
pub fn implied_source(local: &str, flavor: Flavor) -> Result<ProviderSource, Diagnostic> {
    if local == "terraform" {
        return Ok(ProviderSource::built_in());
    }
    let source = ProviderSource::parse(local, flavor.registry()).ok();
    source.filter(|source| &*source.name == local).ok_or_else(|| {
        let detail = format!(
            "{local:?} can't name a provider: use lower-case letters and digits, with single dashes between them."
        );
        Diagnostic::error("Invalid provider local name", detail)
    })
}

/// Like [`implied_source`], but allows the prefix `terraform-`, which a local name may have and a source may not.
fn check_local_name(local: &str, flavor: Flavor) -> Result<ProviderSource, Diagnostic> {
    implied_source(local.strip_prefix("terraform-").unwrap_or(local), flavor)
}

impl Reader {
    /// The requirement for a local name in use, added if the module doesn't declare it.
    pub fn require_provider<'m>(
        &mut self,
        module: &'m mut Module,
        local: &Name,
        span: &Span,
    ) -> Option<&'m mut ProviderRequirement> {
        if !module.providers.contains_key(local) {
            let source =
                self.ok_or_report(implied_source(local, self.flavor).map_err(|it| it.at(span)))?;
            module.providers.insert(local.clone(), bare_requirement(source, false));
        }
        module.providers.get_mut(local)
    }

    /// One entry of `required_providers`.
    pub fn requirement(&mut self, entry: &Attribute) -> Option<ProviderRequirement> {
        const INVALID: &str = "Invalid required_providers object";
        let implied =
            check_local_name(&entry.name, self.flavor).map_err(|it| it.at(&entry.expr.span));
        let mut requirement = bare_requirement(self.ok_or_report(implied)?, true);
        let ExprKind::Object(pairs) = &entry.expr.kind else {
            if self.ok_or_report(constant(&entry.expr))?.ty().is_primitive() {
                requirement.versions.extend(self.version_constraint(&entry.expr));
            } else {
                self.error(&entry.expr.span, INVALID, "Write { source = \"…\", version = \"…\" }.");
            }
            return Some(requirement);
        };
        for (key, expr) in pairs {
            let is_string = || constant(expr).is_ok_and(|value| value.as_str().is_some());
            match self.ok_or_report(constant(key))?.as_str() {
                Some("source") if is_string() => requirement.source = self.source(expr)?,
                Some("source") => self.error(&expr.span, "Invalid source", "A string is required."),
                Some("version") if is_string() => {
                    requirement.versions.extend(self.version_constraint(expr))
                }
                Some("version") => {
                    self.error(&expr.span, "Invalid version constraint", "A string is required.")
                }
                Some("configuration_aliases") => {
                    requirement.configuration_aliases = self.aliases(&entry.name, expr);
                }
                _ => self.error(
                    &key.span,
                    INVALID,
                    "It takes only source, version and configuration_aliases.",
                ),
            }
        }
        Some(requirement)
    }

    fn source(&mut self, expr: &Expr) -> Option<ProviderSource> {
        let Spanned { value, span } = self.text(expr)?;
        let flavor = self.flavor;
        self.ok_or_report(ProviderSource::parse(&value, flavor.registry()).map_err(|error| {
            let detail = format!("{value:?} is not a provider's address: {error}.");
            let error = Diagnostic::error("Invalid provider source string", detail).at(&span);
            let has_underscore = value.rsplit('/').nth(1).is_some_and(|it| it.contains('_'));
            if has_underscore && flavor == Flavor::Terraform {
                error.newer_feature(flavor, "An underscore in a provider's namespace")
            } else {
                error
            }
        }))
    }

    fn aliases(&mut self, local: &Name, list: &Expr) -> Vec<Name> {
        let mut aliases = Vec::new();
        for item in self.list(list) {
            match self.provider_choice(item) {
                Some(ProviderChoice { name, key: None }) if name.local == *local => {
                    aliases.extend(name.alias)
                }
                Some(_) => {
                    let detail = format!("Each must have the form {local}.ALIAS.");
                    self.error(&item.span, "Invalid configuration_aliases value", detail);
                }
                None => {}
            }
        }
        aliases
    }

    pub fn provider_block_name(&mut self, block: &Block) -> ProviderName {
        let local = block.labels.first().map(|label| label.value.clone()).unwrap_or_default();
        let alias =
            block.body.loose_content().attribute("alias").and_then(|it| self.text(&it.expr));
        if let Some(alias) = alias.as_ref().filter(|alias| !syntax::is_identifier(&alias.value)) {
            self.error(&alias.span, "Invalid provider configuration alias", NAME_RULE);
        }
        ProviderName { local, alias: alias.map(|alias| alias.value.into()) }
    }

    /// Reads a `provider` block. Its deprecated `version` argument is returned separately.
    pub fn provider_block(
        &mut self,
        name: ProviderName,
        declaration: &Declaration,
    ) -> (ProviderBlock, Option<Spanned<String>>) {
        let (layers, body) = self.partial_layers(declaration, &PROVIDER);
        self.reserved(&layers, "provider", &["lifecycle", "locals"]);
        for Attribute { name: argument, span, .. } in
            layers.contents().flat_map(|it| &it.attributes)
        {
            match (&**argument, self.flavor) {
                ("alias", _) => {}
                ("version", _) => {
                    let summary =
                        "Version constraints inside provider configuration blocks are deprecated";
                    let warning =
                        Diagnostic::warning(summary, "This belongs in required_providers.");
                    self.diagnostics.push(warning.at(span));
                }
                ("for_each", Flavor::OpenTofu) if name.alias.is_some() => {}
                ("for_each", Flavor::OpenTofu) => {
                    let detail = "A provider's default configuration has exactly one instance.";
                    self.error(span, "Alias required when using \"for_each\"", detail);
                }
                _ => {
                    let detail = format!("A provider block can't have {argument}.");
                    self.error(span, "Reserved argument name in provider block", detail);
                }
            }
        }
        let version = layers.all("version").filter_map(|it| self.version_constraint(it)).last();
        let for_each = layers.last("for_each").cloned();
        let is_empty = body.is_empty() && version.is_none() && for_each.is_none();
        (
            ProviderBlock {
                name,
                body,
                is_empty,
                for_each,
                header: declaration.base.header.clone(),
            },
            version,
        )
    }

    /// The `provider` argument, or else the default configuration of the provider that the type starts with.
    pub fn provider_for(&mut self, layers: &Layers<'_>, type_name: &str) -> ProviderChoice {
        let chosen = layers.all("provider").filter_map(|expr| self.provider_choice(expr)).last();
        chosen.unwrap_or_else(|| {
            let local = type_name.split('_').next().unwrap_or(type_name).to_lowercase().into();
            ProviderChoice { name: ProviderName { local, alias: None }, key: None }
        })
    }

    pub fn provider_choice(&mut self, written: &Expr) -> Option<ProviderChoice> {
        let expr = self.unquote(written)?;
        let (local, alias, key) = match &traversal::traversers(&expr).unwrap_or_default()[..] {
            [Traverser::Name(local)] => (local.clone(), None, None),
            [Traverser::Name(local), Traverser::Name(alias)] => {
                (local.clone(), Some(alias.clone()), None)
            }
            [Traverser::Name(local), Traverser::Name(alias), Traverser::Key(key)]
                if self.flavor == Flavor::OpenTofu =>
            {
                (local.clone(), Some(alias.clone()), Some((*key).clone()))
            }
            _ => {
                let detail =
                    "Write a provider's local name, and perhaps a dot and an alias: aws.west.";
                self.error(&written.span, "Invalid provider configuration reference", detail);
                return None;
            }
        };
        self.ok_or_report(
            check_local_name(&local, self.flavor).map_err(|it| it.at(&written.span)),
        )?;
        Some(ProviderChoice { name: ProviderName { local, alias }, key })
    }
}

fn bare_requirement(source: ProviderSource, declared: bool) -> ProviderRequirement {
    ProviderRequirement {
        source,
        declared,
        versions: Vec::new(),
        configuration_aliases: Vec::new(),
    }
}
