use insta::assert_snapshot;
use planscope::base::address::ModuleAddress;
use planscope::planner::console::Console;
use planscope::planner::plan::ScopeAddress;

use super::*;

const SIZED: &str = r#"variable "size" { default = 1 }
variable "token" {
  default   = { made-up-key = "made-up-token" }
  sensitive = true
}
locals { names = { plain = 1, "two words" = 2, 東京 = [3] } }
resource "test_thing" "a" {
  count = var.size
  value = "v${count.index}"
}
"#;

fn sized() -> Screen {
    let scenario = Scenario::new(SIZED);
    Screen::by_request(SMALL, move |request| scenario.plan_request(request))
}

#[test]
fn it_opens_in_the_selected_instance() {
    let mut screen = open(SMALL);
    screen.click("[\"東京\"]").press(":each.key\r").shows(&["Console", "subnet[\"東京\"]"]);
    screen.press("pin self.tags\r");
    assert_snapshot!(frames(&mut screen));
    screen.press("in\rtest_thing.db\r").lacks("hunter").press("\x1b").lacks("Console");
    screen.shows(&["1 self.tags", "東京"]);
}

#[test]
fn a_set_variable_plans_again_and_the_header_says_so() {
    let mut screen = sized();
    screen.press(":in\rpin length(test_thing.a)\r").shows(&["length(test_thing.a) = 1"]);
    screen.paused = true;
    screen.press("var.size = 3\r\"is ${var.size}\"\r").resume();
    screen.shows(&["\"is 3\""]).shows(&["var.size set"]).shows(&["length(test_thing.a) = 3"]);
    assert!(!screen.requests().contains(&"refresh") && !screen.requests().contains(&"reload"));
    screen
        .press("var.token = \"typed-secret\"\r")
        .shows(&["2 variables set"])
        .lacks("typed-secret");
    screen.press("var.token[\"a\"].b = \"typed-secret\"\r").shows(&["only as a whole"]);
    screen
        .lacks("typed-secret")
        .press("unset\r")
        .lacks("variables set")
        .shows(&["length(test_thing.a) = 1"]);
}

#[test]
fn pins_follow_the_step_the_mode_and_a_save() {
    let mut screen = open(WIDE);
    screen.press(":in\rpin test_thing.flag[0].value\r\x1b").shows(&["value = \"after\""]);
    screen.press("r").shows(&["flag[0].value = \"current\""]).press("r");
    screen.press("30").shows(&["as of step"]).shows(&["No value until step"]);
    screen.press("$").shows(&["flag[0].value = \"after\""]);
    screen.press("1").save(planner(shop(&MAIN.replace("after", "later"))));
    screen.shows(&["flag[0].value = \"later\""]).press(":unpin 1\r\x1b").lacks("Pinned");
}

#[test]
fn tab_completes_and_cycles_and_history_returns() {
    let mut screen = sized();
    screen.press(":in\rloc\tn\t.\t").shows(&["plain", "東京", "[\"two words\"]"]);
    screen.press("\t").shows(&["› local.names.plain"]).press("\t").shows(&["› local.names.東"]);
    screen.press("[0] * 14\r").shows(&["42"]);
    let up = crossterm::event::Event::Key(crossterm::event::KeyCode::Up.into());
    screen.send(planscope::tui::app::Event::Input(up)).press(" + 1\r").shows(&["43"]);
}

#[test]
fn names_keys_and_functions_are_completed_but_not_a_secrets_keys() {
    let plan = Scenario::new(SIZED).plan(Mode::Normal);
    let scope = ScopeAddress::Module(ModuleAddress::root());
    for (typed, want) in [
        ("1 + var.s", "1 + var.size"),
        ("cidrn", "cidrnetmask("),
        ("upper(test_", "upper(test_thing."),
        ("test_thing.a[", "test_thing.a[0]"),
        ("test_thing.a[0].va", "test_thing.a[0].value"),
        ("local.names.two", "local.names[\"two words\"]"),
        ("local.names[\"p", "local.names[\"plain\"]"),
        ("in test_t", "in test_thing.a[0]"),
        ("var.token.", ""),
        ("local.nothing.", ""),
    ] {
        let found = Console { plan: &plan, scope: &scope, step: None }.complete(typed);
        let whole: Vec<_> =
            found.candidates.iter().map(|it| format!("{}{it}", &typed[..found.start])).collect();
        assert_eq!(whole.join(" "), want);
    }
}

#[test]
fn it_draws_at_any_size() {
    let mut screen = sized();
    screen.press(":pin var.size\rlocal.names\r");
    for size in [(0, 0), (1, 1), (5, 4), (20, 8), (300, 100)] {
        screen.size = size;
        assert_eq!(screen.buffer().area.width, size.0);
    }
    screen.shows(&["two words"]);
}
