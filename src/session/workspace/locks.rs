//! Checks the lock file's provider versions against the configuration's constraints.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::base::address::ProviderSource;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::Flavor;
use crate::lang::config::{Config, version_satisfies};
use crate::provider::Locked;

/// An error for each constraint that the locked version doesn't meet. A provider missing from the lock file is reported
/// later, when it is needed.
pub fn check_locked_versions(
    config: &Arc<Config>,
    locked: &BTreeMap<ProviderSource, Locked>,
    flavor: Flavor,
) -> Diagnostics {
    let mut diagnostics = Diagnostics::new();
    let mut directories = BTreeSet::new();
    let modules = config.all().into_iter().filter(|it| directories.insert(&it.directory));
    for requirement in modules.flat_map(|it| it.module.providers.values()) {
        let Some(Locked { version, span, .. }) = locked.get(&requirement.source) else { continue };
        for constraint in &requirement.versions {
            let error = match version_satisfies(version, &constraint.value) {
                Ok(true) => continue,
                Ok(false) => {
                    let detail = format!(
                        "{span} selects {} {version}, which does not meet {:?}.",
                        requirement.source, constraint.value
                    );
                    Diagnostic::error("Inconsistent dependency lock file", detail)
                        .hint(format!("Run `{} init -upgrade`.", flavor.program()))
                }
                Err(invalid) => invalid,
            };
            diagnostics.push(error.at(&constraint.span));
        }
    }
    diagnostics
}
