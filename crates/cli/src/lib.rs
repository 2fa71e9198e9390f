//! The `sim` command: its arguments, its reports and its exit status.

mod batch;
mod choice;
mod commands;
mod error;
mod html;
mod interrupt;
mod manual;
mod options;
mod output_file;
mod reading;
mod report;
#[cfg(unix)]
mod running;
mod summary;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

/// Finds the update bugs of Kubernetes operators by replaying object histories against a fake API server.
#[derive(Parser)]
#[command(name = "sim", version, after_help = EXIT_STATUSES)]
enum Command {
    Replay(commands::replay::Arguments),
    Check(commands::check::Arguments),
    Audit(commands::audit::Arguments),
    Import(commands::import::Arguments),
    Fuzz(commands::fuzz::Arguments),
    Log(commands::log::Arguments),
    Show(commands::show::Arguments),
    Explain(commands::explain::Arguments),
    /// Print the JSON Schema of a trace file, for editors
    Schema,
    Serve(commands::serve::Arguments),
    #[cfg(unix)]
    Run(commands::run::Arguments),
    #[cfg(unix)]
    Envtest(commands::envtest::Arguments),
    Report(commands::report::Arguments),
    Strategies(commands::strategies::Arguments),
    Journal(commands::journal::Arguments),
    Completions(commands::completions::Arguments),
    Man(commands::man::Arguments),
}

const EXIT_STATUSES: &str = "Exit status: 0 nothing to report, 1 a finding or an unmet `expect`, 2 bad usage or input.";

/// How a command that ran to its end came out.
enum Outcome {
    Passed,
    Failed,
    /// As another program did.
    #[cfg(unix)]
    Exited(u8),
}

fn run() -> Result<Outcome, error::Error> {
    // It is no subcommand, so that completions do not offer it.
    #[cfg(target_os = "linux")]
    if std::env::args_os().nth(1).is_some_and(|word| word == reconcile_sim_live::INSIDE_POD) {
        return commands::inside_pod::run(&Parser::parse_from(std::env::args_os().skip(1)));
    }
    match Command::parse() {
        Command::Replay(arguments) => commands::replay::run(&arguments),
        Command::Check(arguments) => commands::check::run(&arguments),
        Command::Audit(arguments) => commands::audit::run(&arguments),
        Command::Import(arguments) => commands::import::run(&arguments),
        Command::Fuzz(arguments) => commands::fuzz::run(&arguments),
        Command::Log(arguments) => commands::log::run(&arguments),
        Command::Show(arguments) => commands::show::run(&arguments),
        Command::Explain(arguments) => commands::explain::run(&arguments),
        Command::Schema => commands::schema::run(),
        Command::Serve(arguments) => commands::serve::run(&arguments),
        #[cfg(unix)]
        Command::Run(arguments) => commands::run::run(&arguments),
        #[cfg(unix)]
        Command::Envtest(arguments) => commands::envtest::run(&arguments),
        Command::Report(arguments) => commands::report::run(&arguments),
        Command::Strategies(arguments) => commands::strategies::run(&arguments),
        Command::Journal(arguments) => commands::journal::run(&arguments),
        Command::Completions(arguments) => commands::completions::run(&arguments),
        Command::Man(arguments) => commands::man::run(&arguments),
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    match run() {
        Ok(Outcome::Passed) => ExitCode::SUCCESS,
        Ok(Outcome::Failed) => ExitCode::from(1),
        #[cfg(unix)]
        Ok(Outcome::Exited(status)) => ExitCode::from(status),
        Err(error) => {
            terminal::error(error);
            ExitCode::from(2)
        }
    }
}
