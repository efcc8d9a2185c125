//! `stack`, on roots of `terraform_data` with local states.

use serde_json::{Value as Json, json};

use super::sandbox::{Ran, Sandbox, actions};

const NETWORK: &str = r#"
variable "cidr" { default = "old" }
resource "terraform_data" "vpc" { triggers_replace = var.cidr }
output "id" { value = terraform_data.vpc.id }
"#;

/// Reads the state in `directory`, as `data.terraform_remote_state.it`.
fn reading(directory: &str, rest: &str) -> String {
    format!(
        r#"data "terraform_remote_state" "it" {{
  backend = "local"
  config  = {{ path = "../{directory}/terraform.tfstate" }}
}}
{rest}"#
    )
}

/// A root that is replaced along with the `id` of another, and has an `id` of its own.
fn follower(directory: &str) -> String {
    let rest = r#"resource "terraform_data" "server" { triggers_replace = data.terraform_remote_state.it.outputs.id }
output "id" { value = terraform_data.server.id }"#;
    reading(directory, rest)
}

/// One `terraform_data` with this name, trigger and id, and the output `id`.
fn state(name: &str, trigger: &str, id: &str) -> String {
    let typed = |text: &str| json!({"value": text, "type": "string"});
    let attributes =
        json!({"id": id, "input": null, "output": null, "triggers_replace": typed(trigger)});
    let resource = json!({
        "mode": "managed", "type": "terraform_data", "name": name,
        "provider": "provider[\"terraform.io/builtin/terraform\"]",
        "instances": [{"schema_version": 0, "attributes": attributes}],
    });
    json!({"version": 4, "serial": 1, "lineage": id, "outputs": {"id": typed(id)}, "resources": [resource]}).to_string()
}

/// `dns` reads `app`, which reads `network`. `mail` stands alone. All are applied.
fn repository() -> Sandbox {
    Sandbox::empty()
        .file("network/main.tf", NETWORK)
        .file("network/terraform.tfstate", state("vpc", "old", "vpc-1"))
        .file("app/main.tf", follower("network"))
        .file("app/terraform.tfstate", state("server", "vpc-1", "app-1"))
        .file("dns/main.tf", follower("app"))
        .file("dns/terraform.tfstate", state("server", "app-1", "dns-1"))
        .file("mail/main.tf", NETWORK)
        .file("mail/terraform.tfstate", state("vpc", "old", "mail-1"))
}

fn with_new_network() -> Sandbox {
    repository().file("network/terraform.tfvars", "cidr = \"new\"")
}

