//! The object, data source, file or function further up that makes a value change, or unknown.

use std::collections::HashSet;

use super::ChangeExplainer;
use crate::base::equivalence::is_blank;
use crate::base::host::Host;
use crate::base::value::json::encode_plain;
use crate::base::value::{Path, Value};
use crate::planner::explain::attributes::{
    self, differ_at, differing, first_name, is_computed_only, is_unset, value_at,
};
use crate::planner::explain::origin::starts;
use crate::planner::explain::spelling::decoded;
use crate::planner::explain::{Basis, Cause, Confidence, providers};
use crate::planner::origins::{Entry, Item, Origin, Origins, Role, Source, Subject};
use crate::planner::plan::{Action, Instance};

/// How many data sources in a row are followed through their arguments.
const DATA_SOURCES: usize = 8;

#[derive(Default)]
pub(super) struct Upstream<'a> {
    /// `None` for a saved plan.
    pub origins: Option<Origins>,
    /// The nearest object whose own change, or unknown, is behind the value's; and the part of it that is used.
    pub object: Option<(&'a Instance, Path)>,
}

impl<'a> ChangeExplainer<'a> {
    /// Follows a value that differs from the last run's. A data source that is asked something new is no cause, so the
    /// way goes on through the argument that changed.
    pub(super) fn follow_change(&mut self, subject: &Subject) -> Upstream<'a> {
        let mut upstream = self.nearest_change(subject);
        for _ in 0..DATA_SOURCES {
            let Some((data, _)) = upstream.object.as_ref().filter(|it| !it.0.is_managed()) else {
                break;
            };
            let Some(argument) = changed_argument(data) else { break };
            let Some(tracer) = &self.tracer else { break };
            upstream = self.nearest_change(&tracer.nearest(&data.address.instance, &argument));
        }
        self.upstream.extend(upstream.object.as_ref().map(|it| it.0));
        upstream
    }

    fn nearest_change(&self, subject: &Subject) -> Upstream<'a> {
        let Some(origins) = self.tracer.as_ref().and_then(|it| it.sources(subject)) else {
            return Upstream::default();
        };
        let all = origins.all();
        let hops = all.iter().filter(|it| it.role <= Role::Choice).flat_map(|it| it.origin.hops());
        let object = hops.filter_map(|it| it.subject.as_ref()).find_map(|part| {
            let instance = self.plan.instance(&part.instance()?.current())?;
            // Without a stored value, a data source is new, and nothing says that its answer has changed.
            let has_changed = (instance.is_managed() || instance.previous.is_some())
                && differ_at(&instance.previous, &instance.planned, &part.want.path);
            (part.instance() != subject.instance() && has_changed)
                .then(|| (instance, part.want.path.clone()))
        });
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
            let part = start.last_hop().subject.as_ref()?;
            let address = part.instance().filter(|it| Some(it) != subject.instance().as_ref())?;
            Some((self.plan.instance(&address.current())?, part.want.path.clone()))
        };
        let objects: Vec<_> = origins.unknowns().into_iter().filter_map(object_of).collect();
        self.upstream.extend(objects.iter().map(|it| it.0));
        Upstream { object: objects.into_iter().next(), origins: Some(origins) }
    }
}

/// The first part of a data source's arguments that is not as the state has it.
fn changed_argument(data: &Instance) -> Option<Path> {
    let changed = differing(data.previous.as_ref(), data.planned.as_ref());
    let is_result = |path: &Path| {
        let attribute = attributes::attribute(data, path);
        let is_declared = data.config.as_ref().is_some_and(|it| it.child(&path.0[0]).is_some());
        !is_declared
            || is_computed_only(data, path)
            || is_unset(data, path) && attribute.is_some_and(|it| it.computed)
    };
    changed.into_iter().find(|it| !it.0.is_empty() && !is_result(it))
}

