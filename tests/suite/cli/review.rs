//! `review` and `--base`. The tests with a real git repository run with `--ignored`, since they need git.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::json;

use super::sandbox::{CONFIG, Sandbox, state};

/// [`CONFIG`], not yet applied.
fn workspace() -> Sandbox {
    Sandbox::empty().file("main.tf", CONFIG).file("terraform.tfstate", state(&["before"]))
}

/// A repository whose `main` has the [`workspace`], and whose branch `work` is checked out.
fn repository() -> Sandbox {
    let sandbox = workspace().file(".gitignore", "*.tfstate\n*.json\nsecret.*\n");
    symlink(which::which("git").unwrap(), sandbox.path("../bin/git")).unwrap();
    git(&sandbox, "init -q -b main");
    commit(&sandbox);
    git(&sandbox, "checkout -q -b work");
    sandbox
}

fn git(sandbox: &Sandbox, line: &str) {
    let mut command = Command::new(sandbox.path("../bin/git"));
    command.current_dir(sandbox.path(".")).env_clear().env("HOME", sandbox.path("../home"));
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]);
    assert!(command.args(line.split(' ')).status().unwrap().success(), "git {line}");
}

fn commit(sandbox: &Sandbox) {
    git(sandbox, "add -A");
    git(sandbox, "commit -q --allow-empty -m work");
}

