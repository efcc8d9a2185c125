//! Gives a session's plans the planned outputs of the roots that it reads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Mutex;

use super::live::Live;
use super::workspace::terragrunt::{Planned, Unit};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::lang::config::StateRead;
use crate::planner::plan::{CarriedInput, Plan, PlanRequest, Progress, Upstream, UpstreamRoot};

type Carried = (BTreeMap<String, CarriedInput>, Diagnostics);

#[derive(Default)]
pub struct Feed {
    pub states: BTreeMap<StateRead, UpstreamRoot>,
    pub dependencies: Planned,
    /// Why the root can't be planned with today's outputs, if that is known before it is tried.
    pub own_failure: Option<Diagnostic>,
    is_off: AtomicBool,
    /// For as long as the unit stays as it is.
    carried: Mutex<Option<(Arc<Unit>, Carried)>>,
}

impl Feed {
    pub fn is_empty(&self) -> bool {
        self.states.is_empty() && self.dependencies.is_empty()
    }

    /// The names of the roots whose outputs it gives.
    pub fn roots(&self) -> Vec<String> {
        let all = self.states.values().chain(self.dependencies.values());
        all.map(|it| it.name.clone()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn is_on(&self) -> bool {
        !self.is_off.load(Ordering::Relaxed)
    }

    /// While it is off, the session makes the root's own plan, as Terraform would today.
    pub fn switch(&self, is_on: bool) {
        self.is_off.store(!is_on, Ordering::Relaxed);
    }

    pub(super) async fn plan(
        &self,
        live: &Arc<Live>,
        request: &PlanRequest,
        progress: &Arc<Progress>,
    ) -> Plan {
        if !self.is_on() {
            return match &self.own_failure {
                Some(error) => Plan::failed(&request.options, error.clone().into()),
                None => live.plan(request, progress).await,
            };
        }
        // After an edit, this has Terragrunt asked again.
        let unit = live.inputs(progress).await.and_then(|_| live.unit());
        let (upstream, warnings) = match self.upstream(unit).await {
            Ok(found) => found,
            Err(error) => return Plan::failed(&request.options, error.into()),
        };
        let mut request = request.clone();
        request.overrides.upstream = upstream;
        let mut plan = live.plan(&request, progress).await;
        plan.diagnostics.extend(warnings);
        plan
    }

    /// What a plan takes from it, and a warning for all that can't be given.
    pub(super) async fn upstream(
        &self,
        unit: Option<Arc<Unit>>,
    ) -> Result<(Upstream, Diagnostics), Diagnostic> {
        let mut carried = Carried::default();
        if let Some(unit) = unit.filter(|_| !self.dependencies.is_empty()) {
            let mut kept = self.carried.lock().await;
            carried = match kept.as_ref().filter(|(known, _)| Arc::ptr_eq(known, &unit)) {
                Some((_, carried)) => carried.clone(),
                None => unit.carry(&self.dependencies).await?,
            };
            *kept = Some((unit, carried.clone()));
        }
        Ok((Upstream { states: self.states.clone(), inputs: carried.0 }, carried.1))
    }
}
