use std::process::Command;

use serde_json::json;

use crate::pty::Pty;

#[test]
fn a_plan_can_be_stepped_through_in_a_terminal() {
    let instances = [0, 1].map(|index| {
        json!({"index_key": index, "schema_version": 0, "attributes": {"id": format!("id-{index}")}})
    });
    let flag = json!({
        "mode": "managed", "type": "terraform_data", "name": "flag", "instances": instances,
        "provider": "provider[\"terraform.io/builtin/terraform\"]",
    });
    let state = json!({"version": 4, "serial": 1, "lineage": "test", "resources": [flag]});
    let folder = tempfile::tempdir().unwrap();
    let config = "resource \"terraform_data\" \"flag\" {\n  count = 1\n}\n";
    std::fs::write(folder.path().join("main.tf"), config).unwrap();
    std::fs::write(folder.path().join("terraform.tfstate"), state.to_string()).unwrap();
    let home = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_planscope"));
    command.current_dir(folder.path()).env("HOME", home.path());

    let mut pty = Pty::start(&command, (80, 24));
    // A key that comes before the layout is ready is not lost.
    pty.wait_for("ORPHAN").press("3]").wait_for_row(&["step 2 of 4", "expand terraform_data.flag"]);
    pty.wait_for_row(&["[1]", "ORPHAN", "waiting"]).wait_for_row(&["orphans", "[1]"]);
    pty.press(" ").wait_for("step 4 of 4").wait_for_row(&["▶[1]", "ORPHAN", "- delete"]);
    pty.press("r").wait_for_row(&["▶[1]", "ORPHAN", "kept", "changes skipped"]);
    pty.wait_for("step 4 of 4").press("{").wait_for("step 2 of 4");
    assert_eq!(pty.press("q").wait_for_exit(), 0);
}
