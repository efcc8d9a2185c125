//! Functions that change a value's type or marks.

use super::Result;
use super::arguments::Arguments;
use super::error::bad_argument;
use super::signature::{ANY, Function};
use crate::base::host::Flavor;
use crate::base::value::{Kind, Marks, Type, Value, convert};

pub fn functions() -> Vec<Function> {
    let any = |name, body| {
        let anything = ANY.or_null().or_unknown().with_marks();
        Function::new(name, [anything], Type::Dynamic, body).may_give_null()
    };
    vec![
        any("tobool", |it| to(it, Type::Bool)),
        any("tonumber", |it| to(it, Type::Number)),
        any("tostring", |it| to(it, Type::String)),
        any("tolist", |it| to(it, Type::list(Type::Dynamic))),
        any("toset", |it| to(it, Type::set(Type::Dynamic))),
        any("tomap", |it| to(it, Type::map(Type::Dynamic))),
        any("sensitive", |it| Ok(it[0].clone().marked(Marks::SENSITIVE))),
        any("nonsensitive", |it| Ok(nonsensitive(&it[0]))),
        any("issensitive", |it| {
            let is_sensitive = it[0].marks().sensitive;
            let is_decided =
                it[0].is_known() || is_sensitive && it.host()?.flavor == Flavor::Terraform;
            Ok(if is_decided { is_sensitive.into() } else { Value::unknown(Type::Bool) })
        }),
        any("ephemeralasnull", |it| Ok(ephemeral_as_null(&it[0]))),
    ]
}

fn to(arguments: &Arguments, ty: Type) -> Result {
    let value = &arguments[0];
    match convert(value, &ty) {
        Ok(converted) if value.is_known() => Ok(converted),
        // Terraform drops an unknown's refinements here (case `fn-edge-cases`), and even its element type.
        Ok(_) => Ok(Value::unknown(ty).marked(value.marks())),
        Err(error) => {
            let given = value.as_str().map_or("this value".into(), |text| arguments.quote(text));
            Err(bad_argument(0, format!("cannot convert {given} to {ty}: {error}")))
        }
    }
}

/// It lifts our own marks too, since its author says that the value may be shown.
fn nonsensitive(value: &Value) -> Value {
    let is_set = matches!(value.kind(), Kind::Set(..));
    let shown = if is_set { value.deeply_unmarked() } else { value.clone().unmarked() };
    shown.marked(Marks::declared(false, value.marks().ephemeral))
}

fn ephemeral_as_null(value: &Value) -> Value {
    if !value.marks().ephemeral {
        return value.map_children(|_, child| ephemeral_as_null(child));
    }
    let blank = if value.is_known() { Value::null } else { Value::unknown };
    blank(value.ty()).marked(Marks { ephemeral: false, ..value.marks() })
}

#[cfg(test)]
mod tests {
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn types() {
        check(
            r#"
            [tobool("true"), tonumber("1e3"), tostring(1.50)] => [true, 1000, "1.5"]
            tolist([1, "a"]) => split(",", "1,a")
            tolist(toset(["b", "a", "b"])) => split(",", "a,b")
            tomap({ a = 1, b = "x" }).a => "1"
            tonumber("one") => ! cannot convert "one" to number
            tostring([]) => ! cannot convert
            tolist(var.list) => ? list of any type
            tonumber(var.list) => ! cannot convert
            "#,
        );
    }

    #[test]
    fn marks() {
        check(
            r#"
            [for it in [1, sensitive(null), [sensitive(1)]] : issensitive(it)] => [false, true, false]
            issensitive(var.string) => ? bool
            issensitive(tostring(sensitive(var.any))) => true
            nonsensitive(sensitive([sensitive(1), 2])) => [sensitive(1), 2]
            tolist([sensitive("a"), "b"])[1] => "b"
            ephemeralasnull({ a = [var.ephemeral, 1] }) => { a = [tostring(null), 1] }
            ephemeralasnull(sensitive(var.ephemeral)) => sensitive(tostring(null))
            "#,
        );
    }
}
