//! A plugin's process, from its start to the removal of all that it leaves.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, LazyLock, Weak, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::runtime::Runtime;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::open_files;

const TAIL_BYTES: usize = 64 << 10;
const TAIL_LINES: usize = 12;
const LINE_CHARACTERS: usize = 400;
const HANDSHAKE_BYTES: u64 = 16 << 10;
/// A socket's whole path must fit in 104 bytes on some systems.
const TEMPORARY_PATH_BYTES: usize = 64;

/// One thread starts and watches every plugin. Linux ties a child's life to the thread that starts it, so this one
/// never ends; and it runs nothing else, so dropping a [`Process`] can block until it has cleaned up.
static SUPERVISOR: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(1).thread_name("plugins").enable_all().build()
});

static RUNNING: Mutex<Vec<Weak<Process>>> = Mutex::new(Vec::new());

/// Kills every plugin and removes its files, for a way out that runs no destructors: `process::exit`, or an abort.
pub fn end_all_plugins() {
    let running = std::mem::take(&mut *RUNNING.lock());
    for process in running.iter().filter_map(Weak::upgrade) {
        process.end();
    }
}

/// The first line of standard output, or why the program could not be run. It closes if there is neither.
type FirstLine = oneshot::Receiver<io::Result<String>>;

/// Dropping it kills the process and whatever that started, and waits until they and their files are gone.
pub struct Process {
    folder: PathBuf,
    tail: Arc<Tail>,
    kill: CancellationToken,
    /// How it ended, once it has.
    ending: watch::Receiver<Option<String>>,
    /// Nothing is sent. It closes once the process and its folder are gone.
    cleaned_up: Mutex<mpsc::Receiver<()>>,
}

