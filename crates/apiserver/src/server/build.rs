//! The first stages of a write: build the new object, decode it, default it, and record who owns its fields.

use reconcile_sim_tree::{Value, merge_patch};

use super::Handling;
use crate::decode::Route;
use crate::kinds::default_times;
use crate::ownership::FieldManager;
use crate::patch::{apply_json_patch, apply_strategic};
use crate::webhooks::{Calls, Converter};
use crate::{Cause, Object, Resource, Stage, Status, Subresource, Verb, Warning};

const MAX_MANAGER_BYTES: usize = 128;
const CUSTOM_PATCH_TYPES: [&str; 3] =
    ["application/json-patch+json", "application/merge-patch+json", "application/apply-patch+yaml"];

impl Handling<'_> {
    pub(super) fn check_request(&self) -> Result<(), Status> {
        let (verb, manager) = (self.request.verb, &self.request.manager);
        if let Some(subresource) = self.request.subresource {
            if !self.resource.serves(subresource) {
                return Err(Status::not_served());
            }
            if matches!(verb, Verb::Create | Verb::Delete) && subresource != Subresource::Eviction {
                return Err(Status::new(405, "MethodNotAllowed", "a subresource is neither created nor deleted"));
            }
        }
        if verb == Verb::StrategicPatch && self.resource.is_custom() {
            return Err(Status::unknown_format(&CUSTOM_PATCH_TYPES));
        }
        let cause = if manager.is_empty() && verb == Verb::Apply {
            Cause::new("fieldManager", "FieldValueRequired", "Required value: is required for apply patch")
        } else if manager.len() > MAX_MANAGER_BYTES {
            Cause::new(
                "fieldManager",
                "FieldValueTooLong",
                format!("Too long: may not be more than {MAX_MANAGER_BYTES} bytes"),
            )
        } else if manager.contains(char::is_control) {
            Cause::invalid("fieldManager", "must be printable")
        } else {
            return Ok(());
        };
        Err(Status::invalid_options(verb.options_kind(), vec![cause]))
    }

    /// The new object with its managers. `resource` is the request's own, or that of a Scale.
    pub(super) fn build(&mut self, resource: &Resource, live: Option<&Object>) -> Result<Object, Status> {
        let request = self.request;
        let catalog = self.server.catalog.clone();
        let fields = FieldManager {
            catalog: &catalog,
            resource,
            subresource: request.subresource,
            now: self.server.sources.now,
            converter: Converter {
                calls: self.conversion_calls().filter(|_| resource.is_custom()),
                ..Converter::default()
            },
        };
        let known = live.map_or(self.like, |live| &live.body);

        let (mut body, applied) = match request.verb {
            Verb::Apply => {
                let applied = fields.apply(live, &request.body, &request.manager, request.force);
                let applied = fields.converter.failure.get().cloned().map_or(applied, Err);
                let applied = applied
                    .inspect_err(|_| self.warnings.extend(resource.unknown_fields(&request.body, &Value::Null)))?;
                (applied.body, Some(applied.managers))
            }
            _ => (self.patched(resource, live)?, None),
        };
        let sent_managers = body.unset("metadata.managedFields");
        self.record_stage(Stage::Requested, &body);
        self.check_type(resource, &mut body)?;
        let requested = body;
        let mut body = self.decoded(resource, &requested, known)?;
        self.record_stage(Stage::Decoded, &body);
        // A new Job's labels are the same map as its template's if they were defaulted from it, and only then.
        let is_new_job = live.is_none() && resource.is("Job");
        if is_new_job && let Some(labels) = body.at_mut("metadata.labels") {
            *labels = Value::map(labels.entries().iter().cloned());
        }
        resource.default(&mut body, known);
        if !resource.is_custom() {
            default_times(&resource.kind, &mut body, self.server.sources.now);
        }
        self.record_stage(Stage::Defaulted, &body);
        self.check_address(&mut body, live)?;

        if request.verb == Verb::Create {
            for field in ["uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"] {
                body.make("metadata").remove(field);
            }
        }
        if matches!(request.verb, Verb::Create | Verb::Update) {
            drop_repeated_owners(&mut body);
        }
        if known.is_set() && !is_new_job {
            body.share_with(known);
        }
        let managers = match applied {
            Some(managers) => managers,
            None if self.enforcing => {
                fields.update(live, [&requested, &body], sent_managers.as_ref(), &request.manager)
            }
            None => Default::default(),
        };
        // A failed conversion does not stop an update, which then leaves the managers as they were.
        let managers = match fields.converter.failure.get() {
            Some(failure) if self.calls.is_some_and(Calls::is_waiting) => return Err(failure.clone()),
            Some(_) => live.map(|live| live.managers.clone()).unwrap_or_default(),
            None => managers,
        };
        drop_repeated_owners(&mut body);
        Ok(Object::new(body, managers))
    }

    fn patched(&self, resource: &Resource, live: Option<&Object>) -> Result<Value, Status> {
        let (verb, patch) = (self.request.verb, &self.request.body);
        let is_object = patch.is_map() || (patch.is_null() && verb == Verb::StrategicPatch);
        if !is_object && verb != Verb::JsonPatch {
            return Err(Status::bad_request(format!(
                "the body must be a JSON object, and is of type {}",
                patch.type_name()
            )));
        }
        let Some(live) = live.filter(|_| verb != Verb::Update) else { return Ok(patch.clone()) };
        match verb {
            Verb::JsonPatch => {
                // Spelling out managedFields is slow, and only a patch that names them can tell.
                let names_managers = |operation: &Value| {
                    ["path", "from"].iter().any(|key| operation[*key].str().starts_with("/metadata/managedFields"))
                };
                let base = if patch.items().iter().any(names_managers) { live.to_value() } else { live.body.clone() };
                Ok(apply_json_patch(&base, patch)?)
            }
            Verb::StrategicPatch => apply_strategic(&live.body, patch, &resource.ty),
            _ => {
                let mut patched = live.body.clone();
                merge_patch::apply(&mut patched, patch);
                Ok(patched)
            }
        }
    }

    /// A built-in object may leave its type out. A custom resource of the wrong kind is left for validation to refuse.
    fn check_type(&self, resource: &Resource, body: &mut Value) -> Result<(), Status> {
        for (field, expected) in [("apiVersion", &resource.api_version), ("kind", &resource.kind)] {
            let sent = &body[field];
            if sent.is_zero() && !resource.is_custom() {
                body.set(field, expected.clone());
            } else if sent != expected.as_str() && (field == "apiVersion" || sent.is_zero() || !resource.is_custom()) {
                return Err(self.undecodable(&format!("{field} is {sent}, and must be {expected:?}")));
            }
        }
        Ok(())
    }

    fn decoded(&mut self, resource: &Resource, body: &Value, known: &Value) -> Result<Value, Status> {
        let route =
            if matches!(self.request.verb, Verb::StrategicPatch | Verb::Apply) { Route::Untyped } else { Route::Json };
        let decoded = resource.decode(body, route, known).map_err(|problem| self.undecodable(&problem))?;
        let unknown: Vec<_> = decoded.unknown.into_iter().map(Warning::UnknownField).collect();
        self.warnings.extend_from_slice(&unknown);
        if self.request.strict && !unknown.is_empty() {
            let each: Vec<_> = unknown.iter().map(ToString::to_string).collect();
            return Err(self.undecodable(&format!("strict decoding error: {}", each.join(", "))));
        }
        Ok(decoded.value)
    }

    fn undecodable(&self, problem: &str) -> Status {
        match self.request.verb {
            Verb::Create | Verb::Update => Status::undecodable(&self.target.api_version, &self.target.kind, problem),
            Verb::Apply => Status::unforeseen(format!("failed to convert the applied object: {problem}")),
            _ => Status::invalid("", "", vec![Cause::invalid("patch", problem)]),
        }
    }

    pub(super) fn check_namespace_of(&self, body: &mut Value) -> Result<(), Status> {
        let target = &self.target;
        let namespace = body.at("metadata.namespace").str();
        if self.resource.namespaced && !namespace.is_empty() && namespace != target.namespace {
            return Err(Status::bad_request(
                "the namespace of the provided object does not match the namespace sent on the request",
            ));
        }
        body.set("metadata.namespace", self.resource.namespaced.then(|| target.namespace.clone()));
        Ok(())
    }

    fn check_address(&self, body: &mut Value, live: Option<&Object>) -> Result<(), Status> {
        self.check_namespace_of(body)?;
        let target = &self.target;
        let (uid, live_uid) =
            (body.at("metadata.uid"), live.map(|live| live.body.at("metadata.uid")).unwrap_or_default());
        let is_precondition = self.request.verb == Verb::Update || (self.request.verb == Verb::Apply && live.is_none());
        let name = body.at("metadata.name").str();
        if name != target.name {
            Err(Status::bad_request(format!(
                "the name of the object ({name}) does not match the name on the URL ({})",
                target.name
            )))
        } else if is_precondition && uid.is_set() && uid != live_uid {
            let (uid, live_uid) = (uid.str(), live_uid.str());
            Err(self.conflict(match live {
                Some(_) => format!("Precondition failed: UID in precondition: {uid}, UID in object meta: {live_uid}"),
                None => {
                    format!("uid mismatch: the provided object specified UID {uid}, and no existing object was found")
                }
            }))
        } else {
            Ok(())
        }
    }
}

fn drop_repeated_owners(object: &mut Value) {
    let owners = object.at("metadata.ownerReferences").items();
    if owners.len() > 1 {
        let mut seen = std::collections::BTreeSet::new();
        object.set("metadata.ownerReferences", Value::list(owners.iter().filter(|owner| seen.insert(*owner))));
    }
}
