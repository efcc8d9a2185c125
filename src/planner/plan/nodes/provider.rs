//! A provider configuration: evaluated, validated and sent to the provider.

use std::time::Duration;

use crate::base::address::{InstanceKey, ModuleAddress, ModuleStep, ProviderAddress};
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::schema::Schema;
use crate::base::value::Value;
use crate::lang::config::{ProviderBlock, Repetition};
use crate::lang::eval::decode;
use crate::planner::graph::Binding;
use crate::planner::plan::Event;
use crate::planner::plan::expansion::Expansion;
use crate::planner::plan::instance::placed;
use crate::planner::plan::node_context::NodeContext;
use crate::planner::plan::scope::ModuleScope;
use crate::planner::plan::walk::Walk;
use crate::provider::{Handle, Operation, Request};

/// How long a plan that has failed validation waits for a provider to be configured.
const WAIT_AFTER_ERRORS: Duration = Duration::from_secs(3);

pub async fn provider(node: &mut NodeContext<'_>, address: &ProviderAddress) {
    // A module with a provider block can't have `count` or `for_each`, so its one instance has no keys.
    let step = |name: &_| ModuleStep { name: Clone::clone(name), key: InstanceKey::None };
    let module: ModuleAddress = address.module.names().iter().map(step).collect();
    if !node.enter(&module) {
        return;
    }
    // Why it has no schema was reported when it failed to start.
    let Some(schema) = &node.node_config.schema else { return node.fail(&module, Vec::new()) };
    let (walk, context) = (node.walk, &node.walk.context);
    let block = Binding::block(&context.inputs.config, address).map(|it| &**it);
    if walk.policy.only_validates && block.is_none_or(|it| it.is_empty) {
        return;
    }
    let all_settings = match settings(node, &module, block, schema) {
        Ok(all) => all,
        Err(errors) => return node.fail(&module, errors),
    };
    let mut diagnostics = Vec::new();
    for (key, config) in all_settings {
        let keyed = ProviderAddress { key: key.clone(), ..address.clone() };
        context.secrets.configure(&keyed, &config, &schema.block);
        let found = if walk.policy.only_validates {
            let request =
                Request { name: "".into(), operation: Operation::ValidateProvider { config } };
            let handle = context.services.providers.unconfigured(&address.source);
            context.call(&handle, None, request).await.response.diagnostics.clone()
        } else {
            let (handle, found) = configure(walk, &keyed, config).await;
            node.output.handles.extend(handle.map(|handle| (key, handle)));
            found
        };
        diagnostics.extend(found.into_iter().map(|it| match block {
            Some(block) => placed(it, &block.body, schema, &block.header),
            None => it,
        }));
    }
    if has_errors(&diagnostics) {
        node.output.handles.clear();
        node.fail(&module, diagnostics);
    } else {
        node.report(&module, diagnostics);
        node.step(&module, Event::Configure);
    }
}

/// A provider without credentials or a network can take minutes to give up. Once validation has failed, where
/// Terraform would have stopped, that must not delay the error.
async fn configure(
    walk: &Walk,
    address: &ProviderAddress,
    settings: Value,
) -> (Option<Handle>, Diagnostics) {
    let configuring = walk.context.services.providers.configure(address, settings);
    if walk.invalid.is_empty() {
        return configuring.await;
    }
    tokio::time::timeout(WAIT_AFTER_ERRORS, configuring).await.unwrap_or_else(|_| {
        let detail = "The configuration has errors, so planscope didn't wait for this provider. Its resources are not planned.";
        (None, Diagnostic::error("Provider is slow to configure", detail).into())
    })
}

fn settings(
    node: &NodeContext<'_>,
    module: &ModuleAddress,
    block: Option<&ProviderBlock>,
    schema: &Schema,
) -> Result<Vec<(InstanceKey, Value)>, Diagnostics> {
    let (Some(block), Some(config)) = (block, &node.node_config.config) else {
        if let Some((name, _)) = schema.block.attributes.iter().find(|(_, it)| it.required) {
            let detail = format!("This provider needs a block of its own, which sets {name}.");
            return Err(Diagnostic::error("Invalid provider configuration", detail).into());
        }
        return Ok(vec![(InstanceKey::None, schema.block.empty_value())]);
    };
    let scope = ModuleScope::new(node.walk, config, module);
    let repetition = block.for_each.clone().map_or(Repetition::Single, Repetition::ForEach);
    let expand = if node.walk.policy.only_validates { Expansion::any } else { Expansion::of };
    let decode_one = |(key, each): &(InstanceKey, _)| {
        Ok((key.clone(), decode(&block.body, &schema.block, &ModuleScope { each, ..scope })?))
    };
    expand(&repetition, &scope)?.instances.iter().map(decode_one).collect()
}
