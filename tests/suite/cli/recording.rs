use serde_json::{Value as Json, json};

use super::sandbox::{Sandbox, actions};

/// Made by the first release. It is never made again: users hold files like it.
const VERSION_1: &str = include_str!("../../fixtures/recording-v1.json");
const EVERY_MODE: &str = "compare --json --modes normal,refresh-only,no-refresh,destroy";

fn elsewhere(recording: &str) -> Sandbox {
    Sandbox::empty().file("saved", recording)
}

fn edited(change: impl FnOnce(&mut Json)) -> Sandbox {
    let mut recording = serde_json::from_str(VERSION_1).unwrap();
    change(&mut recording);
    elsewhere(&recording.to_string())
}

fn without_clock(mut plans: Json) -> Json {
    for plan in plans.as_object_mut().unwrap().values_mut() {
        plan["timestamp"].take();
    }
    plans
}

#[test]
fn a_recording_plans_every_mode_as_the_workspace_did() {
    let sandbox = Sandbox::with_orphan()
        .file("call.tf", "module \"m\" { source = \"./m\" }\noutput \"m\" { value = module.m.all }")
        .file("m/main.tf", "output \"all\" { value = [filebase64(\"m/blob\"), fileset(\"m\", \"*\"), abspath(\".\")] }")
        .file("m/blob", [0xff, 0, 1])
        .file("terraform.tfvars", "text = \"é\"\r\n");
    let live = sandbox.run(EVERY_MODE).ok().json();
    assert!(sandbox.run("record ../saved").ok().stderr.contains("secrets"));
    let away =
        elsewhere(&sandbox.read("../saved")).env("TF_VAR_text", "no").env("TF_CLI_ARGS", "-bad");
    drop(sandbox);
    let replayed = away.run(&format!("{EVERY_MODE} --from saved")).ok();
    assert_eq!(replayed.stderr, "");
    assert_eq!(without_clock(replayed.json()), without_clock(live));
}

#[test]
fn the_flags_it_was_made_with_are_its_default() {
    let sandbox = Sandbox::with_orphan();
    sandbox.run("record saved -destroy -target=terraform_data.item[0]").ok();
    assert_eq!(actions(&sandbox.plan("--from saved")), ["item[0] delete"]);
    assert_eq!(actions(&sandbox.plan("--from saved -destroy=false")), ["item[0] update"]);
    sandbox.run("plan --from saved -var text=a").fails_with("holds its own variables");
}

#[test]
fn ephemeral_values_and_the_environment_stay_out() {
    let variables = ["by_flag", "by_file", "by_environment"]
        .map(|name| format!("variable \"{name}\" {{\n  ephemeral = true\n}}\n"));
    let sandbox = Sandbox::with_orphan()
        .file("variables.tf", variables.concat())
        .file("terraform.tfvars", "by_file = \"hunter2\"\nby_flag = \"hunter2\"\ntext = \"kept\"")
        .env("TF_VAR_by_environment", "hunter2")
        .env("TF_VAR_undeclared", "hunter2")
        .env("AWS_SECRET_ACCESS_KEY", "hunter2")
        .env("TF_CLI_ARGS_init", "-backend-config=password=hunter2")
        .env("TF_CLI_ARGS_plan", "-var by_flag=hunter2");
    sandbox.run("record ../saved -var by_flag=hunter2").ok();
    let recording = sandbox.read("../saved");
    assert!(!recording.contains("hunter2"), "{recording}");
    let replayed = elsewhere(&recording).run("plan --json --from saved").ok();
    assert_eq!(replayed.json()["output_changes"]["text"]["after"], "kept");
    assert_eq!(replayed.stderr, "");
}

