//! Warns when the user's Terraform version has a known bug that affects this workspace, so that its plan differs from
//! ours.

use std::collections::BTreeSet;

use super::attributes::first_few;
use super::{Context, Explanation};
use crate::lang::config::{IgnoreChanges, version_satisfies};
use crate::planner::plan::{Instance, InstanceKind};

pub fn check(context: &Context<'_>, out: &mut Explanation) {
    let Some(core) = &context.environment.core_version else { return };
    let mut warn = |fixed_in: &str, fault: &str, meets: &dyn Fn(&Instance) -> bool| {
        if version_satisfies(&core.version, &format!("< {fixed_in}")) != Ok(true) {
            return;
        }
        let met: BTreeSet<_> =
            context.instances().filter(|it| meets(it)).map(|it| &it.address).collect();
        if !met.is_empty() {
            let (version, origin, met) = (&core.version, &core.origin, first_few(met));
            out.warnings.push(format!(
                "Terraform before {fixed_in} {fault}, so its plan differs from this one for {met}. \
                 Your version is {version}, from {origin}: upgrade it."
            ));
        }
    };
    warn("1.0.8", "plans to destroy orphans even in refresh-only", &|it| {
        it.is_managed() && matches!(it.kind, InstanceKind::Orphan(_))
    });
    warn("1.0.11", "drops ignore_changes = all when an override file sets it", &|it| {
        context.block(it).is_some_and(|block| match &block.lifecycle.ignore_changes {
            IgnoreChanges::All(span) => span.file().name() != block.header.file().name(),
            IgnoreChanges::Nothing | IgnoreChanges::Paths(_) => false,
        })
    });
}
