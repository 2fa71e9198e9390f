//! A fake Kubernetes API server that answers as kube-apiserver does. It has no I/O, threads or wall clock.
//!
//! Structure is data and behaviour is code: [`schema`] is read from a generated table, while defaults, each kind's own
//! rules and validation are short functions attached to a type or a kind. [`Server::write`] takes a request through
//! the real server's stages in the real order.
//!
//! # Layers
//!
//! Imports run one way: a module imports only from the layers above it in this table, and from modules that come before
//! it in its own row. Where a type has methods that need a later layer, that layer adds them in an `impl` of its own.
//!
//! | Layer | Modules | What it knows |
//! |---|---|---|
//! | Values | `memo`, `pattern`, `quantity`, `names`, `formats`, `sources`, `target`, `status`, `settings`, `user`, `permission`, `selector`, `managed_fields`, `cel` | No kind's fields |
//! | Types | `features`, `schema`, `decode` | The fields of a type, and what decoding does to them |
//! | Defaults | `api`, `conversion`, `defaults`, `kubernetes` | Each type's defaults, which `kubernetes` gives to a version's schema |
//! | Kinds | `kinds`, `client_config`, `custom`, `resource`, `catalog` | A kind's own rules, and which kinds are served |
//! | Objects | `object`, `request`, `store` | What is sent, answered and stored |
//! | Stages | `patch`, `protobuf`, `unknown`, `unstored`, `rbac`, `admission`, `webhooks`, `validation`, `ownership` | One step of a write each |
//! | Server | `server`, `advice`, `discovery`, `columns` | The order of the steps, and what a client reads |
//!
//! # Upstream
//!
//! A module of defaults, rules or validation lists under "Upstream" the Go functions that it answers to, by package,
//! as Kubernetes 1.34 names them. A package that starts with `pkg` or `plugin` is in `k8s.io/kubernetes`. The list says
//! where to look in a new release, and not that every check of those functions is modelled.

mod admission;
mod advice;
mod api;
mod catalog;
mod cel;
mod client_config;
mod columns;
mod conversion;
mod custom;
mod decode;
mod defaults;
mod discovery;
mod features;
mod formats;
mod kinds;
mod kubernetes;
mod managed_fields;
mod memo;
mod names;
mod object;
mod ownership;
pub mod patch;
mod pattern;
mod permission;
pub mod protobuf;
mod quantity;
mod rbac;
#[cfg(test)]
mod recorded;
mod request;
mod resource;
pub mod schema;
mod selector;
mod server;
mod settings;
mod sources;
mod status;
mod store;
mod target;
mod unknown;
mod unstored;
mod user;
mod validation;
mod webhooks;

pub use api::TEMPLATE_GENERATION;
pub use catalog::Catalog;
pub use client_config::{Endpoint, ServiceRoute};
pub use columns::Columns;
pub use discovery::Discovery;
pub use kubernetes::Kubernetes;
pub use object::Object;
pub use ownership::LAST_APPLIED;
pub use permission::{Decision, Permission};
pub use request::{Answer, Request, Stage, Verb, Warning, Webhook};
pub use resource::Resource;
pub use selector::Selector;
pub use server::{FreshInstall, SERVER_MANAGER, Server};
pub use settings::Settings;
pub use status::{Cause, Details, Status};
pub use target::{ObjectId, Subresource, Target, group_of};
pub use unstored::{as_kind, check_delete_options};
pub use user::User;
pub use webhooks::{Callout, Calls};
