//! Diffs inside strings: JSON and YAML by structure, other text by line, and a long line cut down to its change.

use super::{Differ, Difference, Leaf, Location, Versions, align, embedded, has_unknown, same};
use crate::base::value::Value;
use crate::report::{Line, Mask, Role};

/// Characters that stay on each side of a change in a long line.
const CONTEXT: usize = 20;
const LONG_LINE: usize = 80;

pub fn has_lines(text: &str) -> bool {
    text.lines().nth(1).is_some()
}

impl Differ<'_> {
    /// Gives no rows if the strings are best shown whole.
    pub(super) fn strings(
        &self,
        location: &Location,
        versions: Versions<'_>,
        leaves: &mut Vec<Leaf>,
    ) {
        let texts = versions.map(|it| it.and_then(Value::as_str).filter(|text| !text.is_empty()));
        if let Some(documents) = documents(texts, embedded::json) {
            return self.documents(location, versions, &documents, leaves);
        }
        let filled: Vec<&str> = texts.into_iter().flatten().collect();
        let is_edit = filled.windows(2).any(|pair| pair[0] != pair[1]);
        let keeps_comments =
            || filled.windows(2).all(|pair| comments(pair[0]).eq(comments(pair[1])));
        if is_edit
            && keeps_comments()
            && let Some(documents) = documents(texts, embedded::yaml)
        {
            // YAML's formatting can matter, so an edit that leaves the parsed value the same is shown line by line.
            let hides_edit = |side: usize| match (&documents[side], &documents[side + 1]) {
                (Some(a), Some(b)) => same(a, b) && texts[side] != texts[side + 1],
                _ => false,
            };
            if !hides_edit(0) && !hides_edit(1) {
                return self.documents(location, versions, &documents, leaves);
            }
        }
        if filled.into_iter().any(has_lines) {
            self.lines(location, versions, leaves);
        }
    }

    fn documents(
        &self,
        location: &Location,
        versions: Versions<'_>,
        documents: &[Option<Value>; 3],
        leaves: &mut Vec<Leaf>,
    ) {
        let inner = std::array::from_fn(|side| {
            documents[side].as_ref().or(versions[side].filter(|it| !it.is_known()))
        });
        self.parts(&location.document(), inner, leaves);
    }

    fn lines(&self, location: &Location, versions: Versions<'_>, leaves: &mut Vec<Leaf>) {
        let split = versions.map(|it| {
            it.and_then(Value::as_str).unwrap_or_default().split_inclusive('\n').collect::<Vec<_>>()
        });
        let rows = align::three([&split[0], &split[1], &split[2]], align::lines);
        for (row, indices) in rows.into_iter().enumerate() {
            let lines: [Option<&str>; 3] =
                std::array::from_fn(|side| split[side].get(indices[side]?).copied());
            if !self.unchanged && lines[0] == lines[1] && lines[1] == lines[2] {
                continue;
            }
            let unknown = versions.map(|it| it.filter(|it| !it.is_known()));
            let draw = |mask: &Mask| {
                std::array::from_fn(|side| match (lines[side], unknown[side]) {
                    (Some(line), _) => Line::of(Role::String, line.trim_end_matches(['\n', '\r'])),
                    (None, unknown) => {
                        unknown.map(|it| mask.value(it, usize::MAX)).unwrap_or_default()
                    }
                })
            };
            let differs = |differs| if differs { Difference::Real } else { Difference::None };
            let present =
                std::array::from_fn(|side| lines[side].is_some() || unknown[side].is_some());
            let change = differs(lines[1] != lines[2] || has_unknown(versions));
            let mut leaf =
                self.row(&location.line(row), draw, present, differs(lines[0] != lines[1]), change);
            leaf.line = indices.into_iter().flatten().next_back().map(|index| index + 1);
            let at_end = |pair: &[Option<&str>]| {
                pair[0] != pair[1] && pair[0].map(str::trim_end) == pair[1].map(str::trim_end)
            };
            if lines.windows(2).any(at_end) {
                leaf.note = Line::joined(
                    [leaf.note, Line::of(Role::Muted, "only the line's end differs")],
                    ", ",
                );
            }
            leaves.push(leaf);
        }
    }
}

/// `None` unless every text parses.
fn documents(
    texts: [Option<&str>; 3],
    parse: fn(&str) -> Option<Value>,
) -> Option<[Option<Value>; 3]> {
    let read = |side: usize| texts[side].map_or(Some(None), |text| parse(text).map(Some));
    Some([read(0)?, read(1)?, read(2)?])
}

fn comments(yaml: &str) -> impl Iterator<Item = &str> {
    yaml.lines().filter_map(|line| Some(line.split_once('#')?.1))
}

/// Shortens long cells that differ, by cutting most of their common prefix and suffix.
pub fn focused(cells: [Line; 3]) -> [Line; 3] {
    let is_long = |cell: &Line| cell.width() > LONG_LINE;
    let long = || cells.iter().filter(|cell| is_long(cell));
    if long().all(|cell| Some(cell) == long().next()) {
        return cells;
    }
    let characters = |cell: &Line| -> Vec<(Role, char)> {
        cell.0.iter().flat_map(|it| it.text().chars().map(|c| (it.role(), c))).collect()
    };
    let texts: Vec<_> = long().map(characters).collect();
    let shortest = texts.iter().map(Vec::len).min().unwrap_or(0);
    let pairs = || texts.iter().zip(texts.iter().skip(1));
    let start = (0..shortest).take_while(|&n| pairs().all(|(a, b)| a[n] == b[n])).count();
    let end_agrees = |n: usize| pairs().all(|(a, b)| a[a.len() - n] == b[b.len() - n]);
    let end = (1..=shortest - start).take_while(|&n| end_agrees(n)).count();
    let (start, end) = (start.saturating_sub(CONTEXT), end.saturating_sub(CONTEXT));
    let gap = |dropped: usize| if dropped > 0 { "…" } else { "" };
    cells.map(|cell| {
        if !is_long(&cell) {
            return cell;
        }
        let text = characters(&cell);
        let runs = text[start..text.len() - end].chunk_by(|a, b| a.0 == b.0);
        let kept = runs.fold(Line::of(Role::Muted, gap(start)), |line, run| {
            line.with(run[0].0, run.iter().map(|(_, c)| c).collect::<String>())
        });
        kept.with(Role::Muted, gap(end))
    })
}
