//! One step back: from an expression to the named values that it takes the wanted part from.

use std::collections::HashMap;
use std::rc::Rc;

use super::frame::{Term, TermKey};
use super::{Hop, Place, Role, Source, Subject, Tracer, Want};
use crate::base::source::Span;
use crate::base::value::Value;
use crate::planner::plan::UpstreamRoot;

/// A value with more inputs than this is cut short.
const INPUTS: usize = 100;

/// What one name is, before its inputs are looked at.
pub struct Definition<'a> {
    pub hop: Hop,
    pub value: Option<Value>,
    pub source: Source,
    pub expression: Option<Span>,
    pub is_secret: bool,
    pub has_constant: bool,
    pub leads: Vec<(Role, Lead<'a>)>,
    /// It is its one lead and nothing more.
    pub is_copy: bool,
    pub is_cut: bool,
}

/// An input that is still to be followed.
pub enum Lead<'a> {
    Named(Subject),
    /// What has no address: `each.value`, a loop's variable, or a piece of an expression.
    Term {
        name: String,
        value: Option<Value>,
        term: Term<'a>,
        want: Want,
    },
    /// One that needs no following.
    End(Box<Definition<'a>>),
    /// An output of another root.
    Upstream(UpstreamRoot, Subject),
}

#[derive(PartialEq, Eq, Hash)]
pub enum LeadKey {
    Named(Subject),
    /// With the address of the innermost binding, which is unique while the lead is kept.
    Term(String, TermKey, Option<usize>, Want),
    End(String, Option<Place>, Option<Value>),
    Upstream(String, Subject),
}

/// Where the wanted part of an expression comes from, if that is one place.
pub enum Next<'a> {
    /// A part of the expression.
    Term(Term<'a>, Want),
    Lead(Lead<'a>),
    /// Nothing that is worth a name.
    Constant,
    /// A loop has noted the use.
    Noted,
}

/// The conditions and keys that led to a [`Next`].
pub type Choices<'a> = Vec<(Term<'a>, Want)>;

/// Collects the leads of one definition.
pub struct Search<'t, 'a> {
    pub tracer: &'t Tracer<'a>,
    leads: Vec<(Role, Lead<'a>)>,
    places: HashMap<LeadKey, usize>,
    /// How often a lead was found, also one that was found before.
    pub hits: usize,
    has_constant: bool,
    is_cut: bool,
}

impl Definition<'_> {
    pub fn new(name: String, value: Option<Value>, source: Source, place: Option<Place>) -> Self {
        Self {
            hop: Hop { name, place, subject: None },
            value,
            source,
            expression: None,
            is_secret: false,
            has_constant: false,
            leads: Vec::new(),
            is_copy: false,
            is_cut: false,
        }
    }
}

impl Lead<'_> {
    pub fn end(name: String, value: Option<Value>, source: Source, place: Option<Place>) -> Self {
        Self::End(Box::new(Definition::new(name, value, source, place)))
    }

    pub fn key(&self) -> LeadKey {
        match self {
            Self::Named(subject) => LeadKey::Named(subject.clone()),
            Self::Term { name, term, want, .. } => {
                let binding = term.frame.binding.as_ref().map(|it| Rc::as_ptr(it).addr());
                LeadKey::Term(name.clone(), term.key(), binding, want.clone())
            }
            Self::Upstream(root, subject) => LeadKey::Upstream(root.name.clone(), subject.clone()),
            Self::End(it) => {
                LeadKey::End(it.hop.name.clone(), it.hop.place.clone(), it.value.clone())
            }
        }
    }
}

impl<'a> Tracer<'a> {
    /// Defines a value by its expression. It shows the smallest piece that holds all that gave or chose the part.
    pub(super) fn define_term(
        &self,
        name: String,
        value: Option<Value>,
        term: &Term<'a>,
        want: &Want,
    ) -> Definition<'a> {
        let mut search = Search::new(self);
        let (mut term, mut want, mut shown) = (term.clone(), want.clone(), term.clone());
        // A mark that the expression doesn't give is one that the name adds, and then it holds for the inputs too.
        let evaluated = self.value(&term).and_then(|it| it.part(&want.path));
        if let Some((named, evaluated)) = value.as_ref().zip(evaluated)
            && evaluated.deep_marks().is_empty()
        {
            want.marks |= named.deep_marks();
        }
        let (mut choices, mut is_copy) = (Choices::new(), false);
        let mut lost = Vec::new();
        let next = loop {
            if self.furthest.get() == Role::Overridden {
                lost.extend(self.lost_in_merge(&term, &want).into_iter().flatten());
            }
            let (next, found) = self.narrow(&term, &want).unzip();
            choices.extend(found.into_iter().flatten());
            let Some(Next::Term(inner, wanted)) = next else { break next };
            (term, want) = (inner, wanted);
            if choices.is_empty() && lost.is_empty() {
                shown = term.clone();
            }
        };
        let is_elsewhere = term.expr.span.line() != shown.expr.span.line();
        let is_secret = !want.marks.is_empty();
        match next {
            Some(Next::Lead(lead)) => {
                is_copy = choices.is_empty() && lost.is_empty();
                search.add(Role::Source, lead);
            }
            _ if is_elsewhere => {
                let piece = Lead::Term { name: String::new(), value: value.clone(), term, want };
                search.add(Role::Source, piece);
                search.hits = 0;
            }
            Some(_) => search.constant(Role::Source),
            None => search.operands(&term, &want, Role::Source),
        }
        search.choices(choices, search.hits > 0, Role::Source);
        let source = match self.evaluate(&shown) {
            Err(error) => Source::Failed(error.summary.clone()),
            Ok(_) if search.is_constant() => Source::Constant,
            Ok(_) => Source::Expression,
        };
        for lead in lost {
            search.add(Role::Overridden, lead);
        }
        let (span, is_copy) = (&shown.expr.span, is_copy && source == Source::Expression);
        let definition = Definition::new(name, value, source, Some(span.into()));
        search.finish(Definition {
            expression: Some(span.clone()),
            is_secret,
            is_copy,
            ..definition
        })
    }
}

