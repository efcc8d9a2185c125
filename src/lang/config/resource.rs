//! `resource`, `data` and `ephemeral` blocks.

use super::provisioner::Provisioning;
use super::reader::{BodySchema, Declaration, Layers, Reader};
use super::{Lifecycle, Repetition, ResourceBlock, merged};
use crate::base::address::{Name, Resource, ResourceMode};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::lang::syntax::{Body, Expected, Expr};

const MANAGED: BodySchema = BodySchema {
    arguments: &["count", "for_each", "provider", "depends_on"],
    blocks: &[("lifecycle", 0), ("locals", 0), ("_", 0), ("connection", 0), ("provisioner", 1)],
    only: &[],
    newer: &[],
};

const UNMANAGED: BodySchema =
    BodySchema { blocks: &[("lifecycle", 0), ("locals", 0), ("_", 0)], ..MANAGED };

impl Reader {
    pub fn resource(
        &mut self,
        resource: Resource,
        declaration: &Declaration,
        check: Option<Name>,
    ) -> ResourceBlock {
        let schema = if resource.mode == ResourceMode::Managed { &MANAGED } else { &UNMANAGED };
        let (layers, body) = self.partial_layers(declaration, schema);
        self.reserved(&layers, &declaration.base.kind, &["locals"]);
        if check.is_some() {
            self.refuse_in_check(&layers);
        }
        let (mut lifecycle, mut enabled) = (Lifecycle::default(), Vec::new());
        for (index, content) in layers.contents().enumerate() {
            let block = self.single(content, "lifecycle");
            let (own, switch) =
                block.map(|it| self.lifecycle(it, &resource, index > 0)).unwrap_or_default();
            enabled.push(switch);
            if index == 0 {
                lifecycle = own;
            } else {
                lifecycle.apply_override(own);
            }
        }
        if &*resource.type_name == "terraform_data" && self.flavor == Flavor::Terraform {
            self.refuse_store(&body);
        }
        let Provisioning { connection, provisioners } = self.merged_provisioning(&layers);
        let mut block = ResourceBlock {
            provider: self.provider_for(&layers, &resource.type_name),
            repetition: self.repetition(&layers, &enabled),
            depends_on: self.depends_on(&layers),
            provisioners,
            connection,
            header: declaration.base.header.clone(),
            spans: declaration.spans(),
            settings: Vec::new(),
            resource,
            lifecycle,
            body,
            check,
        };
        block.settings = merged::settings(declaration, &block);
        block
    }

    fn refuse_store(&mut self, body: &Body) {
        let (content, _) =
            body.partial_content(|name| (name == "store").then_some(Expected::Block { labels: 0 }));
        for block in &content.blocks {
            let error = Diagnostic::error("Unsupported block type", "").at(&block.header);
            self.diagnostics
                .push(error.newer_feature(self.flavor, "The store block of terraform_data"));
        }
    }

    fn refuse_in_check(&mut self, layers: &Layers<'_>) {
        for name in ["count", "for_each"] {
            if let Some(attribute) = layers.base.attribute(name) {
                let detail = format!("A data source in a check block can't have {name}.");
                self.error(&attribute.span, format!("Invalid {name:?} attribute"), detail);
            }
        }
        for block in layers.base.blocks_of("lifecycle") {
            let detail = "A data source in a check block can't have a lifecycle block.";
            self.error(&block.header, "Invalid lifecycle block", detail);
        }
    }

    /// Reads `count`, `for_each` or `enabled`. The `enabled` slice holds each layer's `lifecycle.enabled`. If one layer
    /// sets `count` and another `for_each`, Terraform reports no error (see `src/lang/config/tests/verdicts.txt`), and
    /// `count` wins.
    pub fn repetition(&mut self, layers: &Layers<'_>, enabled: &[Option<Expr>]) -> Repetition {
        for (index, content) in layers.contents().enumerate() {
            let argument = |name| Some((name, &content.attribute(name)?.span));
            let switch =
                enabled.get(index).and_then(Option::as_ref).map(|it| ("enabled", &it.span));
            let mut given = [argument("count"), argument("for_each"), switch].into_iter().flatten();
            if let (Some((first, _)), Some((second, span))) = (given.next(), given.next()) {
                let summary = format!("Invalid combination of {first:?} and {second:?}");
                self.error(span, summary, "A block can have only one of the two.");
            }
        }
        (layers.last("count").cloned().map(Repetition::Count))
            .or_else(|| layers.last("for_each").cloned().map(Repetition::ForEach))
            .or_else(|| enabled.iter().flatten().last().cloned().map(Repetition::Enabled))
            .unwrap_or(Repetition::Single)
    }
}
