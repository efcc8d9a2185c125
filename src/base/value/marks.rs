use std::ops::{BitOr, BitOrAssign};

use super::{Kind, Path, Step, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Marks {
    pub sensitive: bool,
    pub ephemeral: bool,
}

pub type PathMarks = Vec<(Path, Marks)>;

impl Marks {
    pub const NONE: Self = Self { sensitive: false, ephemeral: false };
    pub const SENSITIVE: Self = Self { sensitive: true, ephemeral: false };
    pub const EPHEMERAL: Self = Self { sensitive: false, ephemeral: true };

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }
}

impl BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            sensitive: self.sensitive | other.sensitive,
            ephemeral: self.ephemeral | other.ephemeral,
        }
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl Value {
    /// The marks on the value as a whole.
    pub fn marks(&self) -> Marks {
        self.marks
    }

    /// Every mark on it or inside it.
    pub fn deep_marks(&self) -> Marks {
        self.marks | self.summary.marks()
    }

    /// Adds marks to those it has.
    #[must_use]
    pub fn marked(mut self, marks: Marks) -> Self {
        self.marks |= marks;
        self
    }

    /// Without its own marks; those inside it stay.
    #[must_use]
    pub fn unmarked(mut self) -> Self {
        self.marks = Marks::NONE;
        self
    }

    #[must_use]
    pub fn deeply_unmarked(&self) -> Self {
        if self.summary.marks().is_empty() {
            return self.clone().unmarked();
        }
        self.map_children(|_, child| child.deeply_unmarked()).unmarked()
    }

    /// Every marked path in the value, outermost first.
    pub fn path_marks(&self) -> PathMarks {
        fn collect_marks(value: &Value, path: &mut Path, found: &mut PathMarks) {
            if !value.marks.is_empty() {
                found.push((path.clone(), value.marks));
            }
            if value.summary.marks().is_empty() {
                return;
            }
            for (step, child) in value.steps() {
                path.0.push(step);
                collect_marks(child, path, found);
                path.0.pop();
            }
        }
        let mut found = Vec::new();
        collect_marks(self, &mut Path::default(), &mut found);
        found
    }

    /// Adds marks at the paths that exist. A path into a set marks the whole set.
    #[must_use]
    pub fn with_path_marks(&self, marks: &[(Path, Marks)]) -> Self {
        let mut sorted: Vec<(&[Step], Marks)> =
            marks.iter().map(|(path, marks)| (&path.0[..], *marks)).collect();
        self.mark_below(&mut sorted)
    }

    fn mark_below(&self, marks: &mut [(&[Step], Marks)]) -> Self {
        fn place(step: &Step) -> (Option<&str>, usize) {
            match step {
                Step::Attribute(name) | Step::Key(name) => (Some(name), 0),
                Step::Index(index) => (None, *index),
            }
        }
        marks.sort_by_key(|(steps, _)| steps.first().map(place));
        let is_set = matches!(self.kind, Kind::Set(..));
        let (here, below) =
            marks.split_at(marks.partition_point(|(steps, _)| steps.is_empty() || is_set));
        let own = here.iter().fold(Marks::NONE, |all, (_, marks)| all | *marks);
        if below.is_empty() {
            return self.clone().marked(own);
        }
        let marked = self.map_children(|step, child| {
            let first = below.partition_point(|(steps, _)| place(&steps[0]) < place(&step));
            let through = below[first..].iter().take_while(|(steps, _)| steps[0].matches(&step));
            child.mark_below(
                &mut through.map(|(steps, marks)| (&steps[1..], *marks)).collect::<Vec<_>>(),
            )
        });
        marked.marked(own)
    }
}
