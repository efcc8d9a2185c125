//! Masks the versions of one object.

use super::Settings;
use super::copies::{Search, arguments};
use super::same_path::{Source, masked_like};
use super::texts::Texts;
use crate::base::equivalence::same;
use crate::base::schema::Block;
use crate::base::value::{Marks, Value};
use crate::planner::plan::{Instance, Unignored};

/// These say where an object is. An argument that only its schema calls sensitive may well hold the same region or
/// account, and they are no copy of it.
const LOCATIONS: [&str; 2] = ["arn", "region"];

/// What the provider was told about an object.
#[derive(Clone, Copy, Default)]
pub struct Sent<'a> {
    pub config: Option<&'a Value>,
    /// The configuration again, with its sensitive and write-only arguments marked.
    pub secrets: &'a [Value],
    pub settings: Option<&'a Settings>,
}

/// Masks each version where the configuration has a secret, the provider's copies of secrets, and earlier values at
/// the same paths.
pub fn mask_object(instance: &mut Instance, sent: Sent<'_>) {
    let of_provider = sent.settings.map(|it| &it.texts).filter(|it| !it.is_empty());
    let is_marked = sent.config.is_some_and(|it| !it.deep_marks().is_empty());
    let has_own =
        is_marked || !sent.secrets.is_empty() || versions(instance).any(|it| it.holds_secret());
    if !has_own && of_provider.is_none() {
        return;
    }
    let schema = instance.schema.clone();
    let block = schema.as_ref().map(|it| &it.block);
    let is_terraform_data = is_built_in(instance, "terraform_data");
    for version in versions(instance) {
        if let Some((config, block)) = sent.config.zip(block) {
            *version = block.mark_sensitive(&masked_like(version, config, Source::Config));
        }
        if is_terraform_data {
            *version = with_output_like_input(version);
        }
    }
    let own = Texts::of(versions(instance).map(|it| &*it).chain(sent.secrets), 0);
    for texts in [&own].into_iter().chain(of_provider).filter(|it| !it.is_empty()) {
        mask_copies(instance, texts, sent, block);
    }
    if let (Some(previous), Some(prior)) = (&mut instance.previous, &instance.prior) {
        let is_unchanged = previous == prior;
        *previous = if is_unchanged {
            prior.clone()
        } else {
            masked_like(previous, prior, Source::Version)
        };
    }
    if let (Some(planned), Some(prior)) = (&mut instance.planned, &instance.prior) {
        *planned = with_kept_masks(planned, prior, sent.config);
    }
}

fn versions(instance: &mut Instance) -> impl Iterator<Item = &mut Value> {
    let unignored = match instance.unignored.as_deref_mut() {
        Some(Unignored::Planned { value, .. }) => Some(value),
        _ => None,
    };
    [&mut instance.previous, &mut instance.prior, &mut instance.planned]
        .into_iter()
        .flatten()
        .chain(unignored)
}

fn is_built_in(instance: &Instance, type_name: &str) -> bool {
    instance.provider.source.is_built_in()
        && &*instance.address.instance.resource.type_name == type_name
}

/// `output` is known to be a copy of `input`, so even a bool is followed there.
fn with_output_like_input(object: &Value) -> Value {
    object.map_children(|step, member| {
        match (step.name().map(|name| &**name), object.get("input")) {
            (Some("output"), Some(input)) => masked_like(member, input, Source::Version),
            _ => member.clone(),
        }
    })
}

fn mask_copies(instance: &mut Instance, texts: &Texts, sent: Sent<'_>, block: Option<&Block>) {
    let config = sent.config;
    let earliest = instance.previous.as_ref().or(instance.prior.as_ref());
    // Where the plan keeps something else than what is configured, that may be the refresh's.
    let planned = instance.planned.as_ref().map(|planned| {
        planned.map_children(|step, member| match config.and_then(|it| it.child(&step)) {
            Some(written) if member.ty().is_primitive() && !same(written, member) => {
                Value::null(member.ty())
            }
            _ => member.clone(),
        })
    });
    let written = [earliest, planned.as_ref()].into_iter().flatten();
    let written: Vec<Value> = written.map(|it| arguments(it, config, block)).collect();
    let search = Search::new(texts, written.iter().chain(sent.settings.map(|it| &it.value)));
    let has_marked_argument = config.is_some_and(Value::holds_secret);
    for version in versions(instance) {
        let marked = search.returned(version, config, block).map_children(|step, member| {
            let is_location = step.name().is_some_and(|name| LOCATIONS.contains(&&**name));
            match version.child(&step) {
                Some(unmarked) if is_location && !has_marked_argument => unmarked.clone(),
                _ => member.clone(),
            }
        });
        *version = marked;
    }
    // What the refresh changed in an argument is the provider's word too.
    if let (Some(previous), Some(prior)) = (&instance.previous, &mut instance.prior) {
        *prior = prior.map_children(|step, member| {
            let mut known =
                [Some(previous), config].into_iter().flatten().filter_map(|it| it.child(&step));
            if known.any(|it| same(it, member)) {
                member.clone()
            } else {
                search.marked(None, member)
            }
        });
    }
}

/// An attribute that the plan keeps, or that the provider will compute again, is as secret as it was.
fn with_kept_masks(planned: &Value, prior: &Value, config: Option<&Value>) -> Value {
    planned.map_children(|step, member| {
        let written = config.and_then(|it| it.child(&step));
        match prior.child(&step) {
            _ if written.is_some_and(|it| same(it, member)) => member.clone(),
            Some(earlier) if !member.is_known() || same(earlier, member) => {
                masked_like(member, earlier, Source::Version)
            }
            _ => member.clone(),
        }
    })
}

/// The state doesn't record which outputs of a `terraform_remote_state` are sensitive, so a stored one is shown only
/// if `read`, today's result, has it unmarked. One that `read` lacks gets the marks `unsure`.
pub fn mask_stored_outputs(stored: &Value, read: Option<&Value>, unsure: Marks) -> Value {
    let today = read.and_then(|it| it.get("outputs"));
    stored.map_children(|step, member| {
        if step.name().is_none_or(|name| &**name != "outputs") {
            return member.clone();
        }
        member.map_children(|step, output| {
            output.clone().marked(today.and_then(|it| it.child(&step)).map_or(unsure, Value::marks))
        })
    })
}

impl Instance {
    pub fn is_remote_state(&self) -> bool {
        is_built_in(self, "terraform_remote_state")
    }
}
