//! `sim completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::error::Error;
use crate::{Command, Outcome, terminal};

/// Print a script that completes subcommands and flags in a shell
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The shell that will load it
    shell: Shell,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    // The generator panics if a write fails, so it must not meet a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Command::command(), "sim", &mut script);
    terminal::print(&String::from_utf8_lossy(&script)).map(|()| Outcome::Passed)
}
