//! Provider schemas: the attributes and blocks of resources, and the signatures of functions.

use std::sync::Arc;

use crate::base::address::ResourceMode;
use crate::base::value::{Fields, Marks, Name, Type, Value};

/// One provider's schemas. A large provider has thousands, so they are looked up singly and decoded on demand.
pub trait Schemas: Send + Sync {
    /// The `provider` block.
    fn provider(&self) -> Arc<Schema>;
    fn provider_meta(&self) -> Option<Arc<Schema>>;
    fn resource(&self, mode: ResourceMode, type_name: &str) -> Option<Arc<Schema>>;
    /// All type names, for "Did you mean" hints.
    fn resource_types(&self, mode: ResourceMode) -> Vec<Name>;
    /// The arguments for listing objects of a managed type, if the provider can list them.
    fn list(&self, type_name: &str) -> Option<Arc<Schema>>;
    fn action(&self, type_name: &str) -> Option<Arc<Schema>>;
    fn function(&self, name: &str) -> Option<Arc<Function>>;
    fn capabilities(&self) -> Capabilities;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    pub plan_destroy: bool,
    pub move_resource_state: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    pub version: i64,
    pub block: Block,
    pub identity: Option<Identity>,
}

/// A resource identity schema: the attributes that permanently identify a remote object.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub version: i64,
    /// `required` and `optional` say what an `import` block must and may give.
    pub block: Block,
}

/// The body of a block, or the object inside a nested attribute, which has no blocks.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub attributes: Fields<Attribute>,
    pub blocks: Fields<NestedBlock>,
    ty: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    /// If `nested` is set, this is the type that it implies.
    pub ty: Type,
    pub nested: Option<NestedBlock>,
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub write_only: bool,
    pub deprecated: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NestedBlock {
    pub nesting: Nesting,
    pub block: Block,
    pub min_items: usize,
    /// Zero for no limit.
    pub max_items: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    Single,
    /// Like `Single`, but an object of nulls when absent.
    Group,
    List,
    Set,
    Map,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub parameters: Vec<Parameter>,
    pub variadic: Option<Parameter>,
    pub returns: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: Name,
    pub ty: Type,
    pub allows_null: bool,
    pub allows_unknown: bool,
}

impl Block {
    pub fn new(attributes: Fields<Attribute>, blocks: Fields<NestedBlock>) -> Self {
        let of_attributes =
            attributes.iter().map(|(name, attribute)| (name.clone(), attribute.ty.clone()));
        let of_blocks = blocks.iter().map(|(name, nested)| (name.clone(), nested.block_type()));
        Self { ty: Type::object(of_attributes.chain(of_blocks)), attributes, blocks }
    }

    /// The type of the block's value: an object with a member for every attribute and nested block.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// The value of a block with nothing in it.
    pub fn empty_value(&self) -> Value {
        let attributes =
            self.attributes.iter().map(|(name, it)| (name.clone(), Value::null(it.ty.clone())));
        Value::object(
            attributes.chain(self.blocks.iter().map(|(name, it)| (name.clone(), it.empty_value()))),
        )
    }

    /// The nested block or nested attribute type of this name.
    pub fn nested(&self, name: &str) -> Option<&NestedBlock> {
        self.blocks.get(name).or_else(|| self.attributes.get(name)?.nested.as_ref())
    }

    /// Whether an attribute at any depth passes the test.
    pub fn any_attribute(&self, test: fn(&Attribute) -> bool) -> bool {
        let nested = self
            .attributes
            .values()
            .filter_map(|it| it.nested.as_ref())
            .chain(self.blocks.values());
        self.attributes.values().any(test)
            || nested.into_iter().any(|it| it.block.any_attribute(test))
    }

    /// Changes the value of every attribute, at any depth, that passes the test.
    pub fn map_attributes(
        &self,
        value: &Value,
        test: fn(&Attribute) -> bool,
        change: fn(&Value) -> Value,
    ) -> Value {
        if !self.any_attribute(test) {
            return value.clone();
        }
        value.map_children(|step, member| {
            let name = step.name().map_or("", |name| name);
            if self.attributes.get(name).is_some_and(test) {
                return change(member);
            }
            match self.nested(name) {
                Some(nested) => {
                    nested.map_objects(member, |it| nested.block.map_attributes(it, test, change))
                }
                None => member.clone(),
            }
        })
    }

    /// Marks the attributes that the provider calls sensitive.
    pub fn mark_sensitive(&self, value: &Value) -> Value {
        self.map_attributes(
            value,
            |it| it.sensitive,
            |value| value.clone().marked(Marks::SENSITIVE),
        )
    }

    /// Nulls the attributes that must never reach a plan, a state or a recording.
    pub fn without_write_only(&self, value: &Value) -> Value {
        self.map_attributes(value, |it| it.write_only, |value| Value::null(value.ty()))
    }
}

impl Attribute {
    /// An attribute with every flag off.
    pub fn of(ty: Type) -> Self {
        Self {
            ty,
            nested: None,
            required: false,
            optional: false,
            computed: false,
            sensitive: false,
            write_only: false,
            deprecated: false,
        }
    }
}

impl NestedBlock {
    /// The type of the value when this describes a nested attribute.
    pub fn attribute_type(&self) -> Type {
        let object = self.block.ty.clone();
        match self.nesting {
            Nesting::Single | Nesting::Group => object,
            Nesting::List => Type::list(object),
            Nesting::Set => Type::set(object),
            Nesting::Map => Type::map(object),
        }
    }

    /// The type of the value when this describes nested blocks. A list or map of blocks that hold `any` is dynamic,
    /// because its value is a tuple or object.
    pub fn block_type(&self) -> Type {
        let varies =
            matches!(self.nesting, Nesting::List | Nesting::Map) && self.block.ty.has_dynamic();
        if varies { Type::Dynamic } else { self.attribute_type() }
    }

    /// The value when the configuration has no such block.
    pub fn empty_value(&self) -> Value {
        let object = self.block.ty.clone();
        match (self.nesting, object.has_dynamic()) {
            (Nesting::Single, _) => Value::null(object),
            (Nesting::Group, _) => self.block.empty_value(),
            (Nesting::List, false) => Value::list(object, []),
            (Nesting::List, true) => Value::tuple([]),
            (Nesting::Set, _) => Value::set(object, []),
            (Nesting::Map, false) => Value::map::<Name>(object, []),
            (Nesting::Map, true) => Value::object::<Name>([]),
        }
    }

    /// Applies `change` to each block in the value: the value itself for a single block, otherwise each element.
    pub fn map_objects(&self, value: &Value, mut change: impl FnMut(&Value) -> Value) -> Value {
        match self.nesting {
            Nesting::Single | Nesting::Group => change(value),
            Nesting::List | Nesting::Set | Nesting::Map => {
                value.map_children(|_, object| change(object))
            }
        }
    }
}
