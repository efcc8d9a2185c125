//! The plan of each request, made in the background when something wants it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;

use super::marks_file;
use super::selection::Selection;
use super::view::DisplayedPlan;
use super::work::{Derived, Effect, discard};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::task::blocking;
use crate::planner::explain::{Explanation, Query};
use crate::planner::moved::{Refactoring, Untried};
use crate::planner::plan::{
    Action, Instance, Mode, Options, Outcome, Plan, PlanRequest, Progress, Snapshot,
};
use crate::planner::review::Base;
use crate::planner::team::Team;
use crate::report::Mask;
use crate::session::{Description, Session};

/// What the explorer asks of a [`Session`], whose methods these are.
#[async_trait]
pub trait Source: Send + Sync {
    async fn plan(&self, request: &PlanRequest, progress: &Arc<Progress>) -> Plan;
    async fn why(&self, plan: &Plan, query: &Query, progress: &Arc<Progress>) -> Explanation;
    async fn moves(&self, plan: &Plan, progress: &Arc<Progress>) -> Result<Refactoring, Untried>;
    fn base_name(&self) -> Option<String> {
        None
    }
    async fn plan_base(&self, _: &Options, _: &Arc<Progress>) -> Option<Base> {
        None
    }
    fn describe(&self) -> Description;
    fn read_at(&self, plan: &Plan) -> Option<SystemTime>;
    fn team(&self) -> Result<Team, Diagnostic>;
    /// Where the review marks of this Terraform workspace are kept.
    fn marks_file(&self, workspace: &str) -> Option<PathBuf>;
    fn reload(&self);
    fn refresh(&self);
}

#[async_trait]
impl Source for Session {
    async fn plan(&self, request: &PlanRequest, progress: &Arc<Progress>) -> Plan {
        Session::plan(self, request, progress).await
    }

    async fn why(&self, plan: &Plan, query: &Query, progress: &Arc<Progress>) -> Explanation {
        Session::why(self, plan, query, progress).await
    }

    fn base_name(&self) -> Option<String> {
        Session::base_name(self).map(str::to_owned)
    }

    async fn plan_base(&self, options: &Options, progress: &Arc<Progress>) -> Option<Base> {
        Session::plan_base(self, options, progress).await
    }

    async fn moves(&self, plan: &Plan, progress: &Arc<Progress>) -> Result<Refactoring, Untried> {
        Session::moves(self, plan, progress).await
    }

    fn describe(&self) -> Description {
        Session::describe(self)
    }

    fn read_at(&self, plan: &Plan) -> Option<SystemTime> {
        Session::read_at(self, plan)
    }

    fn team(&self) -> Result<Team, Diagnostic> {
        Session::team(self)
    }

    fn marks_file(&self, workspace: &str) -> Option<PathBuf> {
        marks_file::path(&self.describe(), workspace)
    }

    fn reload(&self) {
        Session::reload(self);
    }

    fn refresh(&self) {
        Session::refresh(self);
    }
}

pub struct Plans {
    source: Arc<dyn Source>,
    /// What the user has asked for. Each mode's request is this one in that mode.
    request: PlanRequest,
    /// Grows whenever the plans go out of date.
    generation: u64,
    slots: HashMap<PlanRequest, Slot>,
    /// By generation and mode.
    base: Derived<(u64, Mode), Option<Arc<PlannedBase>>>,
}

/// The plan of `--base`.
pub struct PlannedBase {
    pub base: Base,
    /// The same plan, for drawing. Its id is the cache key for whatever is computed from the base.
    pub shown: Arc<DisplayedPlan>,
}

#[derive(Default)]
struct Slot {
    planned: Derived<u64, Planned>,
    /// The latest draft of a plan that is not finished, by its number. It is newer than `planned`.
    draft: Derived<u64, Planned>,
    progress: Arc<Progress>,
    /// Whether something on screen needs it.
    watched: bool,
}

#[derive(Clone)]
pub struct Planned {
    pub latest: Arc<DisplayedPlan>,
    /// The plan before, if the latest has nothing but errors.
    pub last_good: Option<Arc<DisplayedPlan>>,
    /// When the oldest cloud reading behind [`Self::shown`] was taken.
    pub read_at: Option<SystemTime>,
}

impl Planned {
    pub fn shown(&self) -> &Arc<DisplayedPlan> {
        self.last_good.as_ref().unwrap_or(&self.latest)
    }
}

impl Plans {
    pub fn new(source: Arc<dyn Source>, options: Options) -> Self {
        Self {
            source,
            request: options.into(),
            generation: 0,
            slots: HashMap::new(),
            base: Derived::default(),
        }
    }

