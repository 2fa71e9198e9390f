//! The columns of configuration, storage, access control and Nodes.

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

use super::{AGE, Column, NAME, NONE, Row, UNKNOWN, UNSET, event, joined, or};

pub(super) fn columns(kind: &str) -> Option<&'static [Column]> {
    Some(match kind {
        "ConfigMap" => &[NAME, DATA, AGE],
        "Secret" => SECRET,
        "ServiceAccount" => SERVICE_ACCOUNT,
        "Namespace" => NAMESPACE,
        "Event" => event::COLUMNS,
        "Node" => NODE,
        "Lease" => LEASE,
        "PersistentVolumeClaim" => CLAIM,
        "PersistentVolume" => VOLUME,
        "StorageClass" => STORAGE_CLASS,
        "PriorityClass" => PRIORITY_CLASS,
        "RoleBinding" | "ClusterRoleBinding" => ROLE_BINDING,
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => WEBHOOKS,
        "CustomResourceDefinition" | "Role" | "ClusterRole" | "LimitRange" | "CSIStorageCapacity" => &[NAME, CREATED],
        _ => return None,
    })
}

const CREATED: Column = Column::text("Created At", "metadata.creationTimestamp", "").declared("date");
const DATA: Column = Column::count("Data", &["data", "binaryData"]).declared("string");

const SECRET: &[Column] = &[NAME, Column::text("Type", "type", ""), DATA, AGE];
const SERVICE_ACCOUNT: &[Column] = &[NAME, Column::count("Secrets", &["secrets"]).declared("string"), AGE];
const NAMESPACE: &[Column] = &[NAME, Column::text("Status", "status.phase", ""), AGE];
const LEASE: &[Column] = &[NAME, Column::text("Holder", "spec.holderIdentity", ""), AGE];
const WEBHOOKS: &[Column] = &[NAME, Column::count("Webhooks", &["webhooks"]), AGE];

const NODE: &[Column] = &[
    NAME,
    Column::computed("Status", |row| {
        let ready = if row.holds("Ready") { "Ready" } else { "NotReady" };
        let cordoned = row.at("spec.unschedulable").is_true().then_some("SchedulingDisabled");
        joined([if row.condition("Ready").is_set() { ready } else { "Unknown" }].into_iter().chain(cordoned))
    }),
    Column::computed("Roles", node_roles),
    AGE,
    Column::text("Version", "status.nodeInfo.kubeletVersion", ""),
    Column::computed("Internal-IP", |row| node_address(row, "InternalIP")).wide(),
    Column::computed("External-IP", |row| node_address(row, "ExternalIP")).wide(),
    Column::text("OS-Image", "status.nodeInfo.osImage", UNKNOWN).wide(),
    Column::text("Kernel-Version", "status.nodeInfo.kernelVersion", UNKNOWN).wide(),
    Column::text("Container-Runtime", "status.nodeInfo.containerRuntimeVersion", UNKNOWN).wide(),
];

const PHASE: Column =
    Column::computed(
        "Status",
        |row| if row.is_deleted() { "Terminating".into() } else { row.text("status.phase", "") },
    );
const CLASS: Column = Column::computed("StorageClass", |row| {
    let annotated = row.at("metadata.annotations")["volume.beta.kubernetes.io/storage-class"].as_str();
    annotated.unwrap_or(row.at("spec.storageClassName").str()).into()
});
const ATTRIBUTES: Column = Column::text("VolumeAttributesClass", "spec.volumeAttributesClassName", UNSET);
const VOLUME_MODE: Column = Column::text("VolumeMode", "spec.volumeMode", UNSET).wide();

const CLAIM: &[Column] = &[
    NAME,
    PHASE,
    Column::text("Volume", "spec.volumeName", ""),
    Column::computed("Capacity", |row| if_bound(row, row.text("status.capacity.storage", "0"))),
    Column::computed("Access Modes", |row| if_bound(row, access_modes(row.at("status.accessModes")))),
    CLASS,
    ATTRIBUTES,
    AGE,
    VOLUME_MODE,
];

const VOLUME: &[Column] = &[
    NAME,
    Column::text("Capacity", "spec.capacity.storage", "0"),
    Column::computed("Access Modes", |row| access_modes(row.at("spec.accessModes"))),
    Column::text("Reclaim Policy", "spec.persistentVolumeReclaimPolicy", ""),
    PHASE,
    Column::computed("Claim", |row| match row.at("spec.claimRef") {
        Value::Null => String::new(),
        claim => format!("{}/{}", claim["namespace"].str(), claim["name"].str()),
    }),
    CLASS,
    ATTRIBUTES,
    Column::text("Reason", "status.reason", ""),
    AGE,
    VOLUME_MODE,
];

const STORAGE_CLASS: &[Column] = &[
    Column::computed("Name", |row| {
        let marks = ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
        let is_default = marks.iter().any(|mark| row.at("metadata.annotations")[*mark] == "true");
        row.text("metadata.name", "") + if is_default { " (default)" } else { "" }
    }),
    Column::text("Provisioner", "provisioner", ""),
    Column::text("ReclaimPolicy", "reclaimPolicy", ""),
    Column::text("VolumeBindingMode", "volumeBindingMode", ""),
    Column::flag("AllowVolumeExpansion", "allowVolumeExpansion").declared("string"),
    AGE,
];

const PRIORITY_CLASS: &[Column] = &[
    NAME,
    Column::number("Value", "value"),
    Column::flag("Global-Default", "globalDefault"),
    AGE,
    Column::text("PreemptionPolicy", "preemptionPolicy", ""),
];

const ROLE_BINDING: &[Column] = &[
    NAME,
    Column::computed("Role", |row| format!("{}/{}", row.at("roleRef.kind").str(), row.at("roleRef.name").str())),
    AGE,
    Column::computed("Users", |row| subjects(row, "User")).wide(),
    Column::computed("Groups", |row| subjects(row, "Group")).wide(),
    Column::computed("ServiceAccounts", |row| subjects(row, "ServiceAccount")).wide(),
];

fn node_roles(row: &Row) -> String {
    let roles = row.at("metadata.labels").entries().iter().filter_map(|(key, value)| {
        if key == "kubernetes.io/role" { value.as_str() } else { key.strip_prefix("node-role.kubernetes.io/") }
    });
    or(&joined(roles.filter(|role| !role.is_empty()).collect::<BTreeSet<_>>()), NONE)
}

fn node_address(row: &Row, sort: &str) -> String {
    let found = row.at("status.addresses").items().iter().find(|address| address["type"] == sort);
    found.map_or(NONE, |address| address["address"].str()).into()
}

fn if_bound(row: &Row, text: String) -> String {
    if row.at("spec.volumeName").is_set() { text } else { String::new() }
}

fn access_modes(modes: &Value) -> String {
    let all =
        [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")];
    joined(all.into_iter().filter(|(mode, _)| modes.contains(mode)).map(|(_, short)| short))
}

fn subjects(row: &Row, kind: &str) -> String {
    let named = row.at("subjects").items().iter().filter(|subject| subject["kind"] == kind).map(|subject| match kind {
        "ServiceAccount" => format!("{}/{}", subject["namespace"].str(), subject["name"].str()),
        _ => subject["name"].str().into(),
    });
    named.collect::<Vec<_>>().join(", ")
}
