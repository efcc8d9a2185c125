//! Joins the changes that instances share, and folds under them those that only follow.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::causes::distinct;
use super::changes::Change;
use super::{Group, Member, Since};
use crate::base::address::ObjectAddress;
use crate::base::value::{Name, Path, Step};
use crate::planner::explain::attributes::overlap;
use crate::planner::origins::Place;
use crate::planner::plan::Action;
use crate::planner::risk::Risk;

/// What changes must share to be one group.
#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    since: Option<Since>,
    undoes_drift: bool,
    action: Action,
    reason: Option<&'a str>,
    /// Without their indices, so that the same edit to the first block of one object and the second of another match.
    attributes: BTreeSet<Vec<&'a Name>>,
    lines: BTreeSet<&'a Place>,
    scope: &'a str,
}

/// `changes` are in address order.
pub fn join(changes: &[Change<'_>], risks: &[Risk]) -> Vec<Group> {
    let mut risks_of: HashMap<usize, Vec<&Risk>> = HashMap::new();
    for risk in risks {
        if let Some(index) = change_at(changes, &risk.address, risk.attribute.as_ref()) {
            risks_of.entry(index).or_default().push(risk);
        }
    }
    let leaders: Vec<Option<usize>> = (0..changes.len())
        .map(|index| if risks_of.contains_key(&index) { None } else { leader(changes, index) })
        .collect();
    // A chain can't be longer than the list. One that would be goes round in a circle, and is not folded.
    let first_cause = |index: usize| {
        let mut chain = std::iter::successors(Some(index), |it| leaders[*it]).take(changes.len());
        chain.find(|it| leaders[*it].is_none()).unwrap_or(index)
    };

    let (mut places, mut parts) = (HashMap::new(), Vec::<(Vec<usize>, Vec<usize>)>::new());
    for index in 0..changes.len() {
        let first = first_cause(index);
        let place = *places.entry(key(&changes[first])).or_insert(parts.len());
        if place == parts.len() {
            parts.push(Default::default());
        }
        let (members, followers) = &mut parts[place];
        if first == index { members.push(index) } else { followers.push(index) }
    }

    let group = |(members, followers): (Vec<usize>, Vec<usize>)| {
        let first = &changes[*members.first()?];
        let risks = members.iter().filter_map(|it| risks_of.get(it)).flatten();
        Some(Group {
            since: first.since,
            undoes_drift: first.undoes_drift,
            action: first.action,
            reason: first.reason.clone(),
            origins: shared_lines(members.iter().map(|it| &changes[*it])),
            risks: risks.map(|it| (*it).clone()).collect(),
            members: by_instance(members.iter().map(|it| &changes[*it])),
            followers: by_instance(followers.iter().map(|it| &changes[*it])),
        })
    };
    let mut groups: Vec<Group> = parts.into_iter().filter_map(group).collect();
    groups.sort_by_cached_key(|it| {
        let gravest = it.risks.iter().map(|risk| risk.rule.clone()).min();
        (gravest.is_none(), it.since, it.members.len(), !it.destroys(), gravest)
    });
    groups
}

fn key<'a>(change: &'a Change<'_>) -> Key<'a> {
    let names = |path: &'a Path| path.0.iter().filter_map(Step::name).collect();
    Key {
        since: change.since,
        undoes_drift: change.undoes_drift,
        action: change.action,
        reason: change.reason.as_deref(),
        attributes: change.attributes.iter().map(names).collect(),
        lines: change.cause.lines.iter().collect(),
        scope: &change.scope,
    }
}

/// The change of this object that holds the attribute, or else its weightiest.
fn change_at(
    changes: &[Change<'_>],
    address: &ObjectAddress,
    path: Option<&Path>,
) -> Option<usize> {
    let start = changes.partition_point(|it| it.instance.address < *address);
    let mut own = (start..changes.len()).take_while(|it| changes[*it].instance.address == *address);
    let holds = |index: &usize| {
        let attributes = &changes[*index].attributes;
        path.is_some_and(|path| !path.0.is_empty() && attributes.iter().any(|it| overlap(it, path)))
    };
    own.clone().find(holds).or_else(|| own.next())
}

/// The change that this one only follows from. One of the branch's is not hidden under another's.
fn leader(changes: &[Change<'_>], index: usize) -> Option<usize> {
    let (address, path) = changes[index].cause.follows.as_ref()?;
    let leader = change_at(changes, address, Some(path))?;
    let is_own = |index: usize| changes[index].since == Some(Since::Branch);
    (is_own(leader) || !is_own(index)).then_some(leader)
}

/// The lines that all the changes name. If they share none, those of each.
fn shared_lines<'a>(changes: impl Iterator<Item = &'a Change<'a>> + Clone) -> Vec<Place> {
    let named = |it: &'a Change<'a>| it.cause.lines.iter().chain(&it.cause.nearby);
    let mut shared = distinct(changes.clone().take(1).flat_map(named).cloned());
    for change in changes.clone() {
        let own: HashSet<&Place> = named(change).collect();
        shared.retain(|it| own.contains(it));
    }
    if shared.is_empty() {
        return distinct(changes.filter_map(|it| named(it).next().cloned()));
    }
    shared
}

fn by_instance<'a>(changes: impl Iterator<Item = &'a Change<'a>>) -> Vec<Member> {
    let mut members: Vec<Member> = Vec::new();
    for Change { instance, action, attributes, before, .. } in changes {
        match members.last_mut().filter(|it| it.address == instance.address) {
            Some(member) => {
                member.action = member.action.max(*action);
                member.attributes.extend_from_slice(attributes);
            }
            None => members.push(Member {
                address: instance.address.clone(),
                action: *action,
                attributes: attributes.clone(),
                before: before.clone(),
            }),
        }
    }
    members
}
