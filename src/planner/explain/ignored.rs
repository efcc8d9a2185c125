//! Finds the differences that `ignore_changes` keeps out of the plan, and entries that match nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::attributes::{
    self, differ_at, differing, is_computed_only, is_unset, overlap, value_at,
};
use super::{Cause, Context, Evidence, Explanation, Finding};
use crate::base::address::ResourcePath;
use crate::base::source::{Span, Spanned};
use crate::base::text::plural;
use crate::base::value::{Path, Step, Type};
use crate::lang::config::IgnoreChanges;
use crate::planner::plan::{Instance, Unignored};

pub fn check(context: &Context<'_>, out: &mut Explanation) {
    if context.providers.is_none() {
        return out
            .unchecked
            .push("ignore_changes: that takes the workspace, or a whole recording of it.".into());
    }
    let mut blocks: BTreeMap<ResourcePath, (&IgnoreChanges, Vec<&Instance>)> = BTreeMap::new();
    // A suggestion for a block must suit all of its instances, whichever is asked about.
    for instance in
        context.refreshed.instances.iter().filter(|it| it.config.is_some() && it.prior.is_some())
    {
        let rules = context.block(instance).map(|it| &it.lifecycle.ignore_changes);
        if let Some(rules) = rules.filter(|it| !matches!(it, IgnoreChanges::Nothing)) {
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
        let suppressed: Vec<_> = instances.iter().map(|it| (*it, suppressed(it, rules))).collect();
        let needed: BTreeSet<&Path> =
            suppressed.iter().flat_map(|(_, all)| all).map(|(path, _)| path).collect();
        let narrowest: Vec<String> = needed.iter().map(ToString::to_string).collect();
        for (instance, all) in
            suppressed.iter().filter(|(it, _)| context.query.is_about(&it.address.instance))
        {
            let asked = all.iter().filter(|(path, _)| context.query.touches(path));
            out.findings.extend(
                asked.map(|(path, entry)| {
                    ignored_difference(instance, path, entry, rules, &narrowest)
                }),
            );
        }
        if let IgnoreChanges::Paths(entries) = rules {
            let asked = entries.iter().filter(|it| context.query.touches(&it.value));
            out.findings
                .extend(asked.filter_map(|entry| ineffective_entry(path, entry, instances)));
        }
    }
    if blocks.is_empty() {
        out.checked.push("No ignore_changes rule applies.".into());
    } else if out.findings.len() == before {
        out.checked.push(format!(
            "Planned without their ignore_changes, {} gave the same result.",
            plural(blocks.len(), "block")
        ));
    }
}

/// Each path that would change without `ignore_changes`, with the entry that suppresses the change.
fn suppressed<'a>(instance: &Instance, rules: &'a IgnoreChanges) -> Vec<(Path, &'a Span)> {
    // A replacement uses the configuration as written, so the rules hold nothing back.
    if instance.action().is_replace() {
        return Vec::new();
    }
    let unignored = match instance.unignored.as_deref() {
        None => return Vec::new(),
        Some(Unignored::Planned { value, .. }) => Some(value.clone()),
        Some(Unignored::Refused(_)) => instance.config.clone(),
    };
    let mut paths = differing(instance.prior.as_ref(), unignored.as_ref());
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
    let entry = |path: &Path| match rules {
        IgnoreChanges::Nothing => None,
        IgnoreChanges::All(span) => Some(span),
        IgnoreChanges::Paths(entries) => {
            entries.iter().find(|it| overlap(&it.value, path)).map(|it| &it.span)
        }
    };
    paths.into_iter().filter_map(|path| entry(&path).map(|span| (path, span))).collect()
}

fn ignored_difference(
    instance: &Instance,
    path: &Path,
    entry: &Span,
    rules: &IgnoreChanges,
    narrowest: &[String],
) -> Finding {
    let summary = if differ_at(&instance.previous, &instance.prior, path) {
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
    let finding = Finding::new(Cause::IgnoreChanges, summary)
        .about(instance)
        .on(path)
        .at(Some(entry))
        .with(attributes::versions(instance, path))
        .with([Evidence::Code("matched by", entry.clone())])
        .with_text(without);
    let confirm = format!("The plan changes {path}, or `planscope why` no longer lists it.");
    if let IgnoreChanges::All(_) = rules {
        let fix = "Replace `all` with this list, the narrowest that keeps today's plan. Then drop each entry that Terraform should enforce.";
        return finding
            .with_fix(fix, confirm)
            .with_snippet(format!("ignore_changes = [{}]", narrowest.join(", ")));
    }
    finding.with_fix(
        "Remove the entry to enforce the configured value, or configure the live one.",
        confirm,
    )
}

fn ineffective_entry(
    block: &ResourcePath,
    entry: &Spanned<Path>,
    instances: &[&Instance],
) -> Option<Finding> {
    let (path, first) = (&entry.value, instances.first()?);
    let is_map = |depth: usize| {
        value_at(&first.config, &Path(path.0[..depth].to_vec()))
            .is_some_and(|it| matches!(it.ty(), Type::Map(_)))
    };
    let dotted = (0..path.0.len())
        .find(|&depth| matches!(path.0[depth], Step::Attribute(_)) && is_map(depth));
    let is_anywhere = |it: &&Instance| {
        [&it.config, &it.prior, &it.previous].iter().any(|it| value_at(it, path).is_some())
    };
    let (reason, fix) = if let Some(depth) = dotted {
        let mut keyed = path.clone();
        keyed.0[depth] = Step::Key(path.0[depth].name()?.clone());
        (
            "A map's key must be in brackets; after a dot it has no effect.",
            format!("Write {keyed}."),
        )
    } else if is_computed_only(first, path) {
        (
            "Only the provider sets this attribute, so there is no configured value to ignore.",
            "Remove the entry.".into(),
        )
    } else if !instances.iter().any(is_anywhere) {
        (
            "No instance has this key or position, in the configuration or live.",
            "Check its spelling and case, or remove it.".into(),
        )
    } else {
        return None;
    };
    let finding = Finding::new(Cause::IgnoreChanges, "This entry matches nothing.")
        .suspected()
        .about(first)
        .named(block);
    let finding =
        finding.on(path).at(Some(&entry.span)).with([Evidence::Code("entry", entry.span.clone())]);
    Some(finding.with_text(reason).with_fix(fix, "`planscope why` no longer lists the entry."))
}
