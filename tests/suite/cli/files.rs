//! What expressions see of the machine's directories and files.

use std::os::unix::fs::symlink;

use super::sandbox::{Ran, Sandbox};

/// The expected values are Terraform 1.15's.
#[test]
fn a_directory_entered_through_a_link_keeps_that_name() {
    let config = r#"output "seen" { value = "${path.cwd} ${abspath(".")} ${file("../beside")}" }"#;
    let sandbox = Sandbox::empty()
        .file("deep/real/main.tf", config)
        .file("deep/real/sub/main.tf", config)
        .file("deep/real/beside", "real")
        .file("deep/beside", "deep");
    symlink("deep/real", sandbox.path("link")).unwrap();
    let top = sandbox.path(".").canonicalize().unwrap();
    for (entered, pwd, flags, want) in [
        ("link", "link", "", "/link /link deep"),
        ("link", "link/", "-chdir=.", "/link /link deep"),
        ("link", "link", "-chdir=../real", "/link /link deep"),
        ("link", "link", "-chdir=sub", "/link /deep/real/sub real"),
        ("deep", "deep", "-chdir=../link", "/deep /deep/real deep"),
        ("link", "deep", "", "/deep/real /deep/real deep"),
    ] {
        let mut command = sandbox.command(&format!("plan --json {flags}"));
        command.current_dir(top.join(entered)).env("PWD", top.join(pwd));
        let plan = Ran::from(command.output().unwrap()).ok().json();
        let seen = plan["output_changes"]["seen"]["after"].as_str().unwrap();
        assert_eq!(seen.replace(top.to_str().unwrap(), ""), want, "{pwd} {flags}");
    }
}
