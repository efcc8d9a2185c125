//! `csvdecode`. CSV libraries accept stray quotes and treat a lone CR as a line end; Terraform does neither
//! (case `fn-edge-cases`).

use std::collections::HashSet;

use super::Result;
use super::arguments::Arguments;
use super::error::{check_elements, failure};
use super::signature::{Function, STRING};
use crate::base::value::{Name, Type, Value};

pub fn functions() -> Vec<Function> {
    vec![Function::new("csvdecode", [STRING], Type::Dynamic, decode)]
}

fn decode(arguments: &Arguments) -> Result {
    let text = arguments.text(0).replace("\r\n", "\n");
    let text = text.strip_suffix('\r').unwrap_or(&text);
    let mut reader = Reader { text, rest: text };
    let header = reader.record()?.ok_or_else(|| failure("there is no header line"))?;
    let names: Vec<Name> = header.into_iter().map(Name::from).collect();
    let mut seen = HashSet::new();
    if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
        return Err(failure(format!("two columns are named {}", arguments.quote(name))));
    }
    let mut rows = Vec::new();
    while let Some(fields) = reader.record()? {
        if fields.len() != names.len() {
            let (given, wanted) = (fields.len(), names.len());
            return reader.fail(&format!("has {given} fields, but the header has {wanted}"));
        }
        rows.push(Value::object(names.iter().cloned().zip(fields.iter().map(Value::string))));
        check_elements(rows.len() * names.len())?;
    }
    Ok(Value::list(Type::object(names.into_iter().map(|name| (name, Type::String))), rows))
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
}

impl Reader<'_> {
    /// The next line that is not empty.
    fn record(&mut self) -> Result<Option<Vec<String>>> {
        self.rest = self.rest.trim_start_matches('\n');
        if self.rest.is_empty() {
            return Ok(None);
        }
        let mut fields = vec![self.field()?];
        while let Some(rest) = self.rest.strip_prefix(',') {
            self.rest = rest;
            fields.push(self.field()?);
            check_elements(fields.len())?;
        }
        if !self.rest.is_empty() && !self.rest.starts_with('\n') {
            return self.fail("has a quote that neither starts nor ends a field");
        }
        Ok(Some(fields))
    }

    fn field(&mut self) -> Result<String> {
        // A doubled quote closes one quoted run and opens the next.
        let mut runs = Vec::new();
        while let Some(quoted) = self.rest.strip_prefix('"') {
            let Some((run, rest)) = quoted.split_once('"') else {
                return self.fail("has a quote that is never closed");
            };
            runs.push(run);
            self.rest = rest;
        }
        if runs.is_empty() {
            let end = self.rest.find([',', '\n', '"']).unwrap_or(self.rest.len());
            runs.push(&self.rest[..end]);
            self.rest = &self.rest[end..];
        }
        Ok(runs.join("\""))
    }

    fn fail<T>(&self, problem: &str) -> Result<T> {
        let line = self.text[..self.text.len() - self.rest.len()].matches('\n').count() + 1;
        Err(failure(format!("line {line} {problem}")))
    }
}

#[cfg(test)]
mod tests {
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn records_and_refusals() {
        check(
            r#"
            csvdecode("a, b\r\n\r\n\"x,\"\"y\"\"\r\nz\",\r\n") => tolist([{ a = "x,\"y\"\nz", " b" = "" }])
            csvdecode("a\rb\n1\r") => tolist([{ "a\rb" = "1" }])
            length(csvdecode("a,b\n")) => 0
            csvdecode("") => ! no header
            csvdecode("a,a") => ! two columns are named "a"
            csvdecode("a,b\n1,2\n3") => ! line 3 has 1 fields
            csvdecode("a\nx\"y") => ! line 2 has a quote
            csvdecode("a\n\"x") => ! never closed
            "#,
        );
    }
}
