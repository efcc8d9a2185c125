//! Widgets ask for a role and the theme answers with a style. Nothing else in the explorer names a colour.

pub mod file;

use std::collections::HashMap;

use ratatui::style::{Color, Modifier, Style};

use crate::base::diagnostic::Diagnostic;
use crate::base::source::SourceFile;
use crate::report::Role;

pub const BUILT_IN: [(&str, &str); 5] = [
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("high-contrast", include_str!("../../themes/high-contrast.toml")),
    ("colour-blind", include_str!("../../themes/colour-blind.toml")),
    ("terminal", include_str!("../../themes/terminal.toml")),
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Theme {
    styles: HashMap<Slot, Style>,
}

/// The parts of the screen, as opposed to the roles of text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ui {
    /// Under everything.
    Background,
    /// The header and the footer.
    Bar,
    Border,
    FocusedBorder,
    /// The row under the cursor, in the pane that has the keys.
    Selected,
    /// The same in any other pane.
    SelectedDim,
    /// The current view's name.
    Tab,
    /// A key's name.
    Key,
    /// The letters that a filter matched.
    Match,
    /// What must not be missed: destruction, or a failed plan.
    Alert,
    /// The mode's name, unless it is the normal one.
    Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Slot {
    Text(Role),
    Ui(Ui),
}

impl Theme {
    pub fn style(&self, role: Role) -> Style {
        self.styles.get(&Slot::Text(role)).copied().unwrap_or_default()
    }

    pub fn ui(&self, part: Ui) -> Style {
        self.styles.get(&Slot::Ui(part)).copied().unwrap_or_default()
    }

    /// `None` if there is none of this name.
    pub fn built_in(name: &str) -> Option<Result<Self, Diagnostic>> {
        let (_, text) = BUILT_IN.iter().find(|(known, _)| *known == name)?;
        Some(Self::parse(&SourceFile::new(format!("themes/{name}.toml"), *text)))
    }

    /// For `NO_COLOR`: weight and inversion alone.
    pub fn colourless() -> Self {
        let texts = [
            (Role::Muted, Modifier::DIM),
            (Role::Comment, Modifier::DIM),
            (Role::Heading, Modifier::BOLD),
            (Role::Delete, Modifier::BOLD),
            (Role::Replace, Modifier::BOLD),
            (Role::Orphan, Modifier::BOLD),
            (Role::Error, Modifier::BOLD),
        ];
        let parts = [
            (Ui::Border, Modifier::DIM),
            (Ui::FocusedBorder, Modifier::BOLD),
            (Ui::Selected, Modifier::REVERSED),
            (Ui::Tab, Modifier::REVERSED),
            (Ui::Key, Modifier::BOLD),
            (Ui::Match, Modifier::UNDERLINED),
            (Ui::Alert, Modifier::REVERSED | Modifier::BOLD),
            (Ui::Mode, Modifier::REVERSED),
        ];
        let slots = (texts.map(|(role, it)| (Slot::Text(role), it)).into_iter())
            .chain(parts.map(|(part, it)| (Slot::Ui(part), it)));
        Self { styles: slots.map(|(slot, it)| (slot, Style::new().add_modifier(it))).collect() }
    }

    /// For terminals that would misread 24-bit colours.
    #[must_use]
    pub fn in_256_colours(mut self) -> Self {
        for style in self.styles.values_mut() {
            style.fg = style.fg.map(nearest_indexed);
            style.bg = style.bg.map(nearest_indexed);
        }
        self
    }
}

/// Only among the colour cube and the greys, since users redefine the first sixteen.
fn nearest_indexed(colour: Color) -> Color {
    let Color::Rgb(red, green, blue) = colour else { return colour };
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let distance = |index: &u8| {
        let channels = match index - 16 {
            cube @ ..216 => [cube / 36, cube / 6 % 6, cube % 6].map(level),
            grey => [8 + 10 * (grey - 216); 3],
        };
        let apart = channels.into_iter().zip([red, green, blue]).map(|(a, b)| a.abs_diff(b));
        apart.map(|by| u32::from(by).pow(2)).sum::<u32>()
    };
    (16..=255).min_by_key(distance).map_or(colour, Color::Indexed)
}
