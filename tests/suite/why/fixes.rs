//! Patches: their exact text, what the plan is with them, and when they are not offered.

use std::sync::atomic::Ordering;

use planscope::base::host::Flavor;
use planscope::lang::config::CoreVersion;
use planscope::planner::plan::Mode;
use serde_json::{Value as Json, json};

use super::{Explained, WhyRun, about, thing};
use crate::scenario::{Scenario, Summary};

impl Explained {
    /// The JSON of the first finding with this cause.
    #[track_caller]
    fn of_cause(&self, cause: &str) -> Json {
        let findings = self.json()["findings"].as_array().unwrap().clone();
        let found = findings.into_iter().find(|it| it["cause"] == cause);
        found.unwrap_or_else(|| panic!("no {cause} in {:?}", self.labels()))
    }

    /// The scenario with the first patch applied.
    #[track_caller]
    fn applied_to(&self, scenario: Scenario) -> Scenario {
        let offer = self.explanation.findings.iter().find_map(|it| it.patch.as_ref());
        let offer = offer.unwrap_or_else(|| panic!("no patch in {:#}", self.json()));
        assert!(offer.outcome.is_some());
        offer.patch.files.iter().fold(scenario, |all, it| all.file(&it.path, &it.after))
    }
}

fn on(version: &str, question: WhyRun) -> WhyRun {
    let core = CoreVersion { version: version.into(), origin: "the test".into() };
    question.with(|it| it.environment.core_version = Some(core))
}

#[track_caller]
fn says(finding: &Json, field: &str, text: &str) {
    assert!(finding[field].as_str().unwrap().contains(text), "no {text:?} in {finding:#}");
}

fn ignoring(text: &str) -> Scenario {
    Scenario::new(text).stored("test_thing.a", json!({"value": "old", "zone": "old"}))
}

#[test]
fn a_patch_keeps_line_ends_the_byte_order_mark_and_the_end_of_the_file() {
    let text = "\u{feff}resource \"test_thing\" \"a\" {\r\n  zone = \"old\"\r\n  value = \"größer\"\r\n\r\n  lifecycle { ignore_changes = all }\r\n}";
    let answer = about("").of(&ignoring(text));
    let finding = answer.of_cause("ignore_changes");
    let expected = "--- a/main.tf\n+++ b/main.tf\n@@ -1,6 +1,4 @@\n \u{feff}resource \"test_thing\" \"a\" {\r\n   zone = \"old\"\r\n   value = \"größer\"\r\n-\r\n-  lifecycle { ignore_changes = all }\r\n }\n\\ No newline at end of file\n";
    assert_eq!((&finding["patch"], &finding["proved"]), (&json!(expected), &json!(true)));
    says(&finding, "fix", "the plan is then 0 to add, 1 to change, 0 to destroy");
    assert_eq!(
        answer.applied_to(ignoring(text)).plan(Mode::Normal).changes(),
        ["test_thing.a: update"]
    );
}

#[test]
fn an_ignored_replacement_stays_ignored() {
    for rule in ["all", "[value, zone]", "[; zone,; value,; ]"] {
        let text = thing(
            "a",
            &format!("value = \"new\"; zone = \"new\"; lifecycle {{; ignore_changes = {rule}; }}"),
        );
        let plan = about("test_thing.a.value")
            .of(&ignoring(&text))
            .applied_to(ignoring(&text))
            .plan(Mode::Normal);
        assert_eq!(plan.changes(), ["test_thing.a: update"], "{rule}");

        let finding = about("test_thing.a.zone").of(&ignoring(&text)).of_cause("ignore_changes");
        says(&finding, "evidence", "not offered since the plan would destroy test_thing.a");
        says(&finding, "patch", "-zone = \"new\"\n+zone = \"old\"\n");
    }
}

