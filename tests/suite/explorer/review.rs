use crossterm::event::MouseEventKind;
use insta::assert_snapshot;
use planscope::report::Role;
use planscope::tui::theme::Ui;

use super::*;

#[test]
fn the_tree_and_the_values() {
    assert_snapshot!(frames(&mut open(SMALL)));
}

#[test]
fn an_orphan_in_refresh_only() {
    assert_snapshot!(frames(open(SMALL).press("/flag[1]\r\x1br")));
}

#[test]
fn the_merged_source() {
    assert_snapshot!(frames(open(SMALL).press("/db\r\x1bv\t")));
}

#[test]
fn what_is_destroyed_is_loud_however_the_tree_is_filtered() {
    let mut screen = open(SMALL);
    let (alert, replace) = (screen.theme.ui(Ui::Alert), screen.theme.style(Role::Replace));
    let at = screen.find("test_thing.db");
    assert_eq!(screen.buffer()[at].style().fg, replace.fg);
    let at = screen.press("/steady\r").lacks("ORPHAN").find("DESTROYS 2");
    assert_eq!(screen.buffer()[at].style().bg, alert.bg);
}

#[test]
fn filters_go_by_address_action_and_badge() {
    let mut screen = open(WIDE);
    screen.press("/sbnt\r").shows(&["▶", "東京"]).shows(&["2 of 7 match"]).lacks("flag");
    screen.press("\x1bf").click("ORPHAN    ").shows(&["only ORPHAN"]).shows(&["1 of 7 match"]);
    screen.shows(&["▶", "[1]", "ORPHAN"]);
    screen.press("f").click("+ create").shows(&["▶", "東京"]).lacks("ORPHAN");
    screen.press("/zzz\r").shows(&["Nothing matches"]);
    screen.press("\x1b\x1b").shows(&["ORPHAN"]).lacks("match");
}

#[test]
fn folds_outlive_the_plan() {
    let mut screen = open(WIDE);
    screen
        .click("module.net")
        .lacks("[\"a\"]  ")
        .save(planner(shop(MAIN)))
        .shows(&["▸ module.net"]);
    screen.press("l").shows(&["▾ module.net"]).press("-").lacks("[1]").press("+").shows(&["[1]"]);
    let at = screen.press("g").find("module.net");
    screen.mouse(MouseEventKind::ScrollDown, at).shows(&["▶", "test_thing.flag"]);
}

#[test]
fn a_long_unchanged_run_is_folded_below_the_changes() {
    let main = "resource \"test_thing\" \"a\" { count = 40 }\nresource \"test_thing\" \"z\" {}";
    let stored = |it: Scenario, index| it.stored(&format!("test_thing.a[{index}]"), json!({}));
    let mut screen = Screen::open(SMALL, planner((0..41).fold(Scenario::new(main), stored)));
    screen.shows(&["▶", "- [40]"]).shows(&["▸ 40 more"]).shows(&["+ test_thing.z"]);
    screen.press("j\rj").shows(&["▶", "[0]"]);
}

#[test]
fn a_mark_clears_when_its_change_does() {
    let mut screen = open(WIDE);
    screen
        .press(" n n n n ")
        .shows(&["5 of 5 reviewed"])
        .press("n")
        .shows(&["Every change is reviewed"]);
    screen.press("r").shows(&["0 of 3 reviewed"]).press("r").shows(&["5 of 5 reviewed"]);
    screen.save(planner(shop(&MAIN.replace("zone   = \"b\"", "zone = \"c\""))));
    screen.shows(&["4 of 5 reviewed"]).press("n").shows(&["▶ ± test_thing.db"]);
    screen.save(planner(shop(MAIN))).shows(&["4 of 5 reviewed"]);
}

#[test]
fn marking_a_group_marks_only_what_the_filter_shows() {
    open(WIDE).press("/flag[1]\rk \x1b").shows(&["1 of 5 reviewed"]).shows(&["✓", "[1]"]);
}

#[test]
fn a_secret_is_shown_only_after_a_yes_and_never_copied() {
    let mut screen = open(WIDE);
    screen
        .press("/db\r\x1b")
        .lacks("hunter")
        .press("v")
        .lacks("hunter")
        .press("\tyvy")
        .lacks("hunter");
    screen.press("s").shows(&["Show secret in the clear?"]).press("n").lacks("hunter");
    screen.press("sy").shows(&[SECRETS[0]]).shows(&[SECRETS[1]]).press("y");
    screen.press("2").lacks("hunter").press("\ty1").lacks("hunter");
    screen.press("sy").shows(&[SECRETS[1]]).paused = true;
    screen.press("\tj").lacks("hunter").resume().press("k").lacks("hunter");
    assert_eq!(screen.copied.len(), 4);
    for text in &screen.copied {
        assert!(text.contains("(sensitive") && !text.contains("hunter"), "{text}");
    }
}

#[test]
fn unchanged_attributes_come_on_demand() {
    let mut screen = open(WIDE);
    screen.press("/steady\r").lacks("\"same\"").press("u").shows(&["value", "\"same\""]);
}

#[test]
fn control_characters_are_spelled_out() {
    let main = r#"resource "test_thing" "a" {
      for_each = toset(["k\u001b[31m"])
      value    = "v\u001b]0;title\u0007\u009b"
    }"#;
    let mut screen = Screen::open(WIDE, planner(Scenario::new(main)));
    screen.shows(&["value", "]0;title"]);
    for keys in ["y", "\ty", "vy", "2y", "\ty", "T"] {
        let all = screen.press(keys).text() + &screen.copied.concat();
        assert!(!all.chars().any(|it| it.is_control() && !"\n\t".contains(it)), "{all:?}");
    }
}
