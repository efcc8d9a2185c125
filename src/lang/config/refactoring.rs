//! `moved`, `removed` and `import` blocks.

use std::collections::HashMap;
use std::sync::Arc;

use super::reader::{BodySchema, Reader};
use super::traversal::{self, Address};
use super::{Import, ImportBy, Moved, Removed};
use crate::base::address::{
    InstanceKey, ModuleAddress, ModuleStep, ResourceAddress, ResourceMode, ResourcePath, Target,
};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::lang::syntax::{Block, Expr};

const REMOVED: BodySchema = BodySchema {
    arguments: &["from"],
    blocks: &[("lifecycle", 0), ("connection", 0), ("provisioner", 1)],
    only: &[],
    newer: &[],
};

const IMPORT: BodySchema = BodySchema {
    arguments: &["to", "id", "identity", "for_each", "provider"],
    blocks: &[],
    only: &[("identity", Flavor::Terraform)],
    newer: &[("identity", Flavor::OpenTofu)],
};

impl Reader {
    pub fn moved(&mut self, block: &Block) -> Option<Moved> {
        let content = self.content(&block.body, &BodySchema::of(&["from", "to"]));
        let [from, to] = ["from", "to"].map(|name| {
            let expr = self.required(block, &content, name)?;
            self.ok_or_report(target(expr))
        });
        let (from, to) = (from?, to?);
        let modes = [&from, &to].map(|end| end.resource().map(|it| it.mode));
        if modes[0].is_some() != modes[1].is_some() {
            let detail = "from and to must both be resources, or both be modules.";
            self.error(&block.header, "Invalid \"moved\" addresses", detail);
            return None;
        }
        Some(Moved { from, to, header: block.header.clone() })
    }

    pub fn removed(&mut self, block: &Block) -> Option<Removed> {
        let content = self.content(&block.body, &REMOVED);
        let destroy = self.single(&content, "lifecycle").and_then(|lifecycle| {
            let content = self.content(&lifecycle.body, &BodySchema::of(&["destroy"]));
            Some(self.flag(&content.attribute("destroy")?.expr)?.value)
        });
        if destroy.is_none() && self.flavor == Flavor::OpenTofu {
            let detail = "Without lifecycle { destroy = … }, OpenTofu forgets the objects and doesn't destroy them.";
            let warning = Diagnostic::warning("Missing lifecycle from the removed block", detail);
            self.diagnostics.push(warning.at(&block.header));
        }
        self.provisioning(&content, true);
        let from = self.required(block, &content, "from")?;
        let Address { module, resource, keys } = self.ok_or_report(Address::read(from))?;
        if let Some(index) = keys.iter().position(Option::is_some) {
            let what = if index < module.names().len() { "Module" } else { "Resource" };
            let detail = "A removed block covers all instances, so its address takes no keys.";
            self.error(&from.span, format!("{what} instance keys not allowed"), detail);
        }
        if resource.as_ref().is_some_and(|it| it.mode != ResourceMode::Managed) {
            let detail = "Only managed resources need a removed block; just delete this one.";
            self.error(&from.span, "Data source address not allowed", detail);
        }
        if resource.is_none()
            && let Some(provisioner) = content.blocks_of("provisioner").next()
        {
            let detail = "Only the removal of a resource can have provisioners.";
            self.error(&provisioner.header, "Invalid provisioner block", detail);
        }
        Some(Removed { module, resource, destroy, header: block.header.clone() })
    }

    pub fn import(&mut self, block: &Block, is_root: bool) -> Option<Import> {
        let content = self.content(&block.body, &IMPORT);
        let argument = |name| content.attribute(name).map(|it| it.expr.clone());
        let to = self.required(block, &content, "to")?;
        let Address { module, resource, keys } = self.ok_or_report(Address::read(to))?;
        let Some(resource) = resource.filter(|it| it.mode == ResourceMode::Managed) else {
            self.error(
                &to.span,
                "Invalid import address",
                "Only a managed resource can be imported.",
            );
            return None;
        };
        let by = match (argument("id"), argument("identity")) {
            (Some(id), None) => ImportBy::Id(id),
            (None, Some(identity)) => ImportBy::Identity(identity),
            _ => {
                self.error(
                    &block.header,
                    "Invalid import block",
                    "It needs id or identity, and not both.",
                );
                return None;
            }
        };
        let provider =
            argument("provider").and_then(|it| Some((self.provider_choice(&it)?, it.span)));
        if let Some((_, span)) = &provider
            && !module.is_root()
        {
            let detail =
                "A resource in a module gets its provider from the module block's providers.";
            self.error(span, "Invalid import provider argument", detail);
        }
        if !is_root && self.flavor == Flavor::OpenTofu {
            let detail = "Only the root module can have import blocks.";
            self.error(&block.header, "Invalid import configuration", detail);
        }
        Some(Import {
            resource: ResourcePath { module, resource },
            keys,
            to: to.span.clone(),
            by,
            for_each: argument("for_each"),
            provider_span: provider.as_ref().map(|(_, span)| span.clone()),
            provider: provider.map(|(choice, _)| choice),
            header: block.header.clone(),
        })
    }

    /// Reports imports with the same target. Targets with computed keys are skipped, and checked during the plan.
    pub fn check_repeated_imports(&mut self, imports: &[Arc<Import>]) {
        let mut seen = HashMap::new();
        for import in imports {
            let Some(keys) = fixed_keys(&import.keys) else { continue };
            if let Some(first) = seen.insert((&import.resource, keys), &import.to) {
                let summary = format!("Duplicate import configuration for \"{}\"", import.resource);
                self.duplicate(summary, first, &import.to);
            }
        }
    }
}

fn fixed_keys(keys: &[Option<Expr>]) -> Option<Vec<InstanceKey>> {
    keys.iter()
        .map(|key| key.as_ref().map_or(Some(InstanceKey::None), traversal::fixed_key))
        .collect()
}

fn target(expr: &Expr) -> Result<Target, Diagnostic> {
    let Address { module, resource, keys } = Address::read(expr)?;
    let mut keys = fixed_keys(&keys).ok_or_else(|| traversal::not_a_traversal(expr))?.into_iter();
    let steps = module.names().iter().zip(&mut keys);
    let module: ModuleAddress =
        steps.map(|(name, key)| ModuleStep { name: name.clone(), key }).collect();
    let Some(resource) = resource else { return Ok(Target::Module(module)) };
    let resource = ResourceAddress { module, resource };
    Ok(match keys.next() {
        None | Some(InstanceKey::None) => Target::Resource(resource),
        Some(key) => Target::Instance(resource.instance(key)),
    })
}
