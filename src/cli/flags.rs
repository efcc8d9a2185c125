//! The flags that every planning command takes.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches, Parser};

use crate::base::address::{InstanceAddress, ResourceMode, Target};
use crate::base::host::Flavor;
use crate::lang::config::Assignment;
use crate::session::workspace::is_version;

#[derive(Args)]
#[command(next_help_heading = "Workspace")]
pub struct Flags {
    /// Work in this directory. Other paths start there too
    #[arg(long, value_name = "DIR")]
    pub chdir: Option<PathBuf>,
    /// Whose rules apply [default: the tool that initialised the directory]
    #[arg(long, value_parser = tool())]
    pub tool: Option<Flavor>,
    /// The version that required_version is held against [default: the one you would run]
    #[arg(long, value_name = "VERSION", env = "PLANSCOPE_CORE_VERSION", value_parser = version)]
    pub core_version: Option<String>,
    #[command(flatten)]
    pub planning: Planning,
}

impl Flags {
    pub fn no_color(&self) -> bool {
        self.planning.no_color == Some(true)
    }
}

// The flags of `terraform plan`. They can also come from `TF_CLI_ARGS`. (A doc comment here would become help text.)
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Planning")]
pub struct Planning {
    /// Only bring the state up to date with the real objects
    #[arg(long, switch = ())]
    pub refresh_only: Option<bool>,
    /// -refresh=false plans against the stored state, without reading the real objects
    #[arg(long, switch = ())]
    pub refresh: Option<bool>,
    /// Plan to destroy every object
    #[arg(long, switch = ())]
    pub destroy: Option<bool>,
    #[command(flatten)]
    pub assignments: Assignments,
    /// Plan only this module, resource or instance, and what it needs
    #[arg(long, value_name = "ADDRESS", value_parser = target)]
    pub target: Vec<Target>,
    /// Leave this out, and what needs it
    #[arg(long, value_name = "ADDRESS", value_parser = target)]
    pub exclude: Vec<Target>,
    /// Replace this instance
    #[arg(long, value_name = "ADDRESS", value_parser = replaced)]
    pub replace: Vec<InstanceAddress>,
    /// Read the local state from this file
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    /// Provider calls at a time [default: 10]
    #[arg(long, value_name = "N")]
    pub parallelism: Option<NonZeroUsize>,
    /// Exit with 2 if there are changes
    #[arg(long, switch = ())]
    pub detailed_exitcode: Option<bool>,
    /// Use no colour
    #[arg(long, switch = ())]
    pub no_color: Option<bool>,
    #[command(flatten)]
    _ignored: IgnoredFlags,
}

impl Planning {
    /// Merges two sets of flags as if `later` followed these on one command line: lists add up, and single values are
    /// overridden.
    pub fn then(self, later: Self) -> Self {
        Self {
            refresh_only: later.refresh_only.or(self.refresh_only),
            refresh: later.refresh.or(self.refresh),
            destroy: later.destroy.or(self.destroy),
            assignments: Assignments([self.assignments.0, later.assignments.0].concat()),
            target: [self.target, later.target].concat(),
            exclude: [self.exclude, later.exclude].concat(),
            replace: [self.replace, later.replace].concat(),
            state: later.state.or(self.state),
            parallelism: later.parallelism.or(self.parallelism),
            detailed_exitcode: later.detailed_exitcode.or(self.detailed_exitcode),
            no_color: later.no_color.or(self.no_color),
            _ignored: IgnoredFlags::default(),
        }
    }

    /// With absolute paths, so that they mean the same in another directory.
    #[must_use]
    pub fn with_paths_from(mut self, directory: &Path) -> Self {
        let files = self.assignments.0.iter_mut().filter_map(|it| match it {
            Assignment::File(path) => Some(path),
            _ => None,
        });
        for path in files.chain(&mut self.state) {
            *path = directory.join(&path);
        }
        self
    }

    pub fn names_a_mode(&self) -> bool {
        self.refresh_only.or(self.refresh).or(self.destroy).is_some()
    }
}

