//! Keeps a plan's provider calls within `-parallelism`, and decides who goes next.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot::{Sender, channel};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::context::Services;
use super::read_order::ReadOrder;
use crate::base::address::ObjectAddress;

/// Clones share one limit.
#[derive(Clone)]
pub struct Permits {
    queue: Arc<Mutex<Queue>>,
    /// A second limit, over all the roots that are planned together.
    shared: Option<Arc<Semaphore>>,
}

struct Queue {
    free: usize,
    /// These go first, in the order in which they came: most are quick, and the walk waits for them.
    calls: VecDeque<Sender<Permit>>,
    refreshes: VecDeque<(ObjectAddress, Sender<Permit>)>,
    order: ReadOrder,
}

/// Leave to make one call at a time. Dropping it passes it on.
pub struct Permit {
    queue: Option<Arc<Mutex<Queue>>>,
    shared: Option<OwnedSemaphorePermit>,
}

impl Permits {
    pub fn new(limit: NonZeroUsize, services: &Services) -> Self {
        let (calls, refreshes) = Default::default();
        let order = services.progress.read_order().clone();
        let queue = Arc::new(Mutex::new(Queue { free: limit.get(), calls, refreshes, order }));
        Self { queue, shared: services.providers.shared_permits() }
    }

    pub async fn for_call(&self) -> Permit {
        self.acquire(|queue, waiter| queue.calls.push_back(waiter)).await
    }

    /// For upgrading and reading a stored object. Its rank counts as it is when a permit comes free.
    pub async fn for_refresh(&self, object: &ObjectAddress) -> Permit {
        self.acquire(|queue, waiter| queue.refreshes.push_back((object.clone(), waiter))).await
    }

    async fn acquire(&self, join: impl FnOnce(&mut Queue, Sender<Permit>)) -> Permit {
        let mut permit = self.acquire_own(join).await;
        if let Some(shared) = &self.shared {
            permit.shared = shared.clone().acquire_owned().await.ok();
        }
        permit
    }

    async fn acquire_own(&self, join: impl FnOnce(&mut Queue, Sender<Permit>)) -> Permit {
        let receiver = {
            let mut queue = self.queue.lock();
            if queue.free > 0 {
                queue.free -= 1;
                return Permit { queue: Some(self.queue.clone()), shared: None };
            }
            let (waiter, receiver) = channel();
            join(&mut queue, waiter);
            receiver
        };
        receiver.await.expect("a waiter leaves the queue only to be given a permit")
    }
}

impl Queue {
    /// Who gets a permit that has come free. If nobody waits, it stays free.
    fn next_waiter(&mut self) -> Option<Sender<Permit>> {
        let waiter = self.calls.pop_front().or_else(|| {
            let preferences = self.order.now();
            let ranks = self.refreshes.iter().map(|(object, _)| preferences.rank(object));
            let (best, _) = ranks.enumerate().min_by_key(|(_, rank)| *rank)?;
            self.refreshes.remove(best).map(|(_, waiter)| waiter)
        });
        self.free += usize::from(waiter.is_none());
        waiter
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        while let Some(queue) = self.queue.take() {
            let Some(waiter) = queue.lock().next_waiter() else { return };
            // One that has been cancelled gives the permit back, for the next.
            if let Err(mut unwanted) = waiter.send(Self { queue: Some(queue), shared: None }) {
                self.queue = unwanted.queue.take();
            }
        }
    }
}
