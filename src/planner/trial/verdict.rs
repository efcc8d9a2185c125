//! Judges a trial against the plan that it started from.

use std::collections::{HashMap, HashSet};
use std::fmt;

use crate::base::address::ObjectAddress;
use crate::base::diagnostic::Diagnostic;
use crate::base::equivalence::{Difference, difference, is_blank};
use crate::base::text::plural;
use crate::base::value::{Path, Value};
use crate::planner::plan::{Action, Instance, Outcome, Plan};

/// What a fix is for. An empty path is the whole object.
#[derive(Clone, Debug)]
pub enum Goal {
    /// The plan has no error.
    Succeeds,
    /// The plan changes this.
    Changes(ObjectAddress, Path),
    /// The plan leaves this as it is, and starts to change no other object.
    Leaves(ObjectAddress, Path),
    /// The plan doesn't destroy the object, and starts to change no other.
    Keeps(ObjectAddress),
    Imports(ObjectAddress),
    /// The plan destroys fewer objects, or as many and changes fewer.
    DoesLess,
}

/// Why a fix is not offered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Objection {
    /// The summary of the first new error.
    Fails(String),
    Destroys(Vec<ObjectAddress>),
    MissesGoal,
}

/// What a plan does, counted as Terraform counts it: a replacement both adds and destroys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub import: usize,
    pub add: usize,
    pub change: usize,
    pub destroy: usize,
    pub forget: usize,
    pub errors: usize,
    /// Whether some objects were planned from the stored state, without a read.
    pub is_unrefreshed: bool,
}

pub fn judge(before: &Plan, after: &Plan, goal: &Goal) -> Result<Tally, Objection> {
    let known: HashSet<_> = errors(before).map(|it| (&it.summary, &it.address)).collect();
    if let Some(error) = errors(after).find(|it| !known.contains(&(&it.summary, &it.address))) {
        return Err(Objection::Fails(error.summary.clone()));
    }
    let (lost, saved) = (destroyed_besides(before, after), destroyed_besides(after, before));
    if lost.len() > saved.len() {
        return Err(Objection::Destroys(lost));
    }
    if goal.is_met(before, after) { Ok(Tally::of(after)) } else { Err(Objection::MissesGoal) }
}

/// The objects that `after` destroys and `before` doesn't. What an error kept `before` from planning is left out.
pub fn destroyed_besides(before: &Plan, after: &Plan) -> Vec<ObjectAddress> {
    let earlier = by_stored_address(before);
    let is_new = |it: &&Instance| {
        let was = earlier.get(&it.stored_object());
        was.is_none_or(|it| it.outcome == Outcome::Done && !it.action().destroys())
    };
    let destroyed = after.instances.iter().filter(|it| it.action().destroys());
    destroyed.filter(is_new).map(|it| it.address.clone()).collect()
}

fn errors(plan: &Plan) -> impl Iterator<Item = &Diagnostic> {
    plan.diagnostics.iter().filter(|it| it.is_error())
}

fn by_stored_address(plan: &Plan) -> HashMap<ObjectAddress, &Instance> {
    let stored = plan.instances.iter().filter(|it| it.previous.is_some());
    stored.map(|it| (it.stored_object(), it)).collect()
}

impl Goal {
    fn is_met(&self, before: &Plan, after: &Plan) -> bool {
        let planned = |address| after.instance(address).filter(|it| it.outcome == Outcome::Done);
        match self {
            Self::Succeeds => !after.errored(),
            Self::Changes(address, path) => planned(address).is_some_and(|it| changes(it, path)),
            Self::Leaves(address, path) => {
                planned(address).is_some_and(|it| !changes(it, path)) && !disturbs(before, after)
            }
            Self::Keeps(address) => {
                planned(address).is_some_and(|it| !it.action().destroys())
                    && !disturbs(before, after)
            }
            Self::Imports(address) => planned(address).is_some_and(|it| it.import.is_some()),
            Self::DoesLess => {
                let [before, after] = [before, after].map(Tally::of);
                let work = |it: Tally| (it.errors, it.destroy, it.add + it.change);
                work(after) < work(before)
            }
        }
    }
}

fn changes(instance: &Instance, path: &Path) -> bool {
    let part = |object: &Option<Value>| object.as_ref()?.part(path).filter(|it| !is_blank(it));
    let (live, planned) = (part(&instance.prior), part(&instance.planned));
    instance.action() != Action::NoOp
        && (path.0.is_empty() || difference(live.as_ref(), planned.as_ref()) == Difference::Real)
}

/// Whether `after` changes an object that `before` leaves alone.
fn disturbs(before: &Plan, after: &Plan) -> bool {
    let earlier = by_stored_address(before);
    after.instances.iter().filter(|it| it.is_managed() && it.action() != Action::NoOp).any(|it| {
        let was = earlier.get(&it.stored_object());
        was.is_some_and(|it| it.outcome == Outcome::Done && it.action() == Action::NoOp)
    })
}

impl Tally {
    pub fn of(plan: &Plan) -> Self {
        let mut tally = Self { errors: errors(plan).count(), ..Self::default() };
        for instance in plan.instances.iter().filter(|it| it.is_managed()) {
            let action = instance.action();
            tally.import += usize::from(instance.import.is_some());
            tally.add += usize::from(action == Action::Create || action.is_replace());
            tally.change += usize::from(action == Action::Update);
            tally.destroy += usize::from(action.destroys());
            tally.forget += usize::from(action == Action::Forget);
            tally.is_unrefreshed |= action != Action::Forget
                && instance.previous.is_some()
                && instance.flags.is_some_and(|it| it.skip_refresh);
        }
        tally
    }
}

/// `1 to import, 0 to add, 1 to change, 0 to destroy`
impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { import, add, change, destroy, forget, errors, is_unrefreshed } = *self;
        if import > 0 {
            write!(f, "{import} to import, ")?;
        }
        write!(f, "{add} to add, {change} to change, {destroy} to destroy")?;
        if forget > 0 {
            write!(f, ", {forget} to forget")?;
        }
        if errors > 0 {
            write!(f, ", and still {}", plural(errors, "error"))?;
        }
        if is_unrefreshed {
            f.write_str(", going by the stored state for what wasn't read")?;
        }
        Ok(())
    }
}
