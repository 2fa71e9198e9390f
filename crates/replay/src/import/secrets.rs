//! Keeps Secret values out of a trace, which is made to be shared and committed.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use reconcile_sim_apiserver::{Target, Verb};
use reconcile_sim_simulator::Event;
use reconcile_sim_simulator::secrets::conceal;
use reconcile_sim_tree::Value;

/// Returns whether there was any value. A log's reader has replaced them once already, but not with JSON, which a
/// registry's credentials must be.
pub(super) fn replace(events: &mut [Event]) -> bool {
    let mut numbers = Numbers::default();
    for event in events {
        match event {
            Event::Deploy(manifests) => {
                let secrets = manifests.iter_mut().filter(|manifest| Target::of(manifest).is_secret());
                secrets.for_each(|secret| numbers.replace(secret, &[]));
            }
            Event::Write(request, _) if request.target.is_secret() && request.verb == Verb::JsonPatch => {
                for operation in request.body.items_mut() {
                    let pointer = operation["path"].str().to_owned();
                    if let Some(value) = operation.get_mut("value") {
                        numbers.replace(value, &pointer.split('/').skip(1).collect::<Vec<_>>());
                    }
                }
            }
            Event::Write(request, _) if request.target.is_secret() => numbers.replace(&mut request.body, &[]),
            _ => {}
        }
    }
    !numbers.0.is_empty()
}

/// Values are numbered, since a hash of a short password can be reversed.
#[derive(Default)]
struct Numbers(BTreeMap<Vec<u8>, usize>);

impl Numbers {
    /// `value` lies under `keys` in a Secret.
    fn replace(&mut self, value: &mut Value, keys: &[&str]) {
        match value {
            Value::Map(map) if keys.is_empty() => {
                map.iter_mut().for_each(|(key, part)| self.replace(part, &[key.as_str()]))
            }
            _ => conceal(value, keys, &mut |value| self.stand_in(value, keys.first() == Some(&"data"))),
        }
    }

    /// What the server refuses stays refused: a value that is no string, or `data` that is not base64.
    fn stand_in(&mut self, value: &Value, is_data: bool) -> Value {
        let Some(text) = value.as_str() else { return (self.number(value.to_string().into()) as i64).into() };
        if text.is_empty() {
            return value.clone();
        }
        let decoded = BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).ok().filter(|_| is_data);
        let is_encoded = decoded.is_some();
        let json = format!("{{\"secret\":{}}}", self.number(decoded.unwrap_or_else(|| text.into())));
        if is_encoded { BASE64_STANDARD.encode(json).into() } else { json.into() }
    }

    fn number(&mut self, plain: Vec<u8>) -> usize {
        let next = self.0.len() + 1;
        *self.0.entry(plain).or_insert(next)
    }
}