// Accepted and ignored, so that a pasted `terraform plan` command works. None of them changes a plan, and planscope
// never locks or prompts.
#[derive(Args, Clone, Default)]
struct IgnoredFlags {
    #[arg(long, hide = true, switch = ())]
    lock: Option<bool>,
    #[arg(long, hide = true)]
    lock_timeout: Option<String>,
    #[arg(long, hide = true, switch = ())]
    input: Option<bool>,
    #[arg(long, hide = true, switch = ())]
    compact_warnings: Option<bool>,
    #[arg(long, hide = true, switch = ())]
    consolidate_warnings: Option<bool>,
    #[arg(long, hide = true, switch = ())]
    consolidate_errors: Option<bool>,
    #[arg(long, hide = true, switch = ())]
    concise: Option<bool>,
}

// The contents of a `TF_CLI_ARGS` variable. It was written for Terraform, so flags about Terraform's own output are
// accepted and ignored.
#[derive(Parser)]
#[command(args_override_self = true, disable_help_flag = true)]
pub struct FromEnvironment {
    #[command(flatten)]
    pub planning: Planning,
    #[arg(long)]
    out: Option<String>,
    #[arg(long)]
    state_out: Option<String>,
    #[arg(long)]
    backup: Option<String>,
    #[arg(long)]
    deprecation: Option<String>,
    #[arg(long, switch = ())]
    json: Option<bool>,
    #[arg(long, switch = ())]
    show_sensitive: Option<bool>,
}

trait Switch {
    /// Go's boolean flag: `-name`, or `-name=false`.
    fn switch(self, _: ()) -> Self;
}

impl Switch for Arg {
    fn switch(self, (): ()) -> Self {
        let optional = self.num_args(0..=1).require_equals(true).default_missing_value("true");
        optional
            .value_parser(BoolishValueParser::new())
            .value_name("BOOL")
            .hide_possible_values(true)
    }
}

/// `-var` and `-var-file` as one list, since the later of any two wins.
#[derive(Clone, Default)]
pub struct Assignments(pub Vec<Assignment>);

impl Args for Assignments {
    fn augment_args(command: clap::Command) -> clap::Command {
        let repeated = |name: &'static str| Arg::new(name).long(name).action(ArgAction::Append);
        let file = clap::builder::PathBufValueParser::new().map(Assignment::File);
        let var = repeated("var").value_name("NAME=VALUE").value_parser(assignment);
        let file = repeated("var-file").value_name("FILE").value_parser(file);
        command
            .arg(var.help("Set a root variable"))
            .arg(file.help("Set root variables from a file"))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Assignments {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let placed = |id| {
            let places = matches.indices_of(id).into_iter().flatten();
            places.zip(matches.get_many::<Assignment>(id).into_iter().flatten())
        };
        let mut all: Vec<_> = placed("var").chain(placed("var-file")).collect();
        all.sort_by_key(|(place, _)| *place);
        Ok(Self(all.into_iter().map(|(_, assignment)| assignment.clone()).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

fn assignment(word: &str) -> Result<Assignment, &'static str> {
    let (name, text) = word.split_once('=').ok_or("it needs a name, `=` and a value")?;
    Ok(Assignment::Flag { name: name.into(), text: text.into() })
}

fn target(word: &str) -> Result<Target, String> {
    word.parse().map_err(|error: crate::base::address::ParseError| error.0)
}

fn replaced(word: &str) -> Result<InstanceAddress, String> {
    match word.parse::<InstanceAddress>().map_err(|error| error.0)? {
        address if address.resource.mode == ResourceMode::Managed => Ok(address),
        _ => Err("only a managed resource can be replaced".into()),
    }
}

fn tool() -> impl TypedValueParser<Value = Flavor> {
    PossibleValuesParser::new(["terraform", "tofu"])
        .map(|name| if name == "tofu" { Flavor::OpenTofu } else { Flavor::Terraform })
}

/// An empty variable counts as unset.
fn version(word: &str) -> Result<String, &'static str> {
    let bare = word.trim().trim_start_matches('v');
    if bare.is_empty() || is_version(bare) {
        Ok(bare.into())
    } else {
        Err("it must look like 1.15.5")
    }
}
