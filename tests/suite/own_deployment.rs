//! `sim run` on an operator whose Deployment, Service and webhooks are among the inputs.

use std::net::TcpListener;
use std::process::Command;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};

use crate::client::{CONFIG_MAPS, Client};
use crate::sandbox::Sandbox;
use crate::webhook_server::{WebhookServer, add};

const INSTALLATION: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sites.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Site, plural: sites}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: system, name: hooks, path: /convert}}}
  versions:
  - {name: v1, served: true, storage: true, schema: &schema {openAPIV3Schema: {type: object, required: [spec],
      properties: {spec: {type: object, additionalProperties: {type: string}}}}}}
  - {name: v2, served: true, storage: false, schema: *schema}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator, namespace: system}
spec:
  selector: {matchLabels: {control-plane: controller-manager}}
  template:
    metadata: {labels: {control-plane: controller-manager}}
    spec:
      containers:
      - name: manager
        image: operator
        ports: [{name: hooks, containerPort: FREE_PORT}]
        env: [{name: TEST_WEBHOOK_PORT, value: 'FREE_PORT'}, {name: KUBECONFIG, value: absent}]
---
apiVersion: v1
kind: Service
metadata: {name: hooks, namespace: system}
spec: {selector: {control-plane: controller-manager}, ports: [{port: 443, targetPort: hooks}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: sites}
webhooks:
- name: default.sites.example.com
  clientConfig: {service: {namespace: system, name: hooks, path: /default}}
  rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [sites]}]
  sideEffects: None
  admissionReviewVersions: [v1]
";

