//! A temporary workspace in which the test provider (tests/plugin) is installed as `init` would install it.

#[path = "../plugin/steering.rs"]
mod steering;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub use steering::{Fault, Steering, Tls};

pub const BINARY: &str = env!("CARGO_BIN_EXE_planscope");
pub const PROVIDER: &str = "registry.terraform.io/hashicorp/test";
const PROGRAM: &str = "terraform-provider-test_v1.0.0";

static PLUGIN: LazyLock<PathBuf> =
    LazyLock::new(|| Path::new(BINARY).with_file_name("examples").join("test-provider"));

static HASH: LazyLock<String> = LazyLock::new(|| {
    let program = fs::read(&*PLUGIN).expect("`cargo test` or `cargo build --examples` builds it");
    let listing = format!("{}  {PROGRAM}\n", hex::encode(Sha256::digest(program)));
    format!("h1:{}", BASE64_STANDARD.encode(Sha256::digest(listing)))
});

/// The workspace is one folder in a temporary one, which also holds the home, cache and temporary folders.
pub struct Workspace {
    base: TempDir,
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Workspace {
    pub fn new(main_tf: &str) -> Self {
        let workspace = Self { base: TempDir::new().unwrap() };
        for folder in [workspace.package(), workspace.beside("home"), workspace.beside("tmp")] {
            fs::create_dir_all(folder).unwrap();
        }
        std::os::unix::fs::symlink(&*PLUGIN, workspace.package().join(PROGRAM)).unwrap();
        let lock = format!(
            "provider \"{PROVIDER}\" {{\n  version = \"1.0.0\"\n  hashes = [\n    \"{}\",\n  ]\n}}\n",
            *HASH
        );
        workspace.write(".terraform.lock.hcl", lock);
        workspace.write("main.tf", main_tf);
        workspace.steer(|_| {});
        workspace
    }

    pub fn root(&self) -> PathBuf {
        self.beside("workspace")
    }

    /// A path outside the workspace that is removed with it.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.base.path().join(name)
    }

    /// The folder that holds the provider's program.
    pub fn package(&self) -> PathBuf {
        let platform = planscope::provider::platform();
        self.root().join(format!(".terraform/providers/{PROVIDER}/1.0.0/{platform}"))
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.root().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Writes a state in which `test_thing.NAME` has an instance for each of these sets of attributes, by count.
    pub fn store(&self, name: &str, instances: impl IntoIterator<Item = Json>) {
        let instances = instances.into_iter().enumerate().map(|(index, attributes)| {
            json!({"index_key": index, "schema_version": 0, "attributes": attributes})
        });
        let resource = json!({
            "mode": "managed",
            "type": "test_thing",
            "name": name,
            "provider": format!("provider[\"{PROVIDER}\"]"),
            "instances": instances.collect::<Vec<_>>(),
        });
        let state = json!({
            "version": 4,
            "terraform_version": "1.15.5",
            "serial": 1,
            "lineage": "test",
            "outputs": {},
            "resources": [resource],
        });
        self.write("terraform.tfstate", state.to_string());
    }

    /// Changes what the provider does, even while it runs.
    pub fn steer(&self, change: impl FnOnce(&mut Steering)) {
        let (path, draft) = (self.beside(steering::STEERING_FILE), self.beside("draft"));
        let read = |bytes: Vec<u8>| serde_json::from_slice(&bytes).unwrap();
        let mut steering = fs::read(&path).map(read).unwrap_or_default();
        change(&mut steering);
        fs::write(&draft, serde_json::to_vec(&steering).unwrap()).unwrap();
        fs::rename(draft, path).unwrap();
    }

    /// `call` is `Start`, `ReadResource` or `ReadResource ID`.
    pub fn fail(&self, call: &str, fault: Fault) {
        self.steer(|it| _ = it.faults.insert(call.into(), fault));
    }

    /// All of the environment that the binary gets.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        vec![
            ("HOME", self.beside("home").into()),
            ("TMPDIR", self.beside("tmp").into()),
            ("PLANSCOPE_CACHE_DIR", self.beside("cache").into()),
            ("PATH", self.beside("bin").into()),
            ("TERM", "xterm-256color".into()),
            (steering::FOLDER_VARIABLE, self.base.path().into()),
        ]
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments).current_dir(self.root()).env_clear().envs(self.environment());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// What the provider has been asked so far: `Start`, `ReadResource ID`.
    pub fn calls(&self) -> Vec<String> {
        self.log().into_iter().map(|(_, call)| call).collect()
    }

    /// How many calls so far start with this text.
    pub fn count(&self, call: &str) -> usize {
        self.calls().iter().filter(|it| it.starts_with(call)).count()
    }

    /// The provider's processes that still run, and what is in the temporary folder.
    pub fn leftovers(&self) -> Vec<String> {
        let files = fs::read_dir(self.beside("tmp")).unwrap();
        let files = files.map(|it| it.unwrap().path().display().to_string());
        self.running().iter().map(|id| format!("process {id}")).chain(files).collect()
    }

    pub fn running(&self) -> BTreeSet<i32> {
        let is_running = |id: &i32| {
            // A process whose parent was killed is a zombie until something reaps it.
            let status = fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
            nix::sys::signal::kill(nix::unistd::Pid::from_raw(*id), None).is_ok()
                && !status.contains(") Z ")
        };
        self.log().into_iter().map(|(id, _)| id).filter(is_running).collect()
    }

    /// Every path in the workspace with its time of change and contents, links not followed.
    pub fn contents(&self) -> BTreeMap<PathBuf, (std::time::SystemTime, Vec<u8>)> {
        let (mut found, mut waiting) = (BTreeMap::new(), vec![self.root()]);
        while let Some(path) = waiting.pop() {
            let facts = fs::symlink_metadata(&path).unwrap();
            if facts.is_dir() {
                waiting.extend(fs::read_dir(&path).unwrap().map(|it| it.unwrap().path()));
            }
            let bytes = if facts.is_file() { fs::read(&path).unwrap() } else { Vec::new() };
            found.insert(path, (facts.modified().unwrap(), bytes));
        }
        found
    }

    fn log(&self) -> Vec<(i32, String)> {
        let log = fs::read_to_string(self.beside(steering::LOG_FILE)).unwrap_or_default();
        let lines = log.lines().filter_map(|line| line.split_once(' '));
        lines.map(|(id, call)| (id.parse().unwrap(), call.into())).collect()
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn json(&self) -> Json {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// The deadline is there only so that a failure ends.
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
