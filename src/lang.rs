//! The Terraform language: its syntax, its expressions and its configuration. It knows nothing of state or providers.

pub mod config;
pub mod eval;
pub mod syntax;
