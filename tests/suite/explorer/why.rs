use insta::assert_snapshot;

use super::*;

const IGNORING: &str = r#"resource "test_thing" "a" {
  value = "wanted"
  lifecycle { ignore_changes = all }
}
"#;

fn paused(scenario: Scenario) -> Screen {
    let providers = scenario.providers.clone();
    let mut screen = Screen::paused(SMALL, planner(scenario));
    screen.explain_with(providers);
    screen
}

fn clean() -> Screen {
    let scenario =
        Scenario::new(IGNORING).stored("test_thing.a", json!({"id": "a-1", "value": "wanted"}));
    let mut screen = paused(scenario.drifted("a-1", json!({"value": "by hand"})));
    screen.resume();
    screen
}

#[test]
fn a_clean_plan_counts_what_it_hides_and_why_shows_it() {
    let mut screen = clean();
    screen.shows(&["No changes"]).shows(&["1 difference hidden"]);
    assert_snapshot!(frames(screen.press("4")));
    screen.press("e");
    assert_eq!(screen.edited, ["main.tf:3"]);
}

#[test]
fn w_asks_about_the_selection_and_enter_goes_to_a_finding() {
    let mut screen = paused(shop(MAIN));
    screen.size = WIDE;
    screen.resume().press("w").shows(&["Why test_thing.db"]).shows(&[
        "▶",
        "config_changed",
        "db.zone",
    ]);
    screen.lacks("flag").lacks("hunter").press("\x1b").shows(&["▶", "config_changed", "db.zone"]);
    screen.click("orphan").press("\r").shows(&["▶", "[1]", "ORPHAN"]);
}

#[test]
fn it_probes_only_when_asked_and_can_be_cancelled() {
    let mut screen = clean();
    let probes = |screen: &Screen| screen.requests().iter().filter(|it| **it == "probe").count();
    screen.press("4w\x1b").paused = true;
    screen.press("p").shows(&["esc cancels"]).shows(&["ignore_changes"]).press("\x1b").resume();
    assert_eq!(probes(&screen), 0);
    screen.press("p\x12rr");
    assert_eq!(probes(&screen), 1);
}

#[test]
fn a_clean_plan_without_refresh_is_not_explained_unasked() {
    let mut screen = clean();
    screen.press("m").click("no-refresh").shows(&["No changes"]).lacks("hidden");
    assert_eq!(screen.requests().iter().filter(|it| **it == "why").count(), 1);
}

#[test]
fn the_prompt_asks_by_name_and_takes_evidence() {
    let mut screen = clean();
    screen.size = WIDE;
    screen.press("4/a-1\r").shows(&["Why a-1"]).shows(&["▶", "object", "test_thing.a"]);
    screen.press("\x1b/a-2\r").shows(&["No such object"]).shows(&["Did you mean", "a-1"]);
    screen.press("\x1b/test_thing.new --id a-9\r").shows(&["▶", "unmanaged"]).shows(&["a-9"]);
    screen.press("\x1b/ignore\r").lacks("Why ignore").shows(&["▶", "ignore_changes"]);
    screen.press("v").shows(&["/test_thing.a --observed value="]);
    screen.press("third\rG").shows(&["The provider does read"]);
}
