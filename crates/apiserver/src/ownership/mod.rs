//! Field ownership: what an update does to `managedFields`, and the whole of server-side apply.

mod compare;
mod merge;
mod scale;

use std::sync::LazyLock;

use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{Step, Text, Value};

pub(crate) use self::compare::differs_in_go;
use self::compare::{Comparison, compare, differing_in_go, equal, fields_of, fitted_to, with_declared_parents};
pub(crate) use self::merge::merge_mutation;
use crate::features::Feature;
use crate::managed_fields::{Entry, FieldSet, Managers, Owner};
use crate::validation::annotations_fit;
use crate::webhooks::Converter;
use crate::{Catalog, Cause, Object, Resource, Status, Subresource};

/// The annotation in which `kubectl apply` keeps the manifest.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Fields that nobody owns.
static UNOWNED: LazyLock<FieldSet> = LazyLock::new(|| {
    FieldSet::of(&[
        "apiVersion",
        "kind",
        "metadata",
        "metadata.creationTimestamp",
        "metadata.generation",
        "metadata.name",
        "metadata.namespace",
        "metadata.resourceVersion",
        "metadata.selfLink",
        "metadata.uid",
    ])
});

/// Keeps the ownership of one request's object.
pub(crate) struct FieldManager<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) resource: &'a Resource,
    pub(crate) subresource: Option<Subresource>,
    pub(crate) now: i64,
    pub(crate) converter: Converter<'a>,
}

