//! Variables, locals, outputs, `count` and `for_each`: what gives each its value.

use super::align::{align, aligned};
use super::frame::{Frame, Term, as_key};
use super::search::{Definition, Lead, Search};
use super::{Aspect, Item, Place, Role, Source, Subject, Tracer, Want};
use crate::base::address::{ModuleAddress, Name};
use crate::base::value::{Marks, Path, Step, Value};
use crate::lang::config::{InputValue, ModuleCall, Repetition};
use crate::lang::eval::{Lines, TypeConstraint, Written};
use crate::planner::graph::{NodeKey, NodeKind};

/// A value before it is converted to a variable's or an output's type.
pub(super) enum Given<'a> {
    Term(Term<'a>),
    Input(&'a InputValue),
    Written(&'a Written, Source),
}

/// A name with a type, which may fill in defaults.
struct Typed<'a> {
    /// As it is shown, without the path.
    name: String,
    /// `None` if the plan has none.
    value: Option<&'a Value>,
    constraint: Option<&'a TypeConstraint>,
}

impl<'a> Tracer<'a> {
    /// `None` if the configuration has no such name, or its value no such part.
    pub(super) fn define(&self, subject: &Subject) -> Option<Definition<'a>> {
        let Subject { module, item, want } = subject;
        let declared = &self.config(module)?.module;
        let value = self.scopes.value(module, item.node_kind());
        let mut definition = match item {
            Item::Variable(name) => self.variable(module, name, value, want)?,
            Item::Local(name) => {
                let term = Frame::of(module).term(&declared.locals.get(name)?.expr);
                self.typed(
                    &Typed { name: item.to_string(), value, constraint: None },
                    Given::Term(term),
                    want,
                )?
            }
            Item::Output(name) => {
                let output = declared.outputs.get(name)?;
                let name = match module.steps().last() {
                    Some(call) => format!("module.{}{}.{name}", call.name, call.key),
                    None => item.to_string(),
                };
                let typed = Typed { name, value, constraint: output.constraint.as_ref() };
                let want = want.marked(marks(output.sensitive, output.ephemeral));
                self.typed(&typed, Given::Term(Frame::of(module).term(&output.value)), &want)?
            }
            Item::Expansion(it, _) => {
                self.repeated(subject, &declared.resources.get(it)?.repetition)?
            }
            Item::CallExpansion(it, _) => {
                self.repeated(subject, &declared.calls.get(it)?.repetition)?
            }
            Item::Call(name, key) => {
                self.call(subject, &module.child(name, key.clone()), declared.calls.get(name)?)
            }
            Item::Object(..) => self.attribute(subject)?,
            Item::Arguments(..) => self.argument(subject)?,
            Item::Provider(address) => self.provider_setting(subject, address)?,
        };
        // What the plan didn't evaluate reads as unknown, but no apply would make it known.
        if definition.value.is_none() && definition.source == Source::Expression {
            definition.source = Source::Skipped;
        }
        if let Item::Variable(name) = item
            && module.is_root()
        {
            definition.leads.splice(..0, self.carried_outputs(name, want));
        }
        definition.hop.subject = Some(subject.clone());
        Some(definition)
    }

    fn call(&self, subject: &Subject, called: &ModuleAddress, call: &ModuleCall) -> Definition<'a> {
        let mut search = Search::new(self);
        if let Some(expansion) = self.expansion(&subject.module, &subject.item.node_kind()) {
            search.add(Role::Decisive, Lead::Named(expansion));
        }
        for name in call.arguments.keys() {
            let variable =
                Subject::new(called.clone(), Item::Variable(name.clone()), Path::default());
            search.add(Role::Choice, Lead::Named(variable));
        }
        search.finish(Definition::new(
            subject.item.to_string(),
            None,
            Source::Object,
            Some((&call.header).into()),
        ))
    }

    fn repeated(&self, subject: &Subject, repetition: &'a Repetition) -> Option<Definition<'a>> {
        let (term, want) = (Frame::of(&subject.module).term(repetition.expr()?), &subject.want);
        let whole = self.value(&term);
        let value = match &whole {
            Some(whole) => Some(want.part_of(whole)?),
            None => None,
        };
        let is_unknown = whole.as_ref().is_some_and(|it| !want.is_known_in(it));
        let want = Want { only_unknown: want.only_unknown || is_unknown, ..want.clone() };
        Some(self.define_term(want.name(&subject.item, whole.as_ref()), value, &term, &want))
    }

    fn variable(
        &self,
        module: &ModuleAddress,
        name: &Name,
        value: Option<&'a Value>,
        want: &Want,
    ) -> Option<Definition<'a>> {
        let variable = self.config(module)?.module.variables.get(name)?;
        let given = self.given_to(module, name);
        let default =
            variable.written_default.as_ref().map(|it| Given::Written(it, Source::Default));
        let is_null =
            given.as_ref().and_then(|it| self.given_value(it)).is_some_and(|it| it.is_null());
        let typed =
            Typed { name: format!("var.{name}"), value, constraint: variable.constraint.as_ref() };
        let mut want = want.marked(marks(variable.sensitive, variable.ephemeral));
        // A value that was refused never got the marks of what it feeds.
        if value.is_none()
            && let Some(refused) = given.as_ref().or(default.as_ref())
            && let Some(refused) = self.given_value(refused)
        {
            let node = NodeKey { module: module.path(), kind: NodeKind::Variable(name.clone()) };
            want = want.marked(self.plan.secrets.feeds.mark(&node, refused).deep_marks());
        }
        match (given, default) {
            (Some(null), Some(default)) if is_null && !variable.nullable => {
                let mut definition = self.typed(&typed, default, &want)?;
                let null =
                    self.given(typed.name.clone(), self.given_value(&null), &null, &want.whole());
                definition.leads.push((Role::Overridden, Lead::End(Box::new(null))));
                Some(definition)
            }
            (given, default) => self.typed(&typed, given.or(default)?, &want),
        }
    }

    /// What the caller, or for the root module the user, gives a variable.
    pub(super) fn given_to(&self, module: &ModuleAddress, name: &Name) -> Option<Given<'a>> {
        match module.split_last() {
            None => self.inputs.variables.get(name).map(Given::Input),
            Some((caller, step)) => {
                let call = self.config(&caller)?.module.calls.get(&step.name)?;
                let frame = Frame::of_instance(&caller, &call.repetition, &step.key);
                call.arguments.get(name).map(|it| Given::Term(frame.term(&it.expr)))
            }
        }
    }

    /// Finds the wanted part in what was given, or in the type's defaults.
    fn typed(
        &self,
        typed: &Typed<'a>,
        mut given: Given<'a>,
        want: &Want,
    ) -> Option<Definition<'a>> {
        let name = want.name(&typed.name, typed.value);
        let Some(whole) = typed.value else {
            // A variable that its type or a validation refused still has the value that it was given.
            let refused =
                if typed.name.starts_with("var.") { self.given_value(&given) } else { None };
            let value = refused.filter(Value::is_known).and_then(|it| want.part_of(&it));
            return Some(self.given(name, value, &given, want));
        };
        let (value, steps) = (want.part_of(whole)?, want.steps());
        // How many of the steps lead to what `given` is.
        let mut depth = 0;
        while let Some(raw) = self.given_value(&given) {
            let result = whole.part(&Path(steps[..depth].to_vec()))?;
            let found = Path(align(&result, &raw, &steps[depth..]));
            let is_null = !found.0.is_empty() && raw.at(&found).is_some_and(Value::is_null);
            let missing = (depth + found.0.len()).saturating_sub(usize::from(is_null));
            let default = steps
                .get(missing)
                .and_then(Step::name)
                .and_then(|name| typed.constraint?.defaults_at(&steps[..missing])?.get(name));
            if let Some(default) = default {
                (given, depth) = (Given::Written(default, Source::TypeDefault), missing + 1);
                continue;
            }
            let (wanted, is_exact) = aligned(&want.after(depth), &result, &raw);
            if !is_exact && value.is_null() {
                let place = self
                    .given(String::new(), None, &given, &wanted.keys().at(wanted.path.0.clone()))
                    .hop
                    .place;
                return Some(Definition::new(name, Some(value), Source::Unset, place));
            }
            let mut definition = self.given(name, Some(value), &given, &wanted);
            definition.is_copy &= is_exact;
            let mut search = Search::new(self);
            if let Some(raw) = raw.at(&wanted.path)
                && is_exact
                && want.aspect == Aspect::Value
                && !want.only_unknown
            {
                search.type_defaults(typed, raw, want);
            }
            definition.is_copy &= search.is_constant();
            return Some(search.finish(definition));
        }
        Some(self.given(name, Some(value), &given, want))
    }

    pub(super) fn given_value(&self, given: &Given<'a>) -> Option<Value> {
        match given {
            Given::Term(term) => self.value(term),
            Given::Input(input) => Some(input.value.clone()),
            Given::Written(written, _) => Some(written.value.clone()),
        }
    }

    pub(super) fn given(
        &self,
        name: String,
        value: Option<Value>,
        given: &Given<'a>,
        want: &Want,
    ) -> Definition<'a> {
        match given {
            Given::Term(term) => self.define_term(name, value, term, want),
            Given::Written(written, source) => {
                Definition::new(name, value, source.clone(), Some(place(&written.lines, want)))
            }
            Given::Input(input) => {
                // What lost is as secret as what won.
                let lost = want.marked(value.as_ref().map_or(Marks::NONE, Value::deep_marks));
                let leads = input.overridden.iter().filter_map(|it| {
                    let value = match &it.value {
                        Some(whole) => Some(lost.part_of(whole)?),
                        None => None,
                    };
                    let (source, at) = (
                        Source::Given(it.origin.clone()),
                        it.lines.as_ref().map(|it| place(it, want)),
                    );
                    Some((Role::Overridden, Lead::end(name.clone(), value, source, at)))
                });
                let (leads, at) =
                    (leads.collect(), input.lines.as_deref().map(|it| place(it, want)));
                Definition {
                    leads,
                    ..Definition::new(name, value, Source::Given(input.origin.clone()), at)
                }
            }
        }
    }
}

