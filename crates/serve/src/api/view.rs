//! The form of an answer that the `Accept` header asks for.

use std::time::{SystemTime, UNIX_EPOCH};

use http::header::ACCEPT;
use reconcile_sim_apiserver::{Columns, Resource, Status};
use reconcile_sim_tree::Value;

use super::call::Call;

/// How one client wants to see objects.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct View {
    form: Form,
    /// The API version of a form that is not the object's own.
    version: &'static str,
    is_list: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Form {
    Whole,
    Metadata,
    MetadataList,
    Table(Included),
}

/// What each row of a table holds besides its cells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Included {
    Nothing,
    Metadata,
    Object,
}

impl View {
    pub(super) const WHOLE: Self = Self { form: Form::Whole, version: "", is_list: false };

    /// The client's first choice among the forms that are served. Answers are always JSON.
    pub(super) fn of(call: &Call) -> Result<Self, Status> {
        let header = call.http.headers().get(ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if header.is_empty() {
            return Ok(Self::WHOLE);
        }
        let mut ranges: Vec<_> = header.split(',').collect();
        ranges.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        let mut view = ranges.iter().find_map(|range| Self::named(range)).ok_or_else(|| not_acceptable(&ranges))?;
        if let Form::Table(included) = &mut view.form {
            *included = match call.option("includeObject").unwrap_or_default() {
                "None" => Included::Nothing,
                "Metadata" | "" => Included::Metadata,
                "Object" => Included::Object,
                _ => return Err(Status::bad_request("includeObject must be Metadata, Object, None, or empty")),
            };
        }
        Ok(view)
    }

    /// Refuses a form that is only for lists, or only for objects, where the answer will be the other. The real server
    /// does so only after it has made the write.
    pub(super) fn fitting(mut self, is_list: bool) -> Result<Self, Status> {
        let message = match self.form {
            Form::Metadata if is_list => "you requested PartialObjectMetadata, but the requested object is a list",
            Form::MetadataList if !is_list => {
                "you requested PartialObjectMetadataList, but the requested object is not a list"
            }
            _ => {
                self.is_list = is_list;
                return Ok(self);
            }
        };
        Err(Status::new(406, "NotAcceptable", message))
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
            "Table" => Form::Table(Included::Metadata),
            "PartialObjectMetadata" => Form::Metadata,
            "PartialObjectMetadataList" => Form::MetadataList,
            _ => return None,
        };
        Some(Self { form, version, is_list: false })
    }

    /// The list or the object that [`fitting`](Self::fitting) was told of.
    pub(super) fn answer(&self, resource: &Resource, body: Value) -> Value {
        if self.is_list { self.list(resource, body) } else { self.object(resource, body) }
    }

    /// One object, such as that of a watch event. A `Status` stays as it is.
    pub(super) fn object(&self, resource: &Resource, object: Value) -> Value {
        match self.form {
            _ if object["kind"] == "Status" && object["apiVersion"] == "v1" => object,
            Form::Whole => object,
            Form::Metadata | Form::MetadataList => self.metadata(&object),
            Form::Table(_) => {
                let metadata = Value::map([("resourceVersion", object.at("metadata.resourceVersion").str().into())]);
                let is_scale = object["kind"] == "Scale" && object["apiVersion"] == "autoscaling/v1";
                let columns = if is_scale { Columns::of_built_in("Scale") } else { Columns::of(resource) };
                self.table(resource, &columns, &metadata, &[object])
            }
        }
    }

    fn list(&self, resource: &Resource, list: Value) -> Value {
        let (metadata, items) = (&list["metadata"], list["items"].items());
        match self.form {
            Form::Whole => list,
            Form::Metadata | Form::MetadataList => {
                let mut answer = self.envelope("PartialObjectMetadataList", metadata);
                answer.insert(
                    "items",
                    (!items.is_empty()).then(|| Value::list(items.iter().map(|it| self.metadata(it)))),
                );
                answer
            }
            Form::Table(_) => self.table(resource, &Columns::of(resource), metadata, items),
        }
    }

    fn table(&self, resource: &Resource, columns: &Columns, metadata: &Value, objects: &[Value]) -> Value {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().cast_signed();
        let row = |object: &Value| {
            let included = match self.form {
                Form::Table(Included::Metadata) => self.metadata(object),
                Form::Table(Included::Object) => {
                    let mut whole = object.clone();
                    whole.set_default("apiVersion", resource.api_version.clone());
                    whole.set_default("kind", resource.kind.clone());
                    whole
                }
                _ => Value::Null,
            };
            Value::map([("cells", columns.cells(object, now)), ("object", included)])
        };
        let mut table = self.envelope("Table", metadata);
        table.insert("columnDefinitions", columns.definitions());
        table.insert("rows", Value::list(objects.iter().map(row)));
        table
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
