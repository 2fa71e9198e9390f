//! Starting and stopping Pods. No container runs, and none fails.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use jiff::{SignedDuration, Timestamp};
use reconcile_sim_apiserver::{Request, Target};
use reconcile_sim_tree::{Text, Value, tree};

use super::objects::{is_terminating, is_true, uid};
use super::pods::node_name;
use super::queue::{Queue, Work};
use super::writes::{Condition, delete_now, status_patch, update_status};
use super::{Context, Controller, node};

/// Long enough for an operator to see that a workload is not ready, and short enough not to slow a run.
const START_TIME: SignedDuration = SignedDuration::from_millis(200);
const FIRST_POD_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 244, 0, 2);

/// The kubelets of all Nodes.
#[derive(Default)]
pub(super) struct Kubelet {
    /// By the Pod's UID.
    starts: BTreeMap<Text, Start>,
    addresses_given: u32,
}

struct Start {
    due: Timestamp,
    address: Ipv4Addr,
}

impl Kubelet {
    pub(super) fn note_deletion(&mut self, object: &Value) {
        self.starts.remove(uid(object));
    }

    pub(super) fn sync(&mut self, pod: &Value, context: &Context, queue: &mut Queue) -> Vec<Request> {
        if is_terminating(pod) {
            let is_stopping = pod.at("metadata.deletionGracePeriodSeconds").int() > 0;
            return if is_stopping { vec![delete_now(pod)] } else { Vec::new() };
        }
        if pod.at("status.phase") == "Running" && !pod.at("spec.readinessGates").is_zero() {
            let ready = ready_condition(pod, is_true(pod, "ContainersReady"));
            return update_status(pod, tree!({"conditions": [ready.on(pod, context)]})).into_iter().collect();
        }
        if pod.at("status.phase") != "Pending" || node_name(pod).is_empty() {
            return Vec::new();
        }
        let node = context.cache.core("Node", "", node_name(pod));
        // If the user gave no Nodes, the one that the Pod names is taken to exist.
        let has_kubelet = node.map_or(!node::has_given_nodes(context.cache), node::is_ready);
        if !has_kubelet {
            return Vec::new();
        }
        let start = self.starts.entry(uid(pod).into()).or_insert_with(|| {
            let address = Ipv4Addr::from_bits(FIRST_POD_ADDRESS.to_bits().wrapping_add(self.addresses_given));
            self.addresses_given += 1;
            Start { due: context.now + START_TIME, address }
        });
        if context.now < start.due {
            queue.add_at(Work { controller: Controller::Kubelet, target: Target::of(pod) }, start.due);
            return Vec::new();
        }
        let host_ip = match node.and_then(node::address) {
            Some(address) => address.to_owned(),
            None => node::unused_address(context.cache),
        };
        let pod_ip = if pod.at("spec.hostNetwork").is_true() { host_ip.clone() } else { start.address.to_string() };
        vec![status_patch(pod, started_status(pod, &host_ip, &pod_ip, context))]
    }
}

/// A Pod that always restarts runs. Any other has done its work.
fn started_status(pod: &Value, host_ip: &str, pod_ip: &str, context: &Context) -> Value {
    let keeps_running = pod.at("spec.restartPolicy") == "Always";
    let reason = if keeps_running { "" } else { "PodCompleted" };
    let conditions = [
        Condition::new("PodScheduled", true, "", ""),
        Condition::new("PodReadyToStartContainers", keeps_running, "", ""),
        Condition::new("Initialized", true, reason, ""),
        Condition::new("ContainersReady", keeps_running, reason, ""),
        if keeps_running { ready_condition(pod, true) } else { Condition::new("Ready", false, reason, "") },
    ];
    let mut status = tree!({
        "phase": if keeps_running { "Running" } else { "Succeeded" },
        "startTime": context.timestamp(),
        "hostIP": host_ip, "hostIPs": [{"ip": host_ip}],
        "podIP": pod_ip, "podIPs": [{"ip": pod_ip}],
        "conditions": conditions.map(|condition| condition.on(pod, context)),
    });
    for container in pod.at("spec.initContainers").items() {
        let is_sidecar = container["restartPolicy"] == "Always";
        let mut container_status = container_status(pod, container, keeps_running && is_sidecar, context);
        // An init container is ready once it has succeeded.
        container_status.set("ready", keeps_running || !is_sidecar);
        status.make("initContainerStatuses").make_list().push(container_status);
    }
    for container in pod.at("spec.containers").items() {
        status.make("containerStatuses").make_list().push(container_status(pod, container, keeps_running, context));
    }
    status
}

fn ready_condition(pod: &Value, are_containers_ready: bool) -> Condition<'static> {
    let gates = pod.at("spec.readinessGates").items();
    if !are_containers_ready {
        Condition::new("Ready", false, "ContainersNotReady", "")
    } else if gates.iter().all(|gate| is_true(pod, gate["conditionType"].str())) {
        Condition::new("Ready", true, "", "")
    } else {
        Condition::new("Ready", false, "ReadinessGatesNotReady", "")
    }
}

fn container_status(pod: &Value, container: &Value, is_running: bool, context: &Context) -> Value {
    let now = context.timestamp();
    let state = if is_running {
        tree!({"running": {"startedAt": now}})
    } else {
        tree!({"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}})
    };
    tree!({
        "name": container["name"], "image": container["image"], "imageID": container["image"],
        "containerID": format!("containerd://{}-{}", uid(pod), container["name"].str()),
        "ready": is_running, "started": is_running, "restartCount": 0, "state": state,
    })
}
