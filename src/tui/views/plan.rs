//! The Plan view: what the plan does, as a tree or by cause, and the values or source of the selected row.

mod action_filter;
mod brief;
mod cause_page;
mod cause_row;
mod causes;
mod list;
mod listing;
mod marks;
mod page;
mod reviewing;
mod rows;
mod search;
mod source;
mod table;
mod tree;

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use self::action_filter::ActionFilter;
use self::causes::Causes;
use self::list::List;
use self::listing::{Listing, ListingId};
use self::marks::ReviewMarks;
use self::page::{Page, Request};
use self::reviewing::Stored;
use self::search::Index;
use self::tree::Tree;
use crate::base::value::Path;
use crate::planner::explain::{Query, SourceLocation};
use crate::planner::plan::Mode;
use crate::report::detail::DetailOptions;
use crate::report::{Line, Role, text};
use crate::tui::editor;
use crate::tui::explanation::ExplanationTask;
use crate::tui::keys::{Command, Scope};
use crate::tui::origins::Topic;
use crate::tui::outline::{Item, Node};
use crate::tui::selection::Selection;
use crate::tui::view::{Context, View};
use crate::tui::widgets::canvas::{Canvas, file_text};
use crate::tui::widgets::mouse::MouseAction;
use crate::tui::widgets::overlay::Overlay;
use crate::tui::widgets::screens::{self, key_hints};
use crate::tui::widgets::scroll::Pager;
use crate::tui::work::{Derived, discard};

/// The least that the tree needs beside the detail pane.
const LIST_CELLS: u16 = 56;

#[derive(Default)]
pub struct PlanView {
    listing: Option<Listing>,
    /// Whether the user has asked for the list by cause, or for the tree. Until then, a base asks for it.
    by_cause: Option<bool>,
    /// Since the user last asked for them.
    has_shown_causes: bool,
    /// By the ids of the plan and of its base.
    causes: Derived<(u64, Option<u64>), Arc<Causes>>,
    index: Derived<ListingId, Index>,
    tree: Tree,
    /// Whether the tree must be rebuilt, because the plan, the filter or the selection changed.
    stale: bool,
    marks: ReviewMarks,
    /// By the Terraform workspace.
    stored: Derived<String, Stored>,
    /// Runs `why` on a plan without changes, to count the differences that it hides.
    hidden: ExplanationTask,
    page: Derived<Request, Page>,
    /// The listing and node that `pager`, `show.reveal` and `prompt` are about.
    subject: Option<(ListingId, usize)>,
    pager: Pager,
    in_detail: bool,
    /// The row of the attribute table that the cursor is on.
    attribute: usize,
    source: bool,
    show: DetailOptions,
    prompt: Option<Prompt>,
    detail_area: Rect,
}

/// What the open menu or question is about, so that its answer can be acted on.
enum Prompt {
    ActionFilter(Vec<ActionFilter>),
    WhichSecret(Vec<(Path, Line)>),
    Reveal(Path),
}

impl View for PlanView {
    fn scope(&self) -> Scope {
        Scope::Plan
    }

