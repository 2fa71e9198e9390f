//! Volumes that project API objects into files.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `validateSecretVolumeSource`, `validateConfigMapVolumeSource`,
//!   `validateDownwardAPIVolumeSource`, `validateProjectedVolumeSource`, `validateKeyToPath`

use std::collections::BTreeSet;

use super::common::descending_path;
use super::env;
use crate::validation::field::At;
use crate::validation::selector::label_selector;
use crate::validation::{cluster, names};

const POD_FIELDS: [&str; 5] =
    ["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];

const CERTIFICATE_FILES: [&str; 3] = ["credentialBundlePath", "keyPath", "certificateChainPath"];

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
            volume.field("path").holding(&token["path"]).required_as(file_path);
        }
        source.if_given("clusterTrustBundle", trust_bundle);
        source.if_given("podCertificate", certificate);
        let certificate = CERTIFICATE_FILES.map(|field| source.value["podCertificate"][field].str());
        for path in certificate.into_iter().chain([source.value.at("clusterTrustBundle.path").str()]) {
            if !path.is_empty() && !paths.insert(path) {
                volume.invalid(format_args!("two files have the path {path:?}"));
            }
        }
        if source.entries().len() > 1 {
            source.forbidden("a source has one type");
        }
    }
}

fn trust_bundle(bundle: At) {
    match (bundle.given("name"), bundle.given("signerName")) {
        (Some(_), Some(_)) => bundle.invalid("only one of name and signerName may be used"),
        (Some(name), None) => {
            name.required();
            name.check_text(name.str().rsplit(':').next().unwrap_or_default(), names::dns_subdomain);
            bundle.if_given("labelSelector", |selector| selector.invalid("may not be set together with name"));
        }
        (None, Some(signer)) => {
            signer.required_as(cluster::signer_name);
            label_selector(bundle.field("labelSelector"));
        }
        (None, None) => bundle.missing("set name or signerName"),
    }
    bundle.field("path").required_as(file_path);
}

fn certificate(certificate: At) {
    const DAY: i64 = 86_400;
    certificate.field("signerName").required_as(cluster::signer_name);
    certificate.field("keyType").one_of(&["RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384", "ECDSAP521", "ED25519"]);
    let domain = certificate["signerName"].str().split('/').next().unwrap_or_default();
    let most = if domain == "kubernetes.io" || domain.ends_with(".kubernetes.io") { DAY } else { 91 * DAY };
    certificate.if_given("maxExpirationSeconds", |seconds| seconds.within(3600..=most));
    let annotations = certificate.field("userAnnotations");
    for (key, _) in annotations.entries() {
        annotations.check_text(&key.to_ascii_lowercase(), |key| {
            names::qualified_name(key).and(names::ensure(key.contains('/'), "must have a domain"))
        });
    }
    CERTIFICATE_FILES.iter().for_each(|field| certificate.if_given(field, |path| path.is(file_path)));
    if CERTIFICATE_FILES.iter().all(|field| certificate[*field].is_null()) {
        certificate.missing("name at least one file");
    }
}
