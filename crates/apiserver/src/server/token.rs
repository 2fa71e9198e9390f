//! A ServiceAccount's `token` subresource.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reconcile_sim_tree::{Value, tree};

use super::Server;
use crate::sources::timestamp;
use crate::{Cause, Status, Target};

const ISSUER: &str = "https://kubernetes.default.svc.cluster.local";
const LIFETIME: &str = "spec.expirationSeconds";
const DEFAULT_SECONDS: i64 = 3600;

impl Server {
    /// Answers a `TokenRequest`. The token has a real one's claims and no valid signature, so it opens nothing.
    pub fn issue_token(&self, account: &Target, mut request: Value) -> Result<Value, Status> {
        let owner = self.get(account)?.body;
        request.set_default(LIFETIME, DEFAULT_SECONDS);
        check(account, &request)?;
        if request.at("spec.audiences").is_zero() {
            request.set("spec.audiences", Value::list([ISSUER]));
        }
        let (now, namespace) = (self.sources.now, account.namespace.as_str());
        let expiry = now.saturating_add(request.at(LIFETIME).int());
        let mut private = tree!({"namespace": namespace, "serviceaccount": identity(&owner)});
        if let reference @ Value::Map(_) = request.at("spec.boundObjectRef") {
            private.insert(&reference["kind"].str().to_lowercase(), identity(&self.bound(account, reference)?));
        }
        let claims = tree!({
            "aud": request.at("spec.audiences"), "exp": expiry, "iat": now, "nbf": now, "iss": ISSUER,
            "sub": format!("system:serviceaccount:{namespace}:{}", account.name), "kubernetes.io": private,
        });
        let parts = [r#"{"alg":"RS256"}"#, &claims.to_string(), "unsigned"].map(|part| URL_SAFE_NO_PAD.encode(part));
        request.set("metadata.name", account.name.clone());
        request.set("metadata.namespace", namespace);
        request.set("metadata.creationTimestamp", timestamp(now));
        request.set("status", tree!({"token": parts.join("."), "expirationTimestamp": timestamp(expiry)}));
        Ok(request)
    }

    fn bound(&self, account: &Target, reference: &Value) -> Result<Value, Status> {
        let kind = reference["kind"].str();
        if reference["apiVersion"].str().contains('/') || !matches!(kind, "Pod" | "Secret" | "Node") {
            return Err(Status::bad_request(format!("cannot bind a token to an object of kind {kind:?}")));
        }
        let target = Target { kind: kind.into(), name: reference["name"].str().into(), ..account.clone() };
        let object = self.get(&target)?.body;
        // The ServiceAccount plugin, which would name the default account in the Pod, is not modelled.
        if kind == "Pod" && object.at("spec.serviceAccountName").as_str().unwrap_or("default") != account.name {
            return Err(Status::bad_request("cannot bind a token to a pod that runs with another service account"));
        }
        if reference["uid"].is_set() && reference["uid"] != *object.at("metadata.uid") {
            return Err(Status::conflict(&target, "the UID in the bound object reference is not the object's"));
        }
        Ok(object)
    }
}

fn check(account: &Target, request: &Value) -> Result<(), Status> {
    let cause = if request.at("metadata.name").as_str().is_some_and(|name| name != account.name) {
        Cause::invalid("metadata.name", "must match the service account name if specified")
    } else if !(600..=1 << 32).contains(&request.at(LIFETIME).int()) {
        Cause::invalid(LIFETIME, "must be at least 10 minutes, and at most 2^32 seconds")
    } else {
        return Ok(());
    };
    Err(Status::invalid("TokenRequest", &account.name, vec![cause]))
}

fn identity(object: &Value) -> Value {
    tree!({"name": object.at("metadata.name"), "uid": object.at("metadata.uid")})
}
