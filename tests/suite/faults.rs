//! The real binary beside a provider that misbehaves, and what it leaves behind however it ends.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Child;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::pty::Pty;
use crate::workspace::{Fault, PROVIDER, Run, Workspace, wait_until};

const LOCK: &str = ".terraform.lock.hcl";
const NOTHING: [&str; 0] = [];

/// Three things, `a`, `b` and `c`, that the plan updates, and a resource that needs no plugin.
fn workspace() -> Workspace {
    let workspace = Workspace::new(
        r#"
        resource "test_thing" "it" {
          count = 3
          value = "new"
        }
        resource "terraform_data" "apart" {}
        "#,
    );
    workspace.store("it", ["a", "b", "c"].map(|id| json!({"id": id, "value": "old"})));
    workspace
}

/// What a failed plan printed, with its lines joined so that wrapping doesn't matter.
fn failure(workspace: &Workspace, variables: &[(&str, &str)]) -> String {
    let mut command = workspace.command(&["plan", "-parallelism=1"]);
    let run = Run::of(command.envs(variables.iter().copied()));
    assert_eq!(run.code, Some(1), "{run:?}");
    assert_eq!(workspace.leftovers(), NOTHING);
    let printed = run.stdout + &run.stderr;
    assert!(!printed.contains(['\x1b', '\x07']), "{printed:?}");
    printed.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_says(printed: &str, texts: &[&str]) {
    for text in texts {
        assert!(printed.contains(text), "{text:?} is not in: {printed}");
    }
}

/// The instances that are planned although the plan fails.
fn still_planned(workspace: &Workspace, variables: &[(&str, &str)]) -> Vec<String> {
    let mut command = workspace.command(&["trace", "--json", "-parallelism=1"]);
    let run = Run::of(command.envs(variables.iter().copied()));
    let events =
        run.stdout.lines().map(|it| serde_json::from_str::<serde_json::Value>(it).unwrap());
    let planned = events
        .filter(|it| it["actions"] == json!(["update"]) || it["actions"] == json!(["create"]));
    planned.map(|it| it["address"].as_str().unwrap().into()).collect()
}

#[test]
fn a_fault_in_one_call_names_the_provider_and_instance_and_spares_the_rest() {
    let cases = [
        (Fault::Crash, &["exit status: 2", "panic: out of cheese", "last frame"][..], "600"),
        (Fault::WrongType, &["against its own schema", "value: found a number"], "600"),
        (Fault::Hang, &["did not answer ReadResource", "waiting for a lock"], "4"),
    ];
    for (fault, texts, seconds) in cases {
        let (workspace, variables) = (workspace(), [("PLANSCOPE_PROVIDER_TIMEOUT", seconds)]);
        workspace.fail("ReadResource b", fault);
        let printed = failure(&workspace, &variables);
        assert_says(&printed, &[PROVIDER, "test_thing.it[1]", "main.tf"]);
        assert_says(&printed, texts);
        let rest = ["terraform_data.apart", "test_thing.it[0]", "test_thing.it[2]"];
        assert_eq!(still_planned(&workspace, &variables), rest, "{fault:?}");
    }
}

#[test]
fn a_provider_that_cannot_start_is_named_with_what_it_printed() {
    let cases = [
        (Fault::Crash, &["before its handshake", "out of cheese"][..], "60"),
        (Fault::Garbage, &["in place of a handshake", "noise", "terraform init"], "60"),
        (Fault::Hang, &["gave no handshake", "PLANSCOPE_PROVIDER_START_TIMEOUT"], "0.5"),
    ];
    for (fault, texts, seconds) in cases {
        let workspace = workspace();
        workspace.fail("Start", fault);
        let printed = failure(&workspace, &[("PLANSCOPE_PROVIDER_START_TIMEOUT", seconds)]);
        assert_says(&printed, &[PROVIDER]);
        assert_says(&printed, texts);
        // One that exits is tried once more, with a client certificate.
        let most = if matches!(fault, Fault::Crash) { 2 } else { 1 };
        assert!(workspace.count("Start") <= most, "{fault:?}");
    }
}

#[test]
fn a_provider_without_credentials_is_named_and_asked_nothing_more() {
    let workspace = workspace();
    workspace.fail("ConfigureProvider", Fault::Refuse);
    assert_says(&failure(&workspace, &[]), &["No valid credentials", "provider.test"]);
    assert_eq!(workspace.count("ReadResource"), 0);
    assert_eq!(still_planned(&workspace, &[]), ["terraform_data.apart"]);
}

#[test]
fn a_noisy_provider_neither_blocks_nor_reaches_the_terminal() {
    let workspace = workspace();
    workspace.fail("ReadResource", Fault::Garbage);
    let run = workspace.run(&["plan"]);
    assert_eq!((run.code, &*run.stderr), (Some(0), ""));
    assert!(!run.stdout.contains("noise"));

    workspace.fail("PlanResourceChange c", Fault::Crash);
    assert_says(&failure(&workspace, &[]), &["out of cheese"]);
    workspace.fail("PlanResourceChange c", Fault::WrongType);
    assert_says(&failure(&workspace, &[]), &["The end of its output", "noise"]);
}

#[test]
fn a_stale_or_damaged_lock_file_is_named_and_nothing_runs() {
    type Change = fn(String) -> String;
    let cases: [(Change, &[&str]); 6] = [
        (|it| it.replace("h1:", "h1:A"), &["matches none of the checksums", LOCK]),
        (|it| it.replace("1.0.0", "2.0.0"), &["2.0.0 is not in .terraform/providers", LOCK]),
        (|it| it.replace("1.0.0", "1/../1.0.0"), &["has no valid version", LOCK]),
        (|it| it.repeat(2), &["locked twice", LOCK]),
        (|it| format!("<<<<<<< HEAD\n{it}=======\n>>>>>>> theirs\n"), &["conflict", LOCK]),
        (|_| String::new(), &["Inconsistent dependency lock file", PROVIDER]),
    ];
    for (change, texts) in cases {
        let workspace = workspace();
        workspace.write(LOCK, change(fs::read_to_string(workspace.root().join(LOCK)).unwrap()));
        let printed = failure(&workspace, &[]);
        assert_says(&printed, texts);
        assert_says(&printed, &["terraform init"]);
        assert_eq!(workspace.calls(), NOTHING);
    }
}

#[test]
fn a_lock_file_reads_the_same_as_windows_saves_it() {
    let workspace = workspace();
    let lock = fs::read_to_string(workspace.root().join(LOCK)).unwrap();
    workspace.write(LOCK, format!("\u{feff}# Café\r\n{}", lock.trim_end().replace('\n', "\r\n")));
    let plan = workspace.run(&["plan", "--json"]).json();
    assert_eq!(plan["resource_changes"].as_array().map(Vec::len), Some(4), "{plan}");
}

#[test]
fn a_read_only_workspace_plans_and_stays_as_it_was() {
    let workspace = workspace();
    let set_modes = |mode| {
        for path in workspace.contents().keys().filter(|it| !it.is_symlink()) {
            fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        }
    };
    set_modes(0o555);
    let before = workspace.contents();
    let runs = ["plan", "compare", "trace"].map(|command| workspace.run(&[command]));
    let after = workspace.contents();
    set_modes(0o755);
    assert!(runs.iter().all(|it| it.code == Some(0)), "{runs:?}");
    assert_eq!(after, before);
    assert_eq!(workspace.leftovers(), NOTHING);
}

#[test]
fn runs_that_share_a_cold_cache_all_succeed() {
    let workspace = workspace();
    let runs: Vec<Child> = (0..4).map(|_| workspace.command(&["plan"]).spawn().unwrap()).collect();
    assert!(runs.into_iter().all(|it| it.wait_with_output().unwrap().status.success()));
    let asked = workspace.count("GetProviderSchema");
    assert_eq!(workspace.run(&["plan"]).code, Some(0));
    assert_eq!(workspace.count("GetProviderSchema"), asked);
}

fn hanging_in(call: &str) -> (Workspace, Child) {
    let workspace = workspace();
    workspace.fail(call, Fault::Hang);
    let child = workspace.command(&["plan"]).spawn().unwrap();
    wait_until("the provider hangs", || workspace.count(call) > 0);
    (workspace, child)
}

#[test]
fn a_signal_at_any_stage_leaves_nothing() {
    let cases = [
        ("Start", Signal::SIGINT),
        ("GetProviderSchema", Signal::SIGTERM),
        ("ConfigureProvider", Signal::SIGHUP),
        ("ReadResource", Signal::SIGINT),
        ("PlanResourceChange", Signal::SIGTERM),
    ];
    for (call, signal) in cases {
        let (workspace, mut child) = hanging_in(call);
        assert_ne!(workspace.leftovers(), NOTHING);
        kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(128 + signal as i32), "{call}");
        assert_eq!(workspace.leftovers(), NOTHING, "{call}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn no_provider_survives_sigkill() {
    for call in ["Start", "ReadResource"] {
        let (workspace, mut child) = hanging_in(call);
        assert_eq!(workspace.running().len(), 1);
        child.kill().unwrap();
        child.wait().unwrap();
        wait_until("the provider has ended", || workspace.running().is_empty());
    }
}

#[test]
fn nothing_else_can_reach_a_running_provider() {
    let (workspace, mut child) = hanging_in("ReadResource");
    let folder = fs::read_dir(workspace.beside("tmp")).unwrap().next().map(|it| it.unwrap().path());
    let seen =
        folder.map(|it| (fs::metadata(&it).unwrap().permissions(), it.join("plugin").exists()));
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM).unwrap();
    child.wait().unwrap();
    assert_eq!(seen.map(|(it, has_socket)| (it.mode() & 0o777, has_socket)), Some((0o700, false)));
}

#[test]
fn quitting_the_explorer_leaves_nothing() {
    for (keys, hangs) in [("q", false), ("q", true), ("\x03", true)] {
        let workspace = workspace();
        if hangs {
            workspace.fail("PlanResourceChange", Fault::Hang);
        }
        let before = workspace.contents();
        let mut pty = Pty::start(&workspace.command(&[]), (120, 30));
        pty.wait_for(if hangs { "mode NORMAL" } else { "~3" });
        wait_until("it plans", || workspace.count("PlanResourceChange") > 0);
        pty.press(keys).wait_for_exit();
        assert!(pty.is_restored());
        assert_eq!(workspace.leftovers(), NOTHING);
        assert_eq!(workspace.contents(), before);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_closed_terminal_leaves_nothing_with_or_without_sighup() {
    use std::os::unix::fs::OpenOptionsExt;
    use std::os::unix::process::CommandExt;

    use nix::fcntl::OFlag;
    use nix::{libc, pty};

    for sends_sighup in [true, false] {
        let workspace = workspace();
        workspace.fail("ReadResource", Fault::Hang);
        let window = pty::posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC).unwrap();
        pty::unlockpt(&window).unwrap();
        let inside = || {
            let name = pty::ptsname_r(&window).unwrap();
            fs::File::options()
                .read(true)
                .write(true)
                .custom_flags(libc::O_NOCTTY)
                .open(name)
                .unwrap()
        };
        let mut command = workspace.command(&[]);
        command.stdin(inside()).stdout(inside()).stderr(inside());
        // SAFETY: between fork and exec it only makes system calls.
        unsafe {
            command.pre_exec(move || {
                nix::unistd::setsid()?;
                if sends_sighup {
                    nix::errno::Errno::result(libc::ioctl(0, libc::TIOCSCTTY, 0))?;
                }
                Ok(())
            })
        };
        let mut child = command.spawn().unwrap();
        wait_until("a read began", || workspace.count("ReadResource") > 0);
        drop(window);
        wait_until("it ended", || child.try_wait().unwrap().is_some());
        assert!(child.wait().unwrap().code().is_some_and(|it| it != 101));
        assert_eq!(workspace.leftovers(), NOTHING);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn running_out_of_memory_restores_the_terminal_and_leaves_nothing() {
    let workspace = workspace();
    let mut capped = std::process::Command::new("/bin/sh");
    capped.args(["-c", "ulimit -v 1500000; exec \"$0\"", crate::workspace::BINARY]);
    capped.current_dir(workspace.root()).envs(workspace.environment());
    let mut pty = Pty::start(&capped, (120, 30));
    pty.wait_for("~3");
    let copies: String = (0..100).map(|it| format!("b{it} = \"{it}${{local.a}}\"\n")).collect();
    let double = |text: String, _| format!("[for it in [{text}] : \"${{it}}${{it}}\"][0]");
    let large = (0..22).fold("\"abcdefgh\"".into(), double);
    workspace.write("large.tf", format!("locals {{\na = {large}\n{copies}}}"));
    assert_eq!(pty.wait_for_exit(), 1);
    assert!(pty.is_restored() && pty.text().contains("Out of memory"), "{}", pty.text());
    assert_eq!(workspace.leftovers(), NOTHING);
}
