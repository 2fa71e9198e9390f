//! PersistentVolumes.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidatePersistentVolume`, `ValidatePersistentVolumeSpec`,
//!   `ValidatePersistentVolumeUpdate`

use super::common::{immutable_as, optional, optional_enum, require_all};
use super::{quota, storage};
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::{names, pod};

/// Each source with the fields that it needs, in the order in which the real server looks for one.
const SOURCES: [(&str, &[&str]); 22] = [
    ("hostPath", &["path"]),
    ("gcePersistentDisk", &["pdName"]),
    ("awsElasticBlockStore", &["volumeID"]),
    ("glusterfs", &["endpoints", "path"]),
    ("flocker", &[]),
    ("nfs", &["server", "path"]),
    ("rbd", &["monitors", "image"]),
    ("quobyte", &["registry", "volume"]),
    ("cephfs", &["monitors"]),
    ("iscsi", &["targetPortal", "iqn"]),
    ("cinder", &["volumeID"]),
    ("fc", &[]),
    ("flexVolume", &["driver"]),
    ("azureFile", &["secretName", "shareName"]),
    ("vsphereVolume", &["volumePath"]),
    ("photonPersistentDisk", &["pdID"]),
    ("portworxVolume", &["volumeID"]),
    ("azureDisk", &["diskName", "diskURI"]),
    ("scaleIO", &["gateway", "system", "volumeName"]),
    ("local", &["path"]),
    ("storageos", &["volumeName"]),
    ("csi", &["volumeHandle"]),
];

pub(super) fn persistent_volume(check: &Check) {
    let spec = check.object.field("spec");
    let modes = spec.field("accessModes");
    modes.required();
    for mode in modes.items() {
        modes.holding(mode).one_of(&["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"]);
    }
    let is_shared = ["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce"].iter().any(|mode| modes.contains(mode));
    if is_shared && modes.contains("ReadWriteOncePod") {
        modes.forbidden("ReadWriteOncePod may not be combined with another mode");
    }
    capacity(spec.field("capacity"));
    optional_enum(spec.field("persistentVolumeReclaimPolicy"), &["Delete", "Recycle", "Retain"]);
    optional_enum(spec.field("volumeMode"), &["Block", "Filesystem"]);
    optional(spec.field("storageClassName"), names::dns_subdomain);
    if let Some(class) = spec.given("volumeAttributesClassName") {
        class.required_as(names::dns_subdomain);
        if spec["csi"].is_null() {
            spec.field("csi").missing("is needed with volumeAttributesClassName");
        }
    }
    if let Some(affinity) = spec.given("nodeAffinity") {
        match affinity.given("required") {
            Some(selector) => pod::node_selector(selector),
            None => affinity.field("required").missing("must say which nodes can reach the volume"),
        }
    }
    source(spec);
    update(check);
}

fn capacity(capacity: At) {
    capacity.required();
    if capacity["storage"].is_null() || capacity.entries().len() > 1 {
        capacity.fail("FieldValueNotSupported", "Unsupported value: must hold `storage` and nothing else");
    }
    for (name, amount) in capacity.entries() {
        if quota::amount(amount) <= 0 {
            capacity.key(name).invalid("must be greater than zero");
        }
    }
}

fn source(spec: At) {
    let mut given = SOURCES.iter().filter(|(name, _)| spec[*name].is_set());
    let Some(&(name, needs)) = given.next() else { return spec.missing("needs a volume source") };
    for (extra, _) in given {
        let reported = if *extra == "cephfs" { "cephFS" } else { extra };
        spec.field(reported).forbidden("may not specify more than 1 volume type");
    }
    let reported = if name == "gcePersistentDisk" { "persistentDisk" } else { name };
    let source = spec.field(reported).holding(&spec.value[name]);
    require_all(source, needs);
    let path = source.field("path");
    if matches!(name, "hostPath" | "local") && path.str().split('/').any(|step| step == "..") {
        path.invalid("may not contain '..'");
    }
    if name == "hostPath" && path.str() == "/" && spec["persistentVolumeReclaimPolicy"] == "Recycle" {
        spec.field("persistentVolumeReclaimPolicy").forbidden("the host's root directory cannot be recycled");
    }
    match name {
        "hostPath" if !path.is_zero() => source.field("type").one_of(&[
            "",
            "BlockDevice",
            "CharDevice",
            "Directory",
            "DirectoryOrCreate",
            "File",
            "FileOrCreate",
            "Socket",
        ]),
        "nfs" if !path.str().starts_with('/') => path.invalid("must be an absolute path"),
        "local" if spec["nodeAffinity"].is_null() => spec.field("nodeAffinity").missing("a local volume needs one"),
        "gcePersistentDisk" | "awsElasticBlockStore" => source.field("partition").within(0..=255),
        "iscsi" => source.field("lun").within(0..=255),
        "fc" => fibre_channel(source),
        "flocker" if source["datasetName"].is_set() && source["datasetUUID"].is_set() => {
            source.invalid("give datasetName or datasetUUID, not both");
        }
        "flocker" if source.is_zero() => source.missing("needs datasetName or datasetUUID"),
        "csi" => csi(source),
        _ => {}
    }
}

fn fibre_channel(source: At) {
    let targets = source.field("targetWWNs");
    match (targets.is_set(), source["wwids"].is_set()) {
        (false, false) => targets.missing("needs targetWWNs or wwids"),
        (true, true) => targets.invalid("give targetWWNs or wwids, not both"),
        _ => {}
    }
    match source.given("lun") {
        _ if targets.is_null() => {}
        Some(lun) => lun.within(0..=255),
        None => source.field("lun").missing("is needed with targetWWNs"),
    }
}

fn csi(source: At) {
    storage::driver_name(source.field("driver"));
    let secrets =
        ["controllerExpandSecretRef", "controllerPublishSecretRef", "nodeExpandSecretRef", "nodePublishSecretRef"];
    for secret in secrets.into_iter().filter_map(|field| source.given(field)) {
        secret.field("name").required_as(names::dns_subdomain);
        secret.field("namespace").required_as(names::dns_label);
    }
}

fn update(check: &Check) {
    let Some(old) = check.old.map(|old| &old["spec"]) else { return };
    let mut spec = check.object["spec"].clone();
    // This one reference may be added later.
    if old.at("csi.controllerExpandSecretRef").is_null() {
        spec.unset("csi.controllerExpandSecretRef");
    }
    let ty = check.resource.ty.child("spec");
    if let Some((name, _)) = SOURCES.iter().find(|(name, _)| !ty.child(name).same_meaning(&spec[*name], &old[*name])) {
        check.object.field("spec.persistentvolumesource").forbidden(format_args!(
            "spec.persistentvolumesource is immutable after creation, and spec.{name} differs"
        ));
    }
    immutable_as(check, "spec.volumeMode", "volumeMode");
    // An affinity that names a beta label may move to that label's successor.
    if check.changes("spec.nodeAffinity")
        && old["nodeAffinity"].is_set()
        && !old["nodeAffinity"].to_string().contains("beta.kubernetes.io/")
    {
        immutable_as(check, "spec.nodeAffinity", "nodeAffinity");
    }
    if old["volumeAttributesClassName"].is_set() && spec["volumeAttributesClassName"].is_null() {
        check.object.field("spec.volumeAttributesClassName").forbidden("cannot be removed once it is set");
    }
}