impl FieldManager<'_> {
    /// The managers after `manager` has changed `live` into `new`. `requested` is `new` before it was decoded, and `sent`
    /// the request's own `managedFields`.
    pub(crate) fn update(
        &self,
        live: Option<&Object>,
        [requested, new]: [&Value; 2],
        sent: Option<&Value>,
        manager: &Text,
    ) -> Managers {
        let mut managers = live.map(|live| live.managers.reread()).unwrap_or_default();
        if let Some(sent) = sent.filter(|sent| sent.is_list() && self.subresource.is_none()) {
            if sent.items().len() <= 1 && sent[0].is_zero() {
                managers = Managers::default();
            } else if let Some(sent) = Managers::parse(sent) {
                managers = sent;
            }
        }
        // An object that has lost its managers stays untracked until the next apply, and so does one that its schema
        // cannot describe.
        let old = live.map_or(self.resource.zero(), |live| &live.body);
        if live.is_some() && managers.is_empty() {
            return Managers::default();
        }
        let keeps_managers = self.resource.kubernetes.has(Feature::FailedUpdateKeepsManagers);
        let on_failure = || live.filter(|_| keeps_managers).map(|live| live.managers.clone()).unwrap_or_default();
        if self.removed_version(&managers).is_some() || self.check_versions([old, new], &managers).is_err() {
            return on_failure();
        }
        let is_shared = managers.0.iter().any(|entry| !entry.owner.updates || entry.owner.manager != *manager);
        let respelled =
            (is_shared && !self.resource.is_custom()).then(|| differing_in_go(requested, new, &self.resource.ty));
        self.record_update([old, new], &respelled.unwrap_or_default(), managers, manager).unwrap_or_else(on_failure)
    }

    /// An entry's version that its CRD no longer has, so that the object cannot be converted for it.
    fn removed_version<'m>(&self, managers: &'m Managers) -> Option<&'m Text> {
        let mut entries = managers.0.iter().filter(|_| self.resource.is_custom());
        entries.find(|entry| self.version_of(entry).is_none()).map(|entry| &entry.owner.api_version)
    }

    /// Only a webhook prunes a custom resource that is converted for a manager. Else it must fit every manager's version.
    fn check_versions(&self, objects: [&Value; 2], managers: &Managers) -> Result<(), String> {
        let others = managers.0.iter().filter(|entry| entry.owner.api_version != self.resource.api_version);
        let mut versions = others
            .filter_map(|entry| self.version_of(entry))
            .chain([self.resource])
            // No other built-in kind can be stored with an item that has no key.
            .filter(|version| version.is_custom() || version.is("ServiceAccount"));
        let check = |object: &Value, version: &Resource| match self.converter.calls {
            Some(_) => merge::check(&self.converter.convert(version, object), &version.ty, true),
            None => merge::check(object, &version.ty, true),
        };
        versions.try_for_each(|version| objects.iter().try_for_each(|object| check(object, version)))
    }

    fn record_update(
        &self,
        [old, new]: [&Value; 2],
        respelled: &FieldSet,
        mut managers: Managers,
        manager: &Text,
    ) -> Option<Managers> {
        self.fit_to_schema(&mut managers);
        let owner = self.owner(manager, true);
        let owned_before = managers.get(&owner).map(|held| held.fields.clone());
        let (comparison, _) = self.transfer_changed_fields(old, new, &mut managers, None);
        if comparison.has_keyless_item {
            return None;
        }
        let respelled = respelled.outside(self.resource.reset_fields(self.subresource));
        managers.0.make_mut().iter_mut().for_each(|entry| entry.fields = entry.fields.difference(&respelled));
        let taken = comparison.changed.union(&respelled).difference(&UNOWNED);
        if !taken.is_empty() {
            let fields = managers.get(&owner).map_or_else(|| taken.clone(), |held| held.fields.union(&taken));
            let fields = fields.shared_with(owned_before.as_ref());
            managers.set(Entry { owner, time: Some(self.now), fields });
        }
        managers.tidy();
        managers.cap_updaters();
        Some(managers)
    }

    /// `live` with `config` applied, not yet decoded, and its managers.
    pub(crate) fn apply(
        &self,
        live: Option<&Object>,
        config: &Value,
        manager: &Text,
        force: bool,
    ) -> Result<Object, Status> {
        let ty = &self.resource.ty;
        self.check_config(config)?;
        let old = live.map_or(self.resource.zero(), |live| &live.body);
        let mut managers = live.map(|live| live.managers.reread()).unwrap_or_default();
        if live.is_some() && managers.is_empty() {
            managers = self
                .record_update(
                    [self.resource.zero(), old],
                    &FieldSet::default(),
                    managers,
                    &"before-first-apply".into(),
                )
                .unwrap_or_default();
        }
        if let Some(version) = self.removed_version(&managers) {
            return Err(Status::unforeseen(format!("request to convert CR to an invalid group/version: {version}")));
        }
        self.fit_to_schema(&mut managers);

        let owner = self.owner(manager, false);
        let previous = managers.get(&owner).cloned();
        let owned_before = previous.as_ref().map(|entry| entry.fields.clone());
        let fields = fields_of(config, ty).outside(self.resource.reset_fields(self.subresource));
        let mut entry = Entry { owner: owner.clone(), time: previous.as_ref().and_then(|entry| entry.time), fields };
        let mut new = merge::merge(old, config, ty);
        let fits = self.check_versions([old, &new], &managers);
        fits.map_err(|problem| {
            Status::unforeseen(format!("failed to convert the object for its managers: {problem}"))
        })?;
        if let Some(previous) = previous.filter(|previous| !previous.fields.difference(&entry.fields).is_empty()) {
            managers.set(entry.clone());
            new = self.prune(new, &previous, &managers);
        }

        let (_, mut conflicts) = self.transfer_changed_fields(old, &new, &mut managers, Some(&owner));
        if manager == "kubectl" {
            let inherited = self.set_by_client_side_apply(old).unwrap_or_default();
            conflicts.iter_mut().for_each(|(_, fields)| *fields = fields.difference(&inherited));
        }
        if !force && conflicts.iter().any(|(_, fields)| !fields.is_empty()) {
            return Err(conflict_status(&conflicts));
        }
        if equal(old, &new) {
            new = old.clone();
        } else {
            entry.time = Some(self.now);
        }
        entry.fields = entry.fields.difference(&UNOWNED).shared_with(owned_before.as_ref());
        managers.set(entry);
        managers.tidy();
        if manager == "kubectl" {
            refresh_last_applied(&mut new, config);
        }
        Ok(Object::new(new, managers))
    }

    fn check_config(&self, config: &Value) -> Result<(), Status> {
        let Resource { api_version, kind, ty, .. } = self.resource;
        if config["apiVersion"] != api_version.as_str() || config["kind"] != kind.as_str() {
            let (sent_version, sent_kind) = (config["apiVersion"].str(), config["kind"].str());
            return Err(Status::bad_request(format!("invalid object type: {sent_version}, Kind={sent_kind}")));
        }
        if config.at("metadata.managedFields").is_list() {
            return Err(Status::bad_request("metadata.managedFields must be nil"));
        }
        merge::check(config, ty, false)
            .map_err(|problem| Status::unforeseen(format!("failed to create typed patch object: {problem}")))
    }

    fn owner(&self, manager: &Text, updates: bool) -> Owner {
        Owner {
            updates,
            manager: if manager.is_empty() { "unknown".into() } else { manager.clone() },
            api_version: self.resource.api_version.clone(),
            subresource: self.subresource.map_or("", Subresource::name).into(),
        }
    }

    /// The version of this resource that an entry's paths are spelled in, if it still exists.
    fn version_of(&self, entry: &Entry) -> Option<&Resource> {
        if entry.owner.api_version == self.resource.api_version {
            return Some(self.resource);
        }
        self.catalog.sibling(self.resource, &entry.owner.api_version)
    }

    fn fit_to_schema(&self, managers: &mut Managers) {
        for entry in managers.0.make_mut() {
            match self.version_of(entry) {
                None => entry.fields = FieldSet::default(),
                Some(version) if version.is_custom() => entry.fields = fitted_to(&entry.fields, &version.ty),
                Some(_) => {}
            }
        }
    }

    /// Takes what differs between `old` and `new` away from every manager but `applier`. Returns the differences, and
    /// the fields that each manager lost to another value.
    fn transfer_changed_fields(
        &self,
        old: &Value,
        new: &Value,
        managers: &mut Managers,
        applier: Option<&Owner>,
    ) -> (Comparison, Vec<(Owner, FieldSet)>) {
        let compare_in = |version: &Resource| {
            let [old, new] = [old, new].map(|object| self.converter.convert(version, object));
            let all = compare(Some(&old), Some(&new), &version.ty);
            let reset = version.reset_fields(self.subresource);
            // A custom resource's reset fields are known only in the request's version.
            let reset = if version.is_custom() && version.api_version != self.resource.api_version {
                &FieldSet::default()
            } else {
                reset
            };
            Comparison { changed: all.changed.outside(reset), removed: all.removed.outside(reset), ..all }
        };
        let comparison = compare_in(self.resource);
        let mut conflicts = Vec::new();
        for entry in
            managers.0.make_mut().iter_mut().filter(|entry| applier.is_none_or(|applier| !applier.is(&entry.owner)))
        {
            let converted = self
                .version_of(entry)
                .filter(|version| version.api_version != self.resource.api_version)
                .map(compare_in);
            let Comparison { changed, removed, .. } = converted.as_ref().unwrap_or(&comparison);
            let lost = entry.fields.intersection(changed);
            entry.fields = entry.fields.difference(&lost).difference(removed);
            conflicts.push((entry.owner.clone(), lost));
        }
        (comparison, conflicts)
    }

    /// Removes what the applier set last time and nobody owns now, with whatever unowned fields lie under it.
    fn prune(&self, merged: Value, previous: &Entry, managers: &Managers) -> Value {
        let Some(last_version) = self.version_of(previous) else { return merged };
        let all_fields = |value: &Value, version: &Resource| {
            with_declared_parents(&fields_of(&self.converter.convert(version, value), &version.ty), &version.ty)
        };
        let cut = |fields: &FieldSet, version: &Resource| {
            merge::remove(&self.converter.convert(version, &merged), fields, &version.ty)
        };

        let last = with_declared_parents(&previous.fields, &last_version.ty);
        let mut pruned = cut(&last, last_version);
        let mut versions: Vec<_> = managers.0.iter().filter_map(|entry| self.version_of(entry)).collect();
        versions.sort_by_key(|version| (version.api_version != last_version.api_version, &version.api_version));
        versions.dedup_by_key(|version| &version.api_version);
        for version in versions {
            let entries = managers.0.iter().filter(|entry| entry.owner.api_version == version.api_version);
            let owned = with_declared_parents(
                &entries.fold(FieldSet::default(), |all, entry| all.union(&entry.fields)),
                &version.ty,
            );
            pruned =
                cut(&all_fields(&merged, version).difference(&all_fields(&pruned, version).union(&owned)), version);
        }
        let dropped =
            all_fields(&merged, last_version).difference(&all_fields(&pruned, last_version)).intersection(&last);
        self.converter.convert(self.resource, &cut(&dropped, last_version))
    }

    /// The fields that still hold what `kubectl apply` last gave them, which kubectl takes over without a conflict.
    fn set_by_client_side_apply(&self, live: &Value) -> Option<FieldSet> {
        let ty = &self.resource.ty;
        let applied = json::parse(live.at("metadata.annotations")[LAST_APPLIED].str(), Repeats::Replace).ok()?.value;
        merge::check(&applied, ty, false).ok().filter(|()| applied["apiVersion"] == live["apiVersion"])?;
        let drift = compare(Some(&applied), Some(live), ty);
        Some(fields_of(&applied, ty).difference(&drift.changed).difference(&drift.removed))
    }
}

