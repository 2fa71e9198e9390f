//! `--strategy`: built-in strategies by name, and users' own by file.

use std::path::Path;

use clap::error::ErrorKind;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use reconcile_sim_replay::{StrategyFile, names};
use reconcile_sim_simulator::Candidate;
use reconcile_sim_simulator::strategy::{self, BuiltIn};

#[derive(Args)]
struct Flag {
    /// Take only these strategies, by name or from a strategy file; repeat the flag or use commas [default: all]
    #[arg(long = "strategy", value_name = "NAME|FILE", value_delimiter = ',', value_parser = Named::parse)]
    named: Vec<Named>,
}

#[derive(Clone)]
enum Named {
    BuiltIn(&'static BuiltIn),
    Own(StrategyFile),
}

impl Named {
    /// The spelling decides, so that no file that happens to be there can change what a name means.
    fn parse(text: &str) -> Result<Self, String> {
        if text.contains(['.', '/', std::path::MAIN_SEPARATOR]) {
            StrategyFile::read(Path::new(text)).map(Self::Own)
        } else {
            names::strategy(text).map(Self::BuiltIn)
        }
    }
}

/// The strategies to take. No two have the same name.
#[derive(Default)]
pub(crate) struct StrategyChoice {
    built_in: Vec<&'static str>,
    own: Vec<StrategyFile>,
}

impl StrategyChoice {
    pub(crate) fn is_named(&self) -> bool {
        !(self.built_in.is_empty() && self.own.is_empty())
    }

    pub(crate) fn candidates(&self) -> Vec<Candidate> {
        self.built_in().map(Candidate::from).chain(self.own.iter().map(StrategyFile::candidate)).collect()
    }

    /// In the order of `sim strategies`.
    pub(crate) fn built_in(&self) -> impl Iterator<Item = &'static BuiltIn> {
        strategy::built_in().iter().filter(|strategy| !self.is_named() || self.built_in.contains(&strategy.name))
    }

    /// In the order of the flags.
    pub(crate) fn own(&self) -> &[StrategyFile] {
        &self.own
    }
}

// By hand, because a derived parser sees one value at a time, and so no clash of names.
impl FromArgMatches for StrategyChoice {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut choice = Self::default();
        choice.update_from_arg_matches(matches)?;
        Ok(choice)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for named in Flag::from_arg_matches(matches)?.named {
            match named {
                Named::BuiltIn(strategy) => self.built_in.push(strategy.name),
                Named::Own(own) if self.own.contains(&own) => {}
                Named::Own(own) if self.own.iter().any(|other| other.name == own.name) => {
                    let cause = format!("two strategy files are both {}; give one another `name`", own.name);
                    return Err(clap::Error::raw(ErrorKind::ArgumentConflict, cause));
                }
                Named::Own(own) => self.own.push(own),
            }
        }
        Ok(())
    }
}

impl Args for StrategyChoice {
    fn augment_args(command: Command) -> Command {
        Flag::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Flag::augment_args_for_update(command)
    }
}
