//! HTTPS on loopback: the server's port, and its calls to webhooks.

mod bodies;
mod connections;
mod dial;
mod exchange;
mod tls;
mod trust;
mod websocket;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use self::connections::Connections;
use self::exchange::Service;
use self::tls::Tls;
use crate::{Api, Caller, Error, ServingCertificate, kubeconfig};

/// Where a [`Listener`] listens, and whom it lets in.
pub struct Serving {
    /// It must be on loopback. Port 0 is any free one.
    pub address: SocketAddr,
    /// What it shows to clients.
    pub certificate: ServingCertificate,
    /// The issuers of the client certificates that it accepts, in PEM.
    pub client_authorities: Option<String>,
    /// Whether a request with no credential is `system:anonymous`, and not refused.
    pub admits_anonymous: bool,
}

/// An [`Api`] on a loopback port, which a thread of its own serves until this is dropped.
pub struct Listener {
    runtime: Runtime,
    address: SocketAddr,
    api: Arc<Api>,
    certificate: String,
}

impl Listener {
    /// Opens a port of 127.0.0.1, or any free one for 0, to those who hold a token.
    pub fn start(api: Arc<Api>, port: u16) -> Result<Self, Error> {
        let certificate = ServingCertificate::generate(vec!["127.0.0.1".into(), "localhost".into()])?;
        let address = (Ipv4Addr::LOCALHOST, port).into();
        Self::serve(api, Serving { address, certificate, client_authorities: None, admits_anonymous: false })
    }

    /// From now on the API calls webhooks.
    pub fn serve(api: Arc<Api>, serving: Serving) -> Result<Self, Error> {
        let tls = Tls::new(&serving.certificate, serving.client_authorities.as_deref());
        let tls = tls.map_err(|error| Error::Credentials(error.to_string()))?;
        api.dial_with(dial::dial);
        let open = || {
            if !serving.address.ip().is_loopback() {
                return Err(std::io::Error::other("it is not on loopback"));
            }
            let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
            let socket = runtime.block_on(TcpListener::bind(serving.address))?;
            let address = socket.local_addr()?;
            runtime.spawn(accept(socket, Arc::new(Service::new(Arc::clone(&api), tls, serving.admits_anonymous))));
            Ok(Self { runtime, address, api, certificate: serving.certificate.certificate })
        };
        open().map_err(|error| Error::Listen(serving.address, error))
    }

    /// Waits until the serving thread has had a core, and has looked at its sockets.
    pub fn catch_up(&self) {
        let (done, wait) = std::sync::mpsc::channel();
        self.runtime.spawn(async move {
            // A task that yields runs again only after the runtime has polled for I/O.
            tokio::task::yield_now().await;
            done.send(())
        });
        let _is_done = wait.recv();
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Writes a kubeconfig for it. A file that is not an earlier one of these is not replaced.
    pub fn write_kubeconfig(&self, path: &Path, caller: Caller) -> Result<(), Error> {
        let written = kubeconfig::write(path, self.address, &self.certificate, self.api.token(caller));
        written.map_err(|error| Error::Kubeconfig(path.into(), error))
    }

    /// Writes the files that the kubelet mounts for a Pod in `namespace`. `folder` must be inside a private one.
    pub fn write_service_account(&self, folder: &Path, caller: Caller, namespace: &str) -> std::io::Result<()> {
        std::fs::create_dir_all(folder)?;
        let files =
            [("ca.crt", self.certificate.as_str()), ("namespace", namespace), ("token", self.api.token(caller))];
        files.into_iter().try_for_each(|(name, content)| std::fs::write(folder.join(name), content))
    }

    /// The runtime that serves it, whose tasks end when it is dropped.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }
}

async fn accept(socket: TcpListener, service: Arc<Service>) {
    let connections = Connections::default();
    loop {
        let Ok((stream, _)) = socket.accept().await else {
            // Out of file descriptors, most likely.
            connections.close_one();
            tokio::time::sleep(Duration::from_millis(1)).await;
            continue;
        };
        let ((seat, revoked), service) = (connections.admit(), Arc::clone(&service));
        tokio::spawn(async move {
            tokio::select! {
                _ = service.converse(stream, seat) => {}
                _ = revoked => {}
            }
        });
        // One that has given way closes before the next is let in.
        tokio::task::yield_now().await;
    }
}
