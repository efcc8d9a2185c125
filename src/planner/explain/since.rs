//! `--base`: what differs between the objects as an earlier recording read them, and as they are now.

use std::collections::{BTreeMap, HashSet};

use super::attributes::{
    self, differ_at, differing, first_name, is_computed_only, is_unset, marks_at, overlap, value_at,
};
use super::context_check::is_lost;
use super::object::is_status;
use super::ownership::Owners;
use super::{Cause, Context, Evidence, Explanation, Finding};
use crate::base::address::{Name, ObjectAddress};
use crate::base::text::plural;
use crate::base::value::{Path, Value};
use crate::planner::plan::{Action, Instance, Outcome, Plan};

/// Of the attributes that only the provider sets, this many are shown for one object.
const MOST_COMPUTED: usize = 4;
const LEFT_THE_STATE: &str =
    "It was in the state then, and no longer is: it was destroyed or forgotten.";

/// Keeps only the findings about what has changed since, and adds one for each change that has none.
pub fn check(context: &Context<'_>, out: &mut Explanation) {
    let Some(base) = &context.environment.base else { return };
    let (then, now) = (&**base, context.refreshed);
    out.plans.push(base.clone());
    out.warnings.extend(another_state(then, now));
    let mut earlier: BTreeMap<&ObjectAddress, &Instance> =
        then.instances.iter().map(|it| (&it.address, it)).collect();
    let owners_then = Owners::of(then);
    let (mut changes, mut unknown, mut compared) = (Vec::new(), 0, 0);
    for (old, new) in pairs(&mut earlier, now) {
        if !context.query.is_about(&new.address.instance) {
            continue;
        }
        if was_read(new) && old.is_none_or(was_read) {
            compared += 1;
            changes.extend(compare(context, &owners_then, old, new));
        } else {
            unknown += 1;
        }
    }
    let left = earlier.values().filter(|it| {
        it.is_managed() && it.prior.is_some() && context.query.is_about(&it.address.instance)
    });
    changes.extend(left.map(|it| Finding {
        object: Some(it.address.clone()),
        ..Finding::new(Cause::ChangedSince, LEFT_THE_STATE).named(&it.address)
    }));

    let mut by_object: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, change) in changes.iter().enumerate() {
        by_object.entry(change.object.clone()).or_default().push(index);
    }
    let (before, mut explained) = (out.findings.len(), HashSet::new());
    out.findings.retain_mut(|finding| {
        if finding.cause.is_always_shown() {
            return true;
        }
        let same_place = |index: &&usize| match (&changes[**index].attribute, &finding.attribute) {
            (Some(changed), Some(found)) => overlap(changed, found),
            (changed, found) => changed == found,
        };
        let Some(&index) = by_object.get(&finding.object).and_then(|it| it.iter().find(same_place))
        else {
            return false;
        };
        if explained.insert(index) {
            finding
                .evidence
                .push(Evidence::Text(format!("Since the recording: {}", changes[index].summary)));
            finding.evidence.extend(changes[index].evidence.iter().cloned());
        }
        true
    });
    let older = before - out.findings.len();
    let unexplained =
        changes.into_iter().enumerate().filter(|(index, _)| !explained.contains(index));
    out.findings.extend(unexplained.map(|(_, it)| it));
    let when = then
        .inputs
        .as_ref()
        .map_or(String::new(), |it| format!(" of {}", it.host.now.strftime("%F %R UTC")));
    out.checked
        .push(format!("Compared {} with the recording{when}.", plural(compared, "instance")));
    if older > 0 {
        out.warnings.push(format!(
            "Left out: {} about what has not changed since. Ask without --base for all.",
            plural(older, "finding")
        ));
    }
    if unknown > 0 {
        out.unchecked.push(format!(
            "Changes to {} that the recording or this plan did not read.",
            plural(unknown, "instance")
        ));
    }
}

