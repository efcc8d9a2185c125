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

#[test]
fn a_file_over_the_limit_can_be_hashed_and_is_recorded_as_its_digest() {
    let sandbox =
        Sandbox::empty().file("main.tf", r#"output "o" { value = filesha256("app.zip") }"#);
    let archive = std::fs::File::create(sandbox.path("app.zip")).unwrap();
    archive.set_len(planscope::base::limits::FILE_BYTES + 1).unwrap();
    sandbox.run("record ../recording.json").ok();
    assert!(sandbox.read("../recording.json").len() < 100_000);

    std::fs::remove_file(sandbox.path("app.zip")).unwrap();
    let plan = sandbox.run("plan --json --from ../recording.json").ok();
    assert_eq!(plan.stderr, "");
    // From `head -c 67108865 /dev/zero | sha256sum`.
    let want = "91990977345985aaf03af1358f4f989d7eaf985b58529efb72f613c588f6599a";
    assert_eq!(plan.json()["output_changes"]["o"]["after"], want);
}
