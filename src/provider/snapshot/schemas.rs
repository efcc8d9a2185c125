//! The schemas in a recording: just those that were looked up.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::address::{Name, ResourceMode};
use crate::base::schema::{
    Attribute, Block, Capabilities, Function, Identity, NestedBlock, Nesting, Parameter, Schema,
    Schemas,
};
use crate::base::value::{Type, json};
use crate::provider::SchemaTable;

/// Passes lookups on, and keeps what they find for a recording.
pub struct TrackedSchemas {
    all: Arc<dyn Schemas>,
    used: Mutex<SchemaTable>,
}

impl TrackedSchemas {
    pub fn new(all: Arc<dyn Schemas>) -> Arc<Self> {
        Arc::new(Self { all, used: Mutex::default() })
    }

    fn track<T>(
        &self,
        name: &str,
        found: Option<Arc<T>>,
        by_name: impl FnOnce(&mut SchemaTable) -> &mut BTreeMap<Name, Arc<T>>,
    ) -> Option<Arc<T>> {
        let found = found?;
        let mut used = self.used.lock();
        let by_name = by_name(&mut used);
        if !by_name.contains_key(name) {
            by_name.insert(name.into(), found.clone());
        }
        Some(found)
    }

    pub fn store(&self) -> StoredSchemas {
        // With these, a replay can tell a type that can't be listed from a listing that was not recorded.
        let managed = self.used.lock().resource_types(ResourceMode::Managed);
        for name in managed {
            self.list(&name);
        }
        let SchemaTable { resources, lists, actions, functions, .. } = self.used.lock().clone();
        let Capabilities { plan_destroy, move_resource_state } = self.capabilities();
        let store_all = |all: &BTreeMap<Name, Arc<Schema>>| each(all, |it| StoredSchema::store(it));
        StoredSchemas {
            provider: StoredSchema::store(&self.provider()),
            provider_meta: self.provider_meta().as_deref().map(StoredSchema::store),
            resources: resources
                .iter()
                .map(|(mode, it)| (mode.name().into(), store_all(it)))
                .collect(),
            lists: store_all(&lists),
            actions: store_all(&actions),
            functions: each(&functions, |it| StoredFunction::store(it)),
            plan_destroy,
            move_resource_state,
        }
    }
}

impl Schemas for TrackedSchemas {
    fn provider(&self) -> Arc<Schema> {
        self.all.provider()
    }

    fn provider_meta(&self) -> Option<Arc<Schema>> {
        self.all.provider_meta()
    }

    fn resource(&self, mode: ResourceMode, name: &str) -> Option<Arc<Schema>> {
        self.track(name, self.all.resource(mode, name), |it| it.resources.entry(mode).or_default())
    }

    fn resource_types(&self, mode: ResourceMode) -> Vec<Name> {
        self.all.resource_types(mode)
    }

    fn list(&self, name: &str) -> Option<Arc<Schema>> {
        self.track(name, self.all.list(name), |it| &mut it.lists)
    }

    fn action(&self, name: &str) -> Option<Arc<Schema>> {
        self.track(name, self.all.action(name), |it| &mut it.actions)
    }

    fn function(&self, name: &str) -> Option<Arc<Function>> {
        self.track(name, self.all.function(name), |it| &mut it.functions)
    }

