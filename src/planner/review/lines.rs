//! The lines of one side's files that the other side lacks.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::base::host::Files;
use crate::planner::origins::Place;
use crate::planner::plan::Plan;

/// Each file is compared when it is first asked about.
pub struct EditedLines {
    own: Arc<dyn Files>,
    other: Arc<dyn Files>,
    by_file: RefCell<HashMap<String, BTreeSet<usize>>>,
}

impl EditedLines {
    /// `None` unless both plans have files.
    pub fn between(own: &Plan, other: &Plan) -> Option<Self> {
        let files = |plan: &Plan| Some(plan.inputs.as_ref()?.host.files.clone());
        let (own_files, other_files) = (files(own)?, files(other)?);
        // A recording holds its variables and not their files, so no line of those is known to be edited.
        let recorded =
            [own, other].into_iter().flat_map(|it| &it.inputs).flat_map(|it| it.variables.values());
        let unread = recorded.filter(|it| it.span.is_none()).filter_map(|it| it.lines.as_ref());
        let by_file = unread.map(|it| (it.filename.clone(), BTreeSet::new())).collect();
        Some(Self { own: own_files, other: other_files, by_file: RefCell::new(by_file) })
    }

    /// The edited lines among these.
    pub fn within(&self, filename: &str, lines: RangeInclusive<usize>) -> Vec<Place> {
        let mut by_file = self.by_file.borrow_mut();
        let edited = by_file.entry(filename.into()).or_insert_with(|| self.compare(filename));
        edited.range(lines).map(|&line| Place { filename: filename.into(), line }).collect()
    }

    pub fn has(&self, place: &Place) -> bool {
        !self.within(&place.filename, place.line..=place.line).is_empty()
    }

    fn compare(&self, filename: &str) -> BTreeSet<usize> {
        let [old, new] = [&self.other, &self.own].map(|files| words_by_line(&**files, filename));
        let edits = capture_diff_slices(Algorithm::Patience, &old, &new).into_iter();
        let lines = edits.filter(|it| it.tag() != DiffTag::Equal).flat_map(|it| it.new_range());
        lines.filter(|&index| !new[index].is_empty()).map(|index| index + 1).collect()
    }
}

/// Without the spacing, which `terraform fmt` changes on the lines around an edit. A file that is not there is empty.
fn words_by_line(files: &dyn Files, filename: &str) -> Vec<String> {
    let bytes = files.read(&files.path_of(filename.as_ref())).unwrap_or_default();
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}
