use planscope::base::address::ModuleAddress;
use planscope::base::source::SourceFile;
use planscope::lang::syntax::parse_expression;
use planscope::planner::plan::ScopeAddress;
use planscope::session::saved_plan::SavedPlan;

use super::*;
use crate::scenario::Summary;

#[test]
fn a_marked_value_and_the_earlier_ones_at_its_path() {
    let config = r#"resource "test_thing" "a" { tags = { key = "k-${var.word}", team = "blue" } }"#;
    let scenario = with_secret(r#""hunter-new""#, config)
        .stored("test_thing.a", json!({ "tags": { "key": "hunter-old", "team": "red" } }))
        .drifted("test_thing.a", json!({ "tags": { "key": "hunter-live", "team": "red" } }));
    Forms::of(&scenario)
        .hide("hunter")
        .show("text", "tags.key = (sensitive) → (sensitive)")
        .show("text markdown why explorer", r#""blue""#);
}

#[test]
fn a_sensitive_attribute_and_its_copies_in_all_three_states() {
    let scenario = Scenario::new(r#"resource "test_thing" "a" { secret = "hunter-new" }"#)
        .stored(
            "test_thing.a",
            json!({ "secret": "hunter-old", "size": "db://me:hunter-old@host" }),
        )
        .drifted("test_thing.a", json!({ "secret": "hunter-live", "value": "is hunter-live" }));
    Forms::of(&scenario).hide("hunter").show("source", "secret = (sensitive)");
}

#[test]
fn a_write_only_argument_in_source_and_where_the_provider_gives_it_back() {
    let scenario = Scenario::new(r#"resource "test_thing" "a" { token = "hunter\u0032-${1}x" }"#)
        .stored("test_thing.a", json!({}))
        .drifted("test_thing.a", json!({ "size": "Bearer hunter2-1x" }));
    Forms::of(&scenario).hide("hunter").show("source", r#"token = "(sensitive)${"#);
}

const DERIVED: &str = r#"
resource "terraform_data" "a" { input = var.word }
locals { loud = upper(terraform_data.a.output) }
resource "test_thing" "b" { value = local.loud }
output "loud" { value = "${local.loud}!" }
"#;

fn derived(word: &str) -> Scenario {
    with_secret(word, DERIVED)
        .stored_with("terraform_data.a", data("hunter-two".into()), sensitive_at("input"))
        .stored("test_thing.b", json!({ "value": "HUNTER-TWO" }))
        .stored_output("loud", json!("HUNTER-TWO!"))
}

#[test]
fn all_that_derives_from_a_copy_also_while_the_secret_changes() {
    for word in [r#""hunter-two""#, r#""hunter-three""#] {
        Forms::of(&derived(word))
            .hide("hunter")
            .hide("HUNTER")
            .show("trace", "local.loud = (sensitive)");
    }
}

#[test]
fn a_copy_changes_nothing_in_the_plan() {
    let more = r#"
resource "test_thing" "c" {
  for_each = toset([terraform_data.a.output])
  value    = issensitive(local.loud)
}"#;
    let plan = derived(r#""hunter-two""#).file("more.tf", more).plan(Mode::Normal);
    let expected =
        ["terraform_data.a: no-op", "test_thing.b: no-op", r#"test_thing.c["hunter-two"]: create"#];
    assert_eq!(plan.changes(), expected);
    let json = json_plan(&plan);
    let [a, b, c] = [0, 1, 2].map(|index| &json["resource_changes"][index]["change"]);
    assert_eq!(a["after_sensitive"], json!({ "input": true }));
    assert_eq!(
        (&b["after"]["value"], &b["after_sensitive"]["value"]),
        (&json!("HUNTER-TWO"), &Json::Null)
    );
    assert_eq!(c["after"]["value"], "false");
    let loud = &json["output_changes"]["loud"];
    assert_eq!((&loud["actions"], &loud["after_sensitive"]), (&json!(["no-op"]), &json!(false)));
}

#[test]
fn a_copy_of_a_small_number() {
    let scenario = with_secret("5", r#"resource "terraform_data" "a" { input = var.word }"#)
        .stored_with("terraform_data.a", data(731.into()), sensitive_at("input"));
    Forms::of(&scenario).hide("731").show("text", "output = (sensitive)");
}

#[test]
fn a_copy_in_an_object_whose_block_is_gone() {
    let scenario =
        with_secret(r#""hunter-two""#, r#"resource "terraform_data" "a" { input = var.word }"#)
            .stored_with("terraform_data.a", data("hunter-two".into()), sensitive_at("input"))
            .stored_with(
                "test_thing.b",
                json!({ "value": "pw=hunter-two", "zone": "west" }),
                json!({ "dependencies": ["terraform_data.a"] }),
            )
            .stored_output("gone", json!("hunter-two"));
    Forms::of(&scenario).hide("hunter").show("text", r#"zone = "west""#);
}

#[test]
fn a_copy_in_a_saved_plan() {
    let config = r#"
data "test_lookup" "a" { key = var.word }
resource "test_thing" "b" { value = "pw=${data.test_lookup.a.result}" }"#;
    let scenario = with_secret(r#""hunter-two""#, config);
    Forms::of(&scenario).hide("hunter");
    let json = json_plan(&scenario.plan(Mode::Normal)).to_string();
    let plan = SavedPlan::parse("plan.json", json.as_bytes(), None).unwrap().into_plan();
    let shown = written(|out| text::plan(out, &plan, &Mask::of([&plan]), PLAIN));
    assert!(shown.contains("value = (sensitive)") && !shown.contains("hunter"), "{shown}");
}

#[test]
fn a_copy_in_what_a_provider_prints() {
    let config = r#"
resource "test_thing" "a" {
  secret = "hunter-one"
  token  = "hunter-two"
  value  = "quoted"
  zone   = "z-${var.word}"
}"#;
    Forms::of(&with_secret(r#""hunter-three""#, config))
        .hide("hunter")
        .show("errors markdown", "Got (sensitive) (sensitive) quoted (sensitive).");
}

const LOGIN: &str = r#"
variable "logins" {}
variable "salt" { default = "hunter-salt" }
locals {
  all   = { for name, it in var.logins : name => merge(it, { host = "db1" }) }
  login = { name = local.all["main"].name, key = "${local.all["main"].key}${var.salt}" }
  loud  = upper(var.salt)
}
provider "test" {
  region = local.login.name
  login  = local.login.key
}
resource "test_thing" "a" {}
"#;

fn login() -> Scenario {
    Scenario::new(LOGIN)
        .file("terraform.tfvars", r#"logins = { main = { name = "deploy", key = "hunter-key" } }"#)
}

#[test]
fn what_feeds_a_providers_sensitive_setting() {
    Forms::of(&login())
        .hide("hunter")
        .hide("HUNTER")
        .show("trace", r#"local.login = { key = (sensitive), name = "deploy" }"#)
        .show("source", r#"logins = { main = { name = "deploy", key = (sensitive) } }"#);
}

#[test]
fn what_is_evaluated_afterwards() {
    let plan = login().plan(Mode::Normal);
    let shown = |text: &str| {
        let expr = parse_expression(&SourceFile::new("console", text)).unwrap();
        let root = ScopeAddress::Module(ModuleAddress::root());
        let value = plan.scopes.as_ref().unwrap().evaluate(&expr, &root).unwrap();
        Mask::of([&plan]).value(&value, 80).to_string()
    };
    assert_eq!(shown("[substr(var.salt, 0, 3), local.login.name]"), r#"[(sensitive), "deploy"]"#);
    assert_eq!(shown("jsonencode(var.logins)"), "(sensitive)");
    assert_eq!(shown("[for it in var.logins : it.key]"), "[(sensitive)]");
}

#[test]
fn what_feeds_an_argument_through_modules_and_for_each() {
    let root = r#"
locals { users = { ann = { role = "admin", pass = "hunter-ann" } } }
module "m" {
  source   = "./m"
  for_each = local.users
  user     = each.value
  spare    = <<-E
    hunter-line
  E
}"#;
    let module = r#"
variable "user" {}
variable "spare" {}
resource "test_thing" "a" {
  value  = var.user.role
  token  = lookup(var.user, "pass", "hunter-default")
  secret = trimspace(var.spare)
}"#;
    Forms::of(&Scenario::new(root).file("m/main.tf", module))
        .hide("hunter")
        .show("text trace source explorer origins console", r#""admin""#);
}

#[test]
fn a_secret_that_fails_its_validation() {
    let rule = |message: &str| {
        format!(
            "validation {{\n condition = length(var.word) > 20\n error_message = \"{message}\"\n}}\n}}\n"
        )
    };
    let marked = format!("variable \"word\" {{\n sensitive = true\n{}", rule("Too short."));
    let feeding = format!("variable \"word\" {{\n{}", rule("Too short: ${var.word}."))
        + "provider \"test\" { login = var.word }\nresource \"test_thing\" \"a\" {}";
    for (config, message) in [(marked, "Too short."), (feeding, "Too short: (sensitive).")] {
        let scenario = Scenario::new(&config).file("terraform.tfvars", "word = \"hunter-two\"\n");
        Forms::of(&scenario).hide("hunter").show("errors", message);
    }
}

#[test]
fn another_states_sensitive_output_read_or_deferred() {
    let config = |release: u8| {
        format!(
            r#"
resource "test_thing" "first" {{ value = {release} }}
data "terraform_remote_state" "net" {{
  backend    = "local"
  depends_on = [test_thing.first]
}}
resource "test_thing" "app" {{
  value = data.terraform_remote_state.net.outputs.key
  zone  = data.terraform_remote_state.net.outputs.vpc
}}"#
        )
    };
    let outputs = json!({ "key": "hunter-old", "vpc": "vpc-0" });
    for release in [1, 2] {
        let scenario = Scenario::new(&config(release))
            .stored("test_thing.first", json!({ "value": "1" }))
            .stored(
                "data.terraform_remote_state.net",
                json!({ "backend": "local", "outputs": outputs }),
            )
            .stored_with(
                "test_thing.app",
                json!({ "value": "hunter-old", "zone": "vpc-0" }),
                json!({ "dependencies": ["data.terraform_remote_state.net"] }),
            );
        *scenario.cloud.remote_outputs.lock() = json!({
            "key": { "value": "hunter-new", "type": "string", "sensitive": true },
            "vpc": { "value": "vpc-1", "type": "string" },
        });
        Forms::of(&scenario).hide("hunter").show("text", r#"zone = "vpc-0" →"#);
    }
}
