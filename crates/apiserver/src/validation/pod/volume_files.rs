//! Volumes that project API objects into files.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `validateSecretVolumeSource`, `validateConfigMapVolumeSource`,
//!   `validateDownwardAPIVolumeSource`, `validateProjectedVolumeSource`, `validateKeyToPath`

use std::collections::BTreeSet;

use super::common::descending_path;
use super::env;
use crate::validation::field::At;
use crate::validation::names;

const POD_FIELDS: [&str; 5] =
    ["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];

fn mode(mode: At) {
    mode.within(0..=0o777);
}

fn file_path(path: &str) -> Result<(), &'static str> {
    descending_path(path).and(names::ensure(!path.starts_with(".."), "must not start with '..'"))
}

/// A `secret`, `configMap` or `downwardAPI` source.
pub(super) fn plain(source: At, kind: &str) {
    source.if_given("defaultMode", mode);
    for item in source.field("items").each() {
        // The real server leaves `items` and the index out of these paths.
        if kind == "downwardAPI" { pod_file(source.holding(&item)) } else { key_file(item) }
    }
}

fn key_file(item: At) {
    item.field("key").required();
    item.field("path").required_as(file_path);
    item.if_given("mode", mode);
}

fn pod_file(item: At) {
    item.field("path").required_as(file_path);
    item.if_given("mode", mode);
    match (item.given("fieldRef"), item.given("resourceFieldRef")) {
        (Some(reference), other) => {
            env::field_reference(reference, &POD_FIELDS);
            if other.is_some() {
                item.invalid("set only one of fieldRef and resourceFieldRef");
            }
        }
        (None, Some(reference)) => {
            if reference.field("containerName").required().is_some() {
                env::resource_reference(reference);
            }
        }
        (None, None) => item.missing("set fieldRef or resourceFieldRef"),
    }
}

pub(super) fn projected(volume: At) {
    volume.if_given("defaultMode", mode);
    let mut paths = BTreeSet::new();
    for source in volume.field("sources").each() {
        for kind in ["secret", "configMap", "downwardAPI"] {
            let Some(projection) = source.given(kind) else { continue };
            if kind != "downwardAPI" {
                projection.field("name").required();
            }
            plain(projection, kind);
            for path in source.value[kind]["items"].items().iter().map(|item| item["path"].str()) {
                if !path.is_empty() && !paths.insert(path) {
                    volume.invalid(format_args!("two files have the path {path:?}"));
                }
            }
        }
        if let Some(token) = source.given("serviceAccountToken") {
            token.field("expirationSeconds").within(600..=1 << 32);
            volume.field("path").holding(&token["path"]).required();
        }
        if source.entries().len() > 1 {
            source.forbidden("a source has one type");
        }
    }
}
