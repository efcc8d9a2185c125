//! Judges pairs by the trial plan that holds them all.

use std::collections::{HashMap, HashSet};

use super::candidates::{current_objects, is_created, is_deleted};
use super::likeness::{self, Likeness};
use super::{Evidence, Pair, Refutation, text_keys};
use crate::base::address::{InstanceAddress, ModuleAddress, Name, ResourcePath};
use crate::planner::graph::NodeId;
use crate::planner::plan::{Event, Instance, Outcome, Plan, Reason};

/// A pair to withdraw. It has no reason if it was only a poor guess, which is not worth telling.
pub type Rejection = (Pair, Option<Refutation>);

/// The pairs whose own object speaks against them. Those that still wait for an unknown are left out if there are
/// others, which may be what they wait for.
pub fn refuted(trial: &Plan, pairs: &[Pair]) -> Vec<Rejection> {
    let left = Left::of(trial);
    let (mut settled, mut waiting) = (Vec::new(), Vec::new());
    for pair in pairs {
        let moved = trial.instance(&pair.to.current());
        let Some(moved) = moved.filter(|it| *it.stored_address() == pair.from) else {
            settled.push((pair.clone(), None));
            continue;
        };
        let replaced = moved.change.as_ref().filter(|it| it.reason == Some(Reason::CannotUpdate));
        let why = match (moved.outcome, replaced) {
            (Outcome::Blocked | Outcome::Untargeted, _) => continue,
            (Outcome::Failed, _) => Some(first_error(trial, Some(&pair.to))),
            (Outcome::Done, Some(change)) => {
                Some(Refutation::Replaced(change.replace_paths.clone()))
            }
            (Outcome::Done, None) if fits(pair, moved) && !left.contradicts(pair) => continue,
            (Outcome::Done, None) => None,
        };
        let is_guess = pair.evidence == Evidence::Alike && !likeness::is_settled(moved);
        let list = if likeness::is_settled(moved) { &mut settled } else { &mut waiting };
        list.push((pair.clone(), if is_guess { None } else { why }));
    }
    if settled.is_empty() { waiting } else { settled }
}

/// The pairs that the trial never came to.
pub fn unplanned(trial: &Plan, pairs: &[Pair]) -> Vec<Rejection> {
    let is_planned = |pair: &Pair| {
        trial.instance(&pair.to.current()).is_some_and(|it| it.outcome == Outcome::Done)
    };
    let unplanned = pairs.iter().filter(|it| !is_planned(it));
    unplanned.map(|it| (it.clone(), Some(Refutation::Blocked))).collect()
}

/// For a trial that fails though the plan without it doesn't: the pairs that the failures depend on, or else all.
pub fn behind_errors(trial: &Plan, pairs: &[Pair]) -> Vec<Rejection> {
    let failed = trial.trace.steps.iter().filter(|it| match &it.event {
        Event::Instance(instance) => instance.failed,
        event => matches!(event, Event::Failed),
    });
    let upstream = with_dependencies(trial, failed.map(|it| it.node));
    let mut blamed: Vec<&Pair> =
        pairs.iter().filter(|it| upstream.contains(&it.to.path())).collect();
    if blamed.is_empty() {
        blamed.extend(pairs);
    }
    let why = first_error(trial, None);
    blamed.into_iter().map(|it| (it.clone(), Some(why.clone()))).collect()
}

/// The error about this instance, or else the plan's first.
pub fn first_error(trial: &Plan, about: Option<&InstanceAddress>) -> Refutation {
    let address = about.map(ToString::to_string);
    let errors = || trial.diagnostics.iter().filter(|it| it.is_error());
    let error = errors().find(|it| address.is_some() && it.address == address).or(errors().next());
    Refutation::Error(error.map(|it| it.summary.clone()).unwrap_or_default())
}

/// Compares again, now that the moves have made more settings known.
fn fits(pair: &Pair, moved: &Instance) -> bool {
    let likeness = Likeness::between(moved, moved);
    match pair.evidence {
        Evidence::Name | Evidence::Dependants | Evidence::SameBlock => true,
        _ if moved.planned == moved.prior => true,
        Evidence::Settings => likeness.is_close(),
        Evidence::Alike => likeness.is_exact() && likeness::is_settled(moved),
    }
}

/// What the trial still deletes and creates.
struct Left<'a> {
    /// The blocks that the deleted objects depended on, each with the `for_each` keys of such an object.
    needed_by_deleted: HashMap<&'a ResourcePath, HashSet<Vec<&'a Name>>>,
    needed_by_created: HashSet<ResourcePath>,
    deleted: HashMap<&'a ModuleAddress, Vec<&'a Instance>>,
    trial: &'a Plan,
}

impl<'a> Left<'a> {
    fn of(trial: &'a Plan) -> Self {
        let mut needed_by_deleted: HashMap<_, HashSet<_>> = HashMap::new();
        let mut deleted: HashMap<_, Vec<_>> = HashMap::new();
        for instance in current_objects(trial).filter(|it| is_deleted(it)) {
            let address = instance.stored_address();
            deleted.entry(&instance.address.instance.module).or_default().push(instance);
            let stored =
                trial.inputs.as_ref().and_then(|it| it.state.objects.get(&address.current()));
            for path in stored.into_iter().flat_map(|it| &it.dependencies) {
                needed_by_deleted.entry(path).or_default().insert(text_keys(address).collect());
            }
        }
        let created = trial.trace.steps.iter().filter(|step| match &step.event {
            Event::Instance(it) => trial.instance(&it.address).is_some_and(is_created),
            _ => false,
        });
        let needed_by_created = with_dependencies(trial, created.map(|it| it.node));
        Self { needed_by_deleted, needed_by_created, deleted, trial }
    }

    /// Whether the two only look alike because they are the same part of two different things: the password of a
    /// database that goes, and that of one that comes.
    fn contradicts(&self, pair: &Pair) -> bool {
        match pair.evidence {
            Evidence::Name | Evidence::Dependants | Evidence::SameBlock => false,
            Evidence::Settings => self.neighbours(pair).any(Likeness::has_other_name),
            Evidence::Alike => {
                let keys: Vec<&Name> = text_keys(&pair.from).collect();
                let users = self.needed_by_deleted.get(&pair.from.path());
                let loses_a_user = users.is_some_and(|it| keys.is_empty() || it.contains(&keys));
                loses_a_user && self.needed_by_created.contains(&pair.to.path())
                    || self.neighbours(pair).any(|it| !it.is_close())
            }
        }
    }

    /// Compares what is deleted from the pair's old module with what is created under the same name in its new one.
    fn neighbours(&self, Pair { from, to, .. }: &Pair) -> impl Iterator<Item = Likeness> {
        /// Enough to tell one module from another, and few enough to look at for every pair.
        const LOOKED_AT: usize = 50;
        let deleted = self.deleted.get(&from.module).into_iter().flatten().take(LOOKED_AT);
        deleted.filter_map(move |old| {
            let address =
                InstanceAddress { module: to.module.clone(), ..old.address.instance.clone() };
            let new = self.trial.instance(&address.current()).filter(|it| is_created(it))?;
            Some(Likeness::between(old, new))
        })
    }
}

/// The resource blocks among these nodes and all that they depend on.
fn with_dependencies(plan: &Plan, nodes: impl Iterator<Item = NodeId>) -> HashSet<ResourcePath> {
    let graph = &plan.trace.graph;
    graph.with_ancestors(nodes).into_iter().filter_map(|it| graph.node(it).key.resource()).collect()
}
