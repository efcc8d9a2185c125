//! A Terragrunt unit. The installed `terragrunt` says what it would run: it is asked to plan with planscope in the place
//! of Terraform, and `stand_in` notes how it was called.

mod carry;
mod command;
mod description;
mod inputs;
mod originals;
mod outputs;
mod revision;
pub mod stand_in;
mod turns;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub use carry::with_planned_outputs;
pub use description::Description;
pub use outputs::{Outputs, Planned};
pub use turns::Turns;

use super::Tool;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::{Disk, Files, Flavor, Overlay};
use crate::lang::config::{Assignment, Input};
use crate::planner::plan::sounds_secret;
use inputs::WrittenInputs;
use originals::Originals;
use stand_in::{Call, Orders};

/// Where Terragrunt keeps the copies that it runs.
const CACHE: &str = ".terragrunt-cache";

/// Whether Terragrunt is what runs this directory. A copy in its cache is an ordinary working directory.
pub fn is_unit(directory: &Path) -> bool {
    !is_copy(directory) && description::config_file(directory).is_file()
}

/// What to tell someone who opens one of Terragrunt's copies by itself.
pub fn copy_note(directory: &Path) -> Option<String> {
    is_copy(directory).then(|| {
        "This is Terragrunt's copy of a unit, planned without its inputs and extra arguments. Open \
         the unit's own directory to have them."
            .into()
    })
}

fn is_copy(directory: &Path) -> bool {
    directory.iter().any(|name| name == CACHE)
}

/// How Terragrunt would run `plan` in a unit, as of one moment.
pub struct Unit {
    pub description: Arc<Description>,
    /// The real tool, in the environment that Terragrunt gives it.
    tool: Tool,
    call: Call,
    /// What Terragrunt was told in place of its dependencies' stored outputs.
    supplied: Outputs,
    /// Every dependency's outputs as Terragrunt had them.
    outputs: Outputs,
    inputs: Vec<Input>,
    /// Where the originals of the files that were read may be.
    originals: Arc<Mutex<BTreeSet<PathBuf>>>,
}

impl Unit {
    /// Has Terragrunt prepare the unit for a plan. That writes its cache, and runs `init` and the unit's hooks.
    /// `flavor` is `--tool`.
    pub async fn open(
        description: Arc<Description>,
        flavor: Option<Flavor>,
        supplied: Outputs,
    ) -> Result<Self, Diagnostic> {
        let tool = description.tool(flavor)?;
        Self::open_with(description, tool, supplied).await
    }

    async fn open_with(
        description: Arc<Description>,
        tool: Tool,
        supplied: Outputs,
    ) -> Result<Self, Diagnostic> {
        let orders = Orders::new(&description, &tool, &supplied);
        let (call, read) = command::plan(&description.directory, &orders).await?;
        let outputs = Outputs::read(&description, read).joined(&supplied);
        let inputs = WrittenInputs::read(&description).as_passed(&call, &outputs);
        let tool = tool.with_environment(call.environment.clone());
        Ok(Self { description, tool, call, supplied, outputs, inputs, originals: Arc::default() })
    }

    /// Asks Terragrunt again, after an edit. Only files and inputs may differ by then: all else is fixed for a session.
    pub async fn reopen(&self) -> Result<Self, Diagnostic> {
        let Description { directory, turns, .. } = &*self.description;
        let description = Arc::new(Description::read(directory, turns.clone()).await?);
        let tool = self.tool.clone().with_environment(BTreeMap::new());
        let new = Self::open_with(description, tool, self.supplied.clone()).await?;
        let what = if new.call.directory != self.call.directory {
            "from another source"
        } else if new.call.arguments != self.call.arguments {
            "with other arguments"
        } else if !new.settings().eq(self.settings()) {
            "in another environment"
        } else if new.description.program() != self.description.program() {
            "with another tool"
        } else {
            return Ok(new);
        };
        let detail = format!("Terragrunt now runs this unit {what}.");
        Err(Diagnostic::error("The unit has changed", detail).hint("Open it again to follow that."))
    }

    /// The environment without inputs, and without the credentials and addresses that are new in each run.
    fn settings(&self) -> impl Iterator<Item = (&String, &String)> {
        const PASSING: [&str; 5] =
            ["TF_VAR_", "TF_TOKEN_", "TF_CLI_CONFIG_FILE", "TRACEPARENT", "AWS_ACCESS_KEY_ID"];
        self.call.environment.iter().filter(|(name, _)| {
            !PASSING.iter().any(|it| name.starts_with(it))
                && !name.contains("SECRET")
                && !sounds_secret(name)
        })
    }

    /// Reads Terragrunt's files and the originals, so that any later edit counts as a change, also one that is saved
    /// while Terragrunt copies them.
    pub fn watch(&self, disk: &Disk) {
        for file in self.description.files().chain(self.originals.lock().clone()) {
            _ = disk.read(&file);
        }
    }

    pub fn tool(&self) -> &Tool {
        &self.tool
    }

    /// The copy in which the tool runs.
    pub fn working_directory(&self) -> &Path {
        &self.call.directory
    }

    /// What follows `plan`.
    pub fn arguments(&self) -> &[String] {
        &self.call.arguments
    }

    /// What Terragrunt adds to the environment.
    pub fn environment(&self) -> &BTreeMap<String, String> {
        &self.call.environment
    }

    /// The inputs and every other `TF_VAR_name`, in place of the environment's among these assignments.
    pub fn assignments(&self, given: &[Assignment]) -> Vec<Assignment> {
        let is_input =
            |name: &str| self.inputs.iter().any(|it| it.name == name && !it.value.is_null());
        let added = self.call.environment.iter().filter_map(|(name, text)| {
            let name = name.strip_prefix("TF_VAR_").filter(|it| !is_input(it))?.into();
            Some(Assignment::Environment { name, text: text.clone() })
        });
        let inputs = self.inputs.iter().cloned().map(Assignment::Input);
        inputs.chain(given.iter().cloned()).chain(added).collect()
    }

    /// The copy's files as they were during the call, under the names of their originals. Those are read through
    /// `watched`.
    pub fn files(&self, copy: Arc<Disk>, watched: &Arc<Disk>) -> Arc<dyn Files> {
        let is_gone = |path: &PathBuf| !self.call.directory.join(path).exists();
        let gone = self.call.variable_files.iter().filter(|(path, _)| is_gone(path));
        let gone = gone.map(|(path, text)| (path.clone(), text.as_bytes().into())).collect();
        let copy = Arc::new(Overlay::new(copy, &gone));
        Arc::new(Originals::new(copy, watched.clone(), self))
    }

    /// Has Terragrunt run the real `plan`, with these arguments in place of its own. The inner error is the tool's.
    pub async fn run_plan(&self, arguments: Vec<String>) -> Result<Result<(), String>, Diagnostic> {
        let mut orders = Orders::new(&self.description, &self.tool, &self.supplied);
        orders.plan_arguments = Some(arguments);
        let (call, _) = command::plan(&self.description.directory, &orders).await?;
        Ok(call.failure.map_or(Ok(()), Err))
    }
}

/// Only the directory, since the rest can hold secrets.
impl fmt::Debug for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.description.directory.fmt(f)
    }
}
