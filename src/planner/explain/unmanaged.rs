//! Explains an address that the state doesn't hold, or that the plan leaves out.

use std::collections::BTreeSet;

use super::attributes::{first_few, shell_word};
use super::probe::{Probe, ProbeError};
use super::{Cause, Context, Evidence, Explanation, Finding, Focus, fixes, origin};
use crate::base::address::{InstanceAddress, InstanceKey, ProviderAddress, ResourceMode, Target};
use crate::base::equivalence::is_blank;
use crate::base::text::{Quoted, plural};
use crate::base::value::Value;
use crate::lang::config::Removed;
use crate::planner::graph::NodeKind;
use crate::planner::plan::{self, Action, Instance, Outcome};
use crate::provider::ImportKey;

const SHOWS_IMPORT: &str = "The plan imports it, and changes nothing else in it.";

pub async fn check(context: &Context<'_>, out: &mut Explanation) {
    let managed: Vec<&Instance> = context.instances().filter(|it| it.is_managed()).collect();
    out.findings.extend(
        managed.iter().filter(|it| it.action() == Action::Forget).map(|it| being_forgotten(it)),
    );
    // A targeted destroy takes in other objects than a normal plan with the same targets.
    let is_left_out = |instance: &Instance| {
        context.asked.instance(&instance.address).unwrap_or(instance).outcome == Outcome::Untargeted
    };
    let left_out: Vec<_> = managed.iter().filter(|it| is_left_out(it)).collect();
    if let Some(first) = left_out.first() {
        let finding = untargeted().with_text(format!(
            "In the state, but neither read nor planned: {}.",
            first_few(left_out.iter().map(|it| &it.address))
        ));
        out.findings.push(if context.query.focus.is_some() {
            finding.about(first)
        } else {
            finding.suspected()
        });
    }
    let Some(Focus::Objects(target, _)) = &context.query.focus else { return };
    if context
        .instances()
        .any(|it| it.previous.is_some() || it.import.is_some() || !it.is_managed())
    {
        if context.query.id.is_some() && context.existing_objects().next().is_some() {
            out.warnings.push(format!("{target} is in the state already, so --id is not used."));
        }
        return out.checked.push(format!("{target} is in the state."));
    }
    let mut finding = absent(context, target, managed.first().copied()).named(target);
    let address = match target {
        Target::Instance(address) => address.clone(),
        Target::Resource(address) => address.instance(InstanceKey::None),
        Target::Module(_) => return out.findings.push(finding),
    };
    if address.resource.mode == ResourceMode::Managed && finding.fix.is_empty() {
        let fix = if managed.is_empty() {
            "If the object exists, declare a block for it and import it:"
        } else {
            "If the object exists, import it:"
        };
        let id = ImportKey::Id(context.query.id.as_deref().unwrap_or("ITS ID").into());
        let snippet = fixes::import_snippet(context, &address, None, &id);
        finding = Finding { snippet, ..finding.with_fix(fix, SHOWS_IMPORT) };
    }
    if let Some(id) = &context.query.id {
        finding = match read_by_id(context, &address, id).await {
            Ok(Some(object)) => with_object(context, finding, &address, &object),
            Ok(None) => Finding { snippet: None, ..finding }
                .suspected()
                .with_fix("Check the id, the account and the region.", SHOWS_IMPORT)
                .with_text(format!("The provider finds no object with the id {}.", Quoted(id))),
            Err(why) => {
                out.unchecked.push(format!("The object with the id {}: {why}.", Quoted(id)));
                finding
            }
        };
    }
    out.findings.push(finding);
}

fn untargeted() -> Finding {
    Finding::new(Cause::Unmanaged, "-target or -exclude leaves it out of this plan.")
        .with_fix("Plan without -target and -exclude.", "The plan lists it, changed or not.")
}

