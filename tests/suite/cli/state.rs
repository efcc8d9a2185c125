//! Where the state is found, and what is said when it can't be used.

use super::sandbox::{CONFIG, Sandbox, actions, state};

#[test]
fn each_workspace_has_its_own_state() {
    let sandbox = Sandbox::with_orphan()
        .file("terraform.tfstate.d/clean/terraform.tfstate", state(&["after"]))
        .file("data/environment", "clean");
    assert_eq!(actions(&sandbox.plan("")), ["item[0] update", "item[1] delete"]);
    let sandbox = sandbox.env("TF_DATA_DIR", "data");
    assert_eq!(actions(&sandbox.plan("")), ["item[0] no-op"]);
    assert_eq!(actions(&sandbox.env("TF_WORKSPACE", "new").plan("")), ["item[0] create"]);
}

#[test]
fn a_local_backend_is_read_where_init_saved_it() {
    let backend = |path| format!("terraform {{\n backend \"local\" {{ path = \"{path}\" }}\n}}");
    let sandbox = Sandbox::with_orphan()
        .file("backend.tf", backend("kept/state"))
        .file("kept/state", state(&["after"]));
    sandbox.run("plan").fails_with("terraform init");
    let record = r#"{"backend": {"type": "local", "config": {"path": "kept/state"}}}"#;
    let sandbox = sandbox.file(".terraform/terraform.tfstate", record);
    assert_eq!(actions(&sandbox.plan("")), ["item[0] no-op"]);
    sandbox.file("backend.tf", backend("moved")).run("plan").fails_with("have changed");
}

#[test]
fn a_damaged_state_is_an_error_and_never_an_empty_one() {
    let whole = state(&["after"]);
    let utf16 = format!("\u{feff}{whole}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, want) in [
        (whole[..whole.len() / 2].into(), "is cut off"),
        (whole.replace("\"version\": 4", "\"version\": 5").into_bytes(), "format version 5"),
        (whole.replace("  \"serial", "<<<<<<< HEAD\n\"serial").into_bytes(), "merge conflict"),
        (utf16, "UTF-16"),
    ] {
        let sandbox = Sandbox::with_orphan().file("terraform.tfstate", bytes);
        let ran = sandbox.run("plan").fails_with("terraform.tfstate").fails_with(want);
        assert!(!ran.stdout.contains("create"), "{ran:#?}");
    }
}

#[test]
fn a_missing_state_flag_file_is_pointed_out() {
    let ran = Sandbox::with_orphan().run("plan -state=typo.tfstate").ok();
    assert!(ran.stderr.contains("typo.tfstate is missing"), "{ran:#?}");
}

#[test]
fn a_lock_held_by_an_apply_is_neither_awaited_nor_touched() {
    let sandbox =
        Sandbox::with_orphan().file(".terraform.tfstate.lock.info", "{\"ID\": \"apply\"}");
    let held = std::fs::File::open(sandbox.path("terraform.tfstate")).unwrap();
    held.lock().unwrap();
    let before = sandbox.contents();
    assert_eq!(actions(&sandbox.plan("")).len(), 2);
    assert_eq!(sandbox.contents(), before);
    let being_rewritten = sandbox.file("terraform.tfstate", "").run("plan").ok();
    assert!(
        being_rewritten.stderr.contains("has locked terraform.tfstate"),
        "{being_rewritten:#?}"
    );
}

#[test]
fn another_local_state_gives_its_outputs() {
    let reader = r#"
        data "terraform_remote_state" "other" {
          backend = "local"
          config  = { path = "../other/terraform.tfstate" }
        }
        output "seen" { value = data.terraform_remote_state.other.outputs.text }"#;
    let sandbox = Sandbox::empty().file("main.tf", format!("{CONFIG}{reader}"));
    assert_eq!(sandbox.run("plan").code, Some(1));
    let sandbox = sandbox.file("../other/terraform.tfstate", state(&["theirs"]));
    assert_eq!(sandbox.plan("")["output_changes"]["seen"]["after"], "theirs");
}
