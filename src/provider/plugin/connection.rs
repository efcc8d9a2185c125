//! The handshake and gRPC calls to one plugin process, and the errors for when they fail.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use prost::Message;
use tokio::process::Command;
use tokio::time::timeout;
use tonic::client::Grpc;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request, Status, Streaming};
use tonic_prost::ProstCodec;

use super::process::Process;
use super::wire::{self, Protocol};
use super::{CALL_DEADLINE_VARIABLE, Installation, START_DEADLINE_VARIABLE};
use crate::base::address::ProviderSource;
use crate::base::diagnostic::Diagnostic;

pub const COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");
/// A subsystem whose own level is unset still prepares each message, only to drop it.
const SDK_LOGGERS: [&str; 5] = [
    "TF_LOG_SDK",
    "TF_LOG_SDK_PROTO",
    "TF_LOG_SDK_FRAMEWORK",
    "TF_LOG_SDK_HELPER_SCHEMA",
    "TF_LOG_SDK_MUX",
];
const MESSAGE_BYTES: usize = 256 << 20;
/// How long a process that is going away is given to finish.
const GRACE: Duration = Duration::from_secs(1);
/// How long StopProvider may hold up the exit.
const STOP_GRACE: Duration = Duration::from_millis(100);
/// After this many calls in a row time out, the plugin is killed, so that the rest need not wait for their deadline.
const TIMEOUTS_IN_A_ROW: usize = 3;

pub struct Connection {
    pub protocol: Protocol,
    plugin: Plugin,
    grpc: Grpc<Channel>,
    deadline: Duration,
    timeouts: AtomicUsize,
}

struct Plugin {
    source: ProviderSource,
    process: Arc<Process>,
}

impl Connection {
    pub async fn open(
        installation: &Installation,
        source: &ProviderSource,
        program: &Path,
    ) -> Result<Self, Diagnostic> {
        const SUMMARY: &str = "Failed to start the provider";
        let (process, first_line) = Process::start(command(installation, source, program))
            .map_err(|error| {
                let detail = format!("There is no room to run provider {source}: {error}.");
                Diagnostic::error(SUMMARY, detail).hint("Check that TMPDIR is a writable folder.")
            })?;
        let plugin = Plugin { source: source.clone(), process };
        let connecting = async {
            match first_line.await {
                Ok(line) => plugin.connect(&line).await,
                Err(_) => Err(format!("{} before its handshake", plugin.process.ended().await)),
            }
        };
        let (protocol, channel) = match timeout(installation.start_deadline, connecting).await {
            Ok(Ok(connected)) => connected,
            Ok(Err(what)) => {
                // Its own account of the fault may still be in the pipe.
                plugin.process.kill();
                plugin.process.ended().await;
                let init = installation.flavor.program();
                let hint = format!("Run `{init} init` on this machine to install it again.");
                return Err(plugin.fault(SUMMARY, &what).hint(hint));
            }
            Err(_) => {
                let what = format!("gave no handshake in {:?}", installation.start_deadline);
                return Err(plugin.fault(SUMMARY, &what).hint(longer(START_DEADLINE_VARIABLE)));
            }
        };
        let grpc = Grpc::new(channel).max_decoding_message_size(MESSAGE_BYTES);
        let deadline = installation.call_deadline;
        let connection = Self { protocol, plugin, grpc, deadline, timeouts: AtomicUsize::new(0) };
        connection.collect_printing();
        Ok(connection)
    }

    /// `call` is the name in protocol 6.
    pub async fn call<A: Message + Default + 'static>(
        &self,
        call: &str,
        request: impl Message + 'static,
    ) -> Result<A, Diagnostic> {
        self.guard(call, unary(self.grpc.clone(), self.protocol.path(call), request)).await
    }

    /// For a call that older providers lack.
    pub async fn call_if_known<A: Message + Default + 'static>(
        &self,
        call: &str,
    ) -> Result<A, Diagnostic> {
        let calling = async {
            match unary(self.grpc.clone(), self.protocol.path(call), wire::Empty {}).await {
                Err(status) if status.code() == Code::Unimplemented => Ok(A::default()),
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
            let mut events =
                streaming(self.grpc.clone(), self.protocol.path(call), request).await?;
            while events.message().await?.is_some_and(&mut wants_more) {}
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
            _ = timeout(STOP_GRACE, unary::<wire::Empty>(self.grpc.clone(), path, wire::Empty {}))
                .await;
            // The plugin hangs up without responding.
            let path = "/plugin.GRPCController/Shutdown".to_owned();
            _ = unary::<wire::Empty>(self.grpc.clone(), path, wire::Empty {}).await;
            process.ended().await
        };
        _ = timeout(GRACE, stopping).await;
        process.kill();
        process.ended().await;
    }

    async fn guard<A>(
        &self,
        call: &str,
        calling: impl Future<Output = Result<A, Status>>,
    ) -> Result<A, Diagnostic> {
        match timeout(self.deadline, calling).await {
            Ok(Ok(response)) => {
                self.timeouts.store(0, Ordering::Relaxed);
                Ok(response)
            }
            Ok(Err(status)) => Err(self.failure(call, status).await),
            Err(_) => {
                if self.timeouts.fetch_add(1, Ordering::Relaxed) + 1 >= TIMEOUTS_IN_A_ROW {
                    self.plugin.process.kill();
                }
                let what = format!("did not answer {call} in {:?}", self.deadline);
                Err(self
                    .fault("Plugin did not respond", &what)
                    .hint(longer(CALL_DEADLINE_VARIABLE)))
            }
        }
    }

    async fn failure(&self, call: &str, status: Status) -> Diagnostic {
        if status.code() == Code::Unimplemented {
            return self
                .fault("Unsupported plugin method", &format!("does not have the {call} call"))
                .hint("A newer version of the provider may have it.");
        }
        // Only a status that the plugin itself sent has no underlying error.
        let connection_broke = std::error::Error::source(&status).is_some();
        let patience = if connection_broke { GRACE } else { Duration::ZERO };
        let Ok(ending) = timeout(patience, self.plugin.process.ended()).await else {
            if connection_broke {
                self.plugin.process.kill();
            }
            return self.fault("Plugin error", &format!("failed in {call}: {}", status.message()));
        };
        if self.timeouts.load(Ordering::Relaxed) >= TIMEOUTS_IN_A_ROW {
            let what = format!("had stopped answering, and was ended before it answered {call}");
            return self
                .fault("Plugin did not respond", &what)
                .hint(longer(CALL_DEADLINE_VARIABLE));
        }
        self.fault("Plugin did not respond", &format!("{ending} before it answered {call}"))
            .hint("Planning again restarts it. If this repeats, report it to its maintainers.")
    }

    /// After the handshake, what a Go plugin prints goes to a stream, and it blocks if nobody reads that.
    fn collect_printing(&self) {
        let (grpc, tail) = (self.grpc.clone(), self.plugin.process.tail().clone());
        tokio::spawn(async move {
            let path = "/plugin.GRPCStdio/StreamStdio".to_owned();
            let mut events = streaming(grpc, path, wire::Empty {}).await?;
            while let Some(wire::Printed { data }) = events.message().await? {
                tail.push(&data);
            }
            Ok::<(), Status>(())
        });
    }
}