    fn capabilities(&self) -> Capabilities {
        self.all.capabilities()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredSchemas {
    provider: StoredSchema,
    provider_meta: Option<StoredSchema>,
    /// By mode, then type.
    resources: BTreeMap<String, BTreeMap<Name, StoredSchema>>,
    lists: BTreeMap<Name, StoredSchema>,
    actions: BTreeMap<Name, StoredSchema>,
    functions: BTreeMap<Name, StoredFunction>,
    plan_destroy: bool,
    move_resource_state: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct StoredSchema {
    version: i64,
    block: StoredBlock,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    identity: Option<(i64, StoredBlock)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredBlock {
    attributes: BTreeMap<Name, StoredAttribute>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    blocks: BTreeMap<Name, StoredNested>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredAttribute {
    #[serde(rename = "type")]
    ty: StoredType,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    nested: Option<StoredNested>,
    /// Those that are set, with spaces between.
    flags: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredNested {
    #[serde(with = "StoredNesting")]
    nesting: Nesting,
    block: StoredBlock,
    min_items: usize,
    max_items: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Nesting", rename_all = "lowercase")]
enum StoredNesting {
    Single,
    Group,
    List,
    Set,
    Map,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredFunction {
    parameters: Vec<StoredParameter>,
    variadic: Option<StoredParameter>,
    returns: StoredType,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredParameter {
    name: Name,
    #[serde(rename = "type")]
    ty: StoredType,
    allows_null: bool,
    allows_unknown: bool,
}

#[derive(Clone, Debug)]
struct StoredType(Type);

impl Serialize for StoredType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json::encode_type(&self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for StoredType {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let document = Deserialize::deserialize(deserializer)?;
        json::decode_type(&document).map(Self).map_err(serde::de::Error::custom)
    }
}

impl StoredSchemas {
    pub fn load(&self) -> Result<Arc<dyn Schemas>, String> {
        let resources = self.resources.iter().map(|(mode, by_name)| {
            let known = ResourceMode::from_name(mode).ok_or(format!("{mode:?} is no mode"))?;
            Ok((known, each(by_name, StoredSchema::load)))
        });
        let Self { plan_destroy, move_resource_state, .. } = *self;
        Ok(Arc::new(SchemaTable {
            provider: Some(self.provider.load()),
            provider_meta: self.provider_meta.as_ref().map(StoredSchema::load),
            resources: resources.collect::<Result<_, String>>()?,
            lists: each(&self.lists, StoredSchema::load),
            actions: each(&self.actions, StoredSchema::load),
            functions: each(&self.functions, StoredFunction::load),
            capabilities: Capabilities { plan_destroy, move_resource_state },
        }))
    }
}

impl StoredSchema {
    fn store(Schema { version, block, identity }: &Schema) -> Self {
        let identity = identity.as_ref().map(|it| (it.version, StoredBlock::store(&it.block)));
        Self { version: *version, block: StoredBlock::store(block), identity }
    }

    fn load(&self) -> Arc<Schema> {
        let identity =
            self.identity.as_ref().map(|it| Identity { version: it.0, block: it.1.load() });
        Arc::new(Schema { version: self.version, block: self.block.load(), identity })
    }
}

impl StoredBlock {
    fn store(block: &Block) -> Self {
        let attributes = each(block.attributes.iter(), StoredAttribute::store);
        Self { attributes, blocks: each(block.blocks.iter(), StoredNested::store) }
    }

    fn load(&self) -> Block {
        let attributes = each(&self.attributes, StoredAttribute::load);
        Block::new(attributes, each(&self.blocks, StoredNested::load))
    }
}

impl StoredAttribute {
    fn store(attribute: &Attribute) -> Self {
        let mut attribute = attribute.clone();
        let set = flags(&mut attribute).into_iter().filter(|(_, is_set)| **is_set);
        let flags = set.map(|(name, _)| name).collect::<Vec<_>>().join(" ");
        let nested = attribute.nested.as_ref().map(StoredNested::store);
        Self { ty: StoredType(attribute.ty), nested, flags }
    }

    fn load(&self) -> Attribute {
        let nested = self.nested.as_ref().map(StoredNested::load);
        let ty = nested.as_ref().map_or_else(|| self.ty.0.clone(), NestedBlock::attribute_type);
        let mut attribute = Attribute { nested, ..Attribute::of(ty) };
        for (name, is_set) in flags(&mut attribute) {
            *is_set = self.flags.split(' ').any(|flag| flag == name);
        }
        attribute
    }
}

fn flags(attribute: &mut Attribute) -> [(&'static str, &mut bool); 6] {
    let Attribute {
        ty: _,
        nested: _,
        required,
        optional,
        computed,
        sensitive,
        write_only,
        deprecated,
    } = attribute;
    [
        ("required", required),
        ("optional", optional),
        ("computed", computed),
        ("sensitive", sensitive),
        ("write_only", write_only),
        ("deprecated", deprecated),
    ]
}

impl StoredNested {
    fn store(&NestedBlock { nesting, ref block, min_items, max_items }: &NestedBlock) -> Self {
        Self { nesting, block: StoredBlock::store(block), min_items, max_items }
    }

    fn load(&self) -> NestedBlock {
        let &Self { nesting, ref block, min_items, max_items } = self;
        NestedBlock { nesting, block: block.load(), min_items, max_items }
    }
}

impl StoredFunction {
    pub fn store(Function { parameters, variadic, returns }: &Function) -> Self {
        let store = |Parameter { name, ty, allows_null, allows_unknown }| StoredParameter {
            name,
            ty: StoredType(ty),
            allows_null,
            allows_unknown,
        };
        Self {
            parameters: parameters.iter().cloned().map(store).collect(),
            variadic: variadic.clone().map(store),
            returns: StoredType(returns.clone()),
        }
    }

    pub fn load(&self) -> Arc<Function> {
        let load = |StoredParameter { name, ty, allows_null, allows_unknown }| Parameter {
            name,
            ty: ty.0,
            allows_null,
            allows_unknown,
        };
        Arc::new(Function {
            parameters: self.parameters.iter().cloned().map(load).collect(),
            variadic: self.variadic.clone().map(load),
            returns: self.returns.0.clone(),
        })
    }
}

pub fn each<'a, A: 'a, B, C: FromIterator<(Name, B)>>(
    named: impl IntoIterator<Item = (&'a Name, &'a A)>,
    convert: impl Fn(&A) -> B,
) -> C {
    named.into_iter().map(|(name, it)| (name.clone(), convert(it))).collect()
}
