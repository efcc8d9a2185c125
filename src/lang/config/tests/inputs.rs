use super::*;

fn values(files: Files<'_>, assignments: &[Assignment]) -> (Vec<String>, Diagnostics) {
    let (values, diagnostics) =
        root_values(&loaded(files).module, assignments, &host(Flavor::Terraform, files));
    (
        values.iter().map(|(name, it)| format!("{name} {} {}", it.value, it.origin)).collect(),
        diagnostics,
    )
}

fn flag(name: &str, text: &str) -> Assignment {
    Assignment::Flag { name: name.into(), text: text.into() }
}

fn environment(name: &str) -> Assignment {
    Assignment::Environment { name: name.into(), text: "0".into() }
}

#[test]
fn later_sources_win() {
    let declared =
        ["a", "b", "c", "d", "e", "f", "g"].map(|it| format!("variable {it:?} {{}}\n")).concat();
    let files = [
        ("main.tf", &*declared),
        ("terraform.tfvars", "b = 1\nc = 1"),
        ("terraform.tfvars.json", r#"{"c": "${2}", "d": 2}"#),
        ("10.auto.tfvars.json", r#"{"d": 3, "e": 3}"#),
        ("9.auto.tfvars", "e = 4\nf = never_evaluated"),
        ("named.tfvars", "f = 6\ng = 6"),
    ];
    let file = Assignment::File("named.tfvars".into());
    let given = [
        flag("f", "5"),
        file,
        flag("g", "7"),
        environment("a"),
        environment("b"),
        environment("other"),
    ];
    let (found, diagnostics) = values(&files, &given);
    assert_eq!(diagnostics, []);
    assert_eq!(
        found,
        [
            r#"a "0" TF_VAR_a"#,
            "b 1 terraform.tfvars",
            r#"c "$${2}" terraform.tfvars.json"#,
            "d 3 10.auto.tfvars.json",
            "e 4 9.auto.tfvars",
            "f 6 named.tfvars",
            r#"g "7" -var"#,
        ]
    );
}

#[test]
fn text_is_parsed_only_for_types_that_need_it() {
    for (ty, wanted) in [
        ("", r#""[1]""#),
        ("type = string", r#""[1]""#),
        ("type = any", "[1]"),
        ("type = set(number)", "[1]"),
    ] {
        let (found, _) =
            values(&[("main.tf", &format!("variable \"a\" {{ {ty} }}"))], &[flag("a", "[1]")]);
        assert_eq!(found, [format!("a {wanted} -var")]);
    }
}

#[test]
fn says_what_is_missing_or_undeclared() {
    let main = ("main.tf", "\nvariable \"region\" {}");
    let (_, found) = values(&[main, ("terraform.tfvars", "regoin = 1")], &[]);
    assert_eq!(errors(&found), ["main.tf:2 No value for required variable"]);
    assert_eq!(found[0].hint.as_deref(), Some("Did you mean \"region\"?"));
    assert_eq!(errors(&values(&[main], &[flag("zone", "a")]).1), ["Value for undeclared variable"]);
    assert_eq!(
        errors(&values(&[main], &[Assignment::File("gone.tfvars".into())]).1),
        ["Failed to read file"]
    );
}

#[test]
fn a_malformed_secret_is_not_echoed() {
    let main = ("main.tf", "variable \"a\" {\ntype = list(string)\nsensitive = true\n}");
    let (_, found) = values(&[main], &[flag("a", "[\"x\" hunter2]")]);
    assert!(found[0].span.is_none() && !format!("{found:?}").contains("hunter2"));
}
