//! A plan that is cut short, by a signal, a save or a quit, closes what it opened.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::pty::Pty;
use crate::workspace::{Fault, Workspace, wait_until};

const OPEN: &str = "OpenEphemeralResource";
const CLOSE: &str = "CloseEphemeralResource";
const TOKEN: &str = "ephemeral \"test_token\" \"t\" {}\n";

/// More long expressions than there are threads. Each starts once the token is open, and alone would take minutes.
fn busy() -> String {
    let loops = "[for a in local.n : length([for b in local.n : length([for c in local.n : sha512(local.text)])])]";
    let locals: String = (0..8).map(|it| format!("busy{it} = {loops}\n")).collect();
    format!(
        "{TOKEN}locals {{\n\
         n = range(length(ephemeral.test_token.t.value) > 0 ? 100 : 99)\n\
         text = format(\"%1000000s\", \"\")\n\
         {locals}}}"
    )
}

/// Gives the exit status and standard error.
fn interrupt_after(workspace: &Workspace, call: &str) -> (Option<i32>, String) {
    let mut child = workspace.command(&["plan"]).spawn().unwrap();
    wait_until("the call is made", || workspace.count(call) > 0);
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGINT).unwrap();
    wait_until("it ends", || child.try_wait().unwrap().is_some());
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

/// A plan that opens the token, and then waits for ever.
fn stuck() -> Workspace {
    let thing = "resource \"test_thing\" \"a\" { password_wo = ephemeral.test_token.t.value }";
    let workspace = Workspace::new(&format!("{TOKEN}{thing}"));
    workspace.fail("PlanResourceChange", Fault::Hang);
    workspace
}

#[test]
fn an_interrupt_is_heard_inside_long_expressions() {
    let workspace = Workspace::new(&busy());
    assert_eq!(interrupt_after(&workspace, OPEN).0, Some(130));
    assert_eq!(workspace.leftovers(), [""; 0]);
}

#[test]
fn an_interrupted_plan_closes_its_ephemeral_resources_and_then_stops_the_provider() {
    for protocol_5 in [false, true] {
        let workspace = stuck();
        workspace.steer(|it| it.protocol_5 = protocol_5);
        assert_eq!(interrupt_after(&workspace, "PlanResourceChange"), (Some(130), String::new()));
        let calls = workspace.calls();
        assert_eq!(calls[calls.len() - 2..], ["CloseEphemeralResource lease", "StopProvider"]);
    }
}

#[test]
fn an_interrupt_names_what_it_could_not_close() {
    for (call, fault, after, says) in [
        (CLOSE, Fault::Refuse, "PlanResourceChange", "No valid credentials"),
        (OPEN, Fault::Hang, OPEN, "still opening"),
    ] {
        let workspace = stuck();
        workspace.fail(call, fault);
        let (code, stderr) = interrupt_after(&workspace, after);
        assert_eq!(code, Some(130));
        assert!(stderr.contains(says) && stderr.contains("ephemeral.test_token.t"), "{stderr}");
    }
}

#[test]
fn an_error_on_closing_fails_the_plan() {
    let workspace = Workspace::new(TOKEN);
    workspace.fail(CLOSE, Fault::Refuse);
    let run = workspace.run(&["plan"]);
    assert!(run.code == Some(1) && run.stderr.contains("No valid credentials"), "{run:?}");
}

#[test]
fn three_saves_and_a_quit_leave_nothing_open() {
    let workspace = stuck();
    let mut pty = Pty::start(&workspace.command(&[]), (120, 30));
    for save in 1..=3 {
        wait_until("it plans", || workspace.count("PlanResourceChange") >= save);
        workspace.write("more.tf", format!("locals {{ save = {save} }}"));
        wait_until("the old plan closes its token", || workspace.count(CLOSE) >= save);
    }
    wait_until("it plans", || workspace.count("PlanResourceChange") > 3);
    pty.press("q").wait_for_exit();
    assert!(workspace.count(OPEN) > 3);
    assert_eq!(workspace.count(CLOSE), workspace.count(OPEN));
}
