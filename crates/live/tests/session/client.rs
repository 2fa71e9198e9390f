//! The least of a Kubernetes client, for an operator in this process.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use http_body_util::BodyExt;
use reconcile_sim_apiserver::{Object, Resource, Status, Target, Verb};
use reconcile_sim_live::Connection;
use reconcile_sim_serve::{Api, Body, Caller};
use reconcile_sim_tree::{Value, json};

#[derive(Clone)]
pub(crate) struct Client(pub(crate) Arc<Api>);

impl Client {
    pub(crate) fn new(connection: &Connection) -> Self {
        Self(Arc::clone(connection.api().unwrap()))
    }

    pub(crate) fn resource(&self, target: &Target) -> Option<Arc<Resource>> {
        self.0.inspect(|server| server.catalog().find(&target.api_version, &target.kind).cloned())
    }

    pub(crate) fn get(&self, target: &Target) -> Option<Object> {
        self.call("GET", &format!("{}/{}", self.collection(target), target.name), "", &Value::Null).ok()
    }

    /// It as a new informer finds it, whose first list accepts any resourceVersion.
    pub(crate) fn get_from_new_cache(&self, target: &Target) -> Option<Value> {
        let list =
            self.call("GET", &format!("{}?resourceVersion=0", self.collection(target)), "", &Value::Null).ok()?;
        list.body["items"].items().iter().find(|item| *item.at("metadata.name") == target.name.as_str()).cloned()
    }

    /// `rest` follows the object's address: a subresource, a query, or both.
    pub(crate) fn send(&self, verb: Verb, target: &Target, rest: &str, body: &Value) -> Result<Object, Status> {
        let (method, media_type) = match verb {
            Verb::Create => ("POST", "json"),
            Verb::Update => ("PUT", "json"),
            Verb::Delete => ("DELETE", "json"),
            Verb::MergePatch => ("PATCH", "merge-patch+json"),
            Verb::StrategicPatch => ("PATCH", "strategic-merge-patch+json"),
            Verb::JsonPatch => ("PATCH", "json-patch+json"),
            Verb::Apply => ("PATCH", "apply-patch+yaml"),
        };
        let name = if verb == Verb::Create { String::new() } else { format!("/{}", target.name) };
        self.call(method, &format!("{}{name}{rest}", self.collection(target)), media_type, body)
    }

    /// The events of all objects of this one's kind and namespace, starting with those that are there.
    pub(crate) fn watch(&self, target: &Target) -> Body {
        self.respond("GET", &format!("{}?watch=true", self.collection(target)), "", &Value::Null).into_body()
    }

    fn collection(&self, target: &Target) -> String {
        let root = if target.group().is_empty() { "api" } else { "apis" };
        let namespace =
            if target.namespace.is_empty() { String::new() } else { format!("/namespaces/{}", target.namespace) };
        let plural = self.resource(target).map_or("unknowns".into(), |resource| resource.plural.clone());
        format!("/{root}/{}{namespace}/{plural}", target.api_version)
    }

    fn call(&self, method: &str, path: &str, media_type: &str, body: &Value) -> Result<Object, Status> {
        let response = self.respond(method, path, media_type, body);
        let code = response.status().as_u16();
        let body = parse(&response.into_body().collect().now_or_never().unwrap().unwrap().to_bytes());
        if code < 400 { Ok(Object::from_value(body)) } else { Err(Status::from_value(code, &body)) }
    }

    fn respond(&self, method: &str, path: &str, media_type: &str, body: &Value) -> http::Response<Body> {
        let request = http::Request::builder().method(method).uri(path).header("User-Agent", "operator");
        let body = if body.is_null() { Bytes::new() } else { body.to_string().into() };
        let request = request.header("Content-Type", format!("application/{media_type}")).body(body).unwrap();
        self.0.respond(Caller::Operator, request).now_or_never().expect("no webhook is called")
    }
}

pub(crate) fn parse(bytes: &[u8]) -> Value {
    json::parse_stored(std::str::from_utf8(bytes).unwrap()).unwrap()
}
