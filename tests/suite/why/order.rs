//! First causes come first and once, everything has an answer, and nothing is ticked that wasn't read.

use planscope::planner::plan::Mode;
use serde_json::{Map, json};

use super::{about, thing};
use crate::scenario::Scenario;

#[test]
fn many_removed_blocks_are_told_once_for_each_type() {
    let scenario = (0..5).fold(Scenario::new(""), |it, index| {
        it.stored(&format!("test_thing.old{index}"), json!({}))
    });
    let answer = about("").of(&scenario.stored("terraform_data.last", json!({})));
    assert_eq!(
        answer.first_causes(),
        ["● orphan  terraform_data.last", "● orphan  test_thing.old0"]
    );
    let text = answer.text();
    assert!(text.contains("likewise") && text.contains("test_thing.old4"), "{text}");
}

#[test]
fn a_first_cause_is_told_once_with_all_that_it_leads_to() {
    let config = thing("key", "zone = \"k-${timestamp()}\"")
        + &thing("host", "count = 3; zone = test_thing.key.id");
    let scenario = (0..3).fold(Scenario::new(&config), |it, index| {
        it.stored(&format!("test_thing.host[{index}]"), json!({"zone": "test_thing.key"}))
    });
    let answer = about("").of(&scenario.stored("test_thing.key", json!({"zone": "k-then"})));
    assert_eq!(answer.first_causes(), ["● unknown_value  test_thing.key.zone"]);
    assert_eq!(answer.labels().len(), 8);
    assert_eq!(answer.json()["findings"][7]["follows"], 0);
    let text = answer.text();
    assert!(
        text.contains("1 cause of change") && text.contains("host[0].zone  and 2 more instances"),
        "{text}"
    );
}

#[test]
fn one_input_is_one_cause_and_two_edits_beside_an_input_are_two() {
    let answer = |env: &str, [a, b]: [&str; 2]| {
        let blocks = thing("a", &format!("value = \"${{local.env}}-{a}\""))
            + &thing("b", &format!("value = \"${{local.env}}-{b}\""));
        let scenario = Scenario::new(&format!("{blocks}locals {{ env = \"{env}\" }}"))
            .stored("test_thing.a", json!({"value": "dev-a"}))
            .stored("test_thing.b", json!({"value": "dev-b"}));
        about("").of(&scenario).first_causes().len()
    };
    assert_eq!(answer("prod", ["a", "b"]), 1);
    assert_eq!(answer("dev", ["x", "y"]), 2);
}

#[test]
fn output_grows_in_line_with_the_ignored_keys() {
    let size = |keys: usize| {
        let tags: Map<_, _> = (0..keys).map(|it| (format!("k{it:04}"), "1".into())).collect();
        let scenario = Scenario::new(&thing("a", "lifecycle { ignore_changes = all }"))
            .stored("test_thing.a", json!({"tags": tags}));
        let answer = about("").of(&scenario);
        assert_eq!(answer.explanation.hidden(), keys);
        (answer.text().len(), answer.json().to_string().len())
    };
    let (small, large) = (size(100), size(400));
    assert!(large.0 < 3000 && large.1 < 4 * small.1 + 1000, "{small:?} {large:?}");
}

#[test]
fn creates_moves_and_outputs_have_answers() {
    let rest = "module \"m\" { source = \"./m\" }\nmoved {\n from = test_thing.old\n to = test_thing.kept\n}\noutput \"o\" { value = 2 }\noutput \"id\" { value = test_thing.new[*].id }";
    let scenario = Scenario::new(&(thing("new", "count = 2") + &thing("kept", "") + rest))
        .file("m/main.tf", &(thing("a", "") + &thing("b", "")))
        .stored("test_thing.old", json!({}))
        .stored_output("o", json!(1));
    let mut first = about("").of(&scenario).first_causes();
    first.sort();
    let expected = [
        "● config_changed  module.m.test_thing.a",
        "● config_changed  output.o",
        "● config_changed  test_thing.new[0]",
        "● moved  test_thing.kept",
    ];
    assert_eq!(first, expected);
}

#[test]
fn an_error_is_an_answer_and_what_it_kept_from_being_read_is_not_ticked() {
    let body = "count = 2; value = \"refused\"; lifecycle { ignore_changes = [zone] }";
    let scenario = Scenario::new(&(thing("a", body) + &thing("b", "value = test_thing.a[0].id")))
        .stored("test_thing.a[0]", json!({}))
        .stored("test_thing.a[1]", json!({}))
        .stored("test_thing.b", json!({}));
    for question in
        [about(""), about("").with(|it| it.options.mode = Mode::NoRefresh), about("test_thing.b")]
    {
        let answer = question.of(&scenario);
        assert_eq!(answer.first_causes(), ["● error  test_thing.a[0]"]);
        let text = answer.text();
        assert!(
            text.contains("The cloud said no")
                && !text.contains('✓')
                && !text.contains("Nothing found"),
            "{text}"
        );
    }
    let broken = about("").of(&Scenario::new("output {"));
    broken.has(0, "source", "main.tf");
}

#[test]
fn a_destroy_and_a_removed_module_are_one_cause_each() {
    let removed = (0..4).fold(Scenario::new(""), |it, index| {
        it.stored(&format!("module.m.test_thing.t{index}"), json!({}))
    });
    assert_eq!(about("").of(&removed).first_causes(), ["● orphan  module.m.test_thing.t0"]);
    let kept = Scenario::new(&thing("a", "")).stored("test_thing.a", json!({}));
    let answer = about("").with(|it| it.options.mode = Mode::Destroy).of(&kept);
    assert_eq!(answer.labels(), ["● destroy_mode  the whole plan"]);
}
