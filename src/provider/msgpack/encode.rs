use rmp::encode::{self as write, ByteBuf};

use super::{IS_NULL, LOWER, MAX_LENGTH, MIN_LENGTH, PREFIX, REFINED, UPPER};
use crate::base::value::{Fields, Kind, Number, PathError, Refinement, Step, Type, Value, json};

/// Providers refuse refinements of more bytes than this.
const REFINEMENT_BYTES: usize = 1024;
const PREFIX_BYTES: usize = 256;

/// Marks are ignored. It fails if the value does not have the type.
pub fn encode(value: &Value, ty: &Type) -> Result<Vec<u8>, PathError> {
    let mut writer = Writer(ByteBuf::with_capacity(128));
    writer.value(value, ty)?;
    Ok(writer.0.into_vec())
}

/// Writing to memory can't fail, so the results of `rmp` are dropped.
struct Writer(ByteBuf);

impl Writer {
    fn value(&mut self, value: &Value, ty: &Type) -> Result<(), PathError> {
        match (value.kind(), ty) {
            (Kind::Null(Type::Dynamic), _) => _ = write::write_nil(&mut self.0),
            (Kind::Unknown(Type::Dynamic, _), _) => self.unknown(None),
            (_, Type::Dynamic) => return self.with_type(value),
            (Kind::Null(_), _) => _ = write::write_nil(&mut self.0),
            (Kind::Unknown(_, refinement), _) => self.unknown(refinement.as_deref()),
            (Kind::Bool(truth), Type::Bool) => self.bool(*truth),
            (Kind::Number(number), Type::Number) => self.number(number),
            (Kind::String(text), Type::String) => self.text(text),
            _ => return self.container(value, ty),
        }
        Ok(())
    }

    fn container(&mut self, value: &Value, ty: &Type) -> Result<(), PathError> {
        match (value.items(), value.fields(), ty) {
            (Some(items), _, Type::List(element) | Type::Set(element)) => {
                self.items(items, std::iter::repeat(&**element))
            }
            (Some(items), _, Type::Tuple(types)) if items.len() == types.len() => {
                self.items(items, types.iter())
            }
            (_, Some(fields), Type::Map(element)) => {
                self.fields(fields, std::iter::repeat(&**element))
            }
            (_, Some(fields), Type::Object(object))
                if fields.keys().eq(object.attributes.keys()) =>
            {
                self.fields(fields, object.attributes.values())
            }
            _ => Err(PathError::new(format!("this {} is not the {ty} required", value.ty()))),
        }
    }

    fn items<'a>(
        &mut self,
        items: &[Value],
        types: impl Iterator<Item = &'a Type>,
    ) -> Result<(), PathError> {
        _ = write::write_array_len(&mut self.0, items.len() as u32);
        items.iter().zip(types).enumerate().try_for_each(|(index, (item, ty))| {
            self.value(item, ty).map_err(|error| error.inside(Step::Index(index)))
        })
    }

    fn fields<'a>(
        &mut self,
        fields: &Fields<Value>,
        types: impl Iterator<Item = &'a Type>,
    ) -> Result<(), PathError> {
        _ = write::write_map_len(&mut self.0, fields.len() as u32);
        fields.iter().zip(types).try_for_each(|((name, value), ty)| {
            self.text(name);
            self.value(value, ty).map_err(|error| error.inside(Step::Attribute(name.clone())))
        })
    }

    fn with_type(&mut self, value: &Value) -> Result<(), PathError> {
        let ty = value.ty();
        _ = write::write_array_len(&mut self.0, 2);
        _ = write::write_bin(&mut self.0, json::encode_type(&ty).to_string().as_bytes());
        self.value(value, &ty)
    }

    fn bool(&mut self, truth: bool) {
        _ = write::write_bool(&mut self.0, truth);
    }

    fn text(&mut self, text: &str) {
        _ = write::write_str(&mut self.0, text);
    }

    fn number(&mut self, number: &Number) {
        if let Some(integer) = number.to_i64() {
            _ = write::write_sint(&mut self.0, integer);
        } else if number.is_infinite() {
            _ = write::write_f64(&mut self.0, number.to_f64());
        } else if let Some(float) = number.to_exact_f64().filter(|float| float.fract() != 0.0) {
            _ = write::write_f64(&mut self.0, float);
        } else {
            self.text(&number.to_string());
        }
    }

    fn unknown(&mut self, refinement: Option<&Refinement>) {
        let facts = refinement.and_then(facts);
        let (code, body) = facts.as_deref().map_or((0, &[0][..]), |facts| (REFINED, facts));
        _ = write::write_ext_meta(&mut self.0, body.len() as u32, code);
        self.0.as_mut_vec().extend_from_slice(body);
    }
}

/// `None` if there are none, or they are too long to send.
fn facts(refinement: &Refinement) -> Option<Vec<u8>> {
    let Refinement { not_null, prefix, lower, upper, min_length, max_length } = refinement;
    let mut entries = Writer(ByteBuf::new());
    let mut count = 0;
    let mut entry = |key: u8, fact: &dyn Fn(&mut Writer)| {
        _ = write::write_pfix(&mut entries.0, key);
        fact(&mut entries);
        count += 1;
    };
    if *not_null {
        entry(IS_NULL, &|writer| writer.bool(false));
    }
    if let Some(prefix) = prefix {
        entry(PREFIX, &|writer| writer.text(&prefix[..prefix.floor_char_boundary(PREFIX_BYTES)]));
    }
    for (key, bound) in [(LOWER, lower), (UPPER, upper)] {
        if let Some((number, inclusive)) = bound {
            entry(key, &|writer| {
                _ = write::write_array_len(&mut writer.0, 2);
                writer.number(number);
                writer.bool(*inclusive);
            });
        }
    }
    let at_least = Some(*min_length).filter(|&length| length > 0);
    for (key, length) in [(MIN_LENGTH, at_least), (MAX_LENGTH, *max_length)] {
        if let Some(length) = length {
            entry(key, &|writer| writer.number(&length.into()));
        }
    }
    let mut map = ByteBuf::new();
    _ = write::write_map_len(&mut map, count);
    let bytes = [map.as_slice(), entries.0.as_slice()].concat();
    (count > 0 && bytes.len() <= REFINEMENT_BYTES).then_some(bytes)
}
