//! A plan as a tree of modules, resources, objects and outputs, with what matters most first.

pub mod fingerprint;

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Range;
use std::sync::OnceLock;

use super::selection::Selection;
use crate::base::address::{InstanceKey, ModuleAddress, ObjectAddress};
use crate::base::value::Path;
use crate::planner::plan::{Action, Event, ExpansionStep, Instance, OutputChange, Plan};
use crate::planner::risk::Assessment;
use crate::report::expanded::repetition;
use crate::report::words::{self, Badge, Counts};
use crate::report::{Line, Mask, Role};

/// More unchanged rows than this, among changes, go into a fold of their own.
const QUIET_ROWS: usize = 3;

#[derive(Default)]
pub struct Outline {
    /// In pre-order: each node is followed by its descendants.
    pub nodes: Vec<Node>,
    /// The address of each node.
    pub addresses: Vec<String>,
    pub counts: Counts,
    /// The indices of the nodes that can be selected, in the order of their subjects.
    by_subject: Vec<usize>,
}

#[derive(Clone)]
pub struct Node {
    pub subject: Selection,
    /// The same for this row in the next plan. Several rows may have one subject.
    pub key: u64,
    pub item: Item,
    /// The part of the address that its parents don't show.
    pub label: String,
    /// `count 2→1`, or an output's value.
    pub note: Line,
    pub action: Action,
    /// The object's own, where `action` is only that of a share.
    pub whole_action: Action,
    pub badges: Vec<Badge>,
    pub counts: Counts,
    pub priority: Priority,
    /// A hash of the change, by which a review mark notices that the change is no longer the same.
    pub fingerprint: u64,
    /// In the list by cause, the index of the row's group.
    pub cause: Option<usize>,
    /// Set if the row is about a part of the object's change, whose other parts have other causes.
    pub share: Option<u64>,
    /// Those of that part.
    pub attributes: Vec<Path>,
    /// Made when the row is first drawn.
    pub brief: OnceLock<Box<Brief>>,
    pub parent: Option<usize>,
    pub depth: usize,
    /// The indices of this node and its descendants.
    pub subtree: Range<usize>,
}

/// What a row says of its object, besides the address.
#[derive(Clone, Default)]
pub struct Brief {
    /// The change that matters most, with its values.
    pub first: Line,
    /// The names of all that change, starting with that one.
    pub attributes: Vec<String>,
    pub name: Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Group,
    /// A fold that holds the unchanged children of a group with changes. It has that group's subject.
    Rest,
    /// An index into the plan's instances.
    Instance(usize),
    Output(usize),
}

/// How much a row calls for attention, most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Failed,
    Risky,
    Destroys,
    Changes,
    /// No action, but drifted, an orphan or the like.
    Notable,
    Quiet,
}

impl Outline {
    /// Builds the tree, with a row for every object and root output. Siblings are sorted by [`Priority`], and all text
    /// is masked.
    pub fn of(plan: &Plan, mask: &Mask, risks: &Assessment) -> Self {
        let mut builder = Builder::new(plan, risks);
        let mut first = 0;
        for objects in plan.instances.chunk_by(same_resource) {
            builder.resource(objects, first);
            first += objects.len();
        }
        for (index, output) in plan.outputs.iter().enumerate() {
            builder.add(Builder::ROOT, output_node(output, index, mask));
        }
        let mut root = builder.finish();
        root.sum_and_sort();
        Self::of_rows(root.children, root.node.counts)
    }

    /// From its outermost rows, in order.
    pub fn of_rows(rows: impl IntoIterator<Item = Branch>, counts: Counts) -> Self {
        let rows = Vec::from_iter(rows);
        let size = rows.iter().map(Branch::size).sum();
        let (nodes, addresses) = (Vec::with_capacity(size), Vec::with_capacity(size));
        let mut outline = Self { nodes, addresses, counts, by_subject: Vec::new() };
        for row in rows {
            outline.append(row, None);
        }
        outline.by_subject.extend((0..size).filter(|it| outline.nodes[*it].item != Item::Rest));
        outline.by_subject.sort_by_key(|it| &outline.nodes[*it].subject);
        outline
    }

    /// The selection's node or, if this plan lacks it, that of its nearest ancestor.
    pub fn nearest(&self, selection: &Selection) -> Option<usize> {
        std::iter::successors(Some(selection.clone()), Selection::parent)
            .find_map(|it| self.find(&it))
    }

