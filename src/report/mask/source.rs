//! Finds the secrets in source files.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::base::source::{SourceFile, Span};
use crate::planner::plan::{Plan, Secrets, sounds_secret};

pub struct Sources {
    secrets: Vec<Arc<Secrets>>,
    /// By file name. A file that changed between two plans has spans in both versions.
    literals: HashMap<String, Vec<Span>>,
    /// A configuration failed to load, so nothing says which variables and arguments are sensitive.
    lacks_config: bool,
}

impl Sources {
    pub fn of<'a>(plans: impl IntoIterator<Item = &'a Plan>) -> Self {
        let plans: Vec<&Plan> = plans.into_iter().collect();
        let mut literals: HashMap<String, Vec<Span>> = HashMap::new();
        for span in plans.iter().flat_map(|it| it.secrets.feeds.literals()) {
            literals.entry(span.file().name().to_owned()).or_default().push(span.clone());
        }
        Self {
            secrets: plans.iter().map(|it| it.secrets.clone()).collect(),
            literals,
            lacks_config: plans.is_empty() || plans.iter().any(|it| it.inputs.is_none()),
        }
    }

    pub fn find(&self, file: &Arc<SourceFile>, part: Range<usize>) -> Vec<Range<usize>> {
        let is_here = |span: &&Span| {
            let range = span.range();
            range.start < part.end
                && part.start < range.end
                && (Arc::ptr_eq(span.file(), file) || span.file().text() == file.text())
        };
        let literals = self.literals.get(file.name()).into_iter().flatten();
        let mut found: Vec<_> = literals.filter(is_here).map(Span::range).collect();

        let is_variable_file = file.name().trim_end_matches(".json").ends_with(".tfvars")
            || self.secrets.iter().any(|it| it.feeds.sets_variables(file));
        let mut is_understood = !self.lacks_config;
        for secrets in &self.secrets {
            if is_variable_file {
                let literals = secrets.feeds.literals_of_variable_file(file);
                is_understood &= literals.is_some();
                found.extend(literals.iter().flatten().map(Span::range));
            }
            // No expression says which part of a data file or a broken file is secret.
            if !is_understood || !is_variable_file && !is_configuration(file) {
                found.extend(secrets.find(file.text()));
            }
        }
        if !is_understood {
            found.extend(guessed(file.text(), is_variable_file));
        }
        let relative = |at: usize| at.clamp(part.start, part.end) - part.start;
        merged(found.into_iter().map(|it| relative(it.start)..relative(it.end)))
    }
}

fn is_configuration(file: &SourceFile) -> bool {
    let name = file.name().trim_end_matches(".json");
    name.ends_with(".tf") || name.ends_with(".tofu")
}

/// The values that may be secrets in a file that didn't load: all of a variable file's, and elsewhere the strings that
/// are given to a name such as `password` or are the default of a variable that looks sensitive.
fn guessed(text: &str, is_variable_file: bool) -> Vec<Range<usize>> {
    let (mut found, mut start, mut in_secret_variable) = (Vec::new(), 0, false);
    for line in text.split_inclusive('\n') {
        if let Some(label) = line.strip_prefix("variable ") {
            let block = text[start..].split("\n}").next().unwrap_or_default();
            in_secret_variable = block.contains("sensitive") || label.split('"').any(sounds_secret);
        }
        let (name, value) = line.split_once(['=', ':']).unwrap_or(("", line));
        let name = name.trim().trim_matches('"');
        let is_named = sounds_secret(name) || name == "default" && in_secret_variable;
        if is_variable_file || is_named && value.trim_start().starts_with('"') {
            let end = start + line.trim_end().len();
            found.push(end - value.trim().len()..end);
        }
        start += line.len();
    }
    found
}

fn merged(ranges: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranges
}
