use serde_json::json;

use super::*;
use crate::base::value::Path;
use crate::report::Role;
use crate::report::detail::{Detail, DetailOptions};

#[test]
fn the_value_from_before_it_was_sensitive_is_hidden_too() {
    let it = update(Value::string("old password"), secret("new password"));
    assert_eq!(printed(&it), ["~ x = (sensitive) → (sensitive)  # becomes sensitive"]);
}

#[test]
fn a_change_of_marks_alone_is_named() {
    let nested = |it| Value::object([("key", it), ("other", "plain".into())]);
    let it =
        update(nested(Value::from(7_usize)), nested(Value::from(7_usize).marked(Marks::SENSITIVE)));
    assert_eq!(printed(&it), ["~ x.key = (sensitive)  # becomes sensitive"]);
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
    crate::report::markdown::plan(&mut out, &plan, &Line::default(), &Default::default(), &mask)
        .expect("written");
    assert!(!String::from_utf8_lossy(&out).contains('\u{202e}'));
    crate::report::json::plan(&mut out, &plan).expect("written");
    assert!(String::from_utf8_lossy(&out).chars().all(|c| c == '\n' || !c.is_control()));
}

#[test]
fn a_cut_respects_wide_characters() {
    assert_eq!(Line::of(Role::Plain, "日本語です").cut(6).to_string(), "日本…");
}
