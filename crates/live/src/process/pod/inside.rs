//! The first process in the Pod's namespaces, which sets them up and then runs the command.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketType};
use signal_hook::consts::SIGTERM;

use super::{RUN, relay, socket};

/// Returns the command's exit status, as a shell gives it.
pub fn run_inside_pod(folder: &Path, api_port: u16, webhook_ports: &[u16], words: &[OsString]) -> io::Result<u8> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    bring_loopback_up()?;
    rustix::mount::mount_bind(folder.join(RUN), "/var/run")?;
    // The whole group gets this signal, and the command needs its server until it has stopped.
    signal_hook::flag::register(SIGTERM, Arc::default())?;

    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_io().build()?;
    let _context = runtime.enter();
    relay::port_to_socket(api_port, socket(folder, api_port))?;
    for &port in webhook_ports {
        relay::socket_to_port(&socket(folder, port), port)?;
    }

    let mut command = Command::new(program);
    command.args(arguments);
    command.env("KUBERNETES_SERVICE_HOST", "127.0.0.1").env("KUBERNETES_SERVICE_PORT", api_port.to_string());
    let status = command.status().map_err(|error| io::Error::other(format!("{}: {error}", program.display())))?;
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX))
}

/// The request of `ip link set lo up`, which not every machine has. See rtnetlink(7).
fn bring_loopback_up() -> io::Result<()> {
    const LENGTH: u32 = 32;
    const RTM_NEWLINK: u16 = 16;
    const REQUEST_AND_ACK: u16 = 1 | 4;
    const LOOPBACK_INDEX: u32 = 1;
    const IFF_UP: u32 = 1;
    let header = [&LENGTH.to_ne_bytes()[..], &RTM_NEWLINK.to_ne_bytes(), &REQUEST_AND_ACK.to_ne_bytes(), &[0; 8]];
    let (flags, changed_flags) = (IFF_UP, IFF_UP);
    let link = [0, LOOPBACK_INDEX, flags, changed_flags].map(u32::to_ne_bytes);

    let netlink = net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    net::send(&netlink, &[header.concat(), link.concat()].concat(), SendFlags::empty())?;
    // The answer is a header of 16 bytes, and then a negated error number.
    let mut answer = [0; 20];
    net::recv(&netlink, &mut answer, RecvFlags::empty())?;
    let [.., a, b, c, d] = answer;
    match i32::from_ne_bytes([a, b, c, d]) {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(-error)),
    }
}
