//! Collects a plan's secrets from its values, variables and configuration.

use std::collections::{BTreeSet, HashMap};

use super::secrets::{Builder, Secrets, sounds_secret};
use crate::base::equivalence::embedded;
use crate::base::schema::{Block, NestedBlock, Nesting};
use crate::base::value::{Kind, Name, Step, Value};
use crate::lang::config::Module;
use crate::lang::syntax::{Body, Expr, ExprKind};
use crate::planner::plan::{Event, Inputs, Plan};

pub fn secrets<'a>(plans: impl IntoIterator<Item = &'a Plan>) -> Secrets {
    let mut found = Gatherer(Builder::default());
    for plan in plans {
        found.plan(plan);
    }
    found.0.build()
}

struct Gatherer(Builder);

/// What the schema says a value is.
#[derive(Clone, Copy)]
enum Shape<'a> {
    Free,
    Object(&'a Block),
    Collection(&'a Block),
}

impl<'a> Shape<'a> {
    fn of(nested: &'a NestedBlock) -> Self {
        match nested.nesting {
            Nesting::Single | Nesting::Group => Self::Object(&nested.block),
            Nesting::List | Nesting::Set | Nesting::Map => Self::Collection(&nested.block),
        }
    }
}

impl Gatherer {
    fn plan(&mut self, plan: &Plan) {
        for it in &plan.instances {
            let versions = [&it.previous, &it.prior, &it.planned, &it.config];
            let shape = it.schema.as_ref().map_or(Shape::Free, |it| Shape::Object(&it.block));
            self.versions(&versions.into_iter().flatten().collect::<Vec<_>>(), shape);
        }
        for output in &plan.outputs {
            self.versions(&[&output.before, &output.after], Shape::Free);
        }
        for value in plan.variables.values() {
            self.versions(&[value], Shape::Free);
        }
        for step in &plan.trace.steps {
            if let Event::Value(value) = &step.event {
                self.versions(&[value], Shape::Free);
            }
        }
        match &plan.inputs {
            Some(inputs) => self.inputs(inputs, plan),
            None => self.0.lacks_config = true,
        }
    }

    /// The versions of one value: what is marked in any of them is secret in all.
    fn versions(&mut self, versions: &[&Value], shape: Shape<'_>) {
        if matches!(shape, Shape::Free) && versions.iter().all(|it| it.deep_marks().is_empty()) {
            return;
        }
        // One sensitive attribute marks a whole set of blocks, but their other text is no secret elsewhere.
        let by_schema = |value: &Value| match (value.kind(), shape) {
            (Kind::Set(..), Shape::Collection(block)) => block.any_attribute(|it| it.sensitive),
            _ => false,
        };
        if versions.iter().any(|it| !it.marks().is_empty() && !by_schema(it)) {
            for value in versions {
                self.all_of(value);
            }
            return;
        }
        // If one version is a primitive and another a structure with a secret inside, the primitive may be that secret.
        for it in versions.iter().filter(|it| it.children().next().is_none()) {
            self.all_of(it);
        }

        let longest = versions.iter().filter_map(|it| it.items()).map(<[_]>::len).max();
        let names: BTreeSet<&Name> =
            versions.iter().filter_map(|it| it.fields()).flat_map(|it| it.keys()).collect();
        let steps = names.into_iter().cloned().map(Step::Key);
        let mut children = Vec::new();
        for step in steps.chain((0..longest.unwrap_or(0)).map(Step::Index)) {
            children.clear();
            children.extend(versions.iter().filter_map(|it| it.child(&step)));
            match (shape, step.name()) {
                (Shape::Object(block), Some(name))
                    if block.attributes.get(name).is_some_and(|it| it.sensitive) =>
                {
                    for child in children.iter() {
                        self.all_of(child);
                    }
                }
                (Shape::Object(block), Some(name)) => {
                    self.versions(&children, block.nested(name).map_or(Shape::Free, Shape::of));
                }
                (Shape::Collection(block), _) => self.versions(&children, Shape::Object(block)),
                _ => self.versions(&children, Shape::Free),
            }
        }
    }

    fn all_of(&mut self, value: &Value) {
        match value.kind() {
            Kind::String(text) => {
                if self.0.add(text)
                    && let Some(document) = embedded::json(text)
                {
                    self.all_of(&document);
                }
            }
            Kind::Number(number) => self.0.add_number(&number.to_string()),
            _ => {
                for child in value.children() {
                    self.all_of(child);
                }
            }
        }
    }

    /// Collects secrets that are in no planned value: a variable that failed validation, a write-only argument, a
    /// provider's credentials.
    fn inputs(&mut self, inputs: &Inputs, plan: &Plan) {
        for value in inputs.state.outputs.values() {
            self.versions(&[value], Shape::Free);
        }
        for (name, given) in &inputs.variables {
            if is_secret_variable(&inputs.config.module, name) {
                self.all_of(&given.value);
                if let Some(span) = &given.span {
                    self.0.add_place(span);
                }
            }
        }
        let schemas = plan.instances.iter().filter_map(|it| {
            let resource = &it.address.instance.resource;
            Some(((resource.mode, &resource.type_name), &it.schema.as_ref()?.block))
        });
        let schemas: HashMap<_, _> = schemas.collect();
        for config in inputs.config.all() {
            let module = &config.module;
            let secret =
                module.variables.values().filter(|it| is_secret_variable(module, &it.name));
            for default in secret.filter_map(|it| it.default.as_ref()) {
                self.all_of(default);
            }
            for output in module.outputs.values().filter(|it| it.sensitive) {
                self.literals(&output.value);
            }
            for (resource, block) in &module.resources {
                self.body(&block.body, schemas.get(&(resource.mode, &resource.type_name)).copied());
                for body in block.provisioning_bodies() {
                    self.body(body, None);
                }
            }
            for block in module.provider_blocks.values() {
                self.body(&block.body, None);
            }
            if let Some(backend) = &module.backend {
                self.body(&backend.body, None);
            }
            for (name, child) in &config.children {
                let arguments =
                    module.calls.get(name).into_iter().flat_map(|it| it.arguments.values());
                for argument in arguments.filter(|it| is_secret_variable(&child.module, &it.name)) {
                    self.literals(&argument.expr);
                }
            }
        }
    }

    fn body(&mut self, body: &Body, schema: Option<&Block>) {
        let content = body.loose_content();
        for attribute in content.attributes {
            let described = schema.and_then(|block| block.attributes.get(&attribute.name));
            if described
                .map_or_else(|| sounds_secret(&attribute.name), |it| it.sensitive || it.write_only)
            {
                self.literals(&attribute.expr);
            }
        }
        for block in &content.blocks {
            let name = if &*block.kind == "dynamic" { block.labels.first() } else { None };
            let nested = schema.and_then(|it| it.nested(name.map_or(&block.kind, |it| &it.value)));
            let inside = match nested {
                Some(nested) => Some(&nested.block),
                None if &*block.kind == "content" => schema,
                None => None,
            };
            self.body(&block.body, inside);
        }
    }

    fn literals(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Literal(value) if !value.is_null() => {
                self.all_of(value);
                self.0.add_place(&expr.span);
            }
            ExprKind::Wrapped(inner) => self.literals(inner),
            ExprKind::Tuple(items) => {
                for item in items.iter() {
                    self.literals(item);
                }
            }
            ExprKind::Object(members) => {
                for (_, value) in members.iter() {
                    self.literals(value);
                }
            }
            ExprKind::Call(call)
                if matches!(&*call.name, "sensitive" | "jsonencode" | "base64encode") =>
            {
                for argument in &call.arguments {
                    self.literals(argument);
                }
            }
            _ => {}
        }
    }
}

fn is_secret_variable(module: &Module, name: &str) -> bool {
    module.variables.get(name).is_some_and(|it| it.sensitive || it.ephemeral)
}
