//! Sends each key and click to whatever is on top: an overlay, the console, the filter's prompt, the origins, or the
//! view.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;
use tui_input::InputRequest;
use tui_input::backend::crossterm::to_input_request;

use super::App;
use crate::tui::keys::{self, Command};
use crate::tui::widgets::mouse::MouseAction;
use crate::tui::widgets::overlay::Reaction;

/// Characters taken from one paste.
const LONGEST_PASTE: usize = 500;

impl App {
    pub(super) fn input(&mut self, event: &Event) {
        match event {
            Event::Key(key) if key.kind == KeyEventKind::Release => {}
            // A terminal sends the same bytes for alt and a key as for escape quickly followed by that key.
            Event::Key(key)
                if key.modifiers.difference(KeyModifiers::SHIFT) == KeyModifiers::ALT =>
            {
                self.key(KeyCode::Esc.into());
                self.key(key.code.into());
            }
            Event::Key(key) => self.key(*key),
            Event::Mouse(mouse) => self.mouse(*mouse),
            Event::Paste(text) if self.console.is_open => self.console.paste(text),
            Event::Paste(text) if self.typing => self.edit_query(|query| {
                for letter in text.chars().filter(|it| !it.is_control()).take(LONGEST_PASTE) {
                    query.handle(InputRequest::InsertChar(letter));
                }
            }),
            _ => {}
        }
    }

    fn key(&mut self, key: KeyEvent) {
        self.message = None;
        let command = keys::command(key, self.tab().view.scope());
        let command =
            command.or(self.in_stack.as_ref().and_then(|_| keys::command(key, keys::Scope::Roots)));
        let with_control = key.modifiers.contains(KeyModifiers::CONTROL);
        if command == Some(Command::Copy) && self.shows_moves() {
            return self.copy_moves();
        }
        match (command, self.overlays.last_mut()) {
            (Some(command @ (Command::Quit | Command::Suspend)), _) if with_control => {
                self.run(command)
            }
            (_, None) if self.console.is_open => {
                self.console.key(key, self.plans.get(self.mode).map(|it| &*it.latest))
            }
            _ if self.typing => self.type_key(key, command),
            (Some(Command::Help), _) => self.run(Command::Help),
            (_, Some(overlay)) => {
                let reaction = overlay.key(key, command);
                self.react(reaction);
            }
            _ if self.origins.is_some() => self.origins_key(key, command),
            (Some(command), None) => self.run(command),
            (None, None) => {}
        }
    }

    fn type_key(&mut self, key: KeyEvent, command: Option<Command>) {
        match (key.code, command) {
            (KeyCode::Enter | KeyCode::Tab, _) => {
                self.typing = false;
                self.tabs[self.current].view.submit();
            }
            (KeyCode::Esc, _) => {
                self.typing = false;
                self.edit_query(tui_input::Input::reset);
            }
            (KeyCode::Up | KeyCode::Down, Some(command)) => self.run(command),
            _ => {
                if let Some(request) = to_input_request(&Event::Key(key)) {
                    self.edit_query(|query| _ = query.handle(request));
                }
            }
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let action = match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => MouseAction::Click,
            MouseEventKind::Drag(MouseButton::Left) => MouseAction::Drag,
            MouseEventKind::ScrollUp => MouseAction::Wheel(Command::Up),
            MouseEventKind::ScrollDown => MouseAction::Wheel(Command::Down),
            MouseEventKind::ScrollLeft => MouseAction::Wheel(Command::Left),
            MouseEventKind::ScrollRight => MouseAction::Wheel(Command::Right),
            _ => return,
        };
        let at = Position::new(mouse.column, mouse.row);
        if let Some(overlay) = self.overlays.last_mut() {
            let reaction = overlay.mouse(action, at);
            return self.react(reaction);
        }
        if let MouseAction::Wheel(command) = action
            && self.console.is_open
        {
            return self.console.scroll(command);
        }
        if action == MouseAction::Click {
            self.console.is_open = false;
            (self.typing, self.message) = (false, None);
        }
        if let Some(origins) = &mut self.origins {
            if !origins.mouse(action, at) {
                self.origins = None;
            }
            return;
        }
        let button = self.buttons.iter().find(|(area, _)| area.contains(at));
        match (action, button) {
            (MouseAction::Click, Some(&(_, command))) => self.run(command),
            (MouseAction::Wheel(command), _) if !self.view_is_live() => self.run(command),
            _ => self.with_view(|view, context| view.mouse(action, at, context)),
        }
    }

    fn react(&mut self, reaction: Reaction) {
        if !matches!(reaction, Reaction::Stay) {
            self.overlays.pop();
        }
        if let Reaction::Run(command) = reaction {
            self.run(command);
        }
    }
}
