//! Origins as a tree of rows: a name and its value, what gives it, and the line.

use std::collections::{BTreeSet, HashSet};

use super::{Line, Mask, Role, hcl, words};
use crate::planner::origins::{self, Origin, OriginId, Origins, Source};

/// The least that an expression is shown in.
const LEAST_HOW: usize = 14;
const LEAST_VALUE: usize = 21;
const GAP: &str = "  ";

/// How much of a tree is open at first.
#[derive(Clone, Copy)]
pub struct Room {
    /// Rows for what the value is made from.
    pub sources: usize,
    /// What only chose the value is opened while the whole tree has fewer rows than this.
    pub choices: usize,
    /// Inputs shown of one value.
    pub inputs: usize,
}

impl Room {
    /// For the value that was asked about.
    pub const FULL: Self = Self { sources: 40, choices: 20, inputs: 12 };
    pub const ALL: Self = Self { sources: usize::MAX, choices: usize::MAX, inputs: usize::MAX };
    /// For one of many findings.
    pub const BRIEF: Self = Self { sources: 8, choices: 0, inputs: 4 };
}

#[derive(Clone, Debug)]
pub struct Row {
    pub id: OriginId,
    pub depth: usize,
    pub role: origins::Role,
    pub fold: Fold,
    /// The lines of the tree before its own branch.
    stem: String,
    is_last: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Leaf,
    Open,
    Closed,
    /// Its inputs are open in an earlier row.
    Repeat,
    /// Not a value: it stands for this many more inputs of `id`, or for an unknown number.
    More(Option<usize>),
}

/// The values to open so that the tree fits, the closest ties first.
pub fn opened(origins: &Origins, room: Room) -> HashSet<OriginId> {
    let (mut open, mut rows) = (HashSet::new(), 0);
    let mut next = BTreeSet::from([(origins::Role::Source, 0, Origins::ROOT)]);
    while let Some((tie, depth, id)) = next.pop_first() {
        let inputs = &origins[id].inputs[..origins[id].inputs.len().min(room.inputs)];
        let limit = if tie <= origins::Role::Decisive { room.sources } else { room.choices };
        if (id == Origins::ROOT || rows + inputs.len() <= limit) && open.insert(id) {
            rows += inputs.len();
            next.extend(inputs.iter().map(|(role, input)| (tie.max(*role), depth + 1, *input)));
        }
    }
    open
}

/// The rows in order, the root's first. At most `inputs` are listed under one value.
pub fn rows(origins: &Origins, open: &HashSet<OriginId>, inputs: usize) -> Vec<Row> {
    let (role, fold, stem) = (origins::Role::Source, Fold::Leaf, String::new());
    let mut next = vec![Row { id: Origins::ROOT, depth: 0, role, fold, stem, is_last: true }];
    let (mut rows, mut listed) = (Vec::new(), HashSet::new());
    while let Some(mut row) = next.pop() {
        let origin = &origins[row.id];
        if row.fold == Fold::Leaf && (origin.is_cut || !origin.inputs.is_empty()) {
            row.fold = if listed.contains(&row.id) {
                Fold::Repeat
            } else if open.contains(&row.id) {
                Fold::Open
            } else {
                Fold::Closed
            };
        }
        if row.fold == Fold::Open {
            listed.insert(row.id);
            let below = match (row.depth, row.is_last) {
                (0, _) => "",
                (_, true) => "   ",
                (_, false) => "│  ",
            };
            let child = |(role, id), fold| {
                let stem = format!("{}{below}", row.stem);
                Row { id, depth: row.depth + 1, role, fold, stem, is_last: false }
            };
            let mut children: Vec<_> =
                origin.inputs.iter().take(inputs).map(|it| child(*it, Fold::Leaf)).collect();
            let more = origin.inputs.len() - children.len();
            if more > 0 || origin.is_cut {
                children
                    .push(child((row.role, row.id), Fold::More((!origin.is_cut).then_some(more))));
            }
            if let Some(last) = children.last_mut() {
                last.is_last = true;
            }
            next.extend(children.into_iter().rev());
        }
        rows.push(row);
    }
    rows
}

/// `module.a.local.n = 3`
pub fn title(origin: &Origin, mask: &Mask, value_width: usize) -> Line {
    with_value(Line::of(Role::Heading, &origin.hop.name), origin, mask, value_width)
}

