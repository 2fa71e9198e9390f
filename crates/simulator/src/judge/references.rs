//! The objects, and the keys in them, that an object names and cannot work without.

use reconcile_sim_apiserver::{Catalog, Target};
use reconcile_sim_tree::{Text, Value};

#[derive(Debug, PartialEq)]
pub(super) struct Reference {
    pub(super) kind: Text,
    /// The referrer's own, unless the reference names another. It does not count for a cluster-scoped kind.
    namespace: Text,
    pub(super) name: Text,
    /// The key of a ConfigMap or a Secret, or empty.
    pub(super) key: Text,
}

impl Reference {
    pub(super) fn is_to(&self, target: &Target) -> bool {
        self.kind == target.kind
            && self.name == target.name
            && (target.namespace.is_empty() || self.namespace == target.namespace)
    }
}

/// The way to a map, where `*` is each item of a list; the key in that map which holds a name; and the kind that it names.
type Place = (&'static str, &'static str, &'static str);

const IN_POD: &[Place] = &[
    ("", "serviceAccountName", "ServiceAccount"),
    ("", "priorityClassName", "PriorityClass"),
    ("", "runtimeClassName", "RuntimeClass"),
    ("imagePullSecrets.*", "name", "Secret"),
    ("volumes.*.configMap", "name", "ConfigMap"),
    ("volumes.*.secret", "secretName", "Secret"),
    ("volumes.*.persistentVolumeClaim", "claimName", "PersistentVolumeClaim"),
    ("volumes.*.projected.sources.*.configMap", "name", "ConfigMap"),
    ("volumes.*.projected.sources.*.secret", "name", "Secret"),
];

const IN_CONTAINER: &[Place] = &[
    ("envFrom.*.configMapRef", "name", "ConfigMap"),
    ("envFrom.*.secretRef", "name", "Secret"),
    ("env.*.valueFrom.configMapKeyRef", "name", "ConfigMap"),
    ("env.*.valueFrom.secretKeyRef", "name", "Secret"),
];

/// A `kind` beside the name takes the place of the one here.
fn places_in(kind: &str) -> &'static [Place] {
    match kind {
        "Ingress" => &[
            ("spec", "ingressClassName", "IngressClass"),
            ("spec.defaultBackend.service", "name", "Service"),
            ("spec.rules.*.http.paths.*.backend.service", "name", "Service"),
            ("spec.tls.*", "secretName", "Secret"),
        ],
        "HTTPRoute" | "GRPCRoute" => &[("spec.rules.*.backendRefs.*", "name", "Service")],
        "RoleBinding" | "ClusterRoleBinding" => &[("roleRef", "name", "Role")],
        "HorizontalPodAutoscaler" => &[("spec.scaleTargetRef", "name", "Deployment")],
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            &[("webhooks.*.clientConfig.service", "name", "Service")]
        }
        "CustomResourceDefinition" => &[("spec.conversion.webhook.clientConfig.service", "name", "Service")],
        "APIService" => &[("spec.service", "name", "Service")],
        _ => &[],
    }
}

/// Those that are marked `optional` are left out.
pub(super) fn references(object: &Value, catalog: &Catalog) -> Vec<Reference> {
    let resource = catalog.find(object["apiVersion"].str(), object["kind"].str());
    let pod = resource.and_then(|it| it.pod_spec_path()).map(|path| object.at(path)).unwrap_or_default();
    let mut roots = vec![(object, places_in(object["kind"].str())), (pod, IN_POD)];
    for container in pod["containers"].items().iter().chain(pod["initContainers"].items()) {
        roots.push((container, IN_CONTAINER));
    }

    let mut found = Vec::new();
    for (root, places) in roots {
        for (way, field, kind) in places {
            for holder in follow(root, way) {
                if holder[*field].is_zero() || holder["optional"].is_true() {
                    continue;
                }
                let namespace = holder["namespace"].as_str().unwrap_or(object.at("metadata.namespace").str());
                let keys = holder["items"].items().iter().map(|item| item["key"].str());
                found.extend(keys.chain([holder["key"].str()]).map(|key| Reference {
                    kind: holder["kind"].as_str().unwrap_or(kind).into(),
                    namespace: namespace.into(),
                    name: holder[*field].str().into(),
                    key: key.into(),
                }));
            }
        }
    }
    found
}

fn follow<'a>(root: &'a Value, way: &str) -> Vec<&'a Value> {
    let mut values = vec![root];
    for step in way.split_terminator('.') {
        values = match step {
            "*" => values.into_iter().flat_map(Value::items).collect(),
            _ => values.into_iter().filter_map(|value| value.get(step)).collect(),
        };
    }
    values
}
