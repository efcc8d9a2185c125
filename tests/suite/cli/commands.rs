use std::process::Stdio;

use serde_json::Value as Json;

use super::sandbox::{CONFIG, Ran, Sandbox, actions, state};

#[test]
fn every_command_prints_every_format_it_has_and_changes_no_file() {
    let sandbox = Sandbox::with_orphan();
    let before = sandbox.contents();
    for (line, want) in [
        ("plan", "terraform_data.item[1]"),
        ("plan --format markdown", "terraform_data.item[1]"),
        ("plan --format dot", "digraph"),
        ("compare", "not in planned state"),
        ("compare --format markdown", "refresh-only"),
        ("trace", "expand terraform_data.item"),
        ("trace --format mermaid", "flowchart"),
    ] {
        let ran = sandbox.run(line).ok().prints(want);
        assert!(!ran.stdout.contains('\x1b') && ran.stderr.is_empty(), "{line}: {ran:#?}");
    }
    assert_eq!(sandbox.contents(), before);
    sandbox.run("compare --format dot").fails_with("compare prints");
    sandbox.run("trace --format markdown").fails_with("trace prints");
}

#[test]
fn compare_has_a_key_for_each_mode() {
    let sandbox = Sandbox::with_orphan();
    for (flags, want) in [
        ("", vec!["normal", "refresh-only"]),
        ("-destroy", vec!["normal", "destroy"]),
        ("--modes destroy,no-refresh,destroy", vec!["destroy", "no-refresh"]),
    ] {
        let plans = sandbox.run(&format!("compare --json {flags}")).ok().json();
        assert_eq!(plans.as_object().unwrap().keys().collect::<Vec<_>>(), want);
    }
    let plans = sandbox.run("compare --json -replace=terraform_data.item[0]").ok().json();
    assert_eq!(actions(&plans["normal"]), ["item[0] delete,create", "item[1] delete"]);
    assert_eq!(actions(&plans["refresh-only"]), [""; 0]);
}

#[test]
fn the_trace_shows_the_flags_that_reached_an_orphan() {
    let ran = Sandbox::with_orphan().run("trace --json -refresh-only").ok();
    let mut events = ran.stdout.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
    let orphan = events.find(|it| it["kind"] == "orphan").unwrap();
    assert_eq!(orphan["address"], "terraform_data.item[1]");
    assert!(orphan["skip_plan_changes"] == true && orphan["in_planned_state"] == true);
}

#[test]
fn the_exit_status_tells_changes_only_when_asked() {
    let clean =
        Sandbox::empty().file("main.tf", CONFIG).file("terraform.tfstate", state(&["after"]));
    for (line, want) in [
        ("plan -detailed-exitcode", 0),
        ("plan -var text=new", 0),
        ("plan -var text=new -detailed-exitcode", 2),
        ("plan -var unknown=1 -detailed-exitcode", 1),
        ("plan -no-such-flag -detailed-exitcode", 1),
    ] {
        assert_eq!(clean.run(line).code, Some(want), "{line}");
    }
}

#[test]
fn a_failure_is_json_too_however_early_it_comes() {
    let broken = Sandbox::empty().file("main.tf", "\noutput \"a\" { value = var.missing }");
    let failure = broken.run("plan --json").fails_with("main.tf").json();
    assert_eq!(failure["diagnostics"][0]["range"]["start"]["line"], 2);
    for flags in ["", "-chdir=nowhere", "--from nothing", "-refresh-only -destroy"] {
        assert_eq!(broken.run(&format!("plan --json {flags}")).json()["errored"], true, "{flags}");
        let plans = broken.run(&format!("compare --json {flags}")).json();
        assert_eq!(plans["refresh-only"]["errored"], true, "{flags}");
    }
}

#[test]
fn an_empty_directory_is_an_error() {
    Sandbox::empty().run("plan").fails_with("No configuration files");
}

#[test]
fn a_merge_conflict_is_named_in_any_file() {
    let conflict = "<<<<<<< HEAD\r\ntext = 1\r\n=======\r\ntext = 2\r\n>>>>>>> theirs\r\n";
    for name in ["a.tf", "a.tf.json", "terraform.tfvars", "a.auto.tfvars.json", "terraform.tfstate"]
    {
        let ran = Sandbox::with_orphan().file(name, conflict).run("plan");
        ran.fails_with("merge conflict").fails_with(name);
    }
    let saved = Sandbox::empty().file("saved", format!("{{\n{conflict}}}"));
    saved.run("plan --from saved").fails_with("merge conflict");
}

#[test]
fn without_a_terminal_the_explorer_points_to_plan() {
    let sandbox = Sandbox::with_orphan();
    sandbox.run("").fails_with("`planscope plan`");
    sandbox.run("demo").fails_with("`planscope plan --from demo`");
    sandbox.run("paln").fails_with("paln");
    sandbox.run("main.tf").fails_with("planscope open");
}

#[test]
fn a_closed_pipe_is_quiet() {
    let sandbox = Sandbox::with_orphan();
    for line in ["plan", "plan --json", "trace", "man", "completions zsh", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.command(line).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(Ran::from(output).ok().stderr, "", "{line}");
    }
}

#[test]
fn it_describes_itself() {
    let sandbox = Sandbox::empty();
    sandbox.run("-version").ok().prints(concat!("planscope ", env!("CARGO_PKG_VERSION")));
    sandbox.run("--help").ok().prints("Examples:");
    sandbox.run("plan -help").ok().prints("--var-file");
    sandbox.run("completions bash").ok().prints("--refresh-only");
    sandbox.run("man").ok().prints(".TH planscope").prints("planscope compare").prints("modes");
}

#[test]
fn what_was_typed_never_reaches_the_terminal_raw() {
    for line in ["plan '-\x1b[2J'", "plan -chdir='\x1b[2J'", "plan --from '\x1b[2J'"] {
        let ran = Sandbox::empty().run(line);
        assert!(ran.code == Some(1) && !ran.stderr.contains('\x1b'), "{ran:#?}");
    }
}

#[test]
fn a_graph_too_large_for_mermaid_names_the_flags_that_help() {
    let config = "resource \"terraform_data\" \"a\" {\n  count = 500\n}\n";
    let sandbox = Sandbox::empty().file("main.tf", config);
    let warning = sandbox.run("trace --format mermaid").ok().prints("flowchart").stderr;
    assert!(warning.contains("501 edges") && warning.contains("--show resources"), "{warning}");
    for line in ["plan --format mermaid --show resources", "trace --format dot"] {
        assert_eq!(sandbox.run(line).ok().stderr, "");
    }
    sandbox.run("trace --show resources").fails_with("need --format dot");
    sandbox.run("trace --format dot --focus terraform_data.b").fails_with("No such address");
}
