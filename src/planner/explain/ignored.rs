//! Finds the differences that `ignore_changes` keeps out of the plan, and entries that match nothing.

mod reach;

use std::collections::{BTreeMap, BTreeSet};

pub use reach::missed_by;

use super::attributes::{
    self, differ_at, differing, is_computed_only, is_unset, overlap, value_at,
};
use super::remainder::without_copies;
use super::{Basis, Cause, Context, Evidence, Explanation, Finding};
use crate::base::address::ResourcePath;
use crate::base::source::{Span, Spanned};
use crate::base::text::plural;
use crate::base::value::Path;
use crate::lang::config::IgnoreChanges;
use crate::planner::plan::{Instance, Outcome, Unignored};
use crate::planner::trial::{Goal, Patch};
use reach::{Reach, reach};

/// In place of more entries than this for one attribute, the narrowest list has the attribute.
const ENTRIES: usize = 8;

/// A difference that the plan would have without the rules.
struct Suppressed<'a> {
    path: Path,
    entry: &'a Span,
    /// The entry as written, and the wider path that it covers.
    widened: Option<(&'a Path, Path)>,
}

pub fn check(context: &Context<'_>, out: &mut Explanation) {
    if context.providers.is_none() {
        return out
            .unchecked
            .push("ignore_changes: that takes the workspace, or a whole recording of it.".into());
    }
    let mut blocks: BTreeMap<ResourcePath, (&IgnoreChanges, Vec<&Instance>)> = BTreeMap::new();
    let mut unplanned = 0;
    // A suggestion for a block must suit all of its instances, whichever is asked about.
    for instance in &context.refreshed.instances {
        let rules = context.block(instance).map(|it| &it.lifecycle.ignore_changes);
        let Some(rules) = rules.filter(|it| !matches!(it, IgnoreChanges::Nothing)) else {
            continue;
        };
        if instance.outcome != Outcome::Done {
            unplanned += usize::from(context.query.is_about(&instance.address.instance));
        } else if instance.config.is_some() && instance.prior.is_some() {
            blocks
                .entry(instance.address.instance.path())
                .or_insert((rules, Vec::new()))
                .1
                .push(instance);
        }
    }
    blocks.retain(|_, (_, instances)| {
        instances.iter().any(|it| context.query.is_about(&it.address.instance))
    });
    let before = out.findings.len();
    for (path, (rules, instances)) in &blocks {
        out.findings.extend(differences(context, rules, instances));
        if let IgnoreChanges::Paths(entries) = rules {
            let asked = entries.iter().filter(|it| context.query.touches(&it.value));
            out.findings
                .extend(asked.filter_map(|entry| ineffective_entry(path, entry, instances)));
        }
    }
    if unplanned > 0 {
        out.unchecked.push(format!(
            "What ignore_changes hides in {} that the plan did not reach.",
            plural(unplanned, "object")
        ));
    } else if blocks.is_empty() {
        out.checked.push("No ignore_changes rule applies.".into());
    }
    if !blocks.is_empty() && out.findings.len() == before {
        out.checked.push(format!(
            "Planned without their ignore_changes, {} hid nothing.",
            plural(blocks.len(), "block")
        ));
    }
}

/// The findings for one block. What other resources own is no difference: ignoring that is what the rule is for.
fn differences(
    context: &Context<'_>,
    rules: &IgnoreChanges,
    instances: &[&Instance],
) -> Vec<Finding> {
    let ignoring =
        instances.iter().filter(|it| it.unignored.is_some() && !it.action().is_replace());
    let objects: Vec<_> = ignoring.map(|it| context.remainder(it).object).collect();
    let all: Vec<_> = objects.iter().map(|it| suppressed(it, rules)).collect();
    // The list is told once: it may be as long as all the findings together.
    let is_all = matches!(rules, IgnoreChanges::All(_));
    let mut list = is_all.then(|| narrowest(all.iter().flatten().map(|it| &it.path)));
    let mut found = Vec::new();
    for (object, all) in
        objects.iter().zip(&all).filter(|it| context.query.is_about(&it.0.address.instance))
    {
        for difference in all.iter().filter(|it| context.query.touches(&it.path)) {
            let finding = ignored_difference(object, difference);
            let confirm = format!(
                "The plan changes {}, or `planscope why` no longer lists it.",
                difference.path
            );
            found.push(match list.take() {
                Some(list) => {
                    let fix = "Replace `all` with this list, the narrowest that keeps today's plan. Then drop each entry that Terraform should enforce.";
                    finding.with_fix(fix, confirm).with_snippet(list)
                }
                None if is_all => finding.with_fix("Replace `all` with a list that leaves it out, or configure the live value.", confirm),
                None => finding.with_fix("Remove the entry to enforce the configured value, or configure the live one.", confirm),
            });
        }
    }
    found
}

fn narrowest<'p>(paths: impl Iterator<Item = &'p Path>) -> String {
    let mut by_attribute: BTreeMap<Path, BTreeSet<&Path>> = BTreeMap::new();
    for path in paths {
        by_attribute
            .entry(Path(path.0.iter().take(1).cloned().collect()))
            .or_default()
            .insert(path);
    }
    let entries = by_attribute.iter().flat_map(|(whole, parts)| {
        if parts.len() > ENTRIES { vec![whole] } else { parts.iter().copied().collect() }
    });
    format!(
        "ignore_changes = [{}]",
        entries.map(ToString::to_string).collect::<Vec<_>>().join(", ")
    )
}

