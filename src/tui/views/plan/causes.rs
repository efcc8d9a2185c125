//! The plan's changes by cause, as rows. The groups are those of `planscope review`.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::base::address::ObjectAddress;
use crate::base::value::Path;
use crate::planner::plan::Action;
use crate::planner::review::{self, Base, Group, Member, Review};
use crate::planner::risk::Rule;
use crate::report::review::{Row, counts};
use crate::report::words::plural;
use crate::report::{Line, Role};
use crate::tui::outline::{Branch, Item, Node, Outline, Priority, fingerprint, key};
use crate::tui::selection::Selection;
use crate::tui::view::DisplayedPlan;

pub struct Causes {
    pub id: u64,
    pub shown: Arc<DisplayedPlan>,
    /// Failures, then a row for each group, then what else needs review, then a fold of all that stays as it is.
    pub outline: Outline,
    pub groups: Vec<Cause>,
    /// `4 risks · this branch 92 · pending 1 · drift 3`
    pub title: Line,
}

pub struct Cause {
    pub row: Row,
    /// `loses data`, for its gravest risk.
    pub risk: Option<String>,
    /// The one whose origins `o` shows.
    pub attribute: Option<Path>,
}

impl Causes {
    /// It follows origins, so call it in the background.
    pub fn of(shown: Arc<DisplayedPlan>, base: Option<&Base>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let review = review::review(&shown.plan, &shown.risks, base);
        let tree = &shown.outline;
        let mut shares: HashMap<&ObjectAddress, usize> = HashMap::new();
        for member in review.groups.iter().flat_map(|it| it.members.iter().chain(&it.followers)) {
            *shares.entry(&member.address).or_default() += 1;
        }
        let grouped = review
            .groups
            .iter()
            .enumerate()
            .filter_map(|(index, it)| branch(tree, index, it, &shares));
        let mut rows: Vec<Branch> = grouped.collect();

        let (mut quiet, mut failed) = (Vec::new(), Vec::new());
        for (index, node) in tree.nodes.iter().enumerate().filter(|(_, it)| !it.is_group()) {
            let list = match (&node.subject, node.priority) {
                (Selection::Object(address), _) if shares.contains_key(address) => continue,
                (_, Priority::Failed) => &mut failed,
                (_, Priority::Quiet) => &mut quiet,
                _ => &mut rows,
            };
            list.push(Node { label: tree.addresses[index].clone(), ..node.clone() }.into());
        }
        let rows = failed.into_iter().chain(rows).chain(Branch::rest(None, quiet));
        let cause = |group: &Group| Cause {
            row: row(group, &shown),
            risk: group.risks.first().map(|it| it.rule.label().to_owned()),
            attribute: group.members.first().and_then(|it| it.attributes.first()).cloned(),
        };
        Self {
            id: NEXT.fetch_add(1, Ordering::Relaxed),
            outline: Outline::of_rows(rows, tree.counts),
            groups: review.groups.iter().map(cause).collect(),
            title: title(&shown, &review, base.is_some()),
            shown,
        }
    }
}

/// A group's row, over a row for each of its objects. A group of one is that object's row.
fn branch(
    tree: &Outline,
    index: usize,
    group: &Group,
    shares: &HashMap<&ObjectAddress, usize>,
) -> Option<Branch> {
    let first = group.members.first()?;
    let group_key = key((&first.address, &first.attributes, group.action));
    let member_row = |(member, follows): (&Member, bool)| {
        let place = tree.find(&Selection::Object(member.address.clone()))?;
        let node = &tree.nodes[place];
        let is_shared = shares.get(&member.address).is_some_and(|count| *count > 1);
        let is_risky = !follows && group.risks.iter().any(|it| it.address == member.address);
        // The row is about this cause. Another may be what replaces the object, or makes it a risk.
        let priority = match member.action {
            _ if is_risky => Priority::Risky,
            action if action.destroys() => Priority::Destroys,
            _ => Priority::Changes,
        };
        Some(Branch::from(Node {
            key: key((group_key, &member.address)),
            label: tree.addresses[place].clone(),
            note: Line::of(Role::Muted, if follows { "follows" } else { "" }),
            action: if is_shared { member.action } else { node.action },
            priority,
            cause: Some(index),
            share: is_shared.then(|| fingerprint::of_share(member.action, &member.attributes)),
            attributes: if is_shared { member.attributes.clone() } else { Vec::new() },
            brief: Default::default(),
            ..node.clone()
        }))
    };
    let all = group
        .members
        .iter()
        .map(|it| (it, false))
        .chain(group.followers.iter().map(|it| (it, true)));
    let mut children: Vec<Branch> = all.filter_map(member_row).collect();
    if children.len() <= 1 {
        return children.pop();
    }
    let label = match group.members.len() {
        1 => first.address.to_string(),
        count => plural(count, "instance"),
    };
    let priority = children.iter().map(|it| it.node.priority).min()?;
    let heading = Node::new(Selection::Object(first.address.clone()), Item::Group, label);
    let action = if group.action == Action::NoOp { first.action } else { group.action };
    Some(Branch {
        node: Node { key: group_key, cause: Some(index), action, priority, ..heading },
        children,
    })
}

/// What a policy newly allows says more than the first difference in its text.
fn row(group: &Group, shown: &DisplayedPlan) -> Row {
    let row = Row::of(group, &shown.plan, &shown.mask);
    match &group.risks[..] {
        [risk] if group.members.len() == 1 && risk.rule == Rule::Permissions => {
            Row { brief: Line::of(Role::Plain, &risk.summary), ..row }
        }
        _ => row,
    }
}

fn title(shown: &DisplayedPlan, review: &Review, has_base: bool) -> Line {
    let risks = match shown.risks.risks.len() {
        0 => Line::of(Role::Muted, "no risk found"),
        count => Line::of(Role::Error, plural(count, "risk")),
    };
    if !has_base {
        return Line::joined([risks, shown.outline.counts.line()], " · ");
    }
    let dropped = match review.dropped.len() {
        0 => Line::default(),
        count => Line::of(Role::Warning, format!("only in the base {count}")),
    };
    Line::joined([risks, counts(review), dropped], " · ")
}
