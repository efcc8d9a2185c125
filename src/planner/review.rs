//! A plan as a reviewer reads it: its changes grouped by cause, and each set against a base.
//!
//! `changes` splits each instance's plan into changes that have one cause each. `causes` finds the lines behind a
//! change, with `delta` and `lines` as evidence, and `attribution` says whose it is. `grouping` joins equal changes,
//! and folds under them those that only follow.

mod attribution;
mod base;
mod causes;
mod changes;
mod delta;
mod grouping;
mod lines;
mod objects;

use std::collections::BTreeSet;

pub use base::{Base, VersionChange};

use crate::base::address::ObjectAddress;
use crate::base::value::{Path, Value};
use crate::planner::origins::Place;
use crate::planner::plan::{Action, Plan};
use crate::planner::risk::{Assessment, Risk};
use changes::Splitter;

#[derive(Clone, Debug, Default)]
pub struct Review {
    /// Those with a risk come first. Then they go by [`Since`], and the rare ones before the common.
    pub groups: Vec<Group>,
    /// What the base would change and this plan doesn't. Their origins are lines of the base.
    pub dropped: Vec<Group>,
}

/// One change that instances share: the same attributes, for the same reason.
#[derive(Clone, Debug)]
pub struct Group {
    /// `None` without a base.
    pub since: Option<Since>,
    /// It only undoes what the refresh found. That is known without a base too.
    pub undoes_drift: bool,
    /// What this change does. An instance that another change replaces is still in the group that updates its tags.
    /// It is `NoOp` for a move or an import.
    pub action: Action,
    /// Why, where the attributes don't say: `its key is no longer in for_each`.
    pub reason: Option<String>,
    /// The lines that cause it, the likeliest first. A saved plan has none.
    pub origins: Vec<Place>,
    /// In address order, and never empty.
    pub members: Vec<Member>,
    /// Changes of other instances that only follow from this one.
    pub followers: Vec<Member>,
    /// Those of its members. A change with a risk is never folded as a follower.
    pub risks: Vec<Risk>,
}

/// One instance's share in a group.
#[derive(Clone, Debug)]
pub struct Member {
    pub address: ObjectAddress,
    pub action: Action,
    /// Empty if the change is to the object as a whole.
    pub attributes: Vec<Path>,
    /// The whole object that the attributes change from. It is the refreshed one, unless the plan creates it: then it
    /// is the one that is gone, or the one that the base would create.
    pub before: Option<Value>,
}

/// Whose change it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Since {
    /// The base's plan lacks it.
    Branch,
    /// The base could not be planned well enough to tell.
    Unattributed,
    /// The base would make it too.
    Pending,
    /// The base would make it too, and it only undoes what the refresh found.
    Drift,
}

/// Groups the plan's changes, and hands each risk to the group that it is about.
///
/// It follows origins, so it blocks, and must be called before the session closes.
pub fn review(plan: &Plan, assessment: &Assessment, base: Option<&Base>) -> Review {
    let own = Splitter::new(plan, base.map(|it| (it, &it.plan))).all();
    let dropped = base.map(|it| Splitter::new(&it.plan, Some((it, plan))).missing_from_other());
    Review {
        groups: grouping::join(&own, &assessment.risks),
        dropped: grouping::join(&dropped.unwrap_or_default(), &[]),
    }
}

impl Review {
    /// How many objects have a change with this label. One object may have changes with several.
    pub fn count(&self, since: Since) -> usize {
        let groups = self.groups.iter().filter(|it| it.since == Some(since));
        groups.flat_map(Group::addresses).collect::<BTreeSet<_>>().len()
    }
}

impl Group {
    /// The members and then the followers, each once.
    pub fn addresses(&self) -> impl Iterator<Item = &ObjectAddress> {
        let mut seen = BTreeSet::new();
        let all = self.members.iter().chain(&self.followers).map(|it| &it.address);
        all.filter(move |it| seen.insert(*it))
    }

    /// The members' attributes, each once.
    pub fn attributes(&self) -> BTreeSet<&Path> {
        self.members.iter().flat_map(|it| &it.attributes).collect()
    }

    /// Whether it, or a change that follows from it, deletes or replaces an object.
    pub fn destroys(&self) -> bool {
        self.action.destroys() || self.followers.iter().any(|it| it.action.destroys())
    }
}

impl Since {
    /// As JSON has it, where a change that can't be attributed has null.
    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::Branch => Some("branch"),
            Self::Unattributed => None,
            Self::Pending => Some("pending"),
            Self::Drift => Some("drift"),
        }
    }
}
