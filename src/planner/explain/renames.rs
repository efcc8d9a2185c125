//! Findings for objects that only change their address: renames, and index shifts. Each is one finding, whose patch has
//! been tried, and it takes the place of the findings about the changes that the patch ends.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::attributes::first_few;
use super::fixes::{Offer, harm};
use super::{Basis, Cause, Context, Evidence, Explanation, Finding};
use crate::base::address::{InstanceAddress, ModuleAddress, ObjectAddress};
use crate::base::source::Span;
use crate::base::text::plural;
use crate::lang::eval::Referent;
use crate::planner::moved::{self, Block, Refactoring, Rewrite, Shift, Untried};
use crate::planner::plan::{Action, Instance, InstanceKind, Outcome, Plan};
use crate::planner::trial::{self, Goal, Patch, Tally};

const MOVES_FILE: &str = "moved.tf";
/// Later shifts are reported without a trial.
const MOST_TRIED_SHIFTS: usize = 4;

type Objects<'a> = HashSet<&'a ObjectAddress>;

pub async fn check(context: &Context<'_>, out: &mut Explanation) {
    if context.instances().all(|it| it.action() == Action::NoOp && it.outcome == Outcome::Done) {
        return;
    }
    let shifts = moved::shifts(context.refreshed);
    let (mut converted, mut tried) = (HashSet::new(), 0);
    for shift in &shifts {
        let is_asked = shift.changing.iter().any(|it| context.query.is_about(&it.address.instance));
        if is_asked && !converted.contains(&(shift.module.clone(), shift.block.clone())) {
            let can_try = tried < MOST_TRIED_SHIFTS && context.providers.is_some();
            let rewrite =
                can_try.then(|| moved::rewrite(context.refreshed, shift, &shifts)).flatten();
            tried += usize::from(rewrite.is_some());
            converted.extend(shifted(context, shift, rewrite, out).await);
        }
    }
    match moved::find(context.refreshed, context.providers, context.progress).await {
        Ok(refactoring) => renamed(context, &refactoring, out),
        Err(Untried) => look_renamed(context, out),
    }
}

fn renamed(context: &Context<'_>, refactoring: &Refactoring, out: &mut Explanation) {
    let (plan, Refactoring { blocks, trial, kept, doubts }) = (context.refreshed, refactoring);
    for doubt in doubts {
        let old: HashSet<_> = doubt.old().iter().map(InstanceAddress::current).collect();
        let is_about_it = |it: &&mut Finding| {
            it.cause == Cause::Orphan && it.object.as_ref().is_some_and(|it| old.contains(it))
        };
        let text = doubt.to_string();
        for finding in out.findings.iter_mut().filter(is_about_it) {
            finding.evidence.push(Evidence::Text(text.clone()));
        }
    }
    let (Some(trial), Some(inputs)) = (trial, &plan.inputs) else { return };
    let ended = ended_by(plan, trial);
    let mut asked = context.instances().filter(|it| ended.contains(&it.address)).peekable();
    let Some(&first) = asked.peek() else { return };
    let subject = asked.find(|it| kept.contains_key(&it.address.instance)).unwrap_or(first);
    let summary = match (kept.get(&subject.address.instance), kept.len()) {
        (Some(new), 1) => format!("It was renamed to {new}, and no moved block says so."),
        (Some(new), all) => {
            format!("It was renamed to {new}, as one of {all} objects, and no moved block says so.")
        }
        (None, _) => "It changes only because of a rename that no moved block states.".into(),
    };
    let text = moved::hcl(blocks);
    let patch = Patch::default().add_to(inputs, MOVES_FILE, &text).to_patchset(inputs);
    let caption = format!("Add {}.", plural(blocks.len(), "moved block"));
    let outcome = Some(Tally::of(trial));
    let finding = Finding::new(Cause::Orphan, summary)
        .about(subject)
        .with_text(format!("As it stands, the plan is {}.", Tally::of(plan)))
        .with(left_by(trial, |it| it.moved_from.is_some() && it.action() != Action::NoOp))
        .with(version_note(context))
        .with_fix(
            "Keep what was only renamed. `planscope moved` prints the same blocks.",
            "The plan moves the objects, and no longer destroys them.",
        )
        .with_snippet(text.trim_end());
    let finding =
        Finding { patch: patch.map(|patch| Offer { caption, patch, outcome }), ..finding };
    put_in_place_of(context, finding, &ended, out);
}

