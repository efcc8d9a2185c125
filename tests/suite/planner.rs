//! The planner's rules, on the fake provider. Real Terraform judges the same rules in tests/differential.

mod apply_order;
mod drafts;
mod failures;
mod lifecycle;
mod modes;
mod properties;
mod refactoring;
mod requests;
mod scale;
mod tables;
mod watching;
