use planscope::planner::plan::Mode;
use planscope::report::steps::StateSoFar;
use planscope::report::{Line, Mask, text};

use super::*;

fn compared(scenario: &Scenario, width: usize) -> String {
    let plans = [Mode::Normal, Mode::RefreshOnly].map(|mode| scenario.plan(mode));
    written(|out| {
        text::compare(out, &plans.each_ref(), &Mask::of(&plans), Style { width, ..PLAIN })
    })
}

#[test]
fn a_plan_tells_drift_then_changes_then_what_it_destroys() {
    let plan = shrinking().plan(Mode::Normal);
    let expected = r#"Drift found by the refresh

~ test_thing.a[0]  drifted  main.tf:1
    ~ value = "before" → "current"

~ test_thing.a[1]  ORPHAN drifted  main.tf:1
    ~ value = "before" → "current"

Planned changes

~ test_thing.a[0]  update  drifted  main.tf:1
    ~ value = "current" → "after"
      (1 unchanged attribute)

- test_thing.a[1]  delete  ORPHAN drifted  main.tf:1
    Orphan: count is now 1
    - id    = "test_thing.a[1]"
    - value = "current"

Outputs

~ values[0] = "before" → "after"
- values[1] = "before"

Plan: 1 to update, 1 to delete, 1 output change.
  - delete  test_thing.a[1]
"#;
    assert_eq!(written(|out| text::plan(out, &plan, &Mask::of([&plan]), PLAIN)), expected);
}

#[test]
fn compare_shows_that_one_mode_drops_the_orphan_and_the_other_keeps_it() {
    let shown = compared(&shrinking(), 120);
    let row = shown.lines().find(|line| line.starts_with("test_thing.a[1]  ORPHAN")).unwrap();
    assert!(
        row.ends_with(r#"- delete  not in planned state │ kept  value = "current""#),
        "{shown}"
    );
}

#[test]
fn compare_fits_the_width() {
    for width in [60, 73, 100] {
        let shown = compared(&shrinking(), width);
        let mut table = shown.lines().filter(|line| line.contains(['│', '┼']));
        assert!(table.clone().count() >= 5, "{shown}");
        assert!(
            table.all(|line| Line::of(planscope::report::Role::Plain, line).width() <= width),
            "{shown}"
        );
    }
}

#[test]
fn a_mode_that_fails_shows_its_error_beside_the_other() {
    let shown =
        compared(&Scenario::new("resource \"test_thing\" \"a\" {\n  value = \"refused\"\n}"), 100);
    assert!(
        shown.contains("NORMAL failed\n\nError: ") && shown.contains("REFRESH-ONLY  No changes"),
        "{shown}"
    );
}

#[test]
fn a_destroy_tells_each_call_in_the_walk_that_made_it() {
    let plan = shrinking().plan(Mode::Destroy);
    let shown = written(|out| text::trace(out, &plan, &Mask::of([&plan]), PLAIN));
    let (first, second) = shown.split_once("\ndestroy: ").unwrap();
    assert_eq!(first.matches("ReadResource").count(), 2, "{shown}");
    assert!(!second.contains("ReadResource") && second.contains("PlanResourceChange"), "{shown}");
}

#[test]
fn a_data_source_is_read_rather_than_kept() {
    let plan = Scenario::new(r#"data "test_lookup" "a" { key = "k" }"#).plan(Mode::Normal);
    let shown = written(|out| text::trace(out, &plan, &Mask::of([&plan]), PLAIN));
    assert!(shown.contains("data.test_lookup.a: was read"), "{shown}");
}

#[test]
fn the_state_so_far_loses_the_orphan_at_its_step() {
    let plan = shrinking().plan(Mode::Normal);
    let mut summaries: Vec<_> = (0..plan.trace.steps.len())
        .map(|step| StateSoFar::at(&plan, step).summary().to_string())
        .collect();
    summaries.dedup();
    let expected = [
        "0 of 2 objects walked · 2 in state",
        "1 of 2 objects walked · 2 in state · ~1",
        "2 of 2 objects walked · 1 in state · ~1 -1",
    ];
    assert_eq!(summaries, expected);
}
