//! A Pod's `binding` and `eviction` subresources, which go round its validation and its managedFields.

use reconcile_sim_tree::Value;

use super::{Accepted, Handling};
use crate::api::conditions::{condition, set_condition};
use crate::webhooks::{Attributes, Hook, Operation, Phase};
use crate::{Object, Selector, Status};

impl Handling<'_> {
    pub(super) fn bind(&mut self, live: &Object) -> Result<Accepted, Status> {
        self.note_webhooks(live);
        let (binding, pod) = (&self.request.body, &live.body);
        let node = binding.at("target.name").str();
        if !matches!(binding.at("target.kind").str(), "" | "Node") {
            return Err(Status::unforeseen("target.kind: Unsupported value: only a Node can be the target"));
        }
        if node.is_empty() {
            return Err(Status::unforeseen("target.name: Required value"));
        }
        self.check_preconditions(&binding["metadata"], pod)?;
        let obstacles = [
            ("metadata.deletionTimestamp", "is being deleted, cannot be assigned to a host".to_owned()),
            ("spec.nodeName", format!("is already assigned to node {}", pod.at("spec.nodeName"))),
            ("spec.schedulingGates", "has non-empty .spec.schedulingGates".to_owned()),
        ];
        if let Some((_, why)) = obstacles.iter().find(|(path, _)| pod.at(path).is_set()) {
            return Err(Status::conflict(
                "pods/binding",
                &self.target.name,
                format_args!("pod {} {why}", self.target.name),
            ));
        }
        let mut new = live.clone();
        new.body.set("spec.nodeName", node);
        for (key, value) in binding.at("metadata.annotations").entries() {
            new.body.make("metadata.annotations").insert(key, value);
        }
        self.set_true_condition(&mut new.body, "PodScheduled", "", "");
        Ok((201, self.store(new, pod)?))
    }

    pub(super) fn evict(&mut self, mut live: Object) -> Result<Accepted, Status> {
        self.note_webhooks(&live);
        let is_leaving = live.body.at("metadata.deletionTimestamp").is_set();
        if !is_leaving && !matches!(live.body.at("status.phase").str(), "Pending" | "Succeeded" | "Failed") {
            let guards = |budget: &Value| {
                let selector = Some(budget.at("spec.selector")).filter(|selector| selector.is_set());
                selector.and_then(Selector::of).is_some_and(|it| it.matches(live.body.at("metadata.labels")))
            };
            if self.server.store.all_built_in("policy", "PodDisruptionBudget", &self.target.namespace).any(guards) {
                self.not_modelled("a PodDisruptionBudget covers the evicted Pod, and is not enforced".into());
            }
        }
        self.set_true_condition(&mut live.body, "DisruptionTarget", "EvictionByEvictionAPI", "Eviction API: evicting");
        self.delete(live).map(|(_, pod)| (201, pod))
    }

    /// To a webhook either is a create of the subresource, and no update or delete of the Pod.
    fn note_webhooks(&mut self, pod: &Object) {
        let (resource, subresource, target) = (&self.resource, self.request.subresource, &self.target);
        let attributes = Attributes {
            resource,
            subresource,
            target,
            operation: Operation::Create,
            new: &pod.body,
            old: &Value::Null,
        };
        let (catalog, store) = (&self.server.catalog, &self.server.store);
        let is_awaited = [Phase::Mutating, Phase::Validating].into_iter().any(|phase| {
            Hook::all(store, phase, resource).iter().any(|hook| hook.sees(&attributes, catalog, store).is_some())
        });
        if is_awaited {
            self.not_modelled("webhooks are not called for a Pod's binding or eviction".into());
        }
    }

    fn set_true_condition(&self, pod: &mut Value, name: &str, reason: &str, message: &str) {
        let mut condition = condition(name, "True", reason, message, self.server.sources.now);
        condition.make_map().retain(|_, text| !text.is_zero());
        condition.insert("lastProbeTime", Value::Null);
        set_condition(pod, condition);
    }
}
