use insta::assert_snapshot;

use super::*;

const ZONED: &str = r#"variable "zones" {}
variable "env" { default = "prod" }
module "net" {
  source  = "./net"
  subnets = [for i in range(var.zones) : cidrsubnet("10.0.0.0/16", 8, i)]
  env     = var.env
}
"#;

const SUBNETS: &str = r#"variable "subnets" {}
variable "env" {}
locals {
  wanted = var.env != "test" && var.env != "dev"
  size   = length(var.subnets)
}
resource "test_thing" "subnet" {
  count = local.wanted ? local.size : 0
  value = var.subnets[count.index]
  zone  = var.env
}
"#;

fn zoned(zones: usize) -> Scenario {
    Scenario::new(ZONED)
        .file("net/main.tf", SUBNETS)
        .file("terraform.tfvars", &format!("\nzones = {zones}"))
}

fn on_the_block() -> Screen {
    let mut screen = Screen::open(SMALL, planner(zoned(3)));
    screen.press("gj");
    screen
}

#[test]
fn one_key_shows_where_a_count_comes_from() {
    let mut screen = on_the_block();
    screen.press("o").shows(&["Origins", "subnet.count = 3"]);
    screen.shows(&["var.zones = 3", "terraform.tfvars:2"]).press("jj");
    assert_snapshot!(frames(&mut screen));
    screen.press("je");
    assert_eq!(screen.edited, ["terraform.tfvars:2"]);
    screen.save(planner(zoned(2))).shows(&["var.zones = 2"]);
    screen.press("\x1b").lacks("Origins");
}

#[test]
fn enter_follows_and_backspace_returns() {
    let mut screen = on_the_block();
    screen.press("oj\r").shows(&["Origins  module.net.local.size = 3"]).lacks("local.wanted");
    screen.press("\x7f").shows(&["subnet.count = 3"]).press("e");
    assert_eq!(screen.edited, ["net/main.tf:5"]);
    screen.press(":local.size + 1\r").shows(&["Console", "module.net"]).press("\x1b");
    screen
        .shows(&["Origins"])
        .press("-")
        .lacks("var.zones")
        .press("+")
        .shows(&["var.env = \"prod\""]);
}

#[test]
fn in_the_detail_pane_it_is_about_the_attribute_under_the_cursor() {
    let mut screen = on_the_block();
    screen.press("j\to").shows(&["Origins", "subnet[0].value = \"10.0.0.0/24\""]);
    screen.press("\x1bjo").shows(&["Origins", "subnet[0].zone = \"prod\""]);
}

#[test]
fn it_opens_in_every_view_at_every_size_and_shows_no_secret() {
    for view in ["1", "2", "3", "4"] {
        let mut screen = open(WIDE);
        screen.click("test_thing.db").press(view).press("o+").shows(&["Origins", "test_thing.db"]);
        for _ in 0..6 {
            screen.press("j").lacks("hunter");
        }
        screen.press("y");
        assert!(!screen.copied[0].contains("hunter"));
        for size in [(0, 0), (1, 1), (9, 5), (30, 18)] {
            screen.size = size;
            screen.press("jk");
        }
    }
}

#[test]
fn with_an_error_on_screen_it_is_about_the_error() {
    let scenario =
        Scenario::new("variable \"i\" { default = 4 }\noutput \"o\" { value = [1][var.i] }");
    let mut screen = Screen::open(SMALL, planner(scenario));
    screen.press("o").shows(&["Origins", "output.o"]).shows(&["var.i = 4", "default", "main.tf:1"]);
}
