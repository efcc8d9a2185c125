//! The ephemeral resources that a plan has opened. Each may be a lease or a tunnel, so each is closed, however the
//! plan ends.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::base::address::ObjectAddress;
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::source::Span;
use crate::base::task::joined;
use crate::base::value::Value;
use crate::provider::{CallResult, Handle, Operation, Providers, Request};

/// Once planscope is exiting, how long it waits for a resource that is still opening. StopProvider then interrupts it.
const OPEN_AT_EXIT: Duration = Duration::from_millis(100);
/// Once planscope is exiting, how long it waits for all of a plan's resources to close.
const CLOSE_AT_EXIT: Duration = Duration::from_secs(5);

pub struct Ephemerals {
    providers: Arc<Providers>,
    cancel: CancellationToken,
    opening: TaskTracker,
    /// In the order in which they began to open.
    leases: Mutex<Vec<Lease>>,
}

struct Lease {
    handle: Handle,
    address: ObjectAddress,
    header: Span,
    /// What the provider needs to close it. `None` until the provider has responded.
    private: Option<Arc<[u8]>>,
}

impl Ephemerals {
    pub fn new(providers: &Arc<Providers>, cancel: &CancellationToken) -> Arc<Self> {
        Arc::new(Self {
            providers: providers.clone(),
            cancel: cancel.clone(),
            opening: TaskTracker::new(),
            leases: Mutex::default(),
        })
    }

    /// The call runs in a task of its own: if it were dropped half way, nobody would know what there is to close.
    pub async fn open(
        self: &Arc<Self>,
        handle: &Handle,
        address: &ObjectAddress,
        header: &Span,
        config: Value,
    ) -> CallResult {
        let (this, handle, address) = (self.clone(), handle.clone(), address.clone());
        let header = header.clone();
        let opening = async move {
            if this.cancel.is_cancelled() {
                return CallResult::failed(Diagnostic::cancelled().into());
            }
            let lease =
                Lease { handle: handle.clone(), address: address.clone(), header, private: None };
            this.leases.lock().push(lease);
            let result = call(&handle, &address, Operation::OpenEphemeral { config }).await;
            this.settle(&address, &result);
            result
        };
        joined(self.opening.spawn_on(opening, self.providers.runtime())).await
    }

    fn settle(&self, address: &ObjectAddress, result: &CallResult) {
        let mut leases = self.leases.lock();
        let Some(index) = leases.iter().rposition(|it| it.address == *address) else { return };
        match result.response.objects.first() {
            Some(object) if !has_errors(&result.response.diagnostics) => {
                leases[index].private = Some(object.private.clone());
            }
            _ => _ = leases.remove(index),
        }
    }

    /// Closes all that is open, the newest first, since it may rest on an older one. Gives what went wrong.
    ///
    /// The closing goes on if the future is dropped, and its errors are then left with the providers to report.
    pub async fn close_all(self: &Arc<Self>) -> Diagnostics {
        let (this, (sender, receiver)) = (self.clone(), tokio::sync::oneshot::channel());
        let closing = self.providers.spawn_plan(async move {
            if let Err(unwanted) = sender.send(this.close_each().await) {
                this.providers.report_later(unwanted);
            }
        });
        closing.await;
        receiver.await.unwrap_or_default()
    }

    async fn close_each(&self) -> Diagnostics {
        self.opening.close();
        tokio::select! {
            () = self.opening.wait() => {}
            () = self.after_exit(OPEN_AT_EXIT) => {}
        }
        let leases = std::mem::take(&mut *self.leases.lock());
        let mut deadline = std::pin::pin!(self.after_exit(CLOSE_AT_EXIT));
        let (mut diagnostics, mut is_late) = (Vec::new(), false);
        for Lease { handle, address, header, private } in leases.into_iter().rev() {
            let found = match private {
                None => left_open("It was still opening when planscope had to stop."),
                Some(_) if is_late => left_open(TOO_SLOW),
                Some(private) => tokio::select! {
                    result = call(&handle, &address, Operation::CloseEphemeral { private }) => {
                        result.response.diagnostics.clone()
                    }
                    () = &mut deadline => {
                        is_late = true;
                        left_open(TOO_SLOW)
                    }
                },
            };
            diagnostics.extend(found.into_iter().map(|it| {
                let has_no_hint = it.is_error() && it.hint.is_none();
                let it = it.at(&header).about(&address);
                if has_no_hint { it.hint(MAY_BE_OPEN) } else { it }
            }));
        }
        diagnostics
    }

    /// Resolves this long after the providers are told to stop, and never before.
    async fn after_exit(&self, wait: Duration) {
        self.providers.stopping().cancelled().await;
        tokio::time::sleep(wait).await;
    }
}

const TOO_SLOW: &str = "Its provider had not closed it when planscope had to stop.";
const MAY_BE_OPEN: &str = "The ephemeral resource may stay open until it expires.";

fn left_open(detail: &str) -> Diagnostics {
    Diagnostic::error("Failed to close an ephemeral resource", detail).into()
}

async fn call(handle: &Handle, address: &ObjectAddress, operation: Operation) -> CallResult {
    let name = address.instance.resource.type_name.clone();
    handle.call(Some(address), Request { name, operation }).await
}
