//! Finds attributes that the provider copies from the state instead of reading, so that no plan sees them drift
//! (case `report-file-mode-gap`).
//!
//! The probe puts a marker value in the prior state and reads the object. If the marker comes back, the attribute was
//! not read.

use std::collections::BTreeMap;

use futures::StreamExt;

use super::attributes::{self, differ_at, first_few, first_name, shell_word, value_at};
use super::probe::{Probe, ProbeError};
use super::{Cause, Confidence, Context, Evidence, Explanation, Finding, Observation};
use crate::base::address::Name;
use crate::base::equivalence::{embedded, fingerprint, is_blank, same};
use crate::base::text::plural;
use crate::base::value::{Kind, Number, Path, Type, Value, convert, json};
use crate::planner::plan::Instance;
use crate::provider::{ImportKey, Object, Operation};

const MAX_OBJECTS: usize = 200;
const MAX_ATTRIBUTES: usize = 20;
const MARKER: &str = "planscope-probe";
/// Attributes with these words in their names are never probed: a marker there would send the read to another host or
/// account.
const LOCATIONS: [&str; 9] =
    ["account", "endpoint", "host", "location", "project", "region", "server", "uri", "url"];

/// Attributes with these words in their names tell the provider how to act, and the cloud never hears of them.
const CLIENT_WORDS: [&str; 14] = [
    "timeouts",
    "force",
    "skip",
    "wait",
    "overwrite",
    "immediately",
    "destroy",
    "triggers",
    "keepers",
    "adopt",
    "retain",
    "revoke",
    "prefix",
    "wo",
];

/// What the probes of one object showed.
#[derive(Default)]
struct Probed {
    echoed: Vec<Name>,
    /// Attributes that the provider is seen to read.
    read: Vec<Name>,
    /// Whether an import could narrow the search.
    imported: bool,
}

pub async fn check(context: &Context<'_>, out: &mut Explanation) {
    let objects: Vec<&Instance> =
        context.existing_objects().filter(|it| !it.provider.source.is_built_in()).collect();
    let mut probed = BTreeMap::new();
    if !context.query.probe {
        out.unchecked
            .push("Attributes that a provider never reads: probing finds them (--probe).".into());
    } else {
        let within = &objects[..objects.len().min(MAX_OBJECTS)];
        context.progress.enter("Probing reads", within.len());
        let work = (0..within.len()).map(|index| async move {
            let instance = within[index];
            context.progress.start(&instance.address);
            let result = probe(context, instance).await;
            context.progress.finish(&instance.address);
            (index, result)
        });
        let results: BTreeMap<_, _> = futures::stream::iter(work)
            .buffer_unordered(context.asked.options.parallelism.get())
            .collect()
            .await;
        let mut failures: BTreeMap<ProbeError, Vec<_>> = BTreeMap::new();
        for (index, result) in results {
            match result {
                Ok(result) => {
                    probed.insert(&within[index].address, result);
                }
                Err(why) => failures.entry(why).or_default().push(&within[index].address),
            }
        }
        out.unchecked.extend(
            failures
                .into_iter()
                .map(|(why, all)| format!("Unread attributes of {}: {why}.", first_few(all))),
        );
        if objects.len() > within.len() {
            out.unchecked.push(format!(
                "Unread attributes beyond the first {MAX_OBJECTS} objects: name an address."
            ));
        }
        if !probed.is_empty() {
            out.checked.push(format!(
                "Probed {} for configured attributes that are never read.",
                plural(probed.len(), "object")
            ));
        }
    }
    let earlier = out.findings.len();
    for instance in context.existing_objects() {
        conclude(context, instance, probed.remove(&instance.address).unwrap_or_default(), out);
    }
    let own = fold_by_type(out.findings.split_off(earlier));
    out.findings.extend(own);
}

fn conclude(context: &Context<'_>, instance: &Instance, mut probed: Probed, out: &mut Explanation) {
    let address = &instance.address;
    let echoed = std::mem::take(&mut probed.echoed);
    let echo = if probed.imported {
        "An import doesn't find the value, and a marker put in its place came back from a read."
    } else {
        "A marker put in its place came back from a read. The type can't be imported, so that is the only test."
    };
    for seen in &context.query.observed {
        let (path, name) = (&seen.attribute, first_name(&seen.attribute));
        if name.is_none_or(|name| instance.prior.as_ref().and_then(|it| it.get(name)).is_none()) {
            out.warnings.push(format!("{address} has no attribute {path}."));
        } else if agrees(seen, instance) {
            out.checked.push(format!("The provider reads what you observed for {address}.{path}."));
        } else if name.is_some_and(|name| probed.read.contains(name))
            || differ_at(&instance.previous, &instance.prior, path)
        {
            out.warnings.push(format!("The provider does read {address}.{path}, and gets another value than you observed. Check that both look at the same object, account and region."));
        } else {
            let observed = Value::string(&seen.text).marked(attributes::marks_at(instance, path));
            let finding = finding(
                context,
                instance,
                path,
                "The object has another value than the provider's read reports.",
            );
            let echo =
                name.filter(|name| echoed.contains(name)).map(|_| Evidence::Text(echo.into()));
            out.findings.push(
                finding
                    .with([Evidence::Value("observed", Some(observed))])
                    .with(echo)
                    .with(bug_report_note(context, instance, path)),
            );
        }
    }
    let is_unobserved = |name: &&Name| {
        !context.query.observed.iter().any(|it| first_name(&it.attribute) == Some(name))
    };
    for path in echoed.iter().filter(is_unobserved).map(|name| Path::attribute(name.clone())) {
        let finding = finding(
            context,
            instance,
            &path,
            "The provider seems never to read it, so no plan would see it change.",
        );
        let check = format!(
            "To confirm, give what the console shows: planscope why {} --observed {path}=VALUE",
            shell_word(address)
        );
        out.findings.push(
            finding
                .suspected()
                .with_text(echo)
                .with_text(check)
                .with(bug_report_note(context, instance, &path)),
        );
    }
}

