//! Says which of a plan's changes are dangerous. It judges the change and not the end state: a port that was open
//! before is no risk, and neither is a short retention that grows.
//!
//! `rules` holds the built-in rules as data. Each kind of rule has a module that judges by it: `settings`, `openings`,
//! `policies` and `grants`. The last three read arguments through `foresight`, which sees past unknowns.

mod documents;
mod foresight;
mod grants;
mod judge;
mod openings;
mod parts;
mod policies;
mod rules;
mod settings;
mod statement;
mod teams;

use std::collections::BTreeSet;
use std::fmt;

use serde::Deserialize;

use self::judge::{Judge, Verdict};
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
    /// The arguments that a rule is about, and that are known only after apply.
    pub unjudged: Vec<(ObjectAddress, Path)>,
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

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    DataLoss,
    Exposure,
    Permissions,
    Protection,
    /// One from the team's file, by its name.
    #[serde(skip)]
    Team(String),
}

/// Judges every change in the plan, by the built-in rules and the team's. It asks no provider to read anything, but it
/// evaluates expressions again, so call it before the session closes.
pub fn assess(plan: &Plan, team: &Team) -> Assessment {
    let (mut found, mut uncovered) = (Assessment::default(), BTreeSet::new());
    let judge = Judge::new(plan);
    let is_changed = |it: &&Instance| it.is_managed() && it.action() != Action::NoOp;
    for instance in plan.instances.iter().filter(is_changed) {
        let first = found.risks.len();
        for verdict in judge.verdicts(instance) {
            match verdict {
                // Several attributes can say one thing, as the four of a public access block do.
                Verdict::Risk(risk) => {
                    if found.risks[first..].iter().all(|it| it.summary != risk.summary) {
                        found.risks.push(risk);
                    }
                }
                Verdict::Unknown(path) => found.unjudged.push((instance.address.clone(), path)),
            }
        }
        for risk in team.risks.iter().filter_map(|rule| teams::judge(rule, instance)) {
            if found.risks[first..]
                .iter()
                .all(|it| (&it.rule, &it.attribute) != (&risk.rule, &risk.attribute))
            {
                found.risks.push(risk);
            }
        }
        let provider = &instance.provider.source.name;
        if !rules::covers(provider) {
            uncovered.insert(provider.clone());
        }
    }
    found.risks.sort_by(|a, b| a.rule.cmp(&b.rule));
    found.unjudged.dedup();
    Assessment { uncovered: uncovered.into_iter().collect(), ..found }
}

impl Assessment {
    /// The risks of one object.
    pub fn of<'a>(&'a self, address: &'a ObjectAddress) -> impl Iterator<Item = &'a Risk> {
        self.risks.iter().filter(move |it| it.address == *address)
    }

    /// What was not judged, a sentence each. Show these wherever the risks are, so that silence isn't taken for safety.
    pub fn caveats(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if !self.uncovered.is_empty() {
            let noun = if self.uncovered.len() == 1 { "provider" } else { "providers" };
            let names = self.uncovered.join(", ");
            sentences.push(format!("No built-in risk rule covers the {noun} {names}."));
        }
        if !self.unjudged.is_empty() {
            let names = self.unjudged.iter().map(|(address, path)| format!("{address}.{path}"));
            sentences.push(format!("Not judged, since known only after apply: {}.", few(names)));
        }
        sentences
    }
}

/// `a, b, c and 4 more`
fn few(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    let mut items = items.into_iter();
    let first: Vec<String> = items.by_ref().take(3).map(|it| it.to_string()).collect();
    match items.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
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
