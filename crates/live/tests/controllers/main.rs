//! Each rule of `docs/controllers.md`, against a plain server and a clock that the test moves.

mod cluster;
mod daemon_sets;
mod deletions;
mod deployments;
mod endpoints;
mod histories;
mod jobs;
mod pods;
mod queue;
mod stateful_sets;
