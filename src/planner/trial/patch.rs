//! Edits to source files. A file keeps its line ends, its byte order mark and the way that it ends.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::base::host::{NO_ORIGINAL, clean, relative, with_forward_slashes};
use crate::base::source::{SourceFile, Span};
use crate::base::value::Value;
use crate::planner::plan::Inputs;

const INDENT: &str = "  ";

/// Every span refers to a file as it is now, so edits can be made in any order. Write `\n` for a line end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Patch {
    edits: Vec<(Span, String)>,
    new_files: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub struct PatchedFile {
    pub path: String,
    /// All of the old file. `None` for a new one.
    pub before: Option<Span>,
    /// With the byte order mark, if the file has one.
    pub after: String,
}

/// A patch as `patch -p1` takes it, which refuses any path that leaves its directory.
#[derive(Clone, Debug)]
pub struct Patchset {
    /// Where the paths start: `.`, or a parent of the root module such as `../..`.
    pub directory: String,
    pub files: Vec<PatchedFile>,
}

impl Patch {
    #[must_use]
    pub fn replace(mut self, span: &Span, text: impl Into<String>) -> Self {
        self.edits.push((span.clone(), text.into()));
        self
    }

    fn splice(self, near: &Span, range: Range<usize>, text: impl Into<String>) -> Self {
        self.replace(&near.file().span(range), text)
    }

    #[must_use]
    pub fn insert_after(self, span: &Span, text: impl Into<String>) -> Self {
        let end = span.range().end;
        self.splice(span, end..end, text)
    }

    /// Also removes its lines if nothing but a comment shares them, and a blank line that it would leave dangling.
    #[must_use]
    pub fn remove(self, span: &Span) -> Self {
        let (text, Range { start, end }) = (span.file().text(), span.range());
        let first = line_start(text, start);
        let last = text[end..].find('\n').map_or(text.len(), |at| end + at + 1);
        let rest = text[end..last].trim();
        let is_comment = rest.starts_with('#') || rest.starts_with("//");
        if !text[first..start].trim().is_empty() || !rest.is_empty() && !is_comment {
            return self.replace(span, "");
        }
        let above = line_start(text, first.saturating_sub(1));
        let below = text[last..].lines().next().unwrap_or_default().trim();
        let is_dangling = text[above..first].trim().is_empty() && matches!(below, "" | "}");
        self.splice(span, if is_dangling { above } else { first }..last, "")
    }

    /// Removes an element of a list, with its comma.
    #[must_use]
    pub fn remove_item(self, item: &Span) -> Self {
        let (text, Range { start, end }) = (item.file().text(), item.range());
        let widened = match text[end..].trim_start().strip_prefix(',') {
            Some(rest) => start..text.len() - rest.trim_start_matches(' ').len(),
            None => text[..start].trim_end().strip_suffix(',').map_or(start, str::len)..end,
        };
        self.remove(&item.file().span(widened))
    }

    /// Adds lines at the end of a block in native syntax. A block on one line is spread over several.
    #[must_use]
    pub fn insert_in(self, block: &Span, lines: &str) -> Self {
        let (text, Range { start, end }) = (block.file().text(), block.range());
        let Some(open) = block.text().find('{').filter(|_| block.text().ends_with('}')) else {
            return self;
        };
        let (inside, close) = (start + open + 1, end - 1);
        let header = &text[line_start(text, start)..];
        let margin = &header[..header.len() - header.trim_start().len()];
        let indented = |line: &str| match line {
            "" => "\n".to_owned(),
            _ => format!("{margin}{INDENT}{line}\n"),
        };
        let body = &text[inside..close];
        let lines = if body.trim().is_empty() { lines.trim_start() } else { lines };
        let lines: String = lines.lines().map(indented).collect();
        let last_line = line_start(text, close);
        if last_line > inside && text[last_line..close].trim().is_empty() {
            self.splice(block, last_line..last_line, lines)
        } else if body.trim().is_empty() {
            self.splice(block, inside..close, format!("\n{lines}{margin}"))
        } else {
            let (first, last) = (close - body.trim_start().len(), inside + body.trim_end().len());
            self.splice(block, inside..first, format!("\n{margin}{INDENT}")).splice(
                block,
                last..close,
                format!("\n{lines}{margin}"),
            )
        }
    }