/// `pending main.tf:2` for each group.
#[track_caller]
fn groups(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let review = sandbox.run(&format!("review --json {flags}")).ok().json();
    let describe = |it: &serde_json::Value| {
        let origin = &it["origins"][0];
        format!("{} {}:{}", it["since"], origin["filename"], origin["line"]).replace('"', "")
    };
    review["groups"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
#[ignore = "needs git"]
fn a_revision_is_read_without_a_checkout() {
    let sandbox = repository();
    assert_eq!(groups(&sandbox, ""), ["null main.tf:2"]);
    assert_eq!(groups(&sandbox, "--base main"), ["pending main.tf:2"]);
    let sandbox = sandbox.file("terraform.tfvars", "\r\ntext = \"mine\"");
    let files = |sandbox: &Sandbox| {
        let mut all = sandbox.contents();
        all.retain(|path, _| !path.ends_with(".git/index"));
        all
    };
    let before = files(&sandbox);
    assert_eq!(groups(&sandbox, "--base main"), ["branch terraform.tfvars:2"]);
    assert!(files(&sandbox) == before);
    sandbox.run("review --base nowhere").fails_with("nowhere is neither a file nor a revision");
    sandbox.run("review --base=--help").fails_with("neither a file nor a revision");
}

#[test]
#[ignore = "needs git"]
fn what_git_ignores_is_the_same_on_both_sides() {
    let sandbox = repository().file("secret.auto.tfvars", "text = \"mine\"");
    assert_eq!(groups(&sandbox, "--base main"), ["pending secret.auto.tfvars:1"]);
}

#[test]
#[ignore = "needs git"]
fn the_base_does_without_variables_and_files_that_it_lacks() {
    let sandbox =
        repository().file("more.tf", "variable \"more\" {}").file("new.tfvars", "text = \"mine\"");
    assert_eq!(
        groups(&sandbox, "--base main -var more=1 -var-file new.tfvars"),
        ["branch new.tfvars:1"]
    );
}

#[test]
fn a_flag_is_one_cause_in_every_block_that_it_reaches() {
    let block = "resource \"terraform_data\" \"other\" {\n count = 1\n input = var.text\n}";
    let mut both: serde_json::Value = serde_json::from_str(&state(&["before"])).unwrap();
    let mut other = both["resources"][0].clone();
    other["name"] = "other".into();
    both["resources"].as_array_mut().unwrap().push(other);
    let sandbox = Sandbox::empty()
        .file("main.tf", format!("{CONFIG}{block}"))
        .file("terraform.tfstate", both.to_string());
    sandbox
        .run("review -var text=mine")
        .ok()
        .prints("~ 2 instances")
        .prints("# var.text comes from -var");
}

#[test]
#[ignore = "needs git"]
fn the_base_may_pin_another_version_of_terraform() {
    let sandbox = repository().file("pin.tf", "terraform { required_version = \"1.5.7\" }");
    commit(&sandbox);
    assert_eq!(groups(&sandbox.file("pin.tf", ""), "--base HEAD"), ["pending main.tf:2"]);
}

#[test]
#[ignore = "needs git"]
fn a_block_that_is_gone_is_found_in_the_base() {
    repository()
        .file("main.tf", "")
        .run("review --base main")
        .ok()
        .prints("the base has it at main.tf:3");
}

#[test]
fn a_saved_plan_shows_an_argument_that_becomes_unknown() {
    let main = CONFIG.replace("input = var.text", "input = timestamp()\n triggers_replace = 1");
    let plan = Sandbox::with_orphan().file("main.tf", main).plan("").to_string();
    let ran = Sandbox::empty().file("plan.json", plan).run("review --from plan.json").ok();
    assert!(!ran.prints("~ input = \"before\" → (known after apply)").stdout.contains("~ id"));
}

#[test]
fn a_rename_is_hinted_at() {
    let sandbox = workspace().file("main.tf", CONFIG.replace("item", "renamed"));
    sandbox.run("review -var text=before").ok().prints("1 deleted object may only be renamed");
}

#[test]
#[ignore = "needs git"]
fn links_and_deleted_directories_are_the_revisions() {
    let main = CONFIG.replace("var.text\n}", "file(\"current/text\")\n}");
    let sandbox =
        repository().file("main.tf", main).file("one/text", "after").file("two/text", "other");
    symlink("one", sandbox.path("current")).unwrap();
    commit(&sandbox);
    fs::remove_dir_all(sandbox.path("one")).unwrap();
    fs::remove_file(sandbox.path("current")).unwrap();
    symlink("two", sandbox.path("current")).unwrap();
    assert_eq!(groups(&sandbox, "--base HEAD"), ["branch current/text:1"]);
    assert_eq!(
        groups(&sandbox.file("two/text", "after"), "--base HEAD"),
        ["pending current/text:1"]
    );
}

#[test]
#[ignore = "needs git"]
fn a_branch_that_is_behind_is_told_so() {
    let sandbox = repository();
    git(&sandbox, "checkout -q main");
    let sandbox = sandbox.file("later.tf", "resource \"terraform_data\" \"later\" {}");
    commit(&sandbox);
    git(&sandbox, "checkout -q work");
    let ran = sandbox.run("review --base main").ok().prints("1 commit behind its base");
    ran.prints("The base would do this, and the branch doesn't\n  + terraform_data.later");
}

#[test]
#[ignore = "needs git"]
fn a_directory_that_is_new_is_all_the_branchs() {
    let sandbox = repository().file("new/main.tf", CONFIG);
    assert_eq!(groups(&sandbox, "-chdir=new --base main"), ["branch main.tf:3"]);
}

#[test]
#[ignore = "needs git"]
fn a_recording_and_a_saved_plan_are_bases_too() {
    let sandbox = repository();
    sandbox.run("record recording.json").ok();
    let plan = sandbox.plan("").to_string();
    let sandbox = sandbox.file("plan.json", plan);
    for base in ["recording.json", "plan.json"] {
        assert_eq!(groups(&sandbox, &format!("--base {base}")), ["pending main.tf:2"]);
        assert_eq!(
            groups(&sandbox, &format!("--base {base} -var text=mine")),
            ["branch main.tf:5"]
        );
    }
    assert_eq!(groups(&sandbox, "--from plan.json --base recording.json"), ["pending null:null"]);
    sandbox.run("review --from plan.json --base main").fails_with("only a workspace");
}

#[test]
#[ignore = "needs git"]
fn compare_takes_the_base_as_its_other_side() {
    let sandbox = repository().file("terraform.tfvars", "text = \"mine\"");
    sandbox
        .run("compare --base main")
        .ok()
        .prints("│ BASE main")
        .prints("\"mine\"")
        .prints("│ \"after\"");
    let sides = sandbox.run("compare --base main --json").ok().json();
    assert_eq!(sides["base"]["variables"]["text"]["value"], "after");
    assert_eq!(sides["normal"]["variables"]["text"]["value"], "mine");
}

/// The branch takes version 2 of a module, whose output is `var.text`. Version 1 gives the stored text.
fn upgraded_module() -> Sandbox {
    let main = |version| {
        let call = format!(
            "module \"m\" {{ source = \"git::https://example.invalid/m?ref=v{version}\" }}"
        );
        CONFIG.replace("var.text\n}", "module.m.text\n}") + &call
    };
    let record = json!({"Key": "m", "Source": "git::https://example.invalid/m?ref=v2", "Dir": ".terraform/modules/m"});
    let sandbox = repository().file("main.tf", main(1));
    commit(&sandbox);
    sandbox
        .file("main.tf", main(2))
        .file(".terraform/modules/modules.json", json!({"Modules": [record]}).to_string())
        .file(".terraform/modules/m/main.tf", "output \"text\" { value = \"after\" }")
}

#[test]
#[ignore = "needs git"]
fn the_bases_version_of_a_module_is_fetched_into_a_private_directory() {
    let tool = r#"#!/bin/sh
PATH=/usr/bin:/bin
[ "$2" = get ] && cd "${1#-chdir=}" && grep -q ref=v1 main.tf.json || exit 1
mkdir -p .terraform/modules/fetched && cd .terraform/modules
echo 'output "text" { value = "before" }' > fetched/main.tf
echo '{"Modules": [{"Key": "fetched", "Source": "git::https://example.invalid/m?ref=v1", "Dir": ".terraform/modules/fetched"}]}' > modules.json
"#;
    let sandbox = upgraded_module().file("../bin/terraform", tool);
    fs::set_permissions(sandbox.path("../bin/terraform"), fs::Permissions::from_mode(0o755))
        .unwrap();
    assert_eq!(groups(&sandbox, "--base HEAD"), ["branch .terraform/modules/m/main.tf:1"]);
    sandbox.run("review --base HEAD").ok().prints("module.m: v1 → v2");
    assert_eq!(fs::read_dir(sandbox.path("../tmp")).unwrap().count(), 0);
}

#[test]
#[ignore = "needs git"]
fn a_change_from_a_module_that_cant_be_fetched_is_not_attributed() {
    let ran = upgraded_module().run("review --base HEAD").ok();
    ran.prints("Could not be attributed\n  ~ terraform_data.item[0]")
        .prints("module.m could not be fetched");
}

#[test]
fn a_plan_among_a_wrappers_lines_is_refused_with_that_cause() {
    let sandbox = Sandbox::with_orphan();
    let plan = sandbox.plan("");
    for wrapped in [
        format!(
            "[command]/bin/terraform-bin show -json tfplan\r\n{plan}\r\n::debug::exitcode: 0\r\n"
        ),
        format!("{plan}\n::set-output name=exitcode::0\n"),
        format!("12:00:01.000 STDOUT terraform: {plan}"),
    ] {
        Sandbox::empty()
            .file("plan.json", wrapped)
            .run("review --from plan.json")
            .fails_with("CI wrapper");
    }
}

#[test]
#[ignore = "needs git"]
fn a_branch_cant_pass_by_deleting_the_rule_that_it_breaks() {
    let rule = "[[risk]]\nrule = 'ours'\naddress = '*'\n";
    let sandbox = repository().file(".planscope.toml", rule);
    commit(&sandbox);
    let risks =
        |sandbox: &Sandbox| sandbox.run("review --json --base HEAD").ok().json()["risks"].clone();
    let kept = risks(&sandbox);
    assert_eq!(kept[0]["rule"], "ours");

    std::fs::remove_file(sandbox.path(".planscope.toml")).unwrap();
    sandbox.run("review --fail-on risk").ok();
    let tripped = sandbox.run("review --base HEAD --fail-on risk");
    assert_eq!(tripped.code, Some(3));
    assert!(tripped.stdout.contains("removes or edits the risk rule ours"), "{}", tripped.stdout);
    assert_eq!(risks(&sandbox), kept);
}
