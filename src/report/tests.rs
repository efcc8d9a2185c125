//! Tests on values and plans made by hand. Those on real plans are in the suite.

mod diffs;
mod masks;
mod sources;

use serde_json::Value as Json;

use super::{Line, Mask, text};
use crate::base::address::{InstanceAddress, ProviderAddress, ProviderSource};
use crate::base::value::json::decode_plain;
use crate::base::value::{Marks, Value};
use crate::planner::plan::{Action, Change, Instance, InstanceKind, Mode, Options, Plan};

fn value(json: Json) -> Value {
    decode_plain(&json).expect("plain JSON")
}

fn secret(text: &str) -> Value {
    Value::string(text).marked(Marks::SENSITIVE)
}

fn instance(action: Action, [previous, prior, planned]: [Option<Value>; 3]) -> Instance {
    let address = "thing.a".parse::<InstanceAddress>().expect("an address").current();
    let provider = ProviderAddress::root_default(ProviderSource::built_in());
    Instance {
        flags: Some(Mode::Normal.flags()),
        previous,
        prior,
        planned,
        change: Some(Change {
            action,
            reason: None,
            replace_paths: Vec::new(),
            causes: Vec::new(),
        }),
        ..Instance::new(address, provider, InstanceKind::Desired)
    }
}

/// An update of the attribute `x`.
fn update(before: Value, after: Value) -> Instance {
    let [before, after] = [before, after].map(|it| Some(Value::object([("x", it)])));
    instance(Action::Update, [before.clone(), before, after])
}

fn plan_of(instance: &Instance) -> Plan {
    Plan {
        instances: vec![instance.clone()],
        ..Plan::failed(&Options::new(Mode::Normal), Vec::new())
    }
}

fn mask_of(instance: &Instance) -> Mask {
    Mask::of([&plan_of(instance)])
}

/// The lines of the diff that `plan` prints.
fn printed(instance: &Instance) -> Vec<String> {
    let lines = text::instance(instance, &mask_of(instance));
    plain(&lines[1..]).iter().map(|line| line.trim().to_owned()).collect()
}

fn plain(lines: &[Line]) -> Vec<String> {
    lines.iter().map(ToString::to_string).collect()
}
