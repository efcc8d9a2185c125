//! The line being typed, with history and completion. History is kept in memory only, since a line may hold a secret.

use crossterm::event::{Event, KeyCode, KeyEvent};
use tui_input::backend::crossterm::to_input_request;
use tui_input::{Input, InputRequest};

use crate::planner::console::Completion;
use crate::report::{Line, Role};

/// Characters taken from one paste.
const LONGEST_PASTE: usize = 10_000;

#[derive(Default)]
pub struct LineEditor {
    pub input: Input,
    history: Vec<String>,
    /// While the history is browsed: the entry shown, and what was being typed before.
    browsing: Option<(usize, String)>,
    offer: Option<Offer>,
}

/// Several completions fit. Each further tab puts in the next.
struct Offer {
    completion: Completion,
    chosen: Option<usize>,
}

impl LineEditor {
    /// Gives the line once enter ends one that is not blank. `complete` gets the text up to the cursor.
    pub fn key(
        &mut self,
        key: KeyEvent,
        complete: impl FnOnce(&str) -> Completion,
    ) -> Option<String> {
        let offer = self.offer.take();
        match key.code {
            KeyCode::Enter => return self.submit(),
            KeyCode::Tab => self.complete(offer, complete),
            KeyCode::Up => self.recall_older(),
            KeyCode::Down => self.recall_newer(),
            _ => {
                if let Some(request) = to_input_request(&Event::Key(key)) {
                    self.input.handle(request);
                }
            }
        }
        None
    }

    pub fn paste(&mut self, text: &str) {
        self.offer = None;
        let flat = text.chars().map(|it| if it.is_whitespace() { ' ' } else { it });
        for letter in flat.filter(|it| !it.is_control()).take(LONGEST_PASTE) {
            self.input.handle(InputRequest::InsertChar(letter));
        }
    }

    /// The completions on offer, starting near the chosen one. Empty if there is no choice to make.
    pub fn offered(&self) -> Line {
        let Some(Offer { completion, chosen }) = &self.offer else { return Line::default() };
        let first = chosen.map_or(0, |it| it.saturating_sub(1));
        let shown = completion.candidates.iter().enumerate().skip(first).take(50);
        let role = |index| if Some(index) == *chosen { Role::Accent } else { Role::Muted };
        Line::joined(
            shown.map(|(index, it)| Line::of(role(index), it.trim_start_matches('.'))),
            "  ",
        )
    }

    fn submit(&mut self) -> Option<String> {
        self.browsing = None;
        let line = self.input.value_and_reset().trim().to_owned();
        if line.is_empty() {
            return None;
        }
        self.history.retain(|it| *it != line);
        self.history.push(line.clone());
        Some(line)
    }

    fn recall_older(&mut self) {
        let start = || (self.history.len(), self.input.value().to_owned());
        let (shown, draft) = self.browsing.take().unwrap_or_else(start);
        let index = shown.saturating_sub(1);
        if let Some(line) = self.history.get(index) {
            (self.input, self.browsing) = (Input::new(line.clone()), Some((index, draft)));
        }
    }

    fn recall_newer(&mut self) {
        let Some((shown, draft)) = self.browsing.take() else { return };
        match self.history.get(shown + 1) {
            Some(line) => {
                (self.input, self.browsing) = (Input::new(line.clone()), Some((shown + 1, draft)));
            }
            None => self.input = Input::new(draft),
        }
    }

    fn complete(&mut self, offer: Option<Offer>, complete: impl FnOnce(&str) -> Completion) {
        if let Some(Offer { completion, chosen }) = offer {
            let next = chosen.map_or(0, |it| (it + 1) % completion.candidates.len());
            self.replace(completion.start, &completion.candidates[next]);
            self.offer = Some(Offer { completion, chosen: Some(next) });
            return;
        }
        let typed = &self.input.value()[..self.cursor_byte()];
        let completion = complete(typed);
        let Some(first) = completion.candidates.first() else { return };
        let shared =
            completion.candidates.iter().fold(first.as_str(), |it, other| shared_start(it, other));
        if shared.len() >= typed.len() - completion.start {
            self.replace(completion.start, shared);
        }
        if completion.candidates.len() > 1 {
            self.offer = Some(Offer { completion, chosen: None });
        }
    }

    /// Puts the text in the place of that between `start` and the cursor.
    fn replace(&mut self, start: usize, text: &str) {
        let (before, after) = self.input.value().split_at(self.cursor_byte());
        let head = format!("{}{text}", &before[..start]);
        self.input = Input::new(format!("{head}{after}")).with_cursor(head.chars().count());
    }

    fn cursor_byte(&self) -> usize {
        self.input.value().chars().take(self.input.cursor()).map(char::len_utf8).sum()
    }
}

fn shared_start<'a>(a: &'a str, b: &str) -> &'a str {
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b);
    &a[..shared.map(|(letter, _)| letter.len_utf8()).sum()]
}