/// Serves the webhooks, and copies the spec of each Site into a ConfigMap.
#[test]
#[ignore = "it is the command of other tests"]
fn main() {
    let Ok(port) = std::env::var("TEST_WEBHOOK_PORT") else { return };
    if let Ok(port) = port.parse() {
        let folder = std::env::temp_dir().join("k8s-webhook-server/serving-certs");
        let certificate = CertificateDer::from_pem_file(folder.join("tls.crt")).unwrap();
        WebhookServer::on_port(
            port,
            certificate,
            PrivateKeyDer::from_pem_file(folder.join("tls.key")).unwrap(),
            answer,
        );
    }
    let client = Client::new(std::env::var("KUBECONFIG").unwrap());
    let ensure = |name: &str, data: &Value| {
        if client.get(&format!("{CONFIG_MAPS}/{name}")).0 == 404 {
            client.create(CONFIG_MAPS, json!({"metadata": {"name": name}, "data": data}));
        }
    };
    ensure("started", &json!({}));
    if let Ok(port) = std::env::var("KUBERNETES_SERVICE_PORT") {
        let file =
            |name| std::fs::read_to_string(format!("/var/run/secrets/kubernetes.io/serviceaccount/{name}")).unwrap();
        let kubeconfig = std::fs::read_to_string(std::env::var("KUBECONFIG").unwrap()).unwrap();
        assert!(
            kubeconfig.contains(&file("token")) && kubeconfig.contains(&port) && file("ca.crt").contains("CERTIFICATE")
        );
        // A documentation address, to which this network has no route.
        let refusal = std::net::TcpStream::connect("192.0.2.1:9").unwrap_err();
        assert_eq!(refusal.kind(), std::io::ErrorKind::NetworkUnreachable);
        let pod = client.get("/api/v1/namespaces/system/pods/operator-0").1;
        ensure("pod", &json!({"namespace": file("namespace"), "image": pod["spec"]["containers"][0]["image"]}));
    }
    loop {
        for site in client.get("/apis/example.com/v1/sites").1["items"].as_array().unwrap() {
            ensure(site["metadata"]["name"].as_str().unwrap(), &site["spec"]);
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn answer(path: &str, request: &Value) -> Value {
    if path == "default" {
        let is_denied = request["name"] == "denied";
        return if is_denied { json!({"allowed": false, "status": {"message": "no"}}) } else { add("/spec/size", "3") };
    }
    let mut site = request["objects"][0].clone();
    site["apiVersion"] = request["desiredAPIVersion"].clone();
    let (from, to) = if site["apiVersion"] == "example.com/v1" { ("region", "zone") } else { ("zone", "region") };
    if let Some(value) = site["spec"].as_object_mut().and_then(|spec| spec.remove(from)) {
        site["spec"][to] = value;
    }
    json!({"result": {"status": "Success"}, "convertedObjects": [site]})
}

fn site(version: &str, name: &str, spec: &str) -> String {
    format!("{{apiVersion: example.com/{version}, kind: Site, metadata: {{name: {name}}}, spec: {spec}}}")
}

fn project(sample: &str) -> Sandbox {
    let later = site("v1", "later", "{}");
    let sandbox = Sandbox::with(&format!("events: [{{type: redeploy}}, {{type: deploy, objects: [{later}]}}]"));
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    sandbox.write("install.yaml", INSTALLATION.replace("FREE_PORT", &port.to_string()));
    sandbox.write("sample.yaml", sample);
    sandbox
}

fn command(sandbox: &Sandbox, flags: &str) -> Command {
    let inputs = "--apply install.yaml --apply sample.yaml";
    let mut command = sandbox.command(&format!("run --db j.db {inputs} --quiet 1500ms --restarts 0 {flags} --"));
    command.arg(std::env::current_exe().unwrap()).args(["--ignored", "--exact", "--nocapture", "own_deployment::main"]);
    command
}

#[track_caller]
fn stderr(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

fn stored(sandbox: &Sandbox, object: &str) -> Value {
    sandbox.sim(&format!("show {object} --db j.db --format json")).json()
}

#[test]
fn samples_are_created_through_the_webhooks_on_every_server() {
    let sandbox = project(&format!("{}\n---\n{}", site("v1", "empty", "null"), site("v2", "newer", "{region: a}")));
    let stderr = stderr(&mut command(&sandbox, "--trace t.yaml --nudge 1 --fresh"), 0);
    assert!(
        stderr.contains(r#"the container "manager" of Deployment system/operator; it gets 1 variable"#),
        "{stderr}"
    );
    assert!(!stderr.contains("not modelled"), "{stderr}");

    assert_eq!(stored(&sandbox, "configmap/empty")["data"], json!({"size": "3"}));
    assert_eq!(stored(&sandbox, "configmap/newer")["data"], json!({"size": "3", "zone": "a"}));
    assert_eq!(stored(&sandbox, "configmap/later")["data"], json!({"size": "3"}));
    let nudge = |object| stored(&sandbox, object)["metadata"]["annotations"]["reconcile-sim/nudge"].clone();
    assert_eq!([nudge("service/hooks"), nudge("deployment/operator")], [json!("1"), Value::Null]);
}

#[test]
fn a_sample_that_the_webhook_denies_is_an_error() {
    let sandbox = project(&site("v1", "denied", "{}"));
    let stderr = stderr(&mut command(&sandbox, "--nudge 0"), 2);
    assert!(stderr.contains("the input Site default/denied was refused: ") && stderr.contains("denied the request"));
}

#[test]
fn a_webhook_that_nothing_serves_is_skipped_with_a_warning() {
    let sandbox = project(&site("v1", "plain", "{zone: a}"));
    let stderr = stderr(command(&sandbox, "--nudge 0").env("TEST_WEBHOOK_PORT", "none"), 0);
    assert!(stderr.contains("is not called, as its Service leads to https://127.0.0.1:"), "{stderr}");
    assert_eq!(stored(&sandbox, "configmap/plain")["data"], json!({"zone": "a"}));
}

#[test]
fn in_a_pod_it_has_the_files_of_one_and_ports_of_its_own() {
    let sandbox = project(&site("v1", "empty", "{}"));
    let has_namespaces = Command::new("unshare").args(["-rmn", "true"]).status().is_ok_and(|it| it.success());
    if !has_namespaces {
        return assert!(stderr(&mut command(&sandbox, "--in-pod"), 2).contains("leave the flag out"));
    }
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox.write("install.yaml", INSTALLATION.replace("FREE_PORT", &taken.local_addr().unwrap().port().to_string()));
    let output = command(&sandbox, "--in-pod --nudge 1 --fresh").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stdout).contains("tried to reach its Pods"), "{output:?}");
    assert_eq!(stored(&sandbox, "configmap/pod")["data"], json!({"namespace": "system", "image": "operator"}));
    assert_eq!(stored(&sandbox, "configmap/empty")["data"], json!({"size": "3"}));
}
