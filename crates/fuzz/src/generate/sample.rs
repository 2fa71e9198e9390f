//! A plausible value for a field, going by its type and its name. Values come from short lists, so that a mount often
//! names a volume that exists, and two writers often meet on one key.

use reconcile_sim_apiserver::schema::{Field, Type};
use reconcile_sim_tree::{List, Value, tree};

use super::random::{Rng, pick};

const DEEPEST_OPTIONAL: usize = 3;

/// What the schema says of a place in an object.
#[derive(Clone, Copy)]
pub(super) struct FieldSchema<'a> {
    pub(super) ty: &'a Type,
    /// The nearest field at or above it, and the name of the type that declares that.
    field: Option<(&'a Field, &'static str)>,
}

impl<'a> FieldSchema<'a> {
    pub(super) fn of(ty: &'a Type) -> Self {
        Self { ty, field: None }
    }

    pub(super) fn field(self, field: &'a Field) -> Self {
        Self { ty: &field.ty, field: Some((field, self.ty.name())) }
    }

    pub(super) fn item(self) -> Self {
        Self { ty: self.ty.item(), ..self }
    }

    pub(super) fn entry(self) -> Self {
        Self { ty: self.ty.child(""), ..self }
    }

    fn name(self) -> &'a str {
        self.field.map_or("", |(field, _)| &field.name)
    }

    /// The type's name without its group.
    fn owner(self) -> &'static str {
        self.field.and_then(|(_, owner)| owner.rsplit('.').next()).unwrap_or_default()
    }
}

/// An author leaves alone the server's metadata, and anything that would make a real server dial out.
pub(super) fn is_editable(owner: &Type, field: &Field) -> bool {
    match (owner.name(), field.name.as_str()) {
        ("meta.v1.ObjectMeta", name) => matches!(name, "annotations" | "finalizers" | "labels" | "ownerReferences"),
        (_, "apiVersion" | "kind") => owner.field("metadata").is_none(),
        (_, name) => name != "conversion",
    }
}

pub(super) fn zero(ty: &Type) -> Value {
    match ty {
        Type::Bool => false.into(),
        Type::Int32 | Type::Int64 | Type::Float | Type::IntOrString | Type::Quantity => 0.into(),
        Type::Text | Type::Bytes => "".into(),
        Type::List(_) => List::new().into(),
        Type::Map { .. } => Value::EMPTY_MAP,
        _ => Value::Null,
    }
}

pub(super) fn key(schema: FieldSchema, rng: &mut Rng) -> &'static str {
    match (schema.ty.name(), schema.name()) {
        ("ResourceList", _) if schema.owner().contains("Volume") => "storage",
        ("ResourceList", _) => pick(&["cpu", "memory", "cpu", "memory", "ephemeral-storage"], rng),
        (_, "labels" | "annotations" | "matchLabels" | "nodeSelector") => {
            pick(&["a", "b", "tier", "example.com/c"], rng)
        }
        _ => pick(&["a", "b", "c", "d"], rng),
    }
}

pub(super) fn sample(schema: FieldSchema, depth: usize, rng: &mut Rng) -> Value {
    let name = schema.name();
    match schema.ty {
        Type::Bool => rng.bool().into(),
        Type::Int32 | Type::Int64 if name.ends_with("odePort") => rng.i64(30000..30004).into(),
        Type::Int32 | Type::Int64 if name.to_lowercase().ends_with("port") => pick(&[80, 443, 8080, 9090], rng).into(),
        Type::Int32 | Type::Int64 if name == "expirationSeconds" => pick(&[600, 3600], rng).into(),
        Type::Int32 | Type::Int64 => pick(&[1, 1, 2, 3, 10, 30, 100, -1], rng).into(),
        Type::Float => pick(&[Value::Float(0.5), 2.into()], rng),
        Type::IntOrString if name.to_lowercase().ends_with("port") => {
            pick(&[80.into(), 8080.into(), "http".into()], rng)
        }
        Type::IntOrString => pick(&[1.into(), 2.into(), "25%".into(), "50%".into()], rng),
        Type::Quantity => {
            pick(&["1", "1000m", "0.5", "500m", "2", "1Gi", "1024Mi", "1.5Gi", "1e3", "100u"], rng).into()
        }
        Type::Bytes => pick(&["YQ==", "Yg==", "Yw=="], rng).into(),
        Type::Time => pick(&["2024-03-01T10:00:00Z", "2024-03-02T10:00:00+02:00"], rng).into(),
        Type::MicroTime => "2024-03-01T10:00:00.000001Z".into(),
        Type::Text => text(schema, rng).into(),
        Type::Any | Type::Opaque => pick(&[tree!({"a": 1}), tree!({"b": {"c": [true]}})], rng),
        Type::SchemaOr(_) => tree!({"type": "string"}),
        Type::List(_) => Value::list((0..pick(&[1, 1, 2], rng)).map(|_| sample(schema.item(), depth, rng))),
        Type::Map { shape, .. } if shape.fields().is_empty() && shape.rest.is_some() => {
            Value::map((0..pick(&[1, 2], rng)).map(|_| (key(schema, rng), sample(schema.entry(), depth + 1, rng))))
        }
        Type::Map { shape, .. } => {
            let mut value = Value::EMPTY_MAP;
            let odds = shape.fields().len().max(3) * 2 / 3;
            for field in shape.fields().iter().filter(|field| is_editable(schema.ty, field)) {
                // The schema calls a referenced object's name optional, and validation does not.
                if field.required || field.name == "name" || (depth < DEEPEST_OPTIONAL && rng.usize(..odds) == 0) {
                    value.insert(&field.name, sample(schema.field(field), depth + 1, rng));
                }
            }
            value
        }
    }
}

