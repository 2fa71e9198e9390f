//! HTTPS on loopback.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use http::header::AUTHORIZATION;
use http::{Request, Response};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use reconcile_sim_apiserver::Status;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use crate::api::{MAX_BODY_BYTES, refusal, too_large, whole};
use crate::credentials::Credentials;
use crate::{Api, Body, Caller, Error};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// An [`Api`] on a port of 127.0.0.1, which a thread of its own serves until this is dropped.
pub struct Listener {
    runtime: Runtime,
    address: SocketAddr,
    credentials: Arc<Credentials>,
}

impl Listener {
    /// Opens a port, or any free one for 0.
    pub fn start(api: Arc<Api>, port: u16) -> Result<Self, Error> {
        let credentials = Arc::new(Credentials::generate().map_err(|error| Error::Credentials(error.to_string()))?);
        let open = || {
            let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
            let socket = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port)))?;
            let address = socket.local_addr()?;
            runtime.spawn(accept(socket, Arc::clone(&credentials), api));
            Ok(Self { runtime, address, credentials })
        };
        open().map_err(|error| Error::Listen(port, error))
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

    /// Waits for one of the [`Api`]'s futures.
    pub fn wait_for<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }
}

async fn accept(socket: TcpListener, credentials: Arc<Credentials>, api: Arc<Api>) {
    let tls = TlsAcceptor::from(Arc::new(credentials.tls.clone()));
    loop {
        match socket.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(converse(stream, tls.clone(), credentials.clone(), api.clone()))),
            // Out of file descriptors, most likely, until some connection closes.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

/// An error here is one client's own, and ends only its connection.
async fn converse(stream: TcpStream, tls: TlsAcceptor, credentials: Arc<Credentials>, api: Arc<Api>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let stream = tokio::time::timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await??;
    let service = service_fn(|request| async { Ok::<_, Infallible>(respond(request, &credentials, &api).await) });
    http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
}

async fn respond(request: Request<Incoming>, credentials: &Credentials, api: &Arc<Api>) -> Response<Body> {
    let Some(caller) = request.headers().get(AUTHORIZATION).and_then(|it| credentials.caller(it.as_bytes())) else {
        return refusal(&Status::new(401, "Unauthorized", "Unauthorized")).map(whole);
    };
    let (head, mut body) = request.into_parts();
    match Limited::new(&mut body, MAX_BODY_BYTES).collect().await {
        Ok(collected) => api.respond(caller, Request::from_parts(head, collected.to_bytes())).await,
        Err(error) if error.is::<LengthLimitError>() => {
            // A client that is still sending would see a reset connection, and never the answer.
            let mut rest = Limited::new(body, 16 * MAX_BODY_BYTES);
            while let Some(Ok(_)) = rest.frame().await {}
            refusal(&too_large()).map(whole)
        }
        Err(error) => refusal(&Status::bad_request(error.to_string())).map(whole),
    }
}
