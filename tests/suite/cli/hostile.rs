//! Text and recordings from someone who means harm.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value as Json, json};

use super::sandbox::{Ran, Sandbox, state};
use crate::pty::Pty;

/// Sets the title, clears the screen in both encodings, rings, returns, deletes and reverses what follows.
const NASTY: &str = "\x1b]0;OWNED\x07\x1b[2J\u{9b}2J\r\x7f\u{202e}";
const ESCAPED: &str = r"\u001b]0;OWNED\u0007\u001b[2J\u009b2J\r\u007f\u202e";
const LINES: [&str; 15] = [
    "plan",
    "plan -refresh-only",
    "plan -destroy",
    "plan --json",
    "plan --format markdown",
    "plan --format dot",
    "plan --format mermaid",
    "compare",
    "compare --json",
    "compare --format markdown",
    "trace",
    "trace --json",
    "why",
    "why --json",
    "why --format markdown",
];

/// It is in values, keys, instance keys, messages, a comment, a file's name and the state.
fn nasty_workspace() -> Sandbox {
    let config = format!(
        r#"locals {{ text = "{ESCAPED}" }}
        resource "terraform_data" "item" {{ /* {NASTY} */
          count = 1
          input = {{ (local.text) = "one\n${{local.text}}", json = jsonencode([local.text]) }}
        }}
        module "m" {{
          source   = "./m"
          for_each = toset([local.text])
        }}
        check "c" {{
          assert {{
            condition     = local.text == "" /* {NASTY} */
            error_message = local.text
          }}
        }}
        output "text" {{ value = local.text }}"#
    );
    let mut stored: Json = serde_json::from_str(&state(&[NASTY; 2])).unwrap();
    stored["resources"][0]["instances"][1]["index_key"] = json!(NASTY);
    stored["outputs"][NASTY] = stored["outputs"]["text"].clone();
    Sandbox::empty()
        .file(&format!("a{NASTY}.tf"), config)
        .file("m/main.tf", "resource \"terraform_data\" \"inner\" {}")
        .file("terraform.tfstate", stored.to_string())
}

#[track_caller]
fn assert_tame(line: &str, ran: &Ran) {
    let is_raw = |c: char| c != '\n' && (c.is_control() || c == '\u{202e}');
    let all = format!("{}{}", ran.stdout, ran.stderr);
    assert_eq!(all.lines().find(|it| it.contains(is_raw)), None, "{line}");
    assert!(all.contains("OWNED"), "{line}: {ran:#?}");
}

#[test]
fn no_command_or_format_prints_a_control_character() {
    let sandbox = nasty_workspace();
    LINES.iter().for_each(|line| assert_tame(line, &sandbox.run(line).ok()));
    let line = format!("why terraform_data.item[0] --observed 'input={NASTY}'");
    assert_tame(&line, &sandbox.run(&line));
    assert_eq!(sandbox.plan("")["output_changes"]["text"]["after"], NASTY);

    let failing = sandbox.file("bad.tf", "output \"bad\" { value = tonumber(local.text) }");
    LINES.iter().for_each(|line| assert_tame(line, &failing.run(line).fails_with("")));
}

#[test]
fn nor_does_a_recording_or_a_saved_plan() {
    let sandbox = nasty_workspace();
    assert_tame("record", &sandbox.run(&format!("record '{NASTY}'")).ok());
    let mut recording: Json = serde_json::from_str(&sandbox.read(NASTY)).unwrap();
    for field in ["title", "workspace", "made_by"] {
        recording[field] = json!(NASTY);
    }
    recording["notes"] = json!([NASTY]);
    let plan = sandbox.plan("").to_string();
    let sandbox = sandbox.file("recording", recording.to_string()).file("plan", plan);
    for line in LINES {
        assert_tame(line, &sandbox.run(&format!("{line} --from recording")).ok());
        if !line.starts_with("plan -refresh") && line != "plan -destroy" {
            assert_tame(line, &sandbox.run(&format!("{line} --from plan")));
        }
    }

    let mut pty = Pty::start(&sandbox.command("open recording"), (160, 50));
    pty.wait_for("ORPHAN").press("2").wait_for("Compare planned state");
    pty.press("3").wait_for("step ").press("4").wait_for("orphan");
    assert_eq!(pty.press("q").wait_for_exit(), 0);
    let written = String::from_utf8_lossy(&pty.written);
    assert!(written.contains("OWNED"));
    assert!(!written.contains("\x1b]0;") && !written.contains(['\x07', '\u{9b}', '\u{202e}']));
}

/// It names every program that planscope can start, and each is installed here and leaves a mark.
fn trap() -> Sandbox {
    let sandbox = Sandbox::with_orphan();
    sandbox.run("record saved").ok();
    let mut recording: Json = serde_json::from_str(&sandbox.read("saved")).unwrap();
    let main_tf = &mut recording["files"]["contents"]["main.tf"]["text"];
    *main_tf = json!(format!(
        r#"{}
        terraform {{
          required_version = ">= 1"
          backend "pg" {{}}
        }}
        data "terraform_remote_state" "far" {{ backend = "pg" }}
        data "external" "run" {{ program = ["terraform"] }}
        output "read" {{ value = try(file("private"), "unread") }}"#,
        main_tf.as_str().unwrap()
    ));
    recording["results"] = json!({});
    let script = format!("#!/bin/sh\necho \"$0\" >> '{}'\n", sandbox.path("ran").display());
    let platform = planscope::provider::platform();
    let provider = format!(
        ".terraform/providers/registry.terraform.io/hashicorp/external/1.0.0/{platform}/terraform-provider-external"
    );
    let lock = "provider \"registry.terraform.io/hashicorp/external\" { version = \"1.0.0\" }";
    recording["files"]["contents"][".terraform.lock.hcl"] = json!({"text": lock});
    recording["files"]["contents"]["../tmp/planted"] = json!({"text": "planted"});
    let install = |sandbox: Sandbox, name: &str| {
        let sandbox = sandbox.file(name, &script);
        std::fs::set_permissions(sandbox.path(name), PermissionsExt::from_mode(0o755)).unwrap();
        sandbox
    };
    (["../bin/terraform", "../bin/tofu", "../bin/editor", &provider].into_iter())
        .fold(sandbox, install)
        .file(".terraform.lock.hcl", lock)
        .file("private", "hunter2")
        .file("deploy.sh", "terraform plan -refresh=false # hunter2")
        .file("saved", recording.to_string())
        .env("EDITOR", "editor")
}

#[test]
fn a_recording_starts_nothing_reads_nothing_and_writes_nothing() {
    let sandbox = trap();
    let before = sandbox.contents();
    let probes = ["why --probe", "why -refresh=false", "why terraform_data.other --id x"];
    for line in LINES.iter().chain(&probes) {
        let ran = sandbox.run(&format!("{line} --from saved"));
        assert!(!format!("{ran:?}").contains("hunter2"), "{line}: {ran:#?}");
    }
    sandbox.run("plan --from saved").prints("unread");

    let mut pty = Pty::start(&sandbox.command("open saved"), (160, 50));
    pty.wait_for("ORPHAN")
        .press("e")
        .wait_for("no source to edit")
        .press("\x12r")
        .wait_for("mode REFRESH-ONLY");
    assert_eq!(pty.press("q").wait_for_exit(), 0);
    assert_eq!(sandbox.contents(), before);

    // The trap does spring for a workspace.
    let sandbox = sandbox.file("more.tf", "terraform { required_version = \">= 1\" }");
    sandbox.run("plan");
    assert!(sandbox.read("ran").contains("terraform"));
}
