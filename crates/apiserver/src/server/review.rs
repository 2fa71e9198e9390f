//! A request as a webhook or a policy is shown it, and putting it to one webhook.

use std::sync::Arc;

use reconcile_sim_tree::{Value, tree};

use super::Handling;
use crate::webhooks::{AdmissionResponse, Attributes, Calls, Hook, Operation, Phase, internal_error};
use crate::{Endpoint, Object, Resource, Status, Subresource, Verb, Warning, cel};

/// What a webhook that saw a request, and did not refuse it, was sent and gave back.
pub(super) struct Reviewed {
    /// The version that it asked for.
    pub(super) version: Arc<Resource>,
    pub(super) object: Value,
    pub(super) patch: Value,
}

/// The new and the old object of a request.
pub(super) type Objects<'a> = [Option<&'a Object>; 2];

impl Handling<'_> {
    /// There is no answer if the webhook does not see the request.
    pub(super) fn review(
        &mut self,
        calls: &Calls,
        hook: &Hook,
        phase: Phase,
        objects: Objects,
    ) -> Result<Option<Reviewed>, Status> {
        let plugin = if phase == Phase::Validating { "ValidatingAdmissionWebhook" } else { "MutatingAdmissionWebhook" };
        if !self.has_plugin(plugin) {
            return Ok(None);
        }
        let attributes = self.attributes(objects);
        let Some(version) = hook.sees(&attributes, &self.server.catalog, &self.server.store) else { return Ok(None) };

        let request = self.admission_request(&attributes, &version, objects)?;
        let holds = match hook.spec["matchConditions"].items() {
            [] => Ok(true),
            conditions => self.evaluating(&request, [&Value::Null; 2], |it| it.all_hold(conditions)),
        };
        match holds {
            Ok(true) => {}
            Ok(false) => return Ok(None),
            Err(cel::Error::NotModelled(what)) => {
                self.not_modelled(format!(
                    "{what}, in a match condition of the webhook {:?}; taken as true",
                    hook.name()
                ));
            }
            Err(_) if hook.fails_open() => return Ok(None),
            Err(error) => return Err(self.forbidden(error)),
        }
        let client = &hook.spec["clientConfig"];
        let routes = &self.server.catalog.service_routes;
        let endpoint = if calls.can_dial { Endpoint::of(client, routes) } else { Err("this server has no network") };
        let endpoint = match endpoint {
            Ok(endpoint) => endpoint,
            Err(why) => {
                self.not_modelled(format!("the webhook {:?} is not called, as {why}", hook.name()));
                return Ok(None);
            }
        };

        let object = request["object"].clone();
        let reply = calls.ask(hook.callout(phase, endpoint.clone(), request))?;
        // A route is our guess at where the operator listens, so no write is refused because it leads nowhere.
        if let Err(why) = &reply
            && endpoint.is_of_service()
            && calls.unreachable.contains(&endpoint)
        {
            self.not_modelled(format!("the webhook {:?} is not called, as its Service leads to {why}", hook.name()));
            return Ok(None);
        }
        let patch = match reply.and_then(|response| AdmissionResponse::read(&response, hook, phase)) {
            Ok(AdmissionResponse { warnings, outcome }) => {
                warnings.into_iter().for_each(|text| self.warn_once(Warning::Webhook(text)));
                outcome?
            }
            Err(_) if hook.fails_open() => Value::Null,
            Err(why) => return Err(internal_error(format!("failed calling webhook {:?}: {why}", hook.name()))),
        };
        Ok(Some(Reviewed { version, object, patch }))
    }

    pub(super) fn is_scaling(&self) -> bool {
        self.request.subresource == Some(Subresource::Scale)
    }

    pub(super) fn attributes<'a>(&'a self, objects: Objects<'a>) -> Attributes<'a> {
        let [new, old] = objects.map(|object| object.map(|object| &object.body).unwrap_or_default());
        let operation = match objects {
            [None, _] => Operation::Delete,
            [_, None] => Operation::Create,
            _ => Operation::Update,
        };
        let (resource, subresource, target) = (&self.resource, self.request.subresource, &self.target);
        Attributes { resource, subresource, target, operation, new, old }
    }

    pub(super) fn converted(&self, version: &Resource, object: &Value) -> Result<Value, Status> {
        match self.calls {
            Some(calls) => calls.convert(version, object).map_err(|failure| internal_error(failure.message)),
            None => Ok(version.convert(object)),
        }
    }

    fn as_seen(&self, version: &Resource, object: &Object) -> Result<Value, Status> {
        let mut seen = if self.is_scaling() { object.body.clone() } else { self.converted(version, &object.body)? };
        seen.set("metadata.managedFields", object.managers.to_value());
        Ok(seen)
    }

    pub(super) fn admission_request(
        &self,
        attributes: &Attributes,
        version: &Resource,
        objects: Objects,
    ) -> Result<Value, Status> {
        let mut request = tree!({
            "operation": attributes.operation.name(),
            "userInfo": self.request.user.to_value(),
            "dryRun": self.request.dry_run,
        });
        for (kind, plural, resource) in
            [("kind", "resource", version), ("requestKind", "requestResource", &self.resource)]
        {
            let (group, version) = resource.api_version.split_once('/').unwrap_or(("", &resource.api_version));
            request.set(plural, tree!({"group": group, "version": version, "resource": resource.plural.as_str()}));
            let own = tree!({"group": group, "version": version, "kind": resource.kind.as_str()});
            let scale = || tree!({"group": "autoscaling", "version": "v1", "kind": "Scale"});
            request.set(kind, if self.is_scaling() { scale() } else { own });
        }
        // A webhook that renames the object does not rename the request.
        let sent_name = self.request.body.at("metadata.name").as_str().filter(|_| self.request.verb == Verb::Create);
        let name = if self.calls.is_some_and(|calls| calls.is_of_collection) {
            ""
        } else {
            sent_name.unwrap_or(&self.target.name)
        };
        let namespace = if self.resource.is("Namespace") { name } else { &self.target.namespace };
        let subresource = attributes.subresource.map_or("", Subresource::name);
        for (field, text) in [
            ("name", name),
            ("namespace", namespace),
            ("subResource", subresource),
            ("requestSubResource", subresource),
        ] {
            request.set(field, Some(text).filter(|text| !text.is_empty()));
        }
        request.set("options", self.options(attributes));
        for (field, object) in ["object", "oldObject"].into_iter().zip(objects) {
            request.insert(field, object.map(|object| self.as_seen(version, object)).transpose()?);
        }
        Ok(request)
    }

    /// A patch's options are those of the create or the update that it comes to.
    fn options(&self, &Attributes { operation, old, .. }: &Attributes) -> Value {
        let mut options = Value::EMPTY_MAP;
        if operation == Operation::Delete {
            for field in ["gracePeriodSeconds", "orphanDependents", "preconditions", "propagationPolicy"] {
                options.copy_from(&self.request.body, field);
            }
            options.set_default("preconditions.uid", self.resource.is("Namespace").then(|| old.at("metadata.uid")));
        } else if let Some(calls) = self.calls {
            options.set("fieldManager", calls.field_manager.clone());
            options.set("fieldValidation", calls.field_validation.clone());
        }
        let kind = match operation {
            Operation::Create => "CreateOptions",
            Operation::Update => "UpdateOptions",
            Operation::Delete => "DeleteOptions",
        };
        options.set("apiVersion", "meta.k8s.io/v1");
        options.set("kind", kind);
        options.set("dryRun", self.request.dry_run.then(|| Value::list(["All"])));
        options
    }

    pub(super) fn not_modelled(&mut self, what: String) {
        self.warn_once(Warning::NotModelled(what));
    }

    pub(super) fn warn_once(&mut self, warning: Warning) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}
