//! `moved`, `import`, `removed` and `-target`.

use planscope::base::host::Flavor;
use planscope::planner::plan::{Mode, Options, Plan};
use serde_json::json;

use crate::scenario::{Scenario, Summary};

fn moved(from: &str, to: &str) -> String {
    format!("moved {{\n from = {from}\n to = {to}\n}}\n")
}

fn moves(plan: &Plan) -> Vec<String> {
    let each = plan.instances.iter();
    each.filter_map(|it| Some(format!("{} -> {}", it.moved_from.as_ref()?, it.address))).collect()
}

#[test]
fn moves_chain_and_nest_whatever_their_order() {
    let root = moved("module.b", "module.c[0]") + &moved("module.a", "module.b");
    let plan = Scenario::new(&(root + "module \"c\" {\n source = \"./m\"\n count = 1\n}"))
        .file(
            "m/main.tf",
            &(moved("test_thing.old", "test_thing.new")
                + "resource \"test_thing\" \"new\" { count = 1 }"),
        )
        .stored("module.a.test_thing.old[0]", json!({}))
        .plan(Mode::Normal);
    assert_eq!(moves(&plan), ["module.a.test_thing.old[0] -> module.c[0].test_thing.new[0]"]);
    assert_eq!(plan.changes(), ["module.c[0].test_thing.new[0]: no-op"]);
    assert!(plan.has_changes());
}

#[test]
fn count_implies_a_move_of_a_resource_and_only_in_opentofu_of_a_module() {
    let mut scenario = Scenario::new("module \"m\" {\n source = \"./m\"\n count = 1\n}\nresource \"terraform_data\" \"a\" { count = 1 }")
        .file("m/main.tf", "resource \"terraform_data\" \"b\" {}")
        .stored("terraform_data.a", json!({}))
        .stored("module.m.terraform_data.b", json!({}));
    let of_resource = "terraform_data.a -> terraform_data.a[0]";
    assert_eq!(moves(&scenario.plan(Mode::Normal)), [of_resource]);
    scenario.flavor = Flavor::OpenTofu;
    let of_module = "module.m.terraform_data.b -> module.m[0].terraform_data.b";
    assert_eq!(moves(&scenario.plan(Mode::Normal)), [of_resource, of_module]);
}

#[test]
fn wrong_moves_are_refused() {
    let (a, b, c) = ("test_thing.a", "test_thing.b", "test_thing.c");
    for (config, error) in [
        (
            moved(a, b) + "resource \"test_thing\" \"a\" { count = 0 }",
            "main.tf:1: Moved object still exists",
        ),
        (moved(a, b) + &moved(a, c), "main.tf:5: Ambiguous move statements"),
        (moved(a, c) + &moved(b, c), "main.tf:5: Ambiguous move statements"),
        (moved(a, a), "main.tf:1: Redundant move statement"),
        (moved(a, b) + &moved(b, a), "Cyclic dependency in move statements"),
    ] {
        let errors = Scenario::new(&config).plan(Mode::Normal).errors();
        assert!(matches!(&errors[..], [only] if only.ends_with(error)), "{errors:?} for {config}");
    }
}

#[test]
fn an_import_is_read_even_without_refresh_and_ignored_by_refresh_only() {
    let config =
        "import {\n for_each = [\"x\"]\n to = test_thing.a[each.key]\n id = each.value\n}\n";
    let scenario = Scenario::new(&format!("{config}resource \"test_thing\" \"a\" {{ count = 1 }}"));
    assert_eq!(scenario.plan(Mode::RefreshOnly).instances[0].import, None);
    let plan = scenario.plan(Mode::NoRefresh);
    assert_eq!(plan.changes(), ["test_thing.a[0]: no-op"]);
    assert_eq!((plan.instances[0].drift(), scenario.cloud.count("ReadResource x")), (None, 1));

    let stray = Scenario::new(&format!("{config}resource \"test_thing\" \"a\" {{ count = 0 }}"));
    let errors = stray.plan(Mode::Normal).errors();
    assert_eq!(errors, ["main.tf:3: Configuration for import target does not exist"]);
}

