//! Conversion webhooks: converting what is stored, and keeping the results for readers.

use std::sync::Arc;

use reconcile_sim_tree::Value;

use super::{Handling, Server};
use crate::object::Conversions;
use crate::webhooks::Calls;
use crate::{Resource, Status, Target, Verb, Warning};

const DELETION_MARKS: [&str; 4] =
    ["metadata.deletionGracePeriodSeconds", "metadata.deletionTimestamp", "metadata.finalizers", "metadata.generation"];

impl Server {
    /// Readies an object, or a collection if `target` has no name, to be read in the target's version. It is tried
    /// again as a write is. The warning tells of a conversion webhook that is needed and is not called.
    pub fn convert_stored(&mut self, target: &Target, calls: &mut Calls) -> Result<Option<Warning>, Status> {
        let resource = self.has_had_webhooks.then(|| self.resource(target).ok()).flatten();
        let Some(resource) = resource.filter(|resource| resource.conversion_webhook().is_some()).cloned() else {
            return Ok(None);
        };
        let like = resource.id(&target.namespace, &target.name);
        let named = self.store.of_kind(like).take(if target.name.is_empty() { usize::MAX } else { 1 });
        let foreign = named.filter(|(id, stored)| {
            (target.name.is_empty() || id.name == target.name)
                && stored.persisted["apiVersion"] != resource.api_version.as_str()
                && !stored.object.conversions.is_current_for(&resource)
        });
        for (id, persisted) in foreign.map(|(id, stored)| (id.clone(), stored.persisted.clone())).collect::<Vec<_>>() {
            if !(calls.can_dial && resource.converts_by_calling()) {
                return Ok(Some(uncalled_conversion(&resource, calls.can_dial)));
            }
            let converted = calls.convert(&resource, &self.as_stored(&resource, &persisted, &Value::Null))?;
            self.store.objects.entry(id).and_modify(|stored| stored.object.conversions.set(&resource, converted));
            calls.forget_last();
        }
        Ok(None)
    }
}

pub(super) fn uncalled_conversion(resource: &Resource, can_dial: bool) -> Warning {
    Warning::NotModelled(match resource.conversion_webhook().map(|webhook| &webhook.endpoint) {
        Some(Err(why)) if can_dial => {
            format!("the conversion webhook of {} is not called, as {why}; only apiVersion is changed", resource.kind)
        }
        _ => "conversion webhooks; only apiVersion is changed".into(),
    })
}

impl<'a> Handling<'a> {
    /// The calls, if this kind's conversion webhook is to be called.
    pub(super) fn conversion_calls(&self) -> Option<&'a Calls> {
        self.calls.filter(|calls| calls.can_dial && self.resource.converts_by_calling())
    }

    /// `body` in the storage version, and what is known of it in the others.
    ///
    /// The server's own deletes, of a departing CRD's objects, cannot wait for a webhook. They change only metadata that
    /// is alike in every version, so they mark what is stored already.
    pub(super) fn convert_for_storage(&self, body: &Value) -> Result<(Value, Option<Conversions>), Status> {
        let Self { server, resource, .. } = self;
        let stored_as = server.catalog.sibling(resource, &resource.storage_version).unwrap_or(resource);
        if let Some(calls) = self.conversion_calls() {
            return Ok((calls.convert(stored_as, body)?, None));
        }
        let is_marking = self.request.verb == Verb::Delete && resource.converts_by_calling();
        let Some(held) = is_marking.then(|| server.store.objects.get(&self.id())).flatten() else {
            return Ok((stored_as.convert(body), None));
        };
        let (mut persisted, mut conversions) = (held.persisted.clone(), held.object.conversions.clone());
        for path in DELETION_MARKS {
            persisted.copy_from(body, path);
            conversions.copy_from(body, path);
        }
        Ok((persisted, Some(conversions)))
    }

    /// What is about to be stored, in every served version. Only the request's own version must convert: a write in
    /// the storage version goes through while the webhook is down.
    pub(super) fn convert_for_readers(&self, persisted: &Value) -> Result<Conversions, Status> {
        let mut conversions = Conversions::default();
        let Some(calls) = self.conversion_calls() else { return Ok(conversions) };
        let stored = self.server.as_stored(&self.resource, persisted, &Value::Null);
        for version in self.server.catalog.versions(&self.resource) {
            let is_own = Arc::ptr_eq(version, &self.resource);
            if is_own || (version.is_served() && !self.request.dry_run) {
                match calls.convert(version, &stored) {
                    Ok(converted) => conversions.set(version, converted),
                    Err(failure) if is_own || calls.is_waiting() => return Err(failure),
                    Err(_) => {}
                }
            }
        }
        Ok(conversions)
    }
}