/// For a saved plan, or a recording that lacks the trials.
fn look_renamed(context: &Context<'_>, out: &mut Explanation) {
    let likely = moved::likely(context.refreshed);
    for finding in out.findings.iter_mut().filter(|it| it.cause == Cause::Orphan) {
        let pair = finding.object.as_ref().and_then(|it| likely.get_key_value(&it.instance));
        if let Some((old, new)) = pair {
            finding.evidence.push(Evidence::Text(format!("{new} is created, and looks like it.")));
            finding.fix = "If it was only renamed, say so. This block is NOT TRIED: `planscope moved` does that in the workspace.".into();
            finding.snippet = Some(Block::between(old, new).to_string().trim_end().into());
        }
    }
}

/// Adds the shift's finding, and returns the blocks that its patch converts.
async fn shifted(
    context: &Context<'_>,
    shift: &Shift<'_>,
    rewrite: Option<Rewrite>,
    out: &mut Explanation,
) -> Vec<(ModuleAddress, Referent)> {
    let plan = context.refreshed;
    let mut finding = shift_finding(context, shift);
    let mut ended: Objects<'_> = shift.changing.iter().map(|it| &it.address).collect();
    let (Some(inputs), Some(Rewrite { patch, mut moves, converted })) = (&plan.inputs, rewrite)
    else {
        put_in_place_of(context, finding.suspected(), &ended, out);
        return Vec::new();
    };
    let with_moves = |moves: &[Block]| patch.clone().add_to(inputs, MOVES_FILE, &moved::hcl(moves));
    let mut trial = context.try_out(plan, &with_moves(&moves).into()).await.map(Arc::new);
    // An element that was edited as well has no old index with all its settings, and is found as a rename is.
    if let Some(first) = trial.clone()
        && let Ok(more) = moved::find(&first, context.providers, context.progress).await
    {
        moves.extend(more.blocks);
        trial = more.trial.or(trial);
    }
    let outcome = match trial.as_ref().map(|it| trial::judge(plan, it, &Goal::DoesLess)).transpose()
    {
        Ok(outcome) => outcome,
        Err(objection) => {
            let harm = harm(&objection).unwrap_or("do no less".into());
            let text = format!(
                "for_each with moves was tried, and is not offered: the plan would {harm}."
            );
            out.findings.push(finding.suspected().with_text(text));
            return Vec::new();
        }
    };
    match &trial {
        Some(trial) => {
            let is_converted =
                |it: &Instance| converted.iter().any(|(module, block)| is_in(it, module, block));
            ended.extend(ended_by(plan, trial));
            ended.extend(plan.instances.iter().filter(|it| is_converted(it)).map(|it| &it.address));
            finding =
                finding.with(left_by(trial, |it| is_converted(it) && it.action() != Action::NoOp));
        }
        None => finding = finding.suspected(),
    }
    let caption = "Key the instances by the list's elements, and move them.".to_owned();
    finding.patch =
        with_moves(&moves).to_patchset(inputs).map(|patch| Offer { caption, patch, outcome });
    if finding.patch.is_some() {
        if !shift.module.is_root() {
            finding = finding.with_text("Any other workspace that calls this module then needs moves of its own: without them, it would destroy these objects.");
        }
        finding = finding.with(version_note(context)).with_snippet(moved::hcl(&moves).trim_end());
    }
    put_in_place_of(context, finding, &ended, out);
    converted
}

fn shift_finding(context: &Context<'_>, shift: &Shift<'_>) -> Finding {
    let Shift { module, block, changing, arguments, sources } = shift;
    let steps = sources.iter().filter(|(to, from)| to != from);
    let steps = first_few(steps.map(|(to, from)| format!("[{from}] to [{to}]")));
    let summary = format!(
        "A list edit shifted the indexes of {}{block}, so objects get their neighbours' settings.",
        module.prefix()
    );
    let count = count_of(context.refreshed, shift);
    let mut finding = Finding::new(Cause::IndexShift, summary);
    if let Some(first) = changing.iter().find(|it| context.query.is_about(&it.address.instance)) {
        finding = finding.about(first);
    }
    finding
        .at(count)
        .with(count.map(|it| Evidence::Code("count", it.clone())))
        .with_text(format!("The values of {} go from {steps}.", first_few(arguments)))
        .with_text(format!("As it stands, the plan is {}.", Tally::of(context.refreshed)))
        .with_fix(
            "A move can't start at an index that still exists, so change count to for_each, and give each instance a moved block.",
            "The plan moves these instances, and changes only those that were added or dropped.",
        )
}