fn with_value(name: Line, origin: &Origin, mask: &Mask, width: usize) -> Line {
    match &origin.value {
        Some(value) if name.is_empty() => mask.value(value, width),
        Some(value) => name.with(Role::Muted, " = ").followed_by(mask.value(value, width)),
        None if name.is_empty() && origin.source == Source::DataFile => {
            Line::of(Role::Muted, "written at")
        }
        None => name,
    }
}

/// The expression, or the words for how the value entered.
pub fn how(origin: &Origin, mask: &Mask) -> Line {
    let is_hidden = origin.is_secret && !mask.is_revealing();
    let expression = match &origin.expression {
        Some(span) if !is_hidden => hcl::inline(span, mask),
        _ => Line::default(),
    };
    let alias =
        alias(origin).map(|it| Line::of(Role::Muted, "← ").followed_by(Line::of(Role::Plain, it)));
    let words = match &origin.source {
        Source::Expression if !is_hidden => return expression,
        Source::Failed(summary) => {
            return Line::joined([expression, Line::of(Role::Error, summary)], GAP);
        }
        Source::Skipped => {
            return Line::joined([Line::of(Role::Warning, "not evaluated"), expression], GAP);
        }
        Source::Constant if alias.is_none() && is_computed(origin) => return expression,
        Source::Expression
        | Source::Constant
        | Source::Given(_)
        | Source::DataFile
        | Source::Function
        | Source::Index
        | Source::Object => "",
        Source::Default => "default",
        Source::TypeDefault => "optional() default",
        Source::File => "whole file",
        Source::Workspace => "selected workspace",
        Source::Unset => "not set",
        Source::Unknown => "set by the apply",
        Source::State => "in the state",
        Source::Refresh => "found by the refresh",
        Source::Read => "read by the provider",
        Source::Provider => "planned by the provider",
        Source::Ignored => "kept by ignore_changes",
    };
    let role = if origin.source == Source::Unknown { Role::Unknown } else { Role::Comment };
    Line::joined([alias.unwrap_or_default(), Line::of(role, words)], " · ")
}

/// Whether a constant's source says more than its value does.
fn is_computed(origin: &Origin) -> bool {
    origin.value.is_none()
        || origin.expression.as_ref().is_some_and(|it| it.text().contains(['(', '?']))
}

/// The last name that the value is a copy of, if that is another than its own.
fn alias(origin: &Origin) -> Option<&str> {
    let last = origin.copies.iter().rfind(|it| !it.name.is_empty())?;
    (last.name != origin.hop.name).then_some(&last.name)
}

/// The copies that the row doesn't name: `via var.days, each.value.days`.
pub fn via(origin: &Origin) -> Line {
    let named =
        if origin.is_entry() || origin.source == Source::Index { alias(origin) } else { None };
    let mut seen = HashSet::from(["", &origin.hop.name, named.unwrap_or_default()]);
    let names = origin.copies.iter().filter(|it| seen.insert(&it.name));
    let names = Line::joined(names.map(|it| Line::of(Role::Muted, &it.name)), ", ");
    if names.is_empty() { names } else { Line::of(Role::Muted, "via ").followed_by(names) }
}

/// The line, or the flag or environment variable. It stands out where the value entered. `folders` is how many of a
/// path's folders are kept.
pub fn place(origin: &Origin, folders: usize) -> Line {
    let role = if origin.is_entry() { Role::Accent } else { Role::Muted };
    let Some(place) = origin.place() else {
        let Source::Given(by) = &origin.source else { return Line::default() };
        return Line::of(role, by);
    };
    let name = &place.filename;
    // Without `.terraform`, a downloaded module would look like one in the repository's `modules`.
    let is_cut_short = name.matches('/').count() > folders;
    let name = name.strip_prefix(".terraform/modules/").filter(|_| is_cut_short).unwrap_or(name);
    let name = name.rmatch_indices('/').nth(folders).map_or(name, |(at, _)| &name[at + 1..]);
    let line =
        if origin.source == Source::File { String::new() } else { format!(":{}", place.line) };
    Line::of(role, format!("{name}{line}"))
}

/// Lays out rows at one width, with their expressions in a column.
pub struct Layout<'a> {
    origins: &'a Origins,
    mask: &'a Mask,
    width: usize,
    folders: usize,
    column: usize,
}