fn text(schema: FieldSchema, rng: &mut Rng) -> String {
    if let Some((field, _)) = schema.field.filter(|(field, _)| !field.allowed.is_empty()) {
        return pick(&field.allowed, rng).into();
    }
    let options: &[&str] = match (schema.owner(), schema.name()) {
        ("LabelSelectorRequirement", "operator") => &["In", "NotIn", "Exists", "DoesNotExist"],
        ("Subject", "kind") => &["User", "Group", "ServiceAccount"],
        ("Subject" | "TypedLocalObjectReference" | "TypedObjectReference", "apiGroup") => &["", "example.com"],
        ("LimitRangeItem", "type") => &["Container", "Pod", "PersistentVolumeClaim"],
        ("MetricSpec" | "MetricStatus", "type") => &["Resource", "Pods", "External", "Object", "ContainerResource"],
        ("MetricTarget", "type") => &["Utilization", "AverageValue", "Value"],
        ("HPAScalingPolicy", "type") => &["Pods", "Percent"],
        ("JSONSchemaProps", "type") => &["object", "string", "integer", "array", "boolean"],
        ("Container" | "EphemeralContainer", "restartPolicy") => &["Always"],
        ("KeyToPath" | "DownwardAPIVolumeFile" | "ServiceAccountTokenProjection", "path") => &["a", "b/c"],
        ("PodOS", "name") => &["linux", "windows"],
        ("ValidatingWebhook" | "MutatingWebhook", "name") => &["a.hooks.example", "b.hooks.example"],
        ("ResourceFieldSelector", "resource") => &["limits.cpu", "requests.memory"],
        ("ObjectFieldSelector" | "OwnerReference", "apiVersion") => &["v1"],
        (_, "resourceName") => &["cpu", "memory"],
        (_, "restartPolicy") => &["NotRequired", "RestartContainer"],
        (_, "fieldPath") => &["metadata.name", "metadata.namespace", "spec.nodeName"],
        (_, "image") => &["app:1", "app:2", "app:latest", "registry.example/app"],
        (_, "finalizers") => &["example.com/a", "example.com/b"],
        (_, "status") => &["True", "False", "Unknown"],
        (_, "reason") => &["Because", "Other"],
        (_, "selectPolicy") => &["Max", "Min", "Disabled"],
        (_, "schedule") => &["0 * * * *", "@daily"],
        (_, "timeZone") => &["Etc/UTC", "Europe/Paris"],
        (_, "expression" | "messageExpression" | "valueExpression" | "rule") => &["true", "1 < 2", "'a'"],
        (_, "url") => &["https://127.0.0.1:1/a"],
        (_, "apiVersion" | "apiVersions" | "admissionReviewVersions") => &["v1", "v1beta1"],
        (_, "verbs") => &["get", "list", "*"],
        (_, "scope") => &["Cluster", "Namespace", "Namespaced", "*"],
        (_, "controller" | "controllerName" | "managedBy" | "loadBalancerClass" | "signerName") => {
            &["example.com/a", "example.com/b"]
        }
        (_, "cidr" | "cidrs" | "podCIDR" | "podCIDRs" | "loadBalancerSourceRanges") => {
            &["192.0.2.0/24", "198.51.100.0/24"]
        }
        (_, "except") => &["192.0.2.0/28"],
        (_, "clusterIP" | "clusterIPs") => &["None", "10.96.0.77"],
        (_, "ip" | "addresses" | "nameservers") => &["192.0.2.1", "192.0.2.2"],
        (_, name) if name.ends_with("IP") || name.ends_with("IPs") => &["192.0.2.1", "192.0.2.2"],
        (_, "path" | "mountPath" | "devicePath" | "workingDir" | "nonResourceURLs") => &["/a", "/b", "/c"],
        _ => &["a", "b", "c", "d"],
    };
    pick(options, rng).into()
}
