//! The Why view: what a plan hides and what causes its changes, with the evidence and the fix.

use std::time::Duration;

use ratatui::layout::{Position, Rect};

use crate::base::address::Target;
use crate::base::value::Path;
use crate::planner::explain::{Cause, Finding, Focus, Query, SourceLocation, names_something};
use crate::report::compare::RowAddress;
use crate::report::context::wrapped;
use crate::report::words::plural;
use crate::report::{Line, Role, diagnostics, why};
use crate::tui::explanation::{ExplanationResult, ExplanationTask};
use crate::tui::keys::{Command, Scope};
use crate::tui::origins::Topic;
use crate::tui::selection::Selection;
use crate::tui::view::{Context, PROGRESS_INTERVAL, View};
use crate::tui::widgets::canvas::{Canvas, below, cells, clip_middle, file_text, row, wrap_all};
use crate::tui::widgets::filter::Filter;
use crate::tui::widgets::mouse::MouseAction;
use crate::tui::widgets::screens::{self, key_hints};
use crate::tui::widgets::scroll::{Cursor, Pager};

/// The least that the findings need beside the detail pane: each has a cause, an address and an attribute.
const LIST_CELLS: u16 = 76;
/// How many of the findings that fold under a first cause get rows. The filter finds the others.
const FOLLOWERS: usize = 6;
/// The width at which prose is wrapped for the clipboard.
const COPIED_WIDTH: usize = 100;

#[derive(Default)]
pub struct WhyView {
    task: ExplanationTask,
    /// What the question is about, and its name. `None` is the whole plan.
    focus: Option<(Selection, Line)>,
    /// The plans and focuses that the user asked to probe. Nothing else is ever probed.
    probed: Vec<(u64, Option<Focus>)>,
    is_probing: bool,
    /// The findings that the filter lets through. One more row follows them, for what was checked.
    rows: Vec<usize>,
    /// Whether `rows` must be rebuilt, because the result, the filter or the selection changed.
    stale: bool,
    cursor: Cursor,
    chosen: Option<Selection>,
    /// The label under the cursor, since an object may have several findings.
    chosen_label: Option<String>,
    query: String,
    /// Whether enter has just ended the text after `/`.
    is_submitted: bool,
    /// That text as a question, which then takes the place of the focus and the filter.
    question: Option<Query>,
    /// The lines of the detail pane, by row and width.
    page: Option<((usize, u16), Vec<Line>)>,
    pager: Pager,
    in_detail: bool,
    detail_area: Rect,
}

impl View for WhyView {
    fn scope(&self) -> Scope {
        Scope::Why
    }