    /// The first row about the selection. A resource that has no row of its own is found at its first object.
    pub fn find(&self, selection: &Selection) -> Option<usize> {
        let own =
            self.rows_from(selection).next().filter(|it| self.nodes[*it].subject == *selection);
        let (None, Selection::Resource(resource)) = (own, selection) else { return own };
        let first = Selection::Object(resource.instance(InstanceKey::None).current());
        let is_its_object =
            |it: &usize| self.nodes[*it].subject.parent().as_ref() == Some(selection);
        self.rows_from(&first).take_while(is_its_object).min()
    }

    /// The rows whose subject is this one or sorts after it, in that order.
    fn rows_from(&self, subject: &Selection) -> impl Iterator<Item = usize> + use<'_> {
        let start = self.by_subject.partition_point(|it| self.nodes[*it].subject < *subject);
        self.by_subject[start..].iter().copied()
    }

    pub fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.nodes[node].parent, |&it| self.nodes[it].parent)
    }

    fn append(&mut self, Branch { node, children }: Branch, parent: Option<usize>) {
        let index = self.nodes.len();
        let depth = parent.map_or(0, |it| self.nodes[it].depth + 1);
        self.addresses.push(node.subject.to_string());
        self.nodes.push(Node { parent, depth, ..node });
        for child in children {
            self.append(child, Some(index));
        }
        self.nodes[index].subtree = index..self.nodes.len();
    }
}

impl Node {
    pub fn new(subject: Selection, item: Item, label: String) -> Self {
        Self {
            key: key(&subject),
            subject,
            item,
            label,
            note: Line::default(),
            action: Action::NoOp,
            whole_action: Action::NoOp,
            badges: Vec::new(),
            counts: Counts::default(),
            priority: Priority::Quiet,
            fingerprint: 0,
            cause: None,
            share: None,
            attributes: Vec::new(),
            brief: OnceLock::new(),
            parent: None,
            depth: 0,
            subtree: 0..0,
        }
    }

    pub fn is_group(&self) -> bool {
        matches!(self.item, Item::Group | Item::Rest)
    }

    pub fn needs_review(&self) -> bool {
        !self.is_group() && self.priority != Priority::Quiet
    }
}

pub struct Branch {
    pub node: Node,
    pub children: Vec<Branch>,
}

impl From<Node> for Branch {
    fn from(node: Node) -> Self {
        Self { node, children: Vec::new() }
    }
}

impl Branch {
    /// A fold of unchanged rows, if there are any. Its subject is their group's, or else that of the first.
    pub fn rest(group: Option<&Selection>, children: Vec<Self>) -> Option<Self> {
        let first = children.first()?;
        let subject = group.unwrap_or(&first.node.subject).clone();
        let mut node = Node::new(subject, Item::Rest, format!("{} more", children.len()));
        for it in &children {
            node.counts.add(&it.node.counts);
        }
        Some(Self { node: Node { key: key((group, true)), ..node }, children })
    }

    /// How many rows it makes.
    fn size(&self) -> usize {
        1 + self.children.iter().map(Self::size).sum::<usize>()
    }

    /// Adds up the counts and priorities of its descendants, and sorts them.
    fn sum_and_sort(&mut self) {
        for child in &mut self.children {
            child.sum_and_sort();
            child.fold_unchanged();
            self.node.counts.add(&child.node.counts);
            self.node.priority = self.node.priority.min(child.node.priority);
        }
        // The changing instances of a resource stay in the order of their keys.
        let is_resource = matches!(self.node.subject, Selection::Resource(_));
        let highest = if is_resource { Priority::Changes } else { Priority::Failed };
        self.children.sort_by_key(|it| it.node.priority.max(highest));
    }

    /// Keeps a long run of unchanged rows from pushing the next changes out of sight.
    fn fold_unchanged(&mut self) {
        let changed = self.children.partition_point(|it| it.node.priority != Priority::Quiet);
        let quiet = self.children.len() - changed;
        if changed > 0 && quiet > QUIET_ROWS {
            let children = self.children.split_off(changed);
            self.children.extend(Self::rest(Some(&self.node.subject), children));
        }
    }
}

struct Builder<'a> {
    /// Each with its parent's index, which is lower than its own.
    branches: Vec<(usize, Branch)>,
    modules: HashMap<ModuleAddress, usize>,
    expansions: HashMap<&'a str, &'a ExpansionStep>,
    risky: HashSet<&'a ObjectAddress>,
}

impl<'a> Builder<'a> {
    const ROOT: usize = 0;

