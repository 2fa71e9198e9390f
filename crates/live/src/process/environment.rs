//! The variables that lead the command under test to the fake, and away from any real cluster.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

/// Each of these starts the name of a variable by which some client finds a cluster.
const CLUSTER_VARIABLES: [&str; 9] = [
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

/// The variables that a manifest may not set: they choose a cluster or the way there, or what code a program loads.
const RESERVED_NAMES: &str = "BASH_ENV CDPATH CLASSPATH GCONV_PATH GOENV GOFLAGS GOPATH GOPROXY GOROOT GOTMPDIR GOTOOLCHAIN \
    HOME HOSTALIASES IFS JAVA_HOME JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS KUBECACHEDIR KUBERC NODE_OPTIONS NODE_PATH PATH PERL5LIB \
    PERL5OPT PS4 PWD PYTHONHOME PYTHONPATH PYTHONSTARTUP PYTHONUSERBASE RUBYLIB RUBYOPT SHELL SHELLOPTS TMPDIR ZDOTDIR \
    _JAVA_OPTIONS ALL_PROXY HTTP_PROXY HTTPS_PROXY NO_PROXY";
/// The same, by the start of their names.
const RESERVED_STARTS: &str = "BASH_FUNC_ CARGO_ DYLD_ GIT_CONFIG GIT_EXEC GIT_SSH HELM_PLUGINS K8S_SERVICE_ KUBERNETES_AUTH_ \
    KUBERNETES_CERTS_ LD_ RUSTC RUSTUP_ SIM_ SSL_CERT_ XDG_";

/// Whether a variable of this name must not come from a manifest. Some clients read names in either case.
pub(super) fn is_reserved(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    name.contains("KUBECONFIG")
        || name.contains("KUBE_CONFIG")
        || RESERVED_NAMES.split(' ').any(|reserved| reserved == name)
        || RESERVED_STARTS.split(' ').chain(CLUSTER_VARIABLES).any(|start| name.starts_with(start))
}

/// The files that the command is given, in a folder of the run's own.
pub(super) const KUBECONFIG: &str = "kubeconfig";
pub(super) const OTHER_KUBECONFIG: &str = "other-kubeconfig";
pub(super) const TEMPORARY: &str = "tmp";

pub(super) fn isolate(command: &mut Command, folder: &Path) {
    let finds_cluster =
        |name: &OsStr| CLUSTER_VARIABLES.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()));
    for (name, _) in std::env::vars_os().filter(|(name, _)| finds_cluster(name)) {
        command.env_remove(name);
    }
    command.env("KUBECONFIG", folder.join(KUBECONFIG)).env("KUBECACHEDIR", folder.join("cache"));
    command.env("SIM_OTHER_KUBECONFIG", folder.join(OTHER_KUBECONFIG));
    // Not every client leaves loopback out of its proxy.
    let names = ["NO_PROXY", "no_proxy"];
    let direct = names.iter().find_map(|name| std::env::var(name).ok().filter(|hosts| !hosts.is_empty()));
    if direct.as_deref() != Some("*") {
        let hosts = direct.map_or("127.0.0.1".into(), |hosts| format!("{hosts},127.0.0.1"));
        command.envs(names.map(|name| (name, &hosts)));
    }
}
