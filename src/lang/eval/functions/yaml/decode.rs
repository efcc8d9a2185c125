use std::collections::HashMap;

use super::scalar::{self, CORE_TAG};
use crate::base::document::yaml::{Event, Parser, Properties};
use crate::base::limits;
use crate::base::value::{Kind, Name, Type, Value, convert};
use crate::lang::eval::functions::Result;
use crate::lang::eval::functions::arguments::Arguments;
use crate::lang::eval::functions::error::{FunctionError, check_elements, check_size, failure};

const ONE_MAPPING: &str = "<< takes only one mapping: a list of them is new in OpenTofu 1.12, which planscope doesn't follow";

pub fn decode(arguments: &Arguments) -> Result {
    let (parser, anchors) = (Parser::new(arguments.text(0)), HashMap::new());
    let mut reader = Reader { arguments, parser, anchors, parts: 0, deepest: 0 };
    if reader.next()? == Event::StreamEnd {
        return Err(failure("the text holds no document"));
    }
    let value = reader.value(0)?.unwrap_or(Value::null(Type::Dynamic));
    reader.next()?;
    if reader.next()? != Event::StreamEnd {
        return Err(reader.error("there is more than one document"));
    }
    Ok(value)
}

struct Reader<'a> {
    arguments: &'a Arguments<'a>,
    parser: Parser<'a>,
    anchors: HashMap<String, Anchored>,

    /// The size and depth so far, for the limits. An alias counts as its full value each time that it is used.
    parts: usize,
    deepest: usize,
}

struct Anchored {
    value: Value,
    parts: usize,
    levels: usize,
}

impl Reader<'_> {
    fn next(&mut self) -> Result<Event> {
        self.parser.event().map_err(|problem| self.error(&format!("not valid YAML: {problem}")))
    }

    fn error(&self, problem: &str) -> FunctionError {
        failure(format!("line {}: {problem}", self.parser.line()))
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

    fn value_from(&mut self, event: Event, depth: usize) -> Result<Option<Value>> {
        let (parts_before, deepest_before) = (self.parts, std::mem::take(&mut self.deepest));
        let (anchor, value) = match event {
            Event::Alias(anchor) => (None, self.alias(&anchor, depth)?),
            Event::Scalar(text, style, Properties { anchor, tag }) => {
                let resolved = scalar::resolve(tag.as_deref(), &text, style);
                let value = resolved.map_err(|it| self.error(&self.arguments.reason(it)))?;
                (anchor, value)
            }
            Event::SequenceStart(Properties { anchor, tag }) => {
                self.open(anchor.as_ref(), tag, "seq", depth)?;
                let items = std::iter::from_fn(|| self.value(depth + 1).transpose());
                (anchor, Value::tuple(items.collect::<Result<Vec<_>>>()?))
            }
            Event::MappingStart(Properties { anchor, tag }) => {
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
        // An alias inside must not find an earlier value that had the same anchor.
        if let Some(anchor) = anchor {
            self.anchors.remove(anchor);
        }
        self.count(0, depth)
    }

    /// Reads a mapping. Later entries win, even those merged in by `<<`, which the YAML standard would let explicit
    /// keys override (case `fn-edge-cases`).
    fn entries(&mut self, depth: usize) -> Result<Vec<(Name, Value)>> {
        let mut entries = Vec::new();
        loop {
            let event = self.next()?;
            let merges = matches!(&event, Event::Scalar(text, _, Properties { tag: None, .. }) if text == "<<");
            let Some(key) = self.value_from(event, depth)? else { return Ok(entries) };
            let key = convert(&key, &Type::String).ok();
            let Some(Kind::String(name)) = key.as_ref().map(Value::kind) else {
                return Err(self.error("a key must be a string, number or bool"));
            };
            match (self.value(depth)?, merges) {
                (Some(value), false) => entries.push((name.clone(), value)),
                (value, _) => {
                    let fields = value.as_ref().and_then(Value::fields);
                    let fields = fields.ok_or_else(|| self.error(ONE_MAPPING))?;
                    entries.extend(fields.cloned());
                }
            }
        }
    }
}
