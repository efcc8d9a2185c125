//! The answer: values, each with those that it came from. They keep their marks.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::ops::Index;

use super::Subject;
use crate::base::address::ModuleAddress;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::planner::graph::NodeKind;

/// It reads as a tree, but a value that several others use is held once.
#[derive(Clone, Debug)]
pub struct Origins {
    pub(super) nodes: Vec<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OriginId(pub(super) usize);

#[derive(Clone, Debug)]
pub struct Origin {
    /// The name under which the value is used. The root has its full address.
    pub hop: Hop,
    /// The names that it is a plain copy of, nearest first. The fields below are those of the last.
    pub copies: Vec<Hop>,
    /// `None` if the plan has none: it failed, was blocked, or is not in the recording.
    pub value: Option<Value>,
    pub source: Source,
    /// The expression that gives the wanted part.
    pub expression: Option<Span>,
    /// The value goes into a secret, so the expression may spell a piece of one.
    pub is_secret: bool,
    /// The expression adds something of its own, such as the text in a template.
    pub has_constant: bool,
    pub inputs: Vec<(Role, OriginId)>,
    /// There are more inputs than were followed. Ask about a hop's subject to go on.
    pub is_cut: bool,
    /// The root that it is in, if that is another than the plan's own.
    pub root: Option<String>,
}

/// One name on a value's way.
#[derive(Clone, Debug)]
pub struct Hop {
    /// Empty for a piece of an expression.
    pub name: String,
    /// Where it gets the wanted part.
    pub place: Option<Place>,
    /// `None` for what has no address, such as a loop's variable.
    pub subject: Option<Subject>,
}

/// A line of a file, which need not be one that the configuration loaded.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub filename: String,
    pub line: usize,
}

/// What an input is to the value that uses it, from the closest tie to the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    /// The value is made from it.
    Source,
    /// A condition or key that chose a constant, and so is all that there is to follow.
    Decisive,
    /// A condition or key that chose among other inputs.
    Choice,
    /// It would have given the value, but lost to another.
    Overridden,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// It is computed from the inputs.
    Expression,
    /// It is written out in the configuration.
    Constant,
    /// A variable's `default`.
    Default,
    /// The default of an `optional()` attribute.
    TypeDefault,
    /// A variable file, `-var` or `TF_VAR_name`, as the text says.
    Given(String),
    /// A line of a JSON or YAML file.
    DataFile,
    /// A file as a whole.
    File,
    /// A function whose result varies, such as `timestamp()`. The last hop names it.
    Function,
    Workspace,
    /// `count.index`
    Index,
    /// Nothing sets it.
    Unset,
    /// The object's provider gives it only during apply.
    Unknown,
    /// The state has it, and the refresh found no other.
    State,
    /// The refresh found it, in place of what the state has.
    Refresh,
    /// A data source or an ephemeral resource read it.
    Read,
    /// The provider planned it.
    Provider,
    /// `ignore_changes` keeps it, in place of what is configured.
    Ignored,
    /// A resource or module instance as a whole.
    Object,
    /// Its expression has an error, with this summary.
    Failed(String),
    /// An error elsewhere, or `-target`, kept it from being evaluated.
    Skipped,
}

/// A line where something entered.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub origin: &'a Origin,
    /// The loosest tie on the closest way from the root.
    pub role: Role,
}

impl Origins {
    pub const ROOT: OriginId = OriginId(0);

    pub fn root(&self) -> &Origin {
        &self[Self::ROOT]
    }

