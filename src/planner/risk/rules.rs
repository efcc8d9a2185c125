//! The built-in rules, which are data: one file for each provider. docs/risks.md describes their tables, and
//! `tests/rules/check` holds their names against the providers' schemas.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::Rule;
use crate::base::text::matches_wildcards;

const FILES: [&str; 4] = [
    include_str!("rules/aws.toml"),
    include_str!("rules/azurerm.toml"),
    include_str!("rules/google.toml"),
    include_str!("rules/kubernetes.toml"),
];

static ALL: LazyLock<Vec<File>> = LazyLock::new(|| {
    FILES.iter().map(|it| toml::from_str(it).expect("a test reads every rule file")).collect()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    providers: Vec<String>,
    check: Vec<Check>,
}

/// A `[[check]]` table.
#[derive(Deserialize)]
pub struct Check {
    /// Each is a resource type, in which `*` stands for any text, and then the path to an attribute or block.
    at: Vec<String>,
    /// What else must hold: paths from the object's top, each with the patterns of which its value must match one.
    #[serde(default)]
    pub when: BTreeMap<String, Patterns>,
    #[serde(flatten)]
    pub kind: Kind,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Kind {
    /// An object that holds data.
    Store {
        holds: String,
    },
    Switch(Switch),
    Amount(Amount),
    Opening(Opening),
    Policy {
        format: PolicyFormat,
    },
    Grant(Grant),
}

/// A setting with safe and unsafe values.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    pub rule: Rule,
    pub says: String,
    /// It is a risk to leave these values.
    #[serde(default)]
    pub safe: Patterns,
    /// It is a risk to come to these.
    #[serde(default, rename = "unsafe")]
    pub unsafe_values: Patterns,
    /// A new object is unsafe if its configuration leaves the value to the provider.
    #[serde(default)]
    pub unsafe_by_default: bool,
    /// Updates and replacements are always judged.
    pub also: Option<Also>,
}

/// A number or duration that must not fall.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Amount {
    pub of: String,
    /// The values that mean no limit.
    #[serde(default)]
    pub forever: Patterns,
    /// The values that mean zero.
    #[serde(default)]
    pub none: Patterns,
    pub also: Option<Also>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Also {
    Create,
    Delete,
}

/// A firewall rule. Its paths start at the rule, apart from `group`, which starts at the object.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Opening {
    pub sources: Vec<String>,
    /// The blocks that hold the protocol and ports, if the rule doesn't itself.
    #[serde(default)]
    pub traffic: String,
    pub protocol: Option<String>,
    /// The first port and the last.
    pub between: Option<[String; 2]>,
    /// Ports and ranges as text: `22`, `8000-8080`, `*`.
    #[serde(default)]
    pub ports: Vec<String>,
    /// The firewall's id, where several objects give rules to one.
    pub group: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PolicyFormat {
    /// IAM's JSON.
    Aws,
    /// `policy_data`, with its bindings.
    Google,
    /// A role definition's `permissions` block.
    Azure,
    /// A role's `rule` block.
    Kubernetes,
}

/// Gives each of `what` to each of `to`. The paths start at the checked block.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub says: String,
    pub what: Vec<String>,
    #[serde(default)]
    pub to: Vec<String>,
    /// The object exists only to grant, so a new one is a risk even while its arguments are unknown.
    #[serde(default)]
    pub always: bool,
}

/// Values as text, in any letter case. `*` stands for any text, and `\*` for a star; only `""` matches a value that is unset.
#[derive(Default, Deserialize)]
pub struct Patterns(Vec<String>);

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let is_match = |it: &String| match it.as_str() {
            "\\*" => text == "*",
            _ => it.is_empty() == text.is_empty() && matches_wildcards(&it.to_lowercase(), &text),
        };
        self.0.iter().any(is_match)
    }
}

/// A check, and the path that it is about in one resource type.
#[derive(Clone, Copy)]
pub struct Target {
    pub check: &'static Check,
    /// Names with dots between them. Empty for the whole object.
    pub path: &'static str,
}

pub fn covers(provider: &str) -> bool {
    ALL.iter().flat_map(|it| &it.providers).any(|it| it == provider)
}

pub fn targets(type_name: &str) -> Vec<Target> {
    let mut found = Vec::new();
    for check in ALL.iter().flat_map(|it| &it.check) {
        for at in &check.at {
            let (types, path) = at.split_once('.').unwrap_or((at, ""));
            if matches_wildcards(types, type_name) {
                found.push(Target { check, path });
            }
        }
    }
    found
}
