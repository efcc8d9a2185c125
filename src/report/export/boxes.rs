//! The boxes that stand for one block.

use std::collections::BTreeMap;

use super::statements::{Arrow, Statement};
use crate::planner::graph::NodeKind;
use crate::planner::plan::Action;
use crate::report::expanded::{Member, Node};
use crate::report::words::{self, Badge, badge_line};
use crate::report::{Line, Role, steps};

/// The instances that a box names for one outcome.
const NAMED_KEYS: usize = 3;

/// A box for the block, and one for each instance with its flags.
pub fn in_full(id: String, node: &Node) -> Vec<Statement> {
    if let [only] = &node.members[..]
        && only.label.is_empty()
    {
        return vec![instance(id, node, only)];
    }
    let (state, role) = state(node);
    let lines = [&node.label, &node.repetition, state].into_iter().filter(|it| !it.is_empty());
    let mut statements =
        vec![Statement::Box { id: id.clone(), lines: lines.map(str::to_owned).collect(), role }];
    for (index, it) in node.members.iter().enumerate() {
        let own = format!("{id}_{index}");
        statements.extend([
            instance(own.clone(), node, it),
            Statement::Arrow(id.clone(), own, Arrow::Instance),
        ]);
    }
    statements
}

/// One box, with a line for each thing that happens to its instances: `[1] [2] ORPHAN, - delete`.
pub fn in_brief(id: String, node: &Node) -> Statement {
    let mut outcomes: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for member in node.members.iter().filter(|it| it.is_notable()) {
        let mut badges = member.badges.clone();
        badges.retain(|it| !matches!(it, Badge::Orphan | Badge::Deposed | Badge::Failed));
        let text = Line::joined([outcome(member), badge_line(&badges)], ", ");
        outcomes.entry(text.to_string()).or_default().push(&member.label);
    }
    let (state, role) = state(node);
    let mut lines = vec![node.label.clone(), node.repetition.clone()];
    if outcomes.is_empty() {
        lines.push(state.to_owned());
    }
    lines.extend(outcomes.into_iter().map(|(outcome, keys)| match keys.len() {
        ..=NAMED_KEYS => format!("{} {outcome}", keys.join(" ")).trim_start().to_owned(),
        count => format!("{count} instances: {outcome}"),
    }));
    lines.retain(|line| !line.is_empty());
    let by_gravity = [
        Role::Error,
        Role::Delete,
        Role::Replace,
        Role::Warning,
        Role::Update,
        Role::Create,
        Role::Read,
    ];
    let gravest = by_gravity
        .into_iter()
        .find(|&it| it == role || node.members.iter().any(|member| colour(member) == it));
    Statement::Box { id, lines, role: gravest.unwrap_or(Role::Plain) }
}

fn state(node: &Node) -> (&'static str, Role) {
    if node.failed {
        ("failed", Role::Error)
    } else if node.blocked {
        ("blocked", Role::Error)
    } else if node.changes && matches!(node.kind, NodeKind::Output(_)) {
        ("changes", Role::Update)
    } else {
        ("", Role::Plain)
    }
}

fn instance(id: String, node: &Node, member: &Member) -> Statement {
    let lines = vec![
        format!("{}{}", node.label, member.label),
        outcome(member).to_string(),
        steps::flags(member.flags).to_string(),
    ];
    Statement::Box { id, lines, role: colour(member) }
}

fn outcome(it: &Member) -> Line {
    steps::outcome(&it.address, it.kind, it.action, it.in_planned_state, it.failed)
}

fn colour(member: &Member) -> Role {
    if member.failed {
        Role::Error
    } else {
        words::action_role(member.action.unwrap_or(Action::NoOp))
    }
}
