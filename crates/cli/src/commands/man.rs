//! `sim man`.

use crate::error::Error;
use crate::{Outcome, manual, terminal};

/// Print the man page, which covers every subcommand
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Print the command reference in Markdown instead
    #[arg(long)]
    markdown: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    let page = if arguments.markdown { manual::markdown::page() } else { manual::roff::page() };
    terminal::print(&page).map(|()| Outcome::Passed)
}
