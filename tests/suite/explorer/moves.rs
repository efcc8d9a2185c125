use super::*;

fn renamed() -> Screen {
    let scenario = Scenario::new(&crate::why::thing("new", "value = \"orders\""))
        .stored("test_thing.old", json!({"value": "orders"}));
    let providers = scenario.providers.clone();
    let mut screen = Screen::paused(SMALL, planner(scenario));
    screen.explain_with(providers);
    screen.resume();
    screen
}

#[test]
fn a_rename_is_hinted_at_and_one_key_gives_its_tried_block() {
    let mut screen = renamed();
    screen.shows(&["1 delete looks like a rename", "R finds"]).shows(&["It looks renamed"]);
    screen.paused = true;
    screen.press("R").shows(&["Trying moves"]).press("y").shows(&["Nothing to copy"]).resume();
    screen
        .shows(&["with ", "0 to add, 0 to change, 0 to destroy"])
        .shows(&["from = test_thing.old"]);
    screen.press("y\x1b").lacks("Moves");
    assert_eq!(screen.copied, ["moved {\n  from = test_thing.old\n  to   = test_thing.new\n}\n"]);
}

#[test]
fn a_plan_without_a_rename_has_no_hint_and_says_what_is_left() {
    open(WIDE)
        .lacks("like a rename")
        .press("R")
        .shows(&["No move found"])
        .shows(&["- test_thing.flag[1]"]);
}
