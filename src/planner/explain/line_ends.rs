//! Finds line ends behind a change where the values can't show it, as when only a file's hash is planned. A trial plan
//! has each file with its other line ends, and the changes that it lacks came of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::attributes::{differ_at, first_few};
use super::spelling::FIX_LINE_ENDS;
use super::{Basis, Cause, Confidence, Context, Evidence, Explanation, Finding};
use crate::planner::origins::Source;
use crate::planner::plan::{self, Outcome, Overrides, PlanRequest};

/// A larger file is taken to be no text that a person edits.
const MAX_BYTES: usize = 1 << 20;

pub async fn check(context: &Context<'_>, out: &mut Explanation) {
    let plan = context.converging();
    let (Some(inputs), Some(providers)) = (&plan.inputs, context.providers) else { return };
    let names: BTreeSet<&str> = out.findings.iter().flat_map(files_of).collect();
    let texts = names.into_iter().filter_map(|name| {
        let bytes =
            inputs.host.files.read(Path::new(name)).ok().filter(|it| it.len() <= MAX_BYTES)?;
        Some((
            name.to_owned(),
            String::from_utf8(bytes.to_vec()).ok().filter(|it| it.contains('\n'))?,
        ))
    });
    let (crlf, lf): (BTreeMap<_, _>, BTreeMap<_, _>) = texts.partition(|it| it.1.contains("\r\n"));
    for (files, [now, was], [new, old]) in
        [(crlf, ["\r\n", "\n"], ["CRLF", "LF"]), (lf, ["\n", "\r\n"], ["LF", "CRLF"])]
    {
        if files.is_empty() {
            continue;
        }
        let changed = files.iter().map(|(name, text)| {
            (PathBuf::from(name), Arc::from(text.replace(now, was).into_bytes()))
        });
        let overrides = Overrides { files: changed.collect(), ..Overrides::default() };
        let request = PlanRequest { overrides, options: plan.options.clone() };
        let trial = plan::run(inputs, providers, &request, context.progress).await;
        for finding in &mut out.findings {
            let own = first_few(files_of(finding).filter(|it| files.contains_key(*it)));
            let tried = finding
                .object
                .as_ref()
                .and_then(|it| trial.instance(it))
                .filter(|it| it.outcome == Outcome::Done);
            if let Some((tried, path)) = tried.zip(finding.attribute.as_ref())
                && !own.is_empty()
                && !differ_at(&tried.prior, &tried.planned, path)
            {
                (finding.cause, finding.confidence) = (Cause::LineEnds, Confidence::Confirmed);
                finding.summary = format!(
                    "Only line ends changed: {own} now has {new}, and the last apply saw {old}."
                );
                finding.evidence.push(Evidence::Text(format!(
                    "A trial plan with {old} in that file doesn't have this change."
                )));
                (finding.basis, finding.fix) = (Basis::Shared(own), FIX_LINE_ENDS.into());
            }
        }
    }
}

/// The files whose text goes into a changed value: those that a function reads, and those with a heredoc in CRLF.
fn files_of(finding: &Finding) -> impl Iterator<Item = &str> {
    let is_edit = matches!(finding.cause, Cause::ConfigChanged | Cause::FileChanged)
        && finding.attribute.is_some();
    let origins = finding.evidence.iter().filter_map(move |it| match it {
        Evidence::Origins { origins, .. } if is_edit => Some(origins),
        _ => None,
    });
    origins.flat_map(|it| it.entries()).filter_map(|entry| {
        let has_heredoc = entry
            .origin
            .expression
            .as_ref()
            .is_some_and(|it| it.text().contains("<<") && it.text().contains("\r\n"));
        let place = entry.origin.place()?;
        (entry.origin.source == Source::File || has_heredoc).then_some(&*place.filename)
    })
}