    fn new(plan: &'a Plan, risks: &'a Assessment) -> Self {
        let expansions = plan.trace.steps.iter().filter_map(|step| match &step.event {
            Event::Expand(expansion) => Some((&*expansion.address, &**expansion)),
            _ => None,
        });
        let (branches, modules) = (Vec::new(), HashMap::new());
        let risky = risks.risks.iter().map(|it| &it.address).collect();
        let mut builder = Self { branches, modules, expansions: expansions.collect(), risky };
        let root = Node::new(Selection::Module(ModuleAddress::root()), Item::Group, String::new());
        builder.add(Self::ROOT, root);
        builder
    }

    fn add(&mut self, parent: usize, node: Node) -> usize {
        self.branches.push((parent, node.into()));
        self.branches.len() - 1
    }

    fn module(&mut self, address: &ModuleAddress) -> usize {
        if let Some(&found) = self.modules.get(address) {
            return found;
        }
        let Some((parent, step)) = address.split_last() else { return Self::ROOT };
        let parent = self.module(&parent);
        let label = format!("module.{}{}", step.name, step.key);
        let index =
            self.add(parent, Node::new(Selection::Module(address.clone()), Item::Group, label));
        self.modules.insert(address.clone(), index);
        index
    }

    /// `first` is the place of the first object in the plan.
    fn resource(&mut self, objects: &[Instance], first: usize) {
        let Some(Instance { address, .. }) = objects.first() else { return };
        let module = self.module(&address.instance.module);
        let name = address.instance.resource.to_string();
        if let [only] = objects
            && matches!(address.instance.key, InstanceKey::None | InstanceKey::Index(0))
        {
            let label = format!("{name}{}", address.instance.key);
            self.add(module, object_node(only, first, label, self.risky.contains(address)));
            return;
        }
        let resource = address.instance.resource_address();
        let expansion = self.expansions.get(resource.to_string().as_str());
        let note = Line::of(Role::Muted, expansion.map(|it| repetition(it)).unwrap_or_default());
        let group = Node::new(Selection::Resource(resource), Item::Group, name);
        let group = self.add(module, Node { note, ..group });
        for (offset, object) in objects.iter().enumerate() {
            let label = match (&object.address.instance.key, &object.address.deposed) {
                (InstanceKey::None, None) => "(current)".to_owned(),
                (key, None) => key.to_string(),
                (key, Some(deposed)) => format!("{key}({deposed})"),
            };
            let is_risky = self.risky.contains(&object.address);
            self.add(group, object_node(object, first + offset, label, is_risky));
        }
    }

    fn finish(mut self) -> Branch {
        loop {
            let (parent, mut branch) = self.branches.pop().expect("the root is taken last");
            branch.children.reverse();
            match self.branches.get_mut(parent) {
                Some((_, parent)) => parent.children.push(branch),
                None => return branch,
            }
        }
    }
}

fn same_resource(a: &Instance, b: &Instance) -> bool {
    let (a, b) = (&a.address.instance, &b.address.instance);
    a.resource == b.resource && a.module == b.module
}

fn object_node(object: &Instance, index: usize, label: String, is_risky: bool) -> Node {
    let (action, badges) = (object.action(), words::badges(object));
    let priority_of = |badge: &Badge| match badge {
        Badge::Failed => Priority::Failed,
        Badge::Moved | Badge::Imported => Priority::Changes,
        Badge::Normalised | Badge::Untargeted => Priority::Quiet,
        Badge::Blocked
        | Badge::Orphan
        | Badge::Deposed
        | Badge::Tainted
        | Badge::Drifted
        | Badge::Gone => Priority::Notable,
    };
    let own = if action == Action::NoOp {
        Priority::Quiet
    } else if is_risky {
        Priority::Risky
    } else if action.destroys() {
        Priority::Destroys
    } else {
        Priority::Changes
    };
    let priority = badges.iter().map(priority_of).fold(own, Priority::min);
    let fingerprint = match priority {
        Priority::Quiet => 0,
        _ => fingerprint::of_object(object, &badges),
    };
    let node = Node::new(Selection::Object(object.address.clone()), Item::Instance(index), label);
    Node {
        action,
        whole_action: action,
        badges,
        priority,
        fingerprint,
        counts: Counts::of([object]),
        ..node
    }
}

fn output_node(output: &OutputChange, index: usize, mask: &Mask) -> Node {
    const VALUE_CELLS: usize = 60;
    let subject = Selection::Output(output.name.clone());
    let label = subject.to_string();
    Node {
        note: words::output_summary(output, mask, VALUE_CELLS),
        action: output.action,
        whole_action: output.action,
        priority: if output.action == Action::NoOp { Priority::Quiet } else { Priority::Notable },
        fingerprint: fingerprint::of_output(output),
        ..Node::new(subject, Item::Output(index), label)
    }
}

/// For [`Node::key`].
pub fn key(identity: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(identity)
}