#[test]
fn a_patch_leaves_out_a_secret_beside_it_and_is_withheld_with_one_in_it() {
    let with = |lines: &str| {
        let scenario = Scenario::new(&thing("a", lines)).stored(
            "test_thing.a",
            json!({"value": "v", "secret": "hunter2-secret", "tags": {"a": "1"}}),
        );
        about("").of(&scenario.drifted("test_thing.a", json!({"tags": {"a": "2"}})))
    };
    let beside = with("secret = \"hunter2-secret\"; value = \"v\"; tags = { a = \"1\" }");
    says(&beside.of_cause("drift"), "patch", "@@ -3,3 +3,3 @@\n value = \"v\"\n-tags");
    assert!(!beside.json().to_string().contains("hunter"), "{:#}", beside.json());

    let variables =
        "variable \"v\" {}\n".to_owned() + &thing("a", "value = var.v.size; secret = var.v.word");
    let scenario = Scenario::new(&variables)
        .file("terraform.tfvars", "v = { size = \"small\", word = \"hunter2-secret\" }\n")
        .stored("test_thing.a", json!({"value": "small", "secret": "hunter2-secret"}))
        .drifted("test_thing.a", json!({"value": "large"}));
    let finding = about("").of(&scenario).of_cause("drift");
    assert_eq!((&finding["patch"], &finding["proved"]), (&Json::Null, &json!(false)));
    says(&finding, "fix", "withheld");
}

#[test]
fn a_live_value_is_kept_where_it_entered_unless_others_share_it() {
    let scenario = |more: &str| {
        Scenario::new(&("variable \"v\" {}\n".to_owned() + &thing("a", "value = var.v") + more))
            .file("terraform.tfvars", "v = \"small\"\n")
            .stored("test_thing.a", json!({"value": "small"}))
            .stored("test_thing.b", json!({"value": "small"}))
            .drifted("test_thing.a", json!({"value": "${large}"}))
    };
    let alone = about("").of(&scenario(&thing("b", "value = \"small\"")));
    says(
        &alone.of_cause("drift"),
        "patch",
        "b/terraform.tfvars\n@@ -1 +1 @@\n-v = \"small\"\n+v = \"$${large}\"\n",
    );

    let shared = thing("b", "value = var.v");
    let answer = about("").of(&scenario(&shared));
    says(
        &answer.of_cause("drift"),
        "patch",
        "+  lifecycle {\n+    ignore_changes = [value]\n+  }\n",
    );
    assert!(!answer.applied_to(scenario(&shared)).plan(Mode::Normal).has_changes());
}

#[test]
fn an_unset_attribute_gets_its_earlier_value_even_in_a_block_on_one_line() {
    for text in
        ["resource \"test_thing\" \"a\" {}", "resource \"test_thing\" \"a\" { zone = null }\n"]
    {
        let scenario = || {
            Scenario::new(text)
                .stored("test_thing.a", json!({"size": "small"}))
                .drifted("test_thing.a", json!({"size": "large"}))
        };
        let answer = about("").of(&scenario());
        says(&answer.of_cause("unconfigured"), "patch", "+  size = \"small\"\n+}");
        assert_eq!(
            answer.applied_to(scenario()).plan(Mode::Normal).changes(),
            ["test_thing.a: update"]
        );
    }
}

#[test]
fn a_rotated_secret_is_never_rolled_back() {
    let rotated = |more: &str| {
        let scenario = Scenario::new(&thing("a", &format!("secret = \"first-word\"; {more}")))
            .stored("test_thing.a", json!({"secret": "first-word"}));
        about("").of(&scenario.drifted("test_thing.a", json!({"secret": "second-word"})))
    };
    let ignored = rotated("lifecycle { ignore_changes = [secret] }").of_cause("ignore_changes");
    assert_eq!(ignored["patch"], Json::Null);
    says(&ignored, "fix", "keep the entry");
    says(&rotated("").of_cause("drift"), "fix", "don't apply yet");

    let marked = json!({"sensitive_attributes": [[{"type": "get_attr", "value": "size"}]]});
    let unset = Scenario::new(&thing("a", ""))
        .stored_with("test_thing.a", json!({"size": "first-word"}), marked)
        .drifted("test_thing.a", json!({"size": "second-word"}));
    says(&about("").of(&unset).of_cause("unconfigured"), "fix", "old secret back in use");
}

