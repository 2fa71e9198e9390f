//! The one webhook that the real server calls, on loopback. It stands for all those of each run's history.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::CONTENT_TYPE;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use reconcile_sim_apiserver::patch::apply_strategic;
use reconcile_sim_apiserver::{Catalog, Stage, Webhook};
use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{Value, json_patch_between, merge_patch, tree};
use tokio_rustls::TlsAcceptor;

use crate::real::Client;

/// The server calls only for the objects of runs whose tag starts with this.
pub(super) const TAG_PREFIX: &str = "hooked";

#[derive(Clone, Default)]
pub(super) struct Webhooks(Arc<Mutex<BTreeMap<String, Chain>>>);

/// One run's webhooks, and what they made of the last object.
#[derive(Default)]
struct Chain {
    webhooks: Vec<Webhook>,
    trail: Vec<(Stage, Value)>,
}

impl Webhooks {
    /// Starts to listen, and returns once the server calls.
    pub(super) fn register(real: &Client) -> Result<Self> {
        let webhooks = Self::default();
        let configuration = tree!({
            "metadata": {"name": "cross-check"},
            "webhooks": [{
                "name": "cross-check.example.com",
                "clientConfig": webhooks.listen()?,
                "rules": [{"operations": ["CREATE", "UPDATE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"]}],
                "matchConditions": [{
                    "name": "tagged",
                    "expression": format!("(has(request.namespace) ? request.namespace : request.name).startsWith('{TAG_PREFIX}')"),
                }],
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "timeoutSeconds": 30,
            }],
        });
        let post = |path, body: &Value| real.send("POST", path, "application/json", &body.to_string());
        let (status, text) =
            post("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", &configuration)?;
        ensure!(status == 201, "the webhook was refused: {text}");
        for _ in 0..100 {
            let (_, text) = post("/api/v1/namespaces?dryRun=All", &tree!({"metadata": {"name": TAG_PREFIX}}))?;
            if webhooks.chains().contains_key(TAG_PREFIX) {
                return Ok(webhooks);
            }
            ensure!(!text.contains("Failure"), "the webhook does not work: {text}");
            thread::sleep(Duration::from_millis(100));
        }
        bail!("the real server never called the webhook")
    }

    /// Adds a webhook after the run's others, or in the place of the one of its name.
    pub(super) fn add(&self, tag: &str, webhook: Webhook) {
        let mut chains = self.chains();
        let webhooks = &mut chains.entry(tag.into()).or_default().webhooks;
        match webhooks.iter_mut().find(|held| held.name == webhook.name) {
            Some(held) => *held = webhook,
            None => webhooks.push(webhook),
        }
    }

    /// What the run's webhooks were last given, and what each passed on.
    pub(super) fn take_trail(&self, tag: &str) -> Vec<(Stage, Value)> {
        self.chains().get_mut(tag).map(|chain| std::mem::take(&mut chain.trail)).unwrap_or_default()
    }

    fn chains(&self) -> MutexGuard<'_, BTreeMap<String, Chain>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Serves until the process ends. Returns the `clientConfig` that leads here.
    #[expect(deprecated, reason = "loopback needs no post-quantum key exchange, and ring builds in seconds")]
    fn listen(&self) -> Result<Value> {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()])?;
        let tls = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let tls = tls.with_safe_default_protocol_versions()?.with_no_client_auth();
        let tls = tls.with_single_cert(vec![made.cert.der().clone()], made.signing_key.into())?;
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_nonblocking(true)?;
        let url = format!("https://{}/", socket.local_addr()?);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let serving = self.clone().serve(socket, Arc::new(tls).into());
        thread::spawn(move || runtime.block_on(serving).inspect_err(|error| eprintln!("the webhook stopped: {error}")));
        Ok(tree!({"url": url, "caBundle": BASE64_STANDARD.encode(made.cert.pem())}))
    }

    async fn serve(self, socket: TcpListener, tls: TlsAcceptor) -> Result<()> {
        let socket = tokio::net::TcpListener::from_std(socket)?;
        loop {
            let (stream, _) = socket.accept().await?;
            stream.set_nodelay(true)?;
            let (webhooks, handshake) = (self.clone(), tls.accept(stream));
            tokio::spawn(async move {
                let service = service_fn(|request| webhooks.respond(request));
                anyhow::Ok(http1::Builder::new().serve_connection(TokioIo::new(handshake.await?), service).await?)
            });
        }
    }

    async fn respond(&self, request: hyper::Request<Incoming>) -> Result<hyper::Response<String>> {
        let body = request.into_body().collect().await?.to_bytes();
        let review = json::parse(str::from_utf8(&body)?, Repeats::Replace)?.value;
        let request = &review["request"];
        let response = match self.patch_for(request) {
            Ok(patch) => tree!({
                "uid": request["uid"],
                "allowed": true,
                "patchType": "JSONPatch",
                "patch": BASE64_STANDARD.encode(patch.to_string()),
            }),
            Err(error) => {
                tree!({"uid": request["uid"], "allowed": false, "status": {"code": 500, "message": error.to_string()}})
            }
        };
        let review = tree!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
        Ok(hyper::Response::builder().header(CONTENT_TYPE, "application/json").body(review.to_string())?)
    }

    fn patch_for(&self, request: &Value) -> Result<Value> {
        let tagged = request["namespace"].as_str().unwrap_or(request["name"].str());
        let mut chains = self.chains();
        let Chain { webhooks, trail } = chains.entry(tagged.split('-').next().unwrap_or_default().into()).or_default();
        let mut given = request["object"].clone();
        given.unset("metadata.managedFields");
        let (kind, creates) = (given["kind"].str(), request["operation"] == "CREATE");
        let catalog = Catalog::built_in();
        let built_in = catalog.find(given["apiVersion"].str(), kind);
        let sees = |webhook: &&Webhook| {
            webhook.kinds.iter().any(|seen| seen == kind) && if creates { webhook.on_create } else { webhook.on_update }
        };
        let mut object = given.clone();
        *trail = vec![(Stage::Defaulted, given.clone())];
        for webhook in webhooks.iter().filter(sees) {
            match built_in {
                Some(resource) => object = apply_strategic(&object, &webhook.patch, &resource.ty)?,
                None => merge_patch::apply(&mut object, &webhook.patch),
            }
            // The server defaults a webhook's output out of sight, and the judge counts that as the webhook's doing.
            let defaulted = built_in.and_then(|resource| resource.with_defaults(&object).ok());
            trail.push((Stage::Webhook(webhook.clone()), defaulted.unwrap_or_else(|| object.clone())));
        }
        Ok(json_patch_between(&given, &object))
    }
}
