//! The modules and providers whose versions differ between a base and the workspace.

use std::collections::BTreeMap;

use crate::base::address::ProviderSource;
use crate::lang::config::{ModuleCall, is_local_source};
use crate::planner::plan::Inputs;
use crate::planner::review::{Base, VersionChange};

type Locked = BTreeMap<ProviderSource, String>;

/// `locked` is the base's lock file, and `installed` the workspace's.
pub fn add(base: &mut Base, own: &Inputs, locked: &Locked, installed: &Locked) {
    for old in base.plan.inputs.iter().flat_map(|it| it.config.all()) {
        let Some(new) = own.config.descendant(&old.path) else { continue };
        for (name, before) in &old.module.calls {
            if let Some([from, to]) = new.module.calls.get(name).and_then(|it| versions(before, it))
            {
                let subject = old.path.child(name).to_string();
                base.versions.push(VersionChange { subject, from, to });
            }
        }
    }
    for (source, from) in locked {
        if let Some(to) = installed.get(source).filter(|it| *it != from) {
            let subject = format!("provider {}/{}", source.namespace, source.name);
            base.notes.push(format!(
                "Both sides were planned with {subject} {to}, so what the upgrade itself changes can't be attributed."
            ));
            base.versions.push(VersionChange { subject, from: from.clone(), to: to.clone() });
            base.other_providers.insert(source.clone());
        }
    }
}

/// As little of two calls' sources as tells them apart. `None` if they are the same, or both local.
fn versions(before: &ModuleCall, after: &ModuleCall) -> Option<[String; 2]> {
    if [before, after].iter().all(|it| is_local_source(&it.source.value)) {
        return None;
    }
    let [old, new] = [before, after].map(|call| {
        let (package, reference) = split(&call.source.value);
        let version = call.version.as_ref().map(|it| it.value.as_str()).or(reference);
        (package, version.unwrap_or("latest").to_owned())
    });
    if old.0 == new.0 {
        return (old.1 != new.1).then_some([old.1, new.1]);
    }
    Some([old, new].map(|(package, version)| {
        if is_local_source(package) { package.to_owned() } else { format!("{package} {version}") }
    }))
}

/// A source's address and its `ref`. The user's name and the rest of the query are left out, as they may hold a token.
fn split(source: &str) -> (&str, Option<&str>) {
    let (address, query) = source.split_once('?').unwrap_or((source, ""));
    let address = address.rsplit_once('@').map_or(address, |it| it.1);
    (address, query.split('&').find_map(|it| it.strip_prefix("ref=")))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_source_is_shown_without_its_credentials() {
        let source = "git::https://me:token@example.com/vpc.git?sshkey=secret&ref=v1";
        assert_eq!(super::split(source), ("example.com/vpc.git", Some("v1")));
    }
}
