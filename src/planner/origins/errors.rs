//! The values that an error's expression had.

use std::collections::HashSet;

use super::body::{Inside, holds};
use super::frame::{Frame, Term};
use super::search::{Definition, Lead, Search};
use super::subject::{split_key, split_module, steps};
use super::{Item, Origin, Origins, Role, STEPS, Source, Subject, Tracer, Want};
use crate::base::address::{ModuleAddress, Name};
use crate::base::diagnostic::{Code, Diagnostic, Operand};
use crate::base::source::Span;
use crate::base::value::{Path, Step};
use crate::lang::config::Condition;
use crate::planner::graph::NodeKind;
use crate::planner::plan::Plan;

/// A plan may have an error in each of thousands of instances. Only this many different ones get their values.
const ANNOTATED: usize = 20;
const OPERANDS: usize = 6;

/// Gives each error the values of its expression, and where they began. Of errors that differ only in their instance,
/// the first gets them.
pub fn annotate(plan: &mut Plan) {
    let Some(tracer) = Tracer::of(plan) else { return };
    let mut seen = HashSet::new();
    let errors = plan.diagnostics.iter().enumerate().filter(|(_, it)| it.is_error());
    let distinct =
        errors.filter(|(_, it)| seen.insert((&it.summary, &it.detail, &it.hint, &it.span)));
    let found = distinct
        .take(ANNOTATED)
        .filter_map(|(index, it)| Some((index, operands(&tracer.of_error(it)?))));
    for (index, operands) in found.collect::<Vec<_>>() {
        plan.diagnostics[index].operands = operands;
    }
}

fn operands(origins: &Origins) -> Vec<Operand> {
    let inputs = origins.root().inputs.iter().filter_map(|(_, id)| {
        let Origin { hop, value, .. } = &origins[*id];
        let start = origins
            .entries_of(*id)
            .into_iter()
            .map(|it| it.origin)
            .min_by_key(|it| !it.is_unknown_start());
        let operand = Operand {
            name: hop.name.clone(),
            value: value.clone()?,
            from: start.and_then(Origin::describe_start),
        };
        (!operand.name.is_empty()).then_some(operand)
    });
    inputs.take(OPERANDS).collect()
}

impl<'a> Tracer<'a> {
    /// The origins of the values in an error's expression. `None` if the error is not about one.
    pub fn of_error(&self, error: &Diagnostic) -> Option<Origins> {
        // To find its values, the runaway expression would have to run again.
        if error.code == Code::LimitExceeded {
            return None;
        }
        self.steps_left.set(STEPS);
        let (address, span) = (error.address.as_deref()?, error.span.as_ref());
        let mut search = Search::new(self);
        let want = Want::new(Path::default());
        let subject = address.parse::<Subject>().ok();
        let (terms, is_expansion) = self.terms_at(address, subject.as_ref(), span?)?;
        let failing =
            terms.iter().find(|it| self.evaluate(it).is_err_and(|it| it.span.as_ref() == span));
        let shown = failing.or(terms.first()).map(|it| it.expr.span.clone());
        match (failing, &terms[..], subject) {
            (Some(term), ..) => search.gather(term, &want, Role::Source),
            (None, [], Some(subject @ Subject { item: Item::Variable(_), .. })) => {
                search.add(Role::Source, Lead::Named(subject));
            }
            (None, [term], _) if is_expansion => {
                let keys = want.keys();
                let is_unknown = self.value(term).is_some_and(|it| !keys.is_known_in(&it));
                let is_number = self.value(term).is_some_and(|it| it.ty().is_primitive());
                let want = if is_unknown && !is_number { keys } else { want };
                search.gather(term, &Want { only_unknown: is_unknown, ..want }, Role::Source);
            }
            (None, [term], _) => search.gather(term, &want, Role::Source),
            // Any of several generated blocks may be the one that the provider refused.
            (None, ..) => return None,
        }
        if search.is_constant() {
            return None;
        }
        let source = Source::Failed(error.summary.clone());
        let root = Definition::new(address.into(), None, source, span.map(Into::into));
        Some(self.build(search.finish(Definition { expression: shown, ..root }), Role::Overridden))
    }

