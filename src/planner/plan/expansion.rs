//! Turns `count`, `for_each` and `enabled` into instance keys.

use super::{OrphanReason, Rule};
use crate::base::address::InstanceKey;
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::base::value::{Kind, Marks, Name, Type, Value, convert};
use crate::lang::config::Repetition;
use crate::lang::eval::{Scope, evaluate};
use crate::lang::syntax::Expr;

/// What `count` and `each` give in one instance.
#[derive(Clone, Debug)]
pub enum Each {
    None,
    Index(Value),
    Entry { key: Value, value: Value },
}

#[derive(Clone, Debug)]
pub struct Expansion {
    pub rule: Rule,
    /// In key order.
    pub instances: Vec<(InstanceKey, Each)>,
}

const UNKNOWN: &str = "Its value depends on something that is known only after apply.";
const APPLY_FIRST: &str =
    "Build it from values in the configuration, or apply its inputs first with -target.";

impl Expansion {
    pub fn removed() -> Self {
        Self { rule: Rule::Removed, instances: Vec::new() }
    }

    pub fn of(repetition: &Repetition, scope: &dyn Scope) -> Result<Self, Diagnostic> {
        Self::if_known(repetition, scope)?.map_err(|unknown| unknown.hint(APPLY_FIRST))
    }

    /// For validation: one instance that stands for any.
    pub fn any(repetition: &Repetition, scope: &dyn Scope) -> Result<Self, Diagnostic> {
        let _may_be_unknown = Self::if_known(repetition, scope)?;
        let each = match repetition {
            Repetition::Single | Repetition::Enabled(_) => Each::None,
            Repetition::Count(_) => Each::Index(Value::unknown(Type::Number)),
            Repetition::ForEach(_) => {
                Each::Entry { key: Value::unknown(Type::String), value: Value::dynamic() }
            }
        };
        Ok(Self { rule: Rule::Single, instances: vec![(InstanceKey::None, each)] })
    }

    /// The inner error says only that the value is not known yet.
    fn if_known(
        repetition: &Repetition,
        scope: &dyn Scope,
    ) -> Result<Result<Self, Diagnostic>, Diagnostic> {
        type Read = fn(&Value) -> Result<Option<Vec<(InstanceKey, Each)>>, String>;
        let (expr, name, read, rule): (&Expr, _, Read, fn(_, _) -> _) = match repetition {
            Repetition::Single => {
                let instances = vec![(InstanceKey::None, Each::None)];
                return Ok(Ok(Self { rule: Rule::Single, instances }));
            }
            Repetition::Count(expr) => (expr, "count", count, Rule::Count),
            Repetition::ForEach(expr) => (expr, "for_each", for_each, Rule::ForEach),
            Repetition::Enabled(expr) => (expr, "enabled", enabled, Rule::Enabled),
        };
        let invalid = |detail: &str| {
            Diagnostic::error(format!("Invalid {name} argument"), detail).at(&expr.span)
        };
        let value = evaluate(expr, scope)?;
        if value.marks().ephemeral {
            return Err(invalid("Its value is ephemeral, and instances must last until apply."));
        }
        if value.is_null() {
            return Err(invalid("Its value is null."));
        }
        if let (Repetition::ForEach(_), Some(detail)) = (repetition, unsuitable_member(&value)) {
            return Err(Diagnostic::error("Invalid for_each set argument", detail).at(&expr.span));
        }
        let instances = read(&value).map_err(|detail| invalid(&detail))?;
        let rule = rule(expr.span.clone(), value);
        Ok(instances.map(|instances| Self { rule, instances }).ok_or_else(|| invalid(UNKNOWN)))
    }

    pub fn each(&self, key: &InstanceKey) -> Option<&Each> {
        let found = self.instances.binary_search_by(|(it, _)| it.cmp(key)).ok()?;
        self.instances.get(found).map(|(_, each)| each)
    }

    pub fn keys(&self) -> impl Iterator<Item = &InstanceKey> {
        self.instances.iter().map(|(key, _)| key)
    }

    /// Why a stored key is not among the instances.
    pub fn reason_against(&self, key: &InstanceKey) -> OrphanReason {
        match (&self.rule, key) {
            (Rule::Count(..), InstanceKey::Index(_)) => {
                OrphanReason::CountIndex { count: self.instances.len() }
            }
            (Rule::ForEach(..), InstanceKey::Key(_)) => OrphanReason::EachKey,
            (Rule::Enabled(..), InstanceKey::None) => OrphanReason::Disabled,
            _ => OrphanReason::WrongRepetition,
        }
    }
}

