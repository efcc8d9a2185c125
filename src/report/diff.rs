//! Differences between values, as small as the change.
//!
//! Three versions of a value are walked together, down to the parts that differ. Two are compared by giving the
//! first one twice.

mod align;
mod location;
mod strings;

use std::collections::{BTreeSet, HashSet};

use self::location::Location;
use super::{Line, Mask, Role};
pub use crate::base::equivalence::{Difference, difference, same};
use crate::base::equivalence::{embedded, fingerprint, is_blank};
use crate::base::text::plural;
use crate::base::value::{Kind, Marks, Name, Path, Step, Value};
use crate::planner::plan::Action;

/// A value that is added or removed whole takes one row up to this width. A wider one takes a row for each of its
/// parts.
const WHOLE_WIDTH: usize = 60;
const CELL_WIDTH: usize = 4096;
/// Attributes that tell the elements of a collection apart, best first.
const NAME_ATTRIBUTES: [&str; 7] = ["name", "Name", "Sid", "key", "description", "id", "Id"];

/// `None` where a version does not have the part.
pub type Versions<'a> = [Option<&'a Value>; 3];

/// One row of a diff.
#[derive(Clone, Debug)]
pub struct Leaf {
    /// Unique among the rows. A list element's step is its aligned row number, not its index.
    pub path: Path,
    /// The path in the object itself. It stops at a string that holds a document.
    pub attribute: Path,
    pub label: Line,
    /// Set if the row is one line of the text that the label names.
    pub line: Option<usize>,
    pub cells: [Line; 3],
    /// From the first version to the second.
    pub drift: Difference,
    /// From the second to the third.
    pub change: Difference,
    pub action: Action,
    pub forces_replacement: bool,
    pub note: Line,
    pub masked: bool,
}

impl Leaf {
    /// With its line number, if it has one.
    pub fn full_label(&self) -> Line {
        let number = self.line.map(|line| format!(":{line}"));
        self.label.clone().with(Role::Muted, number.unwrap_or_default())
    }
}

/// Compares three versions of a value and gives a [`Leaf`] for each smallest part that differs. Cells are masked,
/// except at the paths in `reveal`.
#[derive(Clone, Copy)]
pub struct Differ<'a> {
    pub mask: &'a Mask,
    /// Also give the rows that are the same in all versions.
    pub unchanged: bool,
    /// Count it as a change when a part becomes sensitive or stops being so.
    pub marks: bool,
    pub reveal: &'a [Path],
    pub replace_paths: &'a [Path],
}

impl<'a> Differ<'a> {
    pub fn new(mask: &'a Mask) -> Self {
        Self { mask, unchanged: false, marks: false, reveal: &[], replace_paths: &[] }
    }

