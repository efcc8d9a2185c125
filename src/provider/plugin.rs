//! Providers that run as the plugins that `init` installed.

mod catalog;
mod cli_config;
mod client;
mod connection;
mod dev_override;
mod disk_cache;
pub mod grpc;
mod handshake;
mod lock;
mod open_files;
mod package;
mod process;
mod schema_cache;
mod start;
mod tls;
mod translate;
pub mod wire;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use parking_lot::Mutex;

pub use dev_override::DevOverride;
pub use lock::{Locked, locked_versions};
pub use package::platform;
pub use process::end_all_plugins;
pub use tls::Identity as TlsIdentity;

use super::{Launcher, Provider};
use crate::base::address::ProviderSource;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::schema::Schemas;
use client::Client;
use connection::Connection;
use package::Package;
use schema_cache::{Entry, SchemaCache};

const CACHE_VARIABLE: &str = "PLANSCOPE_CACHE_DIR";
const CALL_DEADLINE_VARIABLE: &str = "PLANSCOPE_PROVIDER_TIMEOUT";
const START_DEADLINE_VARIABLE: &str = "PLANSCOPE_PROVIDER_START_TIMEOUT";

pub struct Plugins {
    installation: Installation,
    schema_cache: SchemaCache,
    /// The schemas that were given out straight from the disk.
    unconfirmed: Mutex<HashMap<ProviderSource, Entry>>,
    /// Processes that were started for their schemas, and serve the next launch.
    spares: Mutex<HashMap<ProviderSource, Arc<Client>>>,
}

/// Where a workspace's plugins are, and how to run them.
#[derive(Clone, Debug)]
pub struct Installation {
    /// The root module's directory, absolute.
    pub root: PathBuf,
    /// `.terraform`, or `TF_DATA_DIR`. A relative path starts at `root`.
    pub data_dir: PathBuf,
    pub flavor: Flavor,
    /// The core version that providers are told.
    pub core_version: String,
    pub cache_dir: Option<PathBuf>,
    pub dev_overrides: BTreeMap<ProviderSource, DevOverride>,
    pub start_deadline: Duration,
    pub call_deadline: Duration,
    /// Added to the environment that plugins inherit.
    pub environment: Vec<(String, String)>,
}

impl Installation {
    /// Takes the cache folder and the deadlines from the environment, and the overrides from the CLI configuration.
    pub fn new(root: PathBuf, data_dir: PathBuf, flavor: Flavor) -> Result<Self, Diagnostic> {
        use etcetera::BaseStrategy;
        let chosen = std::env::var_os(CACHE_VARIABLE).filter(|it| !it.is_empty());
        let usual = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("planscope"));
        let overrides = cli_config::dev_overrides(flavor).into_iter();
        let find = |(source, folder): (ProviderSource, _)| {
            (source.clone(), DevOverride::find(&root, &source, folder))
        };
        Ok(Self {
            dev_overrides: overrides.map(find).collect(),
            root,
            data_dir,
            flavor,
            core_version: flavor.followed_release().into(),
            cache_dir: chosen.map(PathBuf::from).or_else(usual),
            start_deadline: seconds_in(START_DEADLINE_VARIABLE, 60)?,
            call_deadline: seconds_in(CALL_DEADLINE_VARIABLE, 600)?,
            environment: Vec::new(),
        })
    }
}

fn seconds_in(variable: &str, default: u64) -> Result<Duration, Diagnostic> {
    let Some(text) = std::env::var_os(variable).filter(|it| !it.is_empty()) else {
        return Ok(Duration::from_secs(default));
    };
    let seconds = text.to_str().and_then(|it| it.trim().parse().ok());
    let duration = seconds.and_then(|it| Duration::try_from_secs_f64(it).ok());
    duration.filter(|it| !it.is_zero()).ok_or_else(|| {
        let detail = format!("{variable} must be a number of seconds above zero, not {text:?}.");
        Diagnostic::error("Invalid environment variable", detail)
    })
}

fn raise_deadline(variable: &str) -> String {
    format!("If it needs longer, set {variable} to a number of seconds.")
}

/// A plugin that has just been checked against the lock file, or that is overridden.
struct Checked {
    program: PathBuf,
    /// The package's hash, or the source of an override.
    id: String,
    /// Otherwise it is a developer's build, whose schemas are never cached on disk.
    is_release: bool,
}

impl Plugins {
    pub fn new(installation: Installation) -> Arc<Self> {
        let schema_cache = SchemaCache::new(installation.cache_dir.clone());
        let (unconfirmed, spares) = Default::default();
        Arc::new(Self { installation, schema_cache, unconfirmed, spares })
    }

