//! Writes pairs as few `moved` blocks: one for a module, one for a resource, and one for each instance that is left.
//!
//! What moves inside or out of a module that moves too starts from the module's new address. Terraform then applies the
//! module's block first, in whatever order the blocks are written.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use super::candidates::is_created;
use super::likeness::Likeness;
use super::{Evidence, Pair, is_moved_by_itself};
use crate::base::address::{InstanceAddress, InstanceKey, ModuleAddress, ResourceAddress, Target};
use crate::planner::graph::NodeKind;
use crate::planner::plan::{Event, Instance, InstanceKind, Plan};

/// With the blank line that follows it.
const LINES_IN_A_BLOCK: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    pub from: Target,
    pub to: Target,
}

impl Block {
    pub fn between(from: &InstanceAddress, to: &InstanceAddress) -> Self {
        let target = |address: &InstanceAddress| match address.key {
            InstanceKey::None => Target::Resource(address.resource_address()),
            _ => Target::Instance(address.clone()),
        };
        Self { from: target(from), to: target(to) }
    }

    /// Whether narrower blocks could say the same.
    pub(super) fn is_wide(&self) -> bool {
        !matches!((&self.from, &self.to), (Target::Instance(_), _) | (_, Target::Instance(_)))
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "moved {{\n  from = {}\n  to   = {}\n}}", self.from, self.to)
    }
}

/// The blocks as a file, which ends with a newline unless it is empty.
pub fn hcl(blocks: &[Block]) -> String {
    blocks.iter().map(Block::to_string).collect::<Vec<_>>().join("\n")
}

/// The block at a line of [`hcl`], counted from 1.
pub(super) fn at_line(blocks: &[Block], line: usize) -> Option<&Block> {
    blocks.get(line.checked_sub(1)? / LINES_IN_A_BLOCK)
}

/// The blocks that add these pairs to `plan`. A wide block is avoided if it is among the `refused`.
pub(super) fn of(plan: &Plan, pairs: &[Pair], refused: &HashSet<Block>) -> Vec<Block> {
    let by_source: HashMap<_, _> = pairs.iter().map(|it| (&it.from, it)).collect();
    let stored = plan.instances.iter().filter(|it| it.previous.is_some());
    let objects = stored.map(|instance| {
        let is_current = instance.address.deposed.is_none();
        let pair =
            if is_current { by_source.get(instance.stored_address()).copied() } else { None };
        let at = if is_moved_by_itself(instance) {
            instance.stored_address()
        } else {
            &instance.address.instance
        };
        Object { instance, at: at.clone(), pair }
    });
    let mut layout = Layout {
        plan,
        refused,
        objects: objects.collect(),
        destinations: pairs.iter().map(|it| &it.to).collect(),
        declared: declared_modules(plan),
    };
    let mut blocks = Vec::new();
    loop {
        let more = layout.move_modules();
        if more.is_empty() {
            blocks.extend(layout.move_resources());
            return blocks;
        }
        blocks.extend(more);
    }
}

struct Layout<'a> {
    plan: &'a Plan,
    refused: &'a HashSet<Block>,
    objects: Vec<Object<'a>>,
    destinations: HashSet<&'a InstanceAddress>,
    declared: HashSet<ModuleAddress>,
}

/// Anything in the state.
struct Object<'a> {
    instance: &'a Instance,
    /// Its address after the blocks so far.
    at: InstanceAddress,
    pair: Option<&'a Pair>,
}

