//! Opens and plans one root, with what the roots before it have planned.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Board, PROVIDERS, RootState, Stack};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::host::relative;
use crate::base::task::blocking;
use crate::base::text::first_few;
use crate::lang::config::StateRead;
use crate::planner::explain::Query;
use crate::planner::plan::{Options, Plan, Progress, UpstreamRoot};
use crate::planner::stack::RootReview;
use crate::session::base::BaseSource;
use crate::session::git::Revision;
use crate::session::workspace::terragrunt::{Outputs, Unit, with_planned_outputs};
use crate::session::workspace::{Settings, StateId};
use crate::session::{Feed, Session};

/// That one root needs another.
#[derive(Clone, PartialEq)]
pub struct Need {
    pub root: usize,
    pub via: Via,
}

#[derive(Clone, PartialEq)]
pub enum Via {
    State(StateRead),
    /// The label of a `dependency` block.
    Dependency(String),
    /// Terragrunt runs the other first, whether or not its outputs are read.
    Order,
}

/// What a root's plan has shown of its state and of those that it reads.
#[derive(Default)]
pub struct Learnt {
    pub state: Option<StateId>,
    pub reads: BTreeMap<StateRead, StateId>,
}

impl Need {
    /// Whether the needed root's plan makes any difference to the one that needs it.
    pub fn is_affected_by(&self, needed: &RootReview) -> bool {
        needed.plan.errored() || needed.is_uncertain() || self.takes_outputs(&needed.plan)
    }

    /// A state that doesn't exist yet can't be read, even for no outputs.
    fn takes_outputs(&self, plan: &Plan) -> bool {
        let is_new = plan.inputs.as_ref().is_some_and(|it| it.state.lineage.is_empty());
        !plan.errored() && self.via != Via::Order && (plan.changes_outputs() || is_new)
    }
}

impl Stack {
    /// A session on the root, fed by the plans on the board. Close it through the request's `sessions`.
    pub async fn open(
        &self,
        index: usize,
        board: &Board,
    ) -> Result<(Arc<Session>, Options), Diagnostic> {
        self.open_against(index, board, None).await
    }

    /// `revision` is the base, if it need not follow later edits.
    async fn open_against(
        &self,
        index: usize,
        board: &Board,
        revision: Option<Revision>,
    ) -> Result<(Arc<Session>, Options), Diagnostic> {
        let root = &self.roots[index];
        let mut feed = self.feed(index, board, |it| Some(it.plan.clone()));
        let for_root =
            |unit| self.request.flags.for_root(&root.place, root.survey.variables.as_ref(), unit);
        let unit = match (&root.survey.unit, &root.survey.error) {
            (_, Some(error)) => return Err(error.clone()),
            (None, None) => None,
            (Some(description), None) => {
                let flavor = for_root(None)?.0.flavor;
                let open = |outputs| Unit::open(description.clone(), flavor, outputs);
                Some(Arc::new(match open(Outputs::default()).await {
                    // It may need outputs that its dependencies don't have yet.
                    Err(error) if !feed.dependencies.is_empty() => {
                        feed.own_failure = Some(error);
                        let opened =
                            open(Outputs::with_placeholders(description, &feed.dependencies)).await;
                        opened.map_err(|it| with_planned_outputs(it, &feed.dependencies))?
                    }
                    opened => opened?,
                }))
            }
        };
        let (settings, invocation, options) = for_root(unit)?;
        let settings = Settings { shared: Some(self.shared.clone()), ..settings };
        let mut session = Session::workspace(settings, invocation);
        session.base =
            self.request.base.as_ref().map(|name| BaseSource::of_revision(name, revision));
        let of_base = self.feed(index, board, |it| Some(Arc::new(it.base.as_ref()?.plan.clone())));
        session.feed = (!feed.is_empty()).then(|| feed.into());
        session.base_feed = (!of_base.is_empty()).then_some(of_base);
        Ok((self.request.sessions.add(session), options))
    }

    pub(super) async fn plan_root(&self, index: usize, board: &Board) -> (RootReview, Learnt) {
        let planned = async {
            self.check_needs(index, board)?;
            let wanted = self.roots[index].survey.provider_configurations.clamp(1, PROVIDERS);
            let _providers = self.providers.acquire_many(wanted as u32).await;
            let progress = Arc::<Progress>::default();
            board.set(index, RootState::Planning(progress.clone()));
            let (session, options) = self.open_against(index, board, self.revision.clone()).await?;
            let planned = self.review(index, board, &session, options, &progress).await;
            self.request.sessions.close(&session).await;
            planned
        };
        planned.await.unwrap_or_else(|error| (self.failed(index, board, error), Learnt::default()))
    }

    pub(super) fn failed(&self, index: usize, board: &Board, error: Diagnostic) -> RootReview {
        self.unreviewed(index, board, Plan::failed(&self.request.options, error.into()))
    }

    fn unreviewed(&self, index: usize, board: &Board, plan: Plan) -> RootReview {
        let needs: BTreeSet<_> =
            board.needs(index).iter().map(|it| self.roots[it.root].name.clone()).collect();
        let root = &self.roots[index];
        RootReview::new(root.name.clone(), root.path.clone(), needs.into_iter().collect(), plan)
    }

