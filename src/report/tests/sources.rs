use super::*;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{SourceFile, Span};
use crate::report::{Role, diagnostics, hcl};

fn span(name: &str, text: &str, part: &str) -> Span {
    let start = text.find(part).expect("the part is in the text");
    SourceFile::new(name, text).span(start..start + part.len())
}

fn told(span: &Span, mask: &Mask) -> Vec<String> {
    plain(&diagnostics::lines(
        &Diagnostic::error("Bad", "It is bad.").hint("Mend it.").at(span),
        mask,
    ))
}

#[test]
fn a_diagnostic_has_its_place_excerpt_and_next_step() {
    let expected = [
        "Error: Bad",
        "  at main.tf:2",
        "    2 │   名 = var.x",
        "      │        ^^^^^",
        "  It is bad.",
        "  Next: Mend it.",
    ];
    for text in ["a {\n  名 = var.x\n}\n", "\u{feff}a {\r\n\t名 = var.x\r\n}", "a {\n  名 = var.x"]
    {
        assert_eq!(told(&span("main.tf", text, "var.x"), &Mask::revealing()), expected);
    }
}

#[test]
fn any_span_of_any_text_has_an_excerpt() {
    let file =
        SourceFile::new("main.tf", "\u{feff}é = \"${a\\\r\n\n<<E\n/*\ntoken = \"secret é\" %{");
    let mask = Mask::of([]);
    for start in 0..=file.text().len() {
        for end in start..=file.text().len() {
            let lines = told(&file.span(start..end), &mask).join("\n");
            assert!(lines.contains('│') && !lines.contains("secret"), "{lines}");
        }
    }
}

#[test]
fn the_excerpt_of_a_huge_line_is_the_part_at_fault() {
    let text = format!("{}FAULT{}", "a ".repeat(5000), " b".repeat(5000));
    let lines = told(&span("main.tf.json", &text, "FAULT"), &Mask::revealing());
    assert!(lines[2].len() < 200);
    assert_eq!(lines[2].chars().position(|c| c == 'F'), lines[3].chars().position(|c| c == '^'));
}

#[test]
fn a_variable_file_shows_no_values_while_nothing_says_which_are_secret() {
    let failed = Plan::failed(&Options::new(Mode::Normal), Vec::new());
    let lines =
        told(&span("prod.tfvars", "password = \"hunter2\n", "\"hunter2"), &Mask::of([&failed]));
    assert_eq!(lines[2], "    1 │ password = (sensitive)");
    let shown = |text| told(&span("main.tf", text, "="), &Mask::of([&failed])).swap_remove(2);
    assert_eq!(shown("db_password = \"hunter2\" oops"), "    1 │ db_password = (sensitive)");
    let variable = "variable \"a\" {\n  default = \"hunter2\"\n  sensitive = true\n}";
    assert_eq!(shown(variable), "    2 │   default = (sensitive)");
    assert_eq!(shown("name = \"shop\" oops"), "    1 │ name = \"shop\" oops");
}

#[test]
fn the_same_error_in_many_instances_is_told_once_and_before_warnings() {
    let errors = (0..5).map(|n| Diagnostic::error("Bad", "").about(format!("a.b[{n}]")));
    let all: Vec<_> = std::iter::once(Diagnostic::warning("Odd", "")).chain(errors).collect();
    let expected = ["Error: Bad", "  in a.b[0], a.b[1], a.b[2] and 2 more", "", "Warning: Odd"];
    assert_eq!(plain(&diagnostics::all(&all, &Mask::revealing())), expected);
}

#[test]
fn source_is_coloured_by_token() {
    let text = "resource \"a\" {\n  n = \"x${max(1)}\" # why\n}";
    let lines = hcl::lines(&span("main.tf", text, text), &Mask::revealing());
    let coloured = lines.iter().flat_map(|line| &line.0).filter(|it| it.role() != Role::Plain);
    let expected = [
        (Role::Keyword, "resource"),
        (Role::String, "\"a\""),
        (Role::Name, "n"),
        (Role::String, "\"x"),
        (Role::Keyword, "${"),
        (Role::Accent, "max"),
        (Role::Number, "1"),
        (Role::Keyword, "}"),
        (Role::String, "\""),
        (Role::Comment, "# why"),
    ];
    assert_eq!(coloured.map(|it| (it.role(), it.text())).collect::<Vec<_>>(), expected);
}
