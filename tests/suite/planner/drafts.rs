//! Drafts of a plan whose reads are slow. They must cost the cloud nothing, and leave the plan as it is.

use std::sync::Arc;
use std::time::Duration;

use planscope::planner::plan::{self, Mode, Options, Plan, Progress};
use serde_json::json;

use crate::scenario::{Scenario, Summary, attribute};

/// The first draft, made while only these objects can be read, and then the finished plan.
fn draft_and_plan(scenario: &Scenario, mode: Mode, answered: &[&str]) -> (Plan, Plan) {
    scenario.cloud.hold_reads();
    answered.iter().for_each(|id| scenario.cloud.answer_read(id));
    let (inputs, progress) = (scenario.inputs().unwrap(), Arc::<Progress>::default());
    progress.allow_drafts(None);
    let request = Options::new(mode).into();
    let drafted = async {
        let draft = tokio::time::timeout(Duration::from_secs(60), progress.next_draft()).await;
        scenario.cloud.answer_all_reads();
        draft.expect("a draft comes")
    };
    scenario.runtime.block_on(async {
        tokio::join!(drafted, plan::run(&inputs, &scenario.providers, &request, &progress))
    })
}

/// Drift in `a` reaches `b` and an output. The provider is configured from a token, and one data source fails.
fn chain() -> Scenario {
    Scenario::new(
        r#"
        provider "test" { login = ephemeral.test_lookup.token.result }
        provider "test" { alias = "plain" }
        ephemeral "test_lookup" "token" {
          provider = test.plain
          key      = "a long secret token"
        }
        data "test_lookup" "zone" { key = "z" }
        data "test_lookup" "broken" { key = "refused" }
        resource "test_thing" "a" {}
        resource "test_thing" "b" {
          value = test_thing.a.size
          zone  = data.test_lookup.zone.result
        }
        output "size" { value = test_thing.a.size }"#,
    )
    .stored("test_thing.a", json!({"size": "stored"}))
    .stored("test_thing.b", json!({"value": "stored", "zone": "z"}))
    .stored("test_thing.orphan", json!({}))
    .drifted("test_thing.a", json!({"size": "live"}))
    .drifted("test_thing.orphan", json!(null))
}

#[test]
fn a_draft_goes_by_the_stored_state() {
    let (draft, plan) = draft_and_plan(&chain(), Mode::Normal, &[]);
    assert!(draft.is_draft && !plan.is_draft);
    let orphan = "test_thing.orphan: delete (delete_because_no_resource_config)";
    assert_eq!(draft.changes(), ["test_thing.a: no-op", "test_thing.b: no-op", orphan]);
    assert_eq!(plan.changes(), ["test_thing.a: no-op", "test_thing.b: update"]);
    assert_eq!([draft.output("size"), plan.output("size")], ["stored", "live"]);
    assert!(draft.instances.iter().all(|it| it.is_unread == it.is_managed()));
    assert!(draft.object("test_thing.a").flags.unwrap().skip_refresh);
}

#[test]
fn drafts_change_neither_the_plan_nor_what_is_read_and_opened() {
    for mode in [Mode::Normal, Mode::RefreshOnly, Mode::Destroy] {
        let (with, without) = (chain(), chain());
        let (draft, plan) = draft_and_plan(&with, mode, &[]);
        assert!(draft.object("test_thing.a").is_unread, "{mode}");
        let whole = |plan: &Plan| {
            let objects = plan.instances.iter().map(|it| {
                let calls: Vec<_> = it.calls.iter().map(|call| call.name).collect();
                format!("{:?} {calls:?}", plan::Instance { calls: Vec::new(), ..it.clone() })
            });
            let rest = format!("{:?}", (&plan.outputs, &plan.diagnostics, &plan.trace.steps));
            (objects.collect::<Vec<_>>(), rest)
        };
        assert_eq!(whole(&plan), whole(&without.plan(mode)), "{mode}");
        for call in
            ["ReadResource", "ReadDataSource", "OpenEphemeral", "CloseEphemeral", "Configure"]
        {
            assert_eq!(with.cloud.count(call), without.cloud.count(call), "{call} in {mode}");
        }
    }
}

#[test]
fn a_provider_is_never_configured_from_an_unread_object() {
    let scenario = Scenario::new(
        r#"
        provider "test" {
          alias  = "inside"
          region = test_thing.cluster.size
        }
        resource "test_thing" "cluster" {}
        resource "test_thing" "pod" { provider = test.inside }"#,
    )
    .stored("test_thing.cluster", json!({"size": "stored"}))
    .stored("test_thing.pod", json!({}))
    .drifted("test_thing.cluster", json!({"size": "live"}));
    let (draft, _) = draft_and_plan(&scenario, Mode::Normal, &["test_thing.cluster"]);
    assert_eq!(attribute(&draft.object("test_thing.cluster").prior, "size"), "live");
    assert!(draft.object("test_thing.pod").is_unread);
    assert_eq!(scenario.cloud.count("Configure \"live\""), 1);
    assert_eq!(scenario.cloud.count("Configure \"stored\""), 0);
}
