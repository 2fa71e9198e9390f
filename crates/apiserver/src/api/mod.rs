//! Facts about built-in kinds that defaults, the kinds' own rules and validation all need, as in upstream's `pkg/api`.

pub(crate) mod conditions;
pub(crate) mod definition;
pub(crate) mod job;
pub(crate) mod pod;
pub(crate) mod service;
pub(crate) mod version_order;

/// The annotation in which a DaemonSet counts its templates.
pub const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";
