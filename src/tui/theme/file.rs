//! Theme files: TOML with an optional `extends`, a `[palette]` of named colours, and `[styles]`.

use std::collections::BTreeMap;
use std::sync::Arc;

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use super::{BUILT_IN, Slot, Theme, Ui};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::SourceFile;
use crate::report::Role;

const INVALID: &str = "Invalid theme";

const SLOTS: [(&str, Slot); 31] = [
    ("plain", Slot::Text(Role::Plain)),
    ("muted", Slot::Text(Role::Muted)),
    ("heading", Slot::Text(Role::Heading)),
    ("accent", Slot::Text(Role::Accent)),
    ("create", Slot::Text(Role::Create)),
    ("update", Slot::Text(Role::Update)),
    ("replace", Slot::Text(Role::Replace)),
    ("delete", Slot::Text(Role::Delete)),
    ("read", Slot::Text(Role::Read)),
    ("drift", Slot::Text(Role::Drift)),
    ("orphan", Slot::Text(Role::Orphan)),
    ("unknown", Slot::Text(Role::Unknown)),
    ("sensitive", Slot::Text(Role::Sensitive)),
    ("warning", Slot::Text(Role::Warning)),
    ("error", Slot::Text(Role::Error)),
    ("keyword", Slot::Text(Role::Keyword)),
    ("name", Slot::Text(Role::Name)),
    ("string", Slot::Text(Role::String)),
    ("number", Slot::Text(Role::Number)),
    ("comment", Slot::Text(Role::Comment)),
    ("background", Slot::Ui(Ui::Background)),
    ("bar", Slot::Ui(Ui::Bar)),
    ("border", Slot::Ui(Ui::Border)),
    ("focused-border", Slot::Ui(Ui::FocusedBorder)),
    ("selected", Slot::Ui(Ui::Selected)),
    ("selected-dim", Slot::Ui(Ui::SelectedDim)),
    ("tab", Slot::Ui(Ui::Tab)),
    ("key", Slot::Ui(Ui::Key)),
    ("match", Slot::Ui(Ui::Match)),
    ("alert", Slot::Ui(Ui::Alert)),
    ("mode", Slot::Ui(Ui::Mode)),
];

