//! A user's strategy, and how the simulator plays it.

use reconcile_sim_apiserver::{Status, Target};
use reconcile_sim_simulator::strategy as inner;
use reconcile_sim_tree as tree;
use serde_json::Value;

use crate::{ApiError, Client};

/// An operator's update logic. A function with the signature of [`reconcile`](Self::reconcile) is one.
///
/// What plays a strategy takes a function that makes it, and calls that again whenever the operator restarts.
pub trait Strategy {
    /// Brings one object closer to `desired`. It is called until it sends no write, up to four times for each event.
    ///
    /// # Errors
    ///
    /// An error only ends this reconcile. The verdict goes by the requests that were sent.
    fn reconcile(&mut self, client: &mut Client<'_>, desired: &Value) -> Result<(), ApiError>;

    /// The operator has deleted this object, of which only the `apiVersion`, kind, name and namespace are given.
    fn forget(&mut self, _object: &Value) {}
}

impl<F: FnMut(&mut Client<'_>, &Value) -> Result<(), ApiError>> Strategy for F {
    fn reconcile(&mut self, client: &mut Client<'_>, desired: &Value) -> Result<(), ApiError> {
        self(client, desired)
    }
}

pub(crate) struct Restartable<S, F> {
    running: S,
    make: F,
}

impl<S, F: Fn() -> S> Restartable<S, F> {
    pub(crate) fn new(make: F) -> Self {
        Self { running: make(), make }
    }
}

impl<S: Strategy, F: Fn() -> S> inner::Strategy for Restartable<S, F> {
    fn reconcile(&mut self, client: &mut dyn inner::Client, desired: &tree::Value) -> Result<(), Status> {
        self.running.reconcile(&mut Client::new(client), &desired.into()).map_err(|error| error.status)
    }

    fn restart(&mut self) {
        self.running = (self.make)();
    }

    fn forget(&mut self, target: &Target) {
        self.running.forget(&Value::from(&target.to_manifest()));
    }
}
