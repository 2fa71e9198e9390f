//! One kind in one API version.

use std::sync::OnceLock;

use reconcile_sim_tree::{Text, Value};

use crate::api::definition::storage_version;
use crate::client_config::ServiceRoute;
use crate::custom::{ConversionWebhook, Custom, type_of_resource};
use crate::decode::{Decoded, Route, decode};
use crate::features::Feature;
use crate::kinds::{self, Rules};
use crate::managed_fields::FieldSet;
use crate::schema::Type;
use crate::schema::table::Line;
use crate::target::qualified;
use crate::{Kubernetes, ObjectId, Status, Subresource, Target, conversion, defaults, group_of};

/// What the server knows about a kind.
pub struct Resource {
    /// Such as `apps/v1`.
    pub api_version: Text,
    /// Such as `Deployment`.
    pub kind: Text,
    /// Its name in URLs.
    pub plural: Text,
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
    /// The type of its objects.
    pub ty: Type,
    pub(crate) kubernetes: Kubernetes,
    pub(crate) storage_version: Text,
    pub(crate) has_status: bool,
    pub(crate) scale: Option<ScalePaths>,
    pub(crate) rules: Rules,
    pub(crate) custom: Option<Custom>,
    derived: Derived,
}

/// Where the parts of a `Scale` lie in an object, as dotted paths.
pub(crate) struct ScalePaths {
    pub(crate) wanted: Text,
    pub(crate) current: Text,
    pub(crate) selector: Option<Text>,
}

/// What is worked out on first use.
#[derive(Default)]
struct Derived {
    zero: OnceLock<Value>,
    reset_fields: [OnceLock<FieldSet>; 4],
}

