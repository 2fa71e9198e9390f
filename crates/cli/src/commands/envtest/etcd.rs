//! The stand-in for etcd. It stores nothing, and says that it is healthy.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use super::Lifetime;
use super::flags::{Flags, bad};
use crate::error::Error;

const FLAG: &str = "listen-client-urls";
const HEALTHY: &str = r#"{"health":"true"}"#;
const MAX_REQUEST_BYTES: u64 = 8 << 10;
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) fn serve(mut flags: Flags, lifetime: &Lifetime) -> Result<(), Error> {
    let url = flags.take_list(FLAG).into_iter().next().unwrap_or("http://127.0.0.1:2379".into());
    let address = on_loopback(&url).ok_or_else(|| bad(FLAG, &url, "expected http:// and a port on loopback"))?;
    let listener = TcpListener::bind(address).map_err(|error| bad(FLAG, &url, error))?;
    std::thread::spawn(move || listener.incoming().flatten().for_each(|client| drop(answer(&client))));
    lifetime.wait();
    Ok(())
}

fn on_loopback(url: &str) -> Option<SocketAddr> {
    let authority = url.strip_prefix("http://")?.trim_end_matches('/').replace("localhost", "127.0.0.1");
    authority.parse().ok().filter(|address: &SocketAddr| address.ip().is_loopback())
}

fn answer(mut client: &TcpStream) -> io::Result<()> {
    client.set_read_timeout(Some(PATIENCE))?;
    let lines = BufReader::new(client.take(MAX_REQUEST_BYTES)).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let is_health = head.first().is_some_and(|line| line.starts_with("GET /health"));
    let (status, body) = if is_health { ("200 OK", HEALTHY) } else { ("404 Not Found", "") };
    write!(client, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}