impl Plugin {
    /// The error is the rest of a sentence that starts with "Provider NAME".
    async fn connect(&self, handshake: &str) -> Result<(Protocol, Channel), String> {
        let fields: Vec<&str> = handshake.split('|').collect();
        let ["1", version, network, address, ref rest @ ..] = fields[..] else {
            let start: String = handshake.chars().take(200).collect();
            return Err(format!("printed {start:?} in place of a handshake"));
        };
        let protocol = version.parse().ok().and_then(Protocol::from_number);
        let (Some(protocol), ["grpc", ..]) = (protocol, rest) else {
            return Err(format!(
                "speaks plugin protocol {version}, and only 5 and 6 over gRPC are supported"
            ));
        };
        let is_loopback = address.parse::<SocketAddr>().is_ok_and(|it| it.ip().is_loopback());
        let target = match network {
            "unix" => format!("unix://{address}"),
            "tcp" if is_loopback => format!("http://{address}"),
            _ => return Err(format!("listens on {network} {address:?}, which is not local")),
        };
        let channel = async { Endpoint::from_shared(target)?.connect().await }
            .await
            .map_err(|error| format!("could not be reached at {address:?}: {error}"))?;
        // The socket also offers apply. With its name gone, nothing else can ever connect.
        if Path::new(address).parent() == Some(self.process.folder()) {
            _ = std::fs::remove_file(address);
        }
        Ok((protocol, channel))
    }

    fn fault(&self, summary: &str, what: &str) -> Diagnostic {
        let mut detail = format!("Provider {} {what}.", self.source);
        let printed = self.process.tail().lines();
        if !printed.is_empty() {
            detail += &format!("\n\nThe end of its output:\n  {}", printed.join("\n  "));
        }
        Diagnostic::error(summary, detail)
    }
}

fn command(installation: &Installation, source: &ProviderSource, program: &Path) -> Command {
    let own_logger = format!("TF_LOG_PROVIDER_{}", source.name.to_uppercase().replace('-', "_"));
    let mut command = Command::new(program);
    command
        .current_dir(&installation.root)
        .envs(installation.environment.iter().cloned())
        .env(COOKIE.0, COOKIE.1)
        .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
        .env("PLUGIN_MIN_PORT", "10000")
        .env("PLUGIN_MAX_PORT", "25000")
        .env_remove("PLUGIN_CLIENT_CERT")
        .env_remove("PLUGIN_MULTIPLEX_GRPC")
        .env_remove("PLUGIN_UNIX_SOCKET_GROUP")
        // Left on, logging is over half of a provider's work.
        .envs(SDK_LOGGERS.map(|name| (name, "off")))
        .env(own_logger, "off");
    // Go's collector then takes a third less of a provider's time, for up to half as much memory again.
    if std::env::var_os("GOGC").is_none() {
        command.env("GOGC", "400");
    }
    command
}

fn longer(variable: &str) -> String {
    format!("If it needs longer, set {variable} to a number of seconds.")
}

async fn ready(grpc: &mut Grpc<Channel>, path: String) -> Result<PathAndQuery, Status> {
    grpc.ready().await.map_err(|error| Status::from_error(error.into()))?;
    path.try_into().map_err(|_| Status::internal("the call has no valid name"))
}

async fn unary<A: Message + Default + 'static>(
    mut grpc: Grpc<Channel>,
    path: String,
    request: impl Message + 'static,
) -> Result<A, Status> {
    let path = ready(&mut grpc, path).await?;
    Ok(grpc.unary(Request::new(request), path, ProstCodec::new()).await?.into_inner())
}

async fn streaming<A: Message + Default + 'static>(
    mut grpc: Grpc<Channel>,
    path: String,
    request: impl Message + 'static,
) -> Result<Streaming<A>, Status> {
    let path = ready(&mut grpc, path).await?;
    Ok(grpc.server_streaming(Request::new(request), path, ProstCodec::new()).await?.into_inner())
}
