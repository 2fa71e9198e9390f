//! Binding a Pod to a Node. Upstream: the plugins NodeAffinity, NodeName and TaintToleration.

use reconcile_sim_apiserver::{Request, Selector, Subresource, Target, Verb};
use reconcile_sim_tree::{Value, tree};

use super::cache::{Cache, Index};
use super::objects::{controller_of, is_terminating, labels, name, namespace, uid};
use super::pods::{count, is_active, node_name};
use super::writes::{Condition, create, update_status};
use super::{Context, Controller, MANAGER, node};

pub(super) const REQUIRED_TERMS: &str =
    "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms";

pub(super) fn sync(pod: &Value, context: &Context) -> Vec<Request> {
    let is_ours_to_bind = node_name(pod).is_empty()
        && pod.at("status.phase") == "Pending"
        && pod.at("spec.schedulerName") == Controller::Scheduler.name()
        && pod.at("spec.schedulingGates").is_zero();
    if !is_ours_to_bind || is_terminating(pod) {
        return Vec::new();
    }
    let cache = context.cache;
    let fits = |node: &&Value| {
        selects(pod, node, cache) && tolerates(pod, node, "NoSchedule") && tolerates(pod, node, "NoExecute")
    };
    if cache.count(&Index::Nodes) == 0 {
        let ours = node::our_node(context);
        if fits(&&ours) {
            return vec![create(ours)];
        }
    }
    let candidates: Vec<&Value> = cache.list(&Index::Nodes).filter(fits).collect();
    if let Some(node) = least_used(&candidates, pod, cache) {
        return vec![bind(pod, node)];
    }
    let message =
        "no nodes are available: each has an untolerated taint or does not match the node selector or affinity";
    let condition = Condition::new("PodScheduled", false, "Unschedulable", message);
    update_status(pod, tree!({"conditions": [condition.on(pod, context)]})).into_iter().collect()
}

/// The Node with the fewest Pods of the same workload, and then with the fewest of all.
fn least_used<'a>(nodes: &[&'a Value], pod: &Value, cache: &Cache) -> Option<&'a Value> {
    if nodes.len() < 2 {
        return nodes.first().copied();
    }
    let owner = controller_of(pod).unwrap_or_default();
    let siblings: Vec<&Value> = cache.list(&Index::Owner(owner["uid"].str().into())).collect();
    nodes.iter().copied().min_by_key(|node| {
        let same_workload = count(&siblings, |sibling| is_active(sibling) && node_name(sibling) == name(node));
        (same_workload, cache.count(&Index::PodsOnNode(name(node).into())))
    })
}

fn bind(pod: &Value, node: &Value) -> Request {
    let binding = tree!({
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {"name": name(pod), "namespace": namespace(pod), "uid": uid(pod)},
        "target": {"kind": "Node", "name": name(node)},
    });
    Request { subresource: Some(Subresource::Binding), ..Request::new(Verb::Update, Target::of(pod), MANAGER, binding) }
}

/// Whether the Pod's node name, node selector and required node affinity allow the Node. While ours is the only Node,
/// it counts as having whatever labels are asked for.
pub(super) fn selects(pod: &Value, node: &Value, cache: &Cache) -> bool {
    if !node_name(pod).is_empty() && node_name(pod) != name(node) {
        return false;
    }
    let has_any_labels = !node::has_given_nodes(cache);
    if !has_any_labels && !Selector::of_labels(pod.at("spec.nodeSelector")).matches(labels(node)) {
        return false;
    }
    let terms = pod.at(REQUIRED_TERMS).items();
    if terms.is_empty() {
        return true;
    }
    let fields = Value::map([("metadata.name", name(node).into())]);
    terms.iter().any(|term| {
        let is_empty = term["matchExpressions"].is_zero() && term["matchFields"].is_zero();
        let has_labels = has_any_labels || meets_all(&term["matchExpressions"], labels(node));
        !is_empty && has_labels && meets_all(&term["matchFields"], &fields)
    })
}

/// A `NodeSelectorRequirement` is a label selector's expression that may also compare numbers.
fn meets_all(requirements: &Value, labels: &Value) -> bool {
    requirements.items().iter().all(|requirement| {
        let key = requirement["key"].str();
        let bound = requirement["values"][0].str();
        let selector = match requirement["operator"].str() {
            "Gt" => Selector::parse(&format!("{key}>{bound}")).ok(),
            "Lt" => Selector::parse(&format!("{key}<{bound}")).ok(),
            _ => Selector::of(&Value::map([("matchExpressions", Value::list([requirement]))])),
        };
        selector.is_some_and(|selector| selector.matches(labels))
    })
}

/// Whether the Pod tolerates each of the Node's taints that has this effect.
pub(super) fn tolerates(pod: &Value, node: &Value, effect: &str) -> bool {
    let tolerations = pod.at("spec.tolerations").items();
    let mut taints = node.at("spec.taints").items().iter().filter(|taint| taint["effect"] == effect);
    taints.all(|taint| tolerations.iter().any(|toleration| covers(toleration, taint)))
}

fn covers(toleration: &Value, taint: &Value) -> bool {
    let is_empty_or_same = |field: &str| toleration[field].is_zero() || toleration[field] == taint[field];
    let has_value = toleration["operator"] == "Exists" || toleration["value"].str() == taint["value"].str();
    is_empty_or_same("effect") && is_empty_or_same("key") && has_value
}
