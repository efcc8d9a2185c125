//! Moves from an expression to the one inside it that gives the wanted part.

use std::rc::Rc;

use super::align::{aligned, fits};
use super::frame::{Makers, SPLAT_ITEM, Side, Term, as_key};
use super::search::{Choices, Next};
use super::{Aspect, Tracer, Want};
use crate::base::value::{Step, Type};
use crate::lang::syntax::{Expr, ExprKind, For};

impl<'a> Tracer<'a> {
    /// `None` if the part is computed from several, or if it is not certain which one gives it.
    pub(super) fn narrow(&self, term: &Term<'a>, want: &Want) -> Option<(Next<'a>, Choices<'a>)> {
        let mut choices = Choices::new();
        let next = match &term.expr.kind {
            ExprKind::Wrapped(inner) => Next::Term(term.with(inner), want.clone()),
            ExprKind::Tuple(items) => {
                let Step::Index(index) = want.steps().first()? else { return None };
                Next::Term(term.with(items.get(*index)?), want.after(1))
            }
            ExprKind::Object(entries) => self.narrow_object(term, entries, want, &mut choices)?,
            ExprKind::Variable(_)
            | ExprKind::SplatItem
            | ExprKind::Attribute(..)
            | ExprKind::Index(..) => self.narrow_chain(term, want, &mut choices)?,
            ExprKind::Splat { source, each } => self.narrow_splat(term, source, each, want)?,
            ExprKind::Conditional { condition, then, otherwise } => {
                let arm = if self.truth(&term.with(condition))? { then } else { otherwise };
                choices.push((term.with(condition), want.whole()));
                self.converted(term, term.with(arm), want)?
            }
            ExprKind::For(it) => self.narrow_for(term, it, want, &mut choices)?,
            ExprKind::Call(call) => {
                let next = self.narrow_call(term, call, want, &mut choices)?;
                if let Next::Term(inner, wanted) = &next
                    && !self.gives_same(term, want, inner, wanted)
                {
                    return None;
                }
                next
            }
            _ => return None,
        };
        // A literal key or condition is plain to see, and not worth a lead.
        choices.retain(|(term, _)| !matches!(term.expr.kind, ExprKind::Literal(_)));
        Some((next, choices))
    }

    /// Checks a rule about a function against the values: the argument's part must be the result's.
    fn gives_same(&self, call: &Term<'a>, want: &Want, argument: &Term<'a>, wanted: &Want) -> bool {
        let Some(result) = self.value(call) else { return false };
        if (wanted.aspect, &wanted.decoded) != (want.aspect, &want.decoded) {
            return true;
        }
        let source = self.value(argument).and_then(|it| it.part(&wanted.path));
        result.part(&want.path).zip(source).is_some_and(|(result, source)| fits(&result, &source))
    }

    /// For a value that is another one, perhaps converted.
    pub(super) fn converted(
        &self,
        result: &Term<'a>,
        source: Term<'a>,
        want: &Want,
    ) -> Option<Next<'a>> {
        let want = match (self.value(result), self.value(&source)) {
            (Some(result), Some(source)) => {
                let (want, is_exact) = aligned(want, &result, &source);
                is_exact.then_some(want)?
            }
            // The conversion is what failed.
            (None, Some(_)) => return None,
            (_, None) => want.clone(),
        };
        Some(Next::Term(source, want))
    }

    fn narrow_object(
        &self,
        term: &Term<'a>,
        entries: &'a [(Expr, Expr)],
        want: &Want,
        choices: &mut Choices<'a>,
    ) -> Option<Next<'a>> {
        let first = as_key(want.steps().first()?.clone());
        let makers = self.makers(term, || {
            let mut makers = Makers::new();
            for (index, (key, _)) in entries.iter().enumerate() {
                makers.insert(self.key_step(&term.with(key))?, vec![Step::Index(index)]);
            }
            Some(makers)
        })?;
        let Step::Index(index) = makers.get(&first)?.first()? else { return None };
        let (key, value) = entries.get(*index)?;
        if want.is_own_key() {
            return Some(Next::Term(term.with(key), want.whole()));
        }
        choices.push((term.with(key), want.whole()));
        Some(Next::Term(term.with(value), want.after(1)))
    }

    fn narrow_splat(
        &self,
        term: &Term<'a>,
        source: &'a Expr,
        each: &'a Expr,
        want: &Want,
    ) -> Option<Next<'a>> {
        let of = self.enter_loop(term.with(source), false)?;
        let (step, is_sequence) = (want.steps().first()?, of.value.items().is_some());
        self.value(term)?.child(step)?;
        let step = if is_sequence { Some(step) } else { None };
        let frame = term.frame.bind(&SPLAT_ITEM.into(), Side::Value, &of, step);
        Some(Next::Term(frame.term(each), want.after(1)))
    }

    fn narrow_for(
        &self,
        term: &Term<'a>,
        it: &'a For,
        want: &Want,
        choices: &mut Choices<'a>,
    ) -> Option<Next<'a>> {
        let first = as_key(want.steps().first()?.clone());
        let of = self.enter_loop(term.with(&it.collection), false)?;
        let turn = |step: &Step| term.frame.turn(it.key_name.as_ref(), &it.value_name, &of, step);
        let makers = self.makers(term, || {
            self.value(term)?.child(&first)?;
            let mut makers = Makers::new();
            for step in of.steps() {
                let frame = turn(&step);
                if let Some(condition) = &it.condition
                    && !self.truth(&frame.term(condition))?
                {
                    continue;
                }
                let made = match &it.key {
                    Some(key) => self.key_step(&frame.term(key))?,
                    None => Step::Index(makers.len()),
                };
                makers.entry(made).or_default().push(step);
            }
            Some(makers)
        })?;
        let group = makers.get(&first)?;
        let (step, taken) = match want.steps().get(1) {
            _ if !it.groups || want.is_own_key() => (group.first()?, 1),
            Some(Step::Index(index)) => (group.get(*index)?, 2),
            _ => return None,
        };
        let frame = turn(step);
        choices.extend(it.condition.iter().map(|it| (frame.term(it), want.whole())));
        if want.is_own_key() {
            return Some(Next::Term(frame.term(it.key.as_ref()?), want.whole()));
        }
        let want = want.after(taken);
        (want.aspect != Aspect::Key || !want.steps().is_empty())
            .then(|| Next::Term(frame.term(&it.value), want))
    }

    fn makers(
        &self,
        term: &Term<'a>,
        work_out: impl FnOnce() -> Option<Makers>,
    ) -> Option<Rc<Makers>> {
        if term.frame.binding.is_some() {
            return work_out().map(Rc::new);
        }
        if let Some(known) = self.caches.makers.borrow().get(&term.key()) {
            return Some(known.clone());
        }
        let makers = Rc::new(work_out()?);
        self.caches.makers.borrow_mut().insert(term.key(), makers.clone());
        Some(makers)
    }

    fn key_step(&self, key: &Term<'a>) -> Option<Step> {
        Some(Step::Key(self.value_as(key, &Type::String)?.as_str()?.into()))
    }
}
