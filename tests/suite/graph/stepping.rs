use planscope::planner::plan::{Event as Walked, Mode};
use planscope::report::{Mask, steps};
use planscope::tui::app::Event;

use super::{HUGE, MAIN, SECRET, open, select, selected, shop};
use crate::screen::{SMALL, WIDE};

#[test]
fn steps_go_one_at_a_time_and_stop_at_the_ends() {
    let total = shop(MAIN, Mode::Normal).trace.steps.len();
    let mut screen = open(SMALL);
    for (keys, step) in
        [("v]", 1), ("]]", 3), ("[", 2), ("[[[", 1), ("$", total), ("]", total), ("0", 1)]
    {
        screen.press(keys).shows(&[&format!("step {step} of {total} ")]);
    }
}

#[test]
fn an_expansion_tells_all_of_its_facts_on_a_small_screen() {
    let mut screen = open(SMALL);
    screen.press("}}").shows(&["expand test_thing.flag"]).shows(&[
        "count",
        "var.flags",
        "value",
        "1",
    ]);
    screen.shows(&["desired", "[0]"]).shows(&["in state", "[0] [1]"]).shows(&["orphans", "[1]"]);
    screen
        .shows(&["skip_refresh false", "skip_plan_changes false"])
        .shows(&["0 of 4 objects walked"]);
    screen.press("{").shows(&["expand module.site"]).press("{").shows(&["No more expansions"]);
}

#[test]
fn the_picture_shows_only_what_the_walk_has_reached() {
    let mut screen = open(HUGE);
    screen.shows(&["[1]", "ORPHAN", "- delete", "refresh on", "changes on"]);
    screen.press("v0").lacks("[1]  ORPHAN").shows(&["test_thing.flag[1]", "as stored"]);
    screen.press("}}").shows(&["[1]", "ORPHAN", "waiting"]).lacks("- delete");
    screen.press("]]").shows(&["▶[1]", "ORPHAN", "- delete"]).lacks("-after");
    screen.press("\x1b").shows(&["-after"]);
}

#[test]
fn another_mode_keeps_the_step_and_shows_its_own_flags_and_calls() {
    let mut screen = open(WIDE);
    screen.press("}}]]").shows(&["plan test_thing.flag[1]", "delete"]);
    screen.press("r").shows(&["refresh test_thing.flag[1]", "ORPHAN", "kept"]);
    screen.shows(&["▶[1]", "changes skipped"]).shows(&["PlanResourceChange skipped"]);
    screen.press("r").shows(&["plan test_thing.flag[1]", "delete"]);
}

#[test]
fn a_new_plan_keeps_the_step_even_when_its_number_changes() {
    let mut screen = open(SMALL);
    screen.press("}}]]");
    let before = screen.text();
    let main = format!("variable \"a\" {{ default = 1 }}\n{MAIN}");
    screen.save(move |mode| shop(&main, mode)).shows(&["plan test_thing.flag[1]"]);
    let number = |text: &str| text.split("step ").nth(1)?.split(' ').next()?.parse::<usize>().ok();
    assert_eq!(number(&screen.text()), number(&before).map(|it| it + 1));
}

#[test]
fn playing_ends_at_the_last_step_and_then_needs_no_timer() {
    let total = shop(MAIN, Mode::Normal).trace.steps.len();
    let mut screen = open(SMALL);
    assert_eq!(screen.app.tick(), None);
    screen.press("v$[[ ").send(Event::Tick).shows(&[&format!("step {} of", total - 1)]);
    assert!(screen.app.tick().is_some());
    screen.send(Event::Tick).shows(&[&format!("step {total} of")]);
    assert_eq!(screen.app.tick(), None);
    screen.press(" ").shows(&["step 1 of"]).press(" ");
    assert_eq!(screen.app.tick(), None);
}

