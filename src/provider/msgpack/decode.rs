use std::sync::Arc;

use rmp::Marker;

use super::{IS_NULL, LOWER, MAX_LENGTH, MIN_LENGTH, PREFIX, REFINED, UPPER};
use crate::base::limits::NESTING;
use crate::base::value::{Fields, Name, Number, PathError, Refinement, Step, Type, Value, json};

type Result<T> = std::result::Result<T, PathError>;

/// Reads exactly one value of the type. Errors never quote a value, which may be a secret.
pub fn decode(bytes: &[u8], ty: &Type) -> Result<Value> {
    let mut reader = Reader::new(bytes);
    let value = reader.value(ty, 0)?;
    if reader.rest.is_empty() { Ok(value) } else { Err(PathError::new("bytes follow the value")) }
}

struct Reader<'a> {
    rest: &'a [u8],
    /// How many values so far stood where the type is dynamic.
    dynamic_values: usize,
}

/// A scalar, or the head of a container.
enum Token<'a> {
    Nil,
    Bool(bool),
    Number(Number),
    Bytes(&'a [u8]),
    Array(usize),
    Map(usize),
    Extension(i8, &'a [u8]),
}

impl<'a> Reader<'a> {
    fn new(rest: &'a [u8]) -> Self {
        Self { rest, dynamic_values: 0 }
    }

    fn value(&mut self, ty: &Type, depth: usize) -> Result<Value> {
        if depth > NESTING {
            return Err(PathError::new(format!("it is nested over {NESTING} levels deep")));
        }
        let depth = depth + 1;
        self.dynamic_values += usize::from(matches!(ty, Type::Dynamic));
        match (self.token()?, ty) {
            (Token::Nil, _) => Ok(Value::null(ty.clone())),
            (Token::Extension(REFINED, facts), _) => Reader::new(facts).refined(ty),
            (Token::Extension(..), _) => Ok(Value::unknown(ty.clone())),
            (Token::Array(2), Type::Dynamic) => {
                let actual = self.ty()?;
                self.value(&actual, depth)
            }
            (Token::Bool(truth), Type::Bool) => Ok(truth.into()),
            (token, Type::Number) => token.number().map(Value::from),
            (Token::Bytes(text), Type::String) => Ok(Value::string(String::from_utf8_lossy(text))),
            (Token::Array(length), Type::List(element) | Type::Set(element)) => {
                let before = self.dynamic_values;
                let items = self.items(std::iter::repeat_n(&**element, length), depth)?;
                let element = self.element_type(element, before, items.iter())?;
                let is_set = matches!(ty, Type::Set(_));
                Ok(if is_set { Value::set(element, items) } else { Value::list(element, items) })
            }
            (Token::Array(length), Type::Tuple(types)) if length == types.len() => {
                self.items(types.iter(), depth).map(Value::tuple)
            }
            (Token::Map(length), Type::Map(element)) => self.map(length, element, depth),
            (Token::Map(length), Type::Object(it)) => self.object(length, &it.attributes, depth),
            (token, _) => Err(token.is_not(ty)),
        }
    }

    fn items<'t>(
        &mut self,
        types: impl Iterator<Item = &'t Type>,
        depth: usize,
    ) -> Result<Vec<Value>> {
        let item = |(index, ty)| self.value(ty, depth).map_err(|it| it.inside(Step::Index(index)));
        types.enumerate().map(item).collect()
    }

    fn map(&mut self, length: usize, element: &Arc<Type>, depth: usize) -> Result<Value> {
        let before = self.dynamic_values;
        let mut entries = Vec::new();
        for _ in 0..length {
            let key = self.text()?;
            let value =
                self.value(element, depth).map_err(|it| it.inside(Step::Key(key.clone())))?;
            entries.push((key, value));
        }
        let element = self.element_type(element, before, entries.iter().map(|(_, it)| it))?;
        Ok(Value::map(element, entries))
    }

    fn object(&mut self, length: usize, types: &Fields<Type>, depth: usize) -> Result<Value> {
        let mut members = Vec::with_capacity(types.len());
        for _ in 0..length {
            let name = String::from_utf8_lossy(self.bytes()?);
            let (name, ty) = types
                .entry(&name)
                .ok_or_else(|| PathError::new(format!("the schema has no attribute {name:?}")))?;
            let inside = |error: PathError| error.inside(Step::Attribute(name.clone()));
            members.push((name.clone(), self.value(ty, depth).map_err(inside)?));
        }
        let object = Value::object(members);
        if object.fields().is_some_and(|fields| fields.len() == types.len()) {
            return Ok(object);
        }
        let missing = types.keys().find(|name| object.get(name).is_none()).map_or("", |it| it);
        Err(PathError::new(format!("attribute {missing:?} is missing")))
    }

    /// Where the declared type is partly dynamic, the elements say what it is, and must agree.
    fn element_type<'v>(
        &self,
        declared: &Arc<Type>,
        dynamic_values_before: usize,
        elements: impl Iterator<Item = &'v Value>,
    ) -> Result<Arc<Type>> {
        if self.dynamic_values == dynamic_values_before {
            return Ok(declared.clone());
        }
        let mut types = elements.map(Value::ty).filter(|ty| *ty != Type::Dynamic);
        let Some(first) = types.next() else { return Ok(declared.clone()) };
        if types.all(|ty| ty == first) {
            Ok(first.into())
        } else {
            Err(PathError::new("its elements have different types"))
        }
    }

    fn ty(&mut self) -> Result<Type> {
        let document = serde_json::from_slice(self.bytes()?)
            .map_err(|error| PathError::new(format!("its type is not valid JSON: {error}")))?;
        json::decode_type(&document)
    }

    /// Facts that make no sense for the type are passed over, like those not yet invented.
    fn refined(mut self, ty: &Type) -> Result<Value> {
        let Token::Map(length) = self.token()? else {
            return Err(PathError::new("the refinements of an unknown must be a map"));
        };
        let mut facts = Refinement::default();
        for _ in 0..length {
            let key = self.token()?.number()?.to_i64().and_then(|key| u8::try_from(key).ok());
            match (key, ty) {
                (_, Type::Dynamic) => self.skip()?,
                (Some(IS_NULL), _) => {
                    if self.bool()? {
                        return Ok(Value::null(ty.clone()));
                    }
                    facts.not_null = true;
                }
                (Some(PREFIX), Type::String) => facts.prefix = Some(self.text()?),
                (Some(LOWER), Type::Number) => facts.lower = Some(self.bound()?),
                (Some(UPPER), Type::Number) => facts.upper = Some(self.bound()?),
                (Some(MIN_LENGTH), _) if ty.element().is_some() => {
                    facts.min_length = self.size()?
                }
                (Some(MAX_LENGTH), _) if ty.element().is_some() => {
                    facts.max_length = Some(self.size()?);
                }
                _ => self.skip()?,
            }
        }
        // A list of an exact length becomes that many unknowns, which a few bytes must not be able to ask for.
        if facts.min_length > usize::from(u16::MAX) {
            facts.max_length = None;
        }
        let is_plain = facts == Refinement::default();
        Ok(if is_plain { Value::unknown(ty.clone()) } else { Value::refined(ty.clone(), facts) })
    }

    fn bound(&mut self) -> Result<(Number, bool)> {
        match self.token()? {
            Token::Array(2) => Ok((self.token()?.number()?, self.bool()?)),
            _ => Err(PathError::new("a bound must be a number and a bool")),
        }
    }

    fn size(&mut self) -> Result<usize> {
        let size = self.token()?.number()?.to_usize();
        size.ok_or_else(|| PathError::new("a length must be a whole number from zero up"))
    }

    fn bool(&mut self) -> Result<bool> {
        match self.token()? {
            Token::Bool(truth) => Ok(truth),
            other => Err(other.is_not(&Type::Bool)),
        }
    }

    fn bytes(&mut self) -> Result<&'a [u8]> {
        match self.token()? {
            Token::Bytes(bytes) => Ok(bytes),
            other => Err(other.is_not(&Type::String)),
        }
    }

    fn text(&mut self) -> Result<Name> {
        let text = String::from_utf8_lossy(self.bytes()?);
        Ok(unicode_normalization::UnicodeNormalization::nfc(&*text).collect::<String>().into())
    }

    fn skip(&mut self) -> Result<()> {
        let mut left: usize = 1;
        while left > 0 {
            left = (left - 1).saturating_add(match self.token()? {
                Token::Array(length) => length,
                Token::Map(length) => length.saturating_mul(2),
                _ => 0,
            });
        }
        Ok(())
    }

    fn token(&mut self) -> Result<Token<'a>> {
        let integer = |integer: i64| Token::Number(integer.into());
        let [marker] = self.array()?;
        Ok(match Marker::from_u8(marker) {
            Marker::Null => Token::Nil,
            Marker::False => Token::Bool(false),
            Marker::True => Token::Bool(true),
            Marker::FixPos(small) => integer(small.into()),
            Marker::FixNeg(small) => integer(small.into()),
            Marker::U8 => integer(u8::from_be_bytes(self.array()?).into()),
            Marker::U16 => integer(u16::from_be_bytes(self.array()?).into()),
            Marker::U32 => integer(u32::from_be_bytes(self.array()?).into()),
            Marker::U64 => {
                Token::Number(Number::from_integer(u64::from_be_bytes(self.array()?).into()))
            }
            Marker::I8 => integer(i8::from_be_bytes(self.array()?).into()),
            Marker::I16 => integer(i16::from_be_bytes(self.array()?).into()),
            Marker::I32 => integer(i32::from_be_bytes(self.array()?).into()),
            Marker::I64 => integer(i64::from_be_bytes(self.array()?)),
            Marker::F32 => Token::float(f32::from_be_bytes(self.array()?).into())?,
            Marker::F64 => Token::float(f64::from_be_bytes(self.array()?))?,
            Marker::FixStr(length) => Token::Bytes(self.take(length.into())?),
            Marker::Str8 | Marker::Bin8 => self.sized(1, Self::string)?,
            Marker::Str16 | Marker::Bin16 => self.sized(2, Self::string)?,
            Marker::Str32 | Marker::Bin32 => self.sized(4, Self::string)?,
            Marker::FixArray(length) => Token::Array(length.into()),
            Marker::Array16 => Token::Array(self.length(2)?),
            Marker::Array32 => Token::Array(self.length(4)?),
            Marker::FixMap(length) => Token::Map(length.into()),
            Marker::Map16 => Token::Map(self.length(2)?),
            Marker::Map32 => Token::Map(self.length(4)?),
            Marker::FixExt1 => self.extension(1)?,
            Marker::FixExt2 => self.extension(2)?,
            Marker::FixExt4 => self.extension(4)?,
            Marker::FixExt8 => self.extension(8)?,
            Marker::FixExt16 => self.extension(16)?,
            Marker::Ext8 => self.sized(1, Self::extension)?,
            Marker::Ext16 => self.sized(2, Self::extension)?,
            Marker::Ext32 => self.sized(4, Self::extension)?,
            Marker::Reserved => return Err(PathError::new("it is not msgpack")),
        })
    }

    fn sized(
        &mut self,
        width: usize,
        body: fn(&mut Self, usize) -> Result<Token<'a>>,
    ) -> Result<Token<'a>> {
        let length = self.length(width)?;
        body(self, length)
    }

    fn string(&mut self, length: usize) -> Result<Token<'a>> {
        self.take(length).map(Token::Bytes)
    }

    fn extension(&mut self, length: usize) -> Result<Token<'a>> {
        Ok(Token::Extension(i8::from_be_bytes(self.array()?), self.take(length)?))
    }

    fn length(&mut self, width: usize) -> Result<usize> {
        Ok(self.take(width)?.iter().fold(0, |length, &byte| length << 8 | usize::from(byte)))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| cut_off())
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(cut_off)
    }
}

impl Token<'_> {
    fn float(float: f64) -> Result<Self> {
        Number::from_f64(float).map(Self::Number).ok_or_else(|| PathError::new("NaN is no number"))
    }

    /// Numbers that no integer or float holds exactly travel as decimal text.
    fn number(self) -> Result<Number> {
        match self {
            Self::Number(number) => Ok(number),
            Self::Bytes(text) => str::from_utf8(text)
                .ok()
                .and_then(Number::parse)
                .ok_or_else(|| self.is_not(&Type::Number)),
            other => Err(other.is_not(&Type::Number)),
        }
    }

    fn is_not(&self, ty: &Type) -> PathError {
        let found = match self {
            Self::Nil => "null".into(),
            Self::Bool(_) => "a bool".into(),
            Self::Number(_) => "a number".into(),
            Self::Bytes(_) => "a string".into(),
            Self::Array(length) => format!("an array of {length}"),
            Self::Map(_) => "a map".into(),
            Self::Extension(..) => "an unknown".into(),
        };
        PathError::new(format!("found {found}, expected {ty}"))
    }
}

fn cut_off() -> PathError {
    PathError::new("it is cut off")
}
