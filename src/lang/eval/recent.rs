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
pub struct Recent(Mutex<HashMap<Span, (Vec<Value>, Value)>>);

impl Recent {
    pub(super) fn is_worth_it(input: &Value) -> bool {
        input.parts() >= LARGE
    }

    /// The cached result, if the expression at this span last had these inputs. The inputs alone must determine the
    /// result: the span only bounds the cache to one entry for each expression.
    pub(super) fn get(&self, place: &Span, inputs: &[Value]) -> Option<Value> {
        let same = |(a, b): (&Value, &Value)| a.is_clone_of(b) || !Self::is_worth_it(a) && a == b;
        let results = self.0.lock();
        let (earlier, result) = results.get(place)?;
        (earlier.len() == inputs.len() && earlier.iter().zip(inputs).all(same))
            .then(|| result.clone())
    }

    pub(super) fn keep(&self, place: &Span, inputs: Vec<Value>, result: &Value) {
        self.0.lock().insert(place.clone(), (inputs, result.clone()));
    }
}
