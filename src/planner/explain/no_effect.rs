//! Finds values that are written and never used: another file overrides them, or a type conversion drops them.

use std::collections::HashSet;
use std::fmt::Display;

use super::attributes::{first_few, overlap};
use super::{Basis, Cause, Context, Evidence, Explanation, Finding, SourceLocation};
use crate::base::address::{ModuleAddress, ModulePath, Name};
use crate::base::equivalence::same;
use crate::base::source::Span;
use crate::base::value::{Marks, Path, Step, Value};
use crate::lang::config::{Config, InputValue, OverriddenValue, Variable};
use crate::lang::eval::Lines;
use crate::planner::graph::{NodeId, NodeKey, NodeKind};
use crate::planner::origins::{Dropped, Origins, Source, Subject, Tracer};
use crate::planner::plan::{Action, Event, Inputs};
use crate::planner::trial::{Goal, Patch};

/// The most dropped attributes that are followed to their lines.
const MAX_FOLLOWED: usize = 200;
const CONFIRM: &str = "`planscope why` no longer lists it.";

pub fn check(context: &Context<'_>, out: &mut Explanation) {
    let plan = context.converging();
    let (Some(inputs), Some(tracer)) = (&plan.inputs, Tracer::of(plan)) else { return };
    let feeding = feeding(context, &tracer);
    let is_asked = |module: &ModulePath, kind: NodeKind| {
        feeding.as_ref().is_none_or(|it| it.contains(&NodeKey { module: module.clone(), kind }))
    };
    for (name, input) in &inputs.variables {
        if let Some(variable) = inputs.config.module.variables.get(name)
            && is_asked(&ModulePath::root(), NodeKind::Variable(name.clone()))
        {
            let scopes = plan.scopes.as_ref();
            let held = scopes
                .and_then(|it| it.value(&ModuleAddress::root(), NodeKind::Variable(name.clone())));
            // A variable that failed has no marks to go by.
            let held = held.map_or(Marks::MASKED, Value::deep_marks);
            // Most defaults are there to be overridden, so one is told only to someone who asks about an attribute that stays.
            let is_unchanged = context.instances().all(|it| it.action() == Action::NoOp);
            let default = variable
                .written_default
                .as_ref()
                .filter(|_| context.query.attribute().is_some() && is_unchanged);
            let default = default.map(|it| OverriddenValue {
                origin: "the default".into(),
                lines: Some(it.lines.clone()),
                value: Some(it.value.clone()),
            });
            out.findings.extend(
                input
                    .overridden
                    .iter()
                    .chain(&default)
                    .filter_map(|it| outranked(variable, input, it, held)),
            );
        }
    }
    overrides(context, inputs, feeding.as_ref(), out);

    let (mut seen, mut lines) = (HashSet::new(), HashSet::new());
    for step in plan.trace.steps.iter().filter(|it| matches!(it.event, Event::Value(_))) {
        let NodeKey { module, kind } = &plan.trace.graph.node(step.node).key;
        let NodeKind::Variable(name) = kind else { continue };
        if !is_asked(module, kind.clone()) {
            continue;
        }
        for dropped in tracer.dropped(&step.module, name) {
            if seen.len() < MAX_FOLLOWED
                && seen.insert((step.node, dropped.path.clone(), dropped.value.clone()))
                && let Some(finding) = dropped_attribute(&tracer, &step.module, name, &dropped)
                && lines.insert((finding.source.clone(), dropped.path.0.last().cloned()))
            {
                out.findings.push(finding);
            }
        }
    }
}

/// The blocks that feed what is asked about. `None` if that is the whole plan.
fn feeding(context: &Context<'_>, tracer: &Tracer<'_>) -> Option<HashSet<NodeKey>> {
    context.query.focus.as_ref()?;
    let graph = &context.converging().trace.graph;
    if let Some(path) = context.query.attribute() {
        let subjects =
            context.instances().take(3).map(|it| Subject::attribute(&it.address.instance, path));
        let nodes = subjects.filter_map(|it| tracer.origins(&it)).flat_map(|it| it.graph_nodes());
        return Some(nodes.map(|(module, kind)| NodeKey { module: module.path(), kind }).collect());
    }
    let blocks: HashSet<_> = context.instances().map(|it| it.address.instance.path()).collect();
    let is_asked =
        |id: &&NodeId| graph.node(**id).key.resource().is_some_and(|it| blocks.contains(&it));
    let asked = graph.order().iter().filter(is_asked).copied();
    Some(graph.with_ancestors(asked).into_iter().map(|id| graph.node(id).key.clone()).collect())
}

