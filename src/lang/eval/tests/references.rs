use super::*;
use crate::base::host::Flavor;
use crate::lang::eval::Uses;
use crate::lang::syntax::parse_file;

/// Each reference as `REFERENT/REST`, then each provider, then each error.
fn listed(uses: &Uses) -> String {
    let references = uses.references.iter().map(|it| format!("{}/{}", it.referent, it.rest));
    let providers = uses.providers.iter().map(|it| format!("provider {}", it.value));
    let errors = uses.diagnostics.iter().map(|it| it.summary.clone());
    references.chain(providers).chain(errors).collect::<Vec<_>>().join(", ")
}

#[test]
fn an_expression_names_its_references() {
    for (text, wanted) in [
        (r#"a_b.c["k"].id"#, r#"a_b.c/["k"].id"#),
        ("data.a_b.c[count.index].id", "data.a_b.c/, count.index/"),
        ("resource.lazy.c[*].id", "lazy.c/"),
        ("[for local in var.a : local.b if self.c]", "var.a/, self/c"),
        (r#""%{for v in v.a}${v.b}${module.m.out}%{endfor}""#, "v.a/, module.m/out"),
        ("provider::time::parse(path.root)", "path.root/, provider time"),
        ("convert(var.a, list(string))", "var.a/"),
        ("[var, data.a_b]", "Invalid reference, Invalid reference"),
        ("each.index", r#"Invalid "each" attribute"#),
    ] {
        let mut uses = Uses::new(Flavor::Terraform);
        uses.add_expr(&expr(text));
        assert_eq!(listed(&uses), wanted, "{text}");
    }
}

#[test]
fn an_iterator_is_no_reference_inside_its_own_block() {
    let text = "dynamic \"rule\" {\nfor_each = rule.outer\ncontent {\nport = rule.value + local.base\n}\n}";
    let mut uses = Uses::new(Flavor::Terraform);
    uses.add_body(&parse_file(&SourceFile::new("test.tf", text)).unwrap(), None);
    assert_eq!(listed(&uses), "rule.outer/, local.base/");
}

#[test]
fn a_plain_reference_may_be_quoted_but_not_computed() {
    let read = |text, flavor| Reference::from_expr(&expr(text), flavor).map(|it| it.referent);
    assert_eq!(read(r#""module.m""#, Flavor::Terraform), Ok(Referent::ModuleCall("m".into())));
    assert_eq!(read("a_b.c[1 + 1]", Flavor::Terraform).unwrap_err().summary, "Invalid expression");
    assert_eq!(read("tofu.workspace", Flavor::OpenTofu), Ok(Referent::Workspace));
    assert!(matches!(read("tofu.workspace", Flavor::Terraform), Ok(Referent::Resource(_))));
}
