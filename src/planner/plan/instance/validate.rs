//! Evaluates a resource's body and has the provider validate it: once for the block, then for each instance.

use super::{Declared, InstanceContext, ResourceContext, placed};
use crate::base::address::ResourceMode;
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::schema::Schema;
use crate::base::value::{Path, Value};
use crate::lang::config::{IgnoreChanges, ResourceBlock};
use crate::lang::eval::{Referent, decode};
use crate::planner::graph::check_path;
use crate::planner::plan::conditions::{CheckResults, Failure, Stopped};
use crate::planner::plan::expansion::Expansion;
use crate::planner::plan::imports;
use crate::planner::plan::node_context::NodeContext;
use crate::planner::plan::scope::ModuleScope;
use crate::provider::{Operation, Request};

/// Looks at the block with nothing expanded, so that a mistake shows even where `count` is zero.
pub async fn validate(node: &mut NodeContext<'_>, resource: &ResourceContext<'_>) {
    let (Some(block), Some(config)) = (resource.block, &resource.node_config.config) else {
        return;
    };
    for module in node.modules() {
        if !node.enter(&module) {
            continue;
        }
        let (Some(schema), Some(binding)) =
            (&resource.node_config.schema, &resource.node_config.provider)
        else {
            return;
        };
        let mut diagnostics = ignored_names(block, schema);
        let path = node.key.resource();
        diagnostics.extend(path.and_then(|it| imports::validate(resource.walk, &it, schema).err()));
        match evaluate_any(block, schema, &ModuleScope::new(resource.walk, config, &module)) {
            Ok(config) => {
                let (context, name) = (&resource.walk.context, block.resource.type_name.clone());
                context.secrets.send(None, &config, &schema.block);
                let request = Request { name, operation: validation(block.resource.mode, &config) };
                let result = context
                    .call(
                        &context.services.providers.unconfigured(&binding.address.source),
                        None,
                        request,
                    )
                    .await;
                diagnostics.extend(result.response.diagnostics.iter().cloned());
            }
            Err(errors) => diagnostics.extend(errors),
        }
        let diagnostics: Diagnostics = diagnostics
            .into_iter()
            .map(|it| placed(it, &block.body, schema, &block.header))
            .collect();
        if has_errors(&diagnostics) {
            node.fail(&module, diagnostics);
        } else {
            node.report(&module, diagnostics);
        }
    }
}

/// Evaluates the block for one instance that stands for all: `count.index` and `each` are unknown.
fn evaluate_any(
    block: &ResourceBlock,
    schema: &Schema,
    scope: &ModuleScope<'_>,
) -> Result<Value, Diagnostics> {
    let expansion = Expansion::any(&block.repetition, scope)?;
    let scope =
        expansion.instances.first().map_or(*scope, |(_, each)| ModuleScope { each, ..*scope });
    let config = evaluate_body(block, schema, &scope)?;
    let object = Value::unknown(schema.block.ty().clone());
    let with_self = ModuleScope { self_value: Some((&Referent::SelfObject, &object)), ..scope };
    for provisioner in &block.provisioners {
        provisioner.validate(block.connection.as_ref(), &with_self)?;
    }
    let (lifecycle, mut errors) = (&block.lifecycle, Vec::new());
    let failure = Failure { summary: "", severity: None, place: None };
    let before =
        CheckResults::default().check(&lifecycle.preconditions, failure, &scope, &mut errors);
    let after =
        CheckResults::default().check(&lifecycle.postconditions, failure, &with_self, &mut errors);
    before.and(after).map(|()| config).map_err(|Stopped| errors)
}

fn evaluate_body(
    block: &ResourceBlock,
    schema: &Schema,
    scope: &ModuleScope<'_>,
) -> Result<Value, Diagnostics> {
    let config = decode(&block.body, &schema.block, scope)?.without_private();
    if block.resource.mode == ResourceMode::Ephemeral || !config.deep_marks().ephemeral {
        return Ok(config);
    }
    let stored = schema.block.without_write_only(&config).path_marks();
    let refuse = |path: Path| {
        let detail = format!("{path} is kept in the state, so it can't take an ephemeral value.");
        let mut error = Diagnostic::error("Invalid use of ephemeral value", detail);
        error.path = Some(path);
        error.hint("Use a write-only argument, if the resource has one.")
    };
    let errors: Diagnostics =
        stored.into_iter().filter(|(_, it)| it.ephemeral).map(|(path, _)| refuse(path)).collect();
    if errors.is_empty() { Ok(config) } else { Err(errors) }
}

/// Ephemeral marks stay, since they tell the provider layer what it must not remember.
fn validation(mode: ResourceMode, config: &Value) -> Operation {
    let config =
        if config.deep_marks().ephemeral { config.clone() } else { config.deeply_unmarked() };
    Operation::Validate { mode, config }
}

fn ignored_names(block: &ResourceBlock, schema: &Schema) -> Diagnostics {
    let IgnoreChanges::Paths(paths) = &block.lifecycle.ignore_changes else { return Vec::new() };
    let errors = paths.iter().filter_map(|path| {
        if let Err(error) = check_path(&schema.block, &path.value.0) {
            return Some(error.at(&path.span));
        }
        let attribute = schema.block.attributes.get(path.value.0.first()?.name()?)?;
        let detail = format!("Only the provider sets {}, so ignoring it does nothing.", path.value);
        let warning =
            Diagnostic::warning("Redundant ignore_changes element", detail).at(&path.span);
        (!attribute.optional && !attribute.required).then_some(warning)
    });
    errors.collect()
}

impl InstanceContext<'_> {
    pub(super) fn evaluated(
        &mut self,
        Declared { block, scope }: Declared<'_>,
    ) -> Result<Value, Stopped> {
        let config = evaluate_body(block, self.client.schema, &scope).map_err(|errors| {
            self.client.diagnostics.extend(errors);
            Stopped
        })?;
        self.client.context.secrets.send(
            Some(&self.object.address),
            &config,
            &self.client.schema.block,
        );
        self.instance.config = Some(self.client.schema.block.without_write_only(&config));
        Ok(config)
    }

    pub(super) async fn request_validation(&mut self, config: &Value) -> Result<(), Stopped> {
        self.client
            .call(validation(self.object.address.instance.resource.mode, config))
            .await
            .map(drop)
    }

    pub(super) async fn configuration(&mut self, declared: Declared<'_>) -> Result<Value, Stopped> {
        let config = self.evaluated(declared)?;
        self.request_validation(&config).await?;
        Ok(config)
    }
}
