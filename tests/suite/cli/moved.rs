//! `moved` on a workspace, a recording and a saved plan.

use super::sandbox::{Sandbox, state};

const BLOCK: &str = "\nmoved {\n  from = terraform_data.item\n  to   = terraform_data.renamed\n}\n";

fn renamed() -> Sandbox {
    let config = "resource \"terraform_data\" \"renamed\" {\ncount = 2\ninput = [\"a\", \"b\"][count.index]\n}\n";
    Sandbox::empty().file("main.tf", config).file("terraform.tfstate", state(&["a", "b"]))
}

#[test]
fn the_blocks_go_to_standard_output_and_nothing_is_written() {
    let sandbox = renamed();
    let before = sandbox.contents();
    let ran = sandbox.run("moved -destroy -target=terraform_data.item").ok();
    assert_eq!(ran.stdout, BLOCK);
    assert!(ran.stderr.contains("with     0 to add, 0 to change, 0 to destroy"), "{}", ran.stderr);
    assert_eq!(sandbox.contents(), before);

    let again = sandbox.file("moved.tf", BLOCK).run("moved").ok();
    assert_eq!((&*again.stdout, again.stderr.contains("Nothing to move")), ("", true));
}

#[test]
fn the_blocks_can_be_appended_to_a_file_without_a_final_newline() {
    let sandbox = renamed().file("moved.tf", "locals {}");
    let appended = format!("locals {{}}{}", sandbox.run("moved").ok().stdout);
    let again = sandbox.file("moved.tf", appended).run("moved").ok();
    assert!(again.stderr.contains("Nothing to move"), "{}", again.stderr);
}

#[test]
fn what_is_left_follows_the_blocks_as_comments() {
    let sandbox = renamed().file("more.tf", "resource \"terraform_data\" \"more\" { input = 1 }");
    assert_eq!(
        sandbox.run("moved").ok().stdout,
        format!("{BLOCK}\n# Left\n#   + terraform_data.more\n")
    );
}

#[test]
fn a_recording_can_try_moves_and_a_saved_plan_says_that_it_cannot() {
    let sandbox = renamed();
    sandbox.run("record r.json").ok();
    assert_eq!(sandbox.run("moved --from r.json").ok().stdout, BLOCK);
    let plan = sandbox.plan("").to_string();
    let sandbox = sandbox.file("plan.json", plan);
    assert_eq!(sandbox.run("moved --from plan.json").fails_with("can't be tried").stdout, "");
    sandbox
        .run("why --from plan.json")
        .ok()
        .prints("TRIED")
        .prints("from = terraform_data.item[0]");
}

#[test]
fn a_configuration_that_does_not_load_is_an_error() {
    let ran = renamed().file("broken.tf", "output {").run("moved").fails_with("broken.tf");
    assert!(ran.stdout.is_empty() && !ran.stderr.contains("Nothing to move"));
}