    fn sync(&mut self, context: &mut Context<'_>) {
        let listing = self.next_listing(context);
        // What was selected in a picture that reads, or the base, have now corrected.
        let mut corrected = None;
        if self.listing.as_ref().is_none_or(|it| it.id() != listing.id()) {
            let (new, mode) = (&listing.shown, listing.shown.plan.options.mode);
            let old = self.listing.as_ref().map(|it| &it.shown);
            if old.is_some_and(|it| {
                it.id == new.id || it.awaits_reads() && it.plan.options.mode == mode
            }) {
                corrected = self.selection();
            }
            let old = self.listing.replace(listing.clone());
            // By cause, the cursor starts on the gravest row, unless the tree only stood in for a moment.
            if listing.causes.is_some()
                && old.as_ref().is_some_and(|it| it.causes.is_none())
                && !self.has_shown_causes
            {
                self.tree.select(None);
            }
            self.has_shown_causes |= listing.causes.is_some();
            discard(old, context.effects);
            self.marks.follow(&listing);
            self.stale = true;
        }
        self.keep_marks(&listing, context);
        if !self.tree.query.is_empty() {
            let own = listing.clone();
            self.stale |= self.index.want(listing.id(), context.effects, move || Index::of(&own));
        }
        let shown = &listing.shown;
        // `why` needs a normal plan. In any other mode that would make provider calls that the user didn't ask for.
        if shown.clean().is_some() && shown.plan.options.mode == Mode::Normal {
            self.hidden.want(Query::default(), context);
        } else {
            self.hidden.cancel();
        }
        if std::mem::take(&mut self.stale) {
            let index =
                if self.index.key() == Some(&listing.id()) { self.index.get() } else { None };
            self.tree.rebuild(listing.outline(), index, &self.marks);
            if self.tree.chosen.is_none() {
                self.tree.keep_choice(listing.outline());
            }
        }
        let subject = self.tree.node().map(|node| (listing.id(), node));
        if corrected.is_some() && corrected == self.selection() {
            self.subject = subject;
        } else if subject != self.subject {
            (self.subject, self.pager, self.attribute) = (subject, Pager::default(), 0);
            self.show.reveal.clear();
            if !matches!(self.prompt, Some(Prompt::ActionFilter(_))) {
                self.prompt = None;
            }
        }
        if let Some(request) = self.request() {
            self.page.want(request.clone(), context.effects, move || Page::of(&listing, &request));
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let Some(listing) = &self.listing else { return };
        if listing.outline().nodes.is_empty() {
            let advice = "Neither the configuration nor the state holds a resource or an output in this mode.";
            let next = [(Command::PickMode, "plans in another mode"), (Command::Quit, "quits")];
            return screens::empty_state(canvas, area, "Nothing to plan", advice, &next);
        }
        let mut list = List {
            listing,
            tree: &mut self.tree,
            marks: &self.marks,
            hidden: &self.hidden,
            focused: !self.in_detail,
        };
        // A cause's row needs the whole width.
        let least = if listing.causes.is_some() { area.width } else { LIST_CELLS };
        let [list_area, detail_area] = screens::split(area, least, list.height(), self.in_detail);
        list.draw(canvas, list_area);
        self.detail_area = detail_area;
        // The previous page stays until the next is ready, unless it reveals a secret that should now be hidden.
        let is_safe =
            self.page.key().is_some_and(|it| it.show.reveal.is_empty() || it.show == self.show);
        if self.subject.is_some()
            && is_safe
            && let Some(page) = self.page.get()
        {
            let cursor = self.in_detail.then_some(&mut self.attribute);
            page.draw(canvas, detail_area, &mut self.pager, cursor);
        } else {
            canvas.pane(detail_area, &Line::default(), self.in_detail);
        }
    }

    fn command(&mut self, command: Command, context: &mut Context<'_>) {
        let Some(listing) = self.listing.clone() else { return };
        let on_leaf = self.node().is_some_and(|it| !it.is_group());
        match command {
            Command::NextPane => self.in_detail = !self.in_detail,
            Command::Back | Command::Left | Command::Open if self.in_detail => {
                self.in_detail = false
            }
            Command::Open | Command::Right if on_leaf => self.in_detail = true,
            Command::Back => self.set_action_filter(ActionFilter::Everything),
            Command::ToggleUnchanged => {
                self.show.unchanged = self.source || !self.show.unchanged;
                (self.source, self.pager) = (false, Pager::default());
            }
            Command::ToggleSource => (self.source, self.pager) = (!self.source, Pager::default()),
            Command::ToggleReviewed => self.toggle_reviewed(&listing, context),
            Command::NextUnreviewed => self.next_unreviewed(&listing, context),
            Command::ToggleUnreviewed => self.set_action_filter(match self.tree.action_filter {
                ActionFilter::Unreviewed => ActionFilter::Everything,
                _ => ActionFilter::Unreviewed,
            }),
            Command::ToggleCauses => {
                self.tree.keep_choice(listing.outline());
                (self.by_cause, self.in_detail) = (Some(!self.wants_causes(context)), false);
            }
            Command::PickActionFilter => self.offer_action_filters(&listing, context),
            Command::Reveal if !self.show.reveal.is_empty() => self.show.reveal.clear(),
            Command::Reveal => self.offer_secrets(context),
            Command::Choose(_) | Command::Confirm => self.answer(command, context),
            _ => {
                if !self.in_detail {
                    self.tree.command(command, listing.outline());
                } else if let Some(page) = self.page.get() {
                    page.scroll(command, &mut self.pager, &mut self.attribute);
                }
            }
        }
    }

    fn mouse(&mut self, action: MouseAction, at: Position, _: &mut Context<'_>) {
        let Some(listing) = &self.listing else { return };
        match (action, self.detail_area.contains(at)) {
            (MouseAction::Wheel(command), true) => _ = self.pager.command(command),
            (MouseAction::Wheel(command @ (Command::Up | Command::Down)), false) => {
                self.tree.command(command, listing.outline())
            }
            (MouseAction::Click, true) => self.in_detail = true,
            (MouseAction::Click, false) => {
                self.in_detail = false;
                if let Some(row) = self.tree.cursor.row_at(at, self.tree.rows.len()) {
                    self.tree.cursor.index = row;
                    self.tree.keep_choice(listing.outline());
                    self.tree.command(Command::Open, listing.outline());
                }
            }
            _ => {}
        }
    }

    fn filter(&mut self, query: &str) {
        if let Some(listing) = &self.listing
            && query.is_empty()
            && !self.stale
        {
            self.tree.keep_choice(listing.outline());
        }
        self.tree.query = query.to_owned();
        (self.stale, self.in_detail) = (true, false);
    }

    fn selection(&self) -> Option<Selection> {
        Some(self.node()?.subject.clone())
    }

    fn select(&mut self, selection: &Selection) {
        // By cause, it may have several rows, and the cursor stays on the one that it left.
        if self.selection().as_ref() != Some(selection)
            || self.tree.chosen.as_ref() != Some(selection)
        {
            self.tree.select(Some(selection.clone()));
        }
        self.show.reveal.clear();
        self.stale = true;
    }

    fn topic(&self) -> Option<Topic> {
        let is_current = self.in_detail && self.page.key() == self.request().as_ref();
        let path = if is_current { self.page.get()?.attribute(self.attribute) } else { None };
        let cause = self.listing.as_ref()?.cause(self.node()?);
        let path =
            path.or_else(|| self.node()?.attributes.first()).or_else(|| cause?.attribute.as_ref());
        Some(match (self.selection()?, path) {
            (Selection::Object(object), Some(path)) => {
                Topic::Attribute(object.instance, path.clone())
            }
            (selection, _) => selection.into(),
        })
    }

    fn shows_drafts(&self) -> bool {
        true
    }

    fn can_go_back(&self) -> bool {
        self.in_detail || self.tree.action_filter != ActionFilter::Everything
    }

    /// The line that causes the row's change or its error, or else its block.
    fn place(&self) -> Option<SourceLocation> {
        let (listing, node) = (self.listing.as_ref()?, self.node()?);
        let address = node.subject.to_string();
        let errors = listing.shown.plan.diagnostics.iter().filter(|it| it.in_template.is_some());
        let mut own = errors.filter(|it| it.address.as_ref() == Some(&address));
        own.find_map(editor::place_of)
            .or_else(|| listing.cause(node)?.row.origins.first().cloned())
            .or_else(|| source::place(&listing.shown, node).as_ref().map(SourceLocation::from))
    }

    /// The address from the tree; from the detail pane, what it shows. A revealed value is copied masked.
    fn copy(&self) -> Option<String> {
        let (listing, node) = (self.listing.as_ref()?, self.node()?);
        let shown = &listing.shown;
        if !self.in_detail {
            return Some(match listing.cause(node) {
                Some(cause) if node.is_group() => cause.row.addresses.join("\n"),
                _ => node.subject.to_string(),
            });
        }
        let lines = if self.source {
            source::lines(shown, node).ok()?.into_iter().map(|it| it.text).collect()
        } else {
            match node.item {
                Item::Instance(place) => text::instance(&shown.plan.instances[place], &shown.mask),
                Item::Output(place) => shown.mask.value_lines(&shown.plan.outputs[place].after),
                Item::Group | Item::Rest => self.page.get()?.head.clone(),
            }
        };
        Some(file_text(&lines))
    }
}

impl PlanView {
    fn node(&self) -> Option<&Node> {
        self.listing.as_ref()?.outline().nodes.get(self.tree.node()?)
    }

