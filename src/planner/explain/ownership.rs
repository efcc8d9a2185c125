//! Which parts of an object are other resources' work: a rule in a group, a route in a table, a policy on a role.
//!
//! No provider says so. An owner is an instance that refers to the object, and that holds the same values as the part.
//! `names` has what the names of types and attributes tell, and `leaves` compares the values.

mod leaves;
mod names;
mod parts;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::attributes::{differ_at, is_unset};
use crate::base::address::{Name, ResourceMode};
use crate::base::equivalence::is_blank;
use crate::base::value::{Kind, Path, Type, Value};
use crate::planner::plan::{Instance, InstanceKind, Plan};
use leaves::Leaves;
pub use leaves::is_significant;
pub use names::share_a_word;
pub use parts::Claim;

/// The instances of one plan, indexed by what they refer to. Nothing is worked out before it is needed.
pub struct Owners<'a> {
    plan: &'a Plan,
    index: OnceLock<Index>,
    /// For each type, the provider's other types that are named after it.
    part_types: Mutex<HashMap<Name, Arc<[Name]>>>,
}

/// Instances are given by their place in the plan.
#[derive(Default)]
struct Index {
    /// Who has this text in an argument, and in which.
    references: HashMap<String, Vec<(usize, Name)>>,
    /// Who has this text as an id, ARN or name.
    identified: HashMap<String, Vec<usize>>,
    leaves: Vec<OnceLock<Box<Leaves>>>,
}

