//! `why SUBJECT` and `console` read only what the question needs.

use serde_json::{Value as Json, json};

use crate::workspace::Workspace;

const MAIN: &str = r#"
resource "test_thing" "a" { count = 20 }
locals { first = test_thing.a[0].id }
"#;

fn twenty() -> Workspace {
    let workspace = Workspace::new(MAIN);
    workspace.store("a", (0..20).map(|it| json!({"id": format!("id-{it}")})));
    workspace
}

fn reads(workspace: &Workspace) -> Vec<String> {
    let calls = workspace.calls();
    calls.iter().filter_map(|it| Some(it.strip_prefix("ReadResource ")?.to_owned())).collect()
}

#[test]
fn a_question_about_one_object_reads_it_once_and_says_so() {
    for subject in ["test_thing.a[7]", "test_thing.a[7].value", "id-7"] {
        let workspace = twenty();
        workspace.steer(|it| _ = it.remote.insert("*".into(), json!({"value": "by hand"})));
        let run = workspace.run(&["why", subject]);
        assert_eq!(reads(&workspace), ["id-7"], "{run:#?}");
        assert!(
            run.stdout.contains("Read only 1 of 20 objects") && run.stdout.contains("by hand"),
            "{run:#?}"
        );
    }
}

#[test]
fn everything_is_read_where_less_could_mislead() {
    for arguments in [
        &["why", "test_thing.a[7]", "-detailed-exitcode"][..],
        &["why", "test_thing.a[7]", "--fail-on", "drift"],
        &["why", "a-name-that-the-state-lacks"],
        &["why", "local.first"],
        &["why", "test_thing.a[3]"],
    ] {
        let workspace = twenty();
        workspace.steer(|it| _ = it.remote.insert("id-3".into(), Json::Null));
        let run = workspace.run(arguments);
        assert_eq!(reads(&workspace).len(), 20, "{arguments:?}");
        assert!(!run.stdout.contains("Read only"), "{run:#?}");
    }
}

#[test]
fn the_console_reads_what_its_expression_refers_to() {
    for (arguments, count, printed) in [
        (&["console", "1 + 1"][..], 0, "2\n"),
        (&["console", "test_thing.a[7].value"], 1, "\"live\"\n"),
        (&["console", "--in", "test_thing.a[7]", "self.value"], 1, "\"live\"\n"),
        (&["console", "distinct(test_thing.a[*].value) == tolist([\"live\"])"], 20, "true\n"),
    ] {
        let workspace = twenty();
        workspace.steer(|it| _ = it.remote.insert("*".into(), json!({"value": "live"})));
        let run = workspace.run(&[arguments, &["-refresh-only"]].concat());
        assert_eq!((reads(&workspace).len(), &*run.stdout), (count, printed), "{run:#?}");
        assert_eq!(run.stderr.contains(&format!("Read only {count} of 20")), count < 20);
    }
}
