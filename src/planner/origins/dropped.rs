//! What a variable is given and never holds: conversion to an object type drops, without a word, each attribute that the
//! type lacks.

use super::{Origins, Role, STEPS, Tracer, Want};
use crate::base::address::{ModuleAddress, Name};
use crate::base::value::{Path, Step, Type, Value};

pub struct Dropped {
    /// In the value as it was given. The last step is the attribute.
    pub path: Path,
    pub value: Value,
    /// The optional attributes beside it that are not given.
    pub left_out: Vec<Name>,
}

impl Tracer<'_> {
    /// Nothing inside a secret is listed, since its keys are secret too.
    pub fn dropped(&self, module: &ModuleAddress, name: &Name) -> Vec<Dropped> {
        let mut found = Vec::new();
        if let Some(variable) = self.config(module).and_then(|it| it.module.variables.get(name))
            && let Some(constraint) = &variable.constraint
            && has_object(&constraint.ty)
            && let Some(held) =
                self.scopes.value(module, super::Item::Variable(name.clone()).node_kind())
            && held.marks().is_empty()
            && let Some(given) = self.given_to(module, name).and_then(|it| self.given_value(&it))
        {
            gather(&given, &constraint.ty, &Path::default(), &mut found);
        }
        found
    }

    /// Where a dropped attribute comes from.
    pub fn of_dropped(
        &self,
        module: &ModuleAddress,
        name: &Name,
        dropped: &Dropped,
    ) -> Option<Origins> {
        self.steps_left.set(STEPS);
        let (given, want) = (self.given_to(module, name)?, Want::new(dropped.path.clone()));
        let root = self.given(want.name(format!("var.{name}"), None), None, &given, &want);
        Some(self.build(root, Role::Decisive))
    }
}

fn has_object(ty: &Type) -> bool {
    matches!(ty, Type::Object(_)) || ty.element().is_some_and(|it| has_object(it))
}

fn gather(value: &Value, ty: &Type, path: &Path, found: &mut Vec<Dropped>) {
    if !value.marks().is_empty() || !has_object(ty) {
        return;
    }
    for (step, child) in value.steps() {
        match (ty, step.name()) {
            (Type::Object(object), Some(name)) => match object.attributes.get(name) {
                Some(inner) => gather(child, inner, &path.join(step), found),
                None => {
                    let left_out = object.optional.iter().filter(|it| value.get(it).is_none());
                    let (path, left_out) = (path.join(step), left_out.cloned().collect());
                    found.push(Dropped { path, value: child.clone(), left_out });
                }
            },
            _ => {
                let step = step.name().map_or(step.clone(), |it| Step::Key(it.clone()));
                ty.element()
                    .into_iter()
                    .for_each(|it| gather(child, it, &path.join(step.clone()), found));
            }
        }
    }
}