    /// Every value once, by the closest role that it has. Within a role, a value comes before its inputs.
    pub fn all(&self) -> Vec<Entry<'_>> {
        self.all_of(Self::ROOT)
    }

    fn all_of(&self, start: OriginId) -> Vec<Entry<'_>> {
        let (mut found, mut listed) = (Vec::new(), HashSet::new());
        for role in [Role::Source, Role::Decisive, Role::Choice, Role::Overridden] {
            let (mut next, mut seen) = (vec![start], HashSet::new());
            while let Some(id) = next.pop() {
                if !seen.insert(id) {
                    continue;
                }
                if listed.insert(id) {
                    found.push(Entry { origin: &self[id], role });
                }
                next.extend(self[id].inputs.iter().rev().filter(|it| it.0 <= role).map(|it| it.1));
            }
        }
        found
    }

    /// Where the value entered, and what decided it: first the ends of the ways back, then the expressions on the way
    /// that add something of their own.
    pub fn entries(&self) -> Vec<Entry<'_>> {
        self.entries_of(Self::ROOT)
    }

    /// The same for one of the values on the way.
    pub fn entries_of(&self, id: OriginId) -> Vec<Entry<'_>> {
        let mut entries = self.all_of(id);
        entries.retain(|it| {
            it.role <= Role::Decisive && (it.origin.is_entry() || it.origin.has_constant)
        });
        entries.sort_by_key(|it| (it.role, !it.origin.is_entry()));
        entries
    }

    /// The lines of [`Self::entries`], each once.
    pub fn places(&self) -> Vec<Place> {
        let mut seen = HashSet::new();
        let places = self.entries().into_iter().filter_map(|it| it.origin.place());
        places.filter(|it| seen.insert(*it)).cloned().collect()
    }

    /// The resources and functions at which the value's unknown parts begin.
    pub fn unknowns(&self) -> Vec<&Origin> {
        let all = self.all().into_iter().map(|it| it.origin);
        all.filter(|it| it.is_unknown_start()).collect()
    }

    /// The nodes of the graph that the value passes through, its own included, each in its module instance.
    pub fn graph_nodes(&self) -> BTreeSet<(ModuleAddress, NodeKind)> {
        let hops = self.nodes.iter().flat_map(Origin::hops);
        hops.filter_map(|it| it.subject.as_ref())
            .map(|it| (it.module.clone(), it.item.node_kind()))
            .collect()
    }
}

impl Index<OriginId> for Origins {
    type Output = Origin;

    fn index(&self, id: OriginId) -> &Origin {
        &self.nodes[id.0]
    }
}

impl Origin {
    pub fn hops(&self) -> impl DoubleEndedIterator<Item = &Hop> {
        std::iter::once(&self.hop).chain(&self.copies)
    }

    pub fn last_hop(&self) -> &Hop {
        self.copies.last().unwrap_or(&self.hop)
    }

    /// The line of the expression, or the one where the value entered.
    pub fn place(&self) -> Option<&Place> {
        self.last_hop().place.as_ref()
    }

    /// Whether an unknown begins here.
    pub fn is_unknown_start(&self) -> bool {
        matches!(self.source, Source::Unknown | Source::Function)
            && self.value.as_ref().is_none_or(|it| !it.is_wholly_known())
    }

    /// For a sentence, where a value entered: `terraform.tfvars:3`, `TF_VAR_env`, `random_id.a.hex (main.tf:5)`.
    pub fn describe_start(&self) -> Option<String> {
        let last = self.last_hop();
        Some(match (&self.source, &last.place, &last.subject) {
            (Source::Given(origin), None, _) => origin.clone(),
            (Source::Workspace, ..) => "the selected workspace".into(),
            (Source::File, Some(place), _) => place.filename.clone(),
            (Source::Function, Some(place), _) => format!("{} ({place})", last.name),
            (Source::Default, Some(place), _) => format!("its default ({place})"),
            (Source::TypeDefault, Some(place), _) => format!("its type's default ({place})"),
            (
                Source::Unknown
                | Source::State
                | Source::Refresh
                | Source::Read
                | Source::Provider
                | Source::Object,
                place,
                Some(subject),
            ) => {
                let name = format!("{}{}", subject.module.prefix(), last.name);
                place.as_ref().map_or(name.clone(), |place| format!("{name} ({place})"))
            }
            (_, place, _) => place.as_ref()?.to_string(),
        })
    }

    /// Whether the value entered here.
    pub fn is_entry(&self) -> bool {
        !matches!(
            self.source,
            Source::Expression | Source::Index | Source::Failed(_) | Source::Skipped
        )
    }
}

impl From<&Span> for Place {
    fn from(span: &Span) -> Self {
        Self { filename: span.file().name().into(), line: span.line() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.filename, self.line)
    }
}