    /// The rows of an object's attributes.
    pub fn object(&self, versions: Versions<'_>) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        if self.is_secret(versions) {
            self.walk(&Location::named("(whole object)"), versions, &mut leaves);
        } else {
            self.members(&Location::default(), versions, &mut leaves);
        }
        leaves
    }

    /// The rows of a single value, such as an output, labelled with `name`.
    pub fn named(&self, name: &str, versions: Versions<'_>) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        if self.wants(versions) {
            self.walk(&Location::named(name), versions, &mut leaves);
        }
        leaves
    }

    /// The rows of one part of an object, labelled as in [`Self::object`].
    pub fn at(&self, path: &Path, versions: Versions<'_>) -> Vec<Leaf> {
        let location = path.0.iter().fold(Location::default(), |location, step| match step {
            Step::Attribute(name) | Step::Key(name) => location.member(name),
            Step::Index(index) => location.element(*index, *index, None),
        });
        let mut leaves = Vec::new();
        self.walk(&location, versions, &mut leaves);
        leaves
    }

    /// How many of an object's attributes are set, and the same in every version.
    pub fn unchanged_attributes(&self, versions: Versions<'_>) -> usize {
        let changes_only = Self { unchanged: false, ..*self };
        let set =
            versions[0].into_iter().flat_map(Value::steps).filter(|(_, value)| !is_blank(value));
        set.filter(|(step, _)| !changes_only.wants(versions.map(|it| it?.child(step)))).count()
    }

    fn wants(&self, [first, second, third]: Versions<'_>) -> bool {
        let marks_differ =
            || second.zip(third).is_some_and(|(a, b)| a.path_marks() != b.path_marks());
        self.unchanged
            || !alike(first, second)
            || !alike(second, third)
            || self.marks && marks_differ()
    }

    /// What is secret in one version is hidden in all.
    fn is_secret(&self, versions: Versions<'_>) -> bool {
        !self.mask.is_revealing() && versions.into_iter().flatten().any(Value::is_hidden)
    }

    fn walk(&self, location: &Location, versions: Versions<'_>, leaves: &mut Vec<Leaf>) {
        let found = leaves.len();
        if self.is_secret(versions) {
            let mut leaf = self.leaf(location, versions, !location.in_sensitive_set);
            leaf.note = Line::joined([leaf.note, changed_blocks(versions)], ", ");
            return leaves.push(leaf);
        }
        let filled: Vec<&Value> =
            versions.into_iter().flatten().filter(|it| it.is_known() && !is_blank(it)).collect();
        let is_one = filled.windows(2).all(|pair| same(pair[0], pair[1]));
        let has_marks = filled.iter().any(|it| !it.deep_marks().is_empty());
        let is_small = |value: &Value| {
            let is_text = value.as_str().is_some_and(strings::has_lines);
            !is_text && self.mask.value(value, WHOLE_WIDTH + 2).width() <= WHOLE_WIDTH
        };
        let is_whole = is_one
            && !has_marks
            && (has_unknown(versions) || filled.first().is_none_or(|it| is_small(it)));
        if !is_whole {
            if filled.iter().all(|it| it.as_str().is_some()) {
                self.strings(location, versions, leaves);
            } else {
                self.parts(location, versions, leaves);
            }
        }
        // Some differences give no row among the parts: null against empty, or a reformatted document. Those get a row
        // for the whole value.
        let (parts, [first, second, third]) = (&leaves[found..], versions);
        let is_change_missing =
            parts.iter().all(|it| it.change == Difference::None) && !alike(second, third);
        let is_drift_missing = parts.iter().all(|it| it.drift == Difference::None)
            && difference(first, second)
                > if parts.is_empty() { Difference::None } else { Difference::Noise };
        let has_own_row = parts.iter().any(|it| it.path == location.path);
        if !has_own_row && (is_change_missing || is_drift_missing)
            || parts.is_empty() && self.unchanged
        {
            leaves.push(self.leaf(location, versions, false));
        }
    }

    /// Compares the members or elements. Gives no rows unless the versions are all objects and maps, or all sequences.
    fn parts(&self, location: &Location, versions: Versions<'_>, leaves: &mut Vec<Leaf>) {
        let mut present =
            versions.into_iter().flatten().filter(|it| it.is_known() && !it.is_null());
        if present.clone().all(|it| it.fields().is_some()) {
            self.members(location, versions, leaves);
        } else if present.all(|it| it.items().is_some()) {
            self.elements(location, versions, leaves);
        }
    }

    fn members(&self, location: &Location, versions: Versions<'_>, leaves: &mut Vec<Leaf>) {
        let fields = versions.map(|it| it.and_then(Value::fields));
        let names: BTreeSet<&Name> = fields.iter().flatten().flat_map(|it| it.keys()).collect();
        let is_map = versions.into_iter().flatten().any(|it| matches!(it.kind(), Kind::Map(..)));
        for name in names {
            let children = versions
                .map(|it| it.and_then(|it| if it.is_known() { it.get(name) } else { Some(it) }));
            // Skip attributes that are unset in every version. An empty entry of a map or document was written on
            // purpose, so it stays.
            let everywhere = fields.iter().flatten().all(|it| it.contains(name));
            let mut values = fields.iter().flatten().filter_map(|it| it.get(name));
            let is_unset =
                !is_map && !location.in_document() && everywhere && values.clone().all(is_blank);
            let stays = values.next().is_none_or(|first| values.all(|it| same(first, it)));
            if !(is_unset && stays) && self.wants(children) {
                self.walk(&location.member(name), children, leaves);
            }
        }
    }

    fn elements(&self, location: &Location, versions: Versions<'_>, leaves: &mut Vec<Leaf>) {
        let items = versions.map(|it| it.and_then(Value::items).unwrap_or_default());
        let is_set = versions.into_iter().flatten().any(|it| matches!(it.kind(), Kind::Set(..)));
        let is_sensitive = versions.into_iter().flatten().any(|it| it.marks().sensitive);
        let mut location = location.clone();
        location.in_sensitive_set |= is_set && is_sensitive;
        let pair = if is_set { align::sets } else { align::lists };
        let rows = align::three(items, pair);
        let mut kept: Vec<_> = rows.iter().filter_map(|&[_, old, new]| new.zip(old)).collect();
        kept.sort_unstable();
        let has_strings = items[1].iter().chain(items[2]).all(|it| it.as_str().is_some());
        // No row for an element shows that it only moves, and the order of a list may matter.
        if has_strings && !is_set && !kept.is_sorted_by_key(|&(_, old)| old) {
            let mut leaf = self.leaf(&location, versions, false);
            leaf.note = Line::joined([leaf.note, Line::of(Role::Muted, "the order changes")], ", ");
            leaves.push(leaf);
        }
        for (row, indices) in rows.into_iter().enumerate() {
            let children: Versions<'_> = std::array::from_fn(|side| match versions[side] {
                Some(unknown) if !unknown.is_known() => Some(unknown),
                _ => items[side].get(indices[side]?),
            });
            if self.wants(children) {
                let index = indices.into_iter().flatten().next_back().unwrap_or(row);
                self.walk(&location.element(row, index, self.name_of(children)), children, leaves);
            }
        }
    }

    /// `name = "web"`, for an element that is edited and keeps its name.
    fn name_of(&self, [_, before, after]: Versions<'_>) -> Option<Line> {
        let (before, after) = before.zip(after).filter(|(a, b)| !same(a, b))?;
        NAME_ATTRIBUTES.into_iter().find_map(|name| {
            let value = after.get(name).filter(|it| it.as_str().is_some() && !is_blank(it))?;
            let shown = before.get(name) == Some(value)
                && !self.is_secret([Some(before), Some(after), Some(value)]);
            shown.then(|| {
                Line::of(Role::Muted, format!("in {name} = "))
                    .followed_by(self.mask.value(value, 40))
                    .tinted(Role::Muted)
            })
        })
    }

    fn leaf(&self, location: &Location, versions: Versions<'_>, secret: bool) -> Leaf {
        let draw = |mask: &Mask| {
            let cell = |value: &Value| {
                let width = if value.as_str().is_some() { usize::MAX } else { CELL_WIDTH };
                mask.value(
                    &value.clone().marked(if secret { Marks::MASKED } else { Marks::NONE }),
                    width,
                )
            };
            versions.map(|it| it.map(cell).unwrap_or_default())
        };
        let [first, second, third] = versions;
        let differs = |a: Option<&Value>, b: Option<&Value>| match difference(a, b) {
            // In a document, null and empty were written so on purpose.
            Difference::Noise if location.in_document() && a.is_some_and(is_blank) => {
                Difference::Real
            }
            found => found,
        };
        let (drift, change) = (differs(first, second), differs(second, third));
        let mut leaf = self.row(
            location,
            draw,
            versions.map(|it| it.is_some_and(|it| !it.is_null())),
            drift,
            change,
        );
        let sensitive =
            |value: Option<&Value>| value.filter(|it| !it.is_null()).map(|it| it.marks().sensitive);
        let is_text =
            |value: Option<&Value>| value.and_then(Value::as_str).is_some_and(|it| !it.is_empty());
        let note = match (sensitive(second), sensitive(third)) {
            (Some(false), Some(true)) if self.marks => "becomes sensitive",
            (Some(true), Some(false)) if self.marks && change == Difference::None => {
                "no longer sensitive"
            }
            _ if change == Difference::Noise && is_text(second) => "only the formatting differs",
            _ => return leaf,
        };
        leaf.action = Action::Update;
        leaf.note = Line::joined([leaf.note, Line::of(Role::Muted, note)], ", ");
        leaf
    }

    fn row(
        &self,
        location: &Location,
        draw: impl Fn(&Mask) -> [Line; 3],
        present: [bool; 3],
        drift: Difference,
        change: Difference,
    ) -> Leaf {
        let mut cells = draw(self.mask);
        let masked = cells.iter().any(|cell| cell.has(Role::Sensitive));
        if self.reveal.contains(&location.path) {
            cells = draw(&Mask::revealing());
        }
        let changes = change != Difference::None;
        let forces = changes && self.replace_paths.iter().any(|path| location.touches(path));
        let forcing = Line::of(Role::Replace, if forces { "forces replacement" } else { "" });
        Leaf {
            path: location.path.clone(),
            attribute: location.attribute.clone(),
            label: location.label.clone(),
            line: None,
            cells: strings::focused(cells).map(|cell| cell.cut(CELL_WIDTH)),
            drift,
            change,
            action: if !changes {
                Action::NoOp
            } else {
                match present {
                    [_, false, true] => Action::Create,
                    [_, true, false] => Action::Delete,
                    _ => Action::Update,
                }
            },
            forces_replacement: forces,
            note: Line::joined([forcing, location.context.clone()], ", "),
            masked,
        }
    }
}

