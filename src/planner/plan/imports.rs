//! Evaluates the `import` blocks that lead to one resource block.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::expansion::Each;
use super::scope::ModuleScope;
use super::walk::Walk;
use crate::base::address::{InstanceAddress, InstanceKey, ModuleAddress, ModuleStep, ResourcePath};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::Flavor;
use crate::base::schema::Schema;
use crate::base::source::Spanned;
use crate::base::value::{Kind, Step, Type, Value, convert};
use crate::lang::config::{Config, Import, ImportBy};
use crate::lang::eval::evaluate;
use crate::lang::syntax::Expr;
use crate::provider::ImportKey;

/// Each key has the place of its block's `to`.
pub type Imports = BTreeMap<InstanceAddress, Spanned<ImportKey>>;

pub fn by_resource(root: &Config) -> HashMap<ResourcePath, Vec<Arc<Import>>> {
    let mut blocks = HashMap::<_, Vec<_>>::new();
    for import in &root.module.imports {
        blocks.entry(import.resource.clone()).or_default().push(import.clone());
    }
    blocks
}

pub fn of(walk: &Walk, path: &ResourcePath, schema: &Schema) -> Result<Imports, Diagnostic> {
    let (root, module) = (&walk.context.inputs.config, ModuleAddress::root());
    let mut imports = Imports::new();
    for import in walk.context.imports.get(path).into_iter().flatten() {
        let scope = ModuleScope::new(walk, root, &module);
        for each in &repetitions(import, &scope)? {
            let scope = ModuleScope { each, ..scope };
            let address = target(import, &scope)?;
            let key = Spanned { value: key(import, schema, &scope)?, span: import.to.clone() };
            // Of two imports to one address, Terraform takes the last (case `err-import-twice`).
            if let Some(other) = imports.insert(address.clone(), key)
                && walk.context.inputs.host.flavor == Flavor::OpenTofu
            {
                let detail = format!("The block at {} already imports to {address}.", other.span);
                let summary = format!("Duplicate import configuration for \"{address}\"");
                return Err(Diagnostic::error(summary, detail).at(&import.to));
            }
        }
    }
    Ok(imports)
}

/// For the validation walk: reports the errors that the import blocks have whatever their unknowns turn out to be.
pub fn validate(walk: &Walk, path: &ResourcePath, schema: &Schema) -> Result<(), Diagnostic> {
    let module = ModuleAddress::root();
    let scope = ModuleScope::new(walk, &walk.context.inputs.config, &module);
    let any = Each::Entry { key: Value::dynamic(), value: Value::dynamic() };
    for import in walk.context.imports.get(path).into_iter().flatten() {
        let scope = match &import.for_each {
            Some(expr) => evaluate(expr, &scope).map(|_| ModuleScope { each: &any, ..scope })?,
            None => scope,
        };
        let (ImportBy::Id(by) | ImportBy::Identity(by)) = &import.by;
        if evaluate(by, &scope)?.is_wholly_known() {
            key(import, schema, &scope)?;
        }
    }
    Ok(())
}

pub fn without_block(root: &Arc<Config>) -> Diagnostics {
    let lacking = root.module.imports.iter().filter(|it| root.resource(&it.resource).is_none());
    lacking.map(|it| it.lacks_block().at(&it.to)).collect()
}

/// A value that must be settled before anything is planned, and is shown in the plan.
fn plain(expr: &Expr, scope: &ModuleScope<'_>, summary: &str) -> Result<Value, Diagnostic> {
    let value = evaluate(expr, scope)?;
    let detail = if value.is_null() {
        "Its value is null."
    } else if !value.is_wholly_known() {
        "Its value depends on something that is known only after apply."
    } else if value.marks().ephemeral {
        "Its value is ephemeral."
    } else {
        return Ok(value);
    };
    Err(Diagnostic::error(summary, detail).at(&expr.span))
}

