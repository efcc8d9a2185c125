//! The rules in the team's file.

use super::{Risk, Rule};
use crate::base::equivalence::{differing, fingerprint, is_blank};
use crate::base::value::{Path, Value};
use crate::planner::plan::{Action, Instance};
use crate::planner::team::{Pattern, TeamRule};

pub fn judge(rule: &TeamRule, instance: &Instance) -> Option<Risk> {
    let action = instance.action();
    if !rule.actions.contains(&action) || !rule.address.matches_address(&instance.address.instance)
    {
        return None;
    }
    let mut attribute = None;
    if let Some(pattern) = &rule.attribute {
        let versions = [instance.prior.as_ref(), instance.planned.as_ref()];
        let is_named = |path: &Path| {
            // A set, or a list that changes its length, differs as a whole. The pattern may name a part of it.
            let [before, after] =
                versions.map(|it| it.and_then(|it| it.at(path)).map(|it| named(pattern, path, it)));
            pattern.matches_path(path) || before.unwrap_or_default() != after.unwrap_or_default()
        };
        attribute = Some(differing(versions[0], versions[1]).into_iter().find(is_named)?);
    }
    let verb = match action {
        Action::Create => "created",
        Action::DeleteThenCreate | Action::CreateThenDelete => "replaced",
        Action::Delete => "deleted",
        Action::Forget => "forgotten",
        Action::Update | Action::Read | Action::NoOp => "updated",
    };
    let summary = match &rule.reason {
        Some(reason) => format!("{verb}: {reason}"),
        None => format!("{verb}, which {} calls a risk", rule.span),
    };
    Some(Risk::new(Rule::Team(rule.rule.clone()), instance, attribute, summary))
}

/// Fingerprints of the parts of `value`, which is at `path`, that the pattern names. Their order doesn't count.
fn named(pattern: &Pattern, path: &Path, value: &Value) -> Vec<u64> {
    if is_blank(value) {
        return Vec::new();
    }
    if pattern.matches_path(path) {
        return vec![fingerprint(value)];
    }
    let mut found: Vec<u64> =
        value.steps().flat_map(|(step, child)| named(pattern, &path.join(step), child)).collect();
    found.sort_unstable();
    found
}
