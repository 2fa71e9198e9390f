//! Documents that are generated from the definitions of the subcommands and their flags.

pub(crate) mod markdown;
pub(crate) mod roff;

use clap::{Command, CommandFactory};

/// `sim`, with every full name and default filled in.
fn program() -> Command {
    let mut program = crate::Command::command().disable_help_subcommand(true);
    program.build();
    program
}

/// The subcommands that `--help` shows, at any depth, each before its own.
fn subcommands(parent: &Command) -> Vec<&Command> {
    let shown = parent.get_subcommands().filter(|command| !command.is_hide_set());
    shown.flat_map(|command| std::iter::once(command).chain(subcommands(command))).collect()
}

/// Such as `sim journal merge`.
fn full_name(command: &Command) -> &str {
    command.get_bin_name().unwrap_or(command.get_name())
}
