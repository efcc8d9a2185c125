use super::Value;

impl Value {
    /// The language's `==`: a bool, possibly unknown, with the marks of both sides.
    pub fn equals(&self, _other: &Value) -> Value {
        todo!()
    }

    /// Whether `==` is known to be true, whatever the marks.
    pub fn surely_equals(&self, other: &Value) -> bool {
        self.equals(other).as_bool() == Some(true)
    }
}
