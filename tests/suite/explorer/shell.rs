use std::time::Duration;

use crossterm::event::{MouseButton, MouseEventKind};
use insta::assert_snapshot;
use planscope::tui::app::Event;
use planscope::tui::theme::Theme;

use super::*;

const HALF_TYPED: &str = "resource \"test_thing\" \"flag\" {\n  value = \n}\n";

#[test]
fn it_opens_before_the_plan_and_takes_keys_meanwhile() {
    let mut screen = Screen::paused(SMALL, planner(shop(MAIN)));
    assert_snapshot!(screen.text());
    screen.press("r2?").shows(&["mode REFRESH-ONLY"]).shows(&["Help"]).press("\x1b");
    screen.resume().shows(&["Compare planned state"]);
}

#[test]
fn help() {
    assert_snapshot!(frames(open(SMALL).press("?")));
}

#[test]
fn empty_clean_and_failed_plans_say_what_to_do_next() {
    let clean = Scenario::new("resource \"test_thing\" \"a\" {}").stored("test_thing.a", json!({}));
    let screens = [Scenario::new("locals {}"), clean, Scenario::new(HALF_TYPED)];
    let opened = |scenario: Scenario| {
        let providers = scenario.providers.clone();
        let mut screen = Screen::paused(SMALL, planner(scenario));
        screen.explain_with(providers);
        screen.resume().text()
    };
    assert_snapshot!(screens.map(opened).join("\n\n"));
}

#[test]
fn a_half_typed_file_shows_its_error_over_the_last_good_plan() {
    let mut screen = open(SMALL);
    assert_snapshot!(screen.save(planner(shop(HALF_TYPED))).text());
    screen.press("e");
    assert_eq!(screen.edited, ["main.tf:2"]);
    screen.press("r").shows(&["LAST GOOD PLAN"]).shows(&["ORPHAN", "● ○"]);
    screen.press("\x1b").shows(&["LAST GOOD PLAN", "Error"]);
    screen.save(planner(shop(MAIN))).lacks("LAST GOOD PLAN");
}

#[test]
fn a_partly_failed_plan_stays_explorable() {
    let mut screen = Screen::open(WIDE, planner(shop(&MAIN.replace("\"after\"", "\"refused\""))));
    screen.shows(&["INCOMPLETE PLAN"]).shows(&["▶", "[0]", "FAILED"]).shows(&["± test_thing.db"]);
}

#[test]
fn a_mode_is_planned_once_until_something_changes() {
    let mut screen = open(SMALL);
    screen.press("rrr2r1");
    assert_eq!(screen.requests(), ["normal", "refresh-only"]);
    screen
        .press("m")
        .click("destroy  ")
        .shows(&["mode DESTROY"])
        .press("rr")
        .shows(&["mode DESTROY"]);
    screen.press("\x12");
    assert_eq!(screen.requests()[2..5], ["destroy", "refresh", "destroy"]);
}

#[test]
fn the_old_plan_stays_usable_while_a_new_one_is_made() {
    let mut screen = open(WIDE);
    screen.paused = true;
    screen.press("\x12/steady\r").shows(&["mode NORMAL", "Loading"]).shows(&["▶", "steady"]);
    screen.resume().shows(&["mode NORMAL", "read 2 min ago"]).shows(&["▶", "steady"]);
}

#[test]
fn idle_it_wakes_only_to_age_the_readings() {
    let mut screen = open(SMALL);
    assert_eq!(
        (screen.app.tick(), screen.app.redraw_after()),
        (None, Some(Duration::from_secs(50)))
    );
    screen.age = Duration::from_secs(3 * 3600);
    screen.send(Event::Wake).shows(&["read 3 h ago"]);
    assert_eq!(screen.app.redraw_after(), Some(Duration::from_secs(3600)));
}

