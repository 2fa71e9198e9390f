//! The kinds that are questions, and store nothing. There is no RBAC here, so every answer is yes.

use std::sync::Arc;

use http::Method;
use http::header::AUTHORIZATION;
use reconcile_sim_apiserver::{Catalog, Cause, Status, Target};
use reconcile_sim_tree::{Value, tree};

use super::call::Call;
use super::gaps::Gaps;
use super::reply::{Reply, not_allowed};
use super::route::Route;
use super::write;

/// The answer, if the call is a review.
pub(super) fn reply(gaps: &mut Gaps, call: &Call) -> Option<Result<Reply, Status>> {
    let route = route(call)?;
    Some(if call.http.method() == Method::POST { review(gaps, &route, call) } else { Err(not_allowed()) })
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

fn review(gaps: &mut Gaps, route: &Route, call: &Call) -> Result<Reply, Status> {
    let mut review = read(route, call)?;
    let (kind, spec) = (route.target.kind.as_str(), &review["spec"]);
    let mut guess = None;
    let status = match kind {
        "SelfSubjectReview" => tree!({"userInfo": user(call)}),
        "SelfSubjectRulesReview" if spec["namespace"].is_zero() => {
            return Err(Status::bad_request("no namespace on request"));
        }
        "SelfSubjectRulesReview" => tree!({
            "incomplete": false,
            "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]}],
            "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}],
        }),
        "TokenReview" if spec["token"].is_zero() => {
            return Err(Status::bad_request("token is required for TokenReview in authentication"));
        }
        "TokenReview" => {
            let own = call.http.headers().get(AUTHORIZATION).and_then(|value| value.as_bytes().get("Bearer ".len()..));
            if own != Some(spec["token"].str().as_bytes()) {
                guess = Some("not modelled: authentication, so a TokenReview accepts any token");
            }
            let mut status = tree!({"authenticated": true, "user": user(call)});
            status.copy_from(spec, "audiences");
            status
        }
        _ => {
            check_access_review(spec, &route.target)?;
            if kind != "SelfSubjectAccessReview" && !spec["groups"].contains("system:masters") {
                guess = Some("not modelled: RBAC, so a SubjectAccessReview allows everything");
            }
            tree!({"allowed": true})
        }
    };
    review.set("status", status);
    guess.inspect(|guess| gaps.note(guess));
    let mut reply = Reply::ok(review);
    reply.status = 201;
    reply.warnings.extend(guess.map(String::from));
    Ok(reply)
}

fn read(route: &Route, call: &Call) -> Result<Value, Status> {
    let Target { api_version, kind, namespace, .. } = &route.target;
    let refuse = |why: String| Status::bad_request(format!("the body cannot be handled as a {kind}: {why}"));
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
    if causes.is_empty() { Ok(()) } else { Err(Status::invalid(&target.kind, "", causes)) }
}

fn user(call: &Call) -> Value {
    let name = call.sender.caller().name();
    tree!({"username": name, "uid": name, "groups": ["system:masters", "system:authenticated"]})
}
