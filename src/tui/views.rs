//! The explorer's tabs.

mod compare;
mod graph;
mod plan;
mod why;

use super::view::View;

/// The tabs, in order.
pub fn all() -> Vec<Box<dyn View>> {
    vec![
        Box::<plan::PlanView>::default(),
        Box::<compare::CompareView>::default(),
        Box::<graph::GraphView>::default(),
        Box::<why::WhyView>::default(),
    ]
}