    fn wants_causes(&self, context: &Context<'_>) -> bool {
        self.by_cause.unwrap_or_else(|| context.plans.base_name().is_some())
    }

    /// Causes take a moment to find. Meanwhile those of the last plan in this mode stay, or else the tree does. A draft
    /// is shown as a tree, which says what is unread.
    fn next_listing(&mut self, context: &mut Context<'_>) -> Listing {
        let shown = context.shown.clone();
        if !self.wants_causes(context) {
            self.causes.cancel();
            self.has_shown_causes = false;
            return Listing { shown, causes: None };
        }
        if !shown.plan.is_draft {
            let (own, base) = (shown.clone(), context.plans.base(shown.plan.options.mode).cloned());
            let key = (shown.id, base.as_ref().map(|it| it.shown.id));
            let find = move || Arc::new(Causes::of(own, base.as_ref().map(|it| &it.base)));
            self.causes.want(key, context.effects, find);
        }
        let is_on_screen = self.listing.as_ref().is_some_and(|it| it.causes.is_some());
        let fits = |it: &&Arc<Causes>| {
            it.shown.id == shown.id
                || is_on_screen
                    && !shown.plan.is_draft
                    && it.shown.plan.options.mode == shown.plan.options.mode
        };
        match self.causes.get().filter(fits) {
            Some(causes) => Listing { shown: causes.shown.clone(), causes: Some(causes.clone()) },
            None => Listing { shown, causes: None },
        }
    }

