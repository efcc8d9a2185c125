//! Plans that read only what one question needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Session, Source};
use crate::base::address::InstanceAddress;
use crate::planner::plan::{Options, Plan, PlanRequest, Progress};

impl Session {
    /// A plan in which all that `needed` asks for has been read, and the other objects are as the state has them.
    ///
    /// It starts from the request's `reads_only`, and plans again for as long as `needed` asks for more, since what a
    /// read finds can widen the question. `None` from it means everything. An error may come from a stale value, so it
    /// stands only after everything has been read. The plan has a `reads_only` only if something was left unread.
    pub async fn plan_reading(
        &self,
        request: &PlanRequest,
        needed: impl Fn(&Plan) -> Option<BTreeSet<InstanceAddress>>,
        progress: &Arc<Progress>,
    ) -> Plan {
        let is_live = matches!(self.source, Source::Workspace(_));
        let mut reads_only = request.options.reads_only.clone().filter(|_| is_live);
        loop {
            let options = Options { reads_only, ..request.options.clone() };
            let mut plan = self.plan(&PlanRequest { options, ..request.clone() }, progress).await;
            if !plan.instances.iter().any(|it| plan.left_unread(it)) {
                plan.options.reads_only = None;
                return plan;
            }
            reads_only = match if plan.errored() { None } else { needed(&plan) } {
                Some(wanted) if !plan.lacks_reads(&wanted) => {
                    // What is yet to be created needs no read, and belongs to the answer all the same.
                    plan.options.reads_only = Some(with_earlier(wanted, &plan));
                    return plan;
                }
                wanted => wanted.map(|it| with_earlier(it, &plan)),
            };
        }
    }
}

fn with_earlier(
    mut wanted: BTreeSet<InstanceAddress>,
    plan: &Plan,
) -> Arc<BTreeSet<InstanceAddress>> {
    wanted.extend(plan.options.reads_only.iter().flat_map(|it| it.iter().cloned()));
    Arc::new(wanted)
}