fn finding(context: &Context<'_>, instance: &Instance, path: &Path, summary: &str) -> Finding {
    let fix = "Correct the object by hand, or have it made anew from the configuration, which destroys it first:";
    Finding::new(Cause::ReadGap, summary)
        .about(instance)
        .on(path)
        .at(attributes::setting(context.block(instance), path))
        .with(
            [("configured", &instance.config), ("read gives", &instance.prior)]
                .map(|(label, it)| attributes::version(label, it, instance, path)),
        )
        .with_fix(fix, "Look at the object itself, since no plan can tell.")
        .with_snippet(format!(
            "{} apply -replace={}",
            context.tool(),
            shell_word(&instance.address.instance)
        ))
}

fn bug_report_note(context: &Context<'_>, instance: &Instance, path: &Path) -> [Evidence; 1] {
    let (source, type_name) =
        (&instance.provider.source, &instance.address.instance.resource.type_name);
    let version = context
        .environment
        .provider_versions
        .get(source)
        .map_or(String::new(), |it| format!(" {it}"));
    [Evidence::Text(format!(
        "For a bug report: in {source}{version}, ReadResource of {type_name} returns {path} from the prior state."
    ))]
}

/// Whether the observed value equals the one that the provider read, allowing for how a console spells numbers and
/// JSON.
pub fn agrees(seen: &Observation, instance: &Instance) -> bool {
    let live = value_at(&instance.prior, &seen.attribute).unwrap_or(Value::null(Type::Dynamic));
    let parsed = serde_json::from_str(&seen.text).ok().and_then(|it| json::decode_plain(&it).ok());
    let readings = [Some(Value::string(&seen.text)), parsed].into_iter().flatten();
    readings
        .map(|it| convert(&it, &live.ty()).unwrap_or(it))
        .any(|it| fingerprint(&it) == fingerprint(&live))
}

async fn probe(context: &Context<'_>, instance: &Instance) -> Result<Probed, ProbeError> {
    let (Some(schema), Some(prior)) = (&instance.schema, &instance.prior) else {
        return Ok(Probed::default());
    };
    let probe = Probe::new(
        context,
        &instance.provider,
        &instance.address.instance.resource.type_name,
        Some(&instance.address),
    )?;
    let prior = prior.deeply_unmarked();
    let id = prior.get("id").and_then(Value::as_str).map(|id| ImportKey::Id(id.into()));
    let key =
        instance.prior_identity.clone().filter(|it| !it.is_null()).map(ImportKey::Identity).or(id);
    let imported = match key {
        Some(key) => probe.import(key, schema).await.or_else(ignore_refusal)?,
        None => None,
    };
    let markers: BTreeMap<&Name, Value> = (prior.fields().into_iter().flat_map(|it| it.iter()))
        .filter(|(name, _)| !name.split('_').any(|word| LOCATIONS.contains(&word)))
        .filter(|(name, _)| {
            let path = Path::attribute((*name).clone());
            let is_observed = context.query.observed.iter().any(|it| path.contains(&it.attribute));
            &***name == "id"
                || is_observed
                || instance.config.is_some() && !attributes::is_unset(instance, &path)
        })
        .filter_map(|(name, value)| Some((name, marker(value)?)))
        .collect();
    let private = context.asked.inputs.as_ref().and_then(|it| {
        let stored_at = instance.moved_from.as_ref().unwrap_or(&instance.address.instance);
        Some(it.state.objects.get(&stored_at.current())?.private.clone())
    });
    let read_with = |names: &[&Name]| {
        let value = prior.map_children(|step, value| {
            step.name()
                .filter(|name| names.contains(name))
                .and_then(|name| markers.get(name))
                .unwrap_or(value)
                .clone()
        });
        probe.read(Object {
            value,
            private: private.clone().unwrap_or_default(),
            identity: instance.prior_identity.clone(),
        })
    };
    let comes_back = |read: &Option<Object>, name: &Name| {
        read.as_ref()
            .and_then(|it| it.value.get(name))
            .zip(markers.get(name))
            .is_some_and(|(a, b)| same(a, b))
    };

    let mut result = Probed { imported: imported.is_some(), ..Probed::default() };
    let names: Vec<&Name> = markers.keys().copied().collect();
    let mut suspects = Vec::new();
    for &name in names.iter().filter(|name| &****name != "id") {
        let path = Path::attribute(name.clone());
        if imported.is_some() && !differ_at(&imported, &instance.prior, &path) {
            result.read.push(name.clone());
        } else if context.query.touches(&path)
            && (is_named(context, name) || !is_for_the_client(name))
        {
            suspects.push(name);
        }
    }
    for name in suspects.into_iter().take(MAX_ATTRIBUTES) {
        let read = read_with(&[name]).await.or_else(ignore_refusal)?;
        if comes_back(&read, name) {
            if is_named(context, name)
                || !is_fixed_at_creation(&probe, instance, name, &markers[name]).await
            {
                result.echoed.push(name.clone());
            }
        } else if read.is_some() {
            result.read.push(name.clone());
        }
    }
    // If every marker comes back, even the id's, the object exists only in the state, and reading nothing is correct.
    if !result.echoed.is_empty() && context.query.attribute().is_none() {
        let read = read_with(&names).await.or_else(ignore_refusal)?;
        if names.iter().all(|name| comes_back(&read, name)) {
            result.echoed.clear();
        }
    }
    Ok(result)
}

