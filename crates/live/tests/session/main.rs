//! Whole sessions, on a paused clock, with operators that are tasks.

mod client;
mod false_alarms;
mod faults;
mod loops;
mod operator;
mod permissions;
mod repairs;
mod search;
mod stale_start;
mod two_paths;
mod waiting;
