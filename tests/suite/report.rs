//! What is printed about real plans.

mod exports;
mod json;

mod text;

use std::io::{self, Write};

use planscope::report::text::Style;
use serde_json::json;

use crate::scenario::Scenario;

const PLAIN: Style = Style { colour: false, width: 100 };

fn written(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).expect("memory takes every write");
    String::from_utf8(out).expect("the output is UTF-8")
}

/// The count falls from two to one, and both objects have drifted.
fn shrinking() -> Scenario {
    let config = r#"resource "test_thing" "a" {
  count = 1
  value = "after"
}
output "values" { value = test_thing.a[*].value }
"#;
    ["test_thing.a[0]", "test_thing.a[1]"]
        .into_iter()
        .fold(Scenario::new(config), |scenario, address| {
            scenario
                .stored(address, json!({ "value": "before" }))
                .drifted(address, json!({ "value": "current" }))
        })
        .stored_output("values", json!(["before", "before"]))
}
