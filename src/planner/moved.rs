//! Finds the `moved` blocks that a refactoring needs, and tries them in plans.
//!
//! `candidates` groups the objects that a plan deletes with those that it creates, by the settings that `likeness`
//! compares, and `twins` tells apart the members of a group. `blocks` writes pairs as few blocks, and `verdict` judges
//! them by a trial plan. `search` repeats all that, since a move makes known the values that pair the next objects.
//!
//! `shifts` finds a counted list whose indexes have shifted, and `for_each` writes the cure for that.

mod blocks;
mod candidates;
mod for_each;
mod likeness;
mod search;
mod shifts;
mod twins;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

pub use blocks::{Block, hcl};
pub use for_each::{Rewrite, rewrite};
pub use shifts::{Shift, shifts};

use crate::base::address::{InstanceAddress, InstanceKey, Name};
use crate::base::text::first_few;
use crate::base::value::{Path, Value};
use crate::planner::plan::{Instance, InstanceKind, Mode, Options, Plan, Progress};
use crate::provider::Providers;

pub const NEEDS_RELEASE: &str = "Terraform before 1.1 has no moved blocks: upgrade, or run `terraform state mv FROM TO` for each.";

/// The blocks for the root module, and what they leave.
#[derive(Clone, Default)]
pub struct Refactoring {
    pub blocks: Vec<Block>,
    /// The plan with exactly these blocks added. `None` if there are none.
    pub trial: Option<Arc<Plan>>,
    /// Where the blocks take each object that the plan would otherwise delete.
    pub kept: BTreeMap<InstanceAddress, InstanceAddress>,
    pub doubts: Vec<Doubt>,
}

/// Why objects that look renamed get no block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// Any of the old objects could be any of the new instances.
    Twins { old: Vec<InstanceAddress>, new: Vec<InstanceAddress> },
    /// A trial plan spoke against the move.
    Refuted { from: InstanceAddress, to: InstanceAddress, why: Refutation },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refutation {
    /// The object would be replaced all the same, because of these attributes.
    Replaced(Vec<Path>),
    /// The plan would fail. This is the error's summary.
    Error(String),
    /// An error elsewhere keeps the object from being planned.
    Blocked,
}

/// There are objects to pair, but no trial plan can be made: the plan is a saved one, or its recording lacks the
/// providers' responses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Some objects look renamed, but this file lacks what a trial plan needs.")]
pub struct Untried;

impl Doubt {
    /// The objects that are still destroyed.
    pub fn old(&self) -> &[InstanceAddress] {
        match self {
            Self::Twins { old, .. } => old,
            Self::Refuted { from, .. } => std::slice::from_ref(from),
        }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (from, to, why) = match self {
            Self::Twins { old, new } => {
                let (old, new) = (first_few(old), first_few(new));
                return write!(
                    f,
                    "Nothing tells which of {old} became which of {new}, so only you can write their moves."
                );
            }
            Self::Refuted { from, to, why } => (from, to, why),
        };
        write!(f, "{from} looks like {to}, but with a move ")?;
        match why {
            Refutation::Replaced(paths) => {
                let names: BTreeSet<_> =
                    paths.iter().filter_map(|it| it.0.first()?.name()).collect();
                write!(f, "it is replaced all the same, for {}.", first_few(names))
            }
            Refutation::Error(summary) => write!(f, "the plan fails ({summary})."),
            Refutation::Blocked => f.write_str("an error elsewhere keeps it from being planned."),
        }
    }
}

/// The options of a plan to find moves in: it must create and delete, and no move may end outside its targets.
pub fn options(asked: &Options) -> Options {
    let mode = if asked.mode.flags().skip_refresh { Mode::NoRefresh } else { Mode::Normal };
    Options { parallelism: asked.parallelism, ..Options::new(mode) }
}

/// The blocks that `plan` needs, each borne out by a trial plan. Trials take the plan's own options and cached reads,
/// and write nothing. The plan may have errors, since a missing block is often their cause.
pub async fn find(
    plan: &Plan,
    providers: Option<&Arc<Providers>>,
    progress: &Arc<Progress>,
) -> Result<Refactoring, Untried> {
    search::Search::new(plan, providers, progress).run().await
}

/// Each deleted object that looks like a created one, with that one's address. Nothing is tried, so it is only a hint.
pub fn likely(plan: &Plan) -> BTreeMap<InstanceAddress, InstanceAddress> {
    let groups = candidates::groups(plan, &|_| true);
    let convincing = groups.iter().filter(|it| it.is_telling || it.is_settled());
    let pairs = convincing.filter(|it| it.only_pair().is_some());
    pairs
        .map(|it| (it.old[0].address.instance.clone(), it.new[0].address.instance.clone()))
        .collect()
}

/// How surely a live object is the one that a new instance's block describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resemblance {
    /// No setting differs.
    Settings,
    /// It has the instance's name.
    Name,
}

pub fn resemblance(live: &Value, new: &Instance) -> Option<Resemblance> {
    let old = Instance { previous: Some(live.clone()), prior: Some(live.clone()), ..new.clone() };
    let likeness = likeness::Likeness::between(&old, new);
    if likeness.has_same_name() && likeness.is_close() {
        Some(Resemblance::Name)
    } else {
        (likeness.shares_text && likeness.is_exact()).then_some(Resemblance::Settings)
    }
}

/// A stored object and the new instance that it is taken to be.
#[derive(Clone, Debug)]
struct Pair {
    /// The address in the state, which names the object in every trial.
    from: InstanceAddress,
    to: InstanceAddress,
    evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Evidence {
    /// They have the same name, and no other object has it.
    Name,
    /// What refers to the new instance holds the old object's values.
    Dependants,
    /// It is the same block, which has only gained or lost `count` or `for_each`.
    SameBlock,
    /// They share settings that no other object has.
    Settings,
    /// No setting differs, but none is particular to the two.
    Alike,
}

impl Pair {
    fn new(old: &Instance, new: &Instance, evidence: Evidence) -> Self {
        Self { from: old.stored_address().clone(), to: new.address.instance.clone(), evidence }
    }

    /// Whether one `for_each` key gives way to another. That mostly means that one thing goes and another comes.
    fn changes_key(&self) -> bool {
        let [from, to] = [&self.from, &self.to].map(|it| text_keys(it).collect::<Vec<_>>());
        from.iter().any(|it| !to.contains(it)) && to.iter().any(|it| !from.contains(it))
    }
}

/// The keys of the modules around an instance, then its own.
fn keys(address: &InstanceAddress) -> impl Iterator<Item = &InstanceKey> {
    address.module.steps().iter().map(|it| &it.key).chain([&address.key])
}

fn text_keys(address: &InstanceAddress) -> impl Iterator<Item = &Name> {
    keys(address).filter_map(|it| if let InstanceKey::Key(key) = it { Some(key) } else { None })
}

/// The names and `for_each` keys that someone chose for an address.
fn words(address: &InstanceAddress) -> impl Iterator<Item = &Name> {
    let calls = address.module.steps().iter().map(|it| &it.name);
    calls.chain([&address.resource.name]).chain(text_keys(address))
}

/// Whether the object came to its address because its block gained or lost `count`.
fn is_moved_by_itself(instance: &Instance) -> bool {
    let (from, to) = (instance.stored_address(), &instance.address.instance);
    instance.kind == InstanceKind::Desired
        && from.module == to.module
        && from.resource == to.resource
        && matches!(
            (&from.key, &to.key),
            (InstanceKey::None, InstanceKey::Index(0)) | (InstanceKey::Index(0), InstanceKey::None)
        )
}
