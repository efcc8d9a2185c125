//! Plans each root as soon as those that it needs are planned.
//!
//! The order comes from the surveys. A plan may then show that its root reads a state which its survey could not name,
//! and if that state's root changes its outputs, the reader and all after it are planned again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::stream::{FuturesUnordered, StreamExt};
use parking_lot::Mutex;
use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;

use super::Stack;
use super::root::{Learnt, Need, Via};
use crate::base::diagnostic::Diagnostic;
use crate::lang::config::StateRead;
use crate::planner::plan::{PlanningMode, Progress};
use crate::planner::stack::RootReview;
use crate::session::workspace::{StateId, resolved};

/// How far each root has come, in the order of [`Stack::roots`]. It is for a display to poll.
#[derive(Default)]
pub struct Board {
    states: Mutex<Vec<RootState>>,
    needs: Mutex<Vec<Vec<Need>>>,
}

#[derive(Clone)]
pub enum RootState {
    /// The base's changes don't reach it.
    Unreached,
    Waiting,
    Planning(Arc<Progress>),
    Planned(Arc<RootReview>),
}

impl Board {
    pub fn states(&self) -> Vec<RootState> {
        self.states.lock().clone()
    }

    /// The roots that are planned, each after those that it needs.
    pub fn reviews(&self) -> Vec<Arc<RootReview>> {
        let order = components(&self.needs.lock());
        order.into_iter().flatten().filter_map(|index| self.review(index)).collect()
    }

    pub(super) fn review(&self, index: usize) -> Option<Arc<RootReview>> {
        match self.states.lock().get(index)? {
            RootState::Planned(review) => Some(review.clone()),
            _ => None,
        }
    }

    pub(super) fn needs(&self, index: usize) -> Vec<Need> {
        self.needs.lock().get(index).cloned().unwrap_or_default()
    }

    pub(super) fn set(&self, index: usize, state: RootState) {
        if let Some(place) = self.states.lock().get_mut(index) {
            *place = state;
        }
    }
}

/// Each root's state, and the states that it reads, as far as they are known.
struct Known {
    states: Vec<Option<StateId>>,
    reads: Vec<BTreeMap<StateRead, StateId>>,
}

impl Stack {
    /// Plans the roots, and puts each on the board when it is done. Dropping the future cancels the plans, and leaves
    /// their sessions to be closed.
    pub async fn plan(&self, board: &Board) {
        let mut known = Known {
            states: self.roots.iter().map(|it| it.survey.state.clone()).collect(),
            reads: self.roots.iter().map(|it| it.survey.reads.clone()).collect(),
        };
        *board.states.lock() = vec![RootState::Unreached; self.roots.len()];
        let mut needs = self.needs(&known);
        let mut due = self.reached.clone();
        if !due.is_empty() {
            due.extend((0..self.roots.len()).filter(|it| self.roots[*it].survey.has_unknown_reads));
        }
        while !due.is_empty() {
            board.needs.lock().clone_from(&needs);
            self.plan_round(with_dependants(due, &needs), &needs, board, &mut known).await;
            let before = std::mem::replace(&mut needs, self.needs(&known));
            let matters =
                |need: &Need| board.review(need.root).is_some_and(|it| need.is_affected_by(&it));
            let is_stale = |index: &usize| {
                needs[*index].iter().any(|it| !before[*index].contains(it) && matters(it))
            };
            due = (0..self.roots.len()).filter(is_stale).filter(|_| self.has_flow()).collect();
        }
        *board.needs.lock() = needs;
    }

    /// Whether outputs flow. Roots are destroyed in reverse order, so each of those plans has today's.
    pub fn has_flow(&self) -> bool {
        !self.request.own_plans
            && !matches!(self.request.options.mode.policy().planning, PlanningMode::Destroy)
    }

