//! What is to be checked.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_simulator::Tool;

/// The tools that `--tool` names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ToolChoice {
    Helm,
    Kubectl,
    KubectlServerSide,
    Flux,
    ArgoCd,
}

impl ToolChoice {
    /// Every one.
    pub const ALL: [Self; 5] = [Self::Helm, Self::Kubectl, Self::KubectlServerSide, Self::Flux, Self::ArgoCd];

    /// Its name on the command line, in JSON and in baselines.
    pub fn name(self) -> &'static str {
        match self {
            Self::Helm => "helm",
            Self::Kubectl => "kubectl",
            Self::KubectlServerSide => "kubectl-server-side",
            Self::Flux => "flux",
            Self::ArgoCd => "argocd",
        }
    }

    /// Which tool it is, whatever its flags.
    pub fn tool(self) -> Tool {
        match self {
            Self::Helm => Tool::Helm,
            Self::Kubectl | Self::KubectlServerSide => Tool::Kubectl,
            Self::Flux => Tool::Flux,
            Self::ArgoCd => Tool::ArgoCd,
        }
    }

    /// The field manager that it writes as.
    pub(crate) fn manager(self) -> &'static str {
        match self {
            Self::Helm => "helm",
            Self::Kubectl => "kubectl-client-side-apply",
            Self::KubectlServerSide => "kubectl",
            Self::Flux => "kustomize-controller",
            Self::ArgoCd => "argocd-controller",
        }
    }
}

/// The releases, the tool, and the cluster that they meet.
#[derive(Debug, Clone)]
pub struct Plan {
    /// The cluster's version.
    pub kubernetes: Kubernetes,
    /// What deploys.
    pub tool: ToolChoice,
    /// Each is one release, and the last is judged.
    pub releases: Vec<PathBuf>,
    /// The git revision at which the only release's path holds the one before it.
    pub base: Option<String>,
    /// The namespace that the tool is given.
    pub namespace: Option<String>,
    /// The name of Helm's release.
    pub release_name: Option<String>,
    /// Helm's `--values`.
    pub values: Vec<PathBuf>,
    /// Helm's `--set`.
    pub set: Vec<String>,
    /// The file of Argo CD's Application.
    pub application: Option<PathBuf>,
    /// The CRDs that the cluster has.
    pub crds: Vec<PathBuf>,
    /// A dump of the cluster.
    pub dump: Option<PathBuf>,
    /// What further writers do.
    pub trace: Option<PathBuf>,
    /// Setting this ends the check with an error.
    pub interrupt: Arc<AtomicBool>,
}
