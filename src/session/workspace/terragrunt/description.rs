//! What Terragrunt says of a unit without running it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::inputs::WrittenInputs;
use super::stand_in::Orders;
use super::{Outputs, Turns, command};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::{Flavor, clean, read_bounded};
use crate::base::limits;
use crate::base::source::SourceFile;
use crate::lang::{eval, syntax};
use crate::session::workspace::Tool;

/// Every path in it is absolute.
pub struct Description {
    pub directory: PathBuf,
    /// By the `include` block's label.
    pub includes: BTreeMap<String, PathBuf>,
    /// The other files that its expressions read.
    pub reading: Vec<PathBuf>,
    pub(super) turns: Turns,
    /// From `render`, which may have had no dependency's outputs. What uses those is not to be trusted.
    pub(super) rendered: Json,
}

/// The file that makes a directory a unit, whether or not it exists.
pub fn config_file(directory: &Path) -> PathBuf {
    let json = directory.join("terragrunt.hcl.json");
    match setting("TG_CONFIG", "TERRAGRUNT_CONFIG") {
        Some(name) => clean(&directory.join(name)),
        None if json.is_file() => json,
        None => directory.join("terragrunt.hcl"),
    }
}

fn setting(name: &str, older_name: &str) -> Option<String> {
    [name, older_name].into_iter().find_map(|it| std::env::var(it).ok().filter(|it| !it.is_empty()))
}

impl Description {
    /// It runs none of the unit's hooks, but Terragrunt evaluates the unit's expressions, `run_cmd` included.
    pub async fn read(directory: &Path, turns: Turns) -> Result<Self, Diagnostic> {
        let orders = Orders::without_tool(&turns);
        let (rendered, found) =
            tokio::join!(command::render(directory, &orders), command::find(directory));
        let found = match found {
            Ok(found) => found,
            Err(error) => return Err(rendered.err().unwrap_or(error)),
        };
        let path = |it: &Json| Some(clean(&directory.join(it.as_str()?)));
        let includes =
            members(&found["include"]).filter_map(|(name, it)| Some((name.clone(), path(it)?)));
        let includes: BTreeMap<_, _> = includes.collect();
        let reading = found["reading"].as_array().into_iter().flatten().filter_map(path);
        let reading = reading.filter(|it| includes.values().all(|include| include != it)).collect();
        let mut description =
            Self { directory: directory.into(), includes, reading, turns, rendered: Json::Null };
        description.rendered = match rendered {
            Ok((rendered, _)) => rendered,
            Err(error) => description.render_with_outputs().await.ok_or(error)?,
        };
        if !description.rendered["engine"].is_null() {
            let detail = "With an `engine` block, Terragrunt doesn't say how it runs the tool.";
            return Err(Diagnostic::error("Unsupported Terragrunt unit", detail));
        }
        Ok(description)
    }

    /// Without outputs, Terragrunt can't render `inputs` that are one expression which uses them, such as a `merge`.
    async fn render_with_outputs(&self) -> Option<Json> {
        let placeholders = Outputs::for_references(WrittenInputs::read(self).references())?;
        let orders =
            Orders::without_tool(&self.turns).with_placeholders(self.tool(None).ok(), placeholders);
        Some(command::render(&self.directory, &orders).await.ok()?.0)
    }

    /// The directory that the unit's own file spells out as its source. It is for a unit that Terragrunt can't read.
    pub fn written_source(directory: &Path) -> Option<PathBuf> {
        let file = SourceFile::from_bytes(
            "",
            &read_bounded(&config_file(directory), limits::FILE_BYTES).ok()?,
        );
        let source = syntax::recover_attributes(&file, "terraform", "source").pop()?;
        Some(directory.join(eval::constant(&source.expr).ok()?.as_str()?))
    }

    pub fn file(&self) -> PathBuf {
        config_file(&self.directory)
    }

