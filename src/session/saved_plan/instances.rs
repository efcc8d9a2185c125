//! Builds each object from its entries in `prior_state`, `resource_changes` and `resource_drift`.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::ParseError;
use super::file::{self, File, ResourceChange};
use crate::base::address::{
    InstanceAddress, InstanceKey, Name, ObjectAddress, ProviderAddress, ProviderSource,
};
use crate::base::host::Flavor;
use crate::base::value::Value;
use crate::planner::plan::{
    Action, Change, Instance, InstanceKind, Mode, OrphanReason, Outcome, Reason,
};
use crate::provider::ImportKey;

type Instances = BTreeMap<ObjectAddress, Instance>;

pub fn read(file: &File, mode: Mode) -> Result<Vec<Instance>, ParseError> {
    let mut instances = Instances::new();
    for object in file.prior_state.values.root_module.all() {
        let deposed = object.deposed_key.as_deref();
        let it = entry(&mut instances, &object.address, deposed, &object.provider_name)?;
        it.prior = Some(object.value()?);
        it.previous = if it.is_managed() { it.prior.clone() } else { None };
        it.planned.clone_from(&it.prior);
        it.prior_identity = identity(&object.identity)?;
        it.tainted = object.tainted;
        // Terraform lists a change, if only a no-op, for every managed object that it planned (case `life-import`). So
        // an object counts as unplanned until its change is read below.
        if it.is_managed() && mode != Mode::RefreshOnly {
            it.outcome = if file.errored { Outcome::Blocked } else { Outcome::Untargeted };
        }
    }
    let counts = counts(file);
    for stored in &file.resource_changes {
        let deposed = stored.deposed.as_deref();
        let it = entry(&mut instances, &stored.address, deposed, &stored.provider_name)?;
        let count = counts.get(&it.address.instance.resource_address()).copied().unwrap_or(0);
        add_change(it, stored, count)?;
    }
    for drift in &file.resource_drift {
        let it =
            entry(&mut instances, &drift.address, drift.deposed.as_deref(), &drift.provider_name)?;
        it.previous = drift.change.before()?;
        it.moved_from = it.moved_from.take().or(moved_from(drift)?);
    }
    let flagged = |it: Instance| Instance {
        written_arguments: written_arguments(file, &it),
        flags: (it.outcome == Outcome::Done).then(|| mode.flags()),
        ..it
    };
    Ok(instances.into_values().map(flagged).collect())
}

/// Only those of an instance that changes are looked up.
fn written_arguments(file: &File, instance: &Instance) -> Vec<Name> {
    let address = &instance.address.instance;
    let find = || {
        let mut calls = address.module.steps().iter();
        let module = calls.try_fold(&file.configuration.root_module, |caller, call| {
            Some(&caller.module_calls.get(&*call.name)?.module)
        })?;
        let name = address.resource.to_string();
        module.resources.iter().find(|it| it.address == name)?.expressions.as_object()
    };
    let expressions = if instance.action() == Action::NoOp { None } else { find() };
    expressions.into_iter().flat_map(|it| it.keys()).map(|it| it.as_str().into()).collect()
}

fn add_change(it: &mut Instance, stored: &ResourceChange, count: usize) -> Result<(), ParseError> {
    let (change, action) = (&stored.change, stored.change.action()?);
    let reason = stored.action_reason.as_deref().and_then(|name| reason(name, count));
    if let (Some(Reason::Orphan(why)), InstanceKind::Desired) = (reason, it.kind) {
        it.kind = InstanceKind::Orphan(why);
    }
    it.import = match &change.importing {
        Some(file::Importing { id: Some(id), .. }) => Some(ImportKey::Id(id.as_str().into())),
        Some(importing) => Some(ImportKey::Identity(file::plain(&importing.identity)?)),
        None => None,
    };
    it.outcome = Outcome::Done;
    it.prior = change.before()?;
    it.previous = if it.import.is_none() { it.prior.clone() } else { None };
    let after = change.after()?;
    it.planned = if matches!(action, Action::Delete | Action::Forget) { None } else { after };
    it.planned_identity = identity(&change.after_identity)?;
    it.moved_from = moved_from(stored)?;
    let replace_paths = change.replace_paths.iter().map(|steps| file::path(steps)).collect();
    it.change = Some(Change { action, reason, replace_paths, causes: Vec::new() });
    Ok(())
}

/// Infers each resource's `count` from its highest index that is not deleted as an orphan.
fn counts(file: &File) -> BTreeMap<crate::base::address::ResourceAddress, usize> {
    let mut counts = BTreeMap::new();
    let stays = |it: &&ResourceChange| {
        it.deposed.is_none()
            && !it.action_reason.as_ref().is_some_and(|it| it.starts_with("delete_"))
    };
    let addresses = file.resource_changes.iter().filter(stays);
    for address in addresses.filter_map(|it| it.address.parse::<InstanceAddress>().ok()) {
        if let InstanceKey::Index(index) = address.key {
            let count: &mut usize = counts.entry(address.resource_address()).or_default();
            *count = index.saturating_add(1).max(*count);
        }
    }
    counts
}

fn reason(name: &str, count: usize) -> Option<Reason> {
    use OrphanReason as Why;
    let orphans = [
        Why::CountIndex { count },
        Why::EachKey,
        Why::WrongRepetition,
        Why::Disabled,
        Why::ResourceRemoved,
        Why::ModuleInstanceRemoved,
        Why::NoMoveTarget,
    ];
    let others = [
        Reason::Triggered,
        Reason::Tainted,
        Reason::Requested,
        Reason::CannotUpdate,
        Reason::ConfigUnknown,
        Reason::DependencyPending,
        Reason::CheckNested,
    ];
    orphans.map(Reason::Orphan).into_iter().chain(others).find(|it| it.name() == name)
}

fn entry<'a>(
    instances: &'a mut Instances,
    address: &str,
    deposed: Option<&str>,
    provider: &str,
) -> Result<&'a mut Instance, ParseError> {
    let address = ObjectAddress { instance: parse(address)?, deposed: deposed.map(Into::into) };
    let source = ProviderSource::parse(provider, Flavor::Terraform.registry())
        .map_err(|_| format!("has no valid provider_name for {address}"))?;
    let kind = if deposed.is_some() { InstanceKind::Deposed } else { InstanceKind::Desired };
    let provider = ProviderAddress::root_default(source);
    Ok(instances.entry(address.clone()).or_insert_with(|| Instance::new(address, provider, kind)))
}

fn moved_from(stored: &ResourceChange) -> Result<Option<InstanceAddress>, ParseError> {
    stored.previous_address.as_deref().map(parse).transpose()
}

fn parse(address: &str) -> Result<InstanceAddress, ParseError> {
    address.parse().map_err(|_| format!("has an address that can't be read: {address:?}"))
}

fn identity(stored: &Json) -> Result<Option<Value>, ParseError> {
    if stored.is_null() { Ok(None) } else { file::plain(stored).map(Some) }
}
