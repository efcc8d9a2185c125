//! Which stored objects to read first. The order changes how soon each is known, and never the plan.

use std::collections::HashSet;

use tokio::sync::watch;

use crate::base::address::{ObjectAddress, Target};

/// What a person is looking at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selected {
    Object(ObjectAddress),
    /// A module or a resource, which may hold most of the state.
    Group(Target),
}

/// The first is read first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Selected,
    /// A draft changes it, or needs it to configure a provider.
    Urgent,
    InSelectedGroup,
    Ordinary,
}

#[derive(Default)]
pub struct Preferences {
    selected: Option<Selected>,
    urgent: HashSet<ObjectAddress>,
}

impl Preferences {
    pub fn rank(&self, object: &ObjectAddress) -> Rank {
        match &self.selected {
            Some(Selected::Object(selected)) if selected == object => Rank::Selected,
            _ if self.urgent.contains(object) => Rank::Urgent,
            Some(Selected::Group(group)) if group.contains(&object.instance) => {
                Rank::InSelectedGroup
            }
            _ => Rank::Ordinary,
        }
    }
}

/// Clones share one order.
#[derive(Clone, Default)]
pub struct ReadOrder(watch::Sender<Preferences>);

impl ReadOrder {
    pub fn select(&self, selected: Option<Selected>) {
        self.0.send_if_modified(|it| std::mem::replace(&mut it.selected, selected) != it.selected);
    }

    pub fn make_urgent(&self, object: &ObjectAddress) {
        self.0.send_if_modified(|it| it.urgent.insert(object.clone()));
    }

    pub fn now(&self) -> watch::Ref<'_, Preferences> {
        self.0.borrow()
    }

    pub fn changes(&self) -> watch::Receiver<Preferences> {
        self.0.subscribe()
    }
}