impl<'a> Owners<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        Self { plan, index: OnceLock::new(), part_types: Mutex::default() }
    }

    /// The managed instances with an argument that names this object.
    pub fn referring_to(&self, object: &Instance) -> Vec<&'a Instance> {
        self.referrers(object).into_iter().map(|it| &self.plan.instances[it]).collect()
    }

    /// The other instances that may set this one: those of its type with its id or name, and those that it names.
    pub fn twins_and_wholes(&self, instance: &Instance) -> Vec<&'a Instance> {
        let mut found = self.identified_by(identifiers(instance));
        found.retain(|it| is_same_kind(instance, it));
        found.extend(self.referred_to_by(instance));
        found
    }

    /// The instances that set this very thing too, and whose value it has now: a second resource for the same object,
    /// or the object that it is a part of.
    pub fn overwriting(&self, instance: &Instance, path: &Path) -> Vec<&'a Instance> {
        let id = |it: &Instance| {
            ["id", "region"].map(|name| held(it).find_map(|it| it.get(name)).cloned())
        };
        let is_twin = |other: &&Instance| {
            is_same_kind(instance, other)
                && id(instance) == id(other)
                && !differ_at(&other.config, &instance.prior, path)
                && differ_at(&other.config, &instance.config, path)
        };
        let twins = self.identified_by(identifiers(instance)).into_iter().filter(is_twin);
        let configures_it = |whole: &&Instance| {
            let mut arguments = whole.config.iter().flat_map(Value::steps);
            arguments.any(|(step, value)| {
                step.name().is_some_and(|name| {
                    let claims = self.split(whole, name, value).claims;
                    claims.iter().any(|it| it.owner.address == instance.address)
                })
            })
        };
        twins.chain(self.referred_to_by(instance).into_iter().filter(configures_it)).collect()
    }

    /// Of an object that is gone: the instances whose apply would remove it, each with the argument that does.
    pub fn removing(&self, gone: &Instance) -> Vec<(&'a Instance, Path)> {
        let mut found = Vec::new();
        for whole in self.referred_to_by(gone) {
            for (step, value) in whole.config.iter().flat_map(Value::steps) {
                let path = Path(vec![step.clone()]);
                let is_enforced = !is_unset(whole, &path) || matches!(value.ty(), Type::Map(_));
                if is_enforced
                    && value.ty().element().is_some()
                    && step
                        .name()
                        .is_some_and(|name| self.leaves_of(gone).is_some_and(|it| it.names(name)))
                {
                    found.push((whole, path));
                    break;
                }
            }
        }
        let required = required_arguments(gone);
        let name = required.iter().find(|it| it.ends_with("name") || it.ends_with("path"));
        if let Some((name, config)) =
            name.zip(gone.config.as_ref().filter(|it| it.is_wholly_known()))
        {
            let is_twin = |other: &&Instance| {
                other.prior.is_some()
                    && is_same_kind(gone, other)
                    && required.iter().all(|it| {
                        other.config.as_ref().and_then(|own| own.get(it)) == config.get(it)
                    })
            };
            let twins = self.plan.instances.iter().filter(is_twin);
            found.extend(twins.map(|it| (it, Path::attribute((*name).clone()))));
        }
        found
    }

    /// Whether the provider lets other resources add to this attribute, so that all it holds should have an owner.
    /// Any other attribute that is left unset may well hold the cloud's own default.
    pub fn is_set_in_parts(&self, object: &Instance, name: &Name) -> bool {
        let Some(schema) = &object.schema else { return false };
        let block = &schema.block;
        let (attribute, nested) = (block.attributes.get(name), block.nested(name));
        let is_many =
            block.ty().member(name).is_some_and(|it| matches!(it, Type::Set(_) | Type::List(_)));
        if !is_many
            || attribute.is_some_and(|it| !it.optional)
            || nested.is_some_and(|it| it.max_items == 1)
        {
            return false;
        }
        let type_name = type_of(object);
        let types = self.part_types(object);
        let found = types.iter().find(|it| names::adds_to(it, type_name, name));
        let found = found.or(if takes_empty_list(object, name) { types.first() } else { None });
        found.is_some_and(|it| self.has_type(object, it))
    }

    /// Whether the provider has a type that sets all of this attribute, as one does a queue's policy.
    pub fn has_type_for(&self, object: &Instance, name: &str) -> bool {
        let types = self.part_types(object);
        let found = types.iter().find(|it| names::stands_for(it, type_of(object), name));
        found.is_some_and(|it| self.has_type(object, it))
    }

    /// A recording keeps only the schemas that were looked up, so this lets its replay find the type too.
    fn has_type(&self, object: &Instance, type_name: &str) -> bool {
        let schemas =
            self.plan.scopes.as_ref().and_then(|it| it.catalog().get(&object.provider.source));
        schemas.and_then(|it| it.resource(ResourceMode::Managed, type_name)).is_some()
    }

    /// Whether an object here calls this its default, as a network does the security group that the cloud made with it.
    pub fn is_a_default(&self, value: &Value) -> bool {
        let holders = value.as_str().and_then(|it| self.index().references.get(it));
        holders.into_iter().flatten().any(|(_, name)| name.starts_with("default_"))
    }

    fn part_types(&self, object: &Instance) -> Arc<[Name]> {
        let find = || {
            let scopes = self.plan.scopes.as_ref();
            let schemas = scopes.and_then(|it| it.catalog().get(&object.provider.source));
            let all = schemas.into_iter().flat_map(|it| it.resource_types(ResourceMode::Managed));
            all.filter(|it| names::is_named_after(it, type_of(object))).collect()
        };
        self.part_types.lock().entry(type_of(object).clone()).or_insert_with(find).clone()
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for (place, instance) in self.plan.instances.iter().enumerate() {
                index.leaves.push(OnceLock::new());
                if !instance.is_managed() || instance.address.deposed.is_some() {
                    continue;
                }
                for (name, text) in references(instance) {
                    index.references.entry(text.into()).or_default().push((place, name.clone()));
                }
                for text in identifiers(instance) {
                    index.identified.entry(text.into()).or_default().push(place);
                }
            }
            index
        })
    }

    fn referrers(&self, object: &Instance) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        for (text, own_argument) in
            identifiers(object).into_iter().map(|it| (it, None)).chain(joined(object))
        {
            for (place, argument) in self.index().references.get(text).into_iter().flatten() {
                let other = &self.plan.instances[*place];
                let is_meant = match own_argument {
                    Some(own) => names::share_a_word(own, argument),
                    None => {
                        names::is_unique(text) || names::share_a_word(argument, type_of(object))
                    }
                };
                if is_meant
                    && other.address != object.address
                    && other.provider.source == object.provider.source
                {
                    found.insert(*place);
                }
            }
        }
        found
    }

    /// The configured objects of other types that this instance names.
    fn referred_to_by(&self, instance: &Instance) -> Vec<&'a Instance> {
        let mut found = self.identified_by(references(instance).into_iter().map(|it| it.1));
        found.retain(|it| {
            it.config.is_some()
                && type_of(it) != type_of(instance)
                && self.referring_to(it).iter().any(|it| it.address == instance.address)
        });
        found
    }

    fn identified_by<'t>(&self, texts: impl IntoIterator<Item = &'t str>) -> Vec<&'a Instance> {
        let places = texts.into_iter().filter_map(|it| self.index().identified.get(it)).flatten();
        places.collect::<BTreeSet<_>>().into_iter().map(|it| &self.plan.instances[*it]).collect()
    }

    fn leaves(&self, place: usize) -> &Leaves {
        self.index().leaves[place].get_or_init(|| Leaves::of(&self.plan.instances[place]).into())
    }

    fn leaves_of(&self, instance: &Instance) -> Option<&Leaves> {
        let place = self.plan.instances.binary_search_by(|it| it.address.cmp(&instance.address));
        Some(self.leaves(place.ok()?))
    }
}

