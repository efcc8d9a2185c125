//! Nests the flat lists of the expanded graph.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Element, ElementKind, Id, Key, Model, ROOT};
use crate::base::address::{InstanceKey, ModuleAddress};
use crate::planner::graph::NodeKind;
use crate::planner::plan::Event;
use crate::report::expanded::{Expanded, Member};
use crate::report::words::{Badge, Counts};
use crate::tui::view::DisplayedPlan;

impl Model {
    /// This is linear in the plan's size, so call it in the background.
    pub fn of(shown: Arc<DisplayedPlan>) -> Self {
        let expanded = Expanded::of(&shown.plan);
        let model = Self {
            shown,
            elements: Vec::new(),
            expanded: Expanded::default(),
            node_elements: vec![ROOT; expanded.nodes.len()],
            step_elements: Vec::new(),
            index: HashMap::new(),
        };
        let mut builder =
            Builder { model, expanded: &expanded, contents: &Contents::of(&expanded) };
        builder.add(Key::Module(ModuleAddress::root()), ROOT, String::new(), String::new());
        if !expanded.modules.is_empty() {
            builder.fill_module(0, ROOT);
        }
        builder.assign_steps();
        let mut model = builder.model;
        model.expanded = expanded;
        model.elements.shrink_to_fit();
        model.sum_up();
        model
    }

    fn sum_up(&mut self) {
        for id in 1..self.elements.len() {
            let element = &self.elements[id];
            let own = element.steps.first().copied().zip(element.steps.last().copied());
            let list =
                Some(&self.elements[element.parent]).filter(|it| it.kind == ElementKind::List);
            // An instance exists from the expansion that names it.
            self.elements[id].lifetime = match list.and_then(|it| it.lifetime) {
                Some((first_step, _)) => {
                    Some((first_step, own.map_or(first_step, |(_, last)| last)))
                }
                None => own,
            };
        }
        for id in (1..self.elements.len()).rev() {
            let Element { parent, counts, objects, notable, lifetime, ref subtree, .. } =
                self.elements[id];
            let end = subtree.end;
            let parent = &mut self.elements[parent];
            parent.counts.add(&counts);
            parent.objects += objects;
            parent.notable |= notable;
            parent.subtree.end = parent.subtree.end.max(end);
            let both = parent.lifetime.into_iter().chain(lifetime);
            parent.lifetime = both.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        }
    }
}

/// What each module and each call of the expanded graph holds.
struct Contents {
    nodes: Vec<Vec<usize>>,
    instances: Vec<Vec<usize>>,
    /// By module, the instances in it whose call has no node.
    uncalled: Vec<Vec<usize>>,
}

impl Contents {
    fn of(expanded: &Expanded) -> Self {
        let by_module = vec![Vec::new(); expanded.modules.len()];
        let instances = vec![Vec::new(); expanded.nodes.len()];
        let mut contents = Self { nodes: by_module.clone(), instances, uncalled: by_module };
        for (index, node) in expanded.nodes.iter().enumerate() {
            contents.nodes[node.module].push(index);
        }
        for (index, module) in expanded.modules.iter().enumerate() {
            match (module.call, module.parent) {
                (Some(call), _) => contents.instances[call].push(index),
                (None, Some(parent)) => contents.uncalled[parent].push(index),
                (None, None) => {}
            }
        }
        contents
    }
}

struct Builder<'a> {
    model: Model,
    expanded: &'a Expanded,
    contents: &'a Contents,
}

