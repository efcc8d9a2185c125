//! What the detail pane says about risks and causes.

use super::causes::Cause;
use crate::planner::plan::{Action, Instance};
use crate::report::words::{self, plural};
use crate::report::{Line, Role};
use crate::tui::view::DisplayedPlan;

/// The most objects that a group's page names. Unfolding the group lists them all.
const NAMED: usize = 200;

/// The object's risks, and the arguments that could not be judged.
pub fn risks(shown: &DisplayedPlan, instance: &Instance) -> Vec<Line> {
    let mut lines: Vec<Line> =
        shown.risks.of(&instance.address).flat_map(words::risk_lines).collect();
    let unjudged = shown.risks.unjudged.iter().filter(|it| it.0 == instance.address);
    lines.extend(unjudged.map(|(_, path)| {
        Line::of(Role::Warning, format!("Not judged for risk: {path} is known only after apply"))
    }));
    lines
}

/// So that no risk isn't taken for safety.
pub fn uncovered(shown: &DisplayedPlan, instance: &Instance) -> Option<Line> {
    let provider = &instance.provider.source.name;
    (instance.action() != Action::NoOp && shown.risks.uncovered.contains(provider)).then(|| {
        Line::of(Role::Muted, format!("No built-in risk rule covers the provider {provider}."))
    })
}

/// `pending · caused by main.tf:9, vars.tf:3`
pub fn origin(cause: &Cause) -> Option<Line> {
    let place = cause.row.place().tinted(Role::Accent);
    let caused =
        (!place.is_empty()).then(|| Line::of(Role::Muted, "Caused by ").followed_by(place));
    let line = Line::joined(caused.into_iter().chain([cause.row.tag()]), " · ");
    (!line.is_empty()).then_some(line)
}

/// A whole group.
pub fn group(cause: &Cause) -> Vec<Line> {
    let row = &cause.row;
    let mut lines = row.risk_lines();
    lines.extend(origin(cause));
    lines.extend(row.reason.iter().map(|it| Line::of(Role::Plain, it)));
    lines.extend(row.diff.iter().cloned());
    let mut list = |heading: String, members: Vec<(Action, &String)>| {
        lines.extend([Line::default(), Line::of(Role::Heading, heading)]);
        lines.extend(members.iter().take(NAMED).map(|(action, address)| {
            Line::of(words::action_role(*action), format!("{} ", words::glyph(*action)))
                .with(Role::Plain, *address)
        }));
        if members.len() > NAMED {
            lines.push(Line::of(Role::Muted, format!("and {} more", members.len() - NAMED)));
        }
    };
    if !row.followers.is_empty() {
        list("What follows from it".into(), row.followers.iter().map(|it| (it.0, &it.1)).collect());
    }
    if row.addresses.len() > 1 {
        list(
            plural(row.addresses.len(), "instance"),
            row.addresses.iter().map(|it| (row.action, it)).collect(),
        );
    }
    lines
}
