//! The patches to try for a finding, the best first.

use std::collections::BTreeSet;

use super::Proposal;
use super::advice::may_be_rotation;
use crate::base::address::{InstanceAddress, ModulePath, Name};
use crate::base::equivalence::same;
use crate::base::host::Flavor;
use crate::base::source::Span;
use crate::base::value::{Path, Step, Value, convert};
use crate::lang::config::{IgnoreChanges, ResourceBlock};
use crate::lang::syntax::{self, Block, Expr, ExprKind};
use crate::planner::explain::attributes::{
    self, differ_at, differing, is_computed_only, is_unset, marks_at, overlap, value_at,
};
use crate::planner::explain::{Cause, Confidence, Context, Finding, SourceLocation};
use crate::planner::origins::{Item, Origin, Role, Source, Subject, Tracer};
use crate::planner::plan::{Instance, InstanceKind, OrphanReason, Unignored};
use crate::planner::trial::{Goal, Patch, literal};

/// An `ignore_changes` entry is narrowed to no more entries than these.
const MOST_ENTRIES: usize = 12;

pub fn proposals(context: &Context<'_>, finding: &Finding) -> Vec<Proposal> {
    let Some(instance) = context.subject(finding) else { return Vec::new() };
    let Some(block) = context.block(instance) else {
        let forgetting = (finding.cause == Cause::Orphan).then(|| forget(context, instance));
        return forgetting.flatten().into_iter().collect();
    };
    let editor = Editor { context, instance, block, finding };
    let is_asked = context.query.focus.is_some();
    let candidates = match (finding.cause, &finding.attribute) {
        (Cause::IgnoreChanges, Some(path)) if finding.confidence == Confidence::Confirmed => {
            [editor.stop_ignoring(path), editor.configure_live(path)]
        }
        (Cause::IgnoreChanges, Some(path)) => [editor.drop_idle_entry(path), None],
        (Cause::Drift | Cause::ForcesReplacement, Some(path)) => {
            [editor.configure_live(path), editor.ignore(path)]
        }
        // Most edits are meant, so undoing one is offered only to someone who asks about it.
        (Cause::ConfigChanged, Some(path)) if is_asked => [editor.configure_live(path), None],
        (Cause::Unconfigured, Some(path)) => [editor.configure_stored(path), None],
        (Cause::ReplaceTriggered, _) => [editor.narrow_trigger(), None],
        (Cause::DeferredRead, None) => [editor.drop_dependency(), None],
        _ => [None, None],
    };
    candidates.into_iter().flatten().collect()
}

struct Editor<'a> {
    context: &'a Context<'a>,
    instance: &'a Instance,
    block: &'a ResourceBlock,
    finding: &'a Finding,
}

