//! planscope as Terragrunt's `--tf-path`. It notes the call of `plan`, passes on to the real tool the few commands
//! that change no state, and refuses all others.
//!
//! It talks to the planscope that started Terragrunt through files in a private directory.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::description::members;
use super::{Description, Outputs, Turns};
use crate::base::host::{Flavor, read_bounded};
use crate::base::limits;
use crate::session::workspace::flavor::named_in;
use crate::session::workspace::{Tool, environment};

/// Names the private directory. While it is set, planscope is the stand-in and nothing else.
pub(super) const VARIABLE: &str = "PLANSCOPE_STAND_IN";
pub(super) const ORDERS: &str = "orders.json";
pub(super) const CALL: &str = "plan.json";
/// Starts the name of each file with an [`OutputsRead`].
pub(super) const OUTPUTS: &str = "outputs-";
/// Terragrunt writes the null inputs here, for as long as the tool runs.
const NULL_INPUTS: &str = ".terragrunt-null-vars.auto.tfvars.json";
/// How Terragrunt prepares a temporary directory in which it only reads outputs.
const INIT_FOR_OUTPUTS: [&str; 2] = ["init", "-get=false"];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Orders {
    /// `None` while the real tool is not known. Then nothing is passed on.
    tool: Option<(Flavor, PathBuf)>,
    /// The unit's directory and those of its dependencies.
    unit: PathBuf,
    dependencies: Vec<PathBuf>,
    /// What `output -json` prints for a dependency, by its directory.
    outputs: BTreeMap<PathBuf, Json>,
    /// With these, no directory is initialised, and `output -json` prints them wherever the tool prints none.
    placeholders: Option<Json>,
    /// With these, `plan` is run and not only noted.
    pub plan_arguments: Option<Vec<String>>,
    #[serde(skip)]
    pub turns: Turns,
}

/// How Terragrunt ran `plan`.
#[derive(Serialize, Deserialize)]
pub(super) struct Call {
    pub directory: PathBuf,
    pub arguments: Vec<String>,
    /// In its file, all of it. Once read, what differs from ours.
    pub environment: BTreeMap<String, String>,
    pub null_inputs: Vec<String>,
    /// The variable files' contents, since a hook may remove one that another has decrypted.
    pub variable_files: BTreeMap<PathBuf, String>,
    /// What the real `plan` printed, if it was run and failed.
    pub failure: Option<String>,
}

/// A dependency's directory, and what `output -json` printed there.
pub(super) type OutputsRead = (PathBuf, Json);

#[derive(Debug, PartialEq, Eq)]
enum Verdict {
    Version,
    Outputs,
    Plan,
    PassOn,
    Refuse,
}

/// Acts as the stand-in, if this process was started as that.
pub fn main() -> Option<ExitCode> {
    let folder = PathBuf::from(std::env::var_os(VARIABLE)?);
    let arguments = std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned());
    Some(act(&folder, &arguments.collect::<Vec<_>>()).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "planscope: {error}");
        ExitCode::FAILURE
    }))
}

