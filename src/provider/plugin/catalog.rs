//! A plugin's schemas. A large provider has thousands of types, so each is decoded when it is first asked for.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use prost::Message;

use super::wire::{self, Protocol};
use crate::base::address::ResourceMode;
use crate::base::limits::NESTING;
use crate::base::schema::{
    Attribute, Block, Capabilities, Function, Identity, NestedBlock, Nesting, Parameter, Schema,
    Schemas,
};
use crate::base::value::{Fields, Name, Type, json};

/// A type whose schema can't be decoded counts as absent.
pub struct Catalog {
    protocol: Protocol,
    capabilities: wire::ServerCapabilities,
    provider: Arc<Schema>,
    provider_meta: Option<Arc<Schema>>,
    managed: LazyMap<Schema>,
    data: LazyMap<Schema>,
    ephemeral: LazyMap<Schema>,
    lists: LazyMap<Schema>,
    actions: LazyMap<Schema>,
    identities: LazyMap<Identity>,
    functions: LazyMap<Function>,
}

/// What a plugin says of itself, as it is cached.
#[derive(Clone, PartialEq, Message)]
pub struct Description {
    #[prost(uint32, tag = 1)]
    pub protocol: u32,
    #[prost(message, required, tag = 2)]
    pub schemas: wire::SchemaResponse,
    #[prost(message, repeated, tag = 3)]
    pub identities: Vec<wire::Named>,
}

impl Catalog {
    /// `None` if the schema of the provider's own settings is not valid.
    pub fn new(description: Description) -> Option<Self> {
        let Description { protocol, schemas, identities } = description;
        let protocol = Protocol::from_number(protocol)?;
        let decode = |bytes| protocol.schema(Message::decode(bytes).ok()?).map(Arc::new);
        let meta = wire::Schema::decode(schemas.provider_meta.clone()).ok()?;
        Some(Self {
            protocol,
            capabilities: schemas.capabilities.unwrap_or_default(),
            provider: decode(schemas.provider)?,
            provider_meta: meta.block.and_then(|_| decode(schemas.provider_meta)),
            managed: LazyMap::new(schemas.resources),
            data: LazyMap::new(schemas.data_sources),
            ephemeral: LazyMap::new(schemas.ephemerals),
            lists: LazyMap::new(schemas.lists),
            actions: LazyMap::new(schemas.actions),
            identities: LazyMap::new(identities),
            functions: LazyMap::new(schemas.functions),
        })
    }

    /// Older providers set themselves up in the schema call, so each of their processes needs one.
    pub fn needs_schema_call(&self) -> bool {
        !self.capabilities.schema_call_optional
    }

    fn resources_of(&self, mode: ResourceMode) -> &LazyMap<Schema> {
        match mode {
            ResourceMode::Managed => &self.managed,
            ResourceMode::Data => &self.data,
            ResourceMode::Ephemeral => &self.ephemeral,
        }
    }
}

impl Schemas for Catalog {
    fn provider(&self) -> Arc<Schema> {
        self.provider.clone()
    }

    fn provider_meta(&self) -> Option<Arc<Schema>> {
        self.provider_meta.clone()
    }

    fn resource(&self, mode: ResourceMode, type_name: &str) -> Option<Arc<Schema>> {
        self.resources_of(mode).get(type_name, |schema| {
            let identity = if mode == ResourceMode::Managed {
                self.identities.get(type_name, identity).as_deref().cloned()
            } else {
                None
            };
            Some(Schema { identity, ..self.protocol.schema(schema)? })
        })
    }

    fn resource_types(&self, mode: ResourceMode) -> Vec<Name> {
        let mut names: Vec<Name> =
            self.resources_of(mode).0.keys().map(|it| it.as_str().into()).collect();
        names.sort();
        names
    }

    fn list(&self, type_name: &str) -> Option<Arc<Schema>> {
        self.lists.get(type_name, |schema| self.protocol.schema(schema))
    }

    fn action(&self, type_name: &str) -> Option<Arc<Schema>> {
        self.actions.get(type_name, |action: wire::ActionSchema| {
            self.protocol.schema(action.schema.unwrap_or_default())
        })
    }

    fn function(&self, name: &str) -> Option<Arc<Function>> {
        self.functions.get(name, function)
    }

    fn capabilities(&self) -> Capabilities {
        let wire::ServerCapabilities { plan_destroy, move_resource_state, .. } = self.capabilities;
        Capabilities { plan_destroy, move_resource_state }
    }
}

struct LazyMap<T>(HashMap<String, Lazy<T>>);

