//! Puts the findings in order: each first cause once, followed by all that comes of it.

use std::collections::HashMap;

use super::attributes::{first_name, overlap};
use super::{Cause, Finding};
use crate::base::address::{ObjectAddress, ResourceAddress};
use crate::base::value::Path;
use crate::planner::plan::Instance;

/// Findings that are only alike stay apart up to this many.
const APART: usize = 3;

/// What ties a finding to others.
#[derive(Clone, Debug, Default)]
pub enum Basis {
    #[default]
    Own,
    /// It comes of the change to this part of an object. An empty path is whatever creates, replaces or changes it.
    Follows(ObjectAddress, Path),
    /// It has the same first cause as the others with this key, such as one line of a file.
    Shared(String),
    /// It says the same as the others with this key, of another instance or map key.
    Alike(String),
}

impl Basis {
    pub(super) fn follows(object: &Instance, path: &Path) -> Self {
        Self::Follows(object.address.clone(), path.clone())
    }

    /// Like the findings about this attribute of the block's other instances.
    pub(super) fn alike(object: &Instance, path: &Path) -> Self {
        let attribute = first_name(path).map_or("", |it| it);
        Self::Alike(format!("{} {attribute}", object.address.instance.path()))
    }
}

/// Sorts the findings, and sets `follows` on those that fold under another.
pub fn fold(findings: &mut Vec<Finding>) {
    findings.sort_by_key(|it| (it.cause, it.confidence));
    let parents = parents(findings);
    // For each finding: its first cause, and how far down from that it is.
    let places: Vec<(usize, usize)> =
        (0..findings.len()).map(|it| first_cause(it, &parents)).collect();
    // A first cause ranks as the gravest thing that it leads to.
    let mut ranks: Vec<usize> = (0..findings.len()).collect();
    for (index, (first, _)) in places.iter().enumerate() {
        ranks[*first] = ranks[*first].min(index);
    }
    let mut all: Vec<_> = places.into_iter().zip(findings.drain(..)).collect();
    all.sort_by_key(|((first, depth), _)| (ranks[*first], *depth));
    let mut first = 0;
    for ((_, depth), finding) in all {
        if depth == 0 {
            first = findings.len();
        }
        // Only a first cause is printed in full, so it takes the patch that would keep its object from being replaced.
        if let Some(own) = findings.get_mut(first).filter(|it| it.patch.is_none())
            && finding.cause == Cause::ForcesReplacement
            && own.object == finding.object
        {
            own.patch.clone_from(&finding.patch);
        }
        findings.push(Finding { follows: (depth > 0).then_some(first), ..finding });
    }
}

fn parents(findings: &[Finding]) -> Vec<Option<usize>> {
    let mut by_object: HashMap<&ObjectAddress, Vec<usize>> = HashMap::new();
    let mut by_key: HashMap<(Cause, &str), Vec<usize>> = HashMap::new();
    let mut shifts: HashMap<ResourceAddress, usize> = HashMap::new();
    for (index, finding) in findings.iter().enumerate() {
        if let Basis::Shared(key) | Basis::Alike(key) = &finding.basis {
            by_key.entry((finding.cause, key)).or_default().push(index);
        }
        let Some(object) = finding.object.as_ref().filter(|_| finding.cause.is_of_a_change())
        else {
            continue;
        };
        by_object.entry(object).or_default().push(index);
        if finding.cause == Cause::IndexShift {
            shifts.insert(object.instance.resource_address(), index);
        }
    }
    let parent = |(index, finding): (usize, &Finding)| match &finding.basis {
        Basis::Own => None,
        Basis::Shared(key) => Some(by_key[&(finding.cause, &**key)][0]),
        Basis::Alike(key) => {
            Some(&by_key[&(finding.cause, &**key)]).filter(|it| it.len() > APART).map(|it| it[0])
        }
        Basis::Follows(object, path) => {
            let others = by_object.get(object).into_iter().flatten().filter(|it| **it != index);
            let scored = others.filter_map(|it| Some((fit(&findings[*it], finding, path)?, *it)));
            scored
                .min()
                .map(|it| it.1)
                .or_else(|| shifts.get(&object.instance.resource_address()).copied())
        }
    };
    findings.iter().enumerate().map(|it| parent(it).filter(|parent| *parent != it.0)).collect()
}

/// How well a finding about an object explains the change at `path` that `follower` comes of; lower is better.
fn fit(finding: &Finding, follower: &Finding, path: &Path) -> Option<u8> {
    let replaces = matches!(
        finding.cause,
        Cause::ForcesReplacement | Cause::ReplaceTriggered | Cause::Tainted
    );
    let is_there =
        !path.0.is_empty() && finding.attribute.as_ref().is_some_and(|it| overlap(it, path));
    match finding.cause {
        Cause::CreateBeforeDestroy => None,
        Cause::Import if follower.cause == Cause::Import => {
            finding.attribute.is_none().then_some(0)
        }
        // Where drift and an edit meet, others see the edit.
        Cause::Drift if is_there => Some(1),
        _ if is_there && !replaces => Some(0),
        // A replacement comes of the value that forces it, and of no other change to its object.
        _ if finding.object == follower.object && !path.0.is_empty() => None,
        _ if replaces => Some(2),
        _ => Some(3),
    }
}

fn first_cause(start: usize, parents: &[Option<usize>]) -> (usize, usize) {
    let mut at = start;
    for depth in 0..parents.len() {
        match parents[at] {
            Some(parent) => at = parent,
            None => return (at, depth),
        }
    }
    // Findings in a circle have no first cause, so each stands alone.
    (start, 0)
}
