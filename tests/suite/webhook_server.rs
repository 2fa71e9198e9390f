//! An HTTPS webhook on a loopback port, which keeps what it is asked.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

/// From a URL's path and a review's `request` to its `response`. Text is sent as the whole HTTP response instead.
type Handler = dyn Fn(&str, &Value) -> Value + Send + Sync;

pub(crate) struct WebhookServer {
    pub(crate) port: u16,
    pub(crate) ca_bundle: String,
    asked: Arc<Mutex<Vec<(String, Value)>>>,
}

impl WebhookServer {
    /// Its certificate is for 127.0.0.1 and localhost, and is signed by a CA of its own.
    pub(crate) fn start(handler: impl Fn(&str, &Value) -> Value + Send + Sync + 'static) -> Self {
        Self::with_certificate(&["127.0.0.1", "localhost"], false, handler)
    }

    pub(crate) fn with_certificate(
        names: &[&str],
        is_its_own_ca: bool,
        handler: impl Fn(&str, &Value) -> Value + Send + Sync + 'static,
    ) -> Self {
        let leaf = CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>()).unwrap();
        let mut authority = leaf.clone();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let (certificate, key) = match is_its_own_ca {
            true => (authority.der().clone(), authority.key().serialize_der()),
            false => (leaf.signed_by(&key, &authority).unwrap().der().clone(), key.serialize_der()),
        };
        let server = Self::on_port(0, certificate, key.try_into().unwrap(), handler);
        Self { ca_bundle: STANDARD.encode(authority.pem()), ..server }
    }

    /// One whose certificate is someone else's, and that has no `ca_bundle`.
    #[expect(deprecated, reason = "ring is the provider that the server is built with")]
    pub(crate) fn on_port(
        port: u16,
        certificate: CertificateDer<'static>,
        key: PrivateKeyDer<'static>,
        handler: impl Fn(&str, &Value) -> Value + Send + Sync + 'static,
    ) -> Self {
        let tls = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = Arc::new(tls.with_single_cert(vec![certificate], key).unwrap());

        let socket = TcpListener::bind(("127.0.0.1", port)).unwrap();
        let port = socket.local_addr().unwrap().port();
        let asked = Arc::<Mutex<Vec<_>>>::default();
        let log = Arc::clone(&asked);
        let handler = Arc::new(move |path: &str, request: &Value| {
            log.lock().unwrap().push((path.to_owned(), request.clone()));
            handler(path, request)
        });
        std::thread::spawn(move || {
            for stream in socket.incoming().flatten() {
                let (connection, handler) = (ServerConnection::new(tls.clone()).unwrap(), handler.clone());
                std::thread::spawn(move || answer(StreamOwned::new(connection, stream), &*handler));
            }
        });
        Self { port, ca_bundle: String::new(), asked }
    }

    pub(crate) fn client_config(&self, path: &str) -> Value {
        json!({"url": format!("https://127.0.0.1:{}/{path}", self.port), "caBundle": self.ca_bundle})
    }

    /// Each `request` since the last look.
    pub(crate) fn requests(&self) -> Vec<Value> {
        self.asked.lock().unwrap().drain(..).map(|(_, request)| request).collect()
    }

    /// The path of each call since the last look, with spaces between.
    pub(crate) fn paths(&self) -> String {
        self.asked.lock().unwrap().drain(..).map(|(path, _)| path).collect::<Vec<_>>().join(" ")
    }
}

fn answer(stream: StreamOwned<ServerConnection, TcpStream>, handler: &Handler) -> io::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head)? > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    stream.read_exact(&mut body)?;
    let review: Value = serde_json::from_slice(&body)?;
    let text = match handler(head.split(['/', '?']).nth(1).unwrap(), &review["request"]) {
        Value::String(raw) => raw,
        mut response => {
            response.as_object_mut().unwrap().entry("uid").or_insert(review["request"]["uid"].clone());
            let body =
                json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}).to_string();
            format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len())
        }
    };
    stream.get_mut().write_all(text.as_bytes())?;
    stream.get_mut().flush()
}

pub(crate) fn allow() -> Value {
    json!({"allowed": true})
}

/// Allows the request, with one `add` operation.
pub(crate) fn add(path: &str, value: impl Into<Value>) -> Value {
    let patch = json!([{"op": "add", "path": path, "value": value.into()}]);
    json!({"allowed": true, "patchType": "JSONPatch", "patch": STANDARD.encode(patch.to_string())})
}
