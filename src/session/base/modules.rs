//! Gives a revision the versions of remote modules that it calls, without touching what `init` installed.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::future::join_all;
use parking_lot::Mutex;
use serde_json::json;

use super::mounts::Mounts;
use super::reading;
use crate::base::address::ModulePath;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::{Disk, Files, Flavor, Overlay, clean, with_forward_slashes};
use crate::base::task::blocking;
use crate::lang::config::{self, Config, InstalledModule, ModuleCall};
use crate::planner::plan::Loader;
use crate::session::workspace::{Scratch, Settings};

/// What the one module of a private directory is called.
const FETCHED: &str = "fetched";

/// Keeps what it has fetched, or failed to, for the whole session.
#[derive(Default)]
pub struct Fetcher {
    /// The revision's parsed files. The workspace's cache would drop them at each load.
    pub parsed: Arc<config::Cache>,
    /// By source and version. An error is the tool's summary.
    fetched: Mutex<HashMap<Wanted, Result<Scratch, String>>>,
}

type Wanted = (String, Option<String>);

/// A revision's configuration, with the modules that could be had.
pub struct Installed {
    pub loader: Loader,
    pub config: Arc<Config>,
    /// The calls for which the installed version stands in.
    pub unfetched: Vec<ModulePath>,
    pub notes: Vec<String>,
}

/// The manifest that the revision is loaded with, and where its directories really are.
struct Layout {
    records: BTreeMap<String, InstalledModule>,
    mounts: Vec<(PathBuf, PathBuf)>,
    modules_dir: PathBuf,
}

impl Fetcher {
    /// `None` if the revision has no configuration in the root module's directory.
    pub async fn install(
        &self,
        own: Loader,
        files: Arc<dyn Files>,
        settings: &Settings,
    ) -> Option<Installed> {
        let installed =
            InstalledModule::all(&Disk::new(&own.host.root), &own.data_dir).unwrap_or_default();
        let mut layout = Layout {
            records: installed.iter().map(|it| (it.key.clone(), it.clone())).collect(),
            mounts: vec![(own.data_dir.clone(), own.data_dir.clone())],
            modules_dir: own.data_dir.join("modules"),
        };
        let (mut tried, mut unfetched, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        // A module that has just been found may call one that is not installed either.
        loop {
            let loader = reading(&own, layout.files(&own, &files));
            let (loader, config) = blocking(move || (loader.clone(), loader.config())).await;
            let config = config?;
            let mut missing = missing_calls(&config);
            missing.retain(|(path, _)| !tried.contains(path));
            if missing.is_empty() {
                return Some(Installed { loader, config, unfetched, notes });
            }
            // A module that the branch only renamed is installed under its new name.
            let at_hand = |call: &ModuleCall| installed.iter().find(|it| it.serves(call));
            let remote = missing.iter().filter(|it| at_hand(&it.1).is_none());
            self.fetch_all(remote.map(|it| wanted(&it.1)).collect(), own.host.flavor, settings)
                .await;
            for (path, call) in missing {
                let key = path.names().join(".");
                match (at_hand(&call), self.fetched.lock().get(&wanted(&call))) {
                    (Some(same), _) => layout.adopt(&key, &installed, &same.key, &own.data_dir),
                    (None, Some(Ok(scratch))) => {
                        let records =
                            InstalledModule::all(&Disk::new(scratch.path()), ".terraform".as_ref());
                        layout.adopt(
                            &key,
                            &records.unwrap_or_default(),
                            FETCHED,
                            &scratch.path().join(".terraform"),
                        );
                    }
                    (None, failed) => {
                        let fault =
                            failed.and_then(|it| it.as_ref().err()).map_or("", String::as_str);
                        notes.push(format!(
                            "The base's version of {path} could not be fetched ({fault}). Changes that may come from it can't be attributed."
                        ));
                        layout.records.entry(key).and_modify(|it| it.stands_in = true);
                        unfetched.push(path.clone());
                    }
                }
                tried.push(path);
            }
        }
    }

    pub fn remove_all(&self) {
        self.fetched.lock().clear();
    }

    /// Each is fetched by itself, so that one failure costs no other.
    async fn fetch_all(&self, mut wanted: Vec<Wanted>, flavor: Flavor, settings: &Settings) {
        wanted.sort();
        wanted.dedup();
        wanted.retain(|it| !self.fetched.lock().contains_key(it));
        let results = join_all(wanted.iter().map(|it| fetch(it, flavor, settings))).await;
        let mut fetched = self.fetched.lock();
        for (wanted, result) in wanted.into_iter().zip(results) {
            fetched.entry(wanted).or_insert(result.map_err(|it| summary_of(&it)));
        }
    }
}

impl Layout {
    fn files(&self, own: &Loader, revision: &Arc<dyn Files>) -> Arc<dyn Files> {
        let manifest = InstalledModule::manifest(self.records.values());
        let manifest =
            [(InstalledModule::manifest_path(&own.data_dir), manifest.into_bytes().into())];
        let mounts = Mounts::new(revision.clone(), &own.host.root, &self.mounts);
        Arc::new(Overlay::new(Arc::new(mounts), &manifest.into()))
    }

