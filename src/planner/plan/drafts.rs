//! Drafts: whole plans that are made while a plan waits for its reads, from the stored state and the reads so far.
//!
//! A draft only looks on. It reads no stored object, opens nothing and configures no provider: it borrows all that from
//! the plan, which runs as it would without drafts. A data source is read by whichever gets to it first, once for both.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{OnceCell, SetOnce};

use super::context::{PlanContext, Services};
use super::ephemerals::Ephemerals;
use super::moves::Moves;
use super::node_context::{NodeRecord, NodeValues};
use super::permits::Permits;
use super::read_tally::{ENOUGH_TIMED, ReadTally};
use super::{Action, Instance, Outcome, Pass, Plan, assemble, passes, secrets};
use crate::base::address::{ObjectAddress, ResourceMode};
use crate::base::value::Value;
use crate::planner::graph::{ConfigGraph, NodeId, NodeKind};
use crate::provider::{CallResult, Handle, Request};

/// How often a plan considers making a draft.
const POLL: Duration = Duration::from_millis(10);
/// The least time between two drafts, unless a selected or urgent object has been read.
const PAUSE: Duration = Duration::from_millis(500);
/// A draft is followed by a rest of this many times what it took, which leaves the processor to the plan.
const REST_FACTOR: u32 = 2;

/// The drift that an earlier plan found: each such object as it was stored, and as it was read. Until it has been read
/// again, a draft takes the object to be as it was read.
#[derive(Default)]
pub struct EarlierDrift(HashMap<ObjectAddress, (Value, Option<Value>)>);

impl EarlierDrift {
    pub fn of(plan: &Plan) -> Self {
        let drifted = plan.instances.iter().filter(|it| it.drift().is_some());
        let both =
            |it: &Instance| Some((it.address.clone(), (it.previous.clone()?, it.prior.clone())));
        Self(drifted.filter_map(both).collect())
    }

    /// `Some(None)` if the object was gone. An apply may have stored it anew since, and then the state knows better.
    pub(super) fn reading(&self, object: &ObjectAddress, stored: &Value) -> Option<&Option<Value>> {
        let (previous, prior) = self.0.get(object)?;
        (previous == stored).then_some(prior)
    }
}

type SharedReads = HashMap<(Option<ObjectAddress>, Request), Arc<OnceCell<CallResult>>>;

/// What a plan and its drafts share.
pub struct Drafting {
    pub earlier: Arc<EarlierDrift>,
    /// The result of each provider and ephemeral resource, once the plan's walk has it.
    lent: HashMap<NodeId, SetOnce<(NodeValues, NodeRecord)>>,
    /// Of data sources and imports. The providers' cache would not do, since it forgets errors.
    reads: Mutex<SharedReads>,
    /// The plan's own, so that `-parallelism` bounds the reads of all together.
    permits: Permits,
}

impl Drafting {
    pub fn new(graph: &ConfigGraph, earlier: Arc<EarlierDrift>, permits: Permits) -> Self {
        let is_lent = |id: &&NodeId| match &graph.node(**id).key.kind {
            NodeKind::Provider(_) => true,
            NodeKind::Resource(resource) => resource.mode == ResourceMode::Ephemeral,
            _ => false,
        };
        let lent = graph.order().iter().filter(is_lent).map(|id| (*id, SetOnce::new())).collect();
        Self { earlier, lent, reads: Mutex::default(), permits }
    }

    /// The plan's walk must offer each node that it finishes.
    pub fn lend(&self, id: NodeId, values: &NodeValues, record: &NodeRecord) {
        if let Some(place) = self.lent.get(&id) {
            _ = place.set((values.clone(), record.clone()));
        }
    }

    /// Waits for the plan to finish the node. `None` for one that a draft works out by itself.
    pub async fn borrow(&self, id: NodeId) -> Option<(NodeValues, NodeRecord)> {
        Some(self.lent.get(&id)?.wait().await.clone())
    }

    pub async fn read_once(
        &self,
        to: &Handle,
        about: Option<&ObjectAddress>,
        request: Request,
    ) -> CallResult {
        let result =
            self.reads.lock().entry((about.cloned(), request.clone())).or_default().clone();
        let read = async || {
            let _permit = self.permits.for_call().await;
            to.call(about, request).await
        };
        result.get_or_init(read).await.clone()
    }
}

