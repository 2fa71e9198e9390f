//! Puts placeholders where a log has the values of Secrets.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use reconcile_sim_apiserver::Status;
use reconcile_sim_simulator::WriteRecord;
use reconcile_sim_simulator::secrets::{conceal, conceal_body};
use reconcile_sim_tree::Value;
use sha2::{Digest, Sha256};

const WITHHELD: &str = "the message is left out, since it may quote the Secret";

/// Equal values get the same number. Unlike a hash, a number cannot be used to test a guess.
#[derive(Default)]
pub(super) struct Redactor(HashMap<[u8; 32], usize>);

impl Redactor {
    pub(super) fn redact(&mut self, record: &mut WriteRecord) {
        if !record.target.is_secret() {
            return;
        }
        let mut placeholder = |value: &Value| self.placeholder(value.as_str().unwrap_or(&value.to_string())).into();
        conceal_body(&mut record.request, record.action.nearest_verb(), &mut placeholder);
        conceal(&mut record.response, &[], &mut placeholder);
        if let Some(refusal) = &mut record.refusal
            && may_quote_request(refusal)
        {
            refusal.message = WITHHELD.into();
            for cause in &mut refusal.causes {
                cause.message = WITHHELD.into();
            }
        }
    }

    /// It is valid base64, and that of a value's base64 is the base64 of the value's, so `data` and `stringData` agree.
    fn placeholder(&mut self, value: &str) -> String {
        if value.is_empty() {
            return String::new();
        }
        if let Ok(bytes) = BASE64_STANDARD.decode(value)
            && let Ok(decoded) = String::from_utf8(bytes)
        {
            return BASE64_STANDARD.encode(self.placeholder(&decoded));
        }
        let next = self.0.len() + 1;
        format!("secret{:010}", self.0.entry(Sha256::digest(value).into()).or_insert(next))
    }
}

/// Without the request there is no telling which words are its values. Authorization comes before the body is read.
fn may_quote_request(refusal: &Status) -> bool {
    let reason = refusal.message.strip_prefix("secrets ").and_then(|rest| rest.split_once("is forbidden: "));
    let is_unauthorized = reason.is_some_and(|(_, reason)| reason.starts_with("User \""));
    let is_from_webhook = refusal.message.starts_with("admission webhook");
    is_from_webhook || !(is_unauthorized || matches!(refusal.code, 404 | 409 | 415))
}