#[test]
fn a_module_outside_the_workspace_is_patched_from_above() {
    let text = thing("a", "value = \"new\"; lifecycle { ignore_changes = all }");
    let scenario = Scenario::new("module \"m\" { source = \"../shared\" }")
        .file("../shared/main.tf", &text)
        .stored("module.m.test_thing.a", json!({"value": "old"}));
    let finding = about("").of(&scenario).of_cause("ignore_changes");
    says(&finding, "patch", "--- a/shared/main.tf\n");
    assert_eq!(finding["patch_directory"], "..");
}

#[test]
fn an_object_whose_block_is_gone_can_be_forgotten_by_a_tool_that_has_the_block() {
    let scenario = || Scenario::new("locals {}").stored("module.m.test_thing.a", json!({}));
    let answer = about("").of(&scenario());
    says(&answer.of_cause("orphan"), "patch", "--- /dev/null\n+++ b/removed.tf\n");
    assert!(answer.applied_to(scenario()).plan(Mode::Normal).changes()[0].contains(": forget"));
    assert_eq!(on("1.6.6", about("")).of(&scenario()).of_cause("orphan")["patch"], Json::Null);
}

#[test]
fn a_trigger_is_narrowed_and_a_needless_wait_dropped() {
    let text = thing("base", "value = 2")
        + &thing("top", "lifecycle {; replace_triggered_by = [test_thing.base]; }")
        + "data \"test_lookup\" \"z\" {\ndepends_on = [test_thing.base]\n}\n";
    let scenario = Scenario::new(&text)
        .stored("test_thing.base", json!({"value": "1"}))
        .stored("test_thing.top", json!({}));
    let top = about("test_thing.top").of(&scenario).of_cause("replace_triggered");
    says(&top, "patch", "+replace_triggered_by = [test_thing.base.id]");
    says(
        &about("data.test_lookup.z").of(&scenario).of_cause("deferred_read"),
        "patch",
        "+depends_on = []",
    );
}

fn servers(list: &str, zone: &str, count: &str) -> Scenario {
    let text = format!("locals {{ list = {list} }}\n")
        + &thing("server", &format!("count = {count}; zone = {zone}"))
        + &thing(
            "disk",
            "count = length(test_thing.server); zone = test_thing.server[count.index].id; depends_on = [test_thing.server]",
        );
    let scenario = Scenario::new(&text)
        .file("outputs.tf", "output \"ids\" { value = test_thing.server[*].id }");
    (0..).zip(["c", "b", "a"]).fold(scenario, |all, (index, name)| {
        all.stored(
            &format!("test_thing.server[{index}]"),
            json!({"id": format!("id-{name}"), "zone": name}),
        )
        .stored(&format!("test_thing.disk[{index}]"), json!({"zone": format!("id-{name}")}))
    })
}

