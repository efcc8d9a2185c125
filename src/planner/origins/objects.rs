//! A resource's attributes: which of them its block gives, and which its provider or the state.

use std::rc::Rc;

use super::align::{aligned, fits};
use super::body::Inside;
use super::frame::Frame;
use super::search::{Definition, Lead, Search};
use super::subject::steps;
use super::{Item, Place, Role, Source, Subject, Tracer, Want};
use crate::base::address::{InstanceAddress, InstanceKey, ProviderAddress, ResourceMode};
use crate::base::equivalence::{Difference, difference, is_blank, same};
use crate::base::value::{Marks, Path, Step, Value};
use crate::lang::config::{IgnoreChanges, ResourceBlock};
use crate::planner::graph::{Binding, NodeKind};
use crate::planner::plan::{Instance, InstanceKind};

/// Attributes that a provider fills from others: the attribute, the argument that goes into it, and the provider's own
/// setting that does where the argument has no such key.
const FILLED: [(&str, &str, Option<&str>); 4] = [
    ("tags_all", "tags", Some("default_tags[0].tags")),
    ("terraform_labels", "labels", Some("default_labels")),
    ("effective_labels", "labels", Some("default_labels")),
    ("output", "input", None),
];

/// The argument that a provider fills this attribute from: `tags` for `tags_all`.
pub fn filled_from(attribute: &str) -> Option<&'static str> {
    FILLED.into_iter().find(|it| it.0 == attribute).map(|it| it.1)
}

/// For a path in an attribute such as `tags_all`: the same path in the argument that goes into it, and in the provider's
/// setting that does.
pub fn filling_paths(path: &Path) -> Option<(Path, Path)> {
    let (first, rest) = path.0.split_first()?;
    let (_, argument, setting) =
        FILLED.into_iter().find(|it| first.name().is_some_and(|name| it.0 == &**name))?;
    let below = |top: Path| Path([&top.0, rest].concat());
    Some((below(Path::attribute(argument)), below(steps(setting?)?)))
}

impl<'a> Tracer<'a> {
    /// What expressions see of an instance, or what is left of one that they don't see.
    pub(super) fn object(&self, address: &InstanceAddress) -> Option<Value> {
        let instance = self.plan.instance(&address.current());
        let seen = || {
            let all =
                self.scopes.value(&address.module, NodeKind::Resource(address.resource.clone()))?;
            match &address.key {
                InstanceKey::None => Some(all),
                InstanceKey::Index(index) => all.child(&Step::Index(*index)),
                InstanceKey::Key(key) => all.get(key),
            }
        };
        let planned = instance.and_then(|it| it.planned.as_ref());
        planned
            .or_else(|| seen().filter(|it| it.is_known()))
            .or_else(|| instance?.prior.as_ref())
            .cloned()
    }

    pub(super) fn attribute(&self, subject: &Subject) -> Option<Definition<'a>> {
        let (address, want) = (subject.instance()?, &subject.want);
        let instance = self.plan.instance(&address.current());
        let block = self.block_of(&address);
        let Some(object) = self.object(&address) else {
            let mut definition = self.argument(subject)?;
            definition.hop.name = want.name(&subject.item, None);
            return Some(definition);
        };
        let (name, value) = (want.name(&subject.item, Some(&object)), want.part_of(&object)?);
        let want = &want.marked(self.schema_marks(subject));
        let arguments = |want| Subject {
            module: subject.module.clone(),
            item: Item::Arguments(address.resource.clone(), address.key.clone()),
            want,
        };
        let source = if want.steps().is_empty() && (value.is_wholly_known() || !want.only_unknown) {
            Source::Object
        } else {
            source(&address, instance, &value, want)
        };
        let mut definition =
            Definition::new(name, Some(value.clone()), source, block.map(|it| (&it.header).into()));
        let leads = instance.map_or(Vec::new(), |it| self.remote_outputs(it, want));
        if !leads.is_empty() {
            return Some(Definition { source: Source::Expression, leads, ..definition });
        }
        let Some((block, config)) = block.zip(self.configured(&address)) else {
            return Some(definition);
        };
        if want.steps().is_empty() {
            return Some(self.whole_object(definition, &arguments(want.clone()), &config));
        }

