//! Pods, and the templates of pods.

mod annotations;
mod common;
mod container;
mod env;
mod mounts;
mod network;
mod object;
mod probes;
mod resources;
mod restarts;
mod scheduling;
mod security;
mod spec;
mod status;
mod volume_files;
mod volumes;

pub(super) use self::object::pod;
pub(super) use self::resources::{container_resource, extended_resource, requirements};
pub(super) use self::scheduling::{node_selector, tolerations};
pub(super) use self::spec::{stateful_template, template};
pub(super) use self::status::status;