fn act(folder: &Path, arguments: &[String]) -> io::Result<ExitCode> {
    let orders: Orders = serde_json::from_slice(&std::fs::read(folder.join(ORDERS))?)?;
    let here = std::env::current_dir()?;
    let dependency = orders.dependency_at(&here);
    let supplied = dependency.and_then(|it| orders.outputs.get(it));
    let tool = || orders.command(&here, dependency.is_some());
    let added = environment().into_iter().filter(|(name, _)| name.starts_with("TF_CLI_ARGS"));
    let added: Vec<_> = added.flat_map(|(_, text)| shlex::split(&text)).flatten().collect();
    let is_hook = std::env::var_os("TG_CTX_HOOK_NAME").is_some();
    match (verdict(arguments, &added), supplied) {
        (Verdict::Version, _) if orders.tool.is_none() => {
            print(&format!("Terraform v{}", Flavor::Terraform.followed_release()))
        }
        (Verdict::Outputs, Some(outputs)) => print(outputs),
        (Verdict::PassOn, Some(_)) if arguments == INIT_FOR_OUTPUTS => Ok(ExitCode::SUCCESS),
        (Verdict::Outputs, None) if let Some(placeholders) = &orders.placeholders => {
            let printed =
                orders.command(&here, true).and_then(|mut it| it.args(arguments).output());
            let real = printed.ok().and_then(|it| first_object(&it.stdout)).unwrap_or_default();
            print(
                &members(placeholders)
                    .chain(members(&real))
                    .map(|(name, it)| (name, it.clone()))
                    .collect::<Json>(),
            )
        }
        (Verdict::PassOn, _) if orders.placeholders.is_some() && arguments != INIT_FOR_OUTPUTS => {
            Err(io::Error::other("no tool is run yet"))
        }
        (Verdict::Outputs, None) => {
            let output = tool()?.args(arguments).stderr(Stdio::inherit()).output()?;
            if let (Some(dependency), Some(read)) = (dependency, first_object(&output.stdout)) {
                let file = folder.join(format!("{OUTPUTS}{}", std::process::id()));
                std::fs::write(file, serde_json::to_vec(&(dependency, read))?)?;
            }
            io::stdout().write_all(&output.stdout)?;
            Ok(exit_code(output.status))
        }
        (Verdict::Version | Verdict::PassOn, _) => Ok(exit_code(tool()?.args(arguments).status()?)),
        (Verdict::Plan, _) if !is_hook => {
            let mut call = Call::note(here.clone(), &arguments[1..]);
            if let Some(own) = &orders.plan_arguments {
                let mut command = tool()?;
                Tool::without_added_flags(&mut command);
                let output = command.args(["plan", "-no-color"]).args(own).output()?;
                let messages = String::from_utf8_lossy(&output.stderr).trim().to_owned();
                call.failure = (!output.status.success()).then_some(messages);
            }
            std::fs::write(folder.join(CALL), serde_json::to_vec(&call)?)?;
            Ok(ExitCode::SUCCESS)
        }
        (Verdict::Plan | Verdict::Refuse, _) => {
            let command = arguments.first().map_or("", String::as_str);
            Err(io::Error::other(format!(
                "this `{command}` could change a state or the cloud, so it is not passed on"
            )))
        }
    }
}

/// `added` is the words of every `TF_CLI_ARGS*` variable.
fn verdict(arguments: &[String], added: &[String]) -> Verdict {
    let has = |flag: &str| {
        let mut words = arguments.iter().chain(added);
        words.any(|it| it.starts_with('-') && it.trim_start_matches('-').starts_with(flag))
    };
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["-version" | "--version" | "version", ..] => Verdict::Version,
        ["plan", ..] => Verdict::Plan,
        ["output", "-json"] => Verdict::Outputs,
        ["init", ..] if !has("migrate-state") && !has("force-copy") => Verdict::PassOn,
        ["workspace", "select", ..] if !has("or-create") => Verdict::PassOn,
        ["get" | "output" | "providers" | "show" | "validate", ..]
        | ["state", "list" | "pull" | "show", ..]
        | ["workspace", "list" | "show", ..] => Verdict::PassOn,
        _ => Verdict::Refuse,
    }
}

impl Orders {
    pub fn new(description: &Description, tool: &Tool, supplied: &Outputs) -> Self {
        let dependencies = description.dependencies();
        let outputs = dependencies
            .iter()
            .filter_map(|(name, directory)| Some((directory.clone(), supplied.as_printed(name)?)));
        Self {
            tool: Some((tool.flavor, tool.path().into())),
            unit: description.directory.clone(),
            outputs: outputs.collect(),
            dependencies: dependencies.into_values().collect(),
            ..Self::without_tool(&description.turns)
        }
    }

    pub fn without_tool(turns: &Turns) -> Self {
        Self { turns: turns.clone(), ..Self::default() }
    }

    /// The directories of the dependencies whose outputs are given.
    pub fn supplied(&self) -> impl Iterator<Item = &PathBuf> {
        self.outputs.keys()
    }

    /// For a unit whose real tool is not known yet. Any tool can read outputs, which changes nothing.
    pub fn with_placeholders(self, tool: Option<Tool>, placeholders: Json) -> Self {
        let tool = tool.map(|it| (it.flavor, it.path().into()));
        Self { tool, placeholders: Some(placeholders), ..self }
    }

