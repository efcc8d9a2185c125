//! A finding for each error, with the values that its expression had and where they began.

use std::collections::{HashMap, HashSet};

use super::origin::starts;
use super::providers::Settings;
use super::{Basis, Cause, Context, Explanation, Finding, Focus};
use crate::base::diagnostic::Diagnostic;
use crate::planner::origins::Tracer;
use crate::planner::plan::{Event, Outcome, Plan};

/// The most errors whose values are followed. One that repeats for another instance never is.
const FOLLOWED: usize = 20;

pub fn check(context: &Context<'_>, out: &mut Explanation) {
    if !out.explains_failure {
        let (concerns, blocking) = (in_focus(context), blocking(context));
        let is_asked =
            |address: &str| concerns(address) || blocking.contains(&without_keys(address));
        out.findings
            .extend(findings(context.asked, |it| it.address.as_deref().is_none_or(is_asked)));
    }
    // With -refresh=false the plan may succeed where the reads that would check it fail.
    let known: HashSet<_> = context.asked.diagnostics.iter().map(|it| &it.summary).collect();
    let mut others = context
        .refreshed
        .diagnostics
        .iter()
        .filter(|it| it.is_error() && !known.contains(&it.summary));
    if let Some(error) = others.next() {
        out.warnings.push(format!("A normal plan with a refresh fails: {}", sentence(error)));
    }
}

/// Those of the plan's errors that pass the test.
pub fn findings(plan: &Plan, is_asked: impl Fn(&Diagnostic) -> bool) -> Vec<Finding> {
    let tracer = Tracer::of(plan);
    let mut settings = Settings::default();
    let objects: HashMap<String, _> = plan
        .instances
        .iter()
        .filter(|it| it.outcome == Outcome::Failed)
        .map(|it| (it.address.to_string(), it))
        .collect();
    let mut seen = HashSet::new();
    let finding = |error: &Diagnostic| {
        // An error without a line of its own, such as a refused read, is one cause for all that get its words.
        let line = error.span.as_ref().filter(|_| !error.is_from_provider).map(ToString::to_string);
        let key = format!("{} {} {}", line.unwrap_or_default(), error.summary, error.detail);
        let is_followed = seen.len() < FOLLOWED && seen.insert(key.clone());
        let object = error.address.as_ref().and_then(|it| objects.get(it));
        let origins = tracer.as_ref().filter(|_| is_followed).and_then(|it| it.of_error(error));
        let unknowns = origins.as_ref().map(|it| starts(it.unknowns())).unwrap_or_default();
        let fix = match (&error.hint, &origins) {
            (Some(hint), _) => hint,
            (None, Some(_)) => "Change the expression, or a value where it enters.",
            (None, None) => "",
        };
        let mut finding = Finding::new(Cause::Error, sentence(error)).at(error.span.as_ref());
        (finding.address, finding.object) =
            (error.address.clone(), object.map(|it| it.address.clone()));
        finding = finding.resting_on(Basis::Shared(key)).with_origins(origins, true);
        if !unknowns.is_empty() {
            finding = finding.with_text(format!("What is not known begins at {unknowns}."));
        }
        if let Some((object, tracer)) =
            object.zip(tracer.as_ref()).filter(|_| error.is_from_provider)
            && let Some(doubt) = settings.doubt(plan, tracer, object)
        {
            finding = finding.with_text(doubt.text).with_origins(doubt.origins, false);
        }
        finding.with_fix(fix, "The plan no longer has this error.")
    };
    plan.diagnostics.iter().filter(|it| it.is_error() && is_asked(it)).map(finding).collect()
}

fn sentence(error: &Diagnostic) -> String {
    if error.detail.is_empty() {
        error.summary.clone()
    } else {
        format!("{}: {}", error.summary, error.detail)
    }
}

/// Whether an error's address is within what is asked about.
fn in_focus(context: &Context<'_>) -> impl Fn(&str) -> bool {
    let focus = context.query.focus.as_ref().map(|focus| match focus {
        Focus::Objects(target, _) => target.to_string(),
        Focus::Output(name) => format!("output.{name}"),
        Focus::Value(subject) => subject.to_string(),
    });
    move |address| {
        let rest = address.strip_prefix(focus.as_deref().unwrap_or(address));
        rest.is_some_and(|it| it.is_empty() || it.starts_with(['.', '[']))
    }
}

/// The failed blocks that what is asked about depends on.
fn blocking(context: &Context<'_>) -> HashSet<String> {
    let (graph, steps) = (&context.asked.trace.graph, &context.asked.trace.steps);
    let concerns = in_focus(context);
    let focus = context.query.focus.as_ref().map(|focus| match focus {
        Focus::Objects(target, _) => without_keys(&target.to_string()),
        Focus::Output(_) | Focus::Value(_) => String::new(),
    });
    let Some(focus) = focus else { return HashSet::new() };
    let blocked =
        steps.iter().filter(|it| matches!(it.event, Event::Blocked)).map(|it| it.node).filter(
            |id| {
                let name = graph.node(*id).key.to_string();
                concerns(&name) || name == focus || name.starts_with(&format!("{focus}."))
            },
        );
    graph
        .with_ancestors(blocked)
        .into_iter()
        .map(|id| without_keys(&graph.node(id).key.to_string()))
        .collect()
}

/// `module.a.local.b` for `module.a["x"].local.b`.
fn without_keys(address: &str) -> String {
    let (mut depth, mut is_quoted, mut is_escaped, mut bare) = (0, false, false, String::new());
    for c in address.chars() {
        match c {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            '[' if !is_quoted => depth += 1,
            ']' if !is_quoted => depth -= 1,
            _ if depth == 0 => bare.push(c),
            _ => {}
        }
    }
    bare
}
