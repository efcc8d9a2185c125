//! What the detail pane says about one row of the tree. It is made in the background.

use std::ops::Range;

use ratatui::layout::{Margin, Rect};

use super::cause_page;
use super::listing::{Listing, ListingId};
use super::source::{self, SourceLine};
use super::table::Table;
use crate::base::source::Span;
use crate::base::value::Path;
use crate::planner::plan::{Action, Instance, Outcome};
use crate::report::detail::{Detail, DetailOptions};
use crate::report::words::plural;
use crate::report::{Line, Mask, Role, diagnostics, steps, words};
use crate::tui::keys::Command;
use crate::tui::outline::{Item, Outline};
use crate::tui::view::DisplayedPlan;
use crate::tui::widgets::address;
use crate::tui::widgets::canvas::{Canvas, below, hanging, row, wrap};
use crate::tui::widgets::screens::key_hints;
use crate::tui::widgets::scroll::Pager;

/// All that a page depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub listing: ListingId,
    pub node: usize,
    pub source: bool,
    pub show: DetailOptions,
}

#[derive(Default)]
pub struct Page {
    title: String,
    place: Option<Span>,
    /// The lines above the table. `tail` holds those below it.
    pub head: Vec<Line>,
    table: Option<Table>,
    tail: Vec<Line>,
    /// If not empty, it is shown instead of the head, table and tail.
    source: Vec<SourceLine>,
    caption: Line,
}

impl Page {
    pub fn of(listing: &Listing, request: &Request) -> Self {
        let (shown, outline) = (&*listing.shown, listing.outline());
        let DisplayedPlan { plan, mask, .. } = shown;
        let node = &outline.nodes[request.node];
        let cause = listing.cause(node);
        let body = if request.source {
            Self::of_source(source::lines(shown, node))
        } else {
            match node.item {
                Item::Group | Item::Rest => {
                    let head =
                        cause.map_or_else(|| members(outline, request.node), cause_page::group);
                    Self { head, ..Self::default() }
                }
                Item::Instance(index) => {
                    let mut page = Self::of_instance(shown, &plan.instances[index], &request.show);
                    page.head.extend(cause.and_then(cause_page::origin));
                    page
                }
                Item::Output(index) => {
                    let detail = Detail::of_output(&plan.outputs[index], mask, &request.show);
                    Self::with_table(detail, &request.show)
                }
            }
        };
        let is_many = node.is_group() && listing.causes.is_some() && !request.source;
        let title = if is_many { &node.label } else { &outline.addresses[request.node] }.clone();
        Self { title, place: source::place(shown, node), ..body }
    }

    fn of_source(found: Result<Vec<SourceLine>, &str>) -> Self {
        let caption = key_hints(&[(Command::ToggleSource, "shows the values")]);
        let mut source = match found {
            Ok(lines) => lines,
            Err(why) => {
                return Self { head: vec![Line::of(Role::Muted, why)], caption, ..Self::default() };
            }
        };
        let gutter = source.iter().map(|it| it.origin.width()).max().unwrap_or(0);
        for line in &mut source {
            line.origin = std::mem::take(&mut line.origin).padded(gutter).with(Role::Muted, " │ ");
        }
        Self { source, caption, ..Self::default() }
    }

    fn of_instance(shown: &DisplayedPlan, instance: &Instance, show: &DetailOptions) -> Self {
        let mask = &shown.mask;
        let mut head = vec![action_and_flags(instance)];
        if instance.is_unread {
            head.push(Line::of(Role::Warning, "Not read yet: this may change"));
        }
        head.extend(cause_page::risks(shown, instance));
        head.extend(words::reasons(instance, mask));
        head.extend(rename_hint(shown, instance));
        head.extend(errors(shown, instance, mask));
        let mut tail = words::calls(instance, true);
        if !tail.is_empty() {
            tail.splice(0..0, [Line::default(), Line::of(Role::Heading, "Provider calls")]);
        }
        if let Some(caveat) = cause_page::uncovered(shown, instance) {
            tail.splice(0..0, [Line::default(), caveat]);
        }
        Self { head, tail, ..Self::with_table(Detail::of_instance(instance, mask, show), show) }
    }

    fn with_table(detail: Detail, show: &DetailOptions) -> Self {
        let unchanged =
            Line::of(Role::Muted, format!("{}: ", plural(detail.unchanged, "unchanged attribute")));
        let caption = if !show.reveal.is_empty() {
            Line::of(Role::Warning, "A secret is on screen: ")
                .followed_by(key_hints(&[(Command::Reveal, "hides it")]))
        } else {
            match (detail.unchanged, show.unchanged) {
                (0, _) => Line::default(),
                (_, true) => {
                    unchanged.followed_by(key_hints(&[(Command::ToggleUnchanged, "hides")]))
                }
                (_, false) => {
                    unchanged.followed_by(key_hints(&[(Command::ToggleUnchanged, "shows")]))
                }
            }
        };
        let table = (!detail.rows.is_empty()).then(|| Table::new(detail));
        Self { table, caption, ..Self::default() }
    }

    /// The rows that hide something, with their labels.
    pub fn secrets(&self) -> Vec<(Path, Line)> {
        let rows = self.table.iter().flat_map(|it| &it.detail.rows);
        rows.filter(|it| it.masked).map(|it| (it.path.clone(), it.label.clone())).collect()
    }

    /// The pager's entries that are rows of the table.
    fn row_entries(&self) -> Range<usize> {
        let first = self.head.len() + 1;
        first..first + self.table.as_ref().map_or(0, |it| it.detail.rows.len())
    }

    /// The path of the attribute in a row of the table.
    pub fn attribute(&self, row: usize) -> Option<&Path> {
        Some(&self.table.as_ref()?.detail.rows.get(row)?.attribute)
    }