/// Each path that would change without `ignore_changes`, with the entry that suppresses the change.
fn suppressed<'a>(instance: &Instance, rules: &'a IgnoreChanges) -> Vec<Suppressed<'a>> {
    let unignored = match instance.unignored.as_deref() {
        None => return Vec::new(),
        Some(Unignored::Planned { value, .. }) => Some(value.clone()),
        Some(Unignored::Refused(_)) => instance.config.clone(),
    };
    let mut paths = without_copies(differing(instance.prior.as_ref(), unignored.as_ref()));
    paths.retain(|path| differ_at(&instance.planned, &unignored, path));
    // Computed attributes change as a result of the configured ones, so they are reported only if nothing else would
    // change.
    let is_derived = |path: &Path| {
        is_unset(instance, path)
            && attributes::attribute(instance, path).is_some_and(|it| it.computed)
    };
    if !paths.iter().all(is_derived) {
        paths.retain(|path| !is_derived(path));
    }
    let entries = match rules {
        IgnoreChanges::Nothing => return Vec::new(),
        IgnoreChanges::All(entry) => {
            return paths
                .into_iter()
                .map(|path| Suppressed { path, entry, widened: None })
                .collect();
        }
        IgnoreChanges::Paths(entries) => entries,
    };
    let covering = entries.iter().filter_map(|it| match reach(&it.value, instance) {
        Reach::Covers(path) => Some((it, path)),
        Reach::Nothing { .. } => None,
    });
    let covering: Vec<_> = covering.collect();
    let with_entry = |path: Path| {
        let (entry, covered) = covering.iter().find(|it| overlap(&it.1, &path))?;
        let widened = (*covered != entry.value).then(|| (&entry.value, covered.clone()));
        Some(Suppressed { path, entry: &entry.span, widened })
    };
    paths.into_iter().filter_map(with_entry).collect()
}

fn ignored_difference(
    instance: &Instance,
    Suppressed { path, entry, widened }: &Suppressed<'_>,
) -> Finding {
    let summary = if instance.previous.is_some()
        && differ_at(&instance.previous, &instance.prior, path)
    {
        "It was changed outside Terraform, and ignore_changes keeps the plan from putting it back."
    } else {
        "It differs from the configuration, and ignore_changes keeps the plan from changing it."
    };
    let without = match instance.unignored.as_deref() {
        Some(Unignored::Refused(error)) => {
            format!("Without the rule the provider refuses to plan: {error}")
        }
        Some(Unignored::Planned { replace_paths, .. })
            if replace_paths.iter().any(|it| overlap(it, path)) =>
        {
            "Without the rule the object would be REPLACED.".into()
        }
        _ => "Without the rule the plan would update it.".into(),
    };
    let wider = widened.iter().map(|(written, covered)| {
        Evidence::Text(format!("{written} covers all of {covered}: only a map has keys to select by, so this one is passed over."))
    });
    Finding::new(Cause::IgnoreChanges, summary)
        .about(instance)
        .on(path)
        .at(Some(entry))
        .resting_on(Basis::alike(instance, path))
        .with(attributes::versions(instance, path))
        .with([Evidence::Code("matched by", (*entry).clone())])
        .with(wider)
        .with_text(without)
}

fn ineffective_entry(
    block: &ResourcePath,
    entry: &Spanned<Path>,
    instances: &[&Instance],
) -> Option<Finding> {
    let first = instances.first()?;
    let is_anywhere = |path: &Path| {
        instances
            .iter()
            .flat_map(|it| [&it.config, &it.prior, &it.previous])
            .any(|it| value_at(it, path).is_some())
    };
    let mut respelling = None;
    let (reason, fix) = match reach(&entry.value, first) {
        Reach::Nothing { reason, fix, meant } => {
            respelling = meant.map(|it| Patch::default().replace(&entry.span, it.to_string()));
            (reason, fix)
        }
        Reach::Covers(path) if is_computed_only(first, &path) => (
            "Only the provider sets this attribute, so there is no configured value to ignore.",
            "Remove the entry.".into(),
        ),
        Reach::Covers(path) if !is_anywhere(&path) => (
            "No instance has this key or position, in the configuration or live.",
            "Check its spelling and case, or remove it.".into(),
        ),
        Reach::Covers(_) => return None,
    };
    let finding = Finding::new(Cause::IgnoreChanges, "This entry matches nothing.")
        .suspected()
        .about(first)
        .named(block);
    let finding = match respelling {
        Some(patch) => finding.with_patch("Respell the entry.", patch, Goal::DoesLess),
        None => finding,
    };
    let finding = finding
        .on(&entry.value)
        .at(Some(&entry.span))
        .resting_on(Basis::Alike(format!("{block} {reason}")));
    let finding = finding.with([Evidence::Code("entry", entry.span.clone())]);
    Some(finding.with_text(reason).with_fix(fix, "`planscope why` no longer lists the entry."))
}