#[test]
fn the_selection_follows_across_views_modes_and_plans() {
    let mut screen = open(WIDE);
    // Refresh-only plans nothing for an instance that doesn't exist yet.
    screen.press("/東京\r\x1b2").shows(&["▶", "東京"]).press("1rr").shows(&["▶", "東京"]);
    screen.press("2").click("test_thing.flag[1]").click("1 Plan").shows(&["▶", "[1]", "ORPHAN"]);
    screen.save(planner(shop(&MAIN.replace("count = 1", "count = 3"))));
    screen.shows(&["▶", "~ [1]"]).press("ye");
    assert_eq!((&screen.copied[0][..], &screen.edited[0][..]), ("test_thing.flag[1]", "main.tf:1"));
}

#[test]
fn the_slowest_calls_come_first() {
    let mut screen = open(WIDE);
    let slow = screen.press("T").find(" ms  PlanResourceChange").1;
    assert!(slow < screen.find(" ms  ReadResource").1);
}

#[test]
fn no_keys_clicks_or_sizes_crash_it_or_uncover_a_secret() {
    // No `s`, which reveals secrets on purpose.
    let keys: Vec<char> =
        "jjkkhlgG\r\r\t\x1b\x1b\x7f\x04\x15\x12-+ nfvudMrm/ye!T?112234][}{0$t<>ccUiHJKLwp東"
            .chars()
            .collect();
    let variants = [MAIN, HALF_TYPED, "", &MAIN.replace("\"after\"", "\"refused\"")];
    let planners = variants.map(|main| std::sync::Arc::new(planner(shop(main))));
    let any_planner = |random: &mut fastrand::Rng| {
        let planner = random.choice(&planners).unwrap().clone();
        move |mode| planner(mode)
    };
    let clicks = [
        MouseEventKind::Down(MouseButton::Left),
        MouseEventKind::Drag(MouseButton::Left),
        MouseEventKind::ScrollDown,
    ];
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut screen = Screen::paused((0, 0), any_planner(&mut random));
        screen.theme = if seed % 2 == 0 { Theme::colourless() } else { screen.theme };
        for _ in 0..400 {
            let (width, height) = screen.size;
            match random.u8(..40) {
                0 => screen.size = (random.u16(..12), random.u16(..12)),
                1..4 => screen.size = (random.u16(..150), random.u16(..40)),
                4 => _ = screen.save(any_planner(&mut random)),
                5 => screen.paused = true,
                6..10 => _ = screen.resume(),
                10 => _ = screen.send(Event::Tick),
                11..15 => {
                    _ = screen.mouse(
                        random.choice(clicks).unwrap(),
                        (random.u16(..=width), random.u16(..=height)),
                    )
                }
                _ => _ = screen.press(&random.choice(&keys).unwrap().to_string()),
            }
            screen.lacks("hunter");
        }
        assert!(!screen.copied.concat().contains("hunter"), "seed {seed}");
    }
}

#[test]
fn every_view_draws_at_every_small_size() {
    let mut screen = open(SMALL);
    for keys in ["", "\t", "v", "?", "\x1bm", "\x1b2", "\t", "3", "4", "\t", "1/x"] {
        screen.press(keys);
        for size in [0, 1, 2, 3, 5, 9, 20, 48, 116]
            .into_iter()
            .flat_map(|width| (0..18).map(move |height| (width, height)))
        {
            screen.size = size;
            assert!(screen.text().lines().count() <= size.1.into());
        }
    }
}

#[test]
fn the_header_says_for_as_long_as_files_are_not_watched() {
    let mut screen =
        Screen::open(SMALL, |mode| Scenario::new("output \"a\" { value = 1 }").plan(mode));
    screen.lacks("NOT WATCHING").send(Event::WatchFailed("no watches are left".into()));
    screen.shows(&["ctrl-r", "no watches are left"]).press("j").shows(&["NORMAL", "NOT WATCHING"]);
    screen.send(Event::WatchRecovered).lacks("NOT WATCHING");
}
