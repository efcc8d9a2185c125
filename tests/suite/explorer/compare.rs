use insta::assert_snapshot;

use super::*;

#[test]
fn normal_drops_an_orphan_and_refresh_only_keeps_it() {
    assert_snapshot!(frames(open(SMALL).press("/flag[1]\r\x1b2")));
}

#[test]
fn differences_only_and_another_mode() {
    let mut screen = open(WIDE);
    screen.press("2").shows(&["steady"]).press("d").lacks("steady").shows(&["flag[1]"]);
    screen
        .press("M")
        .click("destroy  ")
        .shows(&["NORMAL", "│ DESTROY"])
        .shows(&["steady", "- delete"]);
    screen.press("r").shows(&["│ REFRESH-ONLY", "│ DESTROY"]);
}

#[test]
fn toggling_the_mode_leaves_the_sides_in_place() {
    let mut screen = open(WIDE);
    let before = screen.press("2").find("│ REFRESH-ONLY");
    assert_eq!(screen.press("r").shows(&["mode REFRESH-ONLY"]).find("│ REFRESH-ONLY"), before);
}

#[test]
fn attributes_that_differ_are_side_by_side() {
    let mut screen = open(WIDE);
    screen
        .press("2/flag[0]\r")
        .shows(&["≠ value", "│ \"after\"", "│ \"current\""])
        .lacks("\"f-0\"");
    screen.press("u").shows(&["id", "│ \"f-0\""]);
    screen.press("\x1b/steady\re");
    assert_eq!(screen.edited, ["main.tf:12"]);
}

#[test]
fn a_failed_mode_shows_its_error_beside_the_other() {
    let main = MAIN.replace("\"after\"", "\"refused\"");
    let mut screen = Screen::open(SMALL, planner(shop(&main)));
    assert_snapshot!(frames(screen.press("2")));
    screen.press("r!").shows(&["In normal mode"]).shows(&["The cloud said no."]);
}
