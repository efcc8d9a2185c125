//! YAML as a stream of events.
//!
//! The parser is `unsafe-libyaml`, a translation of libyaml, from which Terraform's parser also descends. That crate is
//! archived, but the safe ones fail on text that Terraform reads (case `fn-edge-cases`):
//!
//! - Parsers written to the YAML 1.2 standard reject a bracketed list whose lines are not indented.
//! - `libyaml-safer` 0.3 panics on a block scalar with no final newline. It also panics on `[!!str, a]` and on an
//!   unclosed string that ends in a backslash. Only a parser can spot these, so they can't be refused beforehand.
//!
//! All the unsafe calls are in this file, which the `yaml` fuzz target exercises.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    DocumentStart,
    Scalar(String, Style, Properties),
    Alias(String),
    SequenceStart(Properties),
    MappingStart(Properties),
    /// The end of the innermost document, sequence or mapping.
    End,
    StreamEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Quoted,
    /// After `|` or `>`.
    Block,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Properties {
    pub anchor: Option<String>,
    /// In full: `tag:yaml.org,2002:str` for `!!str`.
    pub tag: Option<String>,
}

pub struct Parser<'a> {
    /// Allocated as a `Box`. The parser points into itself, so it must neither move nor be borrowed mutably.
    state: *mut unsafe_libyaml::yaml_parser_t,
    line: u64,
    text: PhantomData<&'a str>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        let state = Box::into_raw(Box::<unsafe_libyaml::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: `state` has room for a parser, and the text outlives it.
        // Initializing fails only without memory, and then the process has already aborted.
        unsafe {
            let _ = unsafe_libyaml::yaml_parser_initialize(state);
            unsafe_libyaml::yaml_parser_set_input_string(state, text.as_ptr(), text.len() as u64);
        }
        Self { state, line: 1, text: PhantomData }
    }

    /// The line of the last event or error, counted from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The next event. An error never quotes the text. After an error, or after the end, every call gives
    /// [`Event::StreamEnd`].
    pub fn event(&mut self) -> Result<Event, String> {
        let mut slot = MaybeUninit::<unsafe_libyaml::yaml_event_t>::uninit();
        // SAFETY: `state` is an initialized parser. Success fills `slot`, which is freed once, after it is copied.
        let event = unsafe {
            if unsafe_libyaml::yaml_parser_parse(self.state, slot.as_mut_ptr()).fail {
                let state = &*self.state;
                self.line = self.line.max(state.problem_mark.line + 1);
                return Err(copied(state.problem.cast()).unwrap_or_default());
            }
            self.line = slot.assume_init_ref().start_mark.line + 1;
            let event = read(slot.assume_init_ref());
            unsafe_libyaml::yaml_event_delete(slot.as_mut_ptr());
            event
        };
        event.map_or_else(|| self.event(), Ok)
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` initialized the parser in a box, and nothing else frees either.
        unsafe {
            unsafe_libyaml::yaml_parser_delete(self.state);
            drop(Box::from_raw(self.state.cast::<MaybeUninit<unsafe_libyaml::yaml_parser_t>>()));
        }
    }
}

/// `None` for the start of the stream.
///
/// # Safety
/// The event must be as the parser filled it.
unsafe fn read(event: &unsafe_libyaml::yaml_event_t) -> Option<Event> {
    // SAFETY: the event's type tells which member of its union is set, and its strings live as long as it does.
    unsafe {
        let properties =
            |anchor: *mut u8, tag: *mut u8| Properties { anchor: copied(anchor), tag: copied(tag) };
        Some(match event.type_ {
            unsafe_libyaml::YAML_STREAM_START_EVENT => return None,
            unsafe_libyaml::YAML_DOCUMENT_START_EVENT => Event::DocumentStart,
            unsafe_libyaml::YAML_ALIAS_EVENT => {
                Event::Alias(copied(event.data.alias.anchor).unwrap_or_default())
            }
            unsafe_libyaml::YAML_SCALAR_EVENT => {
                let scalar = event.data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                let style = match scalar.style {
                    unsafe_libyaml::YAML_PLAIN_SCALAR_STYLE => Style::Plain,
                    unsafe_libyaml::YAML_LITERAL_SCALAR_STYLE
                    | unsafe_libyaml::YAML_FOLDED_SCALAR_STYLE => Style::Block,
                    _ => Style::Quoted,
                };
                let text = String::from_utf8_lossy(bytes).into_owned();
                Event::Scalar(text, style, properties(scalar.anchor, scalar.tag))
            }
            unsafe_libyaml::YAML_SEQUENCE_START_EVENT => {
                let start = event.data.sequence_start;
                Event::SequenceStart(properties(start.anchor, start.tag))
            }
            unsafe_libyaml::YAML_MAPPING_START_EVENT => {
                let start = event.data.mapping_start;
                Event::MappingStart(properties(start.anchor, start.tag))
            }
            unsafe_libyaml::YAML_DOCUMENT_END_EVENT
            | unsafe_libyaml::YAML_SEQUENCE_END_EVENT
            | unsafe_libyaml::YAML_MAPPING_END_EVENT => Event::End,
            _ => Event::StreamEnd,
        })
    }
}

/// # Safety
/// The pointer must be null, or lead to a string that ends in a zero byte.
unsafe fn copied(text: *const u8) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null())
        .then(|| unsafe { CStr::from_ptr(text.cast::<c_char>()) }.to_string_lossy().into_owned())
}
