//! The vocabulary that every layer shares. It knows nothing of configuration, providers or plans.

pub mod address;
pub mod diagnostic;
pub mod document;
pub mod equivalence;
pub mod host;
pub mod limits;
pub mod release;
pub mod schema;
pub mod source;
pub mod task;
pub mod text;
pub mod value;