/// A root variable's value that lost to a stronger source with another.
fn outranked(
    variable: &Variable,
    winner: &InputValue,
    loser: &OverriddenValue,
    marks: Marks,
) -> Option<Finding> {
    let converted = |value: &Value| {
        let typed = variable.constraint.as_ref().and_then(|it| it.apply(value).ok());
        typed
            .unwrap_or_else(|| value.clone())
            .marked(marks | Marks::declared(variable.sensitive, variable.ephemeral))
    };
    let (used, lost) = (converted(&winner.value), loser.value.as_ref().map(converted));
    if lost.as_ref().is_some_and(|it| same(it, &used)) {
        return None;
    }
    let place = |lines: &Lines| SourceLocation {
        filename: lines.filename.clone(),
        line: lines.outline.line,
    };
    let (winning, losing) = (winner.lines.as_deref().map(place), loser.lines.as_ref().map(place));
    let [by, at] = [(&winning, &winner.origin), (&losing, &loser.origin)]
        .map(|(place, origin)| place.as_ref().map_or(origin.clone(), ToString::to_string));
    let name = format!("var.{}", variable.name);
    let finding = Finding::new(Cause::Overridden, format!("The value in {at} has no effect: {by} sets {name} too, and wins."))
        .named(&name)
        .resting_on(Basis::Alike(format!("{} over {}", winner.origin, loser.origin)))
        .with(lost.clone().map(|it| Evidence::Value("overridden", Some(it))))
        .with([Evidence::Value("used", Some(used))])
        .with_text("From weakest to strongest: the default, TF_VAR_*, terraform.tfvars, *.auto.tfvars by name, then -var and -var-file.")
        .with_fix(format!("To change it, edit {by}. If that is meant to win, remove the value in {at}."), CONFIRM);
    let finding = Finding { source: losing, origins: winning.into_iter().collect(), ..finding };
    // A recording lacks the value that lost, which may be the same.
    Some(if lost.is_some() { finding } else { finding.suspected() })
}

/// The arguments that an override file replaces.
fn overrides(
    context: &Context<'_>,
    inputs: &Inputs,
    feeding: Option<&HashSet<NodeKey>>,
    out: &mut Explanation,
) {
    let mut seen = HashSet::new();
    let mut add = |within: &dyn Display, earlier: &Span, by: &Span| {
        let words = |span: &'_ Span| span.text().split_whitespace().collect::<String>();
        if words(earlier) != words(by) && seen.insert(earlier.clone()) {
            out.findings.push(overridden(within, earlier, by));
        }
    };
    for config in inputs.config.all() {
        let Config { path, module, .. } = &**config;
        let is_asked = |name: &str| {
            feeding.is_none_or(|all| {
                all.iter().any(|it| it.module == *path && it.kind.to_string() == name)
            })
        };
        for it in module.overridden.iter().filter(|it| is_asked(&it.within)) {
            add(&format_args!("{}{}", path.prefix(), it.within), &it.earlier, &it.by);
        }
        for (resource, block) in &module.resources {
            for setting in block.settings.iter().filter(|it| !it.in_lifecycle) {
                let attribute = Path::attribute(setting.name.clone());
                if let Some(earlier) = setting.replaces.last()
                    && context.query.attribute().is_none_or(|it| overlap(it, &attribute))
                    && is_asked(&resource.to_string())
                {
                    add(
                        &format_args!("{}{resource}.{attribute}", path.prefix()),
                        earlier,
                        &setting.span,
                    );
                }
            }
        }
    }
}

