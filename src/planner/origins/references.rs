//! From a name, and the attributes and keys after it, to the value that it stands for.

use super::align::is_set;
use super::frame::{Binding, Frame, SPLAT_ITEM, Side, Term};
use super::search::{Choices, Lead, Next, Search};
use super::subject::{EXPANSIONS, split_key};
use super::{Aspect, Item, Role, Source, Subject, Tracer, Want};
use crate::base::address::{InstanceKey, ModuleAddress, Name, Resource};
use crate::base::value::{Kind, Step, Type, Value, convert};
use crate::lang::config::Repetition;
use crate::lang::eval::{Referent, Traversal};
use crate::lang::syntax::ExprKind;
use crate::planner::graph::NodeKind;

/// What a traversal starts at.
enum Start<'a> {
    Bound(std::rc::Rc<Binding<'a>>),
    Referent(Referent),
    Expression,
}

/// A resource or module call, as its module sees it.
#[derive(Clone, Copy)]
enum Block<'r> {
    Resource(&'r Resource),
    Call(&'r Name),
}

impl<'a> Tracer<'a> {
    pub(super) fn narrow_chain(
        &self,
        term: &Term<'a>,
        want: &Want,
        choices: &mut Choices<'a>,
    ) -> Option<Next<'a>> {
        let (start, base, want) = self.traverse(term, want, choices)?;
        match start {
            Start::Expression => Some(Next::Term(base, want)),
            Start::Bound(binding) => self.bound(&binding, &want),
            Start::Referent(referent) => self.referent(&referent, &base, want),
        }
    }

    /// Gives the start of a traversal, the expression for that alone, and the steps after it as a part of its value.
    fn traverse(
        &self,
        term: &Term<'a>,
        want: &Want,
        choices: &mut Choices<'a>,
    ) -> Option<(Start<'a>, Term<'a>, Want)> {
        let chain = Traversal::of(term.expr);
        let is_item = matches!(chain.root.kind, ExprKind::SplatItem);
        let name = if is_item { Some(SPLAT_ITEM) } else { chain.name().map(|it| &**it) };
        let binding = term.frame.bindings().find(|it| Some(&*it.name) == name);
        let (start, taken) = match (binding, chain.name()) {
            (Some(binding), _) => (Start::Bound(binding.clone()), 0),
            (None, Some(name)) => {
                let (reference, taken) = chain.reference(name, self.inputs.host.flavor).ok()?;
                (Start::Referent(reference.referent), taken)
            }
            (None, None) if is_item => return None,
            (None, None) => (Start::Expression, 0),
        };
        let base = term.with(chain.steps[..taken].last().copied().unwrap_or(chain.root));
        let (mut value, mut path) = (self.value(&base)?, Vec::new());
        for step in &chain.steps[taken..] {
            let step = match &step.kind {
                ExprKind::Attribute(_, name) => Step::Attribute(name.clone()),
                ExprKind::Index(_, key) => {
                    choices.push((term.with(key), want.whole()));
                    step_into(&value, &self.value(&term.with(key))?)?
                }
                _ => return None,
            };
            if value.is_known() {
                value = value.child(&step)?.clone();
            }
            path.push(step);
        }
        Some((start, base, want.under(&path)))
    }

    fn bound(&self, binding: &Binding<'a>, want: &Want) -> Option<Next<'a>> {
        let of = &binding.of;
        let (is_key, inside) = match binding.side {
            Side::Both if !want.steps().is_empty() => {
                (&**want.steps()[0].name()? == "key", want.after(1))
            }
            side => (side == Side::Key, want.clone()),
        };
        let is_key = is_key && !is_set(&of.value);
        let is_whole = inside.steps().is_empty() && inside.aspect == Aspect::Value;
        if of.is_spread && (is_key || is_whole && !want.only_unknown) {
            let uses = if is_key { &of.uses_keys } else { &of.uses_values };
            uses.set(true);
            return Some(Next::Noted);
        }
        let wanted = match &binding.step {
            Some(step @ Step::Key(_)) if is_key => {
                Want { aspect: Aspect::Key, ..want.whole().at([step.clone()]) }
            }
            _ if is_key => want.keys(),
            step => inside.under(step.as_slice()),
        };
        let term = of.collection.clone();
        if &*binding.name == SPLAT_ITEM {
            let lead = Lead::Term {
                name: String::new(),
                value: want.part_of(&binding.value),
                term,
                want: wanted,
            };
            return Some(Next::Lead(lead));
        }
        let (name, value) =
            (want.name(&binding.name, Some(&binding.value)), want.part_of(&binding.value));
        Some(Next::Lead(Lead::Term { name, value, term, want: wanted }))
    }

    fn referent(&self, referent: &Referent, base: &Term<'a>, want: Want) -> Option<Next<'a>> {
        let frame = &base.frame;
        let named = |item, want| Lead::Named(Subject { module: frame.module.clone(), item, want });
        let value = self.value(base);
        let end = |source, place| Lead::end(referent.to_string(), value.clone(), source, place);
        Some(Next::Lead(match referent {
            Referent::Variable(name) => named(Item::Variable(name.clone()), want),
            Referent::Local(name) => named(Item::Local(name.clone()), want),
            Referent::Resource(it) => self.block(frame, Block::Resource(it), &value?, &want)?,
            Referent::ModuleCall(it) => self.block(frame, Block::Call(it), &value?, &want)?,
            Referent::SelfObject => {
                let address = frame.instance.as_ref()?;
                named(Item::Object(address.resource.clone(), address.key.clone()), want)
            }
            Referent::CountIndex => end(Source::Index, frame.expansion.map(|it| (&it.span).into())),
            Referent::EachKey | Referent::EachValue => {
                let (_, step) = self.each(frame)?;
                let mut wanted = want.under(std::slice::from_ref(&step));
                if *referent == Referent::EachKey && step.name().is_some() {
                    wanted.aspect = Aspect::Key;
                }
                let name = want.name(referent, value.as_ref());
                Lead::Term {
                    name,
                    value: want.part_of(&value?),
                    term: frame.expansion()?,
                    want: wanted,
                }
            }
            Referent::Workspace => end(Source::Workspace, None),
            Referent::Path(_) | Referent::Applying => return Some(Next::Constant),
        }))
    }

    /// One instance's attribute or output, or what gives the block its keys.
    fn block(
        &self,
        frame: &Frame<'a>,
        block: Block<'_>,
        value: &Value,
        want: &Want,
    ) -> Option<Lead<'a>> {
        let repetition = self.repetition(&frame.module, block)?;
        let (key, inside) = match repetition {
            Repetition::Single => (InstanceKey::None, want.clone()),
            Repetition::Enabled(_) if !value.is_null() => (InstanceKey::None, want.clone()),
            _ if !value.is_known() || want.is_own_keys() || value.children().next().is_none() => {
                return Some(Lead::Named(self.expansion_for(&frame.module, block, want)?));
            }
            _ => {
                (split_key(&[super::frame::as_key(want.steps().first()?.clone())]).0, want.after(1))
            }
        };
        Some(Lead::Named(match block {
            Block::Resource(it) => Subject {
                module: frame.module.clone(),
                item: Item::Object(it.clone(), key),
                want: inside,
            },
            Block::Call(_) if inside.is_own_keys() => return None,
            Block::Call(name) => {
                let item = Item::Output(inside.steps().first()?.name()?.clone());
                Subject { module: frame.module.child(name, key), item, want: inside.after(1) }
            }
        }))
    }

    fn repetition(&self, module: &ModuleAddress, block: Block<'_>) -> Option<&'a Repetition> {
        let module = &self.config(module)?.module;
        Some(match block {
            Block::Resource(resource) => &module.resources.get(resource)?.repetition,
            Block::Call(name) => &module.calls.get(name)?.repetition,
        })
    }

    fn expansion_for(
        &self,
        module: &ModuleAddress,
        block: Block<'_>,
        want: &Want,
    ) -> Option<Subject> {
        let kind = match block {
            Block::Resource(resource) => NodeKind::Resource(resource.clone()),
            Block::Call(name) => NodeKind::ModuleCall(name.clone()),
        };
        let mut subject = self.expansion(module, &kind)?;
        subject.want = Want { aspect: subject.want.aspect, ..want.whole() };
        if want.is_own_key() {
            let (_, step) = self.each(&Frame::of_instance(
                module,
                self.repetition(module, block)?,
                &InstanceKey::Key(want.steps()[0].name()?.clone()),
            ))?;
            let aspect = if step.name().is_some() { Aspect::Key } else { Aspect::Value };
            subject.want = Want { aspect, ..want.at([step]) };
        }
        Some(subject)
    }

    /// What gives a resource or module call its instances. `None` if it has just one.
    pub fn expansion(&self, module: &ModuleAddress, block: &NodeKind) -> Option<Subject> {
        let [count, for_each, enabled] = EXPANSIONS;
        let word = |block| match self.repetition(module, block)? {
            Repetition::Single => None,
            Repetition::Count(_) => Some(count),
            Repetition::ForEach(_) => Some(for_each),
            Repetition::Enabled(_) => Some(enabled),
        };
        let item = match block {
            NodeKind::Resource(it) => Item::Expansion(it.clone(), word(Block::Resource(it))?),
            NodeKind::ModuleCall(it) => Item::CallExpansion(it.clone(), word(Block::Call(it))?),
            _ => return None,
        };
        let has_keys =
            matches!(item, Item::Expansion(_, it) | Item::CallExpansion(_, it) if it == for_each);
        let mut subject = Subject::new(module.clone(), item, Default::default());
        subject.want.aspect = if has_keys { Aspect::Keys } else { Aspect::Value };
        Some(subject)
    }
}

impl<'a> Search<'_, 'a> {
    /// For a traversal that leads to no one value.
    pub fn chain_operands(&mut self, term: &Term<'a>, want: &Want, role: Role) {
        let tracer = self.tracer;
        if let Some((start, base, wanted)) = tracer.traverse(term, want, &mut Choices::new()) {
            // It names several instances or outputs at once, so each is followed.
            if matches!(start, Start::Referent(Referent::Resource(_) | Referent::ModuleCall(_)))
                && wanted.aspect == Aspect::Value
                && let Some(part) = tracer.value(&base).and_then(|it| it.part(&wanted.path))
            {
                let is_instances = wanted.steps().is_empty();
                for (step, _) in part.steps() {
                    let step = if is_instances { super::frame::as_key(step) } else { step };
                    self.gather(&base, &wanted.at(wanted.path.join(step).0), role);
                }
            }
            return;
        }
        let (source, key) = match &term.expr.kind {
            ExprKind::Attribute(source, _) => (term.with(source), None),
            ExprKind::Index(source, key) => (term.with(source), Some(term.with(key))),
            _ => return,
        };
        let is_missing = tracer.value(term).is_none() && tracer.value(&source).is_some();
        let is_key_unknown =
            key.as_ref().and_then(|it| tracer.value(it)).is_some_and(|it| !it.is_known());
        let wanted = if is_missing || is_key_unknown && want.only_unknown {
            want.keys()
        } else {
            want.whole()
        };
        let operands = key.map(|it| (it, want.whole())).into_iter().chain([(source, wanted)]);
        self.all(term, operands.collect(), role);
    }
}

/// The step that a key takes into a collection. A secret key has none, since the path would show it.
pub fn step_into(collection: &Value, key: &Value) -> Option<Step> {
    if !key.marks().is_empty() || is_set(collection) {
        return None;
    }
    let is_number = matches!(key.kind(), Kind::Number(_));
    if collection.items().is_some() || is_number && !collection.is_known() {
        return convert(key, &Type::Number).ok()?.as_number()?.to_usize().map(Step::Index);
    }
    Some(Step::Key(convert(key, &Type::String).ok()?.as_str()?.into()))
}
