//! A StatefulSet's Pods, claims and status. Upstream: `updateStatefulSet`.

use std::collections::BTreeMap;
use std::ops::Range;

use reconcile_sim_apiserver::{Request, Target};
use reconcile_sim_tree::{Value, tree};

use super::Context;
use super::adoption::adopt_and_release;
use super::objects::{is_terminating, name, namespace, required_labels};
use super::pods::{self, REVISION_LABEL, count, is_finished, is_ready, reported, revision_label};
use super::revisions::History;
use super::writes::{controller_reference, create, delete, update_status};

/// A StatefulSet with its Pods.
struct Replicas<'a> {
    set: &'a Value,
    history: History<'a>,
    /// The revision that all Pods had before this rollout.
    current_revision: String,
    /// The ordinals that should have a Pod.
    ordinals: Range<i64>,
    pods: BTreeMap<i64, &'a Value>,
    /// How many Pods are started, replaced or deleted at a time.
    step: usize,
}

pub(super) fn sync(set: &Value, context: &Context) -> Vec<Request> {
    if is_terminating(set) {
        return Vec::new();
    }
    let mut writes = adopt_and_release(set, "Pod", context.cache, |pod| ordinal(set, pod).is_some());
    writes.extend(adopt_and_release(set, "ControllerRevision", context.cache, |revision| {
        name(revision).rsplit_once('-').is_some_and(|(prefix, _)| name(set).starts_with(prefix))
    }));
    if !writes.is_empty() {
        return writes;
    }
    let replicas = Replicas::of(set, context);
    writes.extend(replicas.history.sync("controller.kubernetes.io/hash", |revision| {
        name(revision) == replicas.current_revision
            || replicas.pods.values().any(|pod| revision_label(pod) == name(revision))
    }));
    writes.extend(replicas.sync_pods(context));
    writes.extend(update_status(set, replicas.status()));
    writes
}

impl<'a> Replicas<'a> {
    fn of(set: &'a Value, context: &Context<'a>) -> Self {
        let history = History::of(set, context.cache);
        let mut current_revision = set.at("status.currentRevision").str().to_owned();
        if history.template(&current_revision).is_none() {
            current_revision = history.latest_name.clone();
        }
        let mut pods = BTreeMap::new();
        for pod in context.cache.controlled_by(set, "Pod") {
            if let Some(ordinal) = ordinal(set, pod) {
                pods.insert(ordinal, pod);
            }
        }
        let start = set.at("spec.ordinals.start").int();
        let wanted = pods::to_make(set.at("spec.replicas").int());
        let step = pods::step_size(wanted.max(pods.len()));
        Self { set, history, current_revision, ordinals: start..start + wanted as i64, pods, step }
    }

    fn is_rolling_update(&self) -> bool {
        self.set.at("spec.updateStrategy.type") != "OnDelete"
    }

    /// The first ordinal that gets the present template.
    fn partition(&self) -> i64 {
        self.ordinals.start + self.set.at("spec.updateStrategy.rollingUpdate.partition").int()
    }

    fn is_updated(&self, pod: &Value) -> bool {
        revision_label(pod) == self.history.latest_name
    }

    /// Scales up, then down, and then updates. Unless the policy is Parallel, each waits for the one before.
    fn sync_pods(&self, context: &Context) -> Vec<Request> {
        let is_ordered = self.set.at("spec.podManagementPolicy") != "Parallel";
        let mut writes = Vec::new();
        let mut unready = 0;
        for ordinal in self.ordinals.clone() {
            match self.pods.get(&ordinal) {
                Some(pod) if is_ready(pod) => continue,
                Some(pod) if is_finished(pod) && !is_terminating(pod) => writes.push(delete(pod)),
                Some(_) => {}
                None => writes.extend(self.create_pod(ordinal, context)),
            }
            unready += 1;
            if is_ordered && unready >= self.step {
                break;
            }
        }
        if is_ordered && unready > 0 {
            return writes;
        }

        let surplus: Vec<_> = self.pods.iter().rev().filter(|(ordinal, _)| !self.ordinals.contains(ordinal)).collect();
        let at_a_time = if is_ordered { self.step } else { surplus.len() };
        for (ordinal, pod) in surplus.iter().take(at_a_time) {
            if !is_terminating(pod) {
                writes.push(delete(pod));
                writes.extend(self.delete_claims_when_scaled(**ordinal, context));
            }
        }
        let is_scaling_down = is_ordered && !surplus.is_empty();
        if !is_scaling_down && self.is_rolling_update() {
            writes.extend(self.delete_outdated_pods());
        }
        writes
    }

    /// From the highest ordinal down to the partition, as the replacements become ready.
    fn delete_outdated_pods(&self) -> Vec<Request> {
        let mut writes = Vec::new();
        let mut unavailable = 0;
        for ordinal in (self.partition()..self.ordinals.end).rev() {
            match self.pods.get(&ordinal) {
                Some(pod) if self.is_updated(pod) && is_ready(pod) => continue,
                Some(pod) if !self.is_updated(pod) && pods::is_active(pod) => writes.push(delete(pod)),
                _ => {}
            }
            unavailable += 1;
            if unavailable >= self.step {
                break;
            }
        }
        writes
    }