fn being_forgotten(instance: &Instance) -> Finding {
    let block = instance.change.iter().flat_map(|it| &it.causes).find_map(|cause| match cause {
        plan::Cause::RemovedBlock(span) => Some(span),
        _ => None,
    });
    Finding::new(
        Cause::Unmanaged,
        "A removed block has it forgotten: it will live on with nothing managing it.",
    )
    .about(instance)
    .at(block)
    .with(block.map(|it| Evidence::Code("named by", it.clone())))
    .with_text("The plan neither compares it with a configuration nor destroys it.")
    .with_fix(
        "To go on managing it, put its block back in place of the removed block.",
        "The plan no longer forgets it.",
    )
}

/// Says why the address is not in the state. If the finding has no fix, the caller suggests an import.
fn absent(context: &Context<'_>, target: &Target, planned: Option<&Instance>) -> Finding {
    let new = |summary: &str| Finding::new(Cause::Unmanaged, summary);
    let (plan, options) = (context.refreshed, &context.refreshed.options);
    if let Some(instance) = planned {
        let finding = new("It is declared but not yet created: the state has no object for it.")
            .about(instance);
        return finding.with_text(
            "The plan would create it, whether or not something like it exists already.",
        );
    }
    if let Some(moved) = plan
        .instances
        .iter()
        .find(|it| it.moved_from.as_ref().is_some_and(|from| target.contains(from)))
    {
        let finding = new("It has moved to another address.")
            .about(moved)
            .with_text(format!("It is now {}.", moved.address));
        return finding
            .with_fix("Ask about the new address:", "That gives its findings.")
            .with_snippet(format!("planscope why {}", shell_word(&moved.address)));
    }
    if let Some(removed) = removed_by(context, target) {
        let finding = new("A removed block had it forgotten, so nothing here manages it.")
            .at(Some(&removed.header));
        return finding
            .with([Evidence::Code("named by", removed.header.clone())])
            .with_text("To manage it again, delete that block first.");
    }
    let graph = &plan.trace.graph;
    let declared = graph.order().iter().map(|id| graph.node(*id)).find(|node| {
        match (&node.key.kind, target.resource()) {
            (NodeKind::Resource(it), Some(resource)) => {
                it == resource && node.key.module == target.module().path()
            }
            (NodeKind::ModuleCall(name), None) => {
                node.key.module.child(name) == target.module().path()
            }
            _ => false,
        }
    });
    let finding = match declared.and_then(|node| node.span.as_ref()) {
        Some(span) if !options.targets.is_empty() || !options.excludes.is_empty() => {
            return untargeted().at(Some(span)).with_text("It is declared, and not in the state.");
        }
        Some(span) => {
            let finding =
                new("Its block is declared, but count or for_each gives no such instance.");
            match origin::expansion(plan, target) {
                Some(origins) => {
                    let mut finding = finding.at(Some(span)).with_origins(origins, true);
                    // A block without instances is usually switched off on purpose, and hides nothing.
                    if matches!(target, Target::Resource(_)) && context.query.id.is_none() {
                        finding.cause = Cause::Origin;
                    }
                    // A key may be misspelt. An index can't be, and is always near another.
                    if has_string_key(target) {
                        finding = finding.with(suggestion(context, target).map(Evidence::Text));
                    }
                    // Terraform refuses an import to an instance that the configuration doesn't ask for.
                    return finding.with_fix(
                        "If it should exist, change one of those values.",
                        "The plan creates it.",
                    );
                }
                None => finding.at(Some(span)),
            }
        }
        None => new("It was never declared here: no block and no stored object has this address."),
    };
    let none_alike = "No address in this plan is like it. Another workspace may own it.";
    finding.with_text(suggestion(context, target).unwrap_or(none_alike.into()))
}

fn has_string_key(target: &Target) -> bool {
    let own = if let Target::Instance(address) = target { Some(&address.key) } else { None };
    let mut keys = target.module().steps().iter().map(|it| &it.key).chain(own);
    keys.any(|it| matches!(it, InstanceKey::Key(_)))
}

fn suggestion(context: &Context<'_>, target: &Target) -> Option<String> {
    let similar = near_misses(context, target);
    (!similar.is_empty()).then(|| format!("Did you mean {}?", similar.join(" or ")))
}

