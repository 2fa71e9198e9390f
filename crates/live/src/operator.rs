//! What a session needs of the operator that it runs.

use std::sync::Arc;

use reconcile_sim_serve::Api;

use crate::Error;

/// A program under test, which can be started against any number of servers, one after the other.
pub trait Operator: Send {
    /// Whether the session can start and stop it. If not, it is running already, and has only one server.
    fn is_managed(&self) -> bool {
        true
    }

    /// Whether its ports are in a network of its own, so that any number of it can run at once.
    fn has_own_ports(&self) -> bool {
        false
    }

    /// From now on it is started against this server.
    fn connect(&mut self, api: &Arc<Api>) -> Result<(), Error>;

    /// Starts it with nothing in its memory. It is not running.
    fn start(&mut self) -> Result<(), Error>;

    /// Ends it, if it has not ended.
    fn stop(&mut self);

    /// Ends it with no chance to clean up.
    fn kill(&mut self) {
        self.stop();
    }

    /// Whether it is still there.
    fn state(&mut self) -> State;

    /// Whether it is at work this very moment, as far as can be seen from outside.
    fn is_computing(&mut self) -> bool {
        false
    }

    /// Whether it is known to have tried to reach something other than its server since it was started.
    fn has_dialled_out(&self) -> bool {
        false
    }

    /// The last that its output has told of since it was started.
    fn last_panic(&self) -> Option<Panic> {
        None
    }

    /// A message that says that the operator, which has been stopped, did `what`.
    fn failure(&self, what: &str) -> String {
        format!("the operator {what}")
    }
}

/// Where an operator has panicked.
#[derive(Debug, Clone)]
pub struct Panic {
    /// A file and a line of its own source.
    pub place: String,
    /// How often it has panicked there.
    pub count: usize,
}

/// Whether an operator is still there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum State {
    /// It was never started, or has been stopped.
    Stopped,
    /// It is there.
    Running,
    /// It has ended by itself, and well.
    Exited,
    /// It has ended by itself, in this way.
    Failed(String),
}

/// An operator that someone else has started.
pub struct Unmanaged;

impl Operator for Unmanaged {
    fn is_managed(&self) -> bool {
        false
    }

    fn connect(&mut self, _: &Arc<Api>) -> Result<(), Error> {
        Ok(())
    }

    fn start(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn stop(&mut self) {}

    fn state(&mut self) -> State {
        State::Running
    }
}