/// What expressions see of a block, given its instances in key order. Keys of the wrong kind are left out.
pub fn gather(
    repetition: &Repetition,
    instances: impl IntoIterator<Item = (InstanceKey, Value)>,
    absent: &Value,
) -> Value {
    let mut instances = instances.into_iter();
    match repetition {
        Repetition::Single | Repetition::Enabled(_) => {
            let only = instances.find(|(key, _)| *key == InstanceKey::None);
            only.map_or_else(|| absent.clone(), |(_, value)| value)
        }
        Repetition::Count(_) => {
            let mut items = Vec::new();
            for (key, value) in instances {
                if let InstanceKey::Index(index @ ..limits::INSTANCES) = key {
                    items.resize(index, absent.clone());
                    items.push(value);
                }
            }
            Value::tuple(items)
        }
        Repetition::ForEach(_) => Value::object(instances.filter_map(|(key, value)| match key {
            InstanceKey::Key(key) => Some((key, value)),
            _ => None,
        })),
    }
}

fn count(value: &Value) -> Result<Option<Vec<(InstanceKey, Each)>>, String> {
    let value =
        convert(value, &Type::Number).map_err(|error| format!("It is unsuitable: {error}."))?;
    let Some(number) = value.as_number() else { return Ok(None) };
    let whole = number.to_integer().filter(|it| *it >= 0.into());
    whole.ok_or("It must be a whole number, zero or more.")?;
    let count = number.to_usize().filter(|count| *count <= limits::INSTANCES);
    let count = count.ok_or(format!("The limit is {} instances in a plan.", limits::INSTANCES))?;
    Ok(Some(
        (0..count).map(|index| (InstanceKey::Index(index), Each::Index(index.into()))).collect(),
    ))
}

/// Why a member of a known set can't be an instance key. It says nothing of a sensitive set, which is refused whole.
fn unsuitable_member(value: &Value) -> Option<String> {
    let Kind::Set(element, items) = value.kind() else { return None };
    if value.marks().sensitive || !value.is_wholly_known() {
        return None;
    }
    items.iter().find_map(|item| match item.kind() {
        Kind::String(_) => None,
        Kind::Null(_) => Some("The set holds a null.".to_owned()),
        _ => Some(format!("A set must hold strings, but this one holds {element}.")),
    })
}

fn for_each(value: &Value) -> Result<Option<Vec<(InstanceKey, Each)>>, String> {
    if value.marks().sensitive {
        return Err("Its value is sensitive, and instance keys are shown to everyone.".into());
    }
    // The keys are shown to everyone, but a masked map's values stay masked.
    let marks = if value.fields().is_some() { value.marks() } else { Marks::NONE };
    let entry = |key: &Name, value: &Value| {
        (
            InstanceKey::Key(key.clone()),
            Each::Entry { key: Value::string(key), value: value.clone().marked(marks) },
        )
    };
    let mut instances: Vec<_> = match value.kind() {
        Kind::Map(_, fields) | Kind::Object(fields) => {
            fields.iter().map(|(key, value)| entry(key, value)).collect()
        }
        Kind::Set(..) if !value.is_wholly_known() => return Ok(None),
        Kind::Set(_, items) => {
            items.iter().filter_map(|item| Some(entry(&item.as_str()?.into(), item))).collect()
        }
        Kind::Unknown(Type::Dynamic | Type::Map(_) | Type::Object(_) | Type::Set(_), _) => {
            return Ok(None);
        }
        Kind::List(..) | Kind::Tuple(_) => {
            return Err("It must be a map or a set of strings; toset() makes one of a list.".into());
        }
        _ => return Err(format!("It must be a map or a set of strings, not {}.", value.ty())),
    };
    instances.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(Some(instances))
}

fn enabled(value: &Value) -> Result<Option<Vec<(InstanceKey, Each)>>, String> {
    if value.marks().sensitive {
        return Err("Its value is sensitive, and the plan would give it away.".into());
    }
    let value =
        convert(value, &Type::Bool).map_err(|error| format!("It is unsuitable: {error}."))?;
    Ok(value
        .as_bool()
        .map(|on| on.then_some((InstanceKey::None, Each::None)).into_iter().collect()))
}
