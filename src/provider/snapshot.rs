//! Cached responses as a recording holds them, and providers that respond from those alone.

mod diagnostic;
mod response;
mod schemas;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

pub use diagnostic::recordable;
pub use schemas::TrackedSchemas;

use super::cache::Cache;
use super::fingerprint::Fingerprint;
use super::{Launcher, Provider, Providers, RemoteStates, Source, not_recorded};
use crate::base::address::{InstanceAddress, ProviderAddress, ProviderSource};
use crate::base::diagnostic::Diagnostic;
use crate::base::schema::Schemas;
use crate::base::value::Value;
use crate::state::State;
use diagnostic::StoredDiagnostic;
use response::{StoredFailure, StoredResponse};
use schemas::StoredSchemas;

/// Tells what a snapshot would hold if it had happened. Since 1 that includes failures, and the schema for listing
/// each type in use.
pub const REVISION: u32 = 1;

/// It holds no provider's settings, and nothing write-only or ephemeral.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    revision: u32,
    providers: Vec<StoredProvider>,
    /// By source: why a provider could not be found or started.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    unavailable: BTreeMap<String, StoredDiagnostic>,
    /// In seconds since 1970.
    read_at: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredProvider {
    source: String,
    schemas: StoredSchemas,
    /// To the requests that need no settings.
    #[serde(rename = "answers")]
    responses: Vec<StoredResponse>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    failures: Vec<StoredFailure>,
    configurations: Vec<StoredConfiguration>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    refused_configurations: Vec<RefusedConfiguration>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredConfiguration {
    address: String,
    settings: Fingerprint,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<StoredDiagnostic>,
    #[serde(rename = "answers")]
    responses: Vec<StoredResponse>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    failures: Vec<StoredFailure>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct RefusedConfiguration {
    address: String,
    settings: Fingerprint,
    diagnostics: Vec<StoredDiagnostic>,
}

impl Providers {
    /// The responses so far, failed ones too, and the schemas that were looked up.
    pub fn snapshot(&self) -> Snapshot {
        let age = self.oldest_read().and_then(|it| it.duration_since(SystemTime::UNIX_EPOCH).ok());
        let read_at = age.map(|it| it.as_secs());
        let mut snapshot = Snapshot { revision: REVISION, read_at, ..Snapshot::default() };
        let sources = self.sources.lock().clone();
        for (source, Source { runner, cache }) in &sources {
            match runner.loaded_schemas() {
                Some(Ok(schemas)) => snapshot.providers.push(self.store(source, cache, &schemas)),
                Some(Err(error)) => {
                    snapshot
                        .unavailable
                        .insert(source.to_string(), StoredDiagnostic::store(&error));
                }
                None => {}
            }
        }
        snapshot
    }

    fn store(
        &self,
        source: &ProviderSource,
        cache: &Cache,
        schemas: &TrackedSchemas,
    ) -> StoredProvider {
        let (mut configurations, mut refused_configurations) = (Vec::new(), Vec::new());
        for (address, it) in self.configurations.lock().iter().filter(|it| it.0.source == *source) {
            for (key, cache) in &it.caches {
                let (address, settings) = (address.to_string(), key.fingerprint);
                let errors = cache.settings_errors.lock();
                if let Some(warnings) = cache.settings_warnings.get() {
                    let warnings = recordable(warnings, |_| key.has_secrets());
                    configurations.push(StoredConfiguration {
                        address,
                        settings,
                        warnings: StoredDiagnostic::store_all(&warnings),
                        responses: response::store_all(cache, schemas),
                        failures: response::store_failures(cache),
                    });
                } else if !errors.is_empty() {
                    let diagnostics = StoredDiagnostic::store_all(&errors);
                    refused_configurations.push(RefusedConfiguration {
                        address,
                        settings,
                        diagnostics,
                    });
                }
            }
        }
        StoredProvider {
            source: source.to_string(),
            responses: response::store_all(cache, schemas),
            failures: response::store_failures(cache),
            configurations,
            refused_configurations,
            // Storing a response looks its schema up, so the schemas come last.
            schemas: schemas.store(),
        }
    }

    /// Providers that respond from a snapshot and can start nothing.
    pub fn replay(snapshot: Snapshot) -> Result<Arc<Self>, Diagnostic> {
        Self::load(snapshot).map(Arc::new).map_err(|fault| {
            let detail = format!("The provider answers in the recording are damaged: {fault}.");
            Diagnostic::error("Invalid recording", detail).hint("Record it again.")
        })
    }

    fn load(snapshot: Snapshot) -> Result<Self, String> {
        let Snapshot { revision, providers: stored, unavailable, read_at } = snapshot;
        let read_at =
            read_at.and_then(|it| SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(it)));
        let parse = |source: &str| ProviderSource::parse(source, "").map_err(|it| it.0);
        let (mut outcomes, mut loaded) = (BTreeMap::new(), Vec::new());
        for (source, error) in &unavailable {
            outcomes.insert(parse(source)?, Err(error.load()));
        }
        for provider in &stored {
            let (source, schemas) = (parse(&provider.source)?, provider.schemas.load()?);
            outcomes.insert(source.clone(), Ok(schemas.clone()));
            loaded.push((provider, source, schemas));
        }
        let recorded = Arc::new(Recorded(outcomes));
        let providers = Self {
            replays: true,
            replays_first_revision: revision == 0,
            ..Self::empty(recorded.clone(), recorded)
        };
        for (provider, source, schemas) in loaded {
            let cache = providers.source(&source).cache;
            response::load_all(&provider.responses, &cache, &*schemas)?;
            response::load_failures(&provider.failures, &cache);
            for it in &provider.configurations {
                let cache = providers.recorded_cache(&it.address, it.settings)?;
                cache.settings_warnings.get_or_init(|| StoredDiagnostic::load_all(&it.warnings));
                response::load_all(&it.responses, &cache, &*schemas)?;
                response::load_failures(&it.failures, &cache);
                cache.set_oldest_read(read_at);
            }
            for it in &provider.refused_configurations {
                let cache = providers.recorded_cache(&it.address, it.settings)?;
                *cache.settings_errors.lock() = StoredDiagnostic::load_all(&it.diagnostics);
            }
        }
        Ok(providers)
    }

    /// Settings that differ only in their secrets share one in a replay.
    fn recorded_cache(&self, address: &str, settings: Fingerprint) -> Result<Arc<Cache>, String> {
        let address = address.parse::<ProviderAddress>().map_err(|it| it.0)?;
        let mut configurations = self.configurations.lock();
        let caches = &mut configurations.entry(address).or_default().caches;
        Ok(caches.entry(settings.into()).or_default().clone())
    }
}

struct Recorded(BTreeMap<ProviderSource, Result<Arc<dyn Schemas>, Diagnostic>>);

#[async_trait]
impl Launcher for Recorded {
    async fn schemas(&self, source: &ProviderSource) -> Result<Arc<dyn Schemas>, Diagnostic> {
        self.0
            .get(source)
            .cloned()
            .unwrap_or_else(|| Err(not_recorded(format!("provider {source}"))))
    }

    async fn launch(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic> {
        Err(not_recorded(format!("provider {source} with these settings")))
    }
}

#[async_trait]
impl RemoteStates for Recorded {
    async fn read(
        &self,
        _: &InstanceAddress,
        backend: &str,
        _: &Value,
        _: &str,
    ) -> Result<Option<State>, Diagnostic> {
        Err(not_recorded(format!("this state from the {backend} backend")))
    }
}
