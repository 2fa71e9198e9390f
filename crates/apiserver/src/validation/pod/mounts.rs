//! Where a container mounts its volumes.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidateVolumeMounts`, `ValidateVolumeDevices`, `validateMountPropagation`,
//!   `validateMountRecursiveReadOnly`

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

use super::common::{descending_path, no_backsteps};
use super::volumes::Volumes;
use crate::validation::field::At;

pub(super) fn all(container: At, volumes: &Volumes) {
    let (mounts, devices) = (container.field("volumeMounts"), container.field("volumeDevices"));
    let mut paths = BTreeSet::new();
    for mount in mounts.each() {
        volume_name(mount.field("name"), volumes);
        let path = mount.field("mountPath");
        path.required();
        if !paths.insert(mount.value["mountPath"].str()) || has(&devices, "devicePath", &path) {
            path.invalid(format_args!("{:?}: must be unique among mounts and devices", path.str()));
        }
        if has(&devices, "name", &mount["name"]) {
            mount.field("name").invalid("is in volumeDevices too");
        }
        if mount["subPath"].is_set() {
            mount.if_given("subPathExpr", |expression| expression.invalid("may not be set together with subPath"));
        }
        // The real server reports these without the index.
        options(mounts.holding(&mount), &container);
    }

    let (mut names, mut paths) = (BTreeSet::new(), BTreeSet::new());
    for device in devices.each() {
        let (name, path) = (device.field("name"), device.field("devicePath"));
        volume_name(name, volumes);
        if volumes.get(name.str()).is_some_and(|volume| !volume.is_claim) {
            name.invalid("a block device needs a persistentVolumeClaim or ephemeral volume");
        }
        if !names.insert(&device.value["name"]) || has(&mounts, "name", &name) {
            name.invalid("must be unique among mounts and devices");
        }
        path.required();
        path.is(no_backsteps);
        if !paths.insert(&device.value["devicePath"]) || has(&mounts, "mountPath", &path) {
            path.invalid("must be unique among mounts and devices");
        }
    }
}

fn has(list: &Value, field: &str, value: &Value) -> bool {
    list.items().iter().any(|item| item[field] == *value)
}

fn volume_name(name: At, volumes: &Volumes) {
    name.required();
    if !volumes.contains_key(name.str()) {
        name.fail("FieldValueNotFound", format_args!("Not found: {:?}", name.str()));
    }
}

fn options(mount: At, container: &Value) {
    for field in ["subPath", "subPathExpr"] {
        mount.if_given(field, |path| path.is(descending_path));
    }
    if let Some(propagation) = mount.given("mountPropagation") {
        propagation.one_of(&["None", "HostToContainer", "Bidirectional"]);
        if *propagation == "Bidirectional" && !container.at("securityContext.privileged").is_true() {
            propagation.forbidden("Bidirectional needs a privileged container");
        }
    }
    if let Some(recursive) = mount.given("recursiveReadOnly") {
        recursive.one_of(&["Disabled", "IfPossible", "Enabled"]);
        let propagates = mount["mountPropagation"].as_str().is_some_and(|mode| mode != "None");
        if matches!(recursive.str(), "IfPossible" | "Enabled") && (propagates || !mount["readOnly"].is_true()) {
            recursive.forbidden("needs readOnly, and no mount propagation");
        }
    }
}
