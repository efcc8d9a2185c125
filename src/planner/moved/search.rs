//! Pairs objects round by round, with a trial plan after each, until there is nothing to add or to withdraw.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::blocks::{self, Block};
use super::candidates::{self, Group, current_objects, is_deleted};
use super::verdict::{self, Rejection};
use super::{Doubt, Pair, Refactoring, Untried, twins};
use crate::base::address::InstanceAddress;
use crate::planner::plan::{Instance, InstanceKind, Outcome, Plan, Progress};
use crate::planner::trial::{self, Patch};
use crate::provider::Providers;

/// Exists only in memory. It sorts last, so that a clash with one of the user's blocks is reported at ours.
const TRIAL_FILE: &str = "~planscope-moved.tf";
/// How many trials may go to narrowing down a refusal, and how many to trying twins each way round.
const SPARE_TRIALS: usize = 32;

pub struct Search<'a> {
    plan: &'a Plan,
    providers: Option<&'a Arc<Providers>>,
    progress: &'a Arc<Progress>,
    pairs: Vec<Pair>,
    /// The trial of `pairs`, unless there are none.
    accepted: Option<Trial>,
    /// The latest trial, which is often the next one needed.
    latest: Option<Trial>,
    /// Both ends of every pair that was ever proposed. None is proposed twice, so the search ends.
    used: HashSet<InstanceAddress>,
    /// Wide blocks that a trial refused.
    refused: HashSet<Block>,
    rejected: Vec<Rejection>,
    trials_for_refusals: usize,
    trials_for_twins: usize,
}

#[derive(Clone)]
struct Trial {
    blocks: Vec<Block>,
    plan: Arc<Plan>,
}

impl Trial {
    /// The blocks that have a diagnostic of their own.
    fn faulty(&self) -> impl Iterator<Item = &Block> {
        let spans = self.plan.diagnostics.iter().filter_map(|it| it.span.as_ref());
        let ours = spans.filter(|it| it.file().name() == TRIAL_FILE);
        ours.filter_map(|it| blocks::at_line(&self.blocks, it.line()))
    }

    /// Other errors may go away with later pairs, and are judged at the end.
    fn is_refused(&self) -> bool {
        self.plan.instances.is_empty() || self.faulty().next().is_some()
    }
}

impl<'a> Search<'a> {
    pub fn new(
        plan: &'a Plan,
        providers: Option<&'a Arc<Providers>>,
        progress: &'a Arc<Progress>,
    ) -> Self {
        Self {
            plan,
            providers,
            progress,
            pairs: Vec::new(),
            accepted: None,
            latest: None,
            used: HashSet::new(),
            refused: HashSet::new(),
            rejected: Vec::new(),
            trials_for_refusals: SPARE_TRIALS,
            trials_for_twins: SPARE_TRIALS,
        }
    }

    pub async fn run(mut self) -> Result<Refactoring, Untried> {
        loop {
            let fresh = self.propose().await?;
            if !fresh.is_empty() {
                self.used.extend(fresh.iter().flat_map(|it| [it.from.clone(), it.to.clone()]));
                self.add(fresh).await?;
            } else if self.withdraw() {
                self.accepted = None;
                let rest = std::mem::take(&mut self.pairs);
                self.add(rest).await?;
            } else {
                return Ok(self.finish());
            }
        }
    }

    /// The pairs with the strongest evidence that is left. Weaker evidence waits, since these may reveal better.
    async fn propose(&mut self) -> Result<Vec<Pair>, Untried> {
        let trial = self.accepted.as_ref().map(|it| it.plan.clone());
        let plan = trial.as_deref().unwrap_or(self.plan);
        let groups = candidates::groups(plan, &|it| !self.used.contains(it));
        let telling = groups.iter().filter(|it| it.is_telling).filter_map(Group::only_pair);
        let mut pairs = self.usable(telling.collect());

        let has_dependants = !groups.is_empty() && twins::has_dependants(plan);
        let has_twins = groups.iter().any(|it| it.is_settled() && it.old.len() + it.new.len() > 2);
        if pairs.is_empty() && (has_dependants || has_twins && twins::has_new_dependants(plan)) {
            let guessed = self.try_with(&twins::guess(&groups)).await?;
            pairs = self.usable(twins::by_dependants(&groups, plan, &guessed.plan));
        }
        if pairs.is_empty() {
            pairs = self.usable(by_elimination(&groups, true));
        }
        if pairs.is_empty() && has_dependants {
            let found = self.try_each_way(&groups).await?;
            pairs = self.usable(found);
        }
        if pairs.is_empty() {
            pairs = self.usable(candidates::in_same_block(plan, &|it| !self.used.contains(it)));
        }
        if pairs.is_empty() {
            pairs = self.usable(by_elimination(&groups, false));
        }
        Ok(pairs)
    }

    fn usable(&self, mut pairs: Vec<Pair>) -> Vec<Pair> {
        pairs.retain(|it| !self.used.contains(&it.from) && !self.used.contains(&it.to));
        twins::without_conflicts(pairs)
    }

