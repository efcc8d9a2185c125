//! Finds what an object holds that nothing asks for: the configuration leaves the attribute unset, and no other resource
//! accounts for it. The plan accepts such a value, and an apply stores it.

use std::collections::{BTreeMap, BTreeSet};

use super::attributes::{
    self, differ_at, filling_paths, first_few, first_name, is_computed_only, is_unset, overlap,
    value_at,
};
use super::ownership::{is_significant, share_a_word, takes_empty_list};
use super::remainder::Remainder;
use super::{Basis, Cause, Confidence, Context, Evidence, Explanation, Finding, fixes, read_gap};
use crate::base::equivalence::{embedded, fingerprint, is_blank};
use crate::base::text::plural;
use crate::base::value::{Path, Step, Value};
use crate::planner::plan::Instance;
use crate::planner::trial::{Goal, Patch};

/// What was seen and is no finding.
#[derive(Default)]
struct Notes {
    objects: usize,
    computed: Attributes,
    new_to_the_state: Attributes,
    owned: Attributes,
}

/// The places where each type's attribute was seen.
#[derive(Default)]
struct Attributes(BTreeMap<String, Vec<String>>);

impl Attributes {
    fn add(&mut self, object: &Instance, path: &Path, note: &str) {
        let name = first_name(path).map_or("", |it| it);
        let of_type = format!("{}.{name}", object.address.instance.resource.type_name);
        self.0.entry(of_type).or_default().push(format!("{}.{path}{note}", object.address));
    }

    /// A whole plan has many, so there they are counted by type.
    fn sentence(&self, words: &str, is_whole_plan: bool) -> Option<String> {
        let counted = self.0.iter().map(|(name, all)| {
            if all.len() > 1 { format!("{name} ({})", all.len()) } else { name.clone() }
        });
        let list =
            if is_whole_plan { first_few(counted) } else { first_few(self.0.values().flatten()) };
        (!list.is_empty()).then(|| format!("{words} {list}."))
    }
}

pub fn check(context: &Context<'_>, out: &mut Explanation) {
    if context.asked.inputs.is_none() {
        return out
            .unchecked
            .push("Drift in unset attributes: a saved plan lacks the configured values.".into());
    }
    let (mut found, mut notes) = (Vec::new(), Notes::default());
    let ignored: BTreeSet<_> = (out
        .findings
        .iter()
        .filter(|it| it.cause == Cause::IgnoreChanges && it.confidence == Confidence::Confirmed))
    .filter_map(|it| Some((it.object.as_ref()?, first_name(it.attribute.as_ref()?)?)))
    .collect();
    for instance in
        context.existing_objects().filter(|it| it.config.is_some() && !it.action().is_replace())
    {
        let is_ignored = |path: &Path| {
            first_name(path).is_some_and(|it| ignored.contains(&(&instance.address, it)))
        };
        let remainder = context.remainder(instance);
        notes.add(context, instance, &remainder);
        found.extend(
            Unset { context, remainder: &remainder, is_ignored: &is_ignored }.findings(&mut notes),
        );
    }
    if found.is_empty() && notes.objects > 0 {
        let objects = plural(notes.objects, "object");
        out.checked.push(format!(
            "Nothing that the configuration leaves unset has drifted, in {objects}."
        ));
    }
    let lists = [
        ("Other resources here account for what is in", notes.owned),
        (
            "The state was written by a provider release without these, so they are no drift:",
            notes.new_to_the_state,
        ),
        ("These changed, but only their providers set them:", notes.computed),
    ];
    out.checked.extend(
        lists.iter().filter_map(|(words, all)| all.sentence(words, context.query.focus.is_none())),
    );
    out.findings.append(&mut found);
}

