//! The kubeconfig that hands out a server's address, certificate and token.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::tree;

/// The name of the cluster, the user and the context.
const NAME: &str = "reconcile-sim";

/// The file appears whole, so whoever waits for it can use it at once, and only its owner can read it.
pub(crate) fn write(path: &Path, address: SocketAddr, certificate: &str, token: &str) -> io::Result<()> {
    if !is_ours_to_replace(path)? {
        return Err(io::Error::other("it exists, and sim did not write it; name another file"));
    }
    let cluster =
        tree!({"server": format!("https://{address}"), "certificate-authority-data": STANDARD.encode(certificate)});
    let config = tree!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": NAME,
        "clusters": [{"name": NAME, "cluster": cluster}],
        "users": [{"name": NAME, "user": {"token": token}}],
        "contexts": [{"name": NAME, "context": {"cluster": NAME, "user": NAME}}],
    });
    let mut file = tempfile::NamedTempFile::new_in(path.with_file_name("."))?;
    writeln!(file, "{config:#}")?;
    Ok(file.persist(path).map(drop)?)
}

/// A user's own kubeconfig may hold the only copy of a real cluster's credentials.
fn is_ours_to_replace(path: &Path) -> io::Result<bool> {
    if !path.try_exists()? {
        return Ok(true);
    }
    if !path.is_file() {
        return Ok(false);
    }
    let text = std::fs::read_to_string(path)?;
    let config = json::parse(&text, Repeats::Replace).unwrap_or_default().value;
    Ok(text.is_empty() || matches!(config["clusters"].items(), [only] if only["name"] == NAME))
}
