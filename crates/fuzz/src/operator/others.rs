//! What the rest of a cluster does to the objects that an operator has made, and to its other inputs.

use std::collections::BTreeMap;
use std::sync::Arc;

use reconcile_sim_apiserver::{Request, Subresource, Target, Verb};
use reconcile_sim_simulator::{Event, Timing, WriteRecord};
use reconcile_sim_tree::{Value, tree};

/// An object that the operator made on its inputs as they are.
pub(super) struct Child {
    target: Target,
    /// As the operator last wrote it.
    object: Value,
}

/// The address by which a trace finds the object of this write on any server.
pub(super) fn address(write: &WriteRecord) -> Target {
    let object = if write.after.exists() { write.after.body() } else { write.before.body() };
    match object.at("metadata.generateName").as_str() {
        Some(prefix) => Target { name: format!("{prefix}*").into(), ..write.target.clone() },
        None => write.target.clone(),
    }
}

pub(super) fn children(writes: &[Arc<WriteRecord>]) -> Vec<Child> {
    let mut children = BTreeMap::new();
    for write in writes.iter().filter(|write| write.changed() && write.is_judged()) {
        let target = address(write);
        if !write.after.exists() {
            children.remove(&target);
        } else if write.by_operator() && (write.is_creation() || children.contains_key(&target)) {
            children.insert(target, write.after.body().clone());
        }
    }
    // Deleting or editing these is no everyday thing, and takes much else with it.
    children.retain(|target, _| !matches!(&*target.kind, "CustomResourceDefinition" | "Namespace" | "Job" | "Pod"));
    // What the operator's own Pod owns is its leader's lock.
    children.retain(|_, object| !object.at("metadata.ownerReferences").items().iter().any(|it| it["kind"] == "Pod"));
    children.into_iter().map(|(target, object)| Child { target, object }).collect()
}

/// Each sort of write to all children at once. Those that add something are followed by `change`, which makes the operator write.
pub(super) fn histories(children: &[Child], change: &Event) -> Vec<Vec<Event>> {
    let to_all = |write: fn(&Child) -> Option<Event>| children.iter().filter_map(write).collect::<Vec<_>>();
    let then_change = |mut events: Vec<Event>| {
        if !events.is_empty() {
            events.push(change.clone());
        }
        events
    };
    let mut histories = vec![
        then_change(to_all(Child::label)),
        to_all(Child::edit),
        then_change(to_all(Child::scale)),
        to_all(Child::delete),
        then_change(to_all(Child::inject_sidecar)),
        then_change(to_all(Child::restart)),
        then_change(to_all(Child::add_finalizer)),
    ];
    // The event of one child may wake the operator for another that it does not watch.
    histories.extend(children.iter().flat_map(|child| [child.delete(), child.edit()]).map(Vec::from_iter));
    histories.retain(|events| !events.is_empty());
    histories
}

pub(super) fn single_writes(children: &[Child]) -> Vec<Event> {
    let writes = [Child::label, Child::edit, Child::scale, Child::delete, Child::inject_sidecar, Child::restart];
    children.iter().flat_map(|child| writes.iter().filter_map(move |write| write(child))).collect()
}

/// A new key in each ConfigMap and Secret, and another Node like each of the inputs'.
pub(super) fn changes_of_inputs(inputs: &[Value]) -> Vec<Event> {
    let mut events = Vec::new();
    for input in inputs.iter().filter(|input| input["apiVersion"] == "v1" && !input["immutable"].is_true()) {
        let mut changed = input.clone();
        match input["kind"].str() {
            "ConfigMap" => changed.make("data").insert("added-key", "added"),
            // A trace must not hold the Secret's own values.
            "Secret" => {
                events.push(write(
                    "admin",
                    Verb::MergePatch,
                    &Target::of(input),
                    tree!({"stringData": {"added-key": "added"}}),
                ));
                continue;
            }
            "Node" => {
                let name = format!("{}-added", input.at("metadata.name").str());
                if let Some(label) = changed.make("metadata.labels").get_mut("kubernetes.io/hostname") {
                    *label = name.as_str().into();
                }
                changed.set("metadata.name", name);
            }
            _ => continue,
        }
        events.push(Event::Deploy(vec![changed]));
    }
    events
}

