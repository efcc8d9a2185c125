//! What a value carries besides its contents: Terraform's two marks, and two of our own that only hide it from people.

use std::ops::{BitOr, BitOrAssign};

use super::{Kind, Path, Step, Value};

/// All four flow through expressions alike. `masked` and `private` never change a plan: [`Value`]'s `==` and
/// [`Value::path_marks`] leave them out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Marks {
    pub sensitive: bool,
    pub ephemeral: bool,
    /// It is a secret, and hidden everywhere. This comes with `sensitive`, but stays on a set's element when that moves
    /// to the set. Alone, it is on a secret that Terraform doesn't know of, such as a provider's copy of one.
    pub masked: bool,
    /// It feeds a sensitive argument, and is hidden where Terraform prints nothing. An argument or a root output drops
    /// the mark.
    pub private: bool,
}

pub type PathMarks = Vec<(Path, Marks)>;

impl Marks {
    pub const NONE: Self = Self::declared(false, false);
    pub const SENSITIVE: Self = Self::declared(true, false);
    pub const EPHEMERAL: Self = Self::declared(false, true);
    pub const MASKED: Self = Self { masked: true, ..Self::NONE };
    pub const PRIVATE: Self = Self { private: true, ..Self::NONE };

    /// The marks that a block's `sensitive` and `ephemeral` arguments ask for.
    pub const fn declared(sensitive: bool, ephemeral: bool) -> Self {
        Self { sensitive, ephemeral, masked: sensitive, private: false }
    }

    /// Whether there is no mark of any kind, so that a message may quote the value.
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// Whether Terraform sees a mark. Only this may decide what is planned or refused.
    pub fn restricts(self) -> bool {
        self.sensitive || self.ephemeral
    }

    /// Four bits, as a [`Value`] stores them. Terraform's marks are the lowest two.
    pub(super) fn bits(self) -> u8 {
        u8::from(self.sensitive)
            | u8::from(self.ephemeral) << 1
            | u8::from(self.masked) << 2
            | u8::from(self.private) << 3
    }

    pub(super) fn from_bits(bits: u8) -> Self {
        let has = |bit: u8| bits & (1 << bit) != 0;
        Self { sensitive: has(0), ephemeral: has(1), masked: has(2), private: has(3) }
    }
}

impl BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::from_bits(self.bits() | other.bits())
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
        Marks::from_bits(self.marks)
    }

    /// Every mark on it or inside it.
    pub fn deep_marks(&self) -> Marks {
        self.marks() | self.summary.marks()
    }

    /// Adds marks to those it has.
    #[must_use]
    pub fn marked(mut self, marks: Marks) -> Self {
        self.marks |= marks.bits();
        self
    }

    /// Without its own marks; those inside it stay.
    #[must_use]
    pub fn unmarked(mut self) -> Self {
        self.marks = 0;
        self
    }

    #[must_use]
    pub fn deeply_unmarked(&self) -> Self {
        if self.summary.marks().is_empty() {
            return self.clone().unmarked();
        }
        self.map_children(|_, child| child.deeply_unmarked()).unmarked()
    }

    /// Replaces the marks of each marked part, at any depth.
    #[must_use]
    pub fn map_marks(&self, change: &impl Fn(&Value) -> Marks) -> Self {
        let inner = if self.summary.marks().is_empty() {
            self.clone()
        } else {
            self.map_children(|_, child| child.map_marks(change))
        };
        if self.marks().is_empty() { inner } else { inner.unmarked().marked(change(self)) }
    }

    /// As an argument or a root output holds it.
    #[must_use]
    pub fn without_private(&self) -> Self {
        if !self.deep_marks().private {
            return self.clone();
        }
        self.map_marks(&|it| Marks { private: false, ..it.marks() })
    }

    /// Whether it must be hidden as a whole. A set that is sensitive only for its elements' sake is not: their masks say
    /// which parts to hide.
    pub fn is_hidden(&self) -> bool {
        let Marks { sensitive, ephemeral, masked, private } = self.marks();
        masked || private || ephemeral || sensitive && !matches!(self.kind, Kind::Set(..))
    }

    /// Whether a part that is not null is masked or ephemeral. A schema marks its sensitive attributes even when unset.
    pub fn holds_secret(&self) -> bool {
        let is_secret = |marks: Marks| marks.masked || marks.ephemeral;
        is_secret(self.marks()) && !self.is_null()
            || is_secret(self.summary.marks()) && self.children().any(Value::holds_secret)
    }

    /// Like `==`, but every mark counts.
    pub fn is_identical(&self, other: &Self) -> bool {
        fn has_same_marks(a: &Value, b: &Value) -> bool {
            let are_plain = a.summary.marks().is_empty() && b.summary.marks().is_empty();
            a.marks == b.marks
                && (are_plain || a.children().zip(b.children()).all(|(a, b)| has_same_marks(a, b)))
        }
        self == other && has_same_marks(self, other)
    }

    /// Every path in the value that Terraform marks, outermost first.
    pub fn path_marks(&self) -> PathMarks {
        fn collect_marks(value: &Value, path: &mut Path, found: &mut PathMarks) {
            let marks = value.marks();
            if marks.restricts() {
                found.push((path.clone(), Marks::declared(marks.sensitive, marks.ephemeral)));
            }
            if !value.summary.marks().restricts() {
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

    /// The paths of the outermost masked parts.
    pub fn masked_paths(&self) -> Vec<Path> {
        if self.marks().masked {
            return vec![Path::default()];
        }
        if !self.summary.marks().masked {
            return Vec::new();
        }
        let below = |(step, child): (Step, &Value)| {
            let paths = child.masked_paths().into_iter();
            paths.map(move |path| Path([step.clone()].into_iter().chain(path.0).collect()))
        };
        self.steps().flat_map(below).collect()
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
