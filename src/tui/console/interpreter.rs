//! What a console remembers between lines, and what each line does to that. The explorer and the command share it.

use std::collections::BTreeMap;

use crate::base::address::ModuleAddress;
use crate::base::diagnostic::Diagnostic;
use crate::planner::console::{self, Console, Statement};
use crate::planner::plan::{Plan, ScopeAddress};
use crate::report::{self, Line, Mask, Role};

/// More would leave no room for the view on a small screen.
const MOST_PINS: usize = 6;

#[derive(Clone, PartialEq)]
pub struct Interpreter {
    pub scope: ScopeAddress,
    /// The root variables that are set, as the next plan's overrides take them.
    pub variables: BTreeMap<String, String>,
    /// `None` where there is no screen to pin anything to.
    pub pins: Option<Vec<Pin>>,
    last_expression: Option<Pin>,
}

#[derive(Clone, PartialEq)]
pub struct Pin {
    pub scope: ScopeAddress,
    pub expression: String,
}

impl Interpreter {
    pub fn new(can_pin: bool) -> Self {
        Self {
            scope: ScopeAddress::Module(ModuleAddress::root()),
            variables: BTreeMap::new(),
            pins: can_pin.then(Vec::new),
            last_expression: None,
        }
    }

    /// Carries out one line and gives what to show. If `variables` has changed afterwards, plan again before the next
    /// line. `exit` is for the caller to act on. It blocks for as long as the expression takes.
    pub fn run(
        &mut self,
        statement: Statement<'_>,
        plan: &Plan,
        step: Option<usize>,
        mask: &Mask,
    ) -> Result<Vec<Line>, Diagnostic> {
        let console = Console { plan, scope: &self.scope, step };
        match statement {
            Statement::Evaluate(text) => {
                self.last_expression = Some(self.pin_of(text));
                return Ok(report::console::lines(&console.evaluate(text)?, mask));
            }
            Statement::Help => return Ok(report::console::help(self.pins.is_some())),
            Statement::Set { name, value } => {
                let constant = Console { step: None, ..console }.value_to_set(name, value)?;
                self.variables.insert(name.into(), constant);
            }
            Statement::Unset(None) => self.variables.clear(),
            Statement::Unset(Some(name)) => {
                let detail = format!("The console has not set var.{name}.");
                self.variables.remove(name).ok_or(Diagnostic::error("Nothing to unset", detail))?;
            }
            Statement::Enter(address) => {
                let inside = format!("{}{address}", self.scope.module().prefix());
                self.scope = console::scope_at(plan, address)
                    .or_else(|error| console::scope_at(plan, &inside).map_err(|_| error))?;
            }
            Statement::Pin(text) => self.pin(text)?,
            Statement::Unpin(number) => self.unpin(number)?,
            Statement::Exit => {}
        }
        Ok(Vec::new())
    }

    /// The line as it stays on screen: without the value, if it sets a sensitive variable.
    pub fn echo(line: &str, plan: &Plan) -> Line {
        match Statement::parse(line) {
            Statement::Set { name, .. } if console::is_secret_variable(plan, name) => {
                Line::of(Role::Heading, format!("var.{name} = "))
                    .with(Role::Sensitive, "(sensitive value)")
            }
            _ => Line::of(Role::Heading, line),
        }
    }

    fn pin_of(&self, expression: &str) -> Pin {
        Pin { scope: self.scope.clone(), expression: expression.into() }
    }

    fn pin(&mut self, text: Option<&str>) -> Result<(), Diagnostic> {
        let cannot = |detail: String| Diagnostic::error("Can't pin", detail);
        let pin = text.map(|it| self.pin_of(it)).or_else(|| self.last_expression.clone());
        let pin = pin.ok_or_else(|| cannot("Give an expression after `pin`.".into()))?;
        let pins = self.pins_mut()?;
        pins.retain(|it| *it != pin);
        if pins.len() >= MOST_PINS {
            return Err(cannot(format!(
                "There is room for {MOST_PINS}; `unpin NUMBER` drops one."
            )));
        }
        pins.push(pin);
        Ok(())
    }

    fn unpin(&mut self, number: Option<&str>) -> Result<(), Diagnostic> {
        let pins = self.pins_mut()?;
        match number.map(str::parse::<usize>) {
            None => pins.clear(),
            Some(Ok(number)) if (1..=pins.len()).contains(&number) => _ = pins.remove(number - 1),
            Some(_) => return Err(Diagnostic::error("No such pin", "Give the number beside it.")),
        }
        Ok(())
    }

    fn pins_mut(&mut self) -> Result<&mut Vec<Pin>, Diagnostic> {
        let detail = "Pins stay on the explorer's screen, where `:` opens a console.";
        self.pins.as_mut().ok_or_else(|| Diagnostic::error("Can't pin", detail))
    }
}
