//! An expression with all that it can see, so that it can be evaluated again.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::Tracer;
use super::align::is_set;
use super::subject::Format;
use crate::base::address::{InstanceAddress, InstanceKey, ModuleAddress, Name};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::host::Host;
use crate::base::schema;
use crate::base::value::{Step, Type, Value, convert};
use crate::lang::config::Repetition;
use crate::lang::eval::{
    Bound, Outline, ProviderFunction, Reference, Referent, ResultCache, Scope, decode_with,
    evaluate_with,
};
use crate::lang::syntax::{Body, Expr, ExprKind};

/// The name under which a splat's element is bound. No variable can have it.
pub const SPLAT_ITEM: &str = "*";

#[derive(Clone)]
pub struct Term<'a> {
    pub expr: &'a Expr,
    pub frame: Frame<'a>,
}

#[derive(Clone)]
pub struct Frame<'a> {
    pub module: ModuleAddress,
    /// The `count` or `for_each` of the block around the expression.
    pub expansion: Option<&'a Expr>,
    pub key: InstanceKey,
    /// What `self` is.
    pub instance: Option<Rc<InstanceAddress>>,
    /// The innermost name that a loop gives.
    pub binding: Option<Rc<Binding<'a>>>,
}

pub struct Binding<'a> {
    pub name: Name,
    pub value: Value,
    pub side: Side,
    pub of: Rc<Loop<'a>>,
    /// The element's place in the collection. `None` where a splat wraps a single value.
    pub step: Option<Step>,
    outer: Option<Rc<Binding<'a>>>,
}

/// What a name holds of a loop's element.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Key,
    Value,
    /// A `dynamic` block's iterator, with `key` and `value`.
    Both,
}

/// A `for`, a splat or a `dynamic` block.
pub struct Loop<'a> {
    pub collection: Term<'a>,
    pub value: Value,
    /// Every turn is being followed. A use of each whole element is then noted once, as a use of the collection.
    pub is_spread: bool,
    pub uses_values: Cell<bool>,
    pub uses_keys: Cell<bool>,
}

/// Identifies an expression in one instance of its block.
pub type TermKey = (usize, ModuleAddress, InstanceKey);

/// For each key or index in the result of a `for` or an object, the places of the elements that gave it.
pub type Makers = HashMap<Step, Vec<Step>>;

/// The lines of each decoded text. `None` for one that doesn't parse.
type Outlines = HashMap<(String, Format), Option<Rc<Outline>>>;

/// Many instances read the same large collections, so what is worked out about those is kept.
#[derive(Default)]
pub struct Caches {
    values: RefCell<HashMap<TermKey, Result<Value, Diagnostic>>>,
    pub makers: RefCell<HashMap<TermKey, Rc<Makers>>>,
    pub outlines: RefCell<Outlines>,
}

impl<'a> Term<'a> {
    /// A part of this expression.
    pub fn with(&self, expr: &'a Expr) -> Self {
        self.frame.term(expr)
    }

    pub fn key(&self) -> TermKey {
        (std::ptr::from_ref(self.expr).addr(), self.frame.module.clone(), self.frame.key.clone())
    }
}

impl<'a> Frame<'a> {
    pub fn of(module: &ModuleAddress) -> Self {
        let module = module.clone();
        Self { module, expansion: None, key: InstanceKey::None, instance: None, binding: None }
    }

    /// Inside one instance of a block.
    pub fn of_instance(
        module: &ModuleAddress,
        repetition: &'a Repetition,
        key: &InstanceKey,
    ) -> Self {
        Self { expansion: repetition.expr(), key: key.clone(), ..Self::of(module) }
    }

    pub fn term(&self, expr: &'a Expr) -> Term<'a> {
        Term { expr, frame: self.clone() }
    }

    /// The block's `count` or `for_each`, which sees neither `count` nor `each`.
    pub fn expansion(&self) -> Option<Term<'a>> {
        Some(Self::of(&self.module).term(self.expansion?))
    }

    pub fn bindings(&self) -> impl Iterator<Item = &Rc<Binding<'a>>> {
        std::iter::successors(self.binding.as_ref(), |it| it.outer.as_ref())
    }

    /// With a name for one side of a loop's element.
    pub fn bind(&self, name: &Name, side: Side, of: &Rc<Loop<'a>>, step: Option<&Step>) -> Self {
        let element = step.map_or(Some(&of.value), |step| of.value.child(step));
        let element = element.cloned().unwrap_or_else(Value::dynamic);
        let key = || match step {
            _ if is_set(&of.value) => element.clone(),
            Some(Step::Index(index)) => Value::from(*index),
            Some(Step::Attribute(key) | Step::Key(key)) => Value::string(key),
            None => Value::dynamic(),
        };
        let value = match side {
            Side::Key => key(),
            Side::Value => element.clone(),
            Side::Both => Value::object([("key", key()), ("value", element.clone())]),
        };
        // The evaluator marks a loop's result and not its variables, but here those are shown.
        let value = value.marked(of.value.marks());
        let (name, of, step, outer) =
            (name.clone(), of.clone(), step.cloned(), self.binding.clone());
        Self {
            binding: Some(Rc::new(Binding { name, value, side, of, step, outer })),
            ..self.clone()
        }
    }

    /// In one turn of a `for`.
    pub fn turn(&self, key: Option<&Name>, value: &Name, of: &Rc<Loop<'a>>, step: &Step) -> Self {
        let keyed =
            key.map_or_else(|| self.clone(), |key| self.bind(key, Side::Key, of, Some(step)));
        keyed.bind(value, Side::Value, of, Some(step))
    }

    fn bound(&self) -> Bound {
        let mut names: Vec<_> =
            self.bindings().map(|it| (it.name.clone(), it.value.clone())).collect();
        let splat_item = names.iter().find(|it| &*it.0 == SPLAT_ITEM).map(|it| it.1.clone());
        names.reverse();
        Bound { names, splat_item }
    }
}

