//! Sets aside the findings that the team's file mutes.

use std::collections::BTreeSet;

use super::{Basis, Context, Explanation, Finding};
use crate::base::address::InstanceAddress;
use crate::planner::team::Mute;

/// A mute that has expired gives a warning, for as long as it would still match something.
pub fn apply(context: &Context<'_>, out: &mut Explanation) {
    let team = &context.environment.team;
    let today = jiff::ZonedDateTime::now().date();
    let mut expired = BTreeSet::new();
    for finding in std::mem::take(&mut out.findings) {
        let (address, attribute) = (mutable_address(&finding), finding.attribute.as_ref());
        if let Some(mute) = address.as_ref().and_then(|it| team.mute_for(it, attribute, today)) {
            out.muted.push((finding, mute.clone()));
            continue;
        }
        let matching = team
            .mutes
            .iter()
            .filter(|it| address.as_ref().is_some_and(|own| it.matches(own, attribute)));
        expired.extend(matching.filter_map(|it| {
            Some(format!(
                "The mute at {} expired after {}. Its reason was: {}",
                it.span, it.until?, it.reason
            ))
        }));
        out.findings.push(finding);
    }
    out.warnings.extend(expired);
    // An output has no address to mute, so it goes with the object that changes it.
    let muted: BTreeSet<_> = out.muted.iter().filter_map(|it| it.0.object.as_ref()).collect();
    out.findings.retain(|it| {
        it.object.is_some()
            || !matches!(&it.basis, Basis::Follows(object, _) if muted.contains(object))
    });
}

impl Explanation {
    /// Puts the muted findings after the others, each with its mute's reason.
    pub fn show_muted(&mut self) {
        let noted = |(finding, mute): &(Finding, Mute)| {
            finding.clone().with_text(format!("Muted by {}: {}", mute.span, mute.reason))
        };
        self.findings.extend(self.muted.iter().map(noted));
    }
}

/// `None` for what can't be muted.
fn mutable_address(finding: &Finding) -> Option<InstanceAddress> {
    if finding.cause.is_always_shown() {
        return None;
    }
    let named = || finding.address.as_ref()?.parse().ok();
    finding.object.as_ref().map(|it| it.instance.clone()).or_else(named)
}