        let (wanted, is_exact) = aligned(want, &object, &config);
        let configured = if is_exact { config.part(&wanted.path) } else { None };
        let (planned, name) = (object.part(&want.path)?, definition.hop.name.clone());
        let is_set = configured.as_ref().is_some_and(|it| !it.is_null());
        if configured.as_ref().is_some_and(|it| fits(&planned, it))
            && (planned.is_wholly_known()
                || !want.only_unknown
                || configured.as_ref().is_some_and(|it| !it.is_wholly_known()))
            && let Some(mut argument) = self.argument(&arguments(wanted.clone()))
        {
            // A write-only argument is null in the plan, whatever it is given.
            let value = if value.is_null() { argument.value.take() } else { Some(value) };
            argument.hop.name = name;
            return Some(Definition { value, ..argument });
        }
        if !is_set && let Some(filled) = self.filled(subject, instance, &config, &planned) {
            let is_copy = filled.len() == 1 && want.steps().len() > 1;
            let leads = filled.into_iter().map(|it| (Role::Source, Lead::Named(it))).collect();
            return Some(Definition { source: Source::Expression, leads, is_copy, ..definition });
        }
        let role = match ignoring(block, &want.path) {
            Some(place)
                if is_set
                    && planned.is_known()
                    && instance.is_some_and(|it| it.prior.is_some()) =>
            {
                (definition.source, definition.hop.place) = (Source::Ignored, Some(place));
                Role::Overridden
            }
            // The plan keeps what the object has, as refresh-only does, unless that is only another spelling.
            _ if is_set
                && matches!(definition.source, Source::State | Source::Refresh)
                && difference(configured.as_ref(), Some(&planned)) == Difference::Real =>
            {
                Role::Overridden
            }
            _ if is_set => Role::Source,
            _ => Role::Choice,
        };
        // An argument that is written, and null, says why the provider was left to decide.
        let is_written = block
            .settings
            .iter()
            .any(|it| !it.in_lifecycle && Some(&it.name) == want.steps()[0].name());
        if is_written && (is_set || is_exact) && !want.only_unknown {
            definition.leads.push((role, Lead::Named(arguments(wanted))));
        }
        Some(definition)
    }

    /// The inputs of a whole instance are its key and its arguments. Those that the plan changes come first.
    fn whole_object(
        &self,
        definition: Definition<'a>,
        arguments: &Subject,
        config: &Value,
    ) -> Definition<'a> {
        let mut search = Search::new(self);
        let instance = arguments.instance().and_then(|it| self.plan.instance(&it.current()));
        let is_changed = |step: &Step| {
            let versions = instance.and_then(|it| it.prior.as_ref().zip(it.planned.as_ref()));
            let parts =
                versions.and_then(|(prior, planned)| prior.child(step).zip(planned.child(step)));
            parts.is_some_and(|(prior, planned)| !same(prior, planned))
        };
        if arguments.want.only_unknown {
            return definition;
        }
        if let Some(expansion) = self.expansion(&arguments.module, &arguments.item.node_kind()) {
            search.add(Role::Decisive, Lead::Named(expansion));
        }
        for (step, _) in config.steps().filter(|(_, it)| !is_blank(it)) {
            let role = if is_changed(&step) { Role::Source } else { Role::Choice };
            search.add(
                role,
                Lead::Named(Subject {
                    want: arguments.want.whole().at([step]),
                    ..arguments.clone()
                }),
            );
        }
        search.finish(definition)
    }

    /// What the provider filled an unset attribute from, if the values bear that out.
    fn filled(
        &self,
        subject: &Subject,
        instance: Option<&Instance>,
        config: &Value,
        planned: &Value,
    ) -> Option<Vec<Subject>> {
        let (instance, want) = (instance?, &subject.want);
        let first = want.steps().first()?.name()?;
        let (_, argument, setting) = FILLED.into_iter().find(|it| it.0 == &**first)?;
        if setting.is_none()
            && !(instance.provider.source.is_built_in() && planned.is_wholly_known())
        {
            return None;
        }
        let InstanceAddress { resource, key, .. } = &instance.address.instance;
        let own = Subject {
            module: subject.module.clone(),
            item: Item::Arguments(resource.clone(), key.clone()),
            want: want.after(1).under(&[Step::Attribute(argument.into())]),
        };
        let inherited = setting.and_then(|setting| {
            let want = want.after(1).under(&steps(setting)?.0);
            let subject =
                Subject { want, ..Subject::setting(&instance.provider, &Path::default()) };
            Some((self.provider_settings(&subject, &instance.provider)?.value, subject))
        });
        let parts = [(Some(config.clone()), own)].into_iter().chain(inherited).filter_map(
            |(whole, subject)| {
                Some((whole?.part(&subject.want.path).filter(|it| !is_blank(it))?, subject))
            },
        );
        let mut parts: Vec<_> = parts.collect();
        if planned.is_known() && (want.steps().len() > 1 || setting.is_none()) {
            parts.truncate(1);
            parts.retain(|(part, _)| fits(planned, part));
        } else if planned.is_known() {
            let is_given = |(key, value)| {
                parts.iter().any(|it| it.0.child(&key).is_some_and(|it| fits(value, it)))
            };
            planned.steps().all(is_given).then_some(())?;
        } else {
            parts.retain(|(part, _)| !part.is_wholly_known());
        }
        (!parts.is_empty()).then(|| parts.into_iter().map(|it| it.1).collect())
    }

    pub(super) fn argument(&self, subject: &Subject) -> Option<Definition<'a>> {
        let address = subject.instance()?;
        let is_expanded = self.scopes.value(&address.module, subject.item.node_kind()).is_some();
        let is_missing = self.missing_module(&address.module).is_some()
            || is_expanded
                && self.plan.instance(&address.current()).is_none()
                && self.object(&address).is_none();
        if is_missing {
            return None;
        }
        let inside = Inside { value: self.configured(&address), ..self.inside(&address)? };
        let name = subject.want.name("", inside.value.as_ref());
        self.setting(name, &inside, &subject.want.marked(self.schema_marks(subject)))
    }

    pub(super) fn provider_setting(
        &self,
        subject: &Subject,
        address: &ProviderAddress,
    ) -> Option<Definition<'a>> {
        let inside = self.provider_settings(subject, address)?;
        let name = subject.want.name(&subject.item, inside.value.as_ref());
        self.setting(name, &inside, &subject.want.marked(self.schema_marks(subject)))
    }

    fn provider_settings(
        &self,
        subject: &Subject,
        address: &ProviderAddress,
    ) -> Option<Inside<'a, 'a>> {
        let block = Binding::block(&self.inputs.config, address)?;
        let schema = &self.scopes.schema(&subject.module, subject.item.node_kind())?.block;
        let frame = Frame {
            expansion: block.for_each.as_ref(),
            key: address.key.clone(),
            ..Frame::of(&subject.module)
        };
        let value = self.decode(&block.body, schema, &frame).map(|it| schema.mark_sensitive(&it));
        Some(Inside { body: &block.body, header: &block.header, schema, frame, value })
    }

    /// The body of an instance's block, without its value.
    pub(super) fn inside(&self, address: &InstanceAddress) -> Option<Inside<'a, 'a>> {
        let block = self.block_of(address)?;
        let schema = &self
            .scopes
            .schema(&address.module, NodeKind::Resource(address.resource.clone()))?
            .block;
        let frame = Frame::of_instance(&address.module, &block.repetition, &address.key);
        let frame = Frame { instance: Some(Rc::new(address.clone())), ..frame };
        Some(Inside { body: &block.body, header: &block.header, schema, frame, value: None })
    }

    fn configured(&self, address: &InstanceAddress) -> Option<Value> {
        let inside = self.inside(address)?;
        let kept = self.plan.instance(&address.current()).and_then(|it| it.config.clone());
        let value = kept.or_else(|| self.decode(inside.body, inside.schema, &inside.frame))?;
        let mask = |it: &Value| it.clone().marked(Marks::MASKED);
        let value = inside.schema.map_attributes(&value, |it| it.write_only, mask);
        Some(inside.schema.mark_sensitive(&value))
    }

    /// `None` for an orphan, of which the block says nothing.
    fn block_of(&self, address: &InstanceAddress) -> Option<&'a ResourceBlock> {
        if self.plan.instance(&address.current()).is_some_and(|it| it.kind != InstanceKind::Desired)
        {
            return None;
        }
        Some(self.config(&address.module)?.module.resources.get(&address.resource)?)
    }
}

/// Where an attribute comes from if no argument gives it.
fn source(
    address: &InstanceAddress,
    instance: Option<&Instance>,
    value: &Value,
    want: &Want,
) -> Source {
    let holds = |version: &Option<Value>| {
        version.as_ref().and_then(|it| want.part_of(it)).is_some_and(|it| same(&it, value))
    };
    match instance {
        _ if !value.is_wholly_known() => Source::Unknown,
        _ if address.resource.mode != ResourceMode::Managed => Source::Read,
        Some(it) if holds(&it.prior) && holds(&it.previous) => Source::State,
        Some(it) if holds(&it.prior) => Source::Refresh,
        _ => Source::Provider,
    }
}

/// The `ignore_changes` entry that covers this path, or a part of it.
fn ignoring(block: &ResourceBlock, path: &Path) -> Option<Place> {
    match &block.lifecycle.ignore_changes {
        IgnoreChanges::Nothing => None,
        IgnoreChanges::All(span) => Some(span.into()),
        IgnoreChanges::Paths(paths) => {
            let entry =
                paths.iter().find(|it| it.value.contains(path) || path.contains(&it.value))?;
            Some((&entry.span).into())
        }
    }
}
