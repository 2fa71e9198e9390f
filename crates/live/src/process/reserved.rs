//! The variables that a manifest may not give the command.

use crate::environment::CLUSTER_VARIABLES;

/// They choose a cluster or the way there, or what code a program loads.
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