impl Notes {
    fn add(&mut self, context: &Context<'_>, instance: &Instance, remainder: &Remainder<'_>) {
        self.objects += 1;
        for share in
            remainder.shares.iter().filter(|it| !it.owners.is_empty() && it.rivals.is_empty())
        {
            let path = Path::attribute(share.attribute.clone());
            if context.query.touches(&path)
                && filling_paths(&path).is_none()
                && !is_computed_only(instance, &path)
            {
                let owners = first_few(share.owners.iter().map(|it| &it.address));
                self.owned.add(instance, &path, &format!(" ({owners})"));
            }
        }
        for path in attributes::drifted(instance) {
            if remainder.is_new_to_the_state(&path) && context.query.touches(&path) {
                self.new_to_the_state.add(instance, &path, "");
            }
        }
    }
}

/// The unset attributes of one object.
struct Unset<'c, 'a> {
    context: &'c Context<'a>,
    remainder: &'c Remainder<'a>,
    /// Whether an `ignore_changes` finding already covers the path.
    is_ignored: &'c dyn Fn(&Path) -> bool,
}

impl Unset<'_, '_> {
    fn findings(&self, notes: &mut Notes) -> Vec<Finding> {
        let (object, query) = (&*self.remainder.object, self.context.query);
        let is_left = |path: &Path| {
            is_unset(object, path)
                && !differ_at(&object.prior, &object.planned, path)
                && !(self.is_ignored)(path)
        };
        let mut found = Vec::new();
        // Attributes whose every element should have an owner, whether or not the state has it already.
        let mut in_parts = Vec::new();
        let drift = self.remainder.drifted();
        for (step, live) in object.prior.iter().flat_map(Value::steps) {
            let path = Path(vec![step]);
            let has_drifted = || drift.iter().any(|it| path.contains(it));
            let is_document = live.as_str().is_some_and(|it| it.starts_with('{'));
            if (live.children().next().is_some() || is_document || has_drifted())
                && is_left(&path)
                && query.touches(&path)
            {
                if self.is_set_in_parts(&path) {
                    found.extend(self.unowned(&path));
                    in_parts.push(path);
                } else if !has_drifted() {
                    found.extend(
                        self.left_on(&path, live).or_else(|| self.unowned_document(&path, live)),
                    );
                }
            }
        }

        let (left, handled): (Vec<&Path>, Vec<&Path>) = drift.iter().partition(|it| is_left(it));
        let change = |path: &Path| {
            [&object.previous, &object.prior].map(|it| value_at(it, path).as_ref().map(fingerprint))
        };
        let handled: BTreeSet<_> = handled.into_iter().map(change).collect();
        for path in left
            .into_iter()
            .filter(|path| query.touches(path) && !in_parts.iter().any(|it| it.contains(path)))
        {
            match query.attribute() {
                // Providers repeat some attributes in others.
                None if handled.contains(&change(path)) => {}
                None if is_computed_only(object, path) => notes.computed.add(object, path, ""),
                _ => found.push(self.drifted(path)),
            }
        }

        // Any other stored value may be the cloud's default, so it is reported only if the user names or observes it.
        let observed = query
            .observed
            .iter()
            .filter(|it| read_gap::agrees(it, object))
            .map(|it| (&it.attribute, true));
        let named =
            query.attribute().filter(|_| query.observed.is_empty()).map(|path| (path, false));
        for (path, is_seen) in observed.chain(named) {
            let has_value = value_at(&object.prior, path).is_some_and(|it| !is_blank(&it));
            let is_told =
                found.iter().any(|it| it.attribute.as_ref().is_some_and(|it| overlap(it, path)));
            let is_owned = self.remainder.share(path).is_some() || filling_paths(path).is_some();
            if has_value
                && !is_told
                && !is_owned
                && is_left(path)
                && !is_computed_only(object, path)
            {
                let finding = self.finding(
                    path,
                    "The configuration leaves it unset, so any live value is accepted.",
                );
                let finding = finding.with(attributes::versions(object, path)).with_fix(
                    format!("To have the plan enforce a value, configure {path}."),
                    format!("The plan changes {path} when the live value differs."),
                );
                found.push(if is_seen { finding } else { finding.suspected() });
            }
        }
        found
    }

