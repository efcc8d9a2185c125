//! The user's settings file, and the theme that it or the command line names.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use etcetera::BaseStrategy;
use serde::Deserialize;
use toml::Spanned;

use super::theme::file::{from_toml, names};
use super::theme::{BUILT_IN, Theme};
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::base::source::SourceFile;

pub struct Settings {
    pub theme: Theme,
    pub mouse: bool,
    /// Whether saving a file plans again.
    pub watch: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct SettingsFile {
    theme: Option<Spanned<String>>,
    mouse: Option<bool>,
    watch: Option<bool>,
}

impl Settings {
    pub fn load(theme: Option<&str>, no_color: bool) -> Result<Self, Diagnostic> {
        let folder = etcetera::choose_base_strategy().map(|it| it.config_dir().join("planscope"));
        let mut settings = Self::read(folder.ok().as_deref(), theme)?;
        if no_color || env::var_os("NO_COLOR").is_some_and(|it| !it.is_empty()) {
            settings.theme = Theme::colourless();
        } else if !env::var("COLORTERM").is_ok_and(|it| it == "truecolor" || it == "24bit") {
            settings.theme = settings.theme.in_256_colours();
        }
        Ok(settings)
    }

    fn read(folder: Option<&Path>, theme_flag: Option<&str>) -> Result<Self, Diagnostic> {
        let path = folder.map(|folder| folder.join("settings.toml")).filter(|path| path.exists());
        let file = path.as_deref().map(read_file).transpose()?;
        let written = file.as_ref().map(|file| from_toml(file, "Invalid settings")).transpose()?;
        let SettingsFile { theme, mouse, watch } = written.unwrap_or_default();
        let theme = match (theme_flag, file.zip(theme)) {
            (Some(name), _) => find_theme(name, Some(Path::new("")), folder)?,
            (None, Some((file, name))) => find_theme(name.get_ref(), folder, folder)
                .map_err(|error| error.at(&file.span(name.span())))?,
            (None, None) => find_theme("dark", None, None)?,
        };
        Ok(Self { theme, mouse: mouse.unwrap_or(true), watch: watch.unwrap_or(true) })
    }
}

/// A built-in theme, a file whose path starts at `base`, or one in the settings folder's `themes`.
fn find_theme(name: &str, base: Option<&Path>, folder: Option<&Path>) -> Result<Theme, Diagnostic> {
    if let Some(theme) = Theme::built_in(name) {
        return theme;
    }
    let installed = folder.map(|folder| folder.join("themes").join(format!("{name}.toml")));
    let places: [Option<PathBuf>; 2] = [base.map(|base| base.join(name)), installed];
    let path = places.into_iter().flatten().find(|path| path.is_file()).ok_or_else(|| {
        Diagnostic::error("Unknown theme", format!("{name:?} is neither a theme nor a file."))
            .hint(format!("The built-in themes are {}.", names(&BUILT_IN)))
    })?;
    Theme::parse(&read_file(&path)?)
}

fn read_file(path: &Path) -> Result<Arc<SourceFile>, Diagnostic> {
    let text = fs::metadata(path).and_then(|about| match about.len() {
        ..=limits::FILE_BYTES => fs::read_to_string(path),
        _ => Err(io::ErrorKind::FileTooLarge.into()),
    });
    text.map(|text| SourceFile::new(path.display().to_string(), text)).map_err(|error| {
        Diagnostic::error("Cannot read a settings file", format!("{}: {error}.", path.display()))
            .hint("It must be a readable TOML file, saved as UTF-8.")
    })
}

#[cfg(test)]
mod tests {
    use ratatui::style::{Color, Style};

    use super::*;
    use crate::report::Role;

    fn read(files: &[(&str, &[u8])], flag: Option<&str>) -> Result<Settings, Diagnostic> {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("themes")).unwrap();
        for (name, text) in files {
            fs::write(folder.path().join(name), text).unwrap();
        }
        Settings::read(Some(folder.path()), flag)
    }

    #[test]
    fn the_flag_wins_over_the_file_and_the_file_over_the_default() {
        let file: &[(&str, &[u8])] = &[("settings.toml", b"theme = 'light'\nmouse = false")];
        for (files, flag, want) in
            [(&[][..], None, "dark"), (file, None, "light"), (file, Some("terminal"), "terminal")]
        {
            let settings = read(files, flag).unwrap();
            assert_eq!(settings.theme, Theme::built_in(want).unwrap().unwrap());
            assert_eq!((settings.mouse, settings.watch), (files.is_empty(), true));
        }
    }

    #[test]
    fn a_theme_of_ones_own_is_found_by_name_or_path_however_it_was_saved() {
        let theme = "\u{feff}# Thème\r\n[styles]\r\ncreate = 'blue'".as_bytes();
        for setting in ["\u{feff}theme = 'mine'\r\n", "theme = 'themes/mine.toml'"] {
            let files = [("settings.toml", setting.as_bytes()), ("themes/mine.toml", theme)];
            let style = read(&files, None).unwrap().theme.style(Role::Create);
            assert_eq!(style, Style::new().fg(Color::Blue));
        }
    }

    #[test]
    fn a_bad_settings_file_names_its_place_and_cause() {
        let cases: [(&[u8], &str); 4] = [
            (b"mouse = true\nthem = 'dark'", "settings.toml:2: Invalid settings: unknown field"),
            (b"mouse = 'yes'", "settings.toml:1: Invalid settings: invalid type"),
            (b"\n\ntheme = 'drak'", "settings.toml:3: Unknown theme"),
            (b"\xff\xfem\0", "settings.toml: stream did not contain valid UTF-8"),
        ];
        for (text, want) in cases {
            let error = read(&[("settings.toml", text)], None).err().unwrap().to_string();
            assert!(error.contains(want), "{error}");
        }
    }
}
