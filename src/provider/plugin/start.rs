//! Starts a plugin and connects to it, or says why that failed and what to do about it.

use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use tokio::process::Command;
use tokio::runtime::Runtime;
use tokio::time::timeout;
use tokio_util::context::RuntimeExt;

use super::grpc::Channel;
use super::handshake::{Handshake, unlink_socket};
use super::open_files::is_limit_reached;
use super::process::Process;
use super::tls::Identity;
use super::wire::Protocol;
use super::{Installation, START_DEADLINE_VARIABLE, raise_deadline};
use crate::base::address::ProviderSource;
use crate::base::diagnostic::Diagnostic;
use crate::base::task::stop_preempting;

const SUMMARY: &str = "Failed to start the provider";
const COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");
const CERTIFICATE: &str = "PLUGIN_CLIENT_CERT";
/// A subsystem whose own level is unset still prepares each message, only to drop it.
const SDK_LOGGERS: [&str; 5] = [
    "TF_LOG_SDK",
    "TF_LOG_SDK_PROTO",
    "TF_LOG_SDK_FRAMEWORK",
    "TF_LOG_SDK_HELPER_SCHEMA",
    "TF_LOG_SDK_MUX",
];
/// A socket's path must fit in 104 bytes on some systems, and a plugin's name for it takes 18.
const LONGEST_TMPDIR: usize = 86;

/// One thread drives every plugin's connection. On a runtime with several, each response would wake a second thread for
/// nothing; on the walk's, a long expression could hold up StopProvider.
static CONNECTIONS: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(1).thread_name("connections");
    builder.on_thread_start(stop_preempting).enable_all().build()
});

pub struct Plugin {
    source: ProviderSource,
    pub process: Arc<Process>,
}

enum Failure {
    NoFolder(io::Error),
    NotRun(io::Error),
    EndedEarly,
    TimedOut,
    BadHandshake(String),
    Unreachable(io::Error),
}

type Connected = (Plugin, Protocol, Channel);

/// Dropping the future, or the plugin that it gives, kills the process.
///
/// Terraform gives every plugin a client certificate, which turns TLS on. A plugin in Go then makes a P-521 key,
/// which our TLS library can't verify, so we give none at first. Some plugins in other languages exit without one,
/// and so a plugin that ends before its handshake is started once more, with a certificate.
pub async fn start(
    installation: &Installation,
    source: &ProviderSource,
    program: &Path,
) -> Result<Connected, Diagnostic> {
    let mut identity = None;
    loop {
        let mut command = command(installation, source, program);
        command.envs(identity.iter().map(|it: &Identity| (CERTIFICATE, it.certificate_as_pem())));
        let (process, first_line) = Process::start(command).map_err(|error| {
            let detail = format!("There is no room to run provider {source}: {error}.");
            Diagnostic::error(SUMMARY, detail).hint(Failure::NoFolder(error).hint(installation))
        })?;
        let plugin = Plugin { source: source.clone(), process };
        let connecting = async {
            let line =
                first_line.await.map_err(|_| Failure::EndedEarly)?.map_err(Failure::NotRun)?;
            let connected = connect(&line, identity.as_ref()).await;
            unlink_socket(&line, plugin.process.folder());
            connected
        };
        let failure = match timeout(installation.start_deadline, connecting).await {
            Ok(Ok((protocol, channel))) => return Ok((plugin, protocol, channel)),
            Ok(Err(failure)) => failure,
            Err(_) => Failure::TimedOut,
        };
        if matches!(failure, Failure::EndedEarly)
            && identity.is_none()
            && let Ok(new) = Identity::generate()
        {
            identity = Some(new);
        } else {
            return Err(plugin.explain(&failure, installation).await);
        }
    }
}

async fn connect(line: &str, identity: Option<&Identity>) -> Result<(Protocol, Channel), Failure> {
    let handshake = Handshake::parse(line).map_err(Failure::BadHandshake)?;
    let runtime = CONNECTIONS.as_ref();
    let runtime = runtime.map_err(|it| Failure::Unreachable(io::Error::other(it.to_string())))?;
    let channel = runtime.wrap(handshake.connect(identity)).await;
    Ok((handshake.protocol, channel.map_err(Failure::Unreachable)?))
}

impl Plugin {
    /// An error whose detail is "Provider NAME `what`.", followed by the last lines that the plugin printed.
    pub fn fault(&self, summary: &str, what: &str) -> Diagnostic {
        let mut detail = format!("Provider {} {what}.", self.source);
        let printed = self.process.tail().lines();
        if !printed.is_empty() {
            detail += &format!("\n\nThe end of its output:\n  {}", printed.join("\n  "));
        }
        Diagnostic::error(summary, detail)
    }

    async fn explain(&self, failure: &Failure, installation: &Installation) -> Diagnostic {
        // A plugin that has closed its output is about to exit, and its own status says more than our signal.
        if matches!(failure, Failure::EndedEarly) {
            _ = timeout(installation.start_deadline, self.process.ended()).await;
        }
        // Its own account of the failure may be in the pipe until it has ended.
        self.process.kill();
        let ending = self.process.ended().await;
        let what = match failure {
            Failure::NoFolder(error) | Failure::NotRun(error) => {
                format!("could not be run ({error})")
            }
            Failure::EndedEarly => format!("{ending} before its handshake"),
            Failure::TimedOut => format!("gave no handshake in {:?}", installation.start_deadline),
            Failure::BadHandshake(what) => what.clone(),
            Failure::Unreachable(error) => format!("could not be reached: {error}"),
        };
        self.fault(SUMMARY, &what).hint(failure.hint(installation))
    }
}

impl Failure {
    fn hint(&self, installation: &Installation) -> String {
        let is_tmpdir_long = cfg!(unix) && std::env::temp_dir().as_os_str().len() > LONGEST_TMPDIR;
        match self {
            Self::NoFolder(error) | Self::NotRun(error) | Self::Unreachable(error)
                if is_limit_reached(error) =>
            {
                "Raise the limit on open files (ulimit -n): each provider configuration takes four."
                    .into()
            }
            Self::NoFolder(_) => "Check that TMPDIR is a writable folder.".into(),
            Self::TimedOut => raise_deadline(START_DEADLINE_VARIABLE),
            Self::EndedEarly if is_tmpdir_long => {
                "Set a shorter TMPDIR: older providers make a socket there, and this path is too \
                 long for one."
                    .into()
            }
            Self::NotRun(_) | Self::EndedEarly | Self::BadHandshake(_) | Self::Unreachable(_) => {
                let tool = installation.flavor.program();
                format!("Run `{tool} init` on this machine to install it again.")
            }
        }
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
        .env_remove(CERTIFICATE)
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
