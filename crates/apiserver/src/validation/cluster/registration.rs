//! Small kinds by which something is made known to the cluster: a namespace, a leader, an API, a key.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidateNamespace`, `ValidateNamespaceStatusUpdate`, `ValidateSignerName`
//! - `pkg/apis/coordination/validation`: `ValidateLease`
//! - `pkg/apis/certificates/validation`: `ValidateCertificateSigningRequestCreate`
//! - `k8s.io/kube-aggregator/pkg/apis/apiregistration/validation`: `ValidateAPIService`,
//!   `ValidateAPIServiceStatusUpdate`

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reconcile_sim_tree::Value;

use super::common::{distinct, distinct_by, require_all, required_enum};
use crate::validation::check::Check;
use crate::validation::{metadata, names};

const KEY_USAGES: &[&str] = &[
    "any",
    "cert sign",
    "client auth",
    "code signing",
    "content commitment",
    "crl sign",
    "data encipherment",
    "decipher only",
    "digital signature",
    "email protection",
    "encipher only",
    "ipsec end system",
    "ipsec tunnel",
    "ipsec user",
    "key agreement",
    "key encipherment",
    "microsoft sgc",
    "netscape sgc",
    "ocsp signing",
    "s/mime",
    "server auth",
    "signing",
    "timestamping",
];

pub(super) fn namespace(check: &Check) {
    let finalizers = check.object.field("spec.finalizers");
    for finalizer in finalizers.items() {
        finalizers.check_text(finalizer.str(), names::qualified_name);
        finalizers.check_text(finalizer.str(), metadata::standard_finalizer);
    }
}

pub(super) fn namespace_status(check: &Check) {
    let phase = if check.object.at("metadata.deletionTimestamp").is_set() { "Terminating" } else { "Active" };
    if check.object.at("status.phase") != phase {
        check.object.field("status.Phase").invalid(format_args!("must be {phase}, to agree with deletionTimestamp"));
    }
}

pub(super) fn lease(check: &Check) {
    if let Some(duration) = check.object.given("spec.leaseDurationSeconds") {
        duration.positive();
    }
    check.object.field("spec.leaseTransitions").not_negative();
}

pub(super) fn api_service(check: &Check) {
    let spec = check.object.field("spec");
    let (group, version) = (spec.field("group"), spec.field("version"));
    if check.object.at("metadata.name").str().split_once('.') != Some((version.str(), group.str())) {
        check.object.field("metadata.name").invalid("must be spec.version, a dot, and spec.group");
    }
    if version.str() != "v1" || group.is_set() {
        group.required_as(names::dns_subdomain);
    }
    version.is(names::dns_1035_label);
    spec.field("groupPriorityMinimum").within(1..=20000);
    spec.field("versionPriority").within(1..=1000);
    let Some(service) = spec.given("service") else {
        for field in ["caBundle", "insecureSkipTLSVerify"].into_iter().filter_map(|field| spec.given(field)) {
            field.invalid("may not be set without `service`");
        }
        return;
    };
    require_all(service, &["namespace", "name"]);
    service.field("port").within(1..=65535);
    if let Some(skip) = spec.given("insecureSkipTLSVerify").filter(|_| spec["caBundle"].is_set()) {
        skip.invalid("may not be true with a caBundle");
    }
}

pub(super) fn api_service_status(check: &Check) {
    for condition in check.object.field("status.conditions").each() {
        condition.field("status").one_of(&["False", "True", "Unknown"]);
    }
}

pub(super) fn signing_request(check: &Check) {
    let spec = check.object.field("spec");
    let pem = STANDARD.decode(spec["request"].str()).unwrap_or_default();
    if !String::from_utf8_lossy(&pem).contains("-----BEGIN CERTIFICATE REQUEST-----") {
        spec.field("request").invalid("must be a PEM block of the type CERTIFICATE REQUEST");
    }
    let usages = spec.field("usages");
    usages.required();
    if check.old.is_none() {
        usages.each().for_each(|usage| usage.one_of(KEY_USAGES));
        distinct(usages);
    }
    spec.field("signerName").required_as(signer_name);
    if spec["signerName"] == "kubernetes.io/legacy-unknown" {
        spec.field("signerName").invalid("this signer cannot be asked for");
    }
    if let Some(seconds) = spec.given("expirationSeconds") {
        seconds.within(600..=i32::MAX.into());
    }
}

/// A write to `status` or to `approval`.
pub(in crate::validation) fn signing_status(check: &Check) {
    const FINAL: [&str; 3] = ["Approved", "Denied", "Failed"];
    let (conditions, certificate) = (check.object.field("status.conditions"), check.object.field("status.certificate"));
    let has = |list: &Value, name: &str| list.items().iter().any(|condition| condition["type"] == name);
    for condition in conditions.each() {
        condition.field("type").required();
        let is_final = FINAL.contains(&condition["type"].str());
        required_enum(condition.field("status"), if is_final { &["True"] } else { &["False", "True", "Unknown"] });
    }
    distinct_by(conditions, "type");
    if has(&conditions, "Approved") && has(&conditions, "Denied") {
        conditions.invalid("Approved and Denied conditions are mutually exclusive");
    }
    for name in FINAL.iter().filter(|name| has(check.was("status.conditions"), name) && !has(&conditions, name)) {
        conditions.forbidden(format_args!("updates may not remove a condition of type {name:?}"));
    }
    if check.changes("status.certificate") {
        let pem = STANDARD.decode(certificate.str()).unwrap_or_default();
        if !pem.is_empty() && !String::from_utf8_lossy(&pem).contains("-----BEGIN CERTIFICATE-----") {
            certificate.invalid("must contain at least one CERTIFICATE PEM block");
        }
        if check.was("status.certificate").is_set() {
            certificate.forbidden("updates may not modify existing certificate content");
        }
    }
}

pub(in crate::validation) fn signer_name(text: &str) -> Result<(), &'static str> {
    match text.split_once('/') {
        Some((domain, path)) if domain.contains('.') => {
            domain.split('.').try_for_each(names::dns_label)?;
            path.split('.').try_for_each(names::dns_subdomain)
        }
        _ => Err("must be a domain and a path, such as example.com/signer"),
    }
}
