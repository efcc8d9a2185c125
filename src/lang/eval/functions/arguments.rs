use std::fmt::Display;

use super::Result;
use super::error::{FunctionError, bad_argument, failure};
use crate::base::host::Host;
use crate::base::source::Span;
use crate::base::text::Quoted;
use crate::base::value::{Fields, Kind, Marks, Number, Type, Value};
use crate::lang::eval::Scope;
use crate::lang::eval::access::type_name;

/// A call's arguments, already checked and converted to the parameters' types.
pub struct Arguments<'a> {
    pub values: Vec<Value>,
    /// The marks that were removed from the values, and will be put on the result.
    pub marks: Marks,
    pub scope: &'a dyn Scope,
    /// Of the call.
    pub span: &'a Span,
}

/// Safe for the fixed parameters, since the number of arguments has been checked.
impl std::ops::Index<usize> for Arguments<'_> {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        &self.values[index]
    }
}

impl Arguments<'_> {
    /// The text of an argument whose parameter accepts only known strings.
    pub fn text(&self, index: usize) -> &str {
        self[index].as_str().unwrap_or_default()
    }

    pub fn number(&self, index: usize) -> Result<&Number> {
        self[index].as_number().ok_or_else(|| self.wrong_type(index, "a number"))
    }

    pub fn integer(&self, index: usize) -> Result<i64> {
        let whole = self.number(index)?.to_i64();
        whole.ok_or_else(|| bad_argument(index, "a whole number that fits in 64 bits is required"))
    }

    pub fn count(&self, index: usize) -> Result<usize> {
        let count = self.integer(index)?.try_into();
        count.map_err(|_| bad_argument(index, "this number must not be negative"))
    }

    pub fn items(&self, index: usize) -> Result<&[Value]> {
        self[index].items().ok_or_else(|| self.wrong_type(index, "a list, set or tuple"))
    }

    pub fn fields(&self, index: usize) -> Result<&Fields<Value>> {
        self[index].fields().ok_or_else(|| self.wrong_type(index, "a map or object"))
    }

    /// The element type of a list, set or map argument; `any` for anything else.
    pub fn element_type(&self, index: usize) -> Type {
        self[index].ty().element().map_or(Type::Dynamic, |element| (**element).clone())
    }

    /// Returns `ty`, or `any` if the type of some argument is unknown.
    pub fn if_typed(&self, ty: Type) -> Type {
        let is_untyped = |value: &Value| matches!(value.kind(), Kind::Unknown(Type::Dynamic, _));
        if self.values.iter().any(is_untyped) { Type::Dynamic } else { ty }
    }

    /// The top-level marks of the arguments. Only parameters declared `with_marks` still have any.
    pub fn outer_marks(&self) -> Marks {
        self.values.iter().fold(Marks::NONE, |marks, value| marks | value.marks())
    }

    pub fn are_wholly_known(&self) -> bool {
        self.values.iter().all(Value::is_wholly_known)
    }

    pub fn host(&self) -> Result<&Host> {
        self.scope.host().ok_or_else(|| failure("only constants are allowed here"))
    }

    pub fn wrong_type(&self, index: usize, wanted: &str) -> FunctionError {
        bad_argument(index, self.mismatch(index, wanted))
    }

    pub fn mismatch(&self, index: usize, wanted: &str) -> String {
        let given = if self[index].is_null() { "null".into() } else { type_name(&self[index]) };
        format!("{wanted} is required, but have {given}")
    }

    /// Quotes text from the arguments for a message, unless it could be a secret.
    pub fn quote(&self, text: &str) -> String {
        if self.are_marked() { "(sensitive value)".into() } else { Quoted(text).to_string() }
    }

    /// A parser's or library's error message, or a placeholder if a marked argument could appear in it.
    pub fn reason(&self, message: impl Display) -> String {
        if self.are_marked() {
            return "the details are left out, as they could show a sensitive value".into();
        }
        message.to_string()
    }

    fn are_marked(&self) -> bool {
        !self.marks.is_empty() || self.values.iter().any(|value| !value.deep_marks().is_empty())
    }
}

pub fn string_list<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> Value {
    Value::list(Type::String, texts.into_iter().map(Value::string))
}
