//! The built-in functions. `try`, `can` and `convert` take expressions, so the evaluator has those.
//!
//! Each group lists its functions with what their parameters accept, and [`Function::call`] enforces that,
//! so a body holds only its own logic.

mod arguments;
mod conversion;
mod error;
mod format;
mod json;
mod list;
mod map;
mod number;
mod pattern;
mod search;
mod set;
mod signature;
mod string;
#[cfg(test)]
mod testing;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use error::{BEYOND_LIMIT, Fault, FunctionError};
pub use signature::{Function, call_provider};

use crate::host::Flavor;

type Result<T = crate::value::Value> = std::result::Result<T, FunctionError>;
type Table = BTreeMap<&'static str, Function>;

pub fn find(name: &str, flavor: Flavor) -> Option<&'static Function> {
    table(flavor).get(name)
}

/// For suggesting a near miss.
pub fn names(flavor: Flavor) -> Vec<&'static str> {
    table(flavor).keys().copied().collect()
}

fn table(flavor: Flavor) -> &'static Table {
    static TERRAFORM: LazyLock<Table> = LazyLock::new(|| build(Flavor::Terraform));
    static OPENTOFU: LazyLock<Table> = LazyLock::new(|| build(Flavor::OpenTofu));
    match flavor {
        Flavor::Terraform => &TERRAFORM,
        Flavor::OpenTofu => &OPENTOFU,
    }
}

fn build(flavor: Flavor) -> Table {
    let groups = [
        conversion::functions(),
        format::functions(),
        json::functions(),
        list::functions(),
        map::functions(),
        number::functions(),
        pattern::functions(),
        search::functions(),
        set::functions(),
        string::functions(),
    ];
    let offered = groups.into_iter().flatten().filter(|function| function.is_in(flavor));
    offered.map(|function| (function.name, function)).collect()
}
