//! A backend whose credential helper asks for a code, in a pseudo-terminal.

use super::sandbox::Sandbox;
use super::tool::on_backend;
use crate::pty::Pty;

/// The ways in which helpers ask.
const HELPERS: [&str; 3] = [
    "printf 'Code: ' >/dev/tty; read code </dev/tty",
    "printf 'Code: ' >&2; read code",
    "stty -echo </dev/tty; printf 'Code: ' >/dev/tty; read code </dev/tty; stty echo </dev/tty",
];

fn asking(helper: &str) -> Sandbox {
    let pull = format!(
        r#""state pull"*) ({helper}; test "$code" = 1234) || {{ echo "Wrong code" >&2; exit 1; }}
           cat "$BOX/remote";;"#
    );
    on_backend("s3", &pull)
}

/// Waits until the prompt is the last thing on the ordinary screen.
fn wait_for_prompt(pty: &mut Pty) -> &mut Pty {
    pty.wait_until("the prompt", |pty| {
        let text = pty.text().split_whitespace().collect::<Vec<_>>().join(" ");
        pty.is_restored() && text.ends_with("`terraform state pull` needs the terminal. Code:")
    })
}

#[test]
fn a_command_lends_the_terminal() {
    for helper in HELPERS {
        let sandbox = asking(helper);
        let mut pty = Pty::start(&sandbox.command("plan"), (80, 24));
        assert_eq!(wait_for_prompt(&mut pty).press("1234\n").wait_for_exit(), 0, "{helper}");
        assert!(pty.text().contains("No changes"), "{}", pty.text());
    }
}

#[test]
fn the_spinner_is_cleared_for_a_late_prompt() {
    let sandbox =
        asking(&format!(r#"until test -e "$BOX/go"; do sleep 0.05; done; {}"#, HELPERS[0]));
    let mut pty = Pty::start(&sandbox.command("plan"), (80, 24));
    pty.wait_for("Reading the state");
    let _sandbox = sandbox.file("../go", "");
    assert!(!wait_for_prompt(&mut pty).text().contains("Reading the state"));
    // Ctrl-c reaches both programs, and either may be the first to notice.
    assert!(matches!(pty.press("\x03").wait_for_exit(), 1 | 130));
}

#[test]
fn the_explorer_lends_the_terminal_each_time_and_takes_it_back() {
    for helper in HELPERS {
        let sandbox = asking(helper);
        let mut pty = Pty::start(&sandbox.command(""), (80, 24));
        wait_for_prompt(&mut pty)
            .press("0000\n")
            .wait_for("The plan failed")
            .wait_for("Wrong code");
        wait_for_prompt(pty.press("\x12")).press("1234\n").wait_for("Instances");
        assert_eq!(pty.press("q").wait_for_exit(), 0, "{helper}");
        assert!(pty.is_restored());
    }
}
