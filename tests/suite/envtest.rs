//! `sim envtest`, with its stand-ins started as envtest starts them.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use ureq::http::Request;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use crate::client::{CONFIG_MAPS, Client, signal};
use crate::sandbox::Sandbox;

type Authority = CertifiedIssuer<'static, KeyPair>;

const USUAL: &str = "--cert-dir=certs --client-ca-file=ca.crt --authorization-mode=RBAC --allow-privileged=true \
    --disable-admission-plugins=ServiceAccount --service-cluster-ip-range=10.0.0.0/24 --etcd-servers=http://127.0.0.1:1";

fn authority() -> Authority {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

fn issue(authority: &Authority, name: &str, group: &str, last_year: i32) -> ClientCert {
    let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
    params.distinguished_name.push(DnType::CommonName, name);
    params.distinguished_name.push(DnType::OrganizationName, group);
    params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
    let certificate = Certificate::from_pem(params.signed_by(&key, authority).unwrap().pem().as_bytes()).unwrap();
    ClientCert::new_with_certs(&[certificate], PrivateKey::from_pem(key.serialize_pem().as_bytes()).unwrap())
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn connect(port: u16, process: &mut Child) -> TcpStream {
    loop {
        assert_eq!(process.try_wait().unwrap(), None);
        match TcpStream::connect(("127.0.0.1", port)) {
            Ok(stream) => return stream,
            Err(_) => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}

/// A `sim envtest` whose command starts a server, and ends with status 7 once there is a file `done`.
struct Suite {
    sandbox: Sandbox,
    process: Child,
    port: u16,
    authority: Authority,
}

impl Suite {
    fn start(flags: &str) -> Self {
        let (sandbox, port, authority) = (Sandbox::with(""), free_port(), authority());
        sandbox.write("ca.crt", authority.pem());
        sandbox.write("tokens.csv", "sesame,ann,1,\"team,system:masters\"\r\n");
        let server = format!("$KUBEBUILDER_ASSETS/kube-apiserver {USUAL} --secure-port={port} {flags} 2> /dev/null");
        sandbox.write("suite", format!("{server} &\nuntil [ -f done ] || [ ! -f suite ]; do sleep 0.02; done\nexit 7"));
        let stderr = std::fs::File::create(sandbox.path("stderr")).unwrap();
        let mut process = sandbox.command("envtest --db j.db -- sh suite").stderr(stderr).spawn().unwrap();
        connect(port, &mut process);
        Self { sandbox, process, port, authority }
    }

    #[expect(deprecated, reason = "ring is the provider that the server is built with")]
    fn send(&self, user: Option<&ClientCert>, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let roots = [Certificate::from_pem(&self.sandbox.read("certs/apiserver.crt")).unwrap()];
        let tls =
            TlsConfig::builder().unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
        let tls = tls.root_certs(RootCerts::new_with_certs(&roots)).client_cert(user.cloned()).build();
        let agent =
            ureq::Agent::config_builder().tls_config(tls).proxy(None).http_status_as_error(false).build().into();
        let client = Client { agent, url: format!("https://127.0.0.1:{}", self.port), token: String::new() };
        let mut request = Request::builder().method(method).uri(format!("{}{path}", client.url));
        if let Some((_, token)) = path.split_once("?token=") {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        client.answer(request.body(body.to_string()).unwrap())
    }

    fn administrator(&self) -> ClientCert {
        issue(&self.authority, "admin", "system:masters", 4000)
    }

    /// The server is not stopped, and must notice that its parent has gone.
    fn finish(&mut self) -> String {
        self.sandbox.write("done", "");
        assert_eq!(self.process.wait().unwrap().code(), Some(7));
        assert!(TcpStream::connect(("127.0.0.1", self.port)).is_err());
        String::from_utf8(self.sandbox.read("stderr")).unwrap()
    }
}

#[test]
fn a_certificate_is_a_user_unless_it_is_foreign_or_expired() {
    let mut suite = Suite::start("--token-auth-file tokens.csv");
    let object = json!({"metadata": {"name": "a"}});
    for (user, expected) in [
        (None, 403),
        (Some(issue(&authority(), "admin", "system:masters", 4000)), 401),
        (Some(issue(&suite.authority, "admin", "system:masters", 2001)), 401),
        (Some(issue(&suite.authority, "bo", "team", 4000)), 403),
        (Some(suite.administrator()), 201),
    ] {
        assert_eq!(suite.send(user.as_ref(), "POST", CONFIG_MAPS, &object).0, expected);
    }
    let with_token = |token| suite.send(None, "POST", &format!("{CONFIG_MAPS}?token={token}"), &object).0;
    assert_eq!(["sesame", "barley"].map(with_token), [409, 401]);
    assert_eq!(suite.send(None, "GET", "/version", &Value::Null).0, 200);
    suite.finish();
    assert_eq!(
        suite.sandbox.rows("j.db", "status, changed", "writes WHERE name = 'a'"),
        ["[403,0]", "[403,0]", "[201,1]", "[409,0]"]
    );
}

#[test]
fn flags_are_heeded_or_warned_of_and_the_writes_are_judged() {
    let mut suite = Suite::start(
        "--disable-admission-plugins=NamespaceLifecycle --feature-gates=A=true --service-node-port-range=80-81",
    );
    let administrator = suite.administrator();
    let send = |method, path: &str, body: Value| suite.send(Some(&administrator), method, path, &body);
    let service = json!({"metadata": {"name": "a"}, "spec": {"type": "NodePort", "ports": [{"port": 1}]}});
    let spec = send("POST", "/api/v1/namespaces/absent/services", service).1["spec"].take();
    assert_eq!((&spec["clusterIP"], &spec["ports"][0]["nodePort"]), (&json!("10.0.0.17"), &json!(80)));
    let object = send("POST", CONFIG_MAPS, json!({"metadata": {"name": "a"}})).1;
    for _ in 0..6 {
        send("PUT", &format!("{CONFIG_MAPS}/a"), object.clone());
    }
    assert_eq!(send("GET", "/apis/absent.example.com/v1/things", Value::Null).0, 404);

    let stderr = suite.finish();
    for expected in
        ["8 writes, 6 with no effect", "needless-write in ConfigMap default/a", "--feature-gates", "/v1/things"]
    {
        assert!(stderr.contains(expected), "{stderr} lacks {expected}");
    }
    assert_eq!(stderr.matches("not modelled").count(), 1, "{stderr}");
}

#[test]
fn the_stand_ins_work_alone_and_replace_no_real_program() {
    let sandbox = Sandbox::with("");
    assert_eq!([0, 1].map(|_| sandbox.sim("envtest --assets it's").status), [0, 0]);
    let program = |name: &str| Command::new(sandbox.path("it's").join(name));
    let help = program("kube-apiserver").arg("--help").output().unwrap();
    assert!(help.status.success() && !String::from_utf8(help.stdout).unwrap().contains("--insecure-port"));
    for flag in ["--secure-port=x", "--service-cluster-ip-range=10.0.0.0/31", "--client-ca-file=absent"] {
        let refusal = program("kube-apiserver").arg(flag).output().unwrap();
        assert_eq!(refusal.status.code(), Some(2));
        assert!(String::from_utf8(refusal.stderr).unwrap().contains(flag.split_once('=').unwrap().1));
    }

    let port = free_port();
    let mut etcd = program("etcd").arg(format!("--listen-client-urls=http://127.0.0.1:{port}")).spawn().unwrap();
    let (mut stream, mut answer) = (connect(port, &mut etcd), String::new());
    stream.write_all(b"GET /health HTTP/1.1\r\n\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    signal("TERM", etcd.id());
    assert!(etcd.wait().unwrap().success() && answer.starts_with("HTTP/1.1 200"));

    sandbox.write("etcd", "a real program");
    sandbox.sim("envtest --assets .").assert_refused("sim did not write it");
    assert!(!sandbox.path("kube-apiserver").exists());
}

#[test]
fn a_command_that_starts_no_server_is_not_passed_silently() {
    let sandbox = Sandbox::with("");
    let output = sandbox.sim("envtest --db :memory: -- true");
    assert!(output.status == 0 && output.stderr.contains("started no API server"), "{output:?}");
    sandbox.sim("envtest --db :memory: -- ./absent").assert_refused("cannot run ./absent");
}
