//! Plans that Terraform made, in the format of `terraform show -json`.

use serde_json::Value as Json;

use super::sandbox::{Sandbox, actions};

const PLAN: &str = include_str!("../../fixtures/terraform-plan.json");

fn sandbox() -> Sandbox {
    Sandbox::empty().file("plan.json", PLAN)
}

#[test]
fn it_is_printed_back_as_terraform_wrote_it() {
    let (ours, theirs) =
        (sandbox().plan("--from plan.json"), serde_json::from_str::<Json>(PLAN).unwrap());
    assert_eq!(actions(&ours), actions(&theirs));
    for list in ["resource_changes", "resource_drift"] {
        for (place, entry) in theirs[list].as_array().unwrap().iter().enumerate() {
            for part in
                ["/action_reason", "/change/before", "/change/after", "/change/replace_paths"]
            {
                assert_eq!(
                    ours[list][place].pointer(part),
                    entry.pointer(part),
                    "{list} {place} {part}"
                );
            }
        }
    }
}

#[test]
fn people_see_no_secret_and_are_told_what_is_inferred() {
    assert!(PLAN.contains("hunter2"));
    for command in ["plan", "plan --format markdown", "trace", "trace --json", "trace --format dot"]
    {
        let ran = sandbox().run(&format!("{command} --from plan.json")).ok();
        let all = ran.stdout + &ran.stderr;
        assert!(all.contains("inferred") && !all.contains("hunter2"), "{command}: {all}");
    }
}

#[test]
fn its_trace_follows_the_references() {
    let trace = sandbox().run("trace --from plan.json").ok().stdout;
    let place = |text| trace.find(text).unwrap();
    assert!(place("expand null_resource.worker") < place("expand local_file.note"), "{trace}");
    assert!(trace.contains("count = 1, state holds [0] [1]"), "{trace}");
}

#[test]
fn its_mode_is_inferred_and_no_other_is_made_up() {
    for (flag, mode) in [("", "normal"), ("-refresh-only", "refresh-only"), ("-destroy", "destroy")]
    {
        let shown = Sandbox::with_orphan().plan(flag).to_string();
        let sandbox = Sandbox::empty().file("plan.json", shown);
        sandbox.run("plan --from plan.json").ok().prints(&format!("{mode} mode"));
        sandbox.run("plan --from plan.json -refresh=false").fails_with("holds one finished plan");
    }
}

#[test]
fn it_reads_the_same_as_windows_saves_it() {
    let want = sandbox().plan("--from plan.json");
    let marked = format!("\u{feff}{}\r\n", PLAN.replace('\n', "\r\n"));
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf16, marked.into_bytes()] {
        assert_eq!(Sandbox::empty().file("plan.json", bytes).plan("--from plan.json"), want);
    }
}

#[test]
fn the_log_of_plan_json_is_told_from_a_plan() {
    let log = "{\"@level\":\"info\",\"type\":\"version\"}\n{\"@level\":\"info\"}\n";
    Sandbox::empty().file("log", log).run("plan --from log").fails_with("log of `plan -json`");
}
