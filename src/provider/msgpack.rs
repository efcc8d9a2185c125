//! Values in msgpack, as providers exchange them. The bytes carry no types, so both directions follow one.

mod decode;
mod encode;
#[cfg(test)]
mod tests;

pub use decode::decode;
pub use encode::encode;

/// The extension that holds a map of facts about an unknown. Any other extension is a plain unknown.
const REFINED: i8 = 12;

// The keys of that map.
const IS_NULL: u8 = 1;
const PREFIX: u8 = 2;
const LOWER: u8 = 3;
const UPPER: u8 = 4;
const MIN_LENGTH: u8 = 5;
const MAX_LENGTH: u8 = 6;
