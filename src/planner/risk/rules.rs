//! The built-in rules, which are data: one file for each provider.

use std::sync::LazyLock;

use serde::Deserialize;

const FILES: [&str; 1] = [include_str!("rules/aws.toml")];

static ALL: LazyLock<Vec<File>> = LazyLock::new(|| {
    FILES.iter().map(|it| toml::from_str(it).expect("a test reads every rule file")).collect()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    providers: Vec<String>,
    stores: Vec<Store>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Store {
    holds: String,
    types: Vec<String>,
}

pub fn covers(provider: &str) -> bool {
    ALL.iter().flat_map(|it| &it.providers).any(|it| it == provider)
}

/// What is lost with an object of this type.
pub fn holds(type_name: &str) -> Option<&'static str> {
    let mut stores = ALL.iter().flat_map(|it| &it.stores);
    Some(&stores.find(|it| it.types.iter().any(|it| it == type_name))?.holds)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_rule_file_reads() {
        assert_eq!(super::holds("aws_dynamodb_table"), Some("its items"));
    }
}