impl<'t, 'a> Search<'t, 'a> {
    pub fn new(tracer: &'t Tracer<'a>) -> Self {
        let (leads, places) = Default::default();
        Self { tracer, leads, places, hits: 0, has_constant: false, is_cut: false }
    }

    /// Adds the leads of an expression.
    pub fn gather(&mut self, term: &Term<'a>, want: &Want, role: Role) {
        if !self.may_go_on() {
            return;
        }
        if want.only_unknown && self.tracer.value(term).is_some_and(|it| want.is_known_in(&it)) {
            return;
        }
        let Some((next, choices)) = self.tracer.narrow(term, want) else {
            return self.operands(term, want, role);
        };
        let hits = self.hits;
        match next {
            Next::Term(inner, want) => self.gather(&inner, &want, role),
            // Among all the turns of a loop, its variables have no one value to show.
            Next::Lead(Lead::Term { term: inner, want, .. })
                if term.frame.bindings().any(|it| it.of.is_spread) =>
            {
                self.gather(&inner, &want, role);
            }
            Next::Lead(lead) => self.add(role, lead),
            Next::Constant => self.constant(role),
            Next::Noted => self.hits += 1,
        }
        self.choices(choices, self.hits > hits, role);
    }

    fn choices(&mut self, choices: Choices<'a>, has_source: bool, role: Role) {
        let role = role.max(if has_source { Role::Choice } else { Role::Decisive });
        for (term, want) in choices {
            self.gather(&term, &want, role);
        }
    }

    pub fn add(&mut self, role: Role, lead: Lead<'a>) {
        self.hits += 1;
        let key = lead.key();
        if let Some(&place) = self.places.get(&key) {
            self.leads[place].0 = self.leads[place].0.min(role);
        } else if self.leads.len() < INPUTS {
            self.places.insert(key, self.leads.len());
            self.leads.push((role, lead));
        } else {
            self.is_cut = true;
        }
    }

    pub fn constant(&mut self, role: Role) {
        self.has_constant |= role == Role::Source;
    }

    pub fn is_constant(&self) -> bool {
        self.leads.is_empty() && !self.is_cut
    }

    /// Counts a step. Once this is false, the definition is cut short.
    pub fn may_go_on(&mut self) -> bool {
        self.is_cut = self.is_cut || !self.tracer.take_step();
        !self.is_cut
    }

    /// Adds what was found to a definition, the closest ties first.
    pub fn finish(mut self, mut definition: Definition<'a>) -> Definition<'a> {
        self.drop_covered();
        definition.leads.extend(self.leads);
        definition.leads.sort_by_key(|it| it.0);
        definition.has_constant |= self.has_constant;
        definition.is_cut |= self.is_cut;
        definition
    }

    /// Drops a lead to a part of what another lead, with as close a tie, takes whole.
    fn drop_covered(&mut self) {
        let named = |(role, lead): &(Role, Lead<'a>)| match lead {
            Lead::Named(subject) => Some((*role, subject.clone())),
            _ => None,
        };
        let mut wholes: Vec<_> = self.leads.iter().filter_map(named).collect();
        wholes.retain(|it| it.1.want.aspect == super::Aspect::Value);
        self.leads.retain(|(role, lead)| {
            let Lead::Named(part) = lead else { return true };
            !wholes.iter().any(|(other, whole)| {
                let is_same = (&whole.module, &whole.item) == (&part.module, &part.item);
                let is_more = whole.want.steps().len() < part.want.steps().len()
                    || whole.want.aspect != part.want.aspect;
                other <= role && is_same && is_more && whole.want.path.contains(&part.want.path)
            })
        });
    }
}