    /// Adds blocks at the end of a file, after a blank line.
    #[must_use]
    pub fn append(self, file: &Arc<SourceFile>, blocks: &str) -> Self {
        let (text, blocks) = (file.text(), blocks.trim_end());
        let added = if text.is_empty() {
            format!("{blocks}\n")
        } else if text.ends_with('\n') {
            format!("\n{blocks}\n")
        } else {
            format!("\n\n{blocks}")
        };
        self.replace(&file.span(text.len()..text.len()), added)
    }

    /// Adds blocks to a file of the root module, which need not exist.
    #[must_use]
    pub fn add_to(mut self, inputs: &Inputs, name: &str, blocks: &str) -> Self {
        if let Ok(bytes) = inputs.host.files.read(name.as_ref()) {
            return self
                .append(&SourceFile::from_bytes(inputs.host.files.name_of(name), &bytes), blocks);
        }
        self.new_files.insert(name.into(), format!("{}\n", blocks.trim_end()));
        self
    }

    /// The files that change, by their paths from the root module. An edit that overlaps an earlier one is left out.
    pub fn files(&self) -> Vec<PatchedFile> {
        let mut by_file: BTreeMap<&str, Vec<&(Span, String)>> = BTreeMap::new();
        for edit in &self.edits {
            by_file.entry(edit.0.file().name()).or_default().push(edit);
        }
        let edited = by_file.into_values().filter_map(edited);
        let new = self.new_files.iter().map(|(name, text)| PatchedFile {
            path: name.clone(),
            before: None,
            after: text.clone(),
        });
        edited.chain(new).collect()
    }

    /// `None` if it changes nothing, or a file that `init` or Terragrunt wrote and would overwrite.
    pub fn to_patchset(&self, inputs: &Inputs) -> Option<Patchset> {
        let (host, mut files) = (&inputs.host, self.files());
        let from_root = |path: &Path| {
            if path.is_absolute() { relative(&clean(path), &host.root) } else { clean(path) }
        };
        let paths: Vec<_> = files.iter().map(|it| from_root(it.path.as_ref())).collect();
        let downloads = from_root(&inputs.loader().data_dir);
        if paths.iter().any(|it| it.starts_with(&downloads) || it.starts_with(NO_ORIGINAL)) {
            return None;
        }
        let levels_of = |path: &Path| path.iter().take_while(|it| *it == "..").count();
        let levels = paths.iter().map(|it| levels_of(it)).max()?;
        // The root of a copy says nothing of the directories around its originals.
        let is_copy = paths.iter().any(|it| host.files.path_of(it) != *it);
        for (file, path) in files.iter_mut().zip(&paths) {
            let path = match levels_of(path) {
                own if own == levels => path.iter().skip(levels).collect(),
                _ if is_copy => return None,
                _ => relative(&clean(&host.root.join(path)), host.root.ancestors().nth(levels)?),
            };
            file.path = with_forward_slashes(&path);
        }
        let directory = if levels == 0 { ".".into() } else { vec![".."; levels].join("/") };
        Some(Patchset { directory, files })
    }
}

fn edited(mut edits: Vec<&(Span, String)>) -> Option<PatchedFile> {
    edits.sort_by_key(|(span, _)| (span.range().start, span.range().end));
    edits.dedup();
    let file = edits.first()?.0.file();
    let text = file.text();
    let is_crlf = text.split_inclusive('\n').next().is_some_and(|it| it.ends_with("\r\n"));
    let (mut after, mut copied) = (String::new(), 0);
    for (span, new) in edits {
        let Some(unchanged) = text.get(copied..span.range().start) else { continue };
        let new = new.replace("\r\n", "\n");
        after += unchanged;
        after += &if is_crlf { new.replace('\n', "\r\n") } else { new };
        copied = span.range().end;
    }
    after += text.get(copied..)?;
    (after != text).then(|| PatchedFile {
        path: file.name().into(),
        before: Some(file.span(0..text.len())),
        after: format!("{}{after}", file.byte_order_mark()),
    })
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |it| it + 1)
}

/// The value as an expression. `None` if a part of it is unknown or secret, and so can't be written out.
pub fn literal(value: &Value) -> Option<String> {
    (value.is_wholly_known() && value.deep_marks().is_empty()).then(|| value.to_string())
}
