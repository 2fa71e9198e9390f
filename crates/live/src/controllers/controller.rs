//! The controllers that are played.

/// Who sent a write. Of several that have work, the first here goes first, so that a status is written once for many
/// changed Pods, and nothing is created for an owner that is about to go.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Controller {
    Namespace,
    GarbageCollector,
    ServiceAccount,
    Node,
    PodGarbageCollector,
    Kubelet,
    ClaimProtection,
    VolumeProtection,
    VolumeBinder,
    Scheduler,
    ReplicaSet,
    ReplicationController,
    Deployment,
    StatefulSet,
    DaemonSet,
    Job,
    Endpoints,
    EndpointSlice,
}

impl Controller {
    /// Its name in Kubernetes. For those in kube-controller-manager, that is the name of their service account.
    pub fn name(self) -> &'static str {
        match self {
            Self::Namespace => "namespace-controller",
            Self::GarbageCollector => "generic-garbage-collector",
            Self::ServiceAccount => "service-account-controller",
            Self::Node => "node-controller",
            Self::PodGarbageCollector => "pod-garbage-collector",
            Self::Kubelet => "kubelet",
            Self::ClaimProtection => "pvc-protection-controller",
            Self::VolumeProtection => "pv-protection-controller",
            Self::VolumeBinder => "persistent-volume-binder",
            Self::Scheduler => "default-scheduler",
            Self::ReplicaSet => "replicaset-controller",
            Self::ReplicationController => "replication-controller",
            Self::Deployment => "deployment-controller",
            Self::StatefulSet => "statefulset-controller",
            Self::DaemonSet => "daemon-set-controller",
            Self::Job => "job-controller",
            Self::Endpoints => "endpoint-controller",
            Self::EndpointSlice => "endpointslice-controller",
        }
    }

    /// The controller that keeps the Pods or ReplicaSets of a built-in kind.
    pub(super) fn of_workload(kind: &str) -> Option<Self> {
        match kind {
            "ReplicaSet" => Some(Self::ReplicaSet),
            "ReplicationController" => Some(Self::ReplicationController),
            "Deployment" => Some(Self::Deployment),
            "StatefulSet" => Some(Self::StatefulSet),
            "DaemonSet" => Some(Self::DaemonSet),
            "Job" => Some(Self::Job),
            _ => None,
        }
    }
}
