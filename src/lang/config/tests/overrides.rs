use super::*;

fn resource(body: &str) -> String {
    format!("resource \"a_b\" \"c\" {{\n{body}\n}}")
}

fn merged(files: Files<'_>) -> Arc<ResourceBlock> {
    loaded(files).module.resources.values().next().unwrap().clone()
}

fn lifecycle(base: &str, over: &str) -> Lifecycle {
    let [base, over] = [base, over].map(|it| resource(&format!("lifecycle {{\n{it}\n}}")));
    merged(&[("main.tf", &base), ("a_override.tf", &over)]).lifecycle.clone()
}

fn ignored(lifecycle: &Lifecycle) -> String {
    match &lifecycle.ignore_changes {
        IgnoreChanges::Nothing => "nothing".into(),
        IgnoreChanges::Paths(paths) => paths.iter().map(|it| it.value.to_string()).collect(),
        IgnoreChanges::All(span) => format!("all from {}", span.file().name()),
    }
}

#[test]
fn ignore_changes_all_survives_an_override() {
    for (base, over, wanted) in [
        ("", "ignore_changes = all", "all from a_override.tf"),
        ("ignore_changes = [a]", "ignore_changes = all", "all from a_override.tf"),
        ("ignore_changes = all", "prevent_destroy = true", "all from main.tf"),
        ("ignore_changes = all", "ignore_changes = [a]", "all from main.tf"),
        ("ignore_changes = all", "ignore_changes = []", "all from main.tf"),
        ("ignore_changes = [a]", "ignore_changes = [b[\"k\"].c]", "b[\"k\"].c"),
        ("ignore_changes = [a]", "ignore_changes = []", "a"),
        ("", "ignore_changes = []", "nothing"),
    ] {
        assert_eq!(ignored(&lifecycle(base, over)), wanted, "{base} / {over}");
    }
    let json = r#"{"resource": {"a_b": {"c": {"lifecycle": {"ignore_changes": "all"}}}}}"#;
    let block = merged(&[
        ("main.tf", &resource("")),
        ("override.tf.json", json),
        ("z_override.tf", &resource("")),
    ]);
    assert_eq!(ignored(&block.lifecycle), "all from override.tf.json");
}

#[test]
fn lifecycle_merges_argument_by_argument() {
    let merged = lifecycle(
        "create_before_destroy = true\nprevent_destroy = true\nreplace_triggered_by = [a_b.base]",
        "prevent_destroy = false\nreplace_triggered_by = [a_b.over]",
    );
    assert_eq!(merged.create_before_destroy.map(|it| it.value), Some(true));
    assert_eq!(merged.prevent_destroy.map(|it| it.value), Some(false));
    assert_eq!(merged.replace_triggered_by[0].span.text(), "a_b.base");
}

#[test]
fn settings_name_the_file_that_has_the_last_word() {
    let base = "a = 0\nrule {}\ndynamic \"rule\" {}\nfor_each = {}\nb = 0\nlifecycle { ignore_changes = [a] }";
    let block = merged(&[
        ("z.tf", &resource(base)),
        ("10_override.tf", &resource("a = 10\nrule { x = 1 }\ncount = 1")),
        (
            "9_override.tf",
            &resource("a = 9\nlifecycle {\nignore_changes = []\nprevent_destroy = true\n}"),
        ),
    ]);
    let shown = block
        .settings
        .iter()
        .map(|it| format!("{} {} {}", it.span.text(), it.span.file().name(), it.replaces.len()));
    assert_eq!(
        shown.collect::<Vec<_>>(),
        [
            "a = 9 9_override.tf 2",
            "rule { x = 1 } 10_override.tf 2",
            "b = 0 z.tf 0",
            "ignore_changes = [a] z.tf 0",
            "count = 1 10_override.tf 0",
            "prevent_destroy = true 9_override.tf 0",
        ]
    );
    let content = block.body.loose_content();
    assert_eq!(content.attribute("a").unwrap().span.text(), "a = 9");
    assert_eq!(
        content.blocks.iter().map(|it| it.span.text()).collect::<Vec<_>>(),
        ["rule { x = 1 }"]
    );
    assert!(matches!(block.repetition, Repetition::Count(_)));
}

#[test]
fn a_default_is_converted_to_the_merged_type() {
    let optional = "type = object({ a = optional(number, 1) })";
    for (base, over, wanted) in [
        ("default = \"80\"", "type = number", "80"),
        ("type = string", "default = 80", "\"80\""),
        (optional, "default = {}", "{ a = 1 }"),
        ("", &format!("{optional}\ndefault = {{}}"), "{ a = 1 }"),
        ("default = {}", optional, "{ a = null }"),
    ] {
        let [base, over] = [base, over].map(|it| format!("variable \"v\" {{\n{it}\n}}"));
        let config = loaded(&[("main.tf", &base), ("override.tf", &over)]);
        let default = config.module.variables["v"].default.clone().unwrap();
        assert_eq!(default.to_string(), wanted, "{base} {over}");
    }
}

#[test]
fn cloud_and_backend_replace_each_other() {
    let (cloud, backend) = ("terraform {\ncloud {}\n}", "terraform {\nbackend \"s3\" {}\n}");
    for (base, over, wanted) in [(cloud, backend, "s3"), (backend, cloud, "cloud")] {
        let config = loaded(&[("main.tf", base), ("override.tf", over)]);
        assert_eq!(&*config.module.backend.as_ref().unwrap().kind, wanted);
    }
}