impl Loop<'_> {
    /// The places of the elements. A key is one that was computed, whatever the collection's type.
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.value.steps().map(|(step, _)| as_key(step))
    }
}

pub fn as_key(step: Step) -> Step {
    if let Step::Attribute(name) = step { Step::Key(name) } else { step }
}

impl<'a> Tracer<'a> {
    pub(super) fn evaluate(&self, term: &Term<'a>) -> Result<Value, Diagnostic> {
        let afresh = || {
            let result =
                self.in_frame(&term.frame, |it| evaluate_with(term.expr, it, term.frame.bound()))?;
            // Each piece of a runaway expression would run to the limit again.
            if result.as_ref().is_err_and(|it| it.code == Code::LimitExceeded) {
                self.steps_left.set(0);
            }
            result
        };
        match &term.expr.kind {
            ExprKind::Literal(value) => return Ok(value.clone()),
            _ if term.frame.binding.is_some() => return afresh(),
            _ => {}
        }
        let key = term.key();
        if let Some(known) = self.caches.values.borrow().get(&key) {
            return known.clone();
        }
        let result = afresh();
        self.caches.values.borrow_mut().insert(key, result.clone());
        result
    }

    pub(super) fn value(&self, term: &Term<'a>) -> Option<Value> {
        self.evaluate(term).ok()
    }

    /// The value as a known one of this primitive type.
    pub(super) fn value_as(&self, term: &Term<'a>, ty: &Type) -> Option<Value> {
        convert(&self.value(term)?, ty).ok().filter(|it| it.is_known() && !it.is_null())
    }

    pub(super) fn truth(&self, term: &Term<'a>) -> Option<bool> {
        self.value_as(term, &Type::Bool)?.as_bool()
    }

    pub(super) fn decode(
        &self,
        body: &Body,
        schema: &schema::Block,
        frame: &Frame<'a>,
    ) -> Option<Value> {
        self.in_frame(frame, |it| decode_with(body, schema, it, frame.bound())).ok()?.ok()
    }

    pub(super) fn enter_loop(&self, collection: Term<'a>, is_spread: bool) -> Option<Rc<Loop<'a>>> {
        let (value, uses_values, uses_keys) =
            (self.value(&collection)?, false.into(), false.into());
        Some(Rc::new(Loop { collection, value, is_spread, uses_values, uses_keys }))
    }

    /// The value of `for_each`, and the place in it of the frame's instance.
    pub(super) fn each(&self, frame: &Frame<'a>) -> Option<(Value, Step)> {
        let InstanceKey::Key(key) = &frame.key else { return None };
        let collection = self.value(&frame.expansion()?)?;
        let step = match collection.items() {
            Some(items) => {
                Step::Index(items.binary_search_by(|it| it.as_str().cmp(&Some(key))).ok()?)
            }
            None => Step::Key(key.clone()),
        };
        Some((collection, step))
    }

    fn in_frame<T>(
        &self,
        frame: &Frame<'a>,
        look: impl FnOnce(&dyn Scope) -> T,
    ) -> Result<T, Diagnostic> {
        self.scopes
            .in_module(&frame.module, |module| look(&FrameScope { tracer: self, frame, module }))
    }
}

/// A module's scope, with `count`, `each` and `self` besides.
struct FrameScope<'s, 'a> {
    tracer: &'s Tracer<'a>,
    frame: &'s Frame<'a>,
    module: &'s dyn Scope,
}

impl Scope for FrameScope<'_, '_> {
    fn lookup(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        let Self { tracer, frame, module } = self;
        let found = match (&reference.referent, &frame.instance) {
            (Referent::CountIndex | Referent::EachKey, _) if frame.expansion.is_some() => {
                frame.key.to_value()
            }
            (Referent::EachValue, _) if frame.expansion.is_some() => {
                tracer.each(frame).and_then(|(all, step)| all.child(&step).cloned())
            }
            (Referent::SelfObject, Some(address)) => tracer.object(address),
            _ => return module.lookup(reference),
        };
        Ok(found.unwrap_or_else(Value::dynamic))
    }

    fn host(&self) -> Option<&Host> {
        self.module.host()
    }

    fn provider_function(
        &self,
        provider: &str,
        function: &str,
    ) -> Result<ProviderFunction<'_>, Diagnostic> {
        self.module.provider_function(provider, function)
    }

    fn result_cache(&self) -> Option<&ResultCache> {
        self.module.result_cache()
    }

    fn is_cancelled(&self) -> bool {
        self.module.is_cancelled()
    }
}
