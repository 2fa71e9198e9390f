//! The binary as a user runs it, the snapshots of the traces, and the properties.

mod bad_input;
mod check;
mod histories;
mod journal;
mod properties;
mod replay;
mod sandbox;
mod serve;
mod snapshots;
