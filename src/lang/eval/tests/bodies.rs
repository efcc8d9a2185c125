use super::*;
use crate::base::schema::{Attribute, Block, NestedBlock, Nesting};
use crate::base::value::{Fields, Path, Step};
use crate::lang::eval::{decode, locate};
use crate::lang::syntax::{Body, parse_file};

/// `rule` blocks of this nesting, at most two, each with a required `port`.
fn rules(nesting: Nesting) -> Block {
    let port = Attribute { required: true, ..Attribute::of(Type::Number) };
    let block = Block::new([("port", port)].into_iter().collect(), Fields::default());
    let nested = NestedBlock { nesting, block, min_items: 0, max_items: 2 };
    Block::new(Fields::default(), [("rule", nested)].into_iter().collect())
}

/// A `;` stands for a line break, and text in braces is JSON.
fn body(text: &str) -> Body {
    let name = if text.starts_with('{') { "test.tf.json" } else { "test.tf" };
    parse_file(&SourceFile::new(name, text.replace(';', "\n"))).unwrap()
}

fn decoded(text: &str, schema: &Block) -> Result<Value, Diagnostic> {
    decode(&body(text), schema, &Variables::new()).map_err(|mut errors| errors.remove(0))
}

#[track_caller]
fn check(schema: &Block, rows: &[(&str, &str)]) {
    check_with(rows, |text| decoded(text, schema));
}

#[test]
fn arguments_are_held_to_the_schema() {
    let id = Attribute { computed: true, ..Attribute::of(Type::String) };
    let size = Attribute { required: true, ..Attribute::of(Type::Number) };
    let schema = Block::new([("id", id), ("size", size)].into_iter().collect(), Fields::default());
    let rows = [
        (r#"size = "1""#, "{id = null, size = 1}"),
        ("", "error: Missing required argument"),
        ("size = []", "error: Incorrect attribute value type"),
        ("size = 1; szie = 1", "error: Unsupported argument"),
        ("size = 1; id = 1", r#"{id = "1", size = 1}"#),
    ];
    check(&schema, &rows);
}

#[test]
fn blocks_gather_by_their_nesting() {
    let two = "rule { port = 80 }; rule { port = 443 }";
    let lists = [
        ("", "{rule = list[]}"),
        (two, "{rule = list[{port = 80}, {port = 443}]}"),
        (r#"{"rule": [{"port": "${1 + 1}"}]}"#, "{rule = list[{port = 2}]}"),
        (&format!("{two}; {two}"), "error: Too many rule blocks"),
    ];
    check(&rules(Nesting::List), &lists);
    check(&rules(Nesting::Set), &[(two, "{rule = set[{port = 443}, {port = 80}]}")]);
    check(&rules(Nesting::Single), &[("", "{rule = null}"), (two, "error: Duplicate rule block")]);
    check(&rules(Nesting::Group), &[("", "{rule = {port = null}}")]);
    check(&rules(Nesting::Map), &[(r#"rule "a" { port = 1 }"#, "{rule = map{a = {port = 1}}}")]);
}

#[test]
fn a_list_of_objects_may_be_written_as_blocks() {
    let ty = Type::list(Type::object([("port", Type::Number)]));
    let rule = Attribute { optional: true, ..Attribute::of(ty) };
    let schema = Block::new([("rule", rule)].into_iter().collect(), Fields::default());
    let rows = [
        ("", "{rule = null}"),
        ("rule = []", "{rule = list[]}"),
        (&dynamic("[]", "1"), "{rule = null}"),
        ("rule {}", "{rule = list[{port = null}]}"),
        ("rule = []; rule {}", "error: Unsupported argument"),
    ];
    check(&schema, &rows);
}

fn dynamic(for_each: &str, port: &str) -> String {
    format!("dynamic \"rule\" {{; for_each = {for_each}; content {{ port = {port} }}; }}")
}

#[test]
fn dynamic_blocks_expand_in_place() {
    let mixed = format!("{}; rule {{ port = 2 }}", dynamic("[1]", "rule.value"));
    let rows = [
        (&*mixed, "{rule = list[{port = 1}, {port = 2}]}"),
        (&dynamic("{ 8 = null }", "rule.key"), "{rule = list[{port = 8}]}"),
        (&dynamic("var.list", "rule.value"), "{rule = ?list of object}"),
        (&dynamic("var.secret_rows", "rule.key"), "{rule = list[{port = !0}]}"),
        (&dynamic("null", "1"), "error: Invalid dynamic for_each value"),
        (r#"dynamic "rule" { for_each = [] }"#, "error: Missing dynamic content block"),
        (&dynamic("[]", "1").replace("rule", "rlue"), "error: Unsupported block type"),
    ];
    check(&rules(Nesting::List), &rows);
}

#[test]
fn no_error_in_a_dynamic_block_quotes_a_secret() {
    let labelled =
        dynamic("var.secrets", "1").replace("content", "labels = [{}[rule.value]]; content");
    let in_argument = dynamic("var.secrets", "{}[rule.value]");
    for (text, nesting) in [(in_argument, Nesting::List), (labelled, Nesting::Map)] {
        let error = decoded(&text, &rules(nesting)).unwrap_err();
        assert_eq!(error.summary, "Invalid index");
        assert!(!format!("{error:?}").contains(SECRET), "{text} gave {error:?}");
    }
}

#[test]
fn a_path_leads_to_the_argument_that_set_it() {
    let body = body(&format!("rule {{ port = 1 }}; {}", dynamic("[2, 3]", "rule.value")));
    let text = |index| {
        let path =
            Path::attribute("rule").join(Step::Index(index)).join(Step::Attribute("port".into()));
        locate(&body, &rules(Nesting::List), &path).unwrap().text().to_owned()
    };
    assert_eq!([text(0), text(2)], ["1", "rule.value"]);
}
