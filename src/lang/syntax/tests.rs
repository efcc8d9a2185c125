use super::*;
use crate::base::limits::STACK_BYTES;
use crate::base::value::Kind;

/// The tree as text, with every grouping spelled out.
fn shape(expr: &Expr) -> String {
    let list = |items: &[Expr]| items.iter().map(shape).collect::<Vec<_>>().join(" ");
    match &expr.kind {
        ExprKind::Literal(value) => match value.kind() {
            Kind::String(text) => format!("{text:?}"),
            Kind::Number(number) => number.to_string(),
            Kind::Bool(truth) => truth.to_string(),
            _ => "null".into(),
        },
        ExprKind::Template(parts) => format!("<{}>", template_shape(parts)),
        ExprKind::Wrapped(inner) => format!("({})", shape(inner)),
        ExprKind::Tuple(items) => format!("[{}]", list(items)),
        ExprKind::Object(pairs) => {
            let pairs = pairs.iter().map(|(key, value)| format!("{}={}", shape(key), shape(value)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(" "))
        }
        ExprKind::Variable(name) => name.to_string(),
        ExprKind::Attribute(source, name) => format!("{}.{name}", shape(source)),
        ExprKind::Index(source, key) => format!("{}[{}]", shape(source), shape(key)),
        ExprKind::Splat { source, each } => format!("splat({} {})", shape(source), shape(each)),
        ExprKind::SplatItem => "_".into(),
        ExprKind::Call(call) => format!("{}({})", call.name, list(&call.arguments)),
        ExprKind::Unary(operator, operand) => format!("{operator:?}({})", shape(operand)),
        ExprKind::Binary(a, operator, b) => format!("{operator:?}({} {})", shape(a), shape(b)),
        ExprKind::Conditional { condition, then, otherwise } => {
            format!("if({} {} {})", shape(condition), shape(then), shape(otherwise))
        }
        ExprKind::For(it) => format!("for({} {})", shape(&it.collection), shape(&it.value)),
        ExprKind::Invalid(error) => format!("!{}", error.summary),
    }
}

fn template_shape(parts: &[TemplatePart]) -> String {
    let part = |part: &TemplatePart| match part {
        TemplatePart::Text(text) => text.clone(),
        TemplatePart::Interpolation(expr) => format!("${}", shape(expr)),
        TemplatePart::If { then, otherwise, .. } => {
            format!("if({}|{})", template_shape(then), template_shape(otherwise))
        }
        TemplatePart::For { body, .. } => format!("for({})", template_shape(body)),
    };
    parts.iter().map(part).collect()
}

fn parse(name: &str, text: &str) -> Result<Body, Diagnostic> {
    parse_file(&SourceFile::from_bytes(name, text.as_bytes()))
}

fn first_value(body: &Body) -> &Expr {
    &body.loose_content().attributes[0].expr
}

fn check_shapes(cases: &[(&str, &str)]) {
    for (source, wanted) in cases {
        let body = parse("main.tf", &format!("x = {source}\n"))
            .unwrap_or_else(|it| panic!("{source}: {it}"));
        assert_eq!(shape(first_value(&body)), *wanted, "{source}");
        assert_eq!(first_value(&body).span.text(), *source);
    }
}

fn failure(name: &str, text: &str) -> String {
    let error = parse(name, text).expect_err(text);
    format!("{}: {}", error.span.as_ref().unwrap().line(), error.summary)
}

#[test]
fn reads_layouts_that_the_library_refuses() {
    check_shapes(&[
        ("{for v in x : v => c\n? 1\n: 2}", "for(x if(c 1 2))"),
        ("[for v in c ?\na : b : v]", "for(if(c a b) v)"),
        ("\"%{ if a &&\nb }y%{ endif }\"", "<if(y|)>"),
        ("(!\ntrue)", "(Not(true))"),
        ("f(-\n1, - /* 2 */ 3)", "f(-1 -3)"),
        ("[for\r\nv in x : v]", "for(x v)"),
        ("{ # all\n for v in x : v => v}", "for(x v)"),
        ("{a = 1, a = 2}", r#"{"a"=1 "a"=2}"#),
        ("{\na = f(1) + v\n(k) = 2\n}", r#"{"a"=Add(f(1) v) (k)=2}"#),
        ("{\r\na = [1] # one\r\n\r\n-1 = 2,\r\n}", r#"{"a"=[1] -1=2}"#),
        ("{c ? a : b : 1, d : e ? 2 : 3}", r#"{if(c a b)=1 "d"=if(e 2 3)}"#),
        ("{null = a == b, true = p::q::f()}", r#"{"null"=Equal(a b) "true"=p::q::f()}"#),
        ("{a.b = 1}", "{!Ambiguous attribute key=1}"),
        ("[<<E\nE\n, <<E\nb\nE\n]", r#"["" "b\n"]"#),
        ("{\na = <<E\n1\nE\nb = 2\n}", r#"{"a"="1\n" "b"=2}"#),
        ("[1, # a\rb\r\r\n2]", "[1 2]"),
        (
            "[18446744073709551617, 1.5e3, 1.e3, a-1, x.01]",
            "[18446744073709551617 1500 1000 a-1 x[1]]",
        ),
    ]);
}

#[test]
fn takes_template_text_from_the_source() {
    check_shapes(&[
        (r#""a\n\"\\\u00e9 $${b} $$${c} %%{d}""#, r#""a\n\"\\é ${b} $${c} %{d}""#),
        (r#""%{ if true }a\nb\"%{ else }c%{ endif }""#, "<if(a\nb\"|c)>"),
        (r#""${a}""#, "(a)"),
        (r#"" ${~ a ~} ""#, "<$a>"),
        (r#""${"}"}é${{a = 1}.a}""#, r#"<$"}"é${"a"=1}.a>"#),
        ("<<-E\n    a\n  \n    b\n  E", r#""a\n  \nb\n""#),
        ("<<-E\n  %{ for v in l }\n  - ${v}\n  %{ endfor }\n  E", "<for(\n- $v\n)\n>"),
        ("<<-E\r\n  a\\n\r\n  E", r#""a\\n\r\n""#),
        ("<<-E\n  a\n${b}\nE", "<  a\n$b\n>"),
        ("<<E\na\n\n  ${~ 1}\nE # c\nE", "<a\n\n$1\nE # c\n>"),
    ]);
}

#[test]
fn splats_take_their_own_steps() {
    check_shapes(&[
        ("a[*].b[0].c", "splat(a _.b[0].c)"),
        ("a.*.b.0[1].c", "splat(a _.b[0])[1].c"),
        ("a[*].b[*].c", "splat(a splat(_.b _.c))"),
    ]);
}

#[test]
fn reads_a_lone_expression_or_template() {
    let expr = parse_expression(&SourceFile::new("-var", " \n{a = \"é\"} # c\n")).unwrap();
    assert_eq!(shape(&expr), r#"{"a"="é"}"#);
    let template = parse_template(&SourceFile::new("t.json", "\u{feff}\"\\n${a}\n")).unwrap();
    assert_eq!(shape(&template), "<\"\\n$a\n>");
}

#[test]
fn names_the_mistake_and_its_line() {
    for (text, wanted) in [
        ("a {\n  x = { b = 1 c = 2 }\n}\n", "2: Missing attribute separator"),
        ("x = {\n  b\n}\n", "2: Missing key/value separator"),
        ("x = {\n  b, c\n}\n", "2: Missing key/value separator"),
        ("x = { b = }\n", "1: Invalid expression"),
        ("x = { b = 1 ]\n", "1: Missing attribute separator"),
        ("x = [\n  1\n  2\n]\n", "3: Missing item separator"),
        ("x = f(1\ny = 2\n", "2: Missing argument separator"),
        ("\na {\n  b {\n  }\n", "2: Unclosed configuration block"),
        ("a {\n}\n}\n", "3: Argument or block definition required"),
        ("a {\n  x =\n}\n", "2: Invalid expression"),
        ("x = f(1)\n+ 1\n", "2: Argument or block definition required"),
        ("x = a.0.1\n", "1: Invalid attribute name"),
        ("x = 1\ry = 2\r", "1: Invalid line ends"),
        ("x = <<E\na\rb\nE\n", "2: Invalid character"),
        ("x = 1,\n", "1: Unexpected comma after argument"),
        ("x = 1\nx = 2\n", "2: Attribute redefined"),
        ("x = \"a\ny = 1\n", "1: Invalid multi-line string"),
        ("x = 'a'\n", "1: Invalid character"),
        ("x = \u{a0}1\n", "1: Invalid character"),
        ("\nx = \"\\d\"\n", "2: Invalid escape sequence"),
        ("x = <<E\na\n", "3: Unterminated template string"),
        ("x = <<E\n%{ if a }\nE\n", "3: Unexpected end of template"),
        ("x = <<E\n\n%{ iff a }\nE\n", "3: Invalid template control keyword"),
        ("x = <<E\n\n${a b}\nE\n", "3: Extra characters after interpolation expression"),
        ("x = {for = 1}\n", "1: Invalid 'for' expression"),
        ("x = 1\n/* a\n", "2: Unterminated comment"),
        ("a {\n<<<<<<< HEAD\nx = 1\n=======\n>>>>>>> b\n}\n", "2: Unresolved merge conflict"),
        ("x\0 \0=\0", "1: Invalid character encoding"),
    ] {
        assert_eq!(failure("main.tf", text), wanted, "{text}");
    }
    assert_eq!(failure("a.tf.json", "{\n\"a\": 1\n\"b\": 2}"), "3: Invalid JSON");
    assert_eq!(failure("a.tf.json", "\n"), "2: Missing value");
    assert_eq!(failure("a.tf.json", "1"), "1: Root value must be object");
}

#[test]
fn any_byte_may_stand_in_a_comment() {
    let file = SourceFile::from_bytes("main.tf", b"\xef\xbb\xbf# Gr\xf6\xdfe\r\nx = 1");
    assert_eq!(first_value(&parse_file(&file).unwrap()).span.line(), 2);
}

#[test]
fn a_string_must_be_utf8() {
    let error =
        parse_file(&SourceFile::from_bytes("main.tf", b"\nx = \"Gr\xf6\xdfe\"")).unwrap_err();
    assert!(error.to_string().starts_with("main.tf:2: Invalid character encoding"));
    assert!(parse("main.tf", "x = \"\u{fffd}\"").is_ok());
}

#[test]
fn refuses_runaway_depth() {
    let check = || {
        for (open, close) in [
            ("[", "]"),
            ("(", ")"),
            ("{a=", "}"),
            ("\"${", "}\""),
            ("!", ""),
            ("a?b:", ""),
            ("", ".a"),
            ("", "[*]"),
        ] {
            let text = format!("x = {}v{}\n", open.repeat(50_000), close.repeat(50_000));
            assert_eq!(failure("main.tf", &text), "1: Nested too deeply", "{open}{close}");
        }
        let spread =
            format!("x = {}v{}\n", "(".repeat(50), format!("{})", ".a".repeat(200)).repeat(50));
        assert_eq!(failure("main.tf", &spread), "1: Nested too deeply");
        assert_eq!(
            failure("main.tf", &format!("x = 1{}", "+1".repeat(50_000))),
            "1: Too many operators"
        );
        assert_eq!(failure("a.tf.json", &"[".repeat(50_000)), "1: Nested too deeply");
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(check).unwrap().join().unwrap();
}

#[test]
fn no_cut_or_splice_of_a_file_panics() {
    let text = "é \"l\" {\n x = <<-É\n ${{a = [for k in b.0 : -1e3]}} %{ if c ~}ü%{ endif }\n É\n y = \"\\u00e9\" /* c */\n}\n";
    let cuts: Vec<usize> = text.char_indices().map(|(at, _)| at).collect();
    assert!(parse("main.tf", text).is_ok());
    for &end in &cuts {
        for &resume in cuts.iter().filter(|&&at| at > end).step_by(3).chain([&text.len()]) {
            let file = SourceFile::new("main.tf", format!("{}{}", &text[..end], &text[resume..]));
            let errors = [
                parse_file(&file).err(),
                parse_expression(&file).err(),
                parse_template(&file).err(),
            ];
            assert!(errors.iter().flatten().all(|error| error.span.is_some()));
        }
    }
}

#[test]
fn json_strings_read_three_ways() {
    let body =
        parse("a.tf.json", r#"{"x": ["${a.b}", "list(string)", "${", {"k": 1, "k": 2}]}"#).unwrap();
    let expr = first_value(&body);
    assert!(shape(expr).starts_with(r#"[(a.b) "list(string)" !"#));
    assert_eq!(
        shape(&expr.literally().unwrap()),
        r#"["${a.b}" "list(string)" "${" {"k"=1 !Duplicate object attribute=2}]"#
    );
    let ExprKind::Tuple(items) = &expr.kind else { panic!() };
    assert_eq!(shape(&items[1].unquoted().unwrap()), "list(string)");
    assert_eq!(items[1].unquoted().unwrap().span.text(), "list(string)");
}

#[test]
fn json_properties_become_the_blocks_that_a_reader_expects() {
    let text = r#"{"//": "note", "b": {"one": [{"x": 1}, {}]},
                   "b": [{"two": {}}], "x": 1, "x": 2, "y": 3}"#;
    let body = parse("a.tf.json", text).unwrap();
    let content = body.content(|name| match name {
        "b" => Some(Expected::Block { labels: 1 }),
        "x" => Some(Expected::Attribute),
        _ => None,
    });
    let blocks: Vec<_> =
        content.blocks.iter().map(|it| (&*it.labels[0].value, it.header.line())).collect();
    assert_eq!(blocks, [("one", 1), ("one", 1), ("two", 2)]);
    let summaries: Vec<_> = content.diagnostics.iter().map(|it| &it.summary).collect();
    assert_eq!(summaries, ["Duplicate argument", "Extraneous JSON object property"]);
}

#[test]
fn salvages_only_real_arguments_of_a_broken_file() {
    let text = "a {\n x = b |> c\n y = <<E\nt {\n v = 0\n}\nE\n v = 1\n}\nt { v = 2 }\nt {\n ??\n v = 3 # c\n";
    let found = recover_attributes(&SourceFile::new("main.tf", text), "t", "v");
    let found: Vec<_> = found.iter().map(|it| (shape(&it.expr), it.span.line())).collect();
    assert_eq!(found, [("2".to_owned(), 10), ("3".to_owned(), 13)]);
}

#[test]
fn a_file_that_is_parsed_in_pieces_keeps_its_places_and_its_errors() {
    let block = |index| format!("b \"é{index}\" {{\r\n  a = <<E\r\n}}\r\nE\r\n}} /*\n*/\n");
    let blocks: String = (0..2000).map(block).collect();
    let parse = |text: String| super::parse_file(&SourceFile::new("main.tf", text));
    let body = parse(format!("\u{feff}{blocks}last {{}}")).unwrap();
    let found = body.loose_content().blocks;
    assert_eq!(found.len(), 2001);
    for (index, block) in found.iter().take(2000).enumerate() {
        assert_eq!(block.header.text(), format!("b \"é{index}\""));
        assert_eq!(block.body.loose_content().attributes[0].span.line(), index * 6 + 2);
    }
    for text in [format!("{blocks}\nb {{ = }}\n"), format!("a = 1\n{blocks}a = 2\n")] {
        assert_eq!(parse(text).unwrap_err().span.as_ref().unwrap().line(), 12002);
    }
}

#[test]
fn only_the_operators_of_one_chain_count_against_their_limit() {
    let parses =
        |value: String| parse_file(&SourceFile::new("main.tf", format!("x = {value}\n"))).is_ok();
    for part in ["1 + 1", "a-b", "-1", "!a", "a[*].b", "1e-5", "\"a + ${b + c}\"", "1 /* + */"] {
        assert!(parses(format!("[{}]", format!("{part}, ").repeat(300))), "{part}");
        assert!(parses(vec![format!("({part})"); 128].join(" + ")), "{part}");
    }
    assert!(parses(format!("1{}", " + 1".repeat(128))));
    assert!(!parses(format!("1{}", " + 1".repeat(129))));
}
