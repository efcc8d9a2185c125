//! All that goes through the user's own `terraform`, here a script. tests/differential/backends uses the real one.

use std::io::Read;
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::sandbox::{Ran, Sandbox, actions, state};

/// `cases` are the arms of a shell `case` on the arguments, which are also logged to `../calls`.
fn with_terraform(sandbox: Sandbox, cases: &str) -> Sandbox {
    let script = format!(
        "#!/bin/sh\nPATH=/usr/bin:/bin\nBOX=$HOME/..\necho \"$*\" >> \"$BOX/calls\"\n\
         case \"$*\" in\n{cases}\n*) exit 9;;\nesac\n"
    );
    let sandbox = sandbox.file("../script", script);
    // Written by another process: a file that any of our threads holds open for writing can't be run.
    let mut install = Command::new("install");
    install.arg(sandbox.path("../script")).arg(sandbox.path("../bin/terraform"));
    assert!(install.status().unwrap().success());
    sandbox
}

pub fn on_backend(kind: &str, cases: &str) -> Sandbox {
    let record = format!(r#"{{"terraform_version": "1.15.5", "backend": {{"type": "{kind}"}}}}"#);
    let sandbox = Sandbox::with_orphan()
        .file("backend.tf", format!("terraform {{\n  backend \"{kind}\" {{}}\n}}"))
        .file(".terraform/terraform.tfstate", record)
        .file("../remote", state(&["after"]));
    with_terraform(sandbox, cases)
}

const PULL: &str = r#""state pull"*) cat "$BOX/remote";;"#;

#[test]
fn remote_state_is_pulled_once_and_written_nowhere() {
    let sandbox = on_backend("s3", PULL);
    let before = sandbox.contents();
    let plans = sandbox.run("compare --json").ok().json();
    assert_eq!(actions(&plans["normal"]), ["item[0] no-op"]);
    let calls = sandbox.read("../calls");
    let mut calls: Vec<&str> = calls.lines().collect();
    calls.sort_unstable();
    assert_eq!(calls, ["state pull -no-color", "version"]);
    assert_eq!(sandbox.contents(), before);
}

#[test]
fn a_failing_backend_is_an_error_with_its_own_message() {
    let sandbox = on_backend("s3", r#"state*) echo "Error: bucket is gone" >&2; exit 1;;"#);
    sandbox.run("plan").fails_with("bucket is gone");
    std::fs::remove_file(sandbox.path("../bin/terraform")).unwrap();
    sandbox.run("plan").fails_with("terraform is not on PATH");
}

#[test]
fn a_workspace_that_the_backend_lacks_is_never_pulled() {
    let list = format!("{PULL}\nworkspace*) printf '  default\\n* prod\\n';;");
    on_backend("s3", &list).env("TF_WORKSPACE", "prod").run("plan").ok();
    let sandbox = on_backend("s3", &list).env("TF_WORKSPACE", "typo");
    sandbox.run("plan").fails_with("no workspace named \"typo\"");
    assert!(!sandbox.read("../calls").contains("pull"));
}

#[test]
fn a_remote_service_is_said_to_hold_variables_and_is_never_asked_to_plan() {
    let sandbox = on_backend("remote", PULL);
    sandbox.run("plan").ok().prints("can't see the variables");
    assert!(sandbox.run("plan --json").ok().stderr.contains("can't see the variables"));
    sandbox.run("verify").fails_with("remote run");
    assert!(!sandbox.read("../calls").contains("plan"));
    let sandbox = sandbox.file("required.tf", "variable \"region\" {}");
    let ran = sandbox.run("plan").fails_with("region");
    assert!(
        format!("{}{}", ran.stdout, ran.stderr).contains("can't see the variables"),
        "{ran:#?}"
    );
}

#[test]
fn a_signal_ends_the_command_with_all_that_it_started() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        // The pipe reaches its end only when the script and its child are both gone.
        let stall = r#"plan*) exec 3> "$BOX/pipe"; touch "$TMPDIR/socket"; echo >&3; sleep 600;;"#;
        let sandbox = with_terraform(Sandbox::with_orphan(), stall);
        nix::unistd::mkfifo(&sandbox.path("../pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
        let before = sandbox.contents();
        let child = sandbox.command("verify").stderr(Stdio::piped()).spawn().unwrap();
        let mut pipe = std::fs::File::open(sandbox.path("../pipe")).unwrap();
        pipe.read_exact(&mut [0]).unwrap();

        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert_eq!((ran.code, &*ran.stderr), (Some(128 + signal as i32), ""));
        assert_eq!(pipe.read_to_end(&mut Vec::new()).unwrap(), 0);
        assert_eq!(sandbox.contents(), before);
    }
}

const PLAN_AND_SHOW: &str = r#"plan*) ;; "show -json"*) cat "$BOX/shown";;"#;

#[test]
fn verify_lists_differences_without_secrets() {
    let secret = "variable \"key\" {\n sensitive = true\n}\nresource \"terraform_data\" \"key\" { input = var.key }";
    let sandbox = with_terraform(Sandbox::with_orphan().file("key.tf", secret), PLAN_AND_SHOW);
    let shown = sandbox.plan("-var key=hunter2-ours").to_string();
    let sandbox = sandbox.file("../shown", &shown);
    let before = sandbox.contents();
    sandbox.run("verify -var key=hunter2-ours -refresh=false").ok().prints("agree");
    let calls = sandbox.read("../calls");
    for flag in ["-lock=false", "-refresh=false", "-var=key=hunter2-ours"] {
        assert!(calls.contains(flag), "{calls}");
    }
    assert_eq!(sandbox.contents(), before);

    let other = shown.replace("hunter2-ours", "hunter2-theirs").replace("\"update\"", "\"no-op\"");
    let ran = sandbox.file("../shown", other).run("verify -var key=hunter2-ours");
    let ran =
        ran.prints("terraform_data.item[0]: action").prints("terraform_data.key: planned input");
    assert!(ran.code == Some(1) && !ran.stdout.contains("hunter2"), "{ran:#?}");
}

#[test]
fn verify_tells_of_a_tool_that_fails_or_would_create_a_workspace() {
    let sandbox =
        with_terraform(Sandbox::with_orphan(), r#"plan*) echo "Error: no" >&2; exit 1;;"#);
    sandbox.run("verify").fails_with("Error: no").prints("terraform fails where planscope");
    sandbox.env("TF_WORKSPACE", "new").run("verify").fails_with("would create the workspace");
}

#[test]
fn a_plan_file_is_read_through_the_tool() {
    let sandbox = Sandbox::with_orphan().file("tfplan", "PK\x03\x04");
    sandbox.run("plan --from tfplan").fails_with("terraform show -json");
    let shown = sandbox.plan("").to_string();
    let sandbox = with_terraform(sandbox.file("../shown", shown), PLAN_AND_SHOW);
    assert_eq!(actions(&sandbox.plan("--from tfplan")), ["item[0] update", "item[1] delete"]);
}

#[test]
fn terraform_gets_variables_only_where_it_takes_them() {
    let cases = format!("{PULL}\nworkspace*) echo prod;;");
    let calls = |variable: &str| {
        let sandbox = on_backend("s3", &cases).env("TF_WORKSPACE", "prod");
        let sandbox = sandbox.file("more.tf", format!("variable \"dir\" {{ {variable} }}"));
        sandbox.run("plan -var dir=a").ok();
        let calls = sandbox.read("../calls");
        calls.lines().filter(|it| *it != "version").collect::<Vec<_>>().join("; ")
    };
    assert_eq!(calls(""), "workspace list -no-color; state pull -no-color");
    assert_eq!(calls("const = true"), "workspace list -no-color; state pull -no-color -var=dir=a");
}

#[test]
fn a_plan_file_opens_with_variables_whether_or_not_the_tool_takes_them() {
    let refuses = r#"*-var=*) echo "flag provided but not defined: -var" >&2; exit 1;; show*)"#;
    for cases in [refuses, "show*-var=text=a*)"] {
        let sandbox = Sandbox::with_orphan().file("tfplan", "PK\x03\x04");
        let shown = sandbox.plan("").to_string();
        let cases = format!(r#"{cases} cat "$BOX/shown";;"#);
        let sandbox = with_terraform(sandbox.file("../shown", shown), &cases);
        assert_eq!(actions(&sandbox.plan("--from tfplan -var text=a")).len(), 2);
    }
}

const READS_REMOTE_STATE: &str = r#"
data "terraform_remote_state" "other" { backend = "s3" }
output "seen" { value = data.terraform_remote_state.other.outputs.text }
"#;

#[test]
fn remote_state_is_read_without_its_providers_but_not_past_another_failure() {
    let reader = |failure: &str| {
        let cases = format!(
            r#"*" init "*-plugin-dir=*) echo "Error: {failure}" >&2; exit 1;;
               *"state pull"*) cat "$BOX/remote";;"#
        );
        let sandbox = Sandbox::empty().file("main.tf", READS_REMOTE_STATE);
        with_terraform(sandbox.file("../remote", state(&["theirs"])), &cases)
    };
    reader("Failed to query available provider packages").run("plan").ok().prints("theirs");
    let sandbox = reader("No valid credential sources found");
    sandbox.run("plan").fails_with("No valid credential sources");
    assert!(!sandbox.read("../calls").contains("pull"));
}

#[test]
fn a_version_managers_shim_finds_the_root_modules_version() {
    let by_start = "test -e ../.tool-versions";
    let by_chdir = r#"case $1 in -chdir=*) test -e "${1#*=}/.tool-versions";; *) test -e ../.tool-versions;; esac"#;
    for finds_version in [by_start, by_chdir] {
        let cases = format!(
            r#"*) {finds_version} || exit 126
               case "$*" in version) echo Terraform v1.2.3;; *pull*) cat "$BOX/remote";; esac;;"#
        );
        let sandbox = Sandbox::empty()
            .file("infra/.tool-versions", "terraform 1.2.3")
            .file("infra/app/main.tf", READS_REMOTE_STATE)
            .file("infra/app/versions.tf", "terraform { required_version = \"1.2.3\" }")
            .file("../remote", state(&["theirs"]));
        with_terraform(sandbox, &cases).run("-chdir=infra/app plan").ok().prints("theirs");
    }
}

#[test]
fn verify_keeps_path_cwd_unless_a_shim_would_choose_another_tool() {
    for (banner_in_module, uses_chdir) in
        [("Terraform v1.2.3\n+ provider", true), ("Terraform v1.0.0", false)]
    {
        let cases = r#"version) cat banner;; *plan*) echo "Error: stop" >&2; exit 1;;"#;
        let sandbox = Sandbox::empty().file("app/main.tf", "locals { a = 1 }");
        let sandbox =
            sandbox.file("banner", "Terraform v1.2.3").file("app/banner", banner_in_module);
        let sandbox = with_terraform(sandbox, cases);
        sandbox.run("verify -chdir=app").fails_with("Error: stop");
        assert_eq!(sandbox.read("../calls").contains("-chdir="), uses_chdir);
    }
}
