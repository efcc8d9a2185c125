//! `moved` blocks, and the moves that adding or removing `count` implies. They apply to the state before all else.

mod index;
mod pattern;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use petgraph::graph::DiGraph;

use super::stored::{StateEntry, Stored};
use super::{Event, Rule, Trace};
use crate::base::address::{InstanceAddress, InstanceKey, ModuleStep, ObjectAddress, Target};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::Flavor;
use crate::lang::config::{Config, Moved, Repetition};
use crate::planner::graph::NodeKind;
use crate::state::State;
use index::{Index, Word, module_words, words};
use pattern::Pattern;

struct Move<'a> {
    from: Pattern,
    to: Pattern,
    block: &'a Moved,
}

pub struct Moves<'a> {
    root: &'a Arc<Config>,
    /// In the order in which they apply.
    moves: Vec<Move<'a>>,
}

type Objects = BTreeMap<ObjectAddress, StateEntry>;

impl<'a> Moves<'a> {
    pub fn of(root: &'a Arc<Config>) -> Result<Self, Diagnostic> {
        let moves: Vec<Move<'a>> = (root.all().into_iter())
            .flat_map(|config| {
                config.module.moves.iter().map(|block| {
                    let (from, to) = Pattern::pair(&config.path, &block.from, &block.to);
                    Move { from, to, block }
                })
            })
            .collect();
        refuse_ambiguity(&moves)?;
        let mut graph = DiGraph::<usize, ()>::new();
        let ids: Vec<_> = (0..moves.len()).map(|index| graph.add_node(index)).collect();
        let ends: Index<usize> = moves.iter().map(|it| it.to.words()).zip(0..).collect();
        for (index, later) in moves.iter().enumerate() {
            let near = [&later.from, &later.to].into_iter().flat_map(|it| ends.near(&it.words()));
            for &earlier in near.collect::<BTreeSet<_>>() {
                if earlier != index && later.follows(&moves[earlier]) {
                    graph.add_edge(ids[earlier], ids[index], ());
                }
            }
        }
        let order = petgraph::algo::toposort(&graph, None).map_err(|cycle| {
            let detail =
                "These moves lead back to where they start, so nothing says where objects end up.";
            Diagnostic::error("Cyclic dependency in move statements", detail)
                .at(&moves[graph[cycle.node_id()]].block.header)
        })?;
        let mut moves: Vec<Option<Move<'a>>> = moves.into_iter().map(Some).collect();
        Ok(Self { root, moves: order.iter().filter_map(|id| moves[graph[*id]].take()).collect() })
    }

    /// Warns of the objects that stay put because their destination is taken.
    pub fn apply(&self, state: &State, flavor: Flavor, warnings: &mut Diagnostics) -> Stored {
        let mut objects: Objects = (state.objects.iter())
            .map(|(address, object)| {
                (address.clone(), StateEntry::unmoved(address.clone(), object.clone()))
            })
            .collect();
        let mut blocked = Vec::new();
        let ends = self.moves.iter().flat_map(|it| [&it.from, &it.to]);
        let ends: Index<&Pattern> = ends.map(|it| (it.words(), it)).collect();
        let implied: Vec<_> = (objects.keys())
            .filter_map(|it| Some((it.clone(), self.implied(&it.instance, &ends, flavor)?)))
            .collect();
        let (stay, go) =
            implied.into_iter().partition(|(_, to)| objects.contains_key(&to.current()));
        blocked.extend::<Vec<_>>(stay);
        relocate(&mut objects, go, true);
        if !self.moves.is_empty() {
            blocked.extend(self.apply_blocks(&mut objects));
        }
        warnings.extend(blocked.iter().map(|(old, new)| {
            let detail = format!("{old} could not move to {new}, which already has an object.");
            Diagnostic::warning("Unresolved resource instance address changes", detail)
                .hint("Unless the conflict is settled in the state, the old object is destroyed.")
        }));
        objects.into_values().collect()
    }

    /// Applies the `moved` blocks in order. Gives each object that could not move, with its intended address.
    fn apply_blocks(&self, objects: &mut Objects) -> Vec<(ObjectAddress, InstanceAddress)> {
        let mut blocked = Vec::new();
        // Every address that has had an object at any point.
        let mut known: Index<_> =
            objects.keys().map(|it| (words(&it.instance), it.clone())).collect();
        for Move { from, to, .. } in &self.moves {
            let at = |end: &Pattern| -> BTreeSet<&ObjectAddress> {
                let near = known.near(&end.words()).into_iter();
                near.filter(|it| end.matches(&it.instance) && objects.contains_key(it)).collect()
            };
            let leaving: Vec<_> =
                at(from).into_iter().map(|it| (it.clone(), from.carry(&it.instance, to))).collect();
            if leaving.is_empty() {
                continue;
            }
            let taken: HashSet<Target> = at(to).iter().map(|it| to.unit(&it.instance)).collect();
            let (stay, go): (Vec<_>, Vec<_>) =
                leaving.into_iter().partition(|(_, new)| taken.contains(&to.unit(new)));
            blocked.extend(stay);
            for (old, new) in &go {
                known.insert(words(new), ObjectAddress { instance: new.clone(), ..old.clone() });
            }
            relocate(objects, go, from.is_resource());
        }
        blocked
    }

