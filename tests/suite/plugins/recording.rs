//! A recording gives what its workspace gave, where that was an error too.

use super::*;

const MAIN: &str = r#"
resource "test_thing" "it" {
  count = 2
  value = "new"
}
data "test_lookup" "it" { id = "d" }
ephemeral "test_token" "it" {}
resource "test_thing" "other" { password_wo = ephemeral.test_token.it.value }
terraform {
  required_providers { test = { source = "hashicorp/test" } }
}
output "it" { value = provider::test::upper("f") }
"#;

fn workspace() -> Workspace {
    let workspace = Workspace::new(MAIN);
    workspace.store("it", ["a", "b"].map(|id| json!({"id": id, "value": "old"})));
    workspace
}

/// The exit code and the diagnostics of a plan.
fn verdict(workspace: &Workspace, flags: &[&str]) -> (Option<i32>, String) {
    let run = workspace.run(&[&["plan"], flags].concat());
    (run.code, run.stderr)
}

#[test]
fn each_kind_of_failure_replays_as_it_happened() {
    for (call, fault) in [
        ("ReadResource b", Fault::Refuse),
        ("ReadResource b", Fault::WrongType),
        ("ReadDataSource d", Fault::Refuse),
        ("PlanResourceChange a", Fault::Refuse),
        ("UpgradeResourceState a", Fault::Refuse),
        ("ValidateDataResourceConfig", Fault::Refuse),
        ("OpenEphemeralResource", Fault::Refuse),
        ("CallFunction f", Fault::Refuse),
        ("ConfigureProvider", Fault::Refuse),
        ("Start", Fault::Crash),
    ] {
        let workspace = workspace();
        workspace.fail(call, fault);
        assert_eq!(workspace.run(&["record", "../saved"]).code, Some(1), "{call}");
        assert_eq!(
            verdict(&workspace, &["--from", "../saved"]),
            verdict(&workspace, &[]),
            "{call}"
        );
    }
}

#[test]
fn probes_replay_whether_the_provider_refused_them_or_not() {
    for call in ["ImportResourceState a", "ListResource"] {
        let workspace = workspace();
        workspace.steer(|it| it.remote = ["a", "z"].map(|id| (id.into(), json!({}))).into());
        workspace.fail(call, Fault::Refuse);
        assert_eq!(workspace.run(&["record", "--probe", "../saved"]).code, Some(0));
        for subject in [&[][..], &["test_thing.it[1]"], &["test_thing.it[1].value"]] {
            let why = |from: &[&str]| {
                let mut it =
                    workspace.run(&[&["why", "--probe", "--json"], subject, from].concat()).json();
                // A recording has answers only for the trials that a question about the whole plan makes.
                for finding in it["findings"].as_array_mut().unwrap() {
                    (finding["fix"], finding["proved"]) = Default::default();
                    let evidence = finding["evidence"].as_str().unwrap().lines();
                    finding["evidence"] = evidence.filter(|it| !it.starts_with("Tried:")).collect();
                }
                ["findings", "checked", "unchecked"].map(|field| it[field].clone())
            };
            let live = why(&[]);
            assert!(live.iter().all(|it| !it.is_null()), "{live:?}");
            assert_eq!(why(&["--from", "../saved"]), live, "{call} {subject:?}");
        }
    }
}

#[test]
fn an_error_that_may_quote_a_secret_replays_without_its_text() {
    for (call, more) in [
        ("PlanResourceChange", "resource \"test_thing\" \"a\" { password_wo = var.secret }"),
        (
            "ConfigureProvider",
            "provider \"test\" { token = var.secret }\nresource \"test_thing\" \"a\" {}",
        ),
        (
            "PlanResourceChange",
            "provider \"test\" { token = var.secret }\nresource \"test_thing\" \"a\" {}",
        ),
    ] {
        let workspace =
            Workspace::new(&format!("variable \"secret\" {{ ephemeral = true }}\n{more}"));
        // The test provider's error says "The test provider refuses."
        workspace.write("terraform.tfvars", "secret = \"provider refuses\"");
        workspace.fail(call, Fault::Refuse);
        assert_eq!(workspace.run(&["record", "../saved"]).code, Some(1));
        let saved = std::fs::read_to_string(workspace.beside("saved")).unwrap();
        assert!(!saved.contains("provider refuses"), "{more}: {saved}");
        let (code, printed) = verdict(&workspace, &["--from", "../saved"]);
        assert!(code == Some(1) && printed.contains("The provider gave an error"), "{printed}");
    }
}

#[test]
fn as_a_base_it_is_planned_on_todays_refresh_and_costs_no_read() {
    let workspace = workspace();
    assert_eq!(workspace.run(&["record", "../saved"]).code, Some(0));
    workspace.write("main.tf", MAIN.replace("\"new\"", "count.index == 0 ? \"mine\" : \"new\""));
    let reads = workspace.count("ReadResource");
    let review = workspace.run(&["review", "--json", "--base", "../saved"]).json();
    assert_eq!(workspace.count("ReadResource") - reads, 2);
    let first = &review["groups"][0];
    assert_eq!(
        (&first["since"], &first["addresses"]),
        (&json!("branch"), &json!(["test_thing.it[0]"]))
    );
    assert_eq!(review["groups"][1]["since"], "pending");
}