    /// Every file that decides what Terragrunt does here.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let others = self.includes.values().chain(&self.reading).cloned();
        std::iter::once(self.file()).chain(others)
    }

    /// The directory of `terraform.source`, if that is on this machine.
    pub fn source(&self) -> Option<PathBuf> {
        let source = self.rendered["terraform"]["source"].as_str()?;
        let source = source.strip_prefix("file://").unwrap_or(source);
        Some(clean(&self.directory.join(source))).filter(|it| it.is_dir())
    }

    pub fn has_source(&self) -> bool {
        self.rendered["terraform"]["source"].as_str().is_some_and(|it| !it.is_empty())
    }

    /// Whether a `generate` block may write this text.
    pub fn generates(&self, text: &str) -> bool {
        let mut contents =
            members(&self.rendered["generate"]).filter_map(|(_, it)| it["contents"].as_str());
        contents.any(|it| it.contains(text))
    }

    /// The variable files that `extra_arguments` blocks name.
    pub fn variable_files(&self) -> Vec<PathBuf> {
        let lists = ["required_var_files", "optional_var_files", "arguments"];
        let blocks = self.extra_arguments().flat_map(|block| lists.map(|list| &block[list]));
        let words = blocks.filter_map(Json::as_array).flatten().filter_map(Json::as_str);
        let names = words.map(|it| it.split_once("-var-file=").map_or(it, |(_, name)| name));
        names.filter(|it| !it.starts_with('-')).map(|it| clean(&self.directory.join(it))).collect()
    }

    /// Whether something else than `inputs` sets this `TF_VAR_name`, and so wins.
    pub(super) fn is_set_elsewhere(&self, input: &str) -> bool {
        let name = format!("TF_VAR_{input}");
        let is_for_plan = |block: &Json| {
            block["commands"].as_array().is_some_and(|it| it.contains(&"plan".into()))
        };
        std::env::var_os(&name).is_some()
            || self.extra_arguments().any(|it| is_for_plan(it) && !it["env_vars"][&name].is_null())
    }

    fn extra_arguments(&self) -> impl Iterator<Item = &Json> {
        members(&self.rendered["terraform"]["extra_arguments"]).map(|(_, block)| block)
    }

    /// The directory of each `dependency` whose outputs are read, by the block's label.
    pub fn dependencies(&self) -> BTreeMap<String, PathBuf> {
        let read = self.dependency_blocks().filter(|(_, block)| block["skip"] != true);
        read.filter_map(|(name, it)| Some((name.clone(), self.unit_at(&it["config_path"])?)))
            .collect()
    }

    /// Every unit that must be applied before this one.
    pub fn needs(&self) -> Vec<PathBuf> {
        let paths = self.rendered["dependencies"]["paths"].as_array().into_iter().flatten();
        let blocks = self.dependency_blocks().map(|(_, block)| &block["config_path"]);
        paths.chain(blocks).filter_map(|it| self.unit_at(it)).collect()
    }

    fn dependency_blocks(&self) -> impl Iterator<Item = (&String, &Json)> {
        members(&self.rendered["dependency"]).filter(|(_, block)| block["enabled"] != false)
    }

    pub(super) fn mock_outputs(&self, dependency: &str) -> &Json {
        &self.rendered["dependency"][dependency]["mock_outputs"]
    }

    /// A `config_path` names a directory, or the file in it.
    fn unit_at(&self, path: &Json) -> Option<PathBuf> {
        let path = clean(&self.directory.join(path.as_str()?));
        if path.is_file() { path.parent().map(Into::into) } else { Some(path) }
    }

    /// The backend and its settings, from the `remote_state` block.
    pub fn backend(&self) -> Option<(&str, &Json)> {
        let block = &self.rendered["remote_state"];
        Some((block["backend"].as_str()?, &block["config"]))
    }

    /// Whether `run --all -- plan` leaves it out.
    pub fn is_excluded(&self) -> bool {
        let block = &self.rendered["exclude"];
        let mut actions =
            block["actions"].as_array().into_iter().flatten().filter_map(Json::as_str);
        block["if"] == true && actions.any(|it| matches!(it, "plan" | "all" | "all_except_output"))
    }

    /// The tool that the environment or the configuration names.
    pub(super) fn program(&self) -> Option<String> {
        let configured = self.rendered["terraform_binary"].as_str().filter(|it| !it.is_empty());
        setting("TG_TF_PATH", "TERRAGRUNT_TFPATH").or(configured.map(Into::into))
    }

    /// The tool that Terragrunt would run, unless `--tool` gives a `flavor`.
    pub(super) fn tool(&self, flavor: Option<Flavor>) -> Result<Tool, Diagnostic> {
        match (flavor, self.program()) {
            (Some(flavor), _) => Tool::find(flavor),
            (None, Some(program)) => Tool::named(&program, &self.directory),
            (None, None) => Tool::find_either(Flavor::OpenTofu),
        }
    }
}

pub(super) fn members(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}
