//! The list by cause, marks that are kept, searching, and rows at real size.

use insta::assert_snapshot;

use super::*;

const FLEET: &str = r#"locals {
  tags = { Team = "web" }
}

resource "test_thing" "web" {
  count = 5
  zone  = count.index == 3 ? "b" : "a"
  tags  = local.tags
}

resource "test_thing" "only" {
  count = 1
  value = "new"
}

resource "test_thing" "steady" {
  value  = "arn:steady"
  secret = "hunter2"
}
"#;

const TEAM: &str = "[[risk]]\nrule = 'rezoned'\naddress = '*'\nattribute = 'zone'\nreason = 'it loses its address'";

/// A tag on five instances, of which one is also replaced, and one other update.
fn fleet(main: &str) -> impl Fn(Mode) -> Plan + Send + Sync + use<> {
    let web = |it: Scenario, index| {
        it.stored(
            &format!("test_thing.web[{index}]"),
            json!({"id": format!("i-0{index}"), "zone": "a", "tags": {}}),
        )
    };
    let scenario = (0..5)
        .fold(Scenario::new(main), web)
        .stored("test_thing.only[0]", json!({"id": "o", "value": "old"}))
        .stored(
            "test_thing.steady",
            json!({"id": "s", "value": "arn:steady", "secret": "hunter2"}),
        );
    planner(scenario)
}

fn by_cause(size: (u16, u16)) -> Screen {
    let mut screen = Screen::open(size, fleet(FLEET));
    screen.set_team_file(TEAM).press("c");
    screen
}

#[test]
fn risks_come_first_and_the_common_cause_last() {
    assert_snapshot!(frames(&mut by_cause(SMALL)));
}

#[test]
fn the_tree_counts_risks_and_says_which_they_are() {
    let mut screen = Screen::open(WIDE, fleet(FLEET));
    screen.lacks("RISKS").shows(&["No built-in risk rule covers the provider test."]);
    screen.set_team_file(TEAM).shows(&["RISKS 1"]).shows(&[
        "!",
        "± [3]",
        r#"zone "a" → "b", tags"#,
    ]);
    screen
        .press("f")
        .click("risky")
        .shows(&["1 of 7 match"])
        .shows(&["! rezoned: replaced: it loses its address"]);
    screen.set_team_file("[[risk]]").lacks("RISKS").shows(&["Warning: Invalid .planscope.toml"]);
}

#[test]
fn marking_a_cause_leaves_the_other_changes_of_its_objects_open() {
    let mut screen = by_cause(WIDE);
    screen
        .click("5 instances")
        .press("\r ")
        .shows(&["✓", "5 instances"])
        .shows(&["4 of 6 reviewed"]);
    screen.shows(&["!", "test_thing.web[3]", "zone"]).press("g ").shows(&["5 of 6 reviewed"]);
    screen
        .press("c")
        .shows(&["✓", "[3]"])
        .press("c ")
        .shows(&["4 of 6 reviewed"])
        .shows(&["✓", "5 instances"]);
}

#[test]
fn a_cause_opens_its_line_and_keeps_its_fold_over_a_save() {
    let mut screen = by_cause(WIDE);
    screen.click("5 instances").shows(&["~ test_thing.web[4]", "Team"]).press("jje");
    assert_eq!(screen.edited, ["main.tf:2"]);
    screen
        .save(fleet(&FLEET.replace("\"new\"", "\"newer\"")))
        .shows(&["\"newer\""])
        .shows(&["▶", "web[1]"]);
}

#[test]
fn the_unreviewed_filter_empties_as_rows_are_marked() {
    let mut screen = by_cause(SMALL);
    screen.press("U").shows(&["only unreviewed"]).shows(&["6 of 7 match"]);
    screen
        .press(" ")
        .lacks("zone")
        .shows(&["▶", "only[0]"])
        .press(" ")
        .shows(&["▶", "5 instances"]);
    screen.press(" ").shows(&["Nothing is left"]).press("U").shows(&["✓ 6 of 6 reviewed"]);
}

#[test]
fn marks_survive_a_quit_until_their_change_is_another() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("state/marks.json");
    let run = |main: &str| Screen::keeping_marks(WIDE, &file, fleet(main));
    run(FLEET)
        .press("c")
        .click("5 instances")
        .press(" ")
        .click("only[0]")
        .press(" ")
        .shows(&["5 of 6 reviewed"]);
    let text = std::fs::read_to_string(&file).unwrap();
    assert_eq!(text, include_str!("../../fixtures/reviewed-v1.json").trim_end());
    for word in ["test_thing", "web", "old", "new", "Team"] {
        assert!(!text.contains(word), "{word} in {text}");
    }
    run(FLEET).shows(&["5 of 6 reviewed"]).press("c").shows(&["✓", "5 instances"]);
    run(&FLEET.replace("\"new\"", "\"newer\"")).shows(&["4 of 6 reviewed"]);
    run(FLEET).shows(&["4 of 6 reviewed"]);
}

