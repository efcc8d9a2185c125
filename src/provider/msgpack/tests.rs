use fastrand::Rng;

use super::{decode, encode};
use crate::base::value::{Number, Refinement, Type, Value};

fn random_type(random: &mut Rng, depth: usize) -> Type {
    let members = |random: &mut Rng| -> Vec<Type> {
        (0..random.usize(..4)).map(|_| random_type(random, depth - 1)).collect()
    };
    match random.usize(..if depth == 0 { 3 } else { 8 }) {
        0 => Type::Bool,
        1 => Type::Number,
        2 => Type::String,
        3 => Type::list(random_type(random, depth - 1)),
        4 => Type::set(random_type(random, depth - 1)),
        5 => Type::map(random_type(random, depth - 1)),
        6 => Type::tuple(members(random)),
        _ => Type::object(["a", "é", ""].into_iter().zip(members(random))),
    }
}

fn random_text(random: &mut Rng) -> String {
    let length = random.choice([0, 1, 5, 40, 300]).unwrap();
    (0..length).filter_map(|_| random.choice(['a', 'é', '\0', '"', '語', '🙂'])).collect()
}

fn random_number(random: &mut Rng) -> Number {
    let texts = ["0.1", "1.5", "-0.25", "18446744073709551615", "1e30", "-1e-400"];
    match random.usize(..3) {
        0 => Number::parse(random.choice(texts).unwrap()).unwrap(),
        _ => (random.i64(..) >> random.u32(..64)).into(),
    }
}

fn random_value(random: &mut Rng, ty: &Type) -> Value {
    let length = random.usize(..4);
    match (random.usize(..12), ty) {
        (0, _) => Value::null(ty.clone()),
        (1, _) => Value::unknown(ty.clone()),
        (2, Type::String) => Value::refined(Type::String, Refinement::starting_with("arn:")),
        (2, Type::Number) => {
            let lower = Some((random_number(random), random.bool()));
            Value::refined(Type::Number, Refinement { lower, ..Refinement::default() })
        }
        (2, Type::Set(_) | Type::Map(_) | Type::List(_)) => {
            let facts =
                Refinement { min_length: length, max_length: Some(9), ..Default::default() };
            Value::refined(ty.clone(), facts)
        }
        (3, _) => Value::unknown(ty.clone()).not_null(),
        (_, Type::Bool | Type::Dynamic) => random.bool().into(),
        (_, Type::Number) => random_number(random).into(),
        (_, Type::String) => Value::string(random_text(random)),
        (_, Type::List(it)) => {
            Value::list(it.clone(), (0..length).map(|_| random_value(random, it)))
        }
        (_, Type::Set(it)) => Value::set(it.clone(), (0..length).map(|_| random_value(random, it))),
        (_, Type::Map(it)) => Value::map(
            it.clone(),
            (0..length).map(|_| (random_text(random), random_value(random, it))),
        ),
        (_, Type::Tuple(types)) => Value::tuple(types.iter().map(|it| random_value(random, it))),
        (_, Type::Object(object)) => {
            Value::object(object.attributes.map(|_, it| random_value(random, it)).cloned())
        }
    }
}

#[test]
fn values_survive_with_their_type_or_carrying_it() {
    for seed in 0..2000 {
        let random = &mut Rng::with_seed(seed);
        let ty = random_type(random, 3);
        let value = random_value(random, &ty);
        for ty in [ty, Type::Dynamic] {
            assert_eq!(
                decode(&encode(&value, &ty).unwrap(), &ty),
                Ok(value.clone()),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn damaged_bytes_give_an_error_or_a_value_of_the_type() {
    for seed in 0..3000 {
        let random = &mut Rng::with_seed(seed);
        let actual = random_type(random, 3);
        let value = random_value(random, &actual);
        let ty = if random.bool() { actual } else { Type::Dynamic };
        let mut bytes = encode(&value, &ty).unwrap();
        assert!(decode(&bytes[..random.usize(..bytes.len())], &ty).is_err(), "seed {seed}");
        for _ in 0..3 {
            let index = random.usize(..bytes.len());
            bytes[index] = random.u8(..);
            assert!(decode(&bytes, &ty).ok().is_none_or(|it| it.conforms_to(&ty)), "seed {seed}");
        }
    }
}

#[test]
fn values_are_written_as_terraform_writes_them() {
    let number = |text| Value::from(Number::parse(text).unwrap());
    let cases: [(Value, Type, &[u8]); 7] = [
        (number("-1"), Type::Number, b"\xff"),
        (number("1.5"), Type::Number, b"\xcb\x3f\xf8\0\0\0\0\0\0"),
        (number("0.1"), Type::Number, b"\xa30.1"),
        (Value::unknown(Type::String), Type::String, b"\xd4\0\0"),
        (Value::unknown(Type::Bool).not_null(), Type::Bool, b"\xc7\x03\x0c\x81\x01\xc2"),
        (true.into(), Type::Dynamic, b"\x92\xc4\x06\"bool\"\xc3"),
        (Value::null(Type::Dynamic), Type::Dynamic, b"\xc0"),
    ];
    for (value, ty, bytes) in cases {
        assert_eq!(encode(&value, &ty).unwrap(), bytes, "{value:?}");
    }
}

#[test]
fn an_error_names_the_place_and_not_the_value() {
    let ty = Type::object([("ports", Type::list(Type::Number))]);
    let fault = |bytes: &[u8]| decode(bytes, &ty).unwrap_err().to_string();
    assert_eq!(fault(b"\x81\xa5ports\x91\xa6secret"), "ports[0]: found a string, expected number");
    assert_eq!(fault(b"\x80"), "attribute \"ports\" is missing");
    assert_eq!(fault(b"\x81\xa5ports\xdd\xff\xff\xff\xff"), "ports[0]: it is cut off");
}

#[test]
fn endless_nesting_is_refused() {
    let bytes = b"\x92\xc4\x09\"dynamic\"".repeat(50_000);
    assert!(decode(&bytes, &Type::Dynamic).unwrap_err().message.contains("levels deep"));
}
