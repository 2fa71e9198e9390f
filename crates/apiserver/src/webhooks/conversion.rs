//! Converting a custom resource by its CRD's webhook.

use std::cell::OnceCell;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reconcile_sim_tree::{Value, tree};

use super::matching::review_version;
use super::{Callout, Calls, Endpoint};
use crate::decode::Route;
use crate::{Object, Resource, Status};

const TIMEOUT: Duration = Duration::from_secs(30);

/// A CRD's `spec.conversion.webhook`.
pub(crate) struct ConversionWebhook {
    /// Or why it is not called.
    pub(crate) endpoint: Result<Endpoint, &'static str>,
    review_version: &'static str,
}

impl ConversionWebhook {
    pub(crate) fn of(conversion: &Value) -> Option<Self> {
        (conversion["strategy"] == "Webhook").then(|| Self {
            endpoint: Endpoint::of(conversion.at("webhook.clientConfig")),
            review_version: review_version(conversion.at("webhook.conversionReviewVersions")),
        })
    }
}

impl Resource {
    pub(crate) fn conversion_webhook(&self) -> Option<&ConversionWebhook> {
        self.custom.as_ref()?.conversion_webhook.as_ref()
    }

    /// Whether it has a conversion webhook that can be called.
    pub(crate) fn converts_by_calling(&self) -> bool {
        self.conversion_webhook().is_some_and(|webhook| webhook.endpoint.is_ok())
    }
}

impl Calls {
    /// An object of any version of a kind, in the version `to`.
    pub(crate) fn convert(&self, to: &Resource, object: &Value) -> Result<Value, Status> {
        let webhook =
            to.conversion_webhook().filter(|_| self.can_dial && object["apiVersion"] != to.api_version.as_str());
        let Some(ConversionWebhook { endpoint: Ok(endpoint), review_version }) = webhook else {
            return Ok(to.convert(object));
        };
        let mut review = tree!({
            "apiVersion": format!("apiextensions.k8s.io/{review_version}"),
            "kind": "ConversionReview",
            "request": {"desiredAPIVersion": to.api_version.as_str()},
        });
        review.set("request.objects", Value::list([object]));
        let reply = self.ask(Callout { asker: String::new(), endpoint: endpoint.clone(), timeout: TIMEOUT, review })?;
        reply.and_then(|response| converted(&response, to, object)).map_err(|why| {
            let from = object["apiVersion"].str();
            Status::unforeseen(format!("conversion webhook for {from}, Kind={} failed: {why}", to.kind))
        })
    }
}

/// Of the metadata, a webhook can change only labels and annotations.
fn converted(response: &Value, to: &Resource, original: &Value) -> Result<Value, String> {
    if response.at("result.status") != "Success" {
        return Err(response.at("result.message").as_str().unwrap_or("response.result.status is not Success").into());
    }
    let [returned] = response["convertedObjects"].items() else {
        return Err(format!("returned {} objects, expected 1", response["convertedObjects"].items().len()));
    };
    if returned["apiVersion"] != to.api_version.as_str() {
        return Err(format!("returned an object whose apiVersion is not {}", to.api_version));
    }
    let fixed = ["kind", "metadata.name", "metadata.namespace", "metadata.uid"];
    if let Some(path) = fixed.into_iter().find(|path| returned.at(path).str() != original.at(path).str()) {
        return Err(format!("returned an object with another {path}"));
    }
    let mut object = returned.clone();
    object.copy_from(original, "metadata");
    for path in ["metadata.labels", "metadata.annotations"] {
        object.copy_from(returned, path);
    }
    Ok(to.decode(&object, Route::Json, &Value::Null)?.value)
}

/// Converts for code that cannot stop halfway. After a failure, what that code worked out is to be thrown away.
#[derive(Default)]
pub(crate) struct Converter<'a> {
    /// None unless the kind's webhook is to be called.
    pub(crate) calls: Option<&'a Calls>,
    pub(crate) failure: OnceCell<Status>,
}

impl Converter<'_> {
    pub(crate) fn convert(&self, to: &Resource, object: &Value) -> Value {
        let called = self.calls.filter(|_| self.failure.get().is_none()).map(|calls| calls.convert(to, object));
        let converted = called.and_then(|called| called.map_err(|failure| self.failure.set(failure)).ok());
        converted.unwrap_or_else(|| to.convert(object))
    }
}

/// A stored object in each version that a webhook has converted it to, so that a read or a watch need not wait.
#[derive(Clone, Default)]
pub(crate) struct Conversions(ecow::EcoVec<(Arc<Resource>, Value)>);

impl Conversions {
    pub(crate) fn get(&self, api_version: &str) -> Option<&Value> {
        self.0.iter().find(|(version, _)| version.api_version == api_version).map(|(_, body)| body)
    }

    /// Whether it has this version as the CRD defines it now.
    pub(crate) fn is_current_for(&self, resource: &Arc<Resource>) -> bool {
        self.0.iter().any(|(version, _)| Arc::ptr_eq(version, resource))
    }

    pub(crate) fn set(&mut self, resource: &Arc<Resource>, body: Value) {
        self.0.retain(|(version, _)| version.api_version != resource.api_version);
        self.0.push((Arc::clone(resource), body));
    }

    /// Gives each the field of `source` at `path`, which must be one that no conversion can change.
    pub(crate) fn copy_from(&mut self, source: &Value, path: &str) {
        self.0.make_mut().iter_mut().for_each(|(_, body)| body.copy_from(source, path));
    }
}

/// They follow from the object, and so never tell two objects apart.
impl PartialEq for Conversions {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Conversions {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(version, _)| &version.api_version)).finish()
    }
}

impl Object {
    /// Its body in another version of its kind, as the kind's conversion webhook gave it.
    pub fn converted(&self, resource: &Resource) -> Option<&Value> {
        self.conversions.get(&resource.api_version).filter(|_| resource.converts_by_calling())
    }

    /// Whether only a conversion webhook can give it in this version, and has not.
    pub fn awaits_conversion(&self, resource: &Resource) -> bool {
        resource.converts_by_calling()
            && self.body["apiVersion"] != resource.api_version.as_str()
            && self.converted(resource).is_none()
    }
}