/// Whether `name = []` is how this attribute's blocks are cleared. The SDK allows that just where leaving the blocks
/// out means "managed elsewhere".
pub fn takes_empty_list(object: &Instance, name: &str) -> bool {
    let attribute = object.schema.as_ref().and_then(|it| it.block.attributes.get(name));
    attribute.is_some_and(|it| {
        it.optional
            && it.computed
            && it.nested.is_none()
            && matches!(&it.ty, Type::Set(element) if element.attributes().is_some())
    })
}

fn type_of(instance: &Instance) -> &Name {
    &instance.address.instance.resource.type_name
}

/// Another configured instance of the same type, in the same account.
fn is_same_kind(instance: &Instance, other: &Instance) -> bool {
    type_of(other) == type_of(instance)
        && other.is_managed()
        && other.address != instance.address
        && other.kind == InstanceKind::Desired
        && other.provider == instance.provider
        && other.config.is_some()
}

/// Those that say which object is meant.
fn required_arguments(instance: &Instance) -> Vec<&Name> {
    let attributes = instance.schema.iter().flat_map(|it| it.block.attributes.iter());
    attributes.filter(|(name, it)| it.required || &***name == "region").map(|it| it.0).collect()
}

/// The object as it is, and as it was stored.
fn held(instance: &Instance) -> impl Iterator<Item = &Value> {
    instance.prior.iter().chain(&instance.previous)
}

fn identifiers(instance: &Instance) -> BTreeSet<&str> {
    const NAMES: [&str; 6] =
        ["id", "arn", "name", "url", "self_link", "primary_network_interface_id"];
    let values = held(instance).flat_map(|object| NAMES.iter().filter_map(|it| object.get(it)));
    values.filter(|it| !is_blank(it)).filter_map(Value::as_str).collect()
}

/// What an attachment joins, with the argument that names it. Other attachments of the same thing show up in it.
fn joined(instance: &Instance) -> Vec<(&str, Option<&Name>)> {
    if !names::is_a_link(type_of(instance)) {
        return Vec::new();
    }
    let is_required = |name: &Name| {
        instance
            .schema
            .as_ref()
            .and_then(|it| it.block.attributes.get(name))
            .is_some_and(|it| it.required)
    };
    let all = references(instance).into_iter().filter(|(name, _)| is_required(name));
    all.map(|(name, text)| (text, Some(name))).collect()
}

/// The texts in an instance's arguments that may name another object, each with its argument.
fn references(instance: &Instance) -> BTreeSet<(&Name, &str)> {
    let attributes = instance.schema.as_ref().map(|it| &it.block.attributes);
    let may_refer = |name: &Name| {
        let Some((all, own)) = attributes.zip(attributes.and_then(|it| it.get(name))) else {
            return attributes.is_none();
        };
        // A rule belongs to its `security_group_id`, and not to its `source_security_group_id`.
        let is_other_end =
            all.iter().any(|(other, it)| it.required && other != name && name.ends_with(&**other));
        (own.required || own.optional || name.starts_with("default_")) && !is_other_end
    };
    let fields = held(instance).filter_map(Value::fields).flat_map(|it| it.iter());
    let mut found = BTreeSet::new();
    for (name, value) in
        fields.filter(|it| !matches!(&**it.0, "id" | "name" | "description" | "value"))
    {
        let values = match value.kind() {
            Kind::List(_, items) | Kind::Set(_, items) | Kind::Tuple(items) => &items[..],
            _ => std::slice::from_ref(value),
        };
        let mut texts =
            values.iter().filter_map(Value::as_str).filter(|it| !it.is_empty()).peekable();
        if texts.peek().is_some() && may_refer(name) {
            found.extend(texts.map(|text| (name, text)));
        }
    }
    found
}