impl Object {
    /// The managers that own the field at `path`, or something under it, and whether each does by an apply.
    pub fn owners_of(&self, path: &[Step]) -> impl Iterator<Item = (&str, bool)> {
        let owns = move |entry: &&Entry| path.iter().try_fold(&entry.fields, FieldSet::child).is_some();
        self.managers.0.iter().filter(owns).map(|entry| (entry.owner.manager.as_str(), !entry.owner.updates))
    }
}

impl Resource {
    /// The fields of `live` that `manager` has applied, as client-go's `ExtractInto` gives them. There is no answer if
    /// a list holds a key twice.
    pub fn extract_applied(&self, live: &Object, manager: &str) -> Option<Value> {
        merge::check(&live.body, &self.ty, false).ok()?;
        let is_applier = |owner: &Owner| !owner.updates && owner.manager == manager && owner.subresource.is_empty();
        let entry = live.managers.0.iter().find(|entry| is_applier(&entry.owner));
        Some(entry.map_or(Value::EMPTY_MAP, |entry| merge::extract(&live.body, &entry.fields, &self.ty)))
    }
}

/// Keeps the annotation true, so that a user can go back to client-side apply.
fn refresh_last_applied(object: &mut Value, config: &Value) {
    if object.at("metadata.annotations")[LAST_APPLIED].is_zero() {
        return;
    }
    let mut config = config.clone();
    config.at_mut("metadata.annotations").and_then(|annotations| annotations.remove(LAST_APPLIED));
    let annotations = object.make("metadata.annotations");
    annotations.insert(LAST_APPLIED, json::to_go_string(&config) + "\n");
    if !annotations_fit(annotations) {
        annotations.remove(LAST_APPLIED);
    }
}

fn conflict_status(conflicts: &[(Owner, FieldSet)]) -> Status {
    let (mut causes, mut lines) = (Vec::new(), Vec::new());
    for (owner, fields) in conflicts {
        let through = if owner.subresource.is_empty() {
            String::new()
        } else {
            format!(" with subresource {:?}", owner.subresource)
        };
        let using = if owner.updates { format!(" using {}", owner.api_version) } else { String::new() };
        let manager = format!("{:?}{through}{using}", owner.manager);
        lines.push(format!("conflicts with {manager}:"));
        for path in fields.paths() {
            lines.push(format!("- {path}"));
            causes.push(Cause::new(path.to_string(), "FieldManagerConflict", format!("conflict with {manager}")));
        }
    }
    let message = match causes.as_slice() {
        [only] => format!("Apply failed with 1 conflict: {}: {}", only.message, only.field),
        _ => format!("Apply failed with {} conflicts: {}", causes.len(), lines.join("\n")),
    };
    Status { causes, ..Status::new(409, "Conflict", message) }
}
