//! `sim serve`, through its port.

#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use base64::Engine;
use serde_json::{Value, json};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::sandbox::Sandbox;

const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";

struct Served {
    process: Child,
    agent: ureq::Agent,
    url: String,
    token: String,
}

impl Served {
    #[expect(deprecated, reason = "ring is the provider that the server is built with")]
    fn start(sandbox: &Sandbox) -> Self {
        let mut process = sandbox.command("serve --kubeconfig config --db j.db").stderr(Stdio::null()).spawn().unwrap();
        while !sandbox.path("config").exists() {
            assert_eq!(process.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(5));
        }
        let config: Value = serde_json::from_slice(&sandbox.read("config")).unwrap();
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
            process,
            agent: agent.build().into(),
            url: text("/clusters/0/cluster/server"),
            token: text("/users/0/user/token"),
        }
    }

    fn post(&self, authorization: Option<&str>, path: &str, body: &str) -> (u16, Value) {
        let mut request = self
            .agent
            .post(format!("{}{path}", self.url))
            .header("User-Agent", "tester/1")
            .content_type("application/json");
        if let Some(authorization) = authorization {
            request = request.header("Authorization", authorization);
        }
        let mut response = request.send(body).unwrap();
        (response.status().as_u16(), serde_json::from_reader(response.body_mut().as_reader()).unwrap())
    }

    fn create(&self, path: &str, body: &str) -> (u16, Value) {
        self.post(Some(&format!("Bearer {}", self.token)), path, body)
    }

    fn stop(&mut self) -> Option<i32> {
        Command::new("sh").args(["-c", "kill $0", &self.process.id().to_string()]).status().unwrap();
        self.process.wait().unwrap().code()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
fn only_the_holder_of_the_kubeconfig_gets_in() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    assert!(served.url.starts_with("https://127.0.0.1:"));
    assert_eq!(sandbox.path("config").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let body = r#"{"metadata": {"name": "a"}}"#;
    for authorization in [None, Some("Bearer "), Some("Bearer wrong"), Some(served.token.as_str())] {
        let (status, answer) = served.post(authorization, CONFIG_MAPS, body);
        assert_eq!((status, &answer["reason"]), (401, &json!("Unauthorized")));
    }
    assert_eq!(served.create(CONFIG_MAPS, body).0, 201);
}

#[test]
fn every_write_is_in_the_journal_once_it_has_stopped() {
    let sandbox = Sandbox::with("");
    let mut served = Served::start(&sandbox);
    for path in [&format!("{CONFIG_MAPS}?dryRun=All"), CONFIG_MAPS, CONFIG_MAPS] {
        served.create(path, r#"{"metadata": {"name": "a"}}"#);
    }
    assert_eq!(served.stop(), Some(0));
    let writes = sandbox.rows("j.db", "seq, manager, verb, name, status, changed", "writes");
    assert_eq!(writes, [r#"[0,"tester","create","a",201,1]"#, r#"[1,"tester","create","a",409,0]"#]);
}

#[test]
fn requests_past_a_limit_are_refused() {
    let sandbox = Sandbox::with("");
    let served = Served::start(&sandbox);
    assert_eq!(served.create(CONFIG_MAPS, &" ".repeat(4 << 20)).0, 413);
    assert_eq!(served.create(CONFIG_MAPS, &"[".repeat(100_000)).0, 400);
    let revision =
        |size| json!({"metadata": {"generateName": "r"}, "revision": 1, "data": {"a": "x".repeat(size)}}).to_string();
    let revisions = "/apis/apps/v1/namespaces/default/controllerrevisions";
    assert_eq!(served.create(revisions, &revision(1_570_000)).0, 201);
    assert_eq!(served.create(revisions, &revision(1_573_000)).0, 500);
}

#[test]
fn a_users_own_kubeconfig_is_not_replaced() {
    let sandbox = Sandbox::with("");
    sandbox.write("config", "clusters: [{name: production}]");
    sandbox.sim("serve --kubeconfig config --db :memory:").assert_refused("sim did not write it");
    assert_eq!(sandbox.read("config"), b"clusters: [{name: production}]");
}
