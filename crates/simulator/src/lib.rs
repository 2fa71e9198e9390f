//! Plays a [`History`] through a [`Strategy`] against the fake API server, and judges what happened.

mod cluster;
pub mod conduct;
mod evidence;
mod fields;
mod finding;
mod history;
pub mod inspect;
mod judge;
pub mod parallel;
mod play;
mod run;
pub mod secrets;
pub mod stand_in;
pub mod strategy;
mod wording;

pub use cluster::Cluster;
pub use evidence::{Course, Evidence};
pub use finding::{Code, FieldReport, Finding, Note, NoteCode, Reason};
pub use history::{Event, Fault, History, Timing};
pub use play::{OPERATOR, Options, SETUP, as_foreign, missing_namespace, replay, replay_on};
pub use run::{Run, Write};
pub use strategy::Strategy;
