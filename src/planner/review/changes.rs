//! Splits the plan of each instance into changes that have one cause each.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::attribution::Other;
use super::causes::{Cause, Way, distinct};
use super::delta::Delta;
use super::lines::EditedLines;
use super::{Base, Since};
use crate::base::address::ModuleAddress;
use crate::base::equivalence::{differing, fingerprint};
use crate::base::value::{Marks, Path, Step, Value};
use crate::planner::explain::attributes::{
    differ_at, first_name, is_computed_only, is_unset, overlap, value_at,
};
use crate::planner::origins::{Aspect, Subject, Tracer, filled_from};
use crate::planner::plan::{Action, Instance, Plan};

/// A part of one instance's plan.
pub struct Change<'a> {
    pub instance: &'a Instance,
    pub action: Action,
    pub since: Option<Since>,
    pub undoes_drift: bool,
    pub reason: Option<String>,
    pub attributes: Vec<Path>,
    pub before: Option<Value>,
    pub cause: Cause,
    /// Tells causes apart where lines can't: the block that is gone, or a hash of the values.
    pub scope: String,
}

impl<'a> Change<'a> {
    pub fn new(instance: &'a Instance, action: Action) -> Self {
        Self {
            instance,
            action,
            since: None,
            undoes_drift: false,
            reason: None,
            attributes: Vec::new(),
            before: None,
            cause: Cause::default(),
            scope: String::new(),
        }
    }

    /// For two changes of one instance.
    fn has_cause_of(&self, other: &Self) -> bool {
        // Without lines, an attribute that gets the very value that forces a replacement is taken to go with it.
        let has_evidence = !self.cause.lines.is_empty()
            || self.cause.outside.is_some()
            || self.action.is_replace()
            || other.action.is_replace();
        (self.since, self.undoes_drift) == (other.since, other.undoes_drift)
            && match (&self.cause.follows, &other.cause.follows) {
                (Some(a), Some(b)) => a == b,
                (None, None) => {
                    has_evidence
                        && (&self.cause.lines, &self.cause.outside, &self.scope)
                            == (&other.cause.lines, &other.cause.outside, &other.scope)
                }
                _ => false,
            }
    }
}

pub struct Splitter<'a> {
    pub(super) plan: &'a Plan,
    pub(super) tracer: Option<Tracer<'a>>,
    pub(super) other: Option<Other<'a>>,
    edited: Option<EditedLines>,
    /// The module instances that the state has objects in, and all those around them.
    pub(super) stored_modules: BTreeSet<ModuleAddress>,
}

impl<'a> Splitter<'a> {
    /// `other` is the base, with the plan that `plan` is set against.
    pub fn new(plan: &'a Plan, other: Option<(&'a Base, &'a Plan)>) -> Self {
        let mut stored_modules = BTreeSet::new();
        for instance in plan.instances.iter().filter(|it| it.previous.is_some()) {
            let mut module = Some(instance.address.instance.module.clone());
            while let Some(inner) = module.take().filter(|it| stored_modules.insert(it.clone())) {
                module = inner.split_last().map(|it| it.0);
            }
        }
        Self {
            plan,
            tracer: Tracer::of(plan),
            other: other.map(|(base, other)| Other::new(base, plan, other)),
            edited: other.and_then(|(_, other)| EditedLines::between(plan, other)),
            stored_modules,
        }
    }

