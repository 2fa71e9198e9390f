//! Working out what a log does not say: the object around each write, and who made a change that only a watch saw.

mod manager;
mod object;

pub use manager::manager_of_change;
pub(crate) use object::LoggedObject;
