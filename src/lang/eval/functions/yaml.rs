mod decode;
mod encode;
mod outline;
mod scalar;

pub use outline::outline;

use super::signature::{ANY, Function, STRING};
use crate::base::value::{Type, Value};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("yamldecode", [STRING], Type::Dynamic, decode::decode),
        Function::new("yamlencode", [ANY.or_null()], Type::String, |it| {
            if !it.are_wholly_known() {
                return Ok(Value::unknown(Type::String));
            }
            encode::encode(&it[0]).map(Value::string)
        })
        .may_give_null(),
    ]
}

#[cfg(test)]
mod tests {
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn encoding_layout() {
        check(
            r#"
            [yamlencode(1.5), yamlencode(null), yamlencode("a"), yamlencode({})] => ["1.5\n...\n", "null\n...\n", "\"a\"\n", "{}\n"]
            yamlencode({ a = { b = [1, [2, 3], { c = [], d = [true] }] } }) => "\"a\":\n  \"b\":\n  - 1\n  - - 2\n    - 3\n  - \"c\": []\n    \"d\":\n    - true\n"
            yamlencode({ "a\nb" = [1, 2] }) => "? |-\n  a\n  b\n: - 1\n  - 2\n"
            yamlencode([var.string]) => ? string
            "#,
        );
    }

    #[test]
    fn encoding_strings() {
        check(
            r#"
            yamlencode(["a\nb", "a\n", "a\n\n", " a\n\nb"]) => "- |-\n  a\n  b\n- |\n  a\n- |+\n  a\n\n- |2-\n   a\n\n  b\n"
            yamlencode(["a \nb", "a\tb\n", "é\u001b\u007f\U0001F600"]) => "- \"a \\nb\"\n- \"a\\tb\\n\"\n- \"é\\e\\x7F\\U0001F600\"\n"
            yamlencode(format("%079d a  b", 1)) => format("\"%079d a\n  \\ b\"\n", 1)
            "#,
        );
    }

    #[test]
    fn decoding_scalars() {
        check(
            r#"
            yamldecode("[y, Off, tRUE, ~, '1', 017, 0o17, 0x1F, -0x1F, 1_000, .5e1, 12:30]") => [true, false, "tRUE", null, "1", 17, 15, 31, "-0x1F", "1_000", 5, "12:30"]
            yamldecode("[2024-2-9, 2023-02-29, 2024-02-29 10:00:00.5]") => ["2024-02-09T00:00:00Z", "2023-02-29", "2024-02-29T10:00:00Z"]
            yamldecode("[!!str 1, !!int '3', !!int 1_0, !!binary aGk=, !!null a]") => ["1", "3", 10, "aGk=", null]
            yamldecode("a: |-\n  1.50\nb: |\n  1.50\nc: |\n") => { a = "1.5", b = "1.50\n", c = tostring(null) }
            yamldecode("!Ref x") => ! the tag !Ref
            yamldecode(".nan") => ! NaN
            "#,
        );
    }

    #[test]
    fn decoding_documents() {
        check(
            r#"
            yamldecode("\ufeffa: [\r\n1\r\n]\r\nno: |\r\n  x") => { a = [1], "false" = "x" }
            yamldecode("d: &d {a: 1, b: 1}\ne: {a: 2, <<: *d, b: 2}").e => { a = 1, b = 2 }
            yamldecode("---\n") => null
            yamldecode(" # nothing") => ! no document
            yamldecode("a\n---\nb") => ! more than one document
            yamldecode("&a [*a]") => ! line 1: no complete value has this anchor
            yamldecode("<<: [{a: 1}]") => ! only one mapping
            yamldecode("a: 1\n~: 1") => ! line 2: a key must be
            yamldecode("a: [1") => ! not valid YAML
            yamldecode("a: \"\\") => ! not valid YAML
            "#,
        );
    }
}
