//! The binary as a user runs it, the snapshots of the traces, and the properties.

mod audit;
mod bad_input;
mod check;
mod explain;
mod formats;
mod fuzz;
mod generator;
mod histories;
mod import;
mod journal;
mod keeping;
mod manual;
#[cfg(unix)]
mod own_command;
mod own_parts;
mod own_rust;
mod properties;
mod reading;
mod recordings;
mod replay;
mod report;
mod sandbox;
mod secrets;
mod serve;
mod snapshots;
