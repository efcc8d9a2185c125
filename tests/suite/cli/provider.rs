//! Commands on a workspace with a real plugin.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::sandbox::Sandbox;
use crate::workspace::{Fault, Workspace, wait_until};

fn drifted(extra: &str) -> Workspace {
    let workspace = Workspace::new(&format!(
        "resource \"test_thing\" \"a\" {{\n count = 1\n value = \"after\"\n {extra}\n}}"
    ));
    workspace.store("a", ["0", "1"].map(|id| json!({"id": id, "value": "before"})));
    workspace.steer(|it| _ = it.remote.insert("*".into(), json!({"value": "current"})));
    workspace
}

/// Records it, and gives a directory that holds nothing else.
fn recorded(workspace: &Workspace) -> Sandbox {
    let run = workspace.run(&["record", "../saved"]);
    assert_eq!(run.code, Some(0), "{run:#?}");
    Sandbox::empty().file("saved", std::fs::read(workspace.beside("saved")).expect("it is saved"))
}

#[test]
fn recording_every_mode_reads_each_object_once() {
    let workspace = drifted("");
    let away = recorded(&workspace);
    assert_eq!((workspace.count("ReadResource"), workspace.leftovers()), (2, vec![]));
    for (flag, before) in [("", "current"), ("-refresh=false", "before"), ("-destroy", "current")] {
        let ran = away.run(&format!("plan --json --from saved {flag}")).ok();
        assert_eq!(ran.stderr, "");
        assert_eq!(ran.json()["resource_changes"][1]["change"]["before"]["value"], before);
    }
}

#[test]
fn a_write_only_argument_and_a_provider_token_are_not_recorded() {
    let workspace = drifted("password_wo = var.password");
    workspace.write(
        "more.tf",
        "variable \"password\" {\n ephemeral = true\n}\nprovider \"test\" { token = var.password }",
    );
    workspace.write("terraform.tfvars", "password = \"hunter2\"");
    let away = recorded(&workspace);
    assert!(!away.read("saved").contains("hunter2"));
    let plan = away.plan("--from saved");
    assert_eq!(plan["resource_changes"][0]["change"]["after"]["value"], "after");
}

#[test]
fn a_recording_with_an_ephemeral_resource_replays_without_its_value() {
    let workspace = drifted("password_wo = ephemeral.test_token.a.value");
    workspace.write(
        "more.tf",
        r#"ephemeral "test_token" "a" {}
        provider "test" {}
        provider "test" {
          alias = "signed_in"
          token = ephemeral.test_token.a.value
        }
        resource "test_thing" "b" { provider = test.signed_in }"#,
    );
    let away = recorded(&workspace);
    assert!(!away.read("saved").contains("token-"));
    for flag in ["-refresh=true", "-refresh-only", "-refresh=false", "-destroy"] {
        let ran = away.run(&format!("plan --json --from saved {flag}")).ok();
        assert_eq!(ran.stderr, "", "{flag}");
        let live = workspace.run(&["plan", "--json", flag]).json();
        assert_eq!(ran.json()["resource_changes"], live["resource_changes"], "{flag}");
    }
    away.run("why --from saved").ok();
}

#[test]
fn a_signal_during_a_hung_call_leaves_no_provider_and_no_half_recording() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let workspace = drifted("");
        workspace.fail("ReadResource", Fault::Hang);
        let before = workspace.contents().into_keys().collect::<Vec<_>>();
        let child = workspace.command(&["record", "saved"]).spawn().unwrap();
        wait_until("a read began", || workspace.count("ReadResource") > 0);
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        assert_eq!(child.wait_with_output().unwrap().status.code(), Some(128 + signal as i32));
        assert_eq!(workspace.leftovers(), [""; 0]);
        assert_eq!(workspace.contents().into_keys().collect::<Vec<_>>(), before);
    }
}

#[test]
fn a_lock_file_that_the_constraints_have_outgrown_is_named() {
    let workspace = drifted("");
    let required = "test = { source = \"hashicorp/test\", version = \"~> 2.0\" }";
    workspace
        .write("versions.tf", format!("terraform {{\n required_providers {{\n{required}\n}}\n}}"));
    let run = workspace.run(&["plan"]);
    assert_eq!(run.code, Some(1));
    assert!(
        run.stderr.contains(".terraform.lock.hcl") && run.stderr.contains("init -upgrade"),
        "{run:#?}"
    );
}
