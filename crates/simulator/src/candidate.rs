//! A strategy under test, wherever it comes from.

use std::fmt;
use std::sync::Arc;

use crate::strategy::{BuiltIn, Strategy};
use crate::{History, Options, Run, replay};

/// A name, and a way to make a new instance for each run.
#[derive(Clone)]
pub struct Candidate {
    /// Its name in reports, journals and `expect`.
    pub name: String,
    /// Whether it is known to write on every reconcile, so that no change to a manifest could make it settle.
    pub always_writes: bool,
    make: Arc<dyn Fn() -> Box<dyn Strategy> + Send + Sync>,
}

/// A strategy that could not be played, as when its process dies. That is no verdict on it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("strategy {name}: {cause}")]
pub struct Broken {
    name: String,
    cause: String,
}

impl Candidate {
    /// `make` gives a strategy that remembers nothing.
    pub fn new(name: impl Into<String>, make: impl Fn() -> Box<dyn Strategy> + Send + Sync + 'static) -> Self {
        Self { name: name.into(), always_writes: false, make: Arc::new(make) }
    }

    /// Plays a history on a new server.
    pub fn play(&self, history: &History, options: &Options) -> Result<Run, Broken> {
        let mut strategy = (self.make)();
        let run = replay(history, strategy.as_mut(), options);
        match strategy.breakdown() {
            Some(cause) => Err(self.broken(cause)),
            None => Ok(run),
        }
    }

    /// The error that says why it could not be played.
    pub fn broken(&self, cause: String) -> Broken {
        Broken { name: self.name.clone(), cause }
    }
}

impl From<&'static BuiltIn> for Candidate {
    fn from(built_in: &'static BuiltIn) -> Self {
        Self { always_writes: built_in.always_writes(), ..Self::new(built_in.name, || built_in.build()) }
    }
}

impl fmt::Debug for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)
    }
}
