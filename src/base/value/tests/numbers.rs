use std::collections::HashSet;

use crate::base::value::Number;

fn number(text: &str) -> Number {
    Number::parse(text).unwrap()
}

#[test]
fn text_reads_and_prints_in_full() {
    for (text, wanted) in [
        ("007", "7"),
        ("1.500", "1.5"),
        ("-0", "-0"),
        ("+.5", "0.5"),
        ("25e-3", "0.025"),
        ("1p4", "16"),
        ("1e21", "1000000000000000000000"),
        ("18446744073709551617", "18446744073709551617"),
        ("3.14159265358979323846264338327950288", "3.14159265358979323846264338327950288"),
        ("-inf", "-Inf"),
    ] {
        assert_eq!(number(text).to_string(), wanted);
    }
    for text in ["", ".", "-", " 1", "1e", "--1", "0x10", "1_000", "NaN", "1e999999999", "٣"] {
        assert_eq!(Number::parse(text), None, "{text}");
    }
}

#[test]
fn arithmetic_has_512_bits() {
    let nearly = format!("1.21{}1", "0".repeat(151));
    for (sum, wanted) in [
        ("0.1 + 0.2", Some("0.3")),
        ("1.1 * 1.1", Some(&*nearly)),
        ("9223372036854775807 + 1", Some("9223372036854775808")),
        ("0 - -9223372036854775808", Some("9223372036854775808")),
        ("-9223372036854775808 / -1", Some("9223372036854775808")),
        ("-9223372036854775808 % -1", Some("0")),
        ("1e30 % 7", Some("1")),
        ("0 * -1", Some("-0")),
        ("-1 / 0", Some("-Inf")),
        ("0 / 0", None),
        ("Inf - Inf", None),
        ("1e19000 * 1e19000", None),
    ] {
        let words: Vec<&str> = sum.split(' ').collect();
        let apply = match words[1] {
            "+" => Number::checked_add,
            "-" => Number::checked_sub,
            "*" => Number::checked_mul,
            "/" => Number::checked_div,
            _ => Number::checked_rem,
        };
        let result = apply(&number(words[0]), &number(words[2])).map(|it| it.to_string());
        assert_eq!(result.as_deref(), wanted, "{sum}");
    }
}

#[test]
fn a_provider_s_float_equals_the_literal_that_it_prints_as() {
    let same = HashSet::from([Number::from_f64(0.1).unwrap(), number("0.1")]);
    assert_eq!(same.len(), 1);
    assert_eq!((number("0.1").to_exact_f64(), number("0.5").to_exact_f64()), (None, Some(0.5)));
}

#[test]
fn floats_print_as_rust_prints_them_and_come_back_whole() {
    let mut random = fastrand::Rng::with_seed(1);
    for float in (0..300).map(|_| f64::from_bits(random.u64(..))).filter(|it| it.is_normal()) {
        let number = Number::from_f64(float).unwrap();
        assert_eq!(number.to_string(), float.to_string());
        assert_eq!(number.to_exact_f64(), Some(float));
    }
}
