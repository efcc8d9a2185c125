//! The checks that look at one object alone: that it is destroyed, that a switch is thrown, that an amount is cut.

use std::collections::{BTreeMap, HashSet};

use super::judge::{Judge, Verdict};
use super::parts::{Part, checked};
use super::rules::{Also, Amount, Switch, Target};
use super::{Risk, Rule};
use crate::planner::plan::{Action, Instance};

pub fn store(instance: &Instance, target: Target, holds: &str) -> Vec<Verdict> {
    let Some(change) = &instance.change else { return Vec::new() };
    if !change.action.destroys() || checked(instance.prior.as_ref(), target).is_empty() {
        return Vec::new();
    }
    let verb = if change.action.is_replace() { "replaced" } else { "deleted" };
    let (attribute, summary) =
        (change.replace_paths.first().cloned(), format!("{verb}, which loses {holds}"));
    vec![Verdict::Risk(Risk::new(Rule::DataLoss, instance, attribute, summary))]
}

pub fn switch(
    judge: &Judge<'_>,
    instance: &Instance,
    target: Target,
    switch: &Switch,
) -> Vec<Verdict> {
    let is_judged = match instance.action() {
        Action::Create => switch.also == Some(Also::Create),
        Action::Delete => switch.also == Some(Also::Delete) && !judge.follows_its_owner(instance),
        _ => true,
    };
    if !is_judged {
        return Vec::new();
    }
    let [before, after] = versions(instance, target);
    let is_safe = |it: &&Part| switch.safe.matches(&it.text());
    let is_unsafe = |it: &&Part| switch.unsafe_values.matches(&it.text());
    let (was_safe, was_unsafe) = (before.iter().find(is_safe), before.iter().find(is_unsafe));
    let risk = |part| Verdict::risk(switch.rule.clone(), instance, part, switch.says.clone());
    if let Some(unknown) = after.iter().find(|it| !it.value.is_known()) {
        let is_default =
            instance.action() == Action::Create && Verdict::unknown(instance, unknown).is_empty();
        if switch.unsafe_by_default && is_default {
            return vec![risk(unknown)];
        }
        let matters =
            was_safe.is_some() || !switch.unsafe_values.is_empty() && was_unsafe.is_none();
        return if matters { unknown_setting(instance, unknown) } else { Vec::new() };
    }
    let thrown = match (was_safe, was_unsafe) {
        (Some(part), _) if !after.iter().any(|it| is_safe(&it)) => Some(part),
        (_, None) => after.iter().find(is_unsafe),
        _ => None,
    };
    thrown.into_iter().map(risk).collect()
}

pub fn amount(
    judge: &Judge<'_>,
    instance: &Instance,
    target: Target,
    amount: &Amount,
) -> Vec<Verdict> {
    let also = match instance.action() {
        Action::Create => Some(Also::Create),
        Action::Delete => Some(Also::Delete),
        _ => None,
    };
    if also.is_some() && (amount.also != also || judge.follows_its_owner(instance)) {
        return Vec::new();
    }
    let [before, after] = versions(instance, target);
    if let Some(unknown) = after.iter().find(|it| !it.value.is_known()) {
        return unknown_setting(instance, unknown);
    }
    let mut verdicts = Vec::new();
    for sides in paired(&before, &after).into_values() {
        let [Some((old, was)), Some((new, is))] = sides.map(|it| least(&it, amount)) else {
            continue;
        };
        if let Some(part) = is.or(was)
            && new < old
        {
            let summary = if was.into_iter().chain(is).any(Part::is_secret) {
                format!("{} is cut", amount.of)
            } else {
                format!("{} is cut from {} to {}", amount.of, spelt(old, was), spelt(new, is))
            };
            verdicts.push(Verdict::risk(Rule::DataLoss, instance, part, summary));
        }
    }
    verdicts
}

fn versions(instance: &Instance, target: Target) -> [Vec<Part>; 2] {
    [&instance.prior, &instance.planned].map(|it| checked(it.as_ref(), target))
}

/// A saved plan doesn't say which unknowns are the provider's own. In a new object nearly all are.
fn unknown_setting(instance: &Instance, part: &Part) -> Vec<Verdict> {
    if instance.config.is_none() && instance.action() != Action::Update {
        return Vec::new();
    }
    Verdict::unknown(instance, part)
}

/// The parts of both sides, by their block's name. Those whose name is on one side only go together, under `None`.
fn paired<'p>(
    before: &'p [Part],
    after: &'p [Part],
) -> BTreeMap<Option<&'p str>, [Vec<&'p Part>; 2]> {
    let names = [before, after].map(|it| it.iter().map(|it| &it.block).collect::<HashSet<_>>());
    let mut pairs: BTreeMap<_, [Vec<&Part>; 2]> = BTreeMap::new();
    for (side, parts) in [before, after].into_iter().enumerate() {
        for part in parts {
            let is_on_both = names[1 - side].contains(&part.block);
            let name = if is_on_both { part.block.as_deref() } else { None };
            pairs.entry(name).or_default()[side].push(part);
        }
    }
    pairs
}

/// The smallest amount, and the part that has it. `None` if the rule doesn't say what the values mean.
fn least<'p>(parts: &[&'p Part], amount: &Amount) -> Option<(f64, Option<&'p Part>)> {
    let size = |text: &str| {
        if amount.forever.matches(text) {
            Some(f64::INFINITY)
        } else if amount.none.matches(text) {
            Some(0.0)
        } else {
            quantity(text)
        }
    };
    if parts.is_empty() {
        return Some((size("")?, None));
    }
    let sizes = parts.iter().filter_map(|it| Some((size(&it.text())?, Some(*it))));
    sizes.min_by(|a, b| a.0.total_cmp(&b.0))
}

/// A number, or a duration in seconds: `604800s`, `7d`, `P4W`.
fn quantity(text: &str) -> Option<f64> {
    const DAY: f64 = 86_400.0;
    let (text, is_period) = text.strip_prefix('P').map_or((text, false), |rest| (rest, true));
    let text = text.strip_prefix('T').unwrap_or(text);
    let number = text.trim_end_matches(|it: char| it.is_ascii_alphabetic());
    let unit = match (&text[number.len()..], is_period) {
        ("" | "s", false) | ("S", true) => 1.0,
        ("m", false) => 60.0,
        ("h", false) | ("H", true) => 3_600.0,
        ("d", false) | ("D", true) => DAY,
        ("W", true) => 7.0 * DAY,
        ("M", true) => 30.0 * DAY,
        ("Y", true) => 360.0 * DAY,
        _ => return None,
    };
    Some(number.parse::<f64>().ok()? * unit)
}

fn spelt(size: f64, part: Option<&Part>) -> String {
    match part {
        _ if size.is_infinite() => "forever".into(),
        Some(part) => part.text(),
        None => "none".into(),
    }
}
