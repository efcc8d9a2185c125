//! Follows a value, or a part of one, back to where it entered the plan.
//!
//! Nothing is noted while planning. A [`Tracer`] evaluates expressions again in the finished plan's scopes, one step at
//! a time. `named` and `objects` find the expression behind a name. `narrow` and `calls` move from an expression to the
//! one inside it that gives the wanted part; where there is none, `operands` takes all that went into it. `build` joins
//! the steps into [`Origins`], and folds away those that only copy.

mod align;
mod body;
mod build;
mod calls;
mod dropped;
mod errors;
mod frame;
mod named;
mod narrow;
mod objects;
mod operands;
mod references;
mod resolve;
mod search;
mod subject;
mod tree;
mod upstream;

use std::cell::Cell;
use std::sync::Arc;

pub use dropped::Dropped;
pub use errors::annotate;
pub use objects::{filled_from, filling_paths};
pub use subject::{Aspect, Item, Subject, Want};
pub use tree::{Entry, Hop, Origin, OriginId, Origins, Place, Role, Source};

use crate::base::address::ModuleAddress;
use crate::lang::config::Config;
use crate::planner::plan::{Inputs, Plan, Scopes};
use frame::Caches;

/// How many expressions one question may look at.
const STEPS: usize = 20_000;

/// Answers questions about one plan. Keep it for many: it remembers the collections that their answers share.
///
/// It reads nothing from the cloud, but it may read files again and blocks while a provider's function runs. Ask
/// before the session closes.
pub struct Tracer<'a> {
    plan: &'a Plan,
    inputs: &'a Inputs,
    scopes: &'a Scopes,
    caches: Caches,
    steps_left: Cell<usize>,
    /// The loosest tie that the current question follows.
    furthest: Cell<Role>,
}

impl<'a> Tracer<'a> {
    /// `None` if no walk began, as for a saved plan.
    pub fn of(plan: &'a Plan) -> Option<Self> {
        let (inputs, scopes) = (plan.inputs.as_deref()?, plan.scopes.as_ref()?);
        Some(Self {
            plan,
            inputs,
            scopes,
            caches: Caches::default(),
            steps_left: Cell::new(0),
            furthest: Cell::new(Role::Overridden),
        })
    }

    /// All that gave or chose the value. `None` if the plan has no such subject; [`Self::resolve`] says why.
    pub fn origins(&self, subject: &Subject) -> Option<Origins> {
        self.answer(subject, Role::Overridden)
    }

    /// Like [`Self::origins`], but what merely chose the value is named and not followed. It is for asking in bulk.
    pub fn sources(&self, subject: &Subject) -> Option<Origins> {
        self.answer(subject, Role::Decisive)
    }

    fn answer(&self, subject: &Subject, furthest: Role) -> Option<Origins> {
        self.steps_left.set(STEPS);
        self.furthest.set(furthest);
        let mut root = self.define(subject)?;
        root.hop.name = subject.to_string();
        Some(self.build(root, furthest))
    }

    fn config(&self, module: &ModuleAddress) -> Option<&'a Arc<Config>> {
        let mut steps = module.steps().iter();
        steps.try_fold(&self.inputs.config, |config, step| config.children.get(&step.name))
    }

    /// Whether the question may look at one more expression.
    fn take_step(&self) -> bool {
        let left = self.steps_left.get();
        self.steps_left.set(left.saturating_sub(1));
        left > 0
    }
}
