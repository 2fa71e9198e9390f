//! One case's conversation with one server.

use std::sync::LazyLock;

use reconcile_sim_serve::Api;
use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{Value, tree};
use regex::{Captures, Regex};

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{(\d+(?:\.\w+)+)\}").expect("the pattern is valid"));

/// A server, real or fake.
pub trait Endpoint {
    /// Sends a request as the user agent `conformance`. Returns the status and the body.
    fn send(&self, method: &str, path: &str, content_type: &str, body: &str) -> (u16, String);
}

impl Endpoint for Api {
    fn send(&self, method: &str, path: &str, content_type: &str, body: &str) -> (u16, String) {
        let request = http::Request::builder().method(method).uri(path).header("Content-Type", content_type);
        let request = request.header("User-Agent", "conformance").body(body.to_owned().into());
        let response = self.handle(&request.expect("a case's method and path are well formed"));
        (response.status().as_u16(), response.into_body())
    }
}

/// A namespace, and the answers so far.
pub struct Session<'a> {
    endpoint: &'a dyn Endpoint,
    namespace: &'a str,
    answers: Value,
}

impl<'a> Session<'a> {
    /// Creates the namespace.
    pub fn start(endpoint: &'a dyn Endpoint, namespace: &'a str) -> Self {
        let session = Self { endpoint, namespace, answers: Value::Null };
        session.send(&tree!({"method": "POST", "path": "/api/v1/namespaces", "body": {"metadata": {"name": "${ns}"}}}));
        session
    }

    /// Sends a case's next step. Returns the status and the answer, with `${ns}` put back.
    pub fn play(&mut self, step: &Value) -> (u16, Value) {
        let (status, answer) = self.send(step);
        self.answers.make_list().push(answer.clone());
        (status, answer)
    }

    /// Sends a request that is no step of the case.
    pub fn send(&self, step: &Value) -> (u16, Value) {
        let body = match self.resolve(&step["body"]) {
            Value::Null => String::new(),
            Value::Text(text) => text.into(),
            document => document.to_string(),
        };
        let place = |text: &str| text.replace("${ns}", self.namespace);
        let content_type = step["contentType"].as_str().unwrap_or("application/json");
        let (status, text) = self.endpoint.send(
            step["method"].str(),
            &place(self.resolve(&step["path"]).str()),
            content_type,
            &place(&body),
        );
        (status, json::parse(&text.replace(self.namespace, "${ns}"), Repeats::Replace).unwrap_or_default().value)
    }

    fn resolve(&self, value: &Value) -> Value {
        let look_up = |found: &Captures| {
            found[1]
                .split('.')
                .fold(&self.answers, |value, part| part.parse().map_or(&value[part], |index: usize| &value[index]))
        };
        match value {
            Value::Map(map) => Value::map(map.entries().iter().map(|(key, inner)| (key.clone(), self.resolve(inner)))),
            Value::List(items) => Value::list(items.iter().map(|item| self.resolve(item))),
            Value::Text(text) => match REFERENCE.captures(text) {
                Some(found) if found[0] == **text => look_up(&found).clone(),
                Some(_) => {
                    REFERENCE.replace_all(text, |found: &Captures| look_up(found).str().to_owned()).as_ref().into()
                }
                None => value.clone(),
            },
            other => other.clone(),
        }
    }
}