impl Child {
    fn label(&self) -> Option<Event> {
        let metadata = tree!({"labels": {"backup.example.com/schedule": "daily"}, "annotations": {"backup.example.com/owner": "storage"}});
        Some(write("backup", Verb::MergePatch, &self.target, tree!({"metadata": metadata})))
    }

    fn add_finalizer(&self) -> Option<Event> {
        let mut finalizers = self.object.at("metadata.finalizers").items().to_vec();
        finalizers.push("backup.example.com/snapshot".into());
        Some(write("backup", Verb::MergePatch, &self.target, tree!({"metadata": {"finalizers": finalizers}})))
    }

    fn delete(&self) -> Option<Event> {
        // Nobody deletes a claim by the way.
        (self.target.kind != "PersistentVolumeClaim").then(|| write("kubectl", Verb::Delete, &self.target, Value::Null))
    }

    fn edit(&self) -> Option<Event> {
        let patch = if self.is_workload() {
            let name = &self.object.at("spec.template.spec.containers").items().first()?["name"];
            in_pod_spec(&tree!({"containers": [{"name": name, "image": "registry.example/edited:1"}]}))
        } else if self.target.api_version == "v1" && self.target.kind == "ConfigMap" {
            let (key, _) = self.object["data"].entries().first()?;
            tree!({"data": Value::map([(key.clone(), "edited".into())])})
        } else if self.target.api_version == "v1" && self.target.kind == "Service" {
            let (key, _) = self.object.at("spec.selector").entries().first()?;
            tree!({"spec": {"selector": Value::map([(key.clone(), "edited".into())])}})
        } else {
            return None;
        };
        Some(write("kubectl-edit", Verb::StrategicPatch, &self.target, patch))
    }

    fn scale(&self) -> Option<Event> {
        let replicas = self.object.at("spec.replicas").as_int().filter(|_| self.is_workload())?;
        let request = Request::new(
            Verb::MergePatch,
            self.target.clone(),
            "autoscaler",
            tree!({"spec": {"replicas": replicas + 3}}),
        );
        Some(Event::Write(Request { subresource: Some(Subresource::Scale), ..request }, Timing::Once))
    }

    fn inject_sidecar(&self) -> Option<Event> {
        let containers = self.object.at("spec.template.spec.containers").items();
        // Many operators take the first container for their own, and injectors add theirs last.
        let mut order: Vec<_> = containers.iter().map(|container| tree!({"name": container["name"]})).collect();
        order.push(tree!({"name": "mesh-proxy"}));
        let sidecar = tree!({"name": "mesh-proxy", "image": "registry.example/proxy:1"});
        let patch = in_pod_spec(&tree!({"$setElementOrder/containers": order, "containers": [sidecar]}));
        self.is_workload().then(|| write("mesh", Verb::StrategicPatch, &self.target, patch))
    }

    fn restart(&self) -> Option<Event> {
        let annotations = tree!({"kubectl.kubernetes.io/restartedAt": "2026-01-01T00:00:00Z"});
        let patch = tree!({"spec": {"template": {"metadata": {"annotations": annotations}}}});
        self.is_workload().then(|| write("kubectl-rollout", Verb::StrategicPatch, &self.target, patch))
    }

    fn is_workload(&self) -> bool {
        self.target.group() == "apps" && matches!(&*self.target.kind, "Deployment" | "StatefulSet" | "DaemonSet")
    }
}

fn in_pod_spec(spec: &Value) -> Value {
    tree!({"spec": {"template": {"spec": spec}}})
}

fn write(manager: &str, verb: Verb, target: &Target, body: Value) -> Event {
    Event::Write(Request::new(verb, target.clone(), manager, body), Timing::Once)
}
