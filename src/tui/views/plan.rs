//! The Plan view: a tree of what the plan does, and the values or source of the selected row.

mod action_filter;
mod list;
mod marks;
mod page;
mod source;
mod table;
mod tree;

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use self::action_filter::ActionFilter;
use self::list::List;
use self::marks::ReviewMarks;
use self::page::{Page, Request};
use self::tree::Tree;
use crate::base::value::Path;
use crate::planner::explain::{Query, SourceLocation};
use crate::planner::plan::Mode;
use crate::report::detail::DetailOptions;
use crate::report::{Line, Role, text};
use crate::tui::explanation::ExplanationTask;
use crate::tui::keys::{Command, Scope};
use crate::tui::origins::Topic;
use crate::tui::outline::Item;
use crate::tui::selection::Selection;
use crate::tui::view::{Context, DisplayedPlan, View};
use crate::tui::widgets::canvas::{Canvas, fit, plain_text};
use crate::tui::widgets::mouse::MouseAction;
use crate::tui::widgets::overlay::Overlay;
use crate::tui::widgets::screens::{self, key_hints};
use crate::tui::widgets::scroll::Pager;
use crate::tui::work::{Derived, discard};

/// The least that the tree needs beside the detail pane.
const LIST_CELLS: u16 = 56;

#[derive(Default)]
pub struct PlanView {
    shown: Option<Arc<DisplayedPlan>>,
    tree: Tree,
    /// Whether the tree must be rebuilt, because the plan, the filter or the selection changed.
    stale: bool,
    marks: ReviewMarks,
    /// Runs `why` on a plan without changes, to count the differences that it hides.
    hidden: ExplanationTask,
    page: Derived<Request, Page>,
    /// The plan and node that `pager`, `show.reveal` and `prompt` are about.
    subject: Option<(u64, usize)>,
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
        let shown = context.shown.clone();
        // What was selected in a picture that reads have now corrected.
        let mut corrected = None;
        if self.shown.as_ref().is_none_or(|it| it.id != shown.id) {
            let mode = shown.plan.options.mode;
            if self
                .shown
                .as_ref()
                .is_some_and(|it| it.awaits_reads() && it.plan.options.mode == mode)
            {
                corrected = self.selection();
            }
            discard(self.shown.replace(shown.clone()), context.effects);
            self.marks.follow(&shown);
            self.stale = true;
        }
        // `why` needs a normal plan. In any other mode that would make provider calls that the user didn't ask for.
        if shown.clean().is_some() && shown.plan.options.mode == Mode::Normal {
            self.hidden.want(Query::default(), context);
        } else {
            self.hidden.cancel();
        }
        if std::mem::take(&mut self.stale) {
            self.tree.rebuild(&shown.outline);
            if self.tree.chosen.is_none() {
                self.tree.keep_choice(&shown.outline);
            }
        }
        let subject = self.tree.node().map(|node| (shown.id, node));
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
            self.page.want(request.clone(), context.effects, move || Page::of(&shown, &request));
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let Some(shown) = &self.shown else { return };
        if shown.outline.nodes.is_empty() {
            let advice = "Neither the configuration nor the state holds a resource or an output in this mode.";
            let next = [(Command::PickMode, "plans in another mode"), (Command::Quit, "quits")];
            return screens::empty_state(canvas, area, "Nothing to plan", advice, &next);
        }
        let mut list = List {
            shown,
            tree: &mut self.tree,
            marks: &self.marks,
            hidden: &self.hidden,
            focused: !self.in_detail,
        };
        let [list_area, detail_area] =
            screens::split(area, LIST_CELLS, list.height(), self.in_detail);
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
        let Some(shown) = self.shown.clone() else { return };
        let on_leaf = self.tree.node().is_some_and(|it| !shown.outline.nodes[it].is_group());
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
            Command::ToggleReviewed => self.toggle_reviewed(&shown, context),
            Command::NextUnreviewed => self.next_unreviewed(&shown, context),
            Command::PickActionFilter => self.offer_action_filters(&shown, context),
            Command::Reveal if !self.show.reveal.is_empty() => self.show.reveal.clear(),
            Command::Reveal => self.offer_secrets(context),
            Command::Choose(_) | Command::Confirm => self.answer(command, context),
            _ => {
                if !self.in_detail {
                    self.tree.command(command, &shown.outline);
                } else if let Some(page) = self.page.get() {
                    page.scroll(command, &mut self.pager, &mut self.attribute);
                }
            }
        }
    }

    fn mouse(&mut self, action: MouseAction, at: Position, _: &mut Context<'_>) {
        let Some(shown) = &self.shown else { return };
        match (action, self.detail_area.contains(at)) {
            (MouseAction::Wheel(command), true) => _ = self.pager.command(command),
            (MouseAction::Wheel(command @ (Command::Up | Command::Down)), false) => {
                self.tree.command(command, &shown.outline)
            }
            (MouseAction::Click, true) => self.in_detail = true,
            (MouseAction::Click, false) => {
                self.in_detail = false;
                if let Some(row) = self.tree.cursor.row_at(at, self.tree.rows.len()) {
                    self.tree.cursor.index = row;
                    self.tree.keep_choice(&shown.outline);
                    self.tree.command(Command::Open, &shown.outline);
                }
            }
            _ => {}
        }
    }

    fn filter(&mut self, query: &str) {
        if let Some(shown) = &self.shown
            && query.is_empty()
            && !self.stale
        {
            self.tree.keep_choice(&shown.outline);
        }
        self.tree.query = query.to_owned();
        (self.stale, self.in_detail) = (true, false);
    }

    fn selection(&self) -> Option<Selection> {
        Some(self.shown.as_ref()?.outline.nodes[self.tree.node()?].subject.clone())
    }

    fn select(&mut self, selection: &Selection) {
        self.tree.select(selection.clone());
        self.show.reveal.clear();
        self.stale = true;
    }

    fn topic(&self) -> Option<Topic> {
        let is_current = self.in_detail && self.page.key() == self.request().as_ref();
        let path = if is_current { self.page.get()?.attribute(self.attribute) } else { None };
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

    fn place(&self) -> Option<SourceLocation> {
        let shown = self.shown.as_ref()?;
        source::place(shown, &shown.outline.nodes[self.tree.node()?])
            .as_ref()
            .map(SourceLocation::from)
    }

    /// The address from the tree; from the detail pane, what it shows. A revealed value is copied masked.
    fn copy(&self) -> Option<String> {
        let (shown, index) = (self.shown.as_ref()?, self.tree.node()?);
        if !self.in_detail {
            return Some(shown.outline.addresses[index].clone());
        }
        let node = &shown.outline.nodes[index];
        let lines = if self.source {
            source::lines(shown, node).ok()?.into_iter().map(|it| it.text).collect()
        } else {
            match node.item {
                Item::Instance(place) => text::instance(&shown.plan.instances[place], &shown.mask),
                Item::Output(place) => shown.mask.value_lines(&shown.plan.outputs[place].after),
                Item::Group | Item::Rest => self.page.get()?.head.clone(),
            }
        };
        Some(plain_text(&lines))
    }
}

