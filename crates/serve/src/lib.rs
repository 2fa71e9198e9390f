//! The Kubernetes HTTP API in front of the fake server. [`Api`] turns requests into responses and
//! [`Listener`] puts one on a loopback port.

mod api;
mod credentials;
mod listener;
mod observer;
mod serving_certificate;

pub use api::{Api, Body, Gap};
pub use listener::Listener;
pub use observer::{Access, Caller, Interference, RequestObserver, Sender};
pub use serving_certificate::ServingCertificate;

/// Why the server could not start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The port could not be opened.
    #[error("cannot listen on 127.0.0.1:{0}: {1}")]
    Listen(u16, #[source] std::io::Error),
    /// The certificate or the token could not be made.
    #[error("cannot make the server's credentials: {0}")]
    Credentials(String),
    /// The kubeconfig could not be written.
    #[error("{}: cannot write the kubeconfig: {}", .0.display(), .1)]
    Kubeconfig(std::path::PathBuf, #[source] std::io::Error),
}
