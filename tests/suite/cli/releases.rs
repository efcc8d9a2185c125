//! What is said to a user of a later release than planscope follows.

use super::sandbox::{Sandbox, state};

fn with_config(text: &str) -> Sandbox {
    Sandbox::empty().file("main.tf", text)
}

fn in_lifecycle(text: &str) -> String {
    format!("resource \"terraform_data\" \"a\" {{\n lifecycle {{\n {text}\n }}\n}}")
}

fn in_trigger(text: &str) -> String {
    let trigger =
        in_lifecycle(&format!("action_trigger {{\n actions = [action.x_y.z]\n {text}\n}}"));
    format!("{trigger}\naction \"x_y\" \"z\" {{}}")
}

#[test]
fn features_of_terraform_1_16_are_refused_by_name() {
    for text in [
        &in_lifecycle("destroy = false"),
        &in_trigger("events = [before_destroy]"),
        &in_trigger("events = [after_create]\n on_failure = halt"),
        "action \"x_y\" \"z\" {\n config { a = caller.id }\n}",
        "resource \"terraform_data\" \"a\" {\n store { input = 1 }\n}",
        "terraform {\n required_providers {\n a = { source = \"my_team/a\" }\n }\n}",
        "output \"a\" { value = contains([null], null) }",
    ] {
        with_config(text).run("plan").fails_with("is new in Terraform 1.16");
    }
}

#[test]
fn features_of_opentofu_1_12_are_refused_by_name() {
    for text in [
        &in_lifecycle("destroy = false"),
        &in_lifecycle("prevent_destroy = var.keep"),
        "variable \"a\" { const = true }",
        "import {\n to = terraform_data.a\n identity = {}\n}",
        "language {}",
        "output \"a\" { value = yamldecode(\"<<: [{a: 1}]\") }",
    ] {
        with_config(text).run("plan --tool tofu").fails_with("is new in OpenTofu 1.12");
    }
}

#[test]
fn an_import_in_a_module_is_refused_only_if_the_tool_would_obey_it() {
    let module =
        "resource \"terraform_data\" \"a\" {}\nimport {\n to = terraform_data.a\n id = \"a\"\n}";
    let sandbox = with_config("module \"m\" { source = \"./m\" }").file("m/main.tf", module);
    sandbox.run("plan --core-version 1.15.5").ok().prints("1 to create");
    sandbox.run("plan --core-version 1.16.0").fails_with("is new in Terraform 1.16");
}

#[test]
fn what_a_later_release_stored_is_not_passed_over() {
    let with = |old: &str, new: &str| {
        Sandbox::with_orphan().file("terraform.tfstate", state(&["a", "b"]).replace(old, new))
    };
    with("\"schema_version\"", "\"skip_destroy\": true, \"schema_version\"")
        .run("plan --tool tofu")
        .fails_with("is new in OpenTofu 1.12");
    let store = |value: &str| format!("\"store\": {value}, \"triggers_replace\"");
    with("\"triggers_replace\"", &store("null")).run("plan").ok();
    with("\"triggers_replace\"", &store("{}")).run("plan").fails_with("is new in Terraform 1.16");
}

#[test]
fn a_later_tool_or_state_gets_a_note() {
    let said = |sandbox: Sandbox, line: &str| {
        let ran = sandbox.run(line).ok();
        ran.stdout + &ran.stderr
    };
    let failed =
        with_config("teleporter {}").run("plan --core-version 1.17.0").fails_with("teleporter");
    assert!((failed.stdout + &failed.stderr).contains("You use Terraform 1.17.0"));
    let later_state = state(&["a"]).replace("1.15.5", "1.16.2");
    assert!(!said(Sandbox::with_orphan(), "plan").contains("planscope follows"));
    assert!(
        said(Sandbox::with_orphan(), "plan --core-version 1.16.0")
            .contains("You use Terraform 1.16.0")
    );
    assert!(
        said(Sandbox::with_orphan().file("terraform.tfstate", later_state), "plan")
            .contains("1.16.2 wrote")
    );
}

#[test]
fn without_a_tool_an_opentofu_workspace_is_held_against_opentofu() {
    let sandbox = with_config("terraform { required_version = \"~> 1.11.0\" }");
    sandbox.run("plan --tool tofu").ok();
    sandbox.run("plan --tool terraform").fails_with("Unsupported Terraform Core version");
}
