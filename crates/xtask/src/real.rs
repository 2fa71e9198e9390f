//! A throw-away kube-apiserver with its etcd, and a client for it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_tree::Value;
use reconcile_sim_tree::json::{self, Repeats};
use tempfile::TempDir;
use ureq::tls::TlsConfig;

const START_TIMEOUT: Duration = Duration::from_secs(120);
/// Enough for one to each thread, since a handshake costs more than a request.
const KEPT_CONNECTIONS: usize = 512;

/// Both servers stop when this is dropped. No controller runs, so only requests change objects.
pub(crate) struct RealServer {
    pub(crate) client: Client,
    processes: Vec<Process>,
    _home: TempDir,
}

/// It is killed when this is dropped.
pub(crate) struct Process(pub(crate) Child);

impl Drop for Process {
    fn drop(&mut self) {
        // It may have exited already, and either way it is gone afterwards.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl RealServer {
    /// It calls no webhook, so that a generated configuration cannot make it dial out.
    pub(crate) fn start() -> Result<Self> {
        Self::start_without("ServiceAccount,MutatingAdmissionWebhook,ValidatingAdmissionWebhook")
    }

    /// The caller must see to it that no mutating webhook but its own, on loopback, is ever registered.
    pub(crate) fn start_with_mutating_webhooks() -> Result<Self> {
        Self::start_without("ServiceAccount,ValidatingAdmissionWebhook")
    }

    fn start_without(admission_plugins: &str) -> Result<Self> {
        let home = tempfile::tempdir()?;
        let dir = home.path().display().to_string();
        let token = output_of(&["openssl", "rand", "-hex", "16"])?.trim().to_owned();
        fs::write(home.path().join("tokens.csv"), format!("{token},admin,admin,system:masters\n"))?;
        fs::write(home.path().join("sa.key"), output_of(&["openssl", "genrsa", "2048"])?)?;
        let [store, peer, port] = free_ports()?;
        let url = format!("https://127.0.0.1:{port}");

        let etcd = [
            format!("--data-dir={dir}/etcd"),
            format!("--listen-client-urls=http://127.0.0.1:{store}"),
            format!("--advertise-client-urls=http://127.0.0.1:{store}"),
            format!("--listen-peer-urls=http://127.0.0.1:{peer}"),
            "--unsafe-no-fsync".into(),
        ];
        let apiserver = [
            format!("--etcd-servers=http://127.0.0.1:{store}"),
            format!("--cert-dir={dir}/certs"),
            format!("--secure-port={port}"),
            format!("--token-auth-file={dir}/tokens.csv"),
            format!("--service-account-key-file={dir}/sa.key"),
            format!("--service-account-signing-key-file={dir}/sa.key"),
            format!("--service-account-issuer={url}"),
            "--bind-address=127.0.0.1".into(),
            "--advertise-address=127.0.0.1".into(),
            "--endpoint-reconciler-type=none".into(),
            "--authorization-mode=RBAC".into(),
            "--allow-privileged=true".into(),
            "--service-cluster-ip-range=10.96.0.0/16".into(),
            "--enable-priority-and-fairness=false".into(),
            format!("--disable-admission-plugins={admission_plugins}"),
        ];
        let processes = vec![spawn("etcd", &etcd, home.path())?, spawn("kube-apiserver", &apiserver, home.path())?];
        let log = home.path().join("kube-apiserver.log");
        let mut server = Self { client: Client::new(url, &token), processes, _home: home };
        server.wait_until_ready().with_context(|| fs::read_to_string(log).unwrap_or_default())?;
        Ok(server)
    }

    /// The version that the fake must model to answer as this server does.
    pub(crate) fn kubernetes(&self) -> Result<Kubernetes> {
        let version = self.client.get("/version")?;
        let name = format!("{}.{}", version["major"].str(), version["minor"].str());
        Kubernetes::named(&name).with_context(|| format!("Kubernetes {name} is not modelled; see docs/versions.md"))
    }

    /// What both servers have spent so far.
    pub(crate) fn cpu_time(&self) -> Result<Duration> {
        self.processes.iter().map(|process| cpu_time(process.0.id())).sum()
    }

    fn wait_until_ready(&mut self) -> Result<()> {
        let started = Instant::now();
        for path in ["/readyz", "/api/v1/namespaces/default"] {
            while !matches!(self.client.send("GET", path, "", ""), Ok((200, _))) {
                for process in &mut self.processes {
                    ensure!(process.0.try_wait()?.is_none(), "the real server stopped while starting");
                }
                ensure!(started.elapsed() < START_TIMEOUT, "the real server did not get ready");
                std::thread::sleep(Duration::from_millis(20));
            }
        }
        Ok(())
    }
}

#[derive(Clone)]
pub(crate) struct Client {
    agent: ureq::Agent,
    url: String,
    authorization: String,
}

impl Client {
    #[expect(deprecated, reason = "loopback needs no post-quantum key exchange, and ring builds in seconds")]
    pub(crate) fn new(url: String, token: &str) -> Self {
        // The certificate is the one that our own child process has just made for itself.
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
            .disable_verification(true)
            .build();
        let config = ureq::Agent::config_builder().tls_config(tls).proxy(None).http_status_as_error(false);
        let config = config.max_idle_connections(KEPT_CONNECTIONS).max_idle_connections_per_host(KEPT_CONNECTIONS);
        // Under a global timeout, ureq starts a thread for each request to look up the address.
        let patience = Some(Duration::from_secs(60));
        let agent = config.timeout_recv_response(patience).timeout_recv_body(patience).build().into();
        Self { agent, url, authorization: format!("Bearer {token}") }
    }

