//! The claims of a ServiceAccount's token: issuing them, and telling whom they stand for. The caller signs them.
//!
//! Upstream:
//! - `pkg/registry/core/serviceaccount/storage`: `TokenREST.Create`
//! - `pkg/serviceaccount`: `Claims`, `validator.Validate`

use reconcile_sim_tree::{Value, tree};

use super::Server;
use crate::sources::{seconds, timestamp};
use crate::{Cause, Status, Target, User};

const LIFETIME: &str = "spec.expirationSeconds";
const DEFAULT_SECONDS: i64 = 3600;
/// How long a token outlasts its expiry, and the start of its object's deletion.
const LEEWAY_SECONDS: i64 = 60;

impl Server {
    /// Answers a `TokenRequest`. `sign` makes a token of its claims.
    pub fn issue_token(
        &self,
        account: &Target,
        mut request: Value,
        sign: impl FnOnce(&Value) -> String,
    ) -> Result<Value, Status> {
        let owner = self.get(account)?.body;
        request.set_default(LIFETIME, DEFAULT_SECONDS);
        check(account, &request)?;
        if request.at("spec.audiences").is_zero() {
            request.set("spec.audiences", Value::list(self.settings.audiences.iter().map(String::as_str)));
        }
        let (now, namespace) = (self.sources.now, account.namespace.as_str());
        let expiry = now.saturating_add(request.at(LIFETIME).int());
        let mut private = tree!({"namespace": namespace, "serviceaccount": identity(&owner)});
        if let reference @ Value::Map(_) = request.at("spec.boundObjectRef") {
            private.insert(&reference["kind"].str().to_lowercase(), identity(&self.bound(account, reference)?));
        }
        let claims = tree!({
            "aud": request.at("spec.audiences"), "exp": expiry, "iat": now, "nbf": now, "iss": self.settings.issuer.as_str(),
            "sub": format!("system:serviceaccount:{namespace}:{}", account.name), "kubernetes.io": private,
        });
        request.set("metadata.name", account.name.clone());
        request.set("metadata.namespace", namespace);
        request.set("metadata.creationTimestamp", timestamp(now));
        request.set("status", tree!({"token": sign(&claims), "expirationTimestamp": timestamp(expiry)}));
        Ok(request)
    }

    /// The user of a token with these claims, and which of the audiences it is for. With none, the server's own count.
    pub fn authenticate(&self, claims: &Value, audiences: &[Value]) -> Result<(User, Value), &'static str> {
        let own = Value::list(self.settings.audiences.iter().map(String::as_str));
        let wanted = if audiences.is_empty() { own.items() } else { audiences };
        let shared = Value::list(wanted.iter().filter(|audience| claims["aud"].contains(audience.str())));
        let cutoff = self.sources.now - LEEWAY_SECONDS;
        if shared.is_zero() {
            return Err("token audiences is invalid for the target audiences");
        }
        if claims["exp"].int() < cutoff {
            return Err("service account token has expired");
        }
        let private = &claims["kubernetes.io"];
        let namespace = private["namespace"].str();
        for (kind, namespace) in
            [("ServiceAccount", namespace), ("Pod", namespace), ("Secret", namespace), ("Node", "")]
        {
            let Some(named) = private.get(&kind.to_lowercase()) else { continue };
            let metadata =
                &self.store.built_in("", kind, namespace, named["name"].str()).unwrap_or_default()["metadata"];
            if metadata["uid"] != named["uid"] || seconds(&metadata["deletionTimestamp"]).is_some_and(|it| it < cutoff)
            {
                return Err("service account token has been invalidated");
            }
        }
        let account = &private["serviceaccount"];
        let mut user = User::service_account(namespace, account["name"].str());
        user.uid = account["uid"].str().into();
        for object in ["pod", "node"].into_iter().filter(|object| private[*object].is_set()) {
            for field in ["name", "uid"] {
                let key = format!("authentication.kubernetes.io/{object}-{field}");
                user.extra.insert(&key, Value::list([&private[object][field]]));
            }
        }
        Ok((user, shared))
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
            return Err(Status::conflict(
                kind,
                &target.name,
                "the UID in the bound object reference is not the object's",
            ));
        }
        Ok(object)
    }
}

fn check(account: &Target, request: &Value) -> Result<(), Status> {
    let cause = if request.at("metadata.name").as_str().is_some_and(|name| name != account.name) {
        Cause::invalid("metadata.name", "must match the service account name if specified")
    } else if !(600..=1 << 32).contains(&request.at(LIFETIME).int()) {
        Cause::invalid(LIFETIME, "may not specify a duration less than 10 minutes, or larger than 2^32 seconds")
    } else {
        return Ok(());
    };
    Err(Status::invalid("TokenRequest.authentication.k8s.io", &account.name, vec![cause]))
}

fn identity(object: &Value) -> Value {
    tree!({"name": object.at("metadata.name"), "uid": object.at("metadata.uid")})
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Request, Verb};

    #[test]
    fn a_token_ends_a_minute_after_its_expiry() {
        let account =
            tree!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "a", "namespace": "default"}});
        let (mut server, target, mut claims) = (Server::new(), Target::of(&account), Value::Null);
        server.write(&Request::new(Verb::Create, target.clone(), "test", account));
        let keep = |issued: &Value| {
            claims = issued.clone();
            String::new()
        };
        server.issue_token(&target, Value::EMPTY_MAP, keep).unwrap();
        let outcomes = [60, 61].map(|late| {
            server.set_time(claims["exp"].int() + late);
            server.authenticate(&claims, &[]).map(|(user, _)| user.name)
        });
        assert_eq!(outcomes, [Ok("system:serviceaccount:default:a".into()), Err("service account token has expired")]);
    }
}
