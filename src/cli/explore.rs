//! The commands that open the explorer.

use std::io::{IsTerminal, stdin, stdout};
use std::path::PathBuf;

use super::args::{Explore, Screen};
use super::request::Request;
use super::{Outcome, Status};
use crate::base::diagnostic::Diagnostic;
use crate::tui;

pub async fn workspace(Explore { dir, from, mut screen }: Explore) -> Outcome {
    if let Some(dir) = dir {
        screen.flags.chdir = Some(screen.flags.chdir.unwrap_or_default().join(dir));
    }
    run(from, screen).await
}

pub async fn file(file: PathBuf, screen: Screen) -> Outcome {
    run(Some(file), screen).await
}

async fn run(from: Option<PathBuf>, Screen { base, theme, flags }: Screen) -> Outcome {
    let source = from.as_ref().map_or(String::new(), |file| {
        let name = file.to_string_lossy();
        format!(" --from {}", shlex::try_quote(&name).unwrap_or("FILE".into()))
    });
    let request = Request::new(flags, from)?.with_base(base);
    let work = async |session: &std::sync::Arc<_>| {
        let options = request.options(session)?;
        if !(stdin().is_terminal() && stdout().is_terminal()) {
            let detail = "The explorer needs a terminal for both input and output.";
            let hint = format!("Use `planscope plan{source}` to print the plan.");
            return Err(Diagnostic::error("No terminal", detail).hint(hint).into());
        }
        tui::run(session.clone(), options, theme.as_deref(), request.output.no_color).await?;
        Ok(Status::Done)
    };
    request.with_session(work).await
}
