//! Update strategies: how an operator turns what it wants into requests.

mod build_object;
mod built_in;
mod compare;
mod converge;
mod recipe;
mod reconciler;

use std::sync::Arc;

use reconcile_sim_apiserver::{Object, Resource, Status, Target, Verb};
use reconcile_sim_tree::Value;

pub use self::built_in::{BuiltIn, built_in};
pub use self::recipe::{Build, Fallback, Method, Recipe, When};
use crate::Tool;

/// An operator's update logic.
pub trait Strategy {
    /// Brings one object closer to `desired`. An error only ends the reconcile: the judge goes by the requests.
    fn reconcile(&mut self, client: &mut dyn Client, desired: &Value) -> Result<(), Status>;

    /// The deploy tool that it models, if its user cannot change how it writes.
    fn tool(&self) -> Option<Tool> {
        None
    }

    /// The operator restarts, and loses what it held in memory.
    fn restart(&mut self) {}

    /// The operator has deleted this object, and no longer wants it.
    fn forget(&mut self, _target: &Target) {}

    /// Why it could not be played, if it could not. It is asked once, after the run.
    fn breakdown(&mut self) -> Option<String> {
        None
    }
}

/// All that a strategy sees of the cluster: the object that it is reconciling.
pub trait Client {
    /// The object's kind, unless the server does not serve it.
    fn resource(&self) -> Option<Arc<Resource>>;

    /// Reads the object, if there is one.
    fn get(&mut self) -> Result<Option<Object>, Status>;

    /// Writes to the object.
    fn send(&mut self, verb: Verb, body: Value, options: SendOptions) -> Result<Object, Status>;
}

/// The options of a write.
#[derive(Debug, Clone, Copy, Default)]
pub struct SendOptions {
    /// Whether an apply takes the fields that it conflicts over.
    pub force: bool,
    /// Whether to ask without storing.
    pub dry_run: bool,
}
