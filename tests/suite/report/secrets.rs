use planscope::planner::plan::Mode;
use planscope::report::{Mask, diagnostics, export, hcl, json as print, markdown, steps, text};

use super::*;

/// Every form that a person can be shown, in every mode.
fn everything(scenario: &Scenario) -> String {
    let plans = Mode::PRESETS.map(|mode| scenario.plan(mode));
    let (all, mask) = (plans.each_ref(), Mask::of(&plans));
    written(|out| {
        for plan in all {
            let mask = Mask::of([plan]);
            text::plan(out, plan, &mask, PLAIN)?;
            text::trace(out, plan, &mask, PLAIN)?;
            text::write_lines(out, &diagnostics::all(&plan.diagnostics, &mask), false)?;
            print::trace(out, plan, &mask)?;
            markdown::plan(out, plan, &mask)?;
            export::dot(out, plan, &mask)?;
            export::mermaid(out, plan, &mask)?;
            for (index, step) in plan.trace.steps.iter().enumerate() {
                let facts = steps::describe(plan, index, &mask).facts.into_iter();
                text::write_lines(out, &facts.map(|(_, line)| line).collect::<Vec<_>>(), false)?;
                if let Some(span) = &plan.trace.graph.node(step.node).span {
                    text::write_lines(
                        out,
                        &hcl::lines(&span.file().span(0..usize::MAX), &mask),
                        false,
                    )?;
                }
            }
        }
        text::compare(out, &all, &mask, PLAIN)?;
        markdown::compare(out, &all, &mask)
    })
}

#[track_caller]
fn assert_hides(scenario: &Scenario, secret: &str, but_shows: &str) {
    let shown = everything(scenario);
    assert_eq!(shown.lines().find(|line| line.contains(secret)), None);
    assert!(shown.contains(but_shows), "{shown}");
}

#[test]
fn a_sensitive_variable_is_hidden_in_keys_echoes_and_source() {
    let config = r#"
variable "word" {
  sensitive = true
  default   = "hunter-two"
}
resource "test_thing" "a" {
  for_each = toset([nonsensitive(var.word)])
  value    = "db://me:${each.key}@host"
}"#;
    assert_hides(&Scenario::new(config), "hunter", "db://me:(sensitive)@host");
}

#[test]
fn a_sensitive_attribute_is_hidden_in_all_three_states_and_its_echo() {
    let scenario = Scenario::new(r#"resource "test_thing" "a" { secret = "hunter-new" }"#)
        .stored("test_thing.a", json!({ "secret": "hunter-old", "value": "was hunter-old" }))
        .drifted("test_thing.a", json!({ "secret": "hunter-live" }));
    assert_hides(&scenario, "hunter", "was (sensitive)");
}

#[test]
fn a_write_only_literal_is_hidden_in_source() {
    assert_hides(
        &Scenario::new(r#"resource "test_thing" "a" { token = "hunter\u0032" }"#),
        "hunter",
        "token = (sensitive)",
    );
}

#[test]
fn a_secret_that_fails_its_validation_is_not_quoted() {
    let config = r#"
variable "word" {
  sensitive = true
  validation {
    condition     = length(var.word) > 20
    error_message = "Too short."
  }
}"#;
    assert_hides(
        &Scenario::new(config).file("terraform.tfvars", "word = \"hunter-two\"\n"),
        "hunter",
        "Too short.",
    );
}

#[test]
fn a_small_number_is_hidden_where_terraform_data_copies_it() {
    let typed = json!({ "value": 731, "type": "number" });
    let config = "variable \"pin\" {\n sensitive = true\n default = 5\n}\nresource \"terraform_data\" \"a\" { input = var.pin }";
    let marked = json!({ "sensitive_attributes": [[{ "type": "get_attr", "value": "input" }]] });
    let scenario = Scenario::new(config).stored_with(
        "terraform_data.a",
        json!({ "input": typed, "output": typed }),
        marked,
    );
    assert_hides(&scenario, "731", "output = (sensitive)");
}