/// Unlike a resource's, this `for_each` takes lists too.
fn repetitions(import: &Import, scope: &ModuleScope<'_>) -> Result<Vec<Each>, Diagnostic> {
    let Some(expr) = &import.for_each else { return Ok(vec![Each::None]) };
    let summary = "Invalid for_each argument";
    let value = plain(expr, scope, summary)?;
    if value.marks().sensitive || value.items().is_none() && value.fields().is_none() {
        let detail = "It must be a collection that is not sensitive.";
        return Err(Diagnostic::error(summary, detail).at(&expr.span));
    }
    let each = |(step, item): (Step, &Value)| {
        let key = match step {
            Step::Index(_) if matches!(value.kind(), Kind::Set(..)) => item.clone(),
            Step::Index(index) => index.into(),
            Step::Attribute(name) | Step::Key(name) => Value::string(name),
        };
        Each::Entry { key, value: item.clone() }
    };
    Ok(value.steps().map(each).collect())
}

fn target(import: &Import, scope: &ModuleScope<'_>) -> Result<InstanceAddress, Diagnostic> {
    let key = |expr: &Option<Expr>| {
        let Some(expr) = expr else { return Ok(InstanceKey::None) };
        let summary = "Invalid import address";
        let value = plain(expr, scope, summary)?;
        let key = match value.kind() {
            Kind::String(key) => Some(InstanceKey::Key(key.clone())),
            Kind::Number(index) => index.to_usize().map(InstanceKey::Index),
            _ => None,
        };
        match key {
            Some(key) if !value.marks().restricts() => Ok(key),
            _ => {
                let detail = "A key must be a string or whole number that is not sensitive.";
                Err(Diagnostic::error(summary, detail).at(&expr.span))
            }
        }
    };
    let mut keys = import.keys.iter().map(key).collect::<Result<Vec<_>, _>>()?;
    let key = keys.pop().unwrap_or(InstanceKey::None);
    let steps = import.resource.module.names().iter().cloned().zip(keys);
    let module = steps.map(|(name, key)| ModuleStep { name, key }).collect();
    Ok(InstanceAddress { module, resource: import.resource.resource.clone(), key })
}

fn key(import: &Import, schema: &Schema, scope: &ModuleScope<'_>) -> Result<ImportKey, Diagnostic> {
    match &import.by {
        ImportBy::Id(expr) => {
            let summary = "Invalid import id argument";
            let value = convert(&plain(expr, scope, summary)?, &Type::String).ok();
            let id = value.as_ref().filter(|it| !it.marks().restricts()).and_then(Value::as_str);
            id.filter(|id| !id.is_empty()).map(|id| ImportKey::Id(id.into())).ok_or_else(|| {
                let detail = "It must be a string that is neither empty nor sensitive.";
                Diagnostic::error(summary, detail).at(&expr.span)
            })
        }
        ImportBy::Identity(expr) => {
            let summary = "Invalid import identity argument";
            let value = plain(expr, scope, summary)?;
            identity(&value.deeply_unmarked(), schema)
                .map(ImportKey::Identity)
                .map_err(|detail| Diagnostic::error(summary, detail).at(&expr.span))
        }
    }
}

fn identity(given: &Value, schema: &Schema) -> Result<Value, String> {
    let block =
        &schema.identity.as_ref().ok_or("This resource type has no identity; use id.")?.block;
    let fields = given.fields().ok_or("It must be an object.")?;
    if let Some(name) = fields.keys().find(|name| !block.attributes.contains(name)) {
        return Err(format!("The identity has no attribute {name}."));
    }
    let attributes = block.attributes.iter().map(|(name, attribute)| match fields.get(name) {
        None if attribute.required => Err(format!("It must give {name}.")),
        None => Ok((name.clone(), Value::null(attribute.ty.clone()))),
        Some(value) => (convert(value, &attribute.ty).map(|value| (name.clone(), value)))
            .map_err(|error| format!("Its {name} is unsuitable: {error}.")),
    });
    Ok(Value::object(attributes.collect::<Result<Vec<_>, _>>()?))
}
