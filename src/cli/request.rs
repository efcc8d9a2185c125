//! What the flags and the environment ask for, together.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::flags::{Flags, FromEnvironment, Planning};
use super::output::{Output, with_spinner};
use super::{Outcome, Status, signals, spelling};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::clean;
use crate::lang::config::Assignment;
use crate::planner::plan::{Mode, Options};
use crate::report::Mask;
use crate::session::Session;
use crate::session::workspace::terragrunt::{self, Description, Outputs, Turns, Unit};
use crate::session::workspace::{Invocation, Settings, environment};

/// What `--from` calls the built-in recording. A file of this name is `./demo`.
pub const DEMO: &str = "demo";

/// Weakest first, as Terraform applies them.
const ARGUMENT_VARIABLES: [&str; 2] = ["TF_CLI_ARGS_plan", "TF_CLI_ARGS"];
/// Terragrunt's block for flags, which are stronger than those of the variables.
const EXTRA_ARGUMENTS: &str = "extra_arguments";

#[derive(Clone)]
pub struct Request {
    /// As the user gave them. For a Terragrunt unit, [`Session::settings`] has those that Terragrunt makes of them.
    pub settings: Settings,
    pub output: Output,
    /// The flags on the command line alone.
    pub typed: Planning,
    planning: Planning,
    pub invocation: Invocation,
    from: Option<PathBuf>,
    /// What the request came to, once Terragrunt has been asked.
    in_unit: OnceLock<Box<Request>>,
    base: Option<String>,
}

type Environment = BTreeMap<String, String>;

impl Request {
    pub fn new(flags: Flags, from: Option<PathBuf>) -> Result<Self, Diagnostic> {
        let settings = Settings {
            cwd: directory(".".as_ref())?,
            home: std::env::home_dir(),
            flavor: flags.tool,
            core_version: flags.core_version.filter(|it| !it.is_empty()),
            ..Settings::new(directory(flags.chdir.as_deref().unwrap_or(".".as_ref()))?)
        };
        Self::of(settings, flags.planning, from)
    }

    /// Completes the settings from the flags and the environment, and from their Terragrunt unit if they have one.
    pub fn of(
        settings: Settings,
        typed: Planning,
        from: Option<PathBuf>,
    ) -> Result<Self, Diagnostic> {
        let mut environment = environment();
        let from_environment = environment.iter().filter_map(|(name, text)| {
            let name = name.strip_prefix("TF_VAR_")?.into();
            Some(Assignment::Environment { name, text: text.clone() })
        });
        let from_environment: Vec<_> = from_environment.collect();
        environment.extend(settings.unit.iter().flat_map(|it| it.environment().clone()));
        let setting = |name: &str| environment.get(name).filter(|it| !it.is_empty());

        // A file was planned in another environment, and this one has no say in it.
        let applied = if from.is_some() { &Environment::new() } else { &environment };
        let extra = settings.unit.as_deref().map_or(&[][..], Unit::arguments);
        let (planning, invocation) = with_environment(typed.clone(), applied, extra)?;
        let settings = Settings {
            data_dir: setting("TF_DATA_DIR").map_or(".terraform".into(), PathBuf::from),
            workspace: settings.workspace.or(setting("TF_WORKSPACE").cloned()),
            state: planning.state.clone(),
            encryption: setting("TF_ENCRYPTION").cloned(),
            assignments: [from_environment, planning.assignments.0.clone()].concat(),
            ..settings
        };
        let output = Output::new(planning.no_color == Some(true));
        Ok(Self {
            settings,
            output,
            typed,
            planning,
            invocation,
            from,
            base: None,
            in_unit: OnceLock::new(),
        })
    }

    /// `--base`
    #[must_use]
    pub fn with_base(self, base: Option<String>) -> Self {
        Self { base, ..self }
    }

    /// The same request, as Terragrunt would run it in this unit.
    pub fn in_unit(&self, unit: Arc<Unit>) -> Result<Self, Diagnostic> {
        let copy = unit.working_directory().to_owned();
        let settings = Settings {
            root: copy.clone(),
            cwd: copy,
            flavor: Some(unit.tool().flavor),
            workspace: unit
                .environment()
                .get("TF_WORKSPACE")
                .or(self.settings.workspace.as_ref())
                .cloned(),
            unit: Some(unit),
            ..self.settings.clone()
        };
        Self::of(settings, self.typed.clone().with_paths_from(&self.settings.root), None)
    }

