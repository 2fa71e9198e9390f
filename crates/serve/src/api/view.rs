//! The form of an answer that the `Accept` header asks for.

use http::header::ACCEPT;
use reconcile_sim_apiserver::{Resource, Status};
use reconcile_sim_tree::Value;

use super::call::Call;

/// How one client wants to see objects.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct View {
    form: Form,
    /// The API version of a form that is not the object's own.
    version: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Form {
    Whole,
    Metadata,
    MetadataList,
}

impl View {
    pub(super) const WHOLE: Self = Self { form: Form::Whole, version: "" };

    /// The client's first choice among the forms that are served. Answers are always JSON.
    pub(super) fn of(call: &Call) -> Result<Self, Status> {
        let header = call.http.headers().get(ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if header.is_empty() {
            return Ok(Self::WHOLE);
        }
        let mut ranges: Vec<_> = header.split(',').collect();
        ranges.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        ranges.iter().find_map(|range| Self::named(range)).ok_or_else(|| not_acceptable(&ranges))
    }

    fn named(range: &str) -> Option<Self> {
        if !matches!(media_type(range), "application/json" | "application/*" | "*/*") {
            return None;
        }
        let version = match (parameter(range, "as"), parameter(range, "g"), parameter(range, "v")) {
            (None, None, None) => return Some(Self::WHOLE),
            (_, Some("meta.k8s.io"), Some("v1")) => "meta.k8s.io/v1",
            (_, Some("meta.k8s.io"), Some("v1beta1")) => "meta.k8s.io/v1beta1",
            _ => return None,
        };
        let form = match parameter(range, "as")? {
            "PartialObjectMetadata" => Form::Metadata,
            "PartialObjectMetadataList" => Form::MetadataList,
            _ => return None,
        };
        Some(Self { form, version })
    }

    /// One object, such as that of a watch event. A `Status` stays as it is.
    pub(super) fn object(&self, _resource: &Resource, object: Value) -> Value {
        match self.form {
            _ if object["kind"] == "Status" && object["apiVersion"] == "v1" => object,
            Form::Whole => object,
            Form::Metadata | Form::MetadataList => self.metadata(&object),
        }
    }

    /// A list with `items` and `metadata`.
    pub(super) fn list(&self, _resource: &Resource, list: Value) -> Value {
        if self.form == Form::Whole {
            return list;
        }
        let mut answer = self.envelope("PartialObjectMetadataList", &list["metadata"]);
        answer.insert("items", Value::list(list["items"].items().iter().map(|item| self.metadata(item))));
        answer
    }

    fn metadata(&self, object: &Value) -> Value {
        self.envelope("PartialObjectMetadata", &object["metadata"])
    }

    fn envelope(&self, kind: &str, metadata: &Value) -> Value {
        Value::map([("apiVersion", self.version.into()), ("kind", kind.into()), ("metadata", metadata.clone())])
    }
}

fn media_type(range: &str) -> &str {
    range.split(';').next().unwrap_or_default().trim()
}

fn parameter<'a>(range: &'a str, name: &str) -> Option<&'a str> {
    range.split(';').skip(1).find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
}

fn weight(range: &str) -> f32 {
    parameter(range, "q").map_or(1.0, |weight| weight.parse().unwrap_or_default())
}

fn not_acceptable(ranges: &[&str]) -> Status {
    let real_server_has = |name: &&str| matches!(*name, "application/vnd.kubernetes.protobuf" | "application/yaml");
    let message = match ranges.iter().map(|range| media_type(range)).find(real_server_has) {
        Some(name) => format!("not modelled: answers in {name}; accept application/json too"),
        None => "only the following media types are accepted: application/json".into(),
    };
    Status::new(406, "NotAcceptable", message)
}
