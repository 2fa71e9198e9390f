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
    let mut redactor = Redactor::default();
    for event in events {
        match event {
            Event::Deploy(manifests) => {
                for secret in manifests.iter_mut().filter(|manifest| Target::of(manifest).is_secret()) {
                    redactor.replace(secret, &[]);
                }
            }
            Event::Write(request, _) if request.target.is_secret() && request.verb == Verb::JsonPatch => {
                for operation in request.body.items_mut() {
                    let pointer = operation["path"].str().to_owned();
                    if let Some(value) = operation.get_mut("value") {
                        redactor.replace(value, &pointer.split('/').skip(1).collect::<Vec<_>>());
                    }
                }
            }
            Event::Write(request, _) if request.target.is_secret() => redactor.replace(&mut request.body, &[]),
            _ => {}
        }
    }
    !redactor.0.is_empty()
}

/// Values are numbered, since a hash of a short password can be reversed.
#[derive(Default)]
struct Redactor(BTreeMap<Vec<u8>, usize>);

impl Redactor {
    /// `value` lies under `keys` in a Secret.
    fn replace(&mut self, value: &mut Value, keys: &[&str]) {
        match value {
            Value::Map(map) if keys.is_empty() => {
                for (key, part) in map.iter_mut() {
                    self.replace(part, &[key.as_str()]);
                }
            }
            _ => conceal(value, keys, &mut |value| self.placeholder(value, keys.first() == Some(&"data"))),
        }
    }

    /// What the server refuses stays refused: a value that is no string, or `data` that is not base64.
    fn placeholder(&mut self, value: &Value, is_data: bool) -> Value {
        let Some(text) = value.as_str() else { return (self.number(value.to_string().into()) as i64).into() };
        if text.is_empty() {
            return value.clone();
        }
        let json = |number| format!("{{\"secret\":{number}}}");
        if is_data && let Ok(decoded) = BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")) {
            return BASE64_STANDARD.encode(json(self.number(decoded))).into();
        }
        json(self.number(text.into())).into()
    }

    fn number(&mut self, plain: Vec<u8>) -> usize {
        let next = self.0.len() + 1;
        *self.0.entry(plain).or_insert(next)
    }
}