    /// Pairs the first small group for which some arrangements leave fewer changes than others.
    async fn try_each_way(&mut self, groups: &[Group<'_>]) -> Result<Vec<Pair>, Untried> {
        for group in groups {
            let arrangements = twins::arrangements(group);
            if !group.is_settled() || !(2..=self.trials_for_twins).contains(&arrangements.len()) {
                continue;
            }
            self.trials_for_twins -= arrangements.len();
            let mut tried = Vec::new();
            for pairs in arrangements {
                let trial = self.try_with(&pairs).await?;
                let changes =
                    if trial.is_refused() { usize::MAX } else { twins::changes(&trial.plan) };
                tried.push((changes, pairs));
            }
            let pairs = twins::in_all_best(&tried);
            if !pairs.is_empty() {
                return Ok(pairs);
            }
        }
        Ok(Vec::new())
    }

    /// Accepts the pairs whose blocks the planner takes. A refusal is narrowed down by halves.
    async fn add(&mut self, fresh: Vec<Pair>) -> Result<(), Untried> {
        let mut batches = vec![fresh];
        while let Some(mut batch) = batches.pop() {
            if batch.is_empty() {
                continue;
            }
            let trial = self.try_with(&batch).await?;
            if !trial.is_refused() {
                self.pairs.append(&mut batch);
                self.accepted = Some(trial);
            } else if self.refuse(trial.faulty()) {
                batches.push(batch);
            } else if batch.len() > 1 && self.trials_for_refusals > 0 {
                self.trials_for_refusals -= 1;
                let second = batch.split_off(batch.len() / 2);
                batches.extend([second, batch]);
            } else {
                let why = verdict::first_error(&trial.plan, None);
                self.rejected.extend(batch.into_iter().map(|it| (it, Some(why.clone()))));
            }
        }
        Ok(())
    }

    /// Has narrower blocks written in place of these from now on. Returns whether that is news for any.
    fn refuse<'b>(&mut self, blocks: impl Iterator<Item = &'b Block>) -> bool {
        let before = self.refused.len();
        self.refused.extend(blocks.filter(|it| it.is_wide()).cloned());
        self.refused.len() > before
    }

    /// Takes back what the accepted trial speaks against, and returns whether there was anything.
    fn withdraw(&mut self) -> bool {
        let Some(Trial { blocks, plan: trial }) = self.accepted.clone() else { return false };
        let mut rejected = verdict::refuted(&trial, &self.pairs);
        if rejected.is_empty() && trial.errored() && !self.plan.errored() {
            // An object that fails without being one of the pairs was taken along by a module's block.
            let failed = || trial.instances.iter().filter(|it| it.outcome == Outcome::Failed);
            let carries_failure = |block: &&Block| {
                failed()
                    .any(|it| it.moved_from.is_some() && block.to.contains(&it.address.instance))
            };
            if self.refuse(blocks.iter().filter(carries_failure)) {
                return true;
            }
            rejected = verdict::behind_errors(&trial, &self.pairs);
        }
        if rejected.is_empty() {
            rejected = verdict::unplanned(&trial, &self.pairs);
        }
        let sources: HashSet<&InstanceAddress> = rejected.iter().map(|(it, _)| &it.from).collect();
        self.pairs.retain(|it| !sources.contains(&it.from));
        let has_withdrawn = !rejected.is_empty();
        self.rejected.append(&mut rejected);
        has_withdrawn
    }

    /// Plans with the accepted pairs and these.
    async fn try_with(&mut self, more: &[Pair]) -> Result<Trial, Untried> {
        let blocks = blocks::of(self.plan, &[&self.pairs, more].concat(), &self.refused);
        if let Some(known) = self.accepted.iter().chain(&self.latest).find(|it| it.blocks == blocks)
        {
            return Ok(known.clone());
        }
        let (inputs, providers) = self.plan.inputs.as_ref().zip(self.providers).ok_or(Untried)?;
        let patch = Patch::default().add_to(inputs, TRIAL_FILE, &blocks::hcl(&blocks));
        let plan =
            trial::run(self.plan, providers, &patch.into(), self.progress).await.ok_or(Untried)?;
        Ok(self.latest.insert(Trial { blocks, plan: Arc::new(plan) }).clone())
    }

    fn finish(self) -> Refactoring {
        let (blocks, trial) = self.accepted.map(|it| (it.blocks, it.plan)).unzip();
        let last = trial.as_deref().unwrap_or(self.plan);
        let outcomes: HashMap<_, _> =
            current_objects(last).map(|it| (it.stored_address(), it)).collect();
        let (mut kept, mut lost) = (BTreeMap::new(), HashMap::new());
        for old in current_objects(self.plan).filter(|it| is_deleted(it)) {
            let address = old.address.instance.clone();
            match outcomes.get(old.stored_address()).filter(|it| it.kind == InstanceKind::Desired) {
                Some(moved) => _ = kept.insert(address, moved.address.instance.clone()),
                None => _ = lost.insert(old.stored_address(), address),
            }
        }
        let mut doubts = Vec::new();
        for Group { old, new, likeness, .. } in
            candidates::groups(last, &|it| !self.used.contains(it))
                .iter()
                .filter(|it| it.is_settled())
        {
            let old: Vec<_> =
                old.iter().filter_map(|it| lost.get(it.stored_address())).cloned().collect();
            let new: Vec<_> =
                new.iter().map(|it: &&Instance| it.address.instance.clone()).collect();
            if likeness.is_exact() && !old.is_empty() && old.len() + new.len() > 2 {
                doubts.push(Doubt::Twins { old, new });
            }
        }
        for (Pair { from, to, .. }, why) in self.rejected {
            if let (Some(from), Some(why)) = (lost.get(&from), why) {
                doubts.push(Doubt::Refuted { from: from.clone(), to, why });
            }
        }
        Refactoring { blocks: blocks.unwrap_or_default(), trial, kept, doubts }
    }
}

/// What is left to go by when no setting and no dependant tells: being the only candidate, or keeping a name or key.
fn by_elimination(groups: &[Group<'_>], settled: bool) -> Vec<Pair> {
    let pairs = |group: &Group<'_>| match group.old.len() + group.new.len() {
        2 => group.only_pair().into_iter().collect(),
        _ => twins::by_address(group),
    };
    groups.iter().filter(|it| it.is_settled() == settled).flat_map(pairs).collect()
}
