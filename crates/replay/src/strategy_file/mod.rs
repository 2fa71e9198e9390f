//! Strategy files: a user's own strategy, as parts or as a command.

#[cfg(unix)]
mod group;
mod parts;
mod process;
mod protocol;

use std::path::{self, Path};
use std::time::Duration;

use reconcile_sim_simulator::Candidate;
use reconcile_sim_simulator::strategy::Recipe;
use serde::Deserialize;

use self::parts::Parts;
use self::process::Program;
use crate::names;
use crate::source::Source;

const VERSION: u32 = 1;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: u32,
    name: Option<String>,
    parts: Option<Parts>,
    command: Option<Vec<String>>,
    timeout: Option<Timeout>,
}

#[derive(Deserialize)]
#[serde(try_from = "f64")]
struct Timeout(Duration);

impl TryFrom<f64> for Timeout {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let is_in_range = (0.001..=3600.0).contains(&seconds);
        is_in_range.then(|| Self(Duration::from_secs_f64(seconds))).ok_or("expected seconds, from 0.001 to 3600")
    }
}

/// What a strategy file holds.
#[derive(Clone, PartialEq)]
pub struct StrategyFile {
    /// It starts with `own.`.
    pub name: String,
    logic: Logic,
}

#[derive(Clone, PartialEq)]
enum Logic {
    Parts(Recipe),
    Command(Program),
}

impl StrategyFile {
    /// The error names the file.
    pub fn read(path: &Path) -> Result<Self, String> {
        let decoded = Source::read(path).and_then(|source| source.decode_versioned("strategy file", VERSION));
        let file = decoded.map_err(|diagnostic| diagnostic.to_string())?;
        Self::from_file(file, path).map_err(|cause| format!("{}: {cause}", path.display()))
    }

    fn from_file(file: File, path: &Path) -> Result<Self, String> {
        let logic = match (file.parts, file.command, file.timeout) {
            (Some(Parts(recipe)), None, None) => Logic::Parts(recipe),
            (Some(_), None, Some(_)) => return Err("`timeout` is only for a `command`".into()),
            (None, Some(command), timeout) => {
                let (executable, arguments) = command.split_first().ok_or("`command` is empty")?;
                let mut folder = path::absolute(path).map_err(|error| error.to_string())?;
                folder.pop();
                let timeout = timeout.map_or(DEFAULT_TIMEOUT, |timeout| timeout.0);
                Logic::Command(Program { executable: executable.clone(), arguments: arguments.into(), folder, timeout })
            }
            _ => return Err("a strategy file has either `parts` or `command`".into()),
        };
        let name = file.name.unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into());
        Ok(Self { name: names::own(&name).map_err(|cause| format!("`name`: {cause}"))?, logic })
    }

    /// Whether a program decides, and not a choice of parts.
    pub fn is_command(&self) -> bool {
        matches!(self.logic, Logic::Command(_))
    }

    /// The strategy, ready to be played.
    pub fn candidate(&self) -> Candidate {
        match &self.logic {
            &Logic::Parts(recipe) => {
                let mut candidate = Candidate::new(&self.name, move || recipe.build());
                candidate.always_writes = recipe.always_writes();
                candidate
            }
            Logic::Command(program) => protocol::candidate(&self.name, program.clone()),
        }
    }
}
