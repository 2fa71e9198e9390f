//! The last stages of a write: the optimistic lock, the kind's own rules, validation, and storing if anything differs.

use std::sync::Arc;

use reconcile_sim_tree::{Value, zip_sorted};

use super::size::fits_in_etcd;
use super::{Accepted, Handling};
use crate::custom::Custom;
use crate::decode::Route;
use crate::kinds::{Change, allocate_job_labels, keep_signing_parts, share_allocation};
use crate::ownership::differs_in_go;
use crate::sources::timestamp;
use crate::store::Stored;
use crate::{Cause, Object, Stage, Status, Subresource, Target, Verb, validation};

const RESOURCE_VERSION: &str = "metadata.resourceVersion";
const GENERATION: &str = "metadata.generation";

impl Handling<'_> {
    pub(super) fn create(&mut self, mut new: Object) -> Result<Accepted, Status> {
        let (body, sources) = (&mut new.body, &mut self.server.sources);
        if self.resource.custom.as_ref().is_some_and(|custom| custom.terminating) {
            return Err(self.forbidden("create not allowed while custom resource definition is terminating"));
        }
        body.set("metadata.uid", sources.uid());
        body.set("metadata.creationTimestamp", timestamp(sources.now));
        if let Some(prefix) = body.at("metadata.generateName").as_str().filter(|_| self.target.name.is_empty()) {
            self.target.name = sources.name(prefix).into();
            body.set("metadata.name", self.target.name.clone());
        }
        if self.target.name.is_empty() && self.resource.is("LimitRange") {
            self.target.name = sources.uid().into();
            body.set("metadata.name", self.target.name.clone());
        }
        self.allocate(body, None)?;
        // A kubelet registers its Node with a status.
        if self.resource.guards_status() && !self.resource.is("Node") {
            body.remove("status");
        }
        if self.resource.rules.starts_generation {
            body.set(GENERATION, 1);
        }
        self.prepare(body, None)?;
        self.validate(body, None)?;
        self.admit_valid([Some(&new), None])?;

        let sent_version = new.body.unset(RESOURCE_VERSION).filter(|version| version != "0");
        if sent_version.is_some() && self.request.verb == Verb::Create && !self.request.dry_run {
            return Err(Status::unforeseen("resourceVersion should not be set on objects to be created"));
        }
        if let Some(held) = self.server.store.objects.get(&self.id()).filter(|_| self.enforcing) {
            let mut refusal = Status::already_exists(&self.resource.group_resource(), &self.target.name);
            if held.persisted.at("metadata.deletionTimestamp").is_set() {
                refusal.message.insert_str(0, "object is being deleted: ");
            }
            return Err(refusal);
        }
        Ok((201, self.store(new, self.like)?))
    }

    pub(super) fn update(&mut self, mut new: Object, live: &Object) -> Result<Accepted, Status> {
        let (body, old) = (&mut new.body, &live.body);
        self.check_lock(body, old)?;
        self.allocate(body, Some(old))?;
        self.keep_other_parts(body, old);
        body.copy_from(old, GENERATION);
        self.prepare(body, Some(old))?;
        for path in ["metadata.creationTimestamp", "metadata.deletionTimestamp"] {
            if old.at(path).is_set() {
                body.copy_from(old, path);
            }
        }
        for path in ["metadata.uid", "metadata.deletionGracePeriodSeconds"] {
            body.set_default(path, old.at(path));
        }
        // What is stored has been validated, and a rule that it breaks now is not held against it. But a CEL
        // rule such as `self > oldSelf` refuses even a write that changes nothing.
        if !body.share_with(old) || self.resource.custom.as_ref().is_some_and(Custom::has_rules) {
            self.validate(body, Some(old))?;
        }
        self.admit_valid([Some(&new), Some(live)])?;

        let body = &new.body;
        let is_same = || if self.resource.is_custom() { body == old } else { self.resource.ty.same_meaning(body, old) };
        if new.managers.same_but_for_times(&live.managers) && is_same() {
            new.managers = live.managers.clone();
        }
        if self.is_finalized(&new.body) {
            self.remove();
            return Ok((200, new));
        }
        Ok((200, self.store(new, old)?))
    }

    fn check_lock(&self, body: &mut Value, old: &Value) -> Result<(), Status> {
        let sent = body.at(RESOURCE_VERSION).as_str().unwrap_or("0");
        match sent.parse::<u64>() {
            Err(_) => return Err(Status::unforeseen(format!("the resourceVersion {sent:?} is not a number"))),
            Ok(0) if self.resource.rules.put_needs_version && self.request.subresource != Some(Subresource::Scale) => {
                let cause = Cause::invalid(RESOURCE_VERSION, "0: must be specified for an update");
                return Err(Status::invalid(&self.resource.group_resource(), &self.target.name, vec![cause]));
            }
            Ok(version) if version != 0 && Ok(version) != old.at(RESOURCE_VERSION).str().parse() => {
                let why = "the object has been modified; please apply your changes to the latest version and try again";
                return Err(self.conflict(why));
            }
            Ok(_) => body.copy_from(old, RESOURCE_VERSION),
        }
        Ok(())
    }

    fn allocate(&mut self, body: &mut Value, old: Option<&Value>) -> Result<(), Status> {
        let mut outcome = Ok(());
        if self.resource.is("Service") && self.request.subresource.is_none() {
            self.record_stage(Stage::Prepared, body);
            outcome = self.allocate_service(body, old);
        } else if self.resource.is("Job") && old.is_none() {
            self.record_stage(Stage::Prepared, body);
            allocate_job_labels(body);
        } else {
            return Ok(());
        }
        self.record_stage(Stage::Allocated, body);
        let Err(mut cause) = outcome else { return Ok(()) };
        if cause.message.ends_with("is already allocated") {
            let mut services = self.server.store.all_built_in("", "Service", "");
            let holder = services.find(|it| Target::of(it) != self.target && share_allocation(it, body));
            cause.holder = holder.map(|service| Target::of(service).into());
        }
        self.enforce(Err(self.invalid(vec![cause])))
    }

    /// A later try searches from where the first did, and so finds the same numbers if they are still free.
    fn allocate_service(&mut self, body: &mut Value, old: Option<&Value>) -> Result<(), Cause> {
        let allocator = &mut self.server.allocator;
        let current = allocator.cursors();
        let first = self.calls.and_then(|calls| calls.cursors.replace(calls.cursors.get().or(Some(current))));
        allocator.set_cursors(first.unwrap_or(current));
        let outcome = allocator.allocate(body, old, self.request.dry_run);
        if first.is_some() {
            allocator.set_cursors(current);
        }
        outcome
    }

    /// A write to the object cannot change its status, and a write to the status can change little else.
    fn keep_other_parts(&self, body: &mut Value, old: &Value) {
        if self.resource.is("CertificateSigningRequest") && self.request.subresource.is_some() {
            keep_signing_parts(body, old, self.request.subresource == Some(Subresource::Approval));
        } else if self.request.subresource != Some(Subresource::Status) {
            if self.resource.guards_status() {
                body.copy_from(old, "status");
            }
        } else if self.resource.is_custom() {
            let status = std::mem::replace(body, old.clone()).remove("status");
            body.remove("status");
            status.into_iter().for_each(|status| body.insert("status", status));
        } else {
            let settable =
                ["metadata.annotations", "metadata.finalizers", "metadata.labels", "metadata.ownerReferences"];
            for kept in self.resource.rules.status_keeps {
                let paths = if *kept == "metadata" { &settable[..] } else { std::slice::from_ref(kept) };
                paths.iter().for_each(|path| body.copy_from(old, path));
            }
        }
    }

    fn prepare(&mut self, body: &mut Value, old: Option<&Value>) -> Result<(), Status> {
        let (resource, subresource) = (&self.resource, self.request.subresource);
        let (kubernetes, now) = (resource.kubernetes, self.server.sources.now);
        let change = Change { old, ty: &resource.ty, kubernetes, now, user: &self.request.user };
        let undropped = resource.rules.generation_sees_dropped.then(|| body.clone());
        match subresource {
            Some(Subresource::Status | Subresource::Approval) => (resource.rules.prepare_status)(body, &change),
            Some(Subresource::Finalize) => {}
            _ => (resource.rules.prepare)(body, &change),
        }
        if !resource.is_custom() {
            // An object that loses its last finalizer is answered with, but never stored.
            let is_leaving = old.is_some_and(|old| old.at("metadata.deletionTimestamp").is_set())
                && body.at("metadata.finalizers").is_zero();
            let route = if is_leaving && !resource.is("Pod") && !resource.is("Namespace") {
                Route::Unstored
            } else {
                Route::Storage
            };
            *body = resource.decode(body, route, old.unwrap_or(self.like)).map_err(Status::unforeseen)?.value;
        }
        if let Some(old) = old.filter(|old| {
            subresource != Some(Subresource::Status) && self.is_new_generation(undropped.as_ref().unwrap_or(body), old)
        }) {
            body.set(GENERATION, old.at(GENERATION).int().saturating_add(1));
        }
        self.record_stage(Stage::Prepared, body);
        Ok(())
    }

    fn is_new_generation(&self, body: &Value, old: &Value) -> bool {
        if self.resource.is_custom() {
            return zip_sorted(body.entries(), old.entries()).any(|(key, new, old)| key != "metadata" && new != old);
        }
        let (_, requested) = self.trail.first().cloned().unwrap_or((Stage::Requested, Value::Null));
        let differs = |path: &&str| {
            let (ty, new) = (self.resource.ty.at(path), body.at(path));
            !ty.same_meaning(new, old.at(path))
                || (self.resource.rules.generation_sees_empties && differs_in_go(requested.at(path), new, ty))
        };
        let stored = || self.server.store.objects.get(&self.id());
        self.resource.rules.generation_follows.iter().any(differs)
            || self.empty_bundles().is_some_and(|empty| stored().is_some_and(|stored| stored.empty_bundles != empty))
    }

    /// None unless the request carries a webhook configuration.
    fn empty_bundles(&self) -> Option<Vec<usize>> {
        let (_, requested) = self.trail.first().filter(|_| self.resource.rules.generation_follows == ["webhooks"])?;
        let hooks = requested["webhooks"].items().iter().enumerate();
        Some(hooks.filter(|(_, hook)| hook.at("clientConfig.caBundle") == "").map(|(index, _)| index).collect())
    }

    fn validate(&mut self, body: &Value, old: Option<&Value>) -> Result<(), Status> {
        if !self.enforcing {
            return Ok(());
        }
        let report = validation::validate(&self.resource, body, old, self.request.subresource);
        self.warnings.extend(report.warnings);
        if report.causes.is_empty() { Ok(()) } else { Err(self.invalid(report.causes)) }
    }

    /// Stores `new`, unless this is a dry run or the store holds just that. Returns it as a read would.
    pub(super) fn store(&mut self, mut new: Object, known: &Value) -> Result<Object, Status> {
        let (server, resource, id) = (&*self.server, Arc::clone(&self.resource), self.id());
        let (mut persisted, kept) = self.convert_for_storage(&new.body)?;
        if let Some(custom) =
            server.catalog.sibling(&resource, &resource.storage_version).and_then(|stored_as| stored_as.custom.as_ref())
        {
            persisted = custom
                .prune(&persisted, Route::Storage)
                .map_err(Status::unforeseen)?
                .value
                .with_whole_floats_as_integers();
            self.keep_empty_metadata(&mut persisted);
        }
        // The real server compares with its cache before it compares with etcd, and the cache holds what a read gives.
        let is_unchanged = |held: &&Stored| {
            let Stored { persisted: stored, object, .. } = held;
            *stored == persisted
                && object.managers == new.managers
                && (stored.is_same(&object.body) || server.as_stored(&resource, stored, &object.body) == persisted)
        };
        if let Some(held) = server.store.objects.get(&id).filter(is_unchanged) {
            let object = server.as_read(&resource, held);
            self.record_stage(Stage::Stored, &object.body);
            return Ok(object);
        }
        let mut conversions = kept.map_or_else(|| self.convert_for_readers(&persisted), Ok)?;
        if !self.request.dry_run {
            // Any write but an apply is tried again without managedFields.
            if !fits_in_etcd(&new, &resource) {
                new.managers = Default::default();
                if self.request.verb == Verb::Apply || !fits_in_etcd(&new, &resource) {
                    return Err(Status::unforeseen(
                        "etcdserver: request is too large: an object may take just under 1.5 MiB",
                    ));
                }
            }
            persisted.set(RESOURCE_VERSION, (server.store.revision + 1).to_string());
            conversions.copy_from(&persisted, RESOURCE_VERSION);
        }
        let converted = conversions.get(&resource.api_version).cloned();
        let mut body = converted.unwrap_or_else(|| server.view(&resource, &persisted, known));
        if !persisted.share_with(&body) || resource.is_custom() {
            body.share_with(known);
        }
        self.record_stage(Stage::Stored, &body);
        let object = Object { body, managers: new.managers, conversions };
        if !self.request.dry_run {
            let empty_bundles = self.empty_bundles().unwrap_or_default();
            self.replace(Some(Stored { persisted, object: object.clone(), read_as: resource, empty_bundles }));
        }
        Ok(object)
    }

    /// An applied custom resource is stored with what a read drops, such as `labels: {}`.
    fn keep_empty_metadata(&self, persisted: &mut Value) {
        if self.request.verb != Verb::Apply || self.request.subresource.is_some() {
            return;
        }
        for field in ["annotations", "finalizers", "labels", "ownerReferences"] {
            let applied = self.request.body["metadata"].get(field);
            if let Some(empty) = applied.filter(|it| it.is_zero() && persisted["metadata"][field].is_null()) {
                persisted.make("metadata").insert(field, empty);
            }
        }
    }

    pub(super) fn remove(&mut self) {
        if !self.request.dry_run {
            self.replace(None);
        }
    }

    fn replace(&mut self, stored: Option<Stored>) {
        let (id, server) = (self.id(), &mut *self.server);
        let new = stored.as_ref().map(|stored| stored.persisted.clone()).unwrap_or_default();
        let old = match stored {
            Some(stored) => server.store.objects.insert(id, stored),
            None => server.store.objects.remove(&id),
        };
        server.store.revision += 1;
        if self.resource.is("Service") {
            server.allocator.record(&old.map(|old| old.persisted).unwrap_or_default(), &new);
        }
    }
}
