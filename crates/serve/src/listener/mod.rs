//! HTTPS on loopback: the server's port, and its calls to webhooks.

mod bodies;
mod connections;
mod dial;
mod exchange;
mod trust;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use self::connections::Connections;
use self::exchange::Service;
use crate::credentials::Credentials;
use crate::{Api, Caller, Error};

/// An [`Api`] on a port of 127.0.0.1, which a thread of its own serves until this is dropped.
pub struct Listener {
    runtime: Runtime,
    address: SocketAddr,
    credentials: Arc<Credentials>,
}

impl Listener {
    /// Opens a port, or any free one for 0. From now on the API calls webhooks.
    pub fn start(api: Arc<Api>, port: u16) -> Result<Self, Error> {
        let credentials = Arc::new(Credentials::generate().map_err(|error| Error::Credentials(error.to_string()))?);
        api.dial_with(dial::dial);
        let open = || {
            let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
            let socket = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port)))?;
            let address = socket.local_addr()?;
            runtime.spawn(accept(socket, Arc::new(Service::new(api, Arc::clone(&credentials)))));
            Ok(Self { runtime, address, credentials })
        };
        open().map_err(|error| Error::Listen(port, error))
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
        let written = self.credentials.write_kubeconfig(path, self.address, caller);
        written.map_err(|error| Error::Kubeconfig(path.into(), error))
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