    fn is_set_in_parts(&self, path: &Path) -> bool {
        let object = &*self.remainder.object;
        let has_elements = value_at(&object.prior, path).is_some_and(|it| it.items().is_some());
        has_elements
            && !is_computed_only(object, path)
            && first_name(path)
                .is_some_and(|name| self.context.owners.is_set_in_parts(object, name))
    }

    /// The elements that no resource accounts for. One that has gone is no finding: nothing asked for it.
    fn unowned(&self, path: &Path) -> Option<Finding> {
        let (object, owners) = (&*self.remainder.object, &self.context.owners);
        let live = value_at(&object.prior, path)?;
        let is_told = |it: &&Value| is_significant(it) && !owners.is_a_default(it);
        let mut elements = live.children().filter(is_told).peekable();
        elements.peek()?;
        let stored = value_at(&object.previous, path);
        let stored: BTreeSet<u64> =
            stored.iter().flat_map(Value::children).map(fingerprint).collect();
        let is_new = elements.any(|it| !stored.contains(&fingerprint(it)));
        let written = attributes::setting(self.context.block(object), path);
        let summary = match (is_new, written) {
            (true, _) => {
                "This was added outside Terraform, or from another state: no resource here accounts for it."
            }
            (false, Some(_)) => {
                "Its blocks now come to none, which counts as unset. So the plan leaves this in place."
            }
            (false, None) => {
                "No resource here accounts for this. An apply has stored it, so it no longer shows as drift."
            }
        };
        let mut shown: Vec<Value> = live.children().filter(is_told).map(without_blanks).collect();
        let shown = if shown.len() == 1 { shown.remove(0) } else { Value::tuple(shown) };
        let shown = shown.marked(attributes::marks_at(object, path));
        let mut finding =
            self.finding(path, summary).with([Evidence::Value("unowned", Some(shown))]);
        // Whoever removes it by hand must find the object in the cloud.
        let id = Path::attribute("id");
        let holder = value_at(&object.prior, &id)
            .filter(|it| !is_blank(it))
            .map(|_| attributes::version("in", &object.prior, object, &id));
        finding = finding.with(holder).with(written.map(|it| Evidence::Code("set by", it.clone())));
        if !is_new && written.is_none() {
            finding = finding.with_text("It was added by hand or from another state, or its block was the last and was removed.");
        }
        let siblings = self.remainder.share(path).map_or(&[][..], |it| &it.owners);
        let name = first_name(path)?;
        let fix = if !siblings.is_empty() {
            finding = finding.with_text(format!(
                "The rest is set by {}.",
                first_few(siblings.iter().map(|it| &it.address))
            ));
            format!(
                "Remove it by hand, or import it as a resource like those. Don't configure {name} here: the plan would then remove what they set."
            )
        } else if takes_empty_list(object, name) {
            let block = self
                .context
                .block(object)
                .filter(|it| written.is_none() && it.repetition.expr().is_none());
            if let Some(whole) = block.and_then(|it| it.spans.first()) {
                let caption = format!(
                    "To remove it, say that {name} is to be empty. The next apply then removes all that is in it."
                );
                let patch = Patch::default().insert_in(whole, &format!("{name} = []"));
                finding = finding.with_patch(
                    caption,
                    patch,
                    Goal::Changes(object.address.clone(), path.clone()),
                );
            }
            format!(
                "To remove it, write {name} = [] in place of any {name} blocks; that removes what other states added too. To keep it, configure it."
            )
        } else {
            "Remove it by hand, or import it as a resource of its own.".into()
        };
        Some(finding.with_fix(fix, "`planscope why` no longer lists it."))
    }

