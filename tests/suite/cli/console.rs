//! `console`.

use std::fs::File;

use super::sandbox::{Ran, Sandbox};

const MAIN: &str = r#"
variable "zones" { default = 2 }
variable "token" {
  default   = "made-up-token"
  sensitive = true
}
module "net" {
  source   = "./net"
  for_each = toset(["a", "b"])
  size     = each.key == "a" ? var.zones : 1
}
"#;

const NET: &str = r#"
variable "size" {}
locals { word = ["none", "one", "two"][var.size] }
output "word" { value = local.word }
resource "terraform_data" "subnet" {
  count = var.size
  input = "s${count.index}"
}
"#;

fn sandbox() -> Sandbox {
    Sandbox::empty().file("main.tf", MAIN).file("net/main.tf", NET)
}

fn piped(sandbox: Sandbox, flags: &str, lines: &str) -> Ran {
    let sandbox = sandbox.file("../input", lines);
    let input = File::open(sandbox.path("../input")).unwrap();
    sandbox.command(&format!("console {flags}")).stdin(input).output().unwrap().into()
}

/// The expected text is what Terraform 1.15.5's console prints for these lines.
#[test]
fn values_are_printed_as_terraform_prints_them() {
    let lines = r#"{ "b c" = [1, null, true], e = {}, g = tolist([]), j = tomap({ k = toset([1.5]) }), n = sensitive(1) }
[tostring(null), true ? null : tolist(["a"]), true ? null : { a = 1 }, terraform.applying, "EOT\n x"]
"q\"\\\t$${x} é\u0001"
"a\nb"
type({ a = tolist([1]), b = [1], d = null })"#;
    let want = r#"{
  "b c" = [
    1,
    null,
    true,
  ]
  "e" = {}
  "g" = tolist([])
  "j" = tomap({
    "k" = toset([
      1.5,
    ])
  })
  "n" = (sensitive value)
}
[
  tostring(null),
  tolist(null) /* of string */,
  null /* object */,
  (ephemeral value),
  <<-EOT_
  EOT
   x
  EOT_,
]
"q\"\\\t${x} é\x01"
<<EOT
a
b
EOT
object({
    a: list(number),
    b: tuple([
        number,
    ]),
    d: dynamic,
})
"#;
    assert_eq!(piped(sandbox(), "", lines).ok().stdout, want);
}

#[test]
fn lines_move_between_scopes_and_set_variables_without_touching_a_file() {
    let lines = "\u{feff}in module.net[\"a\"].terraform_data.subnet[1]\r\n\
                 \"${count.index}${self.input}\"\r\n\r\nin\r\n\
                 var.zones = var.zones - 1\r\nmodule.net[\"a\"].word\r\nvar.zones == 1\r\n\
                 unset\r\nmodule.net[\"a\"].word\r\nupper(var.token)\r\nexit\r\n1";
    let ran = piped(sandbox(), "", lines).ok();
    assert_eq!(ran.stdout, "\"1s1\"\n\"one\"\ntrue\n\"two\"\n(sensitive value)\n");
}

#[test]
fn a_failed_line_fails_the_run_and_the_rest_still_runs() {
    for (line, says) in [
        ("var.zonez", "Did you mean \"zones\"?"),
        ("1 +", "Error"),
        ("in module.net", "as in module.net[\"a\"]"),
        ("var.zones = var.token", "The value is sensitive"),
        ("var.size = 1", "Only a root variable"),
        ("pin 1", "explorer"),
    ] {
        let ran = piped(sandbox(), "", &format!("{line}\n40 + 2")).fails_with(says);
        assert_eq!(ran.stdout, "42\n");
    }
}

#[test]
fn what_failed_or_was_left_out_is_not_called_known_after_apply() {
    let sandbox = sandbox().file("terraform.tfvars", "zones = 3");
    let run = |arguments: &str| sandbox.run(&format!("console {arguments}"));
    let ran = run(r#"'module.net["b"].word'"#).ok().prints("\"one\"");
    assert!(ran.stderr.contains("the plan is incomplete"), "{ran:?}");
    run(r#"--in 'module.net["a"]' local.word"#).fails_with("because it has an error");
    run(r#"'module.net["a"].word'"#).fails_with("something that it depends on has an error");
    run(r#"--in 'module.net["a"]' 'terraform_data.subnet[2].id'"#).ok().prints("known after apply");
    run("-target=terraform_data.none var.zones").fails_with("leaves it out");
}

#[test]
fn a_recording_takes_variables_too() {
    let sandbox = sandbox();
    sandbox.run("record ../r.json").ok();
    let ran = piped(sandbox, "--from ../r.json", "var.zones = 0\nmodule.net[\"a\"].word");
    assert_eq!(ran.ok().stdout, "\"none\"\n");
}

#[test]
fn a_directory_named_console_still_opens() {
    let sandbox = sandbox().file("console/main.tf", "");
    sandbox.run("console").fails_with("No terminal");
    sandbox.run("console var.zones").ok().prints("2");
}

#[cfg(unix)]
#[test]
fn the_prompt_completes_and_remembers() {
    let sandbox = sandbox();
    let mut pty = crate::pty::Pty::start(&sandbox.command("console"), (80, 24));
    pty.wait_for(">").press("var.z\t * 21\r").wait_for("42\n>");
    pty.press("\x1b[A + 1\r").wait_for("43\n>");
    assert_eq!(pty.press("\x04").wait_for_exit(), 0);
    assert!(pty.is_restored());
}

/// Over a slow link, keys arrive in a lump that is larger than one read of the terminal.
#[cfg(unix)]
#[test]
fn keys_that_arrive_together_are_all_read() {
    use nix::sys::signal::Signal::{SIGCONT, SIGSTOP};
    let sandbox = sandbox();
    let mut pty = crate::pty::Pty::start(&sandbox.command("console"), (80, 24));
    let line = format!("length(\"{}\")\r", "a".repeat(3000));
    pty.wait_for(">").signal(SIGSTOP).press(&line).signal(SIGCONT).wait_for("3000\n>");
    assert_eq!(pty.press("\x04").wait_for_exit(), 0);
}