    /// In address order. An instance's weightiest change comes first.
    pub fn all(&self) -> Vec<Change<'a>> {
        self.plan.instances.iter().flat_map(|it| self.split(it, &|_| true)).collect()
    }

    /// The changes of which the other side has no version at all.
    pub fn missing_from_other(&self) -> Vec<Change<'a>> {
        let Some(other) = &self.other else { return Vec::new() };
        let split = |instance| self.split(instance, &|path| !other.overrides(instance, path));
        let changes = self.plan.instances.iter().filter(|it| it.is_managed()).flat_map(split);
        let mut missing: Vec<_> = changes.filter(|it| it.since == Some(Since::Branch)).collect();
        // What is secret on either side is hidden.
        for Change { instance, before, .. } in &mut missing {
            let twin = other.twin(instance).and_then(|it| it.planned.as_ref());
            if let Some((before, twin)) = before.as_mut().zip(twin) {
                let masked = twin.masked_paths().into_iter().map(|it| (it, Marks::MASKED));
                *before = before.with_path_marks(&[twin.path_marks(), masked.collect()].concat());
            }
        }
        missing
    }

    /// The edited lines, which can only be behind a change of the branch's.
    pub(super) fn edited_for(&self, since: Option<Since>) -> Option<&EditedLines> {
        if since == Some(Since::Branch) { self.edited.as_ref() } else { None }
    }

    fn split(&self, instance: &'a Instance, is_wanted: &dyn Fn(&Path) -> bool) -> Vec<Change<'a>> {
        if instance.change.is_none() {
            return Vec::new();
        }
        let mut changes: Vec<_> = self.of_object(instance).into_iter().collect();
        let before = self.before(instance);
        let paths = before
            .as_ref()
            .map_or(Vec::new(), |it| leading_paths(instance, it, self.other.as_ref()));
        if changes.is_empty() && paths.is_empty() && instance.action() != Action::NoOp {
            changes.push(self.without_attributes(instance));
        }
        let mut edits: Vec<Change<'a>> = Vec::new();
        for path in paths.into_iter().filter(is_wanted) {
            let edit = self.of_attribute(instance, &before, path);
            match edits.iter_mut().find(|it| it.has_cause_of(&edit)) {
                Some(same) => {
                    same.action = same.action.max(edit.action);
                    same.attributes.extend(edit.attributes);
                }
                None => edits.push(edit),
            }
        }
        edits.sort_by_key(|it| !it.action.is_replace());
        // A provider may name a path that no value differs at. The replacement must still be in some group.
        if instance.action().is_replace()
            && changes.is_empty()
            && let Some(first) = edits.first_mut()
        {
            first.action = instance.action();
        }
        changes.extend(edits);
        changes.extend(self.of_bookkeeping(instance));
        changes
    }

    /// What the instance's attributes change from, if they do.
    fn before(&self, instance: &Instance) -> Option<Value> {
        match instance.action() {
            Action::Update | Action::DeleteThenCreate | Action::CreateThenDelete => {
                instance.prior.clone()
            }
            Action::Create => instance.previous.clone().or_else(|| {
                let twin = self.other.as_ref()?.twin(instance)?;
                let is_comparable = twin.schema.is_some() == instance.schema.is_some();
                if twin.action() == Action::Create && is_comparable {
                    twin.planned.clone()
                } else {
                    None
                }
            }),
            Action::NoOp | Action::Read | Action::Delete | Action::Forget => None,
        }
    }

    fn of_attribute(
        &self,
        instance: &'a Instance,
        before: &Option<Value>,
        path: Path,
    ) -> Change<'a> {
        let (old, new) = (value_at(before, &path), value_at(&instance.planned, &path));
        let delta = Delta::of(old.as_ref(), new.as_ref());
        let undoes_drift = instance.previous.is_some()
            && differ_at(&instance.previous, &instance.prior, &path)
            && !differ_at(&instance.previous, &instance.planned, &path);

        let address = &instance.address.instance;
        let subject = nearest_subject(instance, &path);
        let tracer = self.tracer.as_ref();
        let mut way = Way::of(tracer.and_then(|it| it.sources(&subject)), self.plan, address);
        let since =
            self.other.as_ref().map(|it| it.of_attribute(instance, &path, undoes_drift, &way));
        let edited = self.edited_for(since);
        // Conditions and keys are followed only if what gave the value doesn't explain the change.
        let is_unexplained =
            delta.has_unknowns() || edited.is_some_and(|it| way.edited(it).is_empty());
        if is_unexplained && !way.has_upstream() {
            way = Way::of(tracer.and_then(|it| it.origins(&subject)), self.plan, address);
        }
        // No input has changed, so the line to name is the one that gives the value back.
        if undoes_drift && edited.is_none() {
            way.drop_choices();
        }
        let mut cause = way.cause(&delta, edited);

        // What is no longer there has no line. Objects that lose the same value are taken to share the cause.
        let is_removed = new.as_ref().is_none_or(Value::is_null);
        if is_removed {
            cause.nearby = distinct(cause.lines.drain(..).chain(cause.nearby));
        }
        let mut hasher = DefaultHasher::new();
        if cause.lines.is_empty() && cause.outside.is_none() {
            (if is_removed { old } else { new }).as_ref().map(fingerprint).hash(&mut hasher);
        }
        let is_forcing = instance.action().is_replace() && forces_replacement(instance, &path);
        Change {
            since,
            undoes_drift,
            reason: cause.outside.clone(),
            attributes: vec![path],
            before: before.clone(),
            cause,
            scope: hasher.finish().to_string(),
            ..Change::new(instance, if is_forcing { instance.action() } else { Action::Update })
        }
    }
}