impl Builder<'_> {
    fn add(&mut self, key: Key, parent: Id, label: String, address: String) -> Id {
        let id = self.model.elements.len();
        let span = self.model.elements.get_mut(parent).and_then(|parent| {
            parent.children.push(id);
            parent.span.clone()
        });
        self.model.index.insert(key.clone(), id);
        self.model.elements.push(Element {
            key,
            kind: ElementKind::Leaf,
            node: None,
            parent,
            children: Vec::new(),
            subtree: id..id + 1,
            label,
            address,
            repetition: String::new(),
            span,
            object: None,
            steps: Vec::new(),
            lifetime: None,
            badges: Vec::new(),
            counts: Counts::default(),
            objects: 0,
            notable: false,
        });
        id
    }

    fn fill_module(&mut self, module: usize, id: Id) {
        let Self { expanded, contents, .. } = *self;
        let address = &expanded.modules[module].address;
        self.model.index.insert(Key::Module(address.clone()), id);
        self.model.elements[id].kind = ElementKind::Module;
        if expanded.modules[module].orphan {
            self.model.elements[id].badges.push(Badge::Orphan);
            self.model.elements[id].notable = true;
        }
        let prefix = address.prefix().to_string();
        let mut nodes = contents.nodes[module].clone();
        nodes.retain(|&node| !matches!(expanded.nodes[node].kind, NodeKind::ModuleEnd(_)));
        // Providers are walked first, but matter least to the picture.
        nodes.sort_by_key(|&node| matches!(expanded.nodes[node].kind, NodeKind::Provider(_)));
        for node in nodes {
            self.add_block(node, id, &prefix);
        }
        for &node in &contents.nodes[module] {
            if let NodeKind::ModuleEnd(name) = &expanded.nodes[node].kind {
                let call = Key::Block(address.clone(), NodeKind::ModuleCall(name.clone()));
                self.model.node_elements[node] = self.model.nearest(&call);
            }
        }
        for &instance in &contents.uncalled[module] {
            self.add_module(instance, id, expanded.modules[instance].label.clone());
        }
    }

    fn add_module(&mut self, module: usize, parent: Id, label: String) {
        let address = &self.expanded.modules[module].address;
        let text = address.to_string();
        let id = self.add(Key::Module(address.clone()), parent, label, text);
        self.fill_module(module, id);
    }

    fn add_block(&mut self, index: usize, parent: Id, prefix: &str) {
        let Self { expanded, contents, .. } = *self;
        let node = &expanded.nodes[index];
        let key = Key::Block(expanded.modules[node.module].address.clone(), node.kind.clone());
        let id = self.add(key, parent, node.label.clone(), format!("{prefix}{}", node.label));
        self.model.node_elements[index] = id;
        let element = &mut self.model.elements[id];
        element.node = Some(index);
        element.span.clone_from(&node.span);
        if !expanded.modules[node.module].orphan {
            element.repetition.clone_from(&node.repetition);
        }
        element.notable = node.notable;
        element.counts.failed =
            usize::from((node.failed || node.blocked) && node.members.is_empty());

        let is_unkeyed = |module: usize| {
            let last = expanded.modules[module].address.steps().last();
            last.is_none_or(|step| step.key == InstanceKey::None)
        };
        match (contents.instances[index].as_slice(), node.members.as_slice()) {
            ([], []) => {}
            (&[only], _) if is_unkeyed(only) => self.fill_module(only, id),
            ([], [only]) if only.label.is_empty() => self.fill_object(only, id),
            (modules, members) => {
                self.model.elements[id].kind = ElementKind::List;
                for &module in modules {
                    let label = &expanded.modules[module].label;
                    self.add_module(
                        module,
                        id,
                        label.strip_prefix(&node.label).unwrap_or(label).into(),
                    );
                }
                for member in members {
                    let text = member.address.to_string();
                    let key = Key::Object(member.address.clone());
                    let row = self.add(key, id, member.label.clone(), text);
                    self.fill_object(member, row);
                }
            }
        }
    }

    fn fill_object(&mut self, member: &Member, id: Id) {
        self.model.index.insert(Key::Object(member.address.clone()), id);
        let element = &mut self.model.elements[id];
        element.object = Some(member.address.clone());
        element.objects = 1;
        element.badges.clone_from(&member.badges);
        element.counts = Counts::of(self.model.shown.plan.instance(&member.address));
        element.notable |= member.is_notable();
    }

    fn assign_steps(&mut self) {
        let model = &mut self.model;
        for (step, &node) in self.expanded.step_nodes.iter().enumerate() {
            let object = match model.event(step) {
                Some(Event::Instance(it)) => model.get(&Key::Object(it.address.clone())),
                _ => None,
            };
            let id = object.or(model.node_elements.get(node).copied()).unwrap_or(ROOT);
            model.step_elements.push(id);
            model.elements[id].steps.push(step);
        }
    }
}