/// What each draft starts from: the plan as it was once it had been validated.
pub struct Drafter<'a> {
    pub context: &'a PlanContext,
    pub moves: &'a Moves<'a>,
    pub validated: Plan,
    pub invalid: HashSet<NodeId>,
}

struct LastDraft {
    began_with: ReadTally,
    ended: Instant,
    rest: Duration,
}

impl LastDraft {
    fn is_out_of_date(&self, now: &ReadTally) -> bool {
        let is_awaited = now.awaited > self.began_with.awaited;
        let pause = if is_awaited { self.rest } else { self.rest.max(PAUSE) };
        now.done > self.began_with.done && self.ended.elapsed() >= pause
    }
}

impl Drafter<'_> {
    /// Makes a draft whenever reads are slow, someone is waiting for one, and it would say something new.
    pub async fn run(self) -> Infallible {
        let progress = &self.context.services.progress;
        let mut last: Option<LastDraft> = None;
        loop {
            tokio::time::sleep(POLL).await;
            let tally = progress.read_tally();
            if !tally.is_slow()
                || !progress.is_draft_awaited()
                || last.as_ref().is_some_and(|it| !it.is_out_of_date(&tally))
            {
                continue;
            }
            if last.is_none() {
                self.read_first_what_is_borrowed();
            }
            let began = Instant::now();
            // A busy machine can make the first reads look slow, and a draft takes as much memory as a plan.
            let proves_needless = async {
                while !progress.read_tally().is_quick() {
                    tokio::time::sleep(POLL).await;
                }
            };
            tokio::select! {
                draft = self.draft() => draft.into_iter().for_each(|it| progress.offer_draft(it)),
                () = proves_needless, if tally.done < ENOUGH_TIMED => continue,
            }
            // The first draft spends its time on provider calls that the plan needs too.
            let rest = if last.is_none() { Duration::ZERO } else { began.elapsed() * REST_FACTOR };
            last = Some(LastDraft { began_with: tally, ended: Instant::now(), rest });
        }
    }

    /// A provider's settings may come from objects, such as a cluster, and no draft can be made until those are read.
    fn read_first_what_is_borrowed(&self) {
        let PlanContext { graph, stored, services, drafting, .. } = self.context;
        let borrowed = drafting.iter().flat_map(|it| it.lent.keys().copied());
        for id in graph.with_ancestors(borrowed) {
            let Some(path) = graph.node(id).key.resource() else { continue };
            for entry in stored.of(&path) {
                services.progress.read_order().make_urgent(&entry.address);
            }
        }
    }

    async fn draft(&self) -> Option<Plan> {
        let providers = self.context.services.providers.clone();
        // A token of its own, since its scopes go on evaluating after the plan has been cancelled.
        let cancel = providers.stopping().child_token();
        let cancel_on_drop = cancel.clone().drop_guard();
        let ephemerals = Ephemerals::new(&providers, &cancel);
        let services = Services { providers, progress: Arc::default(), ephemerals, cancel };
        let mut finished = services.progress.subscribe();
        let context = Arc::new(self.context.for_draft(services));

        let mut draft = Plan { is_draft: true, ..self.validated.clone() };
        let following = async {
            while let Some((pass, instance)) = finished.recv().await {
                if pass != Pass::PreDestroy {
                    self.read_first_if_changed(&instance);
                }
            }
        };
        tokio::select! {
            result = passes::walk_validated(&context, self.invalid.clone(), self.moves, &mut draft) => result.ok()?,
            () = following => return None,
        }
        draft.instances.iter().for_each(|it| self.read_first_if_changed(it));
        context.secrets.adopt_sent(&self.context.secrets);
        secrets::conclude(&mut draft);
        assemble::without_repeats(&mut draft.diagnostics);
        cancel_on_drop.disarm();
        Some(draft)
    }

    fn read_first_if_changed(&self, instance: &Instance) {
        let is_changed = instance.action() != Action::NoOp
            || instance.moved_from.is_some()
            || instance.outcome == Outcome::Failed;
        if is_changed && instance.is_unread {
            self.context.services.progress.read_order().make_urgent(&instance.address);
        }
    }
}
