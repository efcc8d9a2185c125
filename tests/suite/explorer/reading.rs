//! Rows first: the explorer while a cloud keeps its reads waiting.

use serde_json::json;

use crate::scenario::Scenario;
use crate::screen::{SMALL, Screen, WIDE};

/// Thirty stored objects with the ids `n0` to `n29`. The configuration gives the last of them this value.
fn services(last: &str) -> Scenario {
    let mut scenario = Scenario::new(&format!(
        r#"resource "test_thing" "n" {{
             count = 30
             value = count.index == 29 ? "{last}" : "same"
           }}"#
    ));
    for index in 0..30 {
        let object = json!({"id": format!("n{index}"), "value": "same"});
        scenario = scenario.stored(&format!("test_thing.n[{index}]"), object);
    }
    scenario.cloud.hold_reads();
    scenario
}

/// The flags of a row whose object has been read.
const READ: &str = "● ●";
const FINISHED: [&str; 1] = ["read 2 min ago"];

#[test]
fn rows_come_before_any_read_and_are_corrected_without_moving_the_cursor() {
    let scenario = services("edited").drifted("n0", json!({"value": "drifted"}));
    let mut screen = Screen::live(SMALL, &scenario);
    screen.wait_for(&["▶", "~ [29]", "unread"]).wait_for(&["reading 0 of 30"]);
    screen.wait_for(&["Not read yet"]);

    scenario.cloud.answer_read("n0");
    screen.wait_for(&["~ [0]", "drifted", READ]).shows(&["reading 1 of 30"]);
    screen.shows(&["▶", "~ [29]", "unread"]);
    // The permit that came free went to the change, ahead of nineteen others.
    scenario.cloud.answer_read("n29");
    screen.wait_for(&["▶", "~ [29]", READ]).shows(&["reading 2 of 30"]);

    scenario.cloud.answer_all_reads();
    screen.wait_for(&FINISHED).shows(&["▶", "~ [29]"]).lacks("unread");
    assert_eq!(scenario.cloud.count("ReadResource"), 30);
}

#[test]
fn the_selection_is_read_first() {
    let scenario = services("same");
    let mut screen = Screen::live(WIDE, &scenario);
    screen.wait_for(&["30 unchanged"]).press("+Gkk").shows(&["▶", "[27]", "unread"]);
    scenario.cloud.answer_read("n27");
    // Each answer frees a permit. In the order of the state, its turn would come only after all of these.
    for index in 0..10 {
        scenario.cloud.answer_read(&format!("n{index}"));
        screen.wait_until(|_| scenario.cloud.count("ReadResource") > 10 + index);
    }
    screen.wait_for(&["▶", "[27]", READ]).shows(&["[26]", "unread"]);
}

#[test]
fn it_never_says_no_changes_until_the_last_read() {
    let scenario = services("same");
    let mut screen = Screen::live(WIDE, &scenario);
    for index in 0..29 {
        scenario.cloud.answer_read(&format!("n{index}"));
    }
    screen.wait_until(|text| {
        assert!(!text.contains("No changes"), "{text}");
        text.contains("reading 29 of 30") && text.contains("Nothing to change so far")
    });
    scenario.cloud.answer_all_reads();
    screen.wait_for(&["No changes"]);

    scenario.cloud.hold_reads();
    screen.press("+\x12").lacks("No changes").shows(&["[3]", "unread"]);
    screen.wait_for(&["reading 0 of 30"]).lacks("No changes");
    scenario.cloud.answer_all_reads();
    screen.wait_for(&["No changes"]).lacks("unread");
}

#[test]
fn a_fold_is_not_called_unchanged_until_its_objects_are_read() {
    let scenario = services("edited");
    let mut screen = Screen::live(WIDE, &scenario);
    screen.wait_for(&["29 more", "29 unread"]).shows(&["29 unchanged so far"]);
    scenario.cloud.answer_read("n0");
    screen.wait_for(&["29 more", "28 unread"]);
    scenario.cloud.answer_all_reads();
    screen.wait_for(&FINISHED).shows(&["29 more", "29 unchanged"]).lacks("so far");
}

#[test]
fn a_mark_survives_the_read_that_confirms_its_row_but_not_one_that_changes_it() {
    for (live, reviewed) in [("same", "1 of 1 reviewed"), ("drifted", "0 of 1 reviewed")] {
        let scenario = services("edited").drifted("n29", json!({"value": live}));
        let mut screen = Screen::live(WIDE, &scenario);
        screen.wait_for(&["▶", "~ [29]"]).press(" ").shows(&["1 of 1 reviewed"]);
        scenario.cloud.answer_read("n0");
        scenario.cloud.answer_read("n29");
        screen.wait_for(&["~ [29]", READ]).shows(&[reviewed]);
        scenario.cloud.answer_all_reads();
        screen.wait_for(&FINISHED).shows(&[reviewed]);
    }
}

#[test]
fn reading_again_keeps_the_drift_up_until_its_object_is_read() {
    let scenario = services("same").drifted("n7", json!({"value": "drifted"}));
    scenario.cloud.answer_all_reads();
    let mut screen = Screen::live(WIDE, &scenario);
    screen.wait_for(&FINISHED).shows(&["~ [7]", "drifted", READ]);

    scenario.cloud.hold_reads();
    scenario.cloud.drift("n7", json!({}));
    scenario.cloud.drift("n1", json!({"value": "drifted"}));
    screen.press("\x12").shows(&["~ [7]", "drifted", "unread"]);
    scenario.cloud.answer_read("n1");
    screen.wait_for(&["~ [1]", "drifted", READ]).shows(&["▶", "~ [7]", "drifted", "unread"]);
    scenario.cloud.answer_read("n7");
    screen.wait_for(&["▶", "[7]", READ]).lacks("~ [7]");
}

#[test]
fn the_fold_of_unchanged_rows_keeps_the_cursor_and_stays_open() {
    let scenario = services("edited").drifted("n0", json!({"value": "drifted"}));
    let mut screen = Screen::live(WIDE, &scenario);
    screen.wait_for(&["▶", "~ [29]"]).press("j\r").shows(&["▶", "▾ 29 more"]);
    scenario.cloud.answer_read("n0");
    screen.wait_for(&["~ [0]"]).shows(&["▶", "▾ 28 more"]);
}