impl Resource {
    pub(crate) fn built_in(kubernetes: Kubernetes, line: Line) -> Self {
        let (api_version, kind) = (line.word(0), line.word(1));
        let has = |subresource| line.list("subresources").any(|name| name == subresource);
        let scale = || ScalePaths {
            wanted: "spec.replicas".into(),
            current: "status.replicas".into(),
            selector: Some("spec.selector".into()),
        };
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            plural: line.word(2).into(),
            namespaced: line.has("namespaced"),
            ty: kubernetes.table().named(line.word(3)).clone(),
            kubernetes,
            storage_version: conversion::storage_version(kind).unwrap_or(api_version).into(),
            has_status: has("status"),
            scale: has("scale").then(scale),
            rules: Rules::of(kind, kubernetes),
            custom: None,
            derived: Derived::default(),
        }
    }

    /// `version` is one of the `spec.versions` of `definition`, a CRD.
    pub(crate) fn defined_by(
        kubernetes: Kubernetes,
        definition: &Value,
        version: &Value,
        routes: &[ServiceRoute],
    ) -> Self {
        let spec = &definition["spec"];
        let api_version = |name: &Value| Text::from(format!("{}/{}", spec["group"].str(), name.str()));
        let scale = version.at("subresources.scale");
        let path = |name: &str| scale[name].as_str().map(|path| Text::from(path.trim_start_matches('.')));
        let paths = path("specReplicasPath").zip(path("statusReplicasPath"));
        let custom = Custom::of(definition, version, routes);
        Self {
            api_version: api_version(&version["name"]),
            kind: spec.at("names.kind").str().into(),
            plural: spec.at("names.plural").str().into(),
            namespaced: spec["scope"] != "Cluster",
            ty: type_of_resource(&custom.schema),
            kubernetes,
            storage_version: api_version(storage_version(definition).unwrap_or(&version["name"])),
            has_status: version.at("subresources.status").is_set(),
            scale: paths.map(|(wanted, current)| ScalePaths { wanted, current, selector: path("labelSelectorPath") }),
            rules: Rules::of_custom(kubernetes),
            custom: Some(custom),
            derived: Derived::default(),
        }
    }

    /// Whether a CRD defines it.
    pub fn is_custom(&self) -> bool {
        self.custom.is_some()
    }

    /// Whether it is the built-in kind of this name.
    pub fn is(&self, kind: &str) -> bool {
        self.kind == kind && !self.is_custom()
    }

    /// Such as `deployments.apps`.
    pub(crate) fn group_resource(&self) -> String {
        qualified(&self.plural, group_of(&self.api_version))
    }

    /// Such as `Deployment.apps`.
    pub(crate) fn group_kind(&self) -> String {
        qualified(&self.kind, if self.is("Event") { "" } else { group_of(&self.api_version) })
    }

    /// Whether the object at this address is one of its own, in whichever version.
    pub fn holds(&self, target: &Target) -> bool {
        let is_in_either_group = self.is("Event") && matches!(target.group(), "" | "events.k8s.io");
        target.kind == self.kind && (target.group() == group_of(&self.api_version) || is_in_either_group)
    }

    /// Whether it has this subresource.
    pub fn serves(&self, subresource: Subresource) -> bool {
        match subresource {
            Subresource::Status => self.has_status,
            Subresource::Scale => self.scale.is_some(),
            Subresource::Finalize => self.is("Namespace"),
            Subresource::Binding | Subresource::Eviction => self.is("Pod"),
            Subresource::Approval => self.is("CertificateSigningRequest"),
        }
    }

    /// Whether the real server gives this built-in kind a subresource of this name, be it modelled or not.
    pub fn has_subresource(&self, name: &str) -> bool {
        self.kubernetes
            .table()
            .resource(&self.api_version, &self.kind)
            .is_some_and(|line| line.list("subresources").any(|it| it == name))
    }

    /// The dotted path of the field that its `scale` subresource sets.
    pub fn replicas_path(&self) -> Option<&str> {
        self.scale.as_ref().map(|scale| scale.wanted.as_str())
    }

    /// The dotted path that a label of a `fieldSelector` tests, and its value where that field is absent.
    pub fn selected_by<'a>(&self, label: &'a str) -> Result<(&'a str, &'static str), Status> {
        let is_listed = self.custom.as_ref().is_some_and(|it| it.selectable_fields.iter().any(|field| field == label));
        if is_listed || matches!(label, "metadata.name" | "metadata.namespace") {
            return Ok((label, ""));
        }
        let own = || kinds::selectable_fields(&self.api_version, if self.is_custom() { "" } else { &self.kind });
        match own().find(|[known, ..]| *known == label) {
            Some([_, path, absent]) => Ok((path, absent)),
            None if self.is_custom() || own().next().is_some() => {
                Err(Status::bad_request(format!("field label not supported: {label}")))
            }
            None => Err(Status::bad_request(format!(
                r#"{label:?} is not a known field selector: only "metadata.name", "metadata.namespace""#
            ))),
        }
    }

    /// The dotted path of its pod spec, if it is a Pod or holds a template for one.
    pub fn pod_spec_path(&self) -> Option<&'static str> {
        let places = ["spec.template.spec", "spec.jobTemplate.spec.template.spec", "template.spec", "spec"];
        places.into_iter().find(|path| self.ty.at(path).name() == "core.v1.PodSpec")
    }

    /// `object` after a trip through a typed Go client, which knows no defaults. A custom resource stays as it is.
    pub fn as_typed(&self, object: &Value) -> Result<Value, String> {
        self.as_typed_like(object, &Value::Null)
    }

    /// The same, and quicker for each part that it shares with `live`, a stored object.
    pub fn as_typed_like(&self, object: &Value, live: &Value) -> Result<Value, String> {
        self.through(object, Route::Json, live)
    }

    /// The same for a typed client's create or PUT, which travels as protobuf.
    pub fn as_protobuf(&self, object: &Value, live: &Value) -> Result<Value, String> {
        self.through(object, Route::Protobuf, live)
    }

    fn through(&self, object: &Value, route: Route, known: &Value) -> Result<Value, String> {
        if self.is_custom() { Ok(object.clone()) } else { Ok(decode(object, &self.ty, route, known)?.value) }
    }

    /// `object` as the server decodes it, with its static defaults.
    pub fn with_defaults(&self, object: &Value) -> Result<Value, String> {
        let mut object = self.decode(object, Route::Json, &Value::Null)?.value;
        self.default(&mut object, &Value::Null);
        Ok(object)
    }

    /// An object of any version of this kind, in this version.
    pub fn convert(&self, object: &Value) -> Value {
        if object["apiVersion"] == self.api_version.as_str() {
            return object.clone();
        }
        let mut converted =
            if self.is_custom() { object.clone() } else { conversion::convert(object, &self.api_version) };
        converted.set("apiVersion", self.api_version.clone());
        self.decode(&converted, Route::Json, &Value::Null).map_or(converted, |decoded| decoded.value)
    }

    /// Parts that `object` shares with `known`, which is decoded already, may be skipped.
    pub(crate) fn decode(&self, object: &Value, route: Route, known: &Value) -> Result<Decoded, String> {
        match &self.custom {
            Some(custom) => custom.prune(object, route),
            None => decode(object, &self.ty, route, known),
        }
    }

    /// Parts that `object` shares with `known`, which has its defaults already, may be skipped.
    pub(crate) fn default(&self, object: &mut Value, known: &Value) {
        match &self.custom {
            Some(custom) => custom.default(object),
            None => defaults::fill(object, &self.ty, known),
        }
    }

    /// The object that a create is compared with, to see which fields it set.
    pub(crate) fn zero(&self) -> &Value {
        self.derived.zero.get_or_init(|| {
            let bare =
                Value::map([("apiVersion", self.api_version.clone().into()), ("kind", self.kind.clone().into())]);
            self.as_typed(&bare).unwrap_or(bare)
        })
    }

    pub(crate) fn conversion_webhook(&self) -> Option<&ConversionWebhook> {
        self.custom.as_ref()?.conversion_webhook.as_ref()
    }

    /// Whether it has a conversion webhook that can be called.
    pub(crate) fn converts_by_calling(&self) -> bool {
        self.conversion_webhook().is_some_and(|webhook| webhook.endpoint.is_ok())
    }

    pub(crate) fn is_served(&self) -> bool {
        self.custom.as_ref().is_none_or(|custom| custom.served)
    }

    /// Whether only its `status` subresource can change its status.
    pub(crate) fn guards_status(&self) -> bool {
        self.has_status && (!self.is("ServiceCIDR") || self.kubernetes.has(Feature::ServiceCIDRStatusFieldWiping))
    }

    /// The fields that a write to this part of the object cannot change, and so does not come to own.
    pub(crate) fn reset_fields(&self, subresource: Option<Subresource>) -> &FieldSet {
        let (slot, paths): (_, &[&str]) = match subresource {
            Some(Subresource::Status) => (0, self.rules.status_disowns),
            None if self.is("CertificateSigningRequest") => (1, &["spec", "status"]),
            None | Some(Subresource::Finalize) if self.guards_status() => (1, &["status"]),
            Some(Subresource::Approval) => (3, &["spec", "status.certificate"]),
            _ => (2, &[]),
        };
        self.derived.reset_fields[slot].get_or_init(|| FieldSet::of(paths))
    }

    /// The key of one of its objects in the store, which all versions share.
    pub(crate) fn id(&self, namespace: &str, name: &str) -> ObjectId {
        ObjectId {
            group: group_of(&self.storage_version).into(),
            kind: self.kind.clone(),
            namespace: if self.namespaced { namespace.into() } else { Text::default() },
            name: name.into(),
        }
    }
}
