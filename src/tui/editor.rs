//! Opens `$VISUAL` or `$EDITOR` at a line. No shell is involved, so a file's name is only ever a name.

use std::ffi::OsString;
use std::path::Path;

use crate::base::diagnostic::Diagnostic;
use crate::planner::explain::SourceLocation;

/// Where the mistake is. For one in a template, that is the template and not the call.
pub fn place_of(error: &Diagnostic) -> Option<SourceLocation> {
    match &error.in_template {
        Some((filename, line)) => Some(SourceLocation { filename: filename.clone(), line: *line }),
        None => error.span.as_ref().map(SourceLocation::from),
    }
}

/// The error is a sentence for the footer.
pub async fn open(file: &Path, line: usize) -> Result<(), String> {
    let setting = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|it| !it.trim().is_empty()))
        .ok_or("Set VISUAL or EDITOR to the editor that you use.")?;
    if !file.exists() {
        return Err(
            "This file has no original to edit: it is generated, downloaded or gone.".into()
        );
    }
    // Absolute, so that it can't be taken for an option.
    let file = std::path::absolute(file).map_err(|error| error.to_string())?;
    let (program, arguments) = command_line(&setting, &file, line)
        .ok_or_else(|| format!("The editor's setting is not a whole command: {setting}"))?;
    let status = tokio::process::Command::new(&program).args(arguments).kill_on_drop(true).status();
    match status.await {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{program} ended with {status}.")),
        Err(error) => Err(format!("Cannot start {program}: {error}. Check VISUAL and EDITOR.")),
    }
}

fn command_line(setting: &str, file: &Path, line: usize) -> Option<(String, Vec<OsString>)> {
    let mut words = shlex::split(setting)?.into_iter();
    let program = words.next()?;
    let mut arguments: Vec<OsString> = words.map(OsString::from).collect();
    let mut with_line = OsString::from(file);
    with_line.push(format!(":{line}"));
    arguments.extend(match Path::new(&program).file_stem()?.to_str()? {
        "code" | "code-insiders" | "codium" | "cursor" => vec!["--goto".into(), with_line],
        "hx" | "helix" | "subl" | "zed" => vec![with_line],
        "idea" | "goland" | "pycharm" | "kate" | "mate" => {
            vec!["--line".into(), line.to_string().into(), file.into()]
        }
        "notepad" => vec![file.into()],
        _ => vec![format!("+{line}").into(), file.into()],
    });
    Some((program, arguments))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_editor_gets_the_line_its_own_way_and_the_name_stays_one_argument() {
        let file = "/w/a b; $(x).tf";
        let cases: [(&str, &[&str]); 4] = [
            ("vim", &["vim", "+7", file]),
            ("/bin/code --wait", &["/bin/code", "--wait", "--goto", "/w/a b; $(x).tf:7"]),
            ("'/my apps/hx'", &["/my apps/hx", "/w/a b; $(x).tf:7"]),
            ("idea", &["idea", "--line", "7", file]),
        ];
        for (setting, want) in cases {
            let (program, arguments) = command_line(setting, Path::new(file), 7).unwrap();
            assert_eq!(program, want[0]);
            assert_eq!(arguments, want[1..]);
        }
        assert_eq!(command_line("'vim", Path::new(file), 7), None);
    }
}
