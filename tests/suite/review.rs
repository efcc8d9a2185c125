//! Groups, bases, and what is printed about them.

mod base;
mod groups;
mod printed;

use planscope::planner::plan::{Mode, Plan};
use planscope::planner::review::{self, Base, Group, Review};
use planscope::planner::risk;
use serde_json::json;

use crate::scenario::{Scenario, Summary};

/// Line 2 gives each its `value`, and line 5 is the last of the tags.
const SERVICES: &str = r#"locals {
  days = {}
  tags = {
    team = "shop"
  }
}
resource "test_thing" "log" {
  for_each = toset(["a", "b", "c"])
  value    = lookup(local.days, each.key, "365")
  tags     = local.tags
}
"#;

/// The state of [`SERVICES`], under any configuration.
fn services(main_tf: &str) -> Scenario {
    ["a", "b", "c"].into_iter().fold(Scenario::new(main_tf), |scenario, key| {
        let stored = json!({"id": key, "value": "365", "tags": {"team": "shop"}});
        scenario.stored(&format!("test_thing.log[\"{key}\"]"), stored)
    })
}

fn with_cost_tag(main_tf: &str) -> String {
    main_tf.replace("team = \"shop\"", "team = \"shop\"\n    cost = \"cc-1\"")
}

#[track_caller]
fn planned(scenario: &Scenario) -> Plan {
    let plan = scenario.plan(Mode::Normal);
    assert_eq!(plan.errors(), [""; 0]);
    plan
}

fn reviewed(plan: &Plan, base: Option<&Base>) -> Review {
    review::review(plan, &risk::assess(plan, &Default::default()), base)
}

/// `branch update a b [value] main.tf:2 then c`, with only the first line of each group.
fn described(groups: &[Group]) -> Vec<String> {
    let names = |members: &[review::Member]| {
        let names: Vec<_> = members.iter().map(|it| it.address.to_string()).collect();
        names.join(" ").replace("test_thing.", "").replace('"', "")
    };
    let describe = |it: &Group| {
        let attributes: Vec<_> = it.attributes().into_iter().map(ToString::to_string).collect();
        let parts = [
            it.since.map(|it| it.name().unwrap_or("unattributed").to_owned()),
            Some(it.action.names().join("+")),
            Some(names(&it.members)),
            Some(format!("[{}]", attributes.join(" ").replace('"', ""))),
            it.origins.first().map(ToString::to_string),
            it.followers.first().map(|_| format!("then {}", names(&it.followers))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    groups.iter().map(describe).collect()
}