impl<'a> Layout<'a> {
    /// `folders` is as for [`place`].
    pub fn new(
        origins: &'a Origins,
        rows: &[Row],
        mask: &'a Mask,
        width: usize,
        folders: usize,
    ) -> Self {
        let mut layout = Self { origins, mask, width, folders, column: 0 };
        let shown = rows.iter().filter(|it| it.depth > 0 && !how(&origins[it.id], mask).is_empty());
        let widths = shown.map(|it| layout.label(it, width / 4).width());
        layout.column = widths.filter(|it| *it <= width / 2).max().unwrap_or(0);
        layout
    }

    pub fn line(&self, row: &Row) -> Line {
        let origin = &self.origins[row.id];
        if let Fold::More(count) = row.fold {
            let count = count.map(|it| format!("{it} ")).unwrap_or_default();
            return branch(row).with(Role::Muted, format!("… {count}more"));
        }
        let place = place(origin, self.folders);
        let room = self.width.saturating_sub(place.width() + GAP.len());
        let how = match row.fold {
            Fold::Repeat => Line::of(Role::Muted, "as above"),
            _ => how(origin, self.mask),
        };
        if row.depth == 0 {
            let how =
                if how.is_empty() { Line::of(Role::Comment, root_words(origin)) } else { how };
            return how
                .cut(room.max(LEAST_HOW))
                .padded(room)
                .with(Role::Plain, GAP)
                .followed_by(place);
        }
        // The value takes what the expression leaves, and at least a quarter of the row.
        let name = self.label(row, 0).width();
        let spare =
            room.saturating_sub(name + if how.is_empty() { 0 } else { how.width() + GAP.len() });
        let most = room.saturating_sub(name).max(LEAST_VALUE);
        let mut left = self.label(row, spare.max(self.width / 4).max(LEAST_VALUE).min(most));
        if self.column + GAP.len() + how.width().min(2 * LEAST_HOW) <= room {
            left = left.padded(self.column);
        }
        let rest = room.saturating_sub(left.width() + GAP.len());
        if !how.is_empty() && rest >= LEAST_HOW.min(how.width()) {
            left = left.with(Role::Plain, GAP).followed_by(how.cut(rest));
        }
        if place.is_empty() {
            left
        } else {
            left.padded(room).with(Role::Plain, GAP).followed_by(place)
        }
    }

    fn label(&self, row: &Row, value_width: usize) -> Line {
        let origin = &self.origins[row.id];
        let label =
            with_value(Line::of(Role::Name, &origin.hop.name), origin, self.mask, value_width);
        branch(row).followed_by(match row.role {
            origins::Role::Overridden => {
                Line::of(Role::Warning, "overridden: ").followed_by(label.tinted(Role::Muted))
            }
            _ => label,
        })
    }
}

/// For a root that is its own origin.
fn root_words(origin: &Origin) -> &'static str {
    match &origin.source {
        Source::Constant => "written in the configuration",
        Source::Given(_) | Source::DataFile => "set by",
        Source::Object => "its block",
        _ => "",
    }
}

fn branch(row: &Row) -> Line {
    let (corner, end) =
        (if row.is_last { '└' } else { '├' }, if row.fold == Fold::Closed { '▸' } else { '─' });
    Line::of(Role::Muted, format!("{}{corner}{end} ", row.stem))
}

/// The tree as text. Without `has_root`, only the inputs.
pub fn lines(
    origins: &Origins,
    room: Room,
    has_root: bool,
    mask: &Mask,
    width: usize,
) -> Vec<Line> {
    let rows = rows(origins, &opened(origins, room), room.inputs);
    let layout = Layout::new(origins, &rows, mask, width, usize::MAX);
    let mut lines = Vec::new();
    if has_root {
        let name = origins.root().hop.name.len() + " = ".len();
        lines.push(title(origins.root(), mask, width.saturating_sub(name).max(2 * LEAST_VALUE)));
    }
    for row in rows.iter().skip(usize::from(!has_root)) {
        lines.push(layout.line(row));
        let via = via(&origins[row.id]);
        if !via.is_empty() && matches!(row.fold, Fold::Leaf | Fold::Open | Fold::Closed) {
            let (own, below) = (
                if row.is_last { "   " } else { "│  " },
                if row.fold == Fold::Open { "│ " } else { "  " },
            );
            lines.push(
                Line::of(Role::Muted, format!("{}{own}{below}", row.stem))
                    .followed_by(via)
                    .cut(width),
            );
        }
    }
    let closed = rows.iter().filter(|it| it.fold == Fold::Closed).count();
    if has_root && closed > 0 {
        let note =
            format!("▸ marks {} with inputs that are not shown.", words::plural(closed, "value"));
        lines.push(Line::of(Role::Muted, note));
    }
    lines
}
