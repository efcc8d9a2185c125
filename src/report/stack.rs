//! The reviews of several roots as one: equal changes are joined, and so are roots that fare alike.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Arc;

use serde_json::json;

use super::review::{self, Row, RowRisk, Sheet};
use super::words::{Counts, plural};
use super::{Line, Mask, Role, diagnostics, json};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::first_few;
use crate::planner::plan::Action;
use crate::planner::review::{Group, Since};
use crate::planner::stack::RootReview;

/// What is said of the roots that have no review.
pub struct Others<'a> {
    /// The names of those that the base's changes don't reach.
    pub unreached: Vec<&'a str>,
    pub notes: &'a [String],
}

/// One root's review in masked lines. Its files are named from the top.
pub fn root_sheet(root: &RootReview) -> Sheet {
    let RootReview { plan, review, assessment, base, .. } = root;
    let mut sheet =
        Sheet::of(Line::default(), plan, review, assessment, base.as_ref(), &mask(root));
    for (row, follows) in sheet.rows.iter_mut().zip(&root.follows) {
        row.follows.clone_from(follows);
    }
    for place in sheet.rows.iter_mut().chain(&mut sheet.dropped).flat_map(|it| &mut it.origins) {
        place.filename = from_top(root, &place.filename);
    }
    sheet.diagnostics = diagnostics::all_in(&root.path, &plan.diagnostics, &mask(root));
    sheet
}

/// `name` says which directory it is.
pub fn sheet(name: Line, roots: &[Arc<RootReview>], others: &Others<'_>) -> Sheet {
    let sheets: Vec<_> = roots.iter().map(|it| (&**it, root_sheet(it))).collect();
    let base = roots.iter().find_map(|it| it.base.as_ref());
    let mut summary = vec![verdict(roots, others)];
    summary.extend(base.and_then(review::behind).map(|it| Line::of(Role::Warning, it)));
    let rows = sheets.iter().flat_map(|(root, it)| {
        it.rows.iter().zip(&root.review.groups).map(|(row, group)| (*root, row, group))
    });
    let dropped = sheets.iter().flat_map(|(root, it)| {
        it.dropped.iter().zip(&root.review.dropped).map(|(row, group)| (*root, row, group))
    });
    let outputs = grouped(sheets.iter().filter(|it| !it.1.outputs.is_empty()), |(_, it)| {
        it.outputs.iter().map(Line::to_string).collect::<Vec<_>>()
    });
    let outputs = outputs.into_iter().flat_map(|group| {
        let names = first_few(group.iter().map(|it| &it.0.name));
        [vec![Line::of(Role::Muted, format!("# {names}"))], group[0].1.outputs.clone()].concat()
    });
    let notes =
        sheets.iter().flat_map(|(root, it)| it.notes.iter().map(|line| (*root, line.clone())));
    let notes = alike(notes).map(|(note, names)| {
        Line::of(Role::Muted, format!("{}: ", first_few(names))).followed_by(note)
    });
    Sheet {
        title: Line::joined([name, base.map(review::base_name).unwrap_or_default()], " · "),
        context: Line::default(),
        summary,
        roots: root_lines(roots, others),
        rows: joined(rows),
        dropped: joined(dropped),
        outputs: outputs.collect(),
        notes: others.notes.iter().map(|it| Line::of(Role::Plain, it)).chain(notes).collect(),
        diagnostics: all_diagnostics(roots),
    }
}

/// `+1 ±2 · 1 risk · follows network`, or why there are no counts.
pub fn status(root: &RootReview) -> Line {
    let plan = &root.plan;
    let counts = Counts::of(&plan.instances);
    let outputs = plan.outputs.iter().filter(|it| it.action != Action::NoOp).count();
    let error = plan.diagnostics.iter().find(|it| it.is_error());
    let changes = match (counts.actions(), error) {
        (actions, None) if actions.is_empty() && outputs > 0 => {
            Line::of(Role::Plain, plural(outputs, "output"))
        }
        (actions, None) if actions.is_empty() && plan.has_changes() => {
            Line::of(Role::Plain, "state only")
        }
        (actions, None) if actions.is_empty() && !root.is_uncertain() => {
            Line::of(Role::Muted, "no changes")
        }
        (actions, _) => actions,
    };
    let follows: BTreeSet<_> = root.follows.iter().flatten().collect();
    let is_all_upstream = root.follows.iter().all(|it| !it.is_empty());
    let risks = root.assessment.risks.len();
    let parts = [
        error.map(|it| Line::of(Role::Error, format!("failed: {}", it.summary))),
        Some(changes),
        (risks > 0).then(|| Line::of(Role::Error, plural(risks, "risk"))),
        root.is_uncertain().then(|| Line::of(Role::Warning, "may change more than can be told")),
        (!follows.is_empty()).then(|| {
            let lead = if is_all_upstream { "follows" } else { "partly follows" };
            Line::of(Role::Muted, format!("{lead} {}", first_few(follows)))
        }),
    ];
    Line::joined(parts.into_iter().flatten(), " · ")
}