    fn request(&self) -> Option<Request> {
        let (listing, node) = self.subject?;
        Some(Request { listing, node, source: self.source, show: self.show.clone() })
    }

    fn offer_secrets(&mut self, context: &mut Context<'_>) {
        let (Some(listing), Some(request)) = (&self.listing, self.request()) else { return };
        let secrets = match self.page.get() {
            Some(page) if self.page.key() == Some(&request) => page.secrets(),
            _ => Page::of(listing, &request).secrets(),
        };
        match secrets.as_slice() {
            [] => {
                let more = key_hints(&[(Command::ToggleUnchanged, "shows unchanged attributes")]);
                context.message = Some(
                    Line::of(Role::Warning, "No masked value is in the table. ").followed_by(more),
                );
            }
            [only] => self.confirm(only, context),
            several => {
                let choices = several
                    .iter()
                    .enumerate()
                    .map(|(index, (_, label))| (label.clone(), Command::Choose(index)));
                context.overlay = Some(Overlay::menu(
                    Line::of(Role::Heading, "Reveal which value?"),
                    choices.collect(),
                    0,
                ));
                self.prompt = Some(Prompt::WhichSecret(secrets));
            }
        }
    }

    fn confirm(&mut self, (path, label): &(Path, Line), context: &mut Context<'_>) {
        let lines = vec![
            Line::of(Role::Plain, "Show ")
                .followed_by(label.clone())
                .with(Role::Plain, " in the clear?"),
            Line::of(Role::Muted, "It is masked again when you move on, and in what you copy."),
        ];
        context.overlay =
            Some(Overlay::question(Line::of(Role::Warning, "Reveal a sensitive value"), lines));
        self.prompt = Some(Prompt::Reveal(path.clone()));
    }

    fn answer(&mut self, command: Command, context: &mut Context<'_>) {
        match (self.prompt.take(), command) {
            (Some(Prompt::ActionFilter(filters)), Command::Choose(index)) => {
                self.set_action_filter(filters.get(index).copied().unwrap_or_default());
            }
            (Some(Prompt::WhichSecret(secrets)), Command::Choose(index)) => {
                if let Some(secret) = secrets.get(index) {
                    self.confirm(secret, context);
                }
            }
            (Some(Prompt::Reveal(path)), Command::Confirm) => self.show.reveal = vec![path],
            _ => {
                context.message =
                    Some(Line::of(Role::Warning, "The plan has changed meanwhile. Ask again."))
            }
        }
    }
}
