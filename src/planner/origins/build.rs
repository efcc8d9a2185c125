//! Joins definitions into [`Origins`]: the closest ties first, each value once, and plain copies folded.

use std::collections::{BTreeMap, HashMap};

use super::search::{Definition, Lead, LeadKey};
use super::{Origin, OriginId, Origins, Role, Subject, Tracer, upstream};

/// No more values are followed once an answer has this many.
const VALUES: usize = 400;

struct Builder<'t, 'a> {
    tracer: &'t Tracer<'a>,
    furthest: Role,
    nodes: Vec<Origin>,
    known: HashMap<LeadKey, OriginId>,
    /// The leads still to follow, by their owner's tie to the root.
    pending: BTreeMap<(Role, OriginId), Vec<(Role, Lead<'a>)>>,
    /// A key holds the address of its lead's bindings, so those must live as long as it does.
    frames: Vec<super::frame::Frame<'a>>,
}

impl<'a> Tracer<'a> {
    /// Inputs with a looser tie than `furthest` are named and not followed.
    pub(super) fn build(&self, root: Definition<'a>, furthest: Role) -> Origins {
        let (nodes, known, pending, frames) = Default::default();
        let mut builder = Builder { tracer: self, furthest, nodes, known, pending, frames };
        builder.add(Definition { is_copy: false, ..root }, Role::Source);
        while let Some(((tie, id), leads)) = builder.pending.pop_first() {
            for (role, lead) in leads {
                if tie > furthest || builder.nodes.len() >= VALUES {
                    builder.nodes[id.0].is_cut = true;
                    break;
                }
                let input = builder.follow(lead, tie.max(role));
                builder.nodes[id.0].inputs.extend(input.map(|it| (role, it)));
            }
        }
        Origins { nodes: builder.nodes }
    }

    fn define_lead(&self, lead: Lead<'a>) -> Option<Definition<'a>> {
        match lead {
            Lead::Named(subject) => self.define(&subject),
            Lead::Term { name, value, term, want } => {
                Some(self.define_term(name, value, &term, &want))
            }
            Lead::End(definition) => Some(*definition),
            Lead::Upstream(..) => None,
        }
    }
}

impl<'a> Builder<'_, 'a> {
    fn follow(&mut self, lead: Lead<'a>, tie: Role) -> Option<OriginId> {
        let key = lead.key();
        if let Some(id) = self.known.get(&key) {
            return Some(*id);
        }
        if let Lead::Upstream(root, subject) = &lead {
            let id = OriginId(self.nodes.len());
            self.nodes.extend(upstream::origins_in(root, subject, self.furthest, id.0)?);
            self.known.insert(key, id);
            return Some(id);
        }
        if let Lead::Term { term, .. } = &lead {
            self.frames.push(term.frame.clone());
        }
        let is_decoded = matches!(
            &lead,
            Lead::Named(Subject { want, .. }) | Lead::Term { want, .. } if want.decoded.is_some()
        );
        let mut definition = self.tracer.define_lead(lead)?;
        // The rest of a decoded text is beside the point, and may hold a secret.
        definition.value.take_if(|_| is_decoded);
        let id = self.add(definition, tie);
        self.known.insert(key, id);
        Some(id)
    }

    fn add(&mut self, mut last: Definition<'a>, tie: Role) -> OriginId {
        let (hop, mut copies) = (last.hop.clone(), Vec::new());
        let (value, mut is_secret) = (last.value.take(), last.is_secret);
        while last.is_copy
            && last.leads.len() == 1
            && self.tracer.take_step()
            && let Some((_, lead)) = last.leads.pop()
            && let Some(next) = self.tracer.define_lead(lead)
        {
            copies.push(next.hop.clone());
            is_secret |= next.is_secret;
            last = next;
        }
        let Definition { source, expression, has_constant, leads, is_cut, .. } = last;
        let (id, inputs) = (OriginId(self.nodes.len()), Vec::new());
        self.nodes.push(Origin {
            hop,
            copies,
            value,
            source,
            expression,
            is_secret,
            has_constant,
            inputs,
            is_cut,
            root: None,
        });
        self.pending.insert((tie, id), leads);
        id
    }
}