/// Each root as `name: changes`, or as `name: ` and the summary of its error.
fn roots(ran: &Ran) -> Vec<String> {
    let line = |root: &Json| {
        let (name, plan) = (root["name"].as_str().unwrap(), &root["plan"]);
        match plan["diagnostics"][0]["summary"].as_str().filter(|_| plan["errored"] == true) {
            Some(error) => format!("{name}: {error}"),
            None => format!("{name}: {}", actions(plan).join(", ")),
        }
    };
    ran.json()["roots"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_replacement_flows_down_and_says_where_it_comes_from() {
    let sandbox = with_new_network();
    let before = sandbox.contents();
    let ran = sandbox.run("stack --json").ok();
    let replaced = [
        "network: vpc delete,create",
        "app: server delete,create",
        "dns: server delete,create",
        "mail: vpc no-op",
    ];
    assert_eq!(roots(&ran), replaced);
    let (json, server) = (ran.json(), "terraform_data.server");
    assert_eq!(json["roots"][0]["follows"], json!([]));
    assert_eq!(json["roots"][2]["follows"], json!([{"address": server, "roots": ["app"]}]));
    let ran = sandbox
        .run("stack --fail-on destroy")
        .prints("only follows from network")
        .prints("mail     unchanged");
    assert_eq!(ran.code, Some(3));
    assert_eq!(sandbox.contents(), before);
}

#[test]
fn a_move_of_its_own_follows_from_nothing() {
    let renamed = "resource \"terraform_data\" \"web\" { triggers_replace = \"app-1\" }
        moved {\n from = terraform_data.server\n to = terraform_data.web\n }";
    let json = with_new_network()
        .file("dns/main.tf", reading("app", renamed))
        .run("stack --json")
        .ok()
        .json();
    assert_eq!(json["roots"][2]["review"]["groups"][0]["addresses"], json!(["terraform_data.web"]));
    assert_eq!(json["roots"][2]["follows"], json!([]));
}

#[test]
fn own_plans_are_those_of_today() {
    let ran = with_new_network().run("stack --json --own-plans").ok();
    assert_eq!(
        roots(&ran)[..3],
        ["network: vpc delete,create", "app: server no-op", "dns: server no-op"]
    );
    assert_eq!(
        repository()
            .run("stack --fail-on destroy -detailed-exitcode")
            .prints("No changes in 4 roots")
            .code,
        Some(0)
    );
}

#[test]
fn equal_changes_are_one_row() {
    repository().run("stack -var cidr=new").ok().prints("± network, mail: terraform_data.vpc");
}

#[test]
fn a_failure_costs_only_its_root_and_what_needs_it() {
    let broken = repository().file("app/broken.tf", "resource {");
    let ran = broken.run("stack --json").fails_with("at app/broken.tf:1");
    let found = roots(&ran);
    assert_eq!(
        [&found[0], &found[2], &found[3]],
        ["network: vpc no-op", "dns: Not planned", "mail: vpc no-op"]
    );

    let uninitialised = repository().file("mail/backend.tf", "terraform {\n  backend \"s3\" {}\n}");
    let found = roots(&uninitialised.run("stack --json"));
    assert_eq!(found[2..], ["dns: server no-op", "mail: Backend initialization required"]);

    let cycle = repository().file("network/back.tf", reading("app", ""));
    let found = roots(&cycle.run("stack --json").fails_with("app, network"));
    assert_eq!(
        found,
        [
            "app: Cycle between roots",
            "network: Cycle between roots",
            "dns: Not planned",
            "mail: vpc no-op"
        ]
    );
    cycle.run("stack --own-plans").ok();
}

#[test]
fn a_state_that_only_a_plan_can_name_still_flows() {
    let hidden = follower("${terraform_data.name.triggers_replace}");
    let sandbox = with_new_network().file(
        "app/main.tf",
        hidden + "\nresource \"terraform_data\" \"name\" { triggers_replace = \"network\" }",
    );
    let mut stored: Json = serde_json::from_str(&sandbox.read("app/terraform.tfstate")).unwrap();
    let name: Json = serde_json::from_str(&state("name", "network", "name-1")).unwrap();
    stored["resources"].as_array_mut().unwrap().push(name["resources"][0].clone());
    let ran = sandbox.file("app/terraform.tfstate", stored.to_string()).run("stack --json").ok();
    assert_eq!(
        roots(&ran)[1..3],
        ["app: name no-op, server delete,create", "dns: server delete,create"]
    );
}

#[test]
fn a_sensitive_output_stays_masked_downstream() {
    let secret = "output \"key\" {\n  value     = upper(\"correct-horse\")\n  sensitive = true\n}";
    let user = "resource \"terraform_data\" \"server\" { triggers_replace = data.terraform_remote_state.it.outputs.key }";
    let sandbox = repository()
        .file("network/secret.tf", secret)
        .file("dns/main.tf", reading("network", user));
    for format in ["text", "markdown"] {
        let ran = sandbox
            .run(&format!("stack --format {format}"))
            .ok()
            .prints("terraform_data.server")
            .prints("(sensitive)");
        assert!(!ran.stdout.contains("CORRECT-HORSE"), "{}", ran.stdout);
    }
}

#[test]
fn an_error_that_only_the_planned_outputs_cause_says_so() {
    let counted = "resource \"terraform_data\" \"each\" { count = length(data.terraform_remote_state.it.outputs.id) }";
    with_new_network()
        .file("app/each.tf", counted)
        .run("stack")
        .fails_with("comes with the planned outputs of network");
}

#[test]
fn modules_are_no_roots_and_the_team_file_describes_those_that_need_more() {
    let file = include_str!("../../fixtures/planscope-v1-roots.toml");
    let sandbox = repository()
        .file("modules/unused/main.tf", "variable \"needed\" {}")
        .file("lib/main.tf", "variable \"needed\" {}")
        .file("dns/call.tf", "module \"lib\" {\n  source = \"../lib\"\n  needed = 1\n}")
        .file("mail/prod.tfvars", "cidr = \"prod\"")
        .file("mail/terraform.tfstate.d/prod/terraform.tfstate", state("vpc", "prod", "mail-2"))
        .file(".planscope.toml", file);
    let found = roots(&sandbox.run("stack --json").ok());
    assert_eq!(found[3..], ["mail: vpc no-op", "mail (prod): vpc no-op"]);
    sandbox
        .file(".planscope.toml", "[[root]]\npath = 'male'")
        .run("stack")
        .fails_with(".planscope.toml:2");
}

#[test]
fn what_is_about_one_root_is_refused() {
    repository().run("stack -target terraform_data.vpc").fails_with("about one root");
    repository().run("stack -var cdir=new").fails_with("no root has such a variable");
    assert_eq!(Sandbox::empty().run("stack --json").fails_with("No roots").json()["errored"], true);
}

#[test]
fn a_unit_is_never_planned_without_terragrunt() {
    let sandbox = repository().file("mail/terragrunt.hcl", "");
    sandbox.run("plan -chdir mail").fails_with("terragrunt not found");
    assert_eq!(
        roots(&sandbox.run("stack --json"))[2..],
        ["dns: server no-op", "mail: terragrunt not found"]
    );
}

#[cfg(unix)]
#[test]
fn a_narrow_list_of_roots_still_says_that_one_failed() {
    let sandbox = with_new_network().file("mail/broken.tf", "output \"x\" { value = var.missing }");
    let mut pty = crate::pty::Pty::start(&sandbox.command(""), (80, 24));
    pty.wait_for("Changes in").wait_for("INCOMPLETE:").wait_for("1 failed.");
}

#[cfg(unix)]
#[test]
fn the_explorer_lists_the_roots_opens_one_and_returns() {
    let sandbox = with_new_network();
    let mut pty = crate::pty::Pty::start(&sandbox.command(""), (80, 24));
    pty.wait_for_row(&["dns", "±1 · follows app"]).wait_for_row(&["mail", "no changes"]);
    pty.press("\r")
        .wait_for("After network is applied")
        .wait_for_row(&["±", "terraform_data.server"]);
    pty.press("O").wait_for("Its own plan").wait_for("No changes");
    std::fs::write(sandbox.path("app/more.tf"), "resource \"terraform_data\" \"added\" {}")
        .unwrap();
    pty.wait_for("terraform_data.added").press("\x1b");
    pty.wait_for_row(&["app", "+1 ±1 · partly follows network"]);
    pty.press("O").wait_for_row(&["dns", "no changes"]);
    for size in [(1, 1), (20, 5), (80, 24)] {
        pty.resize(size).press("jk\t\t");
    }
    assert_eq!(pty.press("q").wait_for_exit(), 0);
}
