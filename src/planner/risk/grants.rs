//! Finds the policies and roles that somebody newly gets.

use std::collections::{BTreeSet, HashMap};

use super::judge::{Judge, Verdict, type_of};
use super::parts::{Part, checked};
use super::rules::{Grant, Kind, Target};
use super::statement::is_everyone;
use super::{Risk, Rule, few};
use crate::base::address::Name;
use crate::base::equivalence::differing;
use crate::base::value::{Path, Step, Value};
use crate::planner::plan::{Action, Instance};

/// The objects that give something to somebody before the plan: by their type, what they give and to whom.
pub type Granted<'a> = HashMap<(&'a Name, String, String), Vec<&'a Instance>>;

/// What is given, and to whom. A role that only lists permissions gives them to nobody.
type Pair = (Part, Option<Part>);

pub fn judge(
    judge: &Judge<'_>,
    instance: &Instance,
    after: Option<&Value>,
    target: Target,
    grant: &Grant,
) -> Vec<Verdict> {
    let Some(after) = after else { return Vec::new() };
    let foresight = &judge.foresight;
    let before = judge.granted.get_or_init(|| granted(judge));
    // With `count`, one attachment that goes moves every later one to another object.
    let is_same_grant = |other: &&Instance| {
        let is_itself = other.address == instance.address && instance.action() == Action::Update;
        is_itself
            || other.prior.as_ref().is_some_and(|it| is_alike(judge, it, after, target, grant))
    };
    let (mut verdicts, mut new) = (Vec::new(), Vec::new());
    for (what, to) in pairs(Some(after), target, grant) {
        if let Some(unknown) = [&what].into_iter().chain(&to).find(|it| !it.value.is_known()) {
            let unjudged = Verdict::unknown(instance, unknown);
            if unjudged.is_empty() || !(instance.action() == Action::Create && grant.always) {
                verdicts.extend(unjudged);
                continue;
            }
        }
        let key =
            (type_of(instance), foresight.earlier(&what.text()), foresight.earlier(&text(&to)));
        if !before.get(&key).is_some_and(|it| it.iter().any(is_same_grant)) {
            new.push((what, to));
        }
    }
    let Some((first, _)) = new.first() else { return verdicts };
    let shown = |part: &Part| match part {
        _ if part.is_secret() => crate::planner::plan::HIDDEN.to_owned(),
        _ if !part.value.is_known() => "(known after apply)".to_owned(),
        _ => foresight.named(&part.text()),
    };
    let whats: BTreeSet<String> = new.iter().map(|it| shown(&it.0)).collect();
    let holders: BTreeSet<String> = new.iter().filter_map(|it| it.1.as_ref()).map(shown).collect();
    let to = if holders.is_empty() { String::new() } else { format!(" to {}", few(&holders)) };
    let summary = format!("{} {}{to}", grant.says, few(&whats));
    let risk = Risk::new(Rule::Permissions, instance, Some(first.path.clone()), summary);
    // The summary names only a few.
    let gained = if whats.len().max(holders.len()) > 3 {
        let line = |(what, to): &Pair| match to {
            Some(to) => format!("{} to {}", shown(what), shown(to)),
            None => shown(what),
        };
        new.iter().map(line).collect()
    } else {
        Vec::new()
    };
    verdicts.push(Verdict::Risk(Risk { gained, ..risk }));
    // Other arguments often narrow a `*`, so a switch of its own decides whether that is public.
    let is_public = |it: &&Pair| text(&it.1) != "*" && is_everyone(&text(&it.1));
    if let Some((what, Some(to))) = new.iter().find(is_public) {
        let summary = format!("lets anyone use {}", shown(what));
        verdicts.push(Verdict::risk(Rule::Exposure, instance, to, summary));
    }
    verdicts
}

fn text(part: &Option<Part>) -> String {
    part.as_ref().map(Part::text).unwrap_or_default()
}

fn pairs(object: Option<&Value>, target: Target, grant: &Grant) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for block in checked(object, target) {
        let holders: Vec<Option<Part>> = match &grant.to[..] {
            [] => vec![None],
            paths => block.at_any(paths).into_iter().map(Some).collect(),
        };
        for what in block.at_any(&grant.what) {
            pairs.extend(holders.iter().map(|to| (what.clone(), to.clone())));
        }
    }
    pairs
}

fn granted<'a>(judge: &Judge<'a>) -> Granted<'a> {
    let mut all = Granted::new();
    for instance in judge.plan.instances.iter().filter(|it| it.is_managed()) {
        for &target in judge.targets(instance).iter() {
            let Kind::Grant(grant) = &target.check.kind else { continue };
            for (what, to) in pairs(instance.prior.as_ref(), target, grant) {
                all.entry((type_of(instance), what.text(), text(&to))).or_default().push(instance);
            }
        }
    }
    all
}

/// Whether two objects differ only in what they give and to whom, and so give it on the same thing and terms.
fn is_alike(judge: &Judge<'_>, old: &Value, new: &Value, target: Target, grant: &Grant) -> bool {
    let own = grant.what.iter().chain(&grant.to).map(String::as_str).chain([target.path]);
    let own: Vec<&str> = own.filter_map(|it| it.split('.').next()).collect();
    let is_excused = |path: &Path| {
        let earlier = new.at(path).and_then(Value::as_str).map(|it| judge.foresight.earlier(it));
        path.0.first().and_then(Step::name).is_some_and(|it| own.contains(&&**it))
            || new.part(path).is_some_and(|it| !it.is_known())
            || earlier.is_some() && earlier.as_deref() == old.at(path).and_then(Value::as_str)
    };
    differing(Some(old), Some(new)).iter().all(is_excused)
}
