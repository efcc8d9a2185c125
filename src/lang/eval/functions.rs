//! The built-in functions. `try`, `can` and `convert` take expressions, so the evaluator has those.
//!
//! Each group lists its functions with what their parameters accept, and [`Function::call`] enforces that,
//! so a body holds only its own logic.

mod arguments;
mod charset;
mod conversion;
mod crypto;
mod csv;
mod encoding;
mod error;
mod file;
mod format;
mod glob;
mod gzip;
mod json;
mod list;
mod map;
mod network;
mod number;
mod pattern;
mod search;
mod set;
mod signature;
mod string;
mod template;
#[cfg(test)]
mod testing;
mod tfvars;
mod time;
mod yaml;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use error::{FunctionError, FunctionErrorKind};
pub(super) use search::Positions;
pub use signature::{Function, call_provider};
pub use template::EnclosingTemplate;
pub use tfvars::call_terraform;
pub(super) use yaml::outline as yaml_outline;

use crate::base::host::Flavor;

type Result<T = crate::base::value::Value> = std::result::Result<T, FunctionError>;
type Table = BTreeMap<&'static str, Function>;

pub fn find(name: &str, flavor: Flavor) -> Option<&'static Function> {
    table(flavor).get(name)
}

/// All function names, for "Did you mean" hints.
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
        charset::functions(),
        conversion::functions(),
        crypto::functions(),
        csv::functions(),
        encoding::functions(),
        file::functions(),
        format::functions(),
        json::functions(),
        list::functions(),
        map::functions(),
        network::functions(),
        number::functions(),
        pattern::functions(),
        search::functions(),
        set::functions(),
        string::functions(),
        template::functions(),
        time::functions(),
        yaml::functions(),
    ];
    let offered = groups.into_iter().flatten().filter(|function| function.is_in(flavor));
    offered.map(|function| (function.name, function)).collect()
}

#[cfg(test)]
mod tests;