    /// A feature that is on, though no block asks for it. Clouds seldom turn one on by themselves.
    fn left_on(&self, path: &Path, live: &Value) -> Option<Finding> {
        let object = &*self.remainder.object;
        object.schema.as_ref()?.block.blocks.get(first_name(path)?)?;
        let is_on = live.child(&Step::Index(0))?.get("enabled")?.as_bool()?;
        if !is_on || self.remainder.share(path).is_some() {
            return None;
        }
        let summary = "It is enabled, and no block asks for that. Without a block, the provider keeps what the object has.";
        let finding =
            self.finding(path, summary).suspected().with(attributes::versions(object, path));
        Some(finding.with_text("Its block was removed, it was turned on by hand, or it is the cloud's default.").with_fix(
            format!("Write a {path} block that says whether it should be enabled."),
            "The plan enforces that.",
        ))
    }

    /// A policy that a resource of its own would set, and none does. A cloud's default usually says so in its `Id`.
    fn unowned_document(&self, path: &Path, live: &Value) -> Option<Finding> {
        let object = &*self.remainder.object;
        let document = embedded::json(live.as_str()?)?;
        if !is_significant(&document)
            || document.get("Id").and_then(Value::as_str).is_some_and(|it| it.contains("default"))
            || is_computed_only(object, path)
            || self.remainder.share(path).is_some()
            || !self.context.owners.has_type_for(object, first_name(path)?)
        {
            return None;
        }
        let summary = "No resource here sets this. It was set by hand or from another state and an apply has stored it, or it is the cloud's default.";
        let finding = self.finding(path, summary).suspected().with([attributes::version(
            "unowned",
            &object.prior,
            object,
            path,
        )]);
        Some(finding.with_fix(
            format!("Remove it by hand, or configure {path}."),
            "`planscope why` no longer lists it.",
        ))
    }

    fn drifted(&self, path: &Path) -> Finding {
        let object = &*self.remainder.object;
        let name = first_name(path).map_or("it", |name| name);
        let fix = if is_computed_only(object, path) {
            format!(
                "No configuration can set {name}. To be told when it changes, add a postcondition on self.{name}."
            )
        } else if fixes::may_be_rotation(object, path) {
            format!(
                "If the secret was rotated, give the configuration the new one. Don't configure {name} with the stored value: that would put the old secret back in use."
            )
        } else {
            format!(
                "Find out who changed it, and why. Configuring {name} with the stored value would undo their change; with the live value, it keeps it."
            )
        };
        let is_computed = attributes::attribute(object, path).is_some_and(|it| it.computed);
        let stored = value_at(&object.previous, path);
        let was_unread =
            stored.as_ref().is_some_and(|it| it.is_null() && is_computed && path.0.len() == 1)
                || stored.is_none_or(|it| !is_significant(&it))
                    && self.remainder.is_from_an_earlier_release();
        let beside = self.remainder.shares.iter().find(|it| {
            share_a_word(&it.attribute, name)
                && is_computed_only(object, &Path::attribute(it.attribute.clone()))
        });
        let finding = if let Some((share, owner)) =
            beside.and_then(|it| Some((it, it.owners.first()?)))
        {
            let summary = format!(
                "It has changed along with {}, which {} sets. That may be its doing too.",
                share.attribute, owner.address
            );
            self.finding(path, &summary).suspected()
        } else if was_unread {
            let summary = "The state had no value for it, and the configuration leaves it unset. It was set by hand, or the provider did not read it before.";
            self.finding(path, summary).suspected()
        } else {
            self.finding(
                path,
                "It was changed outside Terraform, and the configuration leaves it unset.",
            )
        };
        finding
            .with(attributes::versions(object, path))
            .with_fix(fix, format!("The plan changes {name} when the live value differs."))
    }

    fn finding(&self, path: &Path, summary: &str) -> Finding {
        let object = &*self.remainder.object;
        Finding::new(Cause::Unconfigured, summary)
            .about(object)
            .on(path)
            .at(attributes::setting(self.context.block(object), path))
            .resting_on(Basis::alike(object, path))
    }
}

/// An element with only the attributes that say something. Port 0 does.
fn without_blanks(element: &Value) -> Value {
    let Some(fields) = element.fields() else { return element.clone() };
    let set = fields.cloned().filter(|(_, it)| !is_blank(it) && it.as_bool() != Some(false));
    Value::object(set).marked(element.marks())
}
