//! Schemas that are all at hand, as those of the built-in provider and of a recording are.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::address::{Name, ResourceMode};
use crate::base::schema::{Block, Capabilities, Function, Schema, Schemas};
use crate::base::value::Fields;

#[derive(Clone, Default)]
pub struct SchemaTable {
    /// `None` if the provider has no settings.
    pub provider: Option<Arc<Schema>>,
    pub provider_meta: Option<Arc<Schema>>,
    pub resources: BTreeMap<ResourceMode, BTreeMap<Name, Arc<Schema>>>,
    pub lists: BTreeMap<Name, Arc<Schema>>,
    pub actions: BTreeMap<Name, Arc<Schema>>,
    pub functions: BTreeMap<Name, Arc<Function>>,
    pub capabilities: Capabilities,
}

impl Schemas for SchemaTable {
    fn provider(&self) -> Arc<Schema> {
        self.provider.clone().unwrap_or_else(|| {
            let block = Block::new(Fields::default(), Fields::default());
            Arc::new(Schema { version: 0, block, identity: None })
        })
    }

    fn provider_meta(&self) -> Option<Arc<Schema>> {
        self.provider_meta.clone()
    }

    fn resource(&self, mode: ResourceMode, type_name: &str) -> Option<Arc<Schema>> {
        self.resources.get(&mode)?.get(type_name).cloned()
    }

    fn resource_types(&self, mode: ResourceMode) -> Vec<Name> {
        self.resources.get(&mode).into_iter().flat_map(BTreeMap::keys).cloned().collect()
    }

    fn list(&self, type_name: &str) -> Option<Arc<Schema>> {
        self.lists.get(type_name).cloned()
    }

    fn action(&self, type_name: &str) -> Option<Arc<Schema>> {
        self.actions.get(type_name).cloned()
    }

    fn function(&self, name: &str) -> Option<Arc<Function>> {
        self.functions.get(name).cloned()
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities
    }
}
