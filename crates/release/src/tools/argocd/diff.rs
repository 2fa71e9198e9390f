//! Argo CD's default diff: the live object, against the one that a sync is expected to leave.
//!
//! Upstream: `gitops-engine/pkg/diff`: `Diff`, `ThreeWayDiff`, `StructuredMergeDiff`, `Normalize`.

use reconcile_sim_apiserver::patch::{apply_strategic, three_way_strategic};
use reconcile_sim_apiserver::{LAST_APPLIED, Resource};
use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{Value, merge_patch};

use super::application::{self, Pointer};
use crate::tools::move_string_data;

const CLAIM_TEMPLATES: &str = "spec.volumeClaimTemplates";

pub(super) struct Diff<'a> {
    pub(super) resource: &'a Resource,
    pub(super) ignored: &'a [Pointer],
}

impl Diff<'_> {
    /// The live object and the expected one, after a client-side apply. None if they cannot be compared.
    pub(super) fn three_way(&self, manifest: &Value, live: &Value) -> Option<[Value; 2]> {
        let last_applied = json::parse(live.at("metadata.annotations")[LAST_APPLIED].str(), Repeats::Replace);
        let (config, live) = (self.normalized(&self.respelled(manifest)), self.normalized(live));
        let original = last_applied.map_or_else(|_| config.clone(), |parsed| self.normalized(&parsed.value));
        let mut expected = live.clone();
        if !self.has_go_type() {
            // What the server has added is not held against the manifest, unless a list has to be sent whole.
            merge_patch::apply(
                &mut expected,
                &merge_patch::three_way(&original, &config, &only_named(&original, &live)),
            );
            return Some([live, expected]);
        }
        let mut compared = live.clone();
        if self.resource.is("StatefulSet") {
            compared.set(CLAIM_TEMPLATES, only_named(original.at(CLAIM_TEMPLATES), live.at(CLAIM_TEMPLATES)));
        }
        let patch = three_way_strategic(&original, &config, &compared, &self.resource.ty).ok()?;
        expected = apply_strategic(&live, &patch, &self.resource.ty).ok()?;
        self.with_defaults([live, expected])
    }

    /// The same after a server-side apply, whose merge alone Argo CD works out.
    pub(super) fn structured(&self, merged: &Value, live: &Value) -> Option<[Value; 2]> {
        let both = [live, merged].map(|object| self.normalized(object));
        if self.has_go_type() { self.with_defaults(both) } else { Some(both) }
    }

    fn has_go_type(&self) -> bool {
        !self.resource.is_custom() && !self.resource.is("CustomResourceDefinition") && !self.resource.is("APIService")
    }

    fn with_defaults(&self, [live, expected]: [Value; 2]) -> Option<[Value; 2]> {
        let defaulted = |object| self.resource.with_defaults(&object).ok().map(|it| self.normalized(&it));
        Some([defaulted(live)?, defaulted(expected)?])
    }

    /// A trip through the Go type gives quantities their stored spelling, and drops zeros.
    fn respelled(&self, manifest: &Value) -> Value {
        let typed = self.resource.as_typed(manifest).ok().filter(|_| self.has_go_type());
        typed.map_or_else(|| manifest.clone(), |typed| only_named(manifest, &typed))
    }

    fn normalized(&self, object: &Value) -> Value {
        let mut object = object.clone();
        object.remove("status");
        for field in ["creationTimestamp", "managedFields", "namespace"] {
            object.make("metadata").remove(field);
        }
        if let Some(annotations) = object.at_mut("metadata.annotations") {
            annotations.remove(LAST_APPLIED);
        }
        if object.at("metadata.annotations").is_zero() {
            object.unset("metadata.annotations");
        }
        if self.resource.is("Secret") {
            move_string_data(&mut object);
        }
        let is_role = self.resource.is("Role") || self.resource.is("ClusterRole");
        if is_role && object.get("rules").is_some_and(Value::is_zero) {
            object.insert("rules", Value::Null);
        }
        self.ignored.iter().for_each(|pointer| application::set(&mut object, pointer, &Value::Null));
        object
    }
}

/// `value` without the keys that `names` lacks. Lists are matched by position.
fn only_named(names: &Value, value: &Value) -> Value {
    match (names, value) {
        (Value::Map(_), Value::Map(_)) => Value::map(
            value.entries().iter().filter_map(|(key, inner)| Some((key.clone(), only_named(names.get(key)?, inner)))),
        ),
        (Value::List(_), Value::List(items)) => {
            Value::list(items.iter().enumerate().map(|(index, item)| only_named(&names[index], item)))
        }
        _ => value.clone(),
    }
}
