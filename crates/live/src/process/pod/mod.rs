//! Running the command as a Pod would: with a network of its own, and with a ServiceAccount's files. It takes Linux's namespaces.

#[cfg(target_os = "linux")]
mod inside;
mod relay;

use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;

use reconcile_sim_apiserver::ServiceRoute;
use reconcile_sim_serve::{Caller, Listener};

#[cfg(target_os = "linux")]
pub use self::inside::run_inside_pod;
use crate::Error;

/// The hidden command of `sim` that calls `run_inside_pod`. Its arguments are the folder, the ports, `--` and the command.
pub const INSIDE_POD: &str = "inside-pod";

/// In the run's folder, what the command sees as `/var/run`.
const RUN: &str = "run";
const SERVICE_ACCOUNT: &str = "secrets/kubernetes.io/serviceaccount";

/// What a command in a Pod is connected to.
pub(super) struct Pod {
    api_port: u16,
    webhook_ports: Vec<u16>,
}

impl Pod {
    /// Writes the ServiceAccount's files, and relays the server and the webhooks for as long as `listener` lasts. Each route is
    /// given the port that leads into the Pod.
    pub(super) fn connect(
        listener: &Listener,
        folder: &Path,
        namespace: &str,
        routes: &mut [ServiceRoute],
    ) -> io::Result<Self> {
        listener.write_service_account(&folder.join(RUN).join(SERVICE_ACCOUNT), Caller::Operator, namespace)?;
        let _on_the_servers_thread = listener.runtime().enter();
        let api_port = listener.address().port();
        relay::socket_to_port(&socket(folder, api_port), api_port)?;
        let mut webhook_ports = Vec::new();
        for route in routes {
            webhook_ports.push(route.local_port);
            route.local_port = relay::port_to_socket(0, socket(folder, route.local_port))?;
        }
        webhook_ports.sort_unstable();
        webhook_ports.dedup();
        Ok(Self { api_port, webhook_ports })
    }

    /// What runs `words` in it.
    pub(super) fn command(&self, folder: &Path, words: &[OsString]) -> io::Result<Command> {
        let ports = [&self.api_port].into_iter().chain(&self.webhook_ports).map(u16::to_string);
        // Otherwise an upgrade during a search would look like a crash of the operator.
        let own_file = std::env::current_exe()?;
        if !own_file.exists() {
            return Err(io::Error::other("--in-pod runs sim's own file, which has been replaced or removed"));
        }
        let mut command = in_namespaces();
        command.arg(own_file).arg(INSIDE_POD).arg(folder).args(ports).arg("--").args(words);
        Ok(command)
    }
}

/// Says why not, if this machine cannot give a command a Pod.
pub fn check_pods() -> Result<(), Error> {
    let why = if cfg!(target_os = "linux") {
        match in_namespaces().arg("true").output() {
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
            Err(error) => format!("cannot start unshare: {error}"),
        }
    } else {
        "this is not Linux".to_owned()
    };
    Err(Error::Operator(format!(
        "--in-pod needs Linux's user namespaces and util-linux's unshare ({why}); run sim in a Linux container that allows \
         them, or leave the flag out and have the operator read $KUBECONFIG"
    )))
}

fn in_namespaces() -> Command {
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "--net", "--"]);
    command
}

/// Files are shared with the Pod and ports are not, so each port is relayed through a Unix socket.
fn socket(folder: &Path, port: u16) -> PathBuf {
    folder.join(format!("{port}.sock"))
}

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}
