use serde_json::json;

use super::*;
use crate::base::value::Path;
use crate::report::Role;
use crate::report::detail::{Detail, DetailOptions};

fn hiding(text: &str) -> Mask {
    mask_of(&update(secret(text), secret(text)))
}

#[test]
fn a_secret_is_hidden_wherever_its_text_turns_up() {
    let mask = hiding("p@ss \"word\"<1>");
    for (text, expected) in [
        ("login p@ss \"word\"<1> failed", "login (sensitive) failed"),
        (r#"{"pw":"p@ss \"word\"\u003c1\u003e"}"#, r#"{"pw":"(sensitive)"}"#),
        ("db://me:p%40ss%20%22word%22%3C1%3E@host", "db://me:(sensitive)@host"),
        ("cEBzcyAid29yZCI8MT4=", "(sensitive)="),
    ] {
        assert_eq!(mask.text(text), expected);
        assert_eq!(Mask::revealing().text(text), text);
    }
}

#[test]
fn a_short_secret_does_not_eat_other_words() {
    assert_eq!(hiding("prod").text("product of prod"), "product of (sensitive)");
    assert_eq!(hiding("a").text(r#"a key x["a"]"#), r#"a key x["(sensitive)"]"#);
}

#[test]
fn an_address_loses_its_key_but_keeps_its_name() {
    let line = hiding("operator").address(Role::Plain, r#"user.operator["operator"]"#);
    assert_eq!(line.to_string(), r#"user.operator["(sensitive)"]"#);
}

#[test]
fn a_long_secret_is_hidden_to_its_end() {
    let long: String = (0..400).map(|n| format!("{n}é")).collect();
    assert_eq!(hiding(&long).text(format!("<{long}>")), "<(sensitive)>");
}

#[test]
fn cutting_a_value_shows_no_part_of_a_secret() {
    let mask = hiding("0123456789abcdef");
    for width in 0..30 {
        let line = mask.value(&Value::string("k=0123456789abcdef"), width);
        assert!(line.width() <= width && !line.to_string().contains('0'), "{line}");
    }
}

#[test]
fn the_value_from_before_it_was_sensitive_is_hidden_too() {
    let it = update(Value::string("old password"), secret("new password"));
    assert_eq!(printed(&it), ["~ x = (sensitive) → (sensitive)  # becomes sensitive"]);
    assert_eq!(mask_of(&it).text("was old password"), "was (sensitive)");
}

#[test]
fn a_change_of_marks_alone_is_named() {
    let nested = |it| Value::object([("key", it), ("other", "plain".into())]);
    let it =
        update(nested(Value::from(7_usize)), nested(Value::from(7_usize).marked(Marks::SENSITIVE)));
    assert_eq!(printed(&it), ["~ x.key = (sensitive)  # becomes sensitive"]);
}

#[test]
fn an_echo_is_hidden_inside_documents_and_text() {
    let key = "first line of it\nab: cd\nlast line of it";
    let pair = |echo: String| Value::object([("echo", Value::string(echo)), ("key", secret(key))]);
    let edit =
        |wrap: &dyn Fn(usize) -> String| printed(&update(pair(wrap(1)), pair(wrap(2)))).join("\n");
    for shown in [
        edit(&|n| json!({ "k": key, "n": n }).to_string()),
        edit(&|n| format!("{}\n{n}", if n == 1 { "" } else { key })),
    ] {
        assert!(!shown.contains("line of it") && !shown.contains("cd"), "{shown}");
    }
}

#[test]
fn the_parts_of_a_secret_document_are_secrets() {
    assert_eq!(hiding(r#"{"password":"hunter2!"}"#).text("bad hunter2!"), "bad (sensitive)");
}

#[test]
fn revealing_one_row_leaves_the_others_hidden() {
    let object = |a, b| Some(Value::object([("a", secret(a)), ("b", secret(b))]));
    let it = instance(Action::Update, [object("a1", "b1"), object("a1", "b1"), object("a2", "b2")]);
    let detail = Detail::of_instance(
        &it,
        &mask_of(&it),
        &DetailOptions { unchanged: false, reveal: vec![Path::attribute("a")] },
    );
    assert_eq!(plain(&detail.rows[0].cells), [r#""a1""#, r#""a1""#, r#""a2""#]);
    assert_eq!(plain(&detail.rows[1].cells), ["(sensitive)"; 3]);
}

#[test]
fn control_characters_never_leave_raw() {
    let nasty = "\u{1b}[2J\u{9b}1m\u{7f}\u{202e}";
    let it =
        update(value(json!({ nasty: "a\nb" })), value(json!({ nasty: format!("a\n{nasty}") })));
    let plan = plan_of(&it);
    let (mask, mut out) = (Mask::of([&plan]), Vec::new());
    text::plan(&mut out, &plan, &mask, text::Style { colour: false, width: 80 }).expect("written");
    crate::report::markdown::plan(&mut out, &plan, &mask).expect("written");
    assert!(!String::from_utf8_lossy(&out).contains('\u{202e}'));
    crate::report::json::plan(&mut out, &plan).expect("written");
    assert!(String::from_utf8_lossy(&out).chars().all(|c| c == '\n' || !c.is_control()));
}

#[test]
fn a_cut_respects_wide_characters() {
    assert_eq!(Line::of(Role::Plain, "日本語です").cut(6).to_string(), "日本…");
}
