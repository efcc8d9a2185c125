//! Terraform writes long flags with one dash and clap with two. This accepts both, by rewriting the arguments for clap.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, Command, Parser};

/// `words` starts with the program's name. Flags may come before the command, as `-chdir` does in Terraform.
pub fn parse<P: Parser>(words: impl IntoIterator<Item = OsString>) -> Result<P, clap::Error> {
    let mut command = P::command();
    command.build();
    let words = respell(&command, words);
    // Any other flag may be given again, and the last one wins. Here that would drop one side of a comparison.
    let flags = words.iter().take_while(|it| *it != "--");
    if flags.filter(|it| it.to_string_lossy().starts_with("--from=")).count() > 1 {
        let message = "--from names one source. To set two side by side, give the older one as --base: \
                       `planscope compare --from NEW --base OLD`, or `planscope why --from NEW --base OLD`.\n";
        return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
    }
    P::try_parse_from(words)
}

fn respell(command: &Command, words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut words = words.into_iter();
    let mut spelled = Vec::from_iter(words.next());
    let mut seen_operand = false;
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        if text == "--" {
            spelled.push(word);
            break;
        }
        let Some(flag) = text.strip_prefix('-').filter(|it| it.len() > 1) else {
            let is_command = !seen_operand && command.find_subcommand(&word).is_some();
            seen_operand |= !text.starts_with('-');
            spelled.insert(if is_command { 1 } else { spelled.len() }, word);
            continue;
        };
        let mut long = OsString::from(if flag.starts_with('-') { "" } else { "-" });
        long.push(&word);
        // Written as `--flag=value`, so that clap doesn't take a value that starts with a dash for a flag.
        if needs_value(command, flag.trim_start_matches('-'))
            && let Some(value) = words.next()
        {
            long.push("=");
            long.push(value);
        }
        spelled.push(long);
    }
    spelled.extend(words);
    spelled
}

fn needs_value(command: &Command, name: &str) -> bool {
    let needs = |arg: &Arg| arg.get_num_args().is_some_and(|range| range.min_values() > 0);
    let commands = std::iter::once(command).chain(command.get_subcommands());
    commands.flat_map(Command::get_arguments).any(|arg| arg.get_long() == Some(name) && needs(arg))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn only_flags_gain_a_dash_and_the_command_comes_first() {
        let mut command = crate::cli::Cli::command();
        command.build();
        for (given, want) in [
            ("p -chdir=a plan -destroy --json", "p plan --chdir=a --destroy --json"),
            ("p -chdir plan trace -h", "p trace --chdir=plan -h"),
            (
                "p plan -var -x=1 -var=y=-2 -refresh=false",
                "p plan --var=-x=1 --var=y=-2 --refresh=false",
            ),
            ("p open plan", "p open plan"),
            ("p record -- -file", "p record -- -file"),
            ("p plan -state", "p plan --state"),
        ] {
            let spelled = respell(&command, given.split(' ').map(OsString::from));
            assert_eq!(spelled.join(" ".as_ref()), want);
        }
    }
}
