//! `checks`: the status of each block that has conditions, and of each of its instances.

use serde_json::{Value as Json, json};

use super::stream::sparse;
use super::values;
use crate::base::address::InstanceAddress;
use crate::planner::plan::{CheckInstance, CheckResult, Plan};
use crate::report::words::check_status;

pub fn all(plan: &Plan) -> impl Iterator<Item = Json> {
    let mut results: Vec<&CheckResult> = plan.checks.iter().collect();
    results.sort_by_key(|it| &it.address);
    results.into_iter().map(check)
}

fn check(result: &CheckResult) -> Json {
    // The address is from before expansion, so it has no keys and splits at its dots.
    let parts: Vec<&str> = result.address.split('.').collect();
    let calls = parts.chunks_exact(2).take_while(|pair| pair[0] == "module").count();
    let (module, local) = parts.split_at(calls * 2);
    let (mode, type_name) = match local {
        [mode, type_name, _] => (Some(*mode), Some(*type_name)),
        [type_name, _] if result.kind == "resource" => (Some("managed"), Some(*type_name)),
        _ => (None, None),
    };
    let address = sparse(json!({
        "kind": result.kind,
        "mode": mode,
        "module": (calls > 0).then(|| module.join(".")),
        "name": local.last(),
        "to_display": result.address,
        "type": type_name,
    }));
    let suffix = format!(".{}", local.join("."));
    let instances = result.instances.iter().map(|instance| {
        let problems = instance.problems.iter().map(|it| json!({ "message": it }));
        sparse(json!({
            "address": instance_address(instance, result.kind, &suffix),
            "status": check_status(instance.status),
            "problems": problems.collect::<Json>(),
        }))
    });
    sparse(json!({
        "address": address,
        "status": check_status(result.status),
        "instances": instances.collect::<Json>(),
    }))
}

/// `suffix` is what follows the module instance in the address of anything but a resource, such as `.output.name`.
fn instance_address(
    CheckInstance { address, .. }: &CheckInstance,
    kind: &str,
    suffix: &str,
) -> Json {
    let (module, key) = match address.parse::<InstanceAddress>() {
        Ok(InstanceAddress { module, key, .. }) if kind == "resource" => {
            ((!module.is_root()).then(|| module.to_string()), values::key(&key))
        }
        _ => (address.strip_suffix(suffix).map(String::from), Json::Null),
    };
    sparse(json!({ "instance_key": key, "module": module, "to_display": address }))
}
