//! The real binary in a pseudo-terminal, on a workspace of built-in resources.

use std::fs;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use nix::sys::signal::Signal;
use serde_json::json;
use tempfile::TempDir;

use crate::pty::Pty;
use crate::workspace::{Fault, Workspace, wait_until};

const BINARY: &str = env!("CARGO_BIN_EXE_planscope");
const CONFIG: &str = r#"resource "terraform_data" "flag" {
  count = 1
  input = "after"
}
"#;

/// The state holds two flags, so one is updated and the other is an orphan.
fn workspace() -> TempDir {
    let value = json!({"value": "before", "type": "string"});
    let instances = [0, 1].map(|index| {
        let attributes = json!({"id": format!("id-{index}"), "input": value, "output": value, "triggers_replace": null});
        json!({"index_key": index, "schema_version": 0, "attributes": attributes})
    });
    let provider = "provider[\"terraform.io/builtin/terraform\"]";
    let flag = json!({"mode": "managed", "type": "terraform_data", "name": "flag", "provider": provider, "instances": instances});
    let state = json!({"version": 4, "terraform_version": "1.15.5", "serial": 1, "lineage": "l", "outputs": {}, "resources": [flag]});
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("work")).unwrap();
    fs::write(folder.path().join("work/main.tf"), CONFIG).unwrap();
    fs::write(folder.path().join("work/terraform.tfstate"), state.to_string()).unwrap();
    folder
}

fn command(program: &str, folder: &TempDir) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder.path().join("work")).env("HOME", folder.path());
    command
}

fn explore(command: &Command) -> Pty {
    let mut pty = Pty::start(command, (80, 24));
    pty.wait_for("ORPHAN");
    assert!(!pty.is_restored());
    pty
}

fn has_written(pty: &Pty, text: &str) -> bool {
    String::from_utf8_lossy(&pty.written).contains(text)
}

#[test]
fn toggles_compares_and_quits() {
    let folder = workspace();
    let mut pty = explore(&command(BINARY, &folder));
    pty.wait_for("mode NORMAL").wait_for_row(&["Instances", "~1 -1"]);
    pty.press("r").wait_for("mode REFRESH-ONLY").wait_for_row(&["[1]", "ORPHAN", "● ○"]);
    assert!(!pty.text().contains("-1"), "{}", pty.text());
    pty.press("2").wait_for("Compare planned state");
    pty.wait_for_row(&["flag[1]", "ORPHAN", "- delete", "kept"]);
    pty.resize((150, 40)).wait_for_row(&["flag[1]", "not in planned state", "kept"]);
    assert_eq!(pty.press("q").wait_for_exit(), 0);
    assert!(pty.is_restored());
}

#[test]
fn reviews_a_plan_while_its_file_is_edited() {
    let folder = workspace();
    let save = |text: &str| fs::write(folder.path().join("work/main.tf"), text).unwrap();
    let mut pty = explore(&command(BINARY, &folder));
    pty.wait_for_row(&["input", "\"before\"", "\"after\""]);
    pty.press(" n").wait_for("1 of 2 reviewed").wait_for("Orphan: count is now 1");
    let copied = format!("\x1b]52;c;{}", BASE64_STANDARD.encode("terraform_data.flag[1]"));
    pty.press("y").wait_until("the copy", |pty| has_written(pty, &copied));
    pty.press(" ").wait_for("2 of 2 reviewed");

    save("resource \"terraform_data\" \"flag\" {\n  input = \n");
    pty.wait_for("LAST GOOD PLAN").wait_for("main.tf").wait_for("2 of 2 reviewed");
    save(&CONFIG.replace("after", "later"));
    pty.wait_for("1 of 2 reviewed").press("n").wait_for_row(&["input", "\"later\""]);
    assert!(!pty.text().contains("LAST GOOD PLAN"));
}

#[test]
fn the_header_names_the_workspace_of_the_plan_on_screen() {
    let folder = workspace();
    let path = |name: &str| folder.path().join("work").join(name);
    fs::create_dir_all(path("terraform.tfstate.d/broken")).unwrap();
    fs::write(path("terraform.tfstate.d/broken/terraform.tfstate"), "{").unwrap();
    fs::create_dir(path(".terraform")).unwrap();
    let header = |pty: &Pty| pty.text().lines().next().unwrap().to_owned();
    let mut pty = Pty::start(&command(BINARY, &folder), (140, 24));
    pty.wait_for("ORPHAN").wait_for("· default");

    fs::write(path(".terraform/environment"), "staging").unwrap();
    pty.wait_until("staging's plan", |pty| {
        header(pty).contains("· staging") && !pty.text().contains("ORPHAN")
    });
    fs::write(path(".terraform/environment"), "broken").unwrap();
    assert!(!header(pty.wait_for("LAST GOOD PLAN")).contains("broken"));
}

#[test]
fn the_editor_gets_the_line_and_the_keyboard() {
    let folder = workspace();
    let editor = r#"sh -c 'echo "editing $1 ${2##*/}"; read -r answer; test "$answer" = done' sh"#;
    let mut pty =
        explore(command(BINARY, &folder).env("VISUAL", editor).env("PATH", "/bin:/usr/bin"));
    pty.press("e").wait_for("editing +1 main.tf");
    assert!(pty.is_restored());
    pty.press("done\n").wait_for("mode NORMAL").wait_for("q quit");
    pty.press("r").wait_for("mode REFRESH-ONLY");
}

