//! Type expressions: `map(object({ port = optional(number, 80) }))`.

use std::collections::{BTreeMap, BTreeSet};

use super::reference::unquoted;
use super::result_cache::{Work, shared};
use super::{Lines, ResultCache, Scope, Written, constant, suggest};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;
use crate::base::text::Quoted;
use crate::base::value::{Kind, Name, ObjectType, PathError, Step, Type, Value, convert};
use crate::lang::syntax::{Call, Expr, ExprKind};

const KEYWORDS: [&str; 9] =
    ["string", "number", "bool", "any", "list", "set", "map", "tuple", "object"];

/// A variable's `type`, with the defaults of its optional attributes.
#[derive(Clone, Debug)]
pub struct TypeConstraint {
    pub ty: Type,
    defaults: Defaults,
}

#[derive(Clone, Debug, Default)]
struct Defaults {
    /// The defaults of this object's attributes, with nested defaults already applied.
    values: BTreeMap<Name, Value>,
    /// The same defaults as they were written.
    written: BTreeMap<Name, Written>,
    /// The defaults of nested types, keyed by attribute or tuple index. The key `None` applies to every element of a
    /// collection.
    inner: BTreeMap<Option<Step>, Defaults>,
}

impl TypeConstraint {
    pub fn any() -> Self {
        Self::plain(Type::Dynamic)
    }

    fn plain(ty: Type) -> Self {
        Self { ty, defaults: Defaults::default() }
    }

    /// A `type` argument. JSON gives it as a string, and a bare `list` or `map` means one of `any`.
    pub fn parse(expr: &Expr) -> Result<Self, Diagnostic> {
        let is_string = matches!(&expr.kind, ExprKind::Literal(value) if value.as_str().is_some());
        if is_string && !expr.span.file().name().ends_with(".json") {
            let error =
                Diagnostic::error("Invalid quoted type constraints", "A type takes no quotes.");
            return Err(error.hint("Write string, list(string) or map(string).").at(&expr.span));
        }
        let inner = unquoted(expr);
        match &inner.kind {
            ExprKind::Variable(name) if &**name == "list" => {
                Ok(Self::plain(Type::list(Type::Dynamic)))
            }
            ExprKind::Variable(name) if &**name == "map" => {
                Ok(Self::plain(Type::map(Type::Dynamic)))
            }
            _ if !is_string => Self::parse_strictly(&inner),
            // The spans of what was parsed from the string don't point into the file.
            _ => {
                let mut parsed = Self::parse_strictly(&inner).map_err(|mut error| {
                    error.span = Some(expr.span.clone());
                    error
                })?;
                parsed.defaults.place_at(&Lines::of(expr));
                Ok(parsed)
            }
        }
    }

    /// Like [`TypeConstraint::parse`], but without the top-level shorthands: a JSON string, or a bare `list` or `map`.
    pub(super) fn parse_strictly(expr: &Expr) -> Result<Self, Diagnostic> {
        let parsed = match &expr.kind {
            ExprKind::Variable(name) => keyword(name).map(Self::plain),
            ExprKind::Call(call) => Self::constructed(call),
            _ => Err(invalid("A type is required, such as string or list(string).")),
        };
        parsed.map_err(|error| error.at(&expr.span))
    }

    fn constructed(call: &Call) -> Result<Self, Diagnostic> {
        let mut defaults = Defaults::default();
        let mut element = |expr| Self::parse_strictly(expr).map(|it| defaults.adopt(None, it));
        let ty = match (&*call.name, &call.arguments[..]) {
            ("list", [inner]) => Type::list(element(inner)?),
            ("set", [inner]) => Type::set(element(inner)?),
            ("map", [inner]) => Type::map(element(inner)?),
            ("tuple", [Expr { kind: ExprKind::Tuple(items), .. }]) => {
                let types = items.iter().enumerate().map(|(index, item)| {
                    Ok(defaults.adopt(Some(Step::Index(index)), Self::parse_strictly(item)?))
                });
                Type::tuple(types.collect::<Result<Vec<_>, Diagnostic>>()?)
            }
            ("object", [Expr { kind: ExprKind::Object(entries), .. }]) => {
                return Self::object(entries);
            }
            (name, _) => {
                keyword(name)?;
                return Err(invalid(format!("The type {name} takes no arguments.")));
            }
        };
        Ok(Self { ty, defaults })
    }