/// Whether the question is about this attribute in particular.
fn is_named(context: &Context<'_>, name: &Name) -> bool {
    let observed = context.query.observed.iter().map(|it| &it.attribute);
    context.query.attribute().into_iter().chain(observed).any(|it| first_name(it) == Some(name))
}

fn is_for_the_client(name: &str) -> bool {
    name.split('_').any(|word| CLIENT_WORDS.contains(&word)) || name.ends_with("_window_in_days")
}

/// Whether it says what the object is or where it was created, and the provider would replace the object to change it.
/// Such a value can't drift.
async fn is_fixed_at_creation(
    probe: &Probe,
    instance: &Instance,
    name: &Name,
    marker: &Value,
) -> bool {
    let (Some(prior), Some(config)) = (&instance.prior, &instance.config) else { return false };
    let is_required = attributes::attribute(instance, &Path::attribute(name.clone()))
        .is_some_and(|it| it.required);
    if !is_required && !name.ends_with("_id") {
        return false;
    }
    let [proposed, config] = [prior, config].map(|object| {
        object.deeply_unmarked().map_children(|step, it| {
            if step.name() == Some(name) { marker.clone() } else { it.clone() }
        })
    });
    let prior = Object {
        value: prior.deeply_unmarked(),
        private: Default::default(),
        identity: instance.prior_identity.clone(),
    };
    let planned = probe.call(Operation::Plan { prior, proposed, config, meta: None }).await;
    planned.is_ok_and(|it| it.requires_replace.iter().any(|it| first_name(it) == Some(name)))
}

/// Leaves one suspicion for each attribute of a type, since it is the provider's code that doesn't read it.
fn fold_by_type(findings: Vec<Finding>) -> Vec<Finding> {
    let mut groups: BTreeMap<_, Vec<Finding>> = BTreeMap::new();
    let mut folded = Vec::new();
    for finding in findings {
        match (&finding.object, finding.confidence) {
            (Some(object), Confidence::Suspected) => {
                let key = (object.instance.resource.type_name.clone(), finding.attribute.clone());
                groups.entry(key).or_default().push(finding);
            }
            _ => folded.push(finding),
        }
    }
    for mut group in groups.into_values() {
        let others = first_few(group.drain(1..).filter_map(|it| it.address));
        let note =
            (!others.is_empty()).then(|| Evidence::Text(format!("The same holds for {others}.")));
        folded.extend(group.pop().map(|it| it.with(note)));
    }
    folded
}

/// Treats a provider's error as "no evidence". Only a probe that is missing from a recording stays an error.
fn ignore_refusal<T>(why: ProbeError) -> Result<Option<T>, ProbeError> {
    if why == ProbeError::NotRecorded { Err(why) } else { Ok(None) }
}

/// A different value of the same form, since providers validate what they are given.
fn marker(value: &Value) -> Option<Value> {
    if is_blank(value) {
        return None;
    }
    Some(match value.kind() {
        Kind::Bool(truth) => (!truth).into(),
        Kind::Number(number) => number.checked_add(&Number::from(1_i64))?.into(),
        Kind::String(text) if text.bytes().all(|it| it.is_ascii_digit()) => {
            let (start, last) = text.split_at(text.len() - 1);
            Value::string(format!("{start}{}", if last == "0" { 1 } else { 0 }))
        }
        Kind::String(text) if embedded::json(text).is_some() => {
            Value::string(format!("{{\"{MARKER}\":true}}"))
        }
        Kind::String(text) => Value::string(format!("{text}-{MARKER}")),
        _ => {
            let (first, changed) =
                value.steps().find_map(|(step, child)| Some((step, marker(child)?)))?;
            value.map_children(
                |step, child| if step == first { changed.clone() } else { child.clone() },
            )
        }
    })
}
