//! Passing connections between a port of loopback and a Unix socket, on the current runtime.

use std::io;
use std::path::{Path, PathBuf};

use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};

use super::loopback;

/// Listens at `socket`, in place of an earlier start's.
pub(super) fn socket_to_port(socket: &Path, port: u16) -> io::Result<()> {
    if socket.try_exists()? {
        std::fs::remove_file(socket)?;
    }
    let listener = UnixListener::bind(socket)?;
    tokio::spawn(async move {
        while let Ok((unix, _)) = listener.accept().await {
            tokio::spawn(async move { pass(TcpStream::connect(loopback(port)).await?, unix).await });
        }
    });
    Ok(())
}

/// Listens on `port`, or on any free one for 0. Returns which.
pub(super) fn port_to_socket(port: u16, socket: PathBuf) -> io::Result<u16> {
    let listener = std::net::TcpListener::bind(loopback(port))?;
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    let port = listener.local_addr()?.port();
    tokio::spawn(async move {
        while let Ok((tcp, _)) = listener.accept().await {
            let socket = socket.clone();
            tokio::spawn(async move { pass(tcp, UnixStream::connect(socket).await?).await });
        }
    });
    Ok(port)
}

async fn pass(mut tcp: TcpStream, mut unix: UnixStream) -> io::Result<()> {
    tcp.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut tcp, &mut unix).await.map(drop)
}
