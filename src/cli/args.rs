//! The commands. Doc comments here are the text of `--help` and of the man page.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};

use super::fail_on::FailOn;
use super::flags::Flags;
use super::spelling;
use crate::planner::explain::Observation;
use crate::planner::plan::Mode;
use crate::report::expanded::Show;
use crate::session::workspace::{holds_configuration, terragrunt};

pub const EXAMPLES: &str = "\
Examples:
  planscope demo                     look around; needs no Terraform or cloud
  planscope                          explore the workspace in this directory
  planscope plan -var-file=a.tfvars  print the plan
  planscope review --base main       what this branch does, risks first
  planscope stack                    every root below this directory, as one review
  planscope compare                  normal beside refresh-only, from one refresh
  planscope trace --format mermaid   the expanded graph
  planscope record incident.json     save all that a plan needs
  planscope open incident.json       explore it anywhere

Flags take one dash or two. TF_VAR_*, TF_WORKSPACE, TF_DATA_DIR, TF_CLI_ARGS and
TF_CLI_ARGS_plan apply as they do to `terraform plan`.

Exit status: 0 done, 1 error, 2 changes (only with -detailed-exitcode),
3 found what --fail-on names.";

/// Plan a Terraform or OpenTofu workspace, and look inside the planner.
///
/// With no command, planscope opens its explorer on the workspace. It runs its own planner against
/// the providers that `terraform init` installed. It never applies, locks or writes state.
#[derive(Parser)]
#[command(name = "planscope", version, after_help = EXAMPLES, max_term_width = 100)]
#[command(args_conflicts_with_subcommands = true, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub explore: Explore,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process makes only one")]
pub enum Command {
    #[command(skip)]
    Explore(Explore),
    /// Explore a recording that is built in
    Demo(Screen),
    /// Explore a recording, a saved plan, or the output of `terraform show -json`
    Open {
        /// A saved plan needs the tool that made it, and its initialised directory
        file: PathBuf,
        #[command(flatten)]
        screen: Screen,
    },
    /// Print the plan
    #[command(after_help = "Examples:
  planscope plan -refresh-only
  planscope plan --json | jq '.resource_changes[].address'
  planscope plan --format markdown --from plan.json")]
    Plan(PrintOrDraw),
    /// Print the plan for a reviewer: risks first, then the changes grouped by cause
    #[command(after_help = "Examples:
  planscope review --base main
  planscope review --base origin/main --format markdown --fail-on risk
  planscope review --from plan.json --json")]
    Review(Review),
    /// Plan every root below a directory in order, and print one review
    ///
    /// Each root gets the planned outputs of those that it reads, so a destroy that only follows from
    /// another root shows before anything is applied.
    #[command(after_help = "Examples:
  planscope stack
  planscope stack live --base main --fail-on destroy,risk
  planscope stack --own-plans --json")]
    Stack(Stack),
    /// Print the planned states of several modes side by side, from one refresh
    #[command(after_help = "Examples:
  planscope compare
  planscope compare --base main
  planscope compare --modes normal,no-refresh,destroy --json")]
    Compare(Compare),
    /// Print the planner's walk, step by step
    #[command(after_help = "Examples:
  planscope trace -refresh-only
  planscope trace --format dot --show resources | dot -Tsvg > graph.svg
  planscope trace --format mermaid --show resources --focus module.network")]
    Trace(PrintOrDraw),
    /// Say why something changes or doesn't; with no address, all that the plan hides
    #[command(after_help = "Examples:
  planscope why
  planscope why --probe --format markdown
  planscope why aws_instance.web.tags
  planscope why sg-0a1b2c3d
  planscope why --base yesterday.json --fail-on drift,hidden
  planscope why aws_s3_bucket.logs --id shop-logs
  planscope why local_file.key --observed file_permission=0666")]
    Why(Why),
    /// Print the moved blocks that a refactoring needs, once a trial plan bears them out
    ///
    /// The blocks go to standard output, and belong in the root module. Comments after them list what
    /// is left, and standard error says what the plan then is.
    #[command(after_help = "Example:\n  planscope moved >> moved.tf")]
    Moved(Moved),
    /// Evaluate expressions in any module or resource instance, with the planned values
    ///
    /// Without an expression it reads a line at a time, and `help` lists what else a line can be. The
    /// exit status is 1 if an expression failed.
    #[command(after_help = "Examples:
  planscope console 'length(local.zones)'
  planscope console --in module.network -refresh-only
  planscope console --in 'module.app[\"web\"].aws_instance.this[0]' self.tags")]
    Console(Console),
    /// Plan every mode and save all it took, to replay with no providers or network
    #[command(after_help = "Examples:
  planscope record ~/incident.json
  planscope compare --from ~/incident.json")]
    Record(Record),
    /// Plan with your own terraform or tofu too, and list any difference
    ///
    /// The tool takes no lock and leaves nothing behind. The exit status is 0 if both make the same
    /// plan, and 1 otherwise.
    #[command(after_help = "Examples:
  planscope verify
  planscope verify -refresh-only -var-file=prod.tfvars")]
    Verify(Flags),
    /// Print a completion script for a shell
    #[command(after_help = "Example:
  planscope completions bash > ~/.local/share/bash-completion/completions/planscope")]
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(after_help = "Example:\n  planscope man | man -l -")]
    Man,
}