/// Each plan is as `plan --json` prints it, and so holds sensitive values in the clear.
pub fn json(
    out: &mut dyn Write,
    roots: &[Arc<RootReview>],
    notes: &[String],
    errors: &[Diagnostic],
) -> io::Result<()> {
    write!(out, r#"{{"roots":["#)?;
    for (index, root) in roots.iter().enumerate() {
        let RootReview { name, path, needs, plan, base, assessment, review, follows, .. } = &**root;
        let follows = review.groups.iter().zip(follows).filter(|(_, roots)| !roots.is_empty());
        let follows = follows.flat_map(|(group, roots)| {
            group.addresses().map(move |it| json!({"address": it.to_string(), "roots": roots}))
        });
        let [path, name, needs, follows] =
            [json!(path), json!(name), json!(needs), follows.collect()];
        let (comma, uncertain) = (if index == 0 { "" } else { "," }, root.is_uncertain());
        write!(
            out,
            r#"{comma}{{"path":{path},"name":{name},"needs":{needs},"follows":{follows},"uncertain":{uncertain},"plan":"#
        )?;
        json::write_plan(out, plan)?;
        write!(out, r#","review":"#)?;
        json::write(out, &review::document(plan, review, assessment, base.as_ref()))?;
        write!(out, "}}")?;
    }
    let errored = !errors.is_empty() || roots.iter().any(|it| it.plan.errored());
    let errors: serde_json::Value = errors.iter().map(json::diagnostic).collect();
    writeln!(out, r#"],"notes":{},"errored":{errored},"diagnostics":{errors}}}"#, json!(notes))
}

/// One that several roots have is shown once. Errors come first.
pub fn all_diagnostics(roots: &[Arc<RootReview>]) -> Vec<Line> {
    let all =
        roots.iter().flat_map(|root| root.plan.diagnostics.iter().map(move |it| (&**root, it)));
    let mut groups = grouped(all, |(root, it)| {
        let place = it.span.as_ref().map(|span| (from_top(root, span.file().name()), span.range()));
        (it.severity, &it.summary, &it.detail, &it.hint, place)
    });
    groups.sort_by_key(|it| it[0].1.severity);
    let rendered = groups.into_iter().map(|group| {
        let (first_root, first) = group[0];
        let copies = group.iter().map(|(root, it)| {
            let mut copy = first.clone();
            copy.address =
                Some(it.address.as_ref().map_or(root.name.clone(), |it| in_root(root, it)));
            copy
        });
        diagnostics::all_in(&first_root.path, &copies.collect::<Vec<_>>(), &mask(first_root))
    });
    rendered.collect::<Vec<_>>().join(&Line::default())
}

fn mask(root: &RootReview) -> Mask {
    Mask::of([&*root.plan].into_iter().chain(root.base.as_ref().map(|it| &it.plan)))
}

fn from_top(root: &RootReview, filename: &str) -> String {
    diagnostics::name_from(&root.path, filename)
}

fn in_root(root: &RootReview, address: &str) -> String {
    format!("{}: {address}", root.name)
}

/// `3 of 5 roots change: 2 to create, 1 to delete. 1 failed.`
pub fn verdict(roots: &[Arc<RootReview>], others: &Others<'_>) -> Line {
    let count = |test: fn(&RootReview) -> bool| roots.iter().filter(|it| test(it)).count();
    let all = plural(roots.len() + others.unreached.len(), "root");
    let (failed, uncertain) = (count(|it| it.plan.errored()), count(RootReview::is_uncertain));
    let phrases =
        Line::joined(Counts::of(roots.iter().flat_map(|it| &it.plan.instances)).phrases(), ", ");
    let mut line = match count(|it| it.plan.has_changes()) {
        0 if roots.is_empty() => {
            Line::of(Role::Create, format!("The changed files reach none of {all}"))
        }
        0 if failed + uncertain > 0 => {
            Line::of(Role::Heading, format!("No changes in what could be planned of {all}"))
        }
        0 => Line::of(Role::Create, format!("No changes in {}", plural(roots.len(), "root"))),
        changing => Line::of(Role::Heading, format!("Changes in {changing} of {all}")),
    };
    if !phrases.is_empty() {
        line = line.with(Role::Heading, ": ").followed_by(phrases);
    }
    line.push(Role::Plain, ".");
    if failed > 0 {
        line.push(Role::Error, format!(" INCOMPLETE: {failed} failed."));
    }
    if uncertain > 0 {
        line.push(Role::Warning, format!(" {uncertain} uncertain."));
    }
    line
}

/// A line for all the roots with the same counts, and one each for the unchanged and the unreached.
fn root_lines(roots: &[Arc<RootReview>], others: &Others<'_>) -> Vec<Line> {
    const NAME_CELLS: usize = 40;
    let (unchanged, changed): (Vec<_>, Vec<_>) = roots.iter().partition(|it| it.is_unchanged());
    let changed = alike(changed.into_iter().map(|it| (&**it, status(it))));
    let mut rows: Vec<_> =
        changed.map(|(status, names)| (Line::of(Role::Plain, names.join(", ")), status)).collect();
    let unchanged: Vec<_> = unchanged.iter().map(|it| it.name.as_str()).collect();
    for (names, what) in [(&unchanged, "unchanged"), (&others.unreached, "not reached")] {
        if !names.is_empty() {
            rows.push((Line::of(Role::Muted, first_few(names)), Line::of(Role::Muted, what)));
        }
    }
    let width =
        rows.iter().map(|it| it.0.width()).filter(|it| *it <= NAME_CELLS).max().unwrap_or(0);
    rows.into_iter()
        .map(|(names, status)| names.padded(width).with(Role::Plain, "  ").followed_by(status))
        .collect()
}

/// Each different line once, with the names of the roots that have it.
fn alike<'a>(
    lines: impl Iterator<Item = (&'a RootReview, Line)>,
) -> impl Iterator<Item = (Line, Vec<&'a str>)> {
    grouped(lines, |(_, line)| line.to_string()).into_iter().map(|group| {
        let mut names: Vec<_> = group.iter().map(|it| it.0.name.as_str()).collect();
        names.dedup();
        (group[0].1.clone(), names)
    })
}

/// In the order of their first items. No group is empty.
fn grouped<T, K: std::hash::Hash + Eq>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let (mut groups, mut places) = (Vec::<Vec<T>>::new(), std::collections::HashMap::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Vec::new());
        }
        groups[place].push(item);
    }
    groups
}

