//! Where a plan looked: its directory, workspace and state, and the account and region of each provider.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Instance, Outcome, Plan};
use crate::base::address::ProviderAddress;
use crate::base::text::first_few;
use crate::base::value::Value;

/// What AWS, Azure and Google call an account, in provider settings, identities and objects.
const ACCOUNT_NAMES: [&str; 3] = ["account_id", "subscription_id", "project"];

/// What the session knows of a plan's surroundings. A saved plan has none of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunContext {
    pub directory: Option<PathBuf>,
    pub workspace: Option<String>,
    pub backend: Option<BackendSummary>,
    /// `terraform 1.15.5`
    pub tool: Option<String>,
}

/// It holds no credentials.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct BackendSummary {
    /// `local`, `s3`
    pub kind: String,
    /// The state's file, or its bucket and key.
    pub location: Option<String>,
    /// Looked up only if the selected workspace has no objects. Those known to be empty are left out.
    pub other_workspaces: Vec<OtherWorkspace>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct OtherWorkspace {
    pub name: String,
    /// `None` if its state was not read.
    pub objects: Option<usize>,
}

impl RunContext {
    /// `The workspace "staging" has no objects, but "default" has 2.` `None` unless there are other workspaces.
    pub fn empty_workspace_note(&self) -> Option<String> {
        let others = &self.backend.as_ref()?.other_workspaces;
        let described = others.iter().map(|OtherWorkspace { name, objects }| match objects {
            Some(count) => format!("{name:?} has {count}"),
            None => format!("{name:?} exists too"),
        });
        let (workspace, described) = (self.workspace.as_ref()?, first_few(described));
        (!others.is_empty())
            .then(|| format!("The workspace {workspace:?} has no objects, but {described}."))
    }
}

/// Where in a cloud an object is, or a provider looks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CloudLocation {
    pub account: Option<String>,
    pub region: Option<String>,
}

impl CloudLocation {
    /// Going by attributes with the usual names: of provider settings, an identity or a data source.
    pub fn named_in(value: &Value) -> Self {
        let account = ACCOUNT_NAMES.iter().find_map(|name| text_of(value, name));
        Self { account, region: text_of(value, "region") }
    }

    /// Going by the object's own ARN or id, and then by its `region` and `project`.
    pub fn of_object(object: &Value) -> Self {
        let field = |attribute, start, separator, index| {
            let text = text_of(object, attribute).filter(|it| it.starts_with(start))?;
            text.split(separator).nth(index).filter(|it: &&str| !it.is_empty()).map(String::from)
        };
        let account = (field("arn", "arn:", ':', 4).filter(|it| it != "aws"))
            .or_else(|| field("id", "/subscriptions/", '/', 2))
            .or_else(|| text_of(object, "project"));
        Self { account, region: field("arn", "arn:", ':', 3).or_else(|| text_of(object, "region")) }
    }

    /// Fills in what this one lacks.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self { account: self.account.or(other.account), region: self.region.or(other.region) }
    }
}

fn text_of(object: &Value, name: &str) -> Option<String> {
    let value = object.get(name).filter(|it| !it.is_hidden() && !object.is_hidden())?;
    value.as_str().filter(|it| !it.is_empty()).map(String::from)
}

impl Plan {
    /// Each configured provider that has objects or data sources, with as much of its location as its settings and its
    /// answers show. It asks nothing.
    pub fn provider_locations(&self) -> BTreeMap<ProviderAddress, CloudLocation> {
        let mut by_provider: BTreeMap<&ProviderAddress, Vec<&Instance>> = BTreeMap::new();
        for instance in &self.instances {
            by_provider.entry(&instance.provider).or_default().push(instance);
        }
        let locate = |(provider, instances): (&ProviderAddress, Vec<&Instance>)| {
            let settings = self.scopes.as_ref()?.provider(provider)?.settings()?;
            Some((provider.clone(), CloudLocation::named_in(settings).or(shown_by(&instances))))
        };
        by_provider.into_iter().filter_map(locate).collect()
    }
}

/// What all of one provider's objects agree on.
fn shown_by(instances: &[&Instance]) -> CloudLocation {
    let planned = || instances.iter().filter(|it| it.is_managed() && it.outcome == Outcome::Done);
    // A provider that looks in the wrong place still finds a few objects, and repeats their stored ARNs.
    let finds_all = planned().all(|it| it.previous.is_none() || it.prior.is_some());
    let found: Vec<_> = planned()
        .filter(|it| finds_all && it.flags.is_some_and(|flags| !flags.skip_refresh))
        .filter_map(|it| Some(CloudLocation::of_object(it.prior.as_ref()?)))
        .collect();
    // A new object whose block sets no region gets the provider's. One that exists may keep the region that it has.
    let default_regions = planned()
        .filter(|it| it.prior.is_none())
        .filter(|it| it.config.as_ref().and_then(|it| it.get("region")).is_some_and(Value::is_null))
        .filter_map(|it| text_of(it.planned.as_ref()?, "region"));
    CloudLocation {
        account: unanimous(found.into_iter().filter_map(|it| it.account)),
        region: unanimous(default_regions),
    }
}

fn unanimous(mut texts: impl Iterator<Item = String>) -> Option<String> {
    let first = texts.next()?;
    texts.all(|it| it == first).then_some(first)
}
