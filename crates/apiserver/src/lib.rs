//! A fake Kubernetes API server that answers as kube-apiserver does. It has no I/O, threads or wall clock.
//!
//! Structure is data and behaviour is code: [`schema`] is read from a generated table, while defaults, each kind's own
//! rules and validation are short functions attached to a type or a kind. [`Server::write`] takes a request through
//! the real server's stages in the real order.

mod admission;
mod catalog;
mod cel;
mod columns;
mod custom;
mod decode;
mod defaults;
mod discovery;
mod kinds;
mod kubernetes;
mod memo;
mod object;
mod ownership;
pub mod patch;
mod pattern;
pub mod protobuf;
mod quantity;
#[cfg(test)]
mod recorded;
mod request;
mod resource;
pub mod schema;
mod selector;
mod server;
mod sources;
mod status;
mod unknown;
mod unstored;
mod validation;
mod webhooks;

pub use catalog::Catalog;
pub use columns::Columns;
pub use discovery::Discovery;
pub use kinds::TEMPLATE_GENERATION;
pub use kubernetes::Kubernetes;
pub use object::Object;
pub use ownership::LAST_APPLIED;
pub use request::{Answer, ObjectId, Request, Stage, Subresource, Target, Verb, Warning, Webhook, group_of};
pub use resource::Resource;
pub use selector::Selector;
pub use server::{FreshInstall, SERVER_MANAGER, Server};
pub use status::{Cause, Status};
pub use unstored::{as_kind, check_delete_options};
pub use webhooks::{Callout, Calls, Endpoint};