    /// Installs at `key` the module that `records` have at `from`, with all that it calls. Their packages are in
    /// `data_dir`, each in a directory that is named by its key.
    fn adopt(&mut self, key: &str, records: &[InstalledModule], from: &str, data_dir: &Path) {
        self.records.retain(|other, _| below(other, key).is_none());
        // The directory of a local module follows from its caller's.
        for record in records.iter().filter(|it| !config::is_local_source(&it.source)) {
            let Some(rest) = below(&record.key, from) else { continue };
            let key = format!("{key}{rest}");
            let recorded = clean(record.dir.replace('\\', "/").as_ref());
            let mut parts = recorded
                .iter()
                .skip_while(|it| *it != "modules")
                .skip_while(|it| **it != *record.key);
            parts.next();
            let package = self.modules_dir.join(&key);
            let dir = with_forward_slashes(&clean(&package.join(parts.collect::<PathBuf>())));
            self.mounts.insert(0, (package, data_dir.join("modules").join(&record.key)));
            self.records.insert(key.clone(), InstalledModule { key, dir, ..record.clone() });
        }
    }
}

/// What `key` adds to `outer`, if it is that module's or one inside it.
fn below<'a>(key: &'a str, outer: &str) -> Option<&'a str> {
    key.strip_prefix(outer).filter(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The calls of remote modules that did not load.
fn missing_calls(config: &Arc<Config>) -> Vec<(ModulePath, Arc<ModuleCall>)> {
    let mut missing = Vec::new();
    for caller in config.all() {
        for (name, call) in &caller.module.calls {
            if !caller.children.contains_key(name) && !config::is_local_source(&call.source.value) {
                missing.push((caller.path.child(name), call.clone()));
            }
        }
    }
    missing
}

fn wanted(call: &ModuleCall) -> Wanted {
    (call.source.value.clone(), call.version.as_ref().map(|it| it.value.clone()))
}

/// Has the user's tool download one module, with the user's own credentials and mirrors.
async fn fetch(
    (source, version): &Wanted,
    flavor: Flavor,
    settings: &Settings,
) -> Result<Scratch, Diagnostic> {
    let scratch = Scratch::new(settings.tool(flavor)?, &settings.root)?;
    let mut call = json!({"source": source});
    if let Some(version) = version {
        call["version"] = version.as_str().into();
    }
    scratch.write("main.tf.json", json!({"module": {FETCHED: call}}).to_string().as_bytes())?;
    scratch.run("get").stdout("the download failed").await?;
    Ok(scratch)
}

/// Only the summary of the tool's first error: its details quote the source, which may hold a token.
fn summary_of(error: &Diagnostic) -> String {
    let own = error.detail.lines().find_map(|it| it.trim().strip_prefix("Error: "));
    own.unwrap_or(&error.summary).into()
}
