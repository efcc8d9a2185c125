//! Lays out the row of a cause in columns: who, what, why it matters, and the line.

use super::causes::Cause;
use crate::report::{Line, Role};
use crate::tui::outline::Node;
use crate::tui::widgets::address;
use crate::tui::widgets::canvas::{clip_name, fit};

const GAP: usize = 2;
/// A narrower row has no column for the risk's name, and leaves that to the detail pane.
const TAGS_FROM: usize = 100;
const LEAST_PLACE: usize = 12;

/// The widths of the columns, which are the same in every row.
#[derive(Clone, Copy)]
pub struct Columns {
    subject: usize,
    change: usize,
    tag: usize,
    place: usize,
}

impl Columns {
    /// For the rows in sight.
    pub fn of<'a>(rows: impl Iterator<Item = (&'a Node, &'a Cause)>, width: usize) -> Self {
        let mut wanted = [0; 4];
        for (node, cause) in rows {
            let own = [
                &Line::of(Role::Plain, &node.label),
                &cause.row.brief,
                &tag(cause),
                &place(cause, (width / 5).max(LEAST_PLACE)),
            ];
            wanted = std::array::from_fn(|it| wanted[it].max(own[it].width() + GAP));
        }
        let [subject, change, tag, place] = wanted;
        let tag = if width >= TAGS_FROM && tag > GAP { tag } else { 0 };
        let place = place.saturating_sub(GAP);
        let room = width.saturating_sub(tag + place);
        let subject = subject.min((room / 2).max(room.saturating_sub(change)));
        Self { subject, change: room - subject, tag, place }
    }

    pub fn line(self, node: &Node, cause: &Cause, role: Role) -> Line {
        let subject = Line::of(role, address::cut(&node.label, self.subject.saturating_sub(GAP)));
        let common = if cause.row.addresses.len() > 1 { cause.row.common.as_str() } else { "" };
        let described = subject.clone().with(Role::Muted, format!(" {common}"));
        let subject = if described.width() + GAP <= self.subject { described } else { subject };
        let whose = if self.tag == 0 { cause.row.tag() } else { Line::default() };
        let room =
            self.change.saturating_sub(GAP + if whose.is_empty() { 0 } else { whose.width() + 1 });
        let change = Line::joined([whose, clip_name(&cause.row.brief, room)], " ");
        let place = place(cause, self.place);
        let padding = self.place.saturating_sub(place.width());
        subject
            .padded(self.subject)
            .followed_by(fit(&change, self.change))
            .followed_by(fit(&tag(cause), self.tag))
            .followed_by(place.indented(padding))
    }
}

fn tag(cause: &Cause) -> Line {
    let risk = Line::of(Role::Error, cause.risk.as_deref().unwrap_or_default());
    Line::joined([risk, cause.row.tag()], " · ")
}

/// The likeliest line, with as much of the end of its path as fits.
fn place(cause: &Cause, width: usize) -> Line {
    let Some(first) = cause.row.origins.first() else { return Line::default() };
    let text = first.to_string();
    let tails = |marks: &'static [char]| text.match_indices(marks).map(|(at, _)| &text[at..]);
    let paths = tails(&['/']).map(|it| format!("…{it}"));
    let name = text.rsplit('/').next().map(str::to_owned);
    let pieces = tails(&['.', '-', '_']).map(|it| format!("…{}", &it[1..]));
    let forms = [text.clone()].into_iter().chain(paths).chain(name).chain(pieces);
    let mut forms = forms.map(|it| Line::of(Role::Muted, it));
    forms.find(|it| it.width() <= width).unwrap_or_default()
}