impl Upstream<'_> {
    /// A sentence that says where a "known after apply" value begins, and one that says what to do about it.
    pub fn unknown_start(&self) -> (String, String) {
        let (start, fix) = match (self.function(), &self.object, &self.origins) {
            (Some(function), ..) => {
                let steady = match &*function.last_hop().name {
                    "uuid()" => "that of a random_uuid resource",
                    "bcrypt()" => "the bcrypt_hash of a random_password resource",
                    _ => "that of a time_static resource",
                };
                (
                    format!("at {}, which gives a new value in every plan", starts([function])),
                    format!("Use a value that stays the same between plans, such as {steady}."),
                )
            }
            (_, Some((it, _)), _) if it.action() == Action::Read => (
                format!("at {}, whose read is put off until apply", it.address),
                format!("Let {} be read while planning.", it.address),
            ),
            (_, Some((it, _)), _) => (
                format!(
                    "at {}, which the plan would {}",
                    it.address,
                    it.action().names().join(" and ")
                ),
                format!("Apply {} first, or use a value of it that is configured.", it.address),
            ),
            (.., None) => {
                ("somewhere that a saved plan doesn't show".into(), "Ask in the workspace.".into())
            }
            (.., Some(origins)) if !origins.unknowns().is_empty() => (
                "here: the provider computes it".into(),
                "Nothing is wrong; it is set during apply.".into(),
            ),
            _ => ("in its expression".into(), "Use a value that is known while planning.".into()),
        };
        let through = self
            .provider_setting()
            .map_or(String::new(), |it| format!(" It gets here through {it}."));
        (format!("It is known only after apply. That begins {start}.{through}"), fix)
    }

    /// The cause, if the value comes from something that is known to have changed.
    pub fn changed_source(&self) -> Option<(Cause, String)> {
        let Some((object, path)) = &self.object else {
            let summary = format!(
                "It comes from {}, which gives a new value in every plan.",
                starts([self.function()?])
            );
            return Some((Cause::ChangingFunction, summary));
        };
        let (address, name) = (&object.address, first_name(path).map_or("*", |it| it));
        Some(match object.action() {
            _ if !object.is_managed() => (
                Cause::DataChanged,
                format!(
                    "Its value comes from {address}, which is asked the same as at the last apply, and now answers otherwise."
                ),
            ),
            Action::NoOp if object.previous.is_some() && object.import.is_none() => (
                Cause::Drift,
                format!(
                    "Its value comes from {address}.{name}, where the refresh found another value than the state has."
                ),
            ),
            Action::Create if object.previous.is_none() => {
                (Cause::ConfigChanged, format!("Its value comes from {address}, which is new."))
            }
            _ => (
                Cause::ConfigChanged,
                format!("Its value comes from {address}, which has changed."),
            ),
        })
    }

    /// The arguments of the data source that the value comes from, such as the name of the file that it reads.
    pub fn lookup(&self) -> Option<Value> {
        let (data, _) = self.object.as_ref().filter(|it| !it.0.is_managed())?;
        let given = data.config.as_ref()?.fields()?.iter().filter(|it| !is_blank(it.1));
        // The result has the marks of the schema as well as those of the configuration.
        let marked = given.filter_map(|(name, _)| {
            Some((name.clone(), value_at(&data.planned, &Path::attribute(name.clone()))?))
        });
        Some(Value::object(marked)).filter(|it| !is_blank(it))
    }

    /// If the difference may be in a file: a sentence that says so, and whether it is certain. It is if nothing else goes
    /// into the value, or if the words that are new are in that file and in no other input.
    pub fn file(
        &self,
        before: Option<&Value>,
        after: Option<&Value>,
        host: &Host,
    ) -> Option<(String, Confidence)> {
        let entries =
            self.origins.iter().flat_map(Origins::entries).filter(|it| it.role == Role::Source);
        let (files, mut others): (Vec<&Origin>, Vec<&Origin>) = entries
            .map(|it| it.origin)
            .partition(|it| matches!(it.source, Source::File | Source::DataFile));
        // A chain of calls with one argument each, as in `md5(file("a"))`, adds nothing to the file.
        let adds = |text: &str| text.contains(',') || text.starts_with(['"', '<', '[', '{']);
        others
            .retain(|it| it.is_entry() || it.expression.as_ref().is_none_or(|it| adds(it.text())));
        if files.is_empty() {
            return None;
        }
        let [old, new] = [before, after].map(|it| {
            let text = it.and_then(text_of).unwrap_or_default();
            decoded(&text).unwrap_or(text)
        });
        let gained: Vec<&str> = words(&new).difference(&words(&old)).copied().collect();
        let written = |it: &&Origin| match (&it.expression, it.is_entry()) {
            (Some(expression), false) => Some(expression.text().to_owned()),
            _ => text_of(it.value.as_ref()?),
        };
        let given = others.iter().filter_map(written).collect::<Vec<_>>().join(" ");
        let read =
            files.iter().filter_map(|it| host.files.read(it.place()?.filename.as_ref()).ok());
        let contents =
            read.map(|it| String::from_utf8_lossy(&it).into_owned()).collect::<Vec<_>>().join(" ");
        let (given, contents, names) = (words(&given), words(&contents), starts(files));
        let is_all =
            |test: &dyn Fn(&str) -> bool| !gained.is_empty() && gained.iter().all(|it| test(it));
        if others.is_empty() || is_all(&|it| contents.contains(it) && !given.contains(it)) {
            let summary = format!(
                "It comes from {names}, which now gives another value than the last apply left."
            );
            Some((summary, Confidence::Confirmed))
        } else if is_all(&|it| given.contains(it)) {
            None
        } else {
            let summary = format!(
                "It is made from {names} and from {}. The state doesn't say which of them changed.",
                starts(others)
            );
            Some((summary, Confidence::Suspected))
        }
    }

    /// What ties an unknown to the others that begin where it does.
    pub fn basis(&self) -> Basis {
        match (self.function(), &self.object) {
            (Some(function), _) => Basis::Shared(starts([function])),
            (_, Some((object, path)))
                if object.is_managed() && object.action() != Action::NoOp
                    || object.action() == Action::Read =>
            {
                Basis::follows(object, path)
            }
            (_, Some((object, _))) => Basis::Shared(object.address.to_string()),
            (None, None) => Basis::Own,
        }
    }

    /// The same for a known value. Two edits have one cause if one input's new text accounts for both, or if the very
    /// same lines go into them.
    pub fn basis_of_edit(&self, before: Option<&Value>, after: Option<&Value>) -> Basis {
        if let basis @ (Basis::Follows(..) | Basis::Shared(_)) = self.basis() {
            return basis;
        }
        let entries = self.entries();
        let texts = before.and_then(text_of).zip(after.and_then(text_of));
        let substituted = entries.iter().find_map(|it| {
            let ((old, new), input) = (texts.as_ref()?, text_of(it.origin.value.as_ref()?)?);
            replaced_by(old, new, &input).and(key_of(it.origin))
        });
        let all = || {
            let all =
                self.origins.iter().flat_map(Origins::entries).filter_map(|it| key_of(it.origin));
            all.collect::<Vec<_>>().join(" ")
        };
        Some(substituted.unwrap_or_else(all))
            .filter(|it| !it.is_empty())
            .map_or(Basis::Own, Basis::Shared)
    }

    /// Where the value itself entered, without the conditions that chose it.
    fn entries(&self) -> Vec<Entry<'_>> {
        let all = self.origins.iter().flat_map(Origins::entries);
        all.filter(|it| it.role == Role::Source && it.origin.is_entry()).collect()
    }

    fn function(&self) -> Option<&Origin> {
        let all = self.origins.iter().flat_map(Origins::all).filter(|it| it.role <= Role::Choice);
        all.map(|it| it.origin).find(|it| it.source == Source::Function)
    }

    /// `default_tags of the provider configuration aws`, if the value passes through such a setting.
    fn provider_setting(&self) -> Option<String> {
        let hops = self.origins.iter().flat_map(Origins::all).flat_map(|it| it.origin.hops());
        hops.filter_map(|it| it.subject.as_ref()).find_map(|it| match &it.item {
            Item::Provider(address) => Some(format!(
                "{} of the provider configuration {}",
                first_name(&it.want.path)?,
                providers::name(address)
            )),
            _ => None,
        })
    }
}

/// Tells one input from another. A flag or a file without lines may give many.
fn key_of(origin: &Origin) -> Option<String> {
    let name =
        if matches!(origin.source, Source::Given(_)) { &*origin.last_hop().name } else { "" };
    Some(format!("{} {name}", origin.describe_start()?))
}

/// A string as it is, and any other value as JSON.
fn text_of(value: &Value) -> Option<String> {
    let text = value.as_str().map_or_else(|| encode_plain(value).to_string(), str::to_owned);
    if value.is_null() || text.is_empty() { None } else { Some(text) }
}

fn words(text: &str) -> HashSet<&str> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect()
}

/// The text that `input` has taken the place of, if that is all that differs between `old` and `new`.
fn replaced_by<'t>(old: &'t str, new: &str, input: &str) -> Option<&'t str> {
    let (start, count) = (new.find(input)?, new.matches(input).count());
    let length = old.len().checked_sub(new.len() - count * input.len())? / count;
    let was = old.get(start..start + length)?;
    (was != input && new.replace(input, was) == old).then_some(was)
}
