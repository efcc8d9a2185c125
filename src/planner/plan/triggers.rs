//! `replace_triggered_by`: whether another resource's planned change replaces an instance.

use super::Cause;
use super::scope::ModuleScope;
use crate::base::address::{InstanceAddress, InstanceKey, Resource, ResourceMode};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::value::{Kind, Step, Type, Value};
use crate::lang::eval::evaluate;
use crate::lang::syntax::{Expr, ExprKind};
use crate::planner::graph::{NodeKind, check_path};

/// Whether this entry fires. A resource or an instance does if it is updated or replaced, and a path inside an instance
/// if its value changes as well. It is an error to name a resource or an instance that the plan doesn't have.
pub fn fired(entry: &Expr, scope: &ModuleScope<'_>) -> Result<Option<Cause>, Diagnostic> {
    let invalid = |detail: String| {
        Diagnostic::error("Invalid replace_triggered_by expression", detail).at(&entry.span)
    };
    let steps = steps_of(entry, scope)?;
    let [Step::Attribute(type_name), Step::Attribute(name), rest @ ..] = &steps[..] else {
        return Err(invalid("Only a managed resource can trigger a replacement.".into()));
    };
    let resource =
        Resource { mode: ResourceMode::Managed, type_name: type_name.clone(), name: name.clone() };
    let (key, path) = match rest {
        [] => (None, rest),
        [Step::Index(index), path @ ..] => (Some(InstanceKey::Index(*index)), path),
        [Step::Key(key), path @ ..] => (Some(InstanceKey::Key(key.clone())), path),
        [Step::Attribute(_), ..] => (Some(InstanceKey::None), rest),
    };
    let context = &scope.walk.context;
    let node = context.graph.find(&scope.config.path, NodeKind::Resource(resource.clone()));
    if !scope.config.module.resources.contains_key(&resource) {
        let detail = format!("This module declares no {resource}.");
        return Err(Diagnostic::error("Reference to undeclared resource", detail).at(&entry.span));
    }
    let changes = node.and_then(|id| scope.walk.output(id)?.changes.get(scope.module));
    let changes = changes.filter(|it| match &key {
        Some(key) => it.planned.binary_search(key).is_ok(),
        None => !it.planned.is_empty(),
    });
    let changes = changes.ok_or_else(|| {
        let named = format!("{resource}{}", key.as_ref().unwrap_or(&InstanceKey::None));
        let module = if scope.module.is_root() {
            "the root module".into()
        } else {
            scope.module.to_string()
        };
        let detail =
            format!("replace_triggered_by names {named}, which has no instance in this plan.");
        Diagnostic::error(format!("no change found for {named} in {module}"), detail)
            .at(&entry.span)
    })?;
    let updated = match &key {
        Some(key) => changes.updated.get_key_value(key),
        None => changes.updated.first_key_value(),
    };
    let Some((key, (before, after))) = updated else { return Ok(None) };
    let flavor = context.inputs.host.flavor;
    // Terraform checks the path only now that the instance has a change (case `err-trigger-bad-paths`), and OpenTofu
    // never does (case `tofu-trigger-bad-paths`).
    if flavor == Flavor::Terraform
        && let Some(schema) = node.and_then(|id| context.graph.node_config(id).schema.as_ref())
    {
        check_path(&schema.block, path).map_err(|error| error.at(&entry.span))?;
    }
    let part = |object: &Option<Value>| {
        path.iter().try_fold(object.clone()?, |value, step| follow(&value, step, flavor))
    };
    // A part whose marks alone differ has changed too (case `life-trigger-sensitive-replaced`).
    if !path.is_empty() && part(before) == part(after) {
        return Ok(None);
    }
    let by = InstanceAddress { module: scope.module.clone(), resource, key: key.clone() };
    Ok(Some(Cause::Trigger { entry: entry.span.clone(), by }))
}

/// Unlike in an expression, a step must suit the value exactly: a dot for an object, a string for a map, and a number
/// for a list. Any other finds nothing, before and after, and so never fires (case `life-trigger-paths`). Only in
/// Terraform does a key find a set's member (case `tofu-trigger-paths`).
fn follow(value: &Value, step: &Step, flavor: Flavor) -> Option<Value> {
    if value.is_null() {
        return None;
    }
    let ty = value.ty();
    let member_type: &Type = match (&ty, step) {
        (Type::Object(object), Step::Attribute(name)) => object.attributes.get(name)?,
        (Type::Map(element), Step::Key(_)) | (Type::List(element), Step::Index(_)) => element,
        (Type::Tuple(elements), Step::Index(index)) => elements.get(*index)?,
        (Type::Set(element), Step::Key(_) | Step::Index(_)) if flavor == Flavor::Terraform => {
            element
        }
        _ => return None,
    };
    let member = match (value.kind(), step) {
        (Kind::Unknown(..), _) => Value::unknown(member_type.clone()),
        (Kind::Set(..), _) => {
            let key = match step {
                Step::Index(index) => Value::from(*index),
                Step::Attribute(name) | Step::Key(name) => Value::string(name),
            };
            let mut members = value.children();
            members
                .find(|it| **it == key)
                .or_else(|| value.children().find(|it| !it.is_known()))?
                .clone()
        }
        _ => value.child(step)?.clone(),
    };
    Some(member.marked(value.marks()))
}

fn steps_of(expr: &Expr, scope: &ModuleScope<'_>) -> Result<Vec<Step>, Diagnostic> {
    let (source, step) = match &expr.kind {
        ExprKind::Wrapped(inner) => return steps_of(inner, scope),
        ExprKind::Variable(name) if &**name != "resource" => {
            return Ok(vec![Step::Attribute(name.clone())]);
        }
        ExprKind::Attribute(source, name) => (source, Some(Step::Attribute(name.clone()))),
        ExprKind::Index(source, key) => match evaluate(key, scope)?.kind() {
            Kind::String(key) => (source, Some(Step::Key(key.clone()))),
            Kind::Number(index) => (source, index.to_usize().map(Step::Index)),
            _ => (source, None),
        },
        _ => return Ok(Vec::new()),
    };
    let step = step.ok_or_else(|| {
        let detail = "A key must be a known string or whole number.";
        Diagnostic::error("Invalid replace_triggered_by expression", detail).at(&expr.span)
    })?;
    let mut steps = steps_of(source, scope)?;
    steps.push(step);
    Ok(steps)
}
