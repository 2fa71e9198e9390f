//! ConfigMaps and Secrets.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidateConfigMap`, `ValidateConfigMapUpdate`, `ValidateSecret`,
//!   `ValidateSecretUpdate`

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reconcile_sim_tree::Value;
use reconcile_sim_tree::json::{self, Repeats};

use crate::validation::check::Check;
use crate::validation::names;

const MAX_DATA_BYTES: usize = 1 << 20;

fn decoded_len(encoded: &Value) -> usize {
    encoded.str().trim_end_matches('=').len() * 3 / 4
}

/// Checks a map's keys, and returns the size of its values.
fn keys_and_size(check: &Check, field: &str, size: fn(&Value) -> usize) -> usize {
    let data = check.object.field(field);
    for (key, _) in data.entries() {
        data.key(key).check_text(key, names::data_key);
    }
    data.entries().iter().map(|(_, value)| size(value)).sum()
}

fn immutable_if_marked(check: &Check, fields: &[&str]) {
    if check.old.is_some_and(|old| old["immutable"].is_true()) {
        for field in fields.iter().filter(|field| check.changes(field)) {
            check.object.field(field).forbidden("field is immutable when `immutable` is set");
        }
    }
}

pub(super) fn config_map(check: &Check) {
    let (data, binary) = (check.object.field("data"), &check.object["binaryData"]);
    let size = keys_and_size(check, "data", |text| text.str().len()) + keys_and_size(check, "binaryData", decoded_len);
    if size > MAX_DATA_BYTES {
        // The real server's path here has one step with no name.
        check.object.field("[]").too_long(MAX_DATA_BYTES);
    }
    for (key, _) in binary.entries().iter().filter(|(key, _)| data.get(key).is_some()) {
        data.key(key).invalid("the key is in binaryData too");
    }
    immutable_if_marked(check, &["immutable", "data", "binaryData"]);
}

pub(super) fn secret(check: &Check) {
    let data = check.object.field("data");
    if keys_and_size(check, "data", decoded_len) > MAX_DATA_BYTES {
        data.too_long(MAX_DATA_BYTES);
    }
    check.immutable("type");
    immutable_if_marked(check, &["immutable", "data"]);

    let lacks = |key: &str| data.get(key).is_none();
    let need = |key: &str| {
        if lacks(key) {
            data.key(key).missing("a Secret of this type needs this key");
        }
    };
    let need_json = |key: &str| {
        need(key);
        if !lacks(key) && !is_json_object(&data[key]) {
            data.key(key).invalid("must hold a JSON object");
        }
    };
    match check.object["type"].str() {
        "kubernetes.io/service-account-token" => {
            check.object.field("metadata.annotations").key("kubernetes.io/service-account.name").required();
        }
        "kubernetes.io/dockercfg" => need_json(".dockercfg"),
        "kubernetes.io/dockerconfigjson" => need_json(".dockerconfigjson"),
        "kubernetes.io/basic-auth" if lacks("username") && lacks("password") => {
            ["username", "password"].into_iter().for_each(need);
        }
        "kubernetes.io/ssh-auth" => drop(data.key("ssh-privatekey").required()),
        "kubernetes.io/tls" => ["tls.crt", "tls.key"].into_iter().for_each(need),
        _ => {}
    }
}

/// Go reads `null` as an object too, and a byte that is not UTF-8 as U+FFFD.
fn is_json_object(encoded: &Value) -> bool {
    let bytes = STANDARD.decode(encoded.str()).unwrap_or_default();
    json::parse(&String::from_utf8_lossy(&bytes), Repeats::Replace)
        .is_ok_and(|json| json.value.is_map() || json.value.is_null())
}
