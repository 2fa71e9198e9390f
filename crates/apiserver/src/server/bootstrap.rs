//! The objects that a server makes for itself.
//!
//! Upstream:
//! - `pkg/controlplane/controller/kubernetesservice`: `Controller.CreateOrUpdateMasterServiceIfNeeded`
//! - `pkg/controlplane/controller/defaultservicecidr`: `Controller.sync`
//! - `pkg/registry/rbac/rest`: `PolicyData.EnsureRBACPolicy`

use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{Value, tree};

use super::{SERVER_MANAGER, Server};
use crate::{Request, Target, Verb, rbac};

impl Server {
    /// What a write's admission may look for.
    pub(super) fn create_system_objects(&mut self) {
        for name in ["default", "kube-node-lease", "kube-public", "kube-system"] {
            self.create_own(tree!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        }
        for (name, value) in [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)] {
            self.create_own(tree!({
                "apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": value,
            }));
        }
    }

    /// What only a real client can come across.
    pub(super) fn create_served_objects(&mut self) {
        let range = self.settings.service_range.trunc();
        self.create_own(tree!({
            "apiVersion": "networking.k8s.io/v1", "kind": "ServiceCIDR", "metadata": {"name": "kubernetes"},
            "spec": {"cidrs": [range.to_string()]},
        }));
        let labels = tree!({"component": "apiserver", "provider": "kubernetes"});
        self.create_own(tree!({
            "apiVersion": "v1", "kind": "Service",
            "metadata": {"name": "kubernetes", "namespace": "default", "labels": labels},
            "spec": {
                "clusterIP": range.hosts().next().map(|address| address.to_string()),
                "ports": [{"name": "https", "port": 443, "targetPort": 6443}],
            },
        }));
        for line in self.catalog.kubernetes().default_roles().lines() {
            let mut object = json::parse(line, Repeats::Replace).expect("the table of roles is generated").value;
            object.set("apiVersion", format!("{}/v1", rbac::GROUP));
            object.make("metadata.labels").insert("kubernetes.io/bootstrapping", "rbac-defaults");
            object.make("metadata.annotations").insert("rbac.authorization.kubernetes.io/autoupdate", "true");
            self.create_own(object);
        }
    }

    fn create_own(&mut self, object: Value) {
        let answer = self.write(&Request::new(Verb::Create, Target::of(&object), SERVER_MANAGER, object));
        answer.result.expect("the server's own objects are valid");
    }
}
