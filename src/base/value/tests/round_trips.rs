use fastrand::Rng;

use crate::base::value::json::{decode, decode_type, encode, encode_type};
use crate::base::value::{Number, Type, Value};

const TEXTS: [&str; 8] = ["", "a", "type", "value", "e\u{301}", "\"\\\n\0", "😀", "1"];

fn any_type(random: &mut Rng, depth: usize) -> Type {
    let (choice, size) = (random.usize(..if depth == 0 { 3 } else { 8 }), random.usize(..4));
    let mut inner = || any_type(random, depth - 1);
    match choice {
        0 => Type::Bool,
        1 => Type::Number,
        2 => Type::String,
        3 => Type::list(inner()),
        4 => Type::set(inner()),
        5 => Type::map(inner()),
        6 => Type::tuple((0..size).map(|_| inner())),
        _ => Type::object(TEXTS[size..2 * size].iter().map(|name| (*name, inner()))),
    }
}

fn any_value(random: &mut Rng, ty: &Type) -> Value {
    let (text, size) = (TEXTS[random.usize(..TEXTS.len())], random.usize(..4));
    let mut several = |ty| (0..size).map(|_| any_value(random, ty)).collect::<Vec<_>>();
    let value = match ty {
        Type::List(element) => Value::list(element.clone(), several(element)),
        Type::Set(element) => Value::set(element.clone(), several(element)),
        Type::Map(element) => {
            Value::map(element.clone(), TEXTS[2..].iter().copied().zip(several(element)))
        }
        Type::Tuple(types) => Value::tuple(types.iter().map(|ty| any_value(random, ty))),
        Type::Object(object) => {
            Value::object(object.attributes.map(|_, ty| any_value(random, ty)).cloned())
        }
        Type::Number => {
            let digits = random.i128(..) >> random.u32(..128);
            Number::parse(&format!("{digits}e{}", random.i32(-30..30))).unwrap().into()
        }
        Type::Bool => random.bool().into(),
        Type::String | Type::Dynamic => text.into(),
    };
    if random.usize(..10) == 0 { Value::null(ty.clone()) } else { value }
}

#[test]
fn values_and_types_survive_json_text() {
    for seed in 0..500 {
        let mut random = Rng::with_seed(seed);
        let ty = any_type(&mut random, 3);
        let value = any_value(&mut random, &ty);
        assert_eq!(decode_type(&encode_type(&ty)).as_ref(), Ok(&ty), "seed {seed}");
        for written_as in [ty, Type::Dynamic] {
            let text = encode(&value, &written_as).unwrap().to_string();
            let read = decode(&serde_json::from_str(&text).unwrap(), &written_as);
            assert_eq!(read.as_ref(), Ok(&value), "seed {seed}: {text}");
        }
    }
}
