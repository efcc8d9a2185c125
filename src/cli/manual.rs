//! The man page.

use std::io::Write;

use clap::CommandFactory;

use super::args::{Cli, EXAMPLES};

/// One page, with a section for each command.
pub fn write(out: &mut dyn Write) -> std::io::Result<()> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let page = clap_mangen::Man::new(cli.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    page.render_options_section(out)?;
    for command in cli.get_subcommands() {
        let is_own = |arg: &clap::Arg| cli.get_arguments().all(|it| it.get_id() != arg.get_id());
        let own = command.get_arguments().filter(|arg| is_own(arg)).cloned();
        let about = command.get_long_about().or(command.get_about()).cloned().unwrap_or_default();
        let bare = clap::Command::new("planscope").about(about).args(own).disable_help_flag(true);
        let (section, mut text) = (clap_mangen::Man::new(bare), Vec::new());
        section.render_description_section(&mut text)?;
        section.render_options_section(&mut text)?;
        writeln!(out, ".SH \"planscope {}\"", command.get_name())?;
        for line in String::from_utf8_lossy(&text).lines() {
            writeln!(out, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
    }
    writeln!(out, ".SH EXAMPLES\n.nf")?;
    for line in EXAMPLES.lines().skip(1) {
        writeln!(out, "{}", line.trim_start().replace('-', "\\-"))?;
    }
    writeln!(out, ".fi")?;
    page.render_version_section(out)
}