    /// The dependency in whose cache the stand-in runs. One unit may be inside another's directory.
    fn dependency_at(&self, here: &Path) -> Option<&PathBuf> {
        let owns = |unit: &&PathBuf| {
            let (unit, here) = (unit.canonicalize().ok(), here.canonicalize().ok());
            unit.zip(here).is_some_and(|(unit, here)| {
                here == unit || here.starts_with(unit.join(super::CACHE))
            })
        };
        self.dependencies.iter().filter(|it| **it != self.unit).find(owns)
    }

    /// `--tf-path` holds for dependencies too, so one that the other tool has initialised is given back to that.
    fn command(&self, here: &Path, is_dependency: bool) -> io::Result<Command> {
        let (flavor, path) = self.tool.as_ref().ok_or(io::Error::other("no tool is run yet"))?;
        let lock = std::fs::read_to_string(here.join(".terraform.lock.hcl")).unwrap_or_default();
        let other = named_in(&lock).filter(|it| is_dependency && it != flavor);
        let other = other.and_then(|it| Tool::find(it).ok());
        let mut command = Command::new(other.as_ref().map_or(path.as_path(), Tool::path));
        command.env_remove(VARIABLE).env("TF_INPUT", "0").stdin(Stdio::null());
        Ok(command)
    }
}

impl Call {
    fn note(directory: PathBuf, arguments: &[String]) -> Self {
        let text = |path: &Path| {
            String::from_utf8(read_bounded(&directory.join(path), limits::FILE_BYTES).ok()?).ok()
        };
        let nulls = text(NULL_INPUTS.as_ref()).and_then(|it| first_object(it.as_bytes()));
        let nulls = nulls.iter().filter_map(Json::as_object).flat_map(|it| it.keys().cloned());
        let entries = std::fs::read_dir(&directory).into_iter().flatten().flatten();
        let beside = entries.map(|it| it.file_name().to_string_lossy().into_owned());
        let beside = beside.filter(|it| it.contains(".tfvars") && it != NULL_INPUTS);
        let named = arguments.iter().enumerate().filter_map(|(index, word)| {
            match word.trim_start_matches('-').strip_prefix("var-file")? {
                "" => arguments.get(index + 1).cloned(),
                rest => Some(rest.strip_prefix('=')?.to_owned()),
            }
        });
        let files = beside.chain(named).map(PathBuf::from);
        let mut environment = environment();
        environment.remove(VARIABLE);
        Self {
            null_inputs: nulls.collect(),
            variable_files: files.filter_map(|it| Some((it.clone(), text(&it)?))).collect(),
            directory,
            arguments: arguments.to_vec(),
            environment,
            failure: None,
        }
    }
}

/// The JSON object that starts a line, after any warnings.
pub(super) fn first_object(output: &[u8]) -> Option<Json> {
    let text = crate::session::workspace::backend::state_in(output);
    serde_json::Deserializer::from_slice(text).into_iter().next()?.ok().filter(Json::is_object)
}

fn print(text: &impl std::fmt::Display) -> io::Result<ExitCode> {
    writeln!(io::stdout(), "{text}").map(|()| ExitCode::SUCCESS)
}

fn exit_code(status: ExitStatus) -> ExitCode {
    status.code().and_then(|it| u8::try_from(it).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_writes_a_state_is_passed_on() {
        let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
        for command in [
            "apply -auto-approve",
            "-chdir=a apply",
            "destroy",
            "import a.b c",
            "refresh",
            "taint a.b",
            "test",
            "force-unlock 1",
            "state push f",
            "state rm a.b",
            "workspace new a",
            "workspace select -or-create=true a",
            "init -migrate-state",
            "init --force-copy",
            "",
        ] {
            assert_eq!(verdict(&words(command), &[]), Verdict::Refuse, "{command}");
        }
        assert_eq!(verdict(&words("init"), &words("-force-copy")), Verdict::Refuse);
        assert_eq!(verdict(&words("init -reconfigure"), &words("-upgrade")), Verdict::PassOn);
    }
}