fn overridden(within: &dyn Display, earlier: &Span, by: &Span) -> Finding {
    let (at, winner) = (SourceLocation::from(earlier), SourceLocation::from(by));
    let finding = Finding::new(
        Cause::Overridden,
        format!("What {at} sets has no effect: the override in {winner} replaces it."),
    )
    .named(within)
    .at(Some(earlier))
    .resting_on(Basis::Alike(winner.filename.clone()))
    .with([Evidence::Code("overridden", earlier.clone()), Evidence::Code("used", by.clone())])
    .with_fix(format!("To change it, edit {winner}, or remove it there."), CONFIRM);
    Finding { origins: vec![winner], ..finding }
}

/// Passing a larger object than a module needs is common and harmless. So an attribute is reported only if it looks
/// like one that the type has, or was written for this variable alone.
fn dropped_attribute(
    tracer: &Tracer<'_>,
    module: &ModuleAddress,
    name: &Name,
    dropped: &Dropped,
) -> Option<Finding> {
    let key = dropped.path.0.last().and_then(Step::name)?;
    let meant = meant(key, &dropped.left_out);
    let origins = tracer.of_dropped(module, name, dropped)?;
    let root = origins.root();
    let is_shared = root.inputs.iter().any(|(_, id)| {
        origins[*id].source != Source::Constant || !origins[*id].hop.name.is_empty()
    });
    let is_a_resource = origins.all().iter().flat_map(|it| it.origin.hops()).any(|hop| {
        hop.subject.as_ref().is_some_and(|it| {
            it.instance().is_some() && it.want.path.0.last() == dropped.path.0.last()
        })
    });
    if is_a_resource || is_shared && meant.is_none() {
        return None;
    }
    let variable = format!("{}var.{name}", module.prefix());
    let summary = format!(
        "{key} has no effect: the type of {variable} has no such attribute, so the conversion drops it."
    );
    let mut finding = Finding::new(Cause::Dropped, summary)
        .named(&variable)
        .resting_on(Basis::Alike(format!("{name}.{key}")));
    // The first name on the way is where the key is written; its value may come from further away.
    let places = origins.places();
    finding.source = if is_shared { places.first() } else { root.place() }.cloned();
    finding.origins = places;
    let finding = finding.with_text(format!("It is given as {}.", root.hop.name));
    Some(match meant {
        Some(meant) => renamed(finding, &origins, key, meant)
            .with_text(format!("Did you mean {meant}? That is optional, and now gets its default."))
            .with_fix(format!("Write {meant} for {key}."), "The plan shows the edit."),
        None if dropped.left_out.is_empty() => {
            finding.with_fix("Remove it, or add it to the variable's type.", CONFIRM)
        }
        None => finding
            .with_text(format!(
                "The optional attributes that are not given: {}.",
                first_few(&dropped.left_out)
            ))
            .with_fix("Use one of those names, or remove it.", CONFIRM),
    })
}

/// Proposes the patch, if the key is written just before the expression that gives its value.
fn renamed(finding: Finding, origins: &Origins, key: &str, meant: &str) -> Finding {
    let written = origins.all().into_iter().find_map(|it| {
        let value = it.origin.expression.as_ref()?;
        let before =
            value.file().text()[..value.range().start].trim_end().strip_suffix(['=', ':'])?;
        let start = before.trim_end().trim_end_matches('"').strip_suffix(key)?;
        let is_whole = !start.ends_with(|it: char| it.is_alphanumeric() || it == '_');
        is_whole.then(|| value.file().span(start.len()..start.len() + key.len()))
    });
    let Some(written) = written else { return finding };
    finding.with_patch(
        format!("Write {meant}."),
        Patch::default().replace(&written, meant),
        Goal::Succeeds,
    )
}

/// The name that differs from the written one by a slip: a few letters, case, underscores, or its last word.
fn meant<'n>(written: &str, names: &'n [Name]) -> Option<&'n Name> {
    let bare = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let distance = |name: &&Name| strsim::osa_distance(&bare(written), &bare(name));
    let near =
        names.iter().min_by_key(distance).filter(|it| distance(it) <= (it.len() / 4).clamp(1, 3));
    near.or_else(|| {
        names.iter().find(|it| it.strip_prefix(written).is_some_and(|rest| rest.starts_with('_')))
    })
}