struct Lazy<T> {
    message: Bytes,
    decoded: OnceLock<Option<Arc<T>>>,
}

impl<T> LazyMap<T> {
    fn new(entries: Vec<wire::Named>) -> Self {
        let lazy = |message| Lazy { message, decoded: OnceLock::new() };
        Self(entries.into_iter().map(|it| (it.name, lazy(it.message))).collect())
    }

    fn get<M: Message + Default>(
        &self,
        name: &str,
        convert: impl FnOnce(M) -> Option<T>,
    ) -> Option<Arc<T>> {
        let Lazy { message, decoded } = self.0.get(name)?;
        decoded.get_or_init(|| convert(M::decode(message.clone()).ok()?).map(Arc::new)).clone()
    }
}

impl Protocol {
    fn schema(self, schema: wire::Schema) -> Option<Schema> {
        let block = self.block(schema.block.unwrap_or_default())?;
        Some(Schema { version: schema.version, block, identity: None })
    }

    /// prost bounds the depth of blocks.
    fn block(self, block: wire::Block) -> Option<Block> {
        let blocks = block.blocks.into_iter().map(|it| {
            let nested = NestedBlock {
                nesting: nesting(it.nesting)?,
                block: self.block(it.block.unwrap_or_default())?,
                min_items: it.min_items.try_into().ok()?,
                max_items: it.max_items.try_into().ok()?,
            };
            Some((it.name, nested))
        });
        Some(Block::new(self.attributes(block.attributes, 0)?, blocks.collect::<Option<_>>()?))
    }

    fn attributes(self, messages: Vec<Bytes>, depth: usize) -> Option<Fields<Attribute>> {
        if depth > NESTING / 4 {
            return None;
        }
        messages.into_iter().map(|message| self.attribute(message, depth)).collect()
    }

    fn attribute(self, message: Bytes, depth: usize) -> Option<(String, Attribute)> {
        let wire::Attribute { name, ty, required, optional, computed, sensitive, deprecated } =
            Message::decode(message.clone()).ok()?;
        let wire::AttributeV6 { nested, write_only } = match self {
            Self::V6 => Message::decode(message).ok()?,
            Self::V5 => wire::AttributeV6 {
                nested: None,
                write_only: wire::AttributeV5::decode(message).ok()?.write_only,
            },
        };
        let nested = match nested {
            Some(it) => Some(NestedBlock {
                nesting: nesting(it.nesting)?,
                block: Block::new(self.attributes(it.attributes, depth + 1)?, Fields::default()),
                min_items: 0,
                max_items: 0,
            }),
            None => None,
        };
        let ty = nested.as_ref().map(NestedBlock::attribute_type).or_else(|| type_of(&ty))?;
        let attribute = Attribute {
            ty,
            nested,
            required,
            optional,
            computed,
            sensitive,
            write_only,
            deprecated,
        };
        Some((name, attribute))
    }
}

fn nesting(number: i32) -> Option<Nesting> {
    let in_order = [Nesting::Single, Nesting::List, Nesting::Set, Nesting::Map, Nesting::Group];
    in_order.get(usize::try_from(number).ok()?.checked_sub(1)?).copied()
}

fn identity(schema: wire::IdentitySchema) -> Option<Identity> {
    let attributes = schema.attributes.into_iter().map(|it| {
        let wire::IdentityAttribute { name, ty, required, optional } = it;
        Some((name, Attribute { required, optional, ..Attribute::of(type_of(&ty)?) }))
    });
    let block = Block::new(attributes.collect::<Option<_>>()?, Fields::default());
    Some(Identity { version: schema.version, block })
}

/// One that can't be decoded counts as absent.
pub fn functions(named: Vec<wire::Named>) -> BTreeMap<Name, Arc<Function>> {
    let decode = |wire::Named { name, message }| {
        Some((Name::from(name), Arc::new(function(Message::decode(message).ok()?)?)))
    };
    named.into_iter().filter_map(decode).collect()
}

fn function(function: wire::Function) -> Option<Function> {
    let parameter = |wire::Parameter { name, ty, allows_null, allows_unknown }| {
        Some(Parameter { name: name.into(), ty: type_of(&ty)?, allows_null, allows_unknown })
    };
    Some(Function {
        parameters: function.parameters.into_iter().map(parameter).collect::<Option<_>>()?,
        variadic: function.variadic.map_or(Some(None), |it| parameter(it).map(Some))?,
        returns: type_of(&function.returns?.ty)?,
    })
}

fn type_of(text: &[u8]) -> Option<Type> {
    json::decode_type(&serde_json::from_slice(text).ok()?).ok()
}
