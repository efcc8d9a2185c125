//! The gRPC calls to one plugin process, and the errors for when they fail.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use prost::Message;
use tokio::time::timeout;

use super::grpc::{Channel, Failure};
use super::start::{Plugin, start};
use super::wire::{self, Protocol};
use super::{CALL_DEADLINE_VARIABLE, Installation, raise_deadline};
use crate::base::address::ProviderSource;
use crate::base::diagnostic::Diagnostic;

/// How long a process that is going away is given to finish.
const GRACE: Duration = Duration::from_secs(1);
/// How long StopProvider may hold up the exit.
const STOP_GRACE: Duration = Duration::from_millis(100);
/// After this many calls in a row time out, the plugin is killed, so that the rest need not wait for their deadline.
const TIMEOUTS_IN_A_ROW: usize = 3;

pub struct Connection {
    pub protocol: Protocol,
    plugin: Plugin,
    channel: Channel,
    deadline: Duration,
    timeouts: AtomicUsize,
}

impl Connection {
    pub async fn open(
        installation: &Installation,
        source: &ProviderSource,
        program: &Path,
    ) -> Result<Self, Diagnostic> {
        let (plugin, protocol, channel) = start(installation, source, program).await?;
        let deadline = installation.call_deadline;
        let connection =
            Self { protocol, plugin, channel, deadline, timeouts: AtomicUsize::new(0) };
        connection.collect_printing();
        Ok(connection)
    }

    /// `call` is the name in protocol 6.
    pub async fn call<A: Message + Default + 'static>(
        &self,
        call: &str,
        request: impl Message + 'static,
    ) -> Result<A, Diagnostic> {
        self.guard(call, self.channel.unary(&self.protocol.path(call), request)).await
    }

    /// For a call that older providers lack.
    pub async fn call_if_known<A: Message + Default + 'static>(
        &self,
        call: &str,
    ) -> Result<A, Diagnostic> {
        let calling = async {
            match self.channel.unary(&self.protocol.path(call), wire::Empty {}).await {
                Err(Failure::Unimplemented) => Ok(A::default()),
                outcome => outcome,
            }
        };
        self.guard(call, calling).await
    }

    /// Gives each event to `wants_more` until that says no.
    pub async fn stream<A: Message + Default + 'static>(
        &self,
        call: &str,
        request: impl Message + 'static,
        mut wants_more: impl FnMut(A) -> bool,
    ) -> Result<(), Diagnostic> {
        let calling = async {
            let mut events = self.channel.streaming(&self.protocol.path(call), request).await?;
            while events.next().await?.is_some_and(&mut wants_more) {}
            Ok(())
        };
        self.guard(call, calling).await
    }

    pub fn is_running(&self) -> bool {
        self.plugin.process.is_running()
    }

    /// An error whose detail is "Provider NAME `what`.", followed by the last lines that the plugin printed.
    pub fn fault(&self, summary: &str, what: &str) -> Diagnostic {
        self.plugin.fault(summary, what)
    }

    /// StopProvider lets the plugin cancel its calls in flight and end what they started. Then it is told to exit, and
    /// is killed if it doesn't.
    pub async fn close(&self) {
        let process = &self.plugin.process;
        let stopping = async {
            let path = self.protocol.path("StopProvider");
            _ = timeout(STOP_GRACE, self.channel.unary::<wire::Empty>(&path, wire::Empty {})).await;
            // The plugin hangs up without responding.
            let path = "/plugin.GRPCController/Shutdown";
            _ = self.channel.unary::<wire::Empty>(path, wire::Empty {}).await;
            process.ended().await
        };
        _ = timeout(GRACE, stopping).await;
        process.kill();
        process.ended().await;
    }

    async fn guard<A>(
        &self,
        call: &str,
        calling: impl Future<Output = Result<A, Failure>>,
    ) -> Result<A, Diagnostic> {
        match timeout(self.deadline, calling).await {
            Ok(Ok(response)) => {
                self.timeouts.store(0, Ordering::Relaxed);
                Ok(response)
            }
            Ok(Err(failure)) => Err(self.failure(call, failure).await),
            Err(_) => {
                if self.timeouts.fetch_add(1, Ordering::Relaxed) + 1 >= TIMEOUTS_IN_A_ROW {
                    self.plugin.process.kill();
                }
                let what = format!("did not answer {call} in {:?}", self.deadline);
                Err(self
                    .fault("Plugin did not respond", &what)
                    .hint(raise_deadline(CALL_DEADLINE_VARIABLE)))
            }
        }
    }

    async fn failure(&self, call: &str, failure: Failure) -> Diagnostic {
        let (connection_broke, reason) = match failure {
            Failure::Unimplemented => {
                return self
                    .fault("Unsupported plugin method", &format!("does not have the {call} call"))
                    .hint("A newer version of the provider may have it.");
            }
            Failure::Refused(reason) => (false, reason),
            Failure::Disconnected(error) => (true, error.to_string()),
        };
        let patience = if connection_broke { GRACE } else { Duration::ZERO };
        let Ok(ending) = timeout(patience, self.plugin.process.ended()).await else {
            if connection_broke {
                self.plugin.process.kill();
            }
            return self.fault("Plugin error", &format!("failed in {call}: {reason}"));
        };
        if self.timeouts.load(Ordering::Relaxed) >= TIMEOUTS_IN_A_ROW {
            let what = format!("had stopped answering, and was ended before it answered {call}");
            return self
                .fault("Plugin did not respond", &what)
                .hint(raise_deadline(CALL_DEADLINE_VARIABLE));
        }
        self.fault("Plugin did not respond", &format!("{ending} before it answered {call}"))
            .hint("Planning again restarts it. If this repeats, report it to its maintainers.")
    }

    /// After the handshake, what a Go plugin prints goes to a stream, and it blocks if nobody reads that.
    fn collect_printing(&self) {
        let (channel, tail) = (self.channel.clone(), self.plugin.process.tail().clone());
        tokio::spawn(async move {
            let path = "/plugin.GRPCStdio/StreamStdio";
            let mut events = channel.streaming(path, wire::Empty {}).await?;
            while let Some(wire::Printed { data }) = events.next().await? {
                tail.push(&data);
            }
            Ok::<(), Failure>(())
        });
    }
}
