//! Carries the planned outputs of a unit's dependencies into its inputs.
//!
//! Terragrunt works out what is known: it renders the unit with today's outputs and with the planned ones. It can't
//! take an unknown, so an input that uses one is evaluated here, and only if the same expression, given placeholders,
//! comes to what Terragrunt made of those.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::description::members;
use super::inputs::{Part, WrittenInputs, entries_of, is_passed_as, referent, uses};
use super::outputs::{Planned, in_dependency};
use super::stand_in::Orders;
use super::{Outputs, Unit, command};
use crate::base::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::base::value::json::decode_plain;
use crate::base::value::{Path, Type, Value};
use crate::lang::eval;
use crate::lang::syntax::{Expr, ExprKind, TemplatePart};
use crate::planner::plan::{CarriedInput, UpstreamRoot};

const TODAY: &str = "This unit is planned with today's value there, so the apply may change more.";

impl Unit {
    /// The inputs that will differ once the dependencies are applied, and a warning for all that can't be told.
    pub async fn carry(
        &self,
        planned: &Planned,
    ) -> Result<(BTreeMap<String, CarriedInput>, Diagnostics), Diagnostic> {
        let description = &self.description;
        let placeholders = self.outputs.joined(&Outputs::with_placeholders(description, planned));
        let render = async |outputs: &Outputs| {
            command::render(&description.directory, &Orders::new(description, &self.tool, outputs))
                .await
        };
        let (before, after) = tokio::join!(render(&self.outputs), render(&placeholders));
        let ((before, _), (after, error)) = (before?, after?);
        if let Some(error) = error {
            return Err(with_planned_outputs(error, planned));
        }
        let mut carrier = Carrier {
            written: WrittenInputs::read(description),
            planned,
            outputs: self.outputs.joined(&Outputs::planned(planned)).as_variable(),
            placeholders: placeholders.as_variable(),
            warnings: Vec::new(),
        };
        let mut inputs = BTreeMap::new();
        for (name, rendered) in members(&after["inputs"]) {
            // A unit that opened with placeholders has no inputs of today to keep.
            let is_new = before["inputs"].get(name) != Some(rendered) || !self.supplied.is_empty();
            if !description.is_set_elsewhere(name) {
                inputs.extend(carrier.input(name, rendered, is_new).map(|it| (name.clone(), it)));
            }
        }
        carrier.check_the_rest(&before, &after);
        Ok((inputs, carrier.warnings))
    }
}

/// Says of one of Terragrunt's errors which outputs it had.
pub fn with_planned_outputs(mut error: Diagnostic, planned: &Planned) -> Diagnostic {
    let names: Vec<_> = planned.values().map(|it| it.name.as_str()).collect();
    error.detail += &format!("\n\nIt was given the planned outputs of {}.", names.join(", "));
    if planned.values().flat_map(|it| &it.plan.outputs).any(|it| !it.after.is_wholly_known()) {
        error.detail += " Terragrunt can't take an unknown, so those had placeholders.";
    }
    error.hint("Check that the outputs it uses still exist, or apply its dependencies first.")
}

struct Carrier<'a> {
    written: WrittenInputs<'a>,
    planned: &'a Planned,
    /// What `dependency` will be, and the same with placeholders for its unknowns.
    outputs: Value,
    placeholders: Value,
    warnings: Diagnostics,
}

