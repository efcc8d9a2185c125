//! Cached responses as a recording holds them, and providers that respond from those alone.

mod response;
mod schemas;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

pub use schemas::TrackedSchemas;

use super::cache::Cache;
use super::fingerprint::Fingerprint;
use super::{Launcher, Provider, Providers, RemoteStates, not_recorded};
use crate::base::address::{InstanceAddress, ProviderAddress, ProviderSource};
use crate::base::diagnostic::Diagnostic;
use crate::base::schema::Schemas;
use crate::base::value::Value;
use crate::state::State;
use response::{StoredResponse, Warning};
use schemas::StoredSchemas;

/// It holds no provider's settings, and nothing write-only or ephemeral.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    providers: Vec<StoredProvider>,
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
    configurations: Vec<StoredConfiguration>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredConfiguration {
    address: String,
    settings: Fingerprint,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Warning>,
    #[serde(rename = "answers")]
    responses: Vec<StoredResponse>,
}

impl Providers {
    /// The responses so far, and the schemas that were looked up.
    pub fn snapshot(&self) -> Snapshot {
        let sources = self.sources.lock().clone();
        let providers = sources.iter().filter_map(|(source, it)| {
            let schemas = it.runner.loaded_schemas()?;
            // Storing a response looks its schema up, so the schemas come last.
            let responses = response::store_all(&it.cache, &*schemas);
            let configurations = self.store_configurations(source, &*schemas);
            let (source, schemas) = (source.to_string(), schemas.store());
            Some(StoredProvider { source, schemas, responses, configurations })
        });
        let age = self.oldest_read().and_then(|it| it.duration_since(SystemTime::UNIX_EPOCH).ok());
        Snapshot { providers: providers.collect(), read_at: age.map(|it| it.as_secs()) }
    }

    fn store_configurations(
        &self,
        source: &ProviderSource,
        schemas: &dyn Schemas,
    ) -> Vec<StoredConfiguration> {
        let mut stored = Vec::new();
        for (address, it) in self.configurations.lock().iter().filter(|it| it.0.source == *source) {
            for (&settings, cache) in &it.caches {
                let warnings = cache.settings_warnings.get();
                stored.extend(warnings.map(|warnings| StoredConfiguration {
                    address: address.to_string(),
                    settings: settings.fingerprint,
                    // A warning may quote the settings.
                    warnings: if settings.has_secrets() {
                        Vec::new()
                    } else {
                        warnings.iter().map(Warning::store).collect()
                    },
                    responses: response::store_all(cache, schemas),
                }));
            }
        }
        stored
    }

    /// Providers that respond from a snapshot and can start nothing.
    pub fn replay(snapshot: Snapshot) -> Result<Arc<Self>, Diagnostic> {
        Self::load(snapshot).map(Arc::new).map_err(|fault| {
            let detail = format!("The provider answers in the recording are damaged: {fault}.");
            Diagnostic::error("Invalid recording", detail).hint("Record it again.")
        })
    }

    fn load(Snapshot { providers: stored, read_at }: Snapshot) -> Result<Self, String> {
        let read_at =
            read_at.and_then(|it| SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(it)));
        let mut loaded = Vec::new();
        for provider in &stored {
            let source = ProviderSource::parse(&provider.source, "").map_err(|it| it.0)?;
            loaded.push((source, provider.schemas.load()?));
        }
        let recorded = Arc::new(Recorded(loaded.iter().cloned().collect()));
        let providers = Self { replays: true, ..Self::empty(recorded.clone(), recorded) };
        for (provider, (source, schemas)) in stored.iter().zip(&loaded) {
            response::load_all(&provider.responses, &providers.source(source).cache, &**schemas)?;
            for StoredConfiguration { address, settings, warnings, responses } in
                &provider.configurations
            {
                let address = address.parse::<ProviderAddress>().map_err(|it| it.0)?;
                let cache = providers.recorded_cache(address, *settings);
                cache
                    .settings_warnings
                    .get_or_init(|| warnings.iter().map(Warning::load).collect());
                response::load_all(responses, &cache, &**schemas)?;
                cache.set_oldest_read(read_at);
            }
        }
        Ok(providers)
    }

    /// Settings that differ only in their secrets share one in a replay.
    fn recorded_cache(&self, address: ProviderAddress, settings: Fingerprint) -> Arc<Cache> {
        let mut configurations = self.configurations.lock();
        configurations
            .entry(address)
            .or_default()
            .caches
            .entry(settings.into())
            .or_default()
            .clone()
    }
}

struct Recorded(BTreeMap<ProviderSource, Arc<dyn Schemas>>);

#[async_trait]
impl Launcher for Recorded {
    async fn schemas(&self, source: &ProviderSource) -> Result<Arc<dyn Schemas>, Diagnostic> {
        self.0.get(source).cloned().ok_or_else(|| not_recorded(format!("provider {source}")))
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