    pub fn source(&self) -> Arc<dyn Source> {
        self.source.clone()
    }

    /// Takes in finished plans, and forgets which were wanted.
    pub fn receive(&mut self, effects: &mut Vec<Effect>) {
        for slot in self.slots.values_mut() {
            if slot.planned.receive(effects) {
                slot.draft.cancel();
                if slot.draft.get().is_some() {
                    discard(std::mem::take(&mut slot.draft), effects);
                }
            }
            slot.draft.receive(effects);
            if let Some(old) = slot.planned.get()
                && slot.planned.is_pending()
                && slot.progress.snapshot().reads.is_some()
            {
                old.shown().outdate_reads();
            }
            slot.watched = false;
        }
    }

    /// The mode's plan, which may be out of date while a new one is made.
    pub fn want(&mut self, mode: Mode, effects: &mut Vec<Effect>) -> Option<Planned> {
        let slot = self.start(mode, effects);
        slot.watched = true;
        slot.planned.get().cloned()
    }

    /// While the mode's plan is being made, has the selection read first, and asks for the next draft or for none.
    pub fn follow(
        &mut self,
        mode: Mode,
        selection: Option<Selection>,
        wants_drafts: bool,
        effects: &mut Vec<Effect>,
    ) {
        let followed = self.request.in_mode(mode);
        for (request, slot) in self.slots.iter_mut().filter(|(_, it)| it.planned.is_pending()) {
            slot.progress.select(selection.as_ref().and_then(Selection::to_read));
            if wants_drafts && *request == followed {
                let number = slot.draft.key().map_or(0, |last| last + 1);
                slot.draft.want_async(
                    number,
                    effects,
                    next_draft(self.source.clone(), slot.progress.clone()),
                );
            } else {
                slot.draft.cancel();
            }
        }
    }

    /// The latest draft of the mode's plan, until that is finished.
    pub fn draft(&self, mode: Mode) -> Option<&Planned> {
        self.slot(mode)?.draft.get()
    }

    /// Plans `other` before it is asked for, if the finished plan of `mode` has read all that it needs.
    pub fn plan_ahead(&mut self, mode: Mode, other: Mode, effects: &mut Vec<Effect>) {
        let done = self.slot(mode).filter(|it| it.planned.key() == Some(&self.generation));
        let is_started = self.slot(other).is_some_and(|it| {
            it.planned.is_pending() || it.planned.key() == Some(&self.generation)
        });
        let plan = done.and_then(|it| it.planned.get()).map(|it| &it.latest.plan);
        if !is_started && plan.is_some_and(|plan| has_read_enough(plan, other)) {
            self.start(other, effects);
        }
    }

    pub fn base_name(&self) -> Option<String> {
        self.source.base_name()
    }

    /// Plans the base, if there is one, once the mode's own plan has read all that both need.
    pub fn want_base(&mut self, mode: Mode, effects: &mut Vec<Effect>) {
        self.base.receive(effects);
        let is_planned =
            self.slot(mode).is_some_and(|it| it.planned.key() == Some(&self.generation));
        if !is_planned || self.base_name().is_none() {
            return;
        }
        let (source, progress) = (self.source.clone(), Arc::default());
        let options = self.request.options.in_mode(mode);
        self.base.want_async((self.generation, mode), effects, async move {
            let base = source.plan_base(&options, &progress).await?;
            blocking(move || {
                let shown = DisplayedPlan::new(base.plan.clone(), Mask::of([&base.plan])).into();
                Some(Arc::new(PlannedBase { base, shown }))
            })
            .await
        });
    }

    /// The base's plan in this mode, which may be out of date while a new one is made.
    pub fn base(&self, mode: Mode) -> Option<&Arc<PlannedBase>> {
        if self.base.key()?.1 == mode { self.base.get()?.as_ref() } else { None }
    }

    fn slot(&self, mode: Mode) -> Option<&Slot> {
        self.slots.get(&self.request.in_mode(mode))
    }

    fn start(&mut self, mode: Mode, effects: &mut Vec<Effect>) -> &mut Slot {
        let request = self.request.in_mode(mode);
        let slot = self.slots.entry(request.clone()).or_default();
        if slot.planned.key() != Some(&self.generation) && !slot.planned.is_pending() {
            slot.progress = Arc::default();
            let (source, progress) = (self.source.clone(), slot.progress.clone());
            let before = slot.planned.get().cloned();
            let on_screen = slot.draft.get().or(before.as_ref()).map(|it| it.shown().clone());
            slot.planned.want_async(self.generation, effects, async move {
                progress.allow_drafts(on_screen.as_ref().map(|it| &it.plan));
                drop(on_screen);
                let plan = source.plan(&request, &progress).await;
                let read_at = source.read_at(&plan);
                blocking(move || succeed(&*source, before, plan, read_at)).await
            });
        }
        slot
    }

