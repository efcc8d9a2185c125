//! An expression as the JSON plan gives it: its value if that needs no variable or function, and its references.

use serde_json::{Value as Json, json};

use crate::base::host::Flavor;
use crate::base::schema::{self, NestedBlock, Nesting};
use crate::base::value::json::encode_plain;
use crate::base::value::{Path, Step, Value};
use crate::lang::eval::{self, Constants, Layout, Reference, Referent, Uses};
use crate::lang::syntax::{Block, Body, Expr};
use crate::report::json::stream::sparse;

/// A body's arguments and nested blocks. `dynamic` blocks are left out, as in Terraform's. Without a schema, as for a
/// provisioner, only the arguments are given.
pub fn body(body: &Body, schema: Option<&schema::Block>, flavor: Flavor) -> Json {
    let content = schema.map_or_else(|| body.loose_content(), |it| Layout(it).content(body));
    let arguments = content.attributes.iter().map(|it| (&*it.name, expression(&it.expr, flavor)));
    let mut entries: Json = arguments.collect();
    let Some(schema) = schema else { return entries };
    for block in &content.blocks {
        let kind = &*block.kind;
        let Some(nested) = Layout(schema).nested(kind) else { continue };
        let slot = &mut entries[kind];
        if schema.attributes.contains(kind) {
            if slot.is_null() {
                *slot = argument_as_blocks(content.blocks_of(kind).collect(), &nested, flavor);
            }
            continue;
        }
        let inner = self::body(&block.body, Some(&nested.block), flavor);
        match (nested.nesting, block.labels.first(), slot) {
            (Nesting::Single | Nesting::Group, _, slot) => *slot = inner,
            (_, Some(label), slot @ (Json::Null | Json::Object(_))) => slot[&*label.value] = inner,
            (_, _, Json::Array(earlier)) => earlier.push(inner),
            (_, _, slot) => *slot = Json::Array(vec![inner]),
        }
    }
    entries
}

/// In JSON syntax every string counts as a constant, whatever it interpolates.
pub fn expression(expr: &Expr, flavor: Flavor) -> Json {
    let mut uses = Uses::new(flavor);
    uses.add_expr(expr);
    entry(expr.literally().and_then(|it| eval::constant(&it)).ok(), &uses, flavor)
}

/// An argument that is written as blocks is one expression, as if it were a list of objects.
fn argument_as_blocks(blocks: Vec<&Block>, nested: &NestedBlock, flavor: Flavor) -> Json {
    let mut uses = Uses::new(flavor);
    for block in &blocks {
        uses.add_body(&block.body, Some(&nested.block));
    }
    let objects = blocks.iter().map(|it| eval::decode(&it.body, &nested.block, &Constants).ok());
    let constant = objects.collect::<Option<Vec<_>>>().map(|objects| match nested.nesting {
        Nesting::Set => Value::set(nested.block.ty().clone(), objects),
        _ => Value::tuple(objects),
    });
    entry(constant, &uses, flavor)
}

fn entry(constant: Option<Value>, uses: &Uses, flavor: Flavor) -> Json {
    let mut references: Vec<String> = uses.references.iter().flat_map(spellings).collect();
    // OpenTofu lists the providers' functions too (case `tofu-provider-functions`).
    if flavor == Flavor::OpenTofu {
        references.extend(uses.provider_functions.iter().map(ToString::to_string));
    }
    let mut entry = sparse(json!({ "references": references }));
    if let Some(constant) = constant.filter(Value::is_wholly_known) {
        entry["constant_value"] = encode_plain(&constant);
    }
    entry
}

/// The reference, then each shorter one that it implies.
fn spellings(reference: &Reference) -> impl Iterator<Item = String> {
    let steps = &reference.rest.0;
    // From an output of a module instance, Terraform goes on to the instance but not to the call.
    let is_instance_output = matches!(reference.referent, Referent::ModuleCall(_))
        && matches!(steps[..], [Step::Index(_) | Step::Key(_), _, ..]);
    let lengths = usize::from(is_instance_output)..=steps.len();
    lengths.rev().map(move |length| spelling(reference, &steps[..length]))
}

pub fn spelling(reference: &Reference, steps: &[Step]) -> String {
    let mut text = reference.referent.to_string();
    if matches!(reference.referent, Referent::Workspace | Referent::Applying)
        && reference.span.text().starts_with("tofu")
    {
        text = text.replacen("terraform", "tofu", 1);
    }
    let has_instances =
        matches!(reference.referent, Referent::Resource(_) | Referent::ModuleCall(_));
    for (index, step) in steps.iter().enumerate() {
        text.push_str(&match step {
            Step::Attribute(name) => format!(".{name}"),
            // Only an instance key is quoted as HCL, with `${` escaped.
            Step::Key(key) if index > 0 || !has_instances => format!("[{}]", Json::from(&**key)),
            _ => Path(vec![step.clone()]).to_string(),
        });
    }
    text
}
