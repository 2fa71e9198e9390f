//! What a `fieldSelector` may test beside the name and the namespace.
//!
//! Upstream:
//! - `pkg/apis/core/v1`: `addConversionFuncs`, `AddFieldLabelConversionsForEvent`
//! - `pkg/apis/events/v1`: `AddFieldLabelConversionsForEvent`

/// Each label, and after `=` its dotted path if that is another, and after `|` its value where the field is absent.
fn table(api_version: &str, kind: &str) -> &'static str {
    match kind {
        "CertificateSigningRequest" | "ClusterTrustBundle" => "spec.signerName",
        "Event" if api_version == "v1" => {
            "reason type source=source.component reportingComponent involvedObject.apiVersion involvedObject.fieldPath \
             involvedObject.kind involvedObject.name involvedObject.namespace involvedObject.resourceVersion \
             involvedObject.uid"
        }
        "Event" => {
            "reason type reportingController regarding.apiVersion regarding.fieldPath regarding.kind regarding.name \
             regarding.namespace regarding.resourceVersion regarding.uid"
        }
        "Job" => "status.successful=status.succeeded|0",
        "Namespace" => "status.phase",
        "Node" => "spec.unschedulable|false",
        "Pod" => {
            "spec.hostNetwork|false spec.nodeName spec.restartPolicy spec.schedulerName spec.serviceAccountName \
             status.nominatedNodeName status.phase status.podIP"
        }
        "ReplicaSet" | "ReplicationController" => "status.replicas|0",
        "ResourceSlice" => "spec.driver spec.nodeName",
        "Secret" => "type",
        "Service" => "spec.clusterIP spec.type",
        _ => "",
    }
}

/// Each label, its dotted path, and its value where the field is absent.
pub(crate) fn selectable_fields(api_version: &str, kind: &str) -> impl Iterator<Item = [&'static str; 3]> + use<> {
    table(api_version, kind).split_ascii_whitespace().map(|entry| {
        let (entry, absent) = entry.split_once('|').unwrap_or((entry, ""));
        let (label, path) = entry.split_once('=').unwrap_or((entry, entry));
        [label, path, absent]
    })
}
