//! Runs a loop over a large value once for all the instances in which it means the same.

use super::ResultCache;
use super::evaluator::Evaluator;
use super::reference::Traversal;
use super::result_cache::Site;
use super::uses::{Found, LoopBody, free_in_loop};
use crate::base::source::Span;
use crate::base::value::{Name, Value};
use crate::lang::syntax::{ExprKind, LoopId};

impl Evaluator<'_> {
    /// Gives what `run` gives, which must be the loop's result. A shared result counts against the limits as if the
    /// loop had run, so that whether an expression is too large never depends on the cache.
    pub fn shared_loop(
        &mut self,
        (id, span): (LoopId, &Span),
        collection: &Value,
        body: LoopBody<'_>,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let scope = self.scope;
        let cache = if ResultCache::is_large(collection) { scope.result_cache() } else { None };
        let Some(cache) = cache else { return run(self) };
        let Some(inputs) = self.loop_inputs(collection, body) else { return run(self) };
        if let Some(found) = cache.get(&Site::Loop(id), &inputs) {
            self.count_elements(found.elements, span);
            self.count_steps(found.steps, span);
            return found.value;
        }
        let (computed, has_failed) = self.counting(run);
        let value = computed.value.clone();
        if !has_failed {
            cache.insert(Site::Loop(id), inputs, computed);
        }
        value
    }

    /// The collection, and each value that the body takes from outside the loop. `None` if something else may matter.
    fn loop_inputs(&self, collection: &Value, body: LoopBody<'_>) -> Option<Vec<Value>> {
        let (mut inputs, mut is_complete) = (vec![collection.clone()], true);
        free_in_loop(body, &mut |found| match found {
            Found::Name(name, chain) => match self.outer_value(name, chain) {
                Some(value) => inputs.push(value),
                None => is_complete = false,
            },
            // Each module instance may have a provider of its own.
            Found::Provider { .. } => is_complete = false,
            Found::OptionalArgument(_) => {}
        });
        is_complete.then_some(inputs)
    }

    /// What a traversal starts from, narrowed by its attributes: instances that differ in `each.value` may well have
    /// the same `each.value.team`.
    fn outer_value(&self, name: &Name, chain: &Traversal<'_>) -> Option<Value> {
        let (mut value, taken) = match self.bound_value(name) {
            Some(value) => (value.clone(), 0),
            None => {
                let (reference, taken) = chain.reference(name, self.scope.host()?.flavor).ok()?;
                (self.scope.lookup(&reference).ok()?, taken)
            }
        };
        let steps = chain.steps.get(taken..)?;
        // A member would look like a whole value that lacks the attribute, so the number of steps goes with it.
        let mut narrowed = 0_usize;
        for step in steps {
            let ExprKind::Attribute(_, name) = &step.kind else { break };
            let Some(member) = value.get(name) else { break };
            value = member.clone().marked(value.marks());
            narrowed += 1;
        }
        Some(Value::tuple([narrowed.into(), value]))
    }
}
