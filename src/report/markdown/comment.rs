//! Markdown that fits a comment on a pull request, and says what it left out.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::fence;
use crate::report::Line;
use crate::report::words::plural;

/// GitHub takes 65,536 characters. Counting bytes is on the safe side, and the rest is for the last sentence and for
/// whatever a CI job puts around the comment.
const ROOM: usize = 63_000;
/// The most that one list of lines may take, so that it leaves room for others.
const LIST_BYTES: usize = 12_000;

/// Sections are printed in the order in which they were made. Room goes to blocks in the order in which they are added.
pub struct Comment {
    head: String,
    sections: Vec<Section>,
    room: usize,
    /// How many of each kind of thing did not fit.
    left_out: BTreeMap<&'static str, usize>,
    advice: &'static str,
}

struct Section {
    /// Empty if it has none, or once it is written.
    heading: String,
    text: String,
}

#[derive(Clone, Copy)]
pub struct SectionId(usize);

impl Comment {
    /// Longer lines are cut wherever room is short.
    pub const LINE_WIDTH: usize = 400;

    /// `advice` is a sentence that says where to find what was left out.
    pub fn new(head: String, advice: &'static str) -> Self {
        let room = ROOM.saturating_sub(head.len());
        Self { head, sections: Vec::new(), room, left_out: BTreeMap::new(), advice }
    }

    /// Its title is printed only if something is added to it, and must not hold a user's text.
    pub fn section(&mut self, title: String) -> SectionId {
        let heading = if title.is_empty() { title } else { format!("\n### {title}\n") };
        self.sections.push(Section { heading, text: String::new() });
        SectionId(self.sections.len() - 1)
    }

    /// Adds the block if it fits, and otherwise counts one `noun` as left out.
    pub fn add(&mut self, section: SectionId, block: String, noun: &'static str) -> bool {
        let fits = self.try_add(section, &block);
        if !fits {
            self.leave_out(1, noun);
        }
        fits
    }

    /// Adds as many of the lines as fit, as a fenced block that `wrap` may put more around.
    pub fn add_lines(
        &mut self,
        section: SectionId,
        language: &str,
        lines: &[Line],
        wrap: impl Fn(&str) -> String,
    ) {
        if lines.is_empty() {
            return;
        }
        let frame = wrap("").len() + self.sections[section.0].heading.len() + 2 * Self::LINE_WIDTH;
        let shown = Self::first_lines(lines, self.room.saturating_sub(frame).min(LIST_BYTES));
        let is_added = !shown.is_empty() && self.try_add(section, &wrap(&fence(language, &shown)));
        self.leave_out(lines.len() - if is_added { shown.len() } else { 0 }, "line");
    }

    /// Adds a section of plain lines after those that there are.
    pub fn add_last(&mut self, title: &str, lines: &[Line]) {
        let section = self.section(title.into());
        self.add_lines(section, "text", lines, str::to_owned);
    }

    /// The first lines that fit in `bytes`, each cut to [`Self::LINE_WIDTH`] unless all fit whole.
    pub fn first_lines(lines: &[Line], bytes: usize) -> Vec<Line> {
        let size = |line: &Line| line.0.iter().map(|it| it.text().len()).sum::<usize>() + 1;
        if lines.iter().map(size).sum::<usize>() <= bytes {
            return lines.to_vec();
        }
        let mut used = 0;
        let cut = lines.iter().map(|it| it.clone().cut(Self::LINE_WIDTH));
        cut.take_while(|it| {
            used += size(it);
            used <= bytes
        })
        .collect()
    }

    pub fn leave_out(&mut self, count: usize, noun: &'static str) {
        if count > 0 {
            *self.left_out.entry(noun).or_default() += count;
        }
    }

    pub fn is_whole(&self) -> bool {
        self.left_out.is_empty()
    }

    pub fn write(self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.head.as_bytes())?;
        self.sections.iter().try_for_each(|it| out.write_all(it.text.as_bytes()))?;
        if self.is_whole() {
            return Ok(());
        }
        let counts: Vec<_> =
            self.left_out.iter().map(|(noun, count)| plural(*count, noun)).collect();
        writeln!(
            out,
            "\n> [!NOTE]\n> Left out to fit a comment: {}. {}",
            counts.join(", "),
            self.advice
        )
    }

    fn try_add(&mut self, section: SectionId, block: &str) -> bool {
        let Section { heading, text } = &mut self.sections[section.0];
        let Some(room) = self.room.checked_sub(heading.len() + block.len()) else { return false };
        self.room = room;
        *text += &std::mem::take(heading);
        *text += block;
        true
    }
}