#[test]
fn it_is_private_and_replaces_only_a_recording() {
    let sandbox = Sandbox::with_orphan();
    let before = sandbox.contents();
    sandbox.run("record terraform.tfstate").fails_with("is not a recording");
    sandbox.run("record nowhere/saved").fails_with("can't be written");
    sandbox.run("record saved -var undeclared=1").fails_with("undeclared");
    assert_eq!(sandbox.contents(), before);
    sandbox.run("record saved").ok();
    sandbox.run("record saved").ok();
    assert_eq!(sandbox.contents().len(), before.len() + 1);
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(sandbox.path("saved").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_failed_plan_is_recorded_with_its_error() {
    let sandbox = Sandbox::with_orphan().file("bad.tf", "output \"bad\" { value = [1][var.text] }");
    sandbox.run("record saved").fails_with("These have errors: normal");
    sandbox.run("plan --from saved").fails_with("bad.tf:1");
}

#[test]
fn version_1_still_opens() {
    let plans = elsewhere(VERSION_1).run(&format!("{EVERY_MODE} --from saved")).ok().json();
    assert_eq!(actions(&plans["normal"]), NORMAL);
    assert_eq!(actions(&plans["refresh-only"]), [""; 0]);
    assert_eq!(plans["refresh-only"]["resource_drift"][0]["address"], "local_file.note");
}

const NORMAL: [&str; 3] =
    ["local_file.note create", "null_resource.worker[0] no-op", "null_resource.worker[1] delete"];

#[test]
fn without_an_answer_the_stored_result_is_shown_and_said_to_be() {
    let renamed = |recording: &mut Json| {
        let text = recording["state"].to_string().replace("\"id\":\"", "\"id\":\"other");
        recording["state"] = serde_json::from_str(&text).unwrap();
    };
    let unloadable =
        |recording: &mut Json| recording["files"]["contents"]["main.tf"] = json!({"text": "{"});
    for sandbox in [edited(renamed), edited(unloadable)] {
        assert_eq!(actions(&sandbox.plan("--from saved")), NORMAL);
        sandbox.run("plan --from saved").ok().prints("result stored by planscope");
        assert_eq!(sandbox.run("plan --from saved -target=local_file.note").code, Some(1));
    }
}

#[test]
fn a_recording_reaches_no_file_of_the_machine_that_opens_it() {
    let own = Sandbox::with_orphan().file("private", "hunter2");
    let (private, state) = (own.path("private"), own.path("terraform.tfstate"));
    for source in [
        format!("output \"a\" {{ value = file({private:?}) }}"),
        "output \"a\" { value = file(\"private\") }".into(),
        format!("module \"a\" {{ source = \"{}\" }}", own.path(".").display()),
        format!(
            "data \"terraform_remote_state\" \"a\" {{\nbackend = \"local\"\nconfig = {{ path = {state:?} }}\n}}"
        ),
    ] {
        let sandbox = edited(|recording| {
            recording["files"]["contents"]["main.tf"] = json!({"text": source});
            recording["root"] = json!(own.path("."));
            (recording["results"], recording["state"]) = (json!({}), Json::Null);
        });
        let ran = sandbox.file("private", "hunter2").run("plan --json --from saved");
        assert!(ran.code == Some(1) && !ran.stdout.contains("hunter2"), "{source}: {ran:#?}");
    }
}

#[test]
fn a_wrong_file_names_its_cause() {
    let newer = VERSION_1.replace("\"planscope_recording\":1", "\"planscope_recording\":2");
    for (text, want) in [
        (&VERSION_1[..VERSION_1.len() / 2], "saved is cut off"),
        (&newer, "has format 2"),
        ("{\"planscope_recording\": 1}", "Damaged recording"),
        ("", "saved is blank"),
        ("[]", "neither a recording nor a plan"),
        ("resource {}", "not valid JSON"),
        (&super::sandbox::state(&["a"]), "is a state, not a plan"),
    ] {
        elsewhere(text).run("plan --from saved").fails_with(want);
    }
    Sandbox::empty().run("open missing").fails_with("missing can't be read");
}

#[test]
fn the_demo_replays_whole_in_every_mode() {
    let ran = Sandbox::empty().run(&format!("{EVERY_MODE} --from demo")).ok();
    assert!(!ran.stderr.contains("result stored"), "record the demo again: {}", ran.stderr);
    let changes = ran.json()["normal"]["resource_changes"].to_string();
    assert!(changes.contains("delete_because_") && changes.contains("replace_because_"));
}
