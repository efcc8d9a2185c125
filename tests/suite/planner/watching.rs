//! A walk can be watched while it runs, and asked afterwards.

use std::sync::Arc;

use planscope::base::address::{InstanceAddress, ModuleAddress};
use planscope::base::source::SourceFile;
use planscope::lang::syntax::parse_expression;
use planscope::planner::plan::{self, Action, Mode, Options, Plan, Progress, ScopeAddress};
use serde_json::json;

use crate::scenario::{Scenario, Summary};

#[test]
fn an_instance_is_reported_while_the_plan_still_runs() {
    let main_tf = "resource \"test_thing\" \"a\" { count = 2 }";
    let scenario = Scenario::new(main_tf).stored("test_thing.a[1]", json!({}));
    // The one stored object's read waits for a second read, which never comes.
    scenario.cloud.answer_reads_in_groups(2);
    let (inputs, progress) = (scenario.inputs().unwrap(), Arc::<Progress>::default());
    let (request, mut finished) = (Options::new(Mode::Normal).into(), progress.subscribe());
    let (_, first) = scenario.runtime.block_on(async {
        tokio::select! {
            _ = plan::run(&inputs, &scenario.providers, &request, &progress) => panic!("it ended"),
            first = finished.recv() => first.unwrap(),
        }
    });
    assert_eq!((&*first.address.to_string(), first.action()), ("test_thing.a[0]", Action::Create));
}

fn evaluate(plan: &Plan, within: &ScopeAddress, text: &str) -> String {
    let expr = parse_expression(&SourceFile::new("expression", text)).unwrap();
    match plan.scopes.as_ref().unwrap().evaluate(&expr, within) {
        Ok(value) if value.is_known() => {
            planscope::base::value::json::encode_plain(&value).to_string()
        }
        Ok(_) => "unknown".into(),
        Err(error) => error.summary.clone(),
    }
}

#[test]
fn the_scopes_of_a_failed_plan_can_be_asked() {
    let main_tf = r#"
        module "m" {
          for_each = toset(["x", "y"])
          source   = "./m"
          name     = each.key
        }
        locals { broken = [][length(module.m["x"].name)] }
    "#;
    let module = r#"
        variable "name" {}
        output "name" { value = var.name }
        resource "test_thing" "a" {
          for_each = { k = "${var.name}1" }
          value    = upper(each.value)
        }
    "#;
    let plan = Scenario::new(main_tf).file("m/main.tf", module).plan(Mode::Normal);
    assert!(plan.errored());
    let address = |text: &str| text.parse::<InstanceAddress>().unwrap();
    let instance = |text| ScopeAddress::Instance(address(text));
    let module = |text| ScopeAddress::Module(address(text).module);
    let (root, y) =
        (ScopeAddress::Module(ModuleAddress::root()), r#"module.m["y"].test_thing.a["k"]"#);
    for (within, text, want) in [
        (&root, r#"module.m["x"].name"#, r#""x""#),
        (&root, "local.broken", "unknown"),
        (&root, "local.brokn", "Reference to undeclared local value"),
        (&module(y), "var.name", r#""y""#),
        (&module(y), "each.key", r#"Reference to "each" in context without for_each"#),
        (&instance(y), "[each.key, each.value, self.value]", r#"["k","y1","Y1"]"#),
        (&instance(y), "self.id", "unknown"),
        (&instance(r#"module.m["y"].test_thing.a["j"]"#), "1", "No such resource instance"),
        (&module(r#"module.m["z"].test_thing.a"#), "1", "No such module instance"),
    ] {
        assert_eq!(evaluate(&plan, within, text), want, "{text}");
    }
}

#[test]
fn an_object_whose_read_was_skipped_says_so() {
    let main_tf = "removed {\n from = test_thing.gone\n lifecycle { destroy = false }\n}";
    let scenario = Scenario::new(main_tf)
        .stored("test_thing.gone", json!({}))
        .stored("test_thing.b", json!({}));
    let skipped = |mode, address| scenario.plan(mode).object(address).flags.unwrap().skip_refresh;
    assert!(skipped(Mode::Normal, "test_thing.gone"));
    assert_eq!(scenario.cloud.count("ReadResource test_thing.gone"), 0);
    assert!(!skipped(Mode::Normal, "test_thing.b"));
    assert!(!skipped(Mode::RefreshOnly, "test_thing.gone"));
    assert_eq!(scenario.cloud.count("ReadResource test_thing.gone"), 1);
}
