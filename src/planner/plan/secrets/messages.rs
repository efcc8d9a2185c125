//! Cuts secrets out of what providers printed.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::copies::shown_secrets;
use super::texts::{SecretId, Texts};
use super::{HIDDEN, Secrets, Tracker};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;
use crate::planner::plan::{Instance, Plan, Unignored};

/// Redacts the plan's diagnostics that come from a provider. Our own quote no marked value to begin with.
pub fn redact(plan: &mut Plan, secrets: &Secrets, tracker: &Tracker) {
    for instance in &mut plan.instances {
        if let Some(Unignored::Refused(error)) = instance.unignored.as_deref_mut() {
            rewrite(error, |text| secrets.redact(text));
        }
    }
    if !plan.diagnostics.iter().any(|it| it.is_from_provider) || secrets.texts().is_empty() {
        return;
    }
    let texts = secrets.texts();
    let mut for_all = HashSet::new();
    for settings in tracker.settings.lock().values() {
        marked_secrets(texts, &settings.value, &mut for_all);
    }
    for config in tracker.sent.lock().get(&None).into_iter().flatten() {
        marked_secrets(texts, config, &mut for_all);
    }
    let instances: HashMap<String, &Instance> =
        plan.instances.iter().map(|it| (it.address.to_string(), it)).collect();
    for diagnostic in plan.diagnostics.iter_mut().filter(|it| it.is_from_provider) {
        let (mut own, mut ordinary) = (HashSet::new(), HashSet::new());
        let instance = diagnostic.address.as_ref().and_then(|it| instances.get(it));
        if let Some(instance) = instance {
            let sent = tracker.sent(&instance.address);
            for value in sent.iter().chain(&instance.previous).chain(&instance.prior) {
                marked_secrets(texts, value, &mut own);
            }
            for value in instance.config.iter().chain(&instance.previous) {
                shown_secrets(texts, None, value, &mut ordinary);
            }
        }
        // Another object's secret can only be here if the provider mixed up its requests, as in a crash log. It is
        // likelier that the text is an ordinary argument of this object or, if it is short, a word of the provider's.
        let is_secret = |secret: &SecretId| {
            own.contains(secret)
                || !ordinary.contains(secret)
                    && (instance.is_none() || for_all.contains(secret) || texts.is_long(*secret))
        };
        rewrite(diagnostic, |text| {
            let found = texts.find(text).filter(|(_, secret)| is_secret(secret));
            without(text, found.map(|(range, _)| range).collect())
        });
    }
}

/// The secrets whose text is in the marked parts of a value, such as a password in a sensitive document.
fn marked_secrets(texts: &Texts, value: &Value, found: &mut HashSet<SecretId>) {
    if value.is_hidden() {
        shown_secrets(texts, None, &value.deeply_unmarked(), found);
    } else if value.holds_secret() {
        for child in value.children() {
            marked_secrets(texts, child, found);
        }
    }
}

fn rewrite(diagnostic: &mut Diagnostic, change: impl Fn(&str) -> String) {
    diagnostic.summary = change(&diagnostic.summary);
    diagnostic.detail = change(&diagnostic.detail);
}

/// The text with [`HIDDEN`] in place of each run of these ranges.
pub fn without(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    let (mut kept, mut hidden_to) = (String::new(), None);
    for range in ranges {
        if hidden_to.is_none_or(|end| end < range.start) {
            kept += text.get(hidden_to.unwrap_or(0)..range.start).unwrap_or_default();
            kept += HIDDEN;
        }
        hidden_to = hidden_to.max(Some(range.end));
    }
    kept + text.get(hidden_to.unwrap_or(0)..).unwrap_or_default()
}
