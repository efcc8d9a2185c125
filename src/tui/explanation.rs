//! One question about one plan, answered in the background.

use std::sync::Arc;

use crate::base::task::blocking;
use crate::planner::explain::{Explanation, Query};
use crate::planner::plan::{Progress, Snapshot};
use crate::report::{Line, Mask, why};
use crate::tui::view::Context;
use crate::tui::work::Derived;

#[derive(Default)]
pub struct ExplanationTask {
    /// By the plan's id and the question.
    result: Derived<(u64, Query), ExplanationResult>,
    wanted: Option<(u64, Query)>,
    progress: Arc<Progress>,
}

pub struct ExplanationResult {
    pub explanation: Explanation,
    pub mask: Mask,
    pub summary: Line,
    /// The masked label of each finding, for the filter.
    pub labels: Vec<String>,
    /// Of the longest cause's name.
    pub cause_width: usize,
}

impl ExplanationTask {
    /// Asks about the plan on screen, and gives up any earlier question. Gives whether an answer arrived.
    pub fn want(&mut self, query: Query, context: &mut Context<'_>) -> bool {
        let (shown, source) = (context.shown.clone(), context.plans.source());
        let key = (shown.id, query.clone());
        if self.wanted.replace(key.clone()).as_ref() != Some(&key) {
            self.progress = Arc::default();
        }
        let progress = self.progress.clone();
        self.result.want_async(key, context.effects, async move {
            let explanation = source.why(&shown.plan, &query, &progress).await;
            blocking(move || {
                let mask = why::mask(&shown.plan, &explanation);
                let labels = explanation
                    .findings
                    .iter()
                    .map(|it| why::label(it, &mask).to_string())
                    .collect();
                let cause_width =
                    explanation.findings.iter().map(|it| it.cause.name().len()).max().unwrap_or(0);
                ExplanationResult {
                    summary: why::summary(&explanation),
                    labels,
                    cause_width,
                    mask,
                    explanation,
                }
            })
            .await
        })
    }

    pub fn cancel(&mut self) {
        self.wanted = None;
        self.result.cancel();
    }

    /// The last answer about the same objects, which stays while the plan is made again or probes run.
    pub fn result(&self) -> Option<&ExplanationResult> {
        let ((_, answered), (_, wanted)) = (self.result.key()?, self.wanted.as_ref()?);
        if answered.focus == wanted.focus { self.result.get() } else { None }
    }

    /// How far it has come, while the answer is being sought.
    pub fn progress(&self) -> Option<Snapshot> {
        self.result.is_pending().then(|| self.progress.snapshot())
    }
}
