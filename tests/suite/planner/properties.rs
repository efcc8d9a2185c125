//! What holds for any configuration and state, tried on seeded random ones.

use std::fmt::Write;
use std::num::NonZeroUsize;

use planscope::planner::plan::{Mode, Options, Plan};
use serde_json::json;

use crate::scenario::{Scenario, Summary};

/// Also gives the stored objects that the provider still returns.
fn random(seed: u64) -> (Scenario, Vec<String>) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut blocks = String::new();
    for index in 0..rng.usize(1..6) {
        let repetition = match rng.u8(0..3) {
            0 => String::new(),
            1 => format!("count = {}", rng.u8(0..3)),
            _ => format!("for_each = {}", ["{}", "{ a = 1 }", "{ a = 1, b = 2 }"][rng.usize(0..3)]),
        };
        let needs =
            if index > 0 { format!("test_thing.r{}", rng.usize(0..index)) } else { String::new() };
        let (value, zone) = (rng.u8(0..2), rng.u8(0..2));
        let body =
            format!("{repetition}\n value = {value}\n zone = {zone}\n depends_on = [{needs}]");
        writeln!(blocks, "resource \"test_thing\" \"r{index}\" {{\n {body}\n}}").unwrap();
    }
    let call = format!("module \"m\" {{\n source = \"./m\"\n count = {}\n}}", rng.u8(0..3));
    let mut scenario = Scenario::new(&blocks).file("call.tf", &call).file("m/main.tf", &blocks);
    let mut living = Vec::new();
    for module in ["", "module.m[0].", "module.m[1].", "module.gone."] {
        for (index, key) in
            (0..6).flat_map(|index| ["", "[0]", "[1]", "[\"a\"]"].map(|key| (index, key)))
        {
            if rng.u8(0..4) > 0 {
                continue;
            }
            let id = format!("{module}test_thing.r{index}{key}");
            let drift =
                [json!(null), json!({}), json!({"value": "drifted"})][rng.usize(0..3)].clone();
            living.extend((!drift.is_null()).then(|| id.clone()));
            scenario = scenario.stored(&id, json!({"value": "0", "zone": "0"})).drifted(&id, drift);
        }
    }
    (scenario, living)
}

#[test]
fn refresh_only_never_plans_a_change_or_loses_an_object() {
    for seed in 0..60 {
        let (scenario, mut living) = random(seed);
        let plan = scenario.plan(Mode::RefreshOnly);
        assert_eq!((plan.errors(), plan.changes()), (vec![], vec![]), "seed {seed}");
        let planned =
            plan.instances.iter().filter_map(|it| it.planned.as_ref()?.get("id")?.as_str());
        let mut kept: Vec<&str> = planned.collect();
        kept.sort_unstable();
        living.sort_unstable();
        assert_eq!(kept, living, "seed {seed}");
    }
}

#[test]
fn parallelism_changes_neither_the_plan_nor_its_trace() {
    let describe = |plan: Plan| {
        let values: Vec<_> =
            plan.instances.iter().map(|it| (&it.previous, &it.prior, &it.planned)).collect();
        format!("{:?} {values:?} {:?}", plan.changes(), plan.trace.steps)
    };
    for (seed, mode) in (0..25).zip(Mode::ALL.into_iter().cycle()) {
        let [alone, together] = [1, 32].map(|width| {
            let parallelism = NonZeroUsize::new(width).unwrap();
            describe(random(seed).0.plan_with(&Options { parallelism, ..Options::new(mode) }))
        });
        assert_eq!(alone, together, "seed {seed} in {mode}");
    }
}