    /// The variables that lead Helm to this server, and to no other.
    pub(crate) fn helm_variables(&self) -> [(&str, &str); 4] {
        [
            ("KUBECONFIG", "/dev/null"),
            ("HELM_KUBEAPISERVER", &self.url),
            ("HELM_KUBETOKEN", self.authorization.trim_start_matches("Bearer ")),
            ("HELM_KUBEINSECURE_SKIP_TLS_VERIFY", "true"),
        ]
    }

    pub(crate) fn send(&self, method: &str, path: &str, content_type: &str, body: &str) -> Result<(u16, String)> {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Authorization", &self.authorization)
            .header("Accept", "application/json")
            .header("User-Agent", "conformance")
            .header("Content-Type", content_type)
            .body(body)?;
        let mut response = self.agent.run(request)?;
        Ok((response.status().as_u16(), response.body_mut().read_to_string()?))
    }

    /// The body of a GET that goes on.
    pub(crate) fn stream(&self, path: &str) -> Result<impl BufRead + Send + use<>> {
        let response =
            self.agent.get(format!("{}{path}", self.url)).header("Authorization", &self.authorization).call()?;
        ensure!(response.status() == 200, "GET {path} answered {}", response.status());
        Ok(BufReader::new(response.into_body().into_reader()))
    }

    pub(crate) fn get(&self, path: &str) -> Result<Value> {
        let (status, text) = self.send("GET", path, "", "")?;
        ensure!(status == 200, "GET {path} answered {status}: {text}");
        Ok(json::parse(&text, Repeats::Replace)?.value)
    }
}

/// The user and system time of a Linux process.
pub(crate) fn cpu_time(process: u32) -> Result<Duration> {
    const TICK: Duration = Duration::from_millis(10);
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    let after_name = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    after_name.skip(11).take(2).map(|ticks| Ok(TICK * ticks.parse::<u32>()?)).sum()
}

pub(crate) fn find_program(name: &str) -> Result<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file());
    found.with_context(|| format!("{name} is not on PATH; see docs/development.md"))
}

fn spawn(program: &str, arguments: &[String], home: &Path) -> Result<Process> {
    let log = File::create(home.join(format!("{program}.log")))?;
    let mut command = Command::new(find_program(program)?);
    Ok(Process(command.args(arguments).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?))
}

fn output_of(command: &[&str]) -> Result<String> {
    let output = Command::new(find_program(command[0])?).args(&command[1..]).output()?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// All are held open together, so that they differ.
fn free_ports() -> Result<[u16; 3]> {
    let bind = || TcpListener::bind("127.0.0.1:0");
    let [a, b, c] = [bind()?, bind()?, bind()?];
    Ok([a.local_addr()?.port(), b.local_addr()?.port(), c.local_addr()?.port()])
}
