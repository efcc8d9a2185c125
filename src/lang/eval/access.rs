//! Names, attributes, indexes and splats.

use super::evaluator::Evaluator;
use super::reference::Traversal;
use super::result_cache::{Site, Work};
use super::{ResultCache, suggest, variables_not_allowed};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::source::Span;
use crate::base::text::Quoted;
use crate::base::value::{Fields, Kind, Name, Refinement, Type, Value, convert};
use crate::lang::syntax::{Expr, ExprKind};

/// No "Did you mean" hint is computed for more names than this. It is slow, and `try` may discard the error for every
/// instance.
const NAMES_WORTH_SEARCHING: usize = 200;

impl Evaluator<'_> {
    pub fn chain(&mut self, expr: &Expr) -> Value {
        let chain = Traversal::of(expr);
        let (mut value, taken) = match chain.name() {
            Some(name) => self.resolve_root(name, &chain),
            None => (self.value(chain.root), 0),
        };
        for step in chain.steps.iter().skip(taken) {
            let (source, found) = match &step.kind {
                ExprKind::Attribute(source, name) => (source, attribute(&value, name)),
                ExprKind::Index(source, key) => (source, index(&value, &self.value(key))),
                _ => continue,
            };
            value = match found {
                Ok(found) => found.marked(value.marks()),
                Err(error) => self.fail(error, &after(&source.span, &step.span)),
            };
        }
        value
    }

    /// Looks up the loop variable or reference at the start of a traversal. Returns its value and how many steps it
    /// used: one for `var.name`.
    fn resolve_root(&mut self, name: &Name, chain: &Traversal<'_>) -> (Value, usize) {
        if let Some(value) = self.bound_value(name) {
            return (value.clone(), 0);
        }
        let host = self.scope.host();
        let found = match chain.reference(name, host.map_or(Flavor::Terraform, |it| it.flavor)) {
            Ok((reference, taken)) => match self.scope.lookup(&reference) {
                Ok(value) => Ok((value, taken)),
                Err(error) => Err(error.at(&reference.span)),
            },
            Err(_) if host.is_none() => Err(variables_not_allowed()),
            Err(error) => Err(error),
        };
        // Where only constants are allowed, a reference is an ordinary error, so the untaken arm of a conditional may
        // hold one (case `json-configuration`).
        let report = if host.is_none() { Self::fail } else { Self::abort };
        found.unwrap_or_else(|error| (report(self, error, &chain.root.span), 0))
    }

    /// Evaluates `source[*]`, applying `each` to every element. A single value counts as a tuple of one, and null as an
    /// empty tuple, unless it is a null list, set or tuple (case `lang-splat`).
    pub fn splat(&mut self, source: &Expr, each: &Expr) -> Value {
        let Some(value) = self.value_if_ok(source) else { return Value::dynamic() };
        let cache = if ResultCache::is_large(&value) { self.scope.result_cache() } else { None };
        let cache = cache.and_then(|it| Some((it, splat_inputs(&value, each)?)));
        let site = || Site::At(each.span.clone(), Work::Splat);
        if let Some(found) = cache.as_ref().and_then(|(it, inputs)| it.get(&site(), inputs)) {
            return found.value;
        }
        let attempt = self.attempt(|it| {
            it.redacting_errors(value.marks(), |it| it.splat_over(&value, source, each))
                .marked(value.marks())
        });
        if let Some((cache, inputs)) = cache
            && attempt.error.is_none()
            && !self.has_aborted()
        {
            cache.insert(site(), inputs, attempt.value.clone().into());
        }
        self.accept(attempt)
    }

    fn splat_over(&mut self, value: &Value, source: &Expr, each: &Expr) -> Value {
        match value.kind() {
            Kind::Null(Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
                let detail = "A list, set or tuple that is null has no elements to take.";
                self.fail(Diagnostic::error("Splat of null value", detail), &source.span)
            }
            Kind::Null(_) => Value::tuple([]),
            Kind::Unknown(Type::List(element) | Type::Set(element), refinement) => {
                let refinement = refinement.as_deref().cloned().unwrap_or_default();
                let ty = Type::list(self.splat_type(element, each));
                Value::refined(ty, Refinement { not_null: true, ..refinement })
            }
            Kind::Unknown(Type::Tuple(types), _) => {
                let ty = Type::tuple(types.iter().map(|ty| self.splat_type(ty, each)));
                Value::unknown(ty).not_null()
            }
            Kind::List(element, items) | Kind::Set(element, items) => {
                let results: Vec<Value> =
                    items.iter().map(|it| self.splat_item(it, each)).collect();
                let ty = results.first().map_or_else(|| self.splat_type(element, each), Value::ty);
                let is_uniform = results.iter().all(|it| it.conforms_to(&ty));
                if is_uniform { Value::list(ty, results) } else { Value::dynamic() }
            }
            Kind::Tuple(items) => Value::tuple(items.iter().map(|it| self.splat_item(it, each))),
            _ => {
                let only = self.splat_item(value, each);
                // An unknown that may be null could give zero elements or one, so even the type is unknown.
                if value.is_surely_not_null() { Value::tuple([only]) } else { Value::dynamic() }
            }
        }
    }

    fn splat_item(&mut self, item: &Value, each: &Expr) -> Value {
        self.splat_items.push(item.clone());
        let result = self.value(each);
        self.splat_items.pop();
        result
    }

    fn splat_type(&mut self, element: &Type, each: &Expr) -> Type {
        self.splat_item(&Value::unknown(element.clone()), each).ty()
    }
}