    /// The Pod's missing claims, or the Pod once it has them all.
    fn create_pod(&self, ordinal: i64, context: &Context) -> Vec<Request> {
        let mut writes = Vec::new();
        for claim in self.claims(ordinal) {
            match context.cache.get(&Target::of(&claim)) {
                Some(held) if is_terminating(held) => return Vec::new(),
                Some(_) => {}
                None => writes.extend(super::volumes::create_claim(claim, context)),
            }
        }
        if writes.is_empty() {
            writes.push(create(self.new_pod(ordinal)));
        }
        writes
    }

    fn new_pod(&self, ordinal: i64) -> Value {
        let (template, revision) = match self.history.template(&self.current_revision) {
            Some(template) if ordinal < self.partition() => (template, &self.current_revision),
            _ => (self.set.at("spec.template"), &self.history.latest_name),
        };
        let pod_name = format!("{}-{ordinal}", name(self.set));
        let mut pod = pods::from_template(self.set, template);
        pod.set("metadata.name", pod_name.as_str());
        pod.set("spec.hostname", pod_name.as_str());
        pod.set("spec.subdomain", self.set.at("spec.serviceName"));
        let labels = pod.make("metadata.labels");
        labels.insert(REVISION_LABEL, revision.as_str());
        labels.insert("statefulset.kubernetes.io/pod-name", pod_name);
        labels.insert("apps.kubernetes.io/pod-index", ordinal.to_string());

        let mut volumes = Vec::new();
        for claim_template in self.set.at("spec.volumeClaimTemplates").items() {
            let claim_name = self.claim_name(claim_template, ordinal);
            volumes.push(tree!({"name": name(claim_template), "persistentVolumeClaim": {"claimName": claim_name}}));
        }
        for volume in template.at("spec.volumes").items() {
            if !volumes.iter().any(|held| held["name"] == volume["name"]) {
                volumes.push(volume.clone());
            }
        }
        pod.set("spec.volumes", Value::list(volumes));
        pod
    }

    fn claim_name(&self, claim_template: &Value, ordinal: i64) -> String {
        format!("{}-{}-{ordinal}", name(claim_template), name(self.set))
    }

    fn claims(&self, ordinal: i64) -> Vec<Value> {
        let mut claims = Vec::new();
        for template in self.set.at("spec.volumeClaimTemplates").items() {
            let mut claim = tree!({"apiVersion": "v1", "kind": "PersistentVolumeClaim"});
            for path in ["metadata.labels", "metadata.annotations", "spec"] {
                claim.copy_from(template, path);
            }
            claim.set("metadata.name", self.claim_name(template, ordinal));
            claim.set("metadata.namespace", namespace(self.set));
            for (key, value) in required_labels(self.set).entries() {
                claim.make("metadata.labels").insert(key, value);
            }
            if self.set.at("spec.persistentVolumeClaimRetentionPolicy.whenDeleted") == "Delete" {
                claim.set("metadata.ownerReferences", Value::list([controller_reference(self.set)]));
            }
            claims.push(claim);
        }
        claims
    }

    fn delete_claims_when_scaled(&self, ordinal: i64, context: &Context) -> Vec<Request> {
        if self.set.at("spec.persistentVolumeClaimRetentionPolicy.whenScaled") != "Delete" {
            return Vec::new();
        }
        let held = self.claims(ordinal).into_iter().filter_map(|claim| context.cache.get(&Target::of(&claim)));
        held.filter(|claim| !is_terminating(claim)).map(delete).collect()
    }

    fn status(&self) -> Value {
        let wanted = self.set.at("spec.replicas").int();
        let pods: Vec<&Value> = self.pods.values().copied().collect();
        let existing = reported(pods.len(), wanted);
        let ready = reported(count(&pods, is_ready), wanted);
        let mut updated = count(&pods, |pod| !is_terminating(pod) && self.is_updated(pod)) as i64;
        let mut current =
            count(&pods, |pod| !is_terminating(pod) && revision_label(pod) == self.current_revision) as i64;

        // The replicas beyond the limit have no Pods. Those from the partition on are updated when all before them are.
        let unmade = existing - pods.len() as i64;
        let below_partition = (self.partition() - self.ordinals.end).clamp(0, unmade);
        let is_rolled_out = self.pods.range(self.partition()..).all(|(_, pod)| self.is_updated(pod));
        if self.current_revision == self.history.latest_name {
            let counted = if is_rolled_out { unmade } else { 0 };
            updated += counted;
            current += counted;
        } else if is_rolled_out {
            updated += unmade - below_partition;
            current += below_partition;
        } else {
            current += unmade;
        }

        // As upstream, a rollout by OnDelete never moves the current revision.
        let mut current_revision = &self.current_revision;
        if self.is_rolling_update() && updated == existing && updated >= wanted && ready >= wanted {
            current_revision = &self.history.latest_name;
            current = updated;
        }
        tree!({
            "observedGeneration": self.set.at("metadata.generation"),
            "replicas": existing, "readyReplicas": ready, "availableReplicas": ready,
            "currentReplicas": current, "currentRevision": current_revision,
            "updatedReplicas": updated, "updateRevision": self.history.latest_name,
            "collisionCount": self.set.at("status.collisionCount").int(),
        })
    }
}

/// The 2 of `web-2`, if the Pod is named for the set.
fn ordinal(set: &Value, pod: &Value) -> Option<i64> {
    let digits = name(pod).strip_prefix(name(set))?.strip_prefix('-')?;
    digits.parse::<u32>().ok().map(i64::from)
}
