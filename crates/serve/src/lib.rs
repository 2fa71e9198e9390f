//! The Kubernetes HTTP API in front of the fake server. [`Api`] turns requests into responses and
//! [`Listener`] puts one on a loopback port.

mod api;
mod kubeconfig;
mod listener;
mod observer;
mod serving_certificate;

pub use api::{Api, Body, Gap, Options};
pub use listener::{Listener, Serving};
pub use observer::{Access, Caller, Interference, RequestObserver, Sender};
pub use serving_certificate::ServingCertificate;

/// Why the server could not start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The port could not be opened.
    #[error("cannot listen on {0}: {1}")]
    Listen(std::net::SocketAddr, #[source] std::io::Error),
    /// A certificate could not be made or read.
    #[error("cannot set up the server's credentials: {0}")]
    Credentials(String),
    /// The kubeconfig could not be written.
    #[error("{}: cannot write the kubeconfig: {}", .0.display(), .1)]
    Kubeconfig(std::path::PathBuf, #[source] std::io::Error),
}