#[test]
fn a_damaged_file_of_marks_is_replaced_and_a_newer_one_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("marks.json");
    let run = || Screen::keeping_marks(WIDE, &file, fleet(FLEET));
    std::fs::write(&file, "{\"version\": 1, \"rev").unwrap();
    run().press(" ");
    run().shows(&["1 of 6 reviewed"]);
    std::fs::write(&file, "{\"version\": 2}").unwrap();
    run().shows(&["a newer planscope wrote it"]).press(" ").shows(&["1 of 6 reviewed"]);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "{\"version\": 2}");
}

#[test]
fn a_search_finds_attributes_values_and_ids_and_never_a_secret() {
    for (query, found, row) in [
        ("tags", 5, "[4]"),
        ("zone", 1, "[3]"),
        ("OLD", 1, "only[0]"),
        ("i-02", 1, "[2]"),
        ("arn:steady", 1, "steady"),
        ("web !tags", 1, "[3]"),
        ("!web !steady", 1, "only[0]"),
        ("hunter2", 0, "Nothing matches"),
    ] {
        let mut screen = Screen::open(WIDE, fleet(FLEET));
        screen
            .press(&format!("/{query}\r"))
            .shows(&[&format!(" {found} of 7 match")])
            .shows(&[row]);
    }
}

#[test]
fn a_block_with_a_count_of_one_takes_one_row() {
    Screen::open(SMALL, fleet(FLEET))
        .shows(&["~ test_thing.only[0]", r#"value "old" → "new""#])
        .lacks("count 1");
}

#[test]
fn the_title_and_the_filters_count_alike() {
    let scenario = shop(MAIN).drifted("s-1", serde_json::Value::Null);
    let mut screen = Screen::open((180, 36), planner(scenario));
    screen.shows(&["+2 ~1 ±1 -1 · 3 drifted · 1 unchanged · 1 output"]).press("f");
    for [name, count] in [
        ["+ create  ", "2"],
        ["~ update  ", "1"],
        ["drifted   ", "3"],
        ["outputs   ", "1"],
        ["changes   ", "6"],
    ] {
        screen.shows(&[&format!("{name:<16}{count:>6}")]);
    }
}

#[test]
fn a_long_address_keeps_its_key() {
    let main = "resource \"test_thing\" \"a_name_that_is_far_too_long_for_the_row_that_it_must_fit_in_at_this_size\" {\n count = 1\n}";
    Screen::open((60, 24), planner(Scenario::new(main))).shows(&[
        "▶ + ",
        "…",
        "this_size[0]",
        "● ●",
    ]);
}

#[test]
fn a_templates_error_opens_the_template() {
    let main = "resource \"test_thing\" \"a\" {\n value = templatefile(\"t/a.tftpl\", {})\n}";
    let scenario = Scenario::new(main).file("t/a.tftpl", "one\ntwo ${missing}\n");
    assert_eq!(Screen::open(WIDE, planner(scenario)).press("e").edited, ["t/a.tftpl:2"]);
}

#[test]
fn copied_source_ends_with_a_newline() {
    let copied = open(WIDE).press("/steady\rv\ty").copied.concat();
    assert_eq!(copied, "resource \"test_thing\" \"steady\" {\n  value = \"same\"\n}\n");
}

#[test]
fn compare_shows_values_at_120_columns() {
    let main = "resource \"test_thing\" \"a_name_that_would_take_up_half_of_the_row_by_itself\" {\n tags = { AnUnusuallyLongCostCenter = \"cc-4711\" }\n}";
    let address = "test_thing.a_name_that_would_take_up_half_of_the_row_by_itself";
    let scenario = Scenario::new(main)
        .stored(address, json!({"tags": {"AnUnusuallyLongCostCenter": "cc-0815"}}));
    Screen::open((120, 30), planner(scenario)).press("2").shows(&[
        "▶≠",
        "\"cc-4711\"",
        "\"cc-0815\"",
    ]);
}

#[test]
fn compare_calls_nothing_different_from_what_is_absent() {
    let (good, failed) = (planner(shop(MAIN)), planner(Scenario::new("not valid")));
    let mut screen =
        Screen::open(
            WIDE,
            move |mode| if mode == Mode::Normal { good(mode) } else { failed(mode) },
        );
    screen.press("2").shows(&["one side is not planned"]).lacks("≠");
    open(WIDE)
        .press("2/flag[1]\r")
        .shows(&["▶≠", "flag[1]"])
        .shows(&["value", "\"current\""])
        .lacks("≠ value");
}

#[test]
fn with_a_base_it_opens_by_cause_and_says_what_is_pending() {
    let base = fleet(&FLEET.replace("Team = \"web\"", ""))(Mode::Normal);
    let mut screen = Screen::paused(WIDE, fleet(FLEET));
    screen.set_base(planscope::planner::review::Base::new("main", base));
    screen
        .resume()
        .shows(&["By cause", "this branch 5 · pending 2"])
        .shows(&["only[0]", "pending"]);
    screen.press("c").shows(&["Instances"]).lacks("By cause");
}
