//! The data sources that only write a policy from their arguments. One unknown argument defers the read, so we write the
//! policy in the provider's place.

use serde_json::{Map, Value as Json, json};

use crate::base::address::{Resource, ResourceMode};
use crate::base::value::Value;
use crate::base::value::json::encode_plain;

/// Gives `None` if an argument is unknown or makes no policy.
type Renderer = fn(&Value) -> Option<Json>;

pub fn renderer(resource: &Resource, attribute: &str) -> Option<Renderer> {
    match (resource.mode, &*resource.type_name, attribute) {
        (ResourceMode::Data, "aws_iam_policy_document", "json" | "minified_json") => Some(aws),
        (ResourceMode::Data, "google_iam_policy", "policy_data") => Some(google),
        _ => None,
    }
}

fn aws(arguments: &Value) -> Option<Json> {
    let arguments = known(arguments)?;
    let included = |name: &str| -> Option<Vec<Json>> {
        let mut statements = Vec::new();
        for text in list(&arguments[name]).iter().filter_map(Json::as_str) {
            let document: Json =
                if text.is_empty() { Json::Null } else { serde_json::from_str(text).ok()? };
            statements.extend_from_slice(list(&document["Statement"]));
        }
        Some(statements)
    };
    let mut statements = included("source_policy_documents")?;
    let own = list(&arguments["statement"]).iter().map(aws_statement);
    for statement in own.chain(included("override_policy_documents")?) {
        // A later statement takes the place of one with the same `Sid`.
        if statement["Sid"].as_str().is_some_and(|it| !it.is_empty()) {
            statements.retain(|it| it["Sid"] != statement["Sid"]);
        }
        statements.push(statement);
    }
    Some(json!({ "Statement": statements }))
}

fn aws_statement(block: &Json) -> Json {
    // The data source spells IAM's own `${…}` as `&{…}`.
    let texts = |value: &Json| -> Vec<Json> {
        list(value)
            .iter()
            .filter_map(Json::as_str)
            .map(|it| it.replace("&{", "${").into())
            .collect()
    };
    let mut statement = Map::new();
    statement.insert("Sid".into(), block["sid"].clone());
    statement.insert("Effect".into(), block["effect"].as_str().unwrap_or("Allow").into());
    let mut set = |key: &str, values: Vec<Json>| {
        if !values.is_empty() {
            statement.insert(key.into(), values.into());
        }
    };
    for (key, name) in [
        ("Action", "actions"),
        ("NotAction", "not_actions"),
        ("Resource", "resources"),
        ("NotResource", "not_resources"),
    ] {
        set(key, texts(&block[name]));
    }
    for (key, name) in [("Principal", "principals"), ("NotPrincipal", "not_principals")] {
        set(key, list(&block[name]).iter().flat_map(|it| texts(&it["identifiers"])).collect());
    }
    let mut conditions = json!({});
    for condition in list(&block["condition"]) {
        let [test, variable] = ["test", "variable"].map(|it| condition[it].as_str().unwrap_or(""));
        let values = &mut conditions[test][variable];
        *values = [list(values).to_vec(), texts(&condition["values"])].concat().into();
    }
    statement.insert("Condition".into(), conditions);
    statement.into()
}

fn google(arguments: &Value) -> Option<Json> {
    Some(json!({ "bindings": known(arguments)?["binding"] }))
}

fn known(arguments: &Value) -> Option<Json> {
    arguments.is_wholly_known().then(|| encode_plain(arguments))
}

/// A policy may give one item in place of a list of one.
pub fn list(value: &Json) -> &[Json] {
    match value {
        Json::Null => &[],
        Json::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}
