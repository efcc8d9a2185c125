//! Recent results of work on large values. Every instance of a block evaluates the block anew, so without this,
//! instances that each use one large table would take time and memory in the square of their number.
//!
//! A result is found again by its inputs. Large ones are recognized by being the same in memory, which costs nothing,
//! and a shared result is then the same in memory for the work that comes after it.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;

use super::Scope;
use super::functions::Positions;
use crate::base::source::Span;
use crate::base::value::{Kind, Value};
use crate::lang::syntax::LoopId;

/// Below this many nested values, doing the work again is cheaper than using the cache.
const LARGE: usize = 64;
/// Instances may take turns among several tables, so each site keeps this many results.
const MOST_RESULTS: usize = 32;
/// A site forgets all but its last two results rather than hold more nested values than this.
const MOST_PARTS: usize = 2_000_000;
/// How many members of tuples and objects are compared to find that they wrap the same large values.
const MOST_COMPARED: usize = 256;

/// Results may depend on files, so a cache must not be shared between walks.
#[derive(Default)]
pub struct ResultCache {
    results: Recent<Computed>,
    /// `None` for a list that has been searched only once.
    positions: Recent<Option<Arc<Positions>>>,
}

/// Where work is done. The site's work and its inputs must determine the result: two expressions may have one span.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Site {
    At(Span, Work),
    Loop(LoopId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Work {
    Splat,
    Call(&'static str),
    /// Converting the argument at this position of this function.
    Argument(&'static str, usize),
    Unmarking,
    Search,
    Equality,
    /// Finding the type of a conditional.
    ResultType,
    /// Choosing between the arms of a conditional.
    Choice,
    /// Applying the type that is declared at the span.
    Constraint,
}

/// A result, with what it counted against the limits of one expression.
#[derive(Clone)]
pub(super) struct Computed {
    pub value: Value,
    pub steps: usize,
    pub elements: usize,
}

impl From<Value> for Computed {
    fn from(value: Value) -> Self {
        Self { value, steps: 0, elements: 0 }
    }
}

impl ResultCache {
    pub fn is_large(value: &Value) -> bool {
        size(value) >= LARGE
    }

    /// Frees what only the cache holds.
    pub fn clear(&self) {
        *self.results.0.lock() = HashMap::new();
        *self.positions.0.lock() = HashMap::new();
    }

    pub(super) fn get(&self, site: &Site, inputs: &[Value]) -> Option<Computed> {
        self.results.get(site, inputs)
    }

    pub(super) fn insert(&self, site: Site, inputs: Vec<Value>, result: Computed) {
        let parts = size(&result.value);
        self.results.insert(site, inputs, result, parts);
    }

    /// The site's result for these inputs, or else that of `compute`. An error is not kept.
    pub(super) fn get_or_compute<E>(
        &self,
        site: Site,
        inputs: Vec<Value>,
        compute: impl FnOnce() -> Result<Value, E>,
    ) -> Result<Value, E> {
        if let Some(found) = self.get(&site, &inputs) {
            return Ok(found.value);
        }
        let value = compute()?;
        self.insert(site, inputs, value.clone().into());
        Ok(value)
    }

    /// An index of a list that is searched again and again. `None` at first, since one scan is quicker.
    pub(super) fn positions(&self, span: &Span, list: &Value) -> Option<Arc<Positions>> {
        let (site, inputs) = (Site::At(span.clone(), Work::Search), vec![list.clone()]);
        let positions = match self.positions.get(&site, &inputs) {
            Some(Some(positions)) => return Some(positions),
            Some(None) => Some(Arc::new(Positions::of(list))),
            None => None,
        };
        self.positions.insert(site, inputs, positions.clone(), 0);
        positions
    }
}

/// Does the work, unless an input is large and the scope's cache has the result.
pub(super) fn shared<E>(
    scope: &dyn Scope,
    (span, work): (&Span, Work),
    inputs: &[&Value],
    compute: impl FnOnce() -> Result<Value, E>,
) -> Result<Value, E> {
    if inputs.iter().any(|it| ResultCache::is_large(it))
        && let Some(cache) = scope.result_cache()
    {
        let inputs = inputs.iter().copied().cloned().collect();
        return cache.get_or_compute(Site::At(span.clone(), work), inputs, compute);
    }
    compute()
}

/// Each site's entries, the most recently used first.
struct Recent<T>(Mutex<HashMap<Site, VecDeque<Entry<T>>>>);

struct Entry<T> {
    inputs: Vec<Value>,
    result: T,
    /// Of the inputs and the result together.
    parts: usize,
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Recent<T> {
    fn get(&self, site: &Site, inputs: &[Value]) -> Option<T> {
        let mut sites = self.0.lock();
        let entries = sites.get_mut(site)?;
        let entry = entries.remove(entries.iter().position(|it| are_same(&it.inputs, inputs))?)?;
        let result = entry.result.clone();
        entries.push_front(entry);
        Some(result)
    }

    fn insert(&self, site: Site, inputs: Vec<Value>, result: T, result_parts: usize) {
        let parts = result_parts + inputs.iter().map(size).sum::<usize>();
        let mut sites = self.0.lock();
        let entries = sites.entry(site).or_insert_with(|| VecDeque::with_capacity(1));
        entries.push_front(Entry { inputs, result, parts });
        let totals = entries.iter().scan(0, |total, entry| {
            *total += entry.parts;
            Some(*total)
        });
        let fitting = totals.take_while(|total| *total <= MOST_PARTS).count();
        entries.truncate(fitting.clamp(2, MOST_RESULTS));
    }
}

fn size(value: &Value) -> usize {
    value.as_str().map_or(value.parts(), |text| text.len() / 16)
}

fn are_same(earlier: &[Value], inputs: &[Value]) -> bool {
    let mut budget = MOST_COMPARED;
    earlier.len() == inputs.len()
        && earlier.iter().zip(inputs).all(|(a, b)| is_same(a, b, &mut budget))
}

/// True only if the values are identical. To stay quick, it may be false for large ones that are.
fn is_same(a: &Value, b: &Value, budget: &mut usize) -> bool {
    if a.is_clone_of(b) {
        return true;
    }
    if size(a) != size(b) {
        return false;
    }
    if a.parts() < LARGE {
        return a.is_identical(b) && has_identical_numbers(a, b);
    }
    // `flatten([local.a, local.b])` makes a new tuple for each instance, of the same two tables.
    let mut spend = |count: usize| budget.checked_sub(count).map(|left| *budget = left).is_some();
    let has_same_shape = match (a.kind(), b.kind()) {
        (Kind::Tuple(a), Kind::Tuple(b)) => a.len() == b.len() && spend(a.len()),
        (Kind::Object(a), Kind::Object(b)) => spend(a.len()) && a.keys().eq(b.keys()),
        _ => false,
    };
    has_same_shape
        && a.marks() == b.marks()
        && a.children().zip(b.children()).all(|(a, b)| is_same(a, b, budget))
}

/// For values that are equal.
fn has_identical_numbers(a: &Value, b: &Value) -> bool {
    match a.as_number().zip(b.as_number()) {
        Some((a, b)) => a.is_identical(b),
        None => a.children().zip(b.children()).all(|(a, b)| has_identical_numbers(a, b)),
    }
}
