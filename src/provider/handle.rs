//! Decides, for each question, between the memory and the provider.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::memory::{Memory, Topic};
use super::runner::{Configured, Runner};
use super::{Answer, Query, Question, fingerprint, not_recorded};
use crate::base::address::ObjectAddress;
use crate::base::diagnostic::Diagnostics;

/// A provider to put questions to. Clones are cheap.
#[derive(Clone)]
pub struct Handle {
    pub(super) runner: Arc<Runner>,
    pub(super) configured: Option<Arc<Configured>>,
    pub(super) memory: Arc<Memory>,
    pub(super) replays: bool,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub answer: Arc<Answer>,
    /// How long the provider took when it was really asked.
    pub took: Duration,
    pub remembered: bool,
}

impl Handle {
    /// `about` is the object concerned; answers are never shared between two. Validation and functions, which
    /// depend on their arguments alone, pass `None`. Marks in the question are stripped here, and the ephemeral
    /// ones, like write-only attributes, say what must not be kept.
    pub async fn ask(&self, about: Option<&ObjectAddress>, question: Question) -> Reply {
        // Apart from reading a state, the built-in provider answers faster than the memory does.
        if self.runner.source.is_built_in() && !matches!(question.query, Query::ReadData { .. }) {
            return self.ask_provider(question).await;
        }
        let key = match self.runner.schemas().await {
            Ok(schemas) => fingerprint::of_question(about, &question, &*schemas),
            Err(error) => return Reply::failed(error.into()),
        };
        if self.replays {
            return key.and_then(|key| self.memory.recall(key.fingerprint)).unwrap_or_else(|| {
                let what = format!("an answer to {} for {}", question.query.call(), question.name);
                Reply::failed(not_recorded(what).into())
            });
        }
        let Some(key) = key else { return self.ask_provider(question).await };
        let topic = Topic::of(&question, key.leaves_out_secrets);
        let is_validation =
            matches!(question.query, Query::Validate { .. } | Query::ValidateProvider { .. });
        if is_validation && key.leaves_out_secrets {
            // The verdict may be about the very part that the key lacks. It is kept for recordings alone.
            let reply = self.ask_provider(question).await;
            self.memory.keep(key.fingerprint, topic, &reply);
            return reply;
        }
        let asking = || {
            let handle = self.clone();
            async move { handle.ask_provider(question).await }
        };
        self.memory.recall_or_ask(key.fingerprint, topic, asking).await
    }

    async fn ask_provider(&self, mut question: Question) -> Reply {
        let started = match &self.configured {
            Some(configured) => configured.started(),
            None => self.runner.started(),
        };
        let provider = match started.await {
            Ok(started) => started.provider,
            Err(errors) => return Reply::failed(errors),
        };
        for value in question.query.values_mut() {
            *value = value.deeply_unmarked();
        }
        let start = Instant::now();
        let answer = Arc::new(provider.ask(&question).await);
        Reply { answer, took: start.elapsed(), remembered: false }
    }
}

impl Reply {
    fn failed(errors: Diagnostics) -> Self {
        Self { answer: Arc::new(errors.into()), took: Duration::ZERO, remembered: false }
    }
}
