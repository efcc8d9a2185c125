//! The last result of each splat and call over a large value. Every instance of a block evaluates the block anew,
//! so without this `element(aws_subnet.all[*].id, count.index)` would be quadratic.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::base::source::Span;
use crate::base::value::Value;

/// Below this many nested values, computing the result again is cheaper than using the cache.
const LARGE: usize = 64;

/// Results may depend on files, so a cache must not outlive one walk of a plan.
#[derive(Default)]
pub struct ResultCache(Mutex<HashMap<Span, (Vec<Value>, Value)>>);

impl ResultCache {
    pub(super) fn is_large(input: &Value) -> bool {
        input.parts() >= LARGE
    }

    /// The cached result, if the expression at this span last had these inputs. The inputs alone must determine the
    /// result: the span only bounds the cache to one entry for each expression.
    pub(super) fn get(&self, span: &Span, inputs: &[Value]) -> Option<Value> {
        let same =
            |(a, b): (&Value, &Value)| a.is_clone_of(b) || !Self::is_large(a) && a.is_identical(b);
        let results = self.0.lock();
        let (earlier, result) = results.get(span)?;
        (earlier.len() == inputs.len() && earlier.iter().zip(inputs).all(same))
            .then(|| result.clone())
    }

    pub(super) fn insert(&self, span: &Span, inputs: Vec<Value>, result: &Value) {
        self.0.lock().insert(span.clone(), (inputs, result.clone()));
    }
}
