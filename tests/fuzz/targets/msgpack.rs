//! Any value that is read can be written and read again. The first byte picks the type.
#![no_main]

use std::sync::LazyLock;

use planscope::base::value::{Type, json};
use planscope::provider::msgpack::{decode, encode};

static TYPES: LazyLock<Vec<Type>> = LazyLock::new(|| {
    let types = serde_json::json!([
        "dynamic",
        "string",
        "number",
        ["list", "number"],
        ["set", "string"],
        ["set", ["set", "number"]],
        ["list", "dynamic"],
        ["map", ["list", "dynamic"]],
        ["tuple", ["bool", "dynamic", ["map", "string"]]],
        ["set", ["object", {"a": "number", "b": "dynamic"}]],
    ]);
    types.as_array().unwrap().iter().map(|it| json::decode_type(it).unwrap()).collect()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choice, bytes)) = input.split_first() else { return };
    let ty = &TYPES[usize::from(*choice) % TYPES.len()];
    let Ok(value) = decode(bytes, ty) else { return };
    let trip = |value| decode(&encode(value, ty).unwrap(), ty).unwrap();
    // The first trip may shorten a long prefix, or round a whole float to its shortest digits.
    let sent = trip(&value);
    assert_eq!(trip(&sent), sent);
});