    fn object(entries: &[(Expr, Expr)]) -> Result<Self, Diagnostic> {
        let (mut attributes, mut optional) = (BTreeMap::new(), BTreeSet::new());
        let mut defaults = Defaults::default();
        for (key, expr) in entries {
            let name = attribute_name(key)?;
            let (expr, default) = match &expr.kind {
                ExprKind::Call(call) if &*call.name == "optional" => {
                    optional.insert(name.clone());
                    let ([inner] | [inner, _]) = &call.arguments[..] else {
                        return Err(
                            invalid("optional takes a type, and perhaps a default.").at(&expr.span)
                        );
                    };
                    (inner, call.arguments.get(1))
                }
                _ => (expr, None),
            };
            let inner = Self::parse_strictly(expr)?;
            if let Some(default) = default {
                defaults.values.insert(name.clone(), inner.default_value(default)?);
                let written = Written { value: constant(default)?, lines: Lines::of(default) };
                defaults.written.insert(name.clone(), written);
            }
            let ty = defaults.adopt(Some(Step::Attribute(name.clone())), inner);
            if attributes.insert(name, ty).is_some() {
                return Err(invalid("This attribute is declared twice.").at(&key.span));
            }
        }
        let object = ObjectType { attributes: attributes.into_iter().collect(), optional };
        Ok(Self { ty: Type::Object(object.into()), defaults })
    }

    fn default_value(&self, expr: &Expr) -> Result<Value, Diagnostic> {
        let value = convert(&constant(expr)?, &self.ty).map_err(|error| {
            let detail = format!("The default does not fit the attribute's type: {error}.");
            Diagnostic::error("Invalid default value for optional attribute", detail).at(&expr.span)
        })?;
        Ok(self.defaults.fill(&value))
    }

    /// Fills in defaults, then converts.
    pub fn apply(&self, value: &Value) -> Result<Value, PathError> {
        convert(&self.defaults.fill(value), &self.ty)
    }

    /// Like [`Self::apply`], but module instances that are given one large value share its conversion, also when each
    /// has it inside an object of its own. `declared` is the block that has this type.
    pub fn apply_shared(
        &self,
        value: &Value,
        scope: &dyn Scope,
        declared: &Span,
    ) -> Result<Value, PathError> {
        self.apply_part("", value, scope, declared)
    }

    fn apply_part(
        &self,
        path: &str,
        value: &Value,
        scope: &dyn Scope,
        declared: &Span,
    ) -> Result<Value, PathError> {
        if !ResultCache::is_large(value) {
            return self.apply(value);
        }
        shared(scope, (declared, Work::Constraint), &[&path.into(), value], || {
            let (Type::Object(object), Kind::Object(_)) = (&self.ty, value.kind()) else {
                return self.apply(value);
            };
            // Large attributes are converted one by one, and the rest of the type then takes them as they are.
            let (mut rest, mut converted) = (self.defaults.clone(), BTreeSet::new());
            let value = value.map_children(|step, member| {
                let (Some(name), true) = (step.name(), ResultCache::is_large(member)) else {
                    return member.clone();
                };
                let Some(ty) = object.attributes.get(name).cloned() else { return member.clone() };
                let key = Some(step.clone());
                let defaults = self.defaults.inner.get(&key).cloned().unwrap_or_default();
                let path = format!("{path}.{name}");
                // If it fails, so does the whole, with the whole path in its error.
                let Ok(member) = (Self { ty, defaults }).apply_part(&path, member, scope, declared)
                else {
                    return member.clone();
                };
                rest.inner.remove(&key);
                converted.insert(name.clone());
                member
            });
            let attributes = object
                .attributes
                .map(|name, ty| if converted.contains(name) { Type::Dynamic } else { ty.clone() });
            let ty =
                Type::Object(ObjectType { attributes, optional: object.optional.clone() }.into());
            Self { ty, defaults: rest }.apply(&value)
        })
    }