    async fn plan_round(
        &self,
        mut waiting: BTreeSet<usize>,
        needs: &[Vec<Need>],
        board: &Board,
        known: &mut Known,
    ) {
        // Own plans need no order, but Terragrunt may rewrite a dependency's copy to read its outputs.
        let mut needs = needs.to_vec();
        for all in needs.iter_mut().filter(|_| !self.has_flow()) {
            all.retain(|it| matches!(it.via, Via::Dependency(_)));
        }
        for index in &waiting {
            board.set(*index, RootState::Waiting);
        }
        for cycle in components(&needs).into_iter().filter(|it| it.len() > 1) {
            let names: Vec<_> = cycle.iter().map(|it| self.roots[*it].name.as_str()).collect();
            let error = Diagnostic::error(
                "Cycle between roots",
                format!("These need each other: {}.", names.join(", ")),
            )
            .hint("`planscope stack --own-plans` plans each with today's outputs.");
            for index in cycle.into_iter().filter(|it| waiting.remove(it)) {
                board.set(
                    index,
                    RootState::Planned(self.failed(index, board, error.clone()).into()),
                );
            }
        }
        let (mut unfinished, mut running) = (waiting.clone(), FuturesUnordered::new());
        loop {
            let is_ready =
                |index: &usize| needs[*index].iter().all(|it| !unfinished.contains(&it.root));
            let room = Self::concurrency(self.request.options.parallelism) - running.len();
            for index in waiting.iter().copied().filter(is_ready).take(room).collect::<Vec<_>>() {
                waiting.remove(&index);
                running.push(async move { (index, self.plan_root(index, board).await) });
            }
            let Some((index, (review, Learnt { state, reads }))) = running.next().await else {
                return;
            };
            known.states[index] = state.or(known.states[index].take());
            known.reads[index].extend(reads);
            board.set(index, RootState::Planned(review.into()));
            unfinished.remove(&index);
        }
    }

    /// A root that reads its own state gets what was last applied, and so doesn't need itself.
    fn needs(&self, known: &Known) -> Vec<Vec<Need>> {
        let all = || 0..self.roots.len();
        let needs_of = |index: usize| {
            let mut needs = Vec::new();
            for (read, id) in &known.reads[index] {
                let owners = all().filter(|it| known.states[*it].as_ref() == Some(id));
                needs.extend(owners.map(|root| Need { root, via: Via::State(read.clone()) }));
            }
            if let Some(unit) = &self.roots[index].survey.unit {
                let read =
                    unit.dependencies().into_iter().map(|(label, it)| (it, Via::Dependency(label)));
                for (directory, via) in
                    read.chain(unit.needs().into_iter().map(|it| (it, Via::Order)))
                {
                    let directory = resolved(&directory);
                    let units = all().filter(|it| self.roots[*it].place.directory == directory);
                    needs.extend(units.map(|root| Need { root, via: via.clone() }));
                }
            }
            needs.retain(|it| it.root != index);
            needs
        };
        all().map(needs_of).collect()
    }
}

fn with_dependants(mut roots: BTreeSet<usize>, needs: &[Vec<Need>]) -> BTreeSet<usize> {
    for component in components(needs) {
        let mut needed = component.iter().flat_map(|it| &needs[*it]).map(|it| it.root);
        if needed.any(|it| roots.contains(&it)) {
            roots.extend(component);
        }
    }
    roots
}

/// The roots, each after those that it needs. Those in a cycle are together.
fn components(needs: &[Vec<Need>]) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = needs.iter().map(|_| graph.add_node(())).collect();
    for (index, needs) in needs.iter().enumerate() {
        for need in needs.iter().rev() {
            graph.add_edge(nodes[index], nodes[need.root], ());
        }
    }
    let sorted = |nodes: Vec<petgraph::graph::NodeIndex>| {
        nodes.iter().map(|it| it.index()).collect::<BTreeSet<_>>()
    };
    tarjan_scc(&graph).into_iter().map(|it| sorted(it).into_iter().collect()).collect()
}