/// The cache key of a splat: its source and its steps. `None` if a step is computed, and so may change between
/// evaluations.
fn splat_inputs(source: &Value, each: &Expr) -> Option<Vec<Value>> {
    let (before, step) = match &each.kind {
        ExprKind::SplatItem => return Some(vec![source.clone()]),
        ExprKind::Attribute(before, name) => (before, Value::string(name)),
        ExprKind::Index(before, key) => match &key.kind {
            ExprKind::Literal(key) => (before, Value::tuple([key.clone()])),
            _ => return None,
        },
        _ => return None,
    };
    let mut inputs = splat_inputs(source, before)?;
    inputs.push(step);
    Some(inputs)
}

/// The span of the last step alone, which may be on a later line than the start of its expression.
fn after(source: &Span, whole: &Span) -> Span {
    let end = whole.range().end;
    whole.file().span(source.range().end.min(end)..end)
}

fn attribute(value: &Value, name: &Name) -> Result<Value, Diagnostic> {
    let unsupported = "Unsupported attribute";
    match value.kind() {
        Kind::Null(_) => {
            let detail = format!("This value is null, so it has no {}.", Quoted(name));
            Err(Diagnostic::error("Attempt to get attribute from null value", detail))
        }
        Kind::Unknown(Type::Dynamic, _) => Ok(Value::dynamic()),
        Kind::Unknown(Type::Map(element), _) => Ok(Value::unknown((**element).clone())),
        Kind::Unknown(Type::Object(object), _) => {
            let ty = member(value, &object.attributes, &Value::string(name), unsupported)?;
            Ok(Value::unknown(ty))
        }
        Kind::Object(fields) | Kind::Map(_, fields) => {
            let is_map = matches!(value.kind(), Kind::Map(..));
            let summary = if is_map { "Missing map element" } else { unsupported };
            let slow = || member(value, fields, &Value::string(name), summary);
            fields.get(name).cloned().map_or_else(slow, Ok)
        }
        _ => {
            let detail = format!("This value is a {}, which has no attributes.", type_name(value));
            let error = Diagnostic::error(unsupported, detail);
            Err(match value.items() {
                Some(_) => error.hint(format!("For that of every element, write [*].{name}.")),
                None => error,
            })
        }
    }
}