impl Editor<'_> {
    /// Lets this one difference through, and goes on ignoring the others.
    fn stop_ignoring(&self, path: &Path) -> Option<Proposal> {
        if may_be_rotation(self.instance, path) {
            return None;
        }
        let mut others = self.ignored_paths();
        others.retain(|it| !overlap(it, path));
        let list = |paths: &BTreeSet<Path>| {
            paths.iter().map(Path::to_string).collect::<Vec<_>>().join(", ")
        };
        let patch = match &self.block.lifecycle.ignore_changes {
            IgnoreChanges::Nothing => return None,
            IgnoreChanges::All(all) => {
                let widened = |other: &Path| match other.0.first() {
                    Some(first) if path.0.first() != Some(first) => Path(vec![first.clone()]),
                    _ => other.clone(),
                };
                others = others.iter().map(widened).collect();
                if all.file().is_json() && others.is_empty() {
                    Patch::default().replace(all, "[]")
                } else if others.is_empty() {
                    self.without_ignore_changes()?
                } else {
                    Patch::default().replace(all, format!("[{}]", list(&others)))
                }
            }
            IgnoreChanges::Paths(entries) => {
                let entry = entries.iter().find(|it| overlap(&it.value, path))?;
                others.retain(|it| entry.value.contains(it));
                if others.is_empty() {
                    self.without_entry(&entry.span, entries.len())?
                } else {
                    Patch::default().replace(&entry.span, list(&others))
                }
            }
        };
        let caption =
            format!("Stop ignoring {path}. The next apply then overwrites its live value.");
        let goal = Goal::Changes(self.instance.address.clone(), path.clone());
        let otherwise = "Keep the entry. To end the difference, configure the live value.";
        let proposal = Proposal::new(caption, patch, goal);
        (others.len() <= MOST_ENTRIES)
            .then(|| Proposal { otherwise: Some(otherwise.into()), ..proposal })
    }

    /// All that `ignore_changes` holds back in any instance of the block.
    fn ignored_paths(&self) -> BTreeSet<Path> {
        let mut found = BTreeSet::new();
        for instance in self.siblings() {
            let unignored = match instance.unignored.as_deref() {
                Some(Unignored::Planned { value, .. }) => Some(value),
                Some(Unignored::Refused(_)) => instance.config.as_ref(),
                None => continue,
            };
            let paths = differing(instance.planned.as_ref(), unignored).into_iter();
            let is_derived = |path: &Path| {
                let attribute = attributes::attribute(instance, path);
                is_unset(instance, path) && attribute.is_some_and(|it| it.computed)
            };
            found.extend(paths.filter(|it| !is_derived(it)));
        }
        found
    }

    /// Every instance of the block, this one included.
    fn siblings(&self) -> impl Iterator<Item = &Instance> {
        let instances = self.context.refreshed.instances.iter();
        instances.filter(|it| it.span.as_ref() == Some(&self.block.header))
    }

    fn drop_idle_entry(&self, path: &Path) -> Option<Proposal> {
        let IgnoreChanges::Paths(entries) = &self.block.lifecycle.ignore_changes else {
            return None;
        };
        let entry = entries.iter().find(|it| it.value == *path)?;
        if !is_computed_only(self.instance, path) {
            return None;
        }
        let patch = self.without_entry(&entry.span, entries.len())?;
        Some(Proposal::new("Remove the entry.", patch, Goal::Succeeds))
    }

    fn without_entry(&self, entry: &Span, entries: usize) -> Option<Patch> {
        if entries > 1 || entry.file().is_json() {
            Some(Patch::default().remove_item(entry))
        } else {
            self.without_ignore_changes()
        }
    }

    /// Removes the argument from each file that has it, with its `lifecycle` block if that holds nothing else.
    fn without_ignore_changes(&self) -> Option<Patch> {
        let mut patch = Patch::default();
        let mut settings = self.block.settings.iter();
        let setting = settings.find(|it| it.in_lifecycle && &*it.name == "ignore_changes")?;
        // An `all` that an override repeats would take effect in its place.
        let repeats = setting.replaces.iter().filter(|it| it.text().ends_with("all"));
        for argument in repeats.chain([&setting.span]) {
            let lifecycle =
                lifecycle_of(self.block.spans.iter().find(|it| it.contains(argument))?)?;
            let content = lifecycle.body.loose_content();
            let is_alone = content.attributes.len() + content.blocks.len() == 1;
            patch = patch.remove(if is_alone { &lifecycle.span } else { argument });
        }
        Some(patch)
    }

    /// Writes the live value where the configured one entered, if that is one constant.
    fn configure_live(&self, path: &Path) -> Option<Proposal> {
        let configured = value_at(&self.instance.config, path)?;
        let live = value_at(&self.instance.prior, path)?;
        let text = self.literal_at(&live, path)?;
        let InstanceAddress { module, resource, key } = self.instance.address.instance.clone();
        let subject = Subject::new(module, Item::Arguments(resource, key), path.clone());
        let origins = Tracer::of(self.context.refreshed)?.sources(&subject)?;
        let entries = origins.entries();
        let mut sources = entries.iter().filter(|it| it.role == Role::Source).map(|it| it.origin);
        let (Some(origin), None) = (sources.next(), sources.next()) else { return None };
        let is_written =
            matches!(origin.source, Source::Constant | Source::Default | Source::Given(_));
        let value = origin.value.as_ref()?;
        let converted = convert(value, &configured.ty()).ok()?;
        if !is_written || !same(&converted, &configured) {
            return None;
        }
        let patch = Patch::default()
            .replace(&origin.expression.clone().or_else(|| self.given_at(origin))?, text);
        let goal = Goal::Leaves(self.instance.address.clone(), path.clone());
        Some(Proposal::new(format!("To keep the live {path}, configure it."), patch, goal))
    }

    /// Where a variable file or a default writes the part of a variable that an origin ends at.
    fn given_at(&self, origin: &Origin) -> Option<Span> {
        let Subject { module, item: Item::Variable(name), want } =
            origin.last_hop().subject.as_ref()?
        else {
            return None;
        };
        let inputs = self.context.refreshed.inputs.as_ref()?;
        let whole = if origin.source == Source::Default {
            let variables = &inputs.config.descendant(&module.path())?.module.variables;
            variables.get(name)?.written_defaults.last()?.clone()
        } else {
            let file =
                syntax::parse_file(inputs.variables.get(name)?.span.as_ref()?.file()).ok()?;
            file.loose_content().attribute(name)?.expr.clone()
        };
        Some(want.path.0.iter().try_fold(&whole, written_part)?.span.clone())
    }

    /// Only for a single value that drifted. Ignoring a whole list of rules would hide the next rule that is added too.
    fn ignore(&self, path: &Path) -> Option<Proposal> {
        let Instance { previous, prior, planned, .. } = self.instance;
        let is_single = |it: &Option<Value>| value_at(it, path).is_none_or(|it| is_scalar(&it));
        if !differ_at(previous, prior, path)
            || differ_at(previous, planned, path)
            || !is_single(prior)
            || !is_single(planned)
            || is_computed_only(self.instance, path)
        {
            return None;
        }
        let (whole, argument) = (self.block.spans.first()?, format!("ignore_changes = [{path}]"));
        let patch = match (&self.block.lifecycle.ignore_changes, lifecycle_of(whole)) {
            (IgnoreChanges::All(_), _) => return None,
            (IgnoreChanges::Paths(entries), _) => {
                Patch::default().insert_after(&entries.last()?.span, format!(", {path}"))
            }
            (IgnoreChanges::Nothing, Some(lifecycle)) => {
                match lifecycle.body.loose_content().attribute("ignore_changes") {
                    Some(empty) => Patch::default().replace(&empty.span, argument),
                    None => Patch::default().insert_in(&lifecycle.span, &argument),
                }
            }
            (IgnoreChanges::Nothing, None) => {
                Patch::default().insert_in(whole, &format!("\nlifecycle {{\n  {argument}\n}}"))
            }
        };
        let caption =
            format!("To keep the live {path}, ignore it. No plan will then see it change again.");
        Some(Proposal::new(
            caption,
            patch,
            Goal::Leaves(self.instance.address.clone(), path.clone()),
        ))
    }

    /// Sets an argument to the value that it had before it drifted. A collection is left alone, since other resources
    /// may manage its elements.
    fn configure_stored(&self, path: &Path) -> Option<Proposal> {
        let Instance { previous, prior, .. } = self.instance;
        let stored = value_at(previous, path).filter(|it| is_scalar(it) && !it.is_null())?;
        if path.0.len() > 1
            || !differ_at(previous, prior, path)
            || is_computed_only(self.instance, path)
            || may_be_rotation(self.instance, path)
            || self.siblings().count() > 1
        {
            return None;
        }
        let argument = format!("{path} = {}", self.literal_at(&stored, path)?);
        let patch = Patch::default().insert_in(self.block.spans.first()?, &argument);
        let caption = format!(
            "If the change was not meant, configure the earlier {path}. The next apply then undoes the change."
        );
        let goal = Goal::Changes(self.instance.address.clone(), path.clone());
        let otherwise = format!("Leave {path} unset, or set it to its live value.");
        Some(Proposal { otherwise: Some(otherwise), ..Proposal::new(caption, patch, goal) })
    }

    fn literal_at(&self, value: &Value, path: &Path) -> Option<String> {
        let text = literal(&value.clone().marked(marks_at(self.instance, path)))?;
        (is_scalar(value) || value.children().all(is_scalar)).then_some(text)
    }

    fn narrow_trigger(&self) -> Option<Proposal> {
        let mut entries = self.block.lifecycle.replace_triggered_by.iter().map(|it| &it.span);
        let entry = entries.find(|it| self.is_source(it))?;
        let last_name = entry.text().rsplit(']').next()?;
        let names_attribute =
            last_name.matches('.').count() > usize::from(last_name == entry.text());
        if names_attribute {
            return None;
        }
        let caption = format!("To fire only when {} is replaced, name its id.", entry.text());
        let patch = Patch::default().insert_after(entry, ".id");
        Some(Proposal::new(caption, patch, Goal::Keeps(self.instance.address.clone())))
    }

    /// Removes the `depends_on` entry that puts the read off: the data source's own, or that of a module around it.
    fn drop_dependency(&self) -> Option<Proposal> {
        let configs = self.context.refreshed.inputs.as_ref()?.config.all();
        let calls = configs.iter().flat_map(|it| it.module.calls.values());
        let mut entries = self.block.depends_on.iter().chain(calls.flat_map(|it| &it.depends_on));
        let entry = &entries.find(|it| self.is_source(&it.span))?.span;
        let caption = format!("If nothing here must wait for {}, drop the entry.", entry.text());
        let goal = Goal::Leaves(self.instance.address.clone(), Path::default());
        Some(Proposal::new(caption, Patch::default().remove_item(entry), goal))
    }

    fn is_source(&self, span: &Span) -> bool {
        self.finding.source == Some(SourceLocation::from(span))
    }
}

