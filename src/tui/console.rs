//! The console: a pane under the view that evaluates what is typed, and keeps pinned expressions up to date.

mod draw;
mod interpreter;
mod line_editor;
pub mod prompt;

use std::collections::VecDeque;
use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};

pub use interpreter::Interpreter;
pub use line_editor::LineEditor;

use self::interpreter::Pin;
use super::keys::Command;
use super::selection::Selection;
use super::view::DisplayedPlan;
use super::widgets::scroll::Scroll;
use super::work::{Derived, Effect};
use crate::base::address::{InstanceKey, ModuleAddress};
use crate::planner::console::{Completion, Console, Statement, scope_at};
use crate::planner::plan::{InstanceKind, Plan, ScopeAddress};
use crate::report::{self, Line, Role};

/// Older lines are dropped, and so is the rest of one value that has more.
const TRANSCRIPT_LINES: usize = 5_000;
/// More of a pinned value than any screen shows.
const PIN_WIDTH: usize = 400;

pub struct ConsolePane {
    pub is_open: bool,
    pub interpreter: Interpreter,
    editor: LineEditor,
    transcript: Vec<Line>,
    scroll: Scroll,
    /// Lines that have been entered. The first is being run, or waits for a plan.
    waiting: VecDeque<String>,
    /// How many lines have been run, which is the key of the next one's work.
    done: u64,
    running: Derived<u64, (Interpreter, Vec<Line>)>,
    /// By plan, step and pins.
    pinned: Derived<(u64, Option<usize>, Vec<Pin>), Vec<Line>>,
    step: Option<usize>,
}

impl Default for ConsolePane {
    fn default() -> Self {
        Self {
            is_open: false,
            interpreter: Interpreter::new(true),
            editor: LineEditor::default(),
            transcript: report::console::help(true),
            scroll: Scroll::default(),
            waiting: VecDeque::new(),
            done: 0,
            running: Derived::default(),
            pinned: Derived::default(),
            step: None,
        }
    }
}

impl ConsolePane {
    pub fn open(&mut self, scope: ScopeAddress) {
        (self.is_open, self.interpreter.scope) = (true, scope);
    }

    pub fn key(&mut self, key: KeyEvent, shown: Option<&DisplayedPlan>) {
        let (scope, step) = (&self.interpreter.scope, self.step);
        let complete = |typed: &str| match shown {
            Some(shown) => Console { plan: &shown.plan, scope, step }.complete(typed),
            None => Completion::default(),
        };
        match key.code {
            KeyCode::Esc => self.is_open = false,
            KeyCode::PageUp => self.scroll(Command::PageUp),
            KeyCode::PageDown => self.scroll(Command::PageDown),
            _ => match self.editor.key(key, complete) {
                Some(line) if Statement::parse(&line) == Statement::Exit => self.is_open = false,
                Some(line) => self.waiting.push_back(line),
                None => {}
            },
        }
    }

    pub fn paste(&mut self, text: &str) {
        self.editor.paste(text);
    }

    pub fn scroll(&mut self, command: Command) {
        self.scroll.command(command);
    }

    /// Takes in the result of the line that was running. Its variables may have changed afterwards.
    pub fn receive(&mut self, effects: &mut Vec<Effect>) {
        if !self.running.receive(effects) {
            return;
        }
        let Some((interpreter, lines)) = self.running.get().cloned() else { return };
        self.waiting.pop_front();
        (self.interpreter, self.done) = (interpreter, self.done + 1);
        let excess = (self.transcript.len() + lines.len()).saturating_sub(TRANSCRIPT_LINES);
        self.transcript.drain(..excess.min(self.transcript.len()));
        // A long value is shown from its start. Drawing moves up from here if that leaves rows empty.
        self.scroll.top = self.transcript.len();
        self.transcript.extend(lines);
    }

    /// Starts the next line, and keeps the pins current. Call it only with a plan that is up to date, so that a line
    /// never sees the values from before a save or a variable that was set.
    pub fn sync(
        &mut self,
        shown: &Arc<DisplayedPlan>,
        step: Option<usize>,
        effects: &mut Vec<Effect>,
    ) {
        self.step = step;
        if let Some(line) = self.waiting.front().cloned()
            && !self.running.is_pending()
        {
            let (interpreter, shown) = (self.interpreter.clone(), shown.clone());
            self.running.want(self.done, effects, move || run(interpreter, &line, &shown, step));
        }
        if !self.pins().is_empty() {
            let (pins, shown) = (self.pins().to_vec(), shown.clone());
            self.pinned.want((shown.id, step, pins.clone()), effects, move || {
                pins.iter().map(|pin| pinned_value(pin, &shown, step)).collect()
            });
        }
    }

    fn pins(&self) -> &[Pin] {
        self.interpreter.pins.as_deref().unwrap_or_default()
    }
}

fn run(
    mut interpreter: Interpreter,
    line: &str,
    DisplayedPlan { plan, mask, .. }: &DisplayedPlan,
    step: Option<usize>,
) -> (Interpreter, Vec<Line>) {
    let result = interpreter.run(Statement::parse(line), plan, step, mask);
    let mut lines = vec![Line::of(Role::Muted, "› ").followed_by(Interpreter::echo(line, plan))];
    lines.extend(result.unwrap_or_else(|error| report::console::error(&error, mask)));
    if lines.len() > TRANSCRIPT_LINES {
        let cut = lines.drain(TRANSCRIPT_LINES - 1..).count();
        lines.push(Line::of(Role::Muted, format!("… {cut} more lines")));
    }
    (interpreter, lines)
}

fn pinned_value(pin: &Pin, shown: &DisplayedPlan, step: Option<usize>) -> Line {
    let result = Console { plan: &shown.plan, scope: &pin.scope, step }.evaluate(&pin.expression);
    report::console::one_line(&result, &shown.mask, PIN_WIDTH)
}

/// The selected instance if a block asks for it, or else the nearest module instance around it that still exists.
pub fn scope_of(selection: Option<&Selection>, plan: &Plan) -> ScopeAddress {
    let object = match selection {
        Some(Selection::Object(object)) => object.clone(),
        Some(Selection::Resource(resource)) => resource.instance(InstanceKey::None).current(),
        Some(Selection::Module(module)) => return existing_module(module.clone(), plan),
        Some(Selection::Output(_)) | None => return ScopeAddress::Module(ModuleAddress::root()),
    };
    if plan.instance(&object).is_some_and(|it| it.kind == InstanceKind::Desired) {
        ScopeAddress::Instance(object.instance)
    } else {
        existing_module(object.instance.module, plan)
    }
}

fn existing_module(mut module: ModuleAddress, plan: &Plan) -> ScopeAddress {
    while scope_at(plan, &module.to_string()).is_err()
        && let Some((caller, _)) = module.split_last()
    {
        module = caller;
    }
    ScopeAddress::Module(module)
}
