//! Runs the installed `terragrunt` on one unit.

use std::io;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use tempfile::TempDir;

use super::stand_in::{self, Call, Orders, OutputsRead};
use crate::base::diagnostic::Diagnostic;
use crate::session::workspace::{Run, environment, private_directory};

pub const FAILED: &str = "Terragrunt failed";

/// How many lines of its messages are shown.
const MESSAGE_LINES: usize = 30;

/// Settings that would have it create a backend, run other units, empty its cache or go around the stand-in. Each has
/// an older name too, which starts with `TERRAGRUNT_`.
const UNWANTED: [&str; 16] = [
    "ALL",
    "BACKEND_BOOTSTRAP",
    "DEPENDENCY_FETCH_OUTPUT_FROM_STATE",
    "FETCH_DEPENDENCY_OUTPUT_FROM_STATE",
    "FILTER",
    "FILTER_AFFECTED",
    "FORMAT",
    "GRAPH",
    "JSON_OUT_DIR",
    "LOG_CUSTOM_FORMAT",
    "LOG_DISABLE",
    "LOG_LEVEL",
    "OUT_DIR",
    "REPORT_FILE",
    "SOURCE_UPDATE",
    "WORKING_DIR",
];

/// How it calls `plan`, and the outputs that it read on the way.
pub async fn plan(unit: &Path, orders: &Orders) -> Result<(Call, Vec<OutputsRead>), Diagnostic> {
    let (output, folder) = with_stand_in(unit, "run", &["--", "plan"], orders).await?;
    // After the call only hooks can fail, such as one that looks for the plan's file.
    let Some(mut call) = read::<Call>(&folder.path().join(stand_in::CALL)) else {
        return Err(failure("run -- plan", &output).unwrap_or_else(|| {
            Diagnostic::error("Nothing to plan", "Terragrunt runs no `plan` in this unit.")
                .hint("Look for an `exclude` block.")
        }));
    };
    let ours = environment();
    call.environment.retain(|name, value| ours.get(name) != Some(value));
    let files = std::fs::read_dir(folder.path()).into_iter().flatten().flatten();
    let files = files.filter(|it| it.file_name().to_string_lossy().starts_with(stand_in::OUTPUTS));
    Ok((call, files.filter_map(|it| read(&it.path())).collect()))
}

/// The configuration with all its expressions evaluated. Terragrunt prints one even if some of them failed, with empty
/// strings in their place, and then the error comes with it.
pub async fn render(
    unit: &Path,
    orders: &Orders,
) -> Result<(Json, Option<Diagnostic>), Diagnostic> {
    let (output, _) = with_stand_in(unit, "render", &["--json"], orders).await?;
    let error = failure("render", &output).or_else(|| unread_outputs(&output, orders));
    match stand_in::first_object(&output.stdout) {
        Some(rendered) if output.status.success() => Ok((rendered, error)),
        _ => {
            Err(error
                .unwrap_or_else(|| Diagnostic::error(FAILED, "`terragrunt render` gave no JSON.")))
        }
    }
}

/// The unit's entry in `find`, which has the files that it includes and reads. It is null if `find` leaves the unit out.
pub async fn find(unit: &Path) -> Result<Json, Diagnostic> {
    let run =
        terragrunt(unit, "find")?.args(["--json", "--include", "--reading", "--no-filters-file"]);
    let output = run.output(FAILED).await?;
    let found: Vec<Json> = serde_json::from_slice(&output.stdout).map_err(|_| {
        let no_json = || Diagnostic::error(FAILED, "`terragrunt find` gave no JSON.");
        failure("find", &output).unwrap_or_else(no_json)
    })?;
    Ok(found.into_iter().find(|it| it["path"] == ".").unwrap_or_default())
}