/// For a set of blocks that is hidden whole: `2 elements added, 1 removed, 3 unchanged`.
fn changed_blocks([_, before, after]: Versions<'_>) -> Line {
    let is_blocks = |it: &Value| {
        matches!(it.kind(), Kind::Set(..)) && it.children().any(|it| it.fields().is_some())
    };
    if ![before, after].into_iter().flatten().any(is_blocks) || has_unknown([None, before, after]) {
        return Line::default();
    }
    let [old, new] = [before, after].map(|it| it.and_then(Value::items).unwrap_or_default());
    let known: HashSet<u64> = old.iter().map(fingerprint).collect();
    let kept = new.iter().filter(|it| known.contains(&fingerprint(it))).count();
    let (added, removed) = (new.len() - kept, old.len().saturating_sub(kept));
    if added + removed == 0 {
        return Line::default();
    }
    Line::of(
        Role::Muted,
        format!("{} added, {removed} removed, {kept} unchanged", plural(added, "element")),
    )
}

fn alike(a: Option<&Value>, b: Option<&Value>) -> bool {
    a.zip(b).map_or(a.is_none() && b.is_none(), |(a, b)| std::ptr::eq(a, b) || same(a, b))
}

fn has_unknown(versions: Versions<'_>) -> bool {
    versions.into_iter().flatten().any(|it| !it.is_known())
}