/// `planscope NAME` opens a directory, so a command with one of these names gives way to one that holds configuration.
const YIELD_TO_DIRECTORIES: [&str; 4] = ["console", "moved", "review", "stack"];

impl Cli {
    /// `words` starts with the program's name.
    pub fn from_words(words: Vec<OsString>) -> Result<Self, clap::Error> {
        let as_directory = YIELD_TO_DIRECTORIES.into_iter().find_map(|name| {
            let (mut words, directory) = (words.clone(), Path::new(".").join(name));
            *words.iter_mut().find(|it| *it == name)? = directory.clone().into();
            let cli: Self = spelling::parse(words).ok()?;
            let start = cli.explore.screen.flags.chdir.clone().unwrap_or_default();
            let is_bare = cli.command.is_none() && cli.explore.dir.as_ref() == Some(&directory);
            let directory = start.join(name);
            (is_bare && (holds_configuration(&directory) || terragrunt::is_unit(&directory)))
                .then_some(cli)
        });
        as_directory.map_or_else(|| spelling::parse(words), Ok)
    }

    pub fn flags(&self) -> Option<&Flags> {
        match &self.command {
            None => Some(&self.explore.screen.flags),
            Some(Command::Explore(Explore { screen, .. }))
            | Some(Command::Demo(screen) | Command::Open { screen, .. }) => Some(&screen.flags),
            Some(
                Command::Plan(PrintOrDraw { print, .. })
                | Command::Trace(PrintOrDraw { print, .. }),
            )
            | Some(Command::Review(Review { print, .. }) | Command::Stack(Stack { print, .. }))
            | Some(Command::Compare(Compare { print, .. }) | Command::Why(Why { print, .. })) => {
                Some(&print.flags)
            }
            Some(
                Command::Console(Console { flags, .. })
                | Command::Moved(Moved { flags, .. })
                | Command::Record(Record { flags, .. })
                | Command::Verify(flags),
            ) => Some(flags),
            Some(Command::Completions { .. } | Command::Man) => None,
        }
    }
}

#[derive(Args)]
pub struct Explore {
    /// The root module's directory [default: the current one]
    pub dir: Option<PathBuf>,
    /// Use a recording, a saved plan or its JSON, or `demo`, in place of a workspace
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    #[command(flatten)]
    pub screen: Screen,
}

#[derive(Args)]
pub struct Screen {
    /// Say which changes are this branch's, against a git revision, a recording or a saved plan
    #[arg(long, value_name = "REVISION|FILE")]
    pub base: Option<String>,
    /// dark, light, high-contrast, colour-blind, terminal, or a theme file
    #[arg(long, value_name = "NAME|FILE")]
    pub theme: Option<String>,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Args)]
pub struct Print {
    /// Print JSON. That of plan and compare holds sensitive values in the clear
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// What to print: markdown is for plan, review, compare and why; dot and mermaid are a plan's graph
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Use a recording, a saved plan or its JSON, or `demo`, in place of a workspace
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    #[command(flatten)]
    pub flags: Flags,
}

