//! The planner: walks the graph, expands it, and decides what happens to every object.

mod options;
mod progress;
mod result;
mod trace;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use options::{Flags, Goal, Mode, Options};
pub use progress::{Progress, Snapshot};
pub use result::*;
pub use trace::*;

use crate::address::Name;
use crate::config::{Config, InputValue};
use crate::diagnostic::Diagnostics;
use crate::host::Host;
use crate::provider::Providers;
use crate::state::State;

/// All that a plan depends on, apart from the providers' answers.
pub struct Inputs {
    pub config: Arc<Config>,
    pub state: Arc<State>,
    pub variables: BTreeMap<Name, InputValue>,
    pub workspace: Name,
    pub host: Host,
    /// Warnings from loading, which every plan repeats.
    pub warnings: Diagnostics,
}

/// Never fails: errors are in the plan, beside all that could be planned. Dropping the future cancels the work.
/// It needs a multi-threaded runtime whose threads have [`crate::limits::STACK_BYTES`].
pub async fn run(
    _inputs: &Arc<Inputs>,
    _providers: &Arc<Providers>,
    _options: &Options,
    _progress: &Arc<Progress>,
) -> Plan {
    todo!()
}