fn another_state(then: &Plan, now: &Plan) -> Option<String> {
    let (old, new) = (then.inputs.as_ref()?, now.inputs.as_ref()?);
    if old.workspace != new.workspace {
        return Some(format!(
            "The recording is of the workspace {:?}, and this is {:?}.",
            old.workspace, new.workspace
        ));
    }
    if old.state.lineage != new.state.lineage && !old.state.lineage.is_empty() {
        return Some("The recording is of another state: their lineages differ.".into());
    }
    (old.state.serial > new.state.serial).then(|| {
        format!(
            "The recording's state is newer than this one: serial {} against {}.",
            old.state.serial, new.state.serial
        )
    })
}

/// Each instance with its earlier self, which is taken out of `earlier`. An object that has moved since is known by its
/// id.
fn pairs<'a>(
    earlier: &mut BTreeMap<&'a ObjectAddress, &'a Instance>,
    now: &'a Plan,
) -> Vec<(Option<&'a Instance>, &'a Instance)> {
    let identity = |it: &'a Instance| {
        let id = it.prior.as_ref().or(it.previous.as_ref())?.get("id")?.as_str()?;
        it.is_managed().then_some((&it.address.instance.resource.type_name, id))
    };
    let mut pairs: Vec<_> = (now.instances.iter())
        .map(|new| {
            let stored_at = new.moved_from.as_ref().map(|it| it.current());
            (
                stored_at
                    .and_then(|it| earlier.remove(&it))
                    .or_else(|| earlier.remove(&new.address)),
                new,
            )
        })
        .collect();
    let by_id: BTreeMap<_, _> =
        earlier.values().filter_map(|it| Some((identity(it)?, &it.address))).collect();
    for (old, new) in pairs.iter_mut().filter(|(old, _)| old.is_none()) {
        *old = identity(new).and_then(|it| earlier.remove(by_id.get(&it)?));
    }
    pairs
}

/// A data source that waits for the apply was not read, and nor was an object whose refresh was skipped.
fn was_read(instance: &Instance) -> bool {
    let is_read = match instance.is_managed() {
        true => instance.previous.is_none() || instance.flags.is_none_or(|it| !it.skip_refresh),
        false => instance.prior.is_some(),
    };
    instance.outcome == Outcome::Done && is_read
}

fn compare(
    context: &Context<'_>,
    owners_then: &Owners<'_>,
    old: Option<&Instance>,
    new: &Instance,
) -> Vec<Finding> {
    let finding = |summary: &str| Finding::new(Cause::ChangedSince, summary).about(new);
    let (old, then, now) = match (old, old.and_then(|it| it.prior.as_ref()), &new.prior) {
        (Some(old), Some(then), Some(now)) => (old, then, now),
        (_, Some(_), None) if new.previous.is_none() => return vec![finding(LEFT_THE_STATE)],
        (_, Some(_), None) => {
            return vec![finding("It existed then, and the provider doesn't find it now.")];
        }
        (_, None, Some(_)) if new.is_managed() => {
            return vec![finding("It was not here then: it has been created or imported.")];
        }
        _ => return Vec::new(),
    };
    let mut paths = differing(Some(then), Some(now));
    // An attribute that the provider has gained since is no change, and a sibling's rule is the sibling's change.
    let is_own_change = |name: &Name| {
        let Some((was, is)) = then.get(name).zip(now.get(name)) else { return false };
        let rests =
            [owners_then.split(old, name, was).rest, context.owners.split(new, name, is).rest];
        !new.is_managed()
            || rests[1].is_some() && !differing(rests[0].as_ref(), rests[1].as_ref()).is_empty()
    };
    let mut verdicts = BTreeMap::new();
    paths.retain(|path| {
        context.query.touches(path)
            && first_name(path).is_none_or(|name| {
                *verdicts.entry(name.clone()).or_insert_with(|| is_own_change(name))
            })
    });
    let edit = |path: &Path| {
        let marks = marks_at(old, path) | marks_at(new, path);
        [("then", &old.prior), ("now", &new.prior)].map(|(label, it)| {
            Evidence::Value(label, value_at(it, path).map(|it| it.marked(marks)))
        })
    };
    let named_edit =
        |path: &Path| [Evidence::Text(format!("{path}:"))].into_iter().chain(edit(path));
    let id = Path::attribute("id");
    if new.is_managed() && paths.contains(&id) {
        let shown =
            paths.iter().filter(|it| **it == id || !is_computed_only(new, it)).flat_map(named_edit);
        return vec![
            finding("It is another object than it was then: it has been replaced.").with(shown),
        ];
    }
    // Providers repeat some attributes in others, as AWS does with tags in tags_all.
    let is_echo = |path: &Path| {
        let is_same = |other: &Path| [then, now].iter().all(|it| it.at(path) == it.at(other));
        paths
            .iter()
            .take_while(|it| *it != path)
            .any(|it| it.0.len() > 1 && it.0[1..] == path.0[1..] && is_same(it))
    };
    let (mut computed, settable): (Vec<&Path>, Vec<&Path>) =
        paths.iter().filter(|it| !is_echo(it)).partition(|it| is_computed_only(new, it));
    if !settable.is_empty() || computed.is_empty() {
        let one = |path: &Path| {
            finding(how(old, new, path))
                .on(path)
                .at(attributes::setting(context.block(new), path))
                .with(edit(path))
        };
        return settable.into_iter().map(one).collect();
    }
    computed.sort_by_key(|path| (!is_status(path), is_opaque(path, now)));
    let summary = if new.is_managed() {
        "Attributes that only the provider sets have changed."
    } else {
        "The data source gives another answer than it did then."
    };
    let readable = computed.iter().filter(|it| !is_opaque(it, now)).count();
    let shown = readable.clamp(1, MOST_COMPUTED);
    let more = computed.len() - shown;
    let mut finding =
        finding(summary).with(computed.iter().take(shown).flat_map(|it| named_edit(it)));
    if computed.len() == 1 || is_status(computed[0]) {
        finding = finding.on(computed[0]);
    }
    vec![finding.with(
        (more > 0).then(|| Evidence::Text(format!("And {}.", plural(more, "other attribute")))),
    )]
}