    /// Where an object moves without a `moved` block: to `[0]` when its block gains `count`, and back when it loses it
    /// (case `life-moved-implied`). OpenTofu does so for module calls too (case `tofu-module-count-added`).
    fn implied(
        &self,
        address: &InstanceAddress,
        ends: &Index<&Pattern>,
        flavor: Flavor,
    ) -> Option<InstanceAddress> {
        let rekey = |repetition: &Repetition, key: &InstanceKey| match (repetition, key) {
            (Repetition::Count(_), InstanceKey::None) => Some(InstanceKey::Index(0)),
            (Repetition::Single | Repetition::Enabled(_), InstanceKey::Index(0)) => {
                Some(InstanceKey::None)
            }
            _ => None,
        };
        let near = |steps: &[ModuleStep], name: Word| {
            let words: Vec<_> = module_words(steps).chain([name, Word::Key(None)]).collect();
            ends.near(&words).into_iter()
        };
        let near_call = |steps: &[ModuleStep]| {
            let words = steps.iter().flat_map(|it| [Word::Call(it.name.clone()), Word::Key(None)]);
            ends.near(&words.collect::<Vec<_>>()).into_iter()
        };
        let mut moved = address.clone();
        let mut config = self.root;
        let mut steps = address.module.steps().to_vec();
        for (depth, step) in address.module.steps().iter().enumerate() {
            let call = config.module.calls.get(&step.name)?;
            if let Some(key) = rekey(&call.repetition, &step.key)
                && flavor == Flavor::OpenTofu
                && !near_call(&steps[..=depth]).any(|it| it.names_call(&steps[..=depth]))
            {
                steps[depth].key = key;
                moved.module = steps.iter().cloned().collect();
            }
            config = config.children.get(&step.name)?;
        }
        if let Some(block) = config.module.resources.get(&address.resource)
            && let Some(key) = rekey(&block.repetition, &address.key)
            && !near(address.module.steps(), Word::Resource(address.resource.clone()))
                .any(|it| it.names(address))
        {
            moved.key = key;
        }
        (moved != *address).then_some(moved)
    }

    /// A move's source must be gone from the configuration, which only the expanded graph can tell.
    pub fn still_declared(&self, trace: &Trace) -> Diagnostics {
        if self.moves.is_empty() {
            return Vec::new();
        }
        let sources: Index<usize> = self.moves.iter().map(|it| it.from.words()).zip(0..).collect();
        let mut declared = BTreeSet::new();
        for step in &trace.steps {
            let Event::Expand(expansion) = &step.event else { continue };
            if matches!(expansion.rule, Rule::Removed) {
                continue;
            }
            // A block without instances is declared all the same.
            let keys = expansion.desired.iter().map(|key| (key, false));
            for (key, is_whole) in keys.chain([(&InstanceKey::None, true)]) {
                let mut note = |words: &[Word], is_source: &dyn Fn(&Pattern) -> bool| {
                    declared.extend(sources.near(words).into_iter().copied().filter(|&index| {
                        let from = &self.moves[index].from;
                        from.is_whole() == is_whole && is_source(from)
                    }));
                };
                match &trace.graph.node(step.node).key.kind {
                    NodeKind::ModuleCall(name) => {
                        let module = step.module.child(name, key.clone());
                        let words: Vec<_> = module_words(module.steps()).collect();
                        note(&words, &|from| from.is_module(&module));
                    }
                    NodeKind::Resource(resource) => {
                        let (module, resource) = (step.module.clone(), resource.clone());
                        let address = InstanceAddress { module, resource, key: key.clone() };
                        note(&words(&address), &|it| it.names(&address) && it.matches(&address));
                    }
                    _ => {}
                }
            }
        }
        let error = |index: usize| {
            let Moved { from, to, header } = self.moves[index].block;
            let detail = format!("This moves {from} away, but it is still declared.");
            let error = Diagnostic::error("Moved object still exists", detail);
            error.hint(format!("Declare it as {to} instead.")).at(header)
        };
        declared.into_iter().map(error).collect()
    }
}

impl Move<'_> {
    /// Whether this move must be applied after `other`: it starts where `other` ends, it concerns something inside
    /// `other`'s destination, or it moves a module that contains that destination.
    fn follows(&self, other: &Self) -> bool {
        self.from.overlaps(&other.to)
            || self.from.is_inside(&other.to)
            || self.to.is_inside(&other.to)
            || other.to.is_inside(&self.from) && !self.from.only_rekeys(&self.to)
    }
}

fn refuse_ambiguity(moves: &[Move<'_>]) -> Result<(), Diagnostic> {
    let (mut destinations, mut sources) = (HashMap::new(), HashMap::new());
    for Move { from, to, block } in moves {
        let (summary, detail) = if from == to {
            ("Redundant move statement", format!("This moves {} to itself.", block.from))
        } else if *destinations.entry(from).or_insert(to) != to {
            ("Ambiguous move statements", format!("Another block moves {} elsewhere.", block.from))
        } else if *sources.entry(to).or_insert(from) != from {
            (
                "Ambiguous move statements",
                format!("Another block moves something else to {}.", block.to),
            )
        } else {
            continue;
        };
        return Err(Diagnostic::error(summary, detail)
            .hint("Remove this block.")
            .at(&block.header));
    }
    Ok(())
}

fn relocate(
    objects: &mut Objects,
    moves: Vec<(ObjectAddress, InstanceAddress)>,
    names_resource: bool,
) {
    let lifted: Vec<_> =
        moves.into_iter().filter_map(|(old, new)| Some((objects.remove(&old)?, new))).collect();
    for (mut entry, new) in lifted {
        let old = std::mem::replace(&mut entry.address.instance, new);
        let first = entry.moved_from.take().unwrap_or(old);
        entry.moved_from = Some(first).filter(|first| *first != entry.address.instance);
        entry.moved_by_itself |= names_resource;
        objects.insert(entry.address.clone(), entry);
    }
}
