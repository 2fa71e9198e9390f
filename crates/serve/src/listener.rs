//! HTTPS on loopback.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{Request, Response};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use reconcile_sim_apiserver::Status;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use crate::api::{MAX_BODY_BYTES, refusal, too_large};
use crate::credentials::Credentials;
use crate::{Api, Error};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// An open port that is not answering yet.
pub struct Listener {
    runtime: Runtime,
    socket: TcpListener,
    address: SocketAddr,
    credentials: Arc<Credentials>,
    stop: StopSignals,
}

impl Listener {
    /// Opens a port on 127.0.0.1, or any free one for 0. From here on SIGINT and SIGTERM only end [`Listener::serve`].
    pub fn bind(port: u16) -> Result<Self, Error> {
        let credentials = Credentials::generate().map_err(|error| Error::Credentials(error.to_string()))?.into();
        let open = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let socket = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port)))?;
            let stop = runtime.block_on(async { StopSignals::new() })?;
            Ok(Self { address: socket.local_addr()?, runtime, socket, credentials, stop })
        };
        open().map_err(|error| Error::Listen(port, error))
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Writes a kubeconfig for it. A file that is not an earlier one of these is not replaced.
    pub fn write_kubeconfig(&self, path: &Path) -> Result<(), Error> {
        self.credentials.write_kubeconfig(path, self.address).map_err(|error| Error::Kubeconfig(path.into(), error))
    }

    /// Answers requests until the process is told to stop, or `api` can no longer pass its writes on.
    pub fn serve(self, api: Api) {
        let Self { runtime, socket, credentials, mut stop, .. } = self;
        let (api, tls) = (Arc::new(api), TlsAcceptor::from(Arc::new(credentials.tls.clone())));
        runtime.block_on(async {
            loop {
                let accepted = tokio::select! {
                    accepted = socket.accept() => accepted,
                    () = stop.received() => return,
                    () = api.broken() => return,
                };
                match accepted {
                    Ok((stream, _)) => {
                        drop(tokio::spawn(converse(stream, tls.clone(), credentials.clone(), api.clone())))
                    }
                    // Out of file descriptors, most likely, until some connection closes.
                    Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
                }
            }
        });
    }
}

/// An error here is one client's own, and ends only its connection.
async fn converse(stream: TcpStream, tls: TlsAcceptor, credentials: Arc<Credentials>, api: Arc<Api>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let stream = tokio::time::timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await??;
    let service = service_fn(|request| async {
        Ok::<_, Infallible>(respond(request, &credentials, &api).await.map(Full::<Bytes>::from))
    });
    http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
}

async fn respond(request: Request<Incoming>, credentials: &Credentials, api: &Api) -> Response<String> {
    if !request.headers().get(AUTHORIZATION).is_some_and(|header| credentials.accepts(header.as_bytes())) {
        return refusal(&Status::new(401, "Unauthorized", "Unauthorized"));
    }
    let (head, mut body) = request.into_parts();
    match Limited::new(&mut body, MAX_BODY_BYTES).collect().await {
        Ok(collected) => api.handle(&Request::from_parts(head, collected.to_bytes())),
        Err(error) if error.is::<LengthLimitError>() => {
            // A client that is still sending would see a reset connection, and never the answer.
            let mut rest = Limited::new(body, 16 * MAX_BODY_BYTES);
            while let Some(Ok(_)) = rest.frame().await {}
            refusal(&too_large())
        }
        Err(error) => refusal(&Status::bad_request(error.to_string())),
    }
}

#[cfg(unix)]
struct StopSignals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl StopSignals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn received(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    }
}

#[cfg(windows)]
struct StopSignals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl StopSignals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn received(&mut self) {
        self.0.recv().await;
    }
}
