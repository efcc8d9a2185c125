use crossterm::event::{MouseButton, MouseEventKind};
use planscope::tui::theme::Theme;
use unicode_width::UnicodeWidthStr;

use super::{HUGE, open, open_on, select, selected};
use crate::scenario::Scenario;
use crate::screen::{SMALL, WIDE};

const CELLS: &str = r#"module "cell" {
  source = "./cell"
  count  = 60
}
"#;

#[test]
fn edges_lead_into_and_out_of_modules() {
    let mut screen = open(SMALL);
    select(&mut screen, "var.flags").press(">");
    assert_eq!(selected(&mut screen), "test_thing.flag");
    screen.press("->").shows(&["What depends on test_thing.flag"]).click(".var.flag");
    assert_eq!(selected(&mut screen), "module.site[\"東京\"].var.flag");
    screen.shows(&["┏ var.flag"]).press("<");
    assert_eq!(selected(&mut screen), "test_thing.flag");
    screen.press("<\r<").shows(&["This depends on nothing."]);
}

#[test]
fn focus_and_changes_only_leave_out_the_rest() {
    let mut screen = open(HUGE);
    select(screen.press("v"), "local.label")
        .press("f")
        .shows(&["╭ var.flags"])
        .shows(&["╭ test_thing.page"]);
    screen.lacks("output.values").lacks("var.password").lacks("module.site[\"old\"] ");
    screen.press("\x1bc").shows(&["output.values"]).shows(&["module.site[\"old\"]  ORPHAN"]);
    // It carries the flag's change to the page.
    screen.shows(&["local.label"]).lacks("var.name").lacks("╭ test_thing.steady");
    screen.press("c").shows(&["╭ test_thing.steady"]);
    screen.press("/nowhere").shows(&["No match"]);
}

#[test]
fn a_fold_keeps_its_totals_and_outlasts_the_mode() {
    let mut screen = open(WIDE);
    select(&mut screen, "var.flags").press(">\r").shows(&["2 instances", "~1 -1", "1 ORPHAN"]);
    screen
        .press("r")
        .shows(&["▸ test_thing.flag"])
        .press("\r")
        .shows(&["[1]  ORPHAN", "changes skipped"]);
}

#[test]
fn a_large_call_opens_only_as_far_as_the_user_goes() {
    let cell = "resource \"test_thing\" \"r\" {}";
    let mut screen =
        open_on(HUGE, move |mode| Scenario::new(CELLS).file("cell/main.tf", cell).plan(mode));
    screen.shows(&["+60", "52 more"]).lacks("▸ [58]");
    screen.press("$").shows(&["▾ module.cell[59]"]).shows(&["+ create"]).lacks("▸ [58]");
    screen.click("▾ module.cell ").press("\rG").shows(&["▸ [58]"]);
}

#[test]
fn moving_reaches_rows_and_boxes_and_keeps_them_in_sight() {
    let mut screen = open(SMALL);
    select(&mut screen, "var.flags");
    for (key, address) in [
        ("l", "test_thing.flag"),
        ("j", "test_thing.flag[0]"),
        ("j", "test_thing.flag[1]"),
        ("kkh", "var.flags"),
    ] {
        assert_eq!(selected(screen.press(key)), address);
    }
    screen.press("LLLL").lacks("┏ var.flags").press("lh").shows(&["┏ var.flags"]);
}

#[test]
fn the_selection_follows_to_and_from_other_views() {
    let mut screen = open(WIDE);
    select(&mut screen, "flag[1]").press("e1");
    assert_eq!(screen.edited, ["main.tf:10"]);
    assert_eq!(selected(&mut screen), "test_thing.flag[1]");
    screen.press("3-c1/steady\r3");
    assert_eq!(selected(&mut screen), "test_thing.steady");
    screen.shows(&["┏ test_thing.steady"]);
    select(&mut screen, "var.password").press("13");
    assert_eq!(selected(&mut screen), "var.password");
}

#[test]
fn the_mouse_selects_folds_pans_and_seeks() {
    let mut screen = open(HUGE);
    assert_eq!(selected(screen.press("v").click("output.values")), "output.values");
    screen.click("▾ test_thing.flag").click("▾ test_thing.flag").shows(&["▸ test_thing.flag"]);

    let mut screen = open(SMALL);
    let (x, y) = select(&mut screen, "var.flags").find("test_thing.flag ");
    screen.mouse(MouseEventKind::Down(MouseButton::Left), (x, y));
    screen.mouse(MouseEventKind::Drag(MouseButton::Left), (x - 5, y));
    assert_eq!(screen.find("test_thing.flag "), (x - 5, y));

    let (_, y) = screen.click("●").find("●");
    let dragged = screen.mouse(MouseEventKind::Drag(MouseButton::Left), (79, y)).text();
    assert_eq!(dragged, screen.press("$").text());
}

#[test]
fn wide_characters_cut_by_the_window_leave_its_frame_whole() {
    let mut screen = open((50, 24));
    screen.theme = Theme::colourless();
    let (x, y) = select(&mut screen, "var.name").find("\"東京\" ");
    screen.mouse(MouseEventKind::Down(MouseButton::Left), (x, y));
    for x in (1..x).rev().chain(1..49) {
        let text = screen.mouse(MouseEventKind::Drag(MouseButton::Left), (x, y)).text();
        let row = text.lines().nth(y.into()).unwrap();
        assert!(row.starts_with('│') && row.ends_with('│') && row.width() == 50, "{text}");
    }
}