impl PlanView {
    fn request(&self) -> Option<Request> {
        let (plan, node) = self.subject?;
        Some(Request { plan, node, source: self.source, show: self.show.clone() })
    }

    fn set_action_filter(&mut self, action_filter: ActionFilter) {
        if let Some(shown) = &self.shown
            && action_filter != self.tree.action_filter
        {
            self.tree.keep_choice(&shown.outline);
            (self.tree.action_filter, self.stale) = (action_filter, true);
        }
    }

    fn toggle_reviewed(&mut self, shown: &DisplayedPlan, context: &mut Context<'_>) {
        let subtree = self.tree.node().map(|it| shown.outline.nodes[it].subtree.clone());
        // Rows that the filter hides are not marked, since the user has not seen them.
        let seen: Vec<usize> =
            subtree.into_iter().flatten().filter(|&it| self.tree.is_admitted(it)).collect();
        if !self.marks.toggle(shown, &seen) {
            context.message = Some(Line::of(Role::Warning, "There is no change here to review."));
        }
    }

    fn next_unreviewed(&mut self, shown: &DisplayedPlan, context: &mut Context<'_>) {
        let after = self.tree.node().map_or(0, |it| it + 1);
        let mut around = (after..shown.outline.nodes.len()).chain(0..after);
        let (done, all) = self.marks.progress();
        let (role, sentence) =
            match around.find(|&it| self.marks.is_open(it) && self.tree.is_admitted(it)) {
                Some(node) => return self.tree.choose(&shown.outline, node),
                None if all == 0 => (Role::Muted, "There is no change to review.".to_owned()),
                None if done == all => (Role::Create, "✓ Every change is reviewed.".to_owned()),
                None => (Role::Warning, format!("The filter hides {} unreviewed.", all - done)),
            };
        context.message = Some(Line::of(role, sentence));
    }

    fn offer_action_filters(&mut self, shown: &DisplayedPlan, context: &mut Context<'_>) {
        let offered = ActionFilter::offered(&shown.outline);
        let choices = offered.iter().enumerate().map(|(index, (action_filter, count))| {
            (
                fit(&action_filter.name(), 16).with(Role::Muted, format!("{count:>6}")),
                Command::Choose(index),
            )
        });
        let current =
            offered.iter().position(|(it, _)| *it == self.tree.action_filter).unwrap_or(0);
        context.overlay =
            Some(Overlay::menu(Line::of(Role::Heading, "Show only"), choices.collect(), current));
        self.prompt = Some(Prompt::ActionFilter(
            offered.into_iter().map(|(action_filter, _)| action_filter).collect(),
        ));
    }

    fn offer_secrets(&mut self, context: &mut Context<'_>) {
        let (Some(shown), Some(request)) = (&self.shown, self.request()) else { return };
        let secrets = match self.page.get() {
            Some(page) if self.page.key() == Some(&request) => page.secrets(),
            _ => Page::of(shown, &request).secrets(),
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
