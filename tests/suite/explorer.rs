//! The explorer's shell, Plan view and Compare view, on real plans.

mod causes;
mod compare;
mod console;
mod moves;
mod origins;
mod reading;
mod review;
mod shell;
mod since;
mod why;

use planscope::planner::plan::{Mode, Plan};
use serde_json::json;

use crate::scenario::Scenario;
use crate::screen::{SMALL, Screen, WIDE};

const SECRETS: [&str; 2] = ["hunter2-old-password", "hunter3-new-password"];

const MAIN: &str = r#"resource "test_thing" "flag" {
  count = 1
  value = "after"
}

resource "test_thing" "db" {
  zone   = "b"
  secret = "hunter3-new-password"
  value  = "small"
}

resource "test_thing" "steady" {
  value = "same"
}

module "net" {
  source = "./net"
}

output "values" {
  value = test_thing.flag[*].value
}
"#;

const NET: &str = r#"resource "test_thing" "subnet" {
  for_each = toset(["a", "東京"])
  tags     = { Name = each.key }
}
"#;

const OVERRIDE: &str = r#"resource "test_thing" "db" {
  value = "large"
  lifecycle { create_before_destroy = true }
}
"#;

/// An update, an orphan, a replacement with a secret and an override, a creation in a module, and drift.
fn shop(main_tf: &str) -> Scenario {
    Scenario::new(main_tf)
        .file("net/main.tf", NET)
        .file("override.tf", OVERRIDE)
        .stored("test_thing.flag[0]", json!({"id": "f-0", "value": "before"}))
        .stored("test_thing.flag[1]", json!({"id": "f-1", "value": "before"}))
        .stored(
            "test_thing.db",
            json!({"id": "d-1", "zone": "a", "value": "large", "secret": SECRETS[0]}),
        )
        .stored("test_thing.steady", json!({"id": "s-1", "value": "same"}))
        .stored("module.net.test_thing.subnet[\"a\"]", json!({"id": "n-a", "tags": {"Name": "a"}}))
        .stored_output("values", json!(["before", "before"]))
        .drifted("f-0", json!({"value": "current"}))
        .drifted("f-1", json!({"value": "current"}))
}

/// Each mode is planned once, up front: a scenario's runtime can't be dropped inside the screen's.
fn planner(scenario: Scenario) -> impl Fn(Mode) -> Plan + Send + Sync {
    let plans = Mode::ALL.map(|mode| scenario.plan(mode));
    move |mode| plans.iter().find(|it| it.options.mode == mode).unwrap().clone()
}

fn open(size: (u16, u16)) -> Screen {
    Screen::open(size, planner(shop(MAIN)))
}

/// The screen at both sizes.
fn frames(screen: &mut Screen) -> String {
    let frames = [SMALL, WIDE].map(|size| {
        screen.size = size;
        screen.text()
    });
    frames.join("\n\n")
}
