//! The binary as a user runs it, the snapshots of the traces, and the properties.

mod audit;
mod bad_input;
mod check;
#[cfg(unix)]
mod client;
#[cfg(unix)]
mod conversion;
#[cfg(unix)]
mod discovery;
#[cfg(unix)]
mod envtest;
mod explain;
#[cfg(unix)]
mod faults;
mod fixes;
mod formats;
mod fuzz;
#[cfg(unix)]
mod fuzz_operator;
mod generator;
mod histories;
mod import;
mod journal;
mod journal_folds;
#[cfg(unix)]
mod journal_readers;
mod keeping;
#[cfg(unix)]
mod kustomize;
mod layers;
mod library_run;
mod manual;
mod newer_fields;
#[cfg(unix)]
mod operator;
#[cfg(unix)]
mod own_command;
#[cfg(unix)]
mod own_deployment;
mod own_parts;
mod own_rust;
mod properties;
#[cfg(feature = "proptest")]
mod proptest_traces;
mod reading;
mod recordings;
mod replay;
mod report;
#[cfg(unix)]
mod run;
mod sandbox;
mod screens;
mod secrets;
#[cfg(unix)]
mod serve;
mod sharing;
mod snapshots;
mod stored_formats;
mod tools;
mod versions;
#[cfg(unix)]
mod watch;
#[cfg(unix)]
mod webhook_server;
#[cfg(unix)]
mod webhooks;
#[cfg(unix)]
mod wire;
