//! What the list holds: the plan's tree, or its changes by cause.

use std::sync::Arc;

use super::causes::{Cause, Causes};
use crate::tui::outline::{Node, Outline};
use crate::tui::view::DisplayedPlan;

#[derive(Clone)]
pub struct Listing {
    pub shown: Arc<DisplayedPlan>,
    /// Made from `shown`.
    pub causes: Option<Arc<Causes>>,
}

/// Tells listings apart.
pub type ListingId = (u64, Option<u64>);

impl Listing {
    pub fn id(&self) -> ListingId {
        (self.shown.id, self.causes.as_ref().map(|it| it.id))
    }

    pub fn outline(&self) -> &Outline {
        self.causes.as_ref().map_or(&self.shown.outline, |it| &it.outline)
    }

    pub fn cause(&self, node: &Node) -> Option<&Cause> {
        self.causes.as_ref()?.groups.get(node.cause?)
    }
}
