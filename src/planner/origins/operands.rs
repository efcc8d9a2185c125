//! All that went into an expression whose wanted part is computed.

use std::rc::Rc;

use super::frame::{Frame, Loop, SPLAT_ITEM, Side, Term};
use super::search::Search;
use super::{Role, Want};
use crate::base::value::Step;
use crate::lang::syntax::{BinaryOperator, Expr, ExprKind, For, TemplatePart};

impl<'a> Search<'_, 'a> {
    pub fn operands(&mut self, term: &Term<'a>, want: &Want, role: Role) {
        let tracer = self.tracer;
        let whole = |expr: &'a Expr| (term.with(expr), want.whole());
        let is_shape = want.is_own_keys();
        let operands = match &term.expr.kind {
            ExprKind::Literal(_) | ExprKind::Invalid(_) => Vec::new(),
            ExprKind::Template(parts) => {
                return self.template(parts, &term.frame, &want.whole(), role);
            }
            ExprKind::Wrapped(inner) | ExprKind::Unary(_, inner) => vec![whole(inner)],
            ExprKind::Tuple(_) if is_shape && tracer.value(term).is_some() => Vec::new(),
            ExprKind::Tuple(items) => items.iter().map(whole).collect(),
            ExprKind::Object(entries) if is_shape && tracer.value(term).is_some() => {
                entries.iter().map(|(key, _)| whole(key)).collect()
            }
            ExprKind::Object(entries) => {
                entries.iter().flat_map(|(key, value)| [whole(key), whole(value)]).collect()
            }
            ExprKind::Variable(_)
            | ExprKind::SplatItem
            | ExprKind::Attribute(..)
            | ExprKind::Index(..) => {
                return self.chain_operands(term, want, role);
            }
            ExprKind::Splat { source, each } => return self.splat(term, source, each, want, role),
            ExprKind::Call(call) => return self.call_operands(term, call, want, role),
            ExprKind::Binary(left, operator, right) => {
                let mut sides = vec![whole(left), whole(right)];
                // A false side settles `&&` alone, and a true side `||`.
                let settling = match operator {
                    BinaryOperator::And => Some(false),
                    BinaryOperator::Or => Some(true),
                    _ => None,
                };
                if settling.is_some() && tracer.truth(term) == settling {
                    sides.retain(|side| tracer.truth(&side.0) == settling);
                }
                sides
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                match (tracer.truth(&term.with(condition)), tracer.value(term)) {
                    (Some(truth), Some(_)) => {
                        self.gather(
                            &term.with(if truth { then } else { otherwise }),
                            &want.whole(),
                            role,
                        );
                        return self.gather(
                            &term.with(condition),
                            &want.whole(),
                            role.max(Role::Choice),
                        );
                    }
                    (None, _) => vec![whole(condition)],
                    (Some(_), None) => vec![whole(condition), whole(then), whole(otherwise)],
                }
            }
            ExprKind::For(it) => return self.for_expression(term, it, want, role),
        };
        self.all(term, operands, role);
    }

    /// Follows each operand. If the expression fails because one of them does, the others are beside the point.
    pub fn all(&mut self, term: &Term<'a>, mut operands: Vec<(Term<'a>, Want)>, role: Role) {
        if operands.is_empty() {
            self.constant(role);
        }
        if let Err(error) = self.tracer.evaluate(term) {
            let is_cause =
                |it: &Term<'a>| self.tracer.evaluate(it).is_err_and(|it| it.span == error.span);
            if let Some(place) = operands.iter().position(|it| is_cause(&it.0)) {
                operands = vec![operands.swap_remove(place)];
            }
        }
        for (operand, want) in operands {
            self.gather(&operand, &want, role);
        }
    }

    fn template(&mut self, parts: &'a [TemplatePart], frame: &Frame<'a>, want: &Want, role: Role) {
        for part in parts {
            match part {
                TemplatePart::Text(_) => self.constant(role),
                TemplatePart::Interpolation(expr) => self.gather(&frame.term(expr), want, role),
                TemplatePart::If { condition, then, otherwise } => {
                    let (condition, hits) = (frame.term(condition), self.hits);
                    if let Some(truth) = self.tracer.truth(&condition) {
                        self.template(if truth { then } else { otherwise }, frame, want, role);
                    }
                    let tie = if self.hits > hits { Role::Choice } else { Role::Decisive };
                    self.gather(&condition, want, role.max(tie));
                }
                TemplatePart::For { key_name, value_name, collection, body, .. } => {
                    self.each_turn(frame.term(collection), want, role, |search, of, step| {
                        search.template(
                            body,
                            &frame.turn(key_name.as_ref(), value_name, of, step),
                            want,
                            role,
                        );
                    });
                }
            }
        }
    }

    fn splat(
        &mut self,
        term: &Term<'a>,
        source: &'a Expr,
        each: &'a Expr,
        want: &Want,
        role: Role,
    ) {
        let (source, item) = (term.with(source), SPLAT_ITEM.into());
        if want.is_own_keys() {
            return self.gather(&source, &want.keys(), role);
        }
        let of = self.tracer.enter_loop(source.clone(), false);
        match of.filter(|it| it.value.items().is_none()) {
            Some(of) if of.value.is_known() && !of.value.is_null() => {
                self.gather(
                    &term.frame.bind(&item, Side::Value, &of, None).term(each),
                    &want.whole(),
                    role,
                );
            }
            _ => self.each_turn(source, want, role, |search, of, step| {
                let frame = term.frame.bind(&item, Side::Value, of, Some(step));
                search.gather(&frame.term(each), &want.whole(), role);
            }),
        }
    }

    fn for_expression(&mut self, term: &Term<'a>, it: &'a For, want: &Want, role: Role) {
        let tracer = self.tracer;
        let turn = |of: &Rc<Loop<'a>>, step: &Step| {
            term.frame.turn(it.key_name.as_ref(), &it.value_name, of, step)
        };
        let parts = || it.condition.iter().chain(&it.key).chain([&it.value]);
        // Of a loop that fails, only the turn that fails is followed, so that its variables can be shown.
        if let Err(error) = tracer.evaluate(term)
            && let Some(of) = tracer.enter_loop(term.with(&it.collection), false)
        {
            let kept = of.steps().map(|step| turn(&of, &step)).flat_map(|frame| {
                let is_left_out = it
                    .condition
                    .as_ref()
                    .is_some_and(|it| tracer.truth(&frame.term(it)) == Some(false));
                parts().take(if is_left_out { 0 } else { usize::MAX }).map(move |it| frame.term(it))
            });
            if let Some(failing) =
                { kept }.find(|it| tracer.evaluate(it).is_err_and(|it| it.span == error.span))
            {
                return self.gather(&failing, &want.whole(), role);
            }
        }
        let (is_shape, wanted) = (want.is_own_keys(), want.whole());
        let is_empty = tracer.value(term).is_none_or(|it| it.children().next().is_none());
        self.each_turn(term.with(&it.collection), want, role, |search, of, step| {
            let frame = turn(of, step);
            if let Some(condition) = &it.condition {
                let tie = if is_shape || is_empty { Role::Source } else { Role::Choice };
                search.gather(&frame.term(condition), &wanted, role.max(tie));
                if tracer.truth(&frame.term(condition)) != Some(true) {
                    return;
                }
            }
            if let Some(key) = &it.key {
                search.gather(&frame.term(key), &wanted, role);
            }
            if !is_shape {
                search.gather(&frame.term(&it.value), &wanted, role);
            }
        });
    }

    /// Visits every turn of a loop, then follows as much of its collection as they used.
    pub fn each_turn(
        &mut self,
        collection: Term<'a>,
        want: &Want,
        role: Role,
        mut visit: impl FnMut(&mut Self, &Rc<Loop<'a>>, &Step),
    ) {
        let Some(of) = self.tracer.enter_loop(collection.clone(), true) else {
            return self.gather(&collection, &want.whole(), role);
        };
        let hits = self.hits;
        for step in of.steps() {
            if !self.may_go_on() {
                return;
            }
            visit(self, &of, &step);
        }
        let is_needed = want.is_own_keys() || of.uses_keys.get() || self.hits == hits;
        match (of.uses_values.get(), is_needed) {
            (true, _) => self.gather(&collection, &want.whole(), role),
            (false, true) => self.gather(&collection, &want.keys(), role),
            (false, false) => self.gather(&collection, &want.keys(), role.max(Role::Choice)),
        }
    }
}