    pub fn get(&self, mode: Mode) -> Option<&Planned> {
        self.slot(mode)?.planned.get()
    }

    /// How far the mode's plan has come, while it is being made.
    pub fn progress(&self, mode: Mode) -> Option<Snapshot> {
        let slot = self.slot(mode).filter(|slot| slot.planned.is_pending())?;
        Some(slot.progress.snapshot())
    }

    /// The same for any plan that the screen is waiting for.
    pub fn awaited(&self) -> Option<Snapshot> {
        let watched =
            Mode::ALL.into_iter().filter(|it| self.slot(*it).is_some_and(|it| it.watched));
        watched.filter_map(|mode| self.progress(mode)).next()
    }

    /// From now on, plans have these root variables. Each mode's last plan stays on screen until its next is made.
    pub fn set_variables(&mut self, variables: &BTreeMap<String, String>) {
        if self.request.overrides.variables == *variables {
            return;
        }
        self.request.overrides.variables.clone_from(variables);
        let slots =
            self.slots.drain().map(|(old, slot)| (self.request.in_mode(old.options.mode), slot));
        self.slots = slots.collect();
        self.outdate();
    }

    pub fn reload(&mut self) {
        self.outdate();
        self.source.reload();
    }

    pub fn refresh(&mut self) {
        self.outdate();
        let all = self.slots.values().flat_map(|it| [it.planned.get(), it.draft.get()]);
        all.flatten().for_each(|it| it.shown().outdate_reads());
        self.source.refresh();
    }

    /// Drops every plan, for a source that now gives others.
    pub fn start_over(&mut self) {
        self.outdate();
        self.slots.clear();
    }

    fn outdate(&mut self) {
        self.generation += 1;
        self.base.cancel();
        for slot in self.slots.values_mut() {
            slot.planned.cancel();
            slot.draft.cancel();
        }
    }
}

/// A draft that has nothing but errors is passed over, since reads may still mend them.
async fn next_draft(source: Arc<dyn Source>, progress: Arc<Progress>) -> Planned {
    loop {
        let draft = progress.next_draft().await;
        if !is_blank(&draft) {
            let read_at = source.read_at(&draft);
            return blocking(move || succeed(&*source, None, draft, read_at)).await;
        }
    }
}

fn succeed(
    source: &dyn Source,
    before: Option<Planned>,
    mut plan: Plan,
    read_at: Option<SystemTime>,
) -> Planned {
    let team = source.team().unwrap_or_else(|mut problem| {
        // The plan is sound, but it is judged without the team's rules.
        problem.severity = Severity::Warning;
        plan.diagnostics.push(problem);
        Team::default()
    });
    match before.filter(|before| is_blank(&plan) && !is_blank(&before.shown().plan)) {
        None => {
            let mask = Mask::of([&plan]);
            Planned {
                latest: Arc::new(DisplayedPlan::judged(plan, mask, &team)),
                last_good: None,
                read_at,
            }
        }
        Some(before) => {
            // A plan that failed early has met no secret, but its errors may quote one.
            let mask = Mask::of([&plan, &before.shown().plan]);
            let last_good = Some(before.shown().clone());
            Planned {
                latest: Arc::new(DisplayedPlan::judged(plan, mask, &team)),
                last_good,
                ..before
            }
        }
    }
}

/// Whether a plan has nothing to show but its errors.
pub fn is_blank(plan: &Plan) -> bool {
    let failed_in_a_provider =
        |it: &Instance| it.outcome == Outcome::Failed && !it.calls.is_empty();
    plan.errored()
        && !plan.instances.iter().any(|it| it.outcome == Outcome::Done || failed_in_a_provider(it))
}

/// Failed calls are not remembered, a deferred data source has not been read, and refresh-only imports nothing.
fn has_read_enough(plan: &Plan, other: Mode) -> bool {
    let imports = plan.inputs.as_ref().is_some_and(|it| !it.config.module.imports.is_empty());
    !plan.errored()
        && (other.flags().skip_refresh || !plan.options.mode.flags().skip_refresh)
        && (other.flags().skip_plan_changes || !imports)
        && plan.instances.iter().all(|it| it.action() != Action::Read)
}
