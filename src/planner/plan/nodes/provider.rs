//! A provider configuration: evaluated, validated and put in force.

use crate::base::address::{InstanceKey, ModuleAddress, ModuleStep, ProviderAddress};
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::schema::Schema;
use crate::base::value::Value;
use crate::lang::config::{ProviderBlock, Repetition};
use crate::lang::eval::decode;
use crate::planner::graph::Binding;
use crate::planner::plan::Event;
use crate::planner::plan::object::placed;
use crate::planner::plan::repeat::Repeats;
use crate::planner::plan::scope::Context;
use crate::planner::plan::walk::{Stage, Visit};
use crate::provider::{Query, Question};

pub async fn provider(visit: &mut Visit<'_>, address: &ProviderAddress) {
    // A module with a provider of its own has one instance, whose keys are all absent.
    let step = |name: &_| ModuleStep { name: Clone::clone(name), key: InstanceKey::None };
    let module: ModuleAddress = address.module.names().iter().map(step).collect();
    if !visit.enter(&module) {
        return;
    }
    // Why it has no schema was reported when it failed to start.
    let Some(schema) = &visit.part.schema else { return visit.fail(&module, Vec::new()) };
    let (walk, job) = (visit.walk, &visit.walk.job);
    let block = Binding::block(&job.inputs.config, address).map(|it| &**it);
    if walk.stage == Stage::Validate && block.is_none_or(|it| it.is_empty) {
        return;
    }
    let all_settings = match settings(visit, &module, block, schema) {
        Ok(all) => all,
        Err(errors) => return visit.fail(&module, errors),
    };
    let mut diagnostics = Vec::new();
    for (key, config) in all_settings {
        let found = if walk.stage == Stage::Validate {
            let question = Question { name: "".into(), query: Query::ValidateProvider { config } };
            let handle = job.providers.unconfigured(&address.source);
            job.ask(&handle, None, question).await.answer.diagnostics.clone()
        } else {
            let keyed = ProviderAddress { key: key.clone(), ..address.clone() };
            let (handle, found) = job.providers.configure(&keyed, config).await;
            visit.output.handles.extend(handle.map(|handle| (key, handle)));
            found
        };
        diagnostics.extend(found.into_iter().map(|it| match block {
            Some(block) => placed(it, &block.body, schema, &block.header),
            None => it,
        }));
    }
    if has_errors(&diagnostics) {
        visit.output.handles.clear();
        visit.fail(&module, diagnostics);
    } else {
        visit.report(&module, diagnostics);
        visit.step(&module, Event::Configure);
    }
}

fn settings(
    visit: &Visit<'_>,
    module: &ModuleAddress,
    block: Option<&ProviderBlock>,
    schema: &Schema,
) -> Result<Vec<(InstanceKey, Value)>, Diagnostics> {
    let (Some(block), Some(config)) = (block, &visit.part.config) else {
        if let Some((name, _)) = schema.block.attributes.iter().find(|(_, it)| it.required) {
            let detail = format!("This provider needs a block of its own, which sets {name}.");
            return Err(Diagnostic::error("Invalid provider configuration", detail).into());
        }
        return Ok(vec![(InstanceKey::None, schema.block.empty_value())]);
    };
    let scope = Context::new(visit.walk, config, module);
    let repetition = block.for_each.clone().map_or(Repetition::Single, Repetition::ForEach);
    let expand = if visit.walk.stage == Stage::Validate { Repeats::any } else { Repeats::of };
    let decode_one = |(key, each): &(InstanceKey, _)| {
        Ok((key.clone(), decode(&block.body, &schema.block, &Context { each, ..scope })?))
    };
    expand(&repetition, &scope)?.instances.iter().map(decode_one).collect()
}
