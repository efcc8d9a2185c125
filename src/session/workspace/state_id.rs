//! Tells whether a backend and a `terraform_remote_state` name the same state.

use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::backend::{LocalBackend, read_record};
use super::{DEFAULT_WORKSPACE, Settings};
use crate::base::host::{Disk, clean};
use crate::base::value::json::encode_plain;
use crate::lang::config::{Module, StateRead};
use crate::lang::eval;
use crate::lang::syntax::Body;

/// The settings of each backend that say where a state is. The others only say how to get there.
const LOCATIONS: [(&str, &[&str]); 11] = [
    ("azurerm", &["storage_account_name", "container_name", "key"]),
    ("consul", &["address", "datacenter", "path"]),
    ("cos", &["bucket", "prefix", "key"]),
    ("gcs", &["bucket", "prefix"]),
    ("http", &["address"]),
    ("kubernetes", &["config_context", "host", "namespace", "secret_suffix"]),
    ("oci", &["namespace", "bucket", "key"]),
    ("oss", &["bucket", "prefix", "key"]),
    ("pg", &["conn_str", "schema_name"]),
    ("remote", &["organization"]),
    ("s3", &["bucket", "key"]),
];

/// Where one workspace's state is kept. It can hold credentials.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum StateId {
    File(PathBuf),
    Remote { backend: String, settings: Vec<String>, workspace: String },
}

impl StateId {
    /// Of a working directory: from what `init` saved, or else from the backend block.
    pub fn of_workspace(settings: &Settings, root: Option<&Module>) -> Option<Self> {
        let disk = Disk::new(&settings.root);
        let workspace = settings.selected_workspace(&disk).ok()?;
        let record = read_record(&settings.data_dir.join("terraform.tfstate"), &disk).ok()?;
        let (kind, config) = match (record, root.and_then(|it| it.backend.as_ref())) {
            (Some(record), _) => (record.kind, record.config),
            (None, Some(block)) => (block.kind.to_string(), constants_in(&block.body)),
            (None, None) => ("local".into(), Json::Null),
        };
        Self::new(&kind, &config, &workspace, &settings.root)
    }

    /// `directory` is the reader's.
    pub fn of_read(read: &StateRead, directory: &Path) -> Option<Self> {
        Self::new(
            &read.backend,
            &serde_json::from_str(&read.config).ok()?,
            &read.workspace,
            directory,
        )
    }

    /// `None` if the settings don't say where the state is.
    pub fn new(kind: &str, config: &Json, workspace: &str, directory: &Path) -> Option<Self> {
        if kind == "local" {
            let path = directory.join(LocalBackend::from_json(config).state_path(workspace));
            return Some(Self::File(resolved(&path)));
        }
        let backend = if kind == "cloud" { "remote" } else { kind };
        let text = |it: &Json| it.as_str().unwrap_or_default().trim_matches('/').to_owned();
        let (_, names) = LOCATIONS.iter().find(|(name, _)| *name == backend)?;
        let mut settings: Vec<_> = names.iter().map(|name| text(&config[name])).collect();
        if settings.iter().all(String::is_empty) {
            return None;
        }
        let mut workspace = workspace.to_owned();
        match backend {
            // Another workspace is just another key, and a reader may spell that out.
            "s3" if workspace != DEFAULT_WORKSPACE => {
                let prefix = config["workspace_key_prefix"].as_str().unwrap_or("env:");
                let key = settings.pop().unwrap_or_default();
                settings.push(format!("{prefix}/{workspace}/{key}").trim_start_matches('/').into());
                workspace = DEFAULT_WORKSPACE.into();
            }
            "remote" => {
                let named = config["workspaces"].get(0).unwrap_or(&config["workspaces"]);
                settings.push(config["hostname"].as_str().unwrap_or("app.terraform.io").into());
                workspace =
                    named["name"].as_str().map_or(text(&named["prefix"]) + &workspace, Into::into);
            }
            _ => {}
        }
        Some(Self::Remote { backend: backend.into(), settings, workspace })
    }
}

/// The path without links, as far as it exists.
pub fn resolved(path: &Path) -> PathBuf {
    let found = path
        .ancestors()
        .find_map(|start| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?)));
    clean(found.as_deref().unwrap_or(path))
}

fn constants_in(body: &Body) -> Json {
    let content = body.loose_content();
    let attributes = content.attributes.iter();
    let attributes = attributes
        .filter_map(|it| Some((&*it.name, encode_plain(&eval::constant(&it.expr).ok()?))));
    attributes.chain(content.blocks.iter().map(|it| (&*it.kind, constants_in(&it.body)))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_settings_that_locate_a_state_count() {
        let id = |kind, config: Json, workspace| {
            StateId::new(kind, &config, workspace, "/none/a".as_ref())
        };
        let s3 = |key, workspace| id("s3", json!({"bucket": "b", "key": key}), workspace);
        let with_more = json!({"bucket": "b", "key": "k", "region": "r", "profile": null});
        assert!(s3("k", "default") == id("s3", with_more, "default"));
        assert!(s3("k", "prod") == s3("env:/prod/k", "default"));
        assert!(s3("k", "prod") != s3("k", "default") && s3("k", "prod") != s3("l", "prod"));
        assert!(
            id("local", json!({"path": "../a/terraform.tfstate"}), "default")
                == id("local", Json::Null, "default")
        );
        assert!(id("local", Json::Null, "prod") != id("local", Json::Null, "default"));
        let named = json!({"organization": "o", "workspaces": {"name": "net-prod"}});
        let prefixed = json!({"organization": "o", "workspaces": [{"prefix": "net-"}]});
        assert!(id("cloud", named, "default") == id("remote", prefixed, "prod"));
        assert!(id("http", json!({"address": null}), "default").is_none());
    }
}
