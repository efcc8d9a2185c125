//! Work that is too slow for the loop. Updating only describes it; the loop starts it and redraws when it ends.

use std::path::PathBuf;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::oneshot;

use crate::base::task::blocking;

/// What an update asks the loop to do.
pub enum Effect {
    /// Run this in the background, then update and draw again.
    Work(BoxFuture<'static, ()>),
    /// A short write that must not be lost to a quit, so the loop does it at once. The error is for the footer.
    Write(Box<dyn FnOnce() -> Result<(), String> + Send>),
    Copy(String),
    Edit {
        file: PathBuf,
        line: usize,
    },
    Suspend,
    Quit,
}

/// A value computed in the background from whatever `K` stands for. The last one stays until the next is ready.
pub struct Derived<K, T> {
    ready: Option<(K, T)>,
    pending: Option<(K, oneshot::Receiver<T>)>,
}

impl<K, T> Default for Derived<K, T> {
    fn default() -> Self {
        Self { ready: None, pending: None }
    }
}

impl<K: PartialEq, T: Send + 'static> Derived<K, T> {
    /// Call this on every update with the key whose value is wanted. It collects a finished value, then schedules `job`
    /// on a thread unless the value for `key` is ready or being computed. Returns whether a new value arrived.
    pub fn want(
        &mut self,
        key: K,
        effects: &mut Vec<Effect>,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> bool {
        self.want_async(key, effects, blocking(job))
    }

    /// The same for a future, which is dropped as soon as another key is wanted.
    pub fn want_async(
        &mut self,
        key: K,
        effects: &mut Vec<Effect>,
        job: impl Future<Output = T> + Send + 'static,
    ) -> bool {
        let arrived = self.receive(effects);
        if self.key() == Some(&key) {
            self.pending = None;
        } else if self.pending.as_ref().is_none_or(|(pending, _)| *pending != key) {
            let (mut sender, receiver) = oneshot::channel();
            self.pending = Some((key, receiver));
            let work = async move {
                tokio::select! {
                    biased;
                    () = sender.closed() => {}
                    value = job => drop(sender.send(value)),
                }
            };
            effects.push(Effect::Work(work.boxed()));
        }
        arrived
    }

    /// Collects a finished value, and returns whether there was one.
    pub fn receive(&mut self, effects: &mut Vec<Effect>) -> bool {
        let Some(Ok(value)) = self.pending.as_mut().map(|(_, it)| it.try_recv()) else {
            return false;
        };
        let fresh = self.pending.take().map(|(key, _)| (key, value));
        if let Some((_, old)) = std::mem::replace(&mut self.ready, fresh) {
            discard(old, effects);
        }
        true
    }

    /// Gives up the work that is under way.
    pub fn cancel(&mut self) {
        self.pending = None;
    }

    /// The latest value, which may be for an earlier key than the one wanted.
    pub fn get(&self) -> Option<&T> {
        self.ready.as_ref().map(|(_, value)| value)
    }

    pub fn key(&self) -> Option<&K> {
        self.ready.as_ref().map(|(key, _)| key)
    }

    pub fn is_pending(&self) -> bool {
        self.pending.is_some()
    }
}

/// Drops the value in the background, since freeing a large plan would delay the response to a key.
pub fn discard(value: impl Send + 'static, effects: &mut Vec<Effect>) {
    effects.push(Effect::Work(blocking(move || drop(value)).boxed()));
}