#[test]
fn removing_what_is_still_declared_fails_only_a_plan_that_would_act_on_it() {
    let scenario =
        Scenario::new("removed { from = test_thing.a }\nresource \"test_thing\" \"a\" {}");
    assert_eq!(scenario.plan(Mode::Normal).errors(), ["main.tf:2: Removed resource still exists"]);
    assert!(!scenario.plan(Mode::RefreshOnly).errored());
}

#[test]
fn a_forgotten_object_is_not_read() {
    let scenario = Scenario::new("removed {\n from = module.m\n lifecycle { destroy = false }\n}")
        .stored("module.m[0].test_thing.a", json!({}));
    let forget = "module.m[0].test_thing.a: forget (delete_because_no_resource_config)";
    assert_eq!(scenario.plan(Mode::Normal).changes(), [forget]);
    assert_eq!(scenario.plan(Mode::Destroy).changes(), ["module.m[0].test_thing.a: delete"]);
    assert_eq!(scenario.cloud.count("ReadResource"), 0);
}

#[test]
fn a_target_takes_its_dependencies_and_in_a_destroy_its_dependents() {
    let scenario = Scenario::new(
        r#"
        resource "test_thing" "low" {}
        resource "test_thing" "mid" {
          count      = 2
          depends_on = [test_thing.low]
        }
        resource "test_thing" "top" { depends_on = [test_thing.mid] }"#,
    );
    let addresses = ["test_thing.low", "test_thing.mid[0]", "test_thing.mid[1]"];
    let scenario =
        addresses.into_iter().fold(scenario, |it, address| it.stored(address, json!({})));
    let scenario = scenario.stored_with(
        "test_thing.top",
        json!({}),
        json!({"dependencies": ["test_thing.mid"]}),
    );
    let changes = |mode| {
        let targets = vec!["test_thing.mid[1]".parse().unwrap()];
        scenario.plan_with(&Options { targets, ..Options::new(mode) }).changes()
    };
    assert_eq!(changes(Mode::Normal), ["test_thing.low: no-op", "test_thing.mid[1]: no-op"]);
    assert_eq!(changes(Mode::Destroy), ["test_thing.mid[1]: delete", "test_thing.top: delete"]);
    assert_eq!(scenario.cloud.count("ReadResource"), 2);
}

#[test]
fn a_target_deletes_its_blocks_objects_in_module_instances_that_are_gone() {
    let scenario = Scenario::new("module \"m\" {\n source = \"./m\"\n count = 2\n}")
        .file("m/main.tf", "resource \"test_thing\" \"a\" {}\nresource \"test_thing\" \"b\" {}")
        .stored("module.m[2].test_thing.a", json!({}))
        .stored("module.m[2].test_thing.b", json!({}));
    let changes = |mode| {
        let targets = vec!["module.m[0].test_thing.a".parse().unwrap()];
        scenario.plan_with(&Options { targets, ..Options::new(mode) }).changes()
    };
    let deleted = "module.m[2].test_thing.a: delete (delete_because_no_module)";
    assert_eq!(changes(Mode::Normal), ["module.m[0].test_thing.a: create", deleted]);
    assert_eq!(changes(Mode::Destroy), [""; 0]);
}

#[test]
fn a_provider_that_cannot_convert_objects_is_not_asked_to() {
    let config = moved("terraform_data.a", "test_thing.a") + "resource \"test_thing\" \"a\" {}";
    let scenario = Scenario::new(&config).stored("terraform_data.a", json!({}));
    let errors = scenario.plan(Mode::Normal).errors();
    assert_eq!(errors, ["main.tf:5: Unsupported `moved` across resource types"]);
    assert_eq!(scenario.cloud.count("MoveResourceState"), 0);
}

#[test]
fn forgotten_objects_share_one_short_warning() {
    let mut scenario =
        Scenario::new("removed {\n from = test_thing.a\n lifecycle { destroy = false }\n}");
    for index in 0..5 {
        scenario = scenario.stored(&format!("test_thing.a[{index}]"), json!({}));
    }
    let plan = scenario.plan(Mode::Normal);
    let [warning] = &plan.diagnostics[..] else { panic!("{:?}", plan.diagnostics) };
    assert!(warning.detail.ends_with("test_thing.a[2] and 2 more."), "{}", warning.detail);
}
