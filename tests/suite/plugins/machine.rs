//! The real binary with plugins on machines as people have them: their variables, limits and settings.

use std::fs;

use super::*;
use crate::workspace::{Run, Tls};

const THING: &str = "resource \"test_thing\" \"a\" {}";

/// What a run printed, with its lines joined so that wrapping doesn't matter.
fn printed(run: &Run) -> String {
    format!("{} {}", run.stdout, run.stderr).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_provider_sees_the_users_tmpdir_however_long() {
    let workspace = Workspace::new(
        r#"data "test_lookup" "it" { id = "$TMPDIR" }
        output "it" { value = data.test_lookup.it.value }"#,
    );
    for folder in [workspace.beside("tmp"), workspace.beside(&"long".repeat(30))] {
        fs::create_dir_all(&folder).unwrap();
        let plan = Run::of(workspace.command(&["plan", "--json"]).env("TMPDIR", &folder)).json();
        assert_eq!(plan["output_changes"]["it"]["after"], json!(folder));
        assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
    }
}

#[test]
fn an_older_plugin_leaves_no_socket_in_tmpdir_and_says_when_that_is_too_long() {
    let workspace = Workspace::new(THING);
    workspace.steer(|it| it.ignores_socket_folder = true);
    assert_eq!((workspace.run(&["plan"]).code, workspace.leftovers()), (Some(0), vec![]));

    let long = workspace.beside(&"long".repeat(30));
    fs::create_dir(&long).unwrap();
    let run = Run::of(workspace.command(&["plan"]).env("TMPDIR", long));
    assert!(run.code == Some(1) && printed(&run).contains("Set a shorter TMPDIR"), "{run:?}");
}

#[test]
fn many_configurations_start_under_a_low_limit_on_open_files() {
    let configuration = |n| {
        format!(
            "provider \"test\" {{ alias = \"p{n}\" }}\n\
             resource \"test_thing\" \"r{n}\" {{ provider = test.p{n} }}\n"
        )
    };
    let workspace = Workspace::new(&(0..40).map(configuration).collect::<String>());
    for (limit, says) in [
        ("-S -n 64", "40 to create"),
        ("-n 256", "40 to create"),
        ("-n 64", "Raise the limit on open files"),
    ] {
        let mut command = std::process::Command::new("/bin/sh");
        command.args([
            "-c",
            &format!("ulimit {limit}; exec \"$0\" plan"),
            crate::workspace::BINARY,
        ]);
        let run = Run::of(command.current_dir(workspace.root()).envs(workspace.environment()));
        assert!(printed(&run).contains(says), "{limit}: {run:?}");
        assert!(workspace.running().is_empty());
    }
}

#[test]
fn a_plugin_that_insists_on_tls_gets_it_and_must_have_the_certificate_that_it_announced() {
    for (tls, starts, says) in [
        (Tls::ServerOnly, 1, "1 to create"),
        (Tls::Mutual, 2, "1 to create"),
        (Tls::WrongCertificate, 1, "invalid peer certificate"),
    ] {
        let workspace = Workspace::new(THING);
        workspace.steer(|it| it.tls = Some(tls));
        let run = workspace.run(&["plan"]);
        assert!(printed(&run).contains(says), "{tls:?}: {run:?}");
        assert_eq!((workspace.count("Start"), workspace.leftovers()), (starts, vec![]), "{tls:?}");
    }
}

#[test]
fn a_schema_that_the_environment_has_changed_is_fetched_again_before_an_error() {
    for protocol_5 in [true, false] {
        let workspace = in_protocol(protocol_5);
        workspace.write("main.tf", format!("provider \"test\" {{ token = \"t\" }}\n{THING}"));
        for (requires_region, says) in [
            (true, "Missing required argument"),
            (true, "Missing required argument"),
            (false, "1 to create"),
            (true, "Missing required argument"),
            (false, "1 to create"),
        ] {
            workspace.steer(|it| it.requires_region = requires_region);
            let run = workspace.run(&["compare"]);
            assert_eq!(run.code, Some(requires_region.into()), "{run:?}");
            let run = workspace.run(&["plan"]);
            assert!(printed(&run).contains(says), "{run:?}");
            assert_eq!(workspace.leftovers(), [""; 0]);
        }
    }
}

#[test]
fn an_overridden_provider_runs_from_its_folder_with_a_warning_and_no_cached_schema() {
    let required = "test = { source = \"hashicorp/test\", version = \"~> 9.0\" }";
    let workspace = Workspace::new(&format!(
        "terraform {{\n required_providers {{\n{required}\n}}\n}}\n{THING}"
    ));
    let folder = workspace.beside("my build");
    let overrides = format!("dev_overrides {{\r\n\"hashicorp/test\" = {folder:?}\r\n}}");
    let settings = format!("\u{feff}provider_installation {{\r\n{overrides}\r\ndirect {{}}\r\n}}");
    fs::write(workspace.beside("home/.terraformrc"), settings).unwrap();
    let run = workspace.run(&["plan"]);
    assert!(run.code == Some(1) && printed(&run).contains("dev_overrides takes"), "{run:?}");

    fs::rename(workspace.package(), &folder).unwrap();
    for runs in [1, 2] {
        let run = workspace.run(&["plan"]);
        assert_eq!((run.code, workspace.count("GetProviderSchema")), (Some(0), runs), "{run:?}");
        assert!(run.stderr.contains("Provider development overrides are in effect"), "{run:?}");
        // The lock file has no say, whether it disagrees or is empty.
        workspace.write(".terraform.lock.hcl", "");
    }

    let run = Run::of(workspace.command(&["plan"]).env("TF_CLI_CONFIG_FILE", "/dev/null"));
    assert!(printed(&run).contains("Inconsistent dependency lock file"), "{run:?}");
}