impl Process {
    pub fn start(mut command: Command) -> io::Result<(Arc<Self>, FirstLine)> {
        open_files::raise_limit_except_for(&mut command);
        let supervisor = SUPERVISOR.as_ref().map_err(|it| io::Error::other(it.to_string()))?;
        let folder = private_folder()?;
        // TMPDIR stays the user's, since it can reach a plan (answer case `trust-provider-environment`).
        command.env("PLUGIN_UNIX_SOCKET_DIR", folder.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        detach(command.kill_on_drop(true));

        let (first_line, handshake) = oneshot::channel();
        let (ended, ending) = watch::channel(None);
        let (tail, kill) = (Arc::<Tail>::default(), CancellationToken::new());
        let path = folder.path().to_owned();
        let supervision = supervise(command, first_line, tail.clone(), kill.clone());
        let (cleaning_up, cleaned_up) = mpsc::channel();
        supervisor.spawn(async move {
            let outcome = supervision.await;
            drop(folder);
            let description = outcome.unwrap_or_else(|error| format!("was lost ({error})"));
            ended.send_replace(Some(description));
            drop(cleaning_up);
        });

        let cleaned_up = Mutex::new(cleaned_up);
        let process = Arc::new(Self { folder: path, tail, kill, ending, cleaned_up });
        let mut running = RUNNING.lock();
        running.retain(|it| it.strong_count() > 0);
        running.push(Arc::downgrade(&process));
        Ok((process, handshake))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn tail(&self) -> &Arc<Tail> {
        &self.tail
    }

    pub fn is_running(&self) -> bool {
        !self.kill.is_cancelled() && self.ending.borrow().is_none()
    }

    /// Waits for the end, and says how it came: `ended (exit status: 2)`.
    pub async fn ended(&self) -> String {
        let mut ending = self.ending.clone();
        let description = ending.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        description.unwrap_or_else(|| "ended".into())
    }

    pub fn kill(&self) {
        self.kill.cancel();
    }

    fn end(&self) {
        self.kill();
        _ = self.cleaned_up.lock().recv();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

async fn supervise(
    mut command: Command,
    first_line: oneshot::Sender<io::Result<String>>,
    tail: Arc<Tail>,
    kill: CancellationToken,
) -> io::Result<String> {
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            _ = first_line.send(Err(error));
            return Ok("could not be run".into());
        }
    };
    let pipes = child.stdout.take().zip(child.stderr.take());
    let (stdout, stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    // A plugin blocks when a pipe fills and dies when one closes, so both are read to the end.
    let mut draining = tokio::spawn(async move {
        let output = async {
            let (mut stdout, mut line) = (BufReader::new(stdout), Vec::new());
            if let Ok(1..) = (&mut stdout).take(HANDSHAKE_BYTES).read_until(b'\n', &mut line).await
            {
                _ = first_line.send(Ok(String::from_utf8_lossy(&line).trim().to_owned()));
            }
            tail.drain(stdout).await;
        };
        tokio::join!(output, tail.drain(stderr));
    });
    let id = child.id();
    kill.run_until_cancelled(child.wait()).await;
    kill_family(&mut child, id);
    let status = child.wait().await?;
    // Something that left the process group may still hold the pipes open.
    _ = tokio::time::timeout(Duration::from_millis(250), &mut draining).await;
    draining.abort();
    Ok(format!("ended ({status})"))
}

fn private_folder() -> io::Result<TempDir> {
    let mut parent = std::path::absolute(std::env::temp_dir())?;
    if cfg!(unix) && parent.as_os_str().len() > TEMPORARY_PATH_BYTES {
        parent = "/tmp".into();
    }
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("planscope-").tempdir_in(parent)
}

/// Puts the child beyond the terminal's signals, and on Linux has it killed if we are.
#[cfg(unix)]
fn detach(command: &mut Command) {
    #[cfg(target_os = "linux")]
    let parent = nix::unistd::getpid();
    let prepare = move || {
        nix::unistd::setsid()?;
        #[cfg(target_os = "linux")]
        {
            nix::sys::prctl::set_pdeathsig(nix::sys::signal::SIGKILL)?;
            if nix::unistd::getppid() != parent {
                return Err(io::ErrorKind::Interrupted.into());
            }
        }
        Ok(())
    };
    // SAFETY: between fork and exec the closure makes only system calls; it neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
}

#[cfg(windows)]
fn detach(command: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// The plugin leads a process group, which holds the programs that it runs.
#[cfg(unix)]
fn kill_family(_child: &mut Child, id: Option<u32>) {
    if let Some(group) = id.and_then(|id| id.try_into().ok()) {
        _ = nix::sys::signal::killpg(nix::unistd::Pid::from_raw(group), nix::sys::signal::SIGKILL);
    }
}

#[cfg(not(unix))]
fn kill_family(child: &mut Child, _id: Option<u32>) {
    _ = child.start_kill();
}

/// The end of what a plugin has printed.
#[derive(Default)]
pub struct Tail(Mutex<VecDeque<u8>>);

impl Tail {
    pub fn push(&self, bytes: &[u8]) {
        let mut kept = self.0.lock();
        kept.extend(bytes);
        let excess = kept.len().saturating_sub(TAIL_BYTES);
        kept.drain(..excess);
    }

    async fn drain(&self, mut pipe: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; 16 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
            self.push(&buffer[..length]);
        }
    }

    /// The last lines. Go gives a panic's reason before a long stack trace, so that line is kept too.
    pub fn lines(&self) -> Vec<String> {
        let text = String::from_utf8_lossy(self.0.lock().make_contiguous()).into_owned();
        let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        let (earlier, last) = lines.split_at(lines.len().saturating_sub(TAIL_LINES));
        let reason =
            earlier.iter().rfind(|it| it.starts_with("panic: ") || it.starts_with("fatal error: "));
        let shown = reason.into_iter().flat_map(|line| [*line, "..."]).chain(last.iter().copied());
        shown.map(|line| line.replace('\t', "  ").chars().take(LINE_CHARACTERS).collect()).collect()
    }
}
