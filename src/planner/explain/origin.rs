//! Findings that say where a value comes from: the one asked about.

use std::collections::HashSet;

use super::attributes::first_few;
use super::{Cause, Context, Explanation, Finding, Focus, Query};
use crate::base::address::{InstanceKey, ModuleAddress, Target};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Path;
use crate::planner::graph::NodeKind;
use crate::planner::origins::{Item, Origin, Origins, Role, Source, Subject, Tracer};
use crate::planner::plan::Plan;

/// Of a question that fits many instances, this many are answered.
const INSTANCES: usize = 3;

/// Answers a question that is about a value and no object, and says whether it was one.
pub fn value(plan: &Plan, query: &Query, out: &mut Explanation) -> bool {
    let (tracer, Some(subject)) = (Tracer::of(plan), query.focus.as_ref().and_then(subject)) else {
        return false;
    };
    let is_value = matches!(query.focus, Some(Focus::Value(_)));
    let Some(tracer) = tracer else {
        if is_value {
            let detail = format!("{subject} can't be followed: this plan holds no expressions.");
            out.errors.push(
                Diagnostic::error("No origins", detail)
                    .hint("Ask in the workspace, or with a recording."),
            );
        }
        return is_value;
    };
    match tracer.resolve(&subject) {
        // A part of a module's output is spelled like a resource.
        Ok(all)
            if is_value
                || !subject.module.is_root()
                    && all.iter().all(|it| matches!(it.item, Item::Output(_))) =>
        {
            answer(&tracer, &all, out);
        }
        Err(error) if is_value => out.errors.push(error),
        _ => return false,
    }
    true
}

/// Adds the origins of the attribute or output in question.
pub fn check(context: &Context<'_>, out: &mut Explanation) {
    let Some(tracer) = Tracer::of(context.asked) else { return };
    let focus = context.query.focus.as_ref();
    if (context.query.attribute().is_some() || matches!(focus, Some(Focus::Output(_))))
        && let Some(subject) = focus.and_then(subject)
    {
        match tracer.resolve(&subject) {
            Ok(mut all) => {
                all.retain(|it| !is_expansion(it));
                answer(&tracer, &all, out);
            }
            Err(error) if out.findings.is_empty() && context.instances().next().is_some() => {
                out.warnings.push(format!(
                    "{} {}",
                    error.detail,
                    error.hint.as_deref().unwrap_or_default()
                ));
            }
            Err(_) => {}
        }
    }
}

/// What gives its instances to a block that lacks the one asked about.
pub fn expansion(plan: &Plan, target: &Target) -> Option<Origins> {
    let tracer = Tracer::of(plan)?;
    let subject = match target {
        Target::Module(module) => {
            let (caller, call) = module.split_last()?;
            tracer.expansion(&caller, &NodeKind::ModuleCall(call.name.clone()))?
        }
        _ => subject(&Focus::Objects(target.clone(), Path::default()))?,
    };
    let all = tracer.resolve(&subject).ok()?;
    tracer.origins(all.first().filter(|it| is_expansion(it))?)
}

fn is_expansion(subject: &Subject) -> bool {
    matches!(subject.item, Item::Expansion(..) | Item::CallExpansion(..))
}

fn subject(focus: &Focus) -> Option<Subject> {
    Some(match focus {
        Focus::Value(subject) => subject.clone(),
        Focus::Output(name) => {
            Subject::new(ModuleAddress::root(), Item::Output(name.clone()), Path::default())
        }
        Focus::Objects(Target::Instance(it), path) => Subject::attribute(it, path),
        Focus::Objects(Target::Resource(it), path) => {
            Subject::attribute(&it.instance(InstanceKey::None), path)
        }
        Focus::Objects(Target::Module(_), _) => return None,
    })
}

fn answer(tracer: &Tracer<'_>, subjects: &[Subject], out: &mut Explanation) {
    for subject in subjects.iter().take(INSTANCES) {
        let Some(origins) = tracer.origins(subject) else {
            out.unchecked
                .push(format!("Where {subject} comes from: the plan has no value for it."));
            continue;
        };
        let mut finding = Finding::new(Cause::Origin, summary(&origins));
        finding = match subject.instance() {
            Some(address) => Finding {
                object: Some(address.current()),
                ..finding.named(address).on(&subject.want.path)
            },
            None => finding.named(subject),
        };
        finding.source = origins.root().place().cloned();
        out.findings.push(finding.with_origins(origins, true));
    }
    if subjects.len() > INSTANCES {
        let others = first_few(subjects[INSTANCES..].iter());
        out.unchecked.push(format!("Other instances. Ask about one by its key: {others}."));
    }
}

/// `It comes from terraform.tfvars:4.`
fn summary(origins: &Origins) -> String {
    let (unknowns, entries) = (starts(origins.unknowns()), origins.entries());
    let is_computed = |it: &&Origin| !it.is_entry();
    let mut ends: Vec<_> = entries.iter().map(|it| it.origin).collect();
    if !ends.iter().all(is_computed) {
        ends.retain(|it| !is_computed(it));
    }
    let failure = origins.all().into_iter().find_map(|it| match &it.origin.source {
        Source::Failed(summary) if origins.root().value.is_none() => {
            Some((summary, it.origin.place()?))
        }
        _ => None,
    });
    // A constant that a condition or a fallback chose.
    let written = entries.iter().filter(|it| it.role == Role::Source).map(|it| it.origin);
    let written: Vec<_> = written.collect();
    let is_chosen =
        !written.is_empty() && written.iter().all(is_computed) && !ends.iter().all(is_computed);
    match (failure, starts(ends)) {
        (Some((summary, place)), _) => {
            format!("It has no value, because of an error at {place}: {summary}.")
        }
        _ if origins.root().value.is_none() => "The plan did not evaluate it.".into(),
        _ if !unknowns.is_empty()
            && origins.root().value.as_ref().is_some_and(|it| !it.is_wholly_known()) =>
        {
            format!("It is known only after apply. That begins at {unknowns}.")
        }
        (_, ends) if ends.is_empty() => "It is computed from the values below.".into(),
        (_, ends) if is_chosen => {
            format!("It is written at {}, and chosen by {ends}.", starts(written))
        }
        (_, ends) => format!("It comes from {ends}."),
    }
}

/// Where these values entered, for a sentence.
pub fn starts<'a>(origins: impl IntoIterator<Item = &'a Origin>) -> String {
    let mut seen = HashSet::new();
    first_few(
        origins.into_iter().filter_map(Origin::describe_start).filter(|it| seen.insert(it.clone())),
    )
}
