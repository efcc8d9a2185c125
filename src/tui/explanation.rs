//! Runs `why` in the background, for the Plan and Why views.

use std::sync::Arc;

use crate::base::task::blocking;
use crate::planner::explain::{Explanation, Finding, Query};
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
    /// Where the plan looked, in parts.
    pub context: Vec<Line>,
    /// The label of each finding, for the filter.
    pub labels: Vec<String>,
    /// The width of the longest cause name, for aligning the labels.
    pub cause_width: usize,
}

impl ExplanationTask {
    /// Starts explaining the plan on screen, unless this query is already running or done, and cancels any other.
    /// Returns whether a new result has arrived.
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
                let labels =
                    explanation.findings.iter().map(|it| why::label(it).to_string()).collect();
                let indented_width =
                    |it: &Finding| it.cause.name().len() + if it.follows.is_some() { 2 } else { 0 };
                let cause_width =
                    explanation.findings.iter().map(indented_width).max().unwrap_or(0);
                ExplanationResult {
                    summary: why::summary(&explanation),
                    context: why::context_parts(&shown.plan, &explanation),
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

    /// The latest result for the wanted focus. It stays available while a new plan or a probe is running.
    pub fn result(&self) -> Option<&ExplanationResult> {
        let ((_, answered), (_, wanted)) = (self.result.key()?, self.wanted.as_ref()?);
        if (&answered.focus, &answered.name) == (&wanted.focus, &wanted.name) {
            self.result.get()
        } else {
            None
        }
    }

    /// The progress, while it is running.
    pub fn progress(&self) -> Option<Snapshot> {
        self.result.is_pending().then(|| self.progress.snapshot())
    }
}
