//! The fake's requests, as HTTP to the real server.

use anyhow::Result;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reconcile_sim_apiserver::{Catalog, Object, Request, Status, Target, Verb};
use reconcile_sim_tree::Value;
use reconcile_sim_tree::json::{self, Repeats};

use crate::real::Client;

fn collection(catalog: &Catalog, target: &Target) -> Option<String> {
    let resource = catalog.find(&target.api_version, &target.kind)?;
    let root = if target.group().is_empty() { "api" } else { "apis" };
    let scope = if resource.namespaced { format!("/namespaces/{}", escape(&target.namespace)) } else { String::new() };
    Some(format!("/{root}/{}{scope}/{}", target.api_version, resource.plural))
}

pub(crate) fn path(catalog: &Catalog, target: &Target) -> Option<String> {
    Some(format!("{}/{}", collection(catalog, target)?, escape(&target.name)))
}

pub(crate) fn send(real: &Client, catalog: &Catalog, request: &Request) -> Result<(u16, Result<Object, Status>)> {
    let (method, content_type) = match request.verb {
        Verb::Create => ("POST", "application/json"),
        Verb::Update => ("PUT", "application/json"),
        Verb::Delete => ("DELETE", "application/json"),
        Verb::MergePatch => ("PATCH", "application/merge-patch+json"),
        Verb::StrategicPatch => ("PATCH", "application/strategic-merge-patch+json"),
        Verb::JsonPatch => ("PATCH", "application/json-patch+json"),
        Verb::Apply => ("PATCH", "application/apply-patch+yaml"),
    };
    let path = if method == "POST" { collection(catalog, &request.target) } else { path(catalog, &request.target) };
    let Some(mut url) = path else { return Ok((404, Err(Status::not_served()))) };
    url.extend(request.subresource.map(|part| format!("/{}", part.name())));
    url += &format!("?fieldManager={}", escape(&request.manager));
    url.extend((request.force && request.verb == Verb::Apply).then_some("&force=true"));
    url.extend(request.dry_run.then_some("&dryRun=All"));
    url.extend(request.strict.then_some("&fieldValidation=Strict"));
    let body = if request.body.is_null() { String::new() } else { request.body.to_string() };
    let (status, text) = real.send(method, &url, content_type, &body)?;
    if status < 300 {
        return Ok((status, Ok(Object::from_value(parse(&text)?))));
    }
    Ok((status, Err(Status::from_value(status, &parse(&text).unwrap_or(Value::Null)))))
}

pub(crate) fn parse(text: &str) -> Result<Value> {
    Ok(json::parse(text, Repeats::Replace)?.value)
}

fn escape(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}
