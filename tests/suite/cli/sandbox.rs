//! A directory to run the binary in, with nothing from the surrounding machine.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::{Value as Json, json};
use tempfile::TempDir;

/// One instance, whose input is `var.text`.
pub const CONFIG: &str = r#"
variable "text" { default = "after" }
resource "terraform_data" "item" {
  count = 1
  input = var.text
}
output "text" { value = var.text }
"#;

/// A state with one `terraform_data.item` for each input.
pub fn state(inputs: &[&str]) -> String {
    let typed = |text: &str| json!({"value": text, "type": "string"});
    let instance = |(index, input): (usize, &&str)| {
        let attributes = json!({
            "id": format!("id-{index}"), "input": typed(input), "output": typed(input),
            "triggers_replace": null,
        });
        json!({"index_key": index, "schema_version": 0, "attributes": attributes})
    };
    let state = json!({
        "version": 4, "terraform_version": "1.15.5", "serial": 1, "lineage": "test",
        "outputs": {"text": typed(inputs[0])},
        "resources": [{
            "mode": "managed", "type": "terraform_data", "name": "item",
            "provider": "provider[\"terraform.io/builtin/terraform\"]",
            "instances": inputs.iter().enumerate().map(instance).collect::<Json>(),
        }],
    });
    format!("{state:#}")
}

pub struct Sandbox {
    folder: TempDir,
    environment: Vec<(String, String)>,
}

impl Sandbox {
    pub fn empty() -> Self {
        let sandbox = Self { folder: TempDir::new().unwrap(), environment: Vec::new() };
        for name in [".", "../bin", "../tmp", "../home"] {
            fs::create_dir_all(sandbox.path(name)).unwrap();
        }
        sandbox
    }

    /// `item[0]` is to be updated, and `item[1]` is an orphan.
    pub fn with_orphan() -> Self {
        Self::empty()
            .file("main.tf", CONFIG)
            .file("terraform.tfstate", state(&["before", "before"]))
    }

    pub fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// From the working directory.
    pub fn path(&self, name: &str) -> PathBuf {
        planscope::base::host::clean(&self.folder.path().join("work").join(name))
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every file in the working directory and in the temporary one.
    pub fn contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        fn gather(path: &Path, found: &mut BTreeMap<PathBuf, Vec<u8>>) {
            found.insert(path.into(), fs::read(path).unwrap_or_default());
            for entry in fs::read_dir(path).into_iter().flatten() {
                gather(&entry.unwrap().path(), found);
            }
        }
        let mut found = BTreeMap::new();
        [".", "../tmp"].into_iter().for_each(|name| gather(&self.path(name), &mut found));
        found
    }

    /// `line` is split as a shell would split it.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_planscope"));
        command.args(shlex::split(line).unwrap()).current_dir(self.path(".")).env_clear();
        for (name, folder) in [("PATH", "../bin"), ("TMPDIR", "../tmp"), ("HOME", "../home")] {
            command.env(name, self.path(folder));
        }
        command.envs(self.environment.clone()).stdin(Stdio::null());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    /// The JSON plan of a run that must succeed.
    #[track_caller]
    pub fn plan(&self, flags: &str) -> Json {
        self.run(&format!("plan --json {flags}")).ok().json()
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn fails_with(self, message: &str) -> Self {
        assert!(self.code == Some(1) && self.stderr.contains(message), "no {message:?}: {self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?}: {self:#?}");
        self
    }

    pub fn json(&self) -> Json {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Each change as `name[key] action`.
pub fn actions(plan: &Json) -> Vec<String> {
    let line = |it: &Json| {
        let actions = it["change"]["actions"].as_array().unwrap().iter().filter_map(Json::as_str);
        let name = it["address"].as_str().unwrap().replace("terraform_data.", "");
        format!("{name} {}", actions.collect::<Vec<_>>().join(","))
    };
    plan["resource_changes"].as_array().into_iter().flatten().map(line).collect()
}