    /// Opens the session, and closes it however the work ends: done, failed, by a signal or by a panic.
    pub async fn with_session(&self, work: impl AsyncFnOnce(&Arc<Session>) -> Outcome) -> Outcome {
        let mut opened = None;
        let outcome = signals::guard(async {
            let session = Arc::new(self.open().await?);
            work(opened.insert(session)).await
        })
        .await;
        if let Some(session) = opened {
            session.close().await;
            self.output.diagnostics(&session.take_unreported(), &Mask::of([]));
            // The process is about to end, and freeing a large plan piece by piece takes a while.
            std::mem::forget(session);
        }
        outcome
    }

    async fn open(&self) -> Result<Session, Diagnostic> {
        let mut session = match &self.from {
            None => {
                let request = self.resolved().await?;
                Session::workspace(request.settings.clone(), request.invocation.clone())
            }
            Some(file) if file.as_os_str() == DEMO => Session::demo(&self.settings)?,
            Some(file) => {
                let in_unit = async { Ok(self.resolved().await?.settings.clone()) };
                Session::open(file, &self.settings, in_unit).await?
            }
        };
        if let Some(base) = &self.base {
            session.set_base(base, &self.settings).await?;
        }
        Ok(session)
    }

    /// The request itself, or what Terragrunt makes of it if the directory is a unit.
    async fn resolved(&self) -> Result<&Self, Diagnostic> {
        let Settings { root, flavor, .. } = &self.settings;
        if !terragrunt::is_unit(root) {
            return Ok(self);
        }
        let open = async {
            Unit::open(
                Description::read(root, Turns::default()).await?.into(),
                *flavor,
                Outputs::default(),
            )
            .await
        };
        let request =
            self.in_unit(with_spinner(open, || "Asking Terragrunt".into()).await?.into())?;
        Ok(self.in_unit.get_or_init(|| request.into()))
    }

    /// The one whose flags hold for a session's plans.
    fn in_force(&self) -> &Self {
        self.in_unit.get().filter(|_| self.from.is_none()).map_or(self, |it| it)
    }

    /// The options for planning one mode.
    pub fn options(&self, session: &Session) -> Result<Options, Diagnostic> {
        self.in_force().options_over(session.own_options())
    }

    /// The options for planning one mode. What the user leaves unsaid is as in `own`.
    pub fn options_over(&self, own: Option<Options>) -> Result<Options, Diagnostic> {
        let options = self.any_mode_over(own)?;
        if !options.mode.policy().accepts_replace && !self.planning.replace.is_empty() {
            let detail = format!("-replace can't be used in {} mode.", options.mode);
            return Err(self.incompatible(detail));
        }
        Ok(options.in_mode(options.mode))
    }

    /// To be narrowed with [`Options::in_mode`]. What the user leaves unsaid is as the session's file has it.
    pub fn options_for_any_mode(&self, session: &Session) -> Result<Options, Diagnostic> {
        self.in_force().any_mode_over(session.own_options())
    }

    fn any_mode_over(&self, own: Option<Options>) -> Result<Options, Diagnostic> {
        let Planning { target, exclude, replace, parallelism, .. } = self.planning.clone();
        let mut options = own.unwrap_or(Options::new(Mode::Normal));
        if self.planning.names_a_mode() {
            options.mode = self.mode()?;
        }
        match (target.is_empty(), exclude.is_empty()) {
            (true, true) => {}
            (false, false) => {
                return Err(self.incompatible("-target and -exclude can't be used together."));
            }
            _ => (options.targets, options.excludes) = (target, exclude),
        }
        if !replace.is_empty() {
            options.replace = replace;
        }
        options.parallelism = parallelism.unwrap_or(options.parallelism);
        Ok(options)
    }

    fn mode(&self) -> Result<Mode, Diagnostic> {
        let Planning { refresh_only, refresh, destroy, .. } = self.planning;
        match (refresh_only == Some(true), refresh != Some(false), destroy == Some(true)) {
            (false, true, false) => Ok(Mode::Normal),
            (false, false, false) => Ok(Mode::NoRefresh),
            (false, true, true) => Ok(Mode::Destroy),
            (false, false, true) => Ok(Mode::DestroyNoRefresh),
            (true, true, false) => Ok(Mode::RefreshOnly),
            (true, _, true) => Err(self.incompatible("-refresh-only can't be used with -destroy.")),
            (true, false, _) => {
                Err(self.incompatible("-refresh-only with -refresh=false would do nothing."))
            }
        }
    }

    fn incompatible(&self, detail: impl Into<String>) -> Diagnostic {
        let set = self.invocation.environment_arguments.keys().map(String::as_str);
        let set: Vec<_> = set.filter(|name| ARGUMENT_VARIABLES.contains(name)).collect();
        Diagnostic::error("Incompatible plan options", detail).hint(match set.join(" and ") {
            names if names.is_empty() => "Leave one of them out.".into(),
            names => format!("Leave one of them out. Flags also come from {names}."),
        })
    }

