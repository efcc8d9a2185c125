//! The base, and what a save changed.

use planscope::planner::review::Base;

use super::*;

#[test]
fn the_header_names_the_base_and_compare_takes_it_as_its_other_side() {
    let mut plan = shop(&MAIN.replace("\"after\"", "\"on main\"")).plan(Mode::Normal);
    plan.base_name = Some("main".into());
    let mut screen = Screen::paused(SMALL, planner(shop(MAIN)));
    screen.set_base(Base { behind: 2, ..Base::new("main", plan) });
    screen
        .resume()
        .shows(&["shop/prod · base main, 2 behind"])
        .shows(&["2 commits behind its base"]);
    screen.press("!").shows(&["Base: The branch is 2 commits behind"]).press("\x1b");
    screen.size = WIDE;
    screen.press("2").shows(&["│ NORMAL", "│ BASE main"]).shows(&["\"after\"", "\"on main\""]);
    screen.press("M").click("destroy  ").shows(&["│ NORMAL", "│ DESTROY"]);
    screen.press("M").click("the base, in").shows(&["│ NORMAL", "│ BASE main"]);
}

#[test]
fn the_footer_says_what_a_save_changed() {
    let mut screen = open(WIDE);
    let mut save = |main: &str, said: &str| {
        screen.save(planner(shop(main))).shows(&[said]);
    };
    save(MAIN, "That save changed nothing in the plan.");
    let edited = MAIN.replace("\"same\"", "\"other\"");
    save(&edited, "That save: ~ update value \"same\" → \"other\" · test_thing.steady");
    save("resource {", "LAST GOOD PLAN");
    save(MAIN, "That save: test_thing.steady no longer changes");
    save(&MAIN.replace("hunter3", "hunter4"), "secret (sensitive) → (sensitive) · test_thing.db");
}
