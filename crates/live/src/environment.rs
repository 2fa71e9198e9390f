//! The variables that lead the command under test to the fake, and away from any real cluster.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

/// Each of these starts the name of a variable by which some client finds a cluster.
pub(crate) const CLUSTER_VARIABLES: [&str; 9] = [
    "HELM_KUBE",
    "K8S_AUTH_",
    "KUBERNETES_MASTER",
    "KUBERNETES_PORT",
    "KUBERNETES_SERVICE_",
    "KUBE_CONFIG_PATH",
    "KUBE_CTX",
    "KUBE_HOST",
    "KUBE_TOKEN",
];

/// The name of the command's kubeconfig, in a folder of the run's own.
pub const KUBECONFIG: &str = "kubeconfig";

/// Leaves the command no way to a cluster but the kubeconfig in this folder.
pub fn isolate(command: &mut Command, folder: &Path) {
    let finds_cluster =
        |name: &OsStr| CLUSTER_VARIABLES.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()));
    for (name, _) in std::env::vars_os().filter(|(name, _)| finds_cluster(name)) {
        command.env_remove(name);
    }
    command.env("KUBECONFIG", folder.join(KUBECONFIG)).env("KUBECACHEDIR", folder.join("cache"));
    // Not every client leaves loopback out of its proxy.
    let names = ["NO_PROXY", "no_proxy"];
    let direct = names.iter().find_map(|name| std::env::var(name).ok().filter(|hosts| !hosts.is_empty()));
    if direct.as_deref() != Some("*") {
        let hosts = direct.map_or("127.0.0.1".into(), |hosts| format!("{hosts},127.0.0.1"));
        command.envs(names.map(|name| (name, &hosts)));
    }
}