fn index(value: &Value, key: &Value) -> Result<Value, Diagnostic> {
    let invalid = |detail: String| Diagnostic::error("Invalid index", detail);
    let key_as =
        |ty| convert(key, &ty).map_err(|it| invalid(format!("This key is unsuitable: {it}.")));
    let is_untyped = |value: &Value| matches!(value.kind(), Kind::Unknown(Type::Dynamic, _));
    let unknown = |ty: &Type| Value::unknown(ty.clone());
    if value.is_null() {
        let detail = "This value is null, so it has no elements.";
        return Err(Diagnostic::error("Attempt to index null value", detail));
    }
    if key.is_null() {
        return Err(invalid("The key is null.".into()));
    }
    if is_untyped(value) || is_untyped(key) {
        return Ok(Value::dynamic());
    }
    let found = match value.kind() {
        Kind::List(element, _) | Kind::Unknown(Type::List(element), _) => {
            let key = key_as(Type::Number)?;
            match value.items() {
                Some(items) if key.is_known() => item(value, items, &key)?,
                _ => return Ok(unknown(element)),
            }
        }
        Kind::Map(element, _) | Kind::Unknown(Type::Map(element), _) => {
            let key = key_as(Type::String)?;
            match value.fields() {
                Some(fields) if key.is_known() => member(value, fields, &key, "Invalid index")?,
                _ => return Ok(unknown(element)),
            }
        }
        Kind::Tuple(_) | Kind::Unknown(Type::Tuple(_), _) if !key_as(Type::Number)?.is_known() => {
            return Ok(Value::dynamic());
        }
        Kind::Tuple(items) => item(value, items, &key_as(Type::Number)?)?,
        Kind::Unknown(Type::Tuple(types), _) => {
            unknown(&item(value, types, &key_as(Type::Number)?)?)
        }
        Kind::Object(_) | Kind::Unknown(Type::Object(_), _)
            if !key_as(Type::String)?.is_known() =>
        {
            return Ok(Value::dynamic());
        }
        // Indexing an object with a sensitive key does not make the result sensitive, unlike with a map
        // (case `lang-edge-cases`).
        Kind::Object(fields) => {
            return member(value, fields, &key_as(Type::String)?, "Invalid index");
        }
        Kind::Unknown(Type::Object(object), _) => {
            let ty = member(value, &object.attributes, &key_as(Type::String)?, "Invalid index");
            return ty.map(Value::unknown);
        }
        Kind::Set(..) | Kind::Unknown(Type::Set(_), _) => {
            let error = invalid("The elements of a set have no index or key.".into());
            return Err(error.hint("Use a for expression, or convert the set with tolist."));
        }
        _ => {
            return Err(invalid(format!(
                "This value is a {}, which has no elements.",
                type_name(value)
            )));
        }
    };
    Ok(found.marked(key.marks()))
}

fn item<T: Clone>(whole: &Value, items: &[T], key: &Value) -> Result<T, Diagnostic> {
    let found = key.as_number().and_then(|number| items.get(number.to_usize()?));
    found.cloned().ok_or_else(|| {
        let extent = if !whole.marks().is_empty() {
            String::new()
        } else if items.is_empty() {
            ": it is empty".into()
        } else {
            format!(": its indexes are the whole numbers from 0 to {}", items.len() - 1)
        };
        let detail = format!("This {} has no element {key}{extent}.", type_name(whole));
        Diagnostic::error("Invalid index", detail)
    })
}

fn member<T: Clone>(
    whole: &Value,
    members: &Fields<T>,
    key: &Value,
    summary: &str,
) -> Result<T, Diagnostic> {
    let name = key.as_str().unwrap_or_default();
    members.get(name).cloned().ok_or_else(|| {
        let error = Diagnostic::error(summary, format!("This {} has no {key}.", type_name(whole)));
        let is_public = (whole.marks() | key.marks()).is_empty();
        if is_public && members.len() <= NAMES_WORTH_SEARCHING {
            suggest(error, name, members.keys())
        } else {
            error
        }
    })
}

/// The name of a value's type, without a walk over a large tuple or object.
pub fn type_name(value: &Value) -> String {
    match value.kind() {
        Kind::Tuple(_) => "tuple".into(),
        Kind::Object(_) => "object".into(),
        _ => value.ty().to_string(),
    }
}