    /// The defaults of the object at this path in a value of the type. `None` if there are none there or below.
    pub fn defaults_at(&self, path: &[Step]) -> Option<&BTreeMap<Name, Written>> {
        let defaults = path.iter().try_fold(&self.defaults, |defaults, step| {
            let step = step.name().map_or(step.clone(), |name| Step::Attribute(name.clone()));
            defaults.inner.get(&None).or_else(|| defaults.inner.get(&Some(step)))
        })?;
        if defaults.is_empty() { None } else { Some(&defaults.written) }
    }

    /// An unknown of this type.
    pub fn unknown(&self) -> Value {
        Value::unknown(self.ty.without_optional())
    }
}

impl Defaults {
    fn is_empty(&self) -> bool {
        self.values.is_empty() && self.inner.is_empty()
    }

    fn place_at(&mut self, lines: &Lines) {
        for written in self.written.values_mut() {
            written.lines = lines.clone();
        }
        for inner in self.inner.values_mut() {
            inner.place_at(lines);
        }
    }

    /// Stores a nested constraint's defaults under `step`, and returns its type.
    fn adopt(&mut self, step: Option<Step>, inner: TypeConstraint) -> Type {
        if !inner.defaults.is_empty() {
            self.inner.insert(step, inner.defaults);
        }
        inner.ty
    }

    /// Applies the defaults (case `lang-optional-attributes`). Elements may then differ in type, so a collection is
    /// returned as a tuple or object, which the conversion that follows unifies.
    fn fill(&self, value: &Value) -> Value {
        if self.is_empty() || (self.values.is_empty() && value.children().next().is_none()) {
            return value.clone();
        }
        let child = |step: Step, child: &Value| {
            let inner = self.inner.get(&None).or_else(|| self.inner.get(&Some(step)));
            inner.map_or_else(|| child.clone(), |inner| inner.fill(child))
        };
        let filled = if let Some(fields) = value.fields() {
            let given = fields.map(|name, it| child(Step::Attribute(name.clone()), it));
            let defaulted = self.values.iter().map(|(name, default)| {
                let value = match given.get(name) {
                    None => default.clone(),
                    Some(given) if given.is_null() => default.clone(),
                    Some(given) if default.is_null() => given.clone(),
                    Some(given) => given.clone().not_null(),
                };
                (name.clone(), value)
            });
            Value::object(given.cloned().chain(defaulted))
        } else if matches!(value.kind(), Kind::Tuple(_))
            || value.items().is_some() && self.inner.contains_key(&None)
        {
            let items = Value::tuple(value.steps().map(|(step, it)| child(step, it)));
            match value.kind() {
                Kind::Set(..) => convert(&items, &Type::set(Type::Dynamic)).unwrap_or(items),
                _ => items,
            }
        } else {
            return value.clone();
        };
        filled.marked(value.marks())
    }
}

fn keyword(name: &str) -> Result<Type, Diagnostic> {
    let example = match name {
        "string" => return Ok(Type::String),
        "number" => return Ok(Type::Number),
        "bool" => return Ok(Type::Bool),
        "any" => return Ok(Type::Dynamic),
        "list" | "set" | "map" => "string",
        "tuple" => "[string, number]",
        "object" => "{ name = string }",
        "optional" => return Err(invalid("Only an attribute of an object can be optional.")),
        _ => {
            return Err(suggest(
                invalid(format!("{} is not a type.", Quoted(name))),
                name,
                KEYWORDS,
            ));
        }
    };
    Err(invalid(format!("The type {name} takes one argument, as in {name}({example}).")))
}

fn attribute_name(key: &Expr) -> Result<Name, Diagnostic> {
    match &key.kind {
        ExprKind::Literal(value) if value.as_str() == Some(key.span.text()) => {
            Ok(key.span.text().into())
        }
        _ => {
            Err(invalid("An attribute's name must be a plain name, without quotes.").at(&key.span))
        }
    }
}

fn invalid(detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error("Invalid type specification", detail)
}
