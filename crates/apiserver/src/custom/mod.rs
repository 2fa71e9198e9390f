//! Custom resources: what a CRD defines, and how its schema prunes and defaults an object.

mod establish;
mod prune;
mod types;

use std::sync::OnceLock;

use reconcile_sim_tree::{Text, Value};

pub(crate) use self::establish::{APPROVAL, established, is_protected};
pub(crate) use self::prune::has_unknown_fields;
use crate::kinds::Rules;
use crate::resource::{Derived, ScalePaths};
use crate::webhooks::ConversionWebhook;
use crate::{Kubernetes, Resource};

/// One version of a CRD.
pub(crate) struct Custom {
    /// Its `openAPIV3Schema`.
    pub(crate) schema: Value,
    /// Its CRD's `spec.names`.
    pub(crate) names: Value,
    /// Its `additionalPrinterColumns`.
    pub(crate) printer_columns: Value,
    pub(crate) served: bool,
    pub(crate) selectable_fields: Vec<Text>,
    pub(crate) conversion_webhook: Option<ConversionWebhook>,
    /// Whether its CRD is being deleted.
    pub(crate) terminating: bool,
    has_rules: OnceLock<bool>,
}

impl Custom {
    /// Whether its schema has a CEL rule anywhere.
    pub(crate) fn has_rules(&self) -> bool {
        *self.has_rules.get_or_init(|| has_rules(&self.schema))
    }
}

fn has_rules(schema: &Value) -> bool {
    schema.entries().iter().any(|(keyword, stated)| match keyword.as_str() {
        "x-kubernetes-validations" => !stated.is_zero(),
        "items" | "additionalProperties" => has_rules(stated),
        "properties" => stated.entries().iter().any(|(_, property)| has_rules(property)),
        _ => false,
    })
}

/// The name of the version that a CRD stores.
pub(crate) fn storage_version(definition: &Value) -> Option<&Value> {
    definition
        .at("spec.versions")
        .items()
        .iter()
        .find(|version| version["storage"].is_true())
        .map(|version| &version["name"])
}

/// A resource for each version of a CRD.
pub(crate) fn resources(kubernetes: Kubernetes, definition: &Value) -> impl Iterator<Item = Resource> {
    let spec = &definition["spec"];
    let api_version = |name: &Value| Text::from(format!("{}/{}", spec["group"].str(), name.str()));
    spec["versions"].items().iter().map(move |version| {
        let schema = version.at("schema.openAPIV3Schema");
        let scale = version.at("subresources.scale");
        let path = |name: &str| scale[name].as_str().map(|path| Text::from(path.trim_start_matches('.')));
        let paths = path("specReplicasPath").zip(path("statusReplicasPath"));
        Resource {
            api_version: api_version(&version["name"]),
            kind: spec.at("names.kind").str().into(),
            plural: spec.at("names.plural").str().into(),
            namespaced: spec["scope"] != "Cluster",
            ty: types::of_resource(schema),
            storage_version: api_version(storage_version(definition).unwrap_or(&version["name"])),
            has_status: version.at("subresources.status").is_set(),
            scale: paths.map(|(wanted, current)| ScalePaths { wanted, current, selector: path("labelSelectorPath") }),
            kubernetes,
            rules: Rules::CUSTOM,
            custom: Some(Custom {
                schema: schema.clone(),
                names: spec["names"].clone(),
                printer_columns: version["additionalPrinterColumns"].clone(),
                served: version["served"].is_true(),
                selectable_fields: version["selectableFields"]
                    .items()
                    .iter()
                    .map(|field| field["jsonPath"].str().trim_start_matches('.').into())
                    .collect(),
                conversion_webhook: ConversionWebhook::of(&spec["conversion"]),
                terminating: definition.at("metadata.deletionTimestamp").is_set(),
                has_rules: OnceLock::new(),
            }),
            derived: Derived::default(),
        }
    })
}
