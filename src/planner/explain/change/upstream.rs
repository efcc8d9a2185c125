//! The object or function further up that makes a value change, or unknown.

use super::ChangeExplainer;
use crate::planner::explain::attributes::differ_at;
use crate::planner::origins::{Origin, Origins, Source, Subject};
use crate::planner::plan::{Action, Instance};

#[derive(Default)]
pub(super) struct Upstream<'a> {
    /// `None` for a saved plan.
    pub origins: Option<Origins>,
    /// The furthest object whose own change, or unknown, is behind the value's.
    pub object: Option<&'a Instance>,
}

impl<'a> ChangeExplainer<'a> {
    /// Follows a value that differs from the last run's.
    pub(super) fn follow_change(&mut self, subject: &Subject) -> Upstream<'a> {
        let Some(origins) = self.tracer.as_ref().and_then(|it| it.sources(subject)) else {
            return Upstream::default();
        };
        let all = origins.all();
        let parts =
            all.iter().skip(1).flat_map(|it| it.origin.hops()).filter_map(|it| it.subject.as_ref());
        let object = parts.rev().find_map(|part| {
            let instance = self.plan.instance(&part.instance()?.current())?;
            let is_quiet = instance.is_managed()
                && instance.action() == Action::NoOp
                && instance.drift().is_none();
            let is_other = part.instance() != subject.instance();
            (is_other
                && !is_quiet
                && differ_at(&instance.previous, &instance.planned, &part.want.path))
            .then_some(instance)
        });
        self.upstream.extend(object);
        Upstream { origins: Some(origins), object }
    }

    /// Follows what is not known of a value.
    pub(super) fn follow_unknown(&mut self, subject: Subject) -> Upstream<'a> {
        let Some(origins) =
            self.tracer.as_ref().and_then(|it| it.origins(&subject.clone().only_unknown()))
        else {
            return Upstream::default();
        };
        let object_of = |start: &Origin| {
            let address = start.last_hop().subject.as_ref()?.instance()?;
            (Some(&address) != subject.instance().as_ref())
                .then(|| self.plan.instance(&address.current()))?
        };
        let objects: Vec<_> = origins.unknowns().into_iter().filter_map(object_of).collect();
        self.upstream.extend(&objects);
        Upstream { object: objects.first().copied(), origins: Some(origins) }
    }
}

impl Upstream<'_> {
    /// A sentence that says where a "known after apply" value begins, and one that says what to do about it.
    pub fn unknown_start(&self) -> (String, String) {
        let starts = self.origins.iter().flat_map(Origins::unknowns);
        let function = starts
            .clone()
            .find(|it| it.source == Source::Function)
            .and_then(Origin::describe_start);
        let (start, fix) = match (function, self.object, &self.origins) {
            (Some(function), ..) => (
                format!("at {function}"),
                "Use a value that stays the same between plans, such as that of a time_static or random_uuid resource.".into(),
            ),
            (_, Some(it), _) if it.action() == Action::Read => (
                format!("at {}, whose read is put off until apply", it.address),
                format!("Let {} be read while planning.", it.address),
            ),
            (_, Some(it), _) => (
                format!("at {}, which the plan would {}", it.address, it.action().names().join(" and ")),
                format!("Apply {} first, or use a value of it that is configured.", it.address),
            ),
            (.., None) => ("somewhere that a saved plan doesn't show".into(), "Ask in the workspace.".into()),
            _ if starts.count() > 0 => ("here: the provider computes it".into(), "Nothing is wrong; it is set during apply.".into()),
            _ => ("in its expression".into(), "Use a value that is known while planning.".into()),
        };
        (format!("It is known only after apply. That begins {start}."), fix)
    }
}