/// A `removed` block, for an object whose block or module call is gone.
fn forget(context: &Context<'_>, instance: &Instance) -> Option<Proposal> {
    let inputs = context.refreshed.inputs.as_ref()?;
    let block = instance.address.instance.path();
    let from = match instance.kind {
        InstanceKind::Orphan(OrphanReason::ResourceRemoved) => block.to_string(),
        InstanceKind::Orphan(OrphanReason::ModuleCallRemoved) => {
            let names: &[Name] = block.module.names();
            let mut calls = (1..=names.len()).map(|it| ModulePath::from_iter(names[..it].to_vec()));
            calls.find(|it| inputs.config.descendant(it).is_none())?.to_string()
        }
        _ => return None,
    };
    if context.is_before("1.7.0") {
        return None;
    }
    // OpenTofu's block always forgot, and took no `lifecycle`, until 1.10.
    let lifecycle = if inputs.host.flavor == Flavor::OpenTofu && context.is_before("1.10.0") {
        ""
    } else {
        "\n  lifecycle {\n    destroy = false\n  }\n"
    };
    let text = format!("removed {{\n  from = {from}\n{lifecycle}}}");
    let caption = format!("To keep {from} with nothing managing it, forget it.");
    let patch = Patch::default().add_to(inputs, "removed.tf", &text);
    Some(Proposal::new(caption, patch, Goal::Keeps(instance.address.clone())))
}

fn written_part<'a>(expr: &'a Expr, step: &Step) -> Option<&'a Expr> {
    match (&expr.kind, step) {
        (ExprKind::Tuple(items), Step::Index(index)) => items.get(*index),
        (ExprKind::Object(entries), Step::Attribute(name) | Step::Key(name)) => {
            let is_named = |key: &Expr| matches!(&key.kind, ExprKind::Literal(it) if it.as_str() == Some(name));
            entries.iter().rfind(|(key, _)| is_named(key)).map(|(_, value)| value)
        }
        _ => None,
    }
}

fn is_scalar(value: &Value) -> bool {
    value.is_known() && value.fields().is_none() && value.items().is_none()
}

/// The `lifecycle` block in a resource block of native syntax.
fn lifecycle_of(resource: &Span) -> Option<Block> {
    let file = syntax::parse_file(resource.file()).ok()?;
    let content = file.loose_content();
    let block = content.blocks.iter().find(|it| it.span == *resource)?;
    block.body.loose_content().blocks_of("lifecycle").next().cloned()
}