impl<'a> Search<'_, 'a> {
    /// Adds the defaults that the type fills in anywhere inside `raw`, which is the wanted part as it was given.
    fn type_defaults(&mut self, typed: &Typed<'a>, raw: &Value, want: &Want) {
        let Some(defaults) = typed.constraint.and_then(|it| it.defaults_at(want.steps())) else {
            return;
        };
        if !self.may_go_on() {
            return;
        }
        for (name, default) in defaults {
            if raw.fields().is_some() && raw.get(name).is_none_or(Value::is_null) {
                let marks = typed
                    .value
                    .and_then(|it| it.part(&want.path))
                    .map_or(Marks::NONE, |it| it.deep_marks());
                let value = default.value.clone().marked(want.marks | marks);
                let at = place(&default.lines, &want.whole());
                self.add(
                    Role::Source,
                    Lead::end(name.to_string(), Some(value), Source::TypeDefault, Some(at)),
                );
            }
        }
        for (step, child) in raw.steps() {
            self.type_defaults(typed, child, &want.at(want.path.join(as_key(step)).0));
        }
    }
}

fn place(lines: &Lines, want: &Want) -> Place {
    Place { filename: lines.filename.clone(), line: lines.outline.line_of(want.steps()) }
}

fn marks(is_sensitive: bool, is_ephemeral: bool) -> Marks {
    let mark = |is_set, mark| if is_set { mark } else { Marks::NONE };
    mark(is_sensitive, Marks::SENSITIVE) | mark(is_ephemeral, Marks::EPHEMERAL)
}