impl Carrier<'_> {
    /// `None` if it stays as it is.
    fn input(&mut self, name: &str, rendered: &Json, is_new: bool) -> Option<CarriedInput> {
        let rendered = decode_plain(rendered).ok()?;
        let part = self.written.part_for(name, &rendered, &self.placeholders);
        let marks = self.written.marks_of(name, &rendered, part, &self.placeholders);
        let mut lost = Vec::new();
        let value = match part.filter(|it| self.uses_unknown(&it.expr)) {
            Some(part) if part.key.is_some() => self.carry(&part.expr, part, rendered, &mut lost),
            Some(part) => self.one_of_several(name, part, &rendered).unwrap_or(rendered),
            None => rendered,
        };
        let sources = part.map_or(Vec::new(), |it| self.sources(it, name));
        for expr in lost {
            let then = format!(
                "So that part of the input {name} counts as unknown, and what follows from it may not happen."
            );
            self.warnings.push(not_carried(&then).at(&expr.span));
        }
        (is_new || !value.is_wholly_known())
            .then(|| CarriedInput { value: value.marked(marks), sources })
    }

    /// The expression's value with unknowns. `lost` gets the pieces of it that can't be evaluated.
    fn carry(&self, expr: &Expr, part: &Part, rendered: Value, lost: &mut Vec<Expr>) -> Value {
        if !self.uses_unknown(expr) {
            return rendered;
        }
        let evaluate = |expr, dependency| self.written.evaluate(expr, part, dependency).ok();
        if evaluate(expr, &self.placeholders).is_some_and(|it| is_passed_as(&it, &rendered))
            && let Some(value) = evaluate(expr, &self.outputs)
        {
            return value;
        }
        let is_unknown = |piece: &TemplatePart| {
            matches!(piece, TemplatePart::Interpolation(it)
                if self.written.evaluate(it, part, &self.outputs).is_ok_and(|it| !it.is_known()))
        };
        match (&expr.kind, entries_of(expr)) {
            (ExprKind::Wrapped(inner), _) => self.carry(inner, part, rendered, lost),
            (ExprKind::Template(pieces), _) if pieces.iter().any(is_unknown) => {
                Value::unknown(Type::String)
            }
            (ExprKind::Tuple(items), _)
                if rendered.items().is_some_and(|it| it.len() == items.len()) =>
            {
                let pairs = items.iter().zip(rendered.children());
                Value::tuple(
                    pairs
                        .map(|(item, it)| self.carry(item, part, it.clone(), lost))
                        .collect::<Vec<_>>(),
                )
            }
            (_, Some(entries)) if rendered.fields().is_some() => {
                let fields = rendered.fields().into_iter().flat_map(|it| it.cloned());
                let carried =
                    fields.map(|(key, it)| match entries.iter().rfind(|(name, _)| *name == key) {
                        Some((_, entry)) => (key, self.carry(entry, part, it, lost)),
                        None => (key, it),
                    });
                Value::object(carried.collect::<Vec<_>>())
            }
            _ => {
                lost.push(expr.clone());
                Value::dynamic()
            }
        }
    }

    /// An input from a part such as `dependency.network.outputs`.
    fn one_of_several(&self, name: &str, part: &Part, rendered: &Value) -> Option<Value> {
        let with = |dependency| self.written.input_in(part, name, dependency).ok().flatten();
        if is_passed_as(&with(&self.placeholders)?, rendered) { with(&self.outputs) } else { None }
    }

    fn uses_unknown(&self, expr: &Expr) -> bool {
        uses(expr, &self.outputs, |it| !it.is_wholly_known())
    }

    fn sources(&self, part: &Part, name: &str) -> Vec<(UpstreamRoot, Path)> {
        let source = |path: &Path| {
            let (label, rest) = in_dependency(path)?.split_first()?;
            let root = self.planned.get(&**label.name()?)?;
            let mut path = Path(rest.iter().skip(1).cloned().collect());
            if part.key.is_none()
                && path.0.is_empty()
                && root.plan.outputs.iter().any(|it| &*it.name == name)
            {
                path = Path::attribute(name);
            }
            Some((root.clone(), path))
        };
        eval::traversals(&part.expr).iter().filter_map(|it| source(&it.value)).collect()
    }

    /// Warns of each place where an output that changes goes somewhere else than into an input that was carried.
    fn check_the_rest(&mut self, before: &Json, after: &Json) {
        let mut spans = Vec::new();
        if !self.outputs.is_wholly_known() {
            let is_unknown =
                |path| referent(path, &self.outputs).is_some_and(|it| !it.is_wholly_known());
            let direct = self.written.elsewhere.iter().filter(|it| is_unknown(&it.value)).cloned();
            spans.extend(direct.chain(self.written.indirect_uses()).map(|it| it.span));
            let parts = self.written.parts.iter().enumerate();
            let parts =
                parts.filter(|(index, it)| self.uses_unknown(&it.expr) && self.is_lost(*index, it));
            spans.extend(parts.map(|(_, it)| it.expr.span.clone()));
            for name in &self.written.unparsed {
                self.warnings.push(not_carried(&format!("planscope can't read {name}. {TODAY}")));
            }
        }
        self.warnings.extend(spans.iter().map(|span| not_carried(TODAY).at(span)));

        let blocks = members(after).filter(|(name, it)| *name != "inputs" && before[name] != **it);
        let gone =
            members(&before["inputs"]).filter(|(name, _)| after["inputs"].get(name).is_none());
        let gone = gone.map(|(name, _)| format!("the input {name}"));
        for what in blocks.map(|(name, _)| format!("its `{name}`")).chain(gone) {
            let detail = format!("A dependency's planned outputs change {what}. {TODAY}");
            self.warnings.push(
                Diagnostic::warning("Output can't be carried", detail).code(Code::NotCarried),
            );
        }
    }

    /// Whether [`Self::input`] can't have seen to this part.
    fn is_lost(&self, index: usize, part: &Part) -> bool {
        let evaluate =
            |part: &Part, dependency| self.written.evaluate(&part.expr, part, dependency).ok();
        let is_clear =
            |part: &Part| evaluate(part, &self.outputs).is_some_and(|it| it.fields().is_some());
        if part.key.is_none() {
            return !is_clear(part) || self.written.merges_deeply;
        }
        let stronger = &self.written.parts[..index];
        let is_merged = self.written.merges_deeply && stronger.iter().any(|it| it.key == part.key);
        let is_doubted = stronger.iter().any(|it| it.key.is_none() && !is_clear(it));
        is_merged || is_doubted && evaluate(part, &self.placeholders).is_none()
    }
}

fn not_carried(then: &str) -> Diagnostic {
    let detail = format!(
        "A dependency's output is known only after its apply, and planscope can't carry that unknown \
         through Terragrunt's own expressions. {then}"
    );
    Diagnostic::warning("Unknown can't be carried", detail)
        .code(Code::NotCarried)
        .hint("Pass the output on as a plain input, or apply the dependency first.")
}
