//! The kinds that are questions, and store nothing.

use std::sync::Arc;

use http::Method;
use reconcile_sim_apiserver::{Catalog, Cause, Permission, Server, Status, Target, User};
use reconcile_sim_tree::{Value, tree};

use super::call::Call;
use super::reply::{Reply, not_allowed};
use super::route::Route;
use super::state::State;
use super::{Api, write};

/// The answer, if the call is a review.
pub(super) fn reply(api: &Api, state: &State, call: &Call) -> Option<Result<Reply, Status>> {
    let route = route(call)?;
    Some(if call.http.method() == Method::POST { review(api, state, &route, call) } else { Err(not_allowed()) })
}

fn route(call: &Call) -> Option<Route> {
    let path =
        call.http.uri().path().trim_matches('/').strip_prefix("apis/").filter(|path| path.ends_with("reviews"))?;
    let (group, version, namespace, plural) = match path.split('/').collect::<Vec<_>>()[..] {
        [group, version, plural] => (group, version, "", plural),
        [group, version, "namespaces", namespace, plural] => (group, version, namespace, plural),
        _ => return None,
    };
    let resource = Catalog::review(call.kubernetes, &format!("{group}/{version}"), plural)?;
    let (api_version, kind) = (resource.api_version.clone(), resource.kind.clone());
    let target = Target { api_version, kind, namespace: namespace.into(), name: "".into() };
    (resource.namespaced != namespace.is_empty()).then(|| Route {
        resource: Arc::new(resource),
        target,
        subresource: None,
    })
}

fn review(api: &Api, state: &State, route: &Route, call: &Call) -> Result<Reply, Status> {
    let mut review = read(route, call)?;
    let (kind, spec) = (route.target.kind.as_str(), &review["spec"]);
    let status = match kind {
        "SelfSubjectReview" => tree!({"userInfo": call.user.to_value()}),
        "SelfSubjectRulesReview" if spec["namespace"].is_zero() => {
            return Err(Status::bad_request("no namespace on request"));
        }
        "SelfSubjectRulesReview" => rules(&state.server.rules_for(&call.user, spec["namespace"].str())),
        "TokenReview" if spec["token"].is_zero() => {
            return Err(Status::bad_request("token is required for TokenReview in authentication"));
        }
        "TokenReview" => match api.identify(state, spec["token"].str(), spec["audiences"].items()) {
            Ok((identity, audiences)) => {
                let mut status = tree!({"authenticated": true, "user": identity.user.to_value()});
                status.set("audiences", if audiences.is_null() { &spec["audiences"] } else { &audiences });
                status
            }
            Err(why) => tree!({"user": {}, "error": why}),
        },
        _ => {
            check_access_review(spec, &route.target)?;
            let groups = spec["groups"].items().iter().map(|group| group.str().into()).collect();
            let named = User { name: spec["user"].str().into(), groups, ..User::default() };
            access(&state.server, if kind == "SelfSubjectAccessReview" { &call.user } else { &named }, spec)
        }
    };
    review.set("status", status);
    Ok(Reply { status: 201, ..Reply::ok(review) })
}

fn rules(rules: &[Value]) -> Value {
    let with = |field: &str| Value::list(rules.iter().filter(|rule| !rule[field].is_zero()));
    tree!({"incomplete": false, "resourceRules": with("resources"), "nonResourceRules": with("nonResourceURLs")})
}

fn access(server: &Server, user: &User, spec: &Value) -> Value {
    let permission = match &spec["resourceAttributes"] {
        Value::Null => {
            let [verb, path] = ["verb", "path"].map(|field| spec["nonResourceAttributes"][field].str());
            Permission { url: path.into(), ..Permission::new(verb, "", "") }
        }
        attributes => {
            let [verb, group, resource, subresource, namespace, name] =
                ["verb", "group", "resource", "subresource", "namespace", "name"].map(|field| attributes[field].str());
            let slash = if subresource.is_empty() { "" } else { "/" };
            Permission::new(verb, group, &format!("{resource}{slash}{subresource}")).on(namespace, name)
        }
    };
    let outcome = server.authorize(user, &permission);
    let mut status = tree!({"allowed": outcome.is_ok()});
    status.set("reason", outcome.ok().filter(|reason| !reason.is_empty()));
    status
}

fn read(route: &Route, call: &Call) -> Result<Value, Status> {
    let Target { api_version, kind, namespace, .. } = &route.target;
    let refuse = |why: String| Status::undecodable(api_version, kind, why);
    let mut review = route.resource.as_typed(&write::request(route, call)?.0.body).map_err(refuse)?;
    for (path, expected) in [("apiVersion", api_version), ("kind", kind), ("metadata.namespace", namespace)] {
        let stated = review.at(path);
        if !stated.is_zero() && !expected.is_empty() && stated != expected.as_str() {
            return Err(refuse(format!("its {path} is {stated}, and the URL's is {:?}", expected.as_str())));
        }
        review.set(path, (!expected.is_empty()).then(|| expected.clone()));
    }
    Ok(review)
}

fn check_access_review(spec: &Value, target: &Target) -> Result<(), Status> {
    let (resource, other) = (&spec["resourceAttributes"], &spec["nonResourceAttributes"]);
    let is_local = !target.namespace.is_empty();
    let names_nobody = spec["user"].is_zero() && spec["groups"].is_zero();
    let faults = [
        (
            resource.is_set() && other.is_set(),
            "nonResourceAttributes",
            "cannot be specified in combination with resourceAttributes",
        ),
        (
            resource.is_null() && other.is_null(),
            "resourceAttributes",
            "exactly one of nonResourceAttributes or resourceAttributes must be specified",
        ),
        (
            target.kind != "SelfSubjectAccessReview" && names_nobody,
            "user",
            "at least one of user or group must be specified",
        ),
        (
            is_local && resource.is_set() && resource["namespace"] != target.namespace.as_str(),
            "resourceAttributes.namespace",
            "must match metadata.namespace",
        ),
        (is_local && other.is_set(), "nonResourceAttributes", "disallowed on this kind of request"),
    ];
    let found = faults.into_iter().filter(|(applies, ..)| *applies);
    let causes: Vec<_> = found.map(|(_, field, why)| Cause::invalid(format!("spec.{field}"), why)).collect();
    if causes.is_empty() { Ok(()) } else { Err(Status::invalid("", "", causes)) }
}
