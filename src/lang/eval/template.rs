use super::evaluator::Evaluator;
use super::loops::LoopNames;
use super::uses::LoopBody;
use crate::base::limits;
use crate::base::source::Span;
use crate::base::value::{Marks, Refinement, Type, Value};
use crate::lang::syntax::{Expr, TemplatePart};

/// Terraform keeps at most this much of an unknown string's known prefix (case `lang-edge-cases`).
const PREFIX_BYTES: usize = 128;

/// A string being put together. After an unknown piece, only the text before it is kept.
struct Joined {
    text: String,
    is_known: bool,
    marks: Marks,
}

impl Joined {
    fn new(marks: Marks) -> Self {
        Self { text: String::new(), is_known: true, marks }
    }
}

impl Evaluator<'_> {
    pub fn template(&mut self, parts: &[TemplatePart], span: &Span) -> Value {
        let mut joined = Joined::new(Marks::NONE);
        for part in parts {
            let piece = match part {
                TemplatePart::Text(text) => {
                    self.append_text(&mut joined, text, span);
                    continue;
                }
                TemplatePart::Interpolation(expr) => self.interpolation(expr),
                TemplatePart::If { condition, then, otherwise } => {
                    let arms =
                        [then, otherwise].map(|arm| self.attempt(|it| it.template(arm, span)));
                    self.conditional(condition, arms, [span, span])
                }
                TemplatePart::For { id, key_name, value_name, collection: source, body } => {
                    let names = (key_name.as_ref(), value_name);
                    let collection = self.iterable(source).unwrap_or_else(Value::dynamic);
                    let (site, whole) = ((*id, &source.span), LoopBody::Template(names, body));
                    self.shared_loop(site, &collection, whole, |it| {
                        it.template_loop(names, (&collection, source), body, span)
                    })
                }
            };
            self.append(&mut joined, &piece, span);
        }
        let Joined { text, is_known, marks } = joined;
        if is_known {
            return Value::string(text).marked(marks);
        }
        let refinement = Refinement::starting_with(&text[..text.floor_char_boundary(PREFIX_BYTES)]);
        Value::refined(Type::String, refinement).marked(marks)
    }

    fn template_loop(
        &mut self,
        names: LoopNames<'_>,
        (collection, source): (&Value, &Expr),
        body: &[TemplatePart],
        span: &Span,
    ) -> Value {
        let mut all = Joined::new(collection.marks());
        all.is_known = collection.is_known();
        self.repeat(names, collection, source, |it| {
            let piece = it.template(body, span);
            it.append(&mut all, &piece, span);
        });
        match (all.is_known, collection.is_known()) {
            (true, _) => Value::string(all.text).marked(all.marks),
            (false, true) => Value::dynamic().marked(collection.marks()),
            (false, false) => Value::dynamic(),
        }
    }

    fn interpolation(&mut self, expr: &Expr) -> Value {
        let value = self.value(expr);
        if !value.is_known() {
            return value;
        }
        let wording = ("Invalid template interpolation value", "value");
        self.require(&value, &Type::String, wording, &expr.span).unwrap_or_else(Value::dynamic)
    }

    fn append(&mut self, joined: &mut Joined, piece: &Value, span: &Span) {
        joined.marks |= piece.marks();
        match piece.as_str() {
            Some(text) => self.append_text(joined, text, span),
            None => joined.is_known = false,
        }
    }

    fn append_text(&mut self, joined: &mut Joined, text: &str, span: &Span) {
        if joined.text.len() + text.len() > limits::STRING_BYTES {
            self.exceed(format!("{} bytes in a string", limits::STRING_BYTES), span);
        } else if joined.is_known {
            joined.text.push_str(text);
        }
    }
}