const MODIFIERS: [(&str, Modifier); 5] = [
    ("bold", Modifier::BOLD),
    ("dim", Modifier::DIM),
    ("italic", Modifier::ITALIC),
    ("underline", Modifier::UNDERLINED),
    ("reverse", Modifier::REVERSED),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ThemeFile {
    extends: Option<Spanned<String>>,
    #[serde(default)]
    palette: BTreeMap<String, Spanned<String>>,
    #[serde(default)]
    styles: BTreeMap<String, Spanned<String>>,
}

impl Theme {
    pub fn parse(file: &Arc<SourceFile>) -> Result<Self, Diagnostic> {
        let ThemeFile { extends, palette, styles } = from_toml(file, INVALID)?;
        let invalid = |at: &Spanned<String>, detail: String| {
            Diagnostic::error(INVALID, detail).at(&file.span(at.span()))
        };
        let mut theme = match &extends {
            None => Self::default(),
            Some(name) => Self::built_in(name.get_ref()).ok_or_else(|| {
                invalid(name, format!("No built-in theme is called {:?}.", name.get_ref()))
                    .hint(format!("Extend one of {}.", names(&BUILT_IN)))
            })??,
        };
        let mut colours = BTreeMap::new();
        for (name, text) in &palette {
            let colour = text.get_ref().parse().map_err(|_| {
                invalid(text, format!("{:?} is not a colour.", text.get_ref())).hint(
                    "Write \"#rrggbb\", a number up to 255, or a name such as \"bright-red\".",
                )
            })?;
            colours.insert(name.as_str(), colour);
        }
        for (name, text) in &styles {
            let (_, slot) = SLOTS.iter().find(|(known, _)| known == name).ok_or_else(|| {
                invalid(text, format!("There is no style called {name:?}."))
                    .hint(format!("The styles are {}.", names(&SLOTS)))
            })?;
            let style = parse_style(text.get_ref(), &colours).map_err(|detail| {
                invalid(text, detail).hint(format!(
                    "A style looks like \"bold red on #202020\". Besides colours it may hold {}.",
                    names(&MODIFIERS)
                ))
            })?;
            theme.styles.insert(*slot, style);
        }
        if theme.styles.is_empty() {
            let error = Diagnostic::error(INVALID, "It sets no style.").at(&file.span(0..0));
            return Err(error.hint("Start with `extends = \"dark\"`, then add a [styles] table."));
        }
        Ok(theme)
    }
}

/// The error is at its place in the file.
pub fn from_toml<T: DeserializeOwned>(
    file: &Arc<SourceFile>,
    summary: &str,
) -> Result<T, Diagnostic> {
    toml::from_str(file.text()).map_err(|error: toml::de::Error| {
        Diagnostic::error(summary, error.message()).at(&file.span(error.span().unwrap_or(0..0)))
    })
}

pub fn names<T>(table: &[(&str, T)]) -> String {
    table.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
}

fn parse_style(text: &str, palette: &BTreeMap<&str, Color>) -> Result<Style, String> {
    let colour = |word: &str| {
        let found = palette.get(word).copied().or_else(|| word.parse().ok());
        found.ok_or_else(|| format!("{word:?} is neither a colour nor a name in the palette."))
    };
    let mut style = Style::new();
    let mut words = text.split_whitespace();
    while let Some(word) = words.next() {
        style = match MODIFIERS.iter().find(|(name, _)| *name == word) {
            Some((_, modifier)) => style.add_modifier(*modifier),
            None if word == "on" => {
                style.bg(colour(words.next().ok_or("A colour must follow \"on\".")?)?)
            }
            None => style.fg(colour(word)?),
        };
    }
    Ok(style)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Theme, Diagnostic> {
        Theme::parse(&SourceFile::new("mine.toml", text))
    }

    /// As WCAG 2 defines it.
    fn contrast(colours: [Option<Color>; 2]) -> f64 {
        let [a, b] = colours.map(|colour| {
            let Some(Color::Rgb(red, green, blue)) = colour else { panic!("{colour:?}") };
            let [red, green, blue] = [red, green, blue].map(|it| match f64::from(it) / 255.0 {
                level @ ..=0.04045 => level / 12.92,
                level => ((level + 0.055) / 1.055).powf(2.4),
            });
            0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05
        });
        a.max(b) / a.min(b)
    }

    #[test]
    fn every_built_in_theme_sets_every_style() {
        for (name, _) in BUILT_IN {
            assert_eq!(Theme::built_in(name).unwrap().unwrap().styles.len(), SLOTS.len(), "{name}");
        }
    }

    #[test]
    fn all_text_is_readable_on_its_ground() {
        for (name, least) in
            [("dark", 4.5), ("light", 4.5), ("colour-blind", 4.5), ("high-contrast", 7.0)]
        {
            let theme = Theme::built_in(name).unwrap().unwrap();
            for (slot_name, slot) in SLOTS.iter().filter(|(name, _)| !name.ends_with("border")) {
                let style = theme.ui(Ui::Background).patch(theme.styles[slot]);
                let ratio = contrast([style.fg, style.bg]);
                assert!(ratio >= least, "{name} {slot_name}: {ratio}");
            }
        }
    }

    #[test]
    fn a_theme_changes_only_what_it_names() {
        let text = "extends = 'dark'\n[palette]\ndanger = '#ff0000'\n[styles]\ndelete = 'bold danger on 237'";
        let (theme, dark) = (parse(text).unwrap(), Theme::built_in("dark").unwrap().unwrap());
        let want = Style::new().bold().fg(Color::Rgb(255, 0, 0)).bg(Color::Indexed(237));
        assert_eq!(theme.style(Role::Delete), want);
        assert_eq!(theme.style(Role::Create), dark.style(Role::Create));
        assert_eq!(theme.in_256_colours().style(Role::Delete).fg, Some(Color::Indexed(196)));
    }

    #[test]
    fn a_bad_theme_names_its_line_and_cause() {
        for (text, line, cause) in [
            ("", 1, "sets no style"),
            ("\nextends = 'dusk'", 2, "No built-in theme"),
            ("[palette]\n\nred = '#12'", 3, "is not a colour"),
            ("[palette]\nred = '#aééa'", 2, "is not a colour"),
            ("[styles]\ncreat = 'red'", 2, "no style called"),
            ("[styles]\ncreate = 'red on'", 2, "must follow"),
            ("[styles]\ncreate = 'red'\n[colours]", 3, "unknown field"),
        ] {
            let error = parse(text).unwrap_err();
            assert_eq!(error.span.as_ref().unwrap().line(), line, "{error}");
            assert!(error.detail.contains(cause), "{error}");
        }
    }
}
