//! A review for programs. It names attributes and holds none of their values.

use std::io::{self, Write};

use serde_json::{Value as Json, json};

use crate::planner::plan::Plan;
use crate::planner::review::{Base, Group, Review, Since};
use crate::planner::risk::{Assessment, Risk};
use crate::report::json as format;

pub fn json(
    out: &mut dyn Write,
    plan: &Plan,
    review: &Review,
    assessment: &Assessment,
    base: Option<&Base>,
) -> io::Result<()> {
    format::write(out, &document(plan, review, assessment, base))?;
    writeln!(out)
}

pub fn document(
    plan: &Plan,
    review: &Review,
    assessment: &Assessment,
    base: Option<&Base>,
) -> Json {
    let dropped = review.dropped.iter().map(|it| group(&Group { since: None, ..it.clone() }));
    json!({
        "groups": review.groups.iter().map(group).collect::<Json>(),
        "risks": assessment.risks.iter().map(risk).collect::<Json>(),
        "base": base.map(|base| json!({
            "name": base.name,
            "commit": base.commit,
            "behind": base.behind,
            "errored": base.plan.errored(),
            "versions": base.versions.iter().map(|it| json!({"of": it.subject, "from": it.from, "to": it.to})).collect::<Json>(),
            "dropped": dropped.collect::<Json>(),
        })),
        "notes": super::notes(plan, assessment, base),
        "errored": plan.errored(),
        "diagnostics": plan.diagnostics.iter().map(format::diagnostic).collect::<Json>(),
    })
}

fn group(group: &Group) -> Json {
    let mut actions = Vec::new();
    let followers = group.followers.iter().flat_map(|it| it.action.names());
    for name in group.action.names().iter().chain(followers) {
        if !actions.contains(name) {
            actions.push(*name);
        }
    }
    let origins = group.origins.iter().map(|it| json!({"filename": it.filename, "line": it.line}));
    json!({
        "addresses": group.addresses().map(ToString::to_string).collect::<Json>(),
        "actions": actions,
        "attributes": group.attributes().into_iter().map(ToString::to_string).collect::<Json>(),
        "since": group.since.and_then(Since::name),
        "origins": origins.collect::<Json>(),
        "reason": group.reason,
        "followers": group.followers.iter().map(|it| it.address.to_string()).collect::<Json>(),
    })
}

fn risk(risk: &Risk) -> Json {
    json!({
        "rule": risk.rule.name(),
        "address": risk.address.to_string(),
        "attribute": risk.attribute.as_ref().map(ToString::to_string),
        "summary": risk.summary,
        "gained": risk.gained,
        "lost": risk.lost,
    })
}
