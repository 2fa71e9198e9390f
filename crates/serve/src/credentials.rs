//! The certificate and the tokens that a server makes for itself, and the kubeconfig that hands them out.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::tree;
use rustls::ServerConfig;
use subtle::ConstantTimeEq;

use crate::Caller;

/// The name of the cluster, the user and the context.
const NAME: &str = "reconcile-sim";

pub(crate) struct Credentials {
    pub(crate) tls: ServerConfig,
    certificate_pem: String,
    /// The operator's, and everyone else's.
    tokens: [String; 2],
}

impl Credentials {
    #[expect(deprecated, reason = "loopback needs no post-quantum key exchange, and ring builds in seconds")]
    pub(crate) fn generate() -> Result<Self, Box<dyn std::error::Error>> {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into(), "localhost".into()])?;
        let tls = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let tls = tls.with_safe_default_protocol_versions()?.with_no_client_auth();
        let mut secrets = [[0; 32]; 2];
        getrandom::fill(secrets.as_flattened_mut())?;
        Ok(Self {
            tls: tls.with_single_cert(vec![made.cert.der().clone()], made.signing_key.into())?,
            certificate_pem: made.cert.pem(),
            tokens: secrets.map(|secret| URL_SAFE_NO_PAD.encode(secret)),
        })
    }

    /// Whose token the value of an `Authorization` header carries.
    pub(crate) fn caller(&self, authorization: &[u8]) -> Option<Caller> {
        let (scheme, token) = authorization.split_at_checked("Bearer ".len())?;
        let holds = |caller: &Caller| token.ct_eq(self.token(*caller).as_bytes()).into();
        [Caller::Operator, Caller::Other].into_iter().find(holds).filter(|_| scheme.eq_ignore_ascii_case(b"Bearer "))
    }

    fn token(&self, caller: Caller) -> &str {
        &self.tokens[usize::from(caller == Caller::Other)]
    }

    /// The file appears whole, so whoever waits for it can use it at once, and only its owner can read it.
    pub(crate) fn write_kubeconfig(&self, path: &Path, address: SocketAddr, caller: Caller) -> io::Result<()> {
        if !is_ours_to_replace(path)? {
            return Err(io::Error::other("it exists, and sim did not write it; name another file"));
        }
        let cluster = tree!({"server": format!("https://{address}"), "certificate-authority-data": STANDARD.encode(&self.certificate_pem)});
        let config = tree!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": NAME,
            "clusters": [{"name": NAME, "cluster": cluster}],
            "users": [{"name": NAME, "user": {"token": self.token(caller)}}],
            "contexts": [{"name": NAME, "context": {"cluster": NAME, "user": NAME}}],
        });
        let mut file = tempfile::NamedTempFile::new_in(path.with_file_name("."))?;
        writeln!(file, "{config:#}")?;
        Ok(file.persist(path).map(drop)?)
    }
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
