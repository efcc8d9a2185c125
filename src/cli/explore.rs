//! The commands that open the explorer.

use std::io::{IsTerminal, stdin, stdout};
use std::path::PathBuf;

use super::args::{Explore, Screen};
use super::request::Request;
use super::stack::stack_request;
use super::{Outcome, Status, signals};
use crate::base::diagnostic::Diagnostic;
use crate::session::stack::has_roots_below;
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
    let source = from.as_ref().map(|file| {
        let name = file.to_string_lossy();
        format!(" --from {}", shlex::try_quote(&name).unwrap_or("FILE".into()))
    });
    let request = Request::new(flags, from)?;
    if source.is_none() && has_roots_below(&request.settings.root) {
        return roots(&request, base, theme.as_deref()).await;
    }
    let request = request.with_base(base);
    let work = async |session: &std::sync::Arc<_>| {
        let options = request.options(session)?;
        need_terminal(&format!("plan{}", source.unwrap_or_default()))?;
        tui::run(session.clone(), options, theme.as_deref(), request.output.no_color).await?;
        Ok(Status::Done)
    };
    request.with_session(work).await
}

async fn roots(request: &Request, base: Option<String>, theme: Option<&str>) -> Outcome {
    let asked = stack_request(request, base)?;
    need_terminal("stack")?;
    let outcome = signals::guard(async {
        tui::run_stack(asked.clone(), request.settings.title(), theme, request.output.no_color)
            .await?;
        Ok(Status::Done)
    })
    .await;
    asked.sessions.close_all().await;
    outcome
}

/// `command` prints what the explorer would show.
fn need_terminal(command: &str) -> Result<(), Diagnostic> {
    if stdin().is_terminal() && stdout().is_terminal() {
        return Ok(());
    }
    let detail = "The explorer needs a terminal for both input and output.";
    Err(Diagnostic::error("No terminal", detail)
        .hint(format!("Use `planscope {command}` to print the plan.")))
}