    /// Moves the cursor a row, and scrolls if that row is out of sight. Other movements take the cursor along.
    pub fn scroll(&self, command: Command, pager: &mut Pager, cursor: &mut usize) {
        let wanted = match command {
            Command::Down => Some(*cursor + 1),
            Command::Up => cursor.checked_sub(1),
            Command::Top => Some(0),
            Command::Bottom => Some(self.row_entries().len()),
            _ => None,
        };
        let is_step = matches!(command, Command::Up | Command::Down);
        if !is_step || !self.rows_in_sight(pager).iter().any(|it| Some(it.0) == wanted) {
            pager.command(command);
        }
        *cursor = wanted.unwrap_or(*cursor);
    }

    /// The table's rows that the last draw showed, but for one that only the heading's line is left of.
    fn rows_in_sight(&self, pager: &Pager) -> Vec<(usize, Rect)> {
        let entries = self.row_entries();
        let rows = pager.visible().filter(|it| entries.contains(&it.0));
        let rows = rows.map(|(entry, place)| {
            (entry - entries.start, below(place, u16::from(entry == pager.first())))
        });
        rows.filter(|it| !it.1.is_empty()).collect()
    }

    /// `cursor` is a row of the table, and is kept in sight. Only a pane that has the keys has one.
    pub fn draw(
        &self,
        canvas: &mut Canvas<'_>,
        area: Rect,
        pager: &mut Pager,
        cursor: Option<&mut usize>,
    ) {
        let focused = cursor.is_some();
        let title = address::cut(&self.title, area.width.saturating_sub(4).into());
        let inner = canvas.pane(area, &Line::of(Role::Heading, title), focused);
        canvas.caption(area, &self.caption);
        let place = self.place.as_ref().map(|it| Line::of(Role::Muted, it.to_string()));
        if let Some(place) =
            place.filter(|it| self.caption.width() + it.width() + 7 <= area.width.into())
        {
            canvas.caption_right(area, &place);
        }
        if !self.source.is_empty() {
            return pager.draw(canvas, inner, self.source.len(), |index, width| {
                hanging(&self.source[index].origin, &self.source[index].text, width)
            });
        }
        let head = self.head.len();
        // The heading and the rows.
        let table = self.table.as_ref().map_or(0, |it| it.detail.rows.len() + 1);
        pager.draw(canvas, inner, head + table + self.tail.len(), |entry, width| {
            match (entry.checked_sub(head), &self.table) {
                (None, _) => wrap(&self.head[entry], width),
                (Some(0), Some(it)) => {
                    let gap = (head > 0 && inner.height > 12).then(Line::default);
                    [gap, Some(it.heading(width)), it.losses(width)].into_iter().flatten().collect()
                }
                (Some(index), Some(it)) if index < table => it.row(index - 1, width),
                (Some(index), _) => wrap(&self.tail[index - table], width),
            }
        });
        // The heading stays in sight for as long as the rows do.
        if let Some(it) = &self.table
            && (head + 1..head + table).contains(&pager.first())
        {
            let top = row(inner, 0).inner(Margin::new(1, 0));
            canvas.clear(top);
            canvas.line(top, &it.heading(top.width.into()));
        }
        if let Some(cursor) = cursor
            && let Some((row, place)) =
                self.rows_in_sight(pager).into_iter().min_by_key(|it| it.0.abs_diff(*cursor))
        {
            *cursor = row;
            canvas.highlight(place, true);
        }
    }
}

/// The action, and the flags that the instance ran with.
fn action_and_flags(instance: &Instance) -> Line {
    let action = match (instance.outcome, &instance.change, &instance.planned) {
        (Outcome::Done, _, None) if instance.action() == Action::NoOp => {
            Line::of(Role::Plain, "not in planned state")
        }
        (Outcome::Done, change, _) => words::action_line(change.as_ref().map(|it| it.action)),
        _ => Line::of(Role::Muted, "not planned"),
    };
    Line::joined([action].into_iter().chain(instance.flags.map(steps::flag_values)), "  ")
}

fn rename_hint(shown: &DisplayedPlan, instance: &Instance) -> Option<Line> {
    let (renames, address) = (&shown.summary.renames, &instance.address.instance);
    let text = match renames.get(address) {
        Some(new) => format!("It looks renamed to {new}. "),
        None => format!("It looks renamed from {}. ", renames.iter().find(|it| it.1 == address)?.0),
    };
    Some(
        Line::of(Role::Warning, text).followed_by(key_hints(&[(Command::Moves, "tries the move")])),
    )
}

fn errors(shown: &DisplayedPlan, instance: &Instance, mask: &Mask) -> Vec<Line> {
    let address = instance.address.to_string();
    let own = shown.plan.diagnostics.iter().filter(|it| it.address.as_ref() == Some(&address));
    let lines = own.map(|it| [Line::default()].into_iter().chain(diagnostics::lines(it, mask)));
    lines.flatten().collect()
}

/// A module's or resource's counts, and its members that need review.
fn members(outline: &Outline, group: usize) -> Vec<Line> {
    let node = &outline.nodes[group];
    let mut lines = vec![node.counts.line(), Line::default()];
    for member in node.subtree.clone().filter(|&it| outline.nodes[it].needs_review()) {
        let (address, node) = (&outline.addresses[member], &outline.nodes[member]);
        let inside = address.strip_prefix(&outline.addresses[group]).unwrap_or(address);
        let line =
            Line::of(words::action_role(node.action), format!("{} ", words::glyph(node.action)))
                .with(Role::Plain, format!("{}  ", inside.trim_start_matches('.')));
        lines.push(line.followed_by(words::badge_line(&node.badges)));
    }
    lines
}
