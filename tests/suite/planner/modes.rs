//! The mode reaches every instance.

use planscope::planner::plan::{Action, Event, InstanceKind, Mode, OrphanReason, Pass};
use serde_json::json;

use crate::scenario::{Scenario, Summary, attribute};

#[test]
fn refresh_only_reads_and_keeps_an_orphan() {
    let scenario = Scenario::new(
        r#"
        resource "test_thing" "a" {
          count = 1
          value = "after"
        }
        output "values" { value = test_thing.a[*].value }"#,
    );
    let addresses = ["test_thing.a[0]", "test_thing.a[1]"];
    let scenario = addresses.into_iter().fold(scenario, |it, address| {
        it.stored(address, json!({"value": "before"})).drifted(address, json!({"value": "current"}))
    });
    *scenario.cloud.upgrade.lock() = json!({"value": "upgraded"});

    let plan = scenario.plan(Mode::RefreshOnly);
    assert_eq!((plan.errors(), plan.changes()), (vec![], vec![]));
    for address in addresses {
        let object = plan.object(address);
        let states = [&object.previous, &object.prior, &object.planned];
        assert_eq!(states.map(|it| attribute(it, "value")), ["upgraded", "current", "current"]);
    }
    assert_eq!(plan.output("values"), json!(["current", "current"]));

    assert_eq!(scenario.plan(Mode::Normal).output("values"), json!(["after"]));
    assert_eq!(scenario.cloud.count("ReadResource"), 2, "a second mode reads nothing again");
}

fn every_kind() -> (Scenario, Vec<(&'static str, InstanceKind)>) {
    let orphan = InstanceKind::Orphan;
    let kinds = vec![
        ("test_thing.counted[0]", InstanceKind::Desired),
        ("test_thing.counted[1]", orphan(OrphanReason::CountIndex { count: 1 })),
        ("test_thing.counted[\"x\"]", orphan(OrphanReason::WrongRepetition)),
        ("test_thing.keyed[\"old\"]", orphan(OrphanReason::EachKey)),
        ("test_thing.removed", orphan(OrphanReason::ResourceRemoved)),
        ("module.kept[1].test_thing.inner", orphan(OrphanReason::ModuleInstanceRemoved)),
        ("module.gone.test_thing.inner", orphan(OrphanReason::ModuleCallRemoved)),
        ("test_thing.counted[0] (deposed 0000abcd)", InstanceKind::Deposed),
    ];
    let scenario = Scenario::new(
        r#"
        resource "test_thing" "counted" {
          count = 1
          value = "after"
        }
        resource "test_thing" "keyed" { for_each = {} }
        module "kept" {
          source = "./inner"
          count  = 0
        }"#,
    );
    let scenario = scenario.file("inner/main.tf", r#"resource "test_thing" "inner" {}"#);
    let scenario = kinds.iter().fold(scenario, |it, (id, kind)| {
        let more =
            if *kind == InstanceKind::Deposed { json!({"deposed": "0000abcd"}) } else { json!({}) };
        it.stored_with(id.split(' ').next().unwrap(), json!({"id": id, "value": "before"}), more)
            .drifted(id, json!({"value": "current"}))
    });
    (scenario, kinds)
}

#[test]
fn every_mode_reaches_every_kind_of_instance() {
    use Action::{Delete, Update};
    // The prior value, then the action for a desired instance and for any other.
    let table = [
        (Mode::Normal, "current", Some(Update), Some(Delete)),
        (Mode::RefreshOnly, "current", None, None),
        (Mode::NoRefresh, "before", Some(Update), Some(Delete)),
        (Mode::Destroy, "current", Some(Delete), Some(Delete)),
        (Mode::DestroyNoRefresh, "before", Some(Delete), Some(Delete)),
    ];
    assert_eq!(table.map(|row| row.0), Mode::ALL);
    for (mode, prior, desired, other) in table {
        let (scenario, kinds) = every_kind();
        let plan = scenario.plan(mode);
        assert_eq!((plan.errors(), plan.instances.len()), (vec![], kinds.len()), "{mode}");
        let reads = if prior == "current" { kinds.len() } else { 0 };
        assert_eq!(scenario.cloud.count("ReadResource"), reads, "{mode}");
        for (address, kind) in kinds {
            let object = plan.object(address);
            let action = if kind == InstanceKind::Desired { desired } else { other };
            let last_step = plan.trace.steps.iter().rev().find_map(|step| match &step.event {
                Event::Instance(it) if it.address == object.address => Some(it),
                _ => None,
            });
            let step = last_step.unwrap();
            assert_eq!(
                (step.flags, step.action, step.in_planned_state, attribute(&object.prior, "value")),
                (mode.flags(), action, action != Some(Delete), json!(prior)),
                "{address} in {mode}"
            );
            // With no walk before it, a destroy expands nothing and so can't tell all orphans.
            assert!(object.kind == kind || mode == Mode::DestroyNoRefresh, "{address} in {mode}");
        }
    }
}

#[test]
fn an_object_that_is_gone_is_drift_and_no_delete() {
    let (scenario, kinds) = every_kind();
    let plan =
        kinds.iter().fold(scenario, |it, (id, _)| it.drifted(id, json!(null))).plan(Mode::Normal);
    assert_eq!(
        plan.changes(),
        ["test_thing.counted[0]: create", "test_thing.counted[0] (deposed 0000abcd): no-op"]
    );
    assert_eq!(plan.object("test_thing.removed").drift(), Some(Action::Delete));
}

#[test]
fn a_destroy_walks_twice_unless_it_skips_the_refresh() {
    let passes = |mode| {
        let mut passes: Vec<Pass> =
            every_kind().0.plan(mode).trace.steps.iter().map(|it| it.pass).collect();
        passes.dedup();
        passes
    };
    assert_eq!(passes(Mode::Destroy), [Pass::PreDestroy, Pass::Destroy]);
    assert_eq!(passes(Mode::DestroyNoRefresh), [Pass::Destroy]);
}

#[test]
fn a_destroy_configures_providers_from_the_state() {
    let scenario = Scenario::new(
        r#"
        resource "test_thing" "region" { value = "new" }
        provider "test" {
          alias  = "far"
          region = test_thing.region.value
        }
        resource "test_thing" "far" { provider = test.far }"#,
    )
    .stored("test_thing.region", json!({"value": "old"}))
    .stored("test_thing.far", json!({}))
    .stored_output("left", json!("x"));
    let plan = scenario.plan(Mode::DestroyNoRefresh);
    assert_eq!(plan.changes(), ["test_thing.far: delete", "test_thing.region: delete"]);
    assert_eq!(plan.outputs[0].action, Action::Delete);
    assert_eq!(
        ["old", "new"].map(|it| scenario.cloud.count(&format!("Configure \"{it}\""))),
        [1, 0]
    );
}