/// The attribute, or the keys of what held it if the plan takes it out.
fn nearest_subject(instance: &Instance, path: &Path) -> Subject {
    let mut held = path.clone();
    while held.0.len() > 1 && value_at(&instance.planned, &held).is_none() {
        held.0.pop();
    }
    let mut subject = Subject::attribute(&instance.address.instance, &held);
    if held != *path {
        subject.want.aspect = Aspect::Keys;
    }
    subject
}

fn forces_replacement(instance: &Instance, path: &Path) -> bool {
    instance.change.iter().flat_map(|it| &it.replace_paths).any(|it| overlap(it, path))
}

/// The changed attributes, without those that the provider changes because of the others.
fn leading_paths(instance: &Instance, before: &Value, other: Option<&Other<'_>>) -> Vec<Path> {
    let mut paths = differing(Some(before), instance.planned.as_ref());
    // Taking one element out of a list moves all those after it.
    for path in &mut paths {
        path.0.pop_if(|it| matches!(it, Step::Index(_)));
    }
    paths.dedup();
    // A provider may leave an edit out of its plan for an object that it is going to replace anyway.
    let is_edited = |path: &Path| {
        instance.action().is_replace()
            && other.is_some_and(|it| it.configures_otherwise(instance, path))
    };
    let leads = |path: &&Path| {
        !is_filled_in(path, &paths) && (is_edited(path) || !is_computed(instance, before, path))
    };
    let leading: Vec<Path> = paths.iter().filter(leads).cloned().collect();
    if leading.is_empty() && instance.action() == Action::Update { paths } else { leading }
}

/// Whether it only repeats another changed attribute, as `tags_all` does `tags`.
fn is_filled_in(path: &Path, changed: &[Path]) -> bool {
    first_name(path).and_then(|it| filled_from(it)).is_some_and(|argument| {
        let mut source = path.clone();
        source.0[0] = Step::Attribute(argument.into());
        changed.iter().any(|it| overlap(it, &source))
    })
}

/// Whether it differs only because the provider works it out again.
fn is_computed(instance: &Instance, before: &Value, path: &Path) -> bool {
    if forces_replacement(instance, path) {
        return false;
    }
    let new = value_at(&instance.planned, path);
    let delta = Delta::of(before.part(path).as_ref(), new.as_ref());
    let is_written = first_name(path).is_some_and(|it| instance.written_arguments.contains(it));
    let is_configured_unknown = instance.action() != Action::Create
        && match value_at(&instance.config, path) {
            Some(configured) => !configured.is_wholly_known(),
            None => is_written && new.is_some_and(|it| !it.is_known()),
        };
    let is_filled = first_name(path).is_some_and(|it| filled_from(it).is_some());
    delta.only_becomes_unknown() && !is_configured_unknown
        || is_computed_only(instance, path) && !is_filled
        || instance.action() != Action::Update && differs_for_being_new(instance, before, path)
}

/// Whether a new object differs there from the old one although nobody edited it. An old object has the defaults that
/// the cloud gave it, and lacks the blocks that say nothing.
fn differs_for_being_new(instance: &Instance, before: &Value, path: &Path) -> bool {
    if instance.planned_in_place.is_some() {
        return !differ_at(&instance.prior, &instance.planned_in_place, path);
    }
    // With no plan for the old object to go by, only a value or a map's key counts as edited.
    let is_plain = |it: &Value| it.is_known() && !it.is_null() && it.children().next().is_none();
    let is_block = |it: &Value| it.children().any(|it| it.fields().is_some());
    match value_at(&instance.planned, path).filter(|it| !it.is_null()) {
        Some(new) if is_plain(&new) => is_unset(instance, path) && path.0.len() == 1,
        Some(new) => is_block(&new) && before.part(path).is_none_or(|it| !is_block(&it)),
        None => path.0.len() == 1 || path.0.iter().any(|it| matches!(it, Step::Index(_))),
    }
}