    fn sync(&mut self, context: &mut Context<'_>) {
        if std::mem::take(&mut self.is_submitted) {
            self.take_question(context);
        }
        let focus = self.asked_focus();
        let covers = |(plan, probed): &(u64, Option<Focus>)| {
            *plan == context.shown.id && (probed.is_none() || *probed == focus)
        };
        let probe = self.probed.iter().any(covers);
        let query = self.question.clone().unwrap_or_default();
        self.stale |= self.task.want(Query { focus, probe, ..query }, context);
        self.is_probing = probe && self.task.progress().is_some();
        if std::mem::take(&mut self.stale) {
            self.list();
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let typed = self.question.as_ref().map(|_| Line::of(Role::Accent, &self.query));
        let about = typed.or_else(|| self.focus.as_ref().map(|(_, name)| name.clone()));
        let title = Line::joined([Line::of(Role::Heading, "Why")].into_iter().chain(about), " ");
        let Some(result) = self.task.result() else {
            let inner = canvas.pane(area, &title, true);
            let progress = self.task.progress().unwrap_or_default();
            return screens::waiting(canvas, inner, "Looking for causes", &progress);
        };
        let count = self.rows.len() + 1;
        let [list, detail] = screens::split(area, LIST_CELLS, cells(count + 3), self.in_detail);
        let inner = canvas.pane(list, &title, !self.in_detail);
        canvas.caption(list, &self.caption());
        canvas.line(row(inner, 0), &result.summary.clone().indented(2));
        let inner = below(inner, 1);
        let window = self.cursor.window(inner, count);
        canvas.scrollbar(inner, window.start, count);
        for (area, place) in inner.rows().zip(window) {
            let is_current = place == self.cursor.index;
            let rest =
                canvas.line(area, &Line::of(Role::Accent, if is_current { "▶ " } else { "  " }));
            canvas.line(
                rest,
                &clip_middle(
                    &self.label(result, place, result.cause_width),
                    rest.width.saturating_sub(1).into(),
                ),
            );
            if is_current {
                canvas.highlight(area, !self.in_detail);
            }
        }

        self.detail_area = detail;
        let title = self.label(result, self.cursor.index, 0);
        let inner = canvas.detail_pane(detail, &title, self.in_detail);
        if self.finding().is_some_and(|it| it.snippet.is_some() || it.patch.is_some()) {
            canvas.caption(detail, &key_hints(&[(Command::Copy, "copies the fix")]));
        }
        let key = (self.cursor.index, inner.width);
        let kept = self.page.take().filter(|(it, _)| *it == key);
        let (_, lines) =
            kept.unwrap_or_else(|| (key, self.body(result, inner.width.saturating_sub(2).into())));
        self.pager.draw_text(canvas, inner, &lines);
        self.page = Some((key, lines));
    }

    fn command(&mut self, command: Command, context: &mut Context<'_>) {
        match command {
            Command::Back if self.is_probing => {
                self.probed.clear();
                context.message = Some(Line::of(Role::Warning, "Probing is cancelled."));
            }
            Command::Back | Command::Left if self.in_detail => self.in_detail = false,
            Command::Back => (self.focus, self.stale) = (None, true),
            Command::NextPane => self.in_detail = !self.in_detail,
            Command::Right => self.in_detail = true,
            Command::Explain => {
                let name = |it: &Selection| Line::of(Role::Accent, it.to_string());
                self.focus = self.selection().map(|it| (it.clone(), name(&it)));
                (self.stale, self.in_detail) = (true, false);
            }
            Command::Probe => self.probed.push((context.shown.id, self.asked_focus())),
            Command::Open => match self.finding().and_then(|it| it.object.clone()) {
                Some(object) => {
                    self.chosen = Some(Selection::Object(object));
                    context.next = Some(Command::Show(Scope::Plan));
                }
                None => self.in_detail = !self.in_detail,
            },
            _ => {
                if self.in_detail {
                    self.pager.command(command);
                } else {
                    self.move_cursor(command);
                }
            }
        }
    }

    fn mouse(&mut self, action: MouseAction, at: Position, _: &mut Context<'_>) {
        match (action, self.detail_area.contains(at)) {
            (MouseAction::Wheel(command), true) => _ = self.pager.command(command),
            (MouseAction::Wheel(command), false) => self.move_cursor(command),
            (MouseAction::Click, in_detail) => {
                self.in_detail = in_detail;
                if let Some(row) = self.cursor.row_at(at, self.rows.len() + 1) {
                    self.cursor.index = row;
                    self.keep_choice();
                }
            }
            (MouseAction::Drag, _) => {}
        }
    }

    fn filter(&mut self, query: &str) {
        (self.query, self.question) = (query.to_owned(), None);
        (self.stale, self.in_detail) = (true, false);
    }

    fn submit(&mut self) {
        self.is_submitted = true;
    }

    fn prompt_for(&self, command: Command) -> Option<String> {
        let finding = self.finding();
        let subject = (finding.and_then(|it| it.address.clone()))
            .or_else(|| self.question.as_ref()?.name.clone())
            .or_else(|| Some(self.focus.as_ref()?.0.to_string()))?;
        let attribute = finding.and_then(|it| it.attribute.as_ref()).map(|it| format!("{it}="));
        Some(match command {
            Command::GiveId => format!("{subject} --id "),
            _ => format!("{subject} --observed {}", attribute.unwrap_or_default()),
        })
    }

    fn selection(&self) -> Option<Selection> {
        self.chosen.clone()
    }

    fn select(&mut self, selection: &Selection) {
        if self.chosen.replace(selection.clone()).as_ref() != Some(selection) {
            (self.focus, self.chosen_label, self.stale) = (None, None, true);
        }
    }

    fn topic(&self) -> Option<Topic> {
        let Some(finding) = self.finding() else { return self.selection().map(Topic::from) };
        match (&finding.object, &finding.address) {
            _ if finding.cause == Cause::Error => Some(Topic::Error),
            (Some(object), _) => Some(Topic::Attribute(
                object.instance.clone(),
                finding.attribute.clone().unwrap_or_default(),
            )),
            (None, address) => address.as_ref()?.parse().ok().map(Topic::Subject),
        }
    }

    fn can_go_back(&self) -> bool {
        self.is_probing || self.in_detail || self.focus.is_some()
    }

    fn place(&self) -> Option<SourceLocation> {
        self.finding()?.source.clone()
    }

    /// The patch or other fix, if there is one to paste, and otherwise all of the detail pane.
    fn copy(&self) -> Option<String> {
        let result = self.task.result()?;
        if let Some(diff) = self.finding().and_then(|it| why::diff(it, &result.mask)) {
            return Some(diff);
        }
        Some(file_text(&match self.finding().filter(|it| it.snippet.is_some()) {
            Some(finding) => why::snippet(finding),
            None => {
                [vec![self.label(result, self.cursor.index, 0)], self.body(result, COPIED_WIDTH)]
                    .concat()
            }
        }))
    }

    fn tick(&self) -> Option<Duration> {
        self.task.progress().map(|_| PROGRESS_INTERVAL)
    }
}

impl WhyView {
    /// The text stays a filter if it has no flags and is a part of some finding's label, or if it fits one loosely and
    /// names nothing.
    fn take_question(&mut self, context: &mut Context<'_>) {
        let text = self.query.trim();
        let labels = self.task.result().map_or(&[][..], |it| &it.labels);
        let is_filter = labels.iter().any(|it| it.contains(text))
            || !self.rows.is_empty() && !names_something(&context.shown.plan, text);
        if text.is_empty() || self.question.is_some() || is_filter && !text.contains(" --") {
            return;
        }
        match Query::parse(text) {
            Ok(question) => {
                self.probed
                    .extend(question.probe.then(|| (context.shown.id, question.focus.clone())));
                (self.question, self.chosen_label, self.stale) = (Some(question), None, true);
            }
            Err(why) => {
                context.message = Some(Line::of(Role::Warning, format!("Not asked: {why}.")))
            }
        }
    }