    /// Whether the exit status speaks of the whole plan's changes.
    pub fn wants_detailed_status(&self) -> bool {
        self.planning.detailed_exitcode == Some(true)
    }

    pub fn status(&self, errored: bool, has_changes: bool) -> Status {
        match (errored, has_changes && self.wants_detailed_status()) {
            (true, _) => Status::Failed,
            (false, true) => Status::Changes,
            (false, false) => Status::Done,
        }
    }
}

/// `extra` is what Terragrunt adds to the command line.
fn with_environment(
    typed: Planning,
    environment: &Environment,
    extra: &[String],
) -> Result<(Planning, Invocation), Diagnostic> {
    let mut invocation = Invocation::default();
    for (name, text) in environment.iter().filter(|(name, _)| name.starts_with("TF_CLI_ARGS")) {
        match shlex::split(text) {
            Some(words) if words.is_empty() => {}
            Some(words) => _ = invocation.environment_arguments.insert(name.clone(), words),
            None if ARGUMENT_VARIABLES.contains(&name.as_str()) => {
                return Err(invalid_variable(name, "a quote is not closed"));
            }
            None => {}
        }
    }
    let mut sources = Vec::new();
    let set = ARGUMENT_VARIABLES
        .map(|name| Some((name, &invocation.environment_arguments.get(name)?[..])));
    for (name, words) in set.into_iter().flatten().chain([(EXTRA_ARGUMENTS, extra)]) {
        let words = std::iter::once(name.into()).chain(words.iter().map(OsString::from));
        let parsed = spelling::parse::<FromEnvironment>(words).map_err(|error| {
            let message = error.to_string();
            invalid_variable(
                name,
                message.lines().next().unwrap_or("").trim_start_matches("error: "),
            )
        })?;
        sources.push((name, parsed.planning));
    }
    sources.push((Invocation::COMMAND_LINE, typed));
    let last_word = sources.iter().rev().find_map(|(name, it)| Some((*name, it.refresh?)));
    invocation.refresh_skipped_by = last_word.filter(|it| !it.1).map(|(name, _)| name.into());
    Ok((sources.into_iter().map(|it| it.1).fold(Planning::default(), Planning::then), invocation))
}

fn invalid_variable(name: &str, fault: &str) -> Diagnostic {
    Diagnostic::error(format!("Invalid {name}"), format!("Its flags can't be used: {fault}."))
        .hint(format!("Correct {name}, or unset it for this command."))
}

/// The absolute name that Terraform would have for this directory once it had entered it. That is `$PWD` if it is the
/// same directory, so a link that the user came through is kept (case `trust-symlinked-directory`).
fn directory(path: &Path) -> Result<PathBuf, Diagnostic> {
    let resolved = path.canonicalize().map_err(|error| no_directory(path, &error))?;
    if !resolved.is_dir() {
        return Err(Diagnostic::error("Not a directory", format!("{} is a file.", path.display()))
            .hint("For a recording or a saved plan, use `planscope open FILE` or --from FILE."));
    }
    // Terraform resolves no links on Windows, where a canonical path also has a prefix that it never shows.
    if cfg!(windows) {
        return std::path::absolute(path).map_err(|error| no_directory(path, &error));
    }
    let entered = clean(std::env::var_os("PWD").unwrap_or_default().as_ref());
    if entered.is_absolute() && entered.canonicalize().is_ok_and(|it| it == resolved) {
        Ok(entered)
    } else {
        Ok(resolved)
    }
}

fn no_directory(path: &Path, error: &std::io::Error) -> Diagnostic {
    let detail = format!("The directory {} can't be entered: {error}.", path.display());
    Diagnostic::error("No such directory", detail).hint("`planscope --help` lists the commands.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strongest_refresh_flag_is_the_one_remembered() {
        for (general, for_plan, typed, want) in [
            ("", "-lock=false -refresh=false", None, Some("TF_CLI_ARGS_plan")),
            ("-refresh=false", "-refresh=true", None, Some("TF_CLI_ARGS")),
            ("-refresh=true", "-refresh=false", None, None),
            ("", "-refresh=false", Some(true), None),
            ("-refresh=false", "", Some(false), Some(Invocation::COMMAND_LINE)),
        ] {
            let environment = [("TF_CLI_ARGS", general), ("TF_CLI_ARGS_plan", for_plan)];
            let environment = environment.map(|(name, text)| (name.into(), text.into())).into();
            let mut flags = Planning::default();
            flags.refresh = typed;
            let (merged, invocation) = with_environment(flags, &environment, &[]).unwrap();
            assert_eq!(invocation.refresh_skipped_by.as_deref(), want);
            assert_eq!(merged.refresh == Some(false), want.is_some());
        }
    }
}