/// A checksum or an encoding of something else.
fn is_opaque(path: &Path, object: &Value) -> bool {
    let is_digest = |text: &str| {
        text.len() >= 32
            && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"+/=".contains(&it))
    };
    path.to_string().contains("base64")
        || object.at(path).and_then(Value::as_str).is_some_and(is_digest)
}

/// What the state and the configuration say about a change. They can't say who made it.
fn how(old: &Instance, new: &Instance, path: &Path) -> &'static str {
    let is_configured =
        !is_unset(new, path) && new.config.is_some() && !differ_at(&new.config, &new.prior, path);
    if !new.is_managed() {
        "The data source gives another answer than it did then."
    } else if differ_at(&new.previous, &new.prior, path) {
        "It has changed, and the state doesn't have the new value."
    } else if is_configured && differ_at(&old.config, &new.config, path) {
        "It has changed along with its configured value, and an apply has stored it."
    } else if is_configured {
        "It has changed to its configured value."
    } else {
        "It has changed, and an apply has stored the new value, so no plan shows it."
    }
}

/// Whether the finding is about something that changed outside Terraform: since the last apply, or since the recording.
pub fn is_drift(context: &Context<'_>, finding: &Finding) -> bool {
    let instance = finding.object.as_ref().and_then(|it| context.refreshed.instance(it));
    let Some(instance) = instance else {
        return finding.cause == Cause::Context && context.refreshed.instances.iter().any(is_lost);
    };
    let is_news = context.environment.base.is_some();
    match &finding.attribute {
        _ if finding.cause.is_always_shown() => false,
        _ if instance.drift() == Some(Action::Delete) => true,
        _ if !instance.is_managed() => finding.cause == Cause::ChangedSince,
        _ if is_news && finding.cause.hides() => true,
        // A counter or a time stamp changes by itself.
        Some(path) if is_computed_only(instance, path) && !is_status(path) => false,
        Some(path) if finding.cause == Cause::ChangedSince => {
            // An apply stores a value that it finds, without having made it.
            differ_at(&instance.previous, &instance.prior, path)
                || is_unset(instance, path)
                || differ_at(&instance.config, &instance.prior, path)
        }
        Some(path) => context.remainder(instance).drifted().iter().any(|it| overlap(it, path)),
        None => finding.cause == Cause::Drift,
    }
}