    /// The expressions of a block that hold the span, and whether that is in its `count` or `for_each`.
    fn terms_at(
        &self,
        address: &str,
        subject: Option<&Subject>,
        span: &Span,
    ) -> Option<(Vec<Term<'a>>, bool)> {
        let path = steps(address)?;
        let (module, rest) = split_module(&path.0);
        let (declared, frame) = (&self.config(&module)?.module, Frame::of(&module));
        let conditions = |frame: &Frame<'a>, all: &'a [Condition]| -> Vec<Term<'a>> {
            all.iter()
                .flat_map(|it| [frame.term(&it.condition), frame.term(&it.error_message)])
                .collect()
        };
        let expansion = |expr: Option<&'a _>| {
            expr.map(|it| frame.term(it)).filter(|it| holds(&it.expr.span, span))
        };
        let [Step::Attribute(word), Step::Attribute(name), after @ ..] = rest else { return None };
        let mut terms = match &**word {
            "local" => vec![frame.term(&declared.locals.get(name)?.expr)],
            "output" => {
                let output = declared.outputs.get(name)?;
                [vec![frame.term(&output.value)], conditions(&frame, &output.preconditions)]
                    .concat()
            }
            "check" => conditions(&frame, &declared.checks.get(name)?.asserts),
            "module" => {
                return Some((vec![expansion(declared.calls.get(name)?.repetition.expr())?], true));
            }
            // If what a variable was given has a value, the error is about that value.
            "var" => self
                .argument_of(&module, name)
                .filter(|it| self.value(it).is_none())
                .into_iter()
                .collect(),
            "provider" => return Some((self.provider_terms(&module, name, after, span), false)),
            _ => {
                let instance = subject?.instance()?;
                let block = declared.resources.get(&instance.resource)?;
                if let Some(term) = expansion(block.repetition.expr()) {
                    return Some((vec![term], true));
                }
                let inside = self.inside(&instance)?;
                let mut terms = conditions(&inside.frame, &block.lifecycle.preconditions);
                terms.extend(conditions(&inside.frame, &block.lifecycle.postconditions));
                terms.retain(|it| holds(&it.expr.span, span));
                self.arguments_at(&inside, span, &mut terms);
                return Some((terms, false));
            }
        };
        terms.retain(|it| holds(&it.expr.span, span));
        Some((terms, false))
    }

    fn argument_of(&self, module: &ModuleAddress, name: &Name) -> Option<Term<'a>> {
        let (caller, step) = module.split_last()?;
        let call = self.config(&caller)?.module.calls.get(&step.name)?;
        Some(
            Frame::of_instance(&caller, &call.repetition, &step.key)
                .term(&call.arguments.get(name)?.expr),
        )
    }

    fn provider_terms(
        &self,
        module: &ModuleAddress,
        name: &Name,
        after: &[Step],
        span: &Span,
    ) -> Vec<Term<'a>> {
        let (alias, mut terms) = (split_key(after).1.first().and_then(Step::name), Vec::new());
        let graph = &self.plan.trace.graph;
        for key in graph.order().iter().map(|id| &graph.node(*id).key) {
            if let NodeKind::Provider(it) = &key.kind
                && (&it.source.name, it.alias.as_ref(), &key.module)
                    == (name, alias, &module.path())
                && let Some(block) = crate::planner::graph::Binding::block(&self.inputs.config, it)
                && block.for_each.is_none()
                && let Some(schema) = self.scopes.schema(module, key.kind.clone())
            {
                let (body, header, frame) = (&block.body, &block.header, Frame::of(module));
                self.arguments_at(
                    &Inside { body, header, schema: &schema.block, frame, value: None },
                    span,
                    &mut terms,
                );
            }
        }
        terms
    }
}
