//! The command line, on the real binary. The built-in `terraform_data` stands in for a cloud.

mod commands;
mod console;
#[cfg(unix)]
mod files;
mod flags;
#[cfg(unix)]
mod hostile;
#[cfg(target_os = "linux")]
mod limits;
mod moved;
mod origins;
#[cfg(unix)]
mod prompts;
#[cfg(unix)]
mod provider;
mod recording;
mod releases;
#[cfg(unix)]
mod review;
mod sandbox;
mod saved_plan;
mod stack;
mod state;
mod team_file;
#[cfg(unix)]
mod tool;
mod why;
