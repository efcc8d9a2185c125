//! The rules in the team's file.

use super::{Risk, Rule};
use crate::base::equivalence::differing;
use crate::planner::plan::{Action, Instance};
use crate::planner::team::TeamRule;

pub fn judge(rule: &TeamRule, instance: &Instance) -> Option<Risk> {
    let action = instance.action();
    if !rule.actions.contains(&action) || !rule.address.matches_address(&instance.address.instance)
    {
        return None;
    }
    let mut attribute = None;
    if let Some(pattern) = &rule.attribute {
        let changed = differing(instance.prior.as_ref(), instance.planned.as_ref());
        attribute = Some(changed.into_iter().find(|path| pattern.matches_path(path))?);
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
