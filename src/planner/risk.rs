//! Says which of a plan's changes are dangerous. It judges the change and not the end state: a port that was open
//! before is no risk, and neither is a short retention that grows.

mod rules;
mod teams;

use std::collections::BTreeSet;
use std::fmt;

use crate::base::address::{Name, ObjectAddress};
use crate::base::value::Path;
use crate::planner::plan::{Action, Instance, Plan};
use crate::planner::team::Team;

/// What the rules make of a plan.
#[derive(Clone, Debug, Default)]
pub struct Assessment {
    /// By rule, the gravest first, and then in the plan's order.
    pub risks: Vec<Risk>,
    /// The providers that have changes and no rules, by name.
    pub uncovered: Vec<Name>,
}

/// Its texts hold no secret, but they quote the user's values: escape them like any other text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Risk {
    pub rule: Rule,
    pub address: ObjectAddress,
    /// `None` if it is the whole object that goes.
    pub attribute: Option<Path>,
    /// One line that reads after the address: `retention is cut from 365 to 1`.
    pub summary: String,
    /// For a policy, a line for each statement that it gains.
    pub gained: Vec<String>,
    pub lost: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rule {
    DataLoss,
    Exposure,
    Permissions,
    Protection,
    /// One from the team's file, by its name.
    Team(String),
}

/// Judges every change in the plan, by the built-in rules and the team's. It asks no provider to read anything.
pub fn assess(plan: &Plan, team: &Team) -> Assessment {
    let (mut risks, mut uncovered) = (Vec::new(), BTreeSet::new());
    let is_changed = |it: &&Instance| it.is_managed() && it.action() != Action::NoOp;
    for instance in plan.instances.iter().filter(is_changed) {
        risks.extend(destroyed_store(instance));
        risks.extend(team.risks.iter().filter_map(|rule| teams::judge(rule, instance)));
        let provider = &instance.provider.source.name;
        if !rules::covers(provider) {
            uncovered.insert(provider.clone());
        }
    }
    risks.sort_by(|a, b| a.rule.cmp(&b.rule));
    Assessment { risks, uncovered: uncovered.into_iter().collect() }
}

fn destroyed_store(instance: &Instance) -> Option<Risk> {
    let holds = rules::holds(&instance.address.instance.resource.type_name)?;
    let change = instance.change.as_ref().filter(|it| it.action.destroys())?;
    let verb = if change.action.is_replace() { "replaced" } else { "deleted" };
    let attribute = change.replace_paths.first().cloned();
    Some(Risk::new(Rule::DataLoss, instance, attribute, format!("{verb}, which loses {holds}")))
}

impl Assessment {
    /// The risks of one object.
    pub fn of<'a>(&'a self, address: &'a ObjectAddress) -> impl Iterator<Item = &'a Risk> {
        self.risks.iter().filter(move |it| it.address == *address)
    }

    /// What was not judged, a sentence each. Show these wherever the risks are, so that silence isn't taken for safety.
    pub fn caveats(&self) -> Vec<String> {
        if self.uncovered.is_empty() {
            return Vec::new();
        }
        let noun = if self.uncovered.len() == 1 { "provider" } else { "providers" };
        vec![format!("No built-in risk rule covers the {noun} {}.", self.uncovered.join(", "))]
    }
}

impl Risk {
    fn new(rule: Rule, instance: &Instance, attribute: Option<Path>, summary: String) -> Self {
        let address = instance.address.clone();
        Self { rule, address, attribute, summary, gained: Vec::new(), lost: Vec::new() }
    }
}

impl Rule {
    /// As JSON has it: `data_loss`.
    pub fn name(&self) -> &str {
        match self {
            Self::DataLoss => "data_loss",
            Self::Exposure => "exposure",
            Self::Permissions => "permissions",
            Self::Protection => "protection",
            Self::Team(name) => name,
        }
    }

    /// For a narrow column: `loses data`.
    pub fn label(&self) -> &str {
        match self {
            Self::DataLoss => "loses data",
            Self::Exposure => "exposes",
            Self::Permissions => "grants more",
            Self::Protection => "unprotects",
            Self::Team(name) => name,
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