    fn asked_focus(&self) -> Option<Focus> {
        if let Some(question) = &self.question {
            return question.focus.clone();
        }
        Some(match self.focus.as_ref()?.0.clone() {
            Selection::Module(module) => Focus::Objects(Target::Module(module), Path::default()),
            Selection::Resource(resource) => {
                Focus::Objects(Target::Resource(resource), Path::default())
            }
            Selection::Object(object) => object.instance.into(),
            Selection::Output(name) => Focus::Output(name),
        })
    }

    fn list(&mut self) {
        (self.page, self.pager) = (None, Pager::default());
        let Some(ExplanationResult { labels, explanation, .. }) = self.task.result() else {
            return self.rows.clear();
        };
        let matches =
            Filter::apply(if self.question.is_some() { "" } else { &self.query }, labels).1;
        let is_chosen = |&row: &usize| {
            let object = explanation.findings[row].object.clone().map(RowAddress::Object);
            self.chosen.as_ref().zip(object).is_some_and(|(chosen, object)| chosen.holds(&object))
        };
        let is_listed = |row: &usize| {
            let is_early =
                explanation.findings[*row].follows.is_none_or(|first| row - first <= FOLLOWERS);
            matches[*row] && (is_early || !self.query.is_empty() || is_chosen(row))
        };
        self.rows = (0..labels.len()).filter(is_listed).collect();
        let same =
            self.rows.iter().position(|&row| Some(&labels[row]) == self.chosen_label.as_ref());
        self.cursor.index = same.or_else(|| self.rows.iter().position(is_chosen)).unwrap_or(0);
    }

    fn move_cursor(&mut self, command: Command) {
        if self.cursor.command(command, self.rows.len() + 1) {
            self.keep_choice();
        }
    }

    fn keep_choice(&mut self) {
        let label = self.task.result().zip(self.rows.get(self.cursor.index));
        self.chosen_label = label.and_then(|(result, &row)| result.labels.get(row).cloned());
        self.chosen = self
            .finding()
            .and_then(|it| it.object.clone())
            .map(Selection::Object)
            .or(self.chosen.take());
        self.pager = Pager::default();
    }

    fn finding(&self) -> Option<&Finding> {
        self.task.result()?.explanation.findings.get(*self.rows.get(self.cursor.index)?)
    }

    fn label(
        &self,
        ExplanationResult { explanation, .. }: &ExplanationResult,
        place: usize,
        column: usize,
    ) -> Line {
        match (
            self.rows.get(place).and_then(|&row| explanation.findings.get(row)),
            explanation.warnings.len(),
        ) {
            (Some(finding), _) if finding.follows.is_some() && column > 0 => {
                Line::of(Role::Muted, "└ ").followed_by(why::aligned_label(finding, column - 2))
            }
            (Some(finding), _) => why::aligned_label(finding, column),
            (None, _) if !explanation.errors.is_empty() => Line::of(Role::Error, "No answer"),
            (None, 0) => Line::of(Role::Muted, "What was checked, and what was not"),
            (None, count) => Line::of(
                Role::Warning,
                format!("! {}, and what was checked", plural(count, "warning")),
            ),
        }
    }

    fn body(
        &self,
        ExplanationResult { explanation, mask, context, .. }: &ExplanationResult,
        width: usize,
    ) -> Vec<Line> {
        match self.finding() {
            Some(finding) => {
                let family = why::families(explanation).find(|it| std::ptr::eq(it.0, finding));
                why::body(finding, family.map_or(&[], |it| it.1), mask, width)
            }
            None if !explanation.errors.is_empty() => {
                wrap_all(&diagnostics::all(&explanation.errors, mask), width)
            }
            None => {
                let mut lines = wrapped(context.clone(), width);
                lines.extend((!lines.is_empty()).then(Line::default));
                [lines, why::footer(explanation, width)].concat()
            }
        }
    }

    fn caption(&self) -> Line {
        let Some(progress) = self.task.progress() else {
            return match self.focus {
                _ if !self.query.is_empty() && self.question.is_none() && self.rows.is_empty() => {
                    key_hints(&[(Command::Open, "asks about it")])
                }
                Some(_) => key_hints(&[(Command::Back, "shows the whole plan")]),
                None => Line::default(),
            };
        };
        let cancel = self.is_probing.then(|| key_hints(&[(Command::Back, "cancels")]));
        Line::joined(
            [Line::of(Role::Warning, screens::progress_text(&progress))].into_iter().chain(cancel),
            " · ",
        )
    }
}
