//! The Graph view, on real plans.

mod hidden;
mod picture;
mod stepping;
#[cfg(unix)]
mod terminal;

use planscope::planner::plan::{Mode, Plan};
use planscope::tui::app::Event;
use serde_json::json;

use crate::scenario::Scenario;
use crate::screen::{SMALL, Screen, WIDE};

/// Large enough for all of the picture.
const HUGE: (u16, u16) = (220, 60);
const SECRET: &str = "hunter2-password";

const MAIN: &str = r#"variable "flags" {
  default = 1
}

variable "password" {
  default   = "hunter2-password"
  sensitive = true
}

resource "test_thing" "flag" {
  count = var.flags
  value = "after"
}

resource "test_thing" "steady" {
  secret = var.password
}

module "site" {
  source   = "./site"
  for_each = toset(["東京"])
  name     = each.key
  flag     = test_thing.flag[0].value
}

output "values" {
  value = test_thing.flag[*].value
}
"#;

const SITE: &str = r#"variable "name" {}
variable "flag" {}

locals {
  label = "${var.name}-${var.flag}"
}

resource "test_thing" "page" {
  value = local.label
}
"#;

/// A count and a module's for_each have each lost a key.
fn shop(main: &str, mode: Mode) -> Plan {
    Scenario::new(main)
        .file("site/main.tf", SITE)
        .stored("test_thing.flag[0]", json!({"value": "before"}))
        .stored("test_thing.flag[1]", json!({"value": "before"}))
        .stored("test_thing.steady", json!({"secret": SECRET}))
        .stored("module.site[\"old\"].test_thing.page", json!({"value": "old-before"}))
        .plan(mode)
}

fn open(size: (u16, u16)) -> Screen {
    open_on(size, |mode| shop(MAIN, mode))
}

fn open_on(size: (u16, u16), planner: impl Fn(Mode) -> Plan + Send + Sync + 'static) -> Screen {
    let mut screen = Screen::open(size, planner);
    // The picture is laid out for the width of the first frame.
    screen.press("3").send(Event::Wake);
    screen
}

/// Selects by way of the filter, and clears it again.
fn select<'a>(screen: &'a mut Screen, address: &str) -> &'a mut Screen {
    screen.press(&format!("/{address}\r\x1b"))
}

/// Without the header and the footer, which are the shell's.
fn body(screen: &mut Screen) -> String {
    let rows = usize::from(screen.size.1) - 2;
    screen.text().lines().skip(1).take(rows).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn selected(screen: &mut Screen) -> String {
    screen.press("y").copied.pop().expect("something is selected")
}

#[test]
fn it_looks_right_at_both_sizes() {
    for (name, size) in [("small", SMALL), ("wide", WIDE)] {
        let mut screen = open(size);
        insta::assert_snapshot!(format!("finished_{name}"), body(&mut screen));
        insta::assert_snapshot!(format!("expansion_{name}"), body(screen.press("r}}")));
    }
}

#[test]
fn no_size_or_order_of_keys_breaks_it_or_shows_the_secret() {
    let keys: Vec<char> =
        "][)(nNRv/}{0$ t<>fciHJKLhjklgG\r\r-+\t\x1b\x1b\x04\x15ry".chars().collect();
    let sizes = [(0, 0), (1, 1), (2, 30), (200, 3), (7, 5), (13, 9), (41, 17), SMALL, (125, 20)];
    let mut random = fastrand::Rng::with_seed(4);
    let mut screen = open(SMALL);
    for size in sizes {
        screen.size = size;
        for _ in 0..60 {
            screen.press(&keys[random.usize(..keys.len())].to_string()).lacks(SECRET);
        }
    }
    assert!(screen.copied.iter().all(|text| !text.contains(SECRET)));
}

#[test]
fn a_plan_with_nothing_in_it_says_what_to_do() {
    let mut screen = open_on(SMALL, |mode| Scenario::new("\n").plan(mode));
    screen.press("]} tf<i\x1bj\r").shows(&["No graph"]).shows(&["Add a resource"]);
}

#[test]
fn a_failure_shows_on_its_box_and_on_what_waits_for_it() {
    let main = MAIN.replace("\"after\"", "\"refused\"");
    let mut screen = open_on(HUGE, move |mode| shop(&main, mode));
    screen.shows(&["[0]", "FAILED"]).shows(&["│ blocked"]);
    screen.press("Rjjj\r");
    screen.shows(&["plan test_thing.flag[0]", "failed"]);
}
