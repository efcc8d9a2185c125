use super::*;

const DOCUMENT: &str = r#"
resource "terraform_data" "task" {
  input = jsonencode({ name = "web", effect = "Allow", port = 8080, password = var.word })
}"#;

#[test]
fn addresses_and_keys() {
    let config = r#"resource "test_thing" "a" { for_each = toset([]) }"#;
    let scenario =
        with_secret(r#""operator""#, config).stored(r#"test_thing.a["operator"]"#, json!({}));
    Forms::of(&scenario)
        .show("text markdown trace compare why explorer", r#"test_thing.a["operator"]"#)
        .show("graph", "operator");
}

#[test]
fn a_value_with_the_same_text_as_a_secret() {
    let config = r#"
locals { engine = "postgres" }
resource "test_thing" "a" {
  value  = local.engine
  secret = var.word
}"#;
    let scenario = with_secret(r#""postgres""#, config)
        .stored("test_thing.a", json!({ "value": "mysql", "secret": "postgres" }));
    Forms::of(&scenario)
        .show("text", r#""mysql" → "postgres""#)
        .show("markdown compare why explorer", r#""postgres""#)
        .show("trace source", r#"engine = "postgres""#)
        .show("source", "default = (sensitive)");
}

#[test]
fn an_ordinary_argument_whose_value_also_feeds_a_sensitive_one() {
    let config = r#"
variable "name" { default = "prod-journal" }
resource "test_thing" "a" {
  value  = "out/${var.name}"
  secret = var.name
}
output "name" { value = var.name }"#;
    let stored = json!({ "value": "out/prod-ledger", "secret": "prod-ledger", "size": "of out/prod-ledger" });
    Forms::of(&Scenario::new(config).stored("test_thing.a", stored))
        .show("text", r#""out/prod-ledger" → "out/prod-journal""#)
        .show("text", r#"name = "prod-journal""#)
        .show("text", r#"size = "of out/prod-ledger""#)
        .show("markdown compare why explorer", "out/prod-journal")
        .show("trace", "var.name = (sensitive)");
}

#[test]
fn the_words_of_a_document_that_holds_a_secret() {
    let config = r#"
locals { effect = "Allow" }
resource "test_thing" "a" { tags = { effect = local.effect, port = 8080 } }"#;
    let scenario = with_secret(r#""hunter-two""#, &format!("{DOCUMENT}{config}"))
        .stored("test_thing.a", json!({ "tags": { "effect": "Deny", "port": "80" } }));
    Forms::of(&scenario)
        .hide("hunter")
        .show("text", r#""Deny" → "Allow""#)
        .show("markdown compare why explorer", r#""8080""#)
        .show("trace source", r#"effect = "Allow""#);
}

#[test]
fn our_own_wording_and_a_providers() {
    let config = r#"
output "a" { value = [1][5] }
resource "test_thing" "b" { value = "refused" }"#;
    let forms = Forms::of(&with_secret(r#""index""#, config));
    forms.show("errors markdown explorer", "Invalid index").show("errors", "its indexes are");
    Forms::of(&with_secret(r#""cloud""#, config)).show("errors markdown", "The cloud said no.");
}

#[test]
fn a_whole_fix() {
    let config = r#"resource "test_thing" "web_new" { value = "web" }"#;
    let scenario = with_secret(r#""web_old""#, &format!("{DOCUMENT}\n{config}"))
        .stored("test_thing.web_old", json!({ "value": "web" }));
    Forms::of(&scenario)
        .show("why", "+moved { + from = test_thing.web_old + to = test_thing.web_new +}");
}

#[test]
fn no_fix_takes_its_keys_from_a_copy() {
    let config = r#"
data "test_lookup" "a" { key = var.word }
resource "test_thing" "a" {
  count = 1
  value = "${data.test_lookup.a.result}-b"
}"#;
    let depends = json!({ "dependencies": ["data.test_lookup.a"] });
    let scenario = with_secret(r#""hunter-two""#, config)
        .stored_with("test_thing.a[0]", json!({ "value": "hunter-two-a" }), depends.clone())
        .stored_with("test_thing.a[1]", json!({ "value": "hunter-two-b" }), depends);
    Forms::of(&scenario).hide("hunter").show("why", "change count to for_each");
}

#[test]
fn what_its_author_calls_nonsensitive() {
    let config = r#"
data "test_lookup" "a" { key = var.word }
resource "test_thing" "a" { value = nonsensitive(data.test_lookup.a.result) }"#;
    Forms::of(&with_secret(r#""public-enough""#, config))
        .show("text", r#"value = "public-enough""#);
}