impl Layout<'_> {
    /// Moves the outermost module instances that can go as a whole.
    fn move_modules(&mut self) -> Vec<Block> {
        let mut inside: HashMap<ModuleAddress, Vec<&Object<'_>>> = HashMap::new();
        let mut votes: BTreeMap<ModuleAddress, BTreeMap<ModuleAddress, usize>> = BTreeMap::new();
        for object in &self.objects {
            for module in enclosing(&object.at.module) {
                inside.entry(module).or_default().push(object);
            }
            for (from, to) in object.pair.iter().flat_map(|it| module_moves(&object.at, &it.to)) {
                *votes.entry(from).or_default().entry(to).or_default() += 1;
            }
        }
        let (mut moves, mut filled) = (BTreeMap::new(), HashSet::new());
        for (from, destinations) in &votes {
            let Some((to, _)) = destinations.iter().max_by_key(|(_, count)| **count) else {
                continue;
            };
            if !enclosing(from).any(|it| moves.contains_key(&it))
                && !inside.contains_key(to)
                && !filled.contains(to)
                && !self.declared.contains(from)
                && !self.refused.contains(&module_block(from, to))
                && self.is_same_module(&inside[from], from, to)
            {
                moves.insert(from.clone(), to.clone());
                filled.extend(enclosing(to));
            }
        }
        let blocks = self.by_call(&moves, inside.keys());
        for object in &mut self.objects {
            let found = enclosing(&object.at.module).find_map(|it| moves.get_key_value(&it));
            if let Some((from, to)) = found {
                object.at = carried(&object.at, from, to);
            }
        }
        blocks
    }

    /// Whether one block may take along all these objects, those without a pair too.
    fn is_same_module(
        &self,
        objects: &[&Object<'_>],
        from: &ModuleAddress,
        to: &ModuleAddress,
    ) -> bool {
        let (mut following, mut straying, mut unlike) = (Vec::new(), 0, Vec::new());
        for object in objects {
            let address = carried(&object.at, from, to);
            let there = self.plan.instance(&address.current());
            match object.pair {
                Some(pair) if pair.to == address => following.push(pair.evidence),
                // No block may start at an address that is declared.
                Some(_) if there.is_some_and(|it| it.kind == InstanceKind::Desired) => {
                    return false;
                }
                Some(pair) => straying += usize::from(!to.contains(&pair.to.module)),
                None if self.destinations.contains(&address) => return false,
                None => {
                    let new = there.filter(|it| is_created(it));
                    let likeness = new.map(|new| Likeness::between(object.instance, new));
                    unlike.extend(likeness.filter(|it| !it.is_close()));
                }
            }
        }
        let count = |kinds: &[Evidence]| following.iter().filter(|it| kinds.contains(it)).count();
        let sure = count(&[Evidence::Name, Evidence::Dependants]);
        let is_supported = count(&[Evidence::SameBlock]) > 0
            || sure + count(&[Evidence::Settings]) >= unlike.len()
                && (sure > 0 || !unlike.iter().any(|it| it.has_other_name()));
        following.len() > straying && is_supported
    }

    /// One block for a call whose instances all keep their keys, and one for each instance of any other.
    fn by_call<'a>(
        &self,
        moves: &BTreeMap<ModuleAddress, ModuleAddress>,
        stored: impl Iterator<Item = &'a ModuleAddress>,
    ) -> Vec<Block> {
        let mut sizes: HashMap<ModuleAddress, usize> = HashMap::new();
        for module in stored {
            *sizes.entry(call_of(module)).or_default() += 1;
        }
        let mut calls: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (from, to) in moves {
            calls.entry((call_of(from), call_of(to))).or_default().push((from, to));
        }
        let key = |module: &ModuleAddress| module.steps().last().map(|it| it.key.clone());
        let mut blocks = Vec::new();
        for ((from, to), instances) in calls {
            let whole = module_block(&from, &to);
            if sizes.get(&from) == Some(&instances.len())
                && !sizes.contains_key(&to)
                && instances.iter().all(|(from, to)| key(from) == key(to))
                && !self.refused.contains(&whole)
            {
                blocks.push(whole);
            } else {
                blocks.extend(instances.iter().map(|(from, to)| module_block(from, to)));
            }
        }
        blocks
    }

    /// One block for a resource whose instances all keep their keys, and one for each instance of any other.
    fn move_resources(&self) -> Vec<Block> {
        let mut sizes: HashMap<ResourceAddress, usize> = HashMap::new();
        let mut resources: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for Object { at, pair, .. } in &self.objects {
            *sizes.entry(at.resource_address()).or_default() += 1;
            if let Some(Pair { to, .. }) = pair.filter(|it| it.to != *at) {
                let ends = (at.resource_address(), to.resource_address());
                resources.entry(ends).or_default().push((at, to));
            }
        }
        let mut blocks = Vec::new();
        for ((from, to), instances) in &resources {
            let whole =
                Block { from: Target::Resource(from.clone()), to: Target::Resource(to.clone()) };
            if sizes.get(from) == Some(&instances.len())
                && !sizes.contains_key(to)
                && instances.iter().all(|(from, to)| from.key == to.key)
                && !self.refused.contains(&whole)
            {
                blocks.push(whole);
            } else {
                blocks.extend(instances.iter().map(|(from, to)| Block::between(from, to)));
            }
        }
        // A block that names a resource ends its implied move to or from `[0]`, which must then be written out.
        let named: HashSet<&ResourceAddress> = resources.keys().flat_map(|(a, b)| [a, b]).collect();
        for Object { instance, at, pair } in &self.objects {
            let to = &instance.address.instance;
            if pair.is_none()
                && is_moved_by_itself(instance)
                && named.contains(&at.resource_address())
                && !self.destinations.contains(to)
            {
                blocks.push(Block::between(at, to));
            }
        }
        blocks
    }
}

fn declared_modules(plan: &Plan) -> HashSet<ModuleAddress> {
    let mut declared = HashSet::new();
    for step in &plan.trace.steps {
        if let (Event::Expand(expansion), NodeKind::ModuleCall(name)) =
            (&step.event, &plan.trace.graph.node(step.node).key.kind)
        {
            declared.extend(expansion.desired.iter().map(|it| step.module.child(name, it.clone())));
        }
    }
    declared
}

/// Each move of a module instance that would take an object from one address to the other.
fn module_moves(
    from: &InstanceAddress,
    to: &InstanceAddress,
) -> Vec<(ModuleAddress, ModuleAddress)> {
    let mut moves = Vec::new();
    if from.resource != to.resource || from.key != to.key || from.module == to.module {
        return moves;
    }
    let (mut old, mut new) = (from.module.clone(), to.module.clone());
    while let (Some((old_caller, old_step)), Some((new_caller, new_step))) =
        (old.split_last(), new.split_last())
    {
        moves.push((old.clone(), new.clone()));
        if old_step != new_step {
            break;
        }
        (old, new) = (old_caller, new_caller);
    }
    moves
}

/// The module instance and those around it, outermost first, without the root.
pub(super) fn enclosing(module: &ModuleAddress) -> impl Iterator<Item = ModuleAddress> {
    let steps = module.steps();
    (1..=steps.len()).map(move |depth| steps[..depth].iter().cloned().collect())
}

/// The address without its last key.
fn call_of(module: &ModuleAddress) -> ModuleAddress {
    let call =
        module.split_last().map(|(caller, step)| caller.child(&step.name, InstanceKey::None));
    call.unwrap_or_default()
}

fn carried(address: &InstanceAddress, from: &ModuleAddress, to: &ModuleAddress) -> InstanceAddress {
    let below = address.module.steps().iter().skip(from.steps().len());
    InstanceAddress { module: to.steps().iter().chain(below).cloned().collect(), ..address.clone() }
}

fn module_block(from: &ModuleAddress, to: &ModuleAddress) -> Block {
    Block { from: Target::Module(from.clone()), to: Target::Module(to.clone()) }
}
