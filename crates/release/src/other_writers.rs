//! The writers that a release itself calls for: an autoscaler, a CA injector, and the aggregation of roles.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use reconcile_sim_apiserver::{ObjectId, Request, Selector, Server, Subresource, Target, Verb, group_of};
use reconcile_sim_live::controllers::MANAGER;
use reconcile_sim_serve::ServingCertificate;
use reconcile_sim_tree::{Value, tree};

use crate::Error;
use crate::cluster::Cluster;

/// The annotations that ask for a `caBundle`, each with the manager that answers.
const INJECTORS: [(&str, &str); 4] = [
    ("cert-manager.io/inject-ca-from", "cert-manager-cainjector"),
    ("cert-manager.io/inject-ca-from-secret", "cert-manager-cainjector"),
    ("cert-manager.io/inject-apiserver-ca", "cert-manager-cainjector"),
    ("service.beta.openshift.io/inject-cabundle", "service-ca-operator"),
];
const AGGREGATOR: &str = "clusterrole-aggregation-controller";

pub(crate) struct OtherWriters {
    /// The count that the load calls for, by workload.
    loads: BTreeMap<ObjectId, i64>,
    /// A CRD takes only a real certificate.
    ca_bundle: String,
}

impl OtherWriters {
    pub(crate) fn new() -> Result<Self, Error> {
        let certificate = ServingCertificate::generate(vec!["injected".into()])?.certificate;
        Ok(Self { loads: BTreeMap::new(), ca_bundle: BASE64_STANDARD.encode(certificate) })
    }

    /// Each makes the write that it would make, now that the tool has deployed `wanted`.
    pub(crate) fn play(&mut self, cluster: &mut Cluster, wanted: &[Value]) {
        let server = cluster.snapshot();
        let wanted: BTreeMap<_, _> = wanted.iter().map(|manifest| (Target::of(manifest).id(), manifest)).collect();
        for object in server.objects().map(|object| &object.body) {
            if let Some(request) = self.scale(object, &server, &wanted) {
                cluster.write_as_controller("horizontal-pod-autoscaler", &request);
            }
            if !wanted.contains_key(&Target::of(object).id()) {
                continue;
            }
            if let Some(request) = self.inject(object) {
                cluster.write_as_controller("CA injector", &request);
            }
            if let Some(request) = aggregate(object, &server) {
                cluster.write_as_controller(AGGREGATOR, &request);
            }
        }
    }

    /// If the manifest sets a count, the load calls for another, as it will some day.
    fn scale(&mut self, autoscaler: &Value, server: &Server, wanted: &BTreeMap<ObjectId, &Value>) -> Option<Request> {
        let spec = &autoscaler["spec"];
        let (least, most) = match (group_of(autoscaler["apiVersion"].str()), autoscaler["kind"].str()) {
            ("autoscaling", "HorizontalPodAutoscaler") => (spec["minReplicas"].int(), spec["maxReplicas"].int()),
            ("keda.sh", "ScaledObject") => {
                (spec["minReplicaCount"].int(), spec["maxReplicaCount"].as_int().unwrap_or(100))
            }
            _ => return None,
        };
        let least = least.clamp(1, most.max(1));
        let most = most.max(least);
        let reference = &spec["scaleTargetRef"];
        let target = Target {
            api_version: reference["apiVersion"].as_str().unwrap_or("apps/v1").into(),
            kind: reference["kind"].as_str().unwrap_or("Deployment").into(),
            namespace: autoscaler.at("metadata.namespace").str().into(),
            name: reference["name"].str().into(),
        };
        let path = server.catalog().find(&target.api_version, &target.kind)?.replicas_path()?;
        // An autoscaler leaves a workload with no replicas alone.
        let live = server.get(&target).ok()?.body.at(path).as_int().filter(|count| *count > 0)?;
        let set = wanted.get(&target.id()).and_then(|manifest| manifest.at(path).as_int());

        let mut count = self.loads.get(&target.id()).copied().unwrap_or(live).clamp(least, most);
        if set == Some(count) {
            count = if count < most { count + 1 } else { (count - 1).max(least) };
        }
        self.loads.insert(target.id(), count);
        let request = Request::new(Verb::MergePatch, target, MANAGER, tree!({"spec": {"replicas": count}}));
        (count != live).then_some(Request { subresource: Some(Subresource::Scale), ..request })
    }

    fn inject(&self, object: &Value) -> Option<Request> {
        let annotations = object.at("metadata.annotations");
        let (_, manager) = INJECTORS.iter().find(|(key, _)| !matches!(annotations[*key].str(), "" | "false"))?;
        let mut injected = object.clone();
        let bundle = self.ca_bundle.as_str();
        match object["kind"].str() {
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
                injected.each_mut("webhooks").iter_mut().for_each(|it| it.set("clientConfig.caBundle", bundle));
            }
            "CustomResourceDefinition" if object.at("spec.conversion.strategy") == "Webhook" => {
                injected.set("spec.conversion.webhook.clientConfig.caBundle", bundle);
            }
            "APIService" => injected.set("spec.caBundle", bundle),
            _ => return None,
        }
        (injected != *object).then(|| Request::new(Verb::Update, Target::of(object), *manager, injected))
    }
}

/// Upstream: `syncClusterRole`.
fn aggregate(role: &Value, server: &Server) -> Option<Request> {
    if role["kind"] != "ClusterRole" || role["aggregationRule"].is_null() {
        return None;
    }
    let target = Target::of(role);
    let roles = server.list(server.catalog().find(&target.api_version, &target.kind)?, "");
    let (mut rules, mut seen) = (Vec::new(), BTreeSet::new());
    for selector in role.at("aggregationRule.clusterRoleSelectors").items().iter().filter_map(Selector::of) {
        let is_selected = |it: &&Value| Target::of(it) != target && selector.matches(it.at("metadata.labels"));
        for selected in roles.iter().map(|it| &it.body).filter(is_selected) {
            rules.extend(selected["rules"].items().iter().filter(|rule| seen.insert(*rule)).cloned());
        }
    }
    if rules == role["rules"].items() {
        return None;
    }
    let mut body = target.to_manifest();
    body.set("rules", Value::list(rules));
    Some(Request::new(Verb::Apply, target, AGGREGATOR, body))
}