fn removed_by<'a>(context: &Context<'a>, target: &Target) -> Option<&'a Removed> {
    let (inputs, module) = (context.asked.inputs.as_ref()?, target.module().path());
    inputs.config.all().into_iter().find_map(|config| {
        config.module.removals.iter().filter(|it| it.destroy != Some(true)).find(|block| {
            let named = block.module_from(&config.path);
            match &block.resource {
                Some(resource) => named == module && Some(resource) == target.resource(),
                None => named.contains(&module),
            }
        })
    })
}

/// Up to three addresses that the user may have meant: similar spellings, or the same resource in another module or
/// with another key.
fn near_misses(context: &Context<'_>, target: &Target) -> Vec<String> {
    let asked = target.to_string();
    let scored = context.refreshed.instances.iter().filter_map(|it| {
        let address = &it.address.instance;
        let whole = if target.resource().is_some() {
            address.to_string()
        } else {
            address.module.to_string()
        };
        let distance = strsim::osa_distance(&asked, &whole)
            .min(strsim::osa_distance(&asked, &address.resource_address().to_string()));
        (distance <= 3 || Some(&address.resource) == target.resource()).then_some((distance, whole))
    });
    scored.collect::<BTreeSet<_>>().into_iter().take(3).map(|(_, address)| address).collect()
}

async fn read_by_id(
    context: &Context<'_>,
    address: &InstanceAddress,
    id: &str,
) -> Result<Option<Value>, ProbeError> {
    let providers = context
        .providers
        .ok_or(ProbeError::Failed("a saved plan has no providers to ask".into()))?;
    let (plan, type_name) = (context.refreshed, &address.resource.type_name);
    let own = plan.instance(&address.current()).map(|it| &it.provider);
    let graph = &plan.trace.graph;
    let mut configured: Vec<&ProviderAddress> = (graph.order().iter())
        .filter_map(|id| {
            if let NodeKind::Provider(it) = &graph.node(*id).key.kind { Some(&**it) } else { None }
        })
        .collect();
    configured.sort_by_key(|it| it.alias.is_some());
    for provider in own.into_iter().chain(configured) {
        let schemas = providers.schemas(&provider.source).await.ok();
        if let Some(schema) = schemas.and_then(|it| it.resource(ResourceMode::Managed, type_name)) {
            context.progress.enter("Reading the object", 0);
            let probe = Probe::new(context, provider, type_name, Some(&address.current()))?;
            return probe.import(ImportKey::Id(id.into()), &schema).await;
        }
    }
    Err(ProbeError::Failed(format!(
        "no provider in use here is known to have the type {type_name}"
    )))
}

fn with_object(
    context: &Context<'_>,
    finding: Finding,
    address: &InstanceAddress,
    object: &Value,
) -> Finding {
    let id = object.get("id").filter(|it| !is_blank(it));
    let owner = context.refreshed.instances.iter().find(|it| {
        it.address.instance.resource.type_name == address.resource.type_name
            && it.is_managed()
            && it
                .prior
                .as_ref()
                .and_then(|it| it.get("id"))
                .zip(id)
                .is_some_and(|(a, b)| a.surely_equals(b))
    });
    if let Some(owner) = owner {
        let finding = finding
            .with_text(format!("The object with that id is managed here, as {}.", owner.address));
        let fix = "Don't import it twice. Ask about that address:";
        return finding
            .with_fix(fix, "That gives its findings.")
            .with_snippet(format!("planscope why {}", shell_word(&owner.address)));
    }
    let set: Vec<_> = object
        .fields()
        .into_iter()
        .flat_map(|it| it.cloned())
        .filter(|(_, it)| !is_blank(it))
        .collect();
    let text = format!(
        "The provider finds an object with that id, with {} set.",
        plural(set.len(), "attribute")
    );
    finding.with_text(text).with([Evidence::Value("live", Some(Value::object(set)))])
}
