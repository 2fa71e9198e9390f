//! Converting a custom resource by its CRD's webhook.

use std::cell::OnceCell;
use std::time::Duration;

use reconcile_sim_tree::{Value, tree};

use super::calls::{Callout, Calls};
use crate::custom::ConversionWebhook;
use crate::decode::Route;
use crate::{Resource, Status};

const TIMEOUT: Duration = Duration::from_secs(30);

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
        let reply =
            self.ask(Callout { caller_key: String::new(), endpoint: endpoint.clone(), timeout: TIMEOUT, review })?;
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
