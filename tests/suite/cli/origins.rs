use serde_json::json;

use super::sandbox::Sandbox;

const MAIN: &str = r#"variable "sizes" {}
variable "env" {}
variable "login" {
  type      = map(string)
  ephemeral = true
}
locals { size = var.sizes[var.env] }
"#;

fn sandbox() -> Sandbox {
    Sandbox::empty()
        .file("main.tf", MAIN)
        .file(
            "terraform.tfvars",
            "sizes = \"lost-value\"\nlogin = {\n  hush-key = \"hush-word\"\n}\n",
        )
        .file("a.auto.tfvars", "sizes = {\n  dev  = 1\n  prod = 8\n}\n")
        .env("TF_VAR_env", "dev")
}

#[test]
fn why_follows_a_local_in_every_format() {
    let sandbox = sandbox();
    let text = sandbox.run("why local.size -var env=prod").ok();
    let text = text.prints("a.auto.tfvars:3").prints("-var").prints("TF_VAR_env");
    assert!(!text.stdout.contains("import"));
    sandbox.run("why local.size --format markdown").ok().prints("a.auto.tfvars:2");
    let finding = &sandbox.run("why local.size --json").ok().json()["findings"][0];
    assert_eq!(finding["origins"], json!([{"filename": "a.auto.tfvars", "line": 2}]));
    sandbox.run("why local.szie").fails_with("Did you mean \"size\"?");
}

#[test]
fn a_recording_keeps_the_lines_and_nothing_that_no_plan_stores() {
    let sandbox = sandbox();
    sandbox.run("record saved").ok();
    let recording = sandbox.read("saved");
    assert!(!recording.contains("hush") && !recording.contains("lost-value"));
    let away = Sandbox::empty().file("saved", recording);
    let text = away.run("why local.size --from saved").ok();
    text.prints("a.auto.tfvars:2").prints("terraform.tfvars:1").prints("TF_VAR_env");
}

#[test]
fn a_plan_s_error_shows_its_values() {
    sandbox().run("plan -var env=test").fails_with("with var.env = \"test\", from -var");
}
