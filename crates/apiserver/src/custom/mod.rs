//! Custom resources: what a CRD defines, and how its schema prunes and defaults an object.

mod establish;
mod prune;
mod types;

use std::sync::OnceLock;

use reconcile_sim_tree::{Text, Value};

pub(crate) use self::establish::established;
pub(crate) use self::prune::has_unknown_fields;
pub(crate) use self::types::type_of_resource;
use crate::api::version_order::rank;
use crate::client_config::{Endpoint, ServiceRoute, review_version};

/// One version of a CRD.
pub(crate) struct Custom {
    /// Its `openAPIV3Schema`.
    pub(crate) schema: Value,
    /// Its CRD's `spec.names`.
    pub(crate) names: Value,
    /// Its `additionalPrinterColumns`.
    pub(crate) printer_columns: Value,
    pub(crate) served: bool,
    /// What its clients are warned of, if it is deprecated.
    pub(crate) deprecation: Option<String>,
    pub(crate) selectable_fields: Vec<Text>,
    pub(crate) conversion_webhook: Option<ConversionWebhook>,
    /// Whether its CRD is being deleted.
    pub(crate) terminating: bool,
    has_rules: OnceLock<bool>,
}

impl Custom {
    /// `version` is one of `definition`'s `spec.versions`.
    pub(crate) fn of(definition: &Value, version: &Value, routes: &[ServiceRoute]) -> Self {
        let selectable = version["selectableFields"].items().iter();
        Self {
            schema: version.at("schema.openAPIV3Schema").clone(),
            names: definition.at("spec.names").clone(),
            printer_columns: version["additionalPrinterColumns"].clone(),
            served: version["served"].is_true(),
            deprecation: version["deprecated"].is_true().then(|| deprecation(&definition["spec"], version)),
            selectable_fields: selectable.map(|field| field["jsonPath"].str().trim_start_matches('.').into()).collect(),
            conversion_webhook: ConversionWebhook::of(definition.at("spec.conversion"), routes),
            terminating: definition.at("metadata.deletionTimestamp").is_set(),
            has_rules: OnceLock::new(),
        }
    }

    /// Whether its schema has a CEL rule anywhere.
    pub(crate) fn has_rules(&self) -> bool {
        *self.has_rules.get_or_init(|| has_rules(&self.schema))
    }
}

fn deprecation(spec: &Value, version: &Value) -> String {
    if let Some(text) = version["deprecationWarning"].as_str() {
        return text.into();
    }
    let (own, spell) =
        (version["name"].str(), |name| format!("{}/{name} {}", spec["group"].str(), spec.at("names.kind").str()));
    let current = spec["versions"].items().iter().filter(|it| it["served"].is_true() && !it["deprecated"].is_true());
    match current.map(|it| it["name"].str()).filter(|name| rank(name) < rank(own)).min_by_key(|name| rank(name)) {
        Some(successor) => format!("{} is deprecated; use {}", spell(own), spell(successor)),
        None => format!("{} is deprecated", spell(own)),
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

/// A CRD's `spec.conversion.webhook`.
pub(crate) struct ConversionWebhook {
    /// Or why it is not called.
    pub(crate) endpoint: Result<Endpoint, &'static str>,
    pub(crate) review_version: &'static str,
}

impl ConversionWebhook {
    fn of(conversion: &Value, routes: &[ServiceRoute]) -> Option<Self> {
        (conversion["strategy"] == "Webhook").then(|| Self {
            endpoint: Endpoint::of(conversion.at("webhook.clientConfig"), routes),
            review_version: review_version(conversion.at("webhook.conversionReviewVersions")),
        })
    }
}
