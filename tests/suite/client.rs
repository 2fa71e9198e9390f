//! A plain HTTP client for a kubeconfig of ours, and a `sim serve` to aim it at.

use std::fmt::Display;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use base64::Engine;
use serde_json::Value;
use ureq::http::Request;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::sandbox::Sandbox;

pub(crate) const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";
pub(crate) const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) agent: ureq::Agent,
    pub(crate) url: String,
    pub(crate) token: String,
}

impl Client {
    #[expect(deprecated, reason = "ring is the provider that the server is built with")]
    pub(crate) fn new(kubeconfig: impl AsRef<Path>) -> Self {
        let config: Value = serde_json::from_slice(&std::fs::read(kubeconfig).unwrap()).unwrap();
        let text = |pointer| config.pointer(pointer).unwrap().as_str().unwrap().to_owned();
        let pem =
            base64::engine::general_purpose::STANDARD.decode(text("/clusters/0/cluster/certificate-authority-data"));
        let roots = RootCerts::new_with_certs(&[Certificate::from_pem(&pem.unwrap()).unwrap()]);
        let tls =
            TlsConfig::builder().unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
        let agent = ureq::Agent::config_builder()
            .tls_config(tls.root_certs(roots).build())
            .proxy(None)
            .http_status_as_error(false);
        Self {
            agent: agent.user_agent("tester/1").build().into(),
            url: text("/clusters/0/cluster/server"),
            token: text("/users/0/user/token"),
        }
    }

    /// A request with the token, for a test to add to.
    pub(crate) fn request(&self, method: &str, path: &str) -> ureq::http::request::Builder {
        Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Authorization", format!("Bearer {}", self.token))
    }

    pub(crate) fn answer(&self, request: Request<impl ureq::AsSendBody>) -> (u16, Value) {
        let mut response = self.agent.run(request).unwrap();
        (response.status().as_u16(), serde_json::from_reader(response.body_mut().as_reader()).unwrap())
    }

    /// A PATCH is a JSON merge patch.
    pub(crate) fn send(&self, method: &str, path: &str, body: impl Display) -> (u16, Value) {
        let content_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        self.answer(self.request(method, path).header("Content-Type", content_type).body(body.to_string()).unwrap())
    }

    pub(crate) fn create(&self, path: &str, body: impl Display) -> (u16, Value) {
        self.send("POST", path, body)
    }

    pub(crate) fn get(&self, path: &str) -> (u16, Value) {
        self.answer(self.request("GET", path).body(()).unwrap())
    }
}

/// Its journal is `j.db`, and its standard error goes to the file `stderr`.
pub(crate) struct Served {
    process: Child,
    client: Client,
}

impl Served {
    pub(crate) fn start(sandbox: &Sandbox) -> Self {
        Self::start_with(sandbox, "")
    }

    pub(crate) fn start_with(sandbox: &Sandbox, flags: &str) -> Self {
        let stderr = Stdio::from(std::fs::File::create(sandbox.path("stderr")).unwrap());
        let mut process =
            sandbox.command(&format!("serve --kubeconfig config --db j.db {flags}")).stderr(stderr).spawn().unwrap();
        wait_for_file(&sandbox.path("config"), &mut process);
        Self { process, client: Client::new(sandbox.path("config")) }
    }

    pub(crate) fn stop(&mut self) -> Option<i32> {
        self.signal("TERM");
        self.wait()
    }

    pub(crate) fn signal(&self, name: &str) {
        signal(name, self.process.id());
    }

    pub(crate) fn wait(&mut self) -> Option<i32> {
        self.process.wait().unwrap().code()
    }
}

impl std::ops::Deref for Served {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

pub(crate) fn wait_for_file(file: &Path, writer: &mut Child) {
    while !file.exists() {
        assert_eq!(writer.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Returns whether there is such a process.
pub(crate) fn signal(name: &str, process: u32) -> bool {
    Command::new("sh").args(["-c", "kill -s $0 $1 2>/dev/null", name, &process.to_string()]).status().unwrap().success()
}