impl Print {
    pub fn format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }
}

#[derive(Args)]
pub struct PrintOrDraw {
    #[command(flatten)]
    pub graph: GraphFlags,
    #[command(flatten)]
    pub print: Print,
}

#[derive(Args, Default)]
pub struct GraphFlags {
    /// What a dot or mermaid graph holds [default: all]
    #[arg(long, value_name = "WHAT", value_parser = show())]
    pub show: Option<Show>,
    /// Draw only this block or module, all that it needs and all that needs it
    #[arg(long, value_name = "ADDRESS")]
    pub focus: Option<String>,
}

fn show() -> impl TypedValueParser<Value = Show> {
    PossibleValuesParser::new(Show::ALL.map(Show::name))
        .try_map(|name| Show::ALL.into_iter().find(|it| it.name() == name).ok_or("no such choice"))
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Dot,
    Mermaid,
}

#[derive(Args)]
pub struct Review {
    /// Say which changes are this branch's, against a git revision, a recording or a saved plan
    #[arg(long, value_name = "REVISION|FILE")]
    pub base: Option<String>,
    #[command(flatten)]
    pub fail_on: FailOn,
    #[command(flatten)]
    pub print: Print,
}

#[derive(Args)]
pub struct Stack {
    /// The directory that the roots are below [default: the current one]
    pub dir: Option<PathBuf>,
    /// Plan only the roots that the changes since this git revision reach
    #[arg(long, value_name = "REVISION")]
    pub base: Option<String>,
    /// Plan each root as Terraform would today, with the outputs that are stored
    #[arg(long)]
    pub own_plans: bool,
    #[command(flatten)]
    pub fail_on: FailOn,
    #[command(flatten)]
    pub print: Print,
}

#[derive(Args)]
pub struct Compare {
    /// The first is set beside each of the others [default: normal,refresh-only]
    #[arg(long, value_name = "MODE,…", value_delimiter = ',', value_parser = mode())]
    pub modes: Vec<Mode>,
    /// Set the plan beside that of a git revision, a recording or a saved plan
    #[arg(long, value_name = "REVISION|FILE")]
    pub base: Option<String>,
    #[command(flatten)]
    pub print: Print,
}

fn mode() -> impl TypedValueParser<Value = Mode> {
    PossibleValuesParser::new(Mode::ALL.map(Mode::name))
        .try_map(|name| Mode::from_name(&name).ok_or("no such mode"))
}

#[derive(Args)]
pub struct Why {
    /// A module, resource, instance, attribute, variable, local or output; a block's count or for_each; or an
    /// object's id, ARN or name
    pub address: Option<String>,
    /// Say only what has changed since this recording was made
    #[arg(long, value_name = "RECORDING")]
    pub base: Option<PathBuf>,
    /// Give the findings that .planscope.toml mutes in full
    #[arg(long)]
    pub show_muted: bool,
    /// Allow extra reads: list unmanaged objects, and find attributes that providers never read
    #[arg(long)]
    pub probe: bool,
    /// Read the object with this import id, for an address that is not in the state
    #[arg(long, requires = "address")]
    pub id: Option<String>,
    /// What the console shows for an attribute of the address
    #[arg(long, value_name = "ATTR=VALUE", requires = "address")]
    pub observed: Vec<Observation>,
    #[command(flatten)]
    pub fail_on: FailOn,
    #[command(flatten)]
    pub print: Print,
}

#[derive(Args)]
pub struct Console {
    /// What to evaluate [default: each line of standard input]
    pub expression: Option<String>,
    /// The module instance or resource instance to evaluate in [default: the root module]
    #[arg(long = "in", value_name = "ADDRESS")]
    pub within: Option<String>,
    /// Use a recording, or `demo`, in place of a workspace
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Args)]
pub struct Moved {
    /// Use a recording, or `demo`, in place of a workspace
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Args)]
pub struct Record {
    /// Where to save it. It can hold secrets, so only you may read it
    pub file: PathBuf,
    /// Record the extra reads of `why --probe` too
    #[arg(long)]
    pub probe: bool,
    #[command(flatten)]
    pub flags: Flags,
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_definitions_are_consistent() {
        super::Cli::command().debug_assert();
    }
}
