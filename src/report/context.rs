//! Says where a plan looked, and how much of it was read.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::words::{self, Counts, plural};
use super::{Line, Role};
use crate::base::address::ProviderAddress;
use crate::base::host::short_name;
use crate::planner::graph::NodeKind;
use crate::planner::plan::{CloudLocation, Instance, Plan, RunContext};

pub type Locations = BTreeMap<ProviderAddress, CloudLocation>;

/// `envs/prod · workspace default · s3 tfstate/prod.tfstate, serial 12 · aws 123456789012 us-east-1`. It is empty for
/// a saved plan.
pub fn line(plan: &Plan) -> Line {
    Line::joined(parts(plan, &plan.provider_locations()), " · ")
}

/// [`line`], wrapped.
pub fn lines(plan: &Plan, width: usize) -> Vec<Line> {
    wrapped(parts(plan, &plan.provider_locations()), width)
}

/// The parts of [`line`], for a caller that knows more about the providers, or has to wrap them.
pub fn parts(plan: &Plan, locations: &Locations) -> Vec<Line> {
    let RunContext { directory, workspace, .. } = &plan.context;
    let mut parts = Vec::new();
    if let Some(directory) = directory {
        parts.push(Line::of(Role::Plain, short_name(directory)));
    }
    parts.extend(workspace.iter().map(|it| labelled("workspace ", it)));
    parts.retain(|it| !it.is_empty());
    parts.extend(later_parts(plan, locations));
    parts
}

/// The parts of [`line`] that follow the workspace, for a title that names that already.
pub fn state_and_accounts(plan: &Plan) -> Vec<Line> {
    later_parts(plan, &plan.provider_locations())
}

fn later_parts(plan: &Plan, locations: &Locations) -> Vec<Line> {
    let RunContext { workspace, backend, .. } = &plan.context;
    let mut parts = Vec::from_iter(backend.iter().map(|it| {
        let name = [Some(&it.kind), it.location.as_ref()].into_iter().flatten();
        labelled("backend ", &name.map(String::as_str).collect::<Vec<_>>().join(" "))
    }));
    if workspace.is_some() && plan.inputs.is_some() {
        parts.push(match serial(plan) {
            Some(serial) => labelled("serial ", &serial.to_string()),
            None => Line::of(Role::Warning, "no state"),
        });
    }
    for (provider, CloudLocation { account, region }) in locations {
        let account = account.iter().map(|it| labelled("account ", it));
        let known =
            Line::joined(account.chain(region.iter().map(|it| Line::of(Role::Plain, it))), " ");
        if !known.is_empty() {
            parts.push(
                Line::of(Role::Muted, format!("{} ", provider_name(provider))).followed_by(known),
            );
        }
    }
    parts
}

fn labelled(label: &str, text: &str) -> Line {
    Line::of(Role::Muted, label).with(Role::Plain, text)
}

/// The parts on as few lines as fit the width. A part is never split.
pub fn wrapped(parts: Vec<Line>, width: usize) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    for part in parts {
        match lines.pop_if(|line| line.width() + 3 + part.width() <= width) {
            Some(line) => lines.push(line.with(Role::Muted, " · ").followed_by(part)),
            None => lines.push(part),
        }
    }
    lines
}

/// What isn't known is null.
pub fn json(plan: &Plan, locations: &Locations) -> Json {
    let RunContext { directory, workspace, backend, tool } = &plan.context;
    let providers = locations.iter().map(|(provider, CloudLocation { account, region })| {
        json!({"provider": provider_name(provider), "account": account, "region": region})
    });
    json!({
        "directory": directory.as_ref().map(|it| it.to_string_lossy()),
        "workspace": workspace,
        "backend": backend.as_ref().map(|it| &it.kind),
        "state": backend.as_ref().and_then(|it| it.location.as_ref()),
        "state_serial": serial(plan),
        "tool": tool,
        "providers": providers.collect::<Vec<_>>(),
        "objects_not_read": stored(plan).filter(|it| plan.left_unread(it)).count(),
    })
}

/// `None` if no state has been written yet.
fn serial(plan: &Plan) -> Option<u64> {
    let state = &plan.inputs.as_ref()?.state;
    (state.serial > 0 || !state.objects.is_empty()).then_some(state.serial)
}

/// `aws`, `module.a.aws.west`
fn provider_name(provider: &ProviderAddress) -> String {
    let name = NodeKind::provider(provider).to_string();
    format!("{}{}{}", provider.module.prefix(), name.trim_start_matches("provider."), provider.key)
}

fn stored(plan: &Plan) -> impl Iterator<Item = &Instance> {
    plan.instances.iter().filter(|it| it.is_managed() && it.previous.is_some())
}

/// `Read only 1 of 500 objects`, if the plan read only what a question needs.
pub fn partly_read(plan: &Plan) -> Option<String> {
    plan.options.reads_only.as_ref()?;
    let read = stored(plan).filter(|it| !plan.left_unread(it)).count();
    let total = stored(plan).count();
    Some(if read == total {
        "Read every object, but of the data sources only some".into()
    } else {
        format!("Read only {read} of {}", plural(total, "object"))
    })
}

/// The plan's verdict. If it read only what a question needs, this speaks only of that.
pub fn verdict(plan: &Plan) -> Line {
    let (Some(read), Some(needed)) = (partly_read(plan), &plan.options.reads_only) else {
        return words::verdict(plan);
    };
    let counts =
        Counts::of(plan.instances.iter().filter(|it| needed.contains(&it.address.instance)));
    let changes = Line::joined(counts.phrases(), ", ");
    let line = Line::of(Role::Heading, read)
        .with(Role::Plain, ": the subject, what it depends on and what refers to it.");
    if changes.is_empty() {
        return line;
    }
    line.with(Role::Plain, " Of those, ").followed_by(changes).with(Role::Plain, ".")
}