#[test]
fn the_terminal_is_restored_after_ctrl_c_and_signals() {
    let folder = workspace();
    for signal in [None, Some(Signal::SIGTERM), Some(Signal::SIGHUP), Some(Signal::SIGINT)] {
        let mut pty = explore(&command(BINARY, &folder));
        match signal {
            Some(signal) => pty.signal(signal),
            None => pty.press("/\x03"),
        };
        pty.wait_for_exit();
        assert!(pty.is_restored(), "{signal:?}");
    }
}

#[test]
fn ctrl_z_gives_the_terminal_to_the_shell_and_fg_takes_it_back() {
    let folder = workspace();
    let script = r#""$0"; echo back in the shell; read -r line; fg"#;
    let mut pty = explore(command("/bin/sh", &folder).args(["-m", "-c", script, BINARY]));
    pty.press("\x1a").wait_for("back in the shell");
    assert!(pty.is_restored());
    pty.press("\n").wait_for("ORPHAN").press("r").wait_for("mode REFRESH-ONLY");
    assert_eq!(pty.press("q").wait_for_exit(), 0);
}

/// The test runs itself again inside the terminal, since nothing makes the binary panic.
#[test]
fn a_panic_is_reported_on_the_restored_terminal() {
    const INSIDE: &str = "PLANSCOPE_TEST_PANIC";
    if std::env::var_os(INSIDE).is_some() {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let _context = runtime.enter();
        let _terminal = planscope::tui::terminal::Terminal::open(true).unwrap();
        panic!("the sky fell");
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--nocapture", "a_panic_is_reported_on_the_restored_terminal"]).env(INSIDE, "1");
    let mut pty = Pty::start(&command, (100, 50));
    assert_ne!(pty.wait_for_exit(), 0);
    assert!(has_written(&pty, "\x1b[?1049h") && pty.is_restored());
    assert!(pty.text().contains("the sky fell"), "{}", pty.text());
}

#[test]
fn no_color_leaves_every_colour_out() {
    let folder = workspace();
    let colour = regex::Regex::new(r"\x1b\[(\d+;)*[34]8;").unwrap();
    for (value, is_coloured) in [("", true), ("1", false)] {
        let pty = explore(command(BINARY, &folder).env("NO_COLOR", value));
        assert_eq!(colour.is_match(&String::from_utf8_lossy(&pty.written)), is_coloured);
    }
}

#[test]
fn a_bad_theme_names_its_line_before_the_screen_is_taken() {
    let folder = workspace();
    fs::write(folder.path().join("mine.toml"), "[styles]\ncreate = 'gren'\n").unwrap();
    let mut pty = Pty::start(command(BINARY, &folder).args(["--theme", "../mine.toml"]), (80, 24));
    assert_eq!(pty.wait_for_exit(), 1);
    pty.wait_for("mine.toml:2").wait_for("\"gren\" is neither a colour");
    assert!(!has_written(&pty, "\x1b[?1049h"));
}

fn with_plugin() -> Workspace {
    let workspace = Workspace::new("resource \"test_thing\" \"a\" {\n  count = 1\n}\n");
    workspace.store("a", [json!({"id": "a-0"}), json!({"id": "a-1"})]);
    workspace
}

#[test]
fn ctrl_r_reads_the_cloud_again_and_modes_and_edits_do_not() {
    let workspace = with_plugin();
    let mut pty = explore(&workspace.command(&[]));
    pty.press("r").wait_for_row(&["ORPHAN", "● ○"]).press("2").wait_for("differ");
    pty.press("1mjj\r").wait_for("mode DESTROY").wait_for("DESTROYS 2");
    workspace.write("more.tf", "output \"added\" { value = 1 }");
    pty.press("mg\r").wait_for("output.added");
    assert_eq!(workspace.count("ReadResource"), 2);
    pty.press("\x12");
    wait_until("both are read again", || workspace.count("ReadResource") == 4);
}

/// An apply that only undoes drift writes the state that was there before, with the same serial.
#[test]
fn the_cloud_is_read_again_once_an_apply_has_ended() {
    const LOCK: &str = ".terraform.tfstate.lock.info";
    let workspace = with_plugin();
    let state = fs::read(workspace.root().join("terraform.tfstate")).unwrap();
    let mut pty = explore(&workspace.command(&[]));
    let run = |pty: &mut Pty, output: &str, writes_state: bool| {
        workspace.write(LOCK, "{}");
        pty.wait_for("state is in use");
        if writes_state {
            workspace.write("saving", &state);
            let root = workspace.root();
            fs::rename(root.join("saving"), root.join("terraform.tfstate")).unwrap();
        }
        workspace.write("more.tf", format!("output \"{output}\" {{ value = 1 }}"));
        pty.wait_for(output);
        assert_eq!(workspace.count("ReadResource"), 2);
        fs::remove_file(workspace.root().join(LOCK)).unwrap();
        pty.wait_until("the lock's end", |pty| !pty.text().contains("state is in use"));
    };
    run(&mut pty, "planned", false);
    run(&mut pty, "applied", true);
    assert_eq!(workspace.count("ReadResource"), 4);
}

#[test]
fn keys_work_while_a_provider_hangs_and_nothing_is_left_after() {
    let workspace = with_plugin();
    workspace.fail("ReadResource", Fault::Hang);
    let mut pty = Pty::start(&workspace.command(&[]), (80, 24));
    pty.wait_for("Planning in normal mode").wait_for("test_thing.a");
    pty.press("?").wait_for("Help");
    assert_eq!(pty.press("\x03").wait_for_exit(), 0);
    assert!(pty.is_restored());
    assert_eq!(workspace.leftovers(), [""; 0]);
}