    async fn review(
        &self,
        index: usize,
        board: &Board,
        session: &Session,
        options: Options,
        progress: &Arc<Progress>,
    ) -> Result<(RootReview, Learnt), Diagnostic> {
        let settings = session.settings().ok_or_else(Diagnostic::cancelled)?;
        let mut team = Settings { cwd: self.request.top.clone(), ..settings.clone() }.team()?;
        let (request, unwatched) = (options.clone().into(), Arc::default());
        let (mut plan, base) =
            tokio::join!(session.plan(&request, progress), session.plan_base(&options, &unwatched));
        team.risks.extend(base.iter().flat_map(|it| it.lost_rules.clone()));
        let (mut own, mut upstream) = (None, Vec::new());
        if let Some(feed) = session.feed() {
            upstream = feed.roots();
            feed.switch(false);
            compare_with_own(
                &mut plan,
                own.insert(session.plan(&request, &unwatched).await),
                &upstream,
            );
        }
        plan.diagnostics.extend(self.inherited_doubt(index, board));
        let hidden = if self.request.counts_hidden {
            session
                .why_since(&plan, None, &Query::default(), team.clone(), &unwatched)
                .await
                .hidden()
        } else {
            0
        };
        let reads = plan
            .state_reads()
            .filter_map(|it| Some((it.clone(), StateId::of_read(&it, &settings.root)?)));
        let state = plan
            .inputs
            .as_ref()
            .and_then(|it| StateId::of_workspace(settings, Some(&it.config.module)));
        let learnt = Learnt { state, reads: reads.collect() };
        let review = RootReview { base, team, hidden, ..self.unreviewed(index, board, plan) };
        Ok((blocking(move || review.reviewed(own.as_ref(), &upstream)).await, learnt))
    }

    /// The planned roots that this one needs, while outputs flow.
    fn needed(&self, index: usize, board: &Board) -> Vec<(Need, Arc<RootReview>)> {
        let needs = if self.has_flow() { board.needs(index) } else { Vec::new() };
        needs
            .into_iter()
            .filter_map(|need| Some((need.clone(), board.review(need.root)?)))
            .collect()
    }

    fn feed(
        &self,
        index: usize,
        board: &Board,
        side: impl Fn(&RootReview) -> Option<Arc<Plan>>,
    ) -> Feed {
        let mut feed = Feed::default();
        for (need, needed) in self.needed(index, board) {
            let Some(plan) = side(&needed).filter(|it| need.takes_outputs(it)) else { continue };
            let directory = relative(
                &self.roots[need.root].place.directory,
                &self.roots[index].place.directory,
            );
            let root = UpstreamRoot { name: needed.name.clone(), directory, plan };
            match need.via {
                Via::State(read) => _ = feed.states.insert(read, root),
                Via::Dependency(label) => _ = feed.dependencies.insert(label, root),
                Via::Order => {}
            }
        }
        feed
    }

    fn check_needs(&self, index: usize, board: &Board) -> Result<(), Diagnostic> {
        let needed = self.needed(index, board);
        let hint = "`planscope stack --own-plans` plans it with today's outputs.";
        let failed: BTreeSet<_> =
            needed.iter().filter(|it| it.1.plan.errored()).map(|it| &it.1.name).collect();
        if !failed.is_empty() {
            let detail = format!("It needs {}, which could not be planned.", first_few(failed));
            return Err(Diagnostic::error("Not planned", detail).hint(hint));
        }
        for (need, first) in needed.iter().filter(|it| it.0.via != Via::Order) {
            if let Some((_, second)) =
                needed.iter().find(|it| it.0.via == need.via && it.0.root != need.root)
            {
                let detail =
                    format!("It reads a state that both {} and {} keep.", first.name, second.name);
                return Err(Diagnostic::error("Not planned", detail).hint(hint));
            }
        }
        Ok(())
    }

    fn inherited_doubt(&self, index: usize, board: &Board) -> Option<Diagnostic> {
        let needed = self.needed(index, board);
        let uncertain =
            needed.iter().filter(|(need, it)| need.via != Via::Order && it.is_uncertain());
        let names: BTreeSet<_> = uncertain.map(|it| &it.1.name).collect();
        (!names.is_empty()).then(|| {
            let detail = format!(
                "It reads the outputs of {}, which may change more than is planned.",
                first_few(names)
            );
            Diagnostic::warning("Uncertain outputs", detail).code(Code::NotCarried)
        })
    }
}

/// Says which errors come only with the upstream roots' planned outputs, and whether the root can't do without those.
fn compare_with_own(plan: &mut Plan, own: &Plan, upstream: &[String]) {
    let roots = first_few(upstream);
    if own.errored() && !plan.errored() {
        plan.notes.push(format!("Its own plan fails until {roots} is applied."));
    }
    let is_own = |error: &Diagnostic| {
        own.diagnostics.iter().any(|it| (&it.summary, &it.span) == (&error.summary, &error.span))
    };
    for error in
        plan.diagnostics.iter_mut().filter(|it| it.is_error() && it.span.is_some() && !is_own(it))
    {
        error.detail += &format!(
            "\n\nThis comes with the planned outputs of {roots}. If one of those is unknown, what happens here can be told only after that apply."
        );
    }
}
