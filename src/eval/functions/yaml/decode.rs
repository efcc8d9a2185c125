//! The parser is a port of libyaml, as Terraform's is, so the two forgive the same departures from the standard.

use std::collections::HashMap;

use libyaml_safer::{EventData, Parser};

use super::scalar::{self, CORE_TAG};
use crate::eval::functions::Result;
use crate::eval::functions::arguments::Arguments;
use crate::eval::functions::error::{FunctionError, check_elements, check_size, failure};
use crate::limits;
use crate::value::{Kind, Name, Type, Value, convert};

pub fn decode(arguments: &Arguments) -> Result {
    let mut parser = Parser::new();
    parser.set_input(arguments.text(0).as_bytes());
    let anchors = HashMap::new();
    let mut reader = Reader { arguments, parser, anchors, line: 1, parts: 0, deepest: 0 };
    reader.next()?;
    if reader.next()? == EventData::StreamEnd {
        return Err(failure("the text holds no document"));
    }
    let value = reader.value(0)?.unwrap_or(Value::null(Type::Dynamic));
    reader.next()?;
    if reader.next()? != EventData::StreamEnd {
        return Err(reader.error("there is more than one document"));
    }
    Ok(value)
}

struct Reader<'a> {
    arguments: &'a Arguments<'a>,
    parser: Parser<&'a [u8]>,
    anchors: HashMap<String, Anchored>,
    line: u64,
    /// These two count what an alias stands for each time that it is used.
    parts: usize,
    deepest: usize,
}

struct Anchored {
    value: Value,
    parts: usize,
    levels: usize,
}

impl Reader<'_> {
    fn next(&mut self) -> Result<EventData> {
        let event = self.parser.parse().map_err(|error| {
            let place = error.problem_mark().map(|mark| format!(" on line {}", mark.line + 1));
            failure(format!("not valid YAML{}: {}", place.unwrap_or_default(), error.problem()))
        })?;
        self.line = event.start_mark.line + 1;
        Ok(event.data)
    }

    fn error(&self, problem: &str) -> FunctionError {
        failure(format!("line {}: {problem}", self.line))
    }

    fn count(&mut self, parts: usize, depth: usize) -> Result<()> {
        (self.parts, self.deepest) = (self.parts + parts, self.deepest.max(depth));
        check_size(depth, limits::NESTING, "levels").and(check_elements(self.parts))
    }

    /// `None` at the end of a sequence or mapping.
    fn value(&mut self, depth: usize) -> Result<Option<Value>> {
        let event = self.next()?;
        self.value_from(event, depth)
    }

    fn value_from(&mut self, event: EventData, depth: usize) -> Result<Option<Value>> {
        let (parts_before, deepest_before) = (self.parts, std::mem::take(&mut self.deepest));
        let (anchor, value) = match event {
            EventData::Alias { anchor } => (None, self.alias(&anchor, depth)?),
            EventData::Scalar { anchor, tag, value, style, .. } => {
                let resolved = scalar::resolve(tag.as_deref(), &value, style);
                let value = resolved.map_err(|it| self.error(&self.arguments.reason(it)))?;
                (anchor, value)
            }
            EventData::SequenceStart { anchor, tag, .. } => {
                self.open(anchor.as_ref(), tag, "seq", depth)?;
                let items = std::iter::from_fn(|| self.value(depth + 1).transpose());
                (anchor, Value::tuple(items.collect::<Result<Vec<_>>>()?))
            }
            EventData::MappingStart { anchor, tag, .. } => {
                self.open(anchor.as_ref(), tag, "map", depth)?;
                (anchor, Value::object(self.entries(depth + 1)?))
            }
            _ => {
                self.deepest = deepest_before;
                return Ok(None);
            }
        };
        self.count(1, depth)?;
        if let Some(anchor) = anchor {
            let (parts, levels) = (self.parts - parts_before, self.deepest - depth);
            self.anchors.insert(anchor, Anchored { value: value.clone(), parts, levels });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(Some(value))
    }

    fn alias(&mut self, anchor: &str, depth: usize) -> Result {
        let Some(Anchored { value, parts, levels }) = self.anchors.get(anchor) else {
            return Err(self.error("no complete value has this anchor"));
        };
        let value = value.clone();
        self.count(*parts, depth + levels).map(|()| value)
    }

    fn open(
        &mut self,
        anchor: Option<&String>,
        tag: Option<String>,
        kind: &str,
        depth: usize,
    ) -> Result<()> {
        if let Some(tag) = tag.filter(|tag| tag.strip_prefix(CORE_TAG) != Some(kind)) {
            return Err(self.error(&self.arguments.reason(scalar::unsupported(&tag))));
        }
        anchor.and_then(|anchor| self.anchors.remove(anchor));
        self.count(0, depth)
    }

    /// Later entries win, merged ones too, though the standard gives those the least weight.
    fn entries(&mut self, depth: usize) -> Result<Vec<(Name, Value)>> {
        let mut entries = Vec::new();
        loop {
            let event = self.next()?;
            let merges =
                matches!(&event, EventData::Scalar { tag: None, value, .. } if value == "<<");
            let Some(key) = self.value_from(event, depth)? else { return Ok(entries) };
            let key = convert(&key, &Type::String).ok();
            let Some(Kind::String(name)) = key.as_ref().map(Value::kind) else {
                return Err(self.error("a key must be a string, number or bool"));
            };
            match (self.value(depth)?, merges) {
                (Some(value), false) => entries.push((name.clone(), value)),
                (value, _) => {
                    let fields = value.as_ref().and_then(Value::fields);
                    let fields = fields.ok_or_else(|| self.error("<< takes only one mapping"))?;
                    entries.extend(fields.cloned());
                }
            }
        }
    }
}