#[test]
fn the_selection_leads_to_its_step_in_each_walk_of_a_destroy() {
    let mut screen = open(WIDE);
    select(&mut screen, "flag[1]").press("t").shows(&["step ", "plan test_thing.flag[1]"]);
    screen.press("m").click("destroy").shows(&["step ", "pre-destroy:", "test_thing.flag[1]"]);
    screen.press("t").shows(&["step ", " destroy:", "test_thing.flag[1]"]);
    assert_eq!(selected(&mut screen), "test_thing.flag[1]");
}

#[test]
fn values_inside_a_module_instance_are_those_of_the_step() {
    let mut screen = open(WIDE);
    select(&mut screen, "local.label").press("i").shows(&["Values in module.site[\"東京\"]"]);
    screen.shows(&["local.label = \"東京-after\""]).shows(&["var.flag = \"after\""]);
    screen.press("\x1bt(i").shows(&["local.label", "gets its value at step"]);
    select(screen.press("\x1b\x1b"), "var.password")
        .press("i")
        .shows(&["var.password = (sensitive"]);
    screen.lacks(SECRET);
}

#[test]
fn a_destroy_shows_no_action_of_the_walk_before_it() {
    let mut screen = open(HUGE);
    screen.shows(&["│ + create"]).press("m").click("destroy").lacks("+ create").lacks("~ update");
}

#[test]
fn the_title_names_a_step_only_while_the_picture_stands_at_one() {
    let mut screen = open(SMALL);
    screen.shows(&["finished plan", "17 steps"]).lacks(" of 17");
    screen.press("]").shows(&[" of 17"]).press("\x1b").shows(&["finished plan"]).lacks(" of 17");
}

#[test]
fn stepping_passes_over_what_is_hidden_and_keeps_the_numbers_of_the_trace() {
    let plan = shop(MAIN, Mode::Normal);
    let mut screen = open(HUGE);
    let mut passed_over = 0;
    for (index, step) in plan.trace.steps.iter().enumerate() {
        if matches!(step.event, Walked::Value(_) | Walked::Configure) {
            passed_over += 1;
            continue;
        }
        let headline = steps::headline(&plan, step, &Mask::revealing()).to_string();
        screen.press("]").shows(&[&format!("step {} of 17", index + 1), &headline]);
    }
    assert_eq!(passed_over, 7);
    screen.press("]").shows(&["No more steps in the picture"]).lacks("output.values");
    let headline = |step| steps::headline(&plan, step, &Mask::revealing()).to_string();
    let output = plan.trace.steps.iter().position(|it| headline(it).contains("output.values"));
    let output = output.unwrap() + 1;
    screen.press(&"(".repeat(17 - output)).shows(&[&format!("step {output} of 17")]);
    screen.shows(&["┏ output.values"]);
}

#[test]
fn a_run_stops_at_what_it_is_told_to() {
    let mut screen = open(WIDE);
    screen.press("n").shows(&["plan test_thing.flag[0]", "update"]);
    screen.press("n").shows(&["plan test_thing.flag[1]", "ORPHAN"]);
    screen.press("N").shows(&["plan test_thing.flag[0]"]).press("N");
    screen.shows(&["No change, orphan or failure that way."]);
    screen.press("Rjj\r").shows(&["plan test_thing.flag[1]"]);
    screen.press("n").shows(&["plan module.site[\"old\"].test_thing.page"]);
    screen.press("n").shows(&["No orphan that way."]);
    screen.press("0Rj\r").shows(&["No failure that way."]);
}

#[test]
fn the_values_pane_can_be_searched_and_follows_the_steps() {
    let mut screen = open(SMALL);
    select(&mut screen, "local.label").press("i/AFTER\r").shows(&["Values in", "2 of 3"]);
    screen.shows(&["var.flag = \"after\""]).shows(&["local.label ="]).lacks("var.name =");
    screen.press("\x1bt(").shows(&["local.label", "gets its value at step"]);
    screen.press(")").shows(&["local.label = \"東京-after\""]);
    // The search ends with the pane, and finds no secret.
    screen.press("/zzz\ri").lacks("No match").lacks("Values in");
    select(&mut screen, "var.password").press("i/hunter").shows(&["No name or value matches."]);
}