/// All that must be equal for the rows of two roots to be one change.
#[derive(PartialEq, Eq, Hash)]
struct Change<'a> {
    kind: (Option<Since>, bool, Action, &'a Option<String>, &'a [String]),
    lines: Vec<String>,
    /// Without a diff, only the blocks say what the change is.
    blocks: BTreeSet<String>,
}

fn joined<'a>(rows: impl Iterator<Item = (&'a RootReview, &'a Row, &'a Group)>) -> Vec<Row> {
    let change = |&(_, row, group): &(&'a RootReview, &'a Row, &'a Group)| {
        let risks: BTreeSet<_> =
            row.risks.iter().flat_map(|it| &it.lines).map(Line::to_string).collect();
        let blocks = group.members.iter().filter(|_| row.diff.is_empty());
        Change {
            kind: (row.since, row.undoes_drift, row.action, &row.reason, &row.follows),
            lines: row.diff.iter().map(Line::to_string).chain(risks).collect(),
            blocks: blocks.map(|it| it.address.instance.path().to_string()).collect(),
        }
    };
    let mut rows: Vec<_> = grouped(rows, change).iter().map(|it| join(it)).collect();
    rows.sort_by_key(|it| it.since);
    rows
}

fn join(parts: &[(&RootReview, &Row, &Group)]) -> Row {
    let mut all = parts[0].1.clone();
    for place in parts.iter().flat_map(|it| &it.1.origins) {
        if !all.origins.contains(place) {
            all.origins.push(place.clone());
        }
    }
    let mut names: Vec<_> = parts.iter().map(|it| it.0.name.clone()).collect();
    names.dedup();
    let is_same = |row: &Row| {
        (&row.addresses, &row.followers, &row.risks) == (&all.addresses, &all.followers, &all.risks)
    };
    if names.len() == parts.len() && parts.iter().all(|it| is_same(it.1)) {
        return Row { roots: names, ..all };
    }
    (all.addresses, all.followers, all.risks) = Default::default();
    for (root, row, _) in parts {
        all.addresses.extend(row.addresses.iter().map(|it| in_root(root, it)));
        all.followers.extend(row.followers.iter().map(|(action, it)| (*action, in_root(root, it))));
        let risks = row
            .risks
            .iter()
            .map(|it| RowRisk { address: in_root(root, &it.address), ..it.clone() });
        all.risks.extend(risks);
    }
    all.followers.sort_by_key(|it| !it.0.destroys());
    let members: Vec<_> = parts.iter().flat_map(|it| it.2.members.iter().cloned()).collect();
    all.common = format!("{} in {}", review::common(&members), first_few(names));
    all
}