    /// What the lock file says now of the providers that are not overridden. Without a lock file, nothing.
    pub fn locked(&self) -> Result<BTreeMap<ProviderSource, Locked>, Diagnostic> {
        let mut locked = lock::read(&self.installation.root, self.installation.flavor)?;
        locked.retain(|source, _| !self.dev_overrides().contains_key(source));
        Ok(locked)
    }

    pub fn dev_overrides(&self) -> &BTreeMap<ProviderSource, DevOverride> {
        &self.installation.dev_overrides
    }

    async fn check(&self, source: &ProviderSource) -> Result<Checked, Diagnostic> {
        if let Some(dev_override) = self.dev_overrides().get(source) {
            return dev_override.check(source);
        }
        let init = format!("Run `{} init`.", self.installation.flavor.program());
        let Some(Locked { version, span, hashes }) = self.locked()?.remove(source) else {
            let detail =
                format!("Provider {source} is needed, but {} has no version of it.", lock::FILE);
            return Err(Diagnostic::error("Inconsistent dependency lock file", detail).hint(init));
        };
        let Installation { root, data_dir, cache_dir, .. } = self.installation.clone();
        let shown = data_dir.join(format!("providers/{source}/{version}/{}", platform()));
        let (folder, name) = (root.join(&shown), source.name.clone());
        let checking = tokio::task::spawn_blocking(move || {
            let package = Package::open(&folder)?;
            let program = package.program(&name).ok_or(io::ErrorKind::NotFound)?;
            let id = package.hash(cache_dir.as_deref(), SystemTime::now())?;
            Ok(Checked { program, id, is_release: true })
        });
        let shown = shown.display();
        let fault = match checking.await.unwrap_or_else(|error| Err(io::Error::other(error))) {
            // As in Terraform, an entry without checksums accepts any package.
            Ok(checked) if hashes.is_empty() || hashes.contains(&checked.id) => {
                return Ok(checked);
            }
            Ok(_) => format!("in {shown} matches none of the checksums in the lock file"),
            Err(error) if error.kind() == io::ErrorKind::NotFound => format!("is not in {shown}"),
            Err(error) => format!("in {shown} can't be read: {error}"),
        };
        let detail = format!("Provider {source} {version} {fault}.");
        Err(Diagnostic::error("Required plugins are not installed", detail).at(&span).hint(init))
    }

    /// With `known`, it skips the schema call if the plugin allows that.
    async fn start(
        &self,
        source: &ProviderSource,
        plugin: &Checked,
        known: Option<Entry>,
    ) -> Result<Client, Diagnostic> {
        let connection = Connection::open(&self.installation, source, &plugin.program).await?;
        let Entry { catalog, .. } = match known {
            Some(entry) if !entry.catalog.needs_schema_call() => entry,
            _ => self.schema_cache.fetch(plugin, &connection).await?,
        };
        Ok(Client { connection, catalog, core_version: self.installation.core_version.clone() })
    }
}

#[async_trait]
impl Launcher for Plugins {
    async fn schemas(&self, source: &ProviderSource) -> Result<Arc<dyn Schemas>, Diagnostic> {
        let checked = self.check(source).await?;
        if let Some(entry) = self.schema_cache.get(&checked) {
            if entry.is_from_disk {
                self.unconfirmed.lock().insert(source.clone(), entry.clone());
            }
            return Ok(entry.catalog);
        }
        let client = self.start(source, &checked, None).await?;
        let catalog = client.catalog.clone();
        self.spares.lock().insert(source.clone(), Arc::new(client));
        Ok(catalog)
    }

    async fn gave_stale_schemas(&self, source: &ProviderSource) -> Result<bool, Diagnostic> {
        let Some(given) = self.unconfirmed.lock().remove(source) else { return Ok(false) };
        let checked = self.check(source).await?;
        if self.schema_cache.get(&checked).is_none_or(|it| it.is_from_disk) {
            self.start(source, &checked, None).await?.stop().await;
        }
        Ok(self.schema_cache.get(&checked).is_some_and(|it| !it.has_same_schemas(&given)))
    }

    async fn launch(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic> {
        if let Some(spare) = self.spares.lock().remove(source).filter(|it| it.is_running()) {
            return Ok(spare);
        }
        let checked = self.check(source).await?;
        Ok(Arc::new(self.start(source, &checked, self.schema_cache.get(&checked)).await?))
    }

    fn warning(&self) -> Option<Diagnostic> {
        dev_override::warning(self.dev_overrides())
    }

    async fn stop(&self) {
        let spares = std::mem::take(&mut *self.spares.lock());
        futures::future::join_all(spares.values().map(|spare| spare.stop())).await;
    }
}
