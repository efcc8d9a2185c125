//! Functions that a provider offers only once it is configured, which no provider in the differential tests has.

use super::*;

const REQUIRED: &str = r#"
terraform {
  required_providers { test = { source = "registry.terraform.io/hashicorp/test" } }
}
"#;

const MAIN: &str = r#"
locals { region = "north" }
provider "test" { region = local.region }
provider "test" {
  alias  = "far"
  region = provider::test::in_region("south")
}
provider "test" {
  alias    = "each"
  for_each = toset(["east", "west"])
  region   = each.key
}
module "m" {
  source    = "./m"
  for_each  = toset(["east", "west"])
  providers = { test = test.each[each.key] }
}
output "all" {
  value = [provider::test::in_region("a"), provider::test::far::in_region("a"), module.m["east"].it, module.m["west"].it]
}
"#;

fn workspace() -> Workspace {
    let workspace = Workspace::new(&format!("{REQUIRED}{MAIN}"));
    let output = r#"output "it" { value = provider::test::in_region("m") }"#;
    workspace.write("m/main.tf", format!("{REQUIRED}{output}"));
    workspace
}

#[test]
fn opentofu_calls_the_configured_provider_and_a_recording_replays_that() {
    let workspace = workspace();
    assert_eq!(workspace.run(&["record", "--tool=tofu", "../saved"]).code, Some(0));
    for flag in ["--tool=tofu", "--from=../saved"] {
        let run = workspace.run(&["plan", "--json", flag]);
        assert_eq!(run.stderr, "");
        let want = json!(["a in north", "a in south in north", "m in east", "m in west"]);
        assert_eq!(run.json()["output_changes"]["all"]["after"], want);
    }
}

#[test]
fn terraform_knows_only_the_functions_in_the_schemas() {
    let output = r#"output "it" { value = provider::test::in_region("a") }"#;
    let workspace = Workspace::new(&format!("{REQUIRED}provider \"test\" {{}}\n{output}"));
    let run = workspace.run(&["plan"]);
    assert!(run.code == Some(1) && run.stderr.contains("Unknown provider function"), "{run:?}");
    assert_eq!(workspace.count("ConfigureProvider"), 0);
}
