use super::{HUGE, open, open_on, select, selected};
use crate::scenario::Scenario;
use crate::screen::{SMALL, Screen, WIDE};

const KIT: &str = r#"variable "zones" { default = 2 }
variable "extra" { default = false }
locals { key = test_thing.key.id }

resource "test_thing" "key" {}
resource "test_thing" "store" {
  count = var.extra ? 1 : var.zones
  value = local.key
}
resource "test_thing" "user" { value = "${test_thing.store[0].id}${local.key}" }
resource "test_thing" "unused" { count = var.extra ? 1 : 0 }
"#;

fn kit(size: (u16, u16)) -> Screen {
    open_on(size, |mode| Scenario::new(KIT).plan(mode))
}

#[test]
fn it_opens_on_blocks_with_instances_and_counts_the_rest() {
    let mut screen = kit(HUGE);
    screen.shows(&["test_thing.key", "test_thing.store", "test_thing.user"]);
    screen.shows(&["hidden: 2 variables, 1 local, 1 empty block, 1 provider"]);
    screen.lacks("local.key").lacks("var.extra").lacks("unused");
    // One arrow runs through the local. That from the key to the user is implied.
    assert_eq!(screen.text().matches('►').count(), 2);
    screen.press("v").shows(&["╭ local.key"]).shows(&["test_thing.unused"]).lacks("hidden:");
    screen.press("v").lacks("local.key");
}

#[test]
fn an_edge_that_is_not_drawn_can_still_be_followed() {
    let mut screen = kit(WIDE);
    select(&mut screen, "user").press("<\r");
    assert_eq!(selected(&mut screen), "test_thing.key");
    select(&mut screen, "user").press("<").click("local.key").shows(&["┏ local.key"]);
    screen.press("\x1b").lacks("local.key");
    assert_eq!(selected(&mut screen), "test_thing.store");
}

#[test]
fn a_search_finds_hidden_blocks_when_nothing_else_matches() {
    let mut screen = kit(WIDE);
    screen
        .press("/key")
        .shows(&["┏ test_thing.key"])
        .lacks("local.key")
        .shows(&["hidden: 1 local"]);
    screen.press("\x1b/unused").shows(&["┏ test_thing.unused", "count 0"]);
}

#[test]
fn a_configuration_of_values_alone_shows_them() {
    let config = "locals { a = 1 }\noutput \"b\" { value = local.a }";
    open_on(SMALL, move |mode| Scenario::new(config).plan(mode)).shows(&["local.a", "output.b"]);
}

#[test]
fn a_value_that_fails_is_never_hidden() {
    let config = format!("{KIT}locals {{ bad = [1][var.zones] }}");
    open_on(HUGE, move |mode| Scenario::new(&config).plan(mode)).shows(&[" local.bad "]);
}

#[test]
fn an_expansion_shows_the_values_of_its_parts() {
    let mut screen = kit(SMALL);
    screen.press("}").shows(&["count", "var.extra ? 1 : var.zones"]);
    screen.shows(&["where", "var.extra = false", "var.zones = 2"]);
    screen.press("i/unused").shows(&["test_thing.unused", "gets its value at step 10"]);
    kit(SMALL).press("i/unused").shows(&["test_thing.unused", "count 0"]);
}

#[test]
fn a_folded_module_counts_the_objects_at_every_depth() {
    let mut screen = open_on(WIDE, |mode| {
        Scenario::new("module \"outer\" { source = \"./outer\" }")
            .file("outer/main.tf", "module \"kit\" {\n source = \"../kit\"\n count = 3\n}")
            .file("kit/main.tf", KIT)
            .plan(mode)
    });
    screen.press("-").shows(&["12 objects", "+12"]);
    open(WIDE).press("-").shows(&["2 instances, 2 objects"]);
}
