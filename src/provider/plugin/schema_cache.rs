//! Plugins' schemas, in memory and on disk, so that a run seldom needs the slow call for them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;

use super::catalog::{Catalog, Description};
use super::connection::Connection;
use super::{Checked, disk_cache, translate, wire};
use crate::base::diagnostic::Diagnostic;

const SUMMARY: &str = "Failed to load the provider's schema";

/// The schemas that any session holds. Many roots use one provider, and a large one's take megabytes.
static IN_USE: Mutex<Vec<(Weak<Bytes>, Weak<Catalog>)>> = Mutex::new(Vec::new());

pub struct SchemaCache {
    cache_dir: Option<PathBuf>,
    /// By [`Checked::id`].
    entries: Mutex<HashMap<String, Entry>>,
}

#[derive(Clone)]
pub struct Entry {
    pub catalog: Arc<Catalog>,
    /// An earlier run wrote it, perhaps in another environment, and no plugin has confirmed it since.
    pub is_from_disk: bool,
    /// The encoded [`Description`], which the catalog points into.
    bytes: Arc<Bytes>,
}

impl Entry {
    fn new(bytes: Bytes, is_from_disk: bool) -> Option<Self> {
        let mut in_use = IN_USE.lock();
        in_use.retain(|(held, _)| held.strong_count() > 0);
        let mut held =
            in_use.iter().filter_map(|(held, catalog)| held.upgrade().zip(catalog.upgrade()));
        if let Some((bytes, catalog)) = held.find(|(held, _)| **held == bytes) {
            return Some(Self { catalog, is_from_disk, bytes });
        }
        let catalog = Arc::new(Catalog::new(Description::decode(bytes.clone()).ok()?)?);
        let bytes = Arc::new(bytes);
        in_use.push((Arc::downgrade(&bytes), Arc::downgrade(&catalog)));
        Some(Self { catalog, is_from_disk, bytes })
    }

    pub fn has_same_schemas(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl SchemaCache {
    pub fn new(cache_dir: Option<PathBuf>) -> Self {
        Self { cache_dir, entries: Mutex::default() }
    }

    pub fn get(&self, plugin: &Checked) -> Option<Entry> {
        if let Some(entry) = self.entries.lock().get(&plugin.id) {
            return Some(entry.clone());
        }
        let entry = Entry::new(self.file(plugin)?.read()?, true)?;
        Some(self.entries.lock().entry(plugin.id.clone()).or_insert(entry).clone())
    }

    /// Calls the running plugin for its schemas, and caches them in place of what was there.
    pub async fn fetch(&self, plugin: &Checked, running: &Connection) -> Result<Entry, Diagnostic> {
        let bytes = Bytes::from(describe(running).await?.encode_to_vec());
        let entry = match self.get(plugin) {
            Some(same) if *same.bytes == bytes => Entry { is_from_disk: false, ..same },
            _ => {
                let invalid = || running.fault(SUMMARY, "gave a schema that is not valid");
                let entry = Entry::new(bytes, false).ok_or_else(invalid)?;
                if let Some(file) = self.file(plugin) {
                    file.write(&entry.bytes);
                }
                entry
            }
        };
        self.entries.lock().insert(plugin.id.clone(), entry.clone());
        Ok(entry)
    }

    fn file(&self, plugin: &Checked) -> Option<disk_cache::Entry> {
        if !plugin.is_release {
            return None;
        }
        let cache_dir = self.cache_dir.as_deref()?;
        Some(disk_cache::Entry::new(cache_dir, "schemas", plugin.id.as_bytes(), &[]))
    }
}

async fn describe(plugin: &Connection) -> Result<Description, Diagnostic> {
    let mut schemas: wire::SchemaResponse =
        plugin.call("GetProviderSchema", wire::Empty {}).await?;
    let wire::IdentitySchemasResponse { mut identities, mut diagnostics } =
        plugin.call_if_known("GetResourceIdentitySchemas").await?;
    diagnostics.append(&mut schemas.diagnostics);
    if let Some(error) = translate::diagnostics(diagnostics).iter().find(|it| it.is_error()) {
        return Err(plugin.fault(SUMMARY, &format!("could not give its schema ({error})")));
    }
    // Go sends a map in a new order each time, and equal schemas must give equal bytes.
    let wire::SchemaResponse {
        resources, data_sources, functions, ephemerals, lists, actions, ..
    } = &mut schemas;
    for map in [resources, data_sources, functions, ephemerals, lists, actions, &mut identities] {
        map.sort_by(|a, b| a.name.cmp(&b.name));
    }
    Ok(Description { protocol: plugin.protocol as u32, schemas, identities })
}
