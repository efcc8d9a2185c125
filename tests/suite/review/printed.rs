use planscope::report::review::{Sheet, markdown, text};
use planscope::report::text::Style;
use planscope::report::{self, Line, Mask, Role};

use super::*;

/// The review as text and as Markdown, and the plan as Markdown.
fn printed(plan: &Plan, base: Option<&Base>) -> [String; 3] {
    let (mask, risks) = (Mask::of([plan]), risk::assess(plan, &Default::default()));
    let name = Line::of(Role::Plain, "shop/prod");
    let sheet = Sheet::of(name.clone(), plan, &reviewed(plan, base), &risks, base, &mask);
    let mut out = [Vec::new(), Vec::new(), Vec::new()];
    text(&mut out[0], &sheet, Style { colour: false, width: 80 }).unwrap();
    markdown(&mut out[1], &sheet).unwrap();
    report::markdown::plan(&mut out[2], plan, &name, &risks, &mask).unwrap();
    out.map(|it| String::from_utf8(it).unwrap())
}

#[test]
fn a_review_leads_with_what_is_destroyed() {
    let world = |main: &str| {
        services(main).drifted("b", json!({"value": "9"})).stored("test_thing.old", json!({}))
    };
    let base = SERVICES.replace("days = {}", "days = { a = \"731\" }")
        + "resource \"test_thing\" \"old\" {}";
    let base = Base { behind: 2, ..Base::new("main", planned(&world(&base))) };
    let [text, comment, plan] = printed(&planned(&world(&with_cost_tag(SERVICES))), Some(&base));
    insta::assert_snapshot!([text, comment].join("\n"));
    assert!(plan.contains("main.tf:8  (tags[\"cost\"], value)</code>"), "{plan}");
}

#[test]
fn a_comment_fits_and_counts_what_it_leaves_out() {
    let block =
        |n| format!("resource \"test_thing\" \"n{n}\" {{ value = \"{}\" }}\n", "é".repeat(150));
    let mut scenario = Scenario::new(&(0..400).map(block).collect::<String>());
    for n in 0..400 {
        scenario = scenario.stored(&format!("test_thing.n{n}"), json!({"value": "old"}));
    }
    let [_, review, plan] =
        printed(&planned(&scenario.stored("test_thing.precious", json!({}))), None);
    for (comment, row, noun) in [(review, "\n**update**", "groups"), (plan, "<details>", "changes")]
    {
        let left_out = 400 - comment.matches(row).count();
        assert!((50_000..65_000).contains(&comment.len()), "{}", comment.len());
        assert!(comment.contains(&format!("Left out to fit a comment: {left_out} {noun}")));
        assert!(comment.lines().take(20).any(|it| it.contains("precious")));
    }
}

#[test]
fn a_users_text_stays_text_in_a_comment() {
    let main = r#"resource "test_thing" "a" {
  for_each = toset(["`@all</details>", "b", "c", "d"])
  value    = "```\n@all"
}"#;
    let scenario =
        Scenario::new(main).stored("test_thing.a[\"`@all</details>\"]", json!({"value": "x"}));
    let [_, comment, _] = printed(&planned(&scenario), None);
    let prose = regex::Regex::new("(?s)````diff\n.*?\n````").unwrap().replace_all(&comment, "");
    assert!(comment.contains("@all") && !prose.contains("@all"), "{comment}");
}

#[test]
fn what_the_branch_makes_secret_is_hidden_in_the_bases_changes_too() {
    let world =
        |main: &str| Scenario::new(main).stored("test_thing.a", json!({"value": "hunter2"}));
    let base =
        Base::new("main", planned(&world("resource \"test_thing\" \"a\" { value = \"hunter3\" }")));
    let plan = planned(&world("resource \"test_thing\" \"a\" { value = sensitive(\"hunter2\") }"));
    let [text, ..] = printed(&plan, Some(&base));
    assert!(text.contains("The base would do this") && !text.contains("hunter"), "{text}");
}
