//! The patterns of `fileset`. Each part between slashes is matched by itself, so braces cannot hold a slash.

use std::collections::HashSet;
use std::path::{Component, PathBuf};

use regex::Regex;

use super::Result;
use super::error::{beyond_limit, failure};
use super::file::tidy;
use crate::base::host::{Entry, EntryKind, Files, clean, relative};
use crate::base::limits;

enum Segment {
    Name(PathBuf),
    Pattern(Regex),
    /// `**`
    AnyDepth,
}

/// The regular files that match, relative to the folder. The folder's name is part of the pattern, as in Terraform.
pub fn find(files: &dyn Files, folder: &str, pattern: &str) -> Result<Vec<PathBuf>> {
    let folder = tidy(folder);
    let whole = clean(&folder.join(pattern.trim_start_matches('/')));
    let segments = whole.components().map(|component| match component {
        Component::Normal(name) => Segment::read(&name.to_string_lossy()),
        // On Windows the root is a backslash, which a pattern would take for an escape.
        other => Some(Segment::Name(other.as_os_str().into())),
    });
    let segments: Option<Vec<Segment>> = segments.collect();
    let segments =
        segments.ok_or_else(|| failure("the pattern has a faulty [class], {choice} or \\"))?;
    let (mut found, mut seen, mut visited) = (Vec::new(), HashSet::new(), 0);
    let mut pending = vec![(PathBuf::new(), EntryKind::Directory, 0)];
    while let Some((path, kind, index)) = pending.pop() {
        let segment = match (segments.get(index), kind) {
            (Some(segment), EntryKind::Directory) if seen.insert((path.clone(), index)) => segment,
            (None, EntryKind::File) => {
                found.push(tidy(relative(&path, &clean(&folder))));
                continue;
            }
            _ => continue,
        };
        if let Segment::Name(name) = segment {
            let path = path.join(name);
            pending.extend(files.kind(&path).ok().map(|kind| (path, kind, index + 1)));
            continue;
        }
        let entries = files.list(&tidy(&path)).unwrap_or_default();
        visited += entries.len();
        if visited > limits::FILES_SEARCHED {
            let limit = limits::FILES_SEARCHED;
            return Err(beyond_limit(format!("it would search more than {limit} files")));
        }
        for Entry { name, kind } in entries {
            let next = match segment {
                Segment::Pattern(pattern) if !pattern.is_match(&name) => continue,
                Segment::AnyDepth if kind == EntryKind::Directory => index,
                Segment::AnyDepth if index + 1 < segments.len() => continue,
                _ => index + 1,
            };
            pending.push((path.join(name), kind, next));
        }
        if let Segment::AnyDepth = segment {
            pending.push((path, kind, index + 1));
        }
    }
    Ok(found)
}

impl Segment {
    fn read(text: &str) -> Option<Self> {
        if text == "**" {
            Some(Self::AnyDepth)
        } else if text.contains(['*', '?', '[', '{', '\\']) {
            Regex::new(&format!("^(?s:{})$", translate(text)?)).ok().map(Self::Pattern)
        } else {
            Some(Self::Name(text.into()))
        }
    }
}

fn translate(glob: &str) -> Option<String> {
    let literal = |c: char| regex::escape(c.encode_utf8(&mut [0; 4]));
    let (mut pattern, mut chars) = (String::new(), glob.chars().peekable());
    let (mut in_class, mut in_choice) = (false, false);
    while let Some(c) = chars.next() {
        let piece = match c {
            '\\' => &literal(chars.next()?),
            '-' if in_class => "-",
            ']' if in_class => {
                in_class = false;
                "]"
            }
            _ if in_class => &literal(c),
            '[' => {
                in_class = true;
                if chars.next_if_eq(&'^').is_some() { "[^" } else { "[" }
            }
            '*' => ".*",
            '?' => ".",
            '{' if !in_choice => {
                in_choice = true;
                "(?:"
            }
            ',' if in_choice => "|",
            '}' if in_choice => {
                in_choice = false;
                ")"
            }
            _ => &literal(c),
        };
        pattern += piece;
    }
    Some(pattern)
}

#[cfg(test)]
mod tests {
    use crate::base::host::Flavor;
    use crate::lang::eval::functions::testing::World;

    #[test]
    fn patterns() {
        let files = ["d/a.txt", "d/[x]", "d/.h/c", "d/e/b.txt", "top"].map(|name| (name, ""));
        World::of(Flavor::Terraform, &files).check(
            r#"
            fileset("d", "*") => toset(["[x]", "a.txt"])
            fileset("./d/", "**") => toset([".h/c", "[x]", "a.txt", "e/b.txt"])
            fileset("d", "**/**/*.txt") => toset(["a.txt", "e/b.txt"])
            fileset("d", "**.txt") => toset(["a.txt"])
            fileset("", "*/{e,.h}/?") => toset(["d/.h/c"])
            [fileset("d", "[!a]*"), fileset("d", "[^a-c]*")] => [toset(["a.txt"]), toset(["[x]"])]
            [fileset("d", "\\[x]"), fileset("d", "../t*")] => [toset(["[x]"]), toset(["../top"])]
            [for it in ["e", "a.txt/**", "none/*", ""] : length(fileset("d", it))] => [0, 0, 0, 0]
            fileset("d", "{a,e/b}.txt") => ! faulty
            "#,
        );
    }
}