#[test]
fn a_shift_is_patched_with_the_blocks_that_count_along_and_lists_keep_their_order() {
    for (list, zone, count) in [
        (r#"["c", "a"]"#, "local.list[count.index]", "length(local.list)"),
        (r#"["c", "a"]"#, "element(local.list, count.index)", "true ? length(local.list) : 0"),
        (
            r#"[{ a = 1, name = "c" }, { a = 1, name = "a" }]"#,
            "local.list[count.index].name",
            "length(local.list)",
        ),
    ] {
        let answer = about("").of(&servers(list, zone, count));
        assert_eq!(answer.labels(), ["● index_shift  test_thing.server[1]"], "{:#}", answer.json());
        let plan = answer.applied_to(servers(list, zone, count)).plan(Mode::Normal);
        let changes: Vec<_> =
            plan.changes().into_iter().filter(|it| !it.ends_with("no-op")).collect();
        let deleted = ["disk", "server"]
            .map(|it| format!("test_thing.{it}[1]: delete (delete_because_wrong_repetition)"));
        assert_eq!(changes, deleted);
        assert_eq!(plan.output("ids"), json!(["id-c", "id-a"]));
    }
}

#[test]
fn a_rename_is_one_finding_with_the_changes_that_follow_from_it() {
    let scenario = || {
        Scenario::new(
            &(thing("new", "value = \"db\"") + &thing("user", "zone = test_thing.new.id")),
        )
        .file("moved.tf", "# Moves.")
        .stored("test_thing.old", json!({"id": "db-1", "value": "db"}))
        .stored("test_thing.user", json!({"zone": "db-1"}))
    };
    let answer = about("").of(&scenario());
    assert_eq!(answer.labels(), ["● orphan  test_thing.old"]);
    says(&answer.of_cause("orphan"), "patch", "+# Moves.\n+\n+moved {\n+  from = test_thing.old\n");
    assert_eq!(about("test_thing.new").of(&scenario()).labels(), ["● orphan  test_thing.new"]);
    let plan = answer.applied_to(scenario()).plan(Mode::Normal);
    assert_eq!(plan.changes(), ["test_thing.new: no-op", "test_thing.user: no-op"]);
    says(
        &about("test_thing.user").of(&scenario()).of_cause("orphan"),
        "summary",
        "only because of a rename",
    );
}

fn made_again(zone: &str) -> Scenario {
    let scenario = Scenario::new(&thing(
        "a",
        "for_each = { x = 1 }; zone = \"z\"; tags = { name = \"cache\" }",
    ))
    .stored("test_thing.a[\"x\"]", json!({"id": "first", "zone": "z", "tags": {"name": "cache"}}))
    .drifted("second", json!({"zone": zone, "tags": {"name": "cache"}}));
    scenario.cloud.has_no_others.store(true, Ordering::Relaxed);
    scenario
}

#[test]
fn an_object_made_again_by_hand_is_imported_at_its_block() {
    let probing = || about("test_thing.a[\"x\"]").with(|it| it.query.probe = true);
    let answer = probing().of(&made_again("z"));
    assert_eq!(answer.labels(), ["● drift  test_thing.a[\"x\"]"]);
    let finding = answer.of_cause("drift");
    says(&finding, "fix", "terraform state rm 'test_thing.a[\"x\"]'");
    says(&finding, "fix", "1 to import, 0 to add, 0 to change, 0 to destroy");
    says(&finding, "patch", "+  to = test_thing.a[\"x\"]\n+  id = \"second\"\n");

    let old = on("1.4.7", probing()).of(&made_again("z")).of_cause("drift");
    says(&old, "fix", "\nterraform import 'test_thing.a[\"x\"]' second");
    assert_eq!(old["patch"], Json::Null);

    let unlike = probing().of(&made_again("other")).of_cause("drift");
    says(&unlike, "fix", "Make the configured zone equal");
    says(&unlike, "evidence", "\"other\"");
    assert_eq!(unlike["patch"], Json::Null);

    let import = "import {\n to = test_thing.a[\"x\"]\n id = \"second\"\n}";
    let skipped = about("").of(&made_again("z").file("imports.tf", import)).of_cause("drift");
    says(&skipped, "fix", "An import block does nothing for it");

    let unprobed = about("").of(&made_again("z")).of_cause("drift");
    says(&unprobed, "fix", "take its key out of for_each");
    let by_id = about("test_thing.a[\"x\"]").with(|it| it.query.id = Some("second".into()));
    assert_eq!(by_id.of(&made_again("z")).of_cause("drift")["proved"], true);
}

#[test]
fn a_declared_object_that_exists_is_imported_and_not_taken_out() {
    let scenario = Scenario::new(&thing("a", "value = 1")).drifted("live", json!({"value": "1"}));
    let answer = about("test_thing.a").with(|it| it.query.id = Some("live".into())).of(&scenario);
    assert_eq!(answer.labels(), ["● unmanaged  test_thing.a"]);
    answer.has(0, "fix", "1 to import, 0 to add, 0 to change, 0 to destroy");
}

#[test]
fn a_key_after_a_dot_is_respelled() {
    let body = "tags = { Owner = 2 }; lifecycle { ignore_changes = [tags.Owner] }";
    let scenario =
        Scenario::new(&thing("a", body)).stored("test_thing.a", json!({"tags": {"Owner": "1"}}));
    says(&about("").of(&scenario).of_cause("ignore_changes"), "patch", "[tags[\"Owner\"]]");
}

#[test]
fn an_import_suits_the_tool_and_its_version() {
    for (flavor, version, expected) in [
        (Flavor::Terraform, "1.12.0", "identity = { id = \"stray\" }"),
        (Flavor::Terraform, "1.11.4", "  id = \"stray\"\n"),
        (Flavor::OpenTofu, "1.11.5", "  id = \"stray\"\n"),
        (Flavor::Terraform, "1.3.0", "terraform import test_thing.stray stray"),
    ] {
        let text = "terraform {\nrequired_providers {\ntest = { source = \"registry.terraform.io/hashicorp/test\" }\n}\n}\n";
        let mut scenario =
            Scenario::new(&(text.to_owned() + &thing("a", ""))).stored("test_thing.a", json!({}));
        scenario.flavor = flavor;
        let scenario = scenario.drifted("stray", json!({"value": "by hand"}));
        let answer = on(version, about("").with(|it| it.query.probe = true)).of(&scenario);
        says(&answer.of_cause("unmanaged"), "fix", expected);
    }
}

#[test]
fn a_replacement_that_takes_others_along_is_not_advised() {
    let scenario =
        Scenario::new(&(thing("a", "value = 1") + &thing("b", "zone = test_thing.a.id")))
            .stored("test_thing.a", json!({"value": "1"}))
            .stored("test_thing.b", json!({"zone": "test_thing.a"}));
    let question =
        about("test_thing.a").with(|it| it.query.observed = vec!["value=2".parse().unwrap()]);
    let finding = question.of(&scenario).of_cause("read_gap");
    assert_eq!(
        finding["fix"],
        "Correct the object by hand. With -replace, the plan would also destroy test_thing.b."
    );
}

#[test]
fn a_targeted_destroy_names_the_dependency_that_widens_it() {
    let each = "for_each = { a = 1, b = 1 }";
    let text = thing("server", each)
        + &thing("disk", &format!("{each}; value = test_thing.server[each.key].id"));
    let scenario = ["a", "b"].iter().fold(Scenario::new(&text), |all, key| {
        let needs = json!({"dependencies": ["test_thing.server"]});
        all.stored(&format!("test_thing.server[\"{key}\"]"), json!({"id": key})).stored_with(
            &format!("test_thing.disk[\"{key}\"]"),
            json!({"value": key}),
            needs,
        )
    });
    let question = about("test_thing.disk[\"a\"]").with(|it| {
        it.options.mode = Mode::Destroy;
        it.options.targets = vec!["test_thing.server[\"b\"]".parse().unwrap()];
    });
    let answer = question.of(&scenario);
    assert_eq!(answer.labels(), ["● depends_on_target  test_thing.disk[\"a\"]"]);
    answer.has(0, "summary", "depends on test_thing.server");
}

#[test]
fn an_orphan_beside_a_missing_key_is_not_blamed_for_refresh_only() {
    let text = thing("q", "for_each = { west = 1 }; zone = each.key")
        + "output \"o\" { value = test_thing.q[\"west\"].id }";
    let scenario = Scenario::new(&text).stored("test_thing.q[\"south\"]", json!({"zone": "south"}));
    let answer = about("").with(|it| it.options.mode = Mode::RefreshOnly).of(&scenario);
    let blamed =
        answer.explanation.findings.iter().filter(|it| it.summary.starts_with("Refresh-only"));
    assert_eq!(
        blamed.map(|it| it.address.clone().unwrap()).collect::<Vec<_>>(),
        ["test_thing.q[\"west\"]"]
    );
}