fn count_of<'a>(plan: &'a Plan, shift: &Shift<'_>) -> Option<&'a Span> {
    let module = &plan.inputs.as_ref()?.config.descendant(&shift.module.path())?.module;
    let repetition = match &shift.block {
        Referent::ModuleCall(name) => &module.calls.get(name)?.repetition,
        Referent::Resource(resource) => &module.resources.get(resource)?.repetition,
        _ => return None,
    };
    Some(&repetition.expr()?.span)
}

fn is_in(instance: &Instance, module: &ModuleAddress, block: &Referent) -> bool {
    let address = &instance.address.instance;
    let below = address.module.steps().strip_prefix(module.steps());
    match (block, below) {
        (Referent::Resource(resource), Some([])) => address.resource == *resource,
        (Referent::ModuleCall(name), Some([call, ..])) => call.name == *name,
        _ => false,
    }
}

/// The objects whose change the trial ends, or turns into a move.
fn ended_by<'a>(plan: &'a Plan, trial: &Plan) -> Objects<'a> {
    let stored = trial.instances.iter().filter(|it| it.previous.is_some() && it.is_managed());
    let stored: HashMap<_, _> = stored.map(|it| (it.stored_object(), it)).collect();
    let is_ended = |before: &&Instance| {
        let after = match &before.previous {
            Some(_) if before.is_managed() => stored.get(&before.stored_object()).copied(),
            _ => trial.instance(&before.address),
        };
        after.is_some_and(|after| {
            after.outcome == Outcome::Done
                && (after.action() == Action::NoOp
                    || before.previous.is_none() && after.previous.is_some()
                    || before.kind != InstanceKind::Desired && after.kind == InstanceKind::Desired)
        })
    };
    let changed = plan.instances.iter().filter(|it| it.action() != Action::NoOp);
    changed.filter(is_ended).map(|it| &it.address).collect()
}

fn left_by(trial: &Plan, is_told: impl Fn(&Instance) -> bool) -> Option<Evidence> {
    let left = trial.instances.iter().filter(|it| it.is_managed() && is_told(it));
    let left =
        first_few(left.map(|it| format!("{} {}", it.action().names().join(" and "), it.address)));
    (!left.is_empty())
        .then(|| Evidence::Text(format!("After the moves, the plan would still {left}.")))
}

fn version_note(context: &Context<'_>) -> Option<Evidence> {
    context.is_before("1.1.0").then(|| Evidence::Text(moved::NEEDS_RELEASE.into()))
}

/// Its advice is to import an object, where the state has that object already.
fn is_about_creation(context: &Context<'_>, finding: &Finding) -> bool {
    let instance = finding.object.as_ref().and_then(|it| context.refreshed.instance(it));
    finding.cause == Cause::Unmanaged && instance.is_some_and(|it| it.action() == Action::Create)
}

/// Someone who asks about one object still gets the causes for its attributes. Drift is a cause of its own.
fn put_in_place_of(
    context: &Context<'_>,
    finding: Finding,
    ended: &Objects<'_>,
    out: &mut Explanation,
) {
    out.findings.retain(|it| {
        let follows = (!it.cause.hides() || is_about_creation(context, it))
            && !matches!(it.cause, Cause::Drift | Cause::IndexShift | Cause::Error);
        let is_about_whole_object = it.attribute.is_none() && it.object.is_some();
        let is_replaced = is_about_whole_object || context.query.focus.is_none();
        let is_output_of_one =
            it.object.is_none() && matches!(&it.basis, Basis::Follows(it, _) if ended.contains(it));
        let is_ended = it.object.as_ref().is_some_and(|it| ended.contains(it)) || is_output_of_one;
        !(follows && is_replaced && is_ended)
    });
    out.findings.insert(0, finding);
}