async fn with_stand_in(
    unit: &Path,
    subcommand: &str,
    arguments: &[&str],
    orders: &Orders,
) -> Result<(Output, TempDir), Diagnostic> {
    let _turn = orders.turns.take().await;
    let folder = private_directory()?;
    let prepare = || -> io::Result<_> {
        std::fs::write(folder.path().join(stand_in::ORDERS), serde_json::to_vec(orders)?)?;
        std::env::current_exe()
    };
    let program = prepare().map_err(|error| {
        Diagnostic::error(FAILED, format!("planscope can't stand in for the tool: {error}."))
    })?;
    let run = terragrunt(unit, subcommand)?.env(stand_in::VARIABLE, folder.path());
    // A release that is too old to know these stops here, and so creates no backend either.
    let run = run.args(["--backend-require-bootstrap", "--disable-bucket-update"]);
    let run = run.args(["--tf-path".as_ref(), program.as_os_str()]).args(arguments);
    Ok((run.output(FAILED).await?, folder))
}

fn terragrunt(unit: &Path, subcommand: &str) -> Result<Run, Diagnostic> {
    let program = which::which("terragrunt").map_err(|_| {
        let detail = "This directory is a Terragrunt unit, and terragrunt is not on PATH.";
        Diagnostic::error("terragrunt not found", detail)
            .hint("Install it: only Terragrunt knows the unit's backend and inputs.")
    })?;
    let mut command = Command::new(program);
    command.current_dir(unit).env("PWD", unit).stdin(Stdio::null());
    command.args([subcommand, "--non-interactive", "--no-color", "--log-format=json"]);
    for name in UNWANTED {
        command.env_remove(format!("TG_{name}")).env_remove(format!("TERRAGRUNT_{name}"));
    }
    Ok(Run::new(format!("terragrunt {subcommand}"), command))
}

/// Where `render` can't read a dependency's outputs it only warns, and goes on with the mocks.
fn unread_outputs(output: &Output, orders: &Orders) -> Option<Diagnostic> {
    let log = String::from_utf8_lossy(&output.stderr);
    let entries = log.lines().filter_map(|line| serde_json::from_str::<Json>(line).ok());
    let mut messages = entries.filter_map(|it| Some(it["msg"].as_str()?.to_owned()));
    let unread = messages.find(|message| {
        let file = message.strip_prefix("Failed to read outputs from ");
        let unit = file.and_then(|it| Path::new(it.split_once(" referenced in ")?.0).parent());
        unit.is_some_and(|unit| orders.supplied().any(|it| it == unit))
    })?;
    Some(Diagnostic::error(FAILED, unread))
}

fn read<T: DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}

/// `None` if it succeeded and logged no error.
fn failure(name: &str, output: &Output) -> Option<Diagnostic> {
    let log = String::from_utf8_lossy(&output.stderr);
    let mut lines = errors_in(&log);
    if output.status.success() && lines.is_empty() {
        return None;
    }
    if lines.is_empty() {
        lines = log.lines().map(String::from).collect();
    }
    lines.truncate(MESSAGE_LINES);
    let detail = format!("`terragrunt {name}` failed.\n\n{}", lines.join("\n"));
    let hint =
        "planscope can go on once `terragrunt plan` works here. It needs Terragrunt 1.0 or later.";
    Some(Diagnostic::error(FAILED, detail.trim_end()).hint(hint))
}

/// The lines of the errors in a JSON log, each once. Those that quote source are left out: nothing says what is secret.
fn errors_in(log: &str) -> Vec<String> {
    let is_source = |line: &str| {
        line.trim_start().split_once(": ").is_some_and(|(number, _)| number.parse::<u32>().is_ok())
    };
    let entries = log.lines().filter_map(|line| serde_json::from_str::<Json>(line).ok());
    let mut lines = Vec::new();
    for entry in entries.filter(|it| it["level"] == "error") {
        for line in
            entry["msg"].as_str().unwrap_or_default().lines().map(|it| it.trim_end().to_owned())
        {
            if !line.is_empty() && !is_source(&line) && !lines.contains(&line) {
                lines.push(line);
            }
        }
    }
    lines
}
